"""Times as people give them: with no zone, relative to now, or as windows of the day."""

from __future__ import annotations

import re
from datetime import UTC, datetime, time, timedelta, timezone, tzinfo
from typing import Annotated, NamedTuple

from pydantic import BeforeValidator

from mindpane_store.errors import InvalidValueError
from mindpane_store.text.parsing.dates import parse_time

_NO_ZONE = timezone(timedelta(0), "no zone")
_DAY_MINUTES = 24 * 60
_CLOCK = re.compile(r"(\d{1,2})(?:[:.h]?(\d\d))?(?::00)?\s*(?:([ap])\.?m\.?)?")
_DASH = re.compile(r"\s*(?:[-‐‑‒–—−~]|\bto\b)\s*")
_DELAY = re.compile(r"in (\d{1,5}) ?(m|mins?|minutes?|h|hours?|d|days?|w|weeks?)")
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def _as_written(value: object) -> datetime | None:
    moment = parse_time(value, _NO_ZONE)
    if moment and not 1970 <= moment.year <= 9000:
        raise ValueError(f"{value!r} is not between the years 1970 and 9000")
    return moment.replace(tzinfo=None) if moment and moment.tzinfo is _NO_ZONE else moment


# Stays naive if it was written with no zone, because the user's zone can change after reading.
WrittenTime = Annotated[datetime | None, BeforeValidator(_as_written)]


def in_utc(moment: datetime | None, zone: tzinfo) -> datetime | None:
    """Convert a time to UTC. `zone` applies if it has none."""
    return moment and moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC)


def shown_time(moment: datetime, zone: tzinfo) -> str:
    return f"{moment.astimezone(zone):%a %Y-%m-%d %H:%M %Z}"


def typed_time(moment: datetime, zone: tzinfo) -> str:
    """Format a time for a form, so that `future_time` can read it back."""
    return f"{moment.astimezone(zone):%Y-%m-%d %H:%M}"


def future_time(text: str, now: datetime, zone: tzinfo) -> datetime:
    """Parse a future time: a date, `18:30`, `tomorrow 9am`, `in 20 minutes` or `now`."""
    words, now = " ".join(text.lower().split()), now.astimezone(UTC)
    if words == "now":
        return now
    if delay := _DELAY.fullmatch(words):
        return now + timedelta(**{_UNITS[delay[2][0]]: int(delay[1])})
    fix = "Write it like 2027-02-01 09:00, 18:30, tomorrow 9am or in 20 minutes."
    try:
        moment = _coming_clock_time(words, now, zone) or in_utc(_as_written(text), zone)
    except ValueError as error:
        raise InvalidValueError(str(error).partition(";")[0], fix) from None
    if moment is None:
        raise InvalidValueError("no time is given", fix)
    if moment < now - timedelta(minutes=1):
        raise InvalidValueError(f"{shown_time(moment, zone)} is in the past", "Give a later time.")
    return moment


def _coming_clock_time(words: str, now: datetime, zone: tzinfo) -> datetime | None:
    clock = re.sub(r"^(today |tomorrow )?(at )?", "", words)
    if (clock.isdigit() and len(clock) > 2) or (minute := _minute_of_day(clock)) is None:
        return None
    midnight = datetime.combine(now.astimezone(zone).date(), time(), zone)
    today, tomorrow = ((midnight + timedelta(d, minutes=minute)).astimezone(UTC) for d in (0, 1))
    has_passed = today <= now and not words.startswith("today")
    return tomorrow if has_passed or words.startswith("tomorrow") else today


def _minute_of_day(text: str) -> int | None:
    if not (clock := _CLOCK.fullmatch(text)):
        return None
    hour, minute = int(clock[1]), int(clock[2] or 0)
    if clock[3]:
        hour = hour % 12 + (12 if clock[3] == "p" else 0) if 1 <= hour <= 12 else 99
    return hour * 60 + minute if minute < 60 and hour * 60 + minute <= _DAY_MINUTES else None


class Windows(NamedTuple):
    """Spans of the day in minutes, each with its start and without its end. None means always."""

    spans: tuple[tuple[int, int], ...]

    @classmethod
    def parse(cls, text: str) -> Windows:
        parts = (part.strip() for part in re.split(r"[,;\n]|\band\b", text.lower()))
        return cls(tuple(_span(part) for part in parts if part))

    def includes(self, moment: datetime, zone: tzinfo) -> bool:
        local = moment.astimezone(zone)
        minute = local.hour * 60 + local.minute
        return not self.spans or any(
            start <= minute < end if start < end else minute >= start or minute < end
            for start, end in self.spans
        )

    def next_open(self, moment: datetime, zone: tzinfo) -> datetime:
        # Stepping in UTC is right on days when a window's start is skipped or comes twice.
        moment = moment.astimezone(UTC)
        while not self.includes(moment, zone):
            moment = moment.replace(second=0, microsecond=0) + timedelta(minutes=1)
        return moment


def _span(text: str) -> tuple[int, int]:
    fix = "Write windows like 09:00-12:00, 22:00-01:00, or nothing for any time."
    ends = _DASH.split(text)
    if len(ends) != 2:
        raise InvalidValueError(f"the time window {text!r} needs a start and an end", fix)
    start, end = map(_minute_of_day, ends)
    if start is None or end is None:
        wrong = ends[start is not None]
        raise InvalidValueError(f"{wrong!r} in the window {text!r} is not a time of day", fix)
    if start % _DAY_MINUTES == end:
        raise InvalidValueError(f"the time window {text!r} ends when it starts", fix)
    return start % _DAY_MINUTES, end
