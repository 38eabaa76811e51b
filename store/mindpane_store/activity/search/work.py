"""What the index keeps of a tool call: its command, its paths, and the ends of its output."""

import posixpath
from functools import lru_cache
from typing import NamedTuple, Self

from mindpane_store.activity.writes import FileCall, file_call
from mindpane_store.model.sessions import arguments
from mindpane_store.model.sessions.arguments import files_named, object_in, paths_in, strings
from mindpane_store.model.sessions.message import ToolCall
from mindpane_store.text.masking import redact

_HEAD, _TAIL = 500, 1000  # In characters. Errors are mostly at the end.
_MOST_PATHS, _LONGEST_NAME = 100, 500


class Call(NamedTuple):
    """A tool call as it is indexed. `folder` is where its relative paths start."""

    tool: str
    command: str
    paths: list[str]
    output: str
    folder: str
    written: str

    @classmethod
    def of(cls, call: ToolCall, project: str) -> Self:
        files = file_call(call, project)
        given = files.given
        command = " ".join(strings(given, arguments.COMMANDS))
        patch = strings(given, arguments.PATCHES)
        paths, folders = paths_in(given), strings(given, arguments.FOLDERS)
        if paths and command in arguments.EDITOR_COMMANDS:
            command = ""
        for text in (command, *patch) if given else [call.arguments]:
            paths += arguments.PATCHED.findall(text)
        return cls(
            call.name[:_LONGEST_NAME],
            _ends(command.partition("*** Begin Patch")[0]),
            [path.strip() for path in paths[:_MOST_PATHS] if len(path) <= _LONGEST_NAME],
            _ends("\n".join(strings(object_in(call.result), ("output",))) or call.result),
            (posixpath.join(project, *folders) if folders else project)[:_LONGEST_NAME],
            _written(files),
        )

    @property
    def text(self) -> str:
        subject = " ".join(filter(None, (self.command, *self.paths)))
        return f"{subject}\n{self.written}{self.output}".strip()

    def tags(self) -> list[str]:
        """Return the tags of the call's tool and files, with the files that its command names."""
        paths = [*self.paths, *files_named(self.command)]
        return [tag("tool", self.tool), *(tag("file", path, self.folder) for path in paths)]

    def redacted(self) -> Self:
        command, output = redact(self.command), redact(self.output)
        paths = list(map(redact, self.paths))
        return type(self)(
            self.tool, command, paths, output, redact(self.folder), redact(self.written)
        )


@lru_cache(maxsize=4096)
def tag(kind: str, name: str, folder: str = "") -> str:
    """Return a file's or tool's tag, with its parts reversed so that a suffix matches as a prefix.

    A tool of an MCP server is named like `mcp__github__create_issue`.
    """
    name = posixpath.join(folder, name)
    path = posixpath.normpath(name.replace("\\" if kind == "file" else "__", "/"))
    return f"{kind}:{'/'.join(reversed(path.lower().strip('/').split('/')))}/"


def _written(call: FileCall) -> str:
    """Return the lines that a call added to files, each with its line end."""
    lines: list[str] = []
    for _, write in call.writes:
        old = set((write.old or "").split("\n"))
        lines += (line for line in write.new.split("\n") if line not in old)
    return "".join(f"{line.strip()}\n" for line in lines if line.strip())


def _ends(text: str) -> str:
    """Keep the start and end of a long text, cutting no secret so that masking would miss it."""
    if len(text) <= _HEAD + _TAIL:
        return text
    head = text[: max(0, *(text.rfind(mark, 0, _HEAD) for mark in '\n ,"'))]
    start = text.find("\n", len(text) - _TAIL, len(text) - _TAIL // 2)
    if (key := text.rfind("PRIVATE KEY-----", 0, max(start, len(text) - _TAIL))) >= 0:
        tail = redact(text[max(0, text.rfind("-----BEGIN ", 0, key)) :])[-_TAIL:]
    elif start < 0 or text[start - 1] in ":=":
        tail = redact(text[-8 * _TAIL :])[-_TAIL:]
    else:
        tail = text[start + 1 :]
    return f"{head.partition('-----BEGIN ')[0]}\n...\n{tail}"
