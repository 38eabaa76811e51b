"""A tool call drawn for what it did: one line while folded, and its output or diff when open."""

from rich.text import Text
from textual.strip import Strip

from mindpane.presentation.formatting import counted
from mindpane.presentation.sanitize import one_line
from mindpane.widgets.painter import DIFF_STYLES, Painter
from mindpane_store.model.sessions.actions import Action, within

_VERBS = {"command": "$", "todo": "To-dos"}
_BRIEF = "read", "list", "delete", "search", "fetch"
_FITS_IN_HEADING = 40


def parts_of(action: Action) -> list[tuple[str, str]]:
    """Return the texts that an unfolded call shows, with their styles."""
    output = action.output, "error" if action.failed and action.kind != "command" else ""
    if action.diff:
        return [(action.diff, "diff"), *([output] if action.failed else [])]
    if action.kind == "command":
        is_long = "\n" in action.command or len(action.command) > _FITS_IN_HEADING
        return [(action.command if is_long else "", "bold"), output]
    if action.kind == "todo" and action.todos:
        return [("\n".join(f"{'☑' if done else '☐'} {text}" for text, done in action.todos), "")]
    if action.kind == "attached":
        return [output]
    shown_arguments = bool(action.subject) + bool(action.paths)
    is_in_heading = action.kind in _BRIEF and len(action.given) == shown_arguments
    return [("" if is_in_heading else action.details, "muted"), output]


def heading(action: Action, project: str, mark: str, width: int, *, is_live: bool) -> Text:
    name = _VERBS.get(action.kind) or action.kind.capitalize() or one_line(action.call.name, 64)
    about = action.details
    if action.kind:
        paths = (
            "" if action.kind == "command" else ", ".join(within(project, p) for p in action.paths)
        )
        subject = "" if action.kind in ("edit", "write", "read") else action.subject
        about = " in ".join(filter(None, (subject, paths))) or (
            "" if action.kind == "todo" else about
        )
    start, outcome = Text(f"{mark} {name} ", "accent"), _outcome(action, is_live)
    middle = Text(one_line(about), "" if action.kind else "muted")
    middle.truncate(max(8, width - start.cell_len - outcome.cell_len - 2), overflow="ellipsis")
    return Text.assemble(
        start, middle, "  " if about else "", outcome, no_wrap=True, overflow="ellipsis"
    )


def _outcome(action: Action, is_live: bool) -> Text:
    call = action.call
    if action.failed:
        word = call.result.partition(":")[0].lower()
        cause = word if word in ("denied", "blocked") else "failed"
        return Text(f"✗ exit {action.exit_code}" if action.exit_code else f"✗ {cause}", "error")
    if action.diff:
        signs = [line[:1] for line in action.diff.split("\n")]
        return Text.assemble(
            (f"+{signs.count('+')}", "success"), (f" −{signs.count('-')}", "error")
        )
    if action.kind == "todo" and (todos := action.todos):
        return Text(f"{sum(done for _, done in todos)} of {len(todos)} done", "muted")
    if not call.result and action.exit_code is None and is_live:
        return Text("running…", "muted")
    lines = action.output.rstrip("\n").count("\n") + 1
    size = counted(lines, "line") if action.output else "no output"
    return Text.assemble(("✓ " if action.exit_code == 0 else "", "success"), (size, "muted"))


def body(text: str, style: str, painter: Painter, width: int) -> list[Strip]:
    rows = [(text.rstrip("\n"), style)]
    if style == "diff":
        rows = [(row, DIFF_STYLES.get(row[:1], "")) for row in text.split("\n")]
    rule = painter.text("│ ", 4, "muted")[0]
    lines = (line for row, look in rows for line in painter.text(row, width - 2, look))
    return [Strip.join([rule, line]) for line in lines]
