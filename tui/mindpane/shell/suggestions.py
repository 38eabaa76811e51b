"""What may follow a slash command or an `@`, and why a command cannot run now."""

import os
import re
import shlex
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from mindpane.commands import COMMANDS, SlashCommand
from mindpane.panes.chat.pane import ChatPane
from mindpane.presentation.formatting import age, counted, short_path
from mindpane.presentation.history import state_names
from mindpane.presentation.sanitize import one_line
from mindpane.runtime.services import Services
from mindpane.shell.themes import Themes
from mindpane_store import Store, StoreError
from mindpane_store.agents.registry import require_instructions, with_instructions
from mindpane_store.model.loading.walk import project_files
from mindpane_store.model.sessions.summary import OWN_SOURCE

_SESSIONS_SEARCHED, _MOST_FILES = 200, 20_000
_NOT_DURING_A_REPLY = "new", "clear", "resume", "agent", "retry", "edit", "compact", "project"
_ABSOLUTE_PATH = re.compile(r"""(['"]|file://)?/[^\r\n\0]{1,1000}""")


class Suggestion(NamedTuple):
    """A completion. `text` goes into the prompt, and `after` stays to the right of the cursor.

    If `complete` is False, more must be typed.
    """

    text: str
    label: str
    detail: str = ""
    complete: bool = True
    after: str = ""


def all_commands(services: Services) -> dict[str, SlashCommand]:
    """Return our slash commands and the prompts of the MCP servers."""
    from mindpane_agent.chat.server_prompts import prompt_commands

    return COMMANDS | {
        name: SlashCommand(name, command.prompt.description, command.argument)
        for name, command in prompt_commands(services.hub).items()
    }


def mentions(services: Services) -> list[Suggestion]:
    """Return all that `@` can mention. It reads files, so call it in a thread."""
    from mindpane_agent.chat.mentions import mentionables

    return [
        Suggestion(word + (" " if whole else ""), f"@{label or word}", detail, False)
        for word, detail, label, whole in mentionables(services.store, services.hub)
    ]


def image_mention(pasted: str) -> str:
    """Return the mention for a pasted image path, or "" if the text is no such path."""
    if not _ABSOLUTE_PATH.fullmatch(pasted := pasted.strip()):
        return ""
    from mindpane_agent.chat.mentioned_files import IMAGE_TYPES
    from mindpane_agent.chat.mentions import quoted

    paths = [unquote(pasted.removeprefix("file://")), pasted]
    with suppress(ValueError):
        paths.append(" ".join(shlex.split(pasted)))
    images = (path for path in paths if os.path.splitext(path)[1].lower() in IMAGE_TYPES)
    return next((f"@{quoted(path)}" for path in images if os.path.isfile(path)), "")


def earlier_prompts(store: Store, sessions: int) -> dict[str, float]:
    """Return the prompts of recent sessions with their times, newest first."""
    prompts: dict[str, float] = {}
    for row in store.sessions.list(sessions, source=OWN_SOURCE):
        with suppress(StoreError):  # It may have been deleted since.
            for said in reversed(store.sessions.get(row.id).messages[-1000:]):
                if said.role == "user" and 0 < len(said.content) < 20_000:
                    time = said.timestamp.timestamp() if said.timestamp else row.updated_at
                    prompts.setdefault(said.content, time)
    return prompts


def why_disabled(command: str, chat: ChatPane) -> str:
    if command in _NOT_DURING_A_REPLY and chat.is_busy:
        return "A reply is still arriving. Esc stops it."
    if command in ("rename", "compact", "edit") and not chat.shown.session:
        return "This chat has no messages yet."
    if command == "edit" and chat.prompt_at() is None:
        return "This chat has no prompt of yours."
    is_idle = command == "retry" and not chat.can_retry and chat.prompt_at() is None
    return "No message is waiting for a reply." if is_idle else ""


def arguments(command: str, store: Store, themes: Themes) -> list[Suggestion]:
    """Return the arguments that a command can take. It reads files, so call it in a thread."""
    match command:
        case "resume":
            return [Suggestion(s.id, s.title, age(s.updated_at)) for s in store.sessions.list(500)]
        case "blame":
            files = project_files(store.project_dir, _MOST_FILES)
            return [Suggestion(name, name) for name in files if not name.endswith("/")]
        case "memory":
            from mindpane.panes.memory.tree import Tree

            (tree := Tree(store)).survey(everywhere=False)
            return [Suggestion(note.id, note.label, note.group) for note in tree.nearby()]
        case "earlier":
            prompts = earlier_prompts(store, _SESSIONS_SEARCHED).items()
            return [Suggestion(text, one_line(text, 300), age(at), False) for text, at in prompts]
        case "context":
            return [
                Suggestion(kind, kind, require_instructions(kind).title)
                for kind in with_instructions()
            ]
        case "project":
            return projects(store)
        case "agent":
            return [Suggestion(f"{a} ", a, "has a memory", False) for a in store.memory.agents()]
        case "theme":
            return [Suggestion(t, t, "in use" if t == themes.current else "") for t in themes.names]
        case "store":
            return [Suggestion(name, name, t.path.name) for name, t in store.tables().items()]
        case "history":
            latest = dict(store.history.files(200))
            return [
                Suggestion(str(path), name, f"{latest[path].author} · {age(latest[path].time)}")
                for path, name in state_names(store, latest).items()
            ]
    return []


def projects(store: Store) -> list[Suggestion]:
    """Return the other projects that exist, most recently used first."""
    instructions = store.instructions
    found = {
        p.path: f" · {counted(p.session_count, 'session')} · {age(p.updated_at)}"
        if p.updated_at
        else ""
        for p in instructions.projects(waits=False)
    }
    paths = dict.fromkeys([*found, *filter(os.path.isabs, instructions.inventory.surveyed())])
    return [
        Suggestion(path, Path(path).name, short_path(path) + found.get(path, ""))
        for path in paths
        if os.path.isdir(path) and os.path.realpath(path) != instructions.project
    ]
