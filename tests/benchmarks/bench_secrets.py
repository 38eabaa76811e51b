"""A scan for secrets beside a first index, a later scan, and an erasure."""

import argparse
import json
import tempfile
from pathlib import Path

from benchmarks.corpus import NEEDLE, add_line, write_coding_corpus
from benchmarks.home import MINDPANE, Home, search_command
from benchmarks.report import Report
from support.secrets import github_token, holding

# A finding makes the exit status 1.
SCAN = "sh", "-c", '"$0" secrets scan --json; test $? = 1', MINDPANE


def measure(report, home, sessions):
    write_coding_corpus(home.path, sessions)
    logs, key = sorted((home.path / ".claude").rglob("*.jsonl")), github_token()
    leaky = logs[:: max(1, sessions // 40)]
    for log in leaky:
        add_line(log, f"GITHUB_TOKEN={key}")
    home.run(MINDPANE, "sources", "add", "claude", "--no-keep")
    home.run(MINDPANE, "memory", "append", "Exports page by id.")

    scan, index = home.side_by_side(SCAN, search_command(NEEDLE), 2, cold=True, of=min)
    report.ratio("First `secrets scan`, with no cache", scan, "a first index", index, must=2)
    (finding,) = json.loads(home.run(*SCAN).output)
    assert len(finding["places"]) == len(leaky)

    def grow(number):
        add_line(logs[number + 1], f"And {github_token(number + 1)}")

    later, search = home.side_by_side(SCAN, search_command(NEEDLE), 5, before=grow)
    assert len(json.loads(home.run(*SCAN).output)) == 6
    report.ratio("A later scan, after one log grew", later, "`search`", search)
    report.ratio("The same", later, "the first scan", scan, must=0.25)

    erase = home.run(MINDPANE, "erase", "--finding", finding["id"], "--sources", "--yes")
    assert not holding(key, *leaky)
    report.ratio(f"`erase --sources`, in {len(leaky)} logs", erase.seconds, "a first index", index)
    again = home.run(*search_command(NEEDLE)).seconds
    report.ratio("The next index, which masks what was erased", again, "a first index", index)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=3000)
    sessions = parser.parse_args().sessions
    report = Report(f"Secrets, with {sessions:,} sessions that have tool calls")
    with tempfile.TemporaryDirectory(prefix="mindpane-bench-") as name:
        measure(report, Home(Path(name, "claude")), sessions)
    report.finish()


if __name__ == "__main__":
    main()
