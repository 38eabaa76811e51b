"""What a tool call asks for, whatever comes of it.

A guard starts for each call and needs no more than this, so it must not import the messages.
"""

import re
import shlex
from functools import cached_property
from typing import Any

from mindpane_store.model.sessions import arguments
from mindpane_store.model.sessions.arguments import object_in, strings

# Each kind of action, and its tools' names in lower case without separators.
_TOOLS = {
    "command": """bash shell exec execcommand execute executecommand runshellcommand runcommand
        runcommands runterminalcmd runterminalcommand runterminalcommandv2 terminal powershell
        localshell shellcommand containerexec""",
    "edit": """edit multiedit editfile editfilev2 replace strreplace strreplacefile searchreplace
        searchandreplace replaceinfile applydiff applypatch patch notebookedit insertcontent
        editor texteditor strreplaceeditor strreplacebasededittool""",
    "write": "write writefile writetofile create createfile",
    "delete": "delete deletefile deletepath",
    "read": "read readfile readfiles readfilev2 readmanyfiles view viewimage readmediafile",
    "list": "ls list listdir listdirectory listfiles tree",
    "search": """grep glob rg find grepsearch searchfilecontent searchfiles searchcodebase
        codebasesearch filesearch findpath globfilesearch websearch googlewebsearch searchweb""",
    "fetch": "fetch webfetch fetchurl fetchwebcontent",
    "agent": "task agent spawnagent newtask delegatetask invokeagent subagent sessionsspawn",
    "todo": """todowrite writetodos updateplan updatetodolist updatetodo settodolist todolist
        todo todos""",
    "attached": "mention",  # `message.MENTION`
}
_KINDS = {name: kind for kind, names in _TOOLS.items() for name in names.split()}


class Attempt:
    """A tool's name and its arguments, as text or decoded. `kind` is a key of `_TOOLS`, or ""."""

    def __init__(self, name: str, given: str | dict[str, Any]) -> None:
        self.name, self.text = name, given if isinstance(given, str) else ""
        if isinstance(given, dict):
            self.given = given
        self.kind = _KINDS.get(re.sub(r"^developer__|[\W_]", "", name.lower()), "")
        if self.kind == "command" and self.patch:
            self.kind = "edit"
        elif self.kind == "edit" and self.given.get("command") == "view":
            self.kind = "read"
        elif self.kind == "command" and name == "exec" and not self.given:
            self.kind = ""  # Codex's script, whose commands are calls of their own.

    @cached_property
    def given(self) -> dict[str, Any]:
        return object_in(self.text)

    @cached_property
    def command(self) -> str:
        words = strings(self.given, arguments.COMMANDS) if self.given else [self.text]
        if len(words) < 2 or "commands" in self.given:
            return "\n".join(words)
        return words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else shlex.join(words)

    @cached_property
    def patch(self) -> str:
        texts = strings(self.given, (*arguments.COMMANDS, *arguments.PATCHES))
        for text in texts if self.given else [self.text]:
            before, _, rest = text.partition("*** Begin Patch\n")
            if rest and (not before.strip() or "apply_patch" in before[-200:]):
                return rest.partition("*** End Patch")[0].rstrip("\n")
        return ""

    @property
    def paths(self) -> list[str]:
        patched = [path.strip() for path in arguments.PATCHED.findall(self.patch)]
        return list(dict.fromkeys([*arguments.paths_in(self.given), *patched]))
