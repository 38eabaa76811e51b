"""The app: it composes the panes, routes messages between them and applies the theme."""

import asyncio
import traceback
from collections.abc import Sequence
from dataclasses import replace

from rich.text import Text
from textual import events, on
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.filter import LineFilter
from textual.notifications import SeverityLevel

from mindpane.compat import AppWithCrashReport
from mindpane.panes.base import Pane
from mindpane.panes.chat.pane import ChatPane
from mindpane.panes.chat.replier import Unsent
from mindpane.panes.registry import TABS
from mindpane.presentation.formatting import short_path
from mindpane.presentation.sanitize import sanitize
from mindpane.presentation.welcome import (
    first_pane,
    first_start_offers,
    opens_on_agents,
    polyclaw_warning,
)
from mindpane.runtime.keys import EVERYWHERE, action
from mindpane.runtime.messages import FilesChanged, Notice, OpenSession, RunCommand, SwitchProject
from mindpane.runtime.services import Services
from mindpane.runtime.workers import in_worker, reporting_errors
from mindpane.shell.bars import Hints
from mindpane.shell.clipboard import copy_to_desktop
from mindpane.shell.command_runner import CommandRunner
from mindpane.shell.completion import Completion
from mindpane.shell.frame import Frame
from mindpane.shell.go_to import GoTo
from mindpane.shell.key_router import KeyRouter
from mindpane.shell.live import Live
from mindpane.shell.nearest_colours import NearestColours
from mindpane.shell.notices import Notices
from mindpane.shell.pane_switcher import PaneSwitcher
from mindpane.shell.prompt import Prompt
from mindpane.shell.themes import Themes
from mindpane.shell.typeahead import TypeAhead
from mindpane.widgets.document import Document
from mindpane.widgets.text import Label
from mindpane_store import Store
from mindpane_store.files.kinds import FileEvent, Kind
from mindpane_store.text.masking import redact

# The workers that may move the focus, for which typed keys wait.
_MOVERS = (
    "_submitted",
    "_run_command",
    "_session_wanted",
    "_switch",
    "_open",
    "action_command_palette",
)


class MindpaneApp(AppWithCrashReport):
    TITLE = "mindpane"
    CSS_PATH = "app.tcss"
    AUTO_FOCUS = "Prompt, Input"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (100, "-wide")]
    VERTICAL_BREAKPOINTS = [(0, "-low"), (32, "-tall")]
    BINDINGS = [
        replace(
            action(name, show=name in ("help", "command_palette", "restore")),
            priority=name in ("command_palette", "quit"),
        )
        for name in (*EVERYWHERE, "filter")
    ]

    def __init__(
        self, store: Store, model_name: str | None = None, first_command: str = ""
    ) -> None:
        super().__init__()
        self.animation_level = "none"
        has_256_colours = self.console.color_system == "256"
        self._rounding = [NearestColours(super().get_line_filters)] if has_256_colours else []
        self._build(Services(store, model_name))
        self.typeahead = TypeAhead(self, lambda event: self._keys.route(event), _MOVERS)
        self._first_command = first_command = first_command or first_pane(store)
        self.chat.display = first_command != "/sessions"  # Or it would flash up first.
        # Hold the keys, or a message typed at once would miss the session that is being resumed.
        if first_command:
            self.typeahead.hold()

    def _build(self, services: Services) -> None:
        """Create the app's parts for one project."""
        self.services = services
        self.store = store = services.store
        self.themes, self.live = Themes(self, store), Live(self, self.services, self._show_running)
        self.chat, self.notices = ChatPane(self.services), Notices()
        self.frame = Frame(self.services, self.themes, self.notices, self.live)
        completion = Completion(self.chat, self.themes)
        self.prompt = Prompt(store, completion, lambda text: self._commands.follow_typing(text))
        self.panes = PaneSwitcher(self.chat, self.frame.tabs, self.prompt, self.notices)
        self._commands: CommandRunner = CommandRunner(
            self.panes, self.prompt, self.notices, self.themes
        )
        self._hints = Hints()
        self._keys = KeyRouter(self.panes, self.prompt, self._hints, super().on_event, self.notices)

    @property
    def pane(self) -> Pane:
        return self.panes.current

    @property
    def pane_name(self) -> str:
        return self.panes.current_name

    def compose(self) -> ComposeResult:
        yield self.frame.header
        yield self.frame.tabs
        yield self.panes
        yield self.notices
        yield self.prompt.queue
        yield self.prompt.completion
        yield Horizontal(Label("›", id="prompt-mark"), self.prompt, id="prompt-line")
        yield self._hints

    def get_line_filters(self) -> Sequence[LineFilter]:
        return self._rounding or super().get_line_filters()

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            self.typeahead.add(event)
            return
        if isinstance(event, events.MouseDown):
            self._keys.cancel_question()
        await super().on_event(event)

    def on_descendant_focus(self) -> None:
        self._keys.follow_focus()

    def on_mount(self) -> None:
        self.store.on_warning = lambda problem: self.notify(str(problem), severity="warning")
        self.screen.bindings_updated_signal.subscribe(
            self, lambda _: self.prompt.invite(to_search=self.pane.searches_words)
        )
        self.call_after_refresh(self._start)

    @in_worker
    async def _start(self) -> None:
        """Do the start-up work that can wait until the first frame is on screen."""
        self.prompt.restore_draft()
        command = self._first_command
        if not command and await asyncio.to_thread(self._opens_on_agents):
            command = "/start"
        if command:
            await reporting_errors(self, self._commands.run(command))
        self.typeahead.release()
        self.live.start()
        await asyncio.to_thread(self._welcome, command != "/start")
        await asyncio.to_thread(self._learn_first_commits)

    def _learn_first_commits(self) -> None:
        """Note what identifies each repository, to know it again once it has been renamed."""
        from mindpane_store.care.projects.successors import FirstCommits

        FirstCommits(self.store).learn_listed(self.store.catalog)

    def _opens_on_agents(self) -> bool:
        """Return True if the app should open on the agents, and the user has done nothing yet."""
        return (
            opens_on_agents(self.store, self.services.model)
            and self.pane is self.chat
            and not (self.prompt.value or self.services.session_id or self.chat.is_busy)
        )

    def _welcome(self, with_offers: bool) -> None:
        offers = first_start_offers(self.store) if with_offers else []
        for text, command, label, holds in reversed(offers):  # The newest offer is the one shown.
            self.post_message(Notice(text, "information", command, label, command[1:], holds))
        if warning := polyclaw_warning(self.store):
            self.notify(warning, severity="warning")

    async def on_unmount(self) -> None:
        await self.live.stop()

    @on(OpenSession)
    @in_worker
    async def _session_wanted(self, message: OpenSession) -> None:
        await self.panes.open_session(message.session_id, message.at)
        if message.to_read:
            self.chat.focus_main()

    @on(SwitchProject)
    @in_worker
    async def _switch(self, message: SwitchProject) -> None:
        """Rebuild the app for another project.

        Editors keep their drafts, and the prompt its text.
        """
        old, typed, pane = self.services, self.prompt.unsent, self.pane_name
        store = Store(self.store.data_dir, message.folder, author=self.store.author)
        store.on_warning = self.store.on_warning
        self.prompt.value = ""
        await self.live.stop()
        with self.batch_update():
            await self.screen.remove_children()
            self._build(Services(store, old.model_name, old.unkept_model))
            await self.screen.mount_all(self.compose())
            await self.panes.open(pane if pane in TABS else "chat")
            self.prompt.put_back(typed)
        self.prompt.restore_draft()
        self.live.start()
        self.notify(f"Switched to {short_path(store.project_dir)}.")

    def _show_running(self) -> None:
        self.frame.header.show_running([run.status.state for run in self.services.runs.values()])
        self.panes.files_changed({FileEvent(Kind.SESSIONS, self.store.data_dir)})

    def action_run(self, line: str) -> None:
        self.post_message(RunCommand(line))

    @on(Prompt.Submitted)
    @in_worker
    async def _submitted(self, message: Prompt.Submitted) -> None:
        await self._commands.submit(message.text)

    @on(RunCommand)
    @in_worker
    async def _run_command(self, message: RunCommand) -> None:
        await self._commands.run(message.line)

    @on(Unsent)
    def _unsent(self, message: Unsent) -> None:
        self.prompt.take_back()
        self.prompt.put_back(message.text)

    @on(ChatPane.Editing)
    def _editing(self, message: ChatPane.Editing) -> None:
        self.prompt.start(message.text)

    @on(ChatPane.Free)
    def _free(self, message: ChatPane.Free) -> None:
        self._commands.send_queued(last_was_whole=message.is_whole)

    @on(FilesChanged)
    def _files_changed(self, message: FilesChanged) -> None:
        self.live.files_changed(message.changes)
        self.panes.files_changed(message.changes)
        self.notices.recheck()
        if self.frame.depends_on(message.changes):
            self._refresh_frame()
        self._review(message.changes)

    @in_worker
    async def _review(self, changes: set[FileEvent]) -> None:
        await self.frame.review(changes)

    @on(ChatPane.Opened)
    @in_worker
    async def _refresh_frame(self, _: object = None) -> None:
        await self.frame.refresh()

    @on(Notice)
    def _notice(self, notice: Notice) -> None:
        self.notices.add(notice)

    def notify(
        self,
        message: str,
        *,
        title: str = "",
        severity: SeverityLevel = "information",
        timeout: float | None = None,
        markup: bool = True,
    ) -> None:
        """Show a message as an inline notice, never as markup. Any thread may call this."""
        self.post_message(Notice(message, severity))

    def copy_to_clipboard(self, text: str) -> None:
        super().copy_to_clipboard(text)
        self.run_worker(asyncio.to_thread(copy_to_desktop, text), name="copy", group="copy")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "to_pane":
            return self.pane is not self.chat
        return action not in ("command_palette", "restore") or len(self.screen_stack) == 1

    def action_to_pane(self) -> None:
        self.pane.focus_main()

    def action_filter(self) -> None:
        self.pane.action_filter()

    async def action_open(self, name: str) -> None:
        await self.panes.open(name)

    async def action_help(self) -> None:
        await self.panes.open("help", self.pane_name)

    async def action_next_pane(self) -> None:
        await self.panes.step(1)

    async def action_previous_pane(self) -> None:
        await self.panes.step(-1)

    async def action_back(self) -> None:
        if self.prompt.has_focus and self.prompt.value.startswith("/"):
            self.prompt.clear_command()
        elif not ((self.prompt.has_focus and self._commands.escape()) or self.panes.go_back()):
            if self.prompt.has_focus:
                self.chat.replier.stop()
            self.prompt.focus()

    def action_command(self) -> None:
        self.prompt.start("/")

    def action_interrupt(self) -> None:
        if self.chat.is_busy:
            self.chat.replier.stop()
        else:
            self.notify(f"To leave, press {self.notices.key_for('quit')} or type /quit.")

    def action_accept_notice(self) -> None:
        if self.notices.offer:
            self.notices.action_accept()
        elif self.pane.offer:
            self.post_message(RunCommand(self.pane.offer))
        else:
            self.notify("Nothing is on offer just now.")

    def action_restore(self) -> None:
        self.post_message(RunCommand("/undo"))

    @in_worker
    async def action_command_palette(self) -> None:
        if command := await GoTo(self.chat).answer(self):
            self.post_message(RunCommand(command))

    def action_dismiss_notice(self) -> None:
        self.notices.action_dismiss()

    def action_scroll_pane(self, pages: int) -> None:
        for document in self.pane.query(Document):
            document.scroll_relative(y=pages * max(1, document.size.height - 2), animate=False)

    async def action_quit(self) -> None:
        await self.chat.replier.stop_and_save()
        self.exit()

    def crash_report(self, error: BaseException | None) -> Text:
        report = redact("".join(traceback.format_exception(error)))
        return Text(sanitize(f"{report}\nmindpane hit a bug. Your files and drafts are safe."))
