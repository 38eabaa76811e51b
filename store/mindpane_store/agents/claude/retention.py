"""How long Claude Code keeps a session."""

from pathlib import Path

from mindpane_store.agents.formats.dialogue import dig
from mindpane_store.agents.formats.side_files import side_file
from mindpane_store.model.sessions.log_source import inside


def days_kept(folder: Path, usual: float) -> float:
    home = folder.parent if folder.name == "projects" else inside(folder, ".claude")
    days = dig(side_file(f"{home}/settings.json"), "cleanupPeriodDays")
    return max(days, 1) if type(days) in (int, float) else usual
