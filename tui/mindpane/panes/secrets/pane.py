"""Keys and tokens that have leaked: see where, then dismiss or erase each."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from textual.app import ComposeResult

from mindpane.panes.base import on_selected
from mindpane.panes.list_detail import ListDetailPane
from mindpane.presentation import secrets as wording
from mindpane.presentation.formatting import age, counted, dotted, short_path
from mindpane.presentation.history import local_time
from mindpane.runtime.keys import action
from mindpane.runtime.messages import FilesChanged, OpenSession
from mindpane.runtime.services import Services
from mindpane.runtime.workers import in_worker
from mindpane.widgets.dialogs import Choice, ask_text, choose
from mindpane.widgets.document import Block, LabelledBlock, TextBlock
from mindpane.widgets.progress import ProgressLine
from mindpane.widgets.rows import ListRow
from mindpane.widgets.text import Label, line
from mindpane_store import StoreError
from mindpane_store.activity.catalog.listing import Listing
from mindpane_store.activity.sources.sharing import redacted_title
from mindpane_store.care.erasure.eraser import ErasurePlan
from mindpane_store.care.erasure.order import Order
from mindpane_store.care.erasure.sweep import ErasureReport
from mindpane_store.care.leaks.finding import Leak
from mindpane_store.files.kinds import FileEvent, Kind

_NONE = "✓ No secrets found."
_NONE_SO_FAR = "No secrets found in what could be searched."
_MOST_PLACES, _MOST_UNREAD = 200, 3


class SecretsPane(ListDetailPane[Leak]):
    ABOUT = (
        "These are the keys and tokens in your agents' sessions, settings and instructions, and "
        "in mindpane's own files. Nothing is checked over a network.\n\n"
        "Rotate a key that was sent to a model, and then erase it. Erasing shows every place "
        "first, and has no undo."
    )
    WATCHES = frozenset(
        {Kind.SESSIONS, Kind.MEMORY, Kind.NOTES, Kind.CONTEXT, Kind.INSTRUCTIONS, Kind.MCP}
    )
    TITLE, EMPTY = "Secrets", "Scanning…"
    WHY_NOT = {
        "open": "It is in no session.",
        **dict.fromkeys(("delete", "dismiss"), "There is no finding to act on."),
    }
    BINDINGS = [
        action("open", "Open session"),
        action("delete", "Erase", waits=False),
        action("new", "Erase a text"),
        action("dismiss"),
        action("view", "Dismissed"),
        action("stop"),
    ]

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self.rows.row_height = 2
        self._work, self._erasing = ProgressLine(), ProgressLine()
        self._caption = Label(classes="caption")
        self._with_dismissed = False
        self._titles: dict[str | None, str] = {}
        self._unread: dict[Path, str] = {}

    def compose(self) -> ComposeResult:
        yield from super().compose()
        yield from (self._work, self._erasing, self._caption)

    async def reload(self, changes: set[FileEvent]) -> None:
        try:
            leaks, self._titles = await self._work.run("Scanning", self._scan)
        except StoreError:
            self.rows.empty = "The scan did not finish."
            self.rows.refresh()
            raise
        self.rows.empty = _NONE_SO_FAR if self._unread else _NONE
        self.show_items(leaks)
        self.rows.border_title = line(f"Secrets · {len(leaks):,}" if leaks else "Secrets")
        self._caption.show(await asyncio.to_thread(self._left_out))

    def _scan(self, told: Callable[[int, int], None]) -> tuple[list[Leak], dict[str | None, str]]:
        leaks, self._unread = self.store.secrets.report(told, dismissed=self._with_dismissed)
        ids = {p.session for leak in leaks for p in leak.places[:_MOST_PLACES] if p.session}

        def titles(listing: Listing) -> dict[str | None, str]:
            return {row.id: redacted_title(row.title) for row in map(listing.find, ids) if row}

        return leaks, self.store.catalog.ask(titles, told) if ids else {}

    def _left_out(self) -> str:
        if self.store.erased.is_unfinished:
            return "An erasure was interrupted. The next one finishes it, as does `mindpane erase`."
        unread = [f"Not searched: {short_path(path)} {why}" for path, why in self._unread.items()]
        if (more := len(unread) - _MOST_UNREAD) > 0:
            unread[_MOST_UNREAD:] = [f"`mindpane secrets scan` lists {more:,} more."]
        return "\n".join(unread)

    def key(self, leak: Leak) -> str:
        return leak.id

    def row(self, leak: Leak) -> ListRow:
        style = "$text-muted" if leak.dismissed else ("$text-warning" if leak.sent_to else "")
        state = "dismissed" if leak.dismissed else "sent" if leak.sent_to else ""
        facts = dotted(leak.preview, counted(len(leak.places), "place"), state)
        return ListRow(line(leak.kind, style), age(leak.first_seen), facts)

    def details(self, leak: Leak) -> tuple[str, list[Block]]:
        advice = "Rotate it: erasing cannot call it back." if leak.sent_to else ""
        facts = {
            "Preview": leak.preview,
            "First seen": local_time(leak.first_seen),
            "Exposure": f"{wording.exposure(leak)}. {advice}".strip(),
            "Id": leak.id,
        }
        blocks: list[Block] = [LabelledBlock(label, text, 12) for label, text in facts.items()]
        for place in leak.places[:_MOST_PLACES]:
            spot = wording.spot(place, self._titles.get(place.session))
            blocks += TextBlock(""), TextBlock(f"{place.source} · {spot}")
            blocks.append(TextBlock(short_path(place.path), "muted"))
        if (more := len(leak.places) - _MOST_PLACES) > 0:
            blocks.append(TextBlock(f"and {more:,} more", "muted"))
        return leak.kind, blocks

    def available(self) -> dict[str, object]:
        leak, is_free = self.rows.current, not self._erasing.is_busy
        return {
            "open": leak and any(place.session for place in leak.places),
            "delete": leak and is_free,
            "new": is_free,
            "dismiss": leak,
            "stop": self._work.is_busy,
        }

    def action_open(self) -> None:
        for place in self.rows.current.places if self.rows.current else ():
            if place.session:
                self.post_message(OpenSession(place.session, place.message))
                return

    def action_view(self) -> None:
        self._with_dismissed = not self._with_dismissed
        self.notify(f"Dismissed findings are {'shown' if self._with_dismissed else 'hidden'}.")
        self.request_reload()

    def action_stop(self) -> None:
        self._work.stop()

    @on_selected
    async def action_dismiss(self, leak: Leak) -> None:
        told = f"{leak.kind} is listed again." if leak.dismissed else f"Dismissed {leak.kind}."
        await self.write(self.store.secrets.dismiss, leak.id, not leak.dismissed, told=told)

    @on_selected
    async def action_delete(self, leak: Leak) -> None:
        order = await asyncio.to_thread(lambda: self.store.eraser.of_finding(leak.id))
        await self._erase(order, f"Erase {leak.kind} {leak.preview}?")

    @in_worker
    async def action_new(self) -> None:
        help = "Every place is shown before anything changes."
        if text := await ask_text(self, "Text to erase", help=help, password=True):
            order = await asyncio.to_thread(lambda: self.store.eraser.of_text(text))
            await self._erase(order, "Erase this text?")

    async def _erase(self, order: Order, title: str) -> None:
        eraser, with_sources = self.store.eraser, False

        def planned(told: Callable[[int, int], None]) -> ErasurePlan:
            return eraser.plan(order, with_sources=with_sources, progress=told)

        while True:
            plan = await self._erasing.run("Looking", planned)
            choices = [Choice("confirm", "Erase")]
            if with_sources or plan.report.needs_sources:
                verb = "Leave" if with_sources else "Include"
                choices.append(Choice("alternative", f"{verb} other agents' files"))
            body = [TextBlock(wording.NO_UNDO, "warning"), *_places(plan.report)]
            if (answer := await choose(self, title, body, *choices)) != "alternative":
                break
            with_sources = not with_sources
        if answer:
            try:
                report = await self._erasing.run("Erasing", lambda told: eraser.erase(plan, told))
            finally:
                self.post_message(FilesChanged())
            self.notify(
                wording.outcome(report), severity="warning" if report.unreached else "information"
            )
            if report.unreached.keys() - plan.report.unreached.keys():
                await choose(self, "Not all of it was erased", _unreached(report), cancel="Close")


def _places(report: ErasureReport) -> list[Block]:
    rows = wording.changes(report)
    width = 2 + max((len(what) for _, what, _ in rows), default=0)
    changed: list[Block] = [
        LabelledBlock(what, short_path(path) + (" (removed)" if how == "remove" else ""), width)
        for how, what, path in rows
    ]
    missed = f", and cannot reach {len(report.unreached):,}" if report.unreached else ""
    summary = TextBlock(f"It changes {counted(len(rows), 'place')}{missed}.")
    return [summary, TextBlock(""), *(changed or [TextBlock(wording.NOWHERE)]), *_unreached(report)]


def _unreached(report: ErasureReport) -> list[Block]:
    blocks: list[Block] = []
    for why, paths in wording.by_reason(report.unreached).items():
        blocks += TextBlock(""), TextBlock(f"Out of reach: {wording.in_the_app(why)}", "warning")
        blocks += (TextBlock(short_path(path), "muted") for path in paths)
    return blocks
