"""The table of extensions against agents, made of plain values so that it can be cached."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

from mindpane_store.steering.extensions.history import Tally
from mindpane_store.steering.extensions.uses import Use


class Cell(NamedTuple):
    """One extension in one agent. Its texts have their secrets masked.

    `identity` is equal for one file that several agents read, and `digest` for equal content.
    `names` are those under which its uses are logged; none if the logs cannot show them.
    """

    kind: str
    name: str
    agent: str
    scope: str
    path: str
    identity: str
    digest: str
    description: str
    plugin: str
    off: str
    problem: str
    cut: str
    tokens: int | None
    command: str
    event: str
    is_ours: bool
    names: list[str]

    @property
    def origin(self) -> str:
        """Say who brought it, if that is not the user."""
        if self.is_ours:
            return "mindpane's own"
        if self.plugin:
            return f"from the plugin {self.plugin}"
        return {"project": "from this repository", "managed": "from your organisation"}.get(
            self.scope, ""
        )


class Row(NamedTuple):
    """One extension, with a cell for each agent that reads it. `use` is None if it is unknown."""

    cells: list[Cell]
    use: Use | None
    differs: bool  # Another agent has a copy of this name, with other content.

    @property
    def first(self) -> Cell:
        return self.cells[0]

    @property
    def tokens(self) -> int | None:
        return max((cell.tokens for cell in self.cells if cell.tokens is not None), default=None)

    def of(self, agent: str) -> Cell | None:
        return next((cell for cell in self.cells if cell.agent == agent), None)

    def as_json(self) -> dict[str, Any]:
        first, last = self.first, self.use and self.use.last
        return {
            **{key: getattr(first, key) for key in ("kind", "name", "scope", "path")},
            "agents": [cell.agent for cell in self.cells],
            "enabled": any(not cell.off for cell in self.cells),
            "tokens": self.tokens,
            "uses": self.use.recent if self.use else None,
            "last_used": datetime.fromtimestamp(last, UTC) if last else None,
            "off": {cell.agent: cell.off for cell in self.cells if cell.off},
            "problem": next((cell.problem for cell in self.cells if cell.problem), None),
            "differs": self.differs,
            **{key: getattr(first, key) or None for key in ("plugin", "event", "command")},
            "origin": first.origin or None,
        }


def use_of(cell: Cell, tallies: Mapping[str, Tally]) -> Use | None:
    tally = tallies.get(cell.agent)
    return (
        tally.of(cell.kind, cell.names, cell.scope == "project") if tally and cell.names else None
    )


def rows_of(cells: Iterable[Cell], tallies: Mapping[str, Tally]) -> list[Row]:
    """Group cells into rows. A plugin's uses are those of all that it brings."""
    groups: dict[str, list[Cell]] = {}
    uses: dict[tuple[str, str], Use] = {}  # By identity or plugin, and agent.
    copies: dict[tuple[str, str], set[tuple[str, str]]] = {}
    for cell in cells:
        groups.setdefault(cell.identity, []).append(cell)
        copies.setdefault(cell[:2], set()).add((cell.agent, cell.digest))
        if use := use_of(cell, tallies):
            for key in ((cell.identity, cell.agent), (cell.plugin, cell.agent)):
                uses[key] = use.plus(uses.get(key, Use()))
    rows = []
    for identity, group in groups.items():
        first, total = group[0], None
        for cell in group:
            if use := uses.get((cell.name if cell.kind == "plugin" else identity, cell.agent)):
                total = use.plus(total or Use())
        readers = {cell.agent for cell in group}
        differs = first.kind in ("skill", "subagent", "command") and any(
            agent not in readers and digest != first.digest for agent, digest in copies[first[:2]]
        )
        rows.append(Row(group, total, differs))
    return rows
