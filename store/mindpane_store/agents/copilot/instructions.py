"""What Copilot CLI loads: the user's files, and those from the repository's top down."""

from typing import Any

from mindpane_store.model.loading.imports import Imports, in_prose
from mindpane_store.model.loading.loading import Loading
from mindpane_store.model.loading.rules import RULE, Rules, commands, for_paths
from mindpane_store.text.parsing.front_matter import without_front_matter

_OWN, _RULES = "copilot-instructions.md", "instructions/**/*.instructions.md"
_NAMES = "AGENTS.md", "CLAUDE.md", "GEMINI.md"


def _load(loading: Loading) -> None:
    top = loading.root() or loading.folder
    folders = {folder: loading.why_here(folder) for folder in loading.down_from(top)}
    outside = "Copilot CLI imports nothing from outside the repository"
    imports = Imports(in_prose, 5, lambda path: "" if path.is_relative_to(top) else outside)
    loading.add(loading.home / _OWN, loading.user, "yours, for every project")
    for folder, why in folders.items():
        loading.add(folder / ".github" / _OWN, loading.owner_of(folder), why, imports=imports)
    for folder, why in folders.items():
        for name in _NAMES:
            loading.add(folder / name, loading.owner_of(folder), why, imports=imports)
    rules = [(path, loading.user) for path in loading.probe.glob(loading.home, _RULES)]
    for folder in folders:
        for pattern in (f".github/{_RULES}", ".claude/rules/**/*.md"):
            rules += ((p, loading.owner_of(folder)) for p in loading.probe.glob(folder, pattern))
    for path, owner in rules:
        why = "a rule for all files"
        loading.add(path, owner, why, RULE, when=_when, shape=without_front_matter)
    loading.below(_NAMES)


def _when(fields: dict[str, Any]) -> str:
    return for_paths("applyto")(fields) or for_paths("paths")(fields)


RULES = Rules((f".github/{_OWN}", f"$/{_OWN}"), (*commands(".github/prompts/*.prompt.md"),), _load)
