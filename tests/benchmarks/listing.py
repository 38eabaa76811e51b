"""Time a command that lists things, at its first run and then beside a warm search."""

import json

from benchmarks.home import MINDPANE, search_command


def time_listing(report, home, work, arguments, rows):
    """The home's Claude Code logs must hold the word "export"."""
    home.run(MINDPANE, "sources", "add", "claude", "--no-keep")
    listing, search = (MINDPANE, *arguments, "--json"), search_command("export")
    first = home.run(*listing)
    assert len(json.loads(first.output)) == rows
    assert json.loads(home.run(*search).output)
    report.figure(f"{work}, first run", first.seconds, "s")
    warm, searched = home.side_by_side(listing, search, 9)
    report.ratio(f"{work}, warm", warm, "warm `search`", searched, must=3, aim=2)
