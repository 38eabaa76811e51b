"""What the shell itself shows of the files: the header, the theme, the keys and unread marks."""

from contextlib import suppress
from typing import NamedTuple

from textual.color import Color, ColorParseError
from textual.content import Content

from mindpane.runtime.keymap import read_keymap
from mindpane.runtime.services import Services
from mindpane.widgets.text import MUTED, line
from mindpane_agent.background.proactive.state import unread_sessions
from mindpane_store import Store, StoreError
from mindpane_store.state.config.known_settings import THEME


class Overview(NamedTuple):
    who: Content
    project: Content
    state: Content
    theme: str
    keymap: dict[str, str]
    unread: dict[str, str]  # The text of each message, by its session.
    inbox: int


def read_overview(services: Services, is_watching: bool) -> Overview:
    """Read what the shell shows. It reads files, so call it in a thread."""
    store = services.store
    profile, model = store.profile.identity(), services.model()
    name = line(f"{profile.emoji} {profile.name or 'mindpane'}", "bold")
    mood = " " + line(f"· {profile.emotional_state}", MUTED) if profile.emotional_state else ""
    unread: dict[str, str] = {}
    inbox = 0
    with suppress(StoreError):
        unread, inbox = _unread(store), store.inbox.count()
    return Overview(
        name + mood,
        _project(store),
        _state(model.name if model else "", services.hub.counts(), is_watching),
        store.settings.value(THEME),
        read_keymap(store),
        unread,
        inbox,
    )


def _unread(store: Store) -> dict[str, str]:
    sessions = map(store.sessions.get, unread_sessions(store))
    return {s.id: s.messages[0].content if s.messages else s.title for s in sessions}


def _state(model: str, servers: tuple[int, int], is_watching: bool) -> Content:
    ready, enabled = servers
    parts = [line(model[-28:], MUTED)] if model else []
    if enabled:
        parts.append(line(f"MCP {ready}/{enabled}", MUTED if ready == enabled else "$text-warning"))
    parts.append(line("● live", "$text-success") if is_watching else line("○ not live", MUTED))
    return Content.styled(" · ", MUTED).join(parts)


def _project(store: Store) -> Content:
    try:
        look = store.project_settings.current()
    except StoreError as problem:
        store.warn(problem)
        return line(store.project_dir.name)
    # An icon that is a word, such as "folder", is another program's name for a picture.
    icon = "" if look.icon.isascii() else look.icon
    style = f"{_colour(look.color)} {_colour(look.background, 'on ')}".strip()
    return line(f"{icon} {look.name or store.project_dir.name}", style)


def _colour(text: str, prefix: str = "") -> str:
    try:
        return prefix + Color.parse(text).hex6 if text else ""
    except ColorParseError:
        return ""
