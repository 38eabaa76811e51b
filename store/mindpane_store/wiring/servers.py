"""The MCP servers of every agent, as their own configs have them now. Nothing is started."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from mindpane_store.errors import ConflictError, InvalidValueError, NotFoundError, StoreError
from mindpane_store.files import disk
from mindpane_store.files.change import Change, Edit
from mindpane_store.files.workspace import Workspace
from mindpane_store.mcp.dialect import PROJECT, USER, Config, Dialect, settings_in
from mindpane_store.mcp.servers import (
    ROOT_KEYS,
    McpServer,
    McpServers,
    complete_server,
    put_switch,
    switches,
)
from mindpane_store.mcp.translation import (
    PLACES,
    essence,
    left_out,
    read_fields,
    runnable,
    without_secrets,
    write_fields,
)
from mindpane_store.parsing.config_document import Settings, parsed, within
from mindpane_store.sessions.summary import OWN_SOURCE
from mindpane_store.text.keys import key_in
from mindpane_store.wiring.dialects import CONFIGURED, dialect_of

# Where a definition waits while it is off, for an agent whose config has no switch.
_PARKED = "disabledServers"
_HOW_TO_REACH = "type", "url", "httpUrl", "command", "args"
Definitions = list["Definition"]
Edits = list[Edit]


class Definition(NamedTuple):
    """One agent's definition of a server. With a `problem`, `server` has only its name."""

    config: Config
    server: McpServer
    raw: Settings
    problem: str = ""

    @property
    def agent(self) -> str:
        return self.config.tool

    def as_json(self) -> dict[str, Any]:
        place = {"agent": self.agent, "scope": self.config.scope, "path": self.config.path}
        return self.server.shown() | place | {"problem": self.problem or None}

    def runnable(self) -> McpServer:
        """For our client. It is named by its place, so that it has an approval of its own."""
        if self.agent == OWN_SOURCE or self.problem:
            return self.server
        name = f"{self.server.name} of {self.agent}"
        name += f" in {self.config.project}" if self.config.project else ""
        return complete_server(name, runnable(self.server.model_dump(), self.config))


def differing(definitions: Definitions) -> Definitions:
    """Of one server's definitions, those unlike the commonest. If none is commonest, all."""
    sound = [(one, essence(one.server)) for one in definitions if not one.problem]
    counts = [sum(other == own for _, other in sound) for _, own in sound]
    most = max(counts, default=0)
    is_tie = counts.count(most) > most
    return [one for (one, _), count in zip(sound, counts, strict=True) if is_tie or count < most]


class _Ours(Dialect):
    kind = title = OWN_SOURCE
    types, keys = {"stdio": "stdio", "http": "http", "sse": "sse"}, {}
    placeholders = ":-", "input:", *PLACES
    has_switch = True

    def __init__(self, project: Path, path: Path) -> None:
        super().__init__(project)
        self._path = path

    def configs(self) -> list[Config]:
        root = ROOT_KEYS[0]
        with suppress(StoreError):  # Reading the servers reports it.
            root = key_in(settings_in(self._path), *ROOT_KEYS)
        return [Config(OWN_SOURCE, self._path, None, (root,))]


class AgentServers:
    def __init__(self, workspace: Workspace, own: McpServers) -> None:
        self._workspace, self._own = workspace, own

    def dialect(self, kind: str) -> Dialect:
        project = self._workspace.project_dir
        return _Ours(project, self._own.path) if kind == OWN_SOURCE else dialect_of(kind)(project)

    def fingerprint(self) -> object:
        """It changes whenever `list` may."""
        return {
            path: disk.signature(path)
            for dialect in map(self.dialect, CONFIGURED)
            for config in dialect.configs()
            for path in (config.path, *(names.path for names in dialect.off_lists(config)))
        }

    def in_use(self, also: Collection[str] = ()) -> Sequence[str]:
        """Ourselves, and the agents that have a folder here."""
        used = (kind for kind in CONFIGURED if kind in also or self.dialect(kind).home.is_dir())
        return [OWN_SOURCE, *used]

    def list(self, on_problem: Callable[[StoreError], None] | None = None) -> Definitions:
        """Ours first. A file that cannot be read is reported, and the others are listed."""
        found: Definitions = []
        for kind in (OWN_SOURCE, *CONFIGURED):
            found += self.of(kind, on_problem or self._workspace.warn)
        return found

    def of(self, kind: str, on_problem: Callable[[StoreError], None] | None = None) -> Definitions:
        """With no `on_problem`, a file that cannot be read is an error."""
        dialect, found = self.dialect(kind), list[Definition]()
        for config in dialect.configs():
            try:
                found += self._read(dialect, config)
            except StoreError as problem:
                if not on_problem:
                    raise
                on_problem(problem)
        return found

    def find(self, name: str, kind: str | None = None, scope: str | None = None) -> Definition:
        """With no `kind`, ours; or else any agent's, if they agree."""
        among = self.of(kind) if kind else self.list()
        found = [d for d in among if d.server.name == name and scope in (None, d.config.scope)]
        if not found:
            cause = f"{kind or 'no agent'} has {'no' if kind else 'a'} server {name!r}"
            raise NotFoundError(cause, "See `mindpane mcp list --all`.")
        if not kind and found[0].agent != OWN_SOURCE and differing(found):
            agents = ", ".join(dict.fromkeys(one.agent for one in found))
            raise ConflictError(f"{name!r} differs among {agents}", "Say which with --from.")
        return found[0]

    def copy(self, source: Definition, kind: str, scope: str = USER) -> Change:
        """A definition of that name there is replaced, but for the keys that only it knows."""
        if source.problem:
            raise InvalidValueError(source.problem, "Correct it first.", source.config.path)
        server, notes = source.server, left_out(source.raw)
        if source.config.project and scope == USER:
            server = _anchored(source)
        if scope == PROJECT:
            server, more = without_secrets(server)
            notes += more
        dialect = self.dialect(kind)
        there = [
            d for d in self.of(kind) if (d.server.name, d.config.scope) == (server.name, scope)
        ]
        config = there[0].config if there else self.place(dialect, scope)
        if config == source.config:
            raise InvalidValueError(f"{server.name!r} is there already", "Name another agent.")
        plan = self.define(dialect, config, server, there[0] if there else None)
        plan.notes[:0] = notes
        if not there and not server.enabled:
            plan.edits += self._switch(dialect, config, server.name, {}, False)
            plan.notes.append("it is switched off, as the original is")
        return plan

    def define(
        self, dialect: Dialect, config: Config, server: McpServer, old: Definition | None
    ) -> Change:
        """Only the fields that differ from `old` are written."""
        fields, notes = write_fields(server, dialect)
        before = write_fields(old.server, dialect)[0] if old and not old.problem else {}
        reach = {key: value for key, value in fields.items() if key in _HOW_TO_REACH}

        def change(settings: Settings) -> None:
            servers = within(settings, config.keys, config.path, make=True)
            if not old or not isinstance(servers.get(server.name), dict):
                servers[server.name] = {}
            raw = servers[server.name]
            if any(before.get(key) != fields.get(key) for key in _HOW_TO_REACH):
                # The file may spell these in another way than we do.
                _follow(raw, {key: raw[key] for key in _HOW_TO_REACH if key in raw}, reach)
            _follow(raw, before, fields)

        title = f"{'change' if old else 'add'} {server.name}"
        return Change(self._workspace, title, [Edit.of_settings(config.path, change)], notes)

    def edit(self, old: Definition, server: McpServer) -> Change:
        plan = self.define(dialect := self.dialect(old.agent), old.config, server, old)
        if server.enabled != old.server.enabled:
            plan.edits += self._switch(dialect, old.config, server.name, old.raw, server.enabled)
        return plan

    def set_enabled(self, found: Definition, enabled: bool) -> Change:
        dialect, name = self.dialect(found.agent), found.server.name
        edits = self._switch(dialect, found.config, name, found.raw, enabled)
        notes = [dialect.switch_note] if dialect.switch_note else []
        return Change(self._workspace, f"{'en' if enabled else 'dis'}able {name}", edits, notes)

    def remove(self, found: Definition) -> Change:
        (_, path, _, keys), name = found.config, found.server.name
        edit = Edit.of_settings(path, lambda settings: within(settings, keys, path).pop(name, None))
        return Change(self._workspace, f"remove {name}", [edit])

    def place(self, dialect: Dialect, scope: str) -> Config:
        """Where a new definition goes."""
        configs = [config for config in dialect.configs() if config.scope == scope]
        if not configs:
            cause = f"{dialect.title} has no servers for this project alone"
            raise InvalidValueError(cause, "Use the scope user.")
        return next((c for c in configs if len(c.keys) == 1 and os.path.exists(c.path)), configs[0])

    def _read(self, dialect: Dialect, config: Config) -> Iterator[Definition]:
        if dialect.kind == OWN_SOURCE:
            yield from (Definition(config, server, {}) for server in self._own.list())
            return
        settings = parsed(self._workspace.foreign.read(config.path), config.path)
        parked = [config._replace(keys=(_PARKED,))] if _parks(dialect, config) else []
        for place in (config, *parked):
            for name, raw in within(settings, place.keys, config.path).items():
                if isinstance(raw, dict):
                    enabled = place is config and not dialect.is_off(config, name)
                    yield _definition(place, name, raw, type(dialect), enabled)

    def _switch(
        self, dialect: Dialect, config: Config, name: str, raw: Settings, enabled: bool
    ) -> Edits:
        def change(settings: Settings) -> None:
            servers = within(settings, config.keys, config.path)
            if not isinstance(fields := servers.get(name), dict):
                return
            if dialect.has_switch or (switches(fields) and (enabled or _parks(dialect, config))):
                put_switch(fields, enabled)
            elif _parks(dialect, config) and enabled == (config.keys == (_PARKED,)):
                other = within(
                    settings, (dialect.root if enabled else _PARKED,), config.path, make=True
                )
                if other.setdefault(name, fields) != fields:
                    cause = f"has two servers named {name!r}, one on and one off"
                    raise ConflictError(cause, "Remove one of them.", config.path)
                del servers[name]
                if not settings[_PARKED]:
                    del settings[_PARKED]

        return [Edit.of_settings(config.path, change), *dialect.switch(config, name, enabled)]


def _parks(dialect: Dialect, config: Config) -> bool:
    return not (dialect.has_switch or dialect.off_lists(config))


def _definition(
    config: Config, name: str, raw: Settings, dialect: type[Dialect], enabled: bool
) -> Definition:
    own_switches = {key: raw[key] for key in (*switches(raw), "enabled") if key in raw}
    try:
        server = complete_server(name, read_fields(raw, dialect) | own_switches)
    except StoreError as error:
        return Definition(config, McpServer(name=name, enabled=enabled), raw, error.cause)
    return Definition(
        config, server.model_copy(update={"enabled": enabled and server.enabled}), raw
    )


def _anchored(source: Definition) -> McpServer:
    """A project's server that names the project's files needs its folder anywhere else."""
    server, project = source.server, source.config.project
    needs_it = project and (server.names_a_file_in(project) or "${workspaceFolder" in str(server))
    fields = server.model_dump()
    return complete_server(server.name, runnable(fields, source.config) if needs_it else fields)


def _follow(raw: Settings, old: Settings, new: Settings) -> None:
    """Change `raw` as `old` changed to `new`, which leaves its own keys and spellings alone."""
    for key in old.keys() - new.keys():
        raw.pop(key, None)
    for key, value in new.items():
        if isinstance(value, dict) and isinstance(raw.get(key), dict):
            _follow(raw[key], old.get(key, {}), value)
        elif old.get(key) != value:
            raw[key] = value
