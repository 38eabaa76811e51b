"""Read a collection: entries are cached and typed, and expired ones are left out."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any, Generic, TypeVar

from mindpane_store.errors import InvalidValueError, StoreError
from mindpane_store.files.folder import Folder
from mindpane_store.files.json_file import JsonFile
from mindpane_store.files.names import existing_spelling
from mindpane_store.state.collections.entry import Entry
from mindpane_store.state.collections.items import Items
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
from mindpane_store.text.keys import folded, key_in, pick
from mindpane_store.text.parsing.shapes import ShapeError
from mindpane_store.text.unicode import well_formed

Item = TypeVar("Item", bound=Entry)
ScopePart = str | int | None


class CollectionReader(Generic[Item]):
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
        own: Raw = _copied(row)
        key = str(whole(own.pop(key_in(row, self.shape.key_field))))
        fields = dict(own)
        for holder, names in self.model.nested.items():
            if pick(own, holder):
                fields |= {key_in(own, name): inner_or_outer(own, name, holder) for name in names}
        value = pick(own, "value") if self.shape.is_key_value else own
        return fields | {"key": key, "value": value, "expires_at": expiry}


def _copied(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _copied(item) for key, item in value.items()}
    return [_copied(item) for item in value] if isinstance(value, list) else value
