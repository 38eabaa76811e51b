"""What Codex loads: one file from its home, then one from each folder of the project, down."""

from pathlib import Path
from typing import Any

from mindpane_store.model.loading.entry import State
from mindpane_store.model.loading.loading import Loading
from mindpane_store.model.loading.probe import setting
from mindpane_store.model.loading.rules import MEMORY, WHEN_RECALLED, Rules
from mindpane_store.text.parsing.encoding import decode_text

_NAMES = "AGENTS.override.md", "AGENTS.md"
_BYTES = 32 * 1024


def _load(loading: Loading) -> None:
    probe, home = loading.probe, loading.home
    config = probe.settings(users := home / "config.toml")
    trust, folders = trust_level(loading, config), loading.down_from(_root(loading, config))
    inside = [f / ".codex/config.toml" for f in folders if f / ".codex" != home]
    layers = probe.layers(loading.agent, users, *(inside if trust == "trusted" else ()))
    if named := setting(probe.layers(loading.agent, users), "model_instructions_file", ""):
        loading.add(probe.path(named, home), loading.user, "in place of Codex's own instructions")
    _add_memory(loading, layers)
    written = (home / name for name in _NAMES if probe.text(home / name).strip())
    if path := loading.first(written, loading.user):
        loading.add(path, loading.user, "yours, for every project", again=True)
    names = [*_NAMES, *filter(None, setting(layers, "project_doc_fallback_filenames", []))]
    left = most = max(0, setting(layers, "project_doc_max_bytes", _BYTES))
    for folder in folders:
        owner = loading.owner_of(folder)
        if not (path := loading.first((folder / name for name in dict.fromkeys(names)), owner)):
            continue
        if trust == "untrusted":
            loading.skip(path, owner, State.OFF, "Codex is set not to trust this project")
            continue

        def within(text: str, path: Path = path, left: int = left) -> str:
            return decode_text(probe.read(path)[:left])

        limit = within, f"{most:,} bytes for all of a project's files"
        loading.add(path, owner, loading.why_here(folder), limit=limit, again=True)
        if loading.entries and loading.entries[-1][:2] == (path, State.LOADED):
            left = max(0, left - len(probe.read(path)))
    loading.below(names, "when Codex starts in that folder")


def _root(loading: Loading, config: dict[str, Any]) -> Path:
    return loading.root(setting([config], "project_root_markers", [".git"])) or loading.folder


def trust_level(loading: Loading, config: dict[str, Any]) -> str:
    projects = setting([config], "projects", {})
    for folder in (loading.folder, _root(loading, config), loading.main_checkout()):
        if level := setting([projects.get(str(folder))], "trust_level", ""):
            return str(level)
    return ""


def _add_memory(loading: Loading, layers: list[dict[str, Any]]) -> None:
    is_on = setting(layers, "features.memories", False)
    for path in loading.probe.glob(loading.home / "memories", "*.md"):
        if not (is_on and setting(layers, "memories.use_memories", True)):
            loading.skip(path, loading.user, State.OFF, "memories are switched off", MEMORY)
        else:
            when = None if path.name == "memory_summary.md" else WHEN_RECALLED
            loading.add(path, loading.user, "the summary of its own memory", MEMORY, when=when)


RULES = Rules(("AGENTS.md", "$/AGENTS.md"), load=_load)
