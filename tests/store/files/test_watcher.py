import os
import queue
import shutil
import threading
from contextlib import closing, contextmanager

import pytest

from mindpane_store.files.kinds import Kind
from mindpane_store.files.watcher import events
from support.files import put
from support.waiting import PATIENCE_SECONDS, wait_until


@contextmanager
def watching(store):
    """Gives a function that waits for a change of one file, and returns all changes until then."""
    stop, seen, watcher = threading.Event(), queue.Queue(), store.watcher()

    def relay():
        for batch in watcher.changes(stop):
            for change in batch:
                seen.put((change, change.path.exists()))

    def until_change_of(path):
        changes = [seen.get(timeout=PATIENCE_SECONDS)]
        while changes[-1][0].path != path:
            changes.append(seen.get(timeout=PATIENCE_SECONDS))
        return changes

    thread = threading.Thread(target=relay)
    thread.start()
    try:
        yield until_change_of
    finally:
        stop.set()
        thread.join()


def test_each_file_is_reported_with_its_kind_even_in_folders_made_later(store):
    data, project = store.data_dir, store.project_folder.root
    kinds = {
        data / "profile.json": Kind.PROFILE,
        data / "sessions/a.json": Kind.SESSIONS,
        data / "memory/topics/a.md": Kind.NOTES,
        data / "skills/a/SKILL.md": Kind.SKILLS,
        data / "themes/a.json": Kind.THEMES,
        data / "kv.json": Kind.STATE,
        project / "memory/a.md": Kind.MEMORY,
        project / "system-context.md": Kind.CONTEXT,
    }
    with watching(store) as until_change_of:
        for path, kind in kinds.items():
            assert until_change_of(put(path, "{}"))[-1][0].kind == kind


def test_an_event_names_the_file_so_that_no_rescan_is_waited_for(tmp_path):
    with closing(events([str(tmp_path)], threading.Event())) as batches:
        next(batches)
        path = put(tmp_path / "note.md", "text")
        wait_until(lambda: str(path) in next(batches))


def by_rename(path, text):
    os.replace(put(path.with_name(".SOUL.md.swp"), text), path)


def by_delete_and_create(path, text):
    path.rename(path.with_name("SOUL.md~"))
    path.write_text(text)


@pytest.mark.parametrize("save", [put, by_rename, by_delete_and_create])
def test_every_way_of_saving_shows_and_becomes_a_version(store, save):
    path = put(store.soul.path, "v0")
    journal = store.data_folder.journal(path)
    with watching(store) as until_change_of:
        for number in (1, 2):
            save(path, f"v{number}")
            assert all(change.path == path and exists for change, exists in until_change_of(path))
            wait_until(lambda n=number: len(journal.versions()) == n + 1)
    assert [journal.content(version.number) for version in journal.versions()] == [
        b"v0",
        b"v1",
        b"v2",
    ]


def test_a_links_target_a_deletion_and_a_recreated_root_are_seen(store, tmp_path):
    target, link = put(tmp_path / "dotfiles/soul.md", "a"), store.soul.path
    store.data_dir.mkdir()
    link.symlink_to(target)
    with watching(store) as until_change_of:
        target.write_text("changed")
        assert until_change_of(link)[-1][1]
        wait_until(lambda: len(store.data_folder.journal(link).versions()) == 2)
        shutil.rmtree(store.data_dir, ignore_errors=True)
        assert not until_change_of(link)[-1][1]
        assert until_change_of(put(link, "back"))[-1][1]
