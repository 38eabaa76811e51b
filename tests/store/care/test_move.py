"""Moving a project rebinds every address, as one change, and nothing that was said."""

import json
import os
import shutil
import subprocess
import sys
from itertools import count

import pytest

from mindpane_store import Store, StoreError
from mindpane_store.care.projects.moving import plan_move
from mindpane_store.files.change import Change, Edit
from support import projects
from support.faults import failing_at, killed_at
from support.files import put, snapshot
from support.projects import FORK, ID, claude_folder, records
from support.running import claude_record, program


@pytest.fixture
def old(tmp_path):
    return put(tmp_path / "shop/export.py", "PAGE = 50\n").parent


@pytest.fixture
def new(tmp_path):
    return tmp_path / "päy ments"


def move(store, old, new):
    planned = plan_move(store, store.sources, store.catalog, (old, new))
    planned.change.apply()
    return planned.change.notes


def theirs(home):
    files = snapshot(home).items()
    return {n: data for n, data in files if "/mindpane/" not in n and ".db" not in n}


def listed(store):
    return {row.source: row.project for row in store.sessions.list()}


def test_addresses_change_and_words_stay(store, home, old, new):
    log = projects.claude(home, old)
    os.utime(log, (1e9, 1e9))
    put(log.parent / ID / "subagents/agent-a.jsonl", projects.claude_turn(old / "src", "Go"))
    put(log.parent / "memory/MEMORY.md", f"- Run it in {old}\n")
    projects.claude(home, old / "web", FORK)
    neighbour = projects.claude(home, f"{old}-api", "other")
    entry = {"hasTrustDialogAccepted": True, "mcpServers": {"db": {"args": [f"{old}/db"]}}}
    config = put(home / ".claude.json", {"projects": {str(old): entry, f"{old}-api": {}}})
    history = put(
        home / ".claude/history.jsonl", projects.lines({"display": str(old), "project": str(old)})
    )
    before = theirs(home)

    move(store, old, new)
    moved = claude_folder(home, new)
    said = [
        record["message"]
        for record in map(json.loads, before[str(log.relative_to(home))].splitlines())
    ]
    assert [(r["cwd"], r["message"]) for r in records(moved / log.name)] == [
        (str(new), m) for m in said
    ]
    assert (moved / log.name).stat().st_mtime == 1e9
    assert records(moved / ID / "subagents/agent-a.jsonl")[0]["cwd"] == f"{new}/src"
    assert (moved / "memory/MEMORY.md").read_text() == f"- Run it in {old}\n"
    assert (claude_folder(home, new / "web") / f"{FORK}.jsonl").exists()
    assert neighbour.read_bytes() == before[str(neighbour.relative_to(home))]
    entry["mcpServers"]["db"]["args"] = [f"{new}/db"]
    assert json.loads(config.read_text())["projects"] == {str(new): entry, f"{old}-api": {}}
    assert records(history) == [{"display": str(old), "project": str(new)}]
    assert (new / "export.py").exists() and not old.exists() and not log.parent.exists()

    store.history.undo()
    assert theirs(home) == before and old.exists() and not new.exists()


def test_blame_and_file_find_the_work_and_the_session_reads_as_it_was(store, home, old, new, cli):
    projects.claude(home, old)
    store.sources.add("claude")
    assert store.search.query(f"file:{old}/export.py")
    old.rename(new)
    cli("projects", "move", old, new, "--yes")
    assert [hit.id for hit in store.search.query(f'file:"{new}/export.py"')] == [ID]
    assert "“Look in" in cli("blame", new / "export.py", "--project", new).stderr
    assert ID in cli("blame", new / "export.py", "--json", "--project", new).stdout
    assert f"{old}/export.py" in store.sessions.get(ID).messages[1].tool_calls[0].arguments
    assert "## Files changed\n- export.py" in cli("sessions", "handoff", ID).stdout
    assert "already" in cli("projects", "move", old, new, "--yes").stderr


def test_a_preview_or_a_no_changes_nothing(home, old, new, cli):
    projects.claude(home, old)
    before = theirs(home)
    assert "Claude Code" in cli("projects", "move", old, new, "--dry-run").stdout
    cli("projects", "move", old, new, stdin="n\n", status=1)
    assert theirs(home) == before and old.exists()


def test_folders_that_share_a_slug_are_told_apart(store, home, old, new):
    inner, outer = projects.claude(home, old / "api"), projects.claude(home, f"{old}-api", FORK)
    assert inner.parent == outer.parent
    move(store, old, new)
    assert os.listdir(outer.parent) == [outer.name]
    assert os.listdir(claude_folder(home, new / "api")) == [inner.name]


def test_it_merges_and_overwrites_nothing(store, home, old, new):
    for folder, session in ((old, ID), (new, FORK)):
        memory = projects.claude(home, folder, session).parent / "memory"
        put(memory / "MEMORY.md", f"- [{folder.name}](db.md)\n")
        put(memory / "db.md", folder.name)
    servers = {str(f): {"mcpServers": {"db": {"command": f.name}, f.name: {}}} for f in (old, new)}
    config, before = put(home / ".claude.json", {"projects": servers}), theirs(home)
    old.rename(new)
    move(store, old, new)
    assert snapshot(memory) == {
        "MEMORY.md": f"- [{new.name}](db.md)\n- [shop](db.from-shop.md)\n".encode(),
        "db.md": new.name.encode(),
        "db.from-shop.md": b"shop",
    }
    assert {log.stem for log in memory.parent.glob("*.jsonl")} == {ID, FORK}
    assert json.loads(config.read_text())["projects"] == {
        str(old): {"mcpServers": {"db": {"command": "shop"}}},
        str(new): {"mcpServers": {"db": {"command": new.name}, new.name: {}, "shop": {}}},
    }
    store.history.undo()
    assert json.loads(config.read_text())["projects"] == servers
    assert theirs(home) | {".claude.json": b""} == before | {".claude.json": b""}


def test_a_new_folder_that_gemini_knows_already_gains_the_old_ones_history(store, home, old, new):
    top = home / ".gemini"
    put(top / "projects.json", {"projects": {str(old): "shop", str(new): "pay"}})
    put(top / "trustedFolders.json", {str(old): "TRUST_FOLDER"})
    for name, folder in (("shop", old), ("pay", new)):
        put(top / f"tmp/{name}/.project_root", str(folder))
        put(top / f"tmp/{name}/logs.json", [{"message": name}])
        put(top / f"tmp/{name}/chats/session-{name}.jsonl", projects.lines({"sessionId": name}))
    move(store, old, new)
    assert json.loads((top / "projects.json").read_text()) == {"projects": {str(new): "pay"}}
    assert json.loads((top / "trustedFolders.json").read_text()) == {str(new): "TRUST_FOLDER"}
    assert len(os.listdir(top / "tmp/pay/chats")) == 2
    prompts = json.loads((top / "tmp/pay/logs.json").read_text())
    assert prompts == [{"message": "pay"}, {"message": "shop"}]
    assert (top / "tmp/pay/.project_root").read_text() == str(new)


def test_a_broken_config_stops_the_move_only_if_it_names_the_project(store, home, old, new):
    trust = put(home / ".pi/agent/trust.json", f'{{"{old}": true')
    with pytest.raises(StoreError, match=r"trust\.json"):
        move(store, old, new)
    put(trust, '{"/other": true')
    move(store, old, new)
    assert new.exists()


def test_a_fork_in_another_folder_still_points_at_its_base(store, home, old, new, tmp_path):
    base = projects.codex(home, old)
    fork = projects.codex(home, tmp_path / "elsewhere", FORK, base)
    put(home / ".codex/config.toml", f'# Mine\n[projects."{old}"]\ntrust_level = "trusted"\n')
    before = theirs(home)
    move(store, old, new)
    meta = records(fork)[0]["payload"]
    assert meta["history_base"]["end_byte_offset"] == base.stat().st_size
    assert (meta["cwd"], records(base)[1]["payload"]["cwd"]) == (f"{tmp_path}/elsewhere", str(new))
    assert f'"{new}"' in (home / ".codex/config.toml").read_text()
    store.history.undo()
    assert theirs(home) == before


def test_undo_is_refused_once_a_new_fork_points_into_a_moved_log(store, home, old, new):
    base = projects.codex(home, old)
    move(store, old, new)
    fork = projects.codex(home, new, FORK, base)
    os.utime(fork, (later := fork.stat().st_mtime + 5, later))
    before = theirs(home)
    with pytest.raises(StoreError, match="forked since"):
        store.history.undo()
    assert theirs(home) == before and new.exists()


def test_a_live_database_is_named_and_its_sessions_still_follow(store, home, old, new):
    database = projects.opencode(home, old)
    store.sources.add("opencode")
    hold = "import sqlite3, sys; c = sqlite3.connect(sys.argv[1]); c.execute('SELECT * FROM part')"
    command = [sys.executable, "-c", f"{hold}; print(flush=True); input()", database]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        before = database.read_bytes()
        assert str(database) in move(store, old, new)[0]
        assert database.read_bytes() == before and listed(store) == {"opencode": str(new)}
        holder.communicate(b"\n")
    assert move(store, old, new) == [] and str(new).encode() in database.read_bytes()


def test_a_project_can_take_the_name_that_another_gave_up(store, home, old, new, tmp_path):
    (second := tmp_path / "shop-v2").mkdir()
    projects.claude(home, old)
    projects.claude(home, second, FORK)
    store.sources.add("claude")
    move(store, old, new)
    move(store, second, old)
    assert {row.id: row.project for row in store.sessions.list()} == {ID: str(new), FORK: str(old)}


def test_our_own_records_follow(store, home, old, new):
    log, rules = projects.claude(home, old), old / "CLAUDE.md"
    store.sources.add("claude")
    store.sources.keep_copies()
    log.unlink()
    Change(store, "add", [Edit.of_text(rules, lambda text: "Be brief.\n")]).apply()
    store.projects.add(old)
    store.approvals.grant("import", f"{old} imports /etc/hosts", "/etc/hosts")
    guards = put(store.state_folder.root / "guards.json", {str(old): {"a": {"path": str(rules)}}})
    tasks = put(store.data_dir / "task_projects.json", {"t": {"project": str(old)}})
    put(store.data_dir / f".internal/seen{rules}.seen", "1\nBe brief.\n")
    move(store, old, new)
    assert store.projects.list() == [new] and listed(store) == {"claude": str(new)}
    assert claude_folder(home, new).name in store.sessions.list()[0].path
    assert store.approvals.has("import", f"{new} imports /etc/hosts", "/etc/hosts")
    assert json.loads(guards.read_text()) == {str(new): {"a": {"path": f"{new}/CLAUDE.md"}}}
    assert json.loads(tasks.read_text()) == {"t": {"project": str(new)}}
    assert (store.data_dir / f".internal/seen{new}/CLAUDE.md.seen").exists()
    assert [version.note for version in store.history.versions(new / "CLAUDE.md")] == ["add"]


def test_git_worktrees_keep_working(store, old, new, tmp_path):
    def git(folder, *words):
        command = ["git", "-C", folder, "-c", "user.name=a", "-c", "user.email=a@example.com"]
        return subprocess.check_output([*command, *words], text=True, stderr=subprocess.DEVNULL)

    git(old, "init")
    git(old, "commit", "--allow-empty", "-m", "Begin")
    for worktree in (old / "inside", tmp_path / "beside"):
        git(old, "worktree", "add", worktree)
    move(store, old, new)
    assert "prunable" not in git(new, "worktree", "list")
    assert all("Begin" in git(folder, "log") for folder in (new / "inside", tmp_path / "beside"))


def test_it_refuses_while_an_agent_runs_there(store, home, old, new):
    projects.claude(home, old)
    planned = plan_move(store, store.sources, store.catalog, (old, new))
    with program("claude", home, cwd=old) as process:
        claude_record(home, process, ID, "busy", cwd=str(old))
        with pytest.raises(StoreError, match="Claude Code is running"):
            planned.change.apply()
    assert old.exists()


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ("shop", "shop/inner", "inside the other"),
        ("typo", "shop", "no agent has worked there"),
        ("typo", "other", "no such folder"),
        ("shop", "shop.txt", "not a folder"),
        ("home", "other", "not a project"),
    ],
)
def test_a_move_that_cannot_be_meant_is_refused(store, old, tmp_path, first, second, cause):
    put(tmp_path / "shop.txt", "")
    with pytest.raises(StoreError, match=cause):
        move(store, tmp_path / first, tmp_path / second)


@pytest.mark.parametrize("how", ["kill", "once"])
def test_it_is_all_or_nothing_wherever_it_stops(store, home, old, new, tmp_path, how):
    projects.claude(home, old)
    projects.codex(home, old, FORK, projects.codex(home, old))
    put(home / ".claude.json", {"projects": {str(old): {"allowedTools": ["Read"]}}})
    before, saved = theirs(home), shutil.copytree(home, tmp_path / "saved")
    move(store, old, new)
    after, outcomes = theirs(home), set()
    for step in count(0, 5):
        if new.exists():
            new.rename(old)
        shutil.rmtree(home)
        shutil.copytree(saved, home)
        change = plan_move(store, store.sources, store.catalog, (old, new)).change
        change.idle = ()
        if how == "kill":
            has_struck = killed_at(step, change.apply)
            # Claude Code's lock would take ten seconds to go stale.
            shutil.rmtree(home / ".claude.json.lock", ignore_errors=True)
        else:
            with failing_at(step, how) as fault:
                try:
                    change.apply()
                except StoreError:
                    assert theirs(home) == before
            has_struck = fault.struck
        with Store(store.data_dir, store.project_dir).data_folder.lock():
            assert theirs(home) == (after if new.exists() else before), step
        outcomes.add(new.exists())
        if not has_struck:
            break
    assert outcomes == {True, False}


def test_rules_and_commands_follow_in_settings_that_git_does_not_track(store, home, old, new):
    def settings(top):
        rules = [f"Read(/{top}/keys/**)", f"Bash(git -C {top} push:*)", f"Read(/{old} 2/**)"]
        return {"permissions": {"deny": rules}, "statusLine": {"command": f"sh {top}/line.sh"}}

    projects.claude(home, old)
    names = home / ".claude/settings.json", ".claude/settings.local.json", ".claude/settings.json"
    for name in names:
        put(old / name, settings(old))
    subprocess.run("git init -q && git add .claude/settings.json", shell=True, cwd=old, check=True)
    (note,) = move(store, old, new)
    assert note.startswith(".claude/settings.json in the project names the old path")
    assert [json.loads((new / n).read_text()) for n in names] == [*map(settings, (new, new, old))]
    store.history.undo()
    assert [json.loads((old / name).read_text()) for name in names] == [settings(old)] * 3


def test_a_renamed_table_keeps_its_place_and_comments(store, home, old, new):
    text = '# Work\n[projects."{}"] # mine\n# Why\ntrust_level="trusted"\n[projects."/a"]\nb=1\n'
    config = put(home / ".codex/config.toml", text.format(old))
    move(store, old, new)
    assert config.read_text() == text.format(new)
    store.history.undo()
    assert config.read_text() == text.format(old)


@pytest.mark.parametrize("present", [None, {"lastCost": 2, "mcpServers": {"web": {"url": "u"}}}])
def test_the_record_of_a_move_holds_no_key(store, home, old, new, present):
    server = {"args": [f"{old}/db", "--token", "hunter2-arg"], "env": {"KEY": "hunter2-env"}}
    known = {str(old): {"lastCost": 1, "mcpServers": {"db": server}}, f"{old}/web": {"a": 1}}
    known |= {str(new): present} if present else {}
    config = put(home / ".claude.json", {"projects": known})
    move(store, old, new)
    assert [name for name, data in snapshot(home).items() if b"hunter2" in data] == [config.name]
    assert present or [*json.loads(config.read_text())["projects"]] == [str(new), f"{new}/web"]
    put(config, json.loads(config.read_text()) | {"login": "later"})
    store.history.undo()
    assert json.loads(config.read_text()) == {"projects": known, "login": "later"}
