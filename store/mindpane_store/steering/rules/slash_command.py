"""Save an instruction that the user keeps typing as a slash command."""

import re
from pathlib import Path

from mindpane_store.agents.registry import with_instructions
from mindpane_store.errors import InvalidValueError
from mindpane_store.files.change import Change, Edit
from mindpane_store.model.extensions.extension import COMMAND
from mindpane_store.model.loading.entry import PROJECT, USER
from mindpane_store.steering.extensions.copying import places_for
from mindpane_store.steering.extensions.extensions import Extensions
from mindpane_store.steering.rules.suggestions import Suggestion


def as_command(extensions: Extensions, suggestion: Suggestion, name: str) -> Change:
    """Plan to save a suggestion as a slash command of each agent that it was typed to."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,40}", name):
        raise InvalidValueError(f"{name!r} is no name for a command", "Use letters and dashes.")

    def create(path: Path) -> Edit:
        if path.exists():
            raise InvalidValueError("exists already", "Choose another name.", path)
        # These would run a command or bring in a file.
        return Edit.of_text(
            path, lambda old: re.sub(r"(?<=!)(?=[`{])", " ", suggestion.text) + "\n"
        )

    edits, notes = [], []
    for kind in sorted({quote.source for quote in suggestion.quotes} & with_instructions().keys()):
        finder = extensions.finder(kind)
        places = [*places_for(finder, COMMAND, PROJECT), *places_for(finder, COMMAND, USER)]
        if paths := [top / f"{name}{ending}" for top, ending in places if ending.endswith(".md")]:
            edits.append(create(paths[0]))
        else:
            notes.append(f"{finder.loading.agent.title} takes no command in Markdown")
    if not edits:
        raise InvalidValueError("none of those agents takes a command in Markdown", "Add a rule.")
    return Change(extensions.workspace, f"add the command /{name}", edits, notes)
