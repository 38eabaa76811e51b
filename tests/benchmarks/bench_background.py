"""What the background loop costs when nothing is due."""

import asyncio
import os
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from report import Report

from mindpane_agent.background import loop
from mindpane_store import Store

TASKS, SECONDS = 20, 20


def busy_folder(root):
    store, now = Store(root / "data", root), datetime.now(UTC)
    month = (now.month + 5) % 12 + 1
    for minute in range(TASKS):
        store.scheduler.add("Report.", cron=f"{minute} 7 * {month} 1-5")
    store.proactive.set("enabled", True)
    for days in range(100, 0, -1):
        store.proactive.propose("Any news?")
        store.proactive.record_delivery(store.proactive.read().pending, now - timedelta(days))
    store.proactive.propose("Later", now + timedelta(days=1))
    return store


async def idle_share(store):
    running = asyncio.create_task(loop.run_daemon(store, lambda event: None))
    await asyncio.sleep(5)  # The first pass imports the jobs and makes a backup.
    before = time.process_time()
    await asyncio.sleep(SECONDS)
    used = time.process_time() - before
    running.cancel()
    await asyncio.wait([running])
    return 100 * used / SECONDS


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ.clear()
        os.environ["HOME"] = folder
        report = Report("Background work")
        share = asyncio.run(idle_share(busy_folder(Path(folder))))
        report.figure(f"Idle loop, {TASKS} tasks and 100 messages", share, "% of a core", must=1)
    report.finish()
