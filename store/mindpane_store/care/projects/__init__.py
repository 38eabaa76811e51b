"""Move a project, or take it to another machine, with all that its agents know."""
