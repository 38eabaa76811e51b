"""Other agents' logs, instructions and configs. They change only if the user asks for that."""

import os
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

from mindpane_store.activity.catalog.origins import Origin
from mindpane_store.activity.catalog.reader import read_safely
from mindpane_store.agents.registry import find
from mindpane_store.care.erasure.order import Orders
from mindpane_store.care.erasure.scrubbing import (
    WHOLE,
    Item,
    OutOfReach,
    Scrub,
    ScrubResult,
    not_written,
)
from mindpane_store.care.erasure.storage import scrub_any
from mindpane_store.care.erasure.sweep import WITH_SOURCES, ErasedFile, Sweep
from mindpane_store.care.leaks.places import HISTORY, Holder, Unread, list_sessions
from mindpane_store.errors import StoreError
from mindpane_store.files.workspace import Workspace
from mindpane_store.model.agent import Agent, Forks
from mindpane_store.model.identity import Home
from mindpane_store.model.sessions import compressed
from mindpane_store.model.sessions.log_source import LogSource
from mindpane_store.model.sessions.source import SessionSource

LOG = "log"


class _Process(NamedTuple):
    pid: int
    programs: set[str]
    folder: str
    files: set[str]


class Processes:
    """A snapshot of the user's other processes, taken at first use.

    It finds the process that may be writing a log. Most agents open theirs only to add a line.
    """

    def holding(self, path: Path) -> int | None:
        real = os.path.realpath(path)
        return next((process.pid for process in self._all if real in process.files), None)

    def running(self, program: str, project: str | None) -> int | None:
        """Return the id of a process of this program in the project, or with None in any folder."""
        folder = project and os.path.realpath(project)
        agents = (process for process in self._all if program in process.programs)
        return next((agent.pid for agent in agents if folder in (None, agent.folder)), None)

    @cached_property
    def _all(self) -> list[_Process]:
        import psutil

        found, home = [], os.path.expanduser("~")
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if process.uids().real != os.getuid():
                    continue
                files = {file.path for file in process.open_files()}
                # A script's name comes after that of node or python.
                programs = {os.path.basename(word) for word in process.cmdline()[:2]}
                if process.environ().get("HOME", home) != home:
                    programs = set()  # With another HOME, it writes other logs.
                found.append(_Process(process.pid, programs, process.cwd(), files))
        return found


class Theirs:
    def __init__(
        self, workspace: Workspace, sweep: Sweep, orders: Orders, *, may_change: bool
    ) -> None:
        self._foreign, self._sweep, self._orders = workspace.foreign, sweep, orders
        self._may_change, self._processes = may_change, Processes()
        self._logs: set[str] = set()

    def scrub_source(self, origin: Origin, source: SessionSource) -> None:
        unread = Unread()
        addresses = list_sessions(source, unread)
        for path, problem in unread.items():
            self._sweep.miss(path, problem)
        doomed = {name for name in addresses if origin.name_of(name) in self._orders.logs}
        agent = _agent(origin.kind)
        forks = agent.fork_rules
        needed = forks.still_needed(doomed, addresses) if forks and doomed else set()
        for address, fingerprint in self._sweep.counting(sorted(addresses.items())):
            if not (isinstance(source, LogSource) and os.path.isfile(address)):
                self._look_in_store(source, address, fingerprint, is_doomed=address in doomed)
                continue
            scrub: Scrub = _whole if address in doomed else scrub_any
            if forks and address in needed:
                scrub = partial(_empty, forks)
            item = Item(self._orders, "", address, Path(address), keeps_lengths=bool(forks))
            check = partial(self._check_log, agent, source, address, is_side_log=False)
            self._sweep.file(item, f"{origin.kind} {LOG}", scrub, self._foreign.rewrite, check)
            self._logs.add(address)

    def scrub_agent_files(self, files: dict[Path, Holder]) -> None:
        """Scrub settings, logins and prompt history. Call it after `scrub_source`."""
        for path, (kind, role) in self._sweep.counting(files.items()):
            if role != HISTORY:
                self.scrub_files([path], role)
            elif str(path) not in self._logs:
                has_doomed = any(name.startswith(f"{kind}/") for name in self._orders.logs)
                agent, warn = _agent(kind), self._foreign.warn
                source = agent.source_type(path.parent, warn) if agent.sessions else None
                check = partial(self._check_log, agent, source, str(path), is_side_log=True)
                self._file(
                    path, f"{kind} file", _scrub_side_log if has_doomed else scrub_any, check
                )

    def scrub_files(self, paths: Iterable[Path], what: str) -> None:
        def check(path: Path) -> None:
            self._check_asked("belongs to another agent")
            self._foreign.guard(path)

        for path in paths if self._orders.scrubber() else ():
            self._file(path, what, scrub_any, partial(check, path))

    def _file(self, path: Path, what: str, scrub: Scrub, check: Callable[[], None]) -> None:
        item = Item(self._orders, "", str(path), path)
        self._sweep.file(item, what, scrub, self._foreign.rewrite, check)

    def _check_asked(self, cause: str) -> None:
        if not self._may_change:
            raise OutOfReach(cause, WITH_SOURCES)

    def _check_log(
        self, agent: Agent, source: SessionSource | None, path: str, *, is_side_log: bool
    ) -> None:
        self._check_asked(f"belongs to {agent.title}, so it is only masked in mindpane")
        program = ((source and source.resume("id")) or agent.resume_command("id") or [""])[0]
        pid = self._processes.holding(Path(path))
        if not pid and self._processes.running(program, None):
            pid = self._processes.running(
                program, _project(source, path) if source and not is_side_log else None
            )
        if pid:
            fix = f"Quit {agent.title} there, and erase again with --sources."
            raise OutOfReach(f"is in use by process {pid}", fix)

    def _look_in_store(
        self, source: SessionSource, address: str, fingerprint: object, *, is_doomed: bool
    ) -> None:
        """Read a session of a database or an export, and report it if it holds the text."""
        scrubber = self._orders.scrubber()
        if not is_doomed and (not scrubber or self._sweep.clean.get(address) == fingerprint):
            return
        transcript = read_safely(source, address)
        holds = scrubber and (
            any(message.with_texts(scrubber.text) != message for message in transcript.messages)
            or scrubber.text(transcript.title) != transcript.title
        )
        path = Path(transcript.path)
        if is_doomed or holds:
            fix = f"Delete the session {transcript.id} in {source.title}; mindpane hides it here."
            self._sweep.miss(path, StoreError(not_written(path).cause, fix))
            self._sweep.report.left.append(ErasedFile(path, LOG, ScrubResult(1)))
        elif transcript.problems:
            self._sweep.miss(path, StoreError("cannot be read whole", transcript.problems[0]))
        else:
            self._sweep.clean[address] = fingerprint


def _project(source: SessionSource, address: str) -> str | None:
    transcript = read_safely(source, address)
    for _ in transcript.messages:
        if transcript.project:
            break
    return transcript.project or None


def _empty(forks: Forks, item: Item, file: BinaryIO, out: BinaryIO | None) -> ScrubResult:
    """Take all that was said out of a log that must stay, because forks point into it."""
    changed = 0
    with ExitStack() as streams:
        if item.name.endswith(compressed.ENDING):
            streams.enter_context(compressed.damage_in(item.path))
            file = compressed.unpacking(file)
            out = out and streams.enter_context(compressed.packing(out))
        for line in file:
            changed += (empty := forks.emptied(line)) != line
            if out:
                out.write(empty)
    return ScrubResult(changed)


def _whole(item: Item, file: BinaryIO, out: BinaryIO | None) -> ScrubResult:
    return WHOLE


def _scrub_side_log(item: Item, file: BinaryIO, out: BinaryIO | None) -> ScrubResult:
    """Scrub a file beside the logs. Files and lines that name an erased session are removed."""
    ids = [name for name in item.orders.sessions if len(name) >= 16]
    if any(name in item.name for name in ids):
        return WHOLE
    dropped = 0
    for line in file:
        if is_its := any(name.encode() in line for name in ids):
            if not item.name.endswith(".jsonl"):
                fix = "Look for the session's id in it, and delete what it holds of the session."
                raise OutOfReach("names the session, and is not a log that mindpane writes", fix)
            dropped += 1
        if out and not is_its:
            out.write(line)
    if dropped:
        return ScrubResult(dropped)
    for stream in filter(None, (file, out)):
        stream.seek(0)
    if out:
        out.truncate()
    return scrub_any(item, file, out)


def _agent(kind: str) -> Agent:
    return find(kind) or Agent(kind, kind, Home())
