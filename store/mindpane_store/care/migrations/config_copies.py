"""Turn the whole copies of agents' configs that release 0.1 kept into records of keys."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mindpane_store.errors import StoreError
from mindpane_store.files.changes.file_patch import patch_between
from mindpane_store.files.changes.log import Record
from mindpane_store.files.history.undo import standing_versions
from mindpane_store.files.journal import OUTSIDE, Journal
from mindpane_store.files.workspace import Workspace

_ONE_COMMAND_SECONDS = 60


def keep_undo_of(workspace: Workspace, logs: list[Path]) -> None:
    """Record each of our changes in these history logs, so that it can still be undone."""
    found = [record for log in logs for record in _records(workspace, Journal(log))]
    for record in _by_command(sorted(found, key=lambda record: record.id)):
        workspace.changes.log.add(record)


def _records(workspace: Workspace, journal: Journal) -> Iterator[Record]:
    versions = standing_versions(journal)
    if not workspace.foreign.was_written(path := Path(journal.name)):
        return  # Another machine made these changes.
    for version in versions:
        with suppress(StoreError):  # A damaged version could not be undone before, either.
            if version.author != OUTSIDE:
                old, new = journal.content(version.number - 1), journal.content(version.number)
                name = f"{int(version.time * 1e9):020d}"
                yield Record(name, version.note, version.author, [patch_between(path, old, new)])


def _by_command(records: list[Record]) -> list[Record]:
    """Join the versions that one command made in several files."""
    joined: list[Record] = []
    for record in records:
        last = joined[-1] if joined else None
        if (
            last
            and last.title == record.title
            and record.time - last.time < _ONE_COMMAND_SECONDS
            and record.title.startswith(("connect ", "disconnect "))
            and not last.patch_of(record.paths[0])
        ):
            last.files.extend(record.files)
        else:
            joined.append(record)
    return joined
