"""Every kind of source: ours, and those that installed packages add."""

import os
import re
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from operator import attrgetter
from pathlib import Path

from mindpane_store.errors import InvalidValueError, StoreError
from mindpane_store.files.locations import absolute
from mindpane_store.model.sessions.source import SessionSource
from mindpane_store.model.sessions.summary import OWN_SOURCE

ENTRY_POINTS = "mindpane.sources"

# By name, so that an agent which is not a source is never imported.
_BUILT_IN = {
    kind: f"mindpane_store.agents.{kind.replace('-', '_')}.sessions:{name}Source"
    for kind, name in {
        "aider": "Aider",
        "chatgpt": "ChatGpt",
        "claude": "Claude",
        "claude-web": "ClaudeWeb",
        "cline": "Cline",
        "codex": "Codex",
        "construct": "Construct",
        "copilot": "Copilot",
        "crush": "Crush",
        "cursor": "Cursor",
        "droid": "Droid",
        "gemini": "Gemini",
        "goose": "Goose",
        "hermes": "Hermes",
        "kimi": "Kimi",
        "openclaw": "OpenClaw",
        "opencode": "Opencode",
        "pi": "Pi",
        "polyclaw": "Polyclaw",
        "qwen": "Qwen",
        "roo": "Roo",
        "zed": "Zed",
    }.items()
}


def kinds() -> list[str]:
    return sorted(_BUILT_IN | _installed())


def is_kind(kind: str) -> bool:
    return kind in _BUILT_IN or kind in _installed()


@cache
def source_type(kind: str) -> type[SessionSource]:
    if not is_kind(kind):
        fix = f"Use one of {', '.join(kinds())}."
        raise InvalidValueError(f"there is no kind of source {kind!r}", fix)
    name = _BUILT_IN.get(kind) or _installed()[kind]
    module, _, attribute = name.partition(":")
    try:
        found: type[SessionSource] = attrgetter(attribute)(import_module(module))
    except Exception as error:
        cause = f"the source {kind!r} cannot be loaded from {name}: {error}"
        raise StoreError(cause, "Upgrade or uninstall the package that adds it.") from error
    return found


def usual_folder(kind: str) -> Path | None:
    agent = source_type(kind)
    variable, _, within = agent.home_variable.partition("/")
    if named := os.environ.get(variable):
        return absolute(os.path.join(named, within))
    return absolute(agent.default_folder) if agent.default_folder else None


def used_folders(kind: str, project: Path) -> list[Path]:
    """Those of its usual folders that show that the agent has been used. No file is opened."""
    agent = source_type(kind)
    found: dict[str, Path] = {}
    for name in filter(None, (usual_folder(kind), *agent.other_folders)):
        path = os.path.expanduser(os.path.expandvars(name)) if isinstance(name, str) else str(name)
        # A variable that names the very folder is sign enough.
        markers = [""] if re.fullmatch(r"\$\w+", str(name)) else agent.marker.split("|")
        if path[:1] not in ("", "$") and any(os.path.exists(project / path / m) for m in markers):
            found.setdefault(os.path.realpath(project / path), absolute(project / path))
    return [*found.values()]


@cache
def _installed() -> dict[str, str]:
    points = entry_points(group=ENTRY_POINTS)
    names = {point.name.lower(): f"{point.module}:{point.attr}" for point in points}
    return {kind: name for kind, name in names.items() if kind != OWN_SOURCE and "/" not in kind}
