"""Commands that open the app."""

import sys

import click

from mindpane.cli.base import command, global_option, open_store
from mindpane.cli.completion import session_ids
from mindpane.cli.printing import note
from mindpane_store import Store, StoreError
from mindpane_store.files.authors import APP


def open_app(store: Store | None = None, first_command: str = "") -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise StoreError(
            "the app needs a terminal", "See `mindpane --help` for commands that do not."
        )
    from mindpane.cli.launch import launch

    launch(store or open_store(APP), global_option("model"), first_command)


@command()
@click.argument("session_id", metavar="[ID]", default="", shell_complete=session_ids)
def resume(session_id: str) -> None:
    """Open the app on a session, or on the latest one."""
    store = open_store(APP)
    open_app(store, f"/resume {session_id and store.sessions.resolve(session_id)}")


@command()
def demo() -> None:
    """Open the app on the made-up history of several agents, in a temporary folder."""
    from mindpane.demo.folder import demo_store

    with demo_store() as store:
        open_app(store, "/start")
    note("The demo's folder has been removed. Run `mindpane` to start with your own.")
