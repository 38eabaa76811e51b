"""Ask the user whether a tool may run."""

from __future__ import annotations

import json

from textual.dom import DOMNode

from mindpane.widgets.dialogs import Choice, choose
from mindpane.widgets.document import diff_blocks, text_blocks
from mindpane_agent.tools.runner import Answer, Ask, Question

# The question appears while the user may be typing the next message.
_GRACE_SECONDS = 0.4
_ANSWERS = {"y": Answer.ONCE, "a": Answer.ALWAYS}


def asker(node: DOMNode) -> Ask:
    async def ask(question: Question) -> Answer:
        arguments = json.dumps(question.arguments, indent=2, ensure_ascii=False)
        body = text_blocks(question.tool.description[:300].strip() + "\n", "muted")
        body += diff_blocks(question.preview) if question.preview else text_blocks(arguments)
        always = [] if question.preview else [Choice("a", "Always")]
        choices = [Choice("y", "Once"), *always, Choice("n", "Deny")]
        is_typing = bool(getattr(node.app.focused, "value", ""))
        grace = _GRACE_SECONDS if is_typing else 0
        key = await choose(node, f"Allow {question.tool.name}?", body, *choices, grace=grace)
        return _ANSWERS.get(key or "", Answer.DENY)

    return ask
