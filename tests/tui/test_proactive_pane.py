import pytest

from mindpane_agent.background import loop
from mindpane_store.state.config.known_settings import NOTIFY_COMMAND
from support.app import running
from support.background import World
from support.files import put, snapshot


@pytest.fixture
def quiet(store):
    """The app's own loop would deliver what these tests queue."""
    store.settings.set("background.enabled", False)


async def test_the_empty_pane_says_what_to_do_and_writes_nothing(store, quiet):
    before = snapshot(store.data_dir)
    async with running(store, (80, 24)) as ui:
        await ui.open("proactive")
        await ui.sees("Proactive messages are off", "0 of 3 today", "Notify command")
        assert snapshot(store.data_dir) == before
        await ui.act("space")
        await ui.sees("background.enabled is false")
    assert store.proactive.read().enabled


async def test_the_form_refuses_a_bad_window_and_merges_an_outside_edit(store, quiet):
    async with running(store) as ui:
        form = (await ui.open("proactive")).form
        form.rows[NOTIFY_COMMAND.key].text = "cat"
        times = form.rows["preferences.preferred_times"]
        await ui.press("tab", "tab", "tab", "tab")
        await ui.type("9-25")
        await ui.press("ctrl+s")
        await ui.sees("'25' in the window")
        assert store.settings.value(NOTIFY_COMMAND) == ""
        put(store.proactive.path, {"preferences": {"max_daily": 7}})
        await ui.sees("0 of 7 today")
        times.text = "22:00-01:00"
        await ui.press("ctrl+s")
        await ui.wait(lambda: store.settings.value(NOTIFY_COMMAND) == "cat")
    saved = store.proactive.read().preferences
    assert (saved.max_daily, saved.preferred_times) == (7, "22:00-01:00")


async def test_a_message_is_queued_edited_and_cancelled(store, quiet):
    async with running(store) as ui:
        await ui.open("proactive")
        await ui.press("n")
        await ui.sees("Not before")
        await ui.type("[/x]")
        await ui.press("ctrl+s")
        await ui.sees("[/x]", "pending")
        await ui.press("e")
        await ui.sees("Not before")
        ui.app.screen.form.rows["at"].text = "2099-01-02 09:00"
        await ui.press("ctrl+s")
        await ui.sees("Fri 2099-01-02 09:00")
        await ui.act("d")
        await ui.wait(lambda: store.proactive.read().pending is None)


async def test_a_pause_is_shown_and_a_negative_reaction_offers_the_topic(store):
    world = World(store)
    store.proactive.set("enabled", True)
    for text in ("One", "Two", "Rain today"):
        world.propose(text, "weather")
        await world.tick(hours=9)
    async with running(store) as ui:
        await ui.open("proactive")
        await ui.sees("Paused after 3 unanswered", "● unread")
        await ui.act("u")
        await ui.sees("can go now")
        await ui.act("minus")
        await ui.sees("Avoid this topic?")
        await ui.press("enter")
        await ui.wait(lambda: store.proactive.read().preferences.avoided_topics == ["weather"])
        await ui.sees("negative")
        await ui.press("enter")
        await ui.wait(lambda: ui.app.pane_name == "chat")
        await ui.sees("Rain today")


async def test_a_message_that_another_process_sent_is_announced_in_its_own_words(store):
    world = World(store)
    store.proactive.set("enabled", True)
    world.propose("Rain today", "weather")
    await world.tick(hours=9)
    async with running(store) as ui:
        await ui.is_told("Rain today")


async def test_the_apps_own_loop_delivers_with_a_notice(store, monkeypatch):
    monkeypatch.setattr(loop, "FIRST_PASS_SECONDS", 0)
    put(store.proactive.path, {"enabled": True, "pending": {"message": "Is the bag packed?"}})
    async with running(store) as ui:
        await ui.is_told("Is the bag packed?")
    assert len(store.proactive.read().sent) == 1
