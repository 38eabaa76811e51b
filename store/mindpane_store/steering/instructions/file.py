"""One row of the list of every agent's files."""

from collections.abc import Sequence
from typing import Any, NamedTuple


class InstructionFile(NamedTuple):
    """An instruction file. `target` is its real path. It is shared when its `source` is."""

    path: str
    agents: list[str]
    scope: str
    role: str
    project: str | None
    tokens: int
    target: str
    trust: Sequence[str] | None  # What the user must grant before it is read.
    source: str

    @property
    def trusted(self) -> bool:
        return not self.trust

    def as_json(self) -> dict[str, Any]:
        fields = self._asdict()
        del fields["trust"]
        return fields | {"trusted": self.trusted}
