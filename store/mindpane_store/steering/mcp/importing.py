"""Take MCP server definitions from other tools' files, which are only read. Nothing is run."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple

from mindpane_store.agents.registry import require_mcp, with_mcp
from mindpane_store.errors import NotFoundError, StoreError
from mindpane_store.files.locations import absolute
from mindpane_store.files.workspace import Workspace
from mindpane_store.model.agent import Agent
from mindpane_store.model.identity import Home
from mindpane_store.model.mcp.dialect import Config, Dialect, settings_in
from mindpane_store.model.sessions.fields import object_of
from mindpane_store.state.mcp.servers import ROOT_KEYS, McpServer, McpServers
from mindpane_store.steering.mcp.copying import Copy
from mindpane_store.steering.mcp.definitions import Definition
from mindpane_store.steering.mcp.origins import by_reference, source_server
from mindpane_store.steering.mcp.withholding import withhold
from mindpane_store.text.keys import folded, key_in, pick

_ANY_FILE = Agent("file", "that file", Home(), mcp=Dialect)  # For a file of no known agent.
_LONGEST_NAME = 45  # Characters, so that any name stays within the limit in bytes.


class ImportCandidate(NamedTuple):
    """A server that could be imported. If `server` is None, `note` says why it cannot be."""

    name: str
    config: Config
    server: McpServer | None
    note: str = ""
    original_name: str = ""


def known_configs(project: Path, kinds: Iterable[str] = ()) -> list[Config]:
    """Return one config for each file. A file that agents share counts as the first one's."""
    dialects = (require_mcp(kind).dialect_in(project) for kind in kinds or with_mcp())
    configs = [config for dialect in dialects for config in dialect.importable_configs()]
    by_path: dict[Path, Config] = {}
    for config in configs:
        by_path.setdefault(config.path, config)
    return [*by_path.values()]


class McpImport:
    def __init__(self, workspace: Workspace, servers: McpServers) -> None:
        self._workspace, self._servers = workspace, servers

    def preview(
        self, sources: Sequence[str] = (), scope: str | None = None
    ) -> list[ImportCandidate]:
        """List what an import would add. Each source is an agent's kind or a file; none means all.

        A file that was named must be readable. Any other gives a warning, and the rest are read.
        """
        taken = {server.name: server for server in self._servers.list()}
        project, found = self._workspace.project_dir, list[ImportCandidate]()
        agents = with_mcp()
        known = known_configs(project, agents)
        by_name = {folded(n): a.kind for a in agents.values() for n in (a.title, a.program) if n}
        by_name |= {folded(kind): kind for kind in agents}
        for source in sources or agents:
            tool = by_name.get(folded(source))
            files = known_configs(project, [tool]) if tool and sources else known
            configs = [c for c in files if c.tool == tool and os.path.isfile(c.path)]
            entries: list[tuple[str, Any, Config]] = []
            for config in configs if tool else [_named_file(source, known)]:
                try:
                    entries += entries_in(config)
                except StoreError as error:
                    problem = StoreError(error.cause, "Correct it, then import again.", config.path)
                    if not tool:
                        raise problem from None
                    self._workspace.warn(problem)
            if tool:  # The definition that the agent runs here keeps its name.
                local = {
                    c.keys for c in require_mcp(tool).dialect_in(project).configs() if c.is_local
                }
                entries.sort(key=lambda entry: entry[2].keys not in local)
            found += [self._entry(*e, taken) for e in entries if scope in (None, e[2].scope)]
        return found

    def apply(self, found: Iterable[ImportCandidate]) -> Sequence[McpServer]:
        """Add the candidates in one write, disabled. Their secrets stay in their source."""
        records = {}
        for entry in found:
            if entry.server:
                public, origin = by_reference(entry.server, entry.config, entry.original_name)
                fields = public.model_dump(exclude={"name"}, exclude_defaults=True)
                records[entry.name] = fields | origin
        return self._servers.add_all(records)

    def _entry(
        self, name: str, raw: Any, config: Config, taken: dict[str, McpServer]
    ) -> ImportCandidate:
        """Find the definition a free name, unless it is there already."""
        try:
            server = source_server(name, raw, config)
        except StoreError as error:
            return ImportCandidate(name, config, None, error.cause, name)
        base = own_name(name)
        numbered = (f"{base}-{config.tool}-{number}" for number in count(2))
        for free in chain([base, f"{base}-{config.tool}"], numbered):
            if free not in taken:
                break
            if taken[free].identity() == server.identity():
                return ImportCandidate(free, config, None, "already there", name)
        agent = with_mcp().get(config.tool, _ANY_FILE)
        source = agent.dialect_in(config.project or self._workspace.project_dir)
        copy = Copy(Definition(config, server, raw), source, None)
        taken[free] = copy.server.model_copy(update={"name": free, "enabled": False})
        notes = [f"renamed from {name}"] if free != name else []
        if withhold(server)[1]:
            notes.append("its secret values stay in that file")
        return ImportCandidate(free, config, taken[free], "; ".join(notes + copy.notes), name)


def _named_file(source: str, known: list[Config]) -> Config:
    path = absolute(source)
    if not os.path.isfile(path):
        fix = f"Name a file, or one of {', '.join(with_mcp())}."
        raise NotFoundError(f"there is no tool or file {source!r}", fix)
    folder, name, agents = path.parent.name.removeprefix("."), path.name.lower(), with_mcp()
    owner = next((a for a in agents.values() if name in a.dialect.telltale_files), _ANY_FILE)
    if name in owner.dialect.project_files and name not in owner.dialect.user_files:
        guess = Config(owner.kind, path, path.parent)
    elif folder in agents:
        guess = Config(folder, path, path.parent.parent)
    else:
        guess = Config(owner.kind, path)
    return next((config for config in known if config.path == path), guess)


def entries_in(config: Config) -> Iterator[tuple[str, Any, Config]]:
    """Yield each entry of a file, with its name and its place in that file."""
    root = settings_in(config.path)
    holders = [(root, config._replace(keys=()))]
    holders.append((pick(root, "mcp"), config._replace(keys=(key_in(root, "mcp"),))))
    for folder, holder in object_of(root.get("projects")).items():
        holders.append(
            (holder, Config(config.tool, config.path, Path(folder), ("projects", folder), True))
        )
    roots: Sequence[str] = ROOT_KEYS
    if with_mcp().get(config.tool, _ANY_FILE).dialect.root == "mcp":  # It has no inner key.
        holders, roots = holders[:1], ["mcp"]
    for holder, place in holders:
        for key in (key_in(object_of(holder), spelling) for spelling in roots):
            servers = object_of(holder).get(key) or {}
            if not isinstance(servers, dict):
                raise StoreError(f"{key}: expected an object of servers by name")
            inner = place._replace(keys=(*place.keys, key))
            yield from ((n, object_of(raw), inner) for n, raw in servers.items() if raw is not None)


def own_name(name: str) -> str:
    """Return the nearest name that a server of ours may have."""
    return re.sub(r"[/\\\x00-\x1f\x7f]", "-", name).lstrip(".~ ")[:_LONGEST_NAME] or "server"
