"""Replace each value of a server that could be a secret with a variable."""

import re
from typing import NamedTuple

from mindpane_store.state.mcp.servers import McpServer
from mindpane_store.steering.mcp.harmless import (
    harmless_arguments,
    is_harmless,
    is_harmless_program,
    is_harmless_url,
)
from mindpane_store.steering.mcp.translation import PLACEHOLDER
from mindpane_store.text.masking import redact

# What may stay in front of the variable: a header's scheme, or the name in `--name=value`.
_SCHEME = re.compile(r"(?i)(?:(?:bearer|basic|token) (?=.))?")
_NAME = re.compile(r"(?:(?:--[a-z][a-z-]*|[A-Z][A-Z_]*)=(?=[^=]))?")


class Withheld(NamedTuple):
    """A secret `value` at `location`, such as `env.KEY`, whose `stand_in` names `variable`."""

    location: str
    value: str
    variable: str
    stand_in: str


def withhold(server: McpServer) -> tuple[McpServer, list[Withheld]]:
    """Return the server with only harmless literals, and the values that were taken out."""
    withheld: list[Withheld] = []
    taken = {match[2] for match in PLACEHOLDER.finditer(str(server.identity()))} | {*server.env}

    def replace(location: str, value: str, variable: str, kept: str = "") -> str:
        if (named := PLACEHOLDER.fullmatch(value.removeprefix(kept))) and not named[1]:
            variable = named[2]  # Only its default had to go.
        withheld.append(Withheld(location, value, variable, f"{kept}${{{variable}}}"))
        return withheld[-1].stand_in

    def unused(purpose: str) -> str:
        variable = re.sub(r"[^A-Z\d]+", "_", f"{server.name}_{purpose}".upper()).strip("_")
        variable = f"MCP_{variable}" if variable[:1].isdigit() else variable
        while variable in taken:
            variable += "_2"
        taken.add(variable)
        return variable

    def argument(index: int, word: str) -> str:
        kept = _start(_NAME, word)
        return replace(f"args.{index}", word, unused(kept or f"arg_{index + 1}"), kept)

    def env(name: str, value: str) -> str:
        return replace(f"env.{name}", value, name if name.isidentifier() else unused(name))

    def header(name: str, value: str) -> str:
        return replace(f"headers.{name}", value, unused(name), _start(_SCHEME, value))

    verdicts = enumerate(harmless_arguments(server.command, server.args))
    fields = {
        "args": [server.args[n] if ok else argument(n, server.args[n]) for n, ok in verdicts],
        "env": {k: v if is_harmless(v, k) else env(k, v) for k, v in server.env.items()},
        "headers": {k: v if is_harmless(v, k) else header(k, v) for k, v in server.headers.items()},
        "description": redact(server.description),
    }
    for field, check in (("command", is_harmless_program), ("url", is_harmless_url)):
        if (value := getattr(server, field)) and not check(value):
            fields[field] = replace(field, value, unused(field))
    return server.model_copy(update=fields), withheld


def _start(pattern: re.Pattern[str], text: str) -> str:
    return match[0] if (match := pattern.match(text)) else ""
