"""The one generic collection behind storage, settings, pins and the rest."""

from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from datetime import UTC, datetime
from typing import Any, Generic, TypeVar

from mindpane_store.errors import InvalidValueError, ReadOnlyError, StoreError
from mindpane_store.files.folder import Folder
from mindpane_store.files.json_file import JsonFile
from mindpane_store.files.names import existing_spelling
from mindpane_store.state.collections import rows
from mindpane_store.state.collections.entry import Entry
from mindpane_store.state.collections.items import Edits, Items
from mindpane_store.state.collections.rows import (
    NO_SCOPE,
    SCOPE_FIELDS,
    Address,
    Raw,
    Scope,
    Shape,
    inner_or_outer,
    scope_of,
    whole,
)
from mindpane_store.text.keys import folded, in_texts, key_in, pick, put
from mindpane_store.text.parsing.json_document import json_value
from mindpane_store.text.parsing.records import typed_value
from mindpane_store.text.parsing.shapes import ShapeError, refusing_bad_shape
from mindpane_store.text.unicode import well_formed

Item = TypeVar("Item", bound=Entry)
ScopePart = str | int | None


class Collection(Generic[Item]):
    """Keyed entries in one file. `scope` is any of `category`, `project_id` and `user_id`.

    Entries are cached and typed, and expired ones are left out.
    """

    def __init__(self, folder: Folder, name: str, model: type[Item], shape: Shape) -> None:
        self.name, self.model, self.shape = name, model, shape
        self.path = existing_spelling(folder.root, f"{name}.json")
        self.clock: Callable[[], datetime] = lambda: datetime.now(UTC)
        self._folder = folder
        self._file = JsonFile(folder, self.path, self._indexed, lambda: {"items": []})
        # Items that a write has already indexed, so that the next read need not.
        self._prepared: Items | None = None

    def get(self, key: str, **scope: ScopePart) -> Item | None:
        """Return an entry, or None if it is missing or has expired."""
        items, address = self._file.read(), self._address(key, scope)
        row = items.row(address, self.clock())
        return None if row is None else self._typed(items, address, row)

    def all(self) -> list[Item]:
        return self.by_prefix("")

    def by_prefix(self, prefix: str, **scope: ScopePart) -> list[Item]:
        """Return the entries with this key prefix, in every scope unless one is given."""
        items, wanted = self._file.read(), self._scope(scope)
        return [
            self._typed(items, address, row)
            for address, row in items.living(self.clock())
            if address[0].startswith(prefix) and wanted in (NO_SCOPE, address[1])
        ]

    def by_tag(self, tag: str) -> list[Item]:
        return [item for item in self.all() if tag in item.tags]

    def stored(self) -> list[tuple[Address, Raw, datetime | None]]:
        """Return each unexpired item as stored, with its expiry.

        The items are shared: do not change them.
        """
        items = self._file.read()
        return [(at, row, items.expiries.get(at)) for at, row in items.living(self.clock())]

    def problem(self) -> StoreError | None:
        """Return the first problem in the file, checking down to the type of each field."""
        try:
            items = self._file.read_strictly()
            for index in items.positions.values():
                self._entry(items.layout.rows[index], None, items.layout.location(index))
        except ShapeError as error:
            return self._file.broken_at(str(error), error.location)
        except StoreError as error:
            return error
        return None

    def set(
        self,
        key: str,
        value: Any,
        ttl: float | None = None,
        tags: Iterable[str] | None = None,
        **scope: ScopePart,
    ) -> None:
        """Store `value`, for `ttl` seconds or for good. Tags stay unless new ones are given.

        In a collection of records, `value` holds the fields to change, and the others stay.
        """
        self._write({self._address(key, scope): value}, ttl, tags)

    def batch_write(
        self,
        values: Mapping[str, Any],
        ttl: float | None = None,
        tags: Iterable[str] | None = None,
        *,
        delete: Iterable[str] = (),
        **scope: ScopePart,
    ) -> None:
        """Set `values` and remove the keys in `delete` in one write, or change nothing."""
        if not isinstance(values, Mapping):
            fix = 'Give values by key, as in {"a": 1, "b": 2}.'
            raise InvalidValueError("a batch is an object", fix, self.path)
        doomed = [self._address(key, scope) for key in _listed(delete)]
        self._write({self._address(k, scope): v for k, v in values.items()}, ttl, tags, doomed)

    def delete(self, key: str, **scope: ScopePart) -> bool:
        """Delete an entry, and return False if there was none."""
        address = self._address(key, scope)
        return bool(self._delete(lambda items: [address], f"delete {address[0]}"))

    def delete_by_prefix(self, prefix: str, **scope: ScopePart) -> int:
        """Delete this scope's entries whose keys start with the prefix, and return how many."""
        wanted = self._scope(scope)

        def matching(items: Items) -> list[Address]:
            return [a for a in items.positions if a[0].startswith(prefix) and a[1] == wanted]

        return self._delete(matching, f"delete {json_value(prefix)}*")

    def clear(self) -> int:
        """Delete the entries of every scope, and return how many."""
        return self._delete(lambda items: items.positions, "clear")

    def sweep(self) -> int:
        """Remove expired entries from the file, and return how many."""
        count = len(self._file.read_strictly().expired(self.clock()))
        if count:
            self._commit(lambda items, now: {}, "expiry")
        return count

    def parse(self, key: str, text: str) -> Any:
        """Parse typed text as a value for `key`: as JSON if it is JSON, and otherwise as text."""
        return typed_value(text)

    def revise(self, address: Address, change: Callable[[Raw], Raw]) -> None:
        """Save `change(item)`, for editors that work on an item as the file has it.

        `change` gets a copy, and must leave its key and scope as they are.
        """

        def edits(items: Items, now: datetime) -> Edits:
            old = self._writable(items, address, now)
            row: Raw = json_value(change(deepcopy(old)))
            if self.shape.is_key_value:
                put(row, "value", self._checked(address[0], pick(row, "value")))
            else:
                key_field = key_in(old, self.shape.key_field)
                row = {key_field: None} | self._checked(address[0], row)
                row[key_field] = old[key_field]
            rows.touch(row, self.shape, items.last_row(), now)
            return {address: self._valid_row(row)}

        self._commit(edits, f"set {address[0]}")

    def _indexed(self, root: Any) -> Items:
        prepared = self._prepared
        return prepared if prepared and prepared.layout.root is root else Items(root, self.shape)

    def _address(self, key: str, scope: Mapping[str, Any]) -> Address:
        if not isinstance(key, str) or not key:
            raise InvalidValueError("a key must be text, and not empty", "Give a key.", self.path)
        return well_formed(key), self._scope(scope)

    def _scope(self, given: Mapping[str, Any]) -> Scope:
        if not given:
            return NO_SCOPE
        if unknown := given.keys() - set(SCOPE_FIELDS):
            raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
        scope = scope_of(given)
        if scope != NO_SCOPE and not self.shape.is_key_value:
            raise InvalidValueError(f"{self.name} has no scopes", "Give only the id.", self.path)
        return scope

    def _typed(self, items: Items, address: Address, row: Raw) -> Item:
        """Convert an item to its type.

        A bad field gives a warning, and the other fields are kept.
        """
        expiry = items.expiries.get(address)
        try:
            return self._entry(row, expiry)
        except ShapeError as error:
            location = (*items.layout.location(items.positions[address]), *error.location)
            self._folder.warn(self._file.broken_at(str(error), location))
        fields = self._fields(row, expiry)
        while True:
            try:
                return self.model.interpret(fields)
            except ShapeError as error:
                bad = folded(str(error.location[0]))
                readable = {name: value for name, value in fields.items() if folded(name) != bad}
                bare = {name: fields[name] for name in ("key", "value", "expires_at")}
                fields = readable if len(readable) < len(fields) else bare

    def _entry(
        self, row: Raw, expiry: datetime | None = None, location: tuple[str | int, ...] = ()
    ) -> Item:
        return self.model.interpret(self._fields(row, expiry), location)

    def _fields(self, row: Raw, expiry: datetime | None) -> Raw:
        # The caller gets a copy, so that changing it cannot change the cache.
        own: Raw = in_texts(row, str)  # Many times faster than `deepcopy`.
        key = str(whole(own.pop(key_in(row, self.shape.key_field))))
        fields = dict(own)
        for holder, names in self.model.nested.items():
            if pick(own, holder):
                fields |= {key_in(own, name): inner_or_outer(own, name, holder) for name in names}
        value = pick(own, "value") if self.shape.is_key_value else own
        return fields | {"key": key, "value": value, "expires_at": expiry}

    def _checked(self, key: str, value: Any) -> Any:
        """Return the value to save under `key`, or raise if it is not valid."""
        if not self.shape.is_key_value and not isinstance(value, dict):
            fix = 'Give an object, as in {"name": "..."}.'
            raise InvalidValueError(f"an item of {self.name} is a set of fields", fix, self.path)
        return value

    def _first_fields(self, key: str) -> Raw:
        """Return the fields that a new item starts with."""
        return {}

    def _write(
        self,
        values: Mapping[Address, Any],
        ttl: float | None,
        tags: Iterable[str] | None,
        doomed: Iterable[Address] = (),
    ) -> None:
        plain = {at: self._checked(at[0], json_value(value)) for at, value in values.items()}
        labels = {} if tags is None else {"tags": json_value(_listed(tags)) or None}

        def edits(items: Items, now: datetime) -> Edits:
            like, changes = items.last_row(), self._deletions(items, doomed, now)
            lifetime = rows.lifetime(ttl, now) if self.shape.is_key_value or ttl is not None else {}
            for address, value in plain.items():
                row = dict(self._writable(items, address, now))
                fields = {"value": value} if self.shape.is_key_value else value
                key_field = key_in(row, self.shape.key_field)
                for name, field in fields.items():
                    if key_in(row, name) != key_field:
                        put(row, name, field)
                rows.touch(row, self.shape, like, now)
                rows.put_metadata(row, lifetime | labels, self.shape)
                changes[address] = self._valid_row(row)
            return changes

        only = next(iter(plain))[0] if len(plain) == 1 and not doomed else None
        self._commit(edits, f"set {only}" if only else "batch")

    def _delete(self, choose: Callable[[Items], Iterable[Address]], note: str) -> int:
        return len(
            self._commit(lambda items, now: self._deletions(items, choose(items), now), note)
        )

    def _deletions(
        self, items: Items, addresses: Iterable[Address], now: datetime
    ) -> dict[Address, Raw | None]:
        present = [address for address in addresses if items.row(address, now) is not None]
        for address in present:
            self._writable(items, address, now)
        return dict.fromkeys(present)

    def _commit(self, edits: Callable[[Items, datetime], Edits], note: str) -> Edits:
        """Save the edits that `edits` makes of the current items, and return them.

        Expired items go.
        """
        made: list[Edits] = []

        def change(root: Any, items: Items) -> Any:
            now = self.clock()
            made.append(edits(items, now))
            with refusing_bad_shape(self.path):
                after = items.changed({**dict.fromkeys(items.expired(now)), **made[-1]})
            self._prepared = after
            return root if after is items else after.layout.root

        self._file.transform(change, note)
        return made[-1]

    def _writable(self, items: Items, address: Address, now: datetime) -> Raw:
        """Return the item at `address`, or a new one."""
        row = items.row(address, now)
        if row is None:
            blank = rows.new_row(address, self.shape, items.last_row(), now)
            return blank | self._first_fields(address[0])
        if rows.is_read_only(row):
            fix = "To change it, first remove `readonly` from it in the file."
            raise ReadOnlyError(f"{address[0]!r} is read-only", fix, self.path)
        return row

    def _valid_row(self, row: Raw) -> Raw:
        with refusing_bad_shape(self.path):
            self._entry(row)
        return row


def _listed(words: Iterable[str]) -> list[str]:
    return [words] if isinstance(words, str) else list(words)
