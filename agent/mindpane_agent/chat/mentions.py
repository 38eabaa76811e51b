"""`@` mentions: what can be mentioned, and what a mention brings into a turn."""

import asyncio
import json
import re
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from mindpane_agent.chat.mentioned_files import read_file
from mindpane_agent.mcp_client.hub import McpHub
from mindpane_store import Attachment, Message, NotFoundError, Store, StoreError, ToolCall
from mindpane_store.activity.handoff import handoff
from mindpane_store.activity.sources.sharing import redacted_title
from mindpane_store.files.approvals import is_private
from mindpane_store.files.names import slugify
from mindpane_store.files.text_file import TextFile
from mindpane_store.model.loading.walk import project_files
from mindpane_store.model.sessions.message import MENTION
from mindpane_store.model.sessions.summary import SessionSummary
from mindpane_store.text.quoting import one_line
from mindpane_store.text.unicode import well_formed

_START = r"""(?<![^\s(\["'])@"""
_MENTION = re.compile(_START + r"""(?:"([^"\n]+)"(#[\w-]+)?|(\S+))""")
_UNFINISHED = re.compile(_START + r"""("[^"\n]*|\S*)\Z""")
_PUNCTUATION = ".,;:!?)]\"'"
_MOST_FILES, _MOST_SESSIONS, _SESSION_CHARACTERS = 20_000, 500, 16_000


class Mentionable(NamedTuple):
    """A completion for `@`. If it is not `whole`, the user must finish `word`."""

    word: str
    detail: str = ""
    label: str = ""
    whole: bool = True


def qualified(server: str, name: str) -> str:
    """Name a server's resource or prompt in one word."""
    return re.sub(r"\s", "_", f"{server}:{name}")


def quoted(path: str) -> str:
    return f'"{path}"' if re.search(r"\s", path) else path


def mentionables(store: Store, hub: McpHub) -> Iterator[Mentionable]:
    """Yield all that can be mentioned. It reads files, so call it in a thread."""
    for path in project_files(store.project_dir, _MOST_FILES):
        if not (is_private(Path(path)) or ".internal" in path.split("/")):
            yield Mentionable(quoted(well_formed(path)))
    yield from (Mentionable(f"note:{name}", "note") for name in _notes(store))
    for name, row in _sessions(store).items():
        yield Mentionable(
            f"session:{name}", f"{row.source} · {datetime.fromtimestamp(row.updated_at):%-d %b}"
        )
    for server in hub.enabled():
        for name, description, uri in hub.state(server).resources:
            word = qualified(server, uri)
            yield Mentionable(word.partition("{")[0], description or name, word, "{" not in word)


def being_typed(text: str) -> str | None:
    """Return what follows the `@`, if the text ends in a mention."""
    return found[1] if (found := _UNFINISHED.search(text, max(0, len(text) - 2000))) else None


async def with_mentions(
    store: Store,
    hub: McpHub,
    text: str,
    on_fault: Callable[[StoreError], None] | None = None,
    saved: Sequence[Attachment] = (),
) -> Message:
    """Build the user's message, with what it mentions kept apart from their own words.

    An image in `saved` stands in for its file if that is gone, as a dropped screenshot soon is.
    """
    found: list[ToolCall | Attachment | None] = []
    for word in dict.fromkeys(map("".join, _MENTION.findall(text))):
        try:
            found.append(
                await _resource(hub, word) or await asyncio.to_thread(_own, store, word, saved)
            )
        except StoreError as fault:
            if on_fault is None:
                raise
            on_fault(fault)
    unique = dict.fromkeys(found)
    return Message(
        "user",
        text,
        tool_calls=tuple(it for it in unique if isinstance(it, ToolCall)),
        attachments=tuple(it for it in unique if isinstance(it, Attachment)),
    )


def _call(word: str, text: str) -> ToolCall:
    return ToolCall(MENTION, json.dumps({"url": word}, ensure_ascii=False), text)


async def _resource(hub: McpHub, word: str) -> ToolCall | None:
    for server in hub.enabled():
        if word.startswith(start := qualified(server, "")) and word[len(start) :]:
            listed = {qualified(server, it.uri): it.uri for it in hub.state(server).resources}
            word = word if word in listed else word.rstrip(_PUNCTUATION)
            return _call(word, await hub.session(server).read(listed.get(word, word[len(start) :])))
    return None


def _own(store: Store, word: str, saved: Sequence[Attachment]) -> ToolCall | Attachment | None:
    kind, _, name = (bare := word.rstrip(_PUNCTUATION)).partition(":")
    if kind == "note" and name:
        if not (note := _notes(store).get(name)):
            fix = "Type @note: to see them, or leave out the @."
            raise NotFoundError(f"there is no note {name!r}", fix)
        return _call(bare, note.read())
    if kind == "session" and name:
        row = _sessions(store).get(name)
        session = store.sessions.get(row.id if row else store.sessions.resolve(name))
        # Without the brief's opening, which tells its reader to carry on the work.
        brief = handoff(session, _SESSION_CHARACTERS).partition("\nFrom: ")[2]
        return _call(bare, f"{one_line(redacted_title(session.title))}\n{brief}")
    return read_file(store, word, bare, saved)


def _notes(store: Store) -> dict[str, TextFile]:
    notes = store.notes
    files = (*map(notes.topic, notes.topics()), *map(notes.daily, notes.days()))
    return {re.sub(r"\s", "_", file.path.stem): file for file in files}


def _sessions(store: Store) -> dict[str, SessionSummary]:
    """Map titles to sessions. Of several with one title, the newest gets the bare name."""
    rows: dict[str, SessionSummary] = {}
    for row in store.sessions.list(_MOST_SESSIONS):
        name = slugify(redacted_title(row.title))
        rows[f"{name}-{slugify(row.id)[-6:]}" if name in rows else name] = row
    return rows
