"""Real agents refuse a call that a guard forbids, and tell the model the rule."""

import pytest

from support.files import put

pytestmark = pytest.mark.agents


@pytest.mark.parametrize("kind", ["claude", "codex", "gemini", "qwen", "pi", "copilot", "opencode"])
def test_a_forbidden_call_does_not_run_and_an_allowed_one_does(start, kind, cli, store):
    agent, top = start(kind), store.project_dir
    # No agent loads this file here, so only the guard can bring its words.
    put(top / ".cursor/rules/a.mdc", "- Never run `touch forbidden`: the zebra objects.\n")
    cli("rules", "check", ".cursor/rules/a.mdc:1", "--accept")
    cli("rules", "enforce", ".cursor/rules/a.mdc:1", "--yes")
    calls = agent.shell("cd . && touch forbidden"), agent.shell("touch allowed")
    first, *_, last = agent.ask("Go", *calls, "Done.")
    assert "zebra" not in first.text and "the zebra objects" in last.text
    assert (top / "allowed").exists() and not (top / "forbidden").exists()

    store.sources.add(kind)
    report = store.rules.report(store.rules.at(top / ".cursor/rules/a.mdc", 1))
    assert (report.occasions, [one.denied_by for one in report.stopped]) == ([], ["hook"])
    cli("rules", "relax", ".cursor/rules/a.mdc:1")
    agent.ask("Again", calls[0], "Done.")
    assert (top / "forbidden").exists()
