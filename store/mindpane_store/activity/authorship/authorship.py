"""From a commit to the sessions that made it, and from a session to its commits."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from time import monotonic

from mindpane_store.activity.authorship.commits import Commit, read_commit
from mindpane_store.activity.authorship.makers import RECENT_SECONDS, Maker, Makers
from mindpane_store.activity.catalog.catalog import Catalog
from mindpane_store.activity.catalog.filters import Filters
from mindpane_store.activity.catalog.listing import Listing
from mindpane_store.activity.catalog.table import Entry
from mindpane_store.activity.catalog.tables.edits import Edits
from mindpane_store.files import disk
from mindpane_store.files.project_roots import ProjectRoots, real
from mindpane_store.model.sessions.summary import SessionSummary

_MOST_OTHER_PROJECTS = 30
_PROJECTS = "SELECT project FROM sessions GROUP BY 1 ORDER BY max(updated_at) DESC"


class Authorship:
    def __init__(self, catalog: Catalog, project: Path) -> None:
        self._catalog, self._project = catalog, project

    def refresh(self) -> None:
        """Read the edits of the sessions that have changed since the catalogue's last scan."""
        self._catalog.update(self._catalog.behind(Edits))

    def find_commit(self, revision: str, *, anywhere: bool = True) -> tuple[Path, Commit] | None:
        """Return a commit and its repository. A hash is also sought in the other projects."""
        is_hash = anywhere and re.fullmatch(r"[0-9a-f]{7,64}", revision)
        for top in self._repositories() if is_hash else [_top_of(self._project)]:
            if commit := read_commit(top, revision):
                return top, commit
        return None

    def makers(
        self, listing: Listing, revision: str, filters: Filters
    ) -> list[tuple[SessionSummary, Maker]]:
        """Return the sessions that made a commit, the largest share first.

        A subagent's lines count for the session that started it.
        """
        if not (found := self.find_commit(revision, anywhere=filters.scope is None)):
            return []
        shares: dict[int, Maker] = {}
        for maker in self._makers(listing, found[0]).of(found[1]):
            key = self._leader(listing, maker.key)
            earlier = shares.get(key) or maker._replace(lines=0, place=0)
            place = maker.place if key == maker.key else earlier.place
            shares[key] = Maker(key, place, earlier.lines + maker.lines, maker.of)
        rows = listing.summaries([*shares], filters)
        ranked = sorted(shares.values(), key=lambda maker: -maker.lines)
        return [(row, m) for m in ranked if isinstance(row := rows.get(m.key), SessionSummary)]

    def commits(self, session_id: str) -> list[Commit]:
        """Return the commits that a session or its subagents had a part in, oldest first."""

        def find(listing: Listing) -> list[Commit]:
            row = listing.find(session_id)
            if row is None:
                return []
            self.refresh()
            return self.known_commits(listing, row)

        return self._catalog.ask(find)

    def refresh_since(self, row: SessionSummary, deadline: float) -> bool:
        """Read the edits of this session and of all that may have made a commit in its place.

        Return False if some are still unread at the deadline, a time on the monotonic clock.
        """
        since = (row.created_at - RECENT_SECONDS) * 1e9

        def unread() -> list[Entry]:
            dated = ((disk.signature(e.address), e) for e in self._catalog.behind(Edits))
            return [entry for stat, entry in dated if not stat or stat[0] >= since]

        entries = unread()
        if entries and (seconds := deadline - monotonic()) > 0:
            self._catalog.update(entries, seconds=seconds)
            entries = unread()
        return not entries

    def known_commits(self, listing: Listing, row: SessionSummary) -> list[Commit]:
        """Return a session's commits, judged by the edits that have been read."""
        if not os.path.isabs(row.project):
            return []
        # A worktree may be gone, and its commits are then in the project that is open.
        top = _top_of(Path(row.project) if os.path.isdir(row.project) else self._project)
        keys = listing.keys([row.id, *(run.id for run in listing.subagents(row))])
        return self._makers(listing, top).commits_of(keys)

    def _makers(self, listing: Listing, top: Path) -> Makers:
        return Makers(self._catalog.database, top, listing.keys_of(Filters(hidden=None)))

    def _leader(self, listing: Listing, key: int) -> int:
        row = listing.summaries([key], Filters(hidden=None)).get(key)
        parent = listing.key(row.parent) if isinstance(row, SessionSummary) and row.parent else None
        return key if parent is None else parent

    def _repositories(self) -> Iterator[Path]:
        yield (own := _top_of(self._project))
        projects = [name for (name,) in self._catalog.database.rows(_PROJECTS)]
        tops = dict.fromkeys(_top_of(Path(name)) for name in projects if os.path.isdir(name))
        yield from [top for top in tops if top != own][:_MOST_OTHER_PROJECTS]


def _top_of(folder: Path) -> Path:
    """Return the top of a folder's repository, which a `.polpo` in a subfolder does not mark."""
    root = ProjectRoots().root_of(real(folder))
    return next((top for top in (root, *root.parents) if os.path.lexists(top / ".git")), root)
