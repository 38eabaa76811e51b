"""The list of commands, arguments and mentions that opens above the prompt."""

import asyncio
import re
from collections.abc import Callable
from functools import partial
from heapq import nlargest
from itertools import islice

from textual.content import Content

from mindpane.commands import COMMANDS, SlashCommand, similar_commands, split_command
from mindpane.panes.chat.pane import ChatPane
from mindpane.presentation.fuzzy import score
from mindpane.runtime.workers import in_worker
from mindpane.shell.suggestions import Suggestion, all_commands, arguments, mentions, why_disabled
from mindpane.shell.themes import Themes
from mindpane.widgets.rows import ListRow, RowList
from mindpane.widgets.text import MUTED, line

_MOST_ROWS, _MOST_MENTIONS, _MOST_SCORED = 8, 200, 2000
_TAKE_MENTIONS = "agent", "prompt"


def _row(suggestion: Suggestion) -> ListRow:
    label = line(suggestion.label)
    if not suggestion.complete and suggestion.text[0] != "/":
        return ListRow(label, suggestion.detail)
    return ListRow(
        Content.assemble(
            label, " " * max(2, 22 - label.cell_length), line(suggestion.detail, MUTED)
        )
    )


def _best(known: list[Suggestion], wanted: str) -> list[Suggestion]:
    """Return the best matches.

    A match in a path's last part counts twice, and ties keep their order.
    """

    def worth(text: str) -> int:
        return found[0] if (found := score(wanted, text)) else 0

    if not wanted:
        return known[:_MOST_MENTIONS]
    # Scoring takes too long for every file of a large project at each key.
    in_order = re.compile(
        "".join(f"[^{c}]*+{c}" for c in map(re.escape, "".join(wanted.split()[:1]))), re.I
    )
    likely = (s for s in known if in_order.match(s.label))
    matches = islice(((s, points) for s in likely if (points := worth(s.label))), _MOST_SCORED)
    ranked = nlargest(
        _MOST_MENTIONS,
        matches,
        lambda it: it[1] + worth(it[0].label.rstrip("/").rpartition("/")[2]),
    )
    return [suggestion for suggestion, _ in ranked]


class Completion(RowList[Suggestion], can_focus=False):
    def __init__(self, chat: ChatPane, themes: Themes) -> None:
        super().__init__(_row)
        self._chat, self._themes = chat, themes
        self._typed, self._after = "", ""
        self._arguments: dict[str, list[Suggestion]] = {}
        self.mistyped = ""  # A name that was refused, for which similar ones are now offered.
        self.display = False

    def offer(self, typed: str, after: str = "") -> None:
        """Offer completions for `typed`. `after` is the rest of the text, from the cursor on."""
        self._typed, self._after = typed, after
        parts = None if "\n" in typed else split_command(typed)
        self.mistyped = self.mistyped if typed in ("", f"/{self.mistyped}") else ""
        is_message = parts is None or parts[0] in _TAKE_MENTIONS or parts[0] not in COMMANDS
        if is_message and (found := self._mentions(typed.removesuffix(after), after)) is not None:
            self._show(found)
        elif parts is None:
            self._arguments.clear()
            self._show([])
        elif " " not in typed:
            self._show(self._commands(parts[0]))
        elif command := all_commands(self._chat.services).get(parts[0]):
            self._show(self._matching(command, typed.partition(" ")[2].lstrip().casefold()))
        else:
            self._show([])

    def close(self) -> None:
        self._show([])

    def step(self, rows: int) -> None:
        self.action_step((self.cursor + rows) % len(self.items) - self.cursor)

    def chosen(self, typed: str, after: str) -> Suggestion | None:
        """Return the completion that Enter should take, if there is one."""
        if typed != self._typed or (self.display and after != self._after):
            self.offer(typed, after)
        return self.current if self.display else None

    def _commands(self, start: str) -> list[Suggestion]:
        commands = all_commands(self._chat.services)
        names = [name for name in commands if name.startswith(start) or f":{start}" in name]
        names.sort(key=lambda name: name != start)
        if not names and start == self.mistyped:
            names = similar_commands(start)
        return [
            Suggestion(
                f"/{command.name} " if command.needs_argument else f"/{command.name}",
                command.usage,
                why_disabled(command.name, self._chat) or command.title,
                not command.needs_argument,
            )
            for command in map(commands.__getitem__, names)
        ]

    def _matching(self, command: SlashCommand, start: str) -> list[Suggestion]:
        read = partial(arguments, command.name, self._chat.store, self._themes)
        if command.name == "earlier":  # What is chosen replaces the command.
            said = ((s, s.text.casefold()) for s in self._known(command.name, read))
            return [s for s, text in said if all(word in text for word in start.split())]
        if command.name == "blame" and not start:
            return []  # So that Enter opens the pane on the file that it had.
        found = [
            suggestion
            for suggestion in self._known(command.name, read)
            if start in suggestion.label.casefold()
            or suggestion.text.strip().casefold().startswith(start)
        ]
        found.sort(key=lambda s: start not in (s.text.casefold(), s.label.casefold()))
        return [s._replace(text=f"/{command.name} {s.text}") for s in found]

    def _mentions(self, before: str, after: str) -> list[Suggestion] | None:
        """Return completions for the mention that ends at the cursor, or None if there is none."""
        if "@" not in before or after[:1].strip():
            return None
        from mindpane_agent.chat.mentions import being_typed

        if (word := being_typed(before)) is None:
            return None
        known = self._known("@", partial(mentions, self._chat.services))
        if not word.endswith("/") and any(word == s.text.strip() for s in known):
            return []  # The mention is complete, so Enter sends the message.
        start = before.removesuffix(word)
        return [
            s._replace(
                text=start + s.text, after=after.removeprefix(" " if s.text.endswith(" ") else "")
            )
            for s in _best(known, word.strip('"')[:200])
        ]

    def _known(self, name: str, read: Callable[[], list[Suggestion]]) -> list[Suggestion]:
        if name not in self._arguments:
            self._arguments[name] = []
            self._fetch(name, read)
        return self._arguments[name]

    @in_worker
    async def _fetch(self, name: str, read: Callable[[], list[Suggestion]]) -> None:
        if found := await asyncio.to_thread(read):
            self._arguments[name] = found
            self.offer(self._typed, self._after)

    def _show(self, suggestions: list[Suggestion]) -> None:
        if suggestions != self.items and (suggestions or self.items):
            self.set_items(suggestions, keep_cursor=False)
            self.styles.height = min(len(suggestions), _MOST_ROWS)
            self.display = bool(suggestions)
