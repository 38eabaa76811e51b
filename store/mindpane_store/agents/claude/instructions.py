"""What Claude Code loads: CLAUDE.md files from the top of the disk down, rules, and its memory."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from mindpane_store.agents.formats.project_memory import add_memory, projects_with_memory, slug
from mindpane_store.model.loading.entry import Owner, State
from mindpane_store.model.loading.imports import Imports, in_prose, without_comments
from mindpane_store.model.loading.loading import Loading
from mindpane_store.model.loading.probe import setting
from mindpane_store.model.loading.rules import (
    INSTRUCTIONS,
    RULE,
    Rules,
    for_paths,
)
from mindpane_store.model.loading.walk import patterns
from mindpane_store.text.parsing.front_matter import without_front_matter

_OWN = "CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"
_SHARED = "AGENTS.md", ".claude/AGENTS.md"
_NO_FILES, _NO_MEMORY = "CLAUDE_CODE_DISABLE_CLAUDE_MDS", "CLAUDE_CODE_DISABLE_AUTO_MEMORY"
_LONGEST_SLUG = 200


class _Start:
    def __init__(self, loading: Loading) -> None:
        self.loading, self.probe = loading, loading.probe
        project = loading.folder / ".claude"
        agent, users = loading.agent, loading.home / "settings.json"
        self.managed = Path(agent.managed.folder.locate())
        files = users, project / "settings.json", project / "settings.local.json"
        self.layers = self.probe.layers(agent, *files)
        self.own_layers = self.probe.layers(agent, users)  # No project can supply these.
        self.excludes = [p for one in self.layers for p in setting([one], "claudeMdExcludes", [])]

    def load(self) -> None:
        loading, folders = self.loading, self.loading.down_from()
        for home, why in ((self.managed, "set by your organisation"), (loading.home, "yours")):
            rules = home / ".claude/rules" if home is self.managed else home / "rules"
            self.add(home / "CLAUDE.md", loading.user, f"{why}, for every project")
            self.add_rules(rules, loading.user)
        found = (folder / name for folder in folders for name in _OWN)
        own = next((p for p in found if p.parent != loading.home and self.probe.is_file(p)), None)
        for folder in folders:
            self.add_folder(folder, own)
        shared = [] if self.why_not_shared(own) else ["AGENTS.md"]
        loading.below(["CLAUDE.md", "CLAUDE.local.md", *shared])
        self.add_memory()

    def add_folder(self, folder: Path, own: Path | None) -> None:
        loading, owner = self.loading, self.loading.owner_of(folder)
        why = loading.why_here(folder)
        root, main = loading.root(), loading.main_checkout()
        is_in_main = root and main and root.is_relative_to(main) and folder.is_relative_to(main)
        if root and is_in_main and not folder.is_relative_to(root):
            for name in (*_OWN[:2], *_SHARED):
                loading.skip(folder / name, owner, State.SHADOWED, "shadowed by this worktree's")
        else:
            for name in _OWN[:2]:
                self.add(folder / name, owner, why)
            self.add_rules(folder / ".claude/rules", owner)
            for name in _SHARED:
                if reason := self.why_not_shared(own):
                    loading.skip(folder / name, owner, State.SHADOWED, reason)
                else:
                    self.add(
                        folder / name, owner, why + ("" if own else ", as there is no CLAUDE.md")
                    )
        self.add(folder / "CLAUDE.local.md", owner, f"{why}, and for you alone")

    def why_not_shared(self, own: Path | None) -> str:
        if self.mode in ("claude-md", "managed-only"):
            return f"instructionFiles is {self.mode}"
        return f"shadowed by {own.name}" if own and self.mode != "claude-md-and-agents-md" else ""

    @property
    def mode(self) -> str:
        names = (f"pluginConfigs.{p}agents-md@builtin" for p in ("cc-plugin-", ""))
        modes = (setting(self.own_layers, f"{n}.options.instructionFiles", "") for n in names)
        return next(filter(None, modes), "")

    def add_rules(self, folder: Path, owner: Owner) -> None:
        for path in self.probe.tree(folder):
            if path.resolve() != path and (refusal := self.refusal(owner, path.resolve())):
                self.loading.skip(path, owner, State.OFF, f"a link, but {refusal}", RULE)
            else:
                self.add(path, owner, "a rule for all files", RULE)

    def add(self, path: Path, owner: Owner, why: str, role: str = INSTRUCTIONS) -> None:
        if not self.probe.is_file(path):
            return
        if off := self.why_off(path):
            self.loading.skip(path, owner, State.OFF, off, role)
            return
        imports = Imports(in_prose, 4, partial(self.refusal, owner), sees_links=True)
        when = for_paths("paths") if role == RULE else None
        self.loading.add(path, owner, why, role, when=when, shape=_shaped, imports=imports)

    def why_off(self, path: Path) -> str:
        if self.probe.is_on(_NO_FILES):
            return f"{_NO_FILES} is set"
        if path.is_relative_to(self.managed):
            return ""
        if self.mode == "managed-only":
            return "instructionFiles is managed-only"
        is_excluded = self.excludes and patterns(self.excludes).match_file(path)
        return "claudeMdExcludes leaves it out" if is_excluded else ""

    def refusal(self, owner: Owner, path: Path) -> str:
        loading = self.loading
        if (off := self.why_off(path)) or owner is loading.user:
            return off
        if path.is_relative_to(loading.folder):
            return ""
        beside = (
            loading.home if self.probe.variable(loading.agent.home.variable) else self.probe.home
        )
        projects = setting([self.probe.settings(beside / ".claude.json")], "projects", {})
        project = projects.get(str(loading.main_checkout() or loading.folder))
        if setting([project], "hasClaudeMdExternalIncludesApproved", False):
            return ""
        return "it is outside this folder, and you have not approved such imports in Claude Code"

    def add_memory(self) -> None:
        is_on = self.probe.variable(_NO_MEMORY) or setting(self.layers, "autoMemoryEnabled", True)
        is_off = not is_on or any(map(self.probe.is_on, (_NO_MEMORY, _NO_FILES)))
        for folder, owner in self.memory_folders():
            off = "automatic memory is switched off" if is_off else ""
            add_memory(self.loading, folder, owner, off, _shaped)

    def memory_folders(self) -> Iterator[tuple[Path, Owner]]:
        loading, projects = self.loading, self.loading.home / "projects"
        if named := setting(self.layers, "autoMemoryDirectory", ""):
            is_users = named == setting(self.own_layers, "autoMemoryDirectory", "")
            yield self.probe.path(named), loading.user if is_users else loading.shared
        elif len(name := slug(loading.main_checkout() or loading.folder)) <= _LONGEST_SLUG:
            yield projects / name / "memory", loading.private
        else:  # Claude Code shortens a long slug and appends a hash.
            names = (n for n in self.probe.names(projects) if n.startswith(name[:_LONGEST_SLUG]))
            yield from ((projects / name / "memory", loading.private) for name in names)


def _shaped(text: str) -> str:
    return without_comments(without_front_matter(text))


RULES = Rules(
    ("CLAUDE.md", "$/CLAUDE.md"),
    load=lambda loading: _Start(loading).load(),
    projects=projects_with_memory,
)
