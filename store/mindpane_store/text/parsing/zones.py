"""Find the time zone of a zone name or a city, if there is only one."""

import re
import unicodedata
from collections import defaultdict
from datetime import UTC, tzinfo
from functools import cache
from importlib.resources import files
from zoneinfo import ZoneInfo, available_timezones

import tzlocal

_REGIONS = ("Africa", "America", "Asia", "Atlantic", "Australia", "Europe", "Indian", "Pacific")
_OTHER_COUNTRY_NAMES = {
    "US": ("usa", "united states of america"),
    "GB": ("uk", "united kingdom", "england"),
}


def _plain(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name.replace("_", " ")).encode("ascii", "ignore")
    return " ".join(letters.decode().replace(".", "").lower().split())


def _city(zone: str) -> str:
    return _plain(zone.rpartition("/")[2])


def _table(name: str) -> list[list[str]]:
    lines = (files("tzdata") / "zoneinfo" / name).read_text("utf-8").splitlines()
    return [line.split("\t") for line in lines if not line.startswith("#")]


@cache
def _countries() -> dict[str, set[str]]:
    """Map each zone's city to its country's names. Codes are left out: US states share them."""
    names = {code: {_plain(name)} for code, name in _table("iso3166.tab")}
    for code, others in _OTHER_COUNTRY_NAMES.items():
        names[code] |= {code.lower(), *others}
    return defaultdict(set, {_city(row[2]): names[row[0]] for row in _table("zone.tab")})


@cache
def _zones() -> tuple[dict[str, str], dict[str, str]]:
    """Index the zones by name and by city. Australia also has zones named after states."""
    names = sorted(available_timezones(), reverse=True)
    places = (name for name in names if name.rpartition("/")[0] in _REGIONS)
    cities = (n for n in places if not n.startswith("Australia") or _countries()[_city(n)])
    return {_plain(name): name for name in names}, {_city(name): name for name in cities}


def named_zone(location: str) -> ZoneInfo | None:
    """Find the zone of `Europe/Lisbon`, `Lisbon` or `Lisbon, Portugal`, but not `Lisbon, Ohio`."""
    parts = [_plain(part) for part in re.split(r"[,;()]", location) if part.strip()]
    if not parts:
        return None
    by_name, by_city = _zones()
    found = [by_name.get(part) for part in parts if "/" in part]
    if len(parts) == 1 or parts[-1] in _countries()[parts[0]]:
        found.append(by_city.get(parts[0]))
    # A last part such as `Japan` or `UTC` is a zone's name too.
    name = next(filter(None, found), by_name.get(parts[-1]))
    return ZoneInfo(name) if name else None


def is_unknown_zone(location: str) -> bool:
    """Return True for text such as `Europe/Lisbn`, which looks like a zone but is not one."""
    region, slash, _ = location.strip().partition("/")
    return bool(slash) and region.title() in _REGIONS and named_zone(location) is None


def system_zone() -> tzinfo:
    try:
        return tzlocal.get_localzone()
    except (LookupError, ValueError, OSError):
        return UTC
