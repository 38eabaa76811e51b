"""The opening screen, above the sessions: the agents on this machine, and what each loads here."""

import asyncio
from typing import NamedTuple

from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content

from mindpane.panes.base import Pane
from mindpane.presentation.formatting import counted
from mindpane.presentation.instructions import brief_place, why
from mindpane.runtime.keymap import read_keymap
from mindpane.runtime.keys import KEYS, action, key_label
from mindpane.runtime.messages import RunCommand
from mindpane.runtime.services import Services
from mindpane.widgets.progress import bar
from mindpane.widgets.rows import ListRow, RowList
from mindpane.widgets.text import MUTED, Label, line
from mindpane_store import Store
from mindpane_store.activity.catalog.filters import Filters
from mindpane_store.activity.search.indexing import Step
from mindpane_store.agents.registry import installed, require_instructions, with_instructions
from mindpane_store.files.kinds import FileEvent, Kind
from mindpane_store.model.loading.entry import LoadedFile
from mindpane_store.model.loading.loading import Loading

_FEWEST_ROWS, _ROOMY_WIDTH = 4, 66


class FoundAgent(NamedTuple):
    kind: str
    title: str
    history: str
    is_waiting: bool  # It has history that is not added.
    loading: Loading | None = None


def _agents(store: Store) -> list[FoundAgent]:
    """Return the agents on this machine, those with history first. No log is opened."""
    sources, listing = store.sources, store.catalog.listing()
    detected, added = sources.detected(), sources.list()
    agents = []
    for kind, source in {source.kind: source for source in (*added, *detected)}.items():
        if waiting := [one for one in detected if one.kind == kind]:
            logs = sum(map(sources.count_logs, waiting))
            history = f"{counted(logs, 'log')} found" if logs else "history found"
        else:
            history = counted(listing.count(Filters(archived=False, kinds={kind})), "session")
        agents.append(FoundAgent(kind, source.agent.title, history, bool(waiting)))
    order = {kind: n for n, kind in enumerate(with_instructions())}
    agents.sort(key=lambda agent: order.get(agent.kind, len(order)))
    others = (kind for kind in installed() if all(kind != a.kind for a in agents))
    return agents + [
        FoundAgent(k, require_instructions(k).title, "no history", False) for k in others
    ]


class FoundPanel(Pane):
    DEFAULT_CSS = """
    FoundPanel {
        height: auto;
        & > .columns { max-height: 35vh; }
        #agents { width: 2fr; }
        #loaded { width: 3fr; }
        #next { padding: 0 2; text-wrap: nowrap; text-overflow: ellipsis; }
    }
    """
    WATCHES = frozenset({Kind.STATE, Kind.INSTRUCTIONS, Kind.SETTINGS})
    BINDINGS = [action("open")]

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self.agents = RowList(_agent_row, lambda agent: agent.kind, id="agents", classes="box")
        self._files = RowList(self._file_row, lambda file: file.path, id="loaded", classes="box")
        self.agents.border_title, self.agents.empty = "Agents on this machine", "Looking…"
        self._boxes = Horizontal(self.agents, self._files, classes="columns")
        self._boxes.styles.height = _FEWEST_ROWS + 2
        self._next, self._step = Label(id="next"), Step("", 0, 0)
        self._next.auto_links = False
        self._loadings: dict[str, Loading] = {}
        self._key, self._has_model = "", True

    def compose(self) -> ComposeResult:
        yield from (self._boxes, self._next)

    @property
    def offer(self) -> str:
        return "/sources add" if any(agent.is_waiting for agent in self.agents.items) else ""

    @property
    def file_in_view(self) -> tuple[str, str]:
        """Return the name and text of the file under the cursor."""
        file = self._files.current if self.display else None
        return (self._name_of(file), file.text) if file else ("", "")

    def _name_of(self, file: LoadedFile) -> str:
        return brief_place(file.path, self.store.instructions.project)

    async def reload(self, changes: set[FileEvent]) -> None:
        def read() -> list[FoundAgent]:
            keys = read_keymap(self.store).get("accept_notice", KEYS["accept_notice"][0])
            self._key, self._has_model = key_label(keys), bool(self.services.model())
            return _agents(self.store)

        self._show(agents := await asyncio.to_thread(read))
        self.agents.empty = "None was found. /sources adds history from any folder."
        # The first look through a large project takes a while, and a growing log changes nothing.
        if not self._loadings or not changes or any(c.kind is Kind.INSTRUCTIONS for c in changes):
            load, kinds = self.store.instructions.loaded, [a.kind for a in agents]
            self._loadings = await asyncio.to_thread(
                lambda: {kind: load(kind) for kind in kinds if kind in with_instructions()}
            )
            self._show(agents)

    def show_progress(self, step: Step) -> None:
        self._step = step
        self._advise()

    def _show(self, agents: list[FoundAgent]) -> None:
        self.agents.set_items([a._replace(loading=self._loadings.get(a.kind)) for a in agents])
        most = max((len(loading.files) for loading in self._loadings.values()), default=0)
        self._boxes.styles.height = max(_FEWEST_ROWS, len(agents), most) + 2
        self._show_files()
        self._advise()

    def _advise(self) -> None:
        if self._step.done < self._step.total:
            first = line(f"{bar(self._step.done / self._step.total)} {self._step}", "$text-primary")
        elif self.offer:
            button = Content.styled(f" {self._key} Add them all ", "bold reverse $text-accent")
            promise = " Their files are only read, and nothing is sent anywhere."
            first = button.stylize("@click=app.accept_notice") + promise
        else:
            words = "/search and a few words" if self._has_model else "a few words and Enter"
            first = Content(f"Type {words} to find any conversation.")
        model = line("No model is set, and only chat needs one: /model sets it up.", MUTED)
        self._next.show(first if self._has_model else first + "\n" + model)

    @on(RowList.Highlighted)
    def _show_files(self) -> None:
        agent = self.agents.current
        loading = agent.loading if agent else None
        files = loading.files if loading else []
        self._files.border_title = line(f"What {agent.title} loads here" if agent else "")
        tokens = counted(sum(file.tokens for file in files), "token")
        self._files.border_subtitle = line(f"{tokens} · /context" if files else "")
        is_unknown = agent and agent.kind not in with_instructions()
        self._files.empty = "That is not known." if is_unknown else ("Nothing." if loading else "")
        self._files.set_items(files)

    def _file_row(self, file: LoadedFile) -> ListRow:
        name = ("↳ " if file.depth else "") + self._name_of(file)
        reason = line(why(file) if self._files.size.width >= _ROOMY_WIDTH else "", MUTED)
        return ListRow(
            line(name).pad_right(max(1, 24 - len(name))) + " " + reason, f"{file.tokens:,}"
        )

    def action_open(self) -> None:
        if self._files.has_focus and (file := self._files.current):
            self.post_message(RunCommand(f"/memory {file.path}"))
        elif agent := self.agents.current:
            is_known = agent.kind in with_instructions()
            self.post_message(RunCommand(f"/context {agent.kind}" if is_known else "/sources"))


def _agent_row(agent: FoundAgent) -> ListRow:
    history = line(agent.history, "$text-accent" if agent.is_waiting else MUTED)
    return ListRow(line(agent.title, "bold"), history)
