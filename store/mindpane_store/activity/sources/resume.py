"""Resume a source's session in the tool that made it."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from mindpane_store.activity.sources.grants import Source
from mindpane_store.errors import InvalidValueError, NotFoundError, explained
from mindpane_store.model.sessions.source import SessionSource
from mindpane_store.model.sessions.summary import SessionSummary

_INSTEAD = "Continue it here as a copy instead."
IF_MOVED = "If it was renamed, run `mindpane projects move OLD NEW`."


class Command(NamedTuple):
    arguments: list[str]
    folder: Path
    environment: dict[str, str]

    def run(self) -> int:
        """Run the command in this terminal, and return its exit status."""
        with explained("run", Path(self.arguments[0])):
            environment = {**os.environ, "PWD": str(self.folder), **self.environment}
            child = subprocess.Popen(self.arguments, cwd=self.folder, env=environment)
        while True:
            try:
                return child.wait()
            except KeyboardInterrupt:
                continue  # Ctrl+C was meant for the agent.


def command_for(source: Source, reader: SessionSource, session: SessionSummary) -> Command:
    agent, own_id = source.agent, re.sub(r"~\d+$", "", session.id)
    if not (words := reader.resume_at(own_id, session.path) or agent.resume_command(own_id)):
        raise InvalidValueError(f"{agent.title} has no command that resumes this session", _INSTEAD)
    # The id comes from a file, and must not become an option of the command.
    if not re.fullmatch(r"\w[\w.-]*", own_id):
        raise InvalidValueError(f"{own_id!r} is not an id that {agent.title} gives", _INSTEAD)
    if not (program := shutil.which(words[0])):
        fix = f"Install {agent.title}, or continue the session here as a copy."
        raise NotFoundError(f"the command `{words[0]}` is not on your PATH", fix)
    folder = Path(session.project)
    if not os.path.isdir(session.project):
        if not reader.resumes_anywhere:
            cause = f"the session's project folder is {'gone' if session.project else 'not known'}"
            fix = f"{IF_MOVED} Or continue it here as a copy." if session.project else _INSTEAD
            raise NotFoundError(cause, fix, folder if session.project else None)
        folder = Path.home()
    return Command([os.path.abspath(program), *words[1:]], folder, _environment(source))


def _environment(source: Source) -> dict[str, str]:
    """Return the variables that point the agent at this folder, if it is not the usual one."""
    marker = source.path / source.reader.marker.partition("|")[0]
    if source.path == source.agent.usual_session_folder() or not os.path.exists(marker):
        return {}
    return source.agent.sessions_home.variables_for(source.path)
