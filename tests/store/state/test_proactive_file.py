from datetime import timedelta

import pytest

from mindpane_store import InvalidValueError, NotFoundError, Store
from mindpane_store.state.proactive import Preferences
from support.background import raw, utc
from support.files import put

NOON = utc("2026-10-05 12:00")


def deliver(store, message, now=NOON):
    store.proactive.propose(message, now=now)
    store.proactive.record_delivery(store.proactive.read().pending, now)


def test_it_is_off_by_default_and_reading_creates_nothing(store):
    assert not store.proactive.read().enabled
    assert not store.data_dir.exists()


def test_a_new_file_takes_the_shape_of_its_folder(store, tmp_path):
    put(tmp_path / "theirs/agent_profile.json", {})
    deliver(store, "Hi")
    deliver(theirs := Store(tmp_path / "theirs"), "Hi")
    ours = raw(store.proactive.path)
    assert list(ours) == ["enabled", "pending", "sent", "preferences", "daily_count"]
    assert ours["daily_count"] == 1
    assert list(raw(theirs.proactive.path)) == ["enabled", "pending", "history", "preferences"]


def test_polyclaws_file_gains_no_key(sample):
    store = sample("polyclaw")
    before = raw(store.proactive.path)
    store.proactive.propose("Another")
    assert list(raw(store.proactive.path)["pending"]) == list(before["pending"])
    deliver(store, "Hi")
    after = raw(store.proactive.path)
    assert list(after) == list(before)
    assert list(after["history"][1]) == list(before["history"][0])


@pytest.mark.parametrize("name", ["documented", "polyclaw"])
def test_an_edit_changes_only_its_value(sample, name):
    store = sample(name)
    before, old = store.proactive.path.read_text(), store.proactive.read().preferences.max_daily
    store.proactive.set("preferences.max_daily", 9)
    assert store.proactive.path.read_text() == before.replace(f'daily": {old}', 'daily": 9')


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("preferences.preferred_times", "25:00-26:00"),
        ("preferences", {"preferred_times": "mornings"}),
        ("preferences", {"colour": "red"}),
        ("preferences.max_daily", -1),
        ("pending.deliver_at", "2027-01-01"),
        ("sent", []),
    ],
)
def test_a_bad_value_is_refused(store, key, value):
    with pytest.raises(InvalidValueError):
        store.proactive.set(key, value)
    assert not store.proactive.path.exists()


def test_setting_a_message_makes_a_whole_pending_record(store):
    store.proactive.set("pending.message", "Hi")
    assert store.proactive.read().pending.id
    store.proactive.set("pending", None)
    assert store.proactive.read().pending is None


def test_a_time_with_no_zone_follows_the_users_zone(store):
    put(store.proactive.path, {"pending": {"message": "Hi", "deliverAt": "2026-10-06 09:00"}})
    assert store.proactive.read().pending.deliver_at == utc("2026-10-06 09:00")
    store.profile.set("location", "Tokyo")
    assert store.proactive.read().pending.deliver_at == utc("2026-10-06 00:00")


def test_the_last_hundred_are_kept_and_the_count_goes_beyond(store):
    rows = [{"id": str(n), "delivered_at": NOON.isoformat()} for n in range(100)]
    put(store.proactive.path, {"sent": rows, "daily_count": 100})
    deliver(store, "Newest")
    record = store.proactive.read()
    assert (len(record.sent), record.sent[0].id, record.sent[-1].message) == (100, "1", "Newest")
    assert record.sent_on_day_of(NOON) == 101
    assert record.sent_on_day_of(NOON + timedelta(days=1)) == 0


def test_reactions_and_avoided_topics_are_saved(store):
    deliver(store, "Rain today")
    store.proactive.react(store.proactive.read().sent[0].id, "negative", "no thanks")
    store.proactive.avoid("Rain")
    store.proactive.avoid(" rain ")
    record = store.proactive.read()
    assert (record.sent[0].reaction, record.preferences.avoided_topics) == ("negative", ["Rain"])
    with pytest.raises(InvalidValueError, match="avoided topic 'Rain'"):
        store.proactive.propose("More rain")
    with pytest.raises(NotFoundError):
        store.proactive.react("nope", "positive")


@pytest.mark.parametrize(
    ("topic", "text", "is_named"),
    [
        ("weather", "The WEATHER's fine", True),
        ("art", "Start the party", False),
        ("taxes", "Your tax return", True),
        ("tax", "Your taxes", True),
        ("movies", "That movie", True),
        ("party", "Two parties", True),
        ("news", "A new idea", False),
        ("café", "the cafe", True),
        ("job search", "your job-search", True),
        ("C++", "about c++ now", True),
        ("天気", "今日の天気は", True),
    ],
)
def test_a_topic_is_found_as_a_word(topic, text, is_named):
    assert bool(Preferences(avoided_topics=[topic]).avoided_topic_in(text)) == is_named
