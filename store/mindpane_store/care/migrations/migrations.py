"""Run each step once: on a copy, so that the real files change only if all of it worked."""

import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Generic, Literal, NamedTuple, TypeVar

from mindpane_store.care.backups.backups import Backups
from mindpane_store.care.backups.contents import DATA, ArchiveLayout, is_internal
from mindpane_store.care.backups.names import BEFORE_MIGRATION, Backup
from mindpane_store.care.backups.snapshot import Snapshot, capture, scratch_file
from mindpane_store.care.doctor.readers import first_problem
from mindpane_store.errors import ConflictError, InvalidValueError, StoreError, explained
from mindpane_store.files import disk
from mindpane_store.files.folder import Folder
from mindpane_store.files.history.undo import MIGRATION_NOTE
from mindpane_store.files.markers import APPLIED, FORMAT, applied_steps
from mindpane_store.files.names import checked_name
from mindpane_store.files.transaction import Write, apply_all
from mindpane_store.files.workspace import Workspace
from mindpane_store.text.parsing.dates import iso

# A step gets a store of the same class as the one that runs it.
Store = TypeVar("Store", bound=Workspace)
Scope = Literal["data", "project"]
_UNCHANGED = "The files are as they were. Correct the step, and run it again."


class MigrationError(StoreError):
    """A step failed, or left something that does not read. Nothing of it was saved."""


class Step(NamedTuple, Generic[Store]):
    name: str
    transform: Callable[[Store], object]
    validate: Callable[[Store], object] | None
    scope: Scope


class Status(NamedTuple):
    folder: Path
    format: int
    applied: list[str]
    pending: list[str]


class Migrations(Generic[Store]):
    """A program's own migration steps. None runs until `run` is called."""

    def __init__(self, store: Store, backups: Backups) -> None:
        self._store, self._backups = store, backups
        self._steps: dict[str, Step[Store]] = {}

    def register(
        self,
        name: str,
        transform: Callable[[Store], object],
        *,
        validate: Callable[[Store], object] | None = None,
        scope: Scope = "data",
    ) -> None:
        """Add a step after those already registered.

        `transform` and `validate` get a store on a copy of the files; `validate` refuses by
        raising or by returning False. A step runs once for each folder of its `scope`.
        """
        if checked_name(name, "the name of a step") in self._steps:
            raise ConflictError(f"there is already a step {name!r}", "Pick another name.")
        if scope not in ("data", "project"):
            raise InvalidValueError(f"there is no scope {scope!r}", 'Use "data" or "project".')
        self._steps[name] = Step(name, transform, validate, scope)

    def status(self) -> list[Status]:
        """Return the applied and pending steps of the data folder, then of the project."""
        found = []
        for scope in ("data", "project"):
            folder = self._folder(scope)
            applied = [str(step["name"]) for step in applied_steps(folder)]
            own = [step.name for step in self._steps.values() if step.scope == scope]
            pending = [name for name in own if name not in applied]
            found.append(Status(folder.root, folder.format_version(), applied, pending))
        return found

    def pending(self) -> list[str]:
        waiting = {name for status in self.status() for name in status.pending}
        return [name for name in self._steps if name in waiting]

    def run(self) -> list[str]:
        """Back up, then apply the pending steps in order. Returns the names of those applied."""
        if any(folder.is_interrupted() for folder in self._store.folders):
            self._store.data_folder.finish_interrupted()
        if not self.pending():
            return []
        with self._locks():
            pass  # A folder that cannot be written is refused before the long work.
        backup = self._backups.safeguard(BEFORE_MIGRATION)
        with self._locks():
            names = self.pending()  # Another process may have applied them meanwhile.
            for name in names:
                self._apply(self._steps[name], backup)
        return names

    def _folder(self, scope: str) -> Folder:
        return self._store.data_folder if scope == DATA else self._store.project_folder

    def _locks(self) -> ExitStack:
        store = self._store
        with ExitStack() as locks:
            locks.enter_context(store.data_folder.lock())
            if store.project_folder.root.is_dir() or self.status()[1].pending:
                locks.enter_context(store.project_folder.lock())
            return locks.pop_all()

    def _apply(self, step: Step[Store], backup: Backup | None) -> None:
        store = self._store
        layout = self._backups.layout()
        with explained("migrate", store.data_dir), ExitStack() as stack:
            old = Snapshot(stack.enter_context(scratch_file(store.data_folder.internal)))
            capture(layout, old)
            # Under the lock a fixed name is safe, and lets this run remove a killed run's draft.
            place = store.data_folder.internal / f"draft{disk.TEMPORARY_SUFFIX}"
            with suppress(FileNotFoundError):
                shutil.rmtree(place)
            stack.callback(shutil.rmtree, place, ignore_errors=True)
            draft = self._draft(place, old)
            _attempt(step, draft)
            new = Snapshot(old.spool)
            capture(ArchiveLayout(draft), new)
            changed = list(_changed(old, new))
            self._refuse_unreadable(step, draft, [name for name in changed if name in new.files])
            writes = [w for name in changed for w in self._writes(step, layout, name, old, new)]
            for folder in {write.folder for write in writes}:
                stack.enter_context(folder.lock())
            writes += self._markers(step, backup)
            apply_all(store.data_folder, writes, f"{MIGRATION_NOTE}: {step.name}")

    def _draft(self, place: Path, old: Snapshot) -> Store:
        store = self._store
        draft = type(store)(place / "data", place / "project", on_warning=store.on_warning)
        draft.conventions = store.conventions
        layout = ArchiveLayout(draft)
        for name, copy in old.files.items():
            if not is_internal(name):
                path = layout.place(name)[1]
                path.parent.mkdir(parents=True, exist_ok=True)
                with open(path, "wb") as file:
                    file.writelines(old.chunks(name))
                path.chmod(copy.mode | 0o400)
                os.utime(path, (copy.modified, copy.modified))
        return draft

    def _refuse_unreadable(self, step: Step[Store], draft: Store, names: list[str]) -> None:
        for name in names:
            path = ArchiveLayout(draft).place(name)[1]
            if problem := first_problem(draft, path, disk.read_bytes(path) or b""):
                cause = f"step {step.name!r} would leave {name} unreadable ({problem.cause})"
                raise MigrationError(cause, _UNCHANGED)

    def _writes(
        self, step: Step[Store], layout: ArchiveLayout, name: str, old: Snapshot, new: Snapshot
    ) -> Iterator[Write]:
        folder, path = layout.place(name)
        original = b"".join(old.chunks(name)) if name in old.files else None
        if not disk.holds(path, original):
            cause = f"changed while step {step.name!r} ran"
            raise ConflictError(cause, "Nothing of the step was saved. Run it again.", path)
        if original is not None:
            kept = folder.internal / "migrated" / step.name / folder.relative(path)
            yield Write(folder, kept, partial(old.chunks, name))
        if name in new.files:
            yield Write(folder, path, partial(new.chunks, name), new.files[name].mode)
        else:
            yield Write(folder, path, None)

    def _markers(self, step: Step[Store], backup: Backup | None) -> Iterator[Write]:
        folder = self._folder(step.scope)
        record = {
            "name": step.name,
            "applied_at": iso(datetime.now(UTC)),
            "backup": backup.path.name if backup else None,
        }
        markers = {
            APPLIED: [*applied_steps(folder), record],
            FORMAT: {"version": folder.format_version()},
        }
        for name, value in markers.items():
            text = json.dumps(value, indent=2).encode() + b"\n"
            yield Write(folder, folder.internal / name, partial(list, [text]))


def _attempt(step: Step[Store], draft: Store) -> None:
    try:
        step.transform(draft)
        is_refused = step.validate and step.validate(draft) is False
    except Exception as error:
        reason = error.cause if isinstance(error, StoreError) else repr(error)
        fix = _UNCHANGED
        if isinstance(error, StoreError) and isinstance(error.__cause__, OSError):
            fix = f"The files are as they were. {error.fix}"
        raise MigrationError(f"step {step.name!r} failed: {reason}", fix) from error
    if is_refused:
        raise MigrationError(f"step {step.name!r} failed its own validation", _UNCHANGED)


def _changed(old: Snapshot, new: Snapshot) -> Iterator[str]:
    for name in sorted(old.files.keys() | new.files.keys()):
        sums = {side.files[name].sha256 if name in side.files else None for side in (old, new)}
        if len(sums) > 1 and not is_internal(name):
            yield name
