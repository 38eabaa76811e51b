"""One result of a search."""

from typing import Any, NamedTuple

from mindpane_store.model.sessions.summary import Summary


class Hit(NamedTuple):
    """`kind` is "session" or "note". A note's `id` is its path within its folder.

    `position` is the message or line that `snippet` is from, counted from 0, and `highlights`
    are the spans of `snippet` that matched.
    """

    kind: str
    id: str
    title: str
    source: str
    snippet: str
    highlights: list[tuple[int, int]]
    title_highlights: list[tuple[int, int]]
    position: int
    summary: Summary

    def as_json(self) -> dict[str, Any]:
        own, about = self._asdict(), self.summary.as_json()
        del own["summary"], own["title_highlights"]
        return own | {name: about[name] for name in ("project", "model", "updated_at", "archived")}
