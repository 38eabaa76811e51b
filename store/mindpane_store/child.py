"""What the store runs in processes of its own: `python -m mindpane_store.child DATA PROJECT JOB`.

`read` is a worker for a large read. `index` builds the search index for a program with a screen,
and prints `STAGE DONE TOTAL` as it goes.
"""

import gc
import os
import sys
import time
from multiprocessing.connection import Connection

from mindpane_store.activity.catalog.catalog import Catalog
from mindpane_store.activity.catalog.workers import serve
from mindpane_store.files.progress import Progress
from mindpane_store.store import Store

_FIRST_ROUND_SECONDS, _REPORT_SECONDS = 0.25, 0.2
_ALLOCATIONS_BETWEEN_COLLECTIONS = 200_000  # A parsed log is many objects, and has no cycles.


def _reporter(stage: str) -> Progress:
    due = 0.0

    def report(done: int, total: int) -> None:
        nonlocal due
        if done == total or time.monotonic() >= due:
            due = time.monotonic() + _REPORT_SECONDS
            print(stage, done, total, flush=True)  # This also ends it if its parent is gone.

    return report


def _read_newest(catalog: Catalog) -> None:
    """List the newest sessions at once, since the full read starts with the largest."""
    catalog.tracker.scan()
    catalog.describe(_reporter("Reading"), seconds=_FIRST_ROUND_SECONDS)


def main(data_dir: str, project_dir: str, job: str) -> None:
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    store = Store(data_dir, project_dir, on_warning=lambda problem: None)
    if job == "read":
        serve(Connection(0), {o.id: o for o in store.catalog.origins()}, store.erased)
    else:
        os.nice(5)
        store.catalog.database.recovering(lambda: _read_newest(store.catalog))
        store.search.refresh(_reporter("Indexing"))


if __name__ == "__main__":
    main(*sys.argv[1:])
