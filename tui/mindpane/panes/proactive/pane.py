"""Proactive messages: what is pending, what was sent, and the limits on both."""

import asyncio
from datetime import UTC, tzinfo
from functools import partial
from typing import Any, NamedTuple

from textual import on
from textual.app import ComposeResult
from textual.containers import Container, VerticalScroll

from mindpane.panes.base import Pane, stylesheet
from mindpane.panes.proactive import forms
from mindpane.presentation.formatting import dotted
from mindpane.runtime.keys import action
from mindpane.runtime.messages import OpenSession
from mindpane.runtime.services import Services
from mindpane.runtime.workers import in_worker
from mindpane.widgets.dialogs import ask_text, choose
from mindpane.widgets.form import Form
from mindpane.widgets.rows import ListRow, RowList
from mindpane.widgets.text import Label, line
from mindpane_agent.background.proactive import rules
from mindpane_agent.background.proactive.state import (
    mark_read,
    session_of,
    state_of,
    unread_sessions,
)
from mindpane_agent.background.status import runs_unattended, unattended_line
from mindpane_store.files.kinds import FileEvent, Kind
from mindpane_store.state.proactive import PendingMessage, Proactive, SentMessage
from mindpane_store.text.parsing.times import shown_time

Message = PendingMessage | SentMessage
_REACTION_STYLES = {"positive": "$text-success", "negative": "$text-error"}


class _View(NamedTuple):
    record: Proactive
    values: dict[str, Any] = {}
    outlook: str = ""
    notes: str = ""
    today: int = 0
    is_paused: bool = False
    unread: frozenset[str] = frozenset()
    zone: tzinfo = UTC


class ProactivePane(Pane):
    DEFAULT_CSS = stylesheet(__file__)
    ABOUT = (
        "When this is on, the assistant may write first, such as to ask how something went. "
        "One message waits at a time, and you can edit or cancel it before it is sent.\n\n"
        "The settings limit how often and when it writes, and what it never brings up."
    )
    WATCHES = frozenset({Kind.PROACTIVE, Kind.SETTINGS, Kind.PROFILE})
    POLL_SECONDS = 5  # A message's hold can end with time alone, when no file changes.
    STACKS_BELOW = 120
    BINDINGS = [
        action("open"),
        action("switch"),
        action("new"),
        action("edit"),
        action("delete", "Cancel"),
        action("like"),
        action("dislike"),
        action("restore", "Resume"),
    ]
    WHY_NOT = {
        **dict.fromkeys(("edit", "delete"), "Select the pending message in the list first."),
        **dict.fromkeys(("like", "dislike", "open"), "Select a sent message in the list first."),
        **dict.fromkeys(("switch", "new"), "Tab to the list of messages first."),
    }

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        store = self.store
        self._view = _View(Proactive())
        self._outlook, self._notes = Label(id="outlook"), Label(classes="caption")
        self.rows: RowList[Message] = RowList(
            self._draw,
            session_of,
            empty="Messages that the assistant starts appear here. "
            "Tab here and press space to switch them on or off, or n to queue your own.",
            row_height=2,
            classes="box",
        )
        self.form = Form(
            forms.settings_fields(store),
            partial(forms.save_settings, store),
            draft=store.draft(store.proactive.path),
        )
        self.form.can_focus = False  # Tab goes from the list straight to the first field.

    def compose(self) -> ComposeResult:
        yield self._outlook
        yield self._notes
        with Container(id="proactive-body"):
            yield self.rows
            with VerticalScroll(self.form, classes="box", can_focus=False) as box:
                box.border_title, box.border_subtitle = "Settings", "tab to edit"

    async def reload(self, changes: set[FileEvent]) -> None:
        view = await asyncio.to_thread(self._read)
        if view == self._view:
            return
        self._view, record = view, view.record
        self._outlook.show(view.outlook)
        self._outlook.set_class(view.is_paused or view.outlook.startswith("Held"), "warning")
        self._notes.show(view.notes)
        self.rows.border_title = f"Messages · {view.today} of {record.preferences.max_daily} today"
        self.rows.set_items([*([record.pending] if record.pending else []), *record.sent[::-1]])
        self.form.load(view.values)

    def _read(self) -> _View:
        store = self.store
        record, now = store.proactive.read(), store.now()
        is_alone = record.enabled and not runs_unattended(store)
        notes = [state_of(store).read().last_news, unattended_line(store) if is_alone else ""]
        return _View(
            record,
            forms.settings_values(store, record),
            rules.outlook(store, now),
            "\n".join(filter(None, notes)),
            record.sent_on_day_of(now),
            record.enabled and bool(rules.pause(store, record, now)),
            frozenset(unread_sessions(store)),
            store.profile.zone(),
        )

    def _draw(self, message: Message) -> ListRow:
        if isinstance(message, PendingMessage):
            at, mark = message.deliver_at, line("pending", "$text-accent")
        elif not message.reaction and session_of(message) in self._view.unread:
            at, mark = message.delivered_at, line("● unread", "$text-primary")
        else:
            at = message.delivered_at
            mark = line(message.reaction, _REACTION_STYLES.get(message.reaction, ""))
        when = at and shown_time(at, self._view.zone)
        said = isinstance(message, SentMessage) and message.reaction_detail
        return ListRow(message.message, mark, dotted(when, message.context, said))

    def available(self) -> dict[str, object]:
        current = self.rows.current
        available: dict[str, object] = {
            **dict.fromkeys(("switch", "new"), True),
            **dict.fromkeys(("edit", "delete"), isinstance(current, PendingMessage)),
            **dict.fromkeys(("like", "dislike"), isinstance(current, SentMessage)),
            "open": current,
            "restore": self._view.is_paused,
        }
        return available if self.rows.has_focus else dict.fromkeys(available, False)

    @on(Form.Saved)
    def _saved(self) -> None:
        self.request_reload()

    @in_worker
    async def action_switch(self) -> None:
        file = self.store.proactive
        await self.write(lambda: file.set("enabled", not file.read().enabled))

    @in_worker
    async def action_open(self) -> None:
        if not isinstance(sent := self.rows.current, SentMessage):
            self.action_edit()
        elif await asyncio.to_thread(self.store.sessions.exists, session_of(sent)):
            self.post_message(OpenSession(session_of(sent)))
        else:
            await choose(self, "A message with no session here", sent.message, cancel="Close")

    @in_worker
    async def action_new(self) -> None:
        title = "Replace the pending message" if self._view.record.pending else "Queue a message"
        await forms.pending_dialog(self.store, None, title).answer(self)
        self.request_reload()

    @in_worker
    async def action_edit(self) -> None:
        pending = self._view.record.pending
        await forms.pending_dialog(self.store, pending, "The pending message").answer(self)
        self.request_reload()

    @in_worker
    async def action_delete(self) -> None:
        await self.write(self.store.proactive.cancel, told="Cancelled. /undo brings it back.")

    @in_worker
    async def action_like(self) -> None:
        await self._react("positive")

    @in_worker
    async def action_dislike(self) -> None:
        if sent := await self._react("negative"):
            help = "No message that names it will be sent. Esc avoids nothing."
            topic = await ask_text(self, "Avoid this topic?", sent.context[:60], help=help)
            if topic and topic.strip():
                await self.write(self.store.proactive.avoid, topic)

    @in_worker
    async def action_restore(self) -> None:
        await self.write(lambda: rules.resume(self.store, self.store.now()))

    async def _react(self, reaction: str) -> SentMessage | None:
        if not isinstance(sent := self.rows.current, SentMessage):
            return None
        await asyncio.to_thread(mark_read, self.store, session_of(sent))
        await self.write(self.store.proactive.react, sent.id, reaction)
        return sent
