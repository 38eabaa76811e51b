"""A request laid out for reading, for `/prompt` and `mindpane prompt`."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from mindpane.presentation.formatting import counted, dotted, short_path
from mindpane_agent.chat.prompt import Prompt
from mindpane_agent.models.request import message_tokens, tool_tokens


def summary(prompt: Prompt) -> str:
    return f"about {prompt.tokens:,} of {prompt.budget:,} tokens"


def sections(prompt: Prompt) -> Iterator[tuple[str, str]]:
    """Yield the heading and the text of each section.

    Each text is exactly what is sent, and the headings are not.
    """

    def section(text: str, tokens: int, *facts: object) -> tuple[str, str]:
        return dotted(*facts, f"~{counted(tokens, 'token')}"), text

    for part in prompt.parts:
        place = part.path and short_path(part.path)
        yield section(part.text, part.tokens, part.title, part.why, place)
    for message in prompt.messages:
        calls = (f"[calls {c.name} {c.arguments}]\n[result] {c.result}" for c in message.tool_calls)
        images = (f"[the image {it.name}]" for it in message.attachments)
        text = "\n".join(filter(None, (message.content, *images, *calls)))
        yield section(text, message_tokens(message), message.role)
    for tool in prompt.tools:
        text = f"{tool.description}\n{json.dumps(tool.parameters, ensure_ascii=False)}"
        yield section(text, tool_tokens(tool), f"Tool {tool.name}")


def as_json(prompt: Prompt) -> dict[str, Any]:
    return {
        "system": prompt.system,
        "parts": [
            {"title": p.title, "file": p.path, "tokens": p.tokens, "text": p.text, "why": p.why}
            for p in prompt.parts
        ],
        "messages": [
            {"role": m.role, "content": m.content, "tool_calls": [*map(asdict, m.tool_calls)]}
            for m in prompt.messages
        ],
        "tools": [
            {"name": t.name, "description": t.description, "parameters": t.parameters}
            for t in prompt.tools
        ],
        "tokens": prompt.tokens,
        "budget": prompt.budget,
        "left_out": prompt.left_out,
    }
