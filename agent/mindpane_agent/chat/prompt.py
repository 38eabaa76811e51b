"""Build a request from the files as they are now, and account for every part of it."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from mindpane_agent.chat.history import (
    clipped,
    for_model,
    last_summary,
    whole_replies,
    with_mentions_clipped,
)
from mindpane_agent.chat.parts import (
    Known,
    Part,
    assistant_parts,
    recalled_parts,
    server_parts,
    worker_parts,
)
from mindpane_agent.models import ollama
from mindpane_agent.models.config import ModelConfig, ModelError
from mindpane_agent.models.request import (
    Request,
    clip_to_tokens,
    estimate_tokens,
    message_tokens,
    named_tools,
    tool_tokens,
)
from mindpane_agent.models.tool_schemas import with_plain_schema
from mindpane_agent.tools.tool import Tool
from mindpane_store import Message, Store
from mindpane_store.state.config.known_settings import HISTORY_MESSAGES, PROMPT_TOKENS, REASONING

_MOST_OPENAI_TOOLS = 128
_MOST_RECALLED = 6000  # Characters.


@dataclass
class Prompt:
    """A request being built. `context` is the model's limit; `warnings` go to the user."""

    budget: int
    context: int | None = None
    tools: list[Tool] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    is_over_budget: bool = False
    has_all_history: bool = True
    reasoning: str = "default"

    @property
    def system(self) -> str:
        return "\n\n".join(part.text for part in self.parts)

    @property
    def tokens(self) -> int:
        sizes = [*map(message_tokens, self.messages), *map(tool_tokens, self.tools)]
        return sum(sizes) + sum(part.tokens for part in self.parts)

    def request(self) -> Request:
        return Request(self.system, self.messages, self.tools, reasoning=self.reasoning)

    def over_budget(self, what: str) -> None:
        self.is_over_budget = True
        self.left_out.append(f"{what} over the budget")

    def add_step(self, reply: Message) -> None:
        """Add a reply with its tool results clipped. The session keeps them whole."""
        alone = (Message("assistant", "", tool_calls=(call,)) for call in reply.tool_calls)
        calls = (clipped(for_model(one) or one, self.budget // 4).tool_calls[0] for one in alone)
        self.messages.append(replace(reply, tool_calls=tuple(calls)))
        # Ollama would make room itself, by cutting what comes first: the system prompt.
        while self.context and self.tokens > self.budget and self._has_earlier_turn():
            del self.messages[0]
            self.over_budget("An earlier message is")
        self.check_context()

    def check_context(self) -> None:
        if self.context and self.tokens > self.context:
            outcome = "the request does not fit, and Ollama will cut it"
        elif self.context and self.is_over_budget:
            outcome = "some of the prompt is left out"
        else:
            return
        self.warnings.append(
            f"Ollama gives this model a context of {self.context:,} tokens, so {outcome}. "
            "See /prompt, or start Ollama with a larger OLLAMA_CONTEXT_LENGTH."
        )

    def _has_earlier_turn(self) -> bool:
        return any(message.role == "user" for message in self.messages[1:])


def empty_prompt(store: Store, model: ModelConfig | None) -> Prompt:
    prompt = Prompt(store.settings.value(PROMPT_TOKENS), reasoning=store.settings.value(REASONING))
    with suppress(ModelError):
        # A quarter of the context is for the reply, and for the error in our estimates.
        if model and (context := ollama.context_length(model)) and context * 3 // 4 < prompt.budget:
            prompt.context, prompt.budget = context, context * 3 // 4
    return prompt


def build_prompt(
    store: Store,
    messages: Sequence[Message],
    agent: str = "",
    tools: Sequence[Tool] = (),
    *,
    model: ModelConfig | None = None,
    has_new: bool = True,
    session_id: str = "",
    also_sent: Collection[str] = (),
    for_client: bool = False,
) -> Prompt:
    """Build a prompt. With `has_new`, the last message is the one to answer, and is never cut.

    The budget goes to that message, the tools, each part in order, and then history from the
    newest back. No part takes more than half of what is left. Recall leaves out the history, and
    messages that the caller will add, which are `also_sent`. `for_client` keeps recall to what an
    API client may read, since the client can have the model repeat its prompt.
    """
    prompt, most_tools = empty_prompt(store, model), len(tools)
    with suppress(ModelError):  # The call itself explains a model that is wrongly named.
        if model and model.provider == "openai":
            most_tools = _MOST_OPENAI_TOOLS
    _add_tools(prompt, tools, most_tools)
    earlier = list(messages[:-1] if has_new else messages)
    question = ""
    for new in messages[len(earlier) :]:
        _add_new(prompt, new)
        question = new.content
    window = store.settings.value(HISTORY_MESSAGES)
    start = max(last_summary(earlier) or 0, len(earlier) - window)
    known = Known({*also_sent, *(m.content for m in earlier[start:])}, session_id, start)
    # As many characters as there are tokens in all is about a quarter of a small budget.
    reminders = recalled_parts(
        store, question, min(_MOST_RECALLED, prompt.budget), known, personal=not for_client
    )
    parts = (
        worker_parts(store, agent, prompt.left_out)
        if agent
        else assistant_parts(store, reminders, prompt.left_out)
    )
    for part in (*parts, *server_parts(prompt.tools)):
        _add_part(prompt, part)
    _add_history(prompt, earlier, window)
    prompt.check_context()
    return prompt


def _add_tools(prompt: Prompt, tools: Sequence[Tool], most: int) -> None:
    adapted, dropped = [], []
    room = prompt.budget // 2
    for given in tools:
        tool = with_plain_schema(given)
        if len(prompt.tools) >= most or (prompt.context and tool_tokens(tool) > room):
            dropped.append(tool.name)
            continue
        room -= tool_tokens(tool)
        prompt.tools.append(tool)
        adapted += [] if tool is given else [tool.name]
    if adapted:
        why = "providers take only a plain object"
        prompt.warnings.append(f"The schema of {named_tools(adapted)} is flattened, as {why}.")
    if dropped:
        why = "the model's context has no room" if prompt.context else f"OpenAI takes only {most}"
        prompt.left_out.append(f"{len(dropped):,} of the tools, as {why}: {', '.join(dropped)}")
        fix = "Choose which to offer in /mcp."
        prompt.warnings.append(f"Going on without {named_tools(dropped)}, as {why}. {fix}")


def _add_new(prompt: Prompt, message: Message) -> None:
    message, cut = with_mentions_clipped(message, prompt.budget // 2)
    prompt.messages += filter(None, [for_model(message)])
    for name in cut:
        prompt.over_budget(f"The end of {name} is")
        fix = "Name some lines, as in @FILE#100-200, or raise ai.promptTokens."
        prompt.warnings.append(f"The model gets only the start of {name}. {fix}")


def _add_part(prompt: Prompt, part: Part) -> None:
    # A huge new message must not push the standing instructions out altogether.
    room = max((prompt.budget - prompt.tokens) // 2, prompt.budget // 16)
    if part.tokens > room:
        text = clip_to_tokens(part.text, room)
        missing = part.tokens - estimate_tokens(text)
        prompt.over_budget(f"{part.title}: the last {missing:,} tokens are")
        part = replace(part, text=text)
    prompt.parts.append(part)


def _add_history(prompt: Prompt, earlier: list[Message], window: int) -> None:
    """Add earlier messages to the prompt. A summary is always sent, in place of those before it."""
    first, place = 0, 0
    if (summary := last_summary(earlier)) is not None:
        prompt.left_out.append(f"{summary:,} messages are given as their summary")
        prompt.messages[:0] = filter(
            None, [for_model(clipped(earlier[summary], prompt.budget // 4))]
        )
        first, place = summary + 1, 1
    if (start := max(first, len(earlier) - window)) > first:
        prompt.has_all_history = False
        prompt.left_out.append(
            f"{start - first:,} older messages are beyond ai.historyMessages ({window})"
        )
    room = prompt.budget - prompt.tokens
    for position, saved in reversed(whole_replies(earlier).items()):
        if position < start or (whole := for_model(saved)) is None:
            continue
        message = clipped(whole, prompt.budget // 4)
        room -= message_tokens(message)
        if room < 0:
            prompt.has_all_history = False
            prompt.over_budget(f"{position + 1 - start:,} earlier messages are")
            return
        if message is not whole:
            prompt.over_budget(f"The end of message {position + 1:,} is")
        prompt.messages.insert(place, message)
