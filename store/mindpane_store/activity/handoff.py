"""A brief from which another agent can carry on a session. No model writes it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from mindpane_store.errors import InvalidValueError
from mindpane_store.model.sessions.actions import Action, actions_in, changed_files, within
from mindpane_store.model.sessions.message import SUMMARY, Message
from mindpane_store.model.sessions.transcript import COMMAND_CHANNEL
from mindpane_store.text.masking import redact
from mindpane_store.text.quoting import defused, labelled, one_line, quoted

if TYPE_CHECKING:
    from mindpane_store.model.sessions.session import Session

BRIEF_BUDGET, _SMALLEST_BUDGET = 8000, 200
_OPENING = "# Handover\nCarry on this work. Check the files first: they may have changed since."
_CONTROL = re.compile(r"\x1b\[[\d;]*[A-Za-z]|[\x00-\x08\x0e-\x1b\x1f\x7f-\x84\x86-\x9f]")
_SHORTEST_ITEM, _LONGEST_LINE, _MOST_EXCHANGES = 40, 500, 50
_CLOSED = "completed", "deleted"


def handoff(session: Session, budget: int = BRIEF_BUDGET) -> str:
    """Write a brief of at most `budget` characters, shared equally between its sections."""
    if budget < _SMALLEST_BUDGET:
        fix = f"Allow at least {_SMALLEST_BUDGET} characters."
        raise InvalidValueError(f"no brief fits in {budget} characters", fix)
    said = _said(session.messages)
    goal = next((message for message in said if message.role == "user"), None)
    summaries = [message.content for message in session.messages if message.is_summary]
    exchanges = [message for message in said if message is not goal]
    actions = list(actions_in(session.messages))
    facts = f"{session.source} session {session.id}", session.project, session.branch
    # With the most that one item may take, so that a long one leaves room for others.
    parts = {
        "Goal": ([quoted(_safe(goal.content))] if goal else [], budget // 4),
        "Summary": (
            [quoted(_safe(text.removeprefix(SUMMARY).strip())) for text in summaries[-1:]],
            budget // 3,
        ),
        "Open to-dos": ([_bullet(text) for text in _open_todos(actions)], 300),
        "Files changed": ([_bullet(within(session.project, path)) for path in session.files], 300),
        "Commands that failed": (_failures(actions)[::-1], 500),
        "Last exchanges": (_newest_first(exchanges[-_MOST_EXCHANGES:]), budget // 5),
    }
    opening = f"{_OPENING}\nFrom: {one_line(_safe(' · '.join(filter(None, facts))))}\n"
    opening = opening if len(opening) < budget // 3 else "# Handover\n"
    wanted = {
        name: [_cut(item, max(most, _SHORTEST_ITEM)) for item in items]
        for name, (items, most) in parts.items()
        if items
    }
    room = budget - len(opening)
    written: dict[str, str] = {}
    for name in sorted(wanted, key=lambda name: sum(map(len, wanted[name]))):
        count = len(exchanges if name == "Last exchanges" else wanted[name])
        written[name] = _section(name, wanted[name], count, room // (len(wanted) - len(written)))
        room -= len(written[name])
    return opening + "".join(written[name] for name in wanted)


def digest(messages: Sequence[Message], project: str, goal: str = "") -> list[str]:
    """Sum up a session in a few lines. `goal` stands in if its first messages are not given."""
    said, actions = _said(messages), list(actions_in(messages))
    asked = ([goal] if goal else []) + [
        message.content for message in said if message.role == "user"
    ]
    failing = [command for command, (_, passed) in _failed(actions).items() if not passed]
    parts = {
        "Asked": asked[:1],
        "Then asked": asked[1:][-1:],
        "Last reply": [message.content for message in said if message.role == "assistant"][-1:],
        "Changed": [within(project, path) for path in changed_files(messages, project)],
        "Left open": [*_open_todos(actions), *(f"`{command}` fails" for command in failing[::-1])],
    }
    return [
        f"{name}: {one_line(_safe('; '.join(items)))}"[:_LONGEST_LINE]
        for name, items in parts.items()
        if items
    ]


def _said(messages: Iterable[Message]) -> list[Message]:
    return [
        message
        for message in messages
        if message.role in ("user", "assistant")
        and message.channel != COMMAND_CHANNEL
        and message.content.strip()
    ]


def _section(name: str, items: list[str], count: int, room: int) -> str:
    """Write a section with as many items as fit, putting newest-first items back in order."""
    heading = f"\n## {name}\n"
    kept: list[str] = []
    room -= len(heading)
    for number, item in enumerate(items, 1):
        left = room - 1 - len(f"({count} more)\n") * (number < count)
        if len(item) > left and (kept or left < _SHORTEST_ITEM // 2):
            break
        kept.append(_cut(item, left))
        room -= len(kept[-1]) + 1
    lines = kept + ([f"({count - len(kept)} more)"] if len(kept) < count else [])
    if name in ("Commands that failed", "Last exchanges"):
        lines.reverse()
    return heading + "".join(f"{line}\n" for line in lines) if kept else ""


def _newest_first(messages: Iterable[Message]) -> list[str]:
    return [labelled(f"{m.role.capitalize()}: ", _safe(m.content.strip())) for m in messages][::-1]


def _bullet(text: str) -> str:
    return f"- {defused(one_line(_safe(text)))}"


def _failed(actions: Sequence[Action]) -> dict[str, tuple[Action, bool]]:
    """Return each command's last failure, and whether it passed later."""
    failed: dict[str, tuple[Action, bool]] = {}
    for action in (action for action in actions if action.kind == "command"):
        if action.failed:
            failed.pop(action.command, None)
            failed[action.command] = action, False
        elif action.command in failed and (action.call.result or action.exit_code == 0):
            failed[action.command] = failed[action.command][0], True
    return failed


def _failures(actions: Sequence[Action]) -> list[str]:
    """List the failed commands, each with the end of its output."""
    items = []
    for command, (action, passed) in _failed(actions).items():
        outcome = f"exit {action.exit_code}" if action.exit_code else "failed"
        tail = [] if passed else _safe(action.output).strip().splitlines()[-4:]
        first = f"- `{_cut(one_line(_safe(command)), 200)}` ({outcome}{'; passed later' * passed})"
        items.append("\n    ".join([first, *map(defused, tail)]))
    # What still fails goes last, where it is the last to be left out.
    return sorted(items, key=lambda item: not item.endswith("passed later)"))


def _open_todos(actions: Sequence[Action]) -> list[str]:
    """List the open items of the agent's last to-do list, and of its numbered tasks."""
    listed: list[tuple[str, bool]] = []
    tasks: dict[str, str] = {}
    for action in (action for action in actions if not action.failed):
        if action.kind == "todo" and action.given:
            listed = action.todos
        elif action.call.name == "TaskCreate":
            number = re.search(r"#(\w+)", action.call.result)
            tasks[number[1] if number else action.call.arguments] = str(action.given.get("subject"))
        elif action.call.name == "TaskUpdate" and action.given.get("status") in _CLOSED:
            tasks.pop(str(action.given.get("taskId")), None)
    return [*(text for text, is_closed in listed if not is_closed), *tasks.values()]


def _safe(text: str) -> str:
    """Mask secrets and drop control characters. Do this before any cut, which could split a key."""
    return redact(_CONTROL.sub("", text))


def _cut(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    head = (most - 3) * 2 // 3
    # The end must not start a line, where it would have lost its mark as a quotation.
    return f"{text[:head].rstrip()} … {text[len(text) - (most - 3 - head) :]}"
