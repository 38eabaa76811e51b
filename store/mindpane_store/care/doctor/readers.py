"""Validate a file's content with its usual reader, so that doctor needs no rules of its own."""

import io
from collections.abc import Callable
from datetime import UTC
from pathlib import Path

from mindpane_store.errors import BrokenFileError, InvalidValueError, StoreError
from mindpane_store.files.folder import Folder
from mindpane_store.files.json_file import JsonFile
from mindpane_store.files.jsonl import lines_in
from mindpane_store.files.workspace import Workspace
from mindpane_store.model.sessions.source import Transcript
from mindpane_store.state.collections.catalog import COLLECTIONS, open_collection
from mindpane_store.state.config.known_settings import KNOWN
from mindpane_store.state.config.settings import Settings
from mindpane_store.state.external.files import FILE_NAMES, OPENERS
from mindpane_store.state.mcp.servers import McpServers
from mindpane_store.state.memory.fact import FactsRecord
from mindpane_store.state.memory.inbox import Proposals
from mindpane_store.state.proactive import ProactiveFile
from mindpane_store.state.profile import ProfileFile
from mindpane_store.state.schedule.scheduler import Scheduler
from mindpane_store.state.sessions.formats import chat
from mindpane_store.state.sessions.places import Places
from mindpane_store.text.parsing.encoding import detect_encoding
from mindpane_store.text.parsing.json_parse import loads
from mindpane_store.text.parsing.shapes import an_object
from mindpane_store.text.parsing.times import Windows

# A reader raises, warns of or returns what is wrong with its file.
Reader = Callable[[Workspace, Path], object]


def _profile(trial: Workspace, path: Path) -> object:
    profile = ProfileFile(trial)
    profile.read()
    return profile.zone_problem()


def _proactive(trial: Workspace, path: Path) -> None:
    try:
        Windows.parse(ProactiveFile(trial, lambda: UTC).read().preferences.preferred_times)
    except InvalidValueError as error:
        raise StoreError(error.cause, error.fix, path) from None


def _settings(trial: Workspace, path: Path) -> object:
    settings = Settings(trial)
    return settings.problem() or [settings.value(s._replace(variable="")) for s in KNOWN.values()]


def _collection(name: str) -> Reader:
    return lambda trial, path: open_collection(trial, name).problem()


def _state_file(name: str) -> Reader:
    return lambda trial, path: OPENERS[name](trial.data_folder, path).problem()


def _shape(interpret: Callable[[object], object]) -> Reader:
    return lambda trial, path: JsonFile(trial.data_folder, path, interpret).problem()


# Any other JSON file only has to parse.
_READERS: dict[str, Reader] = {
    **{f"{name}.json": _collection(name) for name in COLLECTIONS},
    **{file: _state_file(name) for name, files in FILE_NAMES.items() for file in files},
    "settings.json": _settings,
    "profile.json": _profile,
    "agent_profile.json": _profile,
    "skill_usage.json": _profile,
    "interactions.json": _profile,
    "proactive.json": _proactive,
    "mcp_servers.json": lambda trial, path: McpServers(trial.data_folder).list(),
    "scheduler.json": lambda trial, path: next(
        iter(Scheduler(trial, lambda: UTC).problems()), None
    ),
    "task_projects.json": _shape(an_object),
    "facts.json": _shape(FactsRecord.interpret),
    "inbox.json": _shape(Proposals.interpret),
}


class _TrialFolder(Folder):
    """A folder in which one file has the given bytes and the others are absent."""

    def __init__(self, root: Path, path: Path, data: bytes, warn: Callable[[StoreError], None]):
        super().__init__(root, warn=warn)
        self._path, self._data = path, data

    def check_encoding(self, path: Path, data: bytes) -> None:
        """Do nothing, because doctor checks the encoding of every file itself."""

    def read(self, path: Path) -> bytes | None:
        return self._data if path == self._path else None


def is_session(workspace: Workspace, path: Path) -> bool:
    places = Places(workspace.data_folder, workspace.project_folder)
    return any(path.parent == place.directory for place in places.all)


def first_problem(workspace: Workspace, path: Path, data: bytes) -> StoreError | None:
    """Return the first problem that `path` would have if it held `data`."""
    try:
        if path.suffix.lower() == ".jsonl":
            return next(iter(bad_lines(path, data)), None)
        if path.suffix.lower() == ".json" and is_session(workspace, path):
            _read_session(workspace, path, data)
        elif path.suffix.lower() == ".json":
            loads(data, path)
            return _ask_reader(workspace, path, data)
    except StoreError as problem:
        return problem
    except RecursionError:
        return BrokenFileError("values are nested too deeply", path)
    return None


def bad_lines(path: Path, data: bytes) -> list[BrokenFileError]:
    encoding = detect_encoding(data)
    lines = io.BytesIO(encoding.decode(data).encode() if encoding.is_wide else data)
    problems: list[BrokenFileError] = []
    if not sum(1 for _ in lines_in(lines, path, problems.append)) and not problems:
        problems.append(BrokenFileError("the file is empty", path))
    return problems


def _read_session(workspace: Workspace, path: Path, data: bytes) -> None:
    chat.read(data, path, transcript := Transcript(path.stem, str(path)))
    for problem in transcript.problems:
        JsonFile(workspace.folder_of(path), path, chat.checked).check(data)
        cause, _, fix = problem.removeprefix(f"{path}: ").partition(". ")
        raise StoreError(cause, fix, path)


def _ask_reader(workspace: Workspace, path: Path, data: bytes) -> StoreError | None:
    reader = _READERS.get(path.name.lower()) if path.parent == workspace.data_dir else None
    if reader is None:
        return None
    problems: list[StoreError] = []
    trial = Workspace(workspace.data_dir, workspace.project_dir, on_warning=problems.append)
    trial.data_folder = _TrialFolder(workspace.data_dir, path, data, trial.warn)
    try:
        if isinstance(found := reader(trial, path), StoreError):
            problems.append(found)
    except StoreError as problem:
        problems.append(problem)
    return next((problem for problem in problems if problem.path == path), None)
