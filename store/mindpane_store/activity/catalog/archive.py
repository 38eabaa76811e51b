"""Move sessions that have been idle for long into `sessions/archive/`. Nothing is deleted."""

import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

from mindpane_store.activity.catalog.catalog import Catalog
from mindpane_store.activity.catalog.filters import Filters
from mindpane_store.errors import ConflictError, InvalidValueError, UntrustedError
from mindpane_store.files.workspace import Workspace
from mindpane_store.model.sessions.summary import OWN_SOURCE, SessionSummary
from mindpane_store.model.sessions.transcript import Tally
from mindpane_store.state.collections.pins import Pins
from mindpane_store.state.config.known_settings import ARCHIVE_POLICY
from mindpane_store.state.config.settings import Settings
from mindpane_store.state.sessions.own_source import read_own
from mindpane_store.state.sessions.presence import open_now

POLICIES: dict[str, timedelta | None] = {
    "24h": timedelta(hours=24),
    "7d": timedelta(days=7),
    "30d": timedelta(days=30),
    "never": None,
}


class Archive:
    """Archives idle sessions that are neither pinned nor open. `policy` defaults to the setting."""

    def __init__(
        self, workspace: Workspace, catalog: Catalog, settings: Settings, pins: Pins
    ) -> None:
        self._workspace, self._catalog = workspace, catalog
        self._settings, self._pins = settings, pins

    def policy(self) -> str:
        return self._settings.value(ARCHIVE_POLICY)

    def preview(
        self, policy: str | None = None, now: datetime | None = None
    ) -> list[SessionSummary]:
        """List the sessions that `apply` would move, newest first."""
        return self._due(self._cutoff(policy, now))

    def apply(self, policy: str | None = None, now: datetime | None = None) -> list[SessionSummary]:
        """Move the idle sessions to the archive, and return those that were moved."""
        cutoff = self._cutoff(policy, now)
        moved = (self._move(session, cutoff or 0) for session in self._due(cutoff))
        return [session for session in moved if session]

    def _cutoff(self, policy: str | None, now: datetime | None) -> float | None:
        name = self.policy() if policy is None else policy.strip().lower()
        if name not in POLICIES:
            fix = f"Use one of {', '.join(POLICIES)}."
            raise InvalidValueError(f"there is no archive policy {policy!r}", fix)
        age = POLICIES[name]
        return (now or datetime.now(UTC)).timestamp() - age.total_seconds() if age else None

    def _due(self, cutoff: float | None) -> list[SessionSummary]:
        if cutoff is None:
            return []
        pinned, is_open = self._pinned(), open_now(self._workspace)
        idle = Filters(before=cutoff, archived=False, kinds=[OWN_SOURCE])
        return [
            session
            for session in self._catalog.sessions(idle)
            if not (session.pinned or session.id in pinned or is_open(session.id))
            and not _is_relative_link(session.path)
        ]

    def _pinned(self) -> set[str]:
        # With the pins unreadable there is no telling what to spare.
        if problem := self._pins.problem():
            raise problem
        return {address[0] for address, _, _ in self._pins.stored()}

    def _move(self, session: SessionSummary, cutoff: float) -> SessionSummary | None:
        path = Path(session.path)
        folder, target = self._workspace.folder_of(path), path.parent / "archive" / path.name
        try:
            folder.guard(path)
            with folder.lock():
                if not self._is_still_due(session.id, path, cutoff):
                    return None
                folder.move(path, target)
        except (ConflictError, UntrustedError) as problem:
            self._workspace.warn(problem)
            return None
        return session._replace(archived=True, path=str(target))

    def _is_still_due(self, session_id: str, path: Path, cutoff: float) -> bool:
        """Return False if the session was written to, pinned or opened since it was listed."""
        if not path.exists():
            return False
        transcript = read_own(path)
        return not (
            Tally.of(transcript.messages).time_span(transcript)[1] >= cutoff
            or transcript.pinned
            or self._pins.get(session_id)
            or open_now(self._workspace)(session_id)
        )


def _is_relative_link(path: str) -> bool:
    """Return True for a relative link, which would break if it were moved."""
    return os.path.islink(path) and not os.path.isabs(os.readlink(path))
