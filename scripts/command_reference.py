"""Write docs/commands.md from the tables that define the commands, keys and settings."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import click

from mindpane.cli import root
from mindpane.commands import COMMANDS
from mindpane.runtime.keys import KEYS, key_label
from mindpane_store.state.config.known_settings import KNOWN

PAGE = Path(__file__).parents[1] / "docs" / "commands.md"
INTRODUCTION = """\
# Commands, keys and settings

`make docs` writes this page from the code, and a test fails if they differ.

## Command line

Data goes to stdout; warnings and progress go to stderr. The exit status is 0 for success, 1 for a
failure, which a sentence explains, and 2 for wrong usage. An ID may be any unique prefix. A VALUE
is JSON where it can be and the field allows it, and otherwise text. Times in JSON are ISO 8601.

Every command takes `--data-dir`, `--project`, `--model` and `--json`, before or after its name.
"""


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    cells = (
        [" ".join(cell.split()).replace("|", "\\|").replace("¶", "<br>") for cell in row]
        for row in rows
    )
    lines = [header, ["---"] * len(header), *cells]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def command_rows(group: click.Group, parent: click.Context) -> Iterator[tuple[str, str]]:
    for name in group.list_commands(parent):
        command = group.get_command(parent, name)
        if command is None or command.hidden:
            continue
        context = click.Context(command, parent, name)
        if isinstance(command, click.Group):
            yield from command_rows(command, context)
            continue
        arguments = [piece for p in command.params for piece in p.get_usage_pieces(context)]
        helps = (p.get_help_record(context) for p in command.params if p.expose_value)
        options = [
            f"`{flags}`: {text}" if text else f"`{flags}`" for flags, text in filter(None, helps)
        ]
        usage = " ".join([*context.command_path.split()[1:], *arguments])
        yield f"`{usage}`", "¶".join([(command.help or "").replace("\b", ""), *options])


def page() -> str:
    settings = (
        (
            f"`{s.key}`",
            f"`{json.dumps(s.default)}`",
            s.help + (f" (`{s.variable}` overrides it)" if s.variable else ""),
        )
        for s in KNOWN.values()
    )
    keys = (
        (f"`{name}`", " ".join(f"`{key_label(key)}`" for key in listed.split(",")), title)
        for name, (listed, title) in KEYS.items()
    )
    return "\n".join(
        [
            INTRODUCTION,
            table(
                ("`mindpane` …", "Does"),
                command_rows(root, click.Context(root, info_name="mindpane")),
            ),
            "## Slash commands\n",
            table(("Command", "Does"), ((f"`{c.usage}`", c.title) for c in COMMANDS.values())),
            "## Keys\n",
            table(("Action", "Keys", "Does"), keys),
            "## Settings\n",
            table(("Key", "Default", "Meaning"), settings),
        ]
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
