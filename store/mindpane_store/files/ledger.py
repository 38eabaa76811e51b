"""Small JSON records that background work keeps under `.internal/`."""

import time
from typing import Any, Generic, TypeVar

from mindpane_store.errors import BrokenFileError, StoreError
from mindpane_store.files.folder import Folder
from mindpane_store.files.json_file import JsonFile
from mindpane_store.text.parsing.records import Record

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
