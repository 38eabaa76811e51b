"""The lines at the top and the bottom of the screen."""

from collections.abc import Sequence

from textual.binding import ActiveBinding
from textual.content import Content
from textual.widget import Widget

from mindpane.panes.registry import TABS, title_of
from mindpane.runtime.keys import key_label
from mindpane.widgets.text import MUTED, STATE_LOOKS, line
from mindpane_store.model.running import STATES


class _Bar(Widget):
    ALLOW_SELECT = False

    def on_mount(self) -> None:
        self.auto_links = False


class Header(_Bar):
    _who = line("mindpane", "bold")
    _project = _state = _counts = Content()

    def show_running(self, states: Sequence[str | None]) -> None:
        counts = (
            line(f"{STATE_LOOKS[state][0]} {states.count(state)} {state}", STATE_LOOKS[state][1])
            for state in STATES
            if state in states
        )
        joined = Content("  ").join(counts).stylize("@click=app.run('/running')")
        self._counts = joined + "   " if states else joined
        self.refresh()

    def show(self, who: Content, project: Content, state: Content) -> None:
        self._who, self._state = who, state
        self._project = (project + Content.styled(" ▾", MUTED)).stylize(
            "@click=app.run('/project')"
        )
        self.refresh()

    def render(self) -> Content:
        width = self.size.width
        state = (self._counts + self._state).truncate(width * 3 // 5, ellipsis=True)
        who = self._who.truncate(max(1, (width - state.cell_length) * 3 // 5), ellipsis=True)
        room = max(1, width - who.cell_length - state.cell_length - 5)
        return Content.assemble(
            who, "    ", self._project.truncate(room, ellipsis=True, pad=True), " ", state
        )


class TabBar(_Bar):
    """The tabs. An open pane that has no tab is named after More."""

    _active, _marked = "chat", frozenset[str]()

    def show(self, active: str = "", marked: frozenset[str] | None = None) -> None:
        self._active = active or self._active
        self._marked = self._marked if marked is None else marked
        self.refresh()

    def render(self) -> Content:
        titles = {name: title_of(name) + ("•" if name in self._marked else "") for name in TABS}
        active = self._active if self._active in TABS else "more"
        if active != self._active:
            titles[active] += f" › {title_of(self._active)}"
        roomy = sum(len(title) + 2 for title in titles.values()) <= self.size.width
        tabs = []
        for name, title in titles.items():
            style = "bold reverse $text-primary" if name == active else MUTED
            tab = ("" if roomy else " ") + Content.styled(f" {title} " if roomy else title, style)
            tabs.append(tab.stylize(f"@click=app.open('{name}')"))
        return Content().join(tabs)


class Hints(_Bar):
    """The keys that work now. Those that do not fit are left to Help."""

    _said = "", ""
    _drawn: Sequence[ActiveBinding] = ()

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self._follow_keys())

    def _follow_keys(self) -> None:
        """Repaint only on a change, since a frame covers all between its top and bottom changes."""
        if self._working() != self._drawn:
            self.refresh()

    def _working(self) -> list[ActiveBinding]:
        return [a for a in self.screen.active_bindings.values() if a.binding.show and a.enabled]

    def say(self, text: str = "", yes_key: str = "") -> None:
        """Show a remark in place of the keys, or with `yes_key` a question. No text clears it."""
        if self._said != (text, yes_key):
            self._said = text, yes_key
            self.refresh()

    async def action_press(self, key: str) -> None:
        """Run a clicked key's action at once, without asking."""
        if active := self.screen.active_bindings.get(key):
            await self.app.run_action(active.binding.action, active.node)

    def render(self) -> Content:
        text, yes_key = self._said
        if yes_key:
            answers = "  " + _hint(yes_key, "Yes") + "  " + _hint("esc", "No")
            question = line(text).truncate(self.size.width - len(answers) - 2, ellipsis=True)
            return question.pad(1, 1).stylize("bold reverse $text-warning") + answers
        if text:
            return line(text, "$text-warning")
        shown: dict[str, ActiveBinding] = {}
        self._drawn = self._working()
        for active in self._drawn:
            shown.setdefault(active.binding.action, active)
        always = [_clickable(shown[name]) for name in ("help", "command_palette") if name in shown]
        if "restore" in shown and shown["restore"].node is self.app:
            always.append(_clickable(shown["restore"]))
        room = self.size.width - sum(hint.cell_length for hint in always[:1])
        hints = []
        for hint in (
            _clickable(active) for active in shown.values() if active.node is not self.app
        ):
            if hint.cell_length > room:
                break
            hints.append(hint)
            room -= hint.cell_length
        while sum(hint.cell_length for hint in always[1:]) > room and len(always) > 1:
            always.pop()
        return Content().join([*hints, *always])


def _hint(key: str, title: str) -> Content:
    return Content.assemble((key, "bold $text-primary"), " ", line(title, MUTED))


def _clickable(active: ActiveBinding) -> Content:
    key = active.binding.key
    click = f"@click=press('{key}')" if key.replace("+", "_").isidentifier() else ""
    return _hint(key_label(key), active.binding.description).stylize(click) + "  "
