"""Which project a folder belongs to. Every such question is answered here."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from mindpane_store import system
from mindpane_store.errors import InvalidValueError, StoreError, explained
from mindpane_store.files import disk
from mindpane_store.files.locations import PROJECT_STATE, StrPath, absolute, user_state_dir

# In the state folder: each nested repository and worktree that was seen, with its repository.
CHECKOUTS = "checkouts.json"

_SHARED = "/tmp", "/var/tmp", "/home", "/Users", "/Users/Shared", "/mnt", "/media", "/Volumes"
_OPEN_TO_ALL = stat.S_ISVTX | stat.S_IWOTH
_LONGEST_POINTER = 4096


def real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))


def is_marked(folder: Path) -> bool:
    """Return True if the folder says that it is a project's top."""
    return os.path.isdir(folder / PROJECT_STATE) or os.path.lexists(folder / ".git")


def find_project_dir(given: StrPath | None) -> Path:
    if given := given or os.environ.get("MINDPANE_PROJECT"):
        if os.path.isfile(absolute(given)):
            raise InvalidValueError("the project is a file", "Name a folder.", absolute(given))
        return system.all_as_stored(absolute(given))
    with explained("read the current folder", Path()):
        here = Path.cwd()
    return ProjectRoots().root_of(here)


class ProjectRoots:
    """Finds the project that a folder is in. Answers are cached, so make one for each request."""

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

    def is_nested(self, top: Path) -> bool:
        return self._top(top.parent) is not None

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

    A nested repository is another project, and so is each folder of no repository. One that was
    deleted stays so, and a deleted worktree stays in its project, if `CHECKOUTS` records it.
    """

    def __init__(self, project: str | Path) -> None:
        self._roots = ProjectRoots()
        self._repository = _repository_of(self._roots.root_of(real(project)))
        self._answers: dict[str, bool] = {}

    def __contains__(self, folder: object) -> bool:
        if (folder := str(folder)) not in self._answers:
            self._answers[folder] = self._holds(folder)
        return self._answers[folder]

    def _holds(self, folder: str) -> bool:
        if not os.path.isabs(folder) or "\0" in folder:
            return False
        place = real(folder)
        for parent in (place, *place.parents) if not is_marked(place) and self._deleted else ():
            if parent in self._deleted:
                return self._deleted[parent] == self._repository
            if is_marked(parent):
                break
        return _repository_of(self._roots.root_of(place)) == self._repository

    @cached_property
    def _deleted(self) -> dict[Path, Path]:
        # git leaves an empty folder in the place of a submodule.
        tops = ((Path(top), Path(repository)) for top, repository in _recorded().items())
        return {top: repository for top, repository in tops if _is_vacant(top)}


def new_checkouts(folders: Iterable[str]) -> dict[str, str]:
    """Return what `CHECKOUTS` lacks to tell these folders' projects once they are deleted."""
    roots, found = ProjectRoots(), {}
    for top in {roots.root_of(real(f)) for f in folders if os.path.isabs(f) and os.path.isdir(f)}:
        repository = _repository_of(top)
        if is_marked(top) and (repository.parent != top or roots.is_nested(top)):
            found[str(top)] = str(repository)
    return dict(found.items() - _recorded().items()) if found else {}


def _recorded() -> dict[str, str]:
    from mindpane_store.text.parsing.json_parse import loads  # A guard seldom needs it.

    path = user_state_dir() / CHECKOUTS
    with suppress(StoreError, AttributeError):  # The next write of it reports the damage.
        return {top: str(to) for top, to in loads(disk.read_bytes(path) or b"{}", path).items()}
    return {}


def _is_vacant(folder: Path) -> bool:
    with suppress(OSError), os.scandir(folder) as entries:
        return not any(entries)
    return True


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
