"""Index, usage, the secret scan and search on real history, and on ten times as much.

`REAL` names a folder that `real_history.py` laid out. It is only read.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.bench_search import FAST_RESUME
from benchmarks.corpus import NEEDLE, write_corpus_like_real
from benchmarks.home import MINDPANE, Home, check_needles, search_command
from benchmarks.report import Report

SCORER = Path(__file__).resolve().parents[3] / "shared" / "tools" / "score_real.py"
WORD = "checkpoint"
USAGE = "sh", "-c", '"$0" search x --json > /dev/null && "$0" usage --json', MINDPANE
# A finding makes the exit status 1. What is found is not kept.
SCAN = "sh", "-c", '"$0" secrets scan --json > /dev/null; test $? -le 1', MINDPANE


def peer(word):
    return FAST_RESUME, "--json", "--limit", "20", word


def first_runs(report, home):
    for work, command, must, aim in (
        ("First index", search_command(WORD), 2.5, 1),
        ("First index and first `usage`", USAGE, 3, 1.5),
        ("First `secrets scan`", SCAN, 7, 3),
    ):
        ours, theirs = home.side_by_side(command, peer(WORD), 3, cold=True)
        report.ratio(work, ours, "fast-resume's first index", theirs, must, aim)
    peaks = []
    for command in (USAGE, SCAN):
        home.forget()
        peaks.append(home.run(*command).peak.private)
    report.figure("Peak memory of any of these, all processes together", max(peaks), "MB", 400)


def warm_search(report, home):
    assert json.loads(home.run(*search_command(WORD)).output)
    home.run(*peer(WORD))
    ours, theirs = home.side_by_side(search_command(WORD), peer(WORD), 15)
    report.ratio("Warm `search`", ours, "fast-resume", theirs, aim=3)


def authorship(report, home, real):
    """Score `commit:` against the project's own records, and time it and blame."""
    score = json.loads(subprocess.check_output([sys.executable, SCORER, real]))
    report.share("`commit:` gives a recorded session first", score["right"], 0.72, 0.85)
    report.share("It is right, where it names one", score["precision"], 0.94, 0.98)
    report.figure("`recall` of a subject gives its session first", 100 * score["first"], "%")
    report.figure("The same, among the first five", 100 * score["five"], "%")
    names = home.run("git", "ls-files", "-z").output.split("\0")[:-1]
    sizes = {n: (home.project / n).read_bytes().count(b"\n") for n in names if n.endswith(".go")}
    file = min(sizes, key=lambda name: abs(sizes[name] - 1000))
    commit = next(iter(json.loads((real / "commits.json").read_text())))
    for work, command in (
        (f"`blame` of {sizes[file]:,} lines", (MINDPANE, "blame", file, "--json")),
        ("`search commit:REV`", search_command(f"commit:{commit}")),
    ):
        ours, search = home.side_by_side(command, search_command(WORD), 9)
        report.ratio(work, ours, "a warm `search`", search, must=4)


def rules(report, home):
    """Time the list with five checks of each kind, a guard that lets a call pass, and the brief."""
    listed = json.loads(home.run(MINDPANE, "rules", "list", "--json").output)
    places = [f"{rule['path']}:{rule['line']}" for rule in listed[:20]]
    for number, place in enumerate(places):
        check = [
            ("--never-run", f"git push --force remote{number}"),
            ("--run", "mise run lint", "--before", "git commit", "--files", f"*.go, n{number}"),
            ("--never-edit", f"vendor{number}/**"),
            ("--never-write", "fmt.Print", "--files", f"*.go, n{number}"),
        ][number % 4]
        home.run(MINDPANE, "rules", "check", place, *check)
    home.run(MINDPANE, "rules", "enforce", places[0], "--yes")
    home.run(MINDPANE, "sources", "share", "claude")
    settings = json.loads((home.path / ".claude/settings.json").read_text())
    hook = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    event = json.dumps({"tool_name": "Bash", "tool_input": {"command": "ls && git status"}})
    for work, command, must in (
        ("`rules list` with 20 checks", (MINDPANE, "rules", "list", "--json"), 4),
        ("A guard", ("sh", "-c", f'echo "$0" | {hook}', event), 0.5),
        ("`brief`", (MINDPANE, "brief"), 1),
    ):
        ours, search = home.side_by_side(command, search_command(WORD), 9)
        report.ratio(work, ours, "a warm `search`", search, must=must)


def at_ten_times(report, home, sessions):
    size = write_corpus_like_real(home.path, sessions)
    home.run(MINDPANE, "sources", "add", "claude", "--no-keep")
    first, theirs = home.run(*search_command(NEEDLE)), home.run(*peer(NEEDLE))
    work = f"First index of {sessions:,} made-up sessions of that shape, {size / 2**30:.1f} GiB"
    report.ratio(work, first.seconds, "fast-resume", theirs.seconds)
    check_needles(first, sessions)
    report.figure("Its peak memory, all processes together", first.peak.private, "MB", 400)


def main():
    if not (real := os.environ.get("REAL")):
        print("Skipped real history: name its folder with REAL=FOLDER.", file=sys.stderr)
        return
    if not FAST_RESUME:
        sys.exit("fast-resume is missing. Install the `bench` extra.")
    real = Path(real).resolve()
    logs = [*real.glob("home/.claude/projects/*/*.jsonl")]
    size = sum(log.stat().st_size for log in logs)
    report = Report(f"Real history: {len(logs)} sessions, {size >> 20} MiB")
    with tempfile.TemporaryDirectory(prefix="mindpane-bench-") as name:
        home = Home(Path(name, "real"), real / "project")
        (home.path / ".claude").mkdir()
        (home.path / ".claude/projects").symlink_to(real / "home/.claude/projects")
        home.run(MINDPANE, "sources", "add", "claude", "--no-keep")
        first_runs(report, home)
        warm_search(report, home)
        authorship(report, home, real)
        rules(report, home)
        at_ten_times(report, Home(Path(name, "large")), 10 * len(logs))
    report.finish()


if __name__ == "__main__":
    main()
