"""Read `pinned.json` without pydantic, which takes longer to import than a search to run."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from mindpane_store.errors import StoreError
from mindpane_store.lenient import pick
from mindpane_store.names import existing_spelling

if TYPE_CHECKING:
    from mindpane_store.store import Store


def pin_order(store: Store, kind: str = "session") -> list[str]:
    """The same as `store.pins.ids(kind)`, which it falls back on if the file is unusual."""
    path = existing_spelling(store.data_dir, "pinned.json")
    try:
        if (data := store.data_folder.read(path)) is None:
            return []
        from mindpane_store.collections.items import Items, Shape
        from mindpane_store.files.json_parse import loads

        items = Items(loads(data, path), Shape("id", has_times=False))
        pins = [(key, items.rows[index]) for (key, _), index in items.positions.items()]
        pins.sort(key=lambda pin: _position(pin[1]))
        if not items.expiries:
            return [key for key, row in pins if pick(row, "type") == kind]
    except (StoreError, ValueError, TypeError):
        pass
    return store.pins.ids(kind)


def _position(row: dict[str, Any]) -> float:
    return float(pick(row, "position", "sortOrder") or 0)
