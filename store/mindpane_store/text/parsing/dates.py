"""Read dates the ways people and other programs spell them."""

import re
from datetime import UTC, datetime, tzinfo

# Not compiled here, since most runs meet no such date and start-up time counts.
_YEAR_FIRST = r"(\d{4})[-/.](\d{1,2})[-/.](\d{1,2})(?:[Tt ,]+(.*))?"
_YEAR_LAST = r"(\d{1,2})([-/.])(\d{1,2})[-/.](\d{4})(?:[Tt ,]+(.*))?"
_CLOCK = r"(\d{1,2})(:\d\d(?::\d\d(?:[.,]\d+)?)?)\s*([AP]M)?\s*(.*)"
_WORDED_DAYS = ("%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y", "%d-%b-%Y")
_WORDED = r"(?:[A-Za-z]{3,9},\s*)?(.*?\d{4})(?:[ ,]+(?:at )?(.*))?"
_LATEST_SECONDS = 1e11  # Larger numbers are milli-, micro- or nanoseconds.


def parse_time(value: object, zone: tzinfo = UTC) -> datetime | None:
    """Parse a Unix time or an unambiguous date. `zone` applies if it names none."""
    if isinstance(value, str):
        value = " ".join(value.split())
    if value is None or value == "":
        return None
    if isinstance(value, str):
        value = float(value) if re.fullmatch(r"\d{9,}(\.\d+)?|0", value) else _parse_date(value)
    if isinstance(value, datetime):
        return value if value.tzinfo else value.replace(tzinfo=zone)
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < 1e20:
        raise ValueError(f"{value!r} is not a time; write it like 2026-11-03T08:00:00Z")
    while value >= _LATEST_SECONDS:
        value /= 1000
    return datetime.fromtimestamp(value, UTC)


def moment_or_none(value: object) -> datetime | None:
    """Parse a log's time into UTC, or return None if it cannot be read."""
    try:
        # Nearly every agent writes one of these two, and indexing reads millions.
        if type(value) is str and "2" < value < "3" and value[-1] == "Z":
            return datetime.fromisoformat(value)
        if type(value) is float and 0 < value < _LATEST_SECONDS:
            return datetime.fromtimestamp(value, UTC)
    except ValueError:
        pass
    try:
        moment = parse_time(value)
        return (
            moment.astimezone(UTC) if moment and 0 < moment.timestamp() < _LATEST_SECONDS else None
        )
    except (ValueError, OverflowError):
        return None


def seconds_or_none(value: object) -> float | None:
    moment = moment_or_none(value)
    return moment.timestamp() if moment else None


def iso(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _parse_date(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        pass
    day, clock = _split_day(text)
    try:
        return datetime.fromisoformat(day + _iso_clock(clock))
    except ValueError:
        raise ValueError(f"{text!r} is not a time; write it like 2026-11-03T08:00:00Z") from None


def _split_day(text: str) -> tuple[str, str]:
    if match := re.fullmatch(_YEAR_FIRST, text):
        return f"{match[1]}-{match[2]:0>2}-{match[3]:0>2}", match[4] or ""
    if match := re.fullmatch(_YEAR_LAST, text):
        first, second = int(match[1]), int(match[3])
        day_first = match[2] == "." or first > 12
        if not day_first and second <= 12 and first != second:
            raise ValueError(f"{text!r} could be day or month first; write it as YYYY-MM-DD")
        day, month = (first, second) if day_first else (second, first)
        return f"{match[4]}-{month:02}-{day:02}", match[5] or ""
    if match := re.fullmatch(_WORDED, text):
        for layout in _WORDED_DAYS:
            try:
                worded = datetime.strptime(match[1].replace(",", ""), layout)
            except ValueError:
                continue
            return worded.date().isoformat(), match[2] or ""
    return text, ""


def _iso_clock(clock: str) -> str:
    match = re.fullmatch(_CLOCK, clock.upper())
    if not match:
        return clock and f"T{clock}"
    hour = int(match[1])
    if match[3]:
        hour = hour % 12 + (12 if match[3] == "PM" else 0)
    zone = re.sub(r"^(UTC|GMT)", "", match[4]) or ("Z" if match[4] else "")
    return f"T{hour:02}{match[2]}{zone}"
