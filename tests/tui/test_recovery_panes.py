"""The History, Trash, Backup and Doctor panes."""

import threading

import pyrage

from support.app import running
from support.files import put


async def test_history_shows_a_diff_and_restores_a_version(store):
    store.soul.write("first [/x]\n")
    store.soul.write("second\n")
    async with running(store, (80, 24)) as ui:
        pane = await ui.open("history", "SOUL.md")
        await ui.sees("-first [/x]", "+second", "library")
        await ui.wait(lambda: pane.versions.has_focus)
        await ui.press("down", "w")
        await ui.sees("Version 1", "what restoring changes", "-second")
        await ui.act("u")
        await ui.is_told("Restored version 1 of SOUL.md")
        assert store.soul.read() == "first [/x]\n"
        put(store.soul.path, "from an editor\n")
        await ui.sees("outside edit")


async def test_history_masks_secrets_until_they_are_revealed(store):
    store.mcp.add("db", {"command": "db", "env": {"KEY": "hunter2"}})
    async with running(store, (120, 50)) as ui:
        await ui.open("history")
        await ui.sees('"KEY": "••••••••"')
        assert "hunter2" not in ui.screen
        await ui.press("v")
        await ui.sees("hunter2")


async def test_undo_brings_back_a_session_and_then_goes_further_back(store):
    store.sessions.append("chat", "user", "hello")
    store.soul.write("one\n")
    store.sessions.delete("chat")
    async with running(store) as ui:
        await ui.enter("/undo")
        await ui.is_told("Took back “delete hello” in the session “hello”")
        assert store.sessions.exists("chat")
        await ui.enter("/undo")
        await ui.is_told("in SOUL.md")
        assert not store.soul.exists()
        await ui.enter("/undo")
        await ui.is_told("nothing to undo")


async def test_the_trash_previews_restores_and_asks_before_purging(store):
    for session in ("keep", "drop"):
        store.sessions.append(session, "user", f"{session} [/x]")
        store.sessions.delete(session)
    async with running(store, (80, 24)) as ui:
        await ui.open("trash")
        await ui.sees("user: drop [/x]")
        await ui.press("d")
        await ui.sees("for good?")
        assert len(store.trash.list()) == 2
        await ui.press("ctrl+y")
        await ui.sees("user: keep [/x]")
        await ui.act("u")
        await ui.sees("Nothing here.")
    assert [session.id for session in store.sessions.list()] == ["keep"]


async def test_a_backup_is_made_verified_and_restored_after_a_preview(store, tmp_path):
    store.settings.set("backup.daily", False)
    key = pyrage.x25519.Identity.generate()
    store.soul.write("one")
    async with running(store, (80, 24)) as ui:
        await ui.open("backup")
        await ui.sees("No backup yet", "Daily backups are off")
        await ui.act("n")
        await ui.sees("manual")
        await ui.act("t")
        await ui.sees("✓ verified")
        store.soul.write("two")
        await ui.act("u")
        await ui.sees("replace SOUL.md")
        assert store.soul.read() == "two"
        await ui.press("ctrl+y")
        await ui.sees("before restore")
        assert store.soul.read() == "one"

        store.backups.create(recipients=[str(key.to_public())])
        put(tmp_path / "home/k", str(key))
        await ui.open("backup")
        await ui.wait(lambda: len(ui.app.pane.rows.items) == 3)
        ui.app.pane.rows.move_to(next(b.path for b in store.backups.list() if b.encrypted))
        await ui.press("x")
        await ui.sees("Unpack into")
        await ui.press(*"~/c", "ctrl+y")
        await ui.sees("secret key")
        await ui.press(*"~/k", "enter")
        await ui.is_told("Unpacked into ~/c")
    assert (tmp_path / "home/c/SOUL.md").read_text() == "one"


async def test_a_backup_shows_progress_and_can_be_stopped(store, monkeypatch):
    store.settings.set("backup.daily", False)
    create, go_on = store.backups.create, threading.Event()

    def held_back(progress, **options):
        progress(1, 4)
        go_on.wait()
        return create(progress=progress, **options)

    monkeypatch.setattr(store.backups, "create", held_back)
    async with running(store) as ui:
        await ui.open("backup")
        try:
            await ui.act("n")
            await ui.sees("Backing up", "25%")
            await ui.act("c")
        finally:
            go_on.set()
        await ui.is_told("Stopped")
    assert store.backups.list() == []


async def test_doctor_notices_a_broken_file_and_fixes_it(store):
    store.storage.set("a", 1)
    async with running(store, (80, 24)) as ui:
        await ui.open("doctor")
        await ui.sees("No problems found", "format 1")
        put(store.storage.path, "{\n oops")
        await ui.sees("storage.json", "line 2, column 2", "restore version 1")
        await ui.press("enter")
        await ui.sees("No problems found")
    assert store.storage.get("a").value == 1
