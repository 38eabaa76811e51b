"""Look at every file and say what is wrong. Looking changes nothing."""

import os
import time
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from mindpane_store.activity.sources.sources import Status
from mindpane_store.care.backups.backups import Backups
from mindpane_store.care.backups.contents import ArchiveLayout, is_internal
from mindpane_store.care.doctor import repairs
from mindpane_store.care.doctor.finding import Finding, automatic_fix, finding_for
from mindpane_store.care.doctor.internal_checks import (
    check_format,
    check_history,
    check_interrupted,
)
from mindpane_store.care.doctor.readers import bad_lines, first_problem, is_session
from mindpane_store.care.doctor.secret_checks import (
    OTHERS_CAN_READ,
    check_erasure_key,
    check_exposure,
    exposed,
    others_can_read,
)
from mindpane_store.care.leaks.places import SecretPlaces
from mindpane_store.errors import BrokenFileError, StoreError
from mindpane_store.files import disk
from mindpane_store.files.folder import Folder
from mindpane_store.files.history.logs import logs
from mindpane_store.files.kinds import DATA_FOLDERS, PROJECT_FOLDERS, STATE_ENDINGS
from mindpane_store.files.names import is_user_file, user_files
from mindpane_store.files.progress import Progress, no_progress
from mindpane_store.files.workspace import Workspace
from mindpane_store.limits import MEBIBYTE
from mindpane_store.text.masking import masked, redact
from mindpane_store.text.parsing.encoding import CONVERT, NOT_UTF8, decode_text, is_unicode
from mindpane_store.text.parsing.json_parse import loads
from mindpane_store.text.plurals import counted

LARGE_MARKDOWN, LARGE_JSON, LARGE_SESSION = 1 * MEBIBYTE, 8 * MEBIBYTE, 32 * MEBIBYTE
_TEMPORARY = (disk.TEMPORARY_SUFFIX, ".tmp")
_SAVE_SECONDS = 0.3  # A temporary file that lies still for this long is not part of a save.
_BACKUP_SECONDS = 3600
_BY_HAND = "Correct it in an editor."
_SKILL = "skill.md"


def examine(
    workspace: Workspace, backups: Backups, places: SecretPlaces, progress: Progress = no_progress
) -> list[Finding]:
    """Check every file, and return the findings in the order in which to repair them."""
    layout = ArchiveLayout(workspace)
    unreadable: dict[str, StoreError] = {}
    entries = sorted(layout.entries(unreadable), key=lambda pair: pair[0])
    findings = [f for folder in layout.folders.values() for f in check_format(folder)]
    findings += (interrupted := list(check_interrupted(workspace)))
    findings += (finding for log in logs(workspace) for finding in check_history(log))
    findings += (finding_for(layout.place(name)[1], why) for name, why in unreadable.items())
    temporary = []
    for done, (name, _) in enumerate(entries):
        progress(done, len(entries))
        folder, path = layout.place(name)
        if _is_temporary(name):
            temporary.append((folder, path))
        elif _is_state(name) or name.endswith("/.env"):
            findings += _check_file(workspace, backups, folder, path)
    findings += _check_folders_in_the_way(workspace)
    if not interrupted:
        findings += _check_temporary(temporary)
    findings += _check_backups(backups.folder)
    findings += check_erasure_key(workspace)
    reported = {finding.path for finding in findings if OTHERS_CAN_READ in finding.problem}
    try:
        findings += check_exposure(workspace, places, reported)
    except StoreError as error:
        if all(finding.path != error.path for finding in findings):
            findings.append(finding_for(workspace.data_dir, error))
    return findings


def check_sources(statuses: Iterable[Status]) -> Iterator[Finding]:
    """Check that the other agents' history can be read, and is understood."""
    for status in statuses:
        path, kind = status.source.path, status.source.kind
        for problem in status.problems:
            fix = f"Until then, sessions of {kind} may be missing or out of date."
            yield Finding(path, problem.removeprefix(str(path)).lstrip(":/ "), fix)
        if status.unknown_records:
            problem = f"{kind} has {counted(status.unknown_records, 'unknown record')}"
            fix = "They are skipped, and the rest is shown. A newer mindpane may read them."
            yield Finding(path, problem, fix)


def _is_temporary(name: str) -> bool:
    own = name.endswith(disk.TEMPORARY_SUFFIX)
    return own or (name.lower().endswith(_TEMPORARY) and _is_in_state_folder(name))


def _is_in_state_folder(name: str) -> bool:
    part, *folders, _ = name.split("/")
    known = DATA_FOLDERS if part == "data" else PROJECT_FOLDERS
    return not folders or "/".join(folders) in known


def _is_state(name: str) -> bool:
    last = name.rpartition("/")[2]
    is_read = _is_in_state_folder(name) or (last.lower() == _SKILL and not is_internal(name))
    return is_read and is_user_file(last, STATE_ENDINGS)


def _check_folders_in_the_way(workspace: Workspace) -> Iterator[Finding]:
    for folder in workspace.folders:
        for path in folder.root.glob("*/"):
            if is_user_file(path.name, STATE_ENDINGS) and os.path.isdir(path):
                yield Finding(path, "is a folder, where a file belongs", "Move it out of the way.")


def _check_file(
    workspace: Workspace, backups: Backups, folder: Folder, path: Path
) -> Iterator[Finding]:
    try:
        data = folder.read(path)
    except StoreError as error:
        yield finding_for(path, error)
        return
    if data is None:
        if path.is_symlink():
            problem = f"links to {os.readlink(path)}, which does not exist"
            yield Finding(path, problem, "Bring that file back, or remove the link.")
        return
    if (problem_found := first_problem(workspace, path, data)) and problem_found.cause != NOT_UTF8:
        yield _broken(workspace, backups, path, data, problem_found)
    elif not is_unicode(data):
        yield Finding(path, NOT_UTF8, CONVERT)
    session, is_text = is_session(workspace, path), path.suffix.lower() == ".md"
    if not session and not is_text and others_can_read(path) and _holds_secrets(data):
        yield exposed(path, "holds secrets")
    if len(data) > (LARGE_SESSION if session else LARGE_MARKDOWN if is_text else LARGE_JSON):
        fix = "Carry on in a new session." if session else "Move out what is no longer needed."
        yield Finding(path, f"is unusually large ({len(data) / MEBIBYTE:.1f} MiB)", fix)


def _broken(
    workspace: Workspace, backups: Backups, path: Path, data: bytes, error: StoreError
) -> Finding:
    if not isinstance(error, BrokenFileError):
        return Finding(path, error.cause, f"{_BY_HAND} {error.fix}".removesuffix(f" {_BY_HAND}"))
    problem, place = error.cause, (error.line, error.column)
    if path.suffix.lower() == ".jsonl" and (more := len(bad_lines(path, data)) - 1):
        problem += f" (and {more} more)"
    if remedy := repairs.remedy_for(workspace, path, data):
        fix = automatic_fix(f"{remedy.action}, and keep the broken original")
        return Finding(
            path, problem, fix, *place, partial(repairs.repair, workspace, backups, path)
        )
    return Finding(path, problem, _BY_HAND, *place)


def _holds_secrets(data: bytes) -> bool:
    try:
        value = loads(data)
        return bool(masked(value) != value)
    except (StoreError, RecursionError):
        return redact(text := decode_text(data)) != text


def _check_temporary(files: list[tuple[Folder, Path]]) -> Iterator[Finding]:
    before = {path: found for _, path in files if (found := disk.signature(path))}
    if any(time.time() - found[1] / 1e9 < _SAVE_SECONDS for found in before.values()):
        time.sleep(_SAVE_SECONDS)
    for folder, path in files:
        if path in before and before[path] == disk.signature(path):
            yield _stray(folder, path)


def _stray(folder: Folder, path: Path) -> Finding:
    problem = "is a stray temporary file, left by a save that did not finish"
    move = partial(repairs.move_away, folder, path)
    return Finding(path, problem, automatic_fix("move it to .internal/broken/"), repair=move)


def _check_backups(folder: Path) -> Iterator[Finding]:
    try:
        for entry in user_files(folder, (".tar.gz",)):
            if others_can_read(Path(entry.path)):
                yield exposed(Path(entry.path), "is a backup that is not encrypted")
    except StoreError as error:
        yield finding_for(folder, error)
    for path in folder.glob(f".backup.*{disk.TEMPORARY_SUFFIX}"):
        if (found := disk.signature(path)) and time.time() - found[0] / 1e9 > _BACKUP_SECONDS:
            problem = "is a stray temporary file, left by a backup that did not finish"
            yield Finding(path, problem, "Delete it: it is an incomplete copy.")
