"""What a session was asked for, what it answered and committed, and what it left open."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import dropwhile, pairwise

from mindpane_store.model.sessions.actions import Action, actions_in
from mindpane_store.model.sessions.message import Message
from mindpane_store.model.sessions.transcript import COMMAND_CHANNEL
from mindpane_store.text.parsing.shell import Words, commands_in

_CLOSED = "completed", "deleted"
_FEWEST_PROMPT_WORDS, _SHORTEST_REPORT = 5, 120
_FEWEST_PASTED_LINES = 10
_ASSENT = re.compile(
    r"(?i)(?:\W*\b(?:yes|yep|no|ok|okay|sure|please|and|continue|go on)\b){1,6}\W*"
)
_PROSE = re.compile(r"(?<!\S)(?:[^\W\d_]+(?:'\w+)?,? ){3}[^\W\d_]+|[^\W\d_a-zA-Z]{4}")
_COMMITTED = re.compile(r"(?m)^\[[^\]\n]+ ([0-9a-f]{7,40})\] (.+)")
_NO_ANSWER = re.compile(r"No response requested\.|API Error|\[Request interrupted")
# These look at something, and fail to say that it is not there. Of git, only a few change things.
_PROBES = {
    *("[", "awk", "cat", "cd", "cmp", "command", "curl", "diff", "echo", "export", "file", "find"),
    *("gh", "git", "grep", "head", "jq", "less", "ls", "pgrep", "pkill", "printf", "ps", "pwd"),
    *("rg", "rm", "sed", "sleep", "sort", "stat", "tail", "tee", "test", "tr", "true", "type"),
    *("uniq", "wc", "which"),
}
_WORK = {("git", verb) for verb in ("commit", "push", "merge", "rebase", "pull", "cherry-pick")}
_CHECK = re.compile(r"test|lint|build|check|vet")


class Outcome:
    def __init__(self, messages: Sequence[Message]) -> None:
        self._messages = [message for message in messages if message.channel != COMMAND_CHANNEL]

    @cached_property
    def actions(self) -> list[Action]:
        return list(actions_in(self._messages))

    @cached_property
    def exchanges(self) -> list[Message]:
        """The user's prompts, and the reply that ended each turn, without the talk on the way."""
        said = [
            message
            for message in self._messages
            if message.role in ("user", "assistant")
            and message.content.strip()
            and not _NO_ANSWER.match(message.content)
        ]
        ends = (one for one, after in pairwise(said) if "user" in (one.role, after.role))
        return [*ends, *said[-1:]]

    @property
    def prompts(self) -> list[str]:
        return [message.content for message in self.exchanges if message.role == "user"]

    @property
    def requests(self) -> tuple[str, str]:
        """The first and the last prompt that can be understood alone, as "yes" or a log cannot."""
        first, *later = [*dropwhile(_ASSENT.fullmatch, self.prompts)] or self.prompts or [""]
        typed = [text for text in later if not is_pasted_output(text)]
        telling = [text for text in typed if len(text.split()) >= _FEWEST_PROMPT_WORDS]
        return first, (telling or typed or later or [""])[-1]

    @property
    def report(self) -> str:
        """The last reply that says more than "Done."."""
        replies = [message for message in self.exchanges if message.role == "assistant"]
        full = [m for m in replies[-3:] if len(m.content) >= _SHORTEST_REPORT and not m.tool_calls]
        return next((message.content for message in reversed(full or replies)), "")

    @property
    def unanswered(self) -> str:
        """The question with which the agent ended, or the prompt that it never answered."""
        if len(self.exchanges) < 2:
            return ""
        last = self.exchanges[-1]
        if last.role == "user":
            return f"no answer to “{last.content.strip()}”" if last is self._messages[-1] else ""
        question = re.search(r"(?:^|[.!] )([^\n.!]*(?:\.\S[^\n.!]*)*\?)[^\n]*\Z", _last_line(last))
        return f"it asked “{question[1].strip()}”" if question else ""

    @property
    def commits(self) -> dict[str, str]:
        """The short ids of the commits that it made itself, by subject."""
        runs = (one for one in self.actions if one.kind == "command" and "commit" in one.command)
        found = (pair for action in runs for pair in _COMMITTED.findall(action.output))
        return {subject.strip(): name[:7] for name, subject in found}

    @cached_property
    def failures(self) -> dict[str, tuple[Action, bool]]:
        """Each command's last failure, and whether it passed later.

        A failure is left out if it was a probe, or if the work went on past it: the same kind of
        command was run again, or the work was committed.
        """
        failed: dict[str, tuple[Action, bool, set[str]]] = {}
        for action in (one for one in self.actions if one.kind == "command"):
            has_ended = action.call.result or action.exit_code is not None or action.failed
            if action.call.denied_by or not has_ended or not (failed or action.failed):
                continue
            jobs = _jobs(commands_in(action.command))
            earlier = failed.get(action.command)
            done = jobs | ({"build"} if "test" in jobs and not action.failed else set())
            is_committed = "git commit" in jobs and not action.failed
            failed = {c: old for c, old in failed.items() if not (is_committed or old[2] & done)}
            if action.failed and jobs:
                failed[action.command] = action, False, jobs
            elif earlier:
                failed[action.command] = earlier[0], True, jobs
        return {command: (action, passed) for command, (action, passed, _) in failed.items()}

    @property
    def open_todos(self) -> list[str]:
        """The open items of the agent's last to-do list, and of its numbered tasks."""
        listed: list[tuple[str, bool]] = []
        tasks: dict[str, str] = {}
        for action in (action for action in self.actions if not action.failed):
            if action.kind == "todo" and action.given:
                listed = action.todos
            elif action.call.name == "TaskCreate":
                number = re.search(r"#(\w+)", action.call.result)
                name = number[1] if number else action.call.arguments
                tasks[name] = str(action.given.get("subject"))
            elif action.call.name == "TaskUpdate" and action.given.get("status") in _CLOSED:
                tasks.pop(str(action.given.get("taskId")), None)
        return [*(text for text, is_closed in listed if not is_closed), *tasks.values()]


def is_pasted_output(prompt: str) -> bool:
    """Return True for many lines that have no words of the user's above or below them."""
    lines = [line for line in prompt.splitlines() if line.strip()]
    is_long = len(lines) >= _FEWEST_PASTED_LINES
    return is_long and not any(_PROSE.search(line[:500]) for line in (*lines[:3], lines[-1]))


def _last_line(message: Message) -> str:
    return message.content.strip().rpartition("\n")[2][-400:].replace("**", "")


def _jobs(commands: Iterable[Words]) -> set[str]:
    """Name what a script does, so that `go test ./a` and `make test` count as one job."""
    work = (words for words in commands if words[0] not in _PROBES or words[:2] in _WORK)
    return {
        " ".join(words[:2]) if words[0] == "git" else check[0] if check else words[0]
        for words in work
        for check in [_CHECK.search(" ".join(words[:3]))]
    }
