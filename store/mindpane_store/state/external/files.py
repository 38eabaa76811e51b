"""Typed access to each state file, under whichever of its two names it has."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Generic, cast

from mindpane_store.errors import InvalidValueError, NotFoundError, StoreError
from mindpane_store.files.folder import Folder
from mindpane_store.files.json_file import JsonFile
from mindpane_store.files.names import existing_spelling
from mindpane_store.files.record_file import Model, RecordFile
from mindpane_store.files.workspace import Workspace
from mindpane_store.state.external import models
from mindpane_store.text.keys import key_in, pick, put, section
from mindpane_store.text.parsing.json_document import json_value
from mindpane_store.text.parsing.shapes import ShapeError, an_object
from mindpane_store.text.unicode import well_formed

Raw = dict[str, Any]

# Each file's short name, its documented name, and the name that Polyclaw gives it.
FILE_NAMES = {
    "plugins": ("plugin_config.json", "plugins.json"),
    "deployments": ("deploy_state.json", "deployments.json"),
    "infra": ("infra_config.json", "infra.json"),
    "sandbox": ("sandbox_config.json", "sandbox.json"),
    "foundry-iq": ("foundry_iq_config.json", "foundry_iq.json"),
    "conversations": ("conversation_references.json", "conversation_refs.json"),
}


class ConfigFile(RecordFile[Model]):
    """A file with one record. A new file holds only what is set, so its owner's defaults apply."""

    def __init__(self, folder: Folder, path: Path, model: type[Model]) -> None:
        super().__init__(folder, path, model)
        self._as_stored = JsonFile(folder, path, an_object)

    def _blank(self) -> Raw:
        return {}

    def stored(self) -> Raw:
        """Return the record as stored, with unknown fields. It is shared: do not change it."""
        return self._as_stored.read()

    def revise(self, change: Callable[[Raw], object], note: str) -> None:
        """Let `change` alter the stored record in place."""
        self._file.edit(change, note)


class RecordMap(Generic[Model]):
    """Records by id, at the top of the file or under the key `within`."""

    def __init__(self, folder: Folder, path: Path, model: type[Model], within: str = "") -> None:
        self.path, self.model, self._within = path, model, within
        self._file: JsonFile[tuple[Raw, dict[str, Model]]] = JsonFile(folder, path, self._interpret)

    def all(self) -> dict[str, Model]:
        return dict(self._file.read()[1])

    def get(self, key: str) -> Model | None:
        return self._file.read()[1].get(key)

    def problem(self) -> StoreError | None:
        return self._file.problem()

    def stored(self) -> Raw:
        """Return the records as stored, with unknown fields.

        They are shared: do not change them.
        """
        return self._file.read()[0]

    def set(self, key: str, fields: Mapping[str, Any]) -> None:
        """Change these fields of a record, making it if need be. The others stay."""

        def merged(record: Raw) -> Raw:
            for name, value in fields.items():
                put(record, name, value)
            return record

        self.revise(key, merged)

    def revise(self, key: str, change: Callable[[Raw], Raw]) -> None:
        """Save `change(record)`, which gets a copy of the stored record or an empty one."""
        if not (key := well_formed(key)).strip():
            raise InvalidValueError("an id cannot be empty", "Give an id.", self.path)

        def edit(root: Raw) -> None:
            records = self._records(root)
            records[key] = json_value(change(records.get(key) or {}))

        self._file.edit(edit, f"set {key}")

    def delete(self, key: str) -> bool:
        """Delete a record, and return False if there was none."""
        if key not in self._file.read_strictly()[0]:
            return False
        self._file.edit(lambda root: self._records(root).pop(key, None), f"delete {key}")
        return True

    def _records(self, root: Raw) -> Raw:
        return section(root, self._within) if self._within else root

    def _interpret(self, root: Any) -> tuple[Raw, dict[str, Model]]:
        within = (key_in(an_object(root), self._within),) if self._within else ()
        records = pick(root, self._within) if within else an_object(root)
        if records is not None and not isinstance(records, dict):
            raise ShapeError("expected records by id, as in {...}", within)
        stored = {key: raw for key, raw in (records or {}).items() if raw is not None}
        return stored, {k: self.model.interpret(raw, (*within, k)) for k, raw in stored.items()}


class Plugins(RecordMap[models.Plugin]):
    def enable(self, key: str, enabled: bool = True) -> None:
        """Switch a plugin that the file lists."""
        with self._file.folder.lock():
            if key not in (known := self._file.read_strictly()[0]):
                fix = f"The plugins are {', '.join(known)}." if known else "The file lists none."
                raise NotFoundError(f"there is no plugin {key!r}", fix, self.path)
            self.set(key, {"enabled": enabled})

    def disable(self, key: str) -> None:
        self.enable(key, False)


# How to open each file, given its folder and its path.
OPENERS: dict[str, Callable[[Folder, Path], ConfigFile[Any] | RecordMap[Any]]] = {
    "plugins": partial(Plugins, model=models.Plugin, within="plugins"),
    "deployments": partial(RecordMap, model=models.Deployment, within="deployments"),
    "infra": partial(ConfigFile, model=models.Infrastructure),
    "sandbox": partial(ConfigFile, model=models.Sandbox),
    "foundry-iq": partial(ConfigFile, model=models.FoundryIq),
    "conversations": partial(RecordMap, model=models.ConversationReference),
}


class StateFiles:
    """The state files. A name is looked up at each use, as another program may create the file."""

    def __init__(self, workspace: Workspace) -> None:
        self._folder, self._conventions = workspace.data_folder, workspace.conventions
        self._opened: dict[Path, Any] = {}

    @property
    def plugins(self) -> Plugins:
        return cast(Plugins, self._open("plugins"))

    @property
    def deployments(self) -> RecordMap[models.Deployment]:
        return cast(RecordMap[models.Deployment], self._open("deployments"))

    @property
    def infra(self) -> ConfigFile[models.Infrastructure]:
        return cast(ConfigFile[models.Infrastructure], self._open("infra"))

    @property
    def sandbox(self) -> ConfigFile[models.Sandbox]:
        return cast(ConfigFile[models.Sandbox], self._open("sandbox"))

    @property
    def foundry_iq(self) -> ConfigFile[models.FoundryIq]:
        return cast(ConfigFile[models.FoundryIq], self._open("foundry-iq"))

    @property
    def conversations(self) -> RecordMap[models.ConversationReference]:
        return cast(RecordMap[models.ConversationReference], self._open("conversations"))

    def _open(self, name: str) -> Any:
        names = FILE_NAMES[name]
        path = existing_spelling(self._folder.root, *self._conventions.preferred(names))
        if path not in self._opened:
            self._opened[path] = OPENERS[name](self._folder, path)
        return self._opened[path]

    def all(self) -> dict[str, ConfigFile[Any] | RecordMap[Any]]:
        """Return every state file, by its short name in `FILE_NAMES`."""
        return {name: self._open(name) for name in FILE_NAMES}
