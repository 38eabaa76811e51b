"""What each real agent logs is listed, shown and found, and its resume command reopens it."""

import json
import os

import pytest

from agents.harness import SETUPS
from support.indexing import found

pytestmark = pytest.mark.agents
PROMPT, ANSWER = "Why does the walrus export fail?", "The narwhal table is missing."


@pytest.mark.parametrize("kind", SETUPS)
def test_a_conversation_is_listed_shown_found_and_resumed(start, kind, store, cli):
    agent = start(kind)

    def answer(*words):
        return json.loads(cli(*words, "--json").stdout)

    agent.ask("An unrelated question about otters", "Otters are fine.")
    agent.ask(PROMPT, agent.shell("echo beluga$((6 * 7)); exit 3"), ANSWER)
    assert [source["kind"] for source in answer("sources", "add", "--all")] == [agent.kind]

    assert len(answer("sessions", "list")) == 2
    (hit,) = answer("search", "narwhal")
    assert found(store, "beluga42") == found(store, "command:exit") == [hit["id"]]
    shown = cli("sessions", "show", hit["id"]).stdout
    assert PROMPT in shown and ANSWER in shown

    row, messages = store.sessions.of_a_source(hit["id"]), store.sessions.get(hit["id"]).messages
    assert (row.source, row.project, row.damaged) == (agent.kind, str(agent.project), False)
    # `opencode run` puts quotes round a prompt before it sends it.
    assert [m.content.strip('"') for m in messages if m.role != "assistant"] == [PROMPT]
    assert messages[-1].content == ANSWER
    (call,) = (call for message in messages for call in message.tool_calls)
    assert "beluga42" in call.result
    assert all(message.timestamp for message in messages)
    assert row.model and any(m.usage and m.usage.output_tokens for m in messages)
    (status,) = store.sources.status()
    assert (status.unknown_records, status.problems) == (0, [])

    agent.ask("A later question about seals", "Seals are fine.")
    command = store.sources.resume_command(row)
    program, *words = command.arguments
    how = {"cwd": command.folder, "env": command.environment}
    asked = agent.resume([os.path.basename(program), *words], "And now?", "Add a dugong.", **how)
    assert ANSWER in asked[0].text and "Seals are fine" not in asked[0].text
    assert found(store, "narwhal dugong") == [hit["id"]]
    assert len(store.sessions.list()) == 3


def test_copilots_own_name_for_a_session_is_its_title(start, store):
    start("copilot").ask(PROMPT, arguments=["--name", "Export: it's slow"])
    store.sources.add("copilot")
    assert [row.title for row in store.sessions.list()] == ["Export: it's slow"]
