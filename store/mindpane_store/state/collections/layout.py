"""The layouts of a collection file: a list or a map by key, bare or under `items`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from typing import Any

from mindpane_store.state.collections.rows import CREATED, UPDATED, Raw, Shape
from mindpane_store.text.keys import folded, key_in, pick
from mindpane_store.text.parsing.shapes import ShapeError

# A map of bare values has no room for these fields, and can do without them.
_INCIDENTAL = {"key", "value", "group", CREATED, UPDATED}


class Layout:
    def __init__(self, root: Any, shape: Shape) -> None:
        self.root, self._shape = root, shape
        self._outer = {"items": []} if root == {} else root
        wrapper = key_in(self._outer, "items") if isinstance(root, dict) else None
        self._within: tuple[str, ...] = (wrapper,) if wrapper and wrapper in self._outer else ()
        self._body: Any = self._outer[wrapper] if self._within else root
        if self._body is None and self._within:
            self._body = []
        if not isinstance(self._body, list | dict):
            raise ShapeError('expected {"items": [...]}', self._within)
        self.is_map = isinstance(self._body, dict)
        self._names: list[str] = list(self._body) if self.is_map else []
        self.rows = self._rows()

    def location(self, index: int) -> tuple[str | int, ...]:
        return (*self._within, self._names[index] if self.is_map else index)

    def edited(
        self, replaced: Mapping[int, Raw], added: Sequence[Raw], dropped: Set[int]
    ) -> Layout:
        """Return the layout with these changes. Untouched items are shared, not copied."""
        body: Any = self._body.copy()
        for index, row in replaced.items():
            if self.is_map:
                body[self._names[index]] = self._member(self._names[index], row)
            else:
                body[index] = row
        for index in sorted(dropped, reverse=True):
            del body[self._names[index] if self.is_map else index]
        for row in added:
            if self.is_map:
                name = self._free_name(str(pick(row, self._shape.key_field)), body)
                body[name] = self._member(name, row)
            else:
                body.append(row)
        return Layout(self._outer | {self._within[0]: body} if self._within else body, self._shape)

    def _rows(self) -> list[Raw]:
        return [self._row(*pair) for pair in self._body.items()] if self.is_map else self._body

    def _free_name(self, name: str, body: Raw) -> str:
        # Scoped items share a key, and a member called `items` would read as the wrapper.
        free, copy = name, 1
        while free in body or (not self._within and folded(free) == "items"):
            free = f"{name}~{(copy := copy + 1)}"
        return free

    def _is_item(self, member: Any) -> bool:
        return isinstance(member, dict) and (
            not self._shape.is_key_value or key_in(member, "value") in member
        )

    def _row(self, name: str, member: Any) -> Any:
        if self._is_item(member):
            key_field = key_in(member, self._shape.key_field)
            return {key_field: name} | member
        return {"key": name, "value": member} if self._shape.is_key_value else member

    def _member(self, name: str, row: Raw) -> Any:
        key_field = key_in(row, self._shape.key_field)
        like = self._body.get(name, next(iter(self._body.values()), {"value": None}))
        if name != str(row[key_field]) or (self._is_item(like) and key_field in like):
            return row
        bare = self._shape.is_key_value and row.keys() <= _INCIDENTAL and not self._is_item(like)
        if bare and not self._is_item(row.get("value")):
            return row.get("value")
        return {field: value for field, value in row.items() if field != key_field}
