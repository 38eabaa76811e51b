"""Commands, keys, themes, notices, and the smaller panes."""

import threading

import pytest
from textual import events

from mindpane.app import MindpaneApp
from mindpane.commands import COMMANDS
from mindpane.panes.registry import MORE, TABS, pane_class
from mindpane.runtime.keymap import read_keymap
from mindpane.runtime.keys import KEYS
from mindpane.widgets.rows import ListRow, RowList
from support.app import Driver, running
from support.files import put, snapshot

PANES = (*TABS, *(name for names in MORE.values() for name in names))


def test_no_default_key_has_two_meanings():
    keys = [key for listed, _ in KEYS.values() for key in listed.split(",")]
    shared = {name for name in KEYS if any(keys.count(k) > 1 for k in KEYS[name][0].split(","))}
    # Hiding is how another agent's session is deleted, and unfolding a row switches it.
    # In the prompt, which has no form to discard, ctrl+r does what it does in a shell.
    # Enter opens a session wherever it belongs, and two keys have an action for each direction.
    one_meaning = {"open", "resume_outside", "go_to", "share", "unshare", "widen", "narrow"}
    assert shared == {"delete", "hide", "switch", "expand", "discard", "earlier", *one_meaning}
    taken = {*keys} - {"left", "right"}  # The arrows also move about.
    for name in PANES:
        for binding in pane_class(name).BINDINGS:
            assert binding.id in KEYS or binding.key not in taken, (name, binding)


@pytest.mark.parametrize("size", [(80, 24), (200, 50)])
async def test_every_pane_opens_empty_and_looking_changes_nothing(store, size):
    async with running(store, size) as ui:
        for name in PANES[1:]:
            await ui.open(name)
            await ui.press("escape")
            assert ui.app.prompt.has_focus
        assert not [notice for notice in ui.app.notices.notices if notice.level != "information"]
    assert not snapshot(store.project_dir)
    assert not [name for name in snapshot(store.data_dir) if not name.startswith("backups/")]


@pytest.mark.parametrize("name", ["polyclaw", "polpo", "construct", "documented"])
async def test_every_pane_opens_on_each_sample(sample, name):
    store = sample(name)
    store.settings.set("background.enabled", False)
    async with running(store, (80, 24)) as ui:
        for pane in PANES[1:]:
            await ui.open(pane)
        assert not [notice for notice in ui.app.notices.notices if notice.level == "error"]


async def test_completion_offers_commands_and_their_arguments(store):
    store.sessions.append("abc", "user", "About zebras")
    async with running(store) as ui:
        await ui.type("/res")
        await ui.sees("/resume [ID]")
        await ui.press("tab", "space", *"zeb")
        await ui.sees("About zebras")
        await ui.press("enter")
        await ui.wait(lambda: ui.app.services.session_id == "abc")
        await ui.enter("/nonsense kept")
        await ui.is_told("no command /nonsense")
        assert ui.app.prompt.value == "/nonsense kept"


async def test_help_and_the_palette_come_from_the_table(store):
    async with running(store, (120, 20 + len(COMMANDS))) as ui:
        await ui.press("?")
        await ui.sees(*(command.usage for command in COMMANDS.values()))
        await ui.press("ctrl+p", *"personality")
        await ui.sees("/soul")
        await ui.press("enter")
        await ui.sees("SOUL.md")


async def test_a_burst_of_keys_acts_in_the_order_typed(store):
    store.memory.write("text\n")
    async with running(store) as ui:
        for key in [
            *"/memory",
            "enter",
            "tab",
            *"ehi ",
            "ctrl+s",
            "escape",
            *"/remember done",
            "enter",
        ]:
            name = {"/": "slash", " ": "space"}.get(key, key)
            ui.app.post_message(events.Key(name, key if len(key) == 1 else None))
        await ui.wait(
            lambda: (store.memory.read(), store.context.read()) == ("hi text\n", "done\n")
        )


async def test_tabs_follow_the_mouse_and_keys_can_be_remapped(store):
    store.memory.write("text\n")
    async with running(store) as ui:
        await ui.pilot.click("TabBar", offset=(ui.screen.split("\n")[1].index("Memory"), 0))
        await ui.sees("worker agent")
        await ui.press("tab")
        await ui.sees("e Edit")
        store.settings.set("keys", {"edit": "w"})
        await ui.sees("w Edit")
        await ui.press("w")
        await ui.sees("editing")
        await ui.press("ctrl+n")
        await ui.wait(lambda: ui.app.pane_name == "context")


async def test_a_theme_is_remembered_reloaded_and_checked(store):
    path = put(store.data_dir / "themes/mine.json", {"primary": "#112233"})
    async with running(store) as ui:
        assert {"dark", "light", "high-contrast", "mine"} <= set(ui.app.themes.names)
        await ui.enter("/theme mine")
        await ui.wait(lambda: store.settings.get("theme.name"))
    async with running(store) as ui:
        assert ui.app.theme == "mine"
        put(path, {"primary": "#445566"})
        await ui.wait(lambda: ui.app.theme_variables["primary"].startswith("#44"))
        put(path, {"primary": "#445566", "accent": "puce-ish"})
        await ui.is_told("mine.json: line 3, column 13")
        assert ui.app.current_theme.primary == "#445566"


async def test_with_a_model_the_first_start_offers_sources_and_a_memory_once(store, home, model):
    line = '{"type":"user","uuid":"1","message":{"role":"user","content":"Elsewhere"}}\n'
    put(home / ".claude/projects/p/abc.jsonl", line)
    async with running(store, (80, 24)) as ui:
        await ui.sees("Found history from Claude Code")
        assert ui.app.prompt.has_focus
        assert not store.sessions.list()
        await ui.press("ctrl+g")
        await ui.is_told("Added")
        await ui.sees("no memory yet")
    assert [row.title for row in store.sessions.list()] == ["Elsewhere"]
    async with running(store) as ui:
        await ui.wait(lambda: all(worker.name != "_start" for worker in ui.app.workers))
        assert not ui.app.notices.notices


async def test_the_profile_form_merges_field_by_field(store):
    store.profile.update({"name": "Wren", "emotional_state": "calm", "preferences": {"n": "1"}})
    store.profile.record_interaction()
    store.profile.record_skill_use("review")
    async with running(store, (80, 24)) as ui:
        await ui.open("profile")
        await ui.sees("1 interaction", "review", "Hour by weekday")
        await ui.press("e", "end", "a")
        store.profile.set("emotional_state", "bright")
        await ui.sees("Wrena", "· bright")
        await ui.press("ctrl+s")
        await ui.wait(lambda: store.profile.read().name == "Wrena")
        await ui.press("b")
        store.profile.set("name", "Other")
        await ui.sees("Changed outside to: Other")
        await ui.press("ctrl+s")
        await ui.sees("Take theirs")
        await ui.press("ctrl+y")
        await ui.wait(lambda: store.profile.read().name == "Wrenab")
        await ui.press("end", "c")
    found = store.profile.read()
    assert (found.emotional_state, found.preferences) == ("bright", {"n": "1"})
    async with running(store) as ui:
        await ui.open("profile")
        await ui.sees("Wrenabc")


async def test_a_file_broken_outside_is_named_and_its_last_value_stays(store):
    store.profile.set("name", "Wren")
    async with running(store) as ui:
        await ui.open("profile")
        put(store.profile.path, '{\n"name": ')
        await ui.is_told("profile.json: line 2")
        assert ui.screen.count("Wren") == 2


async def test_skills_hooks_prompt_and_status(store):
    put(store.data_dir / "skills/notes/SKILL.md", "---\ndescription: Writes notes\n---\nThe steps")
    store.notes.topic("porto").write("Leaves at dawn")
    async with running(store, (120, 50)) as ui:
        await ui.open("prompt", "When is Porto?")
        await ui.sees("Writes notes", "Recalled: porto · matches porto", "Leaves at dawn", "tokens")
        await ui.open("skills")
        await ui.sees("The steps")
        await ui.act("space")
        await ui.sees("○ notes")
        await ui.open("hooks")
        await ui.press("n", *"guard", "tab", *"true", "ctrl+s")
        await ui.sees("● guard", "before any tool")
        store.hook_states.set("guard", {"totalRuns": 7})
        await ui.sees("7 runs")
        await ui.press("d")
        await ui.sees("Remove guard?")
        await ui.press("ctrl+y")
        await ui.sees("No hooks yet")
        await ui.open("status")
        await ui.sees("Data folder", "Background", "Health")
        await ui.stops_seeing("checking…")
    assert store.skill_states.get("notes").value["enabled"] is False


async def test_keys_are_read_as_people_spell_them_and_a_bad_one_keeps_its_default(store):
    store.memory.write("text\n")
    store.settings.set("keys", {"Next Pane": "Ctrl-T", "help": "F2", "edit": "hyper+nonsense"})
    async with running(store, (120, 90)) as ui:
        await ui.is_told("there is no key 'hyper+nonsense'")
        await ui.press("?")
        await ui.sees("f2", "^t")
        await ui.open("memory")
        await ui.sees("e Edit")
        await ui.press("ctrl+t")
        await ui.wait(lambda: ui.app.pane_name == "context")


def test_every_default_key_and_common_spelling_can_be_given_in_the_setting(store, warnings):
    defaults = {name: keys for name, (keys, _) in KEYS.items()}
    store.settings.set("keys", defaults)
    assert (read_keymap(store), warnings) == (defaults, [])
    store.settings.set("keys", {"save": "^S, C-w, shift+x, Esc, +, ctrl++", "nothing": "x"})
    assert read_keymap(store) == {"save": "ctrl+s,ctrl+w,X,escape,plus,ctrl+plus"}
    assert "there is no action 'nothing'" in warnings[0]


async def test_a_copy_also_goes_to_the_desktops_clipboard(store, tmp_path, monkeypatch):
    put(tmp_path / "bin/pbcopy", f"#!/bin/sh\ncat > '{tmp_path}/copied'\n").chmod(0o700)
    copied = put(tmp_path / "copied", "")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    store.sessions.append("s", "assistant", "Café $(date)")
    async with running(store) as ui:
        await ui.enter("/resume s")
        await ui.sees("Café")
        await ui.enter("/copy")
        await ui.wait(lambda: copied.read_bytes() == "Café $(date)".encode())
        assert ui.app.clipboard == "Café $(date)"


async def test_store_and_history_complete_their_files(store):
    store.memory.write("first\n")
    async with running(store) as ui:
        await ui.type("/store des")
        await ui.sees("designs.json")
        await ui.press("escape", *"/history mem")
        await ui.sees(".polpo/memory.md")
        await ui.press("enter")
        await ui.sees("+first")


async def test_a_list_keeps_its_cursor_without_scanning_a_sequence_that_can_find_a_key(store):
    class Countdown:
        def __init__(self, length):
            self.length, self.read = length, set()

        def __len__(self):
            return self.length

        def __getitem__(self, index):
            self.read.add(index)
            return self.length - index

        def index_of(self, key):
            return self.length - key

    async with running(store) as ui:
        await ui.app.chat.mount(rows := RowList(lambda number: ListRow(f"row {number}")))
        rows.set_items(Countdown(50_000))
        rows.set_items(longer := Countdown(100_000))
        await ui.sees("▸row 50000")
        assert len(longer.read) < 100


async def test_a_message_typed_while_resuming_goes_to_that_session(store, model, monkeypatch):
    store.sessions.append("abcdef", "user", "Before")
    resolve, typed = store.sessions.resolve, threading.Event()
    monkeypatch.setattr(store.sessions, "resolve", lambda name: typed.wait() and resolve(name))
    async with MindpaneApp(store, None, "/resume abc").run_test() as pilot:
        try:
            await pilot.press(*"hi", "enter")
        finally:
            typed.set()
        await Driver(pilot).sees("Before", "Fine")
    assert [row.id for row in store.sessions.list()] == ["abcdef"]
