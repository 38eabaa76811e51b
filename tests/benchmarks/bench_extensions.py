"""Listing many skills and plugins, beside a search."""

import tempfile
from pathlib import Path

from benchmarks.home import Home
from benchmarks.listing import time_listing
from benchmarks.report import Report
from support.files import put
from support.logs import claude_log

SKILLS, PLUGINS, SESSIONS = 500, 50, 200


def write_skill(folder, name):
    about = f"Use this when the task is about {name}. " * 5
    put(
        folder / name / "SKILL.md",
        f"---\nname: {name}\ndescription: {about}\n---\n" + "Step.\n" * 500,
    )


def write_extensions(home):
    for number in range(SKILLS):
        write_skill(home / (".claude/skills", ".agents/skills")[number % 2], f"skill{number}")
    (home / ".codex").mkdir()
    (home / ".gemini").mkdir()
    installs = {}
    for number in range(PLUGINS):
        folder = home / f".claude/plugins/cache/shop/kit{number}/1"
        put(folder / ".claude-plugin/plugin.json", {"name": f"kit{number}"})
        write_skill(folder / "skills", "lint")
        installs[f"kit{number}@shop"] = [{"scope": "user", "installPath": str(folder)}]
    put(home / ".claude/plugins/installed_plugins.json", {"version": 2, "plugins": installs})
    put(home / ".claude/settings.json", {"enabledPlugins": dict.fromkeys(installs, True)})
    for number in range(SESSIONS):
        claude_log(
            home, f"session{number}", f"Fix the export of {number}", cwd=str(home / "project")
        )


if __name__ == "__main__":
    report = Report("Extensions")
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder, "home"))
        write_extensions(home.path)
        work = f"`extensions list`, {SKILLS} skills and {PLUGINS} plugins"
        rows = SKILLS + 2 * PLUGINS
        time_listing(report, home, work, ("extensions", "list"), rows)
    report.finish()
