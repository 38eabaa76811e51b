"""The five rules for files, on the one path that every kind of file uses."""

import json
import os
import stat

import pytest

from mindpane_store import (
    BrokenFileError,
    InvalidValueError,
    ReadOnlyError,
    Store,
    StoreError,
    UntrustedError,
)
from mindpane_store.limits import MAX_FILE_BYTES
from support.files import put, snapshot


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def read_everything(store):
    for row in store.sessions.list():
        store.sessions.export(row.id)
    files = (store.memory, store.context, store.soul, store.profile, store.proactive)
    return (
        [file.read() for file in files],
        store.mcp.list(),
        store.settings.all(),
        store.notes.days(),
    )


def test_reading_an_absent_folder_creates_nothing(store):
    read_everything(store)
    assert not store.data_dir.exists()
    assert not store.project_folder.root.exists()


@pytest.mark.parametrize(
    ("name", "sessions"), [("polyclaw", 2), ("polpo", 2), ("construct", 1), ("documented", 2)]
)
def test_each_sample_opens_whole_and_reading_changes_no_byte(sample, name, sessions):
    store = sample(name)
    folders = (store.data_dir, store.project_dir)
    before = [snapshot(folder, internal=True) for folder in folders]
    read_everything(store)
    rows = store.sessions.list()
    assert len(rows) == sessions
    assert all(row.message_count >= 2 and not row.damaged for row in rows)
    assert [snapshot(folder, internal=True) for folder in folders] == before


def test_an_edit_of_a_sample_changes_only_its_value(sample):
    store = sample("polyclaw")
    expected = snapshot(store.data_dir)
    store.profile.set("name", "Ada")
    store.proactive.set("preferences.max_daily", 5)
    store.mcp.update("wiki", {"description": "Ours"})
    for file, old, new in [
        ("agent_profile.json", b'"Pixel"', b'"Ada"'),
        ("proactive.json", b'"max_daily": 2', b'"max_daily": 5'),
        ("mcp_servers.json", b'"Team wiki"', b'"Ours"'),
    ]:
        expected[file] = expected[file].replace(old, new)
    assert snapshot(store.data_dir) == expected


def test_a_new_data_folder_is_private_and_ignores_its_internals(store):
    store.sessions.append("s", "user", "Hi")
    assert mode(store.data_dir) == mode(store.data_dir / "sessions") == 0o700
    assert mode(store.data_dir / "sessions/s.json") == 0o600
    assert (store.data_dir / ".internal/.gitignore").read_text() == "*\n"


ODD_JSON = """{
\t"z": 1.10, "big": 123456789012345678901234567890,
\t"name": "Old",
\t"nan": NaN, "e": "\\u00e9\\ud83d"
}
"""


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-16-le"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: (
            "// mine\n" + text.replace('",\n', '", /* a, "b" */ // why\n') + "// end"
        ).encode(),
        lambda text: text.replace("\n}", ",\n}").encode(),
        lambda text: text.replace('"name"', '"Name"').encode(),
    ],
    ids=["plain", "bom", "utf-16", "no mark", "crlf", "comments", "comma", "case"],
)
def test_json_reads_alike_and_keeps_its_dialect(store, saved, warnings):
    path = put(store.data_dir / "profile.json", saved(ODD_JSON))
    assert store.profile.read().name == "Old"
    store.profile.set("name", "New")
    assert path.read_bytes() == saved(ODD_JSON.replace("Old", "New"))
    assert not warnings


def test_a_save_that_must_drop_comments_says_so_and_keeps_the_old_version(store, warnings):
    original = b"{name: 'Old', // why\n}"
    path = put(store.data_dir / "profile.json", original)
    store.profile.set("name", "New")
    assert json.loads(path.read_bytes()) == {"name": "New"}
    assert "comments" in warnings[0]
    assert store.data_folder.journal(path).content(1) == original


@pytest.mark.parametrize(
    ("broken", "place"),
    [
        ('{\n  "name": "A",\n  oops\n}', "line 3, column 3"),
        ('{\n  "name": "A",\n  "preferences": [1]\n}', "line 3, column 18"),
        ("[]", "line 1, column 1"),
        ("", "line 1, column 1"),
    ],
)
def test_a_broken_file_is_named_shown_at_its_last_good_value_and_not_written(store, broken, place):
    store.profile.set("name", "Good")
    put(store.profile.path, broken)
    warned = []
    later = Store(store.data_dir, store.project_dir, on_warning=warned.append)
    assert later.profile.read().name == "Good"
    assert f"profile.json: {place}" in str(warned[0])
    with pytest.raises(BrokenFileError, match=place):
        later.profile.set("name", "Lost")
    assert store.profile.path.read_text() == broken
    later.sessions.append("s", "user", "Other files work")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"a\r\nb\r\n", b"a\r\nb\r\nc\xc3\xa9\r\n"),
        (b"\xef\xbb\xbfa", b"\xef\xbb\xbfa\nc\xc3\xa9\n"),
        (b"a\nb\r\nx\n", b"a\nb\r\nx\nc\xc3\xa9\n"),
        ("a\r\n".encode("utf-16"), "a\r\ncé\r\n".encode("utf-16")),
    ],
)
def test_markdown_keeps_its_bytes_when_a_line_is_added(store, before, after):
    path = put(store.context.path, before)
    store.context.append("cé")
    assert path.read_bytes() == after
    assert store.context.read().endswith("\ncé\n")


def test_a_link_and_its_targets_mode_survive_a_save(store, tmp_path):
    target = put(tmp_path / "dotfiles/soul.md", "Old\n")
    target.chmod(0o640)
    store.data_dir.mkdir()
    (store.data_dir / "SOUL.md").symlink_to(target)
    store.soul.write("New\n")
    assert store.soul.path.is_symlink()
    assert (target.read_text(), mode(target)) == ("New\n", 0o640)


def test_an_editor_that_saves_during_a_write_loses_nothing(store):
    path, seen = put(store.context.path, "one\n"), []

    def change(text):
        if not seen:
            path.write_text("one\nfrom the editor\n")
        seen.append(text)
        return text + "ours\n"

    store.context.update(change)
    assert path.read_text() == "one\nfrom the editor\nours\n"


def test_a_read_only_file_is_not_replaced(store):
    put(store.soul.path, "Mine\n").chmod(0o444)
    with pytest.raises(ReadOnlyError, match="chmod"):
        store.soul.write("Other\n")
    assert store.soul.read() == "Mine\n"


@pytest.mark.parametrize("link", ["memory.md", "", ".internal"])
def test_a_link_out_of_a_project_waits_for_trust(store, tmp_path, link):
    secret = put(tmp_path / "outside/memory.md", "secret\n")
    path = store.project_folder.root / link
    path.parent.mkdir(exist_ok=True)
    path.symlink_to(secret if link == "memory.md" else secret.parent)
    with pytest.raises(UntrustedError, match="mindpane trust"):
        store.memory.append("more")
    if link != ".internal":
        with pytest.raises(UntrustedError):
            store.memory.read()
    assert snapshot(secret.parent, internal=True) == {"memory.md": b"secret\n"}
    store.approvals.trust_link(path)
    store.memory.append("more")
    assert store.memory.read().endswith(": more\n")


def test_trust_is_for_one_target_and_a_link_within_the_project_needs_none(store, tmp_path):
    link = store.memory.path
    link.parent.mkdir()
    link.symlink_to(put(store.project_dir / "NOTES.md", "notes\n"))
    assert store.memory.read() == "notes\n"
    store.approvals.trust_link(link)
    for target in (tmp_path / "other.md", store.project_dir / ".env"):
        link.unlink()
        link.symlink_to(put(target, "secret"))
        with pytest.raises(UntrustedError):
            store.memory.read()


@pytest.mark.parametrize("name", ["../x", "a/b", "a\\b", "", ".", "..", "a\0b", "x" * 300])
def test_a_name_that_is_not_one_file_is_refused(store, name):
    for use in (
        store.memory.agent,
        store.notes.topic,
        lambda n: store.sessions.append(n, "user", "x"),
    ):
        with pytest.raises(InvalidValueError):
            use(name)
    assert not store.data_dir.exists()


def test_what_is_not_a_plain_file_of_sane_size_is_refused_unread(store):
    store.data_dir.mkdir()
    os.mkfifo(store.soul.path)
    with pytest.raises(StoreError, match="not a regular file"):
        store.soul.read()
    with store.profile.path.open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(StoreError, match="limit of 256 MiB"):
        store.profile.read()


@pytest.mark.parametrize("depth", [500, 100_000])
def test_deep_nesting_is_refused_with_a_message(store, depth):
    path = put(store.data_dir / "profile.json", '{"x": ' + "[" * depth + "]" * depth + "}")
    with pytest.raises(BrokenFileError, match="nested"):
        store.profile.set("name", "A")
    assert b"name" not in path.read_bytes()
