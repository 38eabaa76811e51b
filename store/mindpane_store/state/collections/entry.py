"""The items of a collection, and those of the three files of states."""

from typing import Annotated, Any, ClassVar, Literal

from mindpane_store.text.parsing.records import ANY_CASE, Count, Flag, Number, Record, Strings, Time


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


class SkillState(Entry):
    loaded: Flag = False
    enabled: Flag = True
    loaded_at: Time = None
    error_message: str = ""
    version: str = ""


class HookState(Entry):
    enabled: Flag = True
    last_executed: Time = None
    total_runs: Count = 0
    blocked_count: Count = 0
    error_count: Count = 0
    avg_execution_ms: Number = 0
    last_error: str = ""


class McpState(Entry):
    name: str = ""
    enabled: Flag = True
    connected: Flag = False
    connected_at: Time = None
    last_health_check: Time = None
    tool_count: Count = 0
    status: Annotated[Literal["ready", "connecting", "failed", "disconnected"], ANY_CASE] = (
        "disconnected"
    )
    error_message: str = ""
