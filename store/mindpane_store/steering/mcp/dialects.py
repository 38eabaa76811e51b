"""The agents whose configs are known. Each has a class `Mcp` in `agents/<kind>/mcp.py`."""

from importlib import import_module
from pathlib import Path

from mindpane_store.errors import InvalidValueError
from mindpane_store.model.mcp.dialect import Dialect

CONFIGURED = (
    *("claude", "claude-desktop", "cursor", "vscode", "codex", "gemini"),
    *("opencode", "qwen", "copilot"),
)


def dialect_of(kind: str) -> type[Dialect]:
    if kind not in CONFIGURED:
        fix = f"Use one of {', '.join(sorted(CONFIGURED))}."
        raise InvalidValueError(f"mindpane does not know the config of {kind!r}", fix)
    found: type[Dialect] = import_module(f"mindpane_store.agents.{kind.replace('-', '_')}.mcp").Mcp
    return found


def lock_of(path: Path, project: Path) -> Path | None:
    """Return the lock that any agent takes while it rewrites this file."""
    locks = (dialect_of(kind)(project).lock_of(path) for kind in CONFIGURED)
    return next(filter(None, locks), None)
