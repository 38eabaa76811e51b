"""Commands that open the app."""

import asyncio
import signal
import sys
from contextlib import suppress

import click

from mindpane.cli.base import command, global_option, open_store
from mindpane.cli.completion import session_ids
from mindpane.cli.printing import note
from mindpane.presentation.welcome import exit_notice
from mindpane.runtime.tuning import tune_for_long_run
from mindpane_store import Store, StoreError
from mindpane_store.files.authors import APP

# Parsing and indexing run in threads. A short interval keeps them from delaying a key press.
_SWITCH_SECONDS = 0.0005


def open_app(store: Store | None = None, first_command: str = "") -> None:
    """Run the app in this terminal, and leave cleanly."""
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise StoreError(
            "the app needs a terminal", "See `mindpane --help` for commands that do not."
        )

    from mindpane.app import MindpaneApp

    store = store or open_store(APP)
    app = MindpaneApp(store, global_option("model"), first_command)
    sys.setswitchinterval(_SWITCH_SECONDS)
    tune_for_long_run()

    async def run() -> None:
        for ending in (signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(ending, app.call_later, app.action_quit)
        await app.run_async()

    asyncio.run(run())
    with suppress(StoreError, OSError):
        if words := exit_notice(store):
            print(words, file=sys.stderr)
    if app.return_code:
        sys.exit(1)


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
