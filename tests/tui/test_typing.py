"""It is plain where the keys go, and no run of ordinary letters deletes, starts or sends."""

import random
import re
import string
import subprocess
import sys
import threading

import pytest
from textual import events

from mindpane.compat import key_name
from mindpane.panes.registry import TABS
from mindpane_store import Store
from support.app import running
from support.files import put, snapshot
from support.logs import claude_log

INVITATION, AWAY = "› Message, or / for commands", "The keys are in the pane above"
PLACES = [
    *TABS,
    *("memory inbox", "memory new", "store settings", "store pinned", "history memory.md"),
    *(
        "proactive",
        "schedule",
        "store",
        "help",
        "prompt",
        "skills",
        "hooks",
        "sources",
        "trash",
        "backup",
        "doctor",
        "status",
    ),
]
SENTENCES = ["does it", "did it work", "do i need this", "yes dye it", " system ok", "Do you?"]
PASSING = re.compile(r"/\.cache/|/open-sessions/")  # Reading changes these.
_started = None


def _note_processes(event, arguments):
    # Importing a model library asks ldconfig where a library is, and Memory asks git questions.
    reading = "ldconfig", "'blame'", "'log'", "'ls-files'", "'ls-tree'", "'rev-list'", "'rev-parse'"
    watched = event == "subprocess.Popen" and _started is not None
    if watched and not any(word in str(arguments[1]) for word in reading):
        _started.append(arguments[1])


sys.addaudithook(_note_processes)


@pytest.fixture
def started(monkeypatch):
    """The command line of each process that is started."""
    monkeypatch.setitem(globals(), "_started", [])
    subprocess.run(["true"])
    assert _started.pop() == ["true"]
    return _started


@pytest.fixture
def full(store, home):
    """Something to lose in every pane."""
    store.settings.set("background.enabled", False)
    store.settings.set("hooks", [{"id": "guard", "command": "true"}])
    for text in ("old\n", "Exports page by id.\n"):
        store.memory.write(text)
    for name in ("gone", "pinned", "export"):
        store.sessions.append(name, "user", f"About {name} time")
    store.sessions.pin("pinned", True)
    store.sessions.delete("gone")
    claude_log(home, "c1", "Theirs")
    store.sources.add("claude")
    store.mcp.add("notes", {"command": "true", "enabled": False})
    store.scheduler.add("Report.", cron="@yearly")
    store.proactive.propose("Later")
    store.inbox.propose("memory", "port 9090", author="codex")
    put(store.data_dir / "skills/notes/SKILL.md", "---\ndescription: Notes\n---\nSteps")
    store.backups.create()
    put(store.data_dir / "designs.json", "{ broken")
    return store


async def burst(ui, text, *keys):
    """Type a text and then named keys, faster than the screen is drawn."""
    for character in text:
        ui.app.post_message(events.Key(key_name(character), character))
    for key in keys:
        ui.app.post_message(events.Key(key, None))
    await ui.pilot.pause()
    await ui.wait(lambda: ui.app.typeahead.is_idle)


def sentences(seed):
    """Any letter may come first, since the first is the one that a list could mistake."""
    chance = random.Random(seed)
    tails = ("".join(chance.choices(string.ascii_letters + "   ,.-+", k=4)) for _ in range(99))
    return [*SENTENCES, *(first + next(tails) for first in string.ascii_letters + " +-")]


@pytest.mark.parametrize("place", PLACES)
async def test_no_sentence_in_any_pane_deletes_starts_or_sends(
    full, model, started, tmp_path, place
):
    def state():
        kept = {name: data for name, data in snapshot(tmp_path).items() if not PASSING.search(name)}
        return kept, full.sources.list(), started, model.requests, ui.app.clipboard

    async with running(full) as ui:
        await ui.enter("/resume export")
        await ui.sees("About export")
        pane = await ui.open(*place.split())
        focused, before = ui.app.focused, (*state()[:2], [], [], "")
        bound = {*ui.app.screen.active_bindings, "d", "o", "space", "q"}
        for sentence in sentences(place):
            if key_name(sentence[0]) in bound:
                await burst(ui, sentence, "enter", "f12")  # F12 ends the run of stray letters.
                assert not ui.app.prompt.value, sentence
                if ui.app.pane_name == "chat" != place:
                    await ui.open(*place.split())
                for _ in sentence:
                    if len(ui.app.screen_stack) > 1 or ui.app.pane is not pane:
                        await ui.press("escape")
                assert (len(ui.app.screen_stack), ui.app.pane) == (1, pane), sentence
                ui.app.screen.set_focus(focused if focused.display else None)
        await ui.wait(lambda: not any(w.name.startswith("action") for w in ui.app.workers))
        assert {name for name, _ in state()[0].items() ^ before[0].items()} == set()
        assert state() == before


async def test_after_a_command_a_message_is_a_message(full, model):
    async with running(full) as ui:
        for command, message in [
            ("/memory", "does it"),
            ("/sessions", "rename it"),
            ("/mcp", "no"),
        ]:
            await ui.enter(command)
            await ui.sees(INVITATION, "tab To the pane")
            await ui.press(*message, "enter")
            await ui.wait(lambda: ui.app.pane_name == "chat" and not ui.app.chat.is_busy)
    assert [r["messages"][-1]["content"] for r in model.requests] == ["does it", "rename it", "no"]


async def test_in_a_list_letters_stay_out_of_the_prompt_and_only_one_key_confirms(full):
    async with running(full, (80, 24)) as ui:
        await ui.open("memory")
        await ui.sees(AWAY)
        assert "›" not in ui.screen
        await burst(ui, "does it")
        await ui.sees("Esc goes to the prompt")
        await ui.press("up", "d", "enter")
        await ui.sees("Delete “Project memory”?", "^y Yes")
        await ui.press("escape")
        await ui.stops_seeing("Delete “")
        await ui.press("ctrl+y", "d", "down", "up", "ctrl+y")
        assert full.memory.exists()
        await ui.act("d")
        await ui.is_told("to the trash")
        assert (full.memory.exists(), ui.app.prompt.value) == (False, "")


async def test_keys_on_an_empty_cell_send_no_message(full, model, home):
    put(home / ".codex/config.toml", '[mcp_servers.docs]\ncommand = "true"\n')
    async with running(full) as ui:
        await ui.enter("/resume c1")
        await ui.open("mcp")
        await ui.sees("docs")
        await ui.press("left", "right", "space", "y", "enter")
        assert (ui.app.pane_name, ui.app.prompt.value, model.requests) == ("mcp", "", [])
    assert len(full.sessions.list()) == 3


@pytest.mark.parametrize(("key", "then"), [("x", ["ctrl+y"]), ("ctrl+d", [])])
async def test_a_remapped_letter_asks_and_a_remapped_chord_does_not(full, key, then):
    full.settings.set("keys", {"delete": key, "quit": "q"})
    async with running(full) as ui:
        await ui.open("memory")
        await ui.sees(f"{key.replace('ctrl+', '^')} Delete")
        await burst(ui, "quite xd")
        await ui.press("up")
        assert (full.memory.exists(), ui.app.return_code) == (True, None)
        await ui.press(key, *then)
        await ui.is_told("to the trash")


async def test_a_paste_in_a_list_does_nothing(full):
    async with running(full) as ui:
        await ui.open("memory")
        ui.app.post_message(events.Paste("d\rd"))
        await ui.sees("Esc goes to the prompt")
        assert full.memory.exists() and not ui.app.prompt.value


async def test_a_click_on_a_hint_acts_at_once(full):
    async with running(full) as ui:
        await ui.open("memory")
        await ui.sees("d Delete")
        await ui.pilot.click("Hints", offset=(ui.screen.split("\n")[-1].index("d Delete"), 0))
        await ui.is_told("to the trash")


async def test_typing_goes_on_under_a_tools_question_and_only_its_key_approves(store, model):
    hold = threading.Event()
    model.say("Noting", calls=[("append_project_memory", {"text": "Asked for"})], hold=hold)
    async with running(store, (80, 24)) as ui:
        await ui.enter("Please")
        await ui.type("and ")
        hold.set()
        await ui.sees("Allow append_project_memory?", "^y Once", "^t Always", "esc Deny")
        await ui.press(*"any dayy", "backspace", "enter", "tab", "right", "enter", "ctrl+j")
        ui.app.post_message(events.Paste("now"))
        await ui.wait(lambda: ui.app.prompt.value == "and any day\nnow")
        assert "Allow append" in ui.screen and not store.memory.exists()
        await ui.press("ctrl+y", "!")
        await ui.sees("Fine.", "› and any day", "now!")
    assert "Asked for" in store.memory.read()


@pytest.mark.parametrize(("typed", "told"), [("/sesions", "mean /sessions"), ("/cost", "/search")])
async def test_a_mistyped_command_is_not_a_search(full, typed, told):
    async with running(full) as ui:
        await ui.open("sessions")
        await ui.press(*typed, "enter")
        await ui.is_told(told)
        assert (ui.app.panes["sessions"].box.value, ui.app.prompt.value) == ("", typed)


async def test_escape_goes_back_to_where_one_was(full):
    async with running(full) as ui:
        await ui.press("?")
        await ui.sees("Commands")
        await ui.press("escape")
        assert (ui.app.pane_name, ui.app.focused) == ("sessions", ui.app.prompt)
        pane = await ui.open("store", "pinned")
        await ui.press("h")
        await ui.sees("Version")
        await ui.press("?")
        for name in ("help", "history"):
            assert ui.app.pane_name == name
            await ui.press("escape")
        assert (ui.app.pane, ui.app.focused, pane.files.current.name) == (
            pane,
            pane.entries,
            "pinned",
        )


async def test_undo_stays_in_the_pane_and_names_what_it_undid(store):
    store.settings.set("background.enabled", False)
    store.sessions.append("3f2a", "user", "Nightly export")
    store.scheduler.remove(store.scheduler.add("Weekly report", cron="@yearly").id)
    store.sessions.rename("3f2a", "Other")
    store.sessions.pin("3f2a", True)
    async with running(store) as ui:
        await ui.open("sessions")
        for told in ("Other”", "in the session “Nightly export”", "“remove Weekly report”"):
            await ui.enter("/undo")
            await ui.is_told(told)
            assert ui.app.pane_name == "sessions" and "3f2a" not in ui.app.notices.notices[-1].text


async def test_an_offer_goes_when_its_cause_does(store):
    async with running(store) as ui:
        outside = Store()
        await ui.sees("no memory yet")
        outside.memory.write("Now there is one.")
        await ui.wait(lambda: not ui.app.notices.notices)


@pytest.mark.parametrize(
    ("place", "typed", "told"),
    [
        (
            "proactive",
            {"preferences.max_daily": "many", "preferences.min_gap_hours": "-1"},
            ["Takes a whole number, at least 0.", "Takes a number, at least 0, at most"],
        ),
        ("hooks", {"id": "", "timeout": "0"}, ["cannot be empty", "Takes a number, more than 0."]),
        ("schedule", {"prompt": "", "cron": "61 * * * *"}, ["the agent should do", "bad minute"]),
        ("mcp", {"name": "../x", "env": "oops"}, ["cannot be used as", "A line has no name"]),
        ("store storage", {"key": "", "ttl": "soon"}, ["row's key", "a number, more than 0"]),
    ],
)
async def test_each_wrong_field_says_what_it_takes_and_the_first_has_focus(
    store, place, typed, told
):
    store.settings.set("background.enabled", False)
    before = snapshot(store.data_dir)
    async with running(store, (120, 50)) as ui:
        await ui.open(*place.split())
        await ui.press("tab" if place == "proactive" else "n")
        rows = (await ui.wait(lambda: ui.app.screen.query("Form"))).first().rows
        for key, text in typed.items():
            rows[key].text = text
        await ui.press("tab", "ctrl+s")
        await ui.sees(*told)
        await ui.wait(lambda: rows[next(iter(typed))].input.has_focus)
        await ui.pilot.pause()
        for key, words in zip(typed, told, strict=True):
            top, bottom = rows[key].region.line_span
            assert words in "".join(ui.screen.split("\n")[top:bottom])
        assert ui.screen.count(told[1]) == 1 and "preferences." not in ui.screen
    assert snapshot(store.data_dir) == before


async def test_tab_selects_a_fields_value_so_that_typing_replaces_it(store):
    async with running(store) as ui:
        await ui.open("proactive")
        await ui.press("tab", "tab", "5", "ctrl+s")
        await ui.is_told("Saved")
    assert store.proactive.read().preferences.max_daily == 5
