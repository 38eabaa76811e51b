from datetime import UTC, datetime, timedelta
from itertools import islice
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mindpane_store import InvalidValueError
from mindpane_store.state.schedule.cron import parse_cron
from mindpane_store.text.parsing.times import Windows, future_time

NEW_YORK = ZoneInfo("America/New_York")
NOON = datetime(2026, 10, 5, 12, tzinfo=NEW_YORK)


@pytest.mark.parametrize(
    ("text", "spans"),
    [
        ("", ()),
        ("09:00-12:00, 22:00-01:00", ((540, 720), (1320, 60))),
        ("9am – 5:30 PM; 22 to 24:00,", ((540, 1050), (1320, 1440))),
        ("09.15-0945", ((555, 585),)),
        ("00:00-24:00", ((0, 1440),)),
    ],
)
def test_windows_are_read_as_people_type_them(text, spans):
    assert Windows.parse(text).spans == spans


@pytest.mark.parametrize("text", ["mornings", "09:00", "25:00-26:00", "9:60-10", "9-9", "13pm-2"])
def test_a_bad_window_is_refused_with_an_example(text):
    with pytest.raises(InvalidValueError, match="09:00-12:00"):
        Windows.parse(text)


def test_a_window_counts_minutes_and_crosses_midnight():
    windows = Windows.parse("22:30-01:15")
    inside = {"22:29": False, "22:30": True, "00:00": True, "01:14": True, "01:15": False}
    for clock, expected in inside.items():
        assert windows.includes(datetime.fromisoformat(f"2026-10-05 {clock}Z"), UTC) == expected


def test_a_window_that_the_clocks_skip_opens_the_next_day():
    opening = Windows.parse("02:10-02:50").next_open(datetime(2027, 3, 14, tzinfo=UTC), NEW_YORK)
    assert opening == datetime(2027, 3, 15, 2, 10, tzinfo=NEW_YORK)


@pytest.mark.parametrize(
    ("text", "local"),
    [
        ("18:30", "10-05 18:30"),
        ("9am", "10-06 09:00"),
        ("Tomorrow at 13:00", "10-06 13:00"),
        ("in 20 minutes", "10-05 12:20"),
        ("2026-12-01 09:00", "12-01 09:00"),
        ("1 Dec 2026 9:00 pm", "12-01 21:00"),
        ("2026-12-01T09:00Z", "12-01 04:00"),
    ],
)
def test_a_typed_time_is_in_the_users_zone(text, local):
    assert f"{future_time(text, NOON, NEW_YORK).astimezone(NEW_YORK):%m-%d %H:%M}" == local


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("today 9am", "in the past"),
        ("01/02/2027", "day or month first"),
        ("soon", "not a time"),
        ("9999-12-31 23:59", "between the years"),
        ("", "no time"),
    ],
)
def test_a_bad_time_is_refused_with_the_cause(text, cause):
    with pytest.raises(InvalidValueError, match=cause):
        future_time(text, NOON, NEW_YORK)


@pytest.mark.parametrize(
    ("line", "fields"),
    [
        ("@Daily", "0 0 * * *"),
        (" 0\t7, 19 ? * monday-Friday ", "0 7,19 * * MON-FRI"),
        ("0 9 * January sat-sun", "0 9 * JAN SAT-7"),
    ],
)
def test_cron_lines_are_read_as_people_type_them(line, fields):
    assert parse_cron(line).fields == fields


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("0 7 * *", "five fields"),
        ("* * * * * *", "five fields"),
        ("61 * * * *", "minute is 0-59"),
        ("0 0 30 2 *", "day-of-month"),
        ("0 0 */30 2 MON#5", "never comes"),
        ("CRON_TZ=Mars/Olympus 0 7 * * *", "no time zone"),
    ],
)
def test_a_bad_cron_line_is_refused_with_the_cause(line, cause):
    with pytest.raises(InvalidValueError, match=cause):
        parse_cron(line)


def test_a_cron_line_may_name_its_own_zone():
    cron = parse_cron("CRON_TZ=Asia/Tokyo 0 9 * * *")
    assert next(cron.after(NOON, NEW_YORK)) == datetime(2026, 10, 6, tzinfo=UTC)
    assert cron.words() == "At 09:00 every day (Asia/Tokyo)"


@given(
    st.sampled_from(["30 1 * * *", "30 2 * * *", "0,30 1-3 * * *", "*/20 * * * *", "15 * * * *"]),
    st.sampled_from([datetime(2026, 11, 1, tzinfo=UTC), datetime(2027, 3, 14, tzinfo=UTC)]),
    st.integers(0, 600),
)
def test_slots_do_not_depend_on_where_in_a_clock_change_one_starts(line, day, minutes):
    cron, start = parse_cron(line), day + timedelta(minutes=minutes)
    expected = (slot for slot in cron.after(day, NEW_YORK) if slot > start)
    assert list(islice(cron.after(start, NEW_YORK), 4)) == list(islice(expected, 4))


@given(st.text("0123456789*/,-#LW?@: amp", max_size=24))
def test_any_text_is_read_or_refused(text):
    readers = (
        lambda: parse_cron(text).words(),
        lambda: parse_cron(f"0 0 {text.replace(' ', '')} * *").words(),
        lambda: Windows.parse(text).next_open(NOON, NEW_YORK),
        lambda: future_time(text, NOON, NEW_YORK),
    )
    for read in readers:
        try:
            assert read()
        except InvalidValueError as refusal:
            assert refusal.fix
