"""The one list of agents: those that are built in, and those that installed packages add."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path

from mindpane_store.errors import InvalidValueError, StoreError
from mindpane_store.model.agent import Agent
from mindpane_store.model.sessions.source import SessionSource

# In the order in which they are shown. Each is `AGENT` in the folder of its name, which is
# imported when that agent is first asked for.
BUILT_IN = (
    "claude",
    "claude-desktop",
    "codex",
    "gemini",
    "opencode",
    "pi",
    "qwen",
    "copilot",
    "cursor",
    "vscode",
    "cline",
    "roo",
    "windsurf",
    "droid",
    "goose",
    "openclaw",
    "hermes",
    "aider",
    "chatgpt",
    "claude-web",
    "construct",
    "crush",
    "kimi",
    "polyclaw",
    "zed",
)


@cache
def find(kind: str) -> Agent | None:
    """Return the agent of this kind, if there is one. Raise if its plugin does not load."""
    if kind in BUILT_IN:
        agent: Agent = import_module(f"{__package__}.{kind.replace('-', '_')}").AGENT
        return agent
    from mindpane_store.agents import plugins  # Slow to import, and a built-in does not need it.

    return plugins.load(kind)


def agents() -> Iterator[Agent]:
    """Yield every agent. A plugin that does not load is left out, and reported when it is named."""
    for kind in _all_kinds():
        with suppress(StoreError):
            yield from filter(None, [find(kind)])


def kinds() -> list[str]:
    """Return the kinds that can be added as a source of sessions, in alphabetical order."""
    return sorted(filter(is_kind, _all_kinds()))


def is_kind(kind: str) -> bool:
    """Return True if this kind can be a source. A broken plugin counts, so its error is shown."""
    with suppress(StoreError):
        return bool((agent := find(kind)) and agent.sessions)
    return True


def with_instructions() -> dict[str, Agent]:
    """Return the agents whose instruction files are known, by kind."""
    return {
        agent.kind: agent for agent in agents() if agent.instructions and _loads(agent, "rules")
    }


def with_mcp() -> dict[str, Agent]:
    """Return the agents whose MCP configs are known, by kind."""
    ranked = sorted(agents(), key=lambda agent: agent.mcp_rank)
    return {agent.kind: agent for agent in ranked if agent.mcp and _loads(agent, "dialect")}


def installed() -> list[str]:
    """Return the kinds with known instructions whose home exists, or whose program is on PATH."""
    return [
        kind
        for kind, agent in with_instructions().items()
        if os.path.isdir(agent.folder) or shutil.which(agent.program)
    ]


def require_sessions(kind: str) -> Agent:
    """Return the agent of this kind. Raise if it cannot be a source of sessions."""
    if (agent := find(kind)) and agent.sessions:
        return agent
    raise InvalidValueError(f"there is no kind of source {kind!r}", _use_one_of(kinds()))


def require_instructions(kind: str) -> Agent:
    """Return the agent of this kind. Raise if its instruction files are not known."""
    if (agent := find(kind)) and agent.instructions:
        return agent
    fix = _use_one_of([*with_instructions()])
    raise InvalidValueError(f"mindpane does not know what {kind!r} loads", fix)


def require_mcp(kind: str) -> Agent:
    """Return the agent of this kind. Raise if its MCP config is not known."""
    if (agent := find(kind)) and agent.mcp:
        return agent
    fix = _use_one_of(sorted(with_mcp()))
    raise InvalidValueError(f"mindpane does not know the config of {kind!r}", fix)


def source_type(kind: str) -> type[SessionSource]:
    return require_sessions(kind).source_type


def lock_of(path: Path, project: Path) -> Path | None:
    """Return the lock that any agent takes while it rewrites this file."""
    locks = (agent.dialect_in(project).lock_of(path) for agent in with_mcp().values())
    return next(filter(None, locks), None)


def _all_kinds() -> list[str]:
    from mindpane_store.agents import plugins

    return [*dict.fromkeys([*BUILT_IN, *sorted(plugins.installed())])]


def _loads(agent: Agent, part: str) -> bool:
    """Return False for a plugin's part that cannot be imported, so that it stops no other agent."""
    with suppress(StoreError):
        return agent.kind in BUILT_IN or bool(getattr(agent, part))
    return False


def _use_one_of(known: list[str]) -> str:
    return f"Use one of {', '.join(known)}."
