"""The trash of the data folder and of the project, as one."""

from collections.abc import Callable, Mapping
from pathlib import Path

from mindpane_store.errors import InvalidValueError, NotFoundError, StoreError
from mindpane_store.files import disk
from mindpane_store.files.diff import without_secrets
from mindpane_store.files.trash import Trash, Trashed
from mindpane_store.files.workspace import Workspace
from mindpane_store.text.parsing.encoding import decode_text

_PREVIEW_BYTES = 20_000


class TrashCan:
    """Deleted files, kept until purged. Name one by its id or file name, or the start of either."""

    def __init__(
        self,
        workspace: Workspace,
        preview_session: Callable[[Trashed], str],
        erase: Callable[[Trashed], Mapping[Path, str]],
    ) -> None:
        self._workspace, self._preview_session = workspace, preview_session
        self._erase = erase

    def list(self) -> list[Trashed]:
        """List what is in the trash, newest first."""
        entries = (entry for folder in self._workspace.folders for entry in Trash(folder).entries())
        return sorted(entries, key=lambda entry: entry.deleted_at, reverse=True)

    def put(self, path: Path, label: str = "") -> Trashed:
        return Trash(self._workspace.folder_of(path)).put(path, label)

    def get(self, name: str) -> Trashed:
        entries = self.list()
        found = [e for e in entries if name in (e.id, e.path.name, e.path.stem, str(e.path))] or [
            e for e in entries if name and (e.id.startswith(name) or e.path.name.startswith(name))
        ]
        if not found:
            raise NotFoundError(f"the trash holds no {name!r}", "See `mindpane trash list`.")
        if len(found) > 1:
            cause = f"{name!r} fits {len(found)} entries, such as {found[0].id} and {found[1].id}"
            raise InvalidValueError(cause, "Give the whole id.")
        return found[0]

    def preview(self, entry: Trashed) -> str:
        """Return the start of a file with secrets masked, or the messages of a session."""
        self._workspace.folder_of(entry.kept_at).guard(entry.kept_at)
        data = disk.read_bytes(entry.kept_at) or b""
        if entry.path.suffix.lower() == ".md":
            return decode_text(data[:_PREVIEW_BYTES])
        if "sessions" in entry.path.parts[-3:-1]:
            return self._preview_session(entry)[:_PREVIEW_BYTES]
        return without_secrets(data)[:_PREVIEW_BYTES]

    def restore(self, entry: Trashed | str) -> Trashed:
        """Put the file back. It never replaces one that has taken its name."""
        entry = self.get(entry) if isinstance(entry, str) else entry
        self._holder(entry).restore(entry)
        return entry

    def purge(self, entry: Trashed | str) -> Trashed:
        """Destroy a file, also in history and backups. Warn of any copy that cannot be reached."""
        entry = self.get(entry) if isinstance(entry, str) else entry
        for path, why in self._erase(entry).items():
            self._workspace.warn(StoreError(why, path=path))
        return entry

    def _holder(self, entry: Trashed) -> Trash:
        return Trash(self._workspace.folder_of(entry.kept_at))
