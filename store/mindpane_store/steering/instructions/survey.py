"""Start every agent in a project, on paper, and list the files that they meet."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from mindpane_store import system
from mindpane_store.files.workspace import Workspace
from mindpane_store.model.loading.entry import PROJECT, USER, LoadedFile, State
from mindpane_store.model.loading.loading import Loading
from mindpane_store.model.loading.probe import Probe
from mindpane_store.model.loading.project_memory import add_memory
from mindpane_store.model.sessions.summary import OWN_SOURCE
from mindpane_store.steering.instructions.agents import READERS, own_rules, rules_of
from mindpane_store.steering.instructions.file import InstructionFile
from mindpane_store.text.size import estimate_tokens

UNREAD = State.SHADOWED, State.OFF, State.TOO_DEEP


def loadings(
    workspace: Workspace,
    project: Path | None,
    nested: Sequence[str],
    probe: Probe,
    *,
    with_users: bool = False,
) -> Iterator[tuple[str, Loading]]:
    """At the top, and wherever a start would load more. With no project, the user's own files."""
    top, scopes = (project, [PROJECT, *[USER] * with_users]) if project else (probe.home, [USER])
    below = [Path(name) for name in nested]
    for kind in (OWN_SOURCE, *READERS):
        rules = own_rules(workspace.data_dir) if kind == OWN_SOURCE else rules_of(kind)
        yield kind, (first := Loading(rules, top, top, probe, workspace.approvals, below, scopes))
        for folder in sorted(first.starts) if rules.load else ():
            rules = rules._replace(places=())
            yield kind, Loading(rules, folder, top, probe, workspace.approvals, (), scopes)


def survey(
    workspace: Workspace, project: Path | None, nested: Sequence[str], probe: Probe
) -> list[InstructionFile]:
    met: dict[Path, dict[str, LoadedFile]] = {}
    for kind, loading in loadings(workspace, project, nested, probe):
        # A start in the folder itself shows whether a file there is shadowed.
        met_here = {system.as_stored(e.path): e for e in sorted(loading.entries, key=_is_read)}
        for path, entry in met_here.items():
            known = met.setdefault(path, {}).get(kind)
            if (
                not known
                or _is_read(entry)
                or (known.state is State.ON_DEMAND and loading.folder == path.parent)
            ):
                met[path][kind] = entry
    return [_file(by_kind, project, probe) for by_kind in met.values() if _is_there(by_kind)]


def projects_with_memory(probe: Probe) -> dict[str, str]:
    """The agents' own records of where they have worked. No log is opened."""
    known = ((kind, rules_of(kind)) for kind in READERS)
    return {str(p): kind for kind, rules in known for p in rules.projects(probe, rules.home(probe))}


def stray_memory(workspace: Workspace, probe: Probe) -> list[InstructionFile]:
    """What Claude Code and Qwen Code remember of any project, even of one that is gone."""
    found = []
    for kind in ("claude", "qwen"):
        rules = rules_of(kind)._replace(load=None, places=())
        loading = Loading(rules, probe.home, probe.home, probe, workspace.approvals)
        for name in sorted(probe.names(loading.home / "projects")):
            add_memory(loading, loading.home / "projects" / name / "memory", loading.private)
        found += [_file({kind: entry}, None, probe) for entry in loading.entries]
    return found


def _is_read(entry: LoadedFile) -> bool:
    return entry.state not in UNREAD


def _is_there(by_kind: dict[str, LoadedFile]) -> bool:
    return any(entry.state is not State.BROKEN for entry in by_kind.values())


def _file(by_kind: dict[str, LoadedFile], project: Path | None, probe: Probe) -> InstructionFile:
    kind, entry = next(iter(by_kind.items()))
    trust = next((one.trust for one in by_kind.values() if one.trust), None)
    return InstructionFile(
        str(system.as_stored(entry.path)),
        [name for name, one in by_kind.items() if _is_read(one)],
        entry.owner.scope,
        entry.role,
        str(project) if project else None,
        0 if trust else estimate_tokens(probe.text(entry.path)),
        system.real_path(entry.path),
        trust,
        "codex" if "codex" in by_kind and entry.path.name.startswith("AGENTS") else kind,
    )
