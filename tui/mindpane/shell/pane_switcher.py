"""The panes that have been opened, of which one is in view."""

import asyncio
from collections.abc import Mapping

from textual.app import ComposeResult
from textual.containers import Container, Horizontal
from textual.content import Content
from textual.widget import Widget

from mindpane.panes.base import Pane
from mindpane.panes.chat.pane import ChatPane
from mindpane.panes.registry import TABS, pane_class, title_of
from mindpane.runtime.keys import key_label
from mindpane.shell.bars import TabBar
from mindpane.shell.notices import Notices
from mindpane.shell.prompt import Prompt
from mindpane.widgets.text import MUTED, Label, line
from mindpane_store.files.kinds import FileEvent


class Guide(Horizontal):
    """What a small pane is for, and its keys, beneath it on a screen that has the room."""

    DEFAULT_CSS = """
    Guide { height: auto; padding: 0 1; }
    Guide > #about-pane { width: 1fr; max-width: 100; }
    Guide > #keys-of-pane { width: auto; margin: 0 2 0 4; }
    Guide.-empty { display: none; }
    """

    def __init__(self) -> None:
        super().__init__(classes="box")
        self._about, self._keys = Label(id="about-pane"), Label(id="keys-of-pane")

    def compose(self) -> ComposeResult:
        yield from (self._about, self._keys)

    def show(self, pane: Pane, title: str, keymap: Mapping[str, str]) -> None:
        self.border_title = line(f"About {title}")
        self._about.show(Content.styled(pane.ABOUT, MUTED))
        labels = ((key_label(keymap.get(b.id or "", b.key)), b) for b in pane.actions() if b.show)
        keys = [
            line(key, "bold $text-primary").truncate(7, pad=True) + line(binding.description)
            for key, binding in labels
        ]
        self._keys.show(Content("\n").join(keys))


class PaneSwitcher(Container):
    def __init__(self, chat: ChatPane, tabs: TabBar, prompt: Prompt, notices: Notices) -> None:
        super().__init__()
        self.chat, self._tabs, self._prompt, self._notices = chat, tabs, prompt, notices
        self._panes: dict[str, Pane] = {"chat": chat}
        self.current_name = "chat"
        self._guide: Guide | None = None
        self._switching = asyncio.Lock()
        self._way_back: list[tuple[str, Widget | None]] = []

    def __getitem__(self, name: str) -> Pane:
        return self._panes[name]

    @property
    def current(self) -> Pane:
        return self[self.current_name]

    def compose(self) -> ComposeResult:
        yield self.chat

    async def open(self, name: str, argument: str = "") -> Pane:
        """Open a pane. The focus stays in the prompt, or moves to the new pane from the old one."""
        async with self._switching:
            if name not in self._panes:
                pane = self._panes[name] = pane_class(name)(self.chat.services)
                pane.display = False
                await self.mount(pane, before=0)
            if self[name].ABOUT and not self._guide:
                self._guide = Guide()
                await self.mount(self._guide)
            if name in TABS:
                self._way_back.clear()
            elif name != self.current_name:
                self._way_back.append((self.current_name, self.screen.focused))
            had_keys = self.has_focus_within
            self._show(name)
            self.current.opened(argument)
            if had_keys and name != "chat":
                self.current.focus_main()
            else:
                self.screen.set_focus(self._prompt)
            return self.current

    def go_back(self) -> bool:
        """Return from a pane that has no tab, or from a session, to the pane that opened it.

        Return False if there is none. In Chat, Esc first reaches the prompt and stops a reply.
        """
        is_chatting = self.chat.is_busy or self._prompt.text or not self._prompt.has_focus
        if not self._way_back or (self.current is self.chat and is_chatting):
            return False
        name, focused = self._way_back.pop()
        self._show(name)
        self.current.request_reload()
        self.screen.set_focus(focused or self._prompt)
        return True

    def _show(self, name: str) -> None:
        self.current.display = False
        self.current_name = name
        self.current.display = True
        self._tabs.show(name)
        if self._guide:
            self._guide.show(self.current, title_of(name), self._notices.keymap)
            self._guide.set_class(not self.current.ABOUT, "-empty")
        self.refresh_bindings()

    async def open_session(self, session_id: str, at: int | None = None) -> None:
        before = self.chat.services.session_id
        await self.chat.open(session_id, at)
        way_back = [*self._way_back]
        if self.current is not self.chat:
            way_back.append((self.current_name, self.screen.focused))
        await self.open("chat")
        self._way_back = way_back if session_id else []
        self._notices.withdraw(session_id)
        if session_id != before:
            self._notices.withdraw("turn")  # An offer to retry was for that session.

    async def step(self, step: int) -> None:
        index = TABS.index(self.current_name if self.current_name in TABS else "more")
        await self.open(TABS[(index + step) % len(TABS)])

    def files_changed(self, changes: set[FileEvent]) -> None:
        for pane in self._panes.values():
            if pane.is_mounted:
                pane.files_changed(changes)
