"""One file in the account of what an agent loads."""

from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple

from mindpane_store.files.approvals import Trust
from mindpane_store.text.size import estimate_tokens

USER, PROJECT = "user", "project"


class State(Enum):
    LOADED = auto()
    ON_DEMAND = auto()
    SAME = auto()  # Loaded under another name.
    EMPTY = auto()
    OVER_LIMIT = auto()
    TOO_DEEP = auto()
    SHADOWED = auto()
    OFF = auto()  # Switched off by a setting, or not yet approved in the agent.
    BROKEN = auto()
    UNREADABLE = auto()
    UNTRUSTED = auto()


class Owner(NamedTuple):
    """The scope that a file belongs to. A link or import that leaves `boundary` needs trust."""

    scope: str
    boundary: Path | None = None


class LoadedFile(NamedTuple):
    """A file that an agent meets. `text` is what it is given, and `cut_at` the first lost line."""

    path: Path
    state: State
    why: str
    role: str
    owner: Owner
    depth: int = 0
    importer: tuple[Path, int] | None = None
    text: str = ""
    cut_at: int | None = None
    limit: str = ""
    trust: Trust | None = None

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.text)

    def as_json(self) -> dict[str, Any]:
        about = {"path": self.path, "why": self.why, "role": self.role, "scope": self.owner.scope}
        about["imported_by"] = self.importer[0] if self.importer else None
        if self.state is not State.LOADED:
            return about | {"reason": self.state.name.lower()}
        cut = {"truncated": self.cut_at is not None, "cut_at_line": self.cut_at}
        return about | {"tokens": self.tokens, **cut, "text": self.text}
