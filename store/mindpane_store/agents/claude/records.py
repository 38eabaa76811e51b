"""The fields of Claude Code's records that are read. The decoder skips all others.

Most of a log's bytes are second copies of files and results, signatures and images. A reader that
needs another field must add it here.
"""

from typing import Any, TypedDict

from msgspec.json import Decoder


class _Source(TypedDict, total=False):
    media_type: Any


class _Block(TypedDict, total=False):
    type: Any
    text: Any
    id: Any
    name: Any
    input: Any
    tool_use_id: Any
    content: Any
    is_error: Any
    source: _Source | str | None
    title: Any


class _Request(TypedDict, total=False):
    id: Any
    model: Any
    usage: Any


class _Message(_Request, total=False):
    content: list[_Block | str] | str | None


class _Stamped(TypedDict, total=False):
    uuid: Any
    requestId: Any
    timestamp: Any


class _SubagentRecord(_Stamped, total=False):
    message: _Request | str | None


class _Progress(TypedDict, total=False):
    message: _SubagentRecord | str | None


class _Answers(TypedDict, total=False):
    questions: Any
    answers: Any
    annotations: Any


class _Record(_Stamped, total=False):
    type: Any
    subtype: Any
    parentUuid: Any
    logicalParentUuid: Any
    sessionId: Any
    cwd: Any
    gitBranch: Any
    isSidechain: Any
    isMeta: Any
    isCompactSummary: Any
    isApiErrorMessage: Any
    message: _Message | str | None
    toolUseResult: _Answers | list[Any] | str | None
    data: _Progress | str | None
    attachment: Any
    # The queue of prompts.
    operation: Any
    content: Any
    # Titles.
    summary: Any
    leafUuid: Any
    title: Any
    customTitle: Any
    aiTitle: Any
    agentName: Any


decode = Decoder(_Record).decode
