"""Act on what is typed in the prompt: a slash command, a filter or a message."""

import asyncio
import os
from collections.abc import Awaitable, Callable

from mindpane.commands import COMMANDS, similar_commands, split_command
from mindpane.presentation.history import undone_by_title
from mindpane.presentation.instructions import place
from mindpane.presentation.keeping import keeping_note
from mindpane.runtime.messages import FilesChanged, SwitchProject
from mindpane.shell.notices import Notices
from mindpane.shell.pane_switcher import PaneSwitcher
from mindpane.shell.prompt import Prompt
from mindpane.shell.suggestions import projects, why_disabled
from mindpane.shell.themes import Themes
from mindpane_store import InvalidValueError, NotFoundError, StoreError
from mindpane_store.model.sessions.summary import OWN_SOURCE


class CommandRunner:
    def __init__(
        self, panes: PaneSwitcher, prompt: Prompt, notices: Notices, themes: Themes
    ) -> None:
        self._panes, self._prompt, self._notices, self._themes = panes, prompt, notices, themes
        self._chat, self._store = panes.chat, panes.chat.store
        self._handlers: dict[str, Callable[[str], Awaitable[object]]] = {
            "new": lambda _: panes.open_session(""),
            "start": lambda _: panes.open("sessions", "--found"),
            "clear": lambda _: panes.open_session(""),
            "exit": lambda _: panes.app.run_action("quit"),
            "rules": lambda _: panes.open("memory", "rules"),
            "soul": lambda _: panes.open("context", "SOUL.md"),
            "help": lambda _: panes.open("help", panes.current_name),
            "undo": self._undo,
            "quit": lambda _: panes.app.run_action("quit"),
            "running": self._running,
            "resume": self._resume,
            "search": self._search,
            "recall": lambda question: self._search(f"?{question}"),
            "retry": self._retry,
            "edit": self._edit,
            "earlier": self._earlier,
            "compact": self._compact,
            "rename": self._rename,
            "note": self._note,
            "copy": self._copy,
            "project": self._project,
            "remember": self._remember,
            "agent": self._agent,
            "sources": self._sources,
            "connect": lambda kind: panes.open("mcp", f"--connect {kind}"),
            "model": self._model,
            "theme": self._theme,
        }

    def follow_typing(self, text: str) -> None:
        if text and not split_command(text):
            self._chat.warm_up()

    async def submit(self, text: str) -> None:
        self._notices.clear_passing()
        parts = split_command(text)
        if parts and ":" in parts[0]:
            from mindpane_agent.chat.server_prompts import server_named_by

            # A server's prompt is sent as a message is, and the turn fetches it.
            parts = None if server_named_by(self._chat.services.hub, text) else parts
        if parts:
            try:
                await self.run(text)
            except StoreError:
                if parts[1] or parts[0] not in COMMANDS:
                    self._prompt.completion.mistyped = parts[0]
                    self._prompt.put_back(text)
                raise
        elif self._panes.current.searches_words:
            await self._search(text)
        elif self._chat.is_busy or self._prompt.queue.texts:
            self._prompt.set_queue(*self._prompt.queue.texts, text)
        else:
            if self._panes.current is not self._chat:
                await self._panes.open("chat")
            self._chat.send(text)

    def send_queued(self, *, last_was_whole: bool) -> None:
        """Send the next queued message, or return them to the prompt if the reply failed."""
        if not last_was_whole:
            self._prompt.take_back()
        elif (texts := self._prompt.queue.texts) and not self._chat.is_busy:
            self._prompt.set_queue(*texts[1:])
            self._chat.send(texts[0])

    def escape(self) -> bool:
        """Close the list of mentions, or give up an edit. Return False if there is neither."""
        if self._prompt.completion.display:
            self._prompt.completion.close()
        elif self._chat.editing is not None:
            self._chat.stop_editing()
            self._prompt.drop_edit()
        else:
            return False
        return True

    async def run(self, line: str) -> None:
        name, argument = split_command(line) or ("", "")
        if name not in COMMANDS:
            hints = (f"Did you mean /{similar}?" for similar in similar_commands(name))
            fix = next(hints, "/help lists them, and /search searches.")
            raise InvalidValueError(f"there is no command /{name}", fix)
        if reason := why_disabled(name, self._chat):
            raise InvalidValueError(reason)
        if COMMANDS[name].needs_argument and not argument:
            self._prompt.start(f"/{name} ")
            return
        if self._notices.offer and self._notices.offer.topic == name:
            self._notices.withdraw(name)
        handler = self._handlers.get(name)
        await (handler(argument) if handler else self._panes.open(name, argument))

    async def _resume(self, prefix: str) -> None:
        def find() -> str:
            if prefix:
                return self._store.sessions.resolve(prefix)
            if latest := self._store.sessions.list(1, source=OWN_SOURCE):
                return latest[0].id
            raise NotFoundError("there is no session to resume yet", "Send a message to start one.")

        await self._panes.open_session(await asyncio.to_thread(find))

    async def _running(self, prefix: str) -> None:
        session_id = prefix and await asyncio.to_thread(self._store.sessions.resolve, prefix)
        (await self._panes.open("sessions", f"--running {session_id}")).focus_main()

    async def _search(self, text: str) -> None:
        pane = await self._panes.open("sessions", text)
        (pane.focus_main if text else pane.action_filter)()

    async def _retry(self, _: str) -> None:
        await self._panes.open("chat")
        self._chat.retry()

    async def _edit(self, _: str) -> None:
        await self._panes.open("chat")
        self._chat.edit()

    async def _earlier(self, text: str) -> None:
        raise NotFoundError(f"no recent prompt has {text!r}", "/search looks in all sessions.")

    async def _compact(self, focus: str) -> None:
        await self._panes.open("chat")
        self._chat.replier.compact(focus)

    async def _rename(self, title: str) -> None:
        title = " ".join(title.split())
        await asyncio.to_thread(self._store.sessions.rename, self._chat.services.session_id, title)
        self._panes.notify(f"This chat is now “{title}”.")
        self._panes.post_message(FilesChanged())

    async def _note(self, text: str) -> None:
        await asyncio.to_thread(self._store.memory.append, text)
        self._panes.notify(f"Added to the project's memory: {text}")

    async def _undo(self, _: str) -> None:
        undone = await asyncio.to_thread(self._store.history.undo)
        self._panes.notify(await asyncio.to_thread(undone_by_title, self._store, undone))
        self._panes.post_message(FilesChanged())

    async def _copy(self, what: str) -> None:
        from mindpane.widgets.markdown import code_blocks

        if what not in ("", "code"):
            raise InvalidValueError(f"/copy has no use for {what!r}", "Write /copy or /copy code.")
        if not (reply := self._chat.last_reply):
            raise NotFoundError("there is no reply to copy", "Resume a session, or send a message.")
        if not (texts := code_blocks(reply) if what else [reply]):
            raise NotFoundError("the last reply has no code block", "/copy copies all of it.")
        self._panes.app.copy_to_clipboard(texts[-1])
        self._panes.notify(f"Copied the last {'code block' if what else 'reply'}.")

    async def _remember(self, argument: str) -> None:
        from mindpane_store.steering.instructions.remember import remember, split_place

        def add() -> str:
            store, (agent, everywhere, text) = self._store, split_place(argument)
            change = remember(store, store.instructions, text, agent, everywhere)
            change.apply()
            paths = change.paths
            names = ", ".join(place(path, store.instructions.project) for path in paths)
            where = "the standing instructions" if paths == [store.context.path] else names
            return f"Added to {where}: {text}"

        self._panes.notify(await asyncio.to_thread(add))

    async def _project(self, name: str) -> None:
        known = await asyncio.to_thread(projects, self._store)
        if not name and known:
            self._prompt.start("/project ")
            return
        named = (one.text for one in known if one.label.casefold() == name.casefold())
        folder = self._store.project_dir / os.path.expanduser(next(named, name))
        if not (name and os.path.isdir(folder)):
            cause = f"there is no project {name!r}" if name else "no other project is known yet"
            raise NotFoundError(cause, "Give its folder, as in /project ~/code/shop.")
        self._panes.post_message(SwitchProject(os.path.abspath(folder)))

    async def _agent(self, argument: str) -> None:
        name, *task = argument.split(maxsplit=1)
        if not task:
            raise InvalidValueError("the agent has no task", "Write /agent NAME TASK.")
        self._store.memory.agent(name)  # Refuses a bad name while the text is still in the prompt.
        await self._panes.open_session("")
        self._chat.send(task[0], agent=name)

    async def _sources(self, argument: str) -> None:
        if argument != "add":
            await self._panes.open("sources", argument)
            return
        sources = self._store.sources
        added = await asyncio.to_thread(sources.add_all)
        self._panes.notify(
            told := "Added. No model can read them until you share them in /sources."
        )
        await asyncio.to_thread(sources.keep_copies)
        for source in {source.kind: source for source in added}.values():
            if note := await asyncio.to_thread(keeping_note, sources, source):
                self._panes.notify(told := f"{told} {note}")  # Each notice replaces the last.

    async def _model(self, name: str) -> None:
        from mindpane.shell.model_setup import set_up_model

        await set_up_model(self._chat, name)

    async def _theme(self, name: str) -> None:
        if name:
            await self._themes.choose(name)
        else:
            self._prompt.start("/theme ")
