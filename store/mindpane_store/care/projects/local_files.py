"""The instruction files and MCP servers of a project that git does not carry."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from mindpane_store.activity.git import git
from mindpane_store.agents.registry import with_instructions, with_mcp
from mindpane_store.care.projects.archive import Server
from mindpane_store.errors import StoreError
from mindpane_store.files.locations import PROJECT_STATE
from mindpane_store.files.moves import rebased_mentions
from mindpane_store.model.loading.rules import INSTRUCTIONS, RULE
from mindpane_store.model.mcp.dialect import LOCAL, PROJECT, Config
from mindpane_store.model.mcp.tool_limits import strings_at
from mindpane_store.model.projects.arrival import Arrival
from mindpane_store.model.projects.item import NAME
from mindpane_store.state.mcp.servers import complete_server
from mindpane_store.steering.mcp.definitions import Definition
from mindpane_store.steering.mcp.servers import AgentServers
from mindpane_store.steering.mcp.translation import DENY_LISTS
from mindpane_store.steering.mcp.withholding import withhold
from mindpane_store.text.keys import in_texts

_FIELDS = {"type", "description", "tools", "command", "args", "env", "cwd", "url", "headers"}
_TOOLS_FOLDER = r"\.(?!git/|env)[a-z]+/"


def is_instruction_file(name: str) -> bool:
    """Return True for a path in a project that agents read as text, and from which none runs."""
    if not re.fullmatch(rf"(?:{NAME}/)*(?:{_TOOLS_FOLDER}(?:{NAME}/)*)?\.?{NAME}", name):
        return False
    known = [agent.rules for agent in with_instructions().values()]
    stems = "|".join(
        re.escape(Path(rules.remembers[0]).stem) for rules in known if "/" not in rules.remembers[0]
    )
    own = rf"(?:{NAME}/)*(?:{_TOOLS_FOLDER})?(?:{stems})(?:\.local|\.override)?\.md"
    rule = rf"(?:{NAME}/)*{_TOOLS_FOLDER}rules/.*\.mdc?"
    places = (
        place for rules in known for place in rules.places if place.role in (INSTRUCTIONS, RULE)
    )
    patterns = (pattern for place in places for pattern in place.pattern.split("|"))
    return bool(
        re.fullmatch(f"{own}|{rule}", name)
        or name == f"{PROJECT_STATE}/memory.md"
        or any(
            name == p or (p[0] == "." and name.endswith(".md") and fnmatchcase(name, p))
            for p in patterns
        )
    )


def is_tracked(project: str, path: Path) -> bool:
    return bool(git(project, "ls-files", "--", str(path)))


def has_no_link(path: Path) -> bool:
    return os.path.realpath(path) == str(path)


def local_servers(servers: AgentServers, project: str, notes: list[str]) -> Iterator[Server]:
    """Yield the project's untracked definitions, with a variable in place of each possible key."""
    for kind in with_mcp():
        for found in servers.of(kind, lambda problem: notes.append(str(problem)), borrowed=False):
            config = found.parked_from or found.config
            is_own = config.is_local or (config.project and not is_tracked(project, config.path))
            if is_own and not found.problem:
                server, withheld = withhold(found.server)
                if withheld:
                    names = ", ".join(value.variable for value in withheld)
                    notes.append(f"the server {server.name} goes without its values; set {names}")
                denied = [tool for key in DENY_LISTS for tool in strings_at(found.raw, key)]
                fields = server.model_dump(include=_FIELDS)
                yield Server(agent=kind, name=server.name, fields=fields, denied_tools=denied)


def plan_server(servers: AgentServers, server: Server, plan: Arrival, archive: Path) -> None:
    """Add a definition, switched off, unless its agent has one of that name."""
    try:
        dialect = servers.dialect(server.agent)
        name = dialect.accepted_name(server.name)
        if any(name.lower() == found.server.name.lower() for found in servers.of(server.agent)):
            return
        # Other agents read some of a project's configs too, and would not see the switch.
        scope = LOCAL if any(config.is_local for config in dialect.configs()) else PROJECT
        if is_tracked(plan.project, path := servers.place(dialect, scope).path):
            raise StoreError("is tracked by git", path=path)
        fields = {key: value for key, value in server.fields.items() if key in _FIELDS}
        fields = in_texts(fields, lambda text: rebased_mentions(text, plan.origin, plan.project))
        off = complete_server(name, fields | {"enabled": False})
        raw = {next(iter(DENY_LISTS)): server.denied_tools} if server.denied_tools else {}
        source = Definition(Config(server.agent, archive, dialect.project), off, raw)
        plan.edits += servers.copy(source, server.agent, scope).edits
    except StoreError as problem:
        plan.notes.append(f"the server {server.name!r} is left out: {problem}")
        return
    enable = f"mindpane mcp enable {name} --in {server.agent}"
    plan.notes.append(f"the server {name!r} is switched off. Check it, and then run `{enable}`")
