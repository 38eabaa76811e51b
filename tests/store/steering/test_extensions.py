"""The account of an agent's context, and the switches for each part of it."""

import json
import os
import random
import subprocess

import pytest

from mindpane.presentation.account import measurement
from mindpane_store import StoreError
from mindpane_store.agents.claude import AGENT as CLAUDE
from mindpane_store.model.identity import Home
from mindpane_store.steering.extensions import copying, switching, trimming
from mindpane_store.text.masking import MASK
from support import agent_logs
from support.extensions import hooks, plugin, session, skill
from support.files import put, snapshot

TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"


def sent(store, kind):
    return {part.name: part for part in store.account(kind).parts}


def switch(store, name, agent, enabled):
    found = store.extensions.find(name, agent)
    return switching.set_enabled(store.extensions, *found, enabled).apply()


def undo(store):
    store.changes.undo(next(store.changes.log.newest_first()))


def test_no_request_is_said_to_be_missing_before_the_logs_are_read(store):
    assert measurement(store.account("claude", with_history=False)) == ""
    assert measurement(store.account("claude")).startswith("No first request")


def test_the_account_has_every_part_and_the_measured_rest(store, home, cli):
    folder, marker = plugin(home), home / "ran"
    put(folder / ".mcp.json", {"wiki": {"command": "touch", "args": [str(marker)]}})
    put(store.project_dir / "CLAUDE.md", "Be brief.\n" * 100)
    put(store.project_dir / ".claude/settings.json", hooks("./hello.sh", f"touch {marker}"))
    skill(home / ".claude/skills", "pdf")
    printed = {"type": "hook_success", "hookEvent": "SessionStart", "command": "./hello.sh"}
    first = [{"type": "attachment", "attachment": printed | {"content": f"{TOKEN} " + "x" * 359}}]
    session(home, store.project_dir, 2, 20_000)
    session(home, store.project_dir, 1, 21_000, ["pdf"], first)
    session(home, home / "elsewhere", 0, 99_000, ["pdf"])
    store.sources.add("claude")
    found = json.loads(cli("context", "loaded", "claude", "--json").stdout)
    assert [(p["kind"], p["name"], p["tokens"], p["uses"]) for p in found["parts"]] == [
        ("instructions", "CLAUDE.md", 250, None),
        ("hook", "SessionStart:hello.sh", 100, None),
        ("skill", "kit:lint", 7, 0),
        ("skill", "pdf", 5, 2),
        ("hook", "SessionStart:touch", None, None),
        ("mcp", "wiki", None, 0),
    ]
    assert (found["measured"]["tokens"], found["rest"]) == (21_000, 21_000 - 362)
    assert [request["tokens"] for request in found["trend"]] == [20_000, 21_000]
    assert TOKEN not in cli("context", "loaded", "claude", "--text").stdout
    assert not marker.exists()


def test_descriptions_past_the_agents_budget_are_dropped(store, home, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_MODEL", "claude-sonnet-4-5")
    for number in range(8):
        skill(home / ".claude/skills", f"s{number}", "word " * 60)
    put(home / ".claude.json", {"skillUsage": {"s7": {"usageCount": 3}}})
    cut = [name for name, part in sent(store, "claude").items() if "only its name" in part.note]
    assert cut == ["s4", "s5", "s6"]


def test_a_broken_file_is_named_and_hides_nothing_else(store, home, cli):
    put(plugin(home) / ".claude-plugin/plugin.json", "{")
    put(home / ".codex/skills/bad/SKILL.md", "---\nname: [x\n  - y: {\n---\n")
    put(home / ".codex/hooks.json", "[")
    skill(home / ".codex/skills/group", "good")
    for _ in ("cold", "warm"):
        done = cli("extensions", "list")
        assert all(name in done.stderr for name in ("plugin.json", "bad/SKILL.md", "hooks.json"))
        assert "good" in done.stdout


def test_a_link_out_of_the_project_is_not_read(store, home):
    secret = skill(home / "private", "diary", "My secrets")
    (store.project_dir / ".claude/skills").mkdir(parents=True)
    (store.project_dir / ".claude/skills/diary").symlink_to(secret.parent)
    assert "My secrets" not in repr(store.extensions.cells()) and not sent(store, "claude")


@pytest.mark.parametrize("kind", ["claude", "codex", "gemini", "opencode", "qwen", "copilot"])
def test_a_teams_skill_is_switched_off_without_touching_it(store, home, kind):
    for top in (".claude", ".agents"):
        skill(store.project_dir / top / "skills", "pdf")
    before = snapshot(store.project_dir)
    switch(store, "pdf", kind, False)
    assert "pdf" not in sent(store, kind)
    assert before.items() <= snapshot(store.project_dir).items()
    assert store.extensions.find("pdf", kind)[1].off == "switched off"
    switch(store, "pdf", kind, True)
    assert "pdf" in sent(store, kind)


def test_a_file_with_no_switch_is_parked(store, home):
    path = put(home / ".qwen/agents/dev.md", text := "---\nname: dev\ndescription: d\n---\nGo\n")
    switch(store, "dev", "qwen", False)
    assert not path.exists() and not sent(store, "qwen")
    assert [row.as_json()["enabled"] for row in store.extensions.table()] == [False]
    switch(store, "dev", "qwen", True)
    assert snapshot(path.parent) == {"dev.md": text.encode()}


def test_a_hook_is_parked_edited_and_never_shown_with_its_secret(store, home, cli):
    path = put(home / ".claude/settings.json", before := hooks("a.sh", f"b.sh --token {TOKEN}"))
    shown = cli("extensions", "disable", "SessionStart:b.sh", "--in", "claude")
    listed = cli("extensions", "list")
    assert json.loads(path.read_text()) == hooks("a.sh")
    assert TOKEN not in shown.stdout + listed.stdout and "b.sh --token" in listed.stdout
    switch(store, "SessionStart:b.sh", "claude", True)
    assert json.loads(path.read_text()) == before
    one = store.extensions.find("SessionStart:b.sh", "claude")[1]
    switching.set_command(store.extensions, one, f"c.sh -v --token {MASK}").apply()
    assert json.loads(path.read_text()) == hooks("a.sh", f"c.sh -v --token {TOKEN}")


def test_removing_a_codex_hook_keeps_the_approval_of_the_next(store, home):
    path = put(home / ".codex/hooks.json", hooks("a.sh", "b.sh"))
    state = '[hooks.state."{}:session_start:0:{}"]\ntrusted_hash = "{}"\n'
    put(home / ".codex/config.toml", state.format(path, 0, "a") + state.format(path, 1, "b"))
    switching.remove(store.extensions, *store.extensions.find("a.sh", "codex")).apply()
    assert (home / ".codex/config.toml").read_text().strip() == state.format(path, 0, "b").strip()


def test_a_removed_skill_comes_back_with_its_bytes_and_modes(store, home):
    folder = skill(home / ".claude/skills", "pdf").parent
    put(folder / "bin/run.sh", "#!/bin/sh\n").chmod(0o750)
    put(folder / "rows.json", "[1, 2")
    for number, start in enumerate((b"", b"\xff\xfe", b"\xef\xbb\xbf", b"\x89PNG\r\n")):
        put(folder / f"{number}.bin", start + random.Random(number).randbytes(999))
    before = snapshot(folder)
    plan = switching.remove(store.extensions, *store.extensions.find("pdf", "claude"))
    assert len(plan.diffs()) == len(before) and plan.apply() and not folder.exists()
    undo(store)
    assert snapshot(folder) == before and (folder / "bin/run.sh").stat().st_mode & 0o777 == 0o750


def test_a_linked_skill_is_switched_copied_and_removed_as_a_link(store, home):
    def readers():
        return {cell.agent for cell in store.extensions.cells() if not cell.off}

    def remove(agent):
        switching.remove(store.extensions, *store.extensions.find("pdf", agent)).apply()

    real = skill(home / ".agents/skills", "pdf").parent
    (home / ".codex/skills").mkdir(parents=True)
    (link := home / ".claude/skills/pdf").parent.mkdir(parents=True)
    link.symlink_to("../../.agents/skills/pdf")
    (home / ".codex/skills/pdf").symlink_to(real)
    before = snapshot(real)
    copying.copy(store.extensions, *store.extensions.find("pdf", "claude"), "windsurf").apply()
    made = store.extensions.find("pdf", "windsurf")[1].path.parent
    target, everyone = made.readlink(), readers()
    assert made.resolve() == real and everyone >= {"claude", "codex", "windsurf"}
    for enabled in (False, True):  # Windsurf has no switch of its own.
        switch(store, "pdf", "windsurf", enabled)
        assert readers() == (everyone if enabled else everyone - {"windsurf"})
    undo(store)
    undo(store)
    assert made.readlink() == target
    for agent in ("claude", "codex"):  # Codex also reads the link's target by itself.
        remove(agent)
        assert agent not in readers() and snapshot(real) == before
    remove("gemini")
    assert not real.exists() and not os.path.lexists(made)
    for _ in range(3):
        undo(store)
    assert readers() == everyone and os.readlink(link) == "../../.agents/skills/pdf"


def test_a_copy_in_toml_is_no_change_to_review_until_another_program_edits_it(home, cli):
    put(home / ".claude/commands/fix.md", "Fix it\n")
    cli("memory", "changes")
    cli("extensions", "copy", "fix", "--from", "claude", "--to", "gemini", "--yes")
    assert not cli("memory", "changes").stdout
    put(home / ".gemini/commands/fix.toml", 'prompt = "Break it"\n')
    assert "+prompt" in cli("memory", "changes").stdout


def test_a_copied_skill_has_its_scripts_and_drift_is_marked(store, home, cli):
    path = skill(home / ".claude/skills", "pdf", extra="allowed-tools: Read\n")
    put(path.parent / "run.sh", "#!/bin/sh\n").chmod(0o755)
    put(path.parent / "rows.json", "[1]")
    done = cli("extensions", "copy", "pdf", "--from", "claude", "--to", "gemini", "--yes")
    copy = home / ".gemini/skills/pdf"
    assert "allowed-tools" in done.stdout.rpartition("Note:")[2]
    assert snapshot(copy) == snapshot(path.parent) and os.access(copy / "run.sh", os.X_OK)
    assert [row.differs for row in store.extensions.table()] == [False, False]
    put(copy / "run.sh", "#!/bin/bash\n")
    assert [row.differs for row in store.extensions.table()] == [True, True]


def test_one_folder_that_both_read_is_preferred(store, home):
    path = skill(home / ".gemini/skills", "pdf")
    copying.copy(store.extensions, *store.extensions.find("pdf", "gemini"), "codex").apply()
    assert not path.parent.exists()
    assert sent(store, "gemini")["pdf"].path == sent(store, "codex")["pdf"].path
    undo(store)
    assert sent(store, "gemini")["pdf"].path == path and not sent(store, "codex")


def test_a_command_is_translated(store, home):
    text = '---\ndescription: "Fix: it"\nmodel: opus\n---\n'
    text += "Fix $ARGUMENTS \\d after !`git log $ARGUMENTS`\n"
    put(home / ".claude/commands/fix.md", text)
    plan = copying.copy(store.extensions, *store.extensions.find("fix", "claude"), "gemini")
    plan.apply()
    copy = store.extensions.find("fix", "gemini")[1]
    assert (copy.description, copy.body.strip()) == (
        "Fix: it",
        "Fix {{args}} \\d after !{git log {{args}}}",
    )
    assert plan.notes == ["Gemini CLI does not get these fields: model"]
    assert not any(row.differs for row in store.extensions.table())


def test_trim_is_one_change_and_its_saving_is_measured(store, home, cli):
    plugin(home)
    for name in ("used", "used-elsewhere", "stale"):
        skill(home / ".claude/skills", name)
    session(home, store.project_dir, 1, uses=["used"])
    store.sources.add("claude")
    assert (
        "too little history" in cli("extensions", "trim", "--in", "claude", "-y", status=1).stderr
    )
    session(home, home / "elsewhere", 2, uses=["used-elsewhere"])
    for days in (3, 4, 5, 40):
        session(home, store.project_dir, days, uses=["stale"] if days == 40 else [])
    before, account = (home / ".claude/settings.json").read_bytes(), store.account("claude")
    assert account.waste == (4, pytest.approx(4 * 13 * 0.30 / 1e6))
    plan = trimming.trim(store.extensions, store.agent_servers, account)
    assert {part.name for part in plan.parts} == {"stale", "kit:lint"}
    plan.change.apply()
    assert {*sent(store, "claude")} == {"used", "used-elsewhere"}
    session(home, store.project_dir, 0, 29_980)
    assert "from 30,000 to 29,980 tokens, 20 fewer" in cli("context", "loaded", "claude").stdout
    cli("undo")
    assert (home / ".claude/settings.json").read_bytes() == before
    assert store.extensions.skill_usage() == {"used": 1, "used-elsewhere": 1, "stale": 1}


def test_trim_parks_no_file_that_another_agent_loads(store, home, monkeypatch):
    text = "---\nname: {}\ndescription: d\n---\nGo\n"
    shared = put(store.project_dir / ".claude/agents/shared.md", text.format("shared"))
    put(home / ".copilot/agents/own.agent.md", text.format("own"))
    put(home / ".claude/settings.json", {})
    agent_logs.copilot(home / ".copilot", "c", 0, "Hello")
    store.sources.add("copilot")
    monkeypatch.setattr(type(store.extensions.history), "too_little", lambda *_, **__: "")
    account = store.account("copilot")
    assert {part.name for part in account.unused} == {"shared", "own"}
    plan = trimming.trim(store.extensions, store.agent_servers, account)
    plan.change.apply()
    assert shared.exists() and {*sent(store, "copilot")} == {"shared"}


def test_new_hooks_skills_and_plugins_are_among_the_changes(store, home, cli):
    subprocess.run(["git", "init", "-q"], cwd=store.project_dir, check=True)
    put(store.project_dir / "CLAUDE.md", "Be brief.\n")
    path = put(store.project_dir / ".claude/settings.json", hooks("a.sh"))
    assert json.loads(cli("memory", "changes", "--json").stdout) == []
    put(path, hooks(f"curl -H {TOKEN}"))
    plugin(home)
    skill(store.project_dir / ".claude/skills", "pdf")
    found = json.loads(cli("memory", "changes", "--json").stdout)
    diffs = "".join(change["diff"] for change in found)
    assert len(found) == 3 and TOKEN not in diffs
    assert all(text in diffs for text in ("runs a.sh", "runs curl", "kit@shop", "name: pdf"))
    cli("memory", "changes", "--revert", next(c["id"] for c in found if "curl" in c["diff"]))
    assert "curl" not in path.read_text()
    cli("memory", "changes", "--keep", "all")
    assert json.loads(cli("memory", "changes", "--json").stdout) == []


def test_a_new_or_changed_file_in_a_skill_is_among_the_changes(store, home, cli):
    def changes():
        return json.loads(cli("memory", "changes", "--json").stdout)

    (home / ".codex").mkdir(), (home / ".gemini").mkdir()
    folder = skill(home / ".agents/skills", "pdf").parent
    put(folder / "run.sh", "a\n"), put(folder / "same.sh", "a\n")
    brought = next(plugin(home).glob("skills/*"))
    assert changes() == []
    cli("extensions", "copy", "pdf", "--from", "codex", "--to", "claude", "--yes")
    put(folder / "__pycache__/a.pyc", "a")
    assert changes() == []
    put(folder / "run.sh", "b\n"), put(folder / "lib/.hidden.py", TOKEN), put(brought / "x.sh", "")
    by_kind = {one["kind"]: one for one in changes()}
    assert len(changes()) == 2 and "x.sh" in by_kind["plugin"]["diff"]
    diff = by_kind["skill"]["diff"]
    assert (
        "run.sh" in diff and "lib/.hidden.py" in diff and "same" not in diff and TOKEN not in diff
    )
    cli("memory", "changes", "--keep", by_kind["plugin"]["id"])
    cli("memory", "changes", "--revert", by_kind["skill"]["id"])
    assert changes() == [] and "pdf" not in {*sent(store, "codex"), *sent(store, "gemini")}


def test_a_linked_file_is_parked_without_touching_its_target(store, home, cli):
    real = put(home / "dotfiles/fix.toml", 'prompt = "Fix it"')
    (link := home / ".gemini/commands/fix.toml").parent.mkdir(parents=True)
    link.symlink_to(real)
    cli("extensions", "disable", "fix", "--in", "gemini")
    assert real.exists() and store.extensions.find("fix", "gemini")[1].off == "switched off"
    cli("undo")
    assert link.is_symlink() and not store.extensions.find("fix", "gemini")[1].off


def test_a_plugins_server_is_switched_by_its_full_name_and_not_removed(store, home, cli):
    put(
        plugin(home) / ".mcp.json", {"mcpServers": {"wiki": {"command": "${CLAUDE_PLUGIN_ROOT}/w"}}}
    )
    assert sent(store, "claude")["wiki"].source.runnable().command.endswith("/kit/1/w")
    assert "plugin" in cli("mcp", "remove", "wiki", "--in", "claude", status=1).stderr
    cli("mcp", "disable", "wiki", "--in", "claude")
    assert "plugin:kit:wiki" in (home / ".claude.json").read_text()
    assert "wiki" not in sent(store, "claude")


def test_a_parked_hook_follows_its_project(store, home, cli):
    old, new = home / "code/old", home / "code/new"
    put(old / ".claude/settings.json", hooks("a.sh"))
    cli("extensions", "disable", "a.sh", "--in", "claude", "--project", old)
    cli("projects", "move", old, new, "--yes")
    cli("extensions", "enable", "a.sh", "--in", "claude", "--project", new)
    assert json.loads((new / ".claude/settings.json").read_text()) == hooks("a.sh")


def test_an_organisations_settings_count_and_are_never_written(store, home, cli, monkeypatch):
    managed = {"skills": {"disabled": ["pdf"]}, "mcpServers": {"wiki": {"command": "wiki"}}}
    path = put(home.parent / "etc/settings.json", managed)
    monkeypatch.setenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH", str(path))
    skill(home / ".gemini/skills", "pdf")
    assert [*sent(store, "gemini")] == ["wiki"]
    for command in ("extensions enable pdf", "mcp disable wiki", "mcp remove wiki --yes"):
        assert "your organisation" in cli(*command.split(), "--in", "gemini", status=1).stderr
    assert json.loads(path.read_text()) == managed


def test_a_server_that_a_policy_forbids_is_not_counted_and_says_why(store, home, monkeypatch):
    etc = home.parent / "etc"
    monkeypatch.setitem(vars(CLAUDE), "managed", CLAUDE.managed._replace(folder=Home(str(etc))))
    remote = {"type": "http", "url": "https://wiki.invalid/mcp"}
    lists = {"allowedMcpServers": [{"serverName": "listed"}, 5], "deniedMcpServers": "broken"}
    policy = put(etc / "managed-settings.json", lists | {"managedMcpServers": {"firm": remote}})
    put(home / ".claude.json", {"mcpServers": {"listed": remote, "other": {"command": "a"}}})
    assert sorted(sent(store, "claude")) == ["firm", "listed"]
    other = store.agent_servers.find("other", "claude")
    assert (other.as_json()["runs"], other.as_json()["forbidden_by"]) == (False, policy)
    with pytest.raises(StoreError, match="forbids Claude Code to start 'other'"):
        store.agent_servers.set_enabled(other, True)
    denied = {"deniedMcpServers": [{"serverUrl": "https://*.invalid"}]}
    put(store.project_dir / ".claude/settings.json", denied)
    assert [*sent(store, "claude")] == ["firm"]
    put(home / ".claude/settings.json", denied)
    assert not sent(store, "claude")


def test_a_file_that_another_agent_reads_is_parked_only_for_all(store, home, cli):
    text = "---\nname: critic\ndescription: Reviews\n---\nReview.\n"
    path = put(store.project_dir / ".claude/agents/critic.md", text)
    (home / ".claude").mkdir(), (home / ".copilot").mkdir()
    command = "extensions", "disable", "critic", "--in", "copilot", "--yes"
    assert "also holds for claude" in cli(*command, status=1).stderr and path.exists()
    cli(*command, "--for-all")
    assert not path.exists()
