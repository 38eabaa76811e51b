"""The tools that mindpane itself offers a model."""

import asyncio
from collections.abc import Awaitable, Callable
from difflib import unified_diff

from mindpane_agent.tools.propose_task import propose_task_tool
from mindpane_agent.tools.reading import read_memory, search_shared
from mindpane_agent.tools.skills import enabled_skills, load_skill
from mindpane_agent.tools.tool import Arguments, Tool, text_parameters
from mindpane_store import InvalidValueError, Store, StoreError
from mindpane_store.files.text_file import with_line
from mindpane_store.text.quoting import json_line

_SEARCH_RESULTS = 8


def own_tools(store: Store, *, worker: bool = False) -> list[Tool]:
    """Return mindpane's tools. A worker gets none for the standing instructions or the schedule."""

    def append_memory(arguments: Arguments) -> str:
        store.memory.append(_text(arguments, "text"))
        return "Added to the project memory."

    def append_context(arguments: Arguments) -> str:
        store.context.append(_text(arguments, "text"))
        return "Added to the standing instructions."

    def context_diff(arguments: Arguments) -> str:
        old, name = store.context.read(), store.context.path.name
        new = with_line(old, _text(arguments, "text").strip())
        return "\n".join(unified_diff(old.splitlines(), new.splitlines(), name, name, lineterm=""))

    def search(arguments: Arguments) -> str:
        query = _text(arguments, "query")
        return json_line(search_shared(store, query, _SEARCH_RESULTS, personal=not worker))

    tools = [
        Tool(
            "search",
            "Search the user's past sessions, notes and project memory.",
            text_parameters(query="Words to look for"),
            _in_thread(search),
            read_only=True,
        ),
        Tool(
            "read_project_memory",
            "Read all of this project's memory.",
            text_parameters(),
            _in_thread(lambda _: read_memory(store) or "The project has no memory yet."),
            read_only=True,
        ),
        Tool(
            "append_project_memory",
            "Add one lasting fact about this project to its memory.",
            text_parameters(text="The fact, in a sentence"),
            _in_thread(append_memory),
        ),
    ]
    if not worker:
        description = "Add a standing instruction that the user wants followed from now on."
        parameters = text_parameters(text="The instruction, in a sentence")
        run = _in_thread(append_context)
        tools.append(
            Tool("append_system_context", description, parameters, run, preview=context_diff)
        )
        tools.append(propose_task_tool(store))
    if _has_skills(store):
        run = _in_thread(lambda arguments: load_skill(store, _text(arguments, "name")))
        parameters = text_parameters(name="The skill's name")
        tools.append(
            Tool("load_skill", "Get a skill's instructions.", parameters, run, read_only=True)
        )
    return tools


def _has_skills(store: Store) -> bool:
    try:
        return bool(enabled_skills(store))
    except StoreError:
        return False  # The prompt reports it.


def _text(arguments: Arguments, name: str) -> str:
    value = arguments.get(name)
    if not isinstance(value, str) or not value.strip():
        raise InvalidValueError(f"the argument {name!r} is missing", "Give it as a string.")
    return value


def _in_thread(work: Callable[[Arguments], str]) -> Callable[[Arguments], Awaitable[str]]:
    return lambda arguments: asyncio.to_thread(work, arguments)
