"""What ties Gemini CLI to a folder: `projects.json`, which names `tmp/<name>/`, and its trust."""

import os
from hashlib import sha256
from pathlib import Path

from mindpane_store.agents.formats.project_folders import names_in
from mindpane_store.files import disk
from mindpane_store.model.mcp.dialect import settings_in
from mindpane_store.model.projects.binding import Binding
from mindpane_store.model.projects.relocation import Relocation

TRUST = "trustedFolders.json", "trusted_hooks.json", "extensions/extension-enablement.json"
_REGISTRY, _MARKER, _PROMPTS = "projects.json", ".project_root", "logs.json"
_PARENTS = "tmp", "history"


class GeminiBinding(Binding):
    configs = _REGISTRY, *TRUST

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
