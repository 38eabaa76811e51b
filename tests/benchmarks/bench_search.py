"""Search, indexing and listing as whole processes beside their peers, and typing in the app."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.corpus import NEEDLE, add_line, write_corpus, write_huge_log
from benchmarks.home import MINDPANE, Home, check_needles, search_command
from benchmarks.keystrokes import at_ten_times, keystrokes
from benchmarks.report import Report
from benchmarks.scale import scale

FAST_RESUME = shutil.which("fr", path=Path(sys.executable).parent) or shutil.which("fr")
PARSE_EVERY_FILE = """
import json, pathlib, sys
rows = []
for path in pathlib.Path(sys.argv[1]).glob("*.json"):
    session = json.loads(path.read_text(encoding="utf-8"))
    rows.append((session["updated_at"], session["id"], len(session["messages"])))
print(json.dumps(sorted(rows, reverse=True)[:50]))
"""


def against_fast_resume(report, home, sessions):
    ours, theirs = search_command(NEEDLE), (FAST_RESUME, "--json", "--limit", "20", NEEDLE)
    home.run(MINDPANE, "sources", "add", "claude", "--no-keep")
    check_needles(home.run(*ours), sessions)
    first, peer = home.side_by_side(ours, theirs, 3, cold=True)
    report.ratio("First index", first, "fast-resume", peer, must=1.5, aim=0.8)
    title = json.loads(home.run(*ours).output)[0]["title"]
    common = min(title.lower().split()[:-1], key=len)
    for name, word in (("a rare", NEEDLE), ("a common", common)):
        warm, peer = home.side_by_side(search_command(word), (*theirs[:-1], word), 15)
        report.ratio(f"`search` for {name} word, warm", warm, "fast-resume", peer, 1.4, 0.5)


def after_a_change(report, home):
    """The slowest, because an index may save up its work for one change in several."""
    logs = sorted(home.path.glob(".claude/projects/*/*.jsonl"))[:16]
    commands = search_command(NEEDLE), (FAST_RESUME, "--json", "--limit", "20", NEEDLE)
    ours, peer = home.side_by_side(
        *commands, 16, before=lambda n: add_line(logs[n], "More"), of=max
    )
    work = "`search` after a session changes, slowest of 16"
    report.ratio(work, ours, "fast-resume", peer, must=1.4, aim=0.5)


def after_a_line(report, home):
    log, search = write_huge_log(home.path, 200 * 10**6), search_command(NEEDLE)
    home.run(MINDPANE, "sources", "add", "claude", "--no-keep")
    check_needles(home.run(*search), 1)
    grown, warm = home.side_by_side(search, search, 9, before=lambda n: add_line(log, f"Line{n}"))
    check_needles(home.run(*search_command("Line8")), 1)
    report.ratio("`search` after a line is added to a 200 MB log", grown, "warm", warm, 2, 1.2)


def listing(report, home):
    ours = (MINDPANE, "sessions", "list", "--limit", "50", "--json")
    assert len(json.loads(home.run(*ours).output)) == 50
    theirs = (sys.executable, "-c", PARSE_EVERY_FILE, str(home.path / ".mindpane" / "sessions"))
    listed, peer = home.side_by_side(ours, theirs, 11)
    report.ratio("`sessions list --limit 50`", listed, "parsing every file", peer, 0.2, 0.1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=10_000)
    parser.add_argument(
        "--scale", action="store_true", help="also how a first index grows, and a 1 GB log"
    )
    parser.add_argument(
        "--generator",
        metavar="SCRIPT",
        help=f"make the corpus with `SCRIPT DIR --sessions N --format FORM`; {NEEDLE!r} must be "
        "in every 1000th session",
    )
    options = parser.parse_args()

    def write(folder, sessions, form="polyclaw"):
        if options.generator:
            arguments = (folder, "--sessions", str(sessions), "--format", form)
            subprocess.run([sys.executable, options.generator, *arguments], check=True)
        else:
            write_corpus(folder, sessions, form=form)

    report = Report(f"Search, with {options.sessions:,} sessions")
    with tempfile.TemporaryDirectory(prefix="mindpane-bench-") as name:
        claude, own = Home(Path(name, "claude")), Home(Path(name, "own"))
        write(claude.path, options.sessions, "claude")
        write(own.path / ".mindpane", options.sessions)
        if not FAST_RESUME:
            sys.exit("fast-resume is missing. Install the `bench` extra.")
        against_fast_resume(report, claude, options.sessions)
        after_a_change(report, claude)
        after_a_line(report, Home(Path(name, "log")))
        listing(report, own)
        keystrokes(report, claude)
        large = Home(Path(name, "large"))
        write(large.path / ".mindpane", 10 * options.sessions)
        at_ten_times(report, own, large, options.sessions)
        if options.scale:
            scale(report, Path(name), own, large, options.sessions)
    report.finish()


if __name__ == "__main__":
    main()
