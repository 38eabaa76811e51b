"""Files that are not ours, such as CLAUDE.md or another agent's config, on the one write path.

Their lock is the data folder's, and their history and drafts are in its `.internal/foreign/`.
"""

import errno
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mindpane_store import system
from mindpane_store.files import disk
from mindpane_store.files.approvals import Approvals
from mindpane_store.files.erased import Erased
from mindpane_store.files.folder import Folder
from mindpane_store.files.journal import Journal
from mindpane_store.files.owner_lock import owner_lock
from mindpane_store.files.rewrite import Rewriter, rewrite

_WRITTEN = "written"


class ForeignFiles(Folder):
    """A file has one history, whichever link it is reached by."""

    def __init__(
        self,
        data: Folder,
        project: Path,
        approvals: Approvals,
        erased: Erased,
        lock_of: Callable[[Path], Path | None],
    ) -> None:
        super().__init__(
            Path("/"), warn=data.warn, author=data.author, private=False, guard=self._check_links
        )
        self._data, self._approvals, self._erased = data, approvals, erased
        self._lock_of = lock_of
        self._tops = project, Path(os.path.realpath(project))
        self.internal = data.internal / "foreign"

    def relative(self, path: Path) -> str:
        return system.real_path(path)

    def key_for(self, path: Path) -> str:
        return super().key_for(path).lstrip(".")  # A hidden log would be taken for litter.

    def journal(self, path: Path) -> Journal:
        return super().journal(Path(self.relative(path)))

    def kept(self, content: bytes | None) -> bytes | None:
        """Such a file may still hold what was erased from ours."""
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

    def was_written(self, path: Path) -> bool:
        """By mindpane on this machine. A synced data folder can bring a history of any path."""
        return self._approvals.has(_WRITTEN, self.relative(path))

    def _check_links(self, path: Path) -> None:
        """The user's own links are trusted. Those in a project must stay inside it."""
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

    def _replace(self, path: Path, target: Path, old: bytes | None, new: bytes | None) -> bool:
        """The temporary file is made in the data folder, so that a kill leaves none behind."""
        disk.make_dirs(self.internal)
        try:
            is_replaced = self._replace_from(self.internal, path, target, old, new)
        except OSError as error:
            if error.errno != errno.EXDEV:  # No rename leads from one disk to another.
                raise
            is_replaced = super()._replace(path, target, old, new)
        if is_replaced and not path.is_relative_to(self.internal) and not self.was_written(target):
            with self.warn_on_failure():
                self._approvals.grant(_WRITTEN, str(target))
        return is_replaced
