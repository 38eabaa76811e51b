"""The MCP servers of every agent, as their own configs have them now. Nothing is started."""

import os
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from copy import deepcopy
from pathlib import Path

from mindpane_store.agents.registry import require_mcp, with_mcp
from mindpane_store.errors import ConflictError, InvalidValueError, NotFoundError, StoreError
from mindpane_store.files import disk
from mindpane_store.files.change import Change, Edit
from mindpane_store.files.workspace import Workspace
from mindpane_store.model.identity import Home, Identity
from mindpane_store.model.loading.loading import Loading
from mindpane_store.model.loading.probe import Probe
from mindpane_store.model.loading.rules import NO_RULES
from mindpane_store.model.mcp.dialect import LOCAL, PROJECT, USER, Config, Dialect, settings_in
from mindpane_store.model.mcp.tool_limits import strings_at
from mindpane_store.model.sessions.summary import OWN_SOURCE
from mindpane_store.state.mcp.origin import ORIGIN_KEY
from mindpane_store.state.mcp.servers import (
    EVERY_TOOL,
    REACH_FIELDS,
    ROOT_KEYS,
    McpServer,
    McpServers,
    put_switch,
    switches,
)
from mindpane_store.steering.mcp.copying import Copy, shared_file_notes
from mindpane_store.steering.mcp.definitions import (
    Definition,
    Definitions,
    differing,
    ranked,
    read_definitions,
)
from mindpane_store.steering.mcp.importing import own_name
from mindpane_store.steering.mcp.origins import by_reference
from mindpane_store.steering.mcp.parking import move, parking_file, parking_places
from mindpane_store.steering.mcp.translation import PLACES, write_fields
from mindpane_store.text.keys import key_in
from mindpane_store.text.parsing.config_document import Settings, within
from mindpane_store.text.secret_rules import ERASED

_HOW_TO_REACH = "type", "url", "httpUrl", "command", "args"
Edits = list[Edit]
Notes = list[str]


class _Ours(Dialect):
    types, keys = {"stdio": "stdio", "http": "http", "sse": "sse"}, {}
    placeholders = ":-", "input:", *PLACES
    has_switch = detects_transport = True

    def __init__(self, project: Path, path: Path) -> None:
        super().__init__(Identity(OWN_SOURCE, OWN_SOURCE, Home(str(path.parent))), project)
        self._path = path

    def configs(self) -> list[Config]:
        root = ROOT_KEYS[0]
        with suppress(StoreError):  # Reading the servers reports it.
            root = key_in(settings_in(self._path), *ROOT_KEYS)
        return [Config(OWN_SOURCE, self._path, None, (root,))]

    def accepted_name(self, name: str) -> str:
        return own_name(name)


class AgentServers:
    def __init__(self, workspace: Workspace, own: McpServers) -> None:
        self._workspace, self._own = workspace, own

    def dialect(self, kind: str) -> Dialect:
        project = self._workspace.project_dir
        if kind == OWN_SOURCE:
            return _Ours(project, self._own.path)
        return require_mcp(kind).dialect_in(project)

    def fingerprint(self) -> object:
        """Return a value that changes whenever the result of `list` may."""
        paths = [
            path
            for dialect in map(self.dialect, with_mcp())
            for config in dialect.configs()
            for path in (config.path, *(names.path for names in dialect.off_lists(config)))
        ]
        return {path: disk.signature(path) for path in (*paths, parking_file(self._workspace))}

    def in_use(self, also: Collection[str] = ()) -> Sequence[str]:
        """Return mindpane's kind, and the kinds of the agents whose home folder exists."""
        used = (kind for kind in with_mcp() if kind in also or self.dialect(kind).home.is_dir())
        return [OWN_SOURCE, *used]

    def list(self, on_problem: Callable[[StoreError], None] | None = None) -> Definitions:
        """List every agent's servers, ours first. An unreadable file is reported and skipped."""
        found: Definitions = []
        for kind in (OWN_SOURCE, *with_mcp()):
            # An agent that is not installed does not run the servers of another's file.
            is_installed = self.dialect(kind).home.is_dir()
            found += self.of(kind, on_problem or self._workspace.warn, borrowed=is_installed)
            found += self._of_plugins(kind) if is_installed and kind != OWN_SOURCE else []
        return found

    def running_in(self, kind: str) -> Definitions:
        """Return the servers that an agent starts here, with those that its plugins bring."""
        if kind not in with_mcp():
            return []
        found = self.of(kind, self._workspace.warn) + self._of_plugins(kind)
        return [one for one in found if one.runs]

    def _of_plugins(self, kind: str) -> Definitions:
        agent, dialect, found = require_mcp(kind), self.dialect(kind), list[Definition]()
        if agent.extensions:
            top, approvals = dialect.project, self._workspace.approvals
            finder = agent.finder(Loading(agent, NO_RULES, top, top, Probe(), approvals))
            finder.find_plugins()
            for config in finder.servers:
                with self._workspace.warn_on_failure():
                    found += read_definitions(self._workspace, dialect, config, {})
        return [one._replace(overridden_by=dialect.replacement_of(one.config)) for one in found]

    def of(
        self,
        kind: str,
        on_problem: Callable[[StoreError], None] | None = None,
        *,
        borrowed: bool = True,
    ) -> Definitions:
        """Return an agent's definitions, with those that it passes over last.

        With no `on_problem`, a file that cannot be read is an error.
        """
        dialect, found, files = self.dialect(kind), list[Definition](), dict[Path, Settings]()
        over, under = dialect.managed_configs()
        own = (c for c in dialect.configs() if borrowed or not dialect.borrows(c))
        for config in (*over, *own, *under):
            try:
                if kind == OWN_SOURCE:
                    found += [Definition(config, server, {}) for server in self._own.list()]
                else:
                    found += read_definitions(self._workspace, dialect, config, files)
            except StoreError as problem:
                if not on_problem:
                    raise
                on_problem(problem)
        return ranked(found, dialect)

    def find(
        self, name: str, kind: str | None = None, scope: str | None = None, flag: str = "--scope"
    ) -> Definition:
        """Find a definition: with no `kind`, ours, or else any agent's if they all agree.

        A name that an agent has in two scopes needs `scope`, which the user gives with `flag`.
        """
        named = [d for d in (self.of(kind) if kind else self.list()) if d.server.name == name]
        if kind in with_mcp() and not named:
            named = [d for d in self._of_plugins(str(kind)) if d.server.name == name]
        found = [one for one in named if scope in (None, one.config.scope)]
        if not found and scope == PROJECT:  # A local server is the project's too.
            found = [one for one in named if one.config.scope == LOCAL]
        if not found:
            cause = f"{kind or 'no agent'} has {'no' if kind else 'a'} server {name!r}"
            cause += f" in the scope {scope}" if scope else ""
            raise NotFoundError(cause, "See `mindpane mcp list --all`.")
        if found[0].agent == OWN_SOURCE:
            return found[0]
        for agent in dict.fromkeys(one.agent for one in found):
            scopes = [*dict.fromkeys(one.config.scope for one in found if one.agent == agent)]
            if len(scopes) > 1:
                cause = f"{self.dialect(agent).title} has {name!r} in the scopes "
                cause += f"{' and '.join(scopes)}, and uses the {scopes[0]} one"
                raise ConflictError(cause, f"Say which with {flag} {' or '.join(scopes)}.")
        if not kind and differing([one for one in found if not one.overridden_by]):
            agents = ", ".join(dict.fromkeys(one.agent for one in found))
            raise ConflictError(f"{name!r} differs among {agents}", "Say which with --from.")
        return found[0]

    def copy(self, source: Definition, kind: str, scope: str = USER) -> Change:
        """Plan to copy a server. One of that name is replaced, keeping keys that only it has."""
        if source.problem:
            raise InvalidValueError(source.problem, "Correct it first.", source.config.path)
        _refuse_erased(source)
        dialect = self.dialect(kind)
        copy = Copy(source, self.dialect(source.agent), dialect, scope)
        server = copy.server
        extra: Settings = {dialect.deny_key: copy.denied} if copy.denied else {}
        rivals = [one for one in self.of(kind) if one.server.name == server.name]
        old = next((one for one in rivals if _is_replaced(one, dialect, scope)), None)
        config = old.config if old else self.place(dialect, scope)
        if (config.path, config.keys) == (source.config.path, source.config.keys):
            cause = f"{dialect.title} reads {server.name!r} from that very file already"
            raise InvalidValueError(cause, "Name another agent or scope.", config.path)
        notes = [*copy.notes, *self._place_notes(dialect, config, server.name, rivals)]
        if dialect.borrows(config) and EVERY_TOOL not in server.tools:
            notes.append("the others ignore its list of tools, or skip a remote server with one")
        if kind == OWN_SOURCE:
            home = source.parked_from or source.config
            server, extra = by_reference(server, home, source.server.name)
            if extra:
                notes.append(f"its secret values stay in {home.path}, and are read from there")
        edits = Edits()
        if not old and not server.enabled:
            config = next(iter(parking_places(self._workspace, dialect, config)), config)
            extra |= {"enabled": False} if dialect.has_switch else {}
            edits = dialect.switch(config, server.name, False)
            notes.append("it is switched off, as the original is")
        elif (old and not old.server.enabled) or dialect.switched_off(config, [server.name]):
            notes.append(
                f"{dialect.title} has it switched off, until you run `mindpane mcp enable`"
            )
        change = self.define(dialect, config, server, old, extra)
        return Change(self._workspace, change.title, change.edits + edits, notes + change.notes)

    def _place_notes(
        self, dialect: Dialect, config: Config, name: str, rivals: Definitions
    ) -> Notes:
        """Say how a definition in `config` bears on the agent's others, and on other agents."""
        notes, order = shared_file_notes(dialect, config), dialect.configs()
        for rival in (one.config for one in rivals if one.config != config):
            if rival in order and config in order and not dialect.replacement_of(rival):
                winner, loser = sorted((rival, config), key=order.index)
                verb = "merges it over" if dialect.merges_scopes else "prefers it to"
                notes.append(
                    f"{name!r} is in the {winner.scope} config {winner.path}, and {dialect.title} "
                    f"{verb} the {loser.scope} one in {loser.path}"
                )
        if config.project and not os.path.exists(config.path):
            for other in map(self.dialect, with_mcp()):
                notes += other.creation_notes(config.path)
        return notes

    def define(
        self,
        dialect: Dialect,
        config: Config,
        server: McpServer,
        old: Definition | None,
        extra: Settings | None = None,
    ) -> Change:
        """Write the fields that differ from `old`, and the `extra` keys in the agent's spelling."""
        update, notes = _updater(dialect, config, server, old, extra or {})

        def change(settings: Settings) -> None:
            servers = within(settings, config.keys, config.path, make=True)
            if not old or not isinstance(servers.get(server.name), dict):
                servers[server.name] = {}
            update(servers[server.name])

        title = f"{'change' if old else 'add'} {server.name}"
        return Change(self._workspace, title, [Edit.of_settings(config.path, change)], notes)

    def edit(self, old: Definition, server: McpServer) -> Change:
        _require_own(old)
        change = self.define(dialect := self.dialect(old.agent), old.config, server, old)
        if server.enabled != old.server.enabled:
            _updater(dialect, old.config, server, old, {})[0](raw := deepcopy(old.raw))
            change.edits += self._switch(dialect, old._replace(raw=raw), server.enabled)
        change.notes += shared_file_notes(dialect, old.config)
        return change

    def set_enabled(self, found: Definition, enabled: bool) -> Change:
        dialect = self.dialect(found.agent)
        if found.config.is_managed or not dialect.switches_plugins:
            _require_own(found)
        if enabled and found.forbidden_by:
            cause = f"forbids {dialect.title} to start {found.server.name!r}"
            fix = "Change its list of servers, or ask your organisation to."
            raise InvalidValueError(cause, fix, found.forbidden_by)
        title = f"{'enable' if enabled else 'disable'} {found.server.name}"
        notes = [dialect.switch_note] if dialect.switch_note else []
        if found.overridden_by:
            notes.append(f"{dialect.title} uses {found.overridden_by.path} instead.")
        return Change(self._workspace, title, self._switch(dialect, found, enabled), notes)

    def remove(self, found: Definition) -> Change:
        _require_own(found)
        path, keys, name = found.config.path, found.config.keys, found.server.name
        edit = Edit.of_settings(path, lambda settings: within(settings, keys, path).pop(name, None))
        notes = shared_file_notes(self.dialect(found.agent), found.config)
        home = found.parked_from or found.config
        with suppress(StoreError):  # A fault in our own file must not stop this.
            for ours, origin in self._own.origins().items():
                if (origin.path, origin.keys) == (home.path, (*home.keys, name)):
                    needed = ", ".join(origin.values)
                    notes.append(f"mindpane's {ours} read its values here, and now needs {needed}")
        return Change(self._workspace, f"remove {name}", [edit], notes)

    def place(self, dialect: Dialect, scope: str) -> Config:
        """Return the config that a new definition goes into."""
        configs = [config for config in dialect.writable_configs() if config.scope == scope]
        if not configs:
            cause = f"{dialect.title} has no servers in the scope {scope} here"
            raise InvalidValueError(cause, "Use the scope user.")
        existing = (config for config in configs if os.path.exists(config.path))
        folders = dialect.project, dialect.home
        preferred = {folder / name for folder in folders for name in dialect.new_files}
        return next(existing, None) or min(configs, key=lambda one: one.path not in preferred)

    def _switch(self, dialect: Dialect, found: Definition, enabled: bool) -> Edits:
        config, name = found.config, found.server.name
        parking = parking_places(self._workspace, dialect, found.parked_from or config)
        target = found.parked_from if enabled else next(iter(parking), None)
        if target and target != config:
            if enabled:
                _refuse_erased(found)
            raw = deepcopy(found.raw)
            if enabled and switches(raw):
                put_switch(raw, True)
            return move(name, found.raw, raw, config, target)

        def change(settings: Settings) -> None:
            fields = within(settings, config.keys, config.path).get(name)
            if isinstance(fields, dict) and (
                dialect.has_switch or (enabled and (switches(fields) or "enabled" in fields))
            ):
                put_switch(fields, enabled)

        return [Edit.of_settings(config.path, change), *dialect.switch(config, name, enabled)]


def _require_own(found: Definition) -> None:
    if found.config.is_managed:
        cause = f"{found.server.name!r} is set by your organisation"
        raise InvalidValueError(cause, "Ask whoever manages this machine.", found.config.path)
    if plugin := found.config.plugin:
        cause = f"{found.server.name!r} comes with the plugin {plugin}, whose files are its own"
        raise InvalidValueError(cause, "Switch the plugin off with `mindpane extensions disable`.")


def _refuse_erased(found: Definition) -> None:
    """Raise if a definition holds the mask of an erased text, which must not reach a config."""
    if ERASED in str(found.raw or found.server.identity()):
        cause = f"a value of {found.server.name!r} was erased"
        fix = f"Put a new value in place of {ERASED} in that file, or in the MCP pane."
        raise InvalidValueError(cause, fix, found.config.path)


def _is_replaced(found: Definition, dialect: Dialect, scope: str) -> bool:
    """Return True if a copy into `scope` takes the place of this definition."""
    config = found.parked_from or found.config
    is_usable = config in dialect.writable_configs() and not dialect.replacement_of(config)
    return config.scope == scope and is_usable


def _updater(
    dialect: Dialect, config: Config, server: McpServer, old: Definition | None, extra: Settings
) -> tuple[Callable[[Settings], None], Notes]:
    """Return a function that turns the entry of `old` into that of `server`, with notes."""
    fields, notes = write_fields(server, dialect, config)
    before = Settings()
    if old and not old.problem:
        with suppress(InvalidValueError):  # It has a transport that the agent lacks.
            before = write_fields(old.server, dialect, config)[0]
    reach = {key: value for key, value in fields.items() if key in _HOW_TO_REACH}

    def update(raw: Settings) -> None:
        if dialect.kind == OWN_SOURCE:  # `old` has the values that its stand-ins were filled with.
            _follow(raw, {key: raw.get(key) for key in (*REACH_FIELDS, ORIGIN_KEY)}, {})
            raw |= deepcopy(fields)
        elif any(before.get(key) != fields.get(key) for key in _HOW_TO_REACH):
            # The file may spell these in another way than we do.
            _follow(raw, {key: raw[key] for key in _HOW_TO_REACH if key in raw}, reach)
        _follow(raw, before, fields)
        denied = [*strings_at(raw, dialect.deny_key), *extra.get(dialect.deny_key, ())]
        raw |= extra | ({dialect.deny_key: [*dict.fromkeys(denied)]} if denied else {})

    return update, notes


def _follow(raw: Settings, old: Settings, new: Settings) -> None:
    """Change `raw` as `old` changed to `new`, which leaves its own keys and spellings alone."""
    for key in old.keys() - new.keys():
        raw.pop(key, None)
    for key, value in new.items():
        if isinstance(value, dict) and isinstance(raw.get(key), dict):
            _follow(raw[key], old.get(key, {}), value)
        elif old.get(key) != value:
            raw[key] = value
