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
from mindpane_store.model.loading.probe import Probe
from mindpane_store.model.mcp.tool_limits import ToolLimit, strings_at
from mindpane_store.text.parsing.config_document import Settings, parsed, within

USER, PROJECT, LOCAL = "user", "project", "local"
OUR_SERVER = "mindpane"


class Config(NamedTuple):
    """The servers under `keys` in one file. `project` is set if they belong to a project."""

    tool: str
    path: Path
    project: Path | None = None
    keys: tuple[str, ...] = ()
    is_local: bool = False  # For one project, but in a file of the user's.
    plugin: str = ""  # The agent's plugin that brings them.
    is_managed: bool = False  # An organisation's, which we never write.

    @property
    def scope(self) -> str:
        if self.plugin or self.is_managed:
            return "plugin" if self.plugin else "managed"
        return LOCAL if self.is_local else PROJECT if self.project else USER


def settings_in(path: Path, *keys: str) -> Settings:
    return within(parsed(disk.read_bytes(path), path), keys, path)


def readable_settings(path: Path) -> Settings:
    """Return a file's settings, or none if it is broken: its agent cannot apply them either."""
    with suppress(StoreError):
        return settings_in(path)
    return {}


class NameList(NamedTuple):
    """A list of server names in a settings file, such as those that are switched off."""

    path: Path
    keys: tuple[str, ...]

    def names(self) -> list[str]:
        return strings_at(settings_in(self.path, *self.keys[:-1]), self.keys[-1])

    def put(self, name: str, is_listed: bool) -> Edit:
        def change(settings: Settings) -> None:
            holder = within(settings, self.keys[:-1], self.path, make=is_listed)
            names = holder.get(self.keys[-1]) or []
            if isinstance(names, list) and (name in names) != is_listed:
                holder[self.keys[-1]] = [n for n in names if n != name] + (
                    [name] if is_listed else []
                )

        return Edit.of_settings(self.path, change)


class Dialect:
    """How one agent stores MCP servers and hooks. A subclass overrides what differs."""

    # In its home, and in a project, in order of precedence. The first that exists is written.
    user_files: Sequence[str] = ()
    project_files: Sequence[str] = ()
    new_files: Sequence[str] = ()  # The files to create if none exists; by default, the first.
    borrowed_files: Sequence[str] = ()  # The project files that belong to another agent.
    telltale_files: Sequence[str] = ()  # Names that mark a file anywhere as this agent's.
    merges_scopes = False  # Whether entries of one name are merged key by key.
    root = "mcpServers"

    # The agent's transports, each with its value of `type`; "" if `type` is left out.
    types: Mapping[str, str] = {"stdio": "", "http": "http", "sse": "sse"}
    bare_url = "http"  # The transport of a definition that has a `url` and no type.
    detects_transport = False  # Whether it tries HTTP, and then SSE.
    # The agent's key for each field of ours, where it differs; "" if there is no such field.
    keys: Mapping[str, str] = {"cwd": "", "tools": "", "description": ""}
    # The format of a reference to a variable, if any, and the other placeholders that work.
    variable = "${{{}}}"
    placeholders: Sequence[str] = ()
    has_bare_variables = False  # As in `$NAME`.
    escaped_fields: Sequence[str] = ()  # Where a backslash makes a `$` literal.
    own_variables = ""  # A pattern of the variables that it sets itself.
    deny_key = ""  # The key of an entry's list of denied tools.
    has_hidden_tool_switches = False  # Whether tools can be off in storage that we cannot read.
    has_switch = False  # Whether a definition can say `enabled`.
    switches_plugins = False  # Whether it can switch one server of a plugin.
    switch_note = ""

    connect_note = ""
    is_briefed_by_server = False  # With no hooks, it gets the brief from our MCP server.
    project_variable = ""  # The variable that names the project to a hook run elsewhere.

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

    def managed_configs(self) -> tuple[list[Config], list[Config]]:
        """Return an organisation's configs, in order: those that beat `configs`, and the rest."""
        under, over = (
            [Config(self.kind, path, None, (self.root,), is_managed=True) for path in paths[::-1]]
            for paths in Probe().managed(self.agent)
        )
        return over, under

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
        """Return the lists of disabled servers. Disabling a server adds it to the first."""
        return ()

    def switched_off(self, config: Config, names: Collection[str]) -> set[str]:
        """Return the `names` that a setting outside their entries switches off."""
        return {name for off in self.off_lists(config) for name in off.names() if name in names}

    def forbidding_file(self, config: Config, name: str, fields: Settings) -> Path | None:
        """Return the file whose policy keeps the agent from starting this server, if any."""
        return None

    def switch(self, config: Config, name: str, enabled: bool) -> list[Edit]:
        lists = self.off_lists(config)
        return [names.put(name, not enabled) for names in (lists if enabled else lists[:1])]

    def reshape(self, fields: Settings, config: Config) -> None:
        """Apply this agent's special cases to a translated server, which still has our keys."""

    def lock_of(self, path: Path) -> Path | None:
        """Return the lock directory that the agent makes while it rewrites this file, if any."""
        return None

    def project_argument(self) -> str:
        """Return the `--project` value for our server, if the agent does not start it there."""
        return ""

    def hook(self, command: Sequence[str] | None) -> list[Edit]:
        """Return the edits that run `command` when a session starts. None removes our hook."""
        return []

    def hook_output(self, brief: str) -> object:
        """Wrap the brief as the agent wants a hook to print it: as text, or as a JSON value."""
        return brief
