"""The account of what one agent is sent, as blocks of a document."""

from itertools import cycle
from typing import NamedTuple

from rich.text import Text
from textual.strip import Strip

from mindpane.presentation import account as words
from mindpane.presentation.formatting import counted
from mindpane.presentation.instructions import brief_place, why
from mindpane.presentation.sanitize import one_line
from mindpane.widgets.document import Block, LabelledBlock, text_blocks
from mindpane.widgets.painter import Painter
from mindpane_store.model.loading.entry import LoadedFile, State
from mindpane_store.model.loading.loading import Loading
from mindpane_store.steering.extensions.account import MCP, Account, Part

_COLUMN, _EXCERPT = 8, 10_000
_WORTH_A_WARNING = State.BROKEN, State.OVER_LIMIT, State.TOO_DEEP, State.UNTRUSTED
# Each share has its own pattern, so that the bar can be read without colour.
_LOOKS = (
    ("█", "primary"),
    ("▓", "accent"),
    ("▒", "success"),
    ("▚", "warning"),
    ("▄", "error"),
    ("▀", "primary"),
    ("▞", "accent"),
    ("▌", "success"),
)


class StackedBar(NamedTuple):
    """One bar of all the shares, with its legend."""

    shares: tuple[tuple[str, int], ...]

    def draw(self, painter: Painter, width: int) -> list[Strip]:
        bar, legend = Text(), [Text()]
        total, room = sum(size for _, size in self.shares), max(0, width - len(self.shares))
        done = drawn = 0
        for (name, size), look in zip(self.shares, cycle(_LOOKS)):
            mark, style = ("░", "muted") if name == words.REST else look
            done += size
            bar.append(mark * (1 + (end := room * done // total) - drawn), style)
            drawn, item = end, Text.assemble((mark, style), f" {name} {size:,}  ")
            legend += [Text()] if len(legend[-1]) + len(item) > width else []
            legend[-1] += item
        return [strip for text in (bar, *legend) for strip in painter.lines(text, width)]


class PartLine(NamedTuple):
    tokens: str
    name: str
    right: str
    style: str

    def draw(self, painter: Painter, width: int) -> list[Strip]:
        name = Text(one_line(self.name), self.style)
        name.truncate(max(4, width - _COLUMN - len(self.right) - 1), overflow="ellipsis", pad=True)
        tokens = f"{self.tokens:>{_COLUMN - 1}} "
        right = self.right, self.style or "muted"
        return painter.lines(Text.assemble((tokens, "primary"), name, " ", right), width)


def overview_blocks(account: Account) -> list[Block]:
    loading, shares = account.loading, words.shares(account)
    blocks = text_blocks(f"{words.summary(account)}\n")
    blocks += [StackedBar(tuple(shares)), *text_blocks("")] if shares else []
    for text, style in (
        (words.measurement(account), "" if account.requests else "muted"),
        (words.waste(account), "warning" if account.unused else "muted"),
        (words.saving(account), "success"),
    ):
        blocks += text_blocks(text, style) if text else []
    blocks += text_blocks("")
    if (account.rest or 0) > 0:
        blocks.append(PartLine(words.size(account.rest), words.REST, "", ""))
        blocks.append(LabelledBlock("", words.rest_note(account), _COLUMN, "muted"))
    for part in account.parts:
        is_unused = part.is_unused and not account.too_little
        uses = f" · {counted(part.use.recent, 'use')}" if part.use else ""
        name, style = words.label(account, part), "warning" if is_unused else ""
        blocks.append(PartLine(words.size(part.tokens), name, part.kind + uses, style))
        is_cut = getattr(part.source, "cut_at", None)
        if about := words.about(part):
            blocks.append(LabelledBlock("", about, _COLUMN, "warning" if is_cut else "muted"))
    broken = [one for one in account.finder.found if one.problem]
    if loading.skipped or any(one.off for one in broken):
        blocks += text_blocks("\nNot loaded", "primary")
    left_out = [(one.path, one.problem, "warning") for one in broken if one.off]
    for file in sorted(loading.skipped, key=lambda file: file.state is State.ON_DEMAND):
        left_out.append(
            (file.path, file.why, "warning" if file.state in _WORTH_A_WARNING else "muted")
        )
    for path, reason, style in left_out:
        blocks.append(LabelledBlock("", brief_place(path, loading.project), _COLUMN))
        blocks.append(LabelledBlock("", reason, _COLUMN, style))
    for file in loading.files:
        blocks += text_blocks(f"\n── {brief_place(file.path, loading.project)} ──", "primary")
        blocks += text_blocks(file.text[:_EXCERPT].strip("\n"))
        if len(file.text) > _EXCERPT:
            blocks += text_blocks("… Select the file in the list for the rest.", "muted")
    return blocks


def part_blocks(account: Account, part: Part) -> list[Block]:
    """Return what is sent for a part that is not a whole file."""
    tokens = "An unknown size" if part.tokens is None else counted(part.tokens, "token")
    uses = f"; {counted(part.use.recent, 'use')} in 30 days" if part.use else ""
    about = f"; {text}" if (text := words.about(part)) else ""
    blocks = text_blocks(f"{tokens}{uses}{about}.")
    blocks += text_blocks(f"{brief_place(part.path, account.loading.project)}\n", "muted")
    if part.kind == MCP:
        blocks += text_blocks(
            "Testing it starts the server, once you approve, and measures its tools.", "muted"
        )
    return blocks + text_blocks(part.text)


def file_blocks(loading: Loading, file: LoadedFile) -> list[Block]:
    """Return a file's text exactly as the agent gets it, so not drawn as Markdown."""
    if file.state is not State.LOADED:
        return text_blocks(f"Not loaded: {file.why}.\n", "warning") + text_blocks(
            file.text, "muted"
        )
    about = f"{counted(file.tokens, 'token')}; {why(file)}.\n"
    blocks = text_blocks(about, "warning" if file.cut_at else "muted") + text_blocks(file.text)
    end = f"── {loading.agent.title} is given nothing after this ──"
    return blocks + (text_blocks(end, "warning") if file.cut_at else [])
