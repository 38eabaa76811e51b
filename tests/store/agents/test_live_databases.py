"""Another agent's SQLite file is read whole, is left as it was, and its owner never waits."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from mindpane_store.agents.formats.sqlite import querying
from mindpane_store.files.kinds import Kind
from mindpane_store.files.watcher import Area
from support.agent_logs import crush, opencode, zed
from support.files import put, snapshot
from support.indexing import found

# SQLite shares locks inside a process, so the owner is another one. It never waits for a lock.
OWNER = """
import sqlite3, sys
database = sqlite3.connect(sys.argv[1], timeout=0, isolation_level=None)
for statement in sys.stdin:
    try:
        print(database.execute(statement).fetchall(), flush=True)
    except sqlite3.Error as error:
        print(error, flush=True)
"""
REWORD = "UPDATE part SET data = replace(data, 'walrus', 'dugong'), time_updated = time_updated + 1"


def unprivileged(*arguments):
    """Run Python. Root ignores modes, unless it gives up that power."""
    limited = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    if limited and not shutil.which("setpriv"):
        pytest.skip("needs setpriv")
    command = [*limited, sys.executable, *arguments]
    return subprocess.check_output(command, stderr=subprocess.STDOUT, text=True)


@pytest.fixture
def folder(home):
    return opencode(home / ".local/share/opencode", "s1", 0, "walrus").parent


@pytest.fixture
def owner(folder):
    command = [sys.executable, "-c", OWNER, folder / "opencode.db"]
    with subprocess.Popen(command, stdin=-1, stdout=-1, text=True) as child:

        def run(statement):
            print(statement, file=child.stdin, flush=True)
            return child.stdout.readline().strip()

        run.child = child
        yield run


def test_what_is_still_in_the_log_is_seen_and_no_byte_changes(store, folder, owner):
    store.sources.add("opencode")
    assert found(store, "walrus") == ["s1"]
    assert list(snapshot(folder)) == ["opencode.db"]
    assert owner(REWORD) == "[]"
    before = snapshot(folder)
    assert b"dugong" in before["opencode.db-wal"] and b"dugong" not in before["opencode.db"]
    assert (found(store, "dugong"), found(store, "walrus")) == (["s1"], [])
    assert snapshot(folder) == before


@pytest.mark.parametrize("has_index", [True, False])
def test_the_log_of_an_owner_that_died_is_read_and_left(store, folder, owner, has_index):
    owner(REWORD)
    owner.child.kill()
    owner.child.wait()
    if not has_index:
        (folder / "opencode.db-shm").unlink()
    before = snapshot(folder)
    store.sources.add("opencode")
    assert found(store, "dugong") == ["s1"]
    assert snapshot(folder) == before


@pytest.mark.parametrize("is_open", [True, False])
def test_a_folder_that_cannot_be_written_is_read(folder, owner, is_open):
    if is_open:
        owner(REWORD)
    for path in (*folder.iterdir(), folder):
        path.chmod(0o555)
    script = f"""from mindpane_store.agents.formats.sqlite import querying
print(querying("{folder}/opencode.db", lambda database: database.rows("SELECT data FROM part")))"""
    said = unprivileged("-c", script)
    folder.chmod(0o755)
    assert ("dugong" if is_open else "walrus") in said


@pytest.mark.parametrize("mode", ["WAL", "DELETE"])
def test_the_owner_commits_during_a_read_which_sees_one_state(folder, owner, mode):
    owner(f"PRAGMA journal_mode = {mode}")
    owner("UPDATE session SET title = 'first'")
    commits = []

    def read(database):
        rows = database.execute("SELECT title FROM session, sqlite_master")
        (before,) = rows.fetchone()
        if not commits:
            commits.append(owner("UPDATE session SET title = 'second'"))
        return before, database.row("SELECT title FROM session")["title"]

    before, after = querying(str(folder / "opencode.db"), read)
    assert commits == ["[]"]
    assert before == after == ("first" if mode == "WAL" else "second")


def test_a_change_that_is_not_committed_is_not_seen(store, owner):
    owner("BEGIN EXCLUSIVE")
    owner(REWORD)
    store.sources.add("opencode")
    assert found(store, "walrus") == ["s1"]


def test_a_deleted_session_goes(store, folder):
    store.sources.add("opencode")
    assert found(store, "walrus") == ["s1"]
    with closing(sqlite3.connect(folder / "opencode.db")) as database, database:
        database.execute("DELETE FROM session")
    assert found(store, "walrus") == store.sessions.list() == []


def test_a_broken_database_keeps_its_sessions_and_stops_no_other(store, home, warnings):
    first, _ = (crush(home / name, name, 0, "walrus") for name in "ab")
    projects = [{"path": str(home / name), "data_dir": ".crush"} for name in "ab"]
    put(home / ".local/share/crush/projects.json", {"projects": projects})
    store.sources.add("crush")
    assert {(r.id, r.project) for r in store.sessions.list()} == {(n, f"{home}/{n}") for n in "ab"}
    whole = first.read_bytes()
    first.write_text("not a database" * 100)
    assert found(store, "walrus") == ["b"]
    assert {(r.id, r.damaged) for r in store.sessions.list()} == {("a", True), ("b", False)}
    assert f"{first}: cannot be read (file is not a database)" in warnings[-1]
    first.write_bytes(whole)
    crush(home / "b", "c", 0, "walrus")
    assert found(store, "walrus") == ["a", "b", "c"]


@pytest.mark.parametrize("damage", ["garbage", "schema"])
def test_a_store_that_cannot_be_read_is_not_shown_as_empty(folder, cli, damage):
    if damage == "garbage":
        put(folder / "opencode.db", "garbage" * 100)
    else:
        with closing(sqlite3.connect(folder / "opencode.db")) as database:
            database.execute("ALTER TABLE session RENAME TO conversation")
    cli("sources", "add", "opencode")
    assert "unreadable" in cli("sources", "list").stdout
    assert "opencode.db: cannot be read" in cli("sessions", "list").stderr
    assert "opencode.db: cannot be read" in cli("doctor", status=1).stdout


def test_a_commit_is_noticed_and_our_own_read_is_not(store, folder, owner):
    owner(REWORD)
    store.sources.add("opencode")
    area = Area(store.sources.directories, Kind.SESSIONS)
    area.look()
    assert found(store, "dugong") == ["s1"]
    assert area.suspects(everywhere=True) == []
    owner("UPDATE session SET title = 'new'")
    assert f"{folder}/opencode.db-wal" in area.suspects(everywhere=True)


def test_a_directory_that_cannot_be_entered_is_not_shown_as_empty(store, tmp_path):
    threads = zed(tmp_path / "zed", "s1", 0, "walrus").parent
    store.sources.add("zed", threads.parent)
    threads.chmod(0)
    said = unprivileged("-m", "mindpane", "sources", "list")
    threads.chmod(0o755)
    assert "unreadable" in said and "threads.db: cannot be read" in said
