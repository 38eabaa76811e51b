"""What is known of one agent's config: where its MCP servers are, and how it spells them."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple

from mindpane_store.files import disk
from mindpane_store.files.change import Edit
from mindpane_store.files.locations import absolute
from mindpane_store.parsing.config_document import Settings, parsed, within

USER, PROJECT = "user", "project"
OUR_SERVER = "mindpane"


class Config(NamedTuple):
    """The servers under `keys` in a file. `project` is where they start, if they are one's."""

    tool: str
    path: Path
    project: Path | None = None
    keys: tuple[str, ...] = ()

    @property
    def scope(self) -> str:
        return PROJECT if self.project else USER


def settings_in(path: Path, *keys: str) -> Settings:
    return within(parsed(disk.read_bytes(path), path), keys, path)


class NameList(NamedTuple):
    """A list of the servers that are switched off."""

    path: Path
    keys: tuple[str, ...]

    def has(self, name: str) -> bool:
        names = settings_in(self.path, *self.keys[:-1]).get(self.keys[-1])
        return isinstance(names, list) and name in names

    def put(self, name: str, is_listed: bool) -> Edit:
        def change(settings: Settings) -> None:
            holder = within(settings, self.keys[:-1], self.path, make=is_listed)
            names = holder.get(self.keys[-1]) or []
            if isinstance(names, list) and (name in names) != is_listed:
                holder[self.keys[-1]] = [n for n in names if n != name] + [name] * is_listed

        return Edit.of_settings(self.path, change)


class Dialect:
    """A subclass in `agents/<kind>/mcp.py` states what differs from these defaults."""

    kind: ClassVar[str]
    title: ClassVar[str]
    # Its own folder. A variable may name another, or with `NAME/rest` that folder's parent.
    folder: ClassVar[str]
    folder_variable = ""
    # In that folder, and in a project. The first that exists is the one that is written.
    user_files: Sequence[str] = ()
    project_files: Sequence[str] = ()
    root = "mcpServers"

    # Each transport that it has, with the value of `type`; "" if that is left out.
    types: Mapping[str, str] = {"stdio": "", "http": "http", "sse": "sse"}
    bare_url = "http"  # The transport of a definition that has a `url` and no type.
    # Its key for each field of ours, where that differs; "" if it has no such field.
    keys: Mapping[str, str] = {"cwd": "", "tools": "", "description": ""}
    # How it names a variable, if it can, and which of our other placeholders it knows.
    variable = "${{{}}}"
    placeholders: Sequence[str] = ()
    has_bare_variables = False  # As in `$NAME`.
    has_switch = False  # Whether a definition can say `enabled`.
    switch_note = ""

    connect_note = ""
    is_briefed_by_server = False  # In our MCP server's instructions, for want of a hook.
    project_variable = ""  # Where a hook finds the project, if it does not start there.

    def __init__(self, project: Path) -> None:
        self.project = Path(os.path.realpath(project))

    @property
    def home(self) -> Path:
        name, _, rest = self.folder_variable.partition("/")
        named = os.environ.get(name)
        return absolute(os.path.join(named, rest) if named else self.folder)

    def configs(self) -> list[Config]:
        """The project's first, as they take precedence."""
        is_home = self.project == Path(os.path.realpath(Path.home()))
        ours = [] if is_home else [(self.project / f, self.project) for f in self.project_files]
        places = [*ours, *((self.home / name, None) for name in self.user_files)]
        return [Config(self.kind, path, project, (self.root,)) for path, project in places]

    def off_lists(self, config: Config) -> Sequence[NameList]:
        """Where it lists servers that are off. A server is switched off in the first."""
        return ()

    def is_off(self, config: Config, name: str) -> bool:
        return any(names.has(name) for names in self.off_lists(config))

    def switch(self, config: Config, name: str, enabled: bool) -> list[Edit]:
        lists = self.off_lists(config)
        return [names.put(name, not enabled) for names in (lists if enabled else lists[:1])]

    def reshape(self, fields: Settings) -> None:
        """Make what the tables above cannot say of a definition. It still has our keys."""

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
