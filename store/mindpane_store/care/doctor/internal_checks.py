"""Check what mindpane keeps under `.internal/`: markers, plans and history."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby

from mindpane_store.care.doctor import repairs
from mindpane_store.care.doctor.finding import Finding, automatic_fix, finding_for
from mindpane_store.errors import StoreError
from mindpane_store.files.folder import FORMAT_VERSION, Folder
from mindpane_store.files.history.logs import Log
from mindpane_store.files.markers import FORMAT, applied_steps, set_aside_broken_format
from mindpane_store.files.transaction import interrupted_plans
from mindpane_store.files.workspace import Workspace


def check_format(folder: Folder) -> Iterator[Finding]:
    def reset() -> str:
        set_aside_broken_format(folder)
        return "The marker is set aside, and the folder can be written to again."

    marker = folder.internal / FORMAT
    try:
        if (version := folder.format_version()) > FORMAT_VERSION:
            problem = f"the folder has format {version}, and this mindpane writes {FORMAT_VERSION}"
            yield Finding(marker, problem, "Upgrade mindpane. Until then it only reads here.")
    except StoreError as error:
        yield Finding(marker, error.cause, automatic_fix("set it aside"), repair=reset)
    try:
        applied_steps(folder)
    except StoreError as error:
        yield Finding(error.path or folder.root, error.cause, "Restore it from a backup.")


def check_interrupted(workspace: Workspace) -> Iterator[Finding]:
    def finish() -> str:
        workspace.data_folder.finish_interrupted()
        return "The files are whole again."

    if workspace.has_interrupted_change():
        problem = "a change to your agents' files was interrupted, and may be half done"
        fix = f"{automatic_fix('finish it')} `mindpane undo` takes it back."
        yield Finding(workspace.changes.log.folder, problem, fix, repair=finish)
    problem = "a restore or migration was interrupted, so some files are old and some new"
    try:
        for plan in interrupted_plans(workspace.data_folder, workspace.project_folder):
            if plan.swaps:
                yield Finding(plan.path, problem, automatic_fix("finish it"), repair=finish)
            else:
                fix = "Run `mindpane doctor --fix` in that project. If it is gone, delete this."
                yield Finding(plan.path, f"{problem} in {plan.project}", fix)
    except StoreError as error:
        yield finding_for(workspace.data_dir, error)


def check_history(log: Log) -> Iterator[Finding]:
    journal = log.journal
    try:
        versions, is_whole = journal.intact()
    except StoreError as error:
        yield finding_for(journal.log, error)
        return
    if is_whole and (not versions or log.path()):
        return
    numbers = _ranges([version.number for version in versions if version.number])
    left = f"versions {numbers} can still be read" if numbers else "no version can be read"
    problem = f"the history of {journal.name or 'a file'} is damaged; {left}"
    fix = automatic_fix("drop the others, and keep the broken original")
    yield Finding(journal.log, problem, fix, repair=partial(repairs.repair_history, log))


def _ranges(numbers: list[int]) -> str:
    """Format numbers as ranges, such as `1-3, 7`."""
    runs = ([n for _, n in run] for _, run in groupby(enumerate(numbers), lambda p: p[1] - p[0]))
    return ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
