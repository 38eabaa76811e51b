"""One message of a transcript, with its reasoning, tool calls and any further pages folded."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from rich.text import Text
from textual.strip import Strip

from mindpane.presentation.formatting import counted
from mindpane.presentation.sanitize import one_line
from mindpane.widgets import tool_calls
from mindpane.widgets.painter import Painter
from mindpane_store import Message
from mindpane_store.model.sessions.actions import Action
from mindpane_store.model.sessions.message import SUMMARY

PAGE = 20_000  # Characters of one text that are shown at a time.
_NAME_WIDTH = 9
_ABOUT_A_SUMMARY = "From here on, the model gets this instead of the messages above."
_STYLES = {"user": "accent", "assistant": "primary"}


def _one_row(text: str, style: str) -> Text:
    return Text(one_line(text), style, no_wrap=True, overflow="ellipsis")


class MessageBlock(NamedTuple):
    """One message. `page` is 0 while folded; unfolding shows the calls, then each further page.

    A turn's first message has the speaker's `name`, and its last a `footer`. `is_joined` drops the
    gap before a message that holds only tool calls.
    """

    message: Message
    name: str
    project: str = ""
    footer: str = ""
    page: int = 0
    is_live: bool = False
    is_joined: bool = False

    def texts(self) -> Iterator[str]:
        """Yield every text that the block can show, folded or not."""
        yield self.message.content
        yield self.message.reasoning
        for action in map(Action, self.message.tool_calls):
            yield " ".join(["" if action.kind else action.call.name, action.subject, *action.paths])
            yield from (text for text, _ in tool_calls.parts_of(action))

    @property
    def pages(self) -> int:
        return -(-max(map(len, self.texts())) // PAGE)

    def unfolded(self) -> MessageBlock:
        has_folds = self.message.tool_calls or self.message.reasoning
        page = self.page + 1 if self.page or has_folds else 2
        return self._replace(page=page if page <= max(1, self.pages) else 0)

    def draw(self, painter: Painter, width: int) -> list[Strip]:
        message, inner = self.message, width - _NAME_WIDTH
        if message.role == "user" and message.timestamp:
            time = painter.text(f"{message.timestamp.astimezone(): %H:%M}", inner, "muted")[0]
            inner -= time.cell_length
            first, *rest = list(self._body(painter, inner)) or [Strip([])]
            body = [Strip.join([first.adjust_cell_length(inner), time]), *rest]
        else:
            body = list(self._body(painter, inner))
        label = _one_row(self.name, _STYLES.get(message.role, "muted"))
        label.stylize("bold")
        name = painter.lines(label, _NAME_WIDTH - 1)[0].adjust_cell_length(_NAME_WIDTH)
        margin = Strip.blank(_NAME_WIDTH)
        lines = [Strip.join([margin if n else name, line]) for n, line in enumerate(body)]
        return lines + ([Strip([])] if bool(self.page) or not self.is_joined else [])

    def _body(self, painter: Painter, width: int) -> Iterator[Strip]:
        message = self.message
        if reasoning := message.reasoning:
            yield from self._reasoning(reasoning, painter, width)
        if text := message.content if self.is_live else self._paged(message.content):
            if message.is_summary:
                yield from painter.text(_ABOUT_A_SUMMARY, width, "muted")
                text = text.removeprefix(SUMMARY)
            is_prose = message.role == "assistant" or message.is_summary
            yield from (painter.markdown if is_prose else painter.text)(text, width)
        elif not any(
            (message.content, reasoning, message.tool_calls, message.attachments, message.usage)
        ):
            yield from painter.text("…", width, "muted")
        for attached in message.attachments:
            yield from painter.text(f"[{attached.name or attached.media_type}]", width, "muted")
        for action in map(Action, message.tool_calls):
            mark = "▾" if self.page else "▸"
            line = tool_calls.heading(action, self.project, mark, width, is_live=self.is_live)
            yield from painter.lines(line, width)
            for text, style in tool_calls.parts_of(action) if self.page else ():
                if page := self._paged(text):
                    yield from tool_calls.body(page, style, painter, width)
        if (self.page or len(message.content) > PAGE) and not self.is_live and self.pages > 1:
            advice = f"▸ Page {max(1, self.page)} of {self.pages:,}. Enter shows the next."
            yield from painter.text(advice, width, "muted")
        if message.is_cut:
            yield from painter.text("■ The reply was cut short.", width, "warning")
        if self.footer:
            yield from painter.lines(_one_row(self.footer, "muted"), width)

    def _reasoning(self, text: str, painter: Painter, width: int) -> Iterator[Strip]:
        if self.is_live and not (self.message.content or self.message.tool_calls):
            start = "▸ Thinking… "
            heading = start + one_line(text[-width:])[len(start) - width :]
        else:
            heading = f"{'▾' if self.page else '▸'} Reasoning  {counted(len(text.split()), 'word')}"
        yield from painter.lines(Text(heading, "muted", no_wrap=True, overflow="crop"), width)
        if self.page and (page := self._paged(text)):
            yield from tool_calls.body(page, "muted", painter, width)

    def _paged(self, text: str) -> str:
        start = max(0, self.page - 1) * PAGE
        return text[start : start + PAGE]
