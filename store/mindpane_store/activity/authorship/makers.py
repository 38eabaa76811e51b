"""Match a commit's lines to the edits that made them, and so to sessions.

Nothing but the logs and the commit's own diff is used, so it works on history from before mindpane
was installed, whoever ran `git commit`, and after a rebase.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from mindpane_store.activity.authorship.commits import (
    ChangedLine,
    Commit,
    read_commits,
    telling_lines,
)
from mindpane_store.activity.authorship.edits import Checkouts, LoggedEdit, bare, edits_named
from mindpane_store.activity.catalog.database import Database
from mindpane_store.activity.catalog.tables.edits import COMMIT
from mindpane_store.activity.catalog.tracker import unpacked
from mindpane_store.activity.git import git

# An older edit may match a few lines by chance, so it counts only if most of the commit is matched.
RECENT_SECONDS = 12 * 3600
_MOSTLY, _MORE_THAN_CHANCE = 0.6, 0.05
_COMMAND_SECONDS = 600  # Hooks run between `git commit` and the commit's own time.
_LATEST_COMMIT_SECONDS = 7 * 86_400
_MOST_COMMITS = 100
_COMMITTERS = f"""SELECT key, place FROM edits AS e JOIN sessions USING (key)
    WHERE name = '{COMMIT}' AND time BETWEEN ? AND ? AND instr(new, ?)
    AND EXISTS (SELECT 1 FROM edits WHERE key = e.key AND path != '' AND place < e.place)
    ORDER BY time DESC"""


class Maker(NamedTuple):
    """A session's part in a commit. `place` is the message with its first such edit."""

    key: int
    place: int
    lines: int
    of: int

    @property
    def words(self) -> str:
        if not self.lines:
            return "It ran this commit. No logged edit wrote its lines."
        return f"It made {self.lines:,} of the commit's {self.of:,} changed lines."


class _Parsed(NamedTuple):
    edit: LoggedEdit
    lines: dict[str, set[str]]  # By sign.
    unbroken: str  # All that it added, for lines that a formatter has split or joined.


class Makers:
    """Finds the makers of commits in one repository, among the sessions with these `keys`."""

    def __init__(self, database: Database, top: Path, keys: Collection[int]) -> None:
        self._database, self._top, self._keys = database, top, keys
        self._checkouts = Checkouts(top, with_gone=True)
        self._edits: dict[str, list[_Parsed]] = {}

    def of(self, commit: Commit) -> list[Maker]:
        """Return the sessions that made a commit, the largest share first."""
        self._load({name for line in commit.lines for name in line.names})
        matched: defaultdict[int, list[LoggedEdit]] = defaultdict(list)
        for edit in filter(None, (self._edit_behind(line, commit) for line in commit.lines)):
            matched[edit.key].append(edit)
        total = len(commit.lines)
        is_explained = sum(map(len, matched.values())) >= _MOSTLY * total
        makers = [
            Maker(key, min(edit.place for edit in edits), len(edits), total)
            for key, edits in matched.items()
            if any(_is_recent(edit, commit) for edit in edits)
            or (is_explained and len(edits) >= _MORE_THAN_CHANCE * total)
        ]
        return sorted(makers, key=lambda m: (-m.lines, m.key)) or self._committer(commit)

    def commits_of(self, keys: Collection[int]) -> list[Commit]:
        """Return the commits that these sessions had a part in, oldest first."""
        among = f"key IN ({', '.join(map(str, keys))})"
        sql = (
            f"SELECT path, min(time), max(time) FROM edits WHERE {among} AND path != '' GROUP BY 1"
        )
        rows = [row for row in self._database.rows(sql) if row[1]]
        if not rows:
            return []
        first, last = min(row[1] for row in rows), max(row[2] for row in rows)
        names = {name for path, *_ in rows for name in self._names_of(unpacked(path))}
        since = f"--since=@{int(first)}"
        log = ["log", "--no-merges", "--format=%H %at %s", since, "HEAD", "--branches", "--remotes"]
        candidates: dict[str, str] = {}
        for entry in (
            git(self._top, *log, "--full-history", "--", *names).splitlines() if names else ()
        ):
            name, _, identity = entry.partition(" ")
            if first - 1 <= int(identity.split()[0]) <= last + _LATEST_COMMIT_SECONDS:
                candidates.setdefault(identity, name)  # Of a rebased commit, the newest copy.
        ids = [candidates[identity] for identity in sorted(candidates)][:_MOST_COMMITS]
        commits = read_commits(self._top, ids)
        ours = [one for one in commits if any(maker.key in keys for maker in self.of(one))]
        return sorted(ours, key=lambda commit: commit.authored)

    def _names_of(self, path: str) -> list[str]:
        """Return the names that an edited file may have in the repository."""
        parts = path.strip("/").split("/")
        names = ("/".join(parts[start:]) for start in range(len(parts)))
        return [name for name in names if self._checkouts.holds(path, name)]

    def _load(self, names: set[str]) -> None:
        by_name: defaultdict[str, list[LoggedEdit]] = defaultdict(list)
        for edit in edits_named(self._database, wanted := names - self._edits.keys()):
            by_name[os.path.basename(edit.path)] += [edit] if edit.key in self._keys else []
        for name in wanted:
            edits = by_name[os.path.basename(name)]
            self._edits[name] = [_parse(e) for e in edits if self._checkouts.holds(e.path, name)]

    def _edit_behind(self, line: ChangedLine, commit: Commit) -> LoggedEdit | None:
        edits = [
            p for n in line.names for p in self._edits[n] if p.edit.time <= commit.committed + 1
        ]
        found = [p.edit for p in edits if line.text in p.lines[line.sign]]
        if not found and line.sign == "+":
            found = [
                p.edit for p in edits if _is_recent(p.edit, commit) and line.text in p.unbroken
            ]
        # An amended commit keeps its author's date, so a later edit counts if no earlier one does.
        found = [edit for edit in found if edit.time <= commit.authored + 1] or found
        recent = sorted((e for e in found if _is_recent(e, commit)), key=lambda edit: edit.time)
        # To write a file out again is not to write its lines.
        in_place = [edit for edit in recent if edit.old is not None]
        return next(iter(in_place[::-1] or recent or found[::-1]), None)

    def _committer(self, commit: Commit) -> list[Maker]:
        """Fall back on a session that edited files and then committed, as after a linter's fix."""
        span = commit.authored - _COMMAND_SECONDS, commit.authored + 1
        rows = self._database.rows(_COMMITTERS, *span, commit.subject) if commit.subject else []
        return [
            Maker(key, place, 0, len(commit.lines)) for key, place in rows if key in self._keys
        ][:1]


def _is_recent(edit: LoggedEdit, commit: Commit) -> bool:
    return edit.time > commit.authored - RECENT_SECONDS


def _parse(edit: LoggedEdit) -> _Parsed:
    old, new = (Counter(bare(text).split("\n")) for text in (edit.old or "", edit.new))
    added, removed = "\n".join(new - old), "\n".join(old - new)
    lines = {"+": telling_lines(added), "-": telling_lines(removed)}
    return _Parsed(
        edit, lines, "".join(line for line in bare(edit.new).split("\n") if new[line] > old[line])
    )
