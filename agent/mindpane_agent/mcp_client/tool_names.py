"""Names under which servers' tools are offered to a model."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence

OWN_NAMES = frozenset(
    {
        "append_project_memory",
        "append_system_context",
        "load_skill",
        "propose_task",
        "read_project_memory",
        "search",
    }
)
_LONGEST = 64


def model_names(tools: Sequence[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """Give each (server, tool) a valid, unique name. Only a clash adds the server's name."""
    wanted = Counter(_valid(tool) for _, tool in tools)
    plain = {name for name, count in wanted.items() if count == 1} - OWN_NAMES
    names, taken = {}, plain | OWN_NAMES
    for server, tool in tools:
        name = _valid(tool)
        if name not in plain:
            name = _valid(f"{server}__{tool}")
            while name in taken:
                digest = hashlib.sha256(ascii((server, tool, name)).encode()).hexdigest()[:8]
                name = f"{name[: _LONGEST - 9]}_{digest}"
            taken.add(name)
        names[server, tool] = name
    return names


def _valid(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:_LONGEST] or "tool"
