"""`mindpane rules`: whether each rule was followed, why not, and making it stick."""

from pathlib import Path

import click

from mindpane.cli.base import (
    dry_run_option,
    fail,
    global_option,
    group,
    ignored_yes_option,
    open_store,
    show,
    show_text,
    yes_option,
)
from mindpane.cli.connect import carry_out
from mindpane.cli.printing import note, say, say_json, say_table
from mindpane.presentation.instructions import place, when
from mindpane.presentation.rules import differences, record, score, standing_of, would_have_blocked
from mindpane.presentation.sanitize import one_line
from mindpane_store import Store
from mindpane_store.files.locations import absolute
from mindpane_store.steering.instructions.remember import ALL, remember
from mindpane_store.steering.rules import moving, suggestions
from mindpane_store.steering.rules.check import Check
from mindpane_store.steering.rules.report import what_was_done
from mindpane_store.steering.rules.rules import Rule, require_check
from mindpane_store.steering.rules.slash_command import as_command
from mindpane_store.text.masking import redact

_rule_argument = click.argument("where", metavar="FILE:LINE")


@group()
def rules() -> None:
    """The rules in this project's instruction files and yours: their checks, record and guards."""


def _open(where: str) -> tuple[Store, Rule]:
    name, _, line = where.rpartition(":")
    if not (name and line.isdecimal()):
        fail(f"{where!r} names no line. Write it as CLAUDE.md:12.")
    store = open_store()
    return store, store.rules.at(store.audit.locate(name), int(line))


def _short(text: str, most: int = 90) -> str:
    return one_line(redact(text), most)


@rules.command("list")
@click.option("--all", "with_all", is_flag=True, help="Also those that cannot be checked.")
def list_rules(with_all: bool) -> None:
    """List the rules that have a check, or for which we propose one. --json gives every rule."""
    store = open_store()
    found = store.rules.all()
    if global_option("json"):
        say_json([rule.as_json() for rule in found])
        return
    shown = [rule for rule in found if with_all or rule.check or rule.proposal] or found
    rows = (
        (
            f"{place(rule.path, store.rules.project)}:{rule.statement.line}",
            score(rule) + (" guarded" if rule.enforced else "")
            or ("proposed" if rule.proposal else ""),
            when(rule.since),
            _short(str(rule.check or rule.proposal or ""), 50),
            _short(rule.statement.quote, 60),
        )
        for rule in shown
    )
    say_table(rows, ("rule", "record", "since", "check", "text"))
    if any(rule.proposal for rule in shown):
        note("`mindpane rules check FILE:LINE --accept` accepts a proposed check.")
    for cause in store.sources.gaps.unread() if any(rule.check for rule in found) else ():
        note(cause)
    if len(shown) < len(found):
        note(f"{len(found) - len(shown):,} more have no check. `--all` lists them.")


@rules.command()
@_rule_argument
@click.option("--never-run", metavar="COMMAND", help="It must not be run.")
@click.option("--run", metavar="COMMAND", help="It must be run after the last edit, and --before.")
@click.option("--before", metavar="COMMAND", help="The later command, such as `git commit`.")
@click.option("--never-edit", metavar="GLOB", help="These paths must not be edited.")
@click.option("--never-write", metavar="TEXT", help="It must not be added to a file.")
@click.option("--files", metavar="GLOB", help="The files that count for --never-write or --run.")
@click.option("--none", "removes", is_flag=True, help="Remove the check.")
@click.option("--accept", is_flag=True, help="Take the check that we propose.")
@click.option("--draft", is_flag=True, help="Print one that the model drafts, and save nothing.")
def check(where: str, removes: bool, accept: bool, draft: bool, **fields: str | None) -> None:
    """Give a rule a check, which is kept in the data folder. A guard of its old check ends."""
    is_given = any(value is not None for value in fields.values())
    if sum((removes, accept, draft, is_given)) != 1:
        fail("give one check, or one of --none, --accept and --draft. `--help` lists the kinds.")
    store, rule = _open(where)
    if draft:
        from mindpane_agent.chat.check_draft import draft_check

        drafted = draft_check(store, rule.statement, global_option("model"))
        show_text(drafted and drafted.as_json(), str(drafted or "The model found no check for it."))
        return
    new = Check.of(fields) if is_given else rule.check or rule.proposal if accept else None
    if accept and not new:
        fail("no check is proposed for that rule. Give one, as with --never-run.")
    changed = store.rules.set_check(rule, new)
    ended = " Its guard has ended." if rule.enforced and not changed.enforced else ""
    told = f"Check: {new}." if new else "The rule has no check now."
    show_text({"check": new and new.as_json(), "enforced": changed.enforced}, told + ended)


@rules.command()
@_rule_argument
def report(where: str) -> None:
    """Show when a rule was followed and broken, and whether the agent had been given it."""
    store, rule = _open(where)
    found, its_check = store.rules.report(rule), require_check(rule)
    if global_option("json"):
        say_json(found.as_json())
        return
    say(f"{_short(rule.statement.quote)}\nCheck: {its_check}.")
    say("\n".join(record(found, is_order=bool(its_check.run))))
    listed = [*found.breaches, *((one, f"stopped by {one.denied_by}") for one in found.stopped)]
    rows = [
        (
            when(one.time),
            one.session.source,
            one.session.id[:8],
            one.message + 1,
            how,
            _short(what_was_done(one)),
        )
        for one, how in listed
    ]
    if rows:
        say("")
        say_table(rows, ("when", "agent", "session", "message", "delivery", "call"))


@rules.command()
@_rule_argument
@dry_run_option
@yes_option
def enforce(where: str, dry_run: bool, yes: bool) -> None:
    """Have each installed agent refuse the calls that break a rule, for you and in this project."""
    store, rule = _open(where)
    its_check = require_check(rule)
    plan = store.rules.guards.enforce(rule.id, store.rules.record_of(rule, its_check))
    past = would_have_blocked(store.rules.occasions(its_check))
    plan.notes.insert(0, past) if global_option("json") else say(f"{past}\n")
    unchanged = "The rule is enforced already."
    if carry_out(plan, "Enforce it?", yes=yes, dry_run=dry_run, if_unchanged=unchanged):
        note("Enforced. `mindpane rules relax` or `mindpane undo` ends it.")


@rules.command()
@_rule_argument
@dry_run_option
@ignored_yes_option
def relax(where: str, dry_run: bool) -> None:
    """End a rule's guard, or with `all` every guard of this project. The checks stay."""
    if where == "all":
        guards = open_store().rules.guards
        plan = guards.relax(*guards.records())
    else:
        store, rule = _open(where)
        plan = store.rules.guards.relax(rule.id)
    carry_out(plan, "", yes=True, dry_run=dry_run, if_unchanged="The rule is not enforced.")


@rules.command()
@_rule_argument
@click.option("--to", "target", metavar="FILE", required=True, help="Its own file means the top.")
@click.option("--copy", is_flag=True, help="Leave it where it is too.")
@dry_run_option
@yes_option
def move(where: str, target: str, copy: bool, dry_run: bool, yes: bool) -> None:
    """Move a rule, with its check and its date, under a fitting heading of another file."""
    store, rule = _open(where)
    is_inside = Path.cwd().is_relative_to(store.rules.project)
    path = absolute(target) if is_inside else store.project_dir / Path(target).expanduser()
    plan = moving.move(store.rules, rule, path, keeps_original=copy)
    carry_out(plan, "Move it?", yes=yes, dry_run=dry_run)


@rules.command()
@click.argument("first", type=click.Path())
@click.argument("second", type=click.Path())
def compare(first: str, second: str) -> None:
    """Compare two instruction files rule by rule."""
    audit = open_store().audit
    pairs = moving.compare_files(audit.locate(first), audit.locate(second))
    listed = [
        {"verdict": pair.verdict}
        | {
            name: one and {"line": one.line, "text": one.text}
            for name, one in pair._asdict().items()
        }
        for pair in pairs
    ]
    show(listed, ((*about, _short(text)) for *about, text in differences(pairs, first, second)))
    note(
        f"{sum(pair.verdict == 'same' for pair in pairs):,} of {len(pairs):,} are the same in both."
    )


@rules.command()
@click.argument("source", type=click.Path())
@click.argument("other", type=click.Path())
@dry_run_option
@yes_option
def unify(source: str, other: str, dry_run: bool, yes: bool) -> None:
    """Have every agent load SOURCE. It gains what only OTHER says, and OTHER imports it."""
    store = open_store()
    plan = moving.unify(store.rules, store.audit.locate(source), store.audit.locate(other))
    carry_out(plan, f"Make {source} the source?", yes=yes, dry_run=dry_run)


@rules.command()
@click.option("--take", type=click.IntRange(1), metavar="NUMBER", help="Add that one as a rule.")
@click.option("--command", "name", metavar="NAME", help="With --take: as this slash command.")
@dry_run_option
@yes_option
def suggest(take: int | None, name: str | None, dry_run: bool, yes: bool) -> None:
    """List the instructions that you typed in three or more of this project's sessions."""
    store = open_store()
    found = suggestions.suggest(store.rules)
    if take:
        if take > len(found):
            fail(f"there is no suggestion {take}. `mindpane rules suggest` lists them.")
        one = found[take - 1]
        plan = (
            as_command(store.extensions, one, name)
            if name
            else remember(store, store.instructions, one.text, ALL, False)
        )
        carry_out(plan, "Add it?", yes=yes, dry_run=dry_run)
    elif global_option("json"):
        say_json([one.as_json() for one in found])
    else:
        for number, one in enumerate(found, 1):
            say(f"{number}. {one.text}\n   {standing_of(one)}")
            for quote in one.quotes[:5]:
                say(f"   {quote.session[:8]}  “{_short(quote.text)}”")
        note("`--take NUMBER` adds one." if found else "You have typed no instruction that often.")
