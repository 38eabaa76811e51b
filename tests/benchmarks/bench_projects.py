"""Move and pack a copy of real history, beside its first index. `REAL` is as for `bench_real`."""

import os
import sys
import tempfile
from pathlib import Path

from benchmarks.home import MINDPANE, Home, search_command
from benchmarks.report import Report
from support.projects import claude_folder


def main():
    if not (real := os.environ.get("REAL")):
        print("Skipped real history: name its folder with REAL=FOLDER.", file=sys.stderr)
        return
    real, report = Path(real).resolve(), Report("Moving and packing real history")
    with tempfile.TemporaryDirectory(prefix="mindpane-bench-") as name:
        home = Home(Path(name, "home").resolve())
        (folder := claude_folder(home.path, home.project)).mkdir(parents=True)
        for log in real.glob("home/.claude/projects/*/*.jsonl"):
            here = log.read_bytes().replace(bytes(real / "project"), bytes(home.project))
            (folder / log.name).write_bytes(here)
        home.run(MINDPANE, "sources", "add", "claude")
        index = home.run(*search_command("checkpoint")).seconds
        for work, words in (
            ("`projects pack`", ("pack", "--output", f"{name}/project.tar.gz")),
            ("`projects move`, with kept copies", ("move", ".", "../payments", "--yes")),
        ):
            run = home.run(MINDPANE, "projects", *words)
            report.ratio(work, run.seconds, "the first index", index, must=3)
            report.figure("Its peak memory, all processes together", run.peak.private, "MB", 400)
    report.finish()


if __name__ == "__main__":
    main()
