import pytest

from mindpane_store import ConflictError, ReadOnlyError, Store, StoreError
from support.files import put, snapshot


def rename(draft):
    if old := draft.settings.get("editor.font"):
        draft.settings.batch_write({"editor.fontFamily": old.value}, delete=[old.key])


def test_steps_run_once_in_order_after_a_backup_and_keep_the_old_files(store):
    store.settings.set("editor.font", "Iosevka")
    original = store.settings.path.read_bytes()

    def migrate():
        migrations = Store(store.data_dir, store.project_dir).migrations
        migrations.register("z-rename", rename)
        migrations.register(
            "a-copy",
            lambda draft: draft.soul.append(draft.settings.get("editor.fontFamily").value),
            validate=lambda draft: draft.soul.exists(),
        )
        return migrations.run()

    assert migrate() == ["z-rename", "a-copy"]
    assert migrate() == []
    assert (store.settings.get("editor.font"), store.soul.read()) == (None, "Iosevka\n")
    assert (store.data_folder.internal / "migrated/z-rename/settings.json").read_bytes() == original
    [backup] = store.backups.list()
    assert store.backups.read(backup.path, store.settings.path) == original
    assert not store.project_folder.root.exists()
    store.backups.restore(backup.path)
    assert migrate() == ["z-rename", "a-copy"]


def raising(draft):
    draft.soul.write("half done")
    raise KeyError("oops")


@pytest.mark.parametrize(
    ("transform", "validate", "cause"),
    [
        (raising, None, "oops"),
        (lambda draft: draft.soul.write("x"), lambda draft: False, "its own validation"),
        (lambda draft: put(draft.storage.path, {"items": [1]}), None, "storage.json unreadable"),
    ],
)
def test_a_failed_step_saves_nothing_and_the_run_resumes_there(store, transform, validate, cause):
    store.migrations.register("first", lambda draft: draft.soul.append("first"))
    store.migrations.register("second", transform, validate=validate)
    with pytest.raises(StoreError, match=f"'second'.*{cause}"):
        store.migrations.run()
    assert snapshot(store.data_dir) == {"SOUL.md": b"first\n"}
    assert store.migrations.pending() == ["second"]


def test_an_outside_edit_during_a_step_is_not_overwritten(store):
    store.soul.write("old")

    def slow(draft):
        draft.soul.write("migrated")
        put(store.soul.path, "from an editor")

    store.migrations.register("slow", slow)
    with pytest.raises(ConflictError, match="changed while"):
        store.migrations.run()
    assert store.soul.read() == "from an editor"


def test_a_project_step_runs_once_for_each_project(store, tmp_path):
    for project in ("one", "two", "one"):
        opened = Store(store.data_dir, tmp_path / project)
        opened.migrations.register("greet", lambda d: d.context.append("hi"), scope="project")
        opened.migrations.run()
        assert opened.context.read() == "hi\n"


def test_a_folder_from_a_newer_version_is_read_but_not_written(store):
    store.soul.write("soul")
    put(store.data_folder.internal / "format.json", {"version": 2})
    store.migrations.register("rename", rename)
    before = snapshot(store.data_dir, internal=True)
    for write in (store.migrations.run, store.history.undo, lambda: store.storage.set("a", 1)):
        with pytest.raises(ReadOnlyError, match="format 2"):
            write()
    assert store.soul.read() == "soul"
    assert snapshot(store.data_dir, internal=True) == before


def test_another_programs_folder_is_not_migrated(sample):
    store = sample("polyclaw")
    before = snapshot(store.data_dir, internal=True)
    assert store.migrations.run() == []
    assert [status.format for status in store.migrations.status()] == [1, 1]
    assert snapshot(store.data_dir, internal=True) == before
