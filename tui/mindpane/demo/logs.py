"""A made-up session, as each agent would have logged it."""

import json
import random
import uuid
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from mindpane_store.agents.formats.project_memory import slug

Record = dict[str, Any]
Step = list[str]
_STEP_SECONDS = 40


class Session:
    """A made-up session. Its id and token counts are seeded by its first words."""

    def __init__(self, agent: str, project: Path, hours_ago: float, steps: list[Step]) -> None:
        self.agent, self.project, self.hours_ago, self.steps = agent, project, hours_ago, steps
        self.start = datetime.now(UTC) - timedelta(hours=hours_ago)
        self._chance = random.Random(steps[0][1])
        self.id, self._context = self.new_id(), 0

    @property
    def ended(self) -> float:
        return self.start.timestamp() + _STEP_SECONDS * len(self.steps)

    def new_id(self) -> str:
        return str(uuid.UUID(int=self._chance.getrandbits(128), version=4))

    def timed(self) -> Iterator[tuple[str, str, list[str]]]:
        for number, (kind, *words) in enumerate(self.steps):
            yield (self.start + timedelta(seconds=_STEP_SECONDS * number)).isoformat(), kind, words

    def tokens(self) -> tuple[int, int, int]:
        """Return one request's fresh input, output and cached input tokens."""
        between, cached = self._chance.randint, self._context
        # The first request has only what the agent is given, which has grown over the weeks.
        fresh = between(3_000, 14_000) if cached else 31_000 - int(min(9 * self.hours_ago, 9_000))
        self._context += fresh
        return fresh, between(900, 4_000), cached

    def write(self, home: Path) -> None:
        name, records = _WRITERS[self.agent](self)
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text("".join(f"{json.dumps(r)}\n" for r in records), "utf-8")
        if self.agent == "gemini":
            ((home / name).parents[1] / ".project_root").write_text(str(self.project), "utf-8")


def _claude(session: Session) -> tuple[str, list[Record]]:
    records: list[Record] = []

    def add(time: str, role: str, block: Record) -> None:
        message: Record = {"role": role, "content": [block]}
        if role == "assistant":
            names = "input_tokens", "output_tokens", "cache_read_input_tokens"
            usage = dict(zip(names, session.tokens(), strict=True))
            message |= {"id": session.new_id(), "model": "claude-sonnet-4-5", "usage": usage}
        tree = {"uuid": session.new_id(), "parentUuid": records[-1]["uuid"] if records else None}
        place = {"timestamp": time, "cwd": str(session.project), "gitBranch": "main"}
        records.append({"type": role, **tree, **place, "message": message})

    for time, kind, words in session.timed():
        if kind in ("user", "say"):
            add(time, "user" if kind == "user" else "assistant", {"type": "text", "text": words[0]})
            continue
        (tool, given, result), call = _claude_call(session.project, kind, words), session.new_id()
        add(time, "assistant", {"type": "tool_use", "id": call, "name": tool, "input": given})
        add(time, "user", {"type": "tool_result", "tool_use_id": call, "content": result})
    return f".claude/projects/{slug(session.project)}/{session.id}.jsonl", records


def _claude_call(project: Path, kind: str, words: list[str]) -> tuple[str, Record, str]:
    """Return the tool, input and result with which Claude Code would log a step."""
    if kind == "run":
        return "Bash", {"command": words[0]}, words[1]
    if kind == "call":
        return f"mcp__{words[0]}", {"query": words[1]}, words[2]
    file = {"file_path": str(project / words[0])}
    if kind == "write":
        return "Write", file | {"content": words[1]}, "Done."
    return "Edit", file | {"old_string": words[1], "new_string": words[2]}, "Done."


def _codex(session: Session) -> tuple[str, list[Record]]:
    records: list[Record] = []

    def add(time: str, envelope: str, **payload: object) -> None:
        records.append({"timestamp": time, "type": envelope, "payload": payload})

    start = session.start.isoformat()
    add(start, "session_meta", id=session.id, cwd=str(session.project), timestamp=start)
    add(start, "turn_context", model="gpt-5")
    for time, kind, words in session.timed():
        if kind in ("user", "say"):
            role, part = ("user", "input_text") if kind == "user" else ("assistant", "output_text")
            content = [{"type": part, "text": words[0]}]
            add(time, "response_item", type="message", role=role, content=content)
        else:
            tool, given, result = (
                ("shell", json.dumps({"command": words[0]}), words[1])
                if kind == "run"
                else ("apply_patch", _patch(*words), "Done.")
            )
            call = {"call_id": session.new_id()}
            add(time, "response_item", type="function_call", name=tool, arguments=given, **call)
            add(time, "response_item", type="function_call_output", output=result, **call)
        if kind != "user":
            fresh, output, cached = session.tokens()
            usage = {"input_tokens": fresh + cached, "cached_input_tokens": cached}
            info = {"last_token_usage": usage | {"output_tokens": output}}
            add(time, "event_msg", type="token_count", info=info)
    name = f"{session.start:%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S}-{session.id}"
    return f".codex/sessions/{name}.jsonl", records


def _patch(path: str, old: str, new: str) -> str:
    before, after = old.split("\n"), new.split("\n")
    lines = [f"-{line}" for line in before if line not in after]
    lines += (f"{' ' if line in before else '+'}{line}" for line in after)
    return "\n".join(["*** Begin Patch", f"*** Update File: {path}", "@@", *lines, "*** End Patch"])


def _gemini(session: Session) -> tuple[str, list[Record]]:
    records: list[Record] = [{"sessionId": session.id, "startTime": session.start.isoformat()}]
    for time, kind, words in session.timed():
        record: Record = {"id": session.new_id(), "timestamp": time, "type": "user"}
        if kind != "user":
            fresh, output, cached = session.tokens()
            tokens = {"input": fresh + cached, "output": output, "cached": cached}
            record |= {"type": "gemini", "model": "gemini-2.5-pro", "tokens": tokens}
        if kind == "run":
            call = {"name": "run_shell_command", "args": {"command": words[0]}, "result": words[1]}
            record["toolCalls"] = [call]
        else:
            record["content"] = words[0]
        records.append(record)
    return f".gemini/tmp/{session.project.name}/chats/session-{session.id}.jsonl", records


_WRITERS: dict[str, Callable[[Session], tuple[str, list[Record]]]] = {
    "claude": _claude,
    "codex": _codex,
    "gemini": _gemini,
}
