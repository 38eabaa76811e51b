"""Whatever fails, and wherever, the files are all old or all new, and the error says why."""

import errno
import itertools
import json
import os
import shutil
import subprocess
import sys

import filelock
import pytest

from mindpane_store import LockTimeoutError, ReadOnlyError, Store, StoreError
from support.faults import failing_at, killed_at
from support.files import put


def state(root):
    """What a user would see: every file but ours, without the times that a save stamps."""
    found = {}
    for path in [*(root / "data").rglob("*"), *(root / "project").rglob("*")]:
        name = path.relative_to(root).as_posix()
        hidden = ".internal" in name or "backups" in name or name.endswith("-tmp")
        if path.is_file() and not hidden:
            found[name] = path.read_text()
            if path.name == "storage.json":
                found[name] = {i["key"]: i["value"] for i in json.loads(found[name])["items"]}
    return found


def step(draft):
    draft.storage.path.unlink()
    draft.soul.path.write_text("migrated\n")
    draft.context.path.write_text("migrated\n")


def migrate(store):
    store.migrations.register("rename", step)
    store.migrations.run()


ACTIONS = {
    "write": lambda store: store.soul.write("new soul\n"),
    "first write": lambda store: store.notes.topic("t").write("new\n"),
    "batch": lambda store: store.storage.batch_write({"a": 10, "b": 20}),
    "undo": lambda store: store.history.undo(store.soul.path),
    "delete": lambda store: store.trash.put(store.soul.path),
    "restore": lambda store: store.backups.restore(store.data_dir.parent / "earlier.tar.gz"),
    "migration": migrate,
}


@pytest.fixture
def fresh(store, tmp_path, tmp_path_factory):
    """Each call puts the same files back, and opens a new store on them."""
    store.soul.write("earlier\n")
    store.memory.write("earlier\n")
    gone = put(store.data_dir / "memory/daily/2026-01-01.md", "only in the backup\n")
    store.backups.create(tmp_path / "earlier.tar.gz")
    gone.unlink()
    store.soul.write("old\n")
    store.memory.write("old\n")
    store.storage.set("a", 1)
    original = tmp_path_factory.mktemp("original")
    for name in ("data", "project"):
        shutil.copytree(tmp_path / name, original / name)

    def reset():
        for name in ("data", "project/.polpo"):
            shutil.rmtree(tmp_path / name)
            shutil.copytree(original / name, tmp_path / name)
        return Store(tmp_path / "data", tmp_path / "project", on_warning=lambda problem: None)

    return reset


def old_and_new(fresh, action, root):
    store = fresh()
    old = state(root)
    action(store)
    assert state(root) != old
    return old, state(root)


@pytest.mark.parametrize("how", ["once", "full"])
@pytest.mark.parametrize("name", ACTIONS)
def test_a_failure_at_any_step_is_explained_and_leaves_one_whole_state(fresh, tmp_path, name, how):
    old, new = old_and_new(fresh, ACTIONS[name], tmp_path)
    refusals = 0
    for number in itertools.count():
        store = fresh()
        try:
            with failing_at(number, how) as fault:
                ACTIONS[name](store)
        except StoreError as error:
            refusals += 1
            assert error.fix, f"step {number}: {error}"
            assert os.strerror(errno.ENOSPC if how == "full" else errno.EIO) in str(error), (
                f"step {number}"
            )
            assert state(tmp_path) in (old, new), f"step {number}: {error}"
        else:
            assert state(tmp_path) == new, f"step {number}"
        if not fault.struck:
            break
        if state(tmp_path) == old and name != "migration":
            ACTIONS[name](store)
            assert state(tmp_path) == new, f"trying again after step {number}"
    assert refusals >= 3


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("name", ACTIONS)
def test_a_kill_at_any_step_leaves_one_whole_state_once_it_is_taken_up(fresh, tmp_path, name):
    old, new = old_and_new(fresh, ACTIONS[name], tmp_path)
    outcomes = []
    for number in itertools.count():
        store = fresh()
        if not killed_at(number, lambda store=store: ACTIONS[name](store)):
            break
        if state(tmp_path) not in (old, new):
            assert name in ("restore", "migration")
            interrupted = [f for f in store.health() if "interrupted" in f.problem]
            assert len(interrupted) == 1
            if number % 2:
                interrupted[0].repair()
            else:
                store.data_folder.update(store.soul.path, lambda same: same)  # Any write will do.
            assert state(tmp_path) == new
        outcomes.append(state(tmp_path) == new)
        if name == "migration":
            migrate(store)
            assert state(tmp_path) == new, f"resuming after step {number}"
            assert store.migrations.status()[0].applied == ["rename"]
    assert set(outcomes) == {False, True}


@pytest.mark.parametrize("name", ACTIONS)
def test_a_held_lock_times_out_and_changes_nothing(fresh, tmp_path, name):
    store = fresh()
    old = state(tmp_path)
    store.data_folder.lock_timeout = 0.02
    with (
        filelock.FileLock(store.data_folder.internal / "lock"),
        pytest.raises(LockTimeoutError, match=r"data: another writer .* Wait for it"),
    ):
        ACTIONS[name](store)
    assert state(tmp_path) == old


@pytest.mark.parametrize("name", ACTIONS)
def test_a_folder_without_write_permission_is_refused_and_still_read(fresh, tmp_path, name):
    store = fresh()
    old = state(tmp_path)
    folders = [store.data_dir, *store.data_dir.rglob("*/")]
    for folder in folders:
        folder.chmod(0o500)
    try:
        if os.access(store.data_dir, os.W_OK, effective_ids=True):
            pytest.skip("permissions do not bind this user")
        with pytest.raises(ReadOnlyError, match="Permission denied"):
            ACTIONS[name](store)
        assert store.soul.read() == "old\n"
    finally:
        for folder in folders:
            folder.chmod(0o700)
    assert state(tmp_path) == old


ON_A_SMALL_DISK = """
import os, subprocess, sys
from mindpane_store import Store, StoreError

disk, outside = sys.argv[1:]
store = Store(disk + "/data", disk + "/project")
store.storage.set("a", 0)
backup = store.backups.create(outside + "/backup.tar.gz").path
store.storage.set("a", 1)
store.migrations.register("step", lambda draft: draft.storage.set("a", 2))
large = os.urandom(20_000).hex()

def attempt_all():
    for action in (
        lambda: store.storage.set("a", large),
        lambda: store.storage.batch_write({"a": 2, "b": large}),
        lambda: store.backups.restore(backup),
        store.backups.create,
        store.migrations.run,
    ):
        try:
            action()
        except StoreError as error:
            print(error)
        assert [(e.key, e.value) for e in Store(store.data_dir).storage.all()] == [("a", 1)]

subprocess.run(["dd", "if=/dev/zero", f"of={disk}/filler", "bs=4k"], stderr=subprocess.DEVNULL)
attempt_all()
assert store.health() == []
os.remove(disk + "/filler")
subprocess.run(["mount", "-o", "remount,ro,bind", disk], check=True)
attempt_all()
store.backups.verify(store.backups.create(outside + "/of-read-only.tar.gz").path)
"""


def test_a_really_full_disk_and_a_really_read_only_one(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mount = 'mount -t tmpfs -o size=256k none "$0" && exec "$@"'
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, disk]
    if not shutil.which("unshare") or subprocess.run([*private, "true"]).returncode:
        pytest.skip("this system does not let a test mount a disk of its own")
    command = [*private, sys.executable, "-c", ON_A_SMALL_DISK, disk, tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("No space left on device. Free some disk space") == 5, done.stdout
    assert done.stdout.count("Read-only file system. Use a folder") == 5, done.stdout


def test_a_restore_into_a_new_folder_that_fills_the_disk_can_be_tried_again(fresh, tmp_path):
    store, target = fresh(), tmp_path / "new"
    for number in itertools.count():
        try:
            with failing_at(number, "full"):
                store.backups.restore(tmp_path / "earlier.tar.gz", to=target)
            break
        except StoreError as error:
            if "could not be reversed" in error.cause:  # Then its plan stays, for doctor.
                shutil.rmtree(target)
            assert not target.exists(), f"step {number}"
    assert number > 10
    assert (target / "SOUL.md").read_text() == "earlier\n"
