"""A collection file's raw items, in any of its three layouts, indexed by key and scope."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from mindpane_store.files.json_file import ShapeError
from mindpane_store.lenient import parse_time, pick, spelt

Raw = dict[str, Any]
Scope = tuple[str | None, str | None, str | None]
Address = tuple[str, Scope]

SCOPE_FIELDS = ("category", "project_id", "user_id")
NO_SCOPE: Scope = (None, None, None)


class Shape(NamedTuple):
    """`key_field` "key" means key-value items; any other means that the item is the value."""

    key_field: str = "key"
    uses_metadata: bool = False  # Whether TTL and tags are written inside `metadata`.
    has_times: bool = True

    @property
    def is_key_value(self) -> bool:
        return self.key_field == "key"


def scope_of(fields: Raw) -> Scope:
    category, project, user = (pick(fields, name) for name in SCOPE_FIELDS)
    return _part(category), _part(project), _part(user)


def _part(value: object) -> str | None:
    return None if value in (None, "") else str(value)


def lifetime_field(item: Raw, name: str) -> Any:
    metadata = pick(item, "metadata")
    inner = pick(metadata, name) if isinstance(metadata, dict) else None
    return pick(item, name) if inner is None else inner


def expiry_of(item: Raw) -> datetime | None:
    if moment := parse_time(lifetime_field(item, "expiresAt")):
        return moment if moment > datetime(1971, 1, 1, tzinfo=UTC) else None  # Go's zero time.
    ttl = float(lifetime_field(item, "ttl") or 0)
    start = parse_time(pick(item, "updatedAt") or pick(item, "createdAt")) if ttl > 0 else None
    return start + timedelta(seconds=ttl) if start else None


class Items:
    """One version of a file. Of items with one address the last counts, and all are kept."""

    def __init__(self, root: Any, shape: Shape) -> None:
        self._root, self._shape = root, shape
        self._wrapper = self._wrapper_key()
        self._body: Any = self._root[self._wrapper] if self._wrapper else self._root
        if self._body is None and self._wrapper:
            self._body = []
        if not isinstance(self._body, list | dict):
            raise ShapeError('expected {"items": [...]}', self._within())
        self._names = list(self._body) if isinstance(self._body, dict) else None
        self.rows: list[Raw] = (
            [self._row(*pair) for pair in self._body.items()]
            if isinstance(self._body, dict)
            else self._body
        )
        self.positions: dict[Address, int] = {}
        self.expiries: dict[int, datetime] = {}
        for index, row in enumerate(self.rows):
            self._index(index, row)

    def location(self, index: int) -> tuple[str | int, ...]:
        return (*self._within(), index if self._names is None else self._names[index])

    def address(self, row: Raw) -> Address:
        scope = scope_of(row) if self._shape.is_key_value else NO_SCOPE
        return str(pick(row, self._shape.key_field)), scope

    def holding(self, rows: list[Raw]) -> Any:
        """The file's root value with these rows, in the layout that the file has."""
        body: Any = rows
        if self._names is not None:
            kept = {id(row): name for name, row in zip(self._names, self.rows, strict=True)}
            body = {}
            for row in rows:
                name = kept.get(id(row))
                key, scope = self.address(row)
                own_name = name or "/".join(filter(None, (key, *scope)))
                body[own_name] = self._body[name] if name else self._map_value(own_name, row)
        return self._root | {self._wrapper: body} if self._wrapper else body

    def _wrapper_key(self) -> str | None:
        if not isinstance(self._root, dict):
            return None
        key = spelt(self._root, "items")
        if not self._root:
            self._root = {key: []}
        return key if key in self._root else None

    def _within(self) -> tuple[str, ...]:
        return (self._wrapper,) if self._wrapper else ()

    def _is_item(self, value: Any) -> bool:
        return isinstance(value, dict) and ("value" in value or not self._shape.is_key_value)

    def _row(self, name: str, value: Any) -> Any:
        if self._is_item(value):
            return {self._shape.key_field: name} | value
        return {"key": name, "value": value} if self._shape.is_key_value else value

    def _map_value(self, name: str, row: Raw) -> Any:
        key_field = self._shape.key_field
        like = self._body.get(name, next(iter(self._body.values()), {"value": None}))
        plain = row.keys() <= {"key", "value", "group", "createdAt", "updatedAt"}
        if plain and not self._is_item(like) and not self._is_item(row.get("value")):
            return row.get("value")
        if (isinstance(like, dict) and key_field in like) or name != str(row.get(key_field)):
            return row
        return {field: value for field, value in row.items() if field != key_field}

    def _index(self, index: int, row: Any) -> None:
        if row is None:
            return
        key = pick(row, self._shape.key_field) if isinstance(row, dict) else None
        if not isinstance(key, str | int):
            problem = f'expected an object with "{self._shape.key_field}"'
            raise ShapeError(problem, self.location(index))
        self.positions[self.address(row)] = index
        try:
            if expiry := expiry_of(row):
                self.expiries[index] = expiry
        except (ValueError, TypeError, OverflowError) as error:
            raise ShapeError(f"bad expiry: {error}", self.location(index)) from None
