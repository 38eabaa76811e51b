import gzip
import hashlib
import io
import json
import os
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pyrage
import pytest

from mindpane_store import ConflictError, InvalidValueError, ReadOnlyError, Store, StoreError
from support.files import put, snapshot

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)


def files(store):
    data = {k: v for k, v in snapshot(store.data_dir).items() if not k.startswith("backups/")}
    return data, snapshot(store.project_folder.root)


def members(path):
    with tarfile.open(path) as tar:
        return {member.name: tar.extractfile(member).read() for member in tar}


def repacked(path, contents, link=None):
    with tarfile.open(path, "w:gz") as tar:
        for name, content in contents.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
        if link:
            tar.addfile(link)
    return path


@pytest.fixture
def filled(store):
    store.soul.write("soul\n")
    store.memory.write("fact\n")
    store.sessions.append("chat", "user", "hello")
    return store


def test_an_archive_has_both_folders_and_nothing_that_belongs_to_the_moment(filled):
    filled.sessions.append("deleted", "user", "bye")
    filled.sessions.delete("deleted")
    for name in (".git/config", ".x.1.mindpane-tmp", ".internal/runs/a.lock"):
        put(filled.data_dir / name, "x")
    put(filled.data_dir / ".internal/formation.json", "{}")
    os.mkfifo(filled.data_dir / "pipe")
    (filled.data_dir / "loop").symlink_to(filled.data_dir.parent)
    filled.backups.create()
    backup = filled.backups.create()
    contents = members(backup.path)
    manifest = json.loads(contents.pop("manifest.json"))
    assert manifest["files"] == {k: hashlib.sha256(v).hexdigest() for k, v in contents.items()}
    assert {name for name in contents if "/history/" not in name and "/trash/" not in name} == {
        "data/SOUL.md",
        "data/sessions/chat.json",
        "data/.internal/formation.json",
        "project/memory.md",
    }
    assert sum("/trash/" in name for name in contents) == 2
    assert backup.path.stat().st_mode & 0o777 == 0o600
    assert filled.backups.list()[0] == backup and len(filled.backups.list()) == 2


def test_restoring_shows_the_changes_and_can_itself_be_taken_back(filled):
    earlier, backup = files(filled), filled.backups.create()
    put(filled.soul.path, b"\xff broken")
    filled.memory.path.unlink()
    filled.storage.set("later", 1)
    later = files(filled)
    with filled.backups.prepare(backup.path.name[:30]) as restore:
        assert sorted((action, path.name) for action, path in restore.changes) == [
            ("add", "memory.md"),
            ("remove", "storage.json"),
            ("replace", "SOUL.md"),
        ]
        assert files(filled) == later
        before = restore.apply()
    assert files(filled) == earlier
    assert filled.history.content("SOUL.md", 2) == b"\xff broken"
    filled.backups.restore(before.path)
    assert files(filled) == later


def test_restoring_keeps_links_modes_and_files_that_are_not_state(filled, tmp_path):
    filled.soul.path.rename(real := tmp_path / "dotfiles.md")
    filled.soul.path.symlink_to(real)
    backup = filled.backups.create()
    put(real, "later").chmod(0o640)
    others = [put(filled.data_dir / name, "x") for name in ("photo.png", ".SOUL.md.swp")]
    others.append(put(tmp_path / "repository/SKILL.md", "x"))
    (filled.data_dir / "skills").mkdir()
    (filled.data_dir / "skills/mine").symlink_to(tmp_path / "repository")
    filled.backups.restore(backup.path)
    assert filled.soul.path.is_symlink() and real.read_text() == "soul\n"
    assert real.stat().st_mode & 0o777 == 0o640
    assert all(path.exists() for path in others)


def test_restoring_rolls_back_formation_but_not_what_has_already_run(filled):
    paths = [filled.data_folder.internal / name for name in ("formation.json", "budget.json")]
    for path in paths:
        put(path, "1")
    backup = filled.backups.create()
    for path in paths:
        put(path, "2")
    filled.backups.restore(backup.path)
    assert [path.read_text() for path in paths] == ["1", "2"]


def test_restoring_works_with_broken_settings_and_a_broken_format_marker(filled):
    earlier, backup = files(filled), filled.backups.create()
    put(filled.settings.path, "{broken")
    put(filled.data_folder.internal / "format.json", "{broken")
    filled.backups.restore(backup.path)
    assert files(filled) == earlier


def test_it_restores_into_an_empty_folder_with_history_and_leaves_this_one(filled, tmp_path):
    earlier, backup = files(filled), filled.backups.create()
    filled.soul.write("later")
    assert filled.backups.restore(backup.path, to=tmp_path / "copy") is None
    copy = Store(tmp_path / "copy", tmp_path / "copy")
    assert snapshot(copy.data_dir) == earlier[0] | {".polpo/memory.md": b"fact\n"}
    assert [v.author for v in copy.history.versions(copy.soul.path)] == ["library"]
    assert filled.soul.read() == "later"
    with pytest.raises(ConflictError, match="not empty"):
        filled.backups.restore(backup.path, to=tmp_path / "copy")


def test_another_project_gets_the_polpo_folder_only_when_asked(filled, tmp_path):
    backup = filled.backups.create()
    other = Store(tmp_path / "other-data", tmp_path / "other")
    other.memory.write("its own\n")
    with other.backups.prepare(backup.path) as restore:
        assert restore.other_project == str(filled.project_dir)
        restore.apply()
    assert (other.soul.read(), other.memory.read()) == ("soul\n", "its own\n")
    other.backups.restore(backup.path, with_project=True)
    assert other.memory.read() == "fact\n"


def test_an_untrusted_link_is_neither_backed_up_nor_written_through(filled, tmp_path, warnings):
    backup = filled.backups.create()
    filled.memory.path.unlink()
    filled.memory.path.symlink_to(private := put(tmp_path / "home/private", "secret"))
    assert "project/memory.md" not in members(filled.backups.create().path)
    assert "is not in the backup" in warnings[0]
    with pytest.raises(StoreError, match="mindpane trust"):
        filled.backups.restore(backup.path)
    assert private.read_text() == "secret"


def test_any_damage_is_refused_before_anything_is_touched(filled, tmp_path):
    whole = filled.backups.create().path.read_bytes()
    filled.soul.write("later")
    before = snapshot(filled.data_dir, internal=True)
    cuts = [whole[:length] for length in (0, 5, len(whole) // 2, len(whole) - 1)]
    flips = [
        whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :]
        for at in (0, *range(20, len(whole) - 12, 23), len(whole) - 6)
    ]
    for damaged in (*cuts, *flips, b"plain text"):
        with suppress(Exception):
            if gzip.decompress(damaged) == gzip.decompress(whole):
                continue  # Some changes only spell the same content in another way.
        for attempt in (filled.backups.verify, filled.backups.restore):
            with pytest.raises(StoreError, match="Nothing was changed"):
                attempt(put(tmp_path / "damaged.tar.gz", damaged))
    assert snapshot(filled.data_dir, internal=True) == before


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"data/SOUL.md": b"altered"}, "fails its checksum"),
        ({"data/SOUL.md": None}, "is missing"),
        ({"data/extra.md": b"x"}, "is not in the manifest"),
        ({"manifest.json": b"[]"}, "no readable manifest"),
        ({"data/../escaped.md": b"x"}, "outside the folder"),
        ({"data//escaped.md": b"x"}, "outside the folder"),
        ({"/data/escaped.md": b"x"}, "outside the folder"),
    ],
)
def test_an_altered_archive_is_refused(filled, tmp_path, change, cause):
    contents = members(filled.backups.create().path) | change
    path = repacked(tmp_path / "bad.tar.gz", {k: v for k, v in contents.items() if v})
    before = snapshot(tmp_path, internal=True)
    with pytest.raises(StoreError, match=cause):
        filled.backups.restore(path)
    assert snapshot(tmp_path, internal=True) == before


def test_an_archive_with_a_link_is_refused(filled, tmp_path):
    link = tarfile.TarInfo("data/out")
    link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
    path = repacked(tmp_path / "bad.tar.gz", members(filled.backups.create().path), link)
    with pytest.raises(StoreError, match="is a link"):
        filled.backups.restore(path)


def test_writers_carry_on_during_a_backup_and_it_shows_one_instant(filled):
    def write(number):
        with filled.data_folder.lock():
            filled.soul.write(str(number))
            filled.memory.write(str(number))

    numbers = []

    def between_files(done, total):
        if done < total // 3:
            numbers.append(len(numbers))
            writer = threading.Thread(target=write, args=numbers[-1:])
            writer.start()
            writer.join()

    contents = members(filled.backups.create(progress=between_files).path)
    assert len(numbers) > 3
    assert contents["data/SOUL.md"] == contents["project/memory.md"] == b"%d" % numbers[-1]


def test_a_cancelled_backup_leaves_no_file(filled):
    def cancel(done, total):
        if done > total // 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        filled.backups.create(progress=cancel)
    assert os.listdir(filled.backups.folder) == []


def test_an_existing_output_file_is_not_replaced(filled, tmp_path):
    with pytest.raises(ConflictError, match="already exists"):
        filled.backups.create(put(tmp_path / "mine", "mine"))
    assert (tmp_path / "mine").read_text() == "mine"


def test_a_newer_format_is_backed_up_elsewhere_but_not_restored(filled, tmp_path):
    put(filled.data_folder.internal / "format.json", {"version": 99})
    with pytest.raises(ReadOnlyError, match="format 99"):
        filled.backups.create()
    backup = filled.backups.create(tmp_path / "newer.tar.gz")
    with pytest.raises(ReadOnlyError, match="format 99"):
        Store(tmp_path / "other").backups.restore(backup.path)


def test_daily_backups_are_made_once_and_only_they_are_pruned(filled, tmp_path):
    def daily(_):
        return Store(filled.data_dir, filled.project_dir).backups.daily(NOON)

    with ThreadPoolExecutor(4) as pool:
        assert sum(made is not None for made in pool.map(daily, range(4))) == 1
    other = Store(filled.data_dir, tmp_path / "other")
    other.memory.write("x")
    kept = [filled.backups.create(), other.backups.daily(NOON)]
    made = [filled.backups.daily(NOON + timedelta(days=day)) for day in range(1, 10)]
    assert filled.backups.daily(NOON + timedelta(days=9, hours=11)) is None
    assert set(filled.backups.list()) == {*kept, *made[-7:]}


def test_daily_backups_obey_the_settings(store, tmp_path):
    assert store.backups.daily(NOON) is None and not store.data_dir.exists()
    store.settings.set("backup.daily", False)
    assert store.backups.daily(NOON) is None
    store.settings.batch_write({"backup.daily": True, "backup.folder": "~/safe", "backup.keep": 8})
    for day in range(10):
        store.backups.daily(NOON + timedelta(days=day))
    assert len(os.listdir(tmp_path / "home/safe")) == 8


def test_encryption_to_a_key(filled, tmp_path):
    key, wrong = pyrage.x25519.Identity.generate(), pyrage.x25519.Identity.generate()
    identity = put(tmp_path / "key.txt", f"# a comment\r\n{key}\r\n")
    filled.settings.set("backup.recipients", [str(key.to_public())])
    backup = filled.backups.daily(NOON)
    sealed = backup.path.read_bytes()
    assert members(put(tmp_path / "plain", pyrage.decrypt(sealed, [key])))["data/SOUL.md"]
    filled.soul.write("later")
    with pytest.raises(StoreError, match="--identity"):
        filled.backups.restore(backup.path)
    with pytest.raises(StoreError, match="cannot be decrypted"):
        filled.backups.restore(backup.path, identity=put(tmp_path / "wrong", str(wrong)))
    with pytest.raises(StoreError, match="cannot be decrypted"):
        filled.backups.restore(put(tmp_path / "cut", sealed[:-10]), identity=identity)
    assert filled.backups.restore(backup.path, identity=identity).encrypted
    assert filled.soul.read() == "soul\n"
    with pytest.raises(InvalidValueError, match="not a public key") as refusal:
        filled.backups.create(recipients=[str(key)])
    assert str(key) not in str(refusal.value)


def test_encryption_with_a_passphrase(filled):
    backup = filled.backups.create(passphrase="open sésame")
    assert filled.backups.protection(backup.path) == "passphrase"
    with pytest.raises(StoreError, match="passphrase is wrong"):
        filled.backups.verify(backup.path, passphrase="other")
    assert "data/SOUL.md" in filled.backups.verify(backup.path, passphrase="open sésame").files


def test_projects_are_remembered_once_and_listed_while_they_exist(store, tmp_path):
    assert store.projects.list() == [] and not store.data_dir.exists()
    put(store.data_folder.internal / "projects.json", "{broken")
    for project in (store.project_dir, tmp_path / "unplugged", store.project_dir):
        Store(store.data_dir, project).remember_project()
    assert store.projects.list() == [store.project_dir]
    (tmp_path / "unplugged").mkdir()
    assert len(store.projects.list()) == 2
