"""The session or note under the cursor."""

import asyncio
import time
from contextlib import suppress
from itertools import islice

from textual import events, on
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.timer import Timer

from mindpane.panes.sessions.rows import Group, Item, about
from mindpane.presentation.formatting import percent
from mindpane.presentation.session_facts import state_text
from mindpane.runtime.services import Services
from mindpane.runtime.workers import in_worker
from mindpane.widgets.document import Document, markdown_blocks, text_blocks
from mindpane.widgets.text import MUTED, STATE_LOOKS, Label, line
from mindpane.widgets.transcript import Transcript
from mindpane_store import Message, StoreError
from mindpane_store.activity.authorship.commits import Commit
from mindpane_store.activity.catalog.listing import Listing
from mindpane_store.activity.search.hit import Hit
from mindpane_store.files.trash import Trashed
from mindpane_store.model.sessions.summary import OWN_SOURCE

_MESSAGES = 40
_NOTE_LINES, _IDLE_CHARACTERS = 2000, 20_000
# So that scrolling and typing do not wait for previews that nobody sees.
_PAUSE_SECONDS, _TYPING_PAUSE_SECONDS = 0.06, 0.3


def _excerpt(listing: Listing, hit: Hit, start: int) -> tuple[list[Message], list[str]]:
    """Return a few messages of a session, or a note's text, and any problems with it."""
    if hit.kind == "note" and (note := listing.read_note(hit.id)):
        lines = note.text.split("\n")[start : start + _NOTE_LINES]
        return [Message("note", "\n".join(lines))], note.problems
    if transcript := listing.read(hit.id):
        messages = list(islice(transcript.messages, start, start + _MESSAGES + 1))
        return messages[:_MESSAGES], transcript.problems
    return [], []


class Preview(Vertical):
    def __init__(self, services: Services) -> None:
        super().__init__(classes="box")
        self._services, self._store = services, services.store
        self._facts = Label(id="facts")
        self._commits: dict[tuple[str, int], list[Commit]] = {}
        self._problem = Label(classes="error")
        self._transcript, self._text = Transcript(), Document()
        self._transcript.can_focus = self._text.can_focus = self._transcript.display = False
        self._wanted: tuple[Item | None, Listing | None] = None, None
        self._shown: tuple[str, int] | None = None
        self._timer: Timer | None = None
        self._is_loading = False
        self.idle = "", ""  # A title and a text, for when there is nothing to preview.

    def compose(self) -> ComposeResult:
        yield from (self._problem, self._facts, self._transcript, self._text)

    def show(self, item: Item | None, listing: Listing | None, *, is_typing: bool = False) -> None:
        self._wanted = item, listing
        if self._timer:
            self._timer.stop()
        self._timer = self.set_timer(
            _TYPING_PAUSE_SECONDS if is_typing else _PAUSE_SECONDS, self._load
        )

    @on(events.Resize)
    def on_show(self) -> None:
        self.show(*self._wanted)

    @in_worker
    async def _load(self) -> None:
        if self._is_loading:
            return
        self._is_loading, loaded = True, None
        try:
            while loaded is not self._wanted:
                item, listing = loaded = self._wanted
                if isinstance(item, Hit) and listing:
                    await self._load_hit(item, listing)
                elif item is None:
                    self._frame(self.idle[0], "", [])
                    self._text.show(text_blocks(self.idle[1][:_IDLE_CHARACTERS]))
                else:
                    advice = "It is in the trash. Restore it to read it."
                    if isinstance(item, Group):
                        advice = f"Enter {'folds' if item.is_open else 'shows'} its sessions."
                    self._frame(item.label if isinstance(item, Group | Trashed) else "", "", [])
                    self._text.show(text_blocks(advice, "muted"))
        finally:
            self._is_loading = False

    async def _load_hit(self, hit: Hit, listing: Listing) -> None:
        is_note = hit.kind == "note"
        start = max(0, hit.position - 2) if is_note else hit.position
        # A session that is being written is followed at its end.
        follows = hit.id in self._services.runs and not hit.snippet
        start = max(0, hit.summary.message_count - _MESSAGES) if follows else start

        def read() -> tuple[list[Message], list[str], str]:
            messages, problems = _excerpt(listing, hit, start)
            name = hit.source if hit.source != OWN_SOURCE else ""
            if hit.source == OWN_SOURCE and not is_note:
                with suppress(StoreError):
                    name = self._store.profile.read().name
            return messages, problems, hit.summary.agent or name or "agent"

        messages, problems, speaker = await asyncio.to_thread(read)
        same, self._shown = self._shown == (hit.id, start), (hit.id, start)
        more = hit.summary.message_count - start - len(messages)
        rest = f" · {more:,} more" if more > 0 and not is_note else ""
        self._frame(hit.title, about(hit) + rest, problems, is_transcript=not is_note)
        if is_note:
            text = "\n".join(message.content for message in messages)
            self._text.show(markdown_blocks(text), keep_place=same)
        else:
            self._transcript.assistant, self._transcript.project = speaker, hit.summary.project
            self._transcript.show_messages(
                messages, keep_place=same, at=None if same or follows else 0
            )
            await self._show_facts(hit)

    async def _show_facts(self, hit: Hit) -> None:
        """Show a session's state and its commits. Git is asked at most once a minute for each."""
        key, lines = (hit.id, int(time.time() // 60)), []
        if run := self._services.runs.get(hit.id):
            mark, style = STATE_LOOKS[str(run.status.state)]
            share = self._services.context_shares.get(hit.id)
            used = f" · {percent(share)} of its context used" if share else ""
            lines.append(
                line(f"{mark} {state_text(run.session)}", style) + Content.styled(used, MUTED)
            )
        if key not in self._commits:
            self._facts.show(Content("\n").join(lines))
            self._commits = {k: v for k, v in self._commits.items() if k[1] == key[1]}
            self._commits[key] = await asyncio.to_thread(self._store.authorship.commits, hit.id)
        commits, most = self._commits[key], max(1, self.size.height // 5)
        lines += (line(c.id[:7], "$text-accent") + " " + line(c.subject) for c in commits[-most:])
        if len(commits) > most:
            lines[-most] = line(f"(+{len(commits) - most} earlier)", MUTED) + " " + lines[-most]
        self._facts.show(Content("\n").join(lines))

    def _frame(
        self, title: str, subtitle: str, problems: list[str], *, is_transcript: bool = False
    ) -> None:
        self.border_title, self.border_subtitle = line(title), line(subtitle)
        self._problem.show("".join(problems[:1]))
        if not is_transcript:
            self._facts.show("")
        self._transcript.display, self._text.display = is_transcript, not is_transcript
