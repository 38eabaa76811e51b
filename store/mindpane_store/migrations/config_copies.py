"""Remove the whole copies of other agents' configs that release 0.1 kept, with their keys.

They are in the data folder's history, and so in its backups. Each change that we made to a config
becomes a record of the keys that it touched, so it can still be undone.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mindpane_store.backups.backups import Backups
from mindpane_store.backups.editing import edit_backup
from mindpane_store.backups.snapshot import Snapshot
from mindpane_store.errors import StoreError, explained
from mindpane_store.files.change_log import Record
from mindpane_store.files.file_patch import patch_between
from mindpane_store.files.foreign import is_config_copy
from mindpane_store.files.journal import OUTSIDE, Journal
from mindpane_store.files.workspace import Workspace
from mindpane_store.history.undo import standing_versions

_ONE_COMMAND_SECONDS = 60


def remove_config_copies(workspace: Workspace, backups: Backups) -> None:
    """The caller holds the data folder's lock. The logs go last, so a killed run is made again."""
    logs = workspace.foreign.config_copies()
    found = sorted(record for log in logs for record in _records(workspace, Journal(log)))
    for record in _by_command(found):
        workspace.changes.log.add(record)
    for backup in backups.list() if logs else ():
        try:
            edit_backup(backup.path, _drop_config_copies)
        except StoreError as problem:
            cause = f"may hold copies of your agents' configs, with their keys: {problem.cause}"
            workspace.warn(StoreError(cause, "Make a new backup and delete this one.", backup.path))
    for log in logs:
        with explained("remove", log):
            log.unlink()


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


def _drop_config_copies(snapshot: Snapshot) -> bool:
    copies = [name for name in snapshot.files if is_config_copy(name.partition("/")[2])]
    for name in copies:
        del snapshot.files[name]
    return bool(copies)
