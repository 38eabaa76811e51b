"""The Memory pane's list."""

from mindpane.panes.notes import NoteEntry
from mindpane_store import Store, StoreError
from mindpane_store.state.memory.project import TEMPLATE

FACTS, INBOX, PROBLEMS, RULES = "new", "inbox", "problems", "rules"
_RECALLED = "Given to the assistant when a message matches it."


def agent_entry(store: Store, name: str) -> NoteEntry:
    file = store.memory.agent(name)
    return NoteEntry(
        f"memory/{file.path.name}", name, "agent", file, f"Read only by the worker agent {name}."
    )


def topic_entry(store: Store, slug: str) -> NoteEntry:
    file = store.notes.topic(slug)
    return NoteEntry(f"memory/topics/{file.path.name}", slug, "topic", file, _RECALLED)


def memory_entries(store: Store) -> tuple[list[NoteEntry], list[NoteEntry]]:
    """Return two lists: the project's memory, pinned notes and workers; and the user's notes."""
    project = NoteEntry(
        "memory.md",
        "Project memory",
        "",
        store.memory,
        "Read by every worker agent, and by the assistant.",
        "This project has no memory yet. Tab here and press Enter to create it from this "
        "template, or e to edit it first.",
        TEMPLATE,
    )
    notes = [agent_entry(store, name) for name in store.memory.agents()]
    notes += (topic_entry(store, slug) for slug in store.notes.topics())
    for day in store.notes.days():
        file = store.notes.daily(day)
        notes.append(NoteEntry(f"memory/daily/{file.path.name}", day, "daily", file, _RECALLED))
    order = {note_id: place for place, note_id in enumerate(store.pins.ids("note"))}
    notes = [note._replace(pinned=note.id in order) for note in notes]
    notes.sort(key=lambda note: order.get(note.id, len(order)))
    near = [note for note in notes if note.pinned or note.group == "agent"]
    return [project, *near], notes[len(near) :]


def review_entries(store: Store, problems: int) -> list[NoteEntry]:
    return [
        NoteEntry(RULES, "Rules"),
        NoteEntry(PROBLEMS, "Problems", str(problems or "")),
        NoteEntry(INBOX, "Inbox", _waiting(store)),
        NoteEntry(FACTS, "What's new"),
    ]


def _waiting(store: Store) -> str:
    try:
        return str(store.inbox.count() or "")
    except StoreError:
        return "broken"
