"""Commands for every agent's instruction and memory files."""

import sys
from pathlib import Path

import click

from mindpane.cli.base import (
    command,
    dry_run_option,
    fail,
    global_option,
    ignored_yes_option,
    open_store,
    show,
    text_argument,
)
from mindpane.cli.printing import note, say, say_json, say_table
from mindpane.presentation import account as words
from mindpane.presentation.formatting import short_path
from mindpane.presentation.instructions import author, place, when
from mindpane.presentation.sanitize import one_line
from mindpane.presentation.wiring import described
from mindpane_store.steering.extensions.switching import set_enabled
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
    store.extensions.arrivals.look()
    rows = (
        (place(f.path, here), f.role, f.tokens if f.trusted else "untrusted", " ".join(f.agents))
        for f in found
    )
    header = "file", "role", "tokens", "read by"
    show([file.as_json() for file in found], rows, header, "No agent has a file here.")


@command()
@click.argument("kind")
@click.option("--in", "folder", type=click.Path(), help="Where it starts; by default, here.")
@click.option("--text", "with_text", is_flag=True, help="Also print what it is given.")
def loaded(kind: str, folder: str | None, with_text: bool) -> None:
    """Show all that the agent KIND is given when it starts, largest first, and what it is not."""
    store = open_store()
    is_inside = Path.cwd().is_relative_to(store.instructions.project)
    account = store.account(kind.lower(), folder or (Path.cwd() if is_inside else None))
    loading = account.loading
    if global_option("json"):
        about = {"agent": kind.lower(), "folder": loading.folder, "exact": bool(loading.rules.load)}
        lists = {"files": loading.files, "skipped": loading.skipped}
        files = {name: [file.as_json() for file in found] for name, found in lists.items()}
        say_json(about | files | account.as_json())
        return
    sentences = words.summary, words.measurement, words.waste, words.saving
    say("\n".join(filter(None, (sentence(account) for sentence in sentences))) + "\n")
    rows = [
        (
            words.size(p.tokens),
            p.kind,
            words.label(account, p),
            p.use.recent if p.use else "",
            words.about(p),
        )
        for p in account.parts
    ]
    if (account.rest or 0) > 0:
        rows.insert(0, (words.size(account.rest), "", words.REST, "", words.rest_note(account)))
    say_table(rows, ("tokens", "kind", "name", "uses", "about"))
    left_out = [(file.path, file.why) for file in loading.skipped]
    for one in account.finder.found:
        if one.off and not one.plugin:
            left_out.append((one.path, f"the {one.kind} {one.name}: {one.off}"))
    if left_out:
        say("\nNot loaded:")
        say_table((place(path, loading.project), reason) for path, reason in left_out)
    for file in loading.files if with_text else ():
        say(f"\n==> {file.path} <==\n{file.text}")
    for part in account.parts if with_text else ():
        if part.text and part.source not in loading.files:
            say(f"\n==> {part.kind} {part.name} <==\n{part.text}")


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
    if prompts := dict.fromkeys(((c.session or "")[:8], c.asked) for *_, c in lines if c.asked):
        asked = (f"{name}  “{one_line(text, 100)}”" for name, text in prompts)
        note("\n".join(["\nThe prompts that asked for these lines:", *asked]))
    if not store.sources.list():
        note("No agent's logs were searched. `mindpane sources add --all` adds them.")


@command()
@click.option("--keep", metavar="ID", help="Accept that change, or with `all` every one.")
@click.option("--revert", metavar="ID", help="Take that change out of its file.")
def changes(keep: str | None, revert: str | None) -> None:
    """List what changed in these files since you last looked, in every project."""
    if keep and revert:
        raise click.UsageError("Give --keep or --revert, not both.")
    store = open_store()
    audit, arrivals = store.audit, store.extensions.arrivals
    new, name = arrivals.list(), revert if keep is None else keep
    if keep == "all":
        arrivals.keep(*new)
        paths = {change.path for change in audit.changes()}
        for path in paths:
            audit.review.keep_all(path)
        kept = {*paths, *(Path(one.cell.path) for one in new)}
        note(f"Kept the changes to {counted(len(kept), 'file')}.")
    elif arrival := next((one for one in new if name and one.id.startswith(name)), None):
        for cell in (cell for cell in arrival.cells if revert and not cell.off):
            set_enabled(store.extensions, *store.extensions.find_cell(cell), False).apply()
        arrivals.keep(arrival)
        note(f"{'Kept' if keep else 'Switched off'} the {arrival.cell.kind} {arrival.cell.name}.")
    elif name is not None:
        change = audit.change(name)
        (audit.review.keep if keep else audit.review.revert)(change)
        note(f"{'Kept' if keep else 'Reverted'} change {change.id} in {change.path}.")
    elif global_option("json"):
        say_json([change.as_json() for change in audit.changes()] + [a.as_json() for a in new])
    elif (found := audit.changes()) or new:
        for one in new:
            say(f"{one.id}  {short_path(one.cell.path)}\n{one.diff}")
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
@ignored_yes_option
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
    note("No problems left." if wanted else "No problems found.")


@command(free_text=True)
@click.argument("text")
@click.option("--for", "agent", metavar="KIND", default="all", help="One agent; by default, all.")
@click.option("--everywhere", is_flag=True, help="For every project, and not this one alone.")
@dry_run_option
@ignored_yes_option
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
