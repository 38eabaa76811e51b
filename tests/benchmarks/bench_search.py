"""Search, indexing and listing as whole processes beside their peers, and typing in the app."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import pexpect

from benchmarks.corpus import NEEDLE, write_corpus, write_huge_log
from benchmarks.memory import Peak
from benchmarks.report import Report

MINDPANE = str(Path(sys.executable).with_name("mindpane"))
FAST_RESUME = shutil.which("fr", path=Path(sys.executable).parent) or shutil.which("fr")
PARSE_EVERY_FILE = """
import json, pathlib, sys
rows = []
for path in pathlib.Path(sys.argv[1]).glob("*.json"):
    session = json.loads(path.read_text(encoding="utf-8"))
    rows.append((session["updated_at"], session["id"], len(session["messages"])))
print(json.dumps(sorted(rows, reverse=True)[:50]))
"""


class Run(NamedTuple):
    seconds: float
    peak: Peak
    output: str


class Home:
    """A scratch HOME, in which programs see none of the developer's folders or keys."""

    def __init__(self, path):
        self.path = path
        (path / "project" / ".git").mkdir(parents=True)
        self.environment = {"HOME": str(path), "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
        self.environment["PYTHONPYCACHEPREFIX"] = str(path.parent / "bytecode")

    def run(self, *command):
        with tempfile.TemporaryFile("w+") as output:
            started = time.perf_counter()
            child = subprocess.Popen(
                command,
                env=self.environment,
                cwd=self.path / "project",
                stdout=output,
                stderr=subprocess.DEVNULL,
            )
            with Peak(child.pid) as peak:
                status, seconds = child.wait(), time.perf_counter() - started
            assert status == 0, f"{command} failed"
            output.seek(0)
            return Run(seconds, peak, output.read())

    def forget(self):
        for cache in (".cache", "Library/Caches"):
            shutil.rmtree(self.path / cache, ignore_errors=True)

    def side_by_side(self, ours, theirs, rounds, *, cold=False):
        """Median seconds of each. They take turns, so that a busy moment hits both."""
        times = [], []
        for _ in range(rounds):
            for command, taken in zip((ours, theirs), times, strict=True):
                if cold:
                    self.forget()
                taken.append(self.run(*command).seconds)
        return map(statistics.median, times)


def search_command(word):
    return MINDPANE, "search", word, "--json"


def check_needles(run, sessions):
    assert len(json.loads(run.output)) == min(20, -(-sessions // 1000)), run.output


def against_fast_resume(report, home, sessions):
    ours, theirs = search_command(NEEDLE), (FAST_RESUME, "--json", "--limit", "20", NEEDLE)
    home.run(MINDPANE, "sources", "add", "claude")
    check_needles(home.run(*ours), sessions)
    first, peer = home.side_by_side(ours, theirs, 3, cold=True)
    report.ratio("First index", first, "fast-resume", peer, must=1.5, aim=1.0)
    title = json.loads(home.run(*ours).output)[0]["title"]
    common = min(title.lower().split()[:-1], key=len)
    for name, word in (("a rare", NEEDLE), ("a common", common)):
        warm, peer = home.side_by_side(search_command(word), (*theirs[:-1], word), 15)
        report.ratio(f"`search` for {name} word, warm", warm, "fast-resume", peer, must=1, aim=0.5)


def listing(report, home):
    ours = (MINDPANE, "sessions", "list", "--limit", "50", "--json")
    assert len(json.loads(home.run(*ours).output)) == 50
    theirs = (sys.executable, "-c", PARSE_EVERY_FILE, str(home.path / ".mindpane" / "sessions"))
    listed, peer = home.side_by_side(ours, theirs, 11)
    report.ratio("`sessions list --limit 50`", listed, "parsing every file", peer, 0.2, 0.1)


def typing(home, cold=False):
    """Seconds from each key to its results in a real terminal, and the app's peak memory."""
    rows = json.loads(home.run(MINDPANE, "sessions", "list", "--limit", "12", "--json").output)
    phrases = [NEEDLE[:8], *(" ".join(row["title"].lower().split()[:2]) for row in rows)]
    if cold:
        home.forget()
    environment = home.environment | {"TERM": "xterm-256color"}
    app = pexpect.spawn(MINDPANE, env=environment, cwd=home.path / "project", dimensions=(40, 140))
    app.delaybeforesend, app.timeout, app.maxread = None, 900, 1 << 16
    with app, Peak(app.pid) as peak:
        app.expect("live")
        app.send("/search\r")
        app.expect(r"\d sessions")
        _drain(app, 5)
        times = []
        for phrase in phrases:
            for key in phrase:
                started = time.perf_counter()
                app.send(key)
                if key != " ":
                    # Only a highlight is underlined, so this is a row of results being drawn.
                    app.expect(r"\x1b\[1;4;[\d;]*m[^\x1b]")
                    times.append(time.perf_counter() - started)
                _drain(app, 0.12)
            app.send("\x15")
            _drain(app, 0.4)
        app.send("\x11")
        app.expect(pexpect.EOF)
    return times, peak


def _drain(app, quiet):
    while app.expect([r"(?s).+", pexpect.TIMEOUT], timeout=quiet) == 0:
        pass


def keystrokes(report, home, label="", must=50, aim=16, cold=False):
    times, peak = typing(home, cold)
    p95 = statistics.quantiles(times, n=20)[-1]
    report.figure(f"A keystroke to results on screen{label}, p95", p95 * 1e3, "ms", must, aim)
    report.figure(f"The same{label}, median", statistics.median(times) * 1e3, "ms")
    peak.add_to(report, f"The app's peak memory{label}", must=400)


def first_index(home):
    """The files are read first, so that each size starts from the page cache."""
    home.forget()
    for path in (home.path / ".mindpane/sessions").iterdir():
        path.read_bytes()
    return home.run(*search_command(NEEDLE))


def scale(report, scratch, small, sessions):
    """Ten times the sessions should cost no more than ten times as much, give or take noise."""
    large, label = Home(scratch / "large"), f"{10 * sessions:,} sessions"
    ids = write_corpus(large.path / ".mindpane", 10 * sessions)
    big, little = first_index(large), first_index(small)
    check_needles(big, 10 * sessions)
    report.ratio(f"First index, {label}", big.seconds, f"{sessions:,}", little.seconds, 12, 10)
    big.peak.add_to(report, "Its peak memory", must=round(10 * little.peak.private))
    warm, small_warm = (
        min(home.run(*search_command(NEEDLE)).seconds for _ in range(5)) for home in (large, small)
    )
    report.ratio(f"Warm search, {label}", warm, f"{sessions:,}", small_warm, 10)
    keystrokes(report, large, f", {label}", must=None, aim=50, cold=True)
    for session_id in ids[::2]:
        (large.path / f".mindpane/sessions/{session_id}.json").unlink()
    half = first_index(large)
    report.ratio(f"First index, {label}", big.seconds, f"{5 * sessions:,}", half.seconds, 2.4, 2)
    shutil.rmtree(large.path)
    home = Home(scratch / "huge")
    write_huge_log(home.path, 10**9)
    home.run(MINDPANE, "sources", "add", "claude")
    run = home.run(*search_command(NEEDLE))
    check_needles(run, 1)
    report.figure("First index of one 1 GB log", run.seconds, "s")
    run.peak.add_to(report, "Its peak memory", must=500)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=10_000)
    parser.add_argument("--scale", action="store_true", help="also 10× the sessions and a 1 GB log")
    parser.add_argument(
        "--generator",
        metavar="SCRIPT",
        help=f"make the corpus with `SCRIPT DIR --sessions N --format FORM`; {NEEDLE!r} must be "
        "in every 1000th session",
    )
    options = parser.parse_args()
    report = Report(f"Search, with {options.sessions:,} sessions")
    with tempfile.TemporaryDirectory(prefix="mindpane-bench-") as name:
        claude, own = Home(Path(name, "claude")), Home(Path(name, "own"))
        for form, folder in (("claude", claude.path), ("polyclaw", own.path / ".mindpane")):
            if options.generator:
                arguments = (folder, "--sessions", str(options.sessions), "--format", form)
                subprocess.run([sys.executable, options.generator, *arguments], check=True)
            else:
                write_corpus(folder, options.sessions, form=form)
        if not FAST_RESUME:
            sys.exit("fast-resume is missing. Install the `bench` extra.")
        against_fast_resume(report, claude, options.sessions)
        listing(report, own)
        keystrokes(report, claude)
        if options.scale:
            scale(report, Path(name), own, options.sessions)
    report.finish()


if __name__ == "__main__":
    main()
