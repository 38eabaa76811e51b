import json
from datetime import datetime

from support.files import put


def test_history_and_undo(cli, store):
    store.memory.write("one\n")
    store.memory.write("two \x1b[2J\n")
    versions = json.loads(cli("history", ".polpo/memory.md", "--json").stdout)
    assert [(v["version"], v["author"]) for v in versions] == [(2, "library"), (1, "library")]
    assert datetime.fromisoformat(versions[0]["time"]).tzinfo
    assert cli("history", "memory.md", "--diff", 2).stdout.endswith("-one\n+two ␛[2J\n")
    assert "Took back" in cli("undo", store.memory.path).stderr
    assert store.memory.read() == "one\n"
    cli("history", "memory.md", "--restore", 2)
    assert store.history.versions("memory.md")[0].author == "command line"
    assert "no state file" in cli("undo", "typo.md", status=1).stderr


def test_trash_asks_before_it_purges(cli, store):
    for session in ("keep", "drop"):
        store.sessions.append(session, "user", session)
        store.sessions.delete(session)
    assert [e["label"] for e in json.loads(cli("trash", "list", "--json").stdout)] == [
        "drop",
        "keep",
    ]
    cli("trash", "restore", "keep")
    assert "--yes" in cli("trash", "purge", "--all", status=1).stderr
    cli("trash", "purge", "drop", stdin="y\n")
    assert store.sessions.exists("keep") and store.trash.list() == []


def test_backup_from_create_to_restore(cli, store, tmp_path):
    store.soul.write("one")
    path = cli("backup", "create").stdout.strip()
    assert [b["path"] for b in json.loads(cli("backup", "list", "--json").stdout)] == [path]
    assert cli("backup", "verify", path).stdout.startswith("OK")
    assert "damaged" in cli("backup", "verify", put(tmp_path / "x", "x"), status=1).stderr
    store.soul.write("two")
    assert cli("backup", "restore", path, status=1).stdout == f"replace  {store.soul.path}\n"
    assert store.soul.read() == "two"
    assert "before-restore" in cli("backup", "restore", path, "--yes").stderr
    assert store.soul.read() == "one"


def test_doctor_exits_1_until_the_problem_is_fixed(cli, store):
    store.storage.set("a", 1)
    put(store.storage.path, "{\n oops")
    [finding] = json.loads(cli("doctor", "--json", status=1).stdout)
    assert finding["path"] == str(store.storage.path)
    assert "line 2, column 2" in finding["problem"] and "--fix" in finding["fix"]
    done = cli("doctor", "--fix", "--json")
    assert json.loads(done.stdout) == [] and "The broken original is" in done.stderr
    assert store.storage.get("a").value == 1


def test_migrate_runs_the_steps_of_a_file(cli, store, tmp_path):
    code = "def register(m):\n    m.register('greet', lambda s: s.soul.append('hi'))\n"
    steps = put(tmp_path / "steps.py", code)
    status = json.loads(cli("migrate", "--steps", steps, "--dry-run", "--json").stdout)
    assert (status[0]["format"], status[0]["pending"]) == (1, ["greet"])
    assert "Applied greet" in cli("migrate", "--steps", steps).stderr
    assert store.soul.read() == "hi\n"
