"""What background work keeps for itself: small records, and locks that die with their process."""

from __future__ import annotations

import fcntl
import os
import time
from pathlib import Path
from typing import Any, BinaryIO, Generic, TypeVar

from mindpane_store.errors import BrokenFileError, StoreError, explained
from mindpane_store.files import disk
from mindpane_store.files.folder import Folder
from mindpane_store.files.json_file import JsonFile
from mindpane_store.records import Record

Model = TypeVar("Model", bound=Record)


class Ledger(Generic[Model]):
    """A record under `.internal/`. If it is damaged, it is set aside and work starts afresh."""

    def __init__(self, folder: Folder, name: str, model: type[Model]) -> None:
        self._folder, self._model = folder, model
        self._file = JsonFile(folder, folder.internal / name, model.interpret)

    def read(self) -> Model:
        try:
            return self._file.read_strictly()
        except BrokenFileError as problem:
            fix = "It will be set aside and started afresh."
            self._folder.warn(StoreError(problem.cause, fix, problem.path))
            return self._model()

    def update(self, **fields: Any) -> None:
        path = self._file.path
        with self._folder.lock():
            record = self.read().model_copy(update=fields)
            if isinstance(self._file.problem(), BrokenFileError):
                self._folder.move(path, path.with_name(f"{path.name}.{time.time_ns()}.damaged"))
            data = record.model_dump_json(exclude_defaults=True).encode()
            self._folder.update(path, lambda _: data)


class Lease:
    """Shows that a process is at work. The system takes it back if that process is killed."""

    def __init__(self, path: Path, *, shared: bool = False) -> None:
        self._path, self._shared = path, shared
        self._file: BinaryIO | None = None

    def take(self) -> bool:
        with explained("lock", self._path):
            disk.make_dirs(self._path.parent)
            file = os.fdopen(os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600), "rb")
            # More than one try, because `is_held` takes the lock for an instant.
            for pause in (0, 0.005, 0.05):
                time.sleep(pause)
                if _locks(file, shared=self._shared):
                    self._file = file
                    return True
        file.close()
        return False

    def release(self) -> None:
        if self._file:
            # A child between fork and exec shares the lock, so closing alone may not free it.
            fcntl.flock(self._file, fcntl.LOCK_UN)
            self._file.close()
            self._file = None

    def is_held(self) -> bool:
        with disk.opened(self._path) as file:
            return file is not None and not _locks(file, shared=not self._shared)


def _locks(file: BinaryIO, *, shared: bool) -> bool:
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
