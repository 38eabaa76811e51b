"""A real model. A tiny one garbles facts, so these check shapes only."""

import json

import pytest

pytestmark = pytest.mark.live


def test_a_chat_is_held_and_resumed(cli, store):
    first = json.loads(cli("ask", "Say hello in one word.", "--json").stdout)
    second = json.loads(
        cli(
            "ask", "Now say goodbye in one word.", "--session", first["session_id"][:8], "--json"
        ).stdout
    )
    assert second["session_id"] == first["session_id"]
    messages = store.sessions.get(first["session_id"]).messages
    assert [m.role for m in messages if not m.tool_calls] == ["user", "assistant"] * 2
    assert messages[-1].content.strip()
    assert second["reply"].endswith(messages[-1].content)


def test_a_tool_is_called_and_its_result_saved(cli, store):
    store.notes.topic("dogs").write("Dogs bark at night.\n")
    calls = []
    for _ in range(5):  # Sampling is random, and a small model does not always take the hint.
        asked = json.loads(
            cli("ask", "Search my notes for dogs. Use the search tool.", "--json").stdout
        )
        messages = store.sessions.get(asked["session_id"]).messages
        if calls := [c for m in messages for c in m.tool_calls if c.name == "search"]:
            break
    assert calls
    assert isinstance(json.loads(calls[0].result), list)
