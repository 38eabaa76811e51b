"""The account of what one agent loads, as blocks of a document."""

from mindpane.presentation.formatting import counted
from mindpane.presentation.instructions import brief_place, summary, why
from mindpane.widgets.document import Block, LabelledBlock, text_blocks
from mindpane_store.model.loading.entry import LoadedFile, State
from mindpane_store.model.loading.loading import Loading

_COLUMN, _EXCERPT = 8, 10_000
_WORTH_A_WARNING = State.BROKEN, State.OVER_LIMIT, State.TOO_DEEP, State.UNTRUSTED


def overview_blocks(loading: Loading) -> list[Block]:
    blocks = text_blocks(f"{summary(loading)}\n")
    for file in loading.files:
        name = ("↳ " if file.depth else "") + brief_place(file.path, loading.project)
        blocks.append(LabelledBlock(f"{file.tokens:,}", name, _COLUMN, "bold"))
        blocks.append(LabelledBlock("", why(file), _COLUMN, "warning" if file.cut_at else "muted"))
    if loading.skipped:
        blocks += text_blocks("\nNot loaded", "primary")
    for file in sorted(loading.skipped, key=lambda file: file.state is State.ON_DEMAND):
        style = "warning" if file.state in _WORTH_A_WARNING else "muted"
        blocks.append(LabelledBlock("", brief_place(file.path, loading.project), _COLUMN))
        blocks.append(LabelledBlock("", file.why, _COLUMN, style))
    for file in loading.files:
        blocks += text_blocks(f"\n── {brief_place(file.path, loading.project)} ──", "primary")
        blocks += text_blocks(file.text[:_EXCERPT].strip("\n"))
        if len(file.text) > _EXCERPT:
            blocks += text_blocks("… Select the file in the list for the rest.", "muted")
    return blocks


def file_blocks(loading: Loading, file: LoadedFile) -> list[Block]:
    """Return a file's text exactly as the agent gets it, so not drawn as Markdown."""
    if file.state is not State.LOADED:
        return text_blocks(f"Not loaded: {file.why}.\n", "warning") + text_blocks(
            file.text, "muted"
        )
    about = f"{counted(file.tokens, 'token')}; {why(file)}.\n"
    blocks = text_blocks(about, "warning" if file.cut_at else "muted") + text_blocks(file.text)
    end = f"── {loading.agent.title} is given nothing after this ──"
    return blocks + text_blocks(end, "warning") * bool(file.cut_at)
