"""Run the model for Chat, one job at a time, and draw its reply as it arrives."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from textual.message import Message as UiMessage
from textual.worker import Worker, WorkerError

from mindpane.runtime.messages import Notice
from mindpane.runtime.services import Services
from mindpane.widgets.dialogs import Choice, choose
from mindpane.widgets.document import diff_blocks, text_blocks
from mindpane.widgets.transcript import Transcript
from mindpane_store import Message, StoreError, ToolCall
from mindpane_store.model.sessions.message import reasoning_alone

if TYPE_CHECKING:
    from mindpane_agent.chat.turn import Turn
    from mindpane_agent.tools.runner import Answer, Question
_FRAME_SECONDS = 1 / 25
_FORKED = "Continuing as a copy. The original is unchanged."


@dataclass
class Unsent(UiMessage):
    """The message could not be saved, so it belongs back in the prompt."""

    text: str


@dataclass
class Ended(UiMessage):
    """The model's job has ended. `is_whole` is False if it failed or was stopped."""

    is_whole: bool


@dataclass
class _Arriving:
    text: list[str] = field(default_factory=list)
    thoughts: list[str] = field(default_factory=list)
    calls: tuple[ToolCall, ...] = ()


class Replier:
    """Run replies.

    `load(session_id, afresh)` shows a saved session, or with None the one in view.
    """

    def __init__(
        self,
        services: Services,
        transcript: Transcript,
        load: Callable[[str | None, bool], Awaitable[None]],
    ) -> None:
        self._services, self._transcript, self._load = services, transcript, load
        self._job: Worker[None] | None = None
        self._arriving: _Arriving | None = None
        self._is_frame_due = False
        self._offered_summary: set[str] = set()

    @property
    def is_busy(self) -> bool:
        return self._job is not None and not self._job.is_finished

    def send(self, text: str | None, agent: str = "", keep: int | None = None) -> None:
        self._start(lambda: self._converse(text, agent, keep))

    def compact(self, focus: str) -> None:
        self._start(lambda: self._compact(focus))

    def stop(self) -> None:
        if self._job:
            self._job.cancel()

    async def stop_and_save(self) -> None:
        if self._job and self.is_busy:
            self._job.cancel()
            with suppress(WorkerError):
                await self._job.wait()

    def _start(self, job: Callable[[], Awaitable[bool]]) -> None:
        async def run() -> None:
            is_whole = False
            try:
                is_whole = await job()
            except StoreError as error:
                self._tell(Notice(str(error), "error"))
            finally:
                self._arriving = None
                self._tell(Ended(is_whole))

        self._tell(Notice("", topic="turn"))
        self._job = self._transcript.run_worker(run(), name="turn", group="turn")

    def _tell(self, message: UiMessage) -> None:
        self._transcript.post_message(message)

    async def _converse(self, text: str | None, agent: str, keep: int | None) -> bool:
        turn: Turn | None = None
        try:
            turn = await asyncio.to_thread(self._new_turn, text, agent, keep)
            await self._follow(turn)
        except StoreError as error:
            if not (turn and turn.is_saved):
                raise
            command, offer = ("/retry", "Retry") if turn.model else ("/model", "Set one up")
            self._tell(Notice(str(error), "error", command, offer, topic="turn"))
            return False
        finally:
            if text and not (turn and turn.is_saved):
                self._tell(Unsent(text))
        if not (turn.has_all_history or turn.agent or turn.session_id in self._offered_summary):
            self._offered_summary.add(turn.session_id)
            advice = "The model no longer gets the start of this chat."
            self._tell(Notice(advice, command="/compact", offer="Summarise it", topic="turn"))
        return True

    def _new_turn(self, text: str | None, agent: str, keep: int | None) -> Turn:
        from mindpane_agent.chat.turn import Turn

        services = self._services
        return Turn(
            services.store,
            services.model(),
            text,
            services.session_id,
            agent,
            ask=self._ask,
            more_tools=services.mcp_tools,
            hub=services.hub,
            keep=keep,
        )

    async def _ask(self, question: Question) -> Answer:
        """Ask the user whether a tool may run."""
        from mindpane_agent.tools.runner import Answer

        arguments = json.dumps(question.arguments, indent=2, ensure_ascii=False)
        body = text_blocks(question.tool.description[:300].strip() + "\n", "muted")
        body += diff_blocks(question.preview) if question.preview else text_blocks(arguments)
        always = [] if question.preview else [Choice("alternative", "Always")]
        title, choices = f"Allow {question.tool.name}?", [Choice("confirm", "Once"), *always]
        key = await choose(self._transcript, title, body, *choices, cancel="Deny")
        return {"confirm": Answer.ONCE, "alternative": Answer.ALWAYS}.get(key or "", Answer.DENY)

    async def _follow(self, turn: Turn) -> None:
        from mindpane_agent.chat import events
        from mindpane_agent.models.request import Thought

        arriving = _Arriving()
        async with aclosing(turn.events()) as stream:
            async for event in stream:
                match event:
                    case events.Remembered():
                        self._tell(Notice(turn.reply))
                    case events.Text(piece):
                        arriving.text.append(piece)
                    case Thought(piece):
                        arriving.thoughts.append(piece)
                    case events.Calling(call):
                        arriving.calls = (call,)
                    case _:
                        await self._show_saved(turn.session_id, isinstance(event, events.Asked))
                        self._arriving = arriving = _Arriving()
                        self._transcript.border_subtitle = "replying… esc stops"
                        self._draw()
                if not self._is_frame_due:
                    self._is_frame_due = True
                    self._transcript.set_timer(_FRAME_SECONDS, self._draw)

    async def _show_saved(self, session_id: str, afresh: bool) -> None:
        if self._services.session_id not in ("", session_id):
            self._tell(Notice(_FORKED))
        await self._load(session_id, afresh)

    def _draw(self) -> None:
        """Draw the arriving reply, at most once a frame."""
        self._is_frame_due = False
        if arriving := self._arriving:
            thoughts = reasoning_alone("".join(arriving.thoughts))
            text, calls = "".join(arriving.text), arriving.calls
            self._transcript.show_live(
                Message("assistant", text, tool_calls=calls, provider_data=thoughts)
            )

    async def _compact(self, focus: str) -> bool:
        from mindpane_agent.chat.compaction import Compaction

        services = self._services
        model = await asyncio.to_thread(services.model)
        compaction = Compaction(services.store, model, services.session_id, focus)
        async with aclosing(compaction.steps()) as steps:
            async for number, count in steps:
                part = f" part {number} of {count}" if count > 1 else ""
                self._transcript.border_subtitle = f"summarising{part}… esc stops"
        await self._show_saved(compaction.session_id, True)
        return True
