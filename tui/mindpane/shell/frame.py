"""Keep what surrounds the panes true to the files: the header, tab marks, theme and keys."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING

from mindpane.runtime.messages import Notice
from mindpane.runtime.services import Services
from mindpane.shell.bars import Header, TabBar
from mindpane.shell.live import Live
from mindpane.shell.notices import Notices
from mindpane.shell.themes import Themes
from mindpane_agent.events import Event
from mindpane_store.files.kinds import WITH_INSTRUCTIONS, FileEvent, Kind

if TYPE_CHECKING:
    from mindpane.shell.overview import Overview

_KINDS = {Kind.PROFILE, Kind.SETTINGS, Kind.THEMES, Kind.MCP, Kind.PROACTIVE, Kind.STATE}


class Frame:
    def __init__(self, services: Services, themes: Themes, notices: Notices, live: Live) -> None:
        self._services, self._themes, self._notices, self._live = services, themes, notices, live
        self.header, self.tabs = Header(), TabBar()
        self._announced: set[str] = set()
        self._refreshing, self._reviewing = asyncio.Lock(), asyncio.Lock()
        # The tabs that are marked for a reason other than a changed file.
        self._waiting: set[str] = set()
        self._has_changes = self._is_review_due = False

    @staticmethod
    def depends_on(changes: set[FileEvent]) -> bool:
        return not changes or any(change.kind in _KINDS for change in changes)

    def _read(self) -> Overview:
        from mindpane.shell.overview import read_overview

        self._themes.load()
        return read_overview(self._services, self._live.is_watching)

    async def refresh(self) -> None:
        async with self._refreshing:
            seen = await asyncio.to_thread(self._read)
            self.header.show(seen.who, seen.project, seen.state)
            self._themes.follow(seen.theme)
            if seen.keymap != self._notices.keymap:
                self._notices.keymap = seen.keymap
                self.header.app.set_keymap(seen.keymap)
            waiting = {"sessions": seen.unread, "memory": seen.inbox}
            self._waiting = {name for name in waiting if waiting[name]}
            self._mark()
            self._announce(seen.unread)

    async def review(self, changes: set[FileEvent]) -> None:
        """Mark the Memory tab while a change to any agent's file waits for the user."""
        store = self._services.store
        self._is_review_due |= not changes or any(c.kind in WITH_INSTRUCTIONS for c in changes)
        async with self._reviewing:
            while self._is_review_due and self._live.is_watching:
                self._is_review_due = False
                self._has_changes = await asyncio.to_thread(
                    lambda: bool(store.audit.changed(store.instructions.known_files()))
                )
                self._mark()

    def _mark(self) -> None:
        self.tabs.show(
            marked=frozenset([*self._waiting, *(["memory"] if self._has_changes else [])])
        )

    def _announce(self, unread: dict[str, str]) -> None:
        """Announce newly unread messages, in the words that the background loop uses for them."""
        for session_id in unread.keys() - self._announced:
            self._notices.add(Notice.of(Event(unread[session_id], session_id=session_id)))
        for session_id in self._announced - unread.keys():
            self._notices.withdraw(session_id)
        self._announced = set(unread)
