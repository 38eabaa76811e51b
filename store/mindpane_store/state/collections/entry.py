"""What every collection's items have in common."""

from typing import Any, ClassVar

from mindpane_store.text.parsing.records import Number, Record, Strings, Time


class Entry(Record):
    """In a collection of records, such as pins, `value` is the record's fields but its id."""

    # Objects in an item whose fields are read as the item's own, and which fields those are.
    nested: ClassVar[dict[str, tuple[str, ...]]] = {"metadata": ("ttl", "tags")}

    key: str
    value: Any = None
    tags: Strings = []
    ttl: Number | None = None
    expires_at: Time = None
    created_at: Time = None
    updated_at: Time = None
    category: str | None = None
    project_id: str | None = None
    user_id: str | None = None
