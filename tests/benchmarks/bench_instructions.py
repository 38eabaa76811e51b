"""Listing every agent's files in many projects, beside a search."""

import tempfile
from pathlib import Path

from benchmarks.home import Home
from benchmarks.listing import time_listing
from benchmarks.report import Report
from support.files import put
from support.logs import claude_log

PROJECTS, FILES, FILES_IN_A_FOLDER = 200, 100_000, 20
INSTRUCTIONS = "CLAUDE.md", "AGENTS.md", ".cursor/rules/style.mdc", "src/api/AGENTS.md"


def write_projects(home):
    """The large one is the one that the commands run in."""
    for number in range(PROJECTS):
        project = home / (f"code/project{number}" if number else "project")
        (project / ".git").mkdir(parents=True, exist_ok=True)
        for name in INSTRUCTIONS:
            put(project / name, f"# Rules of {number}\n\n" + f"Keep {name} tidy.\n" * 100)
        put(project / ".gitignore", "build/\n*.log\n")
        claude_log(home, f"session{number}", f"Fix the export of {number}", cwd=str(project))
    for number in range(FILES // FILES_IN_A_FOLDER):
        folder = home / f"project/packages/p{number // 100}/m{number % 100}"
        folder.mkdir(parents=True)
        for file in range(FILES_IN_A_FOLDER):
            (folder / f"file{file}.py").touch()


if __name__ == "__main__":
    report = Report("Every agent's instructions")
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder, "home"))
        write_projects(home.path)
        work = f"`memory files --all-projects`, {PROJECTS} projects, one of {FILES:,} files"
        rows = PROJECTS * len(INSTRUCTIONS)
        time_listing(report, home, work, ("memory", "files", "--all-projects"), rows)
    report.finish()
