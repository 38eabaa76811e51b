"""List a project's instruction files by working out what each agent would load there."""

import sys
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from mindpane_store import system
from mindpane_store.agents.formats import project_memory
from mindpane_store.agents.registry import agents, with_instructions
from mindpane_store.files.workspace import Workspace
from mindpane_store.model.agent import Agent
from mindpane_store.model.extensions.extension import PLUGIN
from mindpane_store.model.identity import Home
from mindpane_store.model.loading.entry import PROJECT, USER, LoadedFile, Owner, State
from mindpane_store.model.loading.loading import Loading
from mindpane_store.model.loading.probe import Probe
from mindpane_store.model.loading.rules import MEMORY, WHEN_RECALLED, FileRule, Rules, skills
from mindpane_store.model.sessions.summary import OWN_SOURCE
from mindpane_store.steering.instructions.file import InstructionFile
from mindpane_store.text.size import estimate_tokens

UNREAD = State.SHADOWED, State.OFF, State.TOO_DEEP
_OWN_RULES = Rules(
    ("", ""),
    (
        *(FileRule("$/SOUL.md|$/soul.md"), FileRule(".polpo/system-context.md")),
        *(FileRule(".polpo/memory.md", MEMORY), FileRule(".polpo/memory/*.md", MEMORY)),
        FileRule("$/memory/topics/*.md", MEMORY, WHEN_RECALLED),
        FileRule("$/memory/daily/*.md", MEMORY, WHEN_RECALLED),
        *skills("$/skills"),
    ),
)


def loadings(
    workspace: Workspace,
    project: Path | None,
    nested: Sequence[str],
    probe: Probe,
    *,
    with_users: bool = False,
) -> Iterator[tuple[str, Loading]]:
    """Yield each agent's loading at the project's top, and in subfolders where it loads more.

    With no project, only the user's own files are included.
    """
    in_project = [PROJECT, USER] if with_users else [PROJECT]
    top, scopes = (project, in_project) if project else (probe.home, [USER])
    below = [Path(name) for name in nested]
    # Installing a plugin changes one of these, and the cached list of files must then be rebuilt.
    probe.variable("PYTHONPATH")
    for packages in (path for path in sys.path if path.endswith("-packages")):
        probe.depend_on(Path(packages))
    ours = Agent(OWN_SOURCE, "mindpane", Home(str(workspace.data_dir)), instructions=_OWN_RULES)
    for agent in (ours, *with_instructions().values()):
        kind, rules = agent.kind, agent.rules
        first = Loading(agent, rules, top, top, probe, workspace.approvals, below, scopes)
        for one in agent.finder(first).find() if agent.extensions else ():
            is_text = one.kind != PLUGIN and not (one.is_inline or one.is_parked)
            if is_text and not one.plugin:
                owner = first.shared if one.scope == PROJECT else Owner(one.scope)
                first.add(one.path, owner, "", one.kind, when=WHEN_RECALLED)
        yield kind, first
        for folder in sorted(first.starts) if rules.load else ():
            rules = rules._replace(places=())
            yield kind, Loading(agent, rules, folder, top, probe, workspace.approvals, (), scopes)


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
    """Map each project for which an agent keeps memory to that agent. No log is opened."""
    known = with_instructions().values()
    return {str(p): a.kind for a in known for p in a.rules.projects(probe, probe.home_of(a))}


def stray_memory(workspace: Workspace, probe: Probe) -> list[InstructionFile]:
    """List the memory that agents keep in `projects/*/memory`, even of projects that are gone."""
    found = []
    for kind, agent in with_instructions().items():
        if agent.rules.projects is not project_memory.projects_with_memory:
            continue
        rules = agent.rules._replace(load=None, places=())
        loading = Loading(agent, rules, probe.home, probe.home, probe, workspace.approvals)
        for name in sorted(probe.names(loading.home / "projects")):
            folder = loading.home / "projects" / name / "memory"
            project_memory.add_memory(loading, folder, loading.private)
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
        _agents_md_owner(by_kind) or kind if entry.path.name.startswith("AGENTS") else kind,
    )


def _agents_md_owner(readers: Collection[str]) -> str | None:
    """Return the first agent whose own file is AGENTS.md, if it is among a file's readers."""
    first = next(a.kind for a in agents() if a.instructions and a.rules.remembers[0] == "AGENTS.md")
    return first if first in readers else None
