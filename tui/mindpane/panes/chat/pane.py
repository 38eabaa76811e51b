"""The conversation."""

from __future__ import annotations

import asyncio
from contextlib import ExitStack, aclosing, suppress
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.message import Message as UiMessage
from textual.worker import Worker, WorkerError

from mindpane.flows import flow
from mindpane.keys import action
from mindpane.messages import Notice
from mindpane.panes.base import Pane
from mindpane.services import Services
from mindpane.widgets.document import Block, text_blocks
from mindpane.widgets.text import line
from mindpane.widgets.transcript import Transcript
from mindpane_store import NotFoundError, StoreError
from mindpane_store.kinds import Change, Kind

if TYPE_CHECKING:
    from mindpane_agent.chat.turn import Turn
    from mindpane_store import Session, ToolCall

_FRAME_SECONDS = 1 / 25
_WELCOME = """\
  /sessions   resume or search past chats
  /memory     what agents know about this project
  /prompt     exactly what the model will be told
  /help       every command and key"""
_NO_MODEL = """\
No model is set. Everything works without one, except replies.
Type /model to connect OpenAI, Anthropic, Ollama or a compatible server."""


class ChatPane(Pane):
    WATCHES = frozenset({Kind.SESSIONS, Kind.PROFILE, Kind.SETTINGS})
    BINDINGS = [action("fork", "Fork here")]

    @dataclass
    class Unsent(UiMessage):
        """The message could not be saved, so it belongs back in the prompt."""

        text: str

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self.transcript = Transcript(classes="box")
        self.session: Session | None = None
        self._turn: Worker[None] | None = None
        self._arriving: list[str] = []
        self._calling: ToolCall | None = None
        self._is_frame_due = self._is_warm = False
        self._loading = asyncio.Lock()
        self._presence = ExitStack()
        self._signature: object = None

    def compose(self) -> ComposeResult:
        self.transcript.border_title = "New chat"
        yield self.transcript

    def on_unmount(self) -> None:
        self._presence.close()

    @property
    def is_busy(self) -> bool:
        return self._turn is not None and not self._turn.is_finished

    @property
    def can_retry(self) -> bool:
        last = self.session.messages[-1] if self.session and self.session.messages else None
        return last is not None and (last.role == "user" or last.is_cut or bool(last.tool_calls))

    @property
    def last_reply(self) -> str:
        messages = reversed(self.session.messages) if self.session else ()
        return next((m.content for m in messages if m.role == "assistant" and m.content), "")

    async def open(self, session_id: str, at: int | None = None) -> None:
        """Show a session, or with "" a new chat."""
        if self.is_busy and session_id != self.services.session_id:
            raise StoreError("a reply is still arriving", "Press Esc to stop it first.")
        await self._load(session_id, at=at, afresh=True)

    async def reload(self, changes: set[Change]) -> None:
        path = self.session.path if self.session else None
        concerns_us = any(c.kind is not Kind.SESSIONS or c.path == path for c in changes)
        if not self.is_busy and (concerns_us or not changes):
            try:
                await self._load(None)
            except NotFoundError:
                self.notify(
                    "This session is gone. /trash restores a deleted one.", severity="warning"
                )
                await self._load("", afresh=True)

    async def _load(
        self, session_id: str | None, *, at: int | None = None, afresh: bool = False
    ) -> None:
        async with self._loading:
            session_id = self.services.session_id if session_id is None else session_id
            session, name, has_model = await asyncio.to_thread(self._read, session_id)
            transcript = self.transcript
            unchanged = (
                session is not None and session is self.session and name == transcript.assistant
            )
            self.session, self.services.session_id, transcript.assistant = session, session_id, name
            transcript.border_title = line(session.title if session else "New chat")
            if session is None:
                transcript.show_messages([])
                transcript.show(_welcome(has_model))
            elif afresh or not unchanged:
                transcript.show_messages(session.messages, keep_place=not afresh, at=at)
            if session and session.problems and afresh:
                self.notify(session.problems[0], severity="warning")

    def _read(self, session_id: str) -> tuple[Session | None, str, bool]:
        from mindpane_agent.proactive.unread import mark_read
        from mindpane_store.files import disk
        from mindpane_store.sessions.presence import held_open

        known, is_same = self.session, session_id == self.services.session_id
        signature = disk.signature(known.path) if known and is_same else None
        if signature and signature == self._signature:
            session = known
        else:
            session = self.store.sessions.get(session_id) if session_id else None
        self._signature = signature
        if not is_same:
            self._presence.close()
        if session and session is not known:
            with suppress(StoreError):
                if not is_same:
                    self._presence.enter_context(held_open(self.store, session_id))
                mark_read(self.store, session_id)
        speaker = session and (session.agent or (session.source != "mindpane" and session.source))
        return (
            session,
            speaker or self.store.profile.identity().name or "agent",
            self.services.model() is not None,
        )

    @flow
    async def warm_up(self) -> None:
        """Load the model libraries while the first message is being typed."""
        if not self._is_warm:
            self._is_warm = True
            if await asyncio.to_thread(self.services.model):
                await asyncio.to_thread(import_module, "mindpane_agent.chat.turn")
                await asyncio.to_thread(import_module, "mindpane_agent.models.backend")

    def send(self, text: str | None, agent: str = "") -> None:
        """With None, the last message is answered again."""
        self.post_message(Notice("", topic="turn"))
        self._turn = self.run_worker(self._converse(text, agent), name="turn", group="turn")

    def stop(self) -> None:
        if self._turn:
            self._turn.cancel()

    async def stop_and_save(self) -> None:
        if self._turn and self.is_busy:
            self._turn.cancel()
            with suppress(WorkerError):
                await self._turn.wait()

    async def _converse(self, text: str | None, agent: str) -> None:
        turn: Turn | None = None
        try:
            turn = await asyncio.to_thread(self._new_turn, text, agent)
            await self._follow(turn)
        except StoreError as error:
            if turn and turn.is_saved:
                command, offer = ("/retry", "Retry") if turn.model else ("/model", "Set one up")
                self.post_message(Notice(str(error), "error", command, offer, topic="turn"))
            else:
                self.post_message(Notice(str(error), "error"))
        finally:
            if text and not (turn and turn.is_saved):
                self.post_message(self.Unsent(text))
            self._finish()

    @flow
    async def _finish(self) -> None:
        self._arriving, self._calling = [], None
        try:
            await self._load(None)
        finally:
            if not self.is_busy:
                self.transcript.border_subtitle = ""
                if self.session:
                    self.transcript.show_live(None)

    def _new_turn(self, text: str | None, agent: str) -> Turn:
        from mindpane.panes.chat.permission import asker
        from mindpane_agent.chat.turn import Turn

        services = self.services
        return Turn(
            self.store,
            services.model(),
            text,
            services.session_id,
            agent,
            ask=asker(self),
            more_tools=services.mcp_tools,
        )

    async def _follow(self, turn: Turn) -> None:
        from mindpane_agent.chat import events

        async with aclosing(turn.events()) as stream:
            async for event in stream:
                if isinstance(event, events.Remembered):
                    self.notify(turn.reply)
                    return
                if isinstance(event, events.Text):
                    self._arriving.append(event.piece)
                elif isinstance(event, events.Calling):
                    self._calling = event.call
                else:
                    is_new = isinstance(event, events.Asked)
                    if is_new and self.services.session_id not in ("", turn.session_id):
                        self.notify("Continuing as a copy. The original is unchanged.")
                    await self._load(turn.session_id, afresh=is_new)
                    self._arriving, self._calling = [], None
                    self.transcript.border_subtitle = "replying… esc stops"
                    self._draw_reply()
                if not self._is_frame_due:
                    self._is_frame_due = True
                    self.set_timer(_FRAME_SECONDS, self._draw_reply)

    def _draw_reply(self) -> None:
        """At most once a frame, however fast the pieces come."""
        from mindpane_store import Message

        self._is_frame_due = False
        if self.is_busy:
            calls = (self._calling,) if self._calling else ()
            self.transcript.show_live(
                Message(role="assistant", content="".join(self._arriving), tool_calls=calls)
            )

    @flow
    async def action_fork(self) -> None:
        if self.session and self.transcript.current:
            keep = self.transcript.cursor + 1
            await self.open(
                await asyncio.to_thread(self.store.sessions.fork, self.session.id, keep=keep)
            )
            self.notify("This is now a fork. The original is unchanged.")


def _welcome(has_model: bool) -> list[Block]:
    opening = (
        text_blocks("\nType a message below to start.\n")
        if has_model
        else text_blocks(f"\n{_NO_MODEL}\n", "warning")
    )
    return opening + text_blocks(_WELCOME, "muted")
