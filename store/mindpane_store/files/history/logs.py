"""The history logs of both folders, and of the files elsewhere."""

from pathlib import Path
from typing import NamedTuple

from mindpane_store.errors import StoreError
from mindpane_store.files.folder import Folder
from mindpane_store.files.journal import Journal
from mindpane_store.files.names import user_files
from mindpane_store.files.workspace import Workspace


class Log(NamedTuple):
    modified: float
    folder: Folder
    journal: Journal

    def path(self) -> Path | None:
        """Return the file that this log is about, checked because a clone can supply a log."""
        try:
            if not self.journal.versions() or ".." in self.journal.name.split("/"):
                return None
            path = self.folder.root / self.journal.name
            return path if f"{self.folder.key_for(path)}.log" == self.journal.log.name else None
        except ValueError:
            return None
        except StoreError as problem:
            self.folder.warn(problem)
            return None


def logs(workspace: Workspace) -> list[Log]:
    """List the history logs without reading them, most recently written first."""
    found = []
    for folder in (*workspace.folders, workspace.foreign):
        directory = folder.internal / "history"
        with folder.warn_on_failure():
            folder.guard(directory)
            for entry in user_files(directory, (".log",)):
                found.append(Log(entry.stat().st_mtime, folder, Journal(Path(entry.path))))
    return sorted(found, key=lambda log: log.modified, reverse=True)
