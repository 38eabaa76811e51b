"""The panes. Each is the class `<Name>Pane` in `panes/<name>/pane.py`, imported when opened."""

from importlib import import_module

from mindpane.panes.base import Pane

TABS = ("sessions", "memory", "context", "profile", "mcp", "chat", "more")
# The panes that have no tab, as the More pane groups them.
MORE = {
    "Agents": ("sources", "blame", "usage", "secrets"),
    "Assistant": ("schedule", "proactive", "skills", "hooks", "prompt"),
    "Files": ("history", "trash", "backup", "doctor"),
    "mindpane": ("store", "status", "help"),
}


def title_of(name: str) -> str:
    return "MCP" if name == "mcp" else name.capitalize()


def pane_class(name: str) -> type[Pane]:
    module = import_module(f"mindpane.panes.{name}.pane")
    found: type[Pane] = getattr(module, f"{name.capitalize()}Pane")
    return found
