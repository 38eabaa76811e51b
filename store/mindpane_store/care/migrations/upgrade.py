"""Take other agents' keys out of what release 0.1 stored: its history, MCP file and backups."""

import io
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from mindpane_store.care.backups.archive import edit_backup
from mindpane_store.care.backups.backups import Backups
from mindpane_store.care.backups.contents import DATA
from mindpane_store.care.backups.snapshot import Snapshot
from mindpane_store.errors import StoreError
from mindpane_store.files import disk
from mindpane_store.files.changes.file_patch import patch_between
from mindpane_store.files.changes.log import Record
from mindpane_store.files.folder import Folder, Transform
from mindpane_store.files.foreign import is_config_copy
from mindpane_store.files.history.undo import standing_versions
from mindpane_store.files.journal import OUTSIDE, Journal
from mindpane_store.files.workspace import Workspace
from mindpane_store.state.mcp.servers import McpServers
from mindpane_store.steering.mcp.imported_tokens import clean_imported_tokens

_ONE_COMMAND_SECONDS = 60


def remove_stored_keys(workspace: Workspace, backups: Backups) -> None:
    """Remove the keys. Backups go first and the folder last, so a killed run can be repeated."""
    data = workspace.data_folder
    has_imports = bool(data.journal(McpServers(data).path).versions())
    if not (has_imports or workspace.foreign.config_copies()):
        return
    with data.lock():
        copies, cleaners = workspace.foreign.config_copies(), list[Transform]()
        _keep_undo_of(workspace, copies)

        def clean_backups(without_tokens: Transform | None) -> None:
            cleaners.extend(filter(None, [without_tokens]))
            for backup in backups.list():
                _clean_backup(workspace, backup.path, without_tokens)

        if has_imports:
            clean_imported_tokens(workspace, clean_backups)
        if copies and not cleaners:
            clean_backups(None)
        disk.remove(*copies)


def _clean_backup(workspace: Workspace, path: Path, without_tokens: Transform | None) -> None:
    try:
        edit_backup(path, partial(_clean_snapshot, workspace.data_folder, without_tokens))
    except StoreError as problem:
        cause = f"may hold keys from your agents' configs, and cannot be cleaned: {problem.cause}"
        workspace.warn(StoreError(cause, "Make a new backup, and delete this one.", path))


def _clean_snapshot(data: Folder, without_tokens: Transform | None, snapshot: Snapshot) -> bool:
    before, servers = dict(snapshot.files), McpServers(data).path
    names = [f"{DATA}/{data.relative(path)}" for path in (servers, data.journal(servers).log)]
    for name, copy in before.items():
        if is_config_copy(name.partition("/")[2]):
            del snapshot.files[name]
        elif without_tokens and name in names:
            old = b"".join(snapshot.chunks(name))
            new = without_tokens(old) if name == names[0] else _clean_log(old, without_tokens)
            if new != old:
                snapshot.add(name, [new or b""], copy.mode, copy.modified)
    return snapshot.files != before


def _clean_log(log: bytes, without_tokens: Transform) -> bytes:
    journal = Journal(Path())
    replayed = journal.replayed(io.BytesIO(log))
    old = [(v, None if v.size is None else bytes(content)) for v, content, _ in replayed]
    new = [(version, without_tokens(content)) for version, content in old]
    return log if new == old else b"".join(journal.packed(new))


def _keep_undo_of(workspace: Workspace, logs: list[Path]) -> None:
    """Record each of our changes in these history logs, so that it can still be undone.

    The logs hold whole copies of agents' configs, and the records hold only keys.
    """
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
