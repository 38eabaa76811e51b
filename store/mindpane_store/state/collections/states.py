"""The items of `skill-states.json`, `hook-states.json` and `mcp-states.json`."""

from typing import Annotated, Literal

from mindpane_store.state.collections.entry import Entry
from mindpane_store.text.parsing.records import ANY_CASE, Count, Flag, Number, Time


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
