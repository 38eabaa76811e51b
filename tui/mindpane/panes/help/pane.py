"""Every command and key, from the tables that define them."""

from textual.binding import Binding

from mindpane.commands import COMMANDS
from mindpane.panes.reader import ReaderPane
from mindpane.panes.registry import pane_class, title_of
from mindpane.runtime.keymap import read_keymap
from mindpane.runtime.keys import EVERYWHERE, KEYS, key_label
from mindpane.widgets.document import Block, LabelledBlock, text_blocks
from mindpane_store.files.kinds import Kind


class HelpPane(ReaderPane):
    """The list of commands and keys. Its argument is the pane that the user came from."""

    WATCHES = frozenset({Kind.SETTINGS})

    def read_page(self) -> tuple[str, list[Block]]:
        keymap = read_keymap(self.store)

        def key_row(name: str, keys: str, title: str) -> Block:
            return LabelledBlock(
                "  ".join(map(key_label, keymap.get(name, keys).split(",")[:2])), title
            )

        blocks: list[Block] = []
        if bindings := self._bindings_of_last_pane():
            blocks += text_blocks(f"In {title_of(self.argument)}", "bold")
            blocks += [
                *(key_row(b.id or "", b.key, b.description) for b in bindings),
                *text_blocks(""),
            ]
        blocks += text_blocks("Commands", "bold")
        blocks += (LabelledBlock(command.usage, command.title) for command in COMMANDS.values())
        blocks += text_blocks("\nEverywhere", "bold")
        blocks += (key_row(name, *KEYS[name]) for name in EVERYWHERE)
        blocks += [
            LabelledBlock("tab", "From the prompt to the pane; then the next box or field"),
            *text_blocks("\nIn the prompt", "bold"),
        ]
        blocks += [key_row("new_line", *KEYS["new_line"]), LabelledBlock("↑ ↓", "Earlier messages")]
        blocks += [
            key_row("earlier", *KEYS["earlier"]),
            LabelledBlock("@", "Attach a file, an image, a note or a past session"),
            LabelledBlock("pgup pgdn", "Scroll the pane"),
            LabelledBlock("Remember: TEXT", "Same as /remember"),
        ]
        blocks += text_blocks("\nIn panes. A letter that changes something asks first", "bold")
        listed = (*EVERYWHERE, "new_line", "earlier")
        blocks += (key_row(n, *KEYS[n]) for n in KEYS if n not in listed)
        return "Help", blocks

    def _bindings_of_last_pane(self) -> list[Binding]:
        own = pane_class(self.argument).actions() if self.argument else []
        return [binding for binding in own if binding.show or binding.id not in EVERYWHERE]
