"""The conversation."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.message import Message as UiMessage

from mindpane.panes.base import Pane
from mindpane.panes.chat.find_box import FindBox
from mindpane.panes.chat.replier import Ended, Replier
from mindpane.panes.chat.session_reader import SessionReader, ShownSession
from mindpane.presentation.formatting import dotted
from mindpane.presentation.session_facts import session_facts, state_text
from mindpane.runtime.keys import action
from mindpane.runtime.services import Services
from mindpane.runtime.tuning import preload
from mindpane.runtime.workers import in_worker
from mindpane.widgets.dialogs import choose
from mindpane.widgets.document import Block, text_blocks
from mindpane.widgets.text import line
from mindpane.widgets.transcript import Transcript
from mindpane_store import NotFoundError, StoreError
from mindpane_store.files.kinds import FileEvent, Kind
from mindpane_store.model.sessions.actions import within
from mindpane_store.model.sessions.summary import OWN_SOURCE

if TYPE_CHECKING:
    from mindpane_agent.chat.meter import Meter
    from mindpane_store import Session

_MODEL_MODULES = (
    "mindpane_agent.chat.turn",
    "mindpane_agent.models.backend",
    "openai.resources.chat",
)
_WELCOME = """\
  @           attach a file, an image, a note or a past session
  /sessions   resume or search past chats
  /memory     what agents know about this project
  /prompt     exactly what the model will be told
  /help       every command and key"""
_EDITING = "editing this prompt · enter sends it in a fork · esc cancels"
_NO_MODEL = """\
No model is set. Everything works without one, except replies.
Type /model to connect OpenAI, Anthropic, Ollama or a compatible server."""


class ChatPane(Pane):
    WATCHES = frozenset({Kind.SESSIONS, Kind.PROFILE, Kind.SETTINGS})
    BINDINGS = [
        # It asks first, or typing "explain" would send an old prompt again.
        action("edit", waits=True),
        action("retry"),
        action("filter", "Find"),
        action("view", "Files"),
        action("fork", "Fork here"),
        action("hand_over"),
    ]
    ASKS = {
        "edit": "Edit this prompt of {}, to send it in a fork?",
        "retry": "Ask the model again for this reply in {}?",
        "fork": "Copy {} up to this message into a new chat?",
        "copy": "Copy this message to the clipboard?",
        "copy_code": "Copy this message's next code block to the clipboard?",
    }

    @dataclass
    class Editing(UiMessage):
        """Asks for an earlier message to be put into the prompt for editing."""

        text: str

    @dataclass
    class Free(UiMessage):
        """A reply has ended. `is_whole` is False if it failed or was stopped."""

        is_whole: bool

    class Opened(UiMessage):
        """A session is in view, and so no longer unread."""

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self.transcript = Transcript(classes="box")
        self.shown, self._reader = ShownSession(), SessionReader(services)
        self.replier = Replier(services, self.transcript, self._load)
        self._meter: Meter | None = None
        self._is_warm = False
        self._loading = asyncio.Lock()

    def compose(self) -> ComposeResult:
        self.transcript.border_title = "New chat"
        yield self.transcript

    def on_unmount(self) -> None:
        self._reader.close()

    @property
    def is_busy(self) -> bool:
        return self.replier.is_busy

    @property
    def editing(self) -> int | None:
        """The index of the message that is being edited, which the next one replaces in a fork."""
        return self.transcript.marked

    @editing.setter
    def editing(self, place: int | None) -> None:
        self.transcript.marked = place
        self.transcript.refresh()

    @property
    def can_retry(self) -> bool:
        last = self.shown.messages[-1] if self.shown.messages else None
        return last is not None and (last.role == "user" or last.is_cut or bool(last.tool_calls))

    @property
    def last_reply(self) -> str:
        messages = reversed(self.shown.messages)
        return next((m.content for m in messages if m.role == "assistant" and m.content), "")

    def prompt_at(self, at: int | None = None) -> int | None:
        """Return the index of the user's last message at or before `at`."""
        messages = self.shown.messages
        places = range(len(messages) - 1 if at is None else at, -1, -1)
        return next((n for n in places if messages[n].role == "user"), None)

    async def open(self, session_id: str, at: int | None = None) -> None:
        """Show a session, or with "" a new chat."""
        if self.is_busy and session_id != self.services.session_id:
            raise StoreError("a reply is still arriving", "Press Esc to stop it first.")
        await self._load(session_id, at=at, afresh=True)
        self.post_message(self.Opened())

    async def reload(self, changes: set[FileEvent]) -> None:
        session = self.shown.session
        path = session.path if session else None
        concerns_us = any(c.kind is not Kind.SESSIONS or c.path == path for c in changes)
        # Another agent's session may be in several files, such as a database and its log.
        is_anothers = session and session.source != OWN_SOURCE
        if not self.is_busy and (concerns_us or is_anothers or not changes):
            try:
                await self._load(None)
            except NotFoundError:
                self.notify(
                    "This session is gone. /trash restores a deleted one.", severity="warning"
                )
                await self._load("", afresh=True)

    async def _load(
        self, session_id: str | None, afresh: bool = False, at: int | None = None
    ) -> None:
        async with self._loading:
            session_id = self.services.session_id if session_id is None else session_id
            old, transcript = self.shown, self.transcript
            self.shown = shown = await asyncio.to_thread(self._reader.read, session_id, old)
            self.services.session_id, transcript.assistant = session_id, shown.speaker
            transcript.border_title = line(shown.session.title if shown.session else "New chat")
            transcript.project = shown.session.project if shown.session else ""
            if shown.session is None:
                transcript.show_messages([])
                transcript.show(_welcome(shown.has_model))
            elif afresh or shown.messages is not old.messages or shown.speaker != old.speaker:
                transcript.show_messages(shown.messages, keep_place=not afresh, at=at)
            if afresh:
                self.query(FindBox).remove()
                self.editing = None
            if not (old.session and old.session.id == session_id):
                self._meter = None
            if shown.session and shown.session.usage and shown.session is not old.session:
                self._measure(shown.session)
            self._describe()
            if shown.session and shown.session.problems and afresh:
                self.notify(shown.session.problems[0], severity="warning")

    def why_not(self, action: str) -> str:
        if not self.shown.session:
            return "This chat has no messages yet."
        if action == "view":
            return "This session changed no file."
        return "A reply is still arriving." if self.is_busy else "This chat has no prompt of yours."

    def available(self) -> dict[str, object]:
        can_redo = not self.is_busy and self.prompt_at() is not None
        return dict.fromkeys(("filter", "hand_over"), self.shown.session) | {
            "view": self.shown.files,
            "edit": can_redo,
            "retry": can_redo,
        }

    @in_worker
    async def _measure(self, session: Session) -> None:
        """Update the cost meter in the background, since prices take a while to load."""

        def read() -> Meter:
            from mindpane_agent.chat.meter import read_meter

            return read_meter(self.store, session)

        meter = await asyncio.to_thread(read)
        if session is self.shown.session:
            self._meter = meter
            self._describe()

    @property
    def subject(self) -> str:
        return self.shown.session.title if self.shown.session else ""

    def on_transcript_found(self) -> None:
        self._describe()

    def _describe(self) -> None:
        session = self.shown.session
        facts = session_facts(session, len(self.shown.files), self._meter) if session else ""
        run = self.services.runs.get(self.services.session_id)
        state = state_text(run.session) if run else ""
        if self.is_busy:
            return
        if self.editing is not None:
            self.transcript.border_subtitle = line(_EDITING, "bold $text-warning")
        else:
            self.transcript.border_subtitle = line(dotted(self.transcript.matches, state, facts))

    def action_filter(self) -> None:
        if self.shown.session:
            if not (box := self.query_one_optional(FindBox)):
                self.mount(box := FindBox(self.transcript))
            box.display = True
            self.screen.set_focus(box)

    @in_worker
    async def action_view(self) -> None:
        files = (within(self.transcript.project, path) for path in self.shown.files)
        await choose(self, "Files changed", "\n".join(files), cancel="Close")

    @in_worker
    async def action_hand_over(self) -> None:
        from mindpane.panes.hand_over import hand_over

        await hand_over(self, self.services.session_id)

    @in_worker
    async def warm_up(self) -> None:
        """Load the model libraries while the first message is being typed."""
        if not self._is_warm:
            self._is_warm = True
            if await asyncio.to_thread(self.services.model):
                await asyncio.to_thread(preload, *_MODEL_MODULES)

    def send(self, text: str | None, agent: str = "") -> None:
        """Send a message, or with None answer the last one again."""
        self.replier.send(text, agent, self.editing)

    def retry(self, at: int | None = None) -> None:
        """Answer a prompt again. If its reply was complete, the new one goes into a fork."""
        place = self.prompt_at(at)
        if self.can_retry and place == self.prompt_at():
            self.replier.send(None)
        elif place is not None:
            self.replier.send(None, keep=place + 1)

    def edit(self, at: int | None = None) -> None:
        if (place := self.prompt_at(at)) is not None:
            self.editing = place
            self.transcript.reveal(place)
            self.post_message(self.Editing(self.shown.messages[place].content))
            self._describe()

    def stop_editing(self) -> None:
        if self.editing is not None:
            self.editing = None
            self._describe()

    def on_hide(self) -> None:
        self.stop_editing()

    def action_edit(self) -> None:
        self.edit(self.transcript.place)

    def action_retry(self) -> None:
        self.retry(self.transcript.place)
        self.screen.focus_next("Prompt")

    @in_worker
    async def on_ended(self, ended: Ended) -> None:
        try:
            await self._load(None)
        finally:
            if not self.is_busy and self.shown.session:
                self.transcript.show_live(None)
            self.post_message(self.Free(ended.is_whole))

    @in_worker
    async def action_fork(self) -> None:
        if self.shown.session and self.transcript.current:
            keep = self.transcript.cursor + 1
            await self.open(
                await asyncio.to_thread(self.store.sessions.fork, self.shown.session.id, keep=keep)
            )
            self.notify("This is now a fork. The original is unchanged.")


def _welcome(has_model: bool) -> list[Block]:
    opening = (
        text_blocks("\nType a message below to start.\n")
        if has_model
        else text_blocks(f"\n{_NO_MODEL}\n", "warning")
    )
    return opening + text_blocks(_WELCOME, "muted")
