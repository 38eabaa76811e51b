"""Files that are not ours, such as CLAUDE.md or another agent's config, on the one write path.

Each write is a recorded change. The versions and drafts of text files are in the data folder's
`.internal/foreign/`.
"""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mindpane_store import system
from mindpane_store.files import disk
from mindpane_store.files.approvals import Approvals
from mindpane_store.files.erased import Erased
from mindpane_store.files.folder import Folder, Transform
from mindpane_store.files.journal import Journal
from mindpane_store.files.locations import INTERNAL
from mindpane_store.files.names import is_log
from mindpane_store.files.owner_lock import owner_lock
from mindpane_store.files.rewrite import Rewriter, rewrite
from mindpane_store.text.parsing.config_document import is_config

_WRITTEN = "written"


def is_config_copy(name: str) -> bool:
    """Return True for a file of the data folder in which release 0.1 kept an agent's config."""
    pattern = rf"{INTERNAL}/foreign/history/.*\.(jsonc?|toml)\.[0-9a-f]{{16}}\.log"
    return bool(re.fullmatch(pattern, name, re.IGNORECASE))


class ForeignFiles(Folder):
    """A file has one history, whichever link it is reached by."""

    def __init__(
        self,
        data: Folder,
        project: Path,
        approvals: Approvals,
        erased: Erased,
        lock_of: Callable[[Path], Path | None],
        apply: Callable[[str, dict[Path, Transform]], object],
    ) -> None:
        super().__init__(Path("/"), warn=data.warn, author=data.author, guard=self._check_links)
        self._data, self._approvals, self._erased = data, approvals, erased
        self._lock_of, self._apply = lock_of, apply
        self._tops = project, Path(os.path.realpath(project))
        self.internal, self.is_private = data.internal / "foreign", False

    def update(
        self, path: Path, change: Transform, *, note: str = "", likely: bytes | None = None
    ) -> bytes | None:
        """Edit one file as a recorded change. Our drafts of such files are saved plainly."""
        if path.is_relative_to(self.internal):
            return super().update(path, change, note=note)
        results = []

        def transform(data: bytes | None) -> bytes | None:
            results.append(change(data))
            return results[-1]

        self._apply(note, {path: transform})
        return results[-1]

    def keeps_versions(self, path: Path) -> bool:
        """Return False for a config, which is never copied because it holds keys, and for a log."""
        return super().keeps_versions(path) and not (is_config(path) or is_log(path.name))

    def restorable(self, path: Path, copy: bytes | None, current: bytes | None) -> bytes | None:
        from mindpane_store.files.unmask import unmasked  # Only writers need it.

        return unmasked(copy, current, self._erased, path)

    def relative(self, path: Path) -> str:
        return system.real_path(path)

    def key_for(self, path: Path) -> str:
        return super().key_for(path).lstrip(".")  # A hidden log would be ignored.

    def journal(self, path: Path) -> Journal:
        return super().journal(Path(self.relative(path)))

    def kept(self, content: bytes | None) -> bytes | None:
        """Mask erased text, which another agent's file may still hold."""
        return self._erased.file(content)

    @contextmanager
    def lock(self) -> Iterator[None]:
        with self._data.lock():
            yield

    def rewrite(self, path: Path, write: Rewriter | None, before: disk.Signature) -> bool:
        """Rewrite a file for good, or delete it if `write` is None. No old version is kept.

        Return False if the file no longer has the signature `before`, or `write` returns False.
        """
        self.guard(path)
        return rewrite(path, write, before, lambda: owner_lock(self._lock_of(path)))

    def config_copies(self) -> list[Path]:
        """Return the logs of release 0.1 that hold whole configs, and wait to be migrated."""
        folder = self.internal / "history"
        logs = (folder / name for name in (os.listdir(folder) if os.path.isdir(folder) else ()))
        return sorted(log for log in logs if is_config_copy(self._data.relative(log)))

    def was_written(self, path: Path) -> bool:
        """Return True if release 0.1 wrote the file on this machine, before changes had records.

        A synced data folder can bring a history of any path.
        """
        return self._approvals.has(_WRITTEN, self.relative(path))

    def _check_links(self, path: Path) -> None:
        """Refuse a link that leads out of a project. The user's own links are trusted."""
        if path.is_relative_to(self.internal):
            return
        home = Path.home()
        for folder in path.parents:
            if home.is_relative_to(folder):
                return
            if folder in self._tops or os.path.lexists(folder / ".git"):
                self._approvals.check_links(folder, path)
            if folder in self._tops:
                return
