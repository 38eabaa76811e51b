"""What Gemini CLI loads: its home's files, its memory, then those down from the project's top."""

from collections.abc import Iterator
from pathlib import Path

from mindpane_store.agents.gemini.context_files import ContextFiles, trust_verdict
from mindpane_store.model.loading.loading import Loading
from mindpane_store.model.loading.probe import Probe, setting
from mindpane_store.model.loading.rules import MEMORY, WHEN_RECALLED, Rules
from mindpane_store.model.projects.notes import INDEX


def _load(loading: Loading) -> None:
    probe, home = loading.probe, loading.home
    files = ContextFiles(loading, is_gemini=True, verdict=trust_verdict(probe))
    names = list(dict.fromkeys([*files.named, "GEMINI.md"]))
    if (system := probe.variable("GEMINI_SYSTEM_MD")).lower() not in ("", "0", "false"):
        is_usual = probe.is_on("GEMINI_SYSTEM_MD")
        path = probe.path(".gemini/system.md" if is_usual else system, loading.folder)
        owner = loading.shared if path.is_relative_to(loading.project) else loading.user
        loading.add(path, owner, "in place of Gemini CLI's own instructions")
    for name in names:
        files.add(home, name, loading.user, "yours, for every project")
    if short_name := _projects(probe, home).get(str(loading.folder)):
        memory = home / "tmp" / Path(str(short_name)).name / "memory"
        first = [INDEX] if probe.is_file(memory / INDEX) else names
        for name in first:
            files.add(memory, name, loading.private, "the agent's own memory", MEMORY)
        for path in probe.glob(memory, "*.md"):
            if path.name not in first:
                loading.add(path, loading.private, "", MEMORY, when=WHEN_RECALLED)
    for folder, name in files.extensions("gemini-extension.json", "GEMINI.md"):
        files.add(folder, name, loading.user, "from an extension")
    root = loading.root(setting(files.layers, "context.memoryBoundaryMarkers", [".git"]))
    found = [(f, name) for f in loading.down_from(root or loading.folder) for name in names]
    # By path and not by depth, so `API/GEMINI.md` comes before the file above it.
    for folder, name in sorted(found, key=lambda pair: f"{pair[0]}/{pair[1]}"):
        files.add_of_project(folder, name)
    loading.below(names)


def _projects(probe: Probe, home: Path) -> dict[str, object]:
    return dict(setting([probe.settings(home / "projects.json")], "projects", {}))


def _with_memory(probe: Probe, home: Path) -> Iterator[Path]:
    for project, name in _projects(probe, home).items():
        if probe.is_dir(home / "tmp" / str(name) / "memory"):
            yield probe.path(project)


RULES = Rules(("GEMINI.md", "$/GEMINI.md"), load=_load, projects=_with_memory)
