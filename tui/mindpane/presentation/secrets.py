"""Wording for leaked secrets and for erasures."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from mindpane.presentation.formatting import counted

if TYPE_CHECKING:
    from mindpane_store.care.erasure.sweep import ErasureReport
    from mindpane_store.care.leaks.finding import Leak, LeakPlace

NO_UNDO = "This is the one action that has no undo."
NOWHERE = "It is in no file that mindpane knows."


def exposure(leak: Leak) -> str:
    return (
        f"sent to a model ({', '.join(leak.sent_to)})" if leak.sent_to else "not known to be sent"
    )


def spot(place: LeakPlace, title: str | None = None) -> str:
    """Describe where in its file a secret is. `title` is that of its session."""
    if place.session is None:
        return ", ".join(filter(None, [place.part, f"line {place.line}" if place.line else ""]))
    part = "not in a shown message" if place.message is None else f"message {place.message + 1}"
    return f"{title or f'session {place.session[:8]}'}, {part}"


def changes(report: ErasureReport) -> list[tuple[str, str, str]]:
    """Return a row for each place: what happens to it, what it is, and its path."""
    return [
        ("remove" if place.found.goes_whole else "scrub", place.what, str(place.path))
        for place in report.erased.values()
    ]


def by_reason(reasons: dict[Path, str]) -> dict[str, list[Path]]:
    """Group the places that could not be reached or searched by the reason."""
    groups: dict[str, list[Path]] = {}
    for path, why in reasons.items():
        groups.setdefault(why, []).append(path)
    return groups


def in_the_app(why: str) -> str:
    """Reword a reason for the app, which has no `--sources` flag."""
    return why.replace("erase again with --sources", "include other agents' files")


def outcome(report: ErasureReport) -> str:
    kinds = Counter(place.what for place in report.erased.values())
    listed = ", ".join(f"{what} ({count})" if count > 1 else what for what, count in kinds.items())
    done = f"Erased from {counted(kinds.total(), 'place')}: {listed}." if kinds else ""
    if report.unreached:
        return f"{done} {counted(len(report.unreached), 'place')} could not be reached.".strip()
    return done or NOWHERE
