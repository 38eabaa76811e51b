"""A definition made ready for use: placeholders filled in, and their values kept out of sight."""

import json
import os
import re
import shlex
import shutil
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from mindpane_store import Store, StoreError
from mindpane_store.state.mcp.servers import McpServer
from mindpane_store.steering.mcp.translation import PLACEHOLDER
from mindpane_store.text.masking import MASK, is_secret_name, redact

_OUR_SERVER = re.compile(r"\bmindpane\b.*\smcp\s+serve\b")
_SHORTEST_SECRET = 4  # Hiding a shorter value would garble all text and protect nothing.


def depends_on_project(server: McpServer, project: Path) -> bool:
    """Return True if the same definition would run something else in another project."""
    if "${workspaceFolder" in str(server.identity()):
        return True
    if server.cwd:
        return not server.cwd.startswith(("/", "~", "${userHome}", "${HOME}"))
    return server.names_a_file_in(project)


def _our_folders(server: McpServer, store: Store) -> dict[str, str]:
    """Return the variables that tell `mindpane mcp serve` our folders. Its flags and `cwd` win."""
    inherited = {name: os.environ.get(name) for name in ("XDG_CACHE_HOME", "XDG_STATE_HOME")}
    project = None if server.cwd else store.project_dir
    folders = {"MINDPANE_DATA_DIR": store.data_dir, "MINDPANE_PROJECT": project, **inherited}
    return {name: str(folder) for name, folder in folders.items() if folder}


class Launch:
    """A definition ready to start. `unset` names the variables that the environment lacks."""

    def __init__(self, server: McpServer, store: Store) -> None:
        self.server, self.unset, project = server, list[str](), store.project_dir
        self._secrets: dict[str, str] = {}
        self._workspace, self.env = project, dict[str, str]()
        # Home by default: in a cloned project, `npx` or `python -m` would run the clone's code.
        self.folder = project if depends_on_project(server, project) else Path.home()
        if server.cwd:
            self.folder = project / os.path.expanduser(self._fill(server.cwd))
        self.url, self.headers, self._words = "", dict[str, str](), list[str]()
        if server.is_remote:
            self.url = self._fill(server.url)
            self.headers = {k: self._fill(v).strip() for k, v in server.headers.items()}
        else:
            self.env = {name: self._fill(value) for name, value in server.env.items()}
            self._words = [self._fill(word) for word in (server.command, *server.args)]
            if _OUR_SERVER.search(" ".join(self._words)):
                self.env = _our_folders(server, store) | self.env
        for name, value in (self.env | self.headers).items():
            if is_secret_name(name) or name.lower().endswith(("key", "authorization", "cookie")):
                self._keep_secret(value.removeprefix("Bearer ").removeprefix("Basic "), MASK)

    def require_variables(self) -> None:
        if self.unset:
            verb = "is" if len(self.unset) == 1 else "are"
            fix = "Export what is missing, then start mindpane again."
            raise StoreError(f"{', '.join(self.unset)} {verb} not set in the environment", fix)

    def command_line(self) -> list[str]:
        if not os.path.isdir(self.folder):
            raise StoreError(f"its folder {self.folder} does not exist", "Correct its `cwd`.")
        spellings = [self._words]
        with suppress(ValueError):  # People also put a whole command line in `command`.
            spellings.append(shlex.split(self._words[0]) + self._words[1:])
        for words in filter(None, spellings):
            words = [os.path.expanduser(w) if w.startswith("~/") else w for w in words]
            program = str(self.folder / words[0]) if "/" in words[0] else words[0]
            if "\0" not in program and shutil.which(program, path=self.env.get("PATH")):
                return words
        cause = f"the command {self.server.command!r} was not found, or is not executable"
        raise StoreError(cause, "Install it, or give its full path.")

    def without_secrets(self, text: str) -> str:
        """Hide the known secrets in a tool result, before it is saved and sent to a model."""
        for value in sorted(self._secrets, key=len, reverse=True):
            text = text.replace(value, self._secrets[value])
        return text

    def sanitize(self, text: str) -> str:
        """Hide secrets, other `env` values and all that looks like a key, in errors and stderr."""
        text = self.without_secrets(text)
        for value in (self.env | self.headers).values():
            if len(value) >= 2 * _SHORTEST_SECRET and not _is_path(value):
                text = text.replace(value, MASK)
        return redact(text, MASK)

    def _fill(self, text: str) -> str:
        return PLACEHOLDER.sub(self._value, text)

    def _value(self, match: re.Match[str]) -> str:
        kind, name, default = match.groups()
        places = {
            "workspaceFolder": str(self._workspace),
            "workspaceFolderBasename": self._workspace.name,
            "userHome": str(Path.home()),
            "pathSeparator": os.sep,
            "/": os.sep,
        }
        if not kind and name in places:
            return places[name]
        if kind == "input:" and name not in os.environ:
            name = re.sub(r"\W", "_", name).upper()
        value = os.environ.get(name, self.env.get(name))
        if not value and default is not None:
            return str(default)
        if value is None and name not in self.unset:
            self.unset.append(name)
        self._keep_secret(value or "", f"${{{name}}}")
        return value or ""

    def _keep_secret(self, value: str, stand_in: str) -> None:
        if len(value.strip()) >= _SHORTEST_SECRET and not _is_path(value):
            escaped = json.dumps(value)[1:-1], repr(value)[1:-1], quote(os.fsencode(value), safe="")
            for spelling in (value.strip(), *escaped):
                self._secrets.setdefault(spelling, stand_in)


def _is_path(value: str) -> bool:
    return value.startswith("/") and os.path.exists(value)
