"""Recognise a tool call that was not allowed to run, and what the user typed when refusing it.

Agents log a denial only as a fixed sentence at the start of the call's result, and many share
their sentences with the agent that they were forked from.
"""

import re

from mindpane_store.model.sessions.message import ToolCall

_BY_USER = (
    r"The user (?:doesn't want to (?:proceed with this tool use|take this action)"
    r"|(?:has )?(?:denied|rejected|declined) (?:this (?:operation|tool call)|permission|to run))",
    r"(?:\[Operation Cancelled\] Reason: )?User (?:denied (?:execution|permission)|did not allow)",
    r"(?:[\w ]{1,20} )?rejected by (?:the )?user",
    r"Permission to run tool denied by user",
)
_BY_HOOK = (
    r"PreToolUse:\S+ hook (?:blocking )?error",
    r"Hook PreToolUse:\S+ denied",
    r"(?:Tool (?:call|execution)|Command) (?:was )?blocked(?::| by [\w ]{0,20}hook)",
    r"(?:Denied|Blocked) by [\w ]{0,20}hook",
)
_BY_RULE = (
    r"Permission to use \S+ [\s\S]*has been denied",
    r"Tool execution (?:for \S+ )?denied by policy",
    r"The user has specified a rule which prevents you",
    r"Permission denied and could not request permission",
)
_DENIAL = re.compile(
    r'(?:<tool_use_error>|Error: |\{"error": ?")?'
    f"(?:(?P<user>{'|'.join(_BY_USER)})|(?P<hook>{'|'.join(_BY_HOOK)})|(?P<rule>{'|'.join(_BY_RULE)}))"
)
_BEFORE_WORDS = re.compile(
    r"(?:the user said|reason for the rejection|with the following feedback|User feedback):\s*"
)
_AFTER_WORDS = "\n\nNote: The user's next message"
_LONGEST_NOTICE = 400


def mark_denial(call: ToolCall) -> str:
    """Set `denied_by` if the result is a denial. Take the user's words out of it, and return them.

    A call that did not fail is denied only if its result is a short notice, since some agents
    record no failure, and a file that a tool has read may begin with the same sentence.
    """
    if call.exit_code is not None or (not call.failed and len(call.result) > _LONGEST_NOTICE):
        return ""
    if not (denial := _DENIAL.match(call.result)):
        return ""
    call.failed, call.denied_by = True, denial.lastgroup or ""
    if call.denied_by != "user" or not (start := _BEFORE_WORDS.search(call.result)):
        return ""
    call.result, words = call.result[: start.end()].rstrip(), call.result[start.end() :]
    return words.partition(_AFTER_WORDS)[0].strip()
