"""The collections as tables."""

from datetime import datetime
from typing import Any, Generic, TypeVar, cast

from mindpane_store.errors import StoreError
from mindpane_store.files.folder import Folder
from mindpane_store.state.collections import rows
from mindpane_store.state.collections.collection import Collection
from mindpane_store.state.collections.designs import Designs
from mindpane_store.state.collections.pins import Pins
from mindpane_store.state.collections.rows import NO_SCOPE, Address, Raw
from mindpane_store.state.config.known_settings import KNOWN
from mindpane_store.state.config.settings import Settings
from mindpane_store.state.tables.table import Table, TableRow
from mindpane_store.text.keys import key_in, pick, put

Items = TypeVar("Items", bound=Collection[Any])


class CollectionTable(Table, Generic[Items]):
    def __init__(self, folder: Folder, collection: Items) -> None:
        super().__init__(folder, collection.name, collection.path)
        self.collection, self._shape = collection, collection.shape
        self.has_lifetimes = self._shape.is_key_value and not isinstance(collection, Settings)
        self.model = None if self._shape.is_key_value else collection.model

    def rows(self) -> list[TableRow]:
        return [self._row(*stored) for stored in self.collection.stored()]

    def problem(self) -> StoreError | None:
        return self.collection.problem()

    def parse(self, key: str, text: str) -> Any:
        return self.collection.parse(key, text)

    def delete(self, row: TableRow) -> None:
        key, scope = cast(Address, row.id)
        self.collection.delete(key, **rows.scope_fields(scope))

    def _row(self, address: Address, item: Raw, expiry: datetime | None) -> TableRow:
        key_field = key_in(item, self._shape.key_field)
        fields = {name: value for name, value in item.items() if name != key_field}
        tags = rows.inner_or_outer(item, "tags") or []
        return TableRow(
            address,
            address[0],
            pick(item, "value") if self._shape.is_key_value else fields,
            scope=rows.scope_label(address[1]),
            tags=tuple(map(str, tags if isinstance(tags, list) else [tags])),
            expires_at=expiry,
            locked=rows.is_read_only(item),
        )

    def _put(self, row: TableRow | None, key: str, value: Any, metadata: dict[str, Any]) -> None:
        if row is None:
            self.collection.set(key, value, **metadata)
            return
        labels = {"tags": list(metadata["tags"]) or None} if "tags" in metadata else {}
        if "ttl" in metadata:
            labels |= rows.lifetime(metadata["ttl"], self.collection.clock())

        def change(item: Raw) -> Raw:
            if not self._shape.is_key_value:
                return cast(Raw, value)
            put(item, "value", value)
            rows.put_metadata(item, labels, self._shape)
            return item

        self.collection.revise(cast(Address, row.id), change)


class SettingsTable(CollectionTable[Settings]):
    """The settings as a table. Unset ones are rows too, and deleting one restores its default."""

    def rows(self) -> list[TableRow]:
        saved, found = {row.id: row for row in super().rows()}, []
        for setting in self.collection.in_force():
            address = setting.key, NO_SCOPE
            row = saved.pop(
                address, TableRow(address, setting.key, setting.default, is_saved=False)
            )
            note = "" if row.is_saved else "default"
            if setting.origin not in ("file", "default"):
                note = f"overridden by ${setting.origin}"
            known = KNOWN.get(setting.key)
            row = row._replace(note=note, help=setting.help, tags=(setting.group,))
            found.append(row._replace(type=known.type if known else None))
        return [*found, *saved.values()]


class PinsTable(CollectionTable[Pins]):
    def rows(self) -> list[TableRow]:
        found = {row.key: row for row in super().rows()}
        pins = (pin for pin in self.collection.all() if pin.key in found)
        return [found[pin.key]._replace(note=f"{pin.type} {pin.name}".strip()) for pin in pins]

    def _put(self, row: TableRow | None, key: str, value: Any, metadata: dict[str, Any]) -> None:
        if row is None and isinstance(value, dict):
            value = self.collection.last_place() | value
        super()._put(row, key, value, metadata)


class DesignsTable(CollectionTable[Designs]):
    def rows(self) -> list[TableRow]:
        notes = {
            key: "" if latest == key else f"replaced by {latest}" if latest else "deprecated"
            for key, latest in self.collection.latest_ids().items()
        }
        return [row._replace(note=notes.get(row.key, "")) for row in super().rows()]
