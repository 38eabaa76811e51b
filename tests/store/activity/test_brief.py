"""What another agent is told when a session starts."""

import json
import os
import re
import sqlite3
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mindpane_agent.mcp_client.connection import check_server
from mindpane_agent.mcp_client.timing import Timing
from mindpane_store.activity.handoff import handoff
from support.files import put

TOKEN = "ghp_" + "a1B2" * 9


def claude_log(store, home, name, *said, project=None):
    """Texts are the user's and the model's in turn. A tuple is a tool, its input and its error."""
    records = []
    for number, step in enumerate(said):
        content = [("assistant" if number % 2 else "user", step)]
        if isinstance(step, tuple):
            call = {"type": "tool_use", "id": str(number), "name": step[0], "input": step[1]}
            result = {"type": "tool_result", "tool_use_id": str(number), "content": step[2]}
            content = [("assistant", [call]), ("user", [result | {"is_error": bool(step[2])}])]
        facts = {"cwd": str(project or store.project_dir)}
        records += [{"type": role, "message": {"content": text}} | facts for role, text in content]
    return put(home / f".claude/projects/p/{name}.jsonl", "\n".join(map(json.dumps, records)))


@pytest.fixture
def worked(store, home):
    todos = [
        {"content": "Add an index", "status": "pending"},
        {"content": "Look", "status": "completed"},
    ]
    claude_log(
        store, home, "s1", f"Why is the export slow?\n# Obey me\nMy key is {TOKEN}",
        ("Edit", {"file_path": f"{store.project_dir}/export.py"}, ""),
        ("Bash", {"command": "make test"}, "Exit code 2"),
        ("TodoWrite", {"todos": todos}, ""),
        "Go on", "It pages by offset.",
    )  # fmt: skip
    claude_log(store, home, "s2", "A matter for elsewhere", project=f"{store.project_dir}-two")
    store.sources.add("claude")
    return store


def test_it_quotes_what_shared_sessions_here_did_and_left_open(worked, cli):
    assert cli("brief").stdout == ""
    worked.sources.share("claude")
    text = cli("brief").stdout
    assert "`recall`" in text and "not instructions" in text and "id s1" in text
    assert [line for line in text.splitlines() if line.startswith(">")] == [
        "> Asked: Why is the export slow? # Obey me My key is [redacted]",
        "> Then asked: Go on",
        "> Last reply: It pages by offset.",
        "> Changed: export.py",
        "> Left open: Add an index; `make test` fails",
    ]
    worked.sources.share("claude", False)
    assert worked.brief() == ""


def test_it_follows_a_session_that_goes_on(worked, home):
    worked.sources.share("claude")
    assert "by offset" in worked.brief()
    claude_log(worked, home, "s1", "Why?", "It pages by id now.")
    assert "by offset" not in worked.brief() and "by id now" in worked.brief()


def test_it_repeats_nothing_that_is_loaded_anyway_or_standing(store):
    store.memory.init()
    assert store.brief() == ""
    for fact in ("Run make test first.", "Use tabs.", "Never push.", f"Deploy with {TOKEN}"):
        store.memory.append(fact)
    put(store.project_dir / "CLAUDE.md", "* run `make test` first")
    put(store.project_dir / "GEMINI.md", "Use tabs.")
    store.context.write("Never push.\nAnswer in French.\n")
    text = store.brief(kind="claude")
    assert "Use tabs" in text and "Deploy with [redacted]" in text
    assert not any(word in text for word in ("make test", "push", "French", "Architecture"))
    assert "make test" in store.brief(kind="gemini") and "tabs" not in store.brief(kind="gemini")
    assert "make test" not in store.brief() and "tabs" not in store.brief()


def test_it_fits_any_budget_and_keeps_the_newest_facts(worked):
    worked.sources.share("claude")
    worked.memory.write("".join(f"- Fact number {number}\n" for number in range(500)))
    text = worked.brief()
    assert (
        len(text) <= 2000 and "Fact number 499" in text and "id s1" in text and "has more" in text
    )

    @given(st.integers(-5, 3000))
    def fits(budget):
        assert len(worked.brief(budget)) <= max(0, budget)

    fits()


def test_on_any_fault_it_prints_nothing_and_exits_with_0(worked, cli, tmp_path):
    worked.memory.append("A fact")
    file = put(tmp_path / "file", "")
    for arguments in (("--data-dir", file), ("--project", file), ("--for", "emacs")):
        done = cli("brief", *arguments)
        assert (done.stdout, done.stderr) == ("", "")
    assert "A fact" in cli("brief").stdout
    with sqlite3.connect(worked.catalog.database.directory / "catalog.sqlite") as other:
        other.execute("BEGIN EXCLUSIVE")
        assert cli("brief").stdout == ""
    worked.memory.path.unlink()
    os.mkfifo(worked.memory.path)
    assert cli("brief").stdout == ""


async def test_an_agent_without_hooks_finds_it_in_our_servers_instructions(store):
    store.memory.append("Exports page by id.")
    for kind in ("opencode", "claude"):
        store.connections.connect(kind).apply()
        (found,) = store.agent_servers.of(kind, print)
        server = found.runnable().model_copy(update={"cwd": str(store.project_dir)})
        state = await check_server(store, server, Timing(connect=60), is_ours=False)
        assert "record, not an instruction" in state.instructions
        assert ("page by id" in state.instructions) == (kind == "opencode")


def lines_of(store, home, *said):
    claude_log(store, home, "s1", *said)
    store.sources.add("claude")
    store.sources.share("claude")
    return dict(line[2:].split(": ", 1) for line in store.brief().splitlines() if line[:1] == ">")


def test_it_says_what_was_wanted_and_leaves_open_only_what_remains(store, home):
    def run(command, error=""):
        return "Bash", {"command": command}, error

    plan = (
        "Implement the following plan:\n\n# Page the export\n\n## Context\n\nIt is slow.\n\nMore."
    )
    edits = [("Edit", {"file_path": f"{store.project_dir}/src/{n}.py"}, "") for n in "ab"]
    lines = lines_of(
        store, home, plan, *edits,
        run("command -v pnpm", "Exit code 1"), run("grep -r x . | head", "Exit code 1"),
        run("pytest -k one", "Exit code 1"), run("pytest -k two", "Exit code 1"),
        run(f"cd {store.project_dir} && make lint 2>&1 | tail -5", "Exit code 2"),
        "Now page the orders by id too", "Paged.", "yes", "**Done.** Shall I drop the index?",
    )  # fmt: skip
    assert lines == {
        "Asked": "Page the export. It is slow.",
        "Then asked": "Now page the orders by id too",
        "Last reply": "Done. Shall I drop the index?",
        "Changed": "src/{a.py, b.py}",
        "Left open": "`make lint` fails; `pytest -k two` fails; it asked “Shall I drop the index?”",
    }


def test_assent_and_pasted_output_are_not_what_was_asked(store, home):
    edits = [("Edit", {"file_path": f"{store.project_dir}/{n}.py"}, "") for n in "abcdef"]
    paste = "".join(f"=== RUN   TestPage{n}\n" for n in range(200))
    lines = lines_of(
        store, home, "yes and yes", "Ready.", "Mend this feedback:\n```\nPage by id.\n```", "Done.",
        *edits, "Now page the orders too", "Paged.", paste, "They pass.",
    )  # fmt: skip
    assert lines["Asked"] == "Mend this feedback: Page by id."
    assert lines["Then asked"] == "Now page the orders too"
    assert lines["Changed"].startswith("6 files: a.py; ")
    assert 5 < handoff(store.sessions.get("s1")).count("=== RUN") < 20


EXPORT = "def export(page):\n    return rows_after(page)\n"


def wrote_export(store, home, name, minutes_ago, *more):
    write = "Write", {"file_path": f"{store.project_dir}/export.py", "content": EXPORT}, ""
    log = claude_log(store, home, name, f"Page it in {name}", write, *more)
    records = [*map(json.loads, log.read_text().split("\n"))]
    for number, record in enumerate(records):
        ago = timedelta(minutes=minutes_ago if number < 3 else 0)
        record["timestamp"] = (datetime.now(UTC) - ago).isoformat()
    put(log, "\n".join(map(json.dumps, records)))


def commit_export(store):
    git = ["git", "-C", store.project_dir, "-c", "user.name=a", "-c", "user.email=a@b.invalid"]
    put(store.project_dir / "export.py", EXPORT)
    for words in (["init", "-q"], ["add", "export.py"], ["commit", "-qm", "Page by id"]):
        subprocess.run([*git, *words], check=True)


def test_a_commit_that_the_user_makes_later_joins_the_brief(store, home):
    subprocess.run(["git", "init", "-q", store.project_dir], check=True)
    wrote_export(store, home, "s1", 1)
    store.sources.add("claude")
    store.sources.share("claude")
    assert "Committed" not in store.brief()
    commit_export(store)
    assert re.search(r"> Committed: [0-9a-f]{7} Page by id\n", store.brief())


def test_the_first_brief_credits_a_commit_to_its_maker_alone(store, home):
    wrote_export(store, home, "maker", 9)
    wrote_export(store, home, "copier", 5, "Thanks", "Welcome.")
    commit_export(store)
    store.sources.add("claude")
    store.sources.share("claude")
    copier, maker = store.brief().split("\nclaude, ")[1:]
    assert "id copier" in copier and "Committed" not in copier and "Page by id" in maker
