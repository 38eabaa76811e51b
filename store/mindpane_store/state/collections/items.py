"""One version of a collection file, indexed by key and scope."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from copy import copy
from datetime import UTC, datetime
from typing import Any

from mindpane_store.state.collections.layout import Layout
from mindpane_store.state.collections.rows import (
    NO_SCOPE,
    Address,
    Raw,
    Shape,
    expiry_of,
    scope_of,
    spelling,
    whole,
)
from mindpane_store.text.parsing.shapes import ShapeError

Edits = Mapping[Address, Raw | None]

_NEVER = datetime.max.replace(tzinfo=UTC)
_BLANK: Address = ("", ("", "", ""))  # The address of a null in the list. No real item has it.


class Items:
    """An immutable index of a file's items. If two share an address, the last counts."""

    def __init__(self, root: Any, shape: Shape) -> None:
        self.layout, self._shape = Layout(root, shape), shape
        self.expiries: dict[Address, datetime] = {}
        self._addresses = [self._index(index, row) for index, row in enumerate(self.layout.rows)]
        self._renumber()

    def row(self, address: Address, now: datetime) -> Raw | None:
        """Return the item at an address, or None if it is missing or has expired."""
        index = self.positions.get(address)
        if index is None or self.expiries.get(address, _NEVER) <= now:
            return None
        return self.layout.rows[index]

    def living(self, now: datetime) -> Iterator[tuple[Address, Raw]]:
        expired, rows = set(self.expired(now)), self.layout.rows
        return ((at, rows[index]) for at, index in self.positions.items() if at not in expired)

    def expired(self, now: datetime) -> list[Address]:
        if now < self._none_expires_before:
            return []
        return [address for address, expiry in self.expiries.items() if expiry <= now]

    def last_row(self) -> Raw:
        return next(filter(None, reversed(self.layout.rows)), {})

    def changed(self, edits: Edits) -> Items:
        """Return the items after these edits; None deletes.

        Only changed items are indexed again.
        """
        if not edits:
            return self
        saved = {address: row for address, row in edits.items() if row is not None}
        gone = edits.keys() - saved.keys()
        added = [address for address in saved if address not in self.positions]
        layout = self.layout.edited(
            {self.positions[at]: row for at, row in saved.items() if at in self.positions},
            [saved[address] for address in added],
            {i for i, at in enumerate(self._addresses) if at in gone} if gone else set(),
        )
        if layout.is_map:
            return Items(layout.root, self._shape)
        after = copy(self)
        after.layout, after.expiries = layout, self.expiries.copy()
        if gone:
            for address in gone:
                after.expiries.pop(address, None)
            after._addresses = [at for at in self._addresses if at not in gone] + added
            after._renumber()
        elif added:
            after._addresses = self._addresses + added
            numbered = enumerate(added, len(self._addresses))
            after.positions = self.positions | {address: index for index, address in numbered}
        for address, row in saved.items():
            after._index(after.positions[address], row)
            expiry = after.expiries.get(address, _NEVER)
            after._none_expires_before = min(after._none_expires_before, expiry)
        return after

    def _renumber(self) -> None:
        self.positions = dict(zip(self._addresses, range(len(self._addresses)), strict=True))
        self.positions.pop(_BLANK, None)
        self._none_expires_before = min(self.expiries.values(), default=_NEVER)

    def _index(self, index: int, row: Any) -> Address:
        """Check an item, note when it expires, and return its address."""
        if row is None:
            return _BLANK
        names = spelling(tuple(row) if isinstance(row, dict) else (), self._shape.key_field)
        key = whole(row.get(names.key)) if isinstance(row, dict) else None
        if not isinstance(key, str | int):
            problem = f'expected an object with "{self._shape.key_field}"'
            raise ShapeError(problem, self.layout.location(index))
        address = str(key), scope_of(row) if names.is_scoped else NO_SCOPE
        try:
            expiry = expiry_of(row) if names.may_expire else None
        except (ValueError, TypeError, OverflowError) as error:
            raise ShapeError(f"bad expiry: {error}", self.layout.location(index)) from None
        if expiry:
            self.expiries[address] = expiry
        elif self.expiries:
            self.expiries.pop(address, None)
        return address
