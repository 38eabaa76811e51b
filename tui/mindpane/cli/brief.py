"""`mindpane brief`, which another agent's session-start hook runs."""

import json
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from mindpane.cli.base import command, global_option
from mindpane.cli.printing import note, say, say_json
from mindpane.presentation.sanitize import sanitize
from mindpane_store import Store
from mindpane_store.agents.registry import require_mcp

_LONGEST_SECONDS, _BUDGET = 4, 2000


@command()
@click.option("--budget", type=int, default=_BUDGET, metavar="CHARS", help="By default 2,000.")
@click.option("--for", "kind", metavar="KIND", help="Print it as that agent's hook must.")
def brief(budget: int, kind: str | None) -> None:
    """Print this project's memory, and what the last shared sessions here did and left open.

    It never holds up an agent's start: on any fault it prints nothing and exits with 0.
    """
    with _no_faults():
        text = brief_or_nothing(kind, budget)
        if global_option("json"):
            say_json({"text": text})
        elif text:
            output = require_mcp(kind).dialect_in(Path()).hook_output(text) if kind else text
            say(output if isinstance(output, str) else json.dumps(output))
        elif not kind and sys.stderr.isatty():
            note(
                "No note or shared session of this project was found. See `mindpane sources share`."
            )


def brief_or_nothing(kind: str | None, budget: int = _BUDGET) -> str:
    data_dir, project, made = global_option("data_dir"), global_option("project"), list[str]()

    def make() -> None:
        with _no_faults():
            named = os.environ.get(require_mcp(kind).dialect.project_variable) if kind else None
            store = Store(data_dir, project or named, on_warning=lambda problem: None)
            made.append(sanitize(store.brief(budget, kind)))

    worker = threading.Thread(target=make, daemon=True)
    worker.start()
    worker.join(_LONGEST_SECONDS)
    return "".join(made)


@contextmanager
def _no_faults() -> Iterator[None]:
    try:
        yield
    except Exception:
        if os.environ.get("MINDPANE_DEBUG"):
            raise
