"""Report copies of erased text in git. The history is the user's, so it is never rewritten."""

import io
import os
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mindpane_store.care.erasure.order import Orders
from mindpane_store.care.erasure.scrubbing import Item, OutOfReach
from mindpane_store.care.erasure.storage import scrub
from mindpane_store.care.erasure.sweep import Sweep
from mindpane_store.errors import StoreError

_FIX = "Rewrite that history, as with git filter-repo, and count it as known to every clone."


def look_in_git(sweep: Sweep, orders: Orders, key: str, place: Path) -> None:
    """Report the erased text if git's history of one file or folder holds it."""
    place = Path(os.path.realpath(place))
    top = next((p for p in (place, *place.parents) if os.path.exists(p / ".git")), None)
    if top is None:
        return
    holding: dict[Path, None] = {}
    with suppress(OSError):  # With no git on this machine, the folder came from elsewhere.
        for name, data in _blobs(top, place):
            path = top / name
            within = path.relative_to(place).as_posix() if path.is_relative_to(place) else name
            with suppress(StoreError):
                item = Item(orders, key, within, path, made=0)
                if path not in holding and scrub(item, io.BytesIO(data), None):
                    holding[path] = None
    if holding:
        names = ", ".join(str(path.relative_to(top)) for path in holding)
        earlier = sweep.report.unreached.get(top / ".git", "").partition(". ")[0]
        cause = f"{earlier}, {names}" if earlier else f"git's history holds it, in {names}"
        sweep.miss(top / ".git", OutOfReach(cause, _FIX))


def _blobs(top: Path, place: Path) -> Iterator[tuple[str, bytes]]:
    """Yield each committed version under `place`.

    Git fetches nothing, and runs nothing that the repository's config names.
    """
    git = ["git", "--literal-pathspecs", "-C", str(top)]
    variables = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    variables |= {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
    listing = ["rev-list", "--all", "--reflog", "--full-history", "--objects", "--", str(place)]
    listed = subprocess.run([*git, *listing], env=variables, capture_output=True).stdout
    objects = [line.split(b" ", 1) for line in listed.splitlines() if b" " in line.strip()]
    pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(
        [*git, "cat-file", "--batch"], env=variables, stdin=pipe, stdout=pipe, stderr=quiet
    ) as reader:
        assert reader.stdin and reader.stdout
        for name, path in objects:
            reader.stdin.write(name + b"\n")
            reader.stdin.flush()
            if len(header := reader.stdout.readline().split()) == 3:
                data = reader.stdout.read(int(header[2]) + 1)[:-1]
                if header[1] == b"blob":
                    yield os.fsdecode(path), data
