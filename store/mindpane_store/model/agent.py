"""The record of all that mindpane knows of one agent."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from mindpane_store.errors import StoreError
from mindpane_store.files.locations import absolute
from mindpane_store.model.identity import Home, Identity

if TYPE_CHECKING:
    from mindpane_store.model.extensions.finder import Finder
    from mindpane_store.model.loading.loading import Loading
    from mindpane_store.model.loading.rules import Rules
    from mindpane_store.model.mcp.dialect import Dialect
    from mindpane_store.model.mcp.hooks import GuardHook
    from mindpane_store.model.projects.binding import Binding
    from mindpane_store.model.running import Monitor
    from mindpane_store.model.sessions.source import SessionSource

# First prompts for `Agent.start`. The second is for an agent that attaches a file named after `@`.
READ_HAND_OVER = "Read the hand-over in {file} and carry on that work."
ATTACH_HAND_OVER = "Carry on the work in this hand-over: @{file}"
FIX_PLUGIN = "Upgrade or uninstall the package that adds it."


class SecretFiles(NamedTuple):
    """Glob patterns of the files, other than sessions, in which an agent may keep a secret.

    A pattern starts in each of the agent's session folders, or in its home if it has no sessions,
    unless it starts with `~`, a `$VARIABLE`, or `$/` for its home. `{a,b}` gives a choice.
    Backups such as `NAME.bak` need no pattern.
    """

    settings: tuple[str, ...] = ()
    project_settings: tuple[str, ...] = ()  # These start in each project.
    history: tuple[str, ...] = ()  # Prompt history, tool output and other traces of chats.
    project_history: tuple[str, ...] = ()
    logins: tuple[str, ...] = ()  # The agent's own keys belong here, so they are not a leak.


class Forks(NamedTuple):
    """How to erase logs whose forks point at byte offsets, so that no record may change length."""

    still_needed: Callable[[Collection[str], Iterable[str]], set[str]]
    emptied: Callable[[bytes], bytes]


@dataclass(frozen=True)
class Agent(Identity):
    """One agent. Only `kind`, `title` and `home` are required.

    A part that takes code can be given as `"module:name"`, and is then imported on first use.
    To add such a part, add a field and a property that calls `import_part`.
    """

    _: KW_ONLY
    program: str = ""
    # The program's arguments to answer a first prompt and stay open. `{file}` is the hand-over,
    # and `{folder}` holds it.
    start: tuple[str, ...] = ()
    resume: tuple[str, ...] = ()  # The program's arguments to reopen the session `{id}`.
    sessions: type[SessionSource] | str | None = None
    instructions: Rules | str | None = None
    # Its skills, subagents, commands, hooks, plugins and styles. It needs `instructions` too.
    extensions: type[Finder] | str | None = None
    mcp: type[Dialect] | str | None = None  # Its MCP servers, its hooks and the lock that it takes.
    mcp_rank: int = 1  # Lower ranks lead the MCP table, and keep a shared name in an import.
    secret_files: SecretFiles = SecretFiles()  # noqa: RUF009 - It is immutable.
    forks: Forks | str | None = None
    binding: type[Binding] | str | None = None  # What ties its files to a project's folder.
    monitor: type[Monitor] | str | None = None  # Its own record of which sessions run.
    guard: GuardHook | str | None = None
    # From a session folder and `deletes_after_days`, the days that its settings ask for, or None.
    retention: Callable[[Path, float], float | None] | str | None = None

    @cached_property
    def source_type(self) -> type[SessionSource]:
        source: type[SessionSource] = import_part(self.kind, self.sessions)
        source.title = self.title
        return source

    @cached_property
    def rules(self) -> Rules:
        return cast("Rules", import_part(self.kind, self.instructions))

    @cached_property
    def dialect(self) -> type[Dialect]:
        return cast("type[Dialect]", import_part(self.kind, self.mcp))

    @cached_property
    def fork_rules(self) -> Forks | None:
        return cast("Forks | None", import_part(self.kind, self.forks))

    def days_until_deleted(self, folder: Path) -> float | None:
        """Return how long the agent keeps an idle session in this folder, or None for ever."""
        usual = self.source_type.deletes_after_days
        configured = usual and import_part(self.kind, self.retention)
        return configured(folder, usual) if configured else usual

    @cached_property
    def guard_hook(self) -> GuardHook | None:
        return cast("GuardHook | None", import_part(self.kind, self.guard))

    def finder(self, loading: Loading) -> Finder:
        """Return the finder of its extensions; by default, one that goes by its `Rules`."""
        usual = "mindpane_store.model.extensions.finder:Finder"
        return cast("Finder", import_part(self.kind, self.extensions or usual)(loading))

    def dialect_in(self, project: Path) -> Dialect:
        return self.dialect(self, project)

    def resume_command(self, session_id: str) -> list[str]:
        """Return the command that reopens a session, or no words if `resume` is not given."""
        arguments = [word.format(id=session_id) for word in self.resume]
        return [self.program, *arguments] if arguments else []

    @property
    def sessions_home(self) -> Home:
        """The usual folder of its sessions: its home, unless its source names another."""
        source = self.source_type
        if source.default_folder is None and not source.home_variable:
            return self.home
        return Home(source.default_folder or "", source.home_variable)

    def usual_session_folder(self) -> Path | None:
        return absolute(name) if (name := self.sessions_home.locate()) else None

    def used_session_folders(self, project: Path) -> list[Path]:
        """Return the usual session folders that show signs of use. No file is opened."""
        source, found = self.source_type, dict[str, Path]()
        for name in filter(None, (self.usual_session_folder(), *source.other_folders)):
            path = str(name) if isinstance(name, Path) else _expanded(name)
            # A folder that a variable names outright needs no marker.
            markers = [""] if re.fullmatch(r"\$\w+", str(name)) else source.marker.split("|")
            is_set = path[:1] not in ("", "$")
            if is_set and any(os.path.exists(project / path / marker) for marker in markers):
                found.setdefault(os.path.realpath(project / path), absolute(project / path))
        return [*found.values()]


def import_part(kind: str, part: object) -> Any:
    """Import a part that is given as `"module:name"`. Return any other as it is."""
    if not isinstance(part, str):
        return part
    module, _, name = part.partition(":")
    try:
        return attrgetter(name)(import_module(module))
    except Exception as error:
        cause = f"the agent {kind!r} cannot be loaded from {part}: {error}"
        raise StoreError(cause, FIX_PLUGIN) from error


def _expanded(path: str) -> str:
    return os.path.expanduser(os.path.expandvars(path))
