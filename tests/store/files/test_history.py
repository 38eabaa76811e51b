import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mindpane_store import ConflictError, InvalidValueError, NotFoundError, Store
from mindpane_store.files.authors import MODEL_AUTHOR, authored_by
from mindpane_store.files.revert import without_change
from support.files import put, snapshot


def said(store, session):
    return [message.content for message in store.sessions.get(session).messages]


def test_versions_name_their_authors_and_listing_writes_nothing(store):
    store.soul.write("one\n")
    with authored_by(MODEL_AUTHOR):
        store.soul.write("two\n")
    put(store.soul.path, "three\n")
    before = snapshot(store.data_dir, internal=True)
    versions = store.history.versions(store.soul.path)
    assert [(v.number, v.author) for v in versions] == [
        (3, "outside edit"),
        (2, "model"),
        (1, "library"),
    ]
    assert store.history.diff("SOUL.md", 3) == "@@ -1,1 +1,1 @@\n-two\n+three\n"
    assert store.history.diff("SOUL.md", 1) == "@@ -0,0 +1,1 @@\n+one\n"
    assert store.history.diff("SOUL.md", 3, since=1).endswith("-one\n+three\n")
    assert [path for path, _ in store.history.files()] == [store.soul.path]
    assert snapshot(store.data_dir, internal=True) == before


def test_a_file_is_found_by_path_by_name_in_any_case_or_through_a_link(store, tmp_path):
    store.memory.write("x")
    store.soul.write("x")
    (tmp_path / "link").symlink_to(store.data_dir)
    for name in ("soul.md", "../data/SOUL.md", tmp_path / "link/SOUL.md"):
        assert store.history.locate(name) == store.soul.path
    for name in ("memory.md", ".polpo/memory.md"):
        assert store.history.locate(name) == store.memory.path
    with pytest.raises(InvalidValueError, match="not a state file"):
        store.history.versions(put(tmp_path / "other.md", "x"))
    with pytest.raises(InvalidValueError, match="not a state file"):
        store.history.versions(store.data_dir / ".internal/lock")
    with pytest.raises(NotFoundError, match="no state file"):
        store.history.versions("typo.md")


def test_restoring_over_a_broken_file_gives_the_exact_bytes_and_keeps_the_broken_ones(store):
    good = b'\xef\xbb\xbf{"items": []}\r\n'
    put(store.storage.path, good)
    store.storage.set("a", 1)
    put(store.storage.path, b"{broken")
    store.history.restore("storage.json", 1)
    assert store.storage.path.read_bytes() == good
    assert store.history.content("storage.json", 3) == b"{broken"
    with pytest.raises(NotFoundError, match="no version 9"):
        store.history.restore("storage.json", 9)


@pytest.mark.parametrize("ending", ["}}}}", ""])
def test_diffs_mask_secrets_even_in_a_broken_file(store, ending):
    path = store.data_dir / "mcp_servers.json"
    for secret in ("hunter", "swördfish"):
        text = '{"servers": {"a": {"command": "x", "env": {\n"DB": ' + json.dumps(secret) + "\n"
        store.data_folder.observe(put(path, text + ending))
    shown = store.history.diff(path, 2) + store.history.text(path, 2)
    assert '-"DB": "••••••••"\n+"DB": "••••••••"' in shown
    assert "hunter" not in shown and "fish" not in shown
    assert "hunter" in store.history.diff(path, 2, reveal=True)


def test_undo_steps_back_through_both_folders_from_any_process(store):
    store.soul.write("one\n")
    store.memory.write("fact\n")
    store.sessions.append("chat", "user", "hello")
    store.storage.set("a", 1)
    store.sessions.delete("chat")
    store.soul.write("two\n")

    def undo():
        return Store(store.data_dir, store.project_dir).history.undo().path.name

    assert (undo(), store.soul.read()) == ("SOUL.md", "one\n")
    assert (undo(), said(store, "chat")) == ("chat.json", ["hello"])
    assert (undo(), store.storage.get("a")) == ("storage.json", None)
    assert (undo(), store.memory.exists()) == ("memory.md", False)
    assert (undo(), store.soul.exists()) == ("SOUL.md", False)
    with pytest.raises(NotFoundError, match="nothing to undo"):
        undo()
    assert said(store, "chat") == ["hello"]


def test_a_change_after_an_undo_is_the_next_to_go(store):
    for text in ("a", "b"):
        store.soul.write(text)
    store.history.undo("SOUL.md")
    store.soul.write("c")
    store.history.undo("SOUL.md")
    assert store.soul.read() == "a"


def test_undo_passes_over_bookkeeping_and_keeps_it(store):
    store.profile.set("name", "Juno")
    store.profile.set("name", "Mistake")
    store.profile.record_interaction()
    store.hook_states.set("hook", {"totalRuns": 1})
    assert store.history.undo().note == "set name"
    profile = store.profile.read()
    assert (profile.name, len(profile.interaction_log)) == ("Juno", 1)
    assert store.hook_states.get("hook")


def test_undoing_a_rename_keeps_later_messages(store):
    polpo = store.project_folder.root / "sessions/polpo.jsonl"
    put(polpo, '{"_session":true,"id":"polpo","title":"hello"}\n')
    for session in ("chat", "polpo"):
        store.sessions.append(session, "user", "hello")
        store.sessions.rename(session, "Mistake")
        store.sessions.append(session, "user", "later")
        store.history.undo()
        assert store.sessions.get(session).title == "hello"
        assert said(store, session) == ["hello", "later"]
    with pytest.raises(NotFoundError):
        store.history.undo(polpo)
    assert said(store, "polpo") == ["hello", "later"]


def test_undo_keeps_a_line_that_was_appended_unseen(store):
    put(store.context.path, "first\r\nsecond\r\n")
    store.context.write("FIRST\nsecond\n")
    put(store.context.path, "FIRST\r\nsecond\r\nfrom a shell\r\n")
    store.history.undo()
    assert store.context.path.read_bytes() == b"first\r\nsecond\r\nfrom a shell\r\n"


def test_undo_refuses_when_later_changes_build_on_the_change(store):
    store.soul.write("one\n")
    store.soul.write("two\n")
    put(store.soul.path, "three\n")
    with pytest.raises(ConflictError, match="restore version 1"):
        store.history.undo()
    assert store.soul.read() == "three\n"


def test_undoing_one_file_takes_back_an_outside_edit_or_deletion(store):
    store.storage.set("a", 1)
    put(store.storage.path, "{broken")
    assert store.history.undo(store.storage.path).author == "outside edit"
    store.storage.path.unlink()
    store.history.undo(store.storage.path)
    assert store.storage.get("a").value == 1


def test_a_trip_through_the_trash_is_not_an_outside_edit(store):
    store.soul.write("one")
    store.soul.write("two")
    store.trash.put(store.soul.path)
    store.data_folder.observe(store.soul.path)
    store.history.undo()
    store.data_folder.observe(store.soul.path)
    assert (store.soul.read(), store.trash.list()) == ("two", [])
    store.history.undo()
    assert store.soul.read() == "one"


def test_undo_does_not_take_a_restored_backup_apart(store):
    store.soul.write("one")
    backup = store.backups.create()
    store.soul.write("two")
    store.backups.restore(backup.path)
    with pytest.raises(ConflictError, match="restore the backup made before it"):
        store.history.undo()


def test_a_log_that_names_a_file_elsewhere_is_ignored(store):
    store.memory.write("one")
    store.memory.write("two")
    log = store.project_folder.journal(store.memory.path).log
    log.write_bytes(log.read_bytes().replace(b'"memory.md"', b'"../README.md"'))
    readme = put(store.project_dir / "README.md", "two")
    with pytest.raises(NotFoundError):
        store.history.undo()
    assert readme.read_text() == "two"


VALUES = st.dictionaries(st.sampled_from("abcd"), st.sampled_from([0, 1, True, "x", [1], {"y": 1}]))


@given(VALUES, VALUES, VALUES)
def test_taking_back_some_keys_leaves_the_others_as_they_are_now(tmp_path, before, after, later):
    later = {key.upper(): value for key, value in later.items()}

    def file(values):
        return json.dumps({"items": [{"key": k, "value": values[k]} for k in sorted(values)]})

    sides = (file(values).encode() for values in (before, after, after | later))
    items = json.loads(without_change(tmp_path / "storage.json", *sides))["items"]
    assert file({item["key"]: item["value"] for item in items}) == file(before | later)


def test_the_trash_holds_both_folders_and_never_overwrites(store):
    store.memory.write("fact")
    store.soul.write("old")
    store.trash.put(store.memory.path)
    store.trash.put(store.soul.path)
    assert [entry.label for entry in store.trash.list()] == ["SOUL.md", "memory.md"]
    store.soul.write("new")
    with pytest.raises(ConflictError, match="already exists"):
        store.trash.restore("SOUL")
    store.trash.restore("memory.md")
    assert (store.memory.read(), store.soul.read(), len(store.trash.list())) == ("fact", "new", 1)


def test_purging_destroys_the_file_and_its_history(store):
    store.sessions.append("chat", "user", "private")
    store.sessions.delete("chat")
    store.trash.purge("chat")
    assert set(snapshot(store.data_dir, internal=True)) == {
        ".internal/lock",
        ".internal/.gitignore",
    }
