"""What is known of one agent's config: where its MCP servers are, and how it spells them."""

import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mindpane_store.errors import StoreError
from mindpane_store.files import disk
from mindpane_store.files.change import Edit
from mindpane_store.model.identity import Identity
from mindpane_store.model.mcp.tool_limits import ToolLimit, strings_at
from mindpane_store.text.parsing.config_document import Settings, parsed, within

USER, PROJECT, LOCAL = "user", "project", "local"
OUR_SERVER = "mindpane"


class Config(NamedTuple):
    """The servers under `keys` in a file. `project` is where they start, if they are one's."""

    tool: str
    path: Path
    project: Path | None = None
    keys: tuple[str, ...] = ()
    is_local: bool = False  # For one project, but in a file of the user's.

    @property
    def scope(self) -> str:
        return LOCAL if self.is_local else PROJECT if self.project else USER


def settings_in(path: Path, *keys: str) -> Settings:
    return within(parsed(disk.read_bytes(path), path), keys, path)


def readable_settings(path: Path) -> Settings:
    """Return a file's settings, or none if it is broken: its agent cannot apply them either."""
    with suppress(StoreError):
        return settings_in(path)
    return {}


class NameList(NamedTuple):
    """A list of the servers that are switched off."""

    path: Path
    keys: tuple[str, ...]

    def names(self) -> list[str]:
        return strings_at(settings_in(self.path, *self.keys[:-1]), self.keys[-1])

    def put(self, name: str, is_listed: bool) -> Edit:
        def change(settings: Settings) -> None:
            holder = within(settings, self.keys[:-1], self.path, make=is_listed)
            names = holder.get(self.keys[-1]) or []
            if isinstance(names, list) and (name in names) != is_listed:
                holder[self.keys[-1]] = [n for n in names if n != name] + [name] * is_listed

        return Edit.of_settings(self.path, change)


class Dialect:
    """A subclass in `agents/<kind>/mcp.py` states what differs from these defaults."""

    # In its home, and in a project, in order of precedence. The first that exists is written.
    user_files: Sequence[str] = ()
    project_files: Sequence[str] = ()
    new_files: Sequence[str] = ()  # Of those, the ones to create, if not the first.
    borrowed_files: Sequence[str] = ()  # Of a project's, those that are another agent's.
    telltale_files: Sequence[str] = ()  # Names that mark a file anywhere as this agent's.
    merges_scopes = False  # Whether entries of one name are merged key by key.
    root = "mcpServers"

    # Each transport that it has, with the value of `type`; "" if that is left out.
    types: Mapping[str, str] = {"stdio": "", "http": "http", "sse": "sse"}
    bare_url = "http"  # The transport of a definition that has a `url` and no type.
    detects_transport = False  # Whether it tries HTTP, and then SSE.
    # Its key for each field of ours, where that differs; "" if it has no such field.
    keys: Mapping[str, str] = {"cwd": "", "tools": "", "description": ""}
    # How it names a variable, if it can, and which of our other placeholders it knows.
    variable = "${{{}}}"
    placeholders: Sequence[str] = ()
    has_bare_variables = False  # As in `$NAME`.
    escaped_fields: Sequence[str] = ()  # Where a backslash makes a `$` literal.
    own_variables = ""  # A pattern of the variables that it sets itself.
    deny_key = ""  # The key of an entry's list of denied tools.
    has_hidden_tool_switches = False  # Whether it keeps some in no file that we can read.
    has_switch = False  # Whether a definition can say `enabled`.
    switch_note = ""

    connect_note = ""
    is_briefed_by_server = False  # In our MCP server's instructions, for want of a hook.
    project_variable = ""  # Where a hook finds the project, if it does not start there.

    def __init__(self, agent: Identity, project: Path) -> None:
        self.agent, self.kind, self.title = agent, agent.kind, agent.title
        self.project = Path(os.path.realpath(project))

    @property
    def home(self) -> Path:
        return self.agent.folder

    def configs(self) -> list[Config]:
        """Return the places of its servers, in order of precedence."""
        is_home = self.project == Path(os.path.realpath(Path.home()))
        ours = [] if is_home else [(self.project / f, self.project) for f in self.project_files]
        places = [*ours, *((self.home / name, None) for name in self.user_files)]
        return [Config(self.kind, path, project, (self.root,)) for path, project in places]

    def importable_configs(self) -> list[Config]:
        """Return the configs from which servers are imported, one for each file."""
        return [config for config in self.configs() if not config.is_local]

    def borrows(self, config: Config) -> bool:
        return any(config.path == self.project / name for name in self.borrowed_files)

    def writable_configs(self) -> list[Config]:
        """Return the configs that a new definition may go into."""
        return self.configs()

    def replacement_of(self, config: Config) -> Config | None:
        """Return the config whose presence makes the agent ignore this one."""
        return None

    def creation_notes(self, path: Path) -> list[str]:
        """Return what this agent would lose if a project gained this file."""
        return []

    def skips(self, config: Config, name: str) -> bool:
        """Return True if the agent goes on to another scope's definition of this name."""
        return False

    def accepted_name(self, name: str) -> str:
        """Return `name`, or the nearest one under which the agent starts a server."""
        return name

    def tool_limits(self, name: str) -> list[ToolLimit]:
        """Return the limits on a server's tools that are kept outside its entry."""
        return []

    def off_lists(self, config: Config) -> Sequence[NameList]:
        """Where it lists servers that are off. A server is switched off in the first."""
        return ()

    def switched_off(self, config: Config, names: Collection[str]) -> set[str]:
        """Return those of these servers that a setting outside their entries switches off."""
        return {name for off in self.off_lists(config) for name in off.names() if name in names}

    def switch(self, config: Config, name: str, enabled: bool) -> list[Edit]:
        lists = self.off_lists(config)
        return [names.put(name, not enabled) for names in (lists if enabled else lists[:1])]

    def reshape(self, fields: Settings, config: Config) -> None:
        """Apply this agent's special cases to a translated server, which still has our keys."""

    def lock_of(self, path: Path) -> Path | None:
        """The directory that the agent makes while it rewrites this file."""
        return None

    def project_argument(self) -> str:
        """How to tell our server its project, if the agent does not start it there."""
        return ""

    def hook(self, command: Sequence[str] | None) -> list[Edit]:
        """Have it run this command when a session starts. None takes ours out."""
        return []

    def hook_output(self, brief: str) -> object:
        """What it wants a hook to print: text, or a JSON value."""
        return brief
