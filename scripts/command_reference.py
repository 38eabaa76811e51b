"""Write docs/commands.md from the tables that define the commands, keys and settings."""

from __future__ import annotations

import json
from collections import Counter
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

Every command takes `--data-dir`, `--project`, `--model` and `--json`, before or after its name,
and its `--help` says more than this page.
"""
SHARED = "Several commands have these options. One that is listed alone below means this.\n"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    cells = (
        [" ".join(cell.split()).replace("|", "\\|").replace("¶", "<br>") for cell in row]
        for row in rows
    )
    lines = [header, ["---"] * len(header), *cells]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def commands(group: click.Group, parent: click.Context) -> Iterator[click.Context]:
    for name in group.list_commands(parent):
        command = group.get_command(parent, name)
        if command is None or command.hidden:
            continue
        context = click.Context(command, parent, name)
        yield from commands(command, context) if isinstance(command, click.Group) else [context]


def options(context: click.Context) -> list[tuple[str, str]]:
    """Return each option's flags and help. Arguments are in the usage already."""
    given = (p for p in context.command.params if isinstance(p, click.Option) and p.expose_value)
    return [record for p in given if (record := p.get_help_record(context))]


def shared_options(contexts: list[click.Context]) -> dict[str, str]:
    """Return the commonest help of each option that has it in three commands or more."""
    counts = Counter(option for context in contexts for option in options(context))
    return {flags: text for (flags, text), count in reversed(counts.most_common()) if count >= 3}


def command_row(context: click.Context, shared: dict[str, str]) -> tuple[str, str]:
    command = context.command
    arguments = [piece for p in command.params for piece in p.get_usage_pieces(context)]
    usage = " ".join([*context.command_path.split()[1:], *arguments])
    lines = [
        f"`{flags}`" if text in ("", shared.get(flags)) else f"`{flags}`: {text}"
        for flags, text in options(context)
    ]
    summary = (command.help or "").partition("\n\n")[0]
    return f"`{usage}`", "¶".join([summary, *lines])


def page() -> str:
    contexts = [*commands(root, click.Context(root, info_name="mindpane"))]
    shared = shared_options(contexts)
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
            SHARED,
            table(("Option", "Does"), ((f"`{flags}`", shared[flags]) for flags in sorted(shared))),
            table(("`mindpane` …", "Does"), (command_row(one, shared) for one in contexts)),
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
