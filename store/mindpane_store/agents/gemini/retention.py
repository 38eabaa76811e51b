"""How long Gemini CLI keeps a session."""

import re
from pathlib import Path

from mindpane_store.agents.formats.dialogue import dig
from mindpane_store.agents.formats.side_files import side_file
from mindpane_store.model.sessions.log_source import inside

_DAYS = {"h": 1 / 24, "d": 1, "w": 7, "m": 30}


def days_kept(folder: Path, usual: float) -> float | None:
    settings = side_file(f"{inside(folder, '.gemini')}/settings.json")
    retention = dig(settings, "general", "sessionRetention")
    if dig(retention, "enabled") is False:
        return None
    age = re.fullmatch(r"([1-9]\d{0,8})([hdwm])", str(dig(retention, "maxAge")))
    return int(age[1]) * _DAYS[age[2]] if age else usual
