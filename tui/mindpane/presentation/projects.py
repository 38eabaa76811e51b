"""The words for a move, a pack and an unpack."""

from pathlib import Path

from mindpane.presentation.formatting import short_path
from mindpane.presentation.wiring import described
from mindpane_store.agents.registry import require_sessions
from mindpane_store.care.projects.moving import OURS, Part, PlannedMove
from mindpane_store.care.projects.packing import Packing
from mindpane_store.care.projects.unpacking import PlannedUnpack
from mindpane_store.files.moves import moves_file
from mindpane_store.text.plurals import counted


def move_preview(move: PlannedMove) -> str:
    """Say what the move changes for each program, with the diff of each agent's config."""
    old, new = short_path(move.old), short_path(move.new)
    lines = [f"Rename {old} to {new}."] if move.renames_folder else []
    lines += (f"{part.title}: {_work_of(part)}." for part in move.parts)
    hidden = {moves_file(), *(path for p in move.parts if p.title == OURS for path in p.configs)}
    diffs = {path: diff for path, diff in move.change.diffs().items() if path not in hidden}
    return "\n".join(filter(None, [*lines, described(diffs, move.change.notes)]))


def _work_of(part: Part) -> str:
    work = {
        f"change the path in {counted(part.logs, 'file')}": part.logs,
        f"change {counted(part.rows, 'row')} of its database": part.rows,
        f"make {counted(part.renames, 'rename')}": part.renames,
        f"edit {', '.join(path.name for path in part.configs)}": part.configs,
    }
    return "; ".join(words for words, amount in work.items() if amount)


def pack_preview(packing: Packing) -> str:
    """Name the secrets that the archive will hold, and then all else in it."""
    lines = [
        f"Secret: {secret.kind} {secret.preview} [{secret.id}], in {Path(places[0]).name}"
        + (f" and {len(places) - 1} more" if places[1:] else "")
        for secret, places in packing.secrets.items()
    ]
    if lines:
        lines.append("These go into the archive. Encrypt it, or run `mindpane secrets scan` first.")
    lines += (
        f"{require_sessions(kind).title}: {counted(number, 'session')}."
        for kind, number in packing.sessions.items()
    )
    texts, servers = len(packing.texts), len(packing.manifest.servers)
    lines.append(f"Memory and instructions: {counted(texts, 'file')}. MCP servers: {servers}.")
    return "\n".join(filter(None, [*lines, described({}, packing.notes)]))


def unpack_preview(planned: PlannedUnpack) -> str:
    """Say what becomes of each agent's sessions, with the diff of each text and each conflict."""
    lines = [
        f"{require_sessions(kind).title}'s sessions: "
        + ", ".join(f"{number} {outcome.replace('_', ' ')}" for outcome, number in found.items())
        + "."
        for kind, found in planned.sessions.items()
    ]
    hidden = {moves_file(), *(conflict.theirs for conflict in planned.conflicts)}
    diffs = {path: diff for path, diff in planned.change.diffs().items() if path not in hidden}
    conflicts = (
        f"Conflict: {short_path(path)} was changed in both places. It stays, and the archive's "
        f"version is {theirs.name}.\n{diff}"
        for path, theirs, diff in planned.conflicts
    )
    return "\n".join(filter(None, [*lines, described(diffs, planned.change.notes), *conflicts]))
