"""How a rule, a breach and a suggestion are drawn in the list, and in the details under it."""

import re
from typing import NamedTuple

from textual.content import Content

from mindpane.presentation.instructions import place, when
from mindpane.presentation.rules import (
    CAUSES,
    agent_title,
    record,
    score,
    standing_of,
)
from mindpane.widgets.document import Block, text_blocks
from mindpane.widgets.rows import ListRow
from mindpane.widgets.text import line
from mindpane_store.steering.rules.delivery import CUT_OFF, NOT_LOADED
from mindpane_store.steering.rules.replay import Occasion
from mindpane_store.steering.rules.report import Report, what_was_done
from mindpane_store.steering.rules.rules import Rule
from mindpane_store.steering.rules.suggestions import Suggestion
from mindpane_store.text.masking import redact


class Breach(NamedTuple):
    rule: Rule
    occasion: Occasion
    delivery: str


Item = Rule | Breach | Suggestion


def row_of(item: Item) -> ListRow:
    if isinstance(item, Suggestion):
        return ListRow(_padded(f"{len(item.quotes)}×", "accent") + line(item.text), "you type this")
    if isinstance(item, Breach):
        about = f"{when(item.occasion.time)} {item.occasion.session.source}"
        return ListRow(
            _padded("·", "warning")
            + line(about, "muted")
            + " "
            + line(what_was_done(item.occasion)),
            item.delivery,
        )
    mark = _padded(score(item), "warning" if item.broken else "success")
    state = "guarded" if item.enforced else "check?" if item.proposal else ""
    plain = re.sub(r"(`[^`]*`)|\*\*", r"\1", redact(item.statement.quote))  # A glob keeps its `**`.
    return ListRow(mark + line(plain), state)


def details_of(
    item: Item, project: str, report: Report | None, breaches: list[Breach]
) -> tuple[str, list[Block]]:
    if isinstance(item, Suggestion):
        quotes = "\n".join(f"“{quote.text}”" for quote in item.quotes)
        return "Suggested", [*text_blocks(standing_of(item)), *text_blocks(quotes, "muted")]
    if isinstance(item, Breach):
        who = agent_title(item.occasion.session.source)
        said = f"{who}: {CAUSES[item.delivery]}. {_remedy(item)}\n{what_was_done(item.occasion)}"
        return item.occasion.session.title, text_blocks(said)
    title = f"{place(item.path, project)}:{item.statement.line}"
    if not item.check:
        offer = f"Proposed check: {item.proposal}. a accepts it, and e edits it."
        plain = "It has no check, and so no score. e gives it one, and L asks the model for one."
        said = offer if item.proposal else plain
        return title, [*text_blocks(redact(item.statement.quote)), *text_blocks(said, "muted")]
    lines = record(report, is_order=bool(item.check.run)) if report else ["Reading its record…"]
    remedy = text_blocks(_remedy(first_to_mend(breaches)), "accent") if breaches else []
    return title, [
        *text_blocks("\n".join(lines)),
        *remedy,
        *text_blocks(f"Check: {item.check}.\nRule: {redact(item.statement.quote)}", "muted"),
    ]


def _padded(text: str, style: str = "") -> Content:
    return Content.styled(f"{text:>7} ", style)


def first_to_mend(breaches: list[Breach]) -> Breach:
    """Return the breach to mend first: one by an agent that was never given the rule."""
    return next((one for one in breaches if one.delivery in (NOT_LOADED, CUT_OFF)), breaches[0])


def _remedy(breach: Breach) -> str:
    who = agent_title(breach.occasion.session.source)
    moves = {
        NOT_LOADED: f"puts it in a file that {who} loads",
        CUT_OFF: "moves it above the cut-off",
    }
    if breach.delivery in moves:
        return f"M {moves[breach.delivery]}."
    return "It is guarded now." if breach.rule.enforced else "M enforces it."
