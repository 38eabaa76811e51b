"""The command line. Each command's module is imported only when that command runs."""

import os
from importlib import import_module

import click

from mindpane.cli.base import Group, fail
from mindpane_store import StoreError
from mindpane_store.system import complete_path

# A command's name, and the module of this package in which an object of that name defines it.
COMMANDS = {
    "resume": "app",
    "demo": "app",
    "ask": "chat",
    "prompt": "chat",
    "tools": "chat",
    "sessions": "sessions",
    "search": "search",
    "recall": "search",
    "usage": "usage",
    "sources": "sources",
    "memory": "memory",
    "context": "memory",
    "blame": "instructions",
    "rules": "rules",
    "projects": "projects",
    "trust": "memory",
    "profile": "profile",
    "proactive": "proactive",
    "schedule": "schedule",
    "extensions": "extensions",
    "mcp": "mcp",
    "connect": "connect",
    "disconnect": "connect",
    "brief": "brief",
    "settings": "settings",
    "kv": "kv",
    "state": "state",
    "history": "history",
    "undo": "history",
    "trash": "history",
    "secrets": "secrets",
    "erase": "secrets",
    "backup": "backup",
    "migrate": "doctor",
    "doctor": "doctor",
    "status": "status",
    "tick": "background",
    "daemon": "background",
    "serve": "serve",
    "completion": "completion",
}


class _Root(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(
            import_module(f"{__name__}.{COMMANDS[cmd_name]}"), cmd_name
        )
        return command


@click.group(
    "mindpane",
    cls=_Root,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="mindpane", message="%(prog)s %(version)s")
@click.pass_context
def root(context: click.Context) -> None:
    """A terminal home for an AI agent's state. With no command, it opens the app."""
    if context.invoked_subcommand is None:
        from mindpane.cli.app import open_app

        open_app()


def main() -> None:
    complete_path()
    try:
        root(prog_name="mindpane")
    except StoreError as error:
        fail(str(error))
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        fail(f"{place}{error.strerror or error}. Check the path, its permissions and the disk.")
    except Exception as error:
        if os.environ.get("MINDPANE_DEBUG"):
            raise
        fail(f"unexpected {type(error).__name__}: {error}. Set MINDPANE_DEBUG=1 to see where.")
