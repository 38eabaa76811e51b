"""What ties one agent's files to a project's folder."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from mindpane_store.files.project_roots import ProjectFolders
from mindpane_store.model.identity import Identity
from mindpane_store.model.projects.addresses import Keys
from mindpane_store.model.projects.arrival import Arrival
from mindpane_store.model.projects.item import Item
from mindpane_store.model.projects.relocation import Relocation


class Binding:
    """A subclass overrides what its agent needs.

    `homes` are the agent's session folders, the usual one first. `copies` has our kept copies of
    their logs, under the same names with `.zst` added.
    """

    configs: Sequence[str] = ()  # Files in a home whose keys or values name a project's folder.
    project_configs: Sequence[str] = ()  # The same, in the project's own folder.
    addresses: Sequence[Keys] = ()  # The fields of a log's records that hold a path.

    # For each kind of item, the pattern of its names, with its session's id as the group `id`.
    # No other file is packed or unpacked.
    travelling: Mapping[str, str] = {}
    ids: Sequence[Keys] = ()  # The fields that hold a session's id.
    approvals: Mapping[Keys, Any] = {}  # The fields that allow something, with their safe values.
    pointer: tuple[Keys, Keys] | None = None  # A header's fields for another log and an offset.

    def __init__(self, agent: Identity, homes: Sequence[Path], copies: Path) -> None:
        self.agent, self.homes, self.copies = agent, homes, copies

    def move_sessions(self, plan: Relocation) -> bool:
        """Add the sessions and the memory to the plan. Return False if they have to stay."""
        return False

    def move_settings(self, plan: Relocation) -> None:
        """Add the settings, the trust and the prompt history to the plan."""
        for home in dict.fromkeys([self.agent.folder, *self.homes]):
            for name in self.configs:
                plan.rekey(home / name)

    def items(self, folders: ProjectFolders, homes: Sequence[Path]) -> Iterable[Item]:
        """Yield the files that these homes hold for the folders. It may yield too many."""
        return ()

    def directory_for(self, folder: str, plan: Arrival) -> Path:
        """Return where the items of a folder go."""
        return self.homes[0]

    def kind_of(self, name: str) -> str | None:
        """Return the kind of item that has this name, or None if it may not travel."""
        return next(
            (kind for kind, form in self.travelling.items() if re.fullmatch(form, name)), None
        )

    def session_of(self, item: Item) -> str:
        match = re.fullmatch(self.travelling[self.kind_of(item.name) or ""], item.name)
        return match["id"] if match else ""

    def renamed(self, name: str, old: str, new: str) -> str:
        """Return an item's name once a session has another id."""
        return name.replace(old, new)

    def give_title(self, log: Path, title: str, plan: Arrival) -> None:
        """Add the title of an arriving item to the plan, unless its session has one here."""

    def unpack_rows(self, items: Sequence[Item], plan: Arrival) -> bool:
        """Add sessions that go into a database to the plan. Return False if they are logs."""
        return False

    def set_up(self, project: str) -> None:
        """Have the agent make what `unpack_rows` needs."""
