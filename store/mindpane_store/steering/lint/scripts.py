"""The package scripts and make targets that an instruction file names and that are not there."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from mindpane_store.model.loading.imports import spans
from mindpane_store.model.loading.probe import Probe
from mindpane_store.steering.instructions.statements import parse
from mindpane_store.steering.lint.paths import ProjectPaths, is_claim

_CALL = re.compile(
    r"(?:^\s*(?:\$ )?|&& *)(?:\w+=\S+ +)*"
    r"((?:npm|pnpm|yarn|bun) run|make|just) +([a-z][\w:-]*)(?=\s|$)"
)
_SHELLS = "", "sh", "bash", "shell", "zsh", "console"
_RULE_NAMES = re.compile(r"(?m)^@?([^\s:=#][^:=#\n]*?)(?:=[^:\n]*)?::?(?!=)")
# With these, the targets cannot be known without running the tool.
_COMPUTED = re.compile(r"(?m)^(?:-?include|import|mod|\.DEFAULT:|%:|\$[({][^=\n]*:(?!=))")
_FILES = {"make": ("Makefile", "makefile", "GNUmakefile"), "just": ("justfile", "Justfile")}


class ProjectScripts:
    """A name counts if any folder of the project defines it, since a `cd` may come first."""

    def __init__(self, paths: ProjectPaths, probe: Probe) -> None:
        self._paths, self._probe = paths, probe
        self._targets: dict[str, set[str] | None] = {}

    def missing(self, text: str) -> Iterator[tuple[int, str, str]]:
        """Yield the line of each call that cannot work, its command, and the missing name."""
        pieces = [(line, t.content) for line, t in spans(text) if t.type == "code_inline"]
        for block in (block for block in parse(text)[1] if block.language in _SHELLS):
            pieces += enumerate(block.text.split("\n"), block.line)
        for line, code in pieces:
            for command, name in _CALL.findall(code):
                known = self._make_targets(command) if command in _FILES else self._scripts
                # Yarn and Bun also run the programs of a package's dependencies.
                may_be_program = command.startswith(("yarn", "bun")) and ":" not in name
                if known and name not in known and not may_be_program and is_claim(text, line):
                    yield line, command, name

    @cached_property
    def _scripts(self) -> set[str]:
        packages = (self._probe.settings(Path(f, "package.json")) for f in self._paths.folders)
        tables = (package.get("scripts") for package in packages)
        return {name for table in tables if isinstance(table, dict) for name in table}

    def _make_targets(self, tool: str) -> set[str] | None:
        if tool not in self._targets:
            paths = (Path(folder, name) for folder in self._paths.folders for name in _FILES[tool])
            text = "\n".join(map(self._probe.text, paths))
            names = {
                *" ".join(_RULE_NAMES.findall(text) + re.findall(r"alias (\S+)", text)).split()
            }
            self._targets[tool] = None if _COMPUTED.search(text) else names
        return self._targets[tool]
