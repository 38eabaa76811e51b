"""The one table of slash commands. Completion, the palette, help and the manual all read it.

A command opens the pane of its name, unless `shell/command_runner.py` has a handler for it.
"""

from difflib import get_close_matches
from typing import NamedTuple


class SlashCommand(NamedTuple):
    """A slash command. `argument` names what may follow it, in brackets if that is optional."""

    name: str
    title: str
    argument: str = ""

    @property
    def usage(self) -> str:
        return f"/{self.name} {self.argument}".strip()

    @property
    def needs_argument(self) -> bool:
        return bool(self.argument) and not self.argument.startswith("[")


_TABLE = [
    SlashCommand("help", "Commands and keys"),
    SlashCommand("start", "The agents on this machine, and what each loads here"),
    SlashCommand("more", "Every pane that has no tab"),
    SlashCommand("chat", "Back to the conversation"),
    SlashCommand("new", "Start a new chat"),
    SlashCommand("sessions", "Browse, resume and manage sessions"),
    SlashCommand("running", "The sessions that run now; with an ID, go to that one", "[ID]"),
    SlashCommand("resume", "Open a session in Chat, or the latest chat", "[ID]"),
    SlashCommand("search", "Search sessions and notes", "[TEXT]"),
    SlashCommand("recall", "Ask a plain question of sessions and notes", "QUESTION"),
    SlashCommand("blame", "Which session wrote each line of a file, and why", "[FILE]"),
    SlashCommand("retry", "Ask for the last reply again; a whole one is kept, by a fork"),
    SlashCommand("edit", "Change your last prompt, and go on from there in a fork"),
    SlashCommand("earlier", "Search your earlier prompts, and use one again", "TEXT"),
    SlashCommand("copy", "Copy the last reply, or its last code block", "[code]"),
    SlashCommand("memory", "Every agent's memory and instructions, and what changed", "[FILE]"),
    SlashCommand("rules", "Whether each rule was followed, why not, and making it stick"),
    SlashCommand("context", "Standing instructions, and what each agent loads", "[AGENT]"),
    SlashCommand("remember", "Add an instruction; start with @AGENT, @all or @everywhere", "TEXT"),
    SlashCommand("note", "Add a line to the project's memory", "TEXT"),
    SlashCommand("compact", "Summarise this chat for the model; every message stays", "[FOCUS]"),
    SlashCommand("rename", "Give this chat a title", "TITLE"),
    SlashCommand("project", "Switch to another project", "[NAME]"),
    SlashCommand("soul", "The assistant's personality"),
    SlashCommand("prompt", "Show exactly what the model will be sent", "[MESSAGE]"),
    SlashCommand("agent", "Give a task to a worker agent", "NAME TASK"),
    SlashCommand("profile", "All agents' activity and cost, and the assistant's name"),
    SlashCommand("usage", "Tokens and cost by day, model, project or agent", "[BY] [RANGE]"),
    SlashCommand("proactive", "Messages that the assistant starts"),
    SlashCommand("schedule", "Scheduled tasks and their runs"),
    SlashCommand("mcp", "The MCP servers of every agent"),
    SlashCommand("connect", "Give another agent the shared memory", "[KIND]"),
    SlashCommand("skills", "Every agent's skills, subagents and plugins", "[NAME]"),
    SlashCommand("hooks", "Commands that run around tool calls", "[approve]"),
    SlashCommand("sources", "Other agents' history", "[add]"),
    SlashCommand("store", "Settings, collections and other state files", "[FILE]"),
    SlashCommand("history", "Versions of each file, with diffs", "[FILE]"),
    SlashCommand("undo", "Take back the last change"),
    SlashCommand("trash", "Restore or purge what was deleted"),
    SlashCommand("secrets", "Find leaked keys, and erase them for good"),
    SlashCommand("backup", "Make, verify and restore backups"),
    SlashCommand("doctor", "Find and repair damaged files"),
    SlashCommand("status", "Folders, model, servers and health"),
    SlashCommand("model", "Set up a model and test it", "[NAME]"),
    SlashCommand("theme", "Change the colours", "[NAME]"),
    SlashCommand("quit", "Leave mindpane"),
    SlashCommand("clear", "The same as /new"),
    SlashCommand("exit", "The same as /quit"),
]

COMMANDS = {command.name: command for command in _TABLE}


def similar_commands(name: str) -> list[str]:
    """Return the commands that a mistyped name may have meant, likeliest first."""
    return get_close_matches(name[:40], COMMANDS, cutoff=0.7)


def split_command(line: str) -> tuple[str, str] | None:
    """Split a slash command into name and argument.

    Return None for a message, as `/etc/hosts is`.
    """
    word, _, argument = line.strip().replace("\n", " \n", 1).partition(" ")
    if not word.startswith("/") or "/" in word[1:]:
        return None
    return word[1:].lower(), argument.strip()
