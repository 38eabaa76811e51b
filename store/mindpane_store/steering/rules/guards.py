"""Turn checks into guards, and take them away.

Guards are kept in the user's state folder with their own copy of the check, because a clone or a
sync could supply any other. Each agent has one hook, which serves all guards of all projects.
"""

import os
import shlex
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mindpane_store.agents.registry import agents, installed, with_instructions
from mindpane_store.errors import InvalidValueError, StoreError
from mindpane_store.files import disk
from mindpane_store.files.change import Change, Edit
from mindpane_store.files.fingerprints import checksum
from mindpane_store.files.json_file import JsonFile
from mindpane_store.files.workspace import Workspace
from mindpane_store.model.agent import Agent
from mindpane_store.steering.rules.guard import FAULTS
from mindpane_store.steering.rules.records import Record
from mindpane_store.text.masking import redact
from mindpane_store.text.parsing.encoding import decode_text
from mindpane_store.text.parsing.shapes import an_object

if TYPE_CHECKING:
    from mindpane_store.steering.extensions.table import Cell

_PROGRAM = "mindpane_store.steering.rules.guard"
_REPORTED_SECONDS = 7 * 86_400


class Guards:
    def __init__(self, workspace: Workspace, project: str) -> None:
        self._workspace, self._project = workspace, project
        self.path = workspace.state_folder.root / "guards.json"
        self._file = JsonFile(workspace.state_folder, self.path, an_object)

    def records(self) -> dict[str, Record]:
        """Return this project's guards, by the id of their rule."""
        with suppress(StoreError, LookupError, TypeError, AttributeError):  # `doctor` names it.
            guards = self._file.read_strictly().get(self._project, {})
            return {name: Record.from_json(fields) for name, fields in guards.items()}
        return {}

    def enforce(self, name: str, record: Record) -> Change:
        present = _installed()
        if not (able := [agent for agent in present if agent.guard]):
            titles = ", ".join(agent.title for agent in agents() if agent.guard)
            raise InvalidValueError(
                "no installed agent can be guarded", f"Install one of {titles}."
            )
        edits = [self.edit(name, record), *(e for agent in able for e in self._hook(agent))]
        notes = [f"It holds from the next start of {', '.join(agent.title for agent in able)}"]
        notes += [hook.note for agent in able if (hook := agent.guard_hook) and hook.note]
        notes += [f"{agent.title} cannot be guarded" for agent in present if not agent.guard]
        return Change(self._workspace, "enforce a rule", edits, notes)

    def relax(self, *names: str) -> Change:
        """Plan to end these guards. The hooks go with the last one."""
        edits, guards = [self.edit(name, None) for name in names], self._file.read_strictly()
        if not any({*kept} - {*names} or at != self._project for at, kept in guards.items()):
            edits += (e for agent in agents() for e in self._hook(agent, is_wanted=False))
        return Change(self._workspace, "relax a rule", edits)

    def edit(self, name: str, record: Record | None, data: bytes | None = None) -> Edit:
        """Return the edit that sets or removes a guard. `data` is its rule's file, once moved."""
        return Edit.of_settings(self.path, self._setting(name, record, data))

    def update(self, name: str, record: Record) -> None:
        self._file.edit(self._setting(name, record))

    def drop(self, name: str) -> None:
        self._file.edit(self._setting(name, None))

    def problems(self, cells: Callable[[], list["Cell"]] = list) -> Iterator[StoreError]:
        """Yield a guard's latest fault, and each hook that is missing, out of date or off."""
        again = "Run `mindpane rules enforce` on one of the rules again."
        fault = self.path.with_name(FAULTS)
        if (written := disk.signature(fault)) and time.time() - written[
            0
        ] / 1e9 < _REPORTED_SECONDS:
            day = time.strftime("%Y-%m-%d %H:%M", time.localtime(written[0] / 1e9))
            why = decode_text(disk.read_bytes(fault) or b"")
            cause = f"a guard let a call through on {day}, because {why}"
            yield StoreError(cause, "Delete this file to clear the report.", fault)
        if problem := self._file.problem():
            yield StoreError(f"no guard works: {problem.cause}", f"Delete it. {again}", self.path)
        for cell in cells() if self.records() else ():
            if cell.off and cell.is_ours and _PROGRAM in cell.command:
                cause = f"{cell.agent} does not run the guards' hook ({cell.off})"
                yield StoreError(cause, "Switch it on in /hooks or its settings.", Path(cell.path))
        for agent in _installed() if self.records() else ():
            with suppress(StoreError):  # A broken config is reported with its servers.
                for path in Change(self._workspace, "", self._hook(agent)).diffs():
                    yield StoreError(f"lacks the hook that guards {agent.title}", again, path)

    def _setting(
        self, name: str, record: Record | None, data: bytes | None = None
    ) -> Callable[[dict[str, Any]], None]:
        def change(projects: dict[str, Any]) -> None:
            guards = projects.setdefault(self._project, {})
            if record is None:
                guards.pop(name, None)
            else:
                whole = data or disk.read_bytes(Path(record.path)) or b""
                rule = record.find_in(decode_text(whole))
                # While the file is unchanged, the guard need not parse it to quote the rule.
                quote = {
                    "text": rule and redact(rule.quote),
                    "checksum": checksum(whole.decode(errors="replace")),
                }
                guards[name] = record.as_json() | (quote if rule else {})
            if not guards:
                del projects[self._project]

        return change

    def _hook(self, agent: Agent, *, is_wanted: bool = True) -> list[Edit]:
        if not (hook := agent.guard_hook):
            return []
        # With -P, a project's own files cannot stand in for modules. Some agents take any failure
        # of a hook for a refusal, so one that cannot start must still succeed.
        words = sys.executable, "-P", "-m", _PROGRAM, os.fspath(self.path), hook.form
        return hook.edits(agent.folder, f"{shlex.join(words)} || true" if is_wanted else None)


def _installed() -> list[Agent]:
    return [with_instructions()[kind] for kind in installed()]
