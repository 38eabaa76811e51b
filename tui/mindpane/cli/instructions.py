"""Commands for every agent's instruction and memory files."""

import sys
from pathlib import Path

import click

from mindpane.cli.base import (
    FREE_TEXT,
    Command,
    command,
    fail,
    global_option,
    open_store,
    show,
    text_argument,
)
from mindpane.cli.printing import note, say, say_json, say_table
from mindpane.presentation.formatting import short_path
from mindpane.presentation.instructions import author, place, summary, when, why
from mindpane.presentation.wiring import described
from mindpane_store.steering.instructions.remember import remember as plan_remembering
from mindpane_store.steering.instructions.seen import SeenFiles
from mindpane_store.text.plurals import counted

_all_projects = click.option("--all-projects", is_flag=True, help="Those of every project.")


@command()
@_all_projects
def files(all_projects: bool) -> None:
    """List every agent's instructions, rules, memory, skills and commands."""
    store = open_store()
    found, here = store.instructions.files(all_projects=all_projects), store.instructions.project
    SeenFiles(store).sight((file for file in found if file.trusted), here)
    rows = (
        (place(f.path, here), f.role, f.tokens if f.trusted else "untrusted", " ".join(f.agents))
        for f in found
    )
    show([file.as_json() for file in found], rows, ("file", "role", "tokens", "read by"))
    if not found:
        note("No agent has a file here.")


@command()
@click.argument("kind")
@click.option("--in", "folder", type=click.Path(), help="Where it starts; by default, here.")
@click.option("--text", "with_text", is_flag=True, help="Also print what it is given.")
def loaded(kind: str, folder: str | None, with_text: bool) -> None:
    """Show what the agent KIND is given when it starts, in order, and what it is not."""
    instructions = open_store().instructions
    is_inside = Path.cwd().is_relative_to(instructions.project)
    loading = instructions.loaded(kind.lower(), folder or (Path.cwd() if is_inside else None))
    if global_option("json"):
        about = {"agent": kind.lower(), "folder": loading.folder, "exact": bool(loading.rules.load)}
        lists = {"files": loading.files, "skipped": loading.skipped}
        say_json(about | {name: [f.as_json() for f in found] for name, found in lists.items()})
        return
    say(summary(loading))
    rows = [
        (f.tokens, "· " * f.depth + place(f.path, loading.project), why(f)) for f in loading.files
    ]
    say_table(rows, ("tokens", "file", "why"))
    if loading.skipped:
        say("\nNot loaded:")
        say_table((place(file.path, loading.project), file.why) for file in loading.skipped)
    for file in loading.files if with_text else ():
        say(f"\n==> {file.path} <==\n{file.text}")


@command()
@click.argument("file", type=click.Path())
def blame(file: str) -> None:
    """Show who wrote each line of FILE, which may be any text file, and when.

    It goes by the logs of the sources that you have added, then by mindpane's history, then by git.
    """
    store = open_store()
    lines = store.audit.blame(store.audit.locate(file)).lines
    if global_option("json"):
        say_json([line.as_json() for line in lines])
        return
    cells = [(author(c)[:20], when(c.time), (c.session or "")[:8]) for *_, c in lines]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for line, about in zip(lines, cells, strict=True):
        say(f"{' '.join(map(str.ljust, about, widths))} {line.number:>4}  {line.text}")
    if not store.sources.list():
        note("No agent's logs were searched. `mindpane sources add --all` adds them.")


@command()
@click.option("--keep", metavar="ID", help="Accept that change, or with `all` every one.")
@click.option("--revert", metavar="ID", help="Take that change out of its file.")
def changes(keep: str | None, revert: str | None) -> None:
    """List what changed in these files since you last looked, in every project."""
    if keep and revert:
        raise click.UsageError("Give --keep or --revert, not both.")
    audit = open_store().audit
    if keep == "all":
        paths = {change.path for change in audit.changes()}
        for path in paths:
            audit.review.keep_all(path)
        note(f"Kept the changes to {counted(len(paths), 'file')}.")
    elif (name := revert if keep is None else keep) is not None:
        change = audit.change(name)
        (audit.review.keep if keep else audit.review.revert)(change)
        note(f"{'Kept' if keep else 'Reverted'} change {change.id} in {change.path}.")
    elif global_option("json"):
        say_json([change.as_json() for change in audit.changes()])
    elif found := audit.changes():
        for change in found:
            by = f"{author(change.credit)}, {when(change.credit.time)}"
            name = short_path(change.path) + (" (deleted)" if change.now is None else "")
            say(f"{change.id}  {name}  {by}\n{change.diff}\n")
    else:
        note("Nothing has changed since you last looked.")


@command()
@_all_projects
@click.option("--fix", is_flag=True, help="Mend the problems that need no choice.")
@click.option("--apply", "chosen", metavar="ID", help="Mend that problem in the way it proposes.")
@click.option("--dismiss", metavar="ID", help="Never report that problem again.")
@click.option("--dry-run", is_flag=True, help="With --fix or --apply: show the changes and stop.")
@click.option("--yes", "-y", is_flag=True, expose_value=False, help="Accepted; nothing is asked.")
def check(
    all_projects: bool, fix: bool, chosen: str | None, dismiss: str | None, dry_run: bool
) -> None:
    """Report what is wrong with these files. It exits with 1 if anything is left."""
    store = open_store()
    linter, project = store.linter, store.instructions.project
    if dismiss:
        linter.dismiss(linter.find(dismiss))
        note("Dismissed. `mindpane undo` brings it back.")
        return
    problems = linter.check(all_projects=all_projects)
    wanted = [linter.find(chosen)] if chosen else [p for p in problems if fix and p.is_automatic]
    if chosen and not wanted[0].remedy:
        fail(f"that problem has no edit to apply. {wanted[0].fix}")
    if wanted:
        note(described((change := linter.mend(wanted)).diffs(), []))
    if wanted and not dry_run:
        change.apply()
        note(f"Mended {counted(len(wanted), 'problem')}. `mindpane undo` takes it back.")
        problems = linter.check(all_projects=all_projects)
    if global_option("json"):
        say_json([problem.as_json() for problem in problems])
    else:
        for p in problems:
            say(f"{place(p.path, project)}:{p.line}: {p.problem}. {p.fix} [{p.id}]")
    if problems:
        sys.exit(1)
    note("No problem is left." if wanted else "No problem was found.")


@click.command(cls=Command, context_settings=FREE_TEXT)
@click.argument("text")
@click.option("--for", "agent", metavar="KIND", default="all", help="One agent; by default, all.")
@click.option("--everywhere", is_flag=True, help="For every project, and not this one alone.")
@click.option("--dry-run", is_flag=True, help="Show the changes and stop.")
@click.option("--yes", "-y", is_flag=True, expose_value=False, help="Accepted; nothing is asked.")
def remember(text: str, agent: str, everywhere: bool, dry_run: bool) -> None:
    """Add TEXT as a line to a file that the agent loads."""
    store, line = open_store(), text_argument(text)
    change = plan_remembering(store, store.instructions, line, agent.lower(), everywhere)
    if dry_run:
        diffs = change.diffs()
        lines = (line for path, diff in diffs.items() for line in (path, *diff.splitlines()))
        show(change.paths, ([line] for line in lines))
        return
    change.apply()
    show(change.paths, ([f"Added to {short_path(path)}."] for path in change.paths))
