"""Read a session as if its project had always been where it is now."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from mindpane_store.files.moves import Move, is_within, rebased
from mindpane_store.model.sessions.message import Message
from mindpane_store.model.sessions.source import Transcript

# What stands before a path that a call acts on: an argument's name, a patch's heading or a `>`.
_BEFORE_PATH = r'(?i:(?:path|file|dir|directory|cwd)":\s*\[?"|File: |> ?)'


def follow_moves(
    transcript: Transcript, folder: Path, moves: tuple[Move, ...], *, in_calls: bool = False
) -> Transcript:
    """Give a session of the source in `folder` its project's present path.

    With `in_calls`, the files that its tools used get theirs too. That is for tables only, because
    a session is always shown as it was said.
    """
    if moves:
        unbound = [m for m in moves if not any(is_within(str(folder), f) for f in m.rebound)]
        messages = _in_project(transcript, transcript.messages, unbound)
        transcript.messages = _with_files(transcript, messages, moves) if in_calls else messages
    return transcript


def _in_project(
    transcript: Transcript, messages: Iterable[Message], moves: Sequence[Move]
) -> Iterator[Message]:
    given, began = None, None

    def follow() -> None:  # A reader may name the project at any point of its stream.
        nonlocal given
        for move in moves if transcript.project != given else ():
            if move.at and (transcript.created_at or began or 0) < move.at:
                transcript.project = rebased(transcript.project, move.old, move.new)
        given = transcript.project

    for message in messages:
        began = began or (message.timestamp and message.timestamp.timestamp())
        follow()
        yield message
    follow()


def _with_files(
    transcript: Transcript, messages: Iterable[Message], moves: tuple[Move, ...]
) -> Iterator[Message]:
    for message in messages:
        said = message.timestamp.timestamp() if message.timestamp else 0
        for move in _concerning(transcript.project, moves) if message.tool_calls else ():
            old, new = (json.dumps(path, ensure_ascii=False)[1:-1] for path in move[:2])
            for call in message.tool_calls if not move.at or said < move.at else ():
                if old in call.arguments:
                    pattern = rf'({_BEFORE_PATH}){re.escape(old)}(?=[/"])'
                    replacement = r"\g<1>" + new.replace("\\", r"\\")
                    call.arguments = re.sub(pattern, replacement, call.arguments)
        yield message


@lru_cache(maxsize=64)
def _concerning(project: str, moves: tuple[Move, ...]) -> list[Move]:
    """Leave out the archives of other projects, whose old paths mean nothing on this machine."""
    found = []
    for move in reversed(moves):
        if move.at or is_within(project, move.new):
            found.append(move)
        project = rebased(project, move.new, move.old) if move.at else project
    return found[::-1]
