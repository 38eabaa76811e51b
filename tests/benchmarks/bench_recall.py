"""How often recall is right on public questions, and its speed on sessions with tool calls."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.corpus import NEEDLE, write_coding_corpus
from benchmarks.home import MINDPANE, Home, check_needles, search_command
from benchmarks.report import Report

SCORER = Path(__file__).resolve().parents[3] / "shared" / "tools" / "score_recall.py"


def quality(report):
    if not SCORER.exists():
        print(f"Skipped the public questions: there is no {SCORER}.", file=sys.stderr)
        return
    score = json.loads(subprocess.check_output([sys.executable, SCORER]))
    report.share("The first passage is from a right session", score["first"], 0.74, 0.82)
    report.share("A right session is among the first five", score["five"], 0.92, 0.96)
    report.share("Evidence messages inside 8,000 characters", score["evidence"], 0.87, 0.93)


def speed(report, home, sessions):
    questions = write_coding_corpus(home.path, sessions)
    home.run(MINDPANE, "sources", "add", "claude", "--no-keep")
    first = home.run(*search_command(NEEDLE))
    check_needles(first, sessions)
    report.figure("First index", first.seconds, "s")
    index, logs = (_size(home.path / folder) for folder in (".cache", ".claude"))
    report.figure(f"The index, of {logs / 1e6:,.0f} MB of logs", index / logs, "×", must=1)
    for name, question, words in (
        ("a rare word", f"What was {NEEDLE}?", NEEDLE),
        ("five words", questions[7], " ".join(questions[7].split()[3:])),
        ("five words and a date", f"{questions[900 % sessions]} last week", NEEDLE),
    ):
        recall = MINDPANE, "recall", question, "--json"
        assert json.loads(home.run(*recall).output), question
        ours, search = home.side_by_side(recall, search_command(words), 15)
        report.ratio(f"`recall` of {name}, warm", ours, "`search`", search, must=1.5)


def brief(report, home):
    home.run(MINDPANE, "memory", "append", "Exports page by id.")
    home.run(MINDPANE, "sources", "share", "claude")
    ours = MINDPANE, "brief", "--for", "claude"
    assert "Changed:" in home.run(*ours).output
    ours, search = home.side_by_side(ours, search_command(NEEDLE), 15)
    report.ratio("`brief`, warm", ours, "`search`", search, must=1.2)


def _size(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=10_000)
    sessions = parser.parse_args().sessions
    report = Report(f"Recall, with {sessions:,} sessions that have tool calls")
    quality(report)
    with tempfile.TemporaryDirectory(prefix="mindpane-bench-") as name:
        speed(report, home := Home(Path(name, "claude")), sessions)
        brief(report, home)
    report.finish()


if __name__ == "__main__":
    main()
