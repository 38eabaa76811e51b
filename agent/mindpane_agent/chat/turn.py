"""Run one turn. Whatever was said is on disk when it ends, however it ends."""

import asyncio
import re
import time
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing, closing
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from mindpane_agent.chat.checkpoint import CHANNEL, Checkpoint, recover
from mindpane_agent.chat.events import Asked, Calling, Remembered, Saved, Text, TurnEvent
from mindpane_agent.chat.formation_queue import note_turn
from mindpane_agent.chat.history import SAME_REPLY
from mindpane_agent.chat.mentions import with_mentions
from mindpane_agent.chat.prompt import Prompt, build_prompt
from mindpane_agent.chat.server_prompts import prompt_messages
from mindpane_agent.mcp_client.hub import McpHub
from mindpane_agent.models.client import ModelClient
from mindpane_agent.models.config import ModelConfig, ModelError, no_model
from mindpane_agent.models.request import Reply, Request, Thought, request_tokens
from mindpane_agent.tools.own import own_tools
from mindpane_agent.tools.runner import Ask, ToolRunner
from mindpane_agent.tools.tool import Tool
from mindpane_store import Attachment, InvalidValueError, Message, Store, StoreError, ToolCall
from mindpane_store.files.authors import MODEL_AUTHOR, authored_by
from mindpane_store.model.sessions.message import reasoning_alone
from mindpane_store.state.config.known_settings import MAX_STEPS
from mindpane_store.state.memory.project import require_text

_REMEMBER = re.compile(r"\s*remember:", re.IGNORECASE)
_NOTE_SECONDS = 1.0
_NO_REPLY = Reply("", (), 0)


class OverBudgetError(ModelError):
    """An unattended turn has used the tokens that it was given."""


@dataclass
class Turn:
    """One chat turn. Iterate `events()` or await `finish()`; both raise `StoreError`.

    With `text` None, the session's last message is answered again. With `agent`, a worker runs.
    With no `ask` there is nobody to ask, and only tools marked "always" run. `token_limit`
    marks an unattended turn, from which no memories are formed. `session_id`, `reply` and
    `tokens` are filled in as the turn goes, so they hold after a failure too. With a `hub`,
    the text may have `@` mentions or call a server's prompt. A mention that cannot be read stops
    the turn, unless there is an `on_bad_mention`. With `keep`, the turn goes on from that many
    of the session's messages, in a fork.
    """

    store: Store
    model: ModelConfig | None
    text: str | None
    session_id: str = ""
    agent: str = ""
    ask: Ask | None = None
    more_tools: Callable[[], Sequence[Tool]] = tuple
    token_limit: int | None = None
    hub: McpHub | None = None
    on_bad_mention: Callable[[StoreError], None] | None = None
    keep: int | None = None
    has_all_history: bool = field(default=True, init=False)  # Whether the model was sent it all.
    reply: str = field(default="", init=False)
    tokens: int = field(default=0, init=False)
    is_saved: bool = field(default=False, init=False)  # Whether `text` is safe on disk.
    _unsaved: list[str] = field(default_factory=list, init=False)
    _thoughts: list[str] = field(default_factory=list, init=False)
    _new: list[Message] = field(default_factory=list, init=False)  # What `text` stands for.
    _is_typed: bool = field(default=True, init=False)
    _running: ToolCall | None = field(default=None, init=False)
    _reply: Reply = field(default=_NO_REPLY, init=False)  # For what is saved with `_unsaved`.

    def __post_init__(self) -> None:
        self._checkpoint = Checkpoint(self.store)
        self._new = [Message("user", self.text)] if self.text else []

    @property
    def is_remember_request(self) -> bool:
        """Return True if the message starts with "Remember:", and so needs no model."""
        return self._is_typed and not self.agent and bool(_REMEMBER.match(self.text or ""))

    async def finish(self) -> str:
        async with aclosing(self.events()) as events:
            async for _ in events:
                pass
        return self.reply

    async def expand(self) -> None:
        """Fetch what the text mentions, or put a server's prompt in its place."""
        hub, self.hub = self.hub, None
        if hub and self.text:
            saved = await asyncio.to_thread(self._replaced_images)
            typed = await with_mentions(self.store, hub, self.text, self.on_bad_mention, saved)
            served = await prompt_messages(hub, self.text)
            *before, last = served or [typed]
            self._new, self._is_typed = [*before, replace(typed, content=last.content)], not served

    def _replaced_images(self) -> list[Attachment]:
        if self.keep is None:
            return []
        replaced = self.store.sessions.get(self.session_id).messages[self.keep :][:1]
        return [image for message in replaced for image in message.attachments]

    def prompt(self) -> Prompt:
        """Build the prompt that `events` would send for this turn, once it is expanded."""
        return self._prompt(self._history())

    def _prompt(self, history: list[Message]) -> Prompt:
        tools = [*own_tools(self.store, worker=bool(self.agent)), *self.more_tools()]
        return build_prompt(
            self.store,
            history + self._new,
            self.agent,
            tools,
            model=self.model,
            has_new=self.text != "",
            session_id=self.session_id,
        )

    async def events(self) -> AsyncGenerator[TurnEvent]:
        if self.text and self.is_remember_request:
            instruction = self.text.partition(":")[2].strip()
            await asyncio.to_thread(self.store.context.append, instruction)
            await asyncio.to_thread(self.store.remember_project)
            self.is_saved, self.reply = True, f"Added to the standing instructions: {instruction}"
            yield Remembered()
            return
        await self.expand()
        history = await asyncio.to_thread(self._begin)
        status = "interrupted"
        try:
            yield Asked()
            prompt = await asyncio.to_thread(self._prompt, history)
            self.has_all_history = prompt.has_all_history
            async with aclosing(self._steps(prompt)) as steps:
                async for event in steps:
                    yield event
            status = "completed"
        except StoreError:
            status = "failed"
            raise
        finally:
            # Not in a thread: this must also finish while the event loop is shutting down.
            with closing(self._checkpoint):
                self._save(cut=True)
                if self.agent:
                    self.store.sessions.set_status(self.session_id, status)

    def _history(self) -> list[Message]:
        if not self.session_id or not self.store.sessions.exists(self.session_id):
            return []
        session = self.store.sessions.get(self.session_id)
        if self.agent and self.agent.casefold() != session.agent.casefold():
            # A chat may hold the standing instructions, and a run holds one agent's work.
            cause = f"the session {self.session_id} is not a run of the agent {self.agent!r}"
            raise InvalidValueError(cause, "Name only the session, or only the agent.")
        self.agent = self.agent or session.agent
        messages = session.messages[: self.keep]
        while (
            self.text is None and messages and messages[-1].is_cut and not messages[-1].tool_calls
        ):
            messages.pop()
        return messages

    def _begin(self) -> list[Message]:
        """Save the user's message, and return the session's earlier messages."""
        sessions = self.store.sessions
        if self.text is not None:
            require_text(self.text)
        recover(self.store)
        history = self._history()
        if not self.session_id or not sessions.exists(self.session_id):
            self.session_id = sessions.create(self.session_id, agent=self.agent)
        elif not sessions.places.exact(self.session_id):  # Another agent's session is read-only.
            self.session_id = sessions.fork(self.session_id, keep=self.keep)
        elif self.keep is not None:
            self.session_id = sessions.fork(self.session_id, keep=self.keep, agent=self.agent)
        for message in self._new[:-1]:
            sessions.append(self.session_id, message.role, message.content, channel=CHANNEL)
        if self.token_limit is None:
            with self.store.warn_on_failure():
                if self._is_typed:  # Nothing is learnt from a server's words.
                    note_turn(self.store, self.session_id)
            self.store.remember_project()
        if self.text is not None:
            self._save_asked(self._new[-1])
            if self.token_limit is None:  # A scheduled run does not show that the user is here.
                with self.store.warn_on_failure():
                    self.store.profile.record_interaction()
        self.is_saved = True
        if self.agent:
            self._checkpoint.note(self.session_id)
            sessions.set_status(self.session_id, "running")
        return history

    def _save_asked(self, asked: Message) -> None:
        self.store.sessions.append(
            self.session_id,
            "user",
            asked.content,
            tool_calls=asked.tool_calls,
            attachments=asked.attachments,
            channel=CHANNEL,
            model=self.model.name if self.model else "",
        )
        if asked.attachments and self.store.conventions.plain_messages:
            owner = self.store.conventions.owner
            cause = f"a {owner} chat has no place for an image, so it is sent once and not saved"
            self.store.warn(StoreError(cause, "Mention it again to ask more about it."))

    async def _steps(self, prompt: Prompt) -> AsyncGenerator[TurnEvent]:
        if self.model is None:
            raise no_model()
        runner = ToolRunner(self.store, prompt.tools, self.ask, self.session_id)
        client = ModelClient(self.model, self.store.warn)
        for _ in range(steps := self.store.settings.value(MAX_STEPS)):
            for warning in prompt.warnings:
                _warn_once(self.store, warning)
            async with aclosing(self._receive(client, prompt.request())) as pieces:
                async for piece in pieces:
                    yield piece
            reply = self._reply
            self.tokens += reply.tokens
            if reply.failure:
                self._unsaved = [reply.text]  # A refusal's words come only at the end.
                raise reply.failure
            if not reply.calls:
                if not reply.text.strip() and not self.reply:
                    raise ModelError(f"{self.model.name} sent an empty reply", "Try again.")
                await asyncio.to_thread(self._save)
                yield Saved()
                return
            made = []
            for call in reply.calls:
                self._running = call
                await self._note()
                yield Calling(call)
                self._running = replace(call, result=await runner.run(call))
                made.append(self._running)
                await asyncio.to_thread(self._save)
                self._reply = replace(_NO_REPLY, provider_data=reply.provider_data and SAME_REPLY)
                yield Saved()
            data = reply.provider_data
            prompt.add_step(
                Message("assistant", reply.text, tool_calls=(*made,), provider_data=data)
            )
        raise ModelError(
            f"stopped after {steps} steps with tools",
            "Send another message to go on, or raise ai.maxSteps.",
        )

    async def _receive(self, client: ModelClient, request: Request) -> AsyncGenerator[TurnEvent]:
        self._reply, self._thoughts, noted_at = _NO_REPLY, [], -_NOTE_SECONDS
        async with aclosing(client.stream(self._within_limit(request))) as pieces:
            async for piece in pieces:
                if isinstance(piece, Reply):
                    self._reply = piece
                    continue
                if isinstance(piece, Thought):
                    self._thoughts.append(piece.piece)
                    yield piece
                    continue
                self._unsaved.append(piece)
                yield Text(piece)
                if time.monotonic() - noted_at >= _NOTE_SECONDS:
                    await self._note()
                    noted_at = time.monotonic()

    @property
    def _provider_data(self) -> dict[str, Any] | None:
        return self._reply.provider_data or reasoning_alone("".join(self._thoughts))

    async def _note(self) -> None:
        unsaved = "".join(self._unsaved), self._running, self._provider_data
        await asyncio.to_thread(self._checkpoint.note, self.session_id, *unsaved)

    def _within_limit(self, request: Request) -> Request:
        if self.token_limit is None:
            return request
        room = self.token_limit - self.tokens - request_tokens(request)
        if room <= 0:
            raise OverBudgetError(
                "the daily token budget is used up",
                "Raise background.dailyTokens, or wait until tomorrow.",
            )
        return replace(request, max_tokens=min(room, 4096))

    def _save(self, *, cut: bool = False) -> None:
        text, call, data = "".join(self._unsaved), self._running, self._provider_data
        was_thinking = bool(self._thoughts)
        self._unsaved, self._running, self._thoughts = [], None, []
        if not (text or call or was_thinking):
            return
        self.reply = "\n\n".join(filter(None, (self.reply, text)))
        with authored_by(MODEL_AUTHOR):
            self.store.sessions.append(
                self.session_id,
                "assistant",
                text,
                tool_calls=[call] if call else [],
                channel=CHANNEL,
                cut=cut,
                model=self.model.name if self.model else "",
                usage=self._reply.usage,
                provider_data=data,
            )
        if call:
            self._checkpoint.note(self.session_id)


async def try_model(store: Store, model: ModelConfig) -> None:
    """Send what a turn sends, tools and all, but none of the user's files. Raises `ModelError`."""
    hello = Message("user", "Reply with the single word: ready")
    request = Request("You are an assistant.", [hello], await asyncio.to_thread(own_tools, store))
    async for piece in ModelClient(model, store.warn).stream(request):
        if isinstance(piece, Reply) and piece.failure:
            raise piece.failure


@lru_cache(maxsize=256)
def _warn_once(store: Store, warning: str) -> None:
    store.warn(ModelError(warning))
