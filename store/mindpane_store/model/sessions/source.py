"""The interface through which the catalogue reads any agent's sessions."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Protocol

from mindpane_store.errors import StoreError
from mindpane_store.files.fingerprints import Changes, Fingerprints, compare
from mindpane_store.model.sessions.message import Message


@dataclass
class Transcript:
    """One read of one session. `messages` may be a stream that fills in the rest as it goes.

    `start` is the place of the first of `messages`, which replace any that were read from that
    place on. All other fields describe the whole session. Times are Unix seconds. `cursor` is any
    JSON value from which a later read can go on.
    """

    id: str
    path: str
    messages: Iterable[Message] = ()
    start: int = 0
    cursor: Any = None
    title: str = ""
    model: str = ""
    project: str = ""
    agent: str = ""
    status: str = ""
    parent: str | None = None
    pinned: bool = False
    archived: bool = False
    created_at: float | None = None
    updated_at: float | None = None
    problems: list[str] = field(default_factory=list)
    unknown_records: int = 0
    branch: str = ""  # The git branch.


class SessionSource(Protocol):
    """The sessions in one folder of one agent. A subclass gets these defaults.

    A session has an address: any text that the source can find it by. A source never writes.
    """

    title: ClassVar[str] = ""  # An `Agent` sets this to its own title.
    # The usual folder and the variable that moves it, if sessions are not in the agent's home.
    default_folder: ClassVar[str | None] = None
    home_variable: ClassVar[str] = ""
    other_folders: ClassVar[tuple[str, ...]] = ()  # From ~, a $VARIABLE or the project.
    marker: ClassVar[str] = ""  # A file that shows that the folder is in use: A, or A|B.
    deletes_after_days: ClassVar[int | None] = None
    may_be_a_file: ClassVar[bool] = False  # The user may add one in place of a folder.
    resumes_anywhere: ClassVar[bool] = False  # It can resume outside the session's project.

    has_twins: bool = False  # Whether the last scan may have met one session at two addresses.
    folder: Path
    warn: Callable[[StoreError], None]

    def __init__(self, folder: Path, warn: Callable[[StoreError], None]) -> None:
        self.folder, self.warn = folder, warn

    def discover(self) -> Iterable[str]:
        """Return the directories that hold sessions, or in which such a directory would appear."""
        return [str(self.folder)]

    @abstractmethod
    def changes(self, since: Fingerprints, paths: Collection[str] | None = None) -> Changes:
        """Return the fingerprints that differ from `since`, with None for a session that is gone.

        If `paths` is given, no other file has changed since the last call.
        """

    @abstractmethod
    def read(self, address: str, cursor: Any = None) -> Transcript:
        """Read a session from `cursor` on, or from its start if the cursor is absent or stale."""

    def read_charges(self, address: str, cursor: Any = None) -> Transcript:
        """Read a session's token counts, including replies that were paid for and not shown."""
        return self.read(address, cursor)

    def resume(self, session_id: str) -> Sequence[str] | None:
        """Return the command that reopens a session, for one that `Agent.resume` cannot express."""
        return None

    def resume_at(self, session_id: str, path: str) -> Sequence[str] | None:
        """Return the command that reopens a session, where that depends on the session's file."""
        return self.resume(session_id)

    @staticmethod
    def compare(since: Fingerprints, now: Fingerprints) -> Changes:
        """Compute the result of `changes` from the fingerprints of all of a source's sessions."""
        return compare(since, now)
