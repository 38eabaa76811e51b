"""All of a store's tables, in the order in which they are listed."""

from collections.abc import Iterable
from typing import Any

from mindpane_store.errors import NotFoundError
from mindpane_store.files.folder import Folder
from mindpane_store.state.collections.collection import Collection
from mindpane_store.state.collections.designs import Designs
from mindpane_store.state.collections.pins import Pins
from mindpane_store.state.config.settings import Settings
from mindpane_store.state.external.files import FILE_NAMES, RecordMap, StateFiles
from mindpane_store.state.schedule.scheduler import Scheduler
from mindpane_store.state.tables.of_collections import (
    CollectionTable,
    DesignsTable,
    PinsTable,
    SettingsTable,
)
from mindpane_store.state.tables.of_state_files import ConfigTable, RecordsTable, ScheduleTable
from mindpane_store.state.tables.table import Table
from mindpane_store.text.keys import folded

_SPECIAL: dict[type, type[CollectionTable[Any]]] = {
    Settings: SettingsTable,
    Pins: PinsTable,
    Designs: DesignsTable,
}


class Tables(dict[str, Table]):
    """The tables, by short name. `named` also accepts either name of a table's file."""

    def __init__(
        self,
        folder: Folder,
        collections: Iterable[Collection[Any]],
        scheduler: Scheduler,
        state: StateFiles,
    ) -> None:
        for items in collections:
            self[items.name] = _SPECIAL.get(type(items), CollectionTable)(folder, items)
        self["scheduler"] = ScheduleTable(folder, scheduler)
        for name, file in state.all().items():
            if isinstance(file, RecordMap):
                self[name] = RecordsTable(folder, name, file)
            else:
                self[name] = ConfigTable(folder, name, file)

    def named(self, name: str) -> Table:
        for short, table in self.items():
            if _stem(name) in map(_stem, (short, *FILE_NAMES.get(short, ()))):
                return table
        raise NotFoundError(f"there is no state file {name!r}", f"Use one of {', '.join(self)}.")


def _stem(name: str) -> str:
    return folded(name).removesuffix(".json")
