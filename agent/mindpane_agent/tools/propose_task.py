"""The tool with which the assistant proposes a task. The user approves each one."""

import asyncio
from typing import Any

from mindpane_agent.tools.tool import Arguments, Tool, text_parameters
from mindpane_store import Store
from mindpane_store.state.config.known_settings import BACKGROUND
from mindpane_store.state.schedule.task import Task
from mindpane_store.text.parsing.times import future_time
from mindpane_store.text.unicode import as_text


def propose_task_tool(store: Store) -> Tool:
    def preview(arguments: Arguments) -> str:
        store.scheduler.check(task := Task(**_fields(store, arguments)))
        timing = task.timing_lines(store.now(), store.scheduler.zone())
        return "\n".join([task.title, *timing, f"Project: {store.project_dir}", "", task.prompt])

    def add(arguments: Arguments) -> str:
        task = store.scheduler.add(**_fields(store, arguments))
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


def _fields(store: Store, arguments: Arguments) -> dict[str, Any]:
    description, prompt, cron, at = (
        as_text(arguments.get(name)).strip() for name in ("description", "prompt", "cron", "run_at")
    )
    run_at = future_time(at, store.now(), store.scheduler.zone()) if at else None
    return {"description": description, "prompt": prompt, "cron": cron, "run_at": run_at}
