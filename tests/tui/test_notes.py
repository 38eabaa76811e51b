"""Memory and Context: editing in place, outside edits, conflicts and drafts."""

import pytest

from mindpane_store.state.memory.project import TEMPLATE
from support.app import running
from support.files import put

TEXT = "alpha\nport 8000\nmiddle\nomega\n"


def append_from_a_shell(path, line):
    with path.open("a") as file:
        file.write(line + "\n")


async def test_with_no_file_memory_offers_the_template(store):
    async with running(store, (80, 24)) as ui:
        await ui.open("memory")
        await ui.sees("no memory yet", "Overview", "worker agent")
        assert not store.memory.exists()
        await ui.press("enter")
        await ui.stops_seeing("no memory yet")
    assert store.memory.read() == TEMPLATE


@pytest.mark.parametrize(
    ("command", "name"), [("memory", "memory"), ("context", "context"), ("soul", "soul")]
)
async def test_each_file_is_shown_edited_in_place_and_reloaded(store, command, name):
    path = put(getattr(store, name).path, b"one\r\ntwo\x0c\xe2\x80\xa8\x1b\nthree\r\n")
    async with running(store) as ui:
        await ui.enter(f"/{command}")
        await ui.sees("three")
        await ui.press("tab", "e", "X", "ctrl+s")
        await ui.is_told("Saved")
        assert path.read_bytes() == b"Xone\r\ntwo\x0c\xe2\x80\xa8\x1b\nthree\r\n"
        append_from_a_shell(path, "from outside")
        await ui.sees("from outside")


async def test_an_untouched_buffer_is_never_saved(store):
    path = put(store.memory.path, b"a\r\nb\n")
    async with running(store) as ui:
        pane = await ui.open("memory")
        await ui.press("e", "ctrl+s")
        await ui.wait(lambda: not pane.note.is_editing)
    assert [entry.name for entry in path.parent.iterdir()] == ["memory.md"]


async def test_outside_edits_merge_with_unsaved_typing_and_keep_the_cursor(store):
    path = put(store.memory.path, TEXT)
    async with running(store) as ui:
        await ui.open("memory")
        await ui.press("e", "down", "down", *"AB")
        path.write_text("new first\n" + TEXT + "appended\n")
        await ui.sees("new first", "appended", "ABmiddle")
        await ui.press("C", "ctrl+s")
        await ui.is_told("Saved")
    assert path.read_text() == "new first\nalpha\nport 8000\nABCmiddle\nomega\nappended\n"


@pytest.mark.parametrize(
    ("key", "kept"),
    [
        ("ctrl+y", "my own port 8000\n"),
        ("ctrl+t", "port 9000\n"),
        ("ctrl+k", "my own port 8000\nport 9000\n"),
    ],
)
async def test_a_real_conflict_shows_both_sides_and_asks(store, key, kept):
    path = put(store.memory.path, TEXT)
    async with running(store) as ui:
        pane = await ui.open("memory")
        await ui.press("e", "down", *"my ")
        path.write_text(theirs := TEXT.replace("8000", "9000"))
        await ui.sees("Conflict", "Yours: my port 8000", "On disk: port 9000")
        await ui.press("ctrl+s")
        await ui.sees("Keep both")
        assert path.read_text() == theirs
        await ui.press(*"own ", key)
        await ui.wait(lambda: not pane.note.is_editing)
    assert path.read_text() == TEXT.replace("port 8000\n", kept)


async def test_unsaved_typing_survives_a_quit_and_merges_with_later_edits(store):
    path = put(store.memory.path, TEXT)
    async with running(store) as ui:
        await ui.open("memory")
        await ui.press("e", *"draft ")
    assert path.read_text() == TEXT
    append_from_a_shell(path, "meanwhile")
    async with running(store) as ui:
        await ui.open("memory")
        await ui.sees("draft alpha", "meanwhile", "unsaved")
        await ui.press("ctrl+s")
        await ui.is_told("Saved")
    assert path.read_text() == f"draft {TEXT}meanwhile\n"
    assert not list((path.parent / ".internal/drafts").iterdir())


async def test_the_external_editor_is_merged_and_a_missing_one_is_explained(
    store, monkeypatch, tmp_path
):
    path = put(store.memory.path, TEXT)
    script = put(
        tmp_path / "editor", f'#!/bin/sh\necho edited >> "$1"\necho meanwhile >> "{path}"\n'
    )
    script.chmod(0o755)
    async with running(store) as ui:
        await ui.open("memory")
        monkeypatch.setenv("EDITOR", "no-such-editor")
        await ui.act("E")
        await ui.is_told("cannot run the editor")
        monkeypatch.setenv("EDITOR", str(script))
        await ui.act("E")
        await ui.is_told("Saved")
    assert path.read_text() == f"{TEXT}edited\nmeanwhile\n"


async def test_notes_are_browsed_made_pinned_and_trashed(store):
    store.memory.agent("reviewer").write("Be strict")
    store.notes.log("Export", "It is fast")
    async with running(store) as ui:
        pane = await ui.open("memory", "reviewer")
        await ui.sees("Be strict", "only by the worker agent reviewer")
        await ui.press("end")
        await ui.sees("It is fast")
        await ui.press("n", "t", *"My Trip", "enter")
        await ui.wait(lambda: pane.note.is_editing)
        await ui.press(*"Pack", "ctrl+s")
        await ui.wait(lambda: not pane.note.is_editing)
        await ui.act("p")
        await ui.wait(lambda: pane.entries.items[1].label == "my-trip")
        assert store.notes.topic("my-trip").read() == "# My Trip\n\nPack"
        await ui.act("d")
        await ui.is_told("trash")
    assert store.notes.topics() == []


async def test_a_link_out_of_the_project_is_shown_only_once_trusted(store, tmp_path):
    store.memory.path.parent.mkdir()
    store.memory.path.symlink_to(put(tmp_path / "elsewhere.md", "Kept elsewhere"))
    async with running(store) as ui:
        await ui.open("memory")
        await ui.sees("links to", "Trust the link")
        await ui.press("a", "ctrl+y")
        await ui.sees("Kept elsewhere")
