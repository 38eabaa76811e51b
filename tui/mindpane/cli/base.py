"""What all commands share: the global options, the store, and showing data."""

import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn, TypeVar

import click

from mindpane.cli.printing import note, say, say_json, say_table, warner
from mindpane_store import Store
from mindpane_store.files.authors import COMMAND_LINE
from mindpane_store.limits import MAX_FILE_BYTES, MEBIBYTE
from mindpane_store.text.parsing.encoding import decode_text, is_unicode
from mindpane_store.text.unicode import as_text, well_formed

Function = TypeVar("Function", bound=Callable[..., Any])

_LONGEST_ANSWER = 10_000
# Shared, because each new `click.Path` searches the disk for a translation of its name.
_FOLDER = click.Path()
dry_run_option = click.option("--dry-run", is_flag=True, help="Show the changes and stop.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
ignored_yes_option = click.option(
    "--yes", "-y", is_flag=True, expose_value=False, help="Accepted; nothing is asked."
)


def _remember(context: click.Context, option: click.Parameter, value: object) -> None:
    if value:
        context.meta[f"mindpane.{option.name}"] = value


def _global_options(taken: Iterable[click.Parameter]) -> list[click.Option]:
    """Return the global options, less those whose names the command has `taken` for its own."""
    options: list[tuple[str, dict[str, Any]]] = [
        ("--data-dir", {"type": _FOLDER, "help": "The data folder."}),
        ("--project", {"type": _FOLDER, "help": "The project folder."}),
        ("--model", {"metavar": "NAME", "help": "The chat model."}),
        ("--json", {"is_flag": True, "help": "Print JSON."}),
    ]
    names = {name for parameter in taken for name in parameter.opts}
    return [
        click.Option([name], expose_value=False, callback=_remember, **extra)
        for name, extra in options
        if name not in names
    ]


class Command(click.Command):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params += _global_options(self.params)


class Group(Command, click.Group):
    command_class = Command

    def sections(self, context: click.Context) -> dict[str, list[str]]:
        """Return the names of the commands under each heading of the help."""
        return {"Commands": self.list_commands(context)}

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List each command with its whole first sentence, which click would cut to one line."""
        for title, names in self.sections(ctx).items():
            shown = [(n, c) for n in names if (c := self.get_command(ctx, n)) and not c.hidden]
            with formatter.section(title):
                formatter.write_dl([(n, c.get_short_help_str(sys.maxsize)) for n, c in shown])


def command(*, free_text: bool = False) -> Callable[[Function], Command]:
    """Define a top-level command. With `free_text`, an argument may start with a dash."""
    return click.command(cls=Command, context_settings=FREE_TEXT if free_text else {})


def group() -> Callable[[Function], Group]:
    return click.group(cls=Group)


FREE_TEXT = {"ignore_unknown_options": True, "help_option_names": ["--help"]}


def global_option(name: str) -> Any:
    """Return the option `data_dir`, `project`, `model` or `json`, or None if it was not given."""
    return click.get_current_context().meta.get(f"mindpane.{name}")


def open_store(author: str = COMMAND_LINE) -> Store:
    folders = global_option("data_dir"), global_option("project")
    store = Store(*folders, author=author, on_warning=warner())
    store.notice_upgrade()
    return store


def text_argument(text: str) -> str:
    """Return a text argument, or standard input if it is `-`."""
    if text != "-":
        return well_formed(text)
    data = bytearray()
    while len(data) <= MAX_FILE_BYTES and (chunk := sys.stdin.buffer.read(MEBIBYTE)):
        data += chunk
    if len(data) > MAX_FILE_BYTES:
        fail(f"standard input is over the limit of {MAX_FILE_BYTES // MEBIBYTE} MiB. Send less.")
    if not is_unicode(bytes(data)):
        fail("standard input is not UTF-8. Convert it first, as with `iconv -f cp1252 -t utf-8`.")
    return decode_text(bytes(data))


def read_answer() -> str:
    """Read one line of standard input, without its line end."""
    line = sys.stdin.readline(_LONGEST_ANSWER + 1).rstrip("\r\n")
    if len(line) > _LONGEST_ANSWER:
        fail(f"a line of standard input is over the limit of {_LONGEST_ANSWER:,} characters.")
    return line


def fail(text: str) -> NoReturn:
    note(f"mindpane: {text}")
    sys.exit(1)


def show(
    value: Any, rows: Iterable[Sequence[object]], header: Sequence[str] = (), if_empty: str = ""
) -> None:
    """Print `value` as JSON if `--json` was given, otherwise `rows` as a table."""
    if global_option("json"):
        say_json(value)
    else:
        say_table(rows, header)
    if if_empty and not value:
        note(if_empty)


def show_text(value: Any, text: str) -> None:
    """Print `value` as JSON if `--json` was given, otherwise `text`."""
    if global_option("json"):
        say_json(value)
    else:
        say(text)


def confirm(question: str, yes: bool) -> None:
    """Go on only if `--yes` was given, or the user says so on standard input."""
    if yes:
        return
    click.echo(f"{question} [y/N] ", err=True, nl=False)
    answer = read_answer()
    if not sys.stdin.isatty():
        click.echo(err=True)
    if answer.strip().lower() not in ("y", "yes"):
        fail("nothing was changed. Answer y, or pass --yes.")


def show_record(record: dict[str, Any]) -> None:
    """Print a record as JSON, or as one line for each dotted key."""

    def flattened(fields: dict[str, Any], prefix: str = "") -> Iterable[tuple[str, str]]:
        for key, value in fields.items():
            if isinstance(value, dict) and value:
                yield from flattened(value, f"{prefix}{key}.")
            else:
                yield prefix + key, as_text(value)

    show(record, flattened(record))
