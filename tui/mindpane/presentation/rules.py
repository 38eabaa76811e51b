"""Wording for rules and their records."""

from collections import Counter

from mindpane.presentation.instructions import ago, when
from mindpane_store.agents.registry import find
from mindpane_store.steering.rules import delivery
from mindpane_store.steering.rules.moving import Pair
from mindpane_store.steering.rules.replay import Occasion
from mindpane_store.steering.rules.report import Report, what_was_done
from mindpane_store.steering.rules.rules import Rule
from mindpane_store.steering.rules.suggestions import Suggestion
from mindpane_store.text.plurals import counted

CAUSES = {
    delivery.LOADED: "it had the rule",
    delivery.COMPACTED: "it had the rule, before a compaction",
    delivery.NOT_LOADED: "the rule was in a file that it does not load",
    delivery.CUT_OFF: "the rule was past its cut-off",
    delivery.NOT_WRITTEN: "the rule was not yet written",
    delivery.UNKNOWN: "whether it had the rule is not known",
}
_MOST_SHOWN = 8


def agent_title(kind: str) -> str:
    return agent.title if (agent := find(kind)) else kind


def score(rule: Rule) -> str:
    """Return `114/141` for a rule of order, `3 ✗` for one that forbids, and "" with no check."""
    if rule.check is None or rule.followed is None or rule.broken is None:
        return ""
    return _score(rule.followed, rule.broken, is_order=bool(rule.check.run))


def _score(followed: int, broken: int, *, is_order: bool) -> str:
    if is_order:
        return f"{followed}/{followed + broken}" if followed or broken else "–"
    return f"{broken} ✗" if broken else "✓"


def record(report: Report, *, is_order: bool) -> list[str]:
    """Sum a report up: by agent, before and since the rule was written, and by cause."""
    lines = []
    for is_before, label in (
        (False, f"Since it was written ({ago(report.since)})" if report.since else "So far"),
        (True, "Before it was written"),
    ):
        counts = [
            f"{agent_title(kind)} followed it {followed} of {counted(followed + broken, 'time')}"
            if is_order
            else f"{agent_title(kind)} broke it {counted(broken, 'time')}"
            for kind, (followed, broken) in report.by_agent(before=is_before).items()
        ]
        nothing = "" if is_before else "no occasion" if is_order else "never broken"
        lines += [f"{label}: {text}." for text in filter(None, ["; ".join(counts) or nothing])]
    causes = Counter((one.session.source, how) for one, how in report.breaches)
    lines += (
        f"{count} ✗ by {agent_title(kind)}: {CAUSES[how]}."
        for (kind, how), count in causes.most_common()
    )
    if report.stopped:
        lines.append(
            f"{counted(len(report.stopped), 'other call')} did not run: refused or blocked."
        )
    return lines


def would_have_blocked(occasions: list[Occasion]) -> str:
    blocked = [one for one in reversed(occasions) if not one.followed]
    if not blocked:
        return "It would have blocked no call in this project's history."
    lines = [
        f"  {when(one.time)}  {one.session.source}  {what_was_done(one)[:90]}"
        for one in blocked[:_MOST_SHOWN]
    ]
    more = [f"  and {len(blocked) - _MOST_SHOWN} more"] if blocked[_MOST_SHOWN:] else []
    return "\n".join([f"It would have blocked {counted(len(blocked), 'call')}:", *lines, *more])


def standing_of(suggestion: Suggestion) -> str:
    typed = f"You typed this in {len(suggestion.quotes)} sessions."
    if not (rule := suggestion.rule):
        return f"{typed} It could be a {'rule' if suggestion.is_standing else 'slash command'}."
    missing = " and ".join(map(agent_title, suggestion.not_loaded_by))
    given = f"but {missing} is not given it" if missing else "and those agents are given it"
    return f"{typed} {rule.path.name}:{rule.statement.line} says it already, {given}."


def differences(pairs: list[Pair], *names: str) -> list[tuple[str, str, str]]:
    """Return a row for each rule that two files do not share."""
    return [
        ("differs" if pair.verdict == "differs" else "only here", f"{name}:{one.line}", one.text)
        for pair in pairs
        for name, one in zip(names, pair, strict=True)
        if one and pair.verdict != "same"
    ]
