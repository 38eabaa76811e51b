"""`mindpane sessions archive`."""

import click

from mindpane.cli.base import command, open_store, show
from mindpane.cli.printing import note
from mindpane.presentation.formatting import counted
from mindpane_store import Store, StoreError


@command()
@click.option(
    "--policy",
    type=click.Choice(["24h", "7d", "30d", "never"], case_sensitive=False),
    help="For this run only. The default is the setting sessions.archivePolicy.",
)
@click.option("--dry-run", is_flag=True, help="List what would move, and move nothing.")
def archive(policy: str | None, dry_run: bool) -> None:
    """Move idle sessions to sessions/archive/. Pinned and open ones stay.

    An archived session can still be read, and comes back when it is resumed or restored.
    """
    store = open_store()
    policy = policy or store.archive.policy()
    sessions = store.archive.preview(policy) if dry_run else store.archive.apply(policy)
    found = [session.as_json() for session in sessions]
    show(
        found, ((s["id"], s["updated_at"][:10], s["title"]) for s in found), ("id", "used", "title")
    )
    if policy == "never":
        note("The policy is never, so nothing is archived. Choose one with --policy.")
    else:
        note(f"{'Would archive' if dry_run else 'Archived'} {counted(len(found), 'session')}.")


def preview_sentence(store: Store) -> str:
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
