"""What ties one agent's files to a project's folder."""

from collections.abc import Sequence
from pathlib import Path

from mindpane_store.model.identity import Identity
from mindpane_store.model.projects.addresses import Keys
from mindpane_store.model.projects.relocation import Relocation


class Binding:
    """A subclass overrides what its agent needs.

    `homes` are the agent's session folders, the usual one first. `copies` has our kept copies of
    their logs, under the same names with `.zst` added.
    """

    configs: Sequence[str] = ()  # Files in a home whose keys or values name a project's folder.
    addresses: Sequence[Keys] = ()  # The fields of a log's records that hold a path.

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
