"""The one table of slash commands. Completion, the palette, help and the manual all read it."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, NamedTuple

from mindpane.shell import handlers, suggestions
from mindpane.shell.suggestions import Suggestion

if TYPE_CHECKING:
    from mindpane.app import MindpaneApp

Handler = Callable[["MindpaneApp", str], Awaitable[None]]


class SlashCommand(NamedTuple):
    """`argument` names what may follow; in brackets it is optional. `suggest` runs in a thread."""

    name: str
    title: str
    handler: Handler
    argument: str = ""
    suggest: Callable[[MindpaneApp], list[Suggestion]] | None = None
    why_disabled: Callable[[MindpaneApp], str] = lambda app: ""
    key_action: str = ""  # The id in `keys.KEYS` of a key that does the same.

    @property
    def usage(self) -> str:
        return f"/{self.name} {self.argument}".strip()

    @property
    def needs_argument(self) -> bool:
        return bool(self.argument) and not self.argument.startswith("[")


def _pane(name: str, fixed_argument: str = "") -> Handler:
    async def open_it(app: MindpaneApp, argument: str) -> None:
        await app.open_pane(name, fixed_argument or argument)

    return open_it


def _while_replying(app: MindpaneApp) -> str:
    return "A reply is still arriving. Esc stops it." if app.chat.is_busy else ""


def _nothing_to_retry(app: MindpaneApp) -> str:
    return _while_replying(app) or (
        "" if app.chat.can_retry else "No message is waiting for a reply."
    )


_TABLE = [
    SlashCommand("help", "Commands and keys", _pane("help"), key_action="help"),
    SlashCommand("chat", "Back to the conversation", _pane("chat")),
    SlashCommand("new", "Start a new chat", handlers.new_chat, why_disabled=_while_replying),
    SlashCommand("sessions", "Browse, resume and manage sessions", _pane("sessions")),
    SlashCommand(
        "resume",
        "Resume a session, or the latest",
        handlers.resume,
        "[ID]",
        suggestions.sessions,
        _while_replying,
    ),
    SlashCommand("search", "Search sessions and notes", handlers.search, "[TEXT]"),
    SlashCommand(
        "retry", "Ask again for a reply that failed", handlers.retry, why_disabled=_nothing_to_retry
    ),
    SlashCommand("copy", "Copy the last reply", handlers.copy_reply),
    SlashCommand(
        "memory",
        "Project memory, notes and the inbox",
        _pane("memory"),
        "[NOTE]",
        suggestions.notes,
    ),
    SlashCommand("context", "Standing instructions", _pane("context", "system-context.md")),
    SlashCommand("remember", "Add a standing instruction", handlers.remember, "TEXT"),
    SlashCommand("soul", "The assistant's personality", _pane("context", "SOUL.md")),
    SlashCommand(
        "prompt", "Show exactly what the model will be sent", _pane("prompt"), "[MESSAGE]"
    ),
    SlashCommand(
        "agent",
        "Give a task to a worker agent",
        handlers.agent,
        "NAME TASK",
        suggestions.agents,
        _while_replying,
    ),
    SlashCommand("profile", "Name, mood, preferences and activity", _pane("profile")),
    SlashCommand("proactive", "Messages that the assistant starts", _pane("proactive")),
    SlashCommand("schedule", "Scheduled tasks and their runs", _pane("schedule")),
    SlashCommand("mcp", "MCP servers and their tools", _pane("mcp")),
    SlashCommand("skills", "Switch skills on and off", _pane("skills")),
    SlashCommand("hooks", "Commands that run around tool calls", _pane("hooks")),
    SlashCommand("sources", "Other agents' history", handlers.sources, "[add]"),
    SlashCommand(
        "store",
        "Settings, collections and other state files",
        _pane("store"),
        "[FILE]",
        suggestions.state_files,
    ),
    SlashCommand(
        "history",
        "Versions of each file, with diffs",
        _pane("history"),
        "[FILE]",
        suggestions.changed_files,
    ),
    SlashCommand("undo", "Take back the last change", _pane("history", "undo")),
    SlashCommand("trash", "Restore or purge what was deleted", _pane("trash")),
    SlashCommand("backup", "Make, verify and restore backups", _pane("backup")),
    SlashCommand("doctor", "Find and repair damaged files", _pane("doctor")),
    SlashCommand("status", "Folders, model, servers and health", _pane("status")),
    SlashCommand("model", "Set up a model and test it", handlers.model, "[NAME]"),
    SlashCommand("theme", "Change the colours", handlers.theme, "[NAME]", suggestions.themes),
    SlashCommand("quit", "Leave mindpane", handlers.quit_app, key_action="quit"),
]

COMMANDS = {command.name: command for command in _TABLE}


def split_command(line: str) -> tuple[str, str] | None:
    """The name and argument of a slash command. None for a message, such as `/etc/hosts is...`."""
    word, _, argument = line.strip().replace("\n", " \n", 1).partition(" ")
    if not word.startswith("/") or "/" in word[1:]:
        return None
    return word[1:].lower(), argument.strip()
