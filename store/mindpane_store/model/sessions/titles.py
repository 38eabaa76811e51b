"""Name a session from its first prompt, if its agent gave it no name."""

import re

from mindpane_store.model.sessions.message import Message

HAND_OVER_FILE = "hand-over.md"
_LONGEST_HEADING = 100
_PLAN = re.compile(r"(?i)(?:please )?implement (?:the following|this) plan:\s")
# A tool that reads a file may number its lines.
_NUMBER = re.compile(r"(?m)^ *\d+(?:[\t\u2192]|[:|.] ?)")
_HAND_OVER = re.compile(r"(?im)^#+ *(?:session )?hand[- ]?(?:over|off)\b")
_GOAL = re.compile(r"(?im)^(?:#+ *goal *:?$|\**goal\**:\**)[\s>-]*(.+)")
_POINTER = re.compile(r"Read the hand-over in |Carry on the work in this hand-over")
_HEADING_OR_LINE = re.compile(r"(?m)^[#\s]*(.+)")
_PLAN_LABEL = re.compile(r"(?i)^(?:implementation )?plan\s*[:\u2013\u2014-]\s+")
_SECTION = re.compile(r"(?i)((implementation )?plan|context|summary|overview|goal|problem|-+):?")
_BARE_COMMAND = re.compile(r"/[\w:-]+(?: #?\d+)?")
_OPENING = 2000  # Only so much of a prompt is looked at.


def title_from(prompt: str, length: int) -> str:
    """Return a plan's heading, a hand-over's goal, or else `length` characters of the prompt."""
    prompt = prompt.lstrip()[:_OPENING]
    if plan := _PLAN.match(prompt):
        lines = (line.strip() for line in _HEADING_OR_LINE.findall(prompt[plan.end() :]))
        if heading := next((line for line in lines if not _SECTION.fullmatch(line)), ""):
            return _PLAN_LABEL.sub("", heading)[:_LONGEST_HEADING]
    return goal_in(prompt) or prompt[:length]


def goal_in(text: str) -> str:
    """Return the goal of the hand-over near the start of a text, if there is one."""
    text = _NUMBER.sub("", text[:_OPENING])
    goal = (start := _HAND_OVER.search(text)) and _GOAL.search(text, start.end())
    return goal[1].strip()[:_LONGEST_HEADING] if goal else ""


def attached_goal(prompt: str) -> str:
    """Return the goal of a hand-over that the agent put into a prompt that points at it."""
    return goal_in(prompt) if _POINTER.match(prompt) else ""


def goal_read(title: str, message: Message) -> str:
    """Return the goal that a tool read, if the title only points at a hand-over."""
    goals = (goal_in(call.result) for call in message.tool_calls if _POINTER.match(title))
    return next(filter(None, goals), "")


def is_settled(title: str) -> bool:
    """Return False if a later message may give a better title."""
    return bool(title) and not _POINTER.match(title)


def with_branch(title: str, branch: str) -> str:
    """Add the git branch to a title such as `/review`, which does not say what it was run on."""
    is_bare = branch not in ("", "HEAD") and _BARE_COMMAND.fullmatch(title.strip())
    return f"{title.strip()} on {branch}" if is_bare else title
