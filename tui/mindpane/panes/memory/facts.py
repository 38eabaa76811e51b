"""The "What's new" view: every fact that formation has written, with its source."""

import asyncio
from collections.abc import Coroutine

from mindpane.panes.base import on_selected
from mindpane.panes.memory.sourced_list import SourcedList
from mindpane.presentation.formatting import age
from mindpane.runtime.keys import action
from mindpane.runtime.services import Services
from mindpane.runtime.workers import in_worker
from mindpane.widgets.dialogs import confirm
from mindpane.widgets.document import Block, text_blocks
from mindpane.widgets.picker import Option, Picker
from mindpane.widgets.rows import ListRow
from mindpane.widgets.text import MUTED, line
from mindpane_agent.background.formation import run
from mindpane_agent.chat.formation_queue import FormationQueue
from mindpane_store.files.kinds import FileEvent, Kind
from mindpane_store.state.memory.fact import Fact
from mindpane_store.state.memory.facts import Forgotten
from mindpane_store.text.plurals import counted

_FOR_GOOD = "What is forgotten is not formed again."
_NOTHING_NEW = "There are no new turns to form."
_PICKING = "Enter shows an estimate first. /sources adds other agents' history."


class FactsView(SourcedList[Fact]):
    TITLE = "What's new"
    EMPTY = (
        "Facts and log entries appear here once a chat has gone quiet, each with the words "
        "that it came from. Tab here and press g to form them now, or i to form an older "
        "session."
    )
    WATCHES = frozenset({Kind.STATE, Kind.NOTES, Kind.PROFILE})
    BINDINGS = [
        action("open", "Source"),
        action("delete", "Forget", waits=False),
        action("forget_session"),
        action("run", "Form now"),
        action("import", "Form older"),
        action("stop"),
    ]
    WHY_NOT = {
        **dict.fromkeys(("open", "delete", "forget_session"), "Nothing has been learnt yet."),
        **dict.fromkeys(("run", "import"), "A formation is running already."),
        "stop": "No formation is running.",
    }

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._facts = self.store.facts
        self._replaced: dict[str, str] = {}
        self._forming: asyncio.Task[None] | None = None

    async def reload(self, changes: set[FileEvent]) -> None:
        def read() -> tuple[list[Fact], str]:
            self._replaced = {f.id: f.text for f in self._facts.all() if f.state == "replaced"}
            waiting = FormationQueue(self.store).waiting().values()
            error = next((f" Last try: {entry.error}" for entry in waiting if entry.error), "")
            state = f"Waiting to be formed: {counted(len(waiting), 'session')}.{error}"
            return self._facts.remembered(), state if waiting else ""

        facts, state = await asyncio.to_thread(read)
        await asyncio.to_thread(self.read_titles, facts)
        self.show_items(facts)
        if not self._forming:
            self.caption.show(state)

    def key(self, item: Fact) -> str:
        return item.id

    def row(self, item: Fact) -> ListRow:
        label = line(item.topic if item.kind == "fact" else item.kind, MUTED)
        text = line(f"{item.topic}: {item.text}" if item.kind == "preference" else item.text)
        width = min(max(10, self.size.width // 6), 20)
        left = label.truncate(width, ellipsis=True, pad=True) + " " + text
        return ListRow(left, age(item.formed_at) if item.formed_at else "")

    def details(self, item: Fact) -> tuple[str, list[Block]]:
        old = self._replaced.get(item.replaces)
        replaced = text_blocks(f"Replaced: {old}", "muted") if old else []
        body = [*text_blocks(item.statement), *replaced, *self.source_blocks(item)]
        return f"{item.place} · {item.id}", body

    def available(self) -> dict[str, object]:
        fact, is_forming = self.rows.current, self._forming is not None
        on_a_fact = dict.fromkeys(("open", "delete", "forget_session"), fact is not None)
        return {**on_a_fact, "run": not is_forming, "import": not is_forming, "stop": is_forming}

    @on_selected
    async def action_open(self, fact: Fact) -> None:
        await self.go_to_source(fact)

    @on_selected
    async def action_delete(self, fact: Fact) -> None:
        if await confirm(self, "Forget this?", f"{fact.statement}\n\n{_FOR_GOOD}", "Forget"):
            self._forgot(await asyncio.to_thread(self._facts.forget, fact.id))

    @on_selected
    async def action_forget_session(self, fact: Fact) -> None:
        own = "\n".join(f"- {f.statement}" for f in self.rows.items if f.session == fact.session)
        if await confirm(self, "Forget all from this session?", f"{own}\n\n{_FOR_GOOD}", "Forget"):
            self._forgot(await asyncio.to_thread(self._facts.forget_session, fact.session))

    @in_worker
    async def action_run(self) -> None:
        async def form() -> None:
            outcomes, problems = await run.form_now(self.store, self.services.model, self._progress)
            if problems:
                raise problems[0]
            self.notify("\n".join(map(str, outcomes)) or _NOTHING_NEW)

        await self._while_forming(form())

    @in_worker
    async def action_import(self) -> None:
        options = [
            Option(row.id, row.title, f"{row.source} · {age(row.updated_at)}", row.source)
            for row in await asyncio.to_thread(self.store.sessions.list)
        ]
        picker = Picker("Form an older or another agent's session", options, help=_PICKING)
        if (session_id := await picker.answer(self)) is None:
            return
        job = await asyncio.to_thread(run.plan, self.store, session_id, self.services.model)

        async def form() -> None:
            self.notify(str(await run.form_planned(job, self._progress)))

        if not job.turns:
            self.notify(_NOTHING_NEW)
        elif await confirm(self, "Form this session?", await asyncio.to_thread(str, job), "Form"):
            await self._while_forming(form())

    def action_stop(self) -> None:
        if self._forming:
            self._forming.cancel()
            self.notify("Stopped. What was formed so far is kept.")

    async def _while_forming(self, work: Coroutine[None, None, None]) -> None:
        self._forming = asyncio.current_task()
        self._progress(1, 1)
        self.refresh_bindings()
        try:
            await work
        finally:
            self._forming = None
            if self.is_running:
                self.request_reload()

    def _progress(self, number: int, total: int) -> None:
        self.caption.show(f"Forming {number} of {total}…" if total > 1 else "Forming…")

    def _forgot(self, result: Forgotten) -> None:
        self.notify(str(result), severity="warning" if result.edited else "information")
        self.request_reload()
