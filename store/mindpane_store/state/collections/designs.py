"""`designs.json`: saved designs, of which a newer one may replace an older."""

from typing import Any

from mindpane_store.files.folder import Folder
from mindpane_store.state.collections.collection import Collection
from mindpane_store.state.collections.entry import Entry
from mindpane_store.state.collections.rows import Shape
from mindpane_store.text.parsing.records import Flag


class Design(Entry):
    nested = {"metadata": ("ttl", "tags", "version", "deprecated", "replaces")}

    name: str = ""
    content: Any = None
    author: str = ""
    version: str = ""
    deprecated: Flag = False
    replaces: str = ""


class Designs(Collection[Design]):
    def __init__(self, folder: Folder) -> None:
        super().__init__(folder, "designs", Design, Shape("id"))

    def by_category(self, category: str) -> list[Design]:
        return [design for design in self.all() if design.category == category]

    def active(self, *, tag: str | None = None, category: str | None = None) -> list[Design]:
        """Return the designs that are neither deprecated nor replaced by one that is in use."""
        latest = self.latest_ids()
        return [
            design
            for design in self.all()
            if latest.get(design.key) == design.key
            and (tag is None or tag in design.tags)
            and category in (None, design.category)
        ]

    def latest(self, key: str) -> Design | None:
        """Return the newest successor of a design that is not deprecated."""
        found = self.latest_ids().get(key)
        return self.get(found) if found else None

    def latest_ids(self) -> dict[str, str | None]:
        designs = self.all()
        successors = _successors(designs)
        return {design.key: _latest(design, successors) for design in designs}


def _successors(designs: list[Design]) -> dict[str, Design]:
    """Map each id to the design that replaces it. A later one wins, unless it is deprecated."""
    ranked = sorted(designs, key=lambda design: not design.deprecated)
    return {design.replaces: design for design in ranked if design.replaces}


def _latest(design: Design, successors: dict[str, Design]) -> str | None:
    line, last = {design.key: design}, design
    while following := successors.get(last.key):
        if following.key in line:  # A loop has no newest member.
            return None if design.deprecated else design.key
        last = line[following.key] = following
    return next((key for key in reversed(line) if not line[key].deprecated), None)
