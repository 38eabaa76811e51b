"""Sessions in mindpane's own formats, as a source."""

from collections.abc import Iterable
from pathlib import Path

from mindpane_store.files.file_set import Facts
from mindpane_store.model.sessions.log import Log
from mindpane_store.model.sessions.log_source import LogSource
from mindpane_store.model.sessions.message import Message
from mindpane_store.model.sessions.source import Transcript
from mindpane_store.state.sessions.places import ENDINGS, SessionFolder


def parse_own(log: Log) -> Iterable[Message]:
    # Imported here because they load the JSON editor, which a search does not need.
    from mindpane_store.state.sessions.formats import chat, polpo, run

    if not log.has_lines:
        return chat.read(log.data(), log.path, log.transcript)
    first = next(iter(log.lines()), None)
    if first is None:
        return ()
    is_run = log.state is not None if log.is_resumed else run.is_run(first[2])
    return run.read(log) if is_run else polpo.read(log)


def read_own(path: Path, name: str = "") -> Transcript:
    """Read one session file. For a file in the trash, `name` is the name that it had."""
    return Log(str(path), name=name).read(parse_own, {})


class OwnSource(LogSource):
    """The sessions in one directory of the data folder or of a project."""

    title = "mindpane"
    endings = ENDINGS

    def __init__(self, place: SessionFolder) -> None:
        super().__init__(place.directory, place.folder.warn)
        self._place = place
        self.side_files = ("approvals.json",) if place.project else ()

    def members(self, directory: str, names: list[str]) -> list[str]:
        return [] if self._place.folder.refusal(Path(directory)) else names

    def facts(self, directory: str, names: list[str]) -> Facts:
        folder, _, archived, project = self._place
        if not project:
            return {name: {"archived": True} for name in names} if archived else {}
        known = {"archived": archived, "project": project}
        refusals = {name: folder.refusal(Path(directory, name)) for name in names}
        return {n: known | {"problems": [why]} if why else known for n, why in refusals.items()}

    def parse(self, log: Log) -> Iterable[Message]:
        return parse_own(log)
