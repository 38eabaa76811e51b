"""mindpane's own settings: the one table behind defaults, validation, help and the manual."""

from typing import Annotated, Any, Generic, Literal, NamedTuple, TypeVar

from pydantic import Field

from mindpane_store.text.parsing.records import ANY_CASE, Count, Flag, Number, Strings

Value = TypeVar("Value")


class Setting(NamedTuple, Generic[Value]):
    key: str
    default: Value
    type: Any
    help: str
    variable: str = ""  # An environment variable that overrides the file.


_Size = Annotated[Count, Field(ge=0)]
_Positive = Annotated[Count, Field(ge=1)]
_Amount = Annotated[Number, Field(gt=0, lt=1e9)]
_Effort = Annotated[Literal["default", "off", "low", "medium", "high"], ANY_CASE]
_Alert = Annotated[Literal["ring", "notify", "nothing"], ANY_CASE]
_Policy = Annotated[Literal["24h", "7d", "30d", "never"], ANY_CASE]

MODEL = Setting("ai.model", "", str, "The chat model", "MINDPANE_MODEL")
BASE_URL = Setting("ai.baseUrl", "", str, "An OpenAI-compatible endpoint", "MINDPANE_BASE_URL")
HISTORY_MESSAGES = Setting("ai.historyMessages", 20, _Size, "Earlier messages sent with a new one")
PROMPT_TOKENS = Setting("ai.promptTokens", 32_000, _Positive, "Estimated tokens a request may take")
TIMEOUT = Setting("ai.timeoutSeconds", 120.0, _Amount, "How long a silent model is waited for")
MAX_STEPS = Setting("ai.maxSteps", 12, _Positive, "Most model calls in one turn")
REASONING = Setting("ai.reasoning", "default", _Effort, "How hard a model that can reason thinks")
THEME = Setting("theme.name", "dark", str, "The colour theme")
REMAPPED_KEYS = Setting[dict[str, str]](
    "keys", {}, dict[str, str], "Keys by action id, replacing the defaults"
)
HOOKS = Setting[list[dict[str, Any]]](
    "hooks", [], list[dict[str, Any]], "Commands run around tool calls"
)
MEMORY_MODEL = Setting(
    "memory.model", "", str, "Forms memories; the chat model if empty", "MEMORY_MODEL"
)
MEMORY_IDLE_MINUTES = Setting(
    "memory.idleMinutes", 5.0, _Amount, "Quiet before memories are formed", "MEMORY_IDLE_MINUTES"
)
MEMORY_REVIEW = Setting("memory.review", False, Flag, "Hold new memories in the inbox")
ARCHIVE_POLICY = Setting(
    "sessions.archivePolicy", "never", _Policy, "Archive sessions idle this long"
)
WHEN_WAITING = Setting(
    "sessions.whenWaiting", "ring", _Alert, "What the app does when a session starts to wait"
)
BACKUP_DAILY = Setting("backup.daily", True, Flag, "Make a backup each day")
BACKUP_KEEP = Setting("backup.keep", 7, Annotated[Count, Field(ge=7)], "Daily backups to keep")
BACKUP_FOLDER = Setting("backup.folder", "", str, "Where backups go; `backups/` if empty")
BACKUP_RECIPIENTS = Setting[list[str]](
    "backup.recipients", [], Strings, "age public keys to encrypt to"
)
BACKGROUND = Setting(
    "background.enabled", True, Flag, "Run background work; off in Polyclaw's folders"
)
DAILY_TOKENS = Setting(
    "background.dailyTokens", 200_000, _Size, "Tokens a day for unasked model calls"
)
NOTIFY_COMMAND = Setting("proactive.notifyCommand", "", str, "Gets each proactive message on stdin")
AWAY_HOURS = Setting(
    "proactive.awayHours", 24.0, _Amount, "Absence after which the model may write"
)
MCP_CONNECT_SECONDS = Setting(
    "mcp.connectSeconds", 20.0, _Amount, "How long an MCP server may take to start"
)
MCP_CALL_SECONDS = Setting("mcp.callSeconds", 120.0, _Amount, "How long an MCP tool call may take")

KNOWN: dict[str, Setting[Any]] = {
    setting.key: setting for setting in list(globals().values()) if isinstance(setting, Setting)
}
