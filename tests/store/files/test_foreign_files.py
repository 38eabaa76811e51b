"""Files outside our folders take the same write path, and get nothing of ours beside them."""

import errno
import os
import shutil

import pytest

from mindpane_store import InvalidValueError, NotFoundError, Store, UntrustedError
from support.files import put


def names(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


def test_a_write_has_history_and_undo_and_leaves_nothing_beside_the_file(store, home):
    path = put(home / ".codex/config.toml", "a = 1\n")
    path.chmod(0o640)
    store.foreign.update(path, lambda old: old + b"b = 2\n", note="add b")
    assert names(home / ".codex") == ["config.toml"]
    assert path.stat().st_mode & 0o777 == 0o640
    assert [version.note for version in store.history.versions(path)] == ["add b", ""]
    assert store.history.undo().path == path
    assert path.read_text() == "a = 1\n"
    assert not store.health()


def test_a_file_is_staged_beside_itself_as_it_may_be_on_another_disk(store, home, monkeypatch):
    path, replace = put(home / "disk/AGENTS.md", "one\n"), os.replace

    def within_one_folder(source, target):
        if os.path.dirname(source) != os.path.dirname(target):
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        replace(source, target)

    monkeypatch.setattr(os, "replace", within_one_folder)
    store.foreign.update(path, lambda _: b"two\n")
    assert (path.read_text(), names(path.parent)) == ("two\n", ["AGENTS.md"])


def test_a_link_survives_and_shares_the_history_of_its_target(store):
    target, link = put(store.project_dir / "AGENTS.md", "one\n"), store.project_dir / "CLAUDE.md"
    link.symlink_to("AGENTS.md")
    store.foreign.update(link, lambda _: b"two\n")
    assert link.is_symlink()
    store.history.undo(target)
    assert link.read_text() == "one\n"


def test_a_link_out_of_any_repository_needs_trust(store, tmp_path):
    secret, link = put(tmp_path / "secret.md", "mine\n"), tmp_path / "clone/CLAUDE.md"
    (tmp_path / "clone/.git").mkdir(parents=True)
    link.symlink_to(secret)
    for use in (store.foreign.read, lambda path: store.foreign.update(path, lambda _: b"")):
        with pytest.raises(UntrustedError):
            use(link)
    store.approvals.trust_link(link)
    assert store.foreign.read(link) == b"mine\n"


def test_a_bare_undo_takes_back_only_what_mindpane_did_on_this_machine(store, home):
    path = put(home / "CLAUDE.md", "one\n")
    store.foreign.update(path, lambda _: b"two\n")
    shutil.rmtree(store.state_folder.root)
    with pytest.raises(NotFoundError):
        Store(store.data_dir, store.project_dir).history.undo()
    assert path.read_text() == "two\n"


def test_any_other_file_has_no_history(store, home):
    with pytest.raises(InvalidValueError):
        store.history.versions(put(home / "diary.md", "mine\n"))
