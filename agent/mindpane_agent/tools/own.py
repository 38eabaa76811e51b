"""The tools that mindpane itself offers a model."""

import asyncio
from collections.abc import Awaitable, Callable
from difflib import unified_diff
from typing import Any

from mindpane_agent.tools.reading import read_memory, search_shared
from mindpane_agent.tools.skills import enabled_skills, load_skill
from mindpane_agent.tools.tool import Arguments, Tool, text_parameters
from mindpane_store import InvalidValueError, Store, StoreError
from mindpane_store.files.text_file import with_line
from mindpane_store.state.config.known_settings import BACKGROUND
from mindpane_store.state.schedule.task import Task
from mindpane_store.text.parsing.times import future_time
from mindpane_store.text.quoting import json_line
from mindpane_store.text.unicode import as_text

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
        tools.append(_propose_task_tool(store))
    if _has_skills(store):
        run = _in_thread(lambda arguments: load_skill(store, _text(arguments, "name")))
        parameters = text_parameters(name="The skill's name")
        tools.append(
            Tool("load_skill", "Get a skill's instructions.", parameters, run, read_only=True)
        )
    return tools


def _propose_task_tool(store: Store) -> Tool:
    """Return the tool with which the assistant proposes a task. The user approves each one."""

    def preview(arguments: Arguments) -> str:
        store.scheduler.check(task := Task(**_task_fields(store, arguments)))
        timing = task.timing_lines(store.now(), store.scheduler.zone())
        return "\n".join([task.title, *timing, f"Project: {store.project_dir}", "", task.prompt])

    def add(arguments: Arguments) -> str:
        task = store.scheduler.add(**_task_fields(store, arguments))
        added = f"The user approved task {task.id}. {task.words(store.scheduler.zone())}."
        if store.settings.value(BACKGROUND):
            return added
        return f"{added} mindpane will not run it while background.enabled is false."

    parameters = text_parameters(
        description="A short title",
        prompt="Complete instructions for an agent that has not seen this chat",
        cron="To repeat: five cron fields" + (", in UTC" if store.conventions.uses_utc else ""),
        run_at="To run once: 'YYYY-MM-DD HH:MM', 'tomorrow 09:00' or 'in 20 minutes'",
    )
    return Tool(
        "propose_task",
        "Propose a scheduled task for the user to approve. Give cron or run_at, not both.",
        parameters | {"required": ["description", "prompt"]},
        lambda arguments: asyncio.to_thread(add, arguments),
        preview=preview,
    )


def _task_fields(store: Store, arguments: Arguments) -> dict[str, Any]:
    description, prompt, cron, at = (
        as_text(arguments.get(name)).strip() for name in ("description", "prompt", "cron", "run_at")
    )
    run_at = future_time(at, store.now(), store.scheduler.zone()) if at else None
    return {"description": description, "prompt": prompt, "cron": cron, "run_at": run_at}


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
