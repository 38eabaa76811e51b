"""The one generic collection behind storage, settings, pins and the rest."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, Generic, TypeVar

from mindpane_store.collections.entry import Entry
from mindpane_store.collections.items import (
    NO_SCOPE,
    SCOPE_FIELDS,
    Address,
    Items,
    Raw,
    Shape,
    lifetime_field,
    scope_of,
)
from mindpane_store.errors import InvalidValueError, ReadOnlyError
from mindpane_store.files.folder import Folder
from mindpane_store.files.json_document import json_value
from mindpane_store.files.json_file import JsonFile, ShapeError
from mindpane_store.lenient import iso, pick, put, spelt
from mindpane_store.names import existing_spelling

Item = TypeVar("Item", bound=Entry)
Keys = list[str]


class Collection(Generic[Item]):
    """`scope` is any of `category`, `project_id` and `user_id`; none means the unscoped entry."""

    def __init__(self, folder: Folder, name: str, model: type[Item], shape: Shape) -> None:
        self.name, self._model, self._shape = name, model, shape
        self.path = existing_spelling(folder.root, f"{name}.json")
        self._file = JsonFile(
            folder, self.path, lambda raw: Items(raw, shape), lambda: {"items": []}
        )
        self._now: Callable[[], datetime] = lambda: datetime.now(UTC)

    def get(self, key: str, **scope: str | int | None) -> Item | None:
        items = self._file.read()
        index = items.positions.get(self._address(key, scope))
        return None if index is None or self._expired(items, index) else self._typed(items, index)

    def all(self) -> list[Item]:
        return self.by_prefix("")

    def by_prefix(self, prefix: str) -> list[Item]:
        items = self._file.read()
        found = (i for (key, _), i in items.positions.items() if key.startswith(prefix))
        return [self._typed(items, index) for index in found if not self._expired(items, index)]

    def by_tag(self, tag: str) -> list[Item]:
        return [item for item in self.all() if tag in item.tags]

    def set(
        self,
        key: str,
        value: Any,
        ttl: float | None = None,
        tags: Iterable[str] | None = None,
        **scope: str | int | None,
    ) -> None:
        """Store `value`, for `ttl` seconds or for good. Tags stay unless new ones are given."""
        self._write({self._address(key, scope): value}, ttl, tags, scope)

    def batch_write(self, values: Mapping[str, Any]) -> None:
        """Set all of these in one write, or none."""
        self._write({self._address(key, {}): value for key, value in values.items()})

    def delete(self, key: str, **scope: str | int | None) -> bool:
        address = self._address(key, scope)
        return bool(self._delete(lambda other: other == address, f"delete {key}"))

    def delete_by_prefix(self, prefix: str) -> int:
        """Delete the entries that `by_prefix` gives, and return how many."""
        return self._delete(lambda address: address[0].startswith(prefix), f"delete {prefix}*")

    def clear(self) -> int:
        return self._delete(lambda address: True, "clear")

    def sweep(self) -> int:
        """Remove expired entries from the file, and return how many."""
        items = self._file.read_strictly()
        count = sum(self._expired(items, index) for index in items.expiries)
        if count:
            self._file.transform(lambda _, now: now.holding(self._living(now)), "expiry")
        return count

    def _address(self, key: str, scope: Mapping[str, Any]) -> Address:
        if not isinstance(key, str) or not key:
            raise InvalidValueError("a key must be text, and not empty", "Give a key.", self.path)
        if unknown := scope.keys() - set(SCOPE_FIELDS):
            raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
        return key, scope_of(dict(scope)) if scope and self._shape.is_key_value else NO_SCOPE

    def _expired(self, items: Items, index: int) -> bool:
        return index in items.expiries and items.expiries[index] <= self._now()

    def _living(self, items: Items) -> list[Raw]:
        expired = {index for index in items.expiries if self._expired(items, index)}
        return [row for i, row in enumerate(items.rows) if i not in expired]

    def _typed(self, items: Items, index: int) -> Item:
        row = items.rows[index]
        try:
            return self._entry(row, items.expiries.get(index))
        except ShapeError as error:
            raise self._file.broken_at(
                str(error), (*items.location(index), *error.location)
            ) from None

    def _entry(self, row: Raw, expiry: datetime | None = None) -> Item:
        key_field = spelt(row, self._shape.key_field)
        own = {name: value for name, value in row.items() if name != key_field}
        value = pick(row, "value") if self._shape.is_key_value else own
        lifetime = {name: lifetime_field(row, name) for name in ("ttl", "tags")}
        # The caller gets a copy, so that changing it cannot change the cache.
        fields = own | lifetime | {"key": row[key_field], "value": value, "expires_at": expiry}
        return self._model.interpret(_copied(fields))

    def _write(
        self,
        values: dict[Address, Any],
        ttl: float | None = None,
        tags: Iterable[str] | None = None,
        scope: Mapping[str, Any] | None = None,
    ) -> None:
        if ttl is not None and not 0 < ttl < 1e10:
            raise InvalidValueError(f"the TTL is {ttl}", "Give a positive number of seconds.")
        plain = {(json_value(k), s): json_value(value) for (k, s), value in values.items()}
        tag_list = (
            None if tags is None else json_value([tags] if isinstance(tags, str) else [*tags])
        )
        scoped = {name: value for name, value in (scope or {}).items() if value is not None}

        def change(_: Any, items: Items) -> Any:
            rows = list(items.rows)
            expired = {index for index in items.expiries if self._expired(items, index)}
            like = next(filter(None, reversed(rows)), {})
            for address, value in plain.items():
                index = items.positions.get(address)
                old = None if index is None or index in expired else rows[index]
                row = self._row(old or self._new_row(address[0], like) | scoped, value, like)
                self._set_lifetime(row, ttl, tag_list)
                self._refuse_invalid(row)
                if old is None or index is None:
                    rows.append(row)
                else:
                    rows[index] = row
            return items.holding(
                [r for i, r in enumerate(rows) if i not in expired] if expired else rows
            )

        keys = [key for key, _ in plain]
        self._file.transform(
            change, f"set {keys[0]}" if len(keys) == 1 else f"set {len(keys)} keys"
        )

    def _new_row(self, key: str, like: Raw) -> Raw:
        key_field = self._shape.key_field
        numbered = isinstance(like.get(key_field), int) and key.isdecimal() and str(int(key)) == key
        row: Raw = {key_field: int(key) if numbered else key}
        if self._shape.is_key_value:
            row["value"] = None
        if self._shape.has_times:
            row[spelt(like, "createdAt")] = iso(self._now())
        return row

    def _row(self, old: Raw, value: Any, like: Raw) -> Raw:
        self._refuse_read_only(old)
        row = dict(old)
        if self._shape.is_key_value:
            put(row, "value", value)
        elif isinstance(value, dict):
            for name, field in value.items():
                put(row, name, field)
            put(row, self._shape.key_field, pick(old, self._shape.key_field))
        else:
            fix = 'Give an object, as in {"name": "..."}.'
            raise InvalidValueError(f"an item of {self.name} is a set of fields", fix, self.path)
        if self._shape.has_times or pick(row, "updatedAt"):
            put(row, spelt(like, "updatedAt"), iso(self._now()))
        return row

    def _set_lifetime(self, row: Raw, ttl: float | None, tags: Keys | None) -> None:
        expires = iso(self._now() + timedelta(seconds=ttl)) if ttl else None
        fields: Raw = {"ttl": int(ttl) if ttl and ttl == int(ttl) else ttl, "expiresAt": expires}
        if tags is not None:
            fields["tags"] = tags or None
        metadata_key = spelt(row, "metadata")
        metadata = dict(row[metadata_key]) if isinstance(row.get(metadata_key), dict) else {}
        for name, value in fields.items():
            holders = [holder for holder in (metadata, row) if spelt(holder, name) in holder]
            for holder in holders or [metadata if self._shape.uses_metadata else row]:
                if value is None:
                    holder.pop(spelt(holder, name), None)
                else:
                    put(holder, name, value)
        if metadata or isinstance(row.get(metadata_key), dict):
            row[metadata_key] = metadata

    def _delete(self, matches: Callable[[Address], bool], note: str) -> int:
        counts: list[int] = []

        def change(root: Any, items: Items) -> Any:
            living = self._living(items)
            doomed = [row for row in living if row and matches(items.address(row))]
            for row in doomed:
                self._refuse_read_only(row)
            counts.append(len({items.address(row) for row in doomed}))
            gone = set(map(id, doomed))
            rows = [row for row in living if id(row) not in gone]
            return root if len(rows) == len(items.rows) else items.holding(rows)

        self._file.transform(change, note)
        return counts[-1]

    def _refuse_invalid(self, row: Raw) -> None:
        try:
            self._entry(row)
        except ShapeError as error:
            raise InvalidValueError(str(error), "Nothing was saved.", self.path) from None

    def _refuse_read_only(self, row: Raw) -> None:
        if str(pick(row, "readonly")).strip().lower() in ("true", "1", "yes"):
            key = pick(row, self._shape.key_field)
            fix = "To change it, first remove `readonly` from it in the file."
            raise ReadOnlyError(f"{key!r} is read-only", fix, self.path)


def _copied(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _copied(item) for key, item in value.items()}
    return [_copied(item) for item in value] if isinstance(value, list) else value
