"""A brief from which another agent can carry on a session. No model writes it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from math import inf
from typing import TYPE_CHECKING

from mindpane_store.activity.outcome import Outcome, is_pasted_output
from mindpane_store.errors import InvalidValueError
from mindpane_store.files.moves import former_paths, is_within, rebased
from mindpane_store.model.sessions.actions import changed_files, within
from mindpane_store.model.sessions.message import SUMMARY, Message
from mindpane_store.text.masking import redact
from mindpane_store.text.quoting import defused, labelled, one_line, quoted

if TYPE_CHECKING:
    from mindpane_store.activity.authorship.commits import Commit
    from mindpane_store.model.sessions.session import Session

BRIEF_BUDGET, _SMALLEST_BUDGET = 8000, 200
_OPENING = "# Handover\nCarry on this work. Check the files first: they may have changed since."
_CONTROL = re.compile(r"\x1b\[[\d;]*[A-Za-z]|[\x00-\x08\x0e-\x1b\x1f\x7f-\x84\x86-\x9f]")
_FILLER = re.compile(r"(?im)^#+ .*|\b(?:here['\u2019]s|let me \w+) [^.:\n]*summar[^.:\n]*[.:]")
_SHORTEST_ITEM, _LONGEST_LINE, _MOST_EXCHANGES = 40, 500, 50
_FEW_FILES, _LONGEST_PASTE = 5, 400


def handoff(session: Session, budget: int = BRIEF_BUDGET, commits: Iterable[Commit] = ()) -> str:
    """Write a brief of at most `budget` characters, shared equally between its sections."""
    if budget < _SMALLEST_BUDGET:
        fix = f"Allow at least {_SMALLEST_BUDGET} characters."
        raise InvalidValueError(f"no brief fits in {budget} characters", fix)
    outcome = Outcome(session.messages)
    said = outcome.exchanges
    goal = next((message for message in said if message.role == "user"), None)
    summaries = [message.content for message in session.messages if message.is_summary]
    exchanges = [message for message in said if message is not goal]
    files = _work_among(session.files, session.project)
    facts = f"{session.source} session {session.id}", session.project, session.branch
    # With the most that one item may take, so that a long one leaves room for others.
    parts = {
        "Goal": ([quoted(_safe(goal.content))] if goal else [], budget // 4),
        "Summary": (
            [quoted(_safe(text.removeprefix(SUMMARY).strip())) for text in summaries[-1:]],
            budget // 3,
        ),
        "Files changed": ([_bullet(within(session.project, path)) for path in files], 300),
        "Commits": ([*map(_bullet, _commits(outcome, commits))][::-1], 200),
        "Open to-dos": ([_bullet(text) for text in outcome.open_todos], 300),
        "Commands that failed": (_failures(outcome)[::-1], 500),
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


def digest(
    messages: Sequence[Message], project: str, title: str, commits: Sequence[Commit] = ()
) -> dict[str, str]:
    """Sum up a session in a few labelled lines. `title` stands in for a prompt that says less."""
    outcome = Outcome(messages)
    asked, then_asked = (_request(prompt, project) for prompt in outcome.requests)
    failing = [command for command, (_, passed) in outcome.failures.items() if not passed]
    left = [*outcome.open_todos, *(f"`{_short_command(c, project)}` fails" for c in failing[::-1])]
    files, made = changed_files(messages, project), _commits(outcome, commits)
    ended = max((m.timestamp.timestamp() for m in messages if m.timestamp), default=inf)
    if "commit" not in outcome.unanswered.lower() or all(c.authored < ended for c in commits):
        left.append(_plain(outcome.unanswered, project))
    parts = {
        "Asked": [_wanted(title, asked)],
        "Then asked": [then_asked],
        "Last reply": [_FILLER.sub("", _plain(outcome.report, project))],
        "Changed": [_names(_work_among(files, project), project)],
        "Committed": made[::-1],
        "Left open": left,
    }
    texts = {name: "; ".join(filter(None, items)) for name, items in parts.items()}
    return {name: one_line(_safe(text))[:_LONGEST_LINE] for name, text in texts.items() if text}


def _wanted(title: str, prompt: str) -> str:
    """Return the title, with the first paragraph under it if it is the heading of a plan."""
    below = prompt.partition(f"{title}\n")[2] if title else ""
    paragraph = re.split(r"(?<![:\n])\n\n", _FILLER.sub("", below).strip(), maxsplit=1)[0]
    return f"{title}. {paragraph}" if paragraph else title or prompt


def _request(prompt: str, project: str) -> str:
    """Make a prompt plain. If it ends by announcing a block, that block is what was asked."""
    plain = _plain(prompt, project)
    return _plain(prompt.replace("```", ""), project) if plain.rstrip().endswith(":") else plain


def _plain(text: str, project: str) -> str:
    """Take out what costs room and says little on one line: code blocks, tables and emphasis."""
    text = re.sub(r"(?ms)^ *```.*?^ *```|^ *\|[^\n]*|^[-=]{3,}$|\*\*", "", _safe(text)) or text
    return text.replace(f"{project}/", "") if project else text


def _short_command(command: str, project: str) -> str:
    command = one_line(_safe(command)).removeprefix(f"cd {project} && ")
    return _cut(re.sub(r" 2>&1( \| (head|tail)[^|;&]*)?$", "", command), 120)


def _work_among(paths: Iterable[str], project: str) -> list[str]:
    """Return the files that count as work, each where it is now if the project has moved."""
    for former in former_paths(project):
        paths = [p if is_within(p, project) else rebased(p, former, project) for p in paths]
    return [path for path in dict.fromkeys(paths) if _is_work(project, path)]


def _is_work(project: str, path: str) -> bool:
    """Return False for a scratch file, or a plan in the agent's own folder."""
    return path.startswith(f"{project}/") or not re.match(r"/tmp/|/.*/\.\w+/plans/", path)


def _names(paths: list[str], project: str) -> str:
    """Name each folder once: `src/{a.py, b.py}`. A list that may be cut starts with its count."""
    folders: defaultdict[str, list[str]] = defaultdict(list)
    for path in paths:
        folder, slash, name = within(project, path).rpartition("/")
        folders[folder + slash].append(name)
    count = f"{len(paths)} files: " if len(paths) > _FEW_FILES else ""
    return count + "; ".join(
        f"{folder}{{{', '.join(names)}}}" if folder and names[1:] else folder + "; ".join(names)
        for folder, names in folders.items()
    )


def _commits(outcome: Outcome, found: Iterable[Commit]) -> list[str]:
    """Join the commits in the log with those in the repository, whose ids are the newer."""
    named = outcome.commits | {commit.subject.strip(): commit.id[:7] for commit in found}
    return [f"{name} {subject}" for subject, name in named.items()]


def _section(name: str, items: list[str], count: int, room: int) -> str:
    """Write a section with as many items as fit, putting newest-first items back in order."""
    heading = f"\n## {name}\n"
    kept: list[str] = []
    room -= len(heading)
    for number, item in enumerate(items, 1):
        left = room - 1 - (len(f"({count} more)\n") if number < count else 0)
        if len(item) > left and (kept or left < _SHORTEST_ITEM // 2):
            break
        kept.append(_cut(item, left))
        room -= len(kept[-1]) + 1
    lines = kept + ([f"({count - len(kept)} more)"] if len(kept) < count else [])
    if name in ("Commits", "Commands that failed", "Last exchanges"):
        lines.reverse()
    return heading + "".join(f"{line}\n" for line in lines) if kept else ""


def _newest_first(messages: Iterable[Message]) -> list[str]:
    def exchange(message: Message) -> str:
        text = labelled(f"{message.role.capitalize()}: ", _safe(message.content.strip()))
        is_paste = message.role == "user" and is_pasted_output(message.content)
        return _cut(text, _LONGEST_PASTE) if is_paste else text

    return [*map(exchange, messages)][::-1]


def _bullet(text: str) -> str:
    return f"- {defused(one_line(_safe(text)))}"


def _failures(outcome: Outcome) -> list[str]:
    """List the failed commands, each with the end of its output."""
    items = []
    for command, (action, passed) in outcome.failures.items():
        ending = f"exit {action.exit_code}" if action.exit_code else "failed"
        tail = [] if passed else _safe(action.output).strip().splitlines()[-4:]
        ending += "; passed later" if passed else ""
        first = f"- `{_cut(one_line(_safe(command)), 200)}` ({ending})"
        items.append("\n    ".join([first, *map(defused, tail)]))
    # What still fails goes last, where it is the last to be left out.
    return sorted(items, key=lambda item: not item.endswith("passed later)"))


def _safe(text: str) -> str:
    """Mask secrets and drop control characters. Do this before any cut, which could split a key."""
    return redact(_CONTROL.sub("", text))


def _cut(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    head = (most - 3) * 2 // 3
    # The end must not start a line, where it would have lost its mark as a quotation.
    return f"{text[:head].rstrip()} … {text[len(text) - (most - 3 - head) :]}"
