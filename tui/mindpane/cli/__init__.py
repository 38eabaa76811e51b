"""The command line. Each command's module is imported only when that command runs."""

import os
from importlib import import_module

import click

from mindpane.cli.base import Group, fail
from mindpane_store import StoreError
from mindpane_store.system import complete_path

# The help's headings. Under each are modules of this package, with the commands that they define.
_SECTIONS = {
    "What agents did": {
        "sessions": "sessions",
        "search": "search recall",
        "instructions": "blame",
        "usage": "usage",
        "sources": "sources",
        "projects": "projects",
    },
    "What agents are told": {
        "memory": "memory context trust",
        "rules": "rules",
        "extensions": "extensions",
        "mcp": "mcp",
        "connect": "connect disconnect",
        "brief": "brief",
    },
    "Safety and repair": {
        "history": "history undo trash",
        "secrets": "secrets erase",
        "backup": "backup",
        "doctor": "doctor migrate",
        "status": "status",
    },
    "mindpane's own assistant": {
        "chat": "ask prompt tools",
        "profile": "profile",
        "proactive": "proactive",
        "schedule": "schedule",
        "background": "tick daemon",
    },
    "The app and its data": {
        "app": "resume demo",
        "serve": "serve",
        "settings": "settings",
        "kv": "kv",
        "state": "state",
        "completion": "completion",
    },
}
_MODULES = {
    name: module
    for modules in _SECTIONS.values()
    for module, names in modules.items()
    for name in names.split()
}


class _Root(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = _MODULES.get(cmd_name)
        return getattr(import_module(f"{__name__}.{module}"), cmd_name) if module else None

    def sections(self, context: click.Context) -> dict[str, list[str]]:
        return {title: " ".join(modules.values()).split() for title, modules in _SECTIONS.items()}


@click.group(
    "mindpane",
    cls=_Root,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="mindpane", message="%(prog)s %(version)s")
@click.pass_context
def root(context: click.Context) -> None:
    """See, search and edit all that your coding agents know. With no command, open the app."""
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
