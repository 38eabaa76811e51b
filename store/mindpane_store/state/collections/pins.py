"""`pinned.json`: things that come first, in an order of the user's choosing."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import AliasChoices, Field

from mindpane_store.errors import NotFoundError
from mindpane_store.files.folder import Folder
from mindpane_store.state.collections.collection import Collection, ScopePart
from mindpane_store.state.collections.entry import Entry
from mindpane_store.state.collections.rows import CREATED, Shape
from mindpane_store.text.keys import key_in, pick
from mindpane_store.text.parsing.records import ANY_CASE, Number


class Pin(Entry):
    type: Annotated[str, ANY_CASE] = ""
    data: dict[str, Any] = {}
    position: Number = Field(0, validation_alias=AliasChoices("position", "sortOrder"))

    @property
    def name(self) -> str:
        return str(self.data.get("name") or pick(self.value, "name") or self.key)


class Pins(Collection[Pin]):
    """The pins. A session is pinned by its id, and a note by the id that search gives it."""

    def __init__(self, folder: Folder) -> None:
        super().__init__(folder, "pinned", Pin, Shape("id", times=(CREATED,)))

    def by_prefix(self, prefix: str, **scope: ScopePart) -> list[Pin]:
        return sorted(super().by_prefix(prefix, **scope), key=lambda pin: pin.position)

    def ids(self, kind: str) -> list[str]:
        """Return the pinned ids of one type, in order.

        A broken file gives a warning and no pins.
        """
        with self._folder.warn_on_failure():
            return [pin.key for pin in self.all() if pin.type == kind]
        return []

    def pin(self, kind: str, key: str, name: str = "") -> None:
        with self._folder.lock():
            if self.get(key) is None:
                self.set(key, {"type": kind, "data": {"name": name or key}} | self.last_place())

    def last_place(self) -> dict[str, int]:
        """Return the field that puts a new pin after all the others."""
        last = self.all()[-1:]
        name = key_in(last[0].value if last else {}, "position", "sortOrder")
        return {name: int(last[0].position) + 1 if last else 0}

    def reorder(self, keys: Sequence[str]) -> None:
        """Put these pins first, in this order. The others follow as they were."""
        with self._folder.lock():
            pins = {pin.key: pin for pin in self.all()}
            if unknown := [key for key in keys if key not in pins]:
                raise NotFoundError(f"{unknown[0]!r} is not pinned", "Pin it first.", self.path)
            order = dict.fromkeys([*keys, *pins])
            fields = {key: key_in(pins[key].value, "position", "sortOrder") for key in order}
            self.batch_write({key: {fields[key]: position} for position, key in enumerate(order)})

    def move(self, key: str, steps: int) -> None:
        """Move a pin later in the order, or earlier if `steps` is negative."""
        with self._folder.lock():
            order = [pin.key for pin in self.all()]
            place = max(0, order.index(key) + steps) if key in order else 0
            others = [other for other in order if other != key]
            self.reorder([*others[:place], key, *others[place:]])
