"""What every collection's items have in common."""

from typing import Any, ClassVar

from mindpane_store.text.parsing.records import Number, Record, Strings, Time


class Entry(Record):
    """One item of a collection. For a record, such as a pin, `value` is every field but the id."""

    # Nested objects whose fields are read as the item's own, with the names of those fields.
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
