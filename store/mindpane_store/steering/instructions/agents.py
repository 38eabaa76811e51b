"""The agents whose instructions are known. Each has `RULES` in `agents/<kind>/instructions.py`."""

import os
import shutil
from importlib import import_module
from pathlib import Path

from mindpane_store.errors import InvalidValueError
from mindpane_store.model.loading.probe import Probe
from mindpane_store.model.loading.rules import MEMORY, WHEN_RECALLED, Place, Rules, skills

READERS = (
    *("claude", "codex", "gemini", "opencode", "pi", "qwen", "copilot", "cursor", "cline", "roo"),
    *("windsurf", "goose", "openclaw", "hermes"),
)


def rules_of(kind: str) -> Rules:
    if kind not in READERS:
        fix = f"Use one of {', '.join(READERS)}."
        raise InvalidValueError(f"mindpane does not know what {kind!r} loads", fix)
    found: Rules = import_module(f"mindpane_store.agents.{kind}.instructions").RULES
    return found


def own_rules(data_dir: Path) -> Rules:
    places = (
        *(Place("$/SOUL.md|$/soul.md"), Place(".polpo/system-context.md")),
        *(Place(".polpo/memory.md", MEMORY), Place(".polpo/memory/*.md", MEMORY)),
        *(Place(f"$/memory/{name}/*.md", MEMORY, WHEN_RECALLED) for name in ("topics", "daily")),
        *skills("$/skills"),
    )
    return Rules("mindpane", "mindpane", str(data_dir), "", ("", ""), places)


def installed() -> list[str]:
    """Those that have a folder of their own here, or a program on the PATH."""
    probe, known = Probe(), {kind: rules_of(kind) for kind in READERS}
    return [k for k, r in known.items() if os.path.isdir(r.home(probe)) or shutil.which(r.program)]
