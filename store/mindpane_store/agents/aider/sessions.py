"""Aider: `.aider.chat.history.md` in each project, which holds all of its sessions."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from itertools import groupby
from pathlib import Path

from mindpane_store.agents.formats.dialogue import Dialogue, uncached
from mindpane_store.agents.formats.stores import BundleSource
from mindpane_store.files import disk
from mindpane_store.files.fingerprints import checksum
from mindpane_store.files.jsonl import Record
from mindpane_store.model.sessions.fields import read_usage
from mindpane_store.model.sessions.message import Message, ToolCall, Usage
from mindpane_store.model.sessions.source import Transcript
from mindpane_store.model.sessions.transcript import COMMAND_CHANNEL
from mindpane_store.text.parsing.encoding import decode_text, with_line_feeds
from mindpane_store.text.unicode import as_text

_HEADING = re.compile(r"(?m)^# aider chat started at (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)[ \t]*$")
_MODEL = re.compile(r"(?:Main model|Model): (\S+) with ")
_TOKENS = re.compile(r"(\d+(?:\.\d+)?)(k?) (sent|received|cache hit|cache write)")
_THINKING = re.compile(r"(?s)<(thinking-content-\w+)>.*?</\1>")
_WORK = {"Applied edit to ": ("edit", "path"), "Running ": ("bash", "command")}


class AiderSource(BundleSource):
    """Aider's sessions, in one project or in a folder of projects."""

    other_folders = ".", "$AIDER_CHAT_HISTORY_FILE"
    marker = ".aider.chat.history.md"

    def directories(self) -> Iterable[str]:
        is_project = os.path.exists(self.folder / ".git")
        return [str(self.folder), *(() if is_project else self.children(str(self.folder)))]

    def stores(self) -> Iterable[str]:
        return [f"{folder}/{self.marker}" for folder in self.directories()]

    @classmethod
    def split(cls, store: Path) -> dict[str, bytes]:
        """Split the file into sessions, each named by its start and its first prompt's checksum."""
        text = with_line_feeds(decode_text(disk.read_bytes(store) or b""))
        pieces = _HEADING.split(text)
        parts: dict[str, bytes] = {}
        for start, body in zip(["", *pieces[1::2]], pieces[::2], strict=True):
            if prompt := re.search(r"(?m)^#### (.*\S)", body):
                name = f"{re.sub(r'[-:]', '', start).replace(' ', '-')}-{checksum(prompt[1]):08x}"
                name = f"aider-{name.lstrip('-')}"
                parts[name] = parts.get(name, f"{start}\n".encode()) + body.encode()
        return parts

    def messages(self, part: bytes, transcript: Transcript) -> list[Message]:
        start, *lines = part.decode().split("\n")
        transcript.project = os.path.dirname(transcript.path)
        with suppress(ValueError):
            transcript.created_at = datetime.fromisoformat(start).timestamp()  # It is local time.
        passages = [
            {"role": role, "lines": [line for _, line in group], "time": transcript.created_at}
            for role, group in groupby(_with_roles(lines), lambda pair: pair[0])
        ]
        return Dialogue(transcript).whole(passages, _take)


def _with_roles(lines: list[str]) -> Iterator[tuple[str, str]]:
    """Yield each line of a chat with its speaker's role.

    Aider ends its own lines with two spaces, which tells them from those in an open code fence.
    """
    fence = ""
    for line in lines:
        if line.startswith("#### ") and (not fence or line.endswith("  ")):
            fence = ""
            yield "user", line[5:].rstrip().replace("<blank>", "")
        elif f"{line} ".startswith("> ") and not fence:
            yield "tool", line[2:].rstrip()
        else:
            if ticks := re.match(r"`{3,}", line):
                fence = "" if fence and ticks[0].startswith(fence) else fence or ticks[0]
            yield "assistant", line


def _take(passage: Record, dialogue: Dialogue) -> None:
    role, text = passage["role"], _THINKING.sub("", "\n".join(passage["lines"])).strip()
    if role != "tool":
        is_command = role == "user" and re.match(r"!|/(?!ask |code |architect )[a-z-]+( |$)", text)
        channel = COMMAND_CHANNEL if is_command else ""
        return dialogue.say(role, text, passage["time"], channel=channel)
    for line in passage["lines"]:
        last = dialogue.last
        if model := _MODEL.match(line):
            dialogue.transcript.model = model[1]
        elif last and line.startswith("Tokens: ") and last.role == "assistant":
            last.usage = _usage(line)
        for start, (tool, argument) in _WORK.items():
            if last and line.startswith(start):
                last.tool_calls += (ToolCall(tool, as_text({argument: line[len(start) :]})),)
    return None


def _usage(line: str) -> Usage | None:
    """Parse a `Tokens:` line. Aider rounds counts above a thousand."""
    counts = {name: round(float(n) * (1000 if k else 1)) for n, k, name in _TOKENS.findall(line)}
    return uncached(read_usage(counts, ("sent", "received", "cache hit", "cache write")))
