"""Which project a folder belongs to. Every such question is answered here."""

import os
import stat
from contextlib import suppress
from pathlib import Path

PROJECT_STATE = ".polpo"

_SHARED = "/tmp", "/var/tmp", "/home", "/Users", "/Users/Shared", "/mnt", "/media", "/Volumes"
_OPEN_TO_ALL = stat.S_ISVTX | stat.S_IWOTH
_LONGEST_POINTER = 4096


def real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))


def is_marked(folder: Path) -> bool:
    """Return True if the folder says that it is a project's top."""
    return os.path.isdir(folder / PROJECT_STATE) or os.path.lexists(folder / ".git")


class ProjectRoots:
    """It remembers what it found on disk, so make one for each request."""

    def __init__(self) -> None:
        home = real(Path.home())
        named = (*_SHARED, *filter(os.path.isabs, [os.environ.get("TMPDIR", "")]))
        self._shared = {home, *home.parents, *map(real, named)}
        self._tops: dict[Path, Path | None] = {}

    def is_shared(self, folder: Path) -> bool:
        """Return True for the home folder, those above it, and folders such as /tmp."""
        with suppress(OSError):
            # The sticky bit counts too, since every folder of some mounts is writable by all.
            if os.stat(folder).st_mode & _OPEN_TO_ALL == _OPEN_TO_ALL:
                return True
        return real(folder) in self._shared

    def root_of(self, folder: Path) -> Path:
        """Return the nearest folder with a `.git` or `.polpo`, or else `folder` itself."""
        return self._top(folder) or folder

    def _top(self, folder: Path) -> Path | None:
        passed, top = [], None
        for place in (folder, *folder.parents):
            if place in self._tops:
                top = self._tops[place]
                break
            passed.append(place)
            if self.is_shared(place):
                break
            if is_marked(place):
                top = place
                break
        self._tops.update(dict.fromkeys(passed, top))
        return top


class ProjectFolders:
    """The folders of one project and of its repository's worktrees: `path in ProjectFolders(top)`.

    A nested repository is another project, and so is each folder of no repository.
    """

    def __init__(self, project: str | Path) -> None:
        self._roots = ProjectRoots()
        self._repository = _repository_of(self._roots.root_of(real(project)))
        self._answers: dict[str, bool] = {}

    def __contains__(self, folder: str) -> bool:
        if folder not in self._answers:
            self._answers[folder] = self._holds(folder)
        return self._answers[folder]

    def _holds(self, folder: str) -> bool:
        if not os.path.isabs(folder) or "\0" in folder:
            return False
        return _repository_of(self._roots.root_of(real(folder))) == self._repository


def _repository_of(root: Path) -> Path:
    """Return a path that is the same for all worktrees of a repository, and for nothing else."""
    record = _pointed_at(root / ".git", "gitdir:")
    # The repository must name the worktree too: any download can bring a `.git` file.
    if record and _worktree_of(record) == root and record.parent.name == "worktrees":
        return record.parent.parent
    return root / ".git"


def _worktree_of(record: Path) -> Path | None:
    link = _pointed_at(record / "gitdir")
    return link.parent if link else None


def _pointed_at(file: Path, prefix: str = "") -> Path | None:
    """Return the path that one of git's one-line files names."""
    with suppress(OSError, ValueError):
        if os.path.isfile(file):
            with open(file, "rb") as opened:
                named = os.fsdecode(opened.read(_LONGEST_POINTER)).removeprefix(prefix).strip()
            return real(file.parent / named) if named else None
    return None
