"""A 1 GB opencode database, and the app and `search` with a source of every kind."""

import argparse
import itertools
import json
import random
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.bench_app import BARE_APP
from benchmarks.bench_search import FAST_RESUME
from benchmarks.corpus import NEEDLE, write_corpus
from benchmarks.home import MINDPANE, Home, check_needles, search_command
from benchmarks.report import Report
from benchmarks.screen import Screen
from support import agent_logs as logs

SESSIONS, MESSAGES = 2000, 40
WORDS = ["".join(letters) for letters in itertools.product("bdgklmnprst", "aeiou", repeat=2)]


def write_database(folder, size):
    """Most of its bytes are the output of tools, as in a real one."""
    chance = random.Random(1)

    def words(count):
        return " ".join(chance.choices(WORDS, k=count))

    log = "\n".join(words(12) for _ in range(10**5))
    length = size // (SESSIONS * MESSAGES // 2)
    with logs.opened(folder / "opencode.db", logs.OPENCODE) as database:
        for session, n in itertools.product(range(SESSIONS), range(MESSAGES)):
            parts = logs.blocks(words(40) + f" {NEEDLE}" * (session % 1000 == n == 0))
            if n % 2:
                start = chance.randrange(len(log) - length)
                state = {"input": {"command": words(3)}, "output": log[start : start + length]}
                tool = {"type": "tool", "tool": "bash", "state": state}
                parts = [{"type": "step-start"}, *parts, tool, {"type": "step-finish"}]
            logs.opencode_rows(database, f"ses_{session}", n, parts)


def large_database(report, home, size):
    write_database(folder := home.path / ".local/share/opencode", size)
    size, search = (folder / "opencode.db").stat().st_size, search_command(NEEDLE)
    home.run(MINDPANE, "sources", "add", "opencode")
    check_needles(first := home.run(*search), SESSIONS)
    name = f"a {size / 1e9:.1f} GB opencode database"
    report.figure(f"First index of {name}", first.seconds, "s")

    def add_message(n):
        logs.opencode(folder, f"ses_{n}", MESSAGES, f"Line{n}")

    grown, warm = home.side_by_side(search, search, 9, before=add_message)
    check_needles(home.run(*search_command("Line8")), 1)
    report.ratio(f"`search` after a message is added to {name}", grown, "warm", warm, 2, 1.2)


def every_kind(report, home, sessions):
    """fast-resume reads only the Claude Code sessions here, so we do more work than it does."""
    write_corpus(home.path, sessions, form="claude")
    home.run(MINDPANE, "sources", "add", "claude", "--no-keep")
    for number, (kind, write) in enumerate(logs.WRITERS):
        for session, n in itertools.product(range(20), range(4)):
            write(home.path / f"agents/{number}", f"s{number}x{session}", n, f"walrus {session}")
        home.run(MINDPANE, "sources", "add", kind, home.path / f"agents/{number}", "--no-keep")
    hits = json.loads(home.run(*search_command("walrus"), "--limit", "1000").output)
    assert len(hits) == 20 * len(logs.WRITERS)
    theirs = FAST_RESUME, "--json", "--limit", "20", NEEDLE
    home.run(*theirs)
    ours, peer = home.side_by_side(search_command(NEEDLE), theirs, 15)
    report.ratio("`search` with every kind of source, warm", ours, "fast-resume", peer, 1.4, 0.5)

    times = {(MINDPANE,): [], (sys.executable, "-c", BARE_APP): []}
    for _, (command, taken) in itertools.product(range(9), times.items()):
        screen = Screen(*command, env=home.environment, cwd=home.path / "project")
        taken.append(screen.until("for commands") - screen.started)
        screen.close()
    ours, bare = map(statistics.median, times.values())
    report.ratio("First frame with every kind of source", ours, "a bare Textual app", bare, 2, 1.3)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=10_000)
    parser.add_argument("--bytes", type=int, default=10**9, help="of the database")
    options = parser.parse_args()
    if not FAST_RESUME:
        sys.exit("fast-resume is missing. Install the `bench` extra.")
    report = Report("Sources")
    with tempfile.TemporaryDirectory(prefix="mindpane-bench-") as name:
        large_database(report, Home(Path(name, "opencode")), options.bytes)
        every_kind(report, Home(Path(name, "every")), options.sessions)
    report.finish()


if __name__ == "__main__":
    main()
