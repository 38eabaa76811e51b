"""What Qwen Code loads: every QWEN.md, then every AGENTS.md, its rules, and its memory."""

import re

from mindpane_store.agents.formats.project_memory import add_memory, projects_with_memory, slug
from mindpane_store.agents.gemini.context_files import ContextFiles
from mindpane_store.model.loading.entry import State
from mindpane_store.model.loading.loading import Loading
from mindpane_store.model.loading.probe import setting
from mindpane_store.model.loading.rules import RULE, Rules, for_paths
from mindpane_store.text.parsing.front_matter import without_front_matter


def _load(loading: Loading) -> None:
    probe, home, root = loading.probe, loading.home, loading.root()
    files = ContextFiles(loading, is_gemini=False)
    names = files.named or ["QWEN.md", "AGENTS.md"]
    # Qwen Code searches one folder above the project's top, or else above the home folder.
    top = probe.home if loading.folder == probe.home else (root or probe.home).parent
    folders = loading.down_from(top if loading.folder.is_relative_to(top) else None)
    for name in names:
        files.add(home, name, loading.user, "yours, for every project")
        for folder in folders:
            if folder != folder.parent:
                files.add_of_project(folder, name)
    for folder, name in files.extensions("qwen-extension.json", "QWEN.md"):
        files.add(folder, name, loading.user, "from an extension")
    if root:
        files.add_of_project(root, ".qwen/QWEN.local.md")
    project = root or loading.folder
    for folder, owner in ((home, loading.user), (project / ".qwen", loading.owner_of(project))):
        for path in sorted(probe.tree(folder / "rules"), key=str):
            inside = path.relative_to(folder / "rules")
            if path.resolve() != (folder / "rules").resolve() / inside:
                loading.skip(path, owner, State.OFF, "Qwen Code follows no link to a rule", RULE)
            elif files.off and folder != home:
                loading.skip(path, owner, State.OFF, files.off, RULE)
            else:
                why = "a rule for all files"
                loading.add(path, owner, why, RULE, when=for_paths("paths", ""), shape=_shaped)
    _add_memory(loading, files)
    loading.below(names, "when Qwen Code starts in that folder")


def _add_memory(loading: Loading, files: ContextFiles) -> None:
    probe, project = loading.probe, loading.root() or loading.folder
    is_on = setting(files.layers, "memory.enableManagedAutoMemory", True)
    off = "" if is_on else "automatic memory is switched off"
    named = probe.variable("QWEN_CODE_MEMORY_BASE_DIR") or probe.variable("QWEN_RUNTIME_DIR")
    base = probe.path(named) if named else loading.home
    add_memory(loading, base / "memories", loading.user, off)
    if probe.variable("QWEN_CODE_MEMORY_LOCAL") == "1":
        add_memory(loading, loading.folder / ".qwen/memory", loading.shared, off)
    else:
        add_memory(loading, base / "projects" / slug(project) / "memory", loading.private, off)
    if not setting(files.layers, "memory.enableTeamMemory", False):
        off = "team memory is switched off"
    add_memory(loading, project / ".qwen/team-memory", loading.owner_of(project), off or files.off)


def _shaped(text: str) -> str:
    return re.sub(r"(?s)<!--.*?-->", "", without_front_matter(text))


RULES = Rules(("QWEN.md", "$/QWEN.md"), load=_load, projects=projects_with_memory)
