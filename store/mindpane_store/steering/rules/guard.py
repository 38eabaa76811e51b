"""The program that an agent's hook runs before each tool call, which it is given on stdin.

Its arguments are the guards' file and the form of a refusal. It prints a refusal or nothing, and
on any fault lets the call go ahead. It is started for every call, so it imports little.
"""

import gc
import json
import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from mindpane_store.files.fingerprints import checksum
from mindpane_store.model.sessions.attempt import Attempt
from mindpane_store.steering.rules.check import Check, Judge, commands_of
from mindpane_store.steering.rules.steps import ProjectPaths, Step, steps_of

FAULTS, PROGRESS = "guard-fault.txt", "guard-progress"
_SECONDS, _KEPT_SECONDS = 1, 30 * 86_400


def main(guards_file: Path, form: str) -> None:
    def give_up(*_: object) -> None:
        raise TimeoutError(f"it took over {_SECONDS} second")

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(_SECONDS)
    try:
        if reason := refusal(guards_file, json.loads(sys.stdin.buffer.read())):
            sys.stdout.write(json.dumps(_reply(form, reason)))
        signal.alarm(0)
    except Exception as error:
        signal.alarm(0)
        # The error's own text could quote the call.
        cause = error if isinstance(error, TimeoutError) else f"it met a {type(error).__name__}"
        with suppress(OSError):
            guards_file.with_name(FAULTS).write_text(str(cause))


def refusal(guards_file: Path, event: dict[str, Any]) -> str:
    """Return what to tell the agent if a guard forbids the call, and else ""."""
    folder = event.get("cwd") or next(iter(event.get("workspace_roots") or ()), os.getcwd())
    given = event.get("tool_input", event.get("toolArgs"))
    name = event.get("tool_name") or event["toolName"]
    call = Attempt(name, given if isinstance(given, str | dict) else "")
    session = str(event.get("session_id") or event.get("sessionId") or event.get("conversation_id"))
    projects = json.loads(guards_file.read_bytes()) if guards_file.exists() else {}
    for project, guards in projects.items():
        paths = ProjectPaths(project)
        if paths.name_of(folder) is not None or project in str(given):
            progress = guards_file.with_name(PROGRESS) / f"{checksum(project + session):08x}"
            if reason := _judged([*steps_of(call, folder)], guards, paths, progress):
                return reason
    return ""


def _judged(steps: list[Step], guards: dict[str, Any], paths: ProjectPaths, progress: Path) -> str:
    """`progress` holds what the session has yet to run, as each call is a new process."""
    before = json.loads(progress.read_bytes()) if steps and progress.exists() else {}
    after: dict[str, list[int]] = {}
    for name, guard in guards.items():
        check = Check(**guard["check"])
        key = f"{name} {checksum(check.run)}"
        judge = Judge(check, paths, before.get(key))
        for step in steps:
            if judge.verdict(step) is False and _is_new(step, check) and (rule := _rule(guard)):
                wanted = [" ".join(commands_of(check.run)[n]) for n in judge.missing or ()]
                advice = f"First run: {' && '.join(wanted)}" if wanted else f"Its check: {check}."
                return (
                    f"Blocked by a hook, for the user's rule in {guard['path']}: {rule}\n{advice}"
                )
            # Whether the call will work is not known yet, so a second try is judged as the first.
            judge.note(step, has_failed=True)
        after |= {key: judge.missing} if judge.missing else {}
    if steps and after != before:
        _save(progress, after)
    return ""


def _is_new(step: Step, check: Check) -> bool:
    """Return False if a whole file is written that held the forbidden text already."""
    if step.old is not None or not check.never_write or not os.path.isfile(step.path):
        return True
    text = check.never_write
    return step.new.count(text) > Path(step.path).read_bytes().count(text.encode())


def _rule(guard: dict[str, Any]) -> str:
    """Return the rule as its file has it now, or "" if it has been deleted."""
    if not os.path.isfile(guard["path"]):
        return ""
    data = Path(guard["path"]).read_bytes()
    if checksum(data.decode(errors="replace")) == guard.get("checksum"):
        return str(guard["text"])
    from mindpane_store.steering.rules.records import Record
    from mindpane_store.text.masking import redact
    from mindpane_store.text.parsing.encoding import decode_text

    rule = Record.from_json(guard).find_in(decode_text(data))
    return redact(rule.quote) if rule else ""


def _save(progress: Path, missing: dict[str, list[int]]) -> None:
    progress.parent.mkdir(mode=0o700, exist_ok=True)
    for old in () if progress.exists() else progress.parent.iterdir():
        with suppress(OSError):  # Another call may have removed it.
            if old.stat().st_mtime < time.time() - _KEPT_SECONDS:
                old.unlink()
    staged = progress.with_suffix(f".{os.getpid()}")
    staged.write_text(json.dumps(missing))
    staged.replace(progress)


def _reply(form: str, reason: str) -> dict[str, Any]:
    denial = {"permissionDecision": "deny", "permissionDecisionReason": reason}
    forms: dict[str, dict[str, Any]] = {
        "nested": {"hookSpecificOutput": {"hookEventName": "PreToolUse", **denial}},
        "flat": denial,
        "decision": {"decision": "deny", "reason": reason},
        "permission": {"permission": "deny", "user_message": reason, "agent_message": reason},
    }
    return forms[form]


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
    gc.freeze()  # The agent waits for our exit, which would first search all objects for garbage.
