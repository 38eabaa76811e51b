"""The stretch of time that a usage report covers."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta

from mindpane_store.activity.search.request import When, seconds
from mindpane_store.errors import InvalidValueError
from mindpane_store.text.parsing.dates import parse_time

_FIX = "Use today, week, month, last month, a month like 2026-02, a span like 7d, or two dates."
_DAY = timedelta(days=1)
_MORE_THAN_A_DAY = r":|\d ?[ap]m|\dt\d|\d{9}|\d{4}-\S+ \d"  # A time of day, or a second date.


def bounds(since: When | None, until: When | None) -> tuple[float, float]:
    """Return the start and the end in Unix seconds. A day or a month in `until` is included."""
    start = -1e12 if since is None else _span(since)[0]
    end = 1e12 if until is None else _span(until)[1]
    if start >= end:
        raise InvalidValueError("the range ends before it starts", "Give the earlier date first.")
    return start, end


def parse_range(text: str) -> tuple[str | None, str | None]:
    """Split a range as people type it into `since` and `until`."""
    text = " ".join(text.lower().split())
    if text in ("", "all"):
        return None, None
    if _days(text):
        return text, text
    ends = re.split(r" ?\.\. ?| (?:to|-|–) ", text)
    since, *rest = ends if ends[1:] else text.split(" ", 1)
    until = rest[0] or None if rest else None
    try:
        _span(since), until and _span(until)
    except InvalidValueError:
        raise InvalidValueError(f"{text!r} is not a range of time", _FIX) from None
    bounds(since, until)
    return since, until


def _span(when: When) -> tuple[float, float]:
    if not (days := _days(when.lower()) if isinstance(when, str) else None):
        return (moment := seconds(when)), moment
    start, end = (datetime.combine(day, time()).timestamp() for day in days)
    return start, end


def _days(text: str) -> tuple[date, date] | None:
    """Return the first day that the text names, and the day after its last."""
    today = date.today()
    if text in ("today", "yesterday"):
        return _unit("day", today - _DAY if text == "yesterday" else today)
    if named := re.fullmatch(r"(last |this )?(week|month|year)", text):
        now = _unit(named[2], today)
        return _unit(named[2], now[0] - _DAY) if named[1] == "last " else now
    with suppress(ValueError, OverflowError):
        if re.fullmatch(r"\d{4}-\d\d", text):
            return _unit("month", date.fromisoformat(f"{text}-01"))
        if not re.search(_MORE_THAN_A_DAY, text) and (day := parse_time(text)):
            return _unit("day", day.date())
    return None


def _unit(name: str, day: date) -> tuple[date, date]:
    if name == "year":
        return date(day.year, 1, 1), date(day.year + 1, 1, 1)
    if name == "month":
        return day.replace(day=1), (day.replace(day=28) + 4 * _DAY).replace(day=1)
    if name == "week":
        return (monday := day - day.weekday() * _DAY), monday + 7 * _DAY
    return day, day + _DAY
