"""The branches for macOS, as far as Linux can reach them."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

from mindpane_agent.mcp_client import supervisor
from mindpane_store import ConflictError, Store, StoreError, system
from mindpane_store.agents.claude import AGENT as CLAUDE
from support.files import put
from support.mcp_samples.servers import is_running
from support.waiting import wait_until

F_FULLFSYNC = 51


@pytest.fixture
def mac(monkeypatch):
    monkeypatch.setattr(system, "IS_MAC", True)


@pytest.mark.parametrize("answer", [None, errno.ENOTSUP, errno.EIO])
def test_a_save_reaches_the_drive_or_says_that_it_did_not(store, mac, monkeypatch, answer):
    full, plain = [], []

    def fcntl(descriptor, request):
        full.append(request)
        if answer:
            raise OSError(answer, os.strerror(answer))

    store.memory.write("old\n")  # Linux knows no such request, and so gets fsync.
    monkeypatch.setattr(system.fcntl, "fcntl", fcntl)
    monkeypatch.setattr(os, "fsync", plain.append)
    if answer == errno.EIO:
        with pytest.raises(StoreError, match="Input/output"):
            store.memory.write("new\n")
    else:
        store.memory.write("new\n")
    assert store.memory.read() == ("old\n" if answer == errno.EIO else "new\n")
    assert set(full) == {F_FULLFSYNC}
    assert len(plain) == (len(full) if answer == errno.ENOTSUP else 0)


def test_folders(store, home, mac, monkeypatch):
    import platformdirs.macos

    monkeypatch.setattr(platformdirs, "PlatformDirs", platformdirs.macos.MacOS)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "elsewhere"))
    for kind in ("CACHE", "STATE"):
        monkeypatch.delenv(f"XDG_{kind}_HOME", raising=False)
    support = home / "Library/Application Support"
    store = Store(store.data_dir, store.project_dir)
    store.memory.write("zebra\n")
    assert store.search.query("zebra")
    assert (home / "Library/Caches/mindpane").is_dir()
    assert store.approvals.path.is_relative_to(support / "mindpane")
    assert store.connections.connect("claude-desktop").paths == [
        support / "Claude/claude_desktop_config.json"
    ]
    assert support / "Code/User/mcp.json" in store.connections.connect("vscode").paths
    assert CLAUDE.managed.folder.locate().startswith("/Library/")


def test_launchds_path_gains_the_usual_folders_last(home, mac, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/local/bin:/usr/bin")
    system.complete_path()
    assert os.environ["PATH"] == f"/usr/local/bin:/usr/bin:/opt/homebrew/bin:{home}/.local/bin"


@pytest.mark.skipif(not os.path.exists("/bin/ps"), reason="needs ps")
def test_a_servers_orphan_is_ended_without_proc_or_prctl(tmp_path):
    as_mac = (
        "import ctypes, runpy, subprocess, sys; sys.platform = 'darwin'; "
        f"runpy.run_path({supervisor.__file__!r}, run_name='__main__')"
    )
    server = "sh", "-c", "(sleep 600 & echo $!); exec sleep 600"
    command = [sys.executable, "-c", as_mac, str(os.getpid()), *server]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        orphan = int(process.stdout.readline())
        assert is_running(orphan)
    wait_until(lambda: not is_running(orphan))


@pytest.fixture
def any_case(monkeypatch):
    """Makes a path answer to other spellings, by links that no listing shows."""
    listdir, lstat, links = os.listdir, os.lstat, set()

    def spell(path, *names):
        for name in {*names, path.name}:
            for link in {path.with_name(name), path.with_name(name.swapcase())} - {path}:
                if link not in links:
                    link.symlink_to(path.name)
                    links.add(link)

    def status(path, **how):
        return os.stat(path) if Path(os.fsdecode(path)) in links else lstat(path, **how)

    monkeypatch.setattr(os, "lstat", status)
    monkeypatch.setattr(
        os, "listdir", lambda at: [n for n in listdir(at) if Path(at, n) not in links]
    )
    return spell


def test_a_project_and_a_file_have_one_name_however_they_are_typed(store, tmp_path, any_case):
    path = put(tmp_path / "Shop/claude.md", "- Be brief\n")
    any_case(path.parent, "shop"), any_case(path, "CLAUDE.md")
    store = Store(store.data_dir, tmp_path / "shop")
    assert store.project_dir == path.parent
    (file,) = (file for file in store.instructions.files() if "claude" in file.agents)
    assert file.path == file.target == str(path)
    assert store.history.locate(path.with_name("CLAUDE.md")) == path
    assert system.ignores_case(path.parent / "new") and not system.ignores_case(tmp_path)


def test_a_restore_neither_removes_nor_overwrites_a_file_for_its_case(store, monkeypatch):
    lower = put(store.data_dir / "memory/topics/trip.md", "one")
    single = store.backups.create()
    upper = put(lower.with_name("Trip.md"), "two")
    double = store.backups.create()
    monkeypatch.setattr(system, "ignores_case", lambda path: True)
    with store.backups.prepare(single.path) as restore:
        assert upper not in [change.path for change in restore.changes]
    with (
        pytest.raises(ConflictError, match="takes them for one file"),
        store.backups.prepare(double.path),
    ):
        pass


def test_a_network_disks_name_for_a_deleted_file_is_not_backed_up(store):
    store.soul.write("soul")
    left = put(store.data_dir / ".internal/.nfs00000001", "scratch")
    backup = store.backups.create()
    names = subprocess.check_output(["tar", "-tf", backup.path], text=True)
    assert "SOUL.md" in names and left.name not in names
