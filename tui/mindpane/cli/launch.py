"""Run the app in this terminal, and leave cleanly."""

import asyncio
import signal
import sys
from contextlib import suppress

from mindpane.presentation.welcome import exit_notice
from mindpane.runtime.tuning import tune_for_long_run
from mindpane_store import Store, StoreError

# Parsing and indexing run in threads. A short interval keeps them from delaying a key press.
_SWITCH_SECONDS = 0.0005


def launch(store: Store, model_name: str | None, first_command: str) -> None:
    from mindpane.app import MindpaneApp

    app = MindpaneApp(store, model_name, first_command)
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
