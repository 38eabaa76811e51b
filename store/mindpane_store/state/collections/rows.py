"""One raw item: its address and lifetime, read and written in the spelling that it has."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any, NamedTuple

from mindpane_store.errors import InvalidValueError
from mindpane_store.text.keys import folded, key_in, pick, put
from mindpane_store.text.parsing.dates import iso, parse_time

Raw = dict[str, Any]
Scope = tuple[str | None, str | None, str | None]
Address = tuple[str, Scope]

SCOPE_FIELDS = ("category", "project_id", "user_id")
NO_SCOPE: Scope = (None, None, None)
CREATED, UPDATED = "createdAt", "updatedAt"

_LONGEST_TTL = 1e10
_NEVER_BEFORE = datetime(1971, 1, 1, tzinfo=UTC)  # Zero, and Go's zero time, mean "not set".


class Shape(NamedTuple):
    """How a collection's items look. If `key_field` is not "key", the item itself is the value."""

    key_field: str = "key"
    uses_metadata: bool = False  # Whether TTL and tags are written inside `metadata`.
    times: tuple[str, ...] = (CREATED, UPDATED)

    @property
    def is_key_value(self) -> bool:
        return self.key_field == "key"


class _Spelling(NamedTuple):
    key: str
    is_scoped: bool
    may_expire: bool


@lru_cache(maxsize=256)
def spelling(names: tuple[str, ...], key_field: str) -> _Spelling:
    """Find how items with these field names spell our fields.

    It is cached, as thousands are alike.
    """
    present = set(map(folded, names))
    return _Spelling(
        key_in(dict.fromkeys(names), key_field),
        key_field == "key" and not present.isdisjoint(map(folded, SCOPE_FIELDS)),
        not present.isdisjoint(("ttl", "expiresat", "metadata")),
    )


def scope_of(fields: Mapping[str, Any]) -> Scope:
    category, project, user = (pick(fields, name) for name in SCOPE_FIELDS)
    return _part(category), _part(project), _part(user)


def _part(value: object) -> str | None:
    return None if value in (None, "") else str(value)


def scope_fields(scope: Scope) -> Raw:
    fields: Raw = {name: part for name, part in zip(SCOPE_FIELDS, scope, strict=True) if part}
    return fields | ({"project_id": _numbered(scope[1])} if scope[1] else {})


def scope_label(scope: Scope) -> str:
    names = ("category", "project", "user")
    return " ".join(f"{name}={part}" for name, part in zip(names, scope, strict=True) if part)


def _numbered(text: str) -> str | int:
    """Return an id as an integer if it is one, since Construct's ids are integers."""
    return int(text) if text.isdecimal() and len(text) < 19 and str(int(text)) == text else text


def inner_or_outer(row: Raw, name: str, within: str = "metadata") -> Any:
    """Return a field from the nested object `within`, or else from the top of the item."""
    nested = pick(row, within)
    inner = pick(nested, name) if isinstance(nested, dict) else None
    return pick(row, name) if inner is None else inner


def expiry_of(row: Raw) -> datetime | None:
    if moment := parse_time(inner_or_outer(row, "expiresAt")):
        return moment if moment > _NEVER_BEFORE else None
    ttl = float(inner_or_outer(row, "ttl") or 0)
    start = parse_time(pick(row, UPDATED) or pick(row, CREATED)) if ttl > 0 else None
    return start + timedelta(seconds=ttl) if start else None


def whole(key: object) -> object:
    """Turn an id such as 1.0, as spreadsheets write it, into an integer."""
    return int(key) if type(key) is float and key.is_integer() else key


def is_read_only(row: Raw) -> bool:
    return str(pick(row, "readonly")).strip().lower() in ("true", "1", "yes", "on", "y", "t")


def new_row(address: Address, shape: Shape, like: Raw, now: datetime) -> Raw:
    """Return an item with no value yet, spelt as its neighbour `like` is."""
    (key, scope), key_field = address, key_in(like, shape.key_field)
    numbered = not shape.is_key_value and isinstance(like.get(key_field), int)
    row: Raw = {key_field: _numbered(key) if numbered else key}
    if shape.is_key_value:
        row[key_in(like, "value")] = None
    for name in (CREATED, UPDATED):
        if name in shape.times or pick(like, name):
            row[key_in(like, name)] = iso(now)
    return row | {key_in(like, name): part for name, part in scope_fields(scope).items()}


def touch(row: Raw, shape: Shape, like: Raw, now: datetime) -> None:
    if UPDATED in shape.times or pick(row, UPDATED):
        put(row, key_in(like, UPDATED), iso(now))


def lifetime(ttl: float | None, now: datetime) -> Raw:
    if ttl is None:
        return {"ttl": None, "expiresAt": None}
    if isinstance(ttl, bool) or not isinstance(ttl, int | float) or not 0 < ttl < _LONGEST_TTL:
        raise InvalidValueError(f"the TTL is {ttl!r}", "Give a positive number of seconds.")
    seconds = int(ttl) if ttl == int(ttl) else ttl
    return {"ttl": seconds, "expiresAt": iso(now + timedelta(seconds=ttl))}


def put_metadata(row: Raw, fields: Raw, shape: Shape) -> None:
    """Write TTL and tags wherever the item has them already. None removes a field."""
    metadata_key = key_in(row, "metadata")
    had_metadata = isinstance(row.get(metadata_key), dict)
    metadata = dict(row[metadata_key]) if had_metadata else {}
    nests = shape.uses_metadata and (had_metadata or row.get(metadata_key) is None)
    for name, value in fields.items():
        holders = [holder for holder in (metadata, row) if key_in(holder, name) in holder]
        for holder in holders or [metadata if nests else row]:
            if value is None:
                holder.pop(key_in(holder, name), None)
            else:
                put(holder, name, value)
    if metadata or had_metadata:
        row[metadata_key] = metadata
