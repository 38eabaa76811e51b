"""MCP servers' prompts, as the commands `/SERVER:PROMPT ARGUMENTS`."""

import re
from typing import NamedTuple

from mindpane_agent.chat.mentions import qualified
from mindpane_agent.mcp_client.hub import McpHub
from mindpane_agent.mcp_client.state import ServerPrompt
from mindpane_store import InvalidValueError, Message, NotFoundError

# Not shlex: an apostrophe in a sentence opens no quotation.
_ARGUMENT = re.compile(r"""(?:([\w.-]+)=)?(?:"([^"]*)"(?!\S)|'([^']*)'(?!\S)|(\S+))""")


class PromptCommand(NamedTuple):
    server: str
    prompt: ServerPrompt

    @property
    def name(self) -> str:
        return qualified(self.server, self.prompt.name).replace("/", "_").lower()

    @property
    def argument(self) -> str:
        names = ((name.upper(), needed) for name, needed in self.prompt.arguments)
        return " ".join(name if needed else f"[{name}]" for name, needed in names)

    def values(self, text: str) -> dict[str, str]:
        """Parse arguments as `name=value`, or else in order. The last takes all remaining words."""
        names, values, words = dict(self.prompt.arguments), dict[str, str](), []
        for found in _ARGUMENT.finditer(text):
            value = found[2] or found[3] or found[4] or ""
            if found[1] in names:
                values[found[1]] = value
            else:
                words.append((found[0] if found[1] else value, found))
        usage = f"Write /{self.name} {self.argument}".strip() + "."
        if open_names := [name for name in names if name not in values]:
            values |= {name: word for name, (word, _) in zip(open_names, words, strict=False)}
            if len(rest := [found for _, found in words[len(open_names) - 1 :]]) > 1:
                spaced = (text[: it.end()][len(text[: it.start()].rstrip()) :] for it in rest)
                values[open_names[-1]] = "".join(spaced).strip()
        elif words:
            raise InvalidValueError(f"/{self.name} has no use for {words[0][0]!r}", usage)
        if missing := [name for name, needed in names.items() if needed and name not in values]:
            raise InvalidValueError(f"/{self.name} needs its {missing[0]}", usage)
        return values


def prompt_commands(hub: McpHub) -> dict[str, PromptCommand]:
    commands = (PromptCommand(s, it) for s in hub.enabled() for it in hub.state(s).prompts)
    return {command.name: command for command in commands}


def server_named_by(hub: McpHub, line: str) -> str | None:
    starts = {f"/{qualified(server, '').lower()}": server for server in hub.enabled()}
    return next((s for start, s in starts.items() if line.lstrip().lower().startswith(start)), None)


async def prompt_messages(hub: McpHub, line: str) -> list[Message]:
    """Expand a `/SERVER:PROMPT` line into messages, or return none if it names no server."""
    if (server := server_named_by(hub, line)) is None:
        return []
    session, (word, *rest) = hub.session(server), line.split(maxsplit=1)
    if (command := prompt_commands(hub).get(word[1:].lower())) is None:
        fix = f"Type /{qualified(server, '')} in the app to see its prompts."
        raise NotFoundError(f"the server {server!r} has no prompt {word}", fix)
    messages = await session.prompt(command.prompt.name, command.values("".join(rest)))
    return (
        messages if messages and messages[-1].role == "user" else [*messages, Message("user", line)]
    )
