"""Which kind of state a file holds."""

from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from mindpane_store.files.names import is_user_file


class Kind(StrEnum):
    SESSIONS = "sessions"
    MEMORY = "memory"  # The project's, and each agent's.
    CONTEXT = "context"
    SOUL = "soul"
    INSTRUCTIONS = "instructions"  # Other agents'.
    NOTES = "notes"
    PROFILE = "profile"
    PROACTIVE = "proactive"
    MCP = "mcp"
    SETTINGS = "settings"
    PINS = "pins"
    SCHEDULE = "schedule"
    SKILLS = "skills"
    THEMES = "themes"
    STATE = "state"  # Any other JSON or Markdown file at the top of a folder.


WITH_INSTRUCTIONS = frozenset(
    {Kind.MEMORY, Kind.CONTEXT, Kind.SOUL, Kind.INSTRUCTIONS, Kind.NOTES, Kind.SKILLS}
)


class FileEvent(NamedTuple):
    """A file that the watcher saw change."""

    kind: Kind
    path: Path


STATE_ENDINGS = (".json", ".jsonl", ".md")

# Sub-folders by the kind of all that they hold. `*` stands for each folder at that level.
DATA_FOLDERS = {
    "sessions": Kind.SESSIONS,
    "sessions/archive": Kind.SESSIONS,
    "memory/daily": Kind.NOTES,
    "memory/topics": Kind.NOTES,
    "themes": Kind.THEMES,
    "skills/*": Kind.SKILLS,
}
PROJECT_FOLDERS = {
    "sessions": Kind.SESSIONS,
    "sessions/archive": Kind.SESSIONS,
    "memory": Kind.MEMORY,
}

_BY_NAME = {
    "memory.md": Kind.MEMORY,
    "system-context.md": Kind.CONTEXT,
    "soul.md": Kind.SOUL,
    "profile.json": Kind.PROFILE,
    "agent_profile.json": Kind.PROFILE,
    "skill_usage.json": Kind.PROFILE,
    "interactions.json": Kind.PROFILE,
    "proactive.json": Kind.PROACTIVE,
    "mcp_servers.json": Kind.MCP,
    "settings.json": Kind.SETTINGS,
    "pinned.json": Kind.PINS,
    "scheduler.json": Kind.SCHEDULE,
}


def kind_of(name: str, folder_kind: Kind | None) -> Kind | None:
    """Return a file's kind of state, if any. `folder_kind` is None at the top of a folder."""
    if not is_user_file(name, STATE_ENDINGS):
        return None
    return folder_kind or _BY_NAME.get(name.lower(), Kind.STATE)
