"""Commands that talk to a model, or show what it would be told."""

from __future__ import annotations

import asyncio
import json
import sys
from contextlib import aclosing
from typing import TYPE_CHECKING

import click

from mindpane.cli.background import until_stopped
from mindpane.cli.base import (
    command,
    global_option,
    group,
    open_store,
    read_answer,
    show,
    text_argument,
)
from mindpane.cli.printing import note, say, say_json, write
from mindpane.presentation.welcome import polyclaw_warning
from mindpane_store import NotFoundError, Store

if TYPE_CHECKING:
    from mindpane_agent.chat.turn import Turn
    from mindpane_agent.tools.runner import Answer, Question
    from mindpane_agent.tools.tool import Tool

_session_option = click.option("--session", metavar="ID", help="Continue this session.")
_agent_option = click.option(
    "--agent", metavar="NAME", default="", help="Run as this worker agent."
)


def _new_turn(store: Store, text: str, session: str | None, agent: str) -> Turn:
    from mindpane_agent.chat.turn import Turn
    from mindpane_agent.models.config import configured_model

    if agent:
        store.memory.agent(agent)  # Refuses a bad name before anything is saved.
    session_id = "" if session is None else store.sessions.resolve(session)
    model = configured_model(store, global_option("model"))
    return Turn(store, model, text_argument(text), session_id, agent, on_bad_mention=store.warn)


def _mcp_tools(
    store: Store, turn: Turn | None = None, *, send: bool = True, is_typed: bool = True
) -> list[Tool]:
    """Connect the MCP servers and return their tools, running `turn` while they are connected.

    Piped input may be anyone's words, so its `@` mentions attach nothing.
    """
    from mindpane_agent.mcp_client.hub import McpHub

    async def run() -> list[Tool]:
        async with McpHub(store) as hub:
            await hub.settled()
            for name in hub.waiting_for_approval():
                fix = f"To approve it: mindpane mcp check {name}"
                note(f"warning: the MCP server {name} is not approved. {fix}")
            if turn:
                turn.hub = hub if is_typed else None
                await (_stream(turn, hub.tools()) if send else turn.expand())
            return hub.tools()

    if (found := until_stopped(run)) is None:
        raise click.Abort
    return found


@command(free_text=True)
@click.argument("text")
@_session_option
@_agent_option
def ask(text: str, session: str | None, agent: str) -> None:
    """Send one message, save the turn and print the reply. `-` reads standard input."""
    from mindpane_agent.models.config import no_model

    store = open_store()
    turn = _new_turn(store, text, session, agent)
    if turn.model is None and not turn.is_remember_request:
        raise no_model()
    if warning := polyclaw_warning(store):
        note(f"warning: {warning}")
    if sys.stdin.isatty() and sys.stderr.isatty():
        turn.ask = _ask_in_terminal
    _mcp_tools(store, turn, is_typed=text != "-")
    if global_option("json"):
        say_json({"session_id": turn.session_id or None, "reply": turn.reply})


async def _stream(turn: Turn, tools: list[Tool]) -> None:
    from mindpane_agent.chat import events

    turn.more_tools = lambda: tools
    quiet, line_is_open = global_option("json"), False
    try:
        async with aclosing(turn.events()) as stream:
            async for event in stream:
                if isinstance(event, events.Text) and not quiet:
                    write(event.piece)
                    line_is_open = not event.piece.endswith("\n")
                elif isinstance(event, events.Remembered) and not quiet:
                    say(turn.reply)
                elif isinstance(event, events.Calling):
                    write("\n" if line_is_open else "")
                    line_is_open = False
                    note(f"calling {event.call.name}")
    finally:
        write("\n" if line_is_open else "")


async def _ask_in_terminal(question: Question) -> Answer:
    from mindpane_agent.tools.runner import Answer

    note(question.preview or json.dumps(question.arguments, indent=2, ensure_ascii=False))
    options = "[y] once, [n] deny" if question.preview else "[y] once, [a] always, [n] deny"
    note(f"Allow {question.tool.name}? {options}")
    loop, typed = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(sys.stdin, typed.set)
    try:
        await typed.wait()
    finally:
        loop.remove_reader(sys.stdin)
    # Whole words only: the line may be a sentence that was typed before the question came.
    answers = {"y": Answer.ONCE, "yes": Answer.ONCE, "a": Answer.ALWAYS, "always": Answer.ALWAYS}
    return answers.get(read_answer().strip().lower(), Answer.DENY)


@command(free_text=True)
@click.argument("text", default="")
@_session_option
@_agent_option
def prompt(text: str, session: str | None, agent: str) -> None:
    """Show exactly what the next turn would send. With TEXT, also what it recalls, and why."""
    from mindpane.presentation import prompt_report

    store = open_store()
    turn = _new_turn(store, text, session, agent)
    tools = _mcp_tools(store, turn, send=False, is_typed=text != "-")
    turn.more_tools = lambda: tools
    built = turn.prompt()
    if global_option("json"):
        say_json(prompt_report.as_json(built))
        return
    for heading, body in prompt_report.sections(built):
        say(f"── {heading}\n{body}\n\n")
    for omission in built.left_out:
        note(f"left out: {omission}")
    note(f"In all, {prompt_report.summary(built)}.")


def _all_tools(store: Store) -> list[Tool]:
    from mindpane_agent.tools.own import own_tools

    return own_tools(store) + _mcp_tools(store)


@group()
def tools() -> None:
    """Which tools may run without asking."""


@tools.command("list")
def list_tools() -> None:
    """List the tools that a model is offered."""
    from mindpane_agent.tools.runner import Permissions

    store = open_store()
    allows = Permissions(store).allows
    rows = [
        {"name": t.name, "asks": not allows(t), "description": t.description}
        for t in _all_tools(store)
    ]
    show(rows, ((r["name"], "asks" if r["asks"] else "always", r["description"]) for r in rows))


@tools.command()
@click.argument("name")
def allow(name: str) -> None:
    """Mark a tool "always": it then runs unasked, in scheduled tasks too."""
    from mindpane_agent.tools.runner import Permissions

    store = open_store()
    tool = next((tool for tool in _all_tools(store) if tool.name == name), None)
    if tool is None:
        raise NotFoundError(f"there is no tool {name!r}", "See `mindpane tools list`.")
    Permissions(store).allow(tool)


@tools.command()
@click.argument("name")
def revoke(name: str) -> None:
    """Make a tool ask again."""
    from mindpane_agent.tools.runner import Permissions

    Permissions(open_store()).revoke(name)
