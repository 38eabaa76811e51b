"""What opencode loads: the user's file, the project's files, and those that its config names."""

from pathlib import Path

from mindpane_store.errors import StoreError
from mindpane_store.model.loading.entry import Owner, State
from mindpane_store.model.loading.loading import Loading
from mindpane_store.model.loading.probe import setting
from mindpane_store.model.loading.rules import RULE, Rules
from mindpane_store.text.parsing.json_parse import loads

_CONFIGS = "opencode.json", "opencode.jsonc"


def _load(loading: Loading) -> None:
    probe = loading.probe
    claude = not any(probe.is_on(f"OPENCODE_DISABLE_CLAUDE_CODE{e}") for e in ("", "_PROMPT"))
    named = probe.variable("OPENCODE_CONFIG_DIR")
    own = [(probe.path(named) if named else loading.home) / "AGENTS.md"]
    borrowed = [probe.home / ".claude/CLAUDE.md"] if claude else []
    if path := loading.first(own + borrowed, loading.user):
        loading.add(path, loading.user, "yours, for every project", again=True)
    is_off = probe.is_on("OPENCODE_DISABLE_PROJECT_CONFIG")
    folders = [] if is_off else loading.down_from(loading.root())[::-1]
    names, winner = ["AGENTS.md", *(["CLAUDE.md"] if claude else []), "CONTEXT.md"], ""
    for name in names:
        found = [folder for folder in folders if probe.is_file(folder / name)]
        for folder in found:
            owner = loading.owner_of(folder)
            if winner:
                loading.skip(folder / name, owner, State.SHADOWED, f"shadowed by {winner}")
            else:
                loading.add(folder / name, owner, loading.why_here(folder), again=True)
        winner = winner or (name if found else "")
    for pattern, owner in _configured(loading, folders).items():
        is_rooted = pattern.startswith(("/", "~/"))
        for base in [Path("/")] if is_rooted else folders:
            for path in probe.glob(base, str(probe.path(pattern))[1:] if is_rooted else pattern):
                if all(entry[:2] != (path, State.LOADED) for entry in loading.entries):
                    whose = owner if is_rooted else loading.owner_of(base)
                    loading.add(path, whose, "named by `instructions`", RULE, again=True)
    loading.below(names)


def _configured(loading: Loading, folders: list[Path]) -> dict[str, Owner]:
    """Return the `instructions` patterns of all config files, in the order of reading."""
    probe, user, shared = loading.probe, loading.user, loading.shared
    layers = [probe.settings(loading.home / name) for name in ("config.json", *_CONFIGS)]
    found = dict.fromkeys(setting(layers, "instructions", []), user)
    named = probe.variable("OPENCODE_CONFIG")
    files = [(probe.path(named), user)] if named else []
    files += ((folder / name, shared) for folder in folders[::-1] for name in _CONFIGS)
    files += ((folder / ".opencode" / name, shared) for folder in folders for name in _CONFIGS)
    files += ((path, user) for path in probe.managed(loading.agent)[1])
    configs = [(probe.settings(path), owner) for path, owner in files]
    try:
        configs.append((loads(probe.variable("OPENCODE_CONFIG_CONTENT").encode() or b"{}"), user))
    except (StoreError, UnicodeError):
        configs.append(({}, user))
    for config, owner in configs:
        for pattern in setting([config], "instructions", []):
            found.setdefault(pattern, owner)
    return {pattern: owner for pattern, owner in found.items() if "://" not in pattern}


RULES = Rules(("AGENTS.md", "$/AGENTS.md"), load=_load)
