"""Cron lines. As in Debian's cron, a fixed time comes once on a day when the clocks change."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from cronsim import CronSim, CronSimError

from mindpane_store.errors import InvalidValueError
from mindpane_store.text.parsing.zones import named_zone

_ALIASES = {
    "@HOURLY": "0 * * * *",
    "@DAILY": "0 0 * * *",
    "@MIDNIGHT": "0 0 * * *",
    "@WEEKLY": "0 0 * * 0",
    "@MONTHLY": "0 0 1 * *",
    "@YEARLY": "0 0 1 1 *",
    "@ANNUALLY": "0 0 1 1 *",
}
_RANGES = {
    "minute": "0-59",
    "hour": "0-23",
    "day-of-month": "1-31, and must exist in the month",
    "month": "1-12 or JAN-DEC",
    "day-of-week": "0-7 or SUN-SAT",
}
_ZONE_PREFIX = re.compile(r"\s*(?:CRON_)?TZ=(\S*)", re.IGNORECASE)
_LONG_NAME = re.compile(
    r"\b(MON|TUE|WED|THU|FRI|SAT|SUN|JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC)"
    r"(?:(?:S|NES|RS|UR)?DAY|R?UARY|CH|IL|E|Y|UST|T?EMBER|OBER)\b"
)
_LONGEST_LINE = 1000


class Cron(NamedTuple):
    """A parsed cron line: its five `fields`, and `own_zone` from a leading `CRON_TZ=`."""

    fields: str
    own_zone: tzinfo | None

    def words(self) -> str:
        words = CronSim(self.fields, datetime.now(UTC)).explain()
        return f"{words} ({self.own_zone})" if self.own_zone else words

    def after(self, moment: datetime, zone: tzinfo) -> Iterator[datetime]:
        """Yield each scheduled time after `moment`, in UTC."""
        latest = moment.astimezone(UTC)
        for local in CronSim(self.fields, moment.astimezone(self.own_zone or zone)):
            # Started inside a repeated hour, cronsim offers that hour's first round again.
            if (slot := local.astimezone(UTC)) > latest:
                yield (latest := slot)

    def between(self, start: datetime, end: datetime, zone: tzinfo) -> Iterator[datetime]:
        """Yield each scheduled time after `start`, up to and including `end`."""
        return takewhile(lambda slot: slot <= end, self.after(start, zone))

    def latest(self, count: int, start: datetime, end: datetime, zone: tzinfo) -> list[datetime]:
        """Return the last `count` times of `between`, without walking through all earlier ones."""
        span = timedelta(hours=2)
        while True:
            slots = list(self.between(end - min(span, end - start), end, zone))
            if len(slots) >= count or span >= end - start:
                return slots[-count:]
            span *= 4


@lru_cache(maxsize=1024)
def parse_cron(line: str) -> Cron:
    zone, rest = None, line
    if prefix := _ZONE_PREFIX.match(line):
        zone, rest = named_zone(prefix[1]), line[prefix.end() :]
        if zone is None:
            fix = "Name one such as Europe/Lisbon."
            raise InvalidValueError(f"there is no time zone {prefix[1]!r}", fix)
    fields = re.sub(r"\s*,\s*", ",", " ".join(rest.upper().split()))
    fields = _LONG_NAME.sub(r"\1", _ALIASES.get(fields, fields))
    fields = fields.replace("?", "*").replace("–", "-")
    fields = re.sub(r"\b(?!0+-|SUN-)(\w+)-SUN\b", r"\1-7", fields)  # Sunday can end a week too.
    shown = repr(rest.strip()[:80])
    if len(fields.split()) != 5 or len(fields) > _LONGEST_LINE:
        fix = "Give minute, hour, day, month and weekday, as in `0 7 * * 1-5`, or use @daily."
        raise InvalidValueError(f"the cron line {shown} does not have five fields", fix)
    try:
        first = next(CronSim(fields, datetime(2000, 1, 1)), None)
    except CronSimError as error:
        field = str(error).removeprefix("Bad ")
        fix = f"The {field} is {_RANGES.get(field, 'out of range')}."
        raise InvalidValueError(f"the cron line {shown} has a bad {field}", fix) from None
    if first is None:
        raise InvalidValueError(f"the cron line {shown} never comes", "Check its day and month.")
    return Cron(fields, zone)
