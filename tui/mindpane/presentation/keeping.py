"""What to tell the user about kept copies."""

from mindpane.presentation.formatting import short_path, size
from mindpane_store.activity.sources.grants import Source
from mindpane_store.activity.sources.sources import Sources


def keeping_note(sources: Sources, source: Source) -> str:
    """Say whether a source deletes its sessions, and how much room their copies take."""
    days, keep = source.days_until_deleted, f"mindpane sources keep {source.kind}"
    deletes = f"{source.agent.title} deletes sessions after {days:g} days. " if days else ""
    if not source.keep_copies:
        return deletes and f"{deletes}To keep them: {keep}"
    room, folder = size(sources.size_of_copies(source.kind)), sources.copies_dir(source.kind)
    return f"{deletes}Copies are kept in {short_path(folder)} ({room}). To stop: {keep} --off"
