"""`designs.json`: saved designs, of which a newer one may replace an older."""

from __future__ import annotations

from typing import Any

from mindpane_store.collections.collection import Collection
from mindpane_store.collections.entry import Entry
from mindpane_store.collections.rows import Shape
from mindpane_store.files.folder import Folder
from mindpane_store.records import Flag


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
        """Those that are neither deprecated nor replaced by one that is in use."""
        designs = self.all()
        successors = _successors(designs)
        return [
            design
            for design in designs
            if _latest(design, successors) is design
            and (tag is None or tag in design.tags)
            and category in (None, design.category)
        ]

    def latest(self, key: str) -> Design | None:
        """The design to use in place of `key`: the last in its line that is not deprecated."""
        design = self.get(key)
        return design and _latest(design, _successors(self.all()))


def _successors(designs: list[Design]) -> dict[str, Design]:
    """By the id that each replaces. Of two rivals, a deprecated one loses, and then the earlier."""
    ranked = sorted(designs, key=lambda design: not design.deprecated)
    return {design.replaces: design for design in ranked if design.replaces}


def _latest(design: Design, successors: dict[str, Design]) -> Design | None:
    line = {design.key: design}
    while following := successors.get(design.key):
        if following.key in line:  # A loop has no newest member.
            line = dict(list(line.items())[:1])
            break
        design = line[following.key] = following
    return next((design for design in reversed(line.values()) if not design.deprecated), None)
