"""How the account of an agent's context is worded, on the command line and in the app alike."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from mindpane.presentation.formatting import counted, short_path
from mindpane.presentation.instructions import ago, brief_place, why
from mindpane_store.model.loading.entry import LoadedFile

if TYPE_CHECKING:
    from mindpane_store.steering.extensions.account import Account, Part
    from mindpane_store.steering.extensions.trimming import Trim

REST = "the rest"
_GROUPS = {"instructions": "instructions", "memory": "memory", "mcp": "MCP", "style": "style"}
_LEVELS = "▁▂▃▄▅▆▇█"


def summary(account: Account) -> str:
    loading, unknown = account.loading, sum(part.tokens is None for part in account.parts)
    more = f", and {unknown} of unknown size" if unknown else ""
    basis = "" if loading.rules.load else ", going by its manual"
    return (
        f"{loading.agent.title} is given {counted(len(account.parts) - unknown, 'part')}, about "
        f"{counted(account.tokens, 'token')}{more}, when it starts in "
        f"{short_path(loading.folder)}{basis}."
    )


def measurement(account: Account) -> str:
    if not account.has_history:
        return ""
    if not account.requests:
        return "No first request is measured: your sources have none from this project."
    latest, sizes = account.requests[0], [request.tokens for request in account.trend]
    text = (
        f"Its latest first request ({ago(latest.time)}) measured {counted(latest.tokens, 'token')}"
    )
    if (account.rest or 0) < 0:
        text += ", which is less: the parts have grown since"
    if len({*sizes}) < 2:
        return f"{text}."
    spark = "".join(_LEVELS[size * (len(_LEVELS) - 1) // max(sizes)] for size in sizes)
    return f"{text}. The last {len(sizes)}: {spark} {min(sizes):,} to {max(sizes):,}."


def waste(account: Account) -> str:
    if account.too_little:
        return (
            f"There is too little history to judge what is unused: {account.too_little}."
            if account.requests
            else ""
        )
    if not (unused := account.unused):
        return ""
    tokens, (requests, dollars) = sum(part.tokens or 0 for part in unused), account.waste
    amount = f"{counted(len(unused), 'part')}, {counted(tokens, 'token')}"
    text = f"Sent every time and unused for 30 days: {amount}"
    if dollars is None:
        return f"{text}."
    price = "under $0.01" if dollars < 0.01 else f"about ${dollars:,.2f}"
    return f"{text}. That cost {price} over {counted(requests, 'request')} here."


def saving(account: Account) -> str:
    if not (found := account.saving):
        return ""
    if not found.after:
        return "The saving of your trim will be measured in its next session here."
    before, after = found.before.tokens, found.after.tokens
    result = f"{before - after:,} fewer" if after < before else "which is no saving"
    return f"Your trim took the first request from {before:,} to {after:,} tokens, {result}."


def shares(account: Account) -> list[tuple[str, int]]:
    """Return the tokens of each kind of part, largest first, and then the rest."""
    totals: Counter[str] = Counter()
    for part in account.parts:
        totals[_GROUPS.get(part.kind, f"{part.kind}s")] += part.tokens or 0
    rest = [(REST, account.rest)] if account.rest and account.rest > 0 else []
    return [*(+totals).most_common(), *rest]


def rest_note(account: Account) -> str:
    unknown = any(part.tokens is None for part in account.parts)
    more = ", the parts of unknown size" if unknown else ""
    return f"its own prompt and tools{more} and your first message"


def label(account: Account, part: Part) -> str:
    if isinstance(part.source, LoadedFile):
        return brief_place(part.path, account.loading.project)
    return f"/{part.name}" if part.kind == "command" else part.name  # A subagent may share it.


def about(part: Part) -> str:
    if isinstance(part.source, LoadedFile):
        return why(part.source)
    origin = f"from the plugin {part.plugin}" if part.plugin and part.kind != "hook" else ""
    return "; ".join(filter(None, (part.note, origin)))


def size(tokens: int | None) -> str:
    return "?" if tokens is None else f"{tokens:,}"


def trim_question(plan: Trim) -> str:
    """Ask in few enough words for a dialog's title at 80 columns."""
    about = "over" if any(part.tokens is None for part in plan.parts) else "about"
    return (
        f"Switch off {counted(len(plan.parts), 'unused part')}, "
        f"to save {about} {counted(plan.tokens, 'token')} a request?"
    )
