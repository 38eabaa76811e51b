"""The words for a move, a pack and an unpack."""

from pathlib import Path

from mindpane.presentation.formatting import short_path
from mindpane.presentation.wiring import described
from mindpane_store.care.projects.moving import Part, PlannedMove
from mindpane_store.files.moves import moves_file
from mindpane_store.text.plurals import counted


def move_preview(move: PlannedMove) -> str:
    """Say what the move changes for each program, with the diff of each config."""
    old, new = short_path(Path(move.old)), short_path(Path(move.new))
    lines = [f"Rename {old} to {new}."] if move.renames_folder else []
    lines += (f"{part.title}: {_work_of(part)}." for part in move.parts)
    diffs = {path: diff for path, diff in move.change.diffs().items() if path != moves_file()}
    return "\n".join(filter(None, [*lines, described(diffs, move.change.notes)]))


def _work_of(part: Part) -> str:
    work = {
        f"change the path in {counted(part.logs, 'file')}": part.logs,
        f"change {counted(part.rows, 'row')} of its database": part.rows,
        f"make {counted(part.renames, 'rename')}": part.renames,
        f"edit {', '.join(path.name for path in part.configs)}": part.configs,
    }
    return "; ".join(words for words, amount in work.items() if amount)
