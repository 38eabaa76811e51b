"""What ties Gemini CLI to a folder: `projects.json`, which names `tmp/<name>/`, and its trust."""

import os
import re
from collections.abc import Iterator, Sequence
from hashlib import sha256
from pathlib import Path

from mindpane_store.agents.formats.project_folders import names_in
from mindpane_store.files import disk
from mindpane_store.files.change import Edit
from mindpane_store.files.project_roots import ProjectFolders
from mindpane_store.model.mcp.dialect import settings_in
from mindpane_store.model.projects.addresses import record_in
from mindpane_store.model.projects.arrival import Arrival
from mindpane_store.model.projects.binding import Binding
from mindpane_store.model.projects.item import (
    ID,
    MEMORY,
    MEMORY_FILE,
    NAME,
    PART,
    SESSION,
    Item,
    files_in,
)
from mindpane_store.model.projects.relocation import Relocation
from mindpane_store.text.parsing.config_document import within

CONFIGS = (
    "settings.json",
    "trustedFolders.json",
    "trusted_hooks.json",
    "extensions/extension-enablement.json",
)
_REGISTRY, _MARKER, _PROMPTS = "projects.json", ".project_root", "logs.json"
_PARENTS = "tmp", "history"


class GeminiBinding(Binding):
    configs = _REGISTRY, *CONFIGS
    project_configs = (".gemini/settings.json",)
    travelling = {
        SESSION: rf"chats/session-{NAME}\.jsonl?",
        MEMORY: MEMORY_FILE,
        PART: rf"chats/(?P<id>{ID})/{NAME}\.jsonl?",
    }
    ids = ("sessionId",), ("$set", "sessionId")
    # It would let a resumed session work in these folders too.
    approvals = {("directories",): [], ("$set", "directories"): []}

    def move_sessions(self, plan: Relocation) -> bool:
        for home in self.homes:
            names = _names(home)
            for folder in sorted(filter(plan.holds, {plan.old, *names})):
                new = plan.moved(folder)
                for top in (home, self.copies) if home == self.homes[0] else (home,):
                    # Gemini CLI adopts a folder that an older version named by the path's hash.
                    merge_folders(plan, top, hashed(folder), hashed(new))
                    if folder in names and new in names:
                        merge_folders(plan, top, names[folder], names[new])
                for parent in _PARENTS if folder in names and new not in names else ():
                    marker = home / parent / names[folder] / _MARKER
                    if old := disk.read_bytes(marker):
                        plan.splice(marker, [(0, old, os.fsencode(new))])
        return True

    def items(self, folders: ProjectFolders, homes: Sequence[Path]) -> Iterator[Item]:
        for home in homes:
            for folder, name in _names(self.homes[0] if home == self.copies else home).items():
                for directory in (home / "tmp" / name, home / "tmp" / hashed(folder)):
                    for part in ("chats", "memory") if folder in folders else ():
                        found = files_in(folder, directory / part, directory)
                        # A log in the old form stays beside the one that replaced it.
                        yield from (i for i in found if not os.path.exists(f"{i.path}l"))

    def directory_for(self, folder: str, plan: Arrival) -> Path:
        """Return the folder's directory. If it has none, plan to register one."""
        root, registry = self.homes[0] / "tmp", self.homes[0] / _REGISTRY
        if name := _names(self.homes[0]).get(folder):
            return root / name
        stem = re.sub(r"[^a-z0-9]+", "-", os.path.basename(folder).lower()).strip("-") or "project"
        marker = root / (name := f"{stem}-{hashed(folder)[:8]}") / _MARKER
        if all(edit.path != marker for edit in plan.edits):

            def register(settings: dict[str, object]) -> None:
                within(settings, ("projects",), registry, make=True).setdefault(folder, name)

            plan.edits.append(Edit(marker, lambda old: old or os.fsencode(folder)))
            plan.edits.append(Edit.of_settings(registry, register))
        return root / name

    def session_of(self, item: Item) -> str:
        if self.kind_of(item.name) != SESSION:
            return super().session_of(item)
        named = str(record_in(next(item.lines(), b"")).get("sessionId"))
        is_sound = re.fullmatch(ID, named) and named[:8] in item.name
        return named if is_sound else Path(item.name).stem

    def renamed(self, name: str, old: str, new: str) -> str:
        """A session's file has only the start of its id."""
        return name.replace(old, new) if old in name else name.replace(old[:8], new[:8])


def _names(home: Path) -> dict[str, str]:
    """Return the name of each project's folder, from the registry or else from its marker."""
    markers = ((name, home / "tmp" / name / _MARKER) for name in names_in(home / "tmp"))
    marked = {os.fsdecode(disk.read_bytes(marker) or b"").strip(): n for n, marker in markers}
    listed = settings_in(home / _REGISTRY, "projects")
    return {path: Path(str(name)).name for path, name in (marked | listed).items() if path}


def hashed(folder: str) -> str:
    return sha256(os.fsencode(folder)).hexdigest()


def merge_folders(plan: Relocation, home: Path, old: str, new: str) -> None:
    """Move a project's scratch files and checkpoints, joining two histories of prompts."""
    for root in (home / parent for parent in _PARENTS):
        ours, theirs = (disk.read_bytes(root / name / _PROMPTS) for name in (new, old))
        stays = [_MARKER] if (root / old / _MARKER).exists() else []
        if ours and theirs and ours.rstrip().endswith(b"]"):
            stays.append(_PROMPTS)
            if (entries := theirs.strip()[1:-1].strip()) not in ours:
                comma = b"," if ours.strip()[1:-1].strip() else b" "
                plan.splice(
                    root / new / _PROMPTS, [(ours.rfind(b"]"), b"]", comma + entries + b"]")]
                )
        if root.name == "tmp" or not (root / new / ".git").exists():  # Repositories do not merge.
            plan.merge(root / old, root / new, root, skip=stays)
