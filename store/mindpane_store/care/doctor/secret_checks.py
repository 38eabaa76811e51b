"""Find the files that hold a secret and that other users can read."""

import stat
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path

from mindpane_store.care.doctor import repairs
from mindpane_store.care.doctor.finding import Finding, automatic_fix, finding_for
from mindpane_store.care.leaks.places import LOGIN, OURS, SecretPlaces
from mindpane_store.care.leaks.unpacking import FileReader
from mindpane_store.errors import StoreError
from mindpane_store.files.erasure_key import key_path
from mindpane_store.files.workspace import Workspace
from mindpane_store.state.config.projects import KnownProjects

OTHERS_CAN_READ = "its mode lets other users read it"
_WITHOUT_ITS_KEY = "erasure-without-key"


def check_exposure(
    workspace: Workspace, places: SecretPlaces, reported: Collection[Path]
) -> Iterator[Finding]:
    """Check agents' configs and all of our files, other than those `reported` as exposed."""
    reader, projects = FileReader(), [workspace.project_dir]
    # Build the catalogue of projects only if there is a source.
    known = KnownProjects(workspace.data_folder)
    projects += places.projects() if places.sources.list() else known.list()
    files = places.agent_files(projects, {}, history=False) | places.our_files(projects, {})
    for path, holder in files.items():
        if path in reported or not others_can_read(path):
            continue
        try:
            if holder.role != OURS:
                workspace.foreign.guard(path)
        except StoreError:
            continue  # A clone's link must not lead the repair to a file outside the project.
        if reader.read(path)[0]:
            yield exposed(path, "holds a login" if holder.role == LOGIN else "holds secrets")
    if others_can_read(key_path()):
        yield exposed(key_path(), "is the key to the record of erasures")


def check_erasure_key(workspace: Workspace) -> Iterator[Finding]:
    approvals = workspace.approvals

    def accept() -> str:
        for name in new:
            approvals.grant(_WITHOUT_ITS_KEY, name)
        return "It is not reported again. The text is still not masked on this machine."

    try:
        problem = workspace.erased.missing_key()
    except StoreError as error:
        yield finding_for(workspace.erased.path, error)
        return
    new = [name for name in workspace.erased.locked if not approvals.has(_WITHOUT_ITS_KEY, name)]
    if problem and new:
        fix = f"{problem.fix} {automatic_fix('only stop reporting this')}"
        yield Finding(workspace.erased.path, problem.cause, fix, repair=accept)


def others_can_read(path: Path) -> bool:
    try:
        return bool(path.stat().st_mode & (stat.S_IRGRP | stat.S_IROTH))
    except OSError:
        return False


def exposed(path: Path, what: str) -> Finding:
    problem = f"{what}, and {OTHERS_CAN_READ}"
    fix = automatic_fix("make it private, as `chmod go-rwx` does")
    return Finding(path, problem, fix, repair=partial(repairs.make_private, path))
