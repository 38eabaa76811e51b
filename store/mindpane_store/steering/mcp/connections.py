"""Give another agent our MCP server and a session-start hook, and take them away again."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from itertools import takewhile
from pathlib import Path

from mindpane_store.agents.registry import require_mcp, with_mcp
from mindpane_store.errors import ConflictError, StoreError
from mindpane_store.files.change import Change, Edit
from mindpane_store.files.changes.file_patch import taken_back
from mindpane_store.files.locations import absolute
from mindpane_store.files.workspace import Workspace
from mindpane_store.model.mcp.dialect import OUR_SERVER, USER, Config, Dialect
from mindpane_store.state.mcp.servers import McpServer
from mindpane_store.steering.mcp.definitions import Definition
from mindpane_store.steering.mcp.servers import AgentServers
from mindpane_store.text.parsing.config_document import Settings, edited, parsed, within

_SERVE = ["mcp", "serve", "--review"]
# A GUI has none of the shell's variables, and what is shared is kept under these.
_INHERITED = "XDG_STATE_HOME", "XDG_CACHE_HOME"


class Connections:
    def __init__(self, workspace: Workspace, servers: AgentServers) -> None:
        self._workspace, self._servers = workspace, servers

    def is_connected(self, kind: str) -> bool:
        found = self._entry(kind)
        return bool(found and _program(found.server))

    def connect(self, kind: str) -> Change:
        dialect, old = require_mcp(kind).dialect_in(self._workspace.project_dir), self._entry(kind)
        if old and not _is_ours(old.server):
            cause = f"has another server by the name {OUR_SERVER!r}"
            raise ConflictError(cause, "Rename or remove it first.", old.config.path)
        program, project = self._our_program(), dialect.project_argument()
        words = [*program, *_SERVE, *(["--project", project] if project else [])]
        words += ["--brief", kind] if dialect.is_briefed_by_server else []
        fields = {"name": OUR_SERVER, "command": words[0], "args": words[1:]}
        server = (old.server if old else McpServer()).model_copy(update=fields)
        config = old.config if old else self._servers.place(dialect, USER)
        plan = self._servers.define(dialect, config, server, old)
        edits = plan.edits + _hook(dialect, program)
        notes = [dialect.connect_note] if dialect.connect_note else []
        return Change(self._workspace, f"connect {kind}", edits, notes)

    def disconnect(self, kind: str) -> Change:
        """Plan to remove our server and hook. An otherwise unchanged file gets its old bytes."""
        dialect, old = require_mcp(kind).dialect_in(self._workspace.project_dir), self._entry(kind)
        edits = self._servers.remove(old).edits if old and _is_ours(old.server) else []
        removal = Change(self._workspace, "", edits + dialect.hook(None))
        edits = [self._undoing(removal, path, kind, old and old.config) for path in removal.paths]
        return Change(self._workspace, f"disconnect {kind}", edits)

    def stale(self) -> Iterator[StoreError]:
        """Yield a problem for each connection that names a missing path or has lost a part."""
        for kind in with_mcp():
            with suppress(StoreError):  # The list of servers reports a broken config.
                yield from self._stale(kind)

    def _stale(self, kind: str) -> Iterator[StoreError]:
        dialect, old = self._servers.dialect(kind), self._entry(kind)
        fix = f"Run `mindpane connect {kind}`, or `mindpane disconnect {kind}`."
        if not old:
            for path in Change(self._workspace, "", dialect.hook(None)).diffs():
                yield StoreError("has mindpane's hook, but its MCP server is gone", fix, path)
            return
        program = _program(old.server)
        words = program or ([old.server.command] if _is_ours(old.server) else [])
        for word in words:
            is_path = os.path.isabs(word) and word != str(self._workspace.data_dir)
            if is_path and not os.path.exists(word):
                yield StoreError(f"connects to {word}, which is gone", fix, old.config.path)
                return
        if words and not shutil.which(words[0]) and "$" not in words[0]:
            yield StoreError(f"names {words[0]}, which cannot be run", fix, old.config.path)
        elif program:
            for path in Change(self._workspace, "", _hook(dialect, program)).diffs():
                yield StoreError("lacks its part of mindpane's session-start hook", fix, path)

    def _entry(self, kind: str) -> Definition | None:
        """Find our server among the agent's user-wide ones, ignoring a broken project config."""
        configs = self._servers.dialect(kind).configs()

        def refuse(problem: StoreError) -> None:
            if any(config.path == problem.path and not config.project for config in configs):
                raise problem

        found = (d for d in self._servers.of(kind, refuse) if d.config.scope == USER)
        return next((d for d in found if d.server.name == OUR_SERVER), None)

    def _our_program(self) -> list[str]:
        variables = [f"{name}={os.environ[name]}" for name in _INHERITED if os.environ.get(name)]
        is_usual = self._workspace.data_dir == absolute("~/.mindpane")
        return [
            *(["/usr/bin/env", *variables] if variables else []),
            # With -P, a project's own files cannot stand in for modules.
            *(sys.executable, "-P", "-m", "mindpane"),
            *([] if is_usual else ["--data-dir", str(self._workspace.data_dir)]),
        ]

    def _undoing(self, removal: Change, path: Path, kind: str, server: Config | None) -> Edit:
        """Take back our `connect` where it is on record, and else remove what it would add."""
        changes, erased = self._workspace.changes, self._workspace.erased
        recent = takewhile(lambda r: r.title != f"disconnect {kind}", changes.log.touching(path))
        patches = [r.patch_of(path) for r in recent if r.title == f"connect {kind}"]

        def change(data: bytes | None) -> bytes | None:
            with suppress(ConflictError):
                before = reduce(lambda d, p: taken_back(p, erased, d), filter(None, patches), data)
                if removal.changed(path, before) == before or (
                    before != data and _is_wired_by_hand(before, path, server)
                ):
                    return before
            if (without := removal.changed(path, data)) in (data, None):
                return without
            now = parsed(data, path)
            return edited(without, path, lambda settings: _prune(settings, now))

        return Edit(path, change)


def _is_wired_by_hand(data: bytes | None, path: Path, config: Config | None) -> bool:
    """Return True if the file has our server as the user wrote it, and not as `connect` does."""
    servers = (
        within(parsed(data, path), config.keys, path) if config and config.path == path else {}
    )
    return OUR_SERVER in servers and _SERVE[-1] not in str(servers[OUR_SERVER])


def _hook(dialect: Dialect, program: list[str]) -> list[Edit]:
    return dialect.hook([*program, "brief", "--for", dialect.kind])


def _is_ours(server: McpServer) -> bool:
    return OUR_SERVER in " ".join([server.command, *server.args]) and "serve" in server.args


def _program(server: McpServer) -> list[str]:
    """Return the words that start mindpane in a server that `connect` wrote, or none."""
    words = [server.command, *server.args]
    starts = (n for n in range(len(words)) if words[n : n + len(_SERVE)] == _SERVE)
    return words[: next(starts, 0)]


def _prune(settings: Settings, connected: Settings) -> None:
    """Take out the objects and lists that held only ours."""
    for key, value in [*settings.items()]:
        if isinstance(value, dict) and value != connected[key]:
            _prune(value, connected[key])
        if value in ({}, []) and connected[key]:
            del settings[key]
