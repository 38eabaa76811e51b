"""`mindpane settings`: mindpane's own settings, and any others in `settings.json`."""

from difflib import get_close_matches

import click

from mindpane.cli.base import FREE_TEXT, group, open_store, show, text_argument
from mindpane.cli.printing import note, say_json
from mindpane.presentation.json_values import compact
from mindpane_store import NotFoundError
from mindpane_store.errors import StoreError
from mindpane_store.store import Store
from mindpane_store.text.masking import masked
from mindpane_store.text.plurals import counted


@group()
def settings() -> None:
    """Show and change settings."""


@settings.command("get")
@click.argument("key")
def get_setting(key: str) -> None:
    """Print the value in force as JSON: the environment's, the saved one, or the default."""
    for setting in open_store().settings.in_force():
        if setting.key == key:
            say_json(setting.value)
            return
    raise NotFoundError(
        f"there is no setting {key!r}", _near(key) or "See `mindpane settings list`."
    )


@settings.command("set", context_settings=FREE_TEXT)
@click.argument("key")
@click.argument("value")
@click.option("--group", default="", help="Its group; by default, the key up to the first dot.")
@click.option("--readonly", is_flag=True, help="Refuse later changes to it.")
def set_setting(key: str, value: str, group: str, readonly: bool) -> None:
    """Save a setting. VALUE is JSON where the setting allows that, otherwise text."""
    from mindpane_store.state.config.known_settings import ARCHIVE_POLICY

    store = open_store()
    parsed = store.settings.parse(key, text_argument(value))
    store.settings.define(key, parsed, group=group, readonly=readonly)
    saved = next(setting for setting in store.settings.in_force() if setting.key == key)
    if saved.origin != "file":
        note(f"Saved, but {saved.origin} is set and comes first.")
    if not saved.help and (hint := _near(key)):
        note(f"Saved, but mindpane itself has no setting {key!r}. {hint}")
    if key == ARCHIVE_POLICY.key:
        note(_archive_preview(store))


@settings.command()
@click.argument("key")
def reset(key: str) -> None:
    """Remove a saved setting, so that its default holds."""
    if not open_store().settings.delete(key):
        note(f"{key!r} was not set.")


@settings.command("list")
@click.option("--group", help="Only this group, such as ai or theme.")
@click.option("--reveal", is_flag=True, help="Show secrets.")
def list_settings(group: str | None, reveal: bool) -> None:
    """List every setting with the value in force, and where that comes from."""
    found = [
        setting if reveal else setting._replace(value=masked(setting.value, setting.key))
        for setting in open_store().settings.in_force()
        if group in (None, setting.group)
    ]
    rows = (
        (s.key, compact(s.value, 40), s.origin + (", read-only" if s.readonly else ""), s.help)
        for s in found
    )
    show([setting._asdict() for setting in found], rows, ("key", "value", "from", "meaning"))


def _near(key: str) -> str:
    from mindpane_store.state.config.known_settings import KNOWN

    close = get_close_matches(key, KNOWN, n=1, cutoff=0.8)
    return f"Did you mean {close[0]}?" if close else ""


def _archive_preview(store: Store) -> str:
    """Describe what the saved policy will archive when it is next applied."""
    try:
        count = len(store.archive.preview())
    except StoreError as problem:
        return f"Nothing can be archived yet: {problem}"
    if not count:
        return "No session is due to be archived."
    return (
        f"{counted(count, 'session')} will be archived. See `mindpane sessions archive --dry-run`."
    )
