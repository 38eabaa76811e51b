"""Real agents edit a prompt, fork, compact and resume, and the conversation reads as it was."""

import json
import os
import subprocess
from contextlib import contextmanager

import pytest

from agents import model
from agents.test_usage import CARRY_ON, FORK
from mindpane_store.agents.claude.sessions import ClaudeSource
from mindpane_store.agents.codex.sessions import CodexSource
from mindpane_store.agents.registry import find
from support.accounting import account_for_folder
from support.files import put

pytestmark = pytest.mark.agents
LONG_ANSWER = " ".join(map(str, range(1500)))  # Longer than its summary, and with no loop.
ACCOUNTED = {"claude": ClaudeSource, "codex": CodexSource}


def messages(store, session_id=None):
    (row,) = [row for row in store.sessions.list() if session_id in (None, row.id)]
    return store.sessions.get(row.id).messages


def prompts(said):
    """`opencode run` puts quotes round a prompt. A command such as /compact is no prompt."""
    return [m.content.strip('"') for m in said if m.role == "user" and m.content[:1] != "/"]


def carry_on(agent, prompt, *replies, **how):
    return agent.ask(prompt, *replies, arguments=CARRY_ON.get(agent.kind, ["--continue"]), **how)


def check_all_is_read(agent, store):
    (status,) = store.sources.status()
    assert (status.unknown_records, status.problems) == (0, [])
    if source := ACCOUNTED.get(agent.kind):
        found = account_for_folder(source(agent.home / f".{agent.kind}", pytest.fail), agent.kind)
        assert found[0]["shown"] and found[1] == []


@contextmanager
def serving(agent, *arguments):
    """Yield a function that sends a JSON line to the agent, and reads on to a line with a text."""
    with subprocess.Popen(
        ["timeout", "60", agent.kind, *arguments],
        cwd=agent.project,
        env=os.environ | agent.variables,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as server:

        def send(request, until):
            print(json.dumps(request), file=server.stdin, flush=True)
            read = []
            for line in server.stdout:
                read.append(line)
                if until in line:
                    return json.loads(line)
            pytest.fail("".join(read))

        yield send


@contextmanager
def codex_thread(agent, thread):
    """Open a thread in Codex's server, which its terminal uses to edit and to compact."""
    agent.skip_first_questions()
    with serving(agent, "app-server") as send:

        def call(method, until=None, **params):
            request = {"id": method, "method": method, "params": {"threadId": thread} | params}
            answer = send(request, until or f'"id":"{method}"')
            assert "error" not in answer
            return answer.get("result")

        client = {"name": "test", "version": "1"}
        call("initialize", clientInfo=client, capabilities={"experimentalApi": True})
        call("thread/resume")
        yield call


def compact(agent, store):
    if agent.kind == "codex":
        with codex_thread(agent, store.sessions.list()[0].id) as call:
            call("thread/compact/start", until="turn/completed")
    elif agent.kind == "pi":
        agent.configure(".pi/agent/settings.json", {"compaction": {"keepRecentTokens": 1}})
        with serving(agent, "--model", "scripted/gpt-4.1", "--continue", "--mode", "rpc") as send:
            assert send({"type": "compact"}, '"command":"compact"')["success"]
    elif agent.kind == "gemini":  # It compresses before the next prompt.
        agent.configure(".gemini/settings.json", {"model": {"compressionThreshold": 0.0001}})
    else:
        words = ["--auth-type", "openai"] if agent.kind == "qwen" else []
        agent.run(*words, "--continue", "-p", "/compress" if words else "/compact")


@pytest.mark.parametrize("kind", ["claude", "codex", "copilot", "gemini", "pi", "qwen"])
def test_a_compaction_is_marked_and_loses_and_repeats_nothing(start, kind, store, monkeypatch):
    def whole(request, *rest, **usage):
        """Gemini asks for its summary with no stream."""
        stream = model.PROTOCOLS[":streamGenerateContent"](request, *rest, **usage)[1]
        return "application/json", stream.strip().removeprefix("data:")

    monkeypatch.setitem(model.PROTOCOLS, ":generateContent", whole)
    agent = start(kind)
    agent.ask("Ask aardvark", agent.shell("echo one"), LONG_ANSWER)
    carry_on(agent, "Ask badger", "Two.")
    store.sources.add(kind)
    compact(agent, store)
    carry_on(agent, "Ask dingo", "Three.")
    said = messages(store)
    assert prompts(said) == ["Ask aardvark", "Ask badger", "Ask dingo"]
    (place,) = (n for n, message in enumerate(said) if message.after_compaction)
    assert prompts(said[place:]) == ["Ask dingo"]
    replies = [m.content for m in said if m.role == "assistant" and m.content]
    assert [text for text in replies if text != "One moment."] == [LONG_ANSWER, "Two.", "Three."]
    check_all_is_read(agent, store)


@pytest.mark.parametrize("kind", FORK)
def test_a_fork_starts_with_its_parents_messages(start, kind, store):
    agent = start(kind)
    agent.ask("Ask aardvark", "One.")
    store.sources.add(kind)
    (parent,) = store.sessions.list()
    agent.ask("Ask badger", arguments=[word.replace("ID", parent.id) for word in FORK[kind]])
    (fork,) = (row for row in store.sessions.list() if row.id != parent.id)
    assert prompts(messages(store, fork.id)) == ["Ask aardvark", "Ask badger"]
    assert prompts(messages(store, parent.id)) == ["Ask aardvark"]
    check_all_is_read(agent, store)


def take_back_the_last_prompt(agent, row):
    """Return the arguments that go on from before the last prompt."""
    if agent.kind == "codex":
        with codex_thread(agent, row.id) as call:
            newest = call("thread/turns/list", sortDirection="desc")["data"][0]
            call("thread/revert", beforeTurnId=newest["id"])
        return ["resume", row.id]
    with open(row.path) as log:
        replies = [r["uuid"] for r in map(json.loads, log) if r["type"] == "assistant"]
    return ["--resume", row.id, "--resume-session-at", replies[-2]]


@pytest.mark.parametrize("kind", ["claude", "codex"])
def test_an_edited_prompt_replaces_the_first_try(start, kind, store):
    agent = start(kind)
    agent.ask("Ask aardvark", "One.")
    store.sources.add(kind)
    kept = ["Ask aardvark"]
    for prompt in ("Ask dingo", "Ask emu"):  # The second edit builds on the first one's file.
        carry_on(agent, "Mistaken badger", "Wrong.")
        arguments = take_back_the_last_prompt(agent, store.sessions.list()[0])
        assert "badger" not in agent.ask(prompt, "Right.", arguments=arguments)[0].text
        kept.append(prompt)
        assert prompts(messages(store)) == kept
    (status,) = store.sources.status()
    assert (status.unknown_records, status.problems) == (0, [])


def test_a_call_that_a_hook_blocks_is_not_a_plain_failure(start, store):
    agent = start("claude")
    hook = {"type": "command", "command": "! grep -q walrus || { echo No >&2; exit 2; }"}
    agent.configure(".claude/settings.json", {"hooks": {"PreToolUse": [{"hooks": [hook]}]}})
    agent.ask("Try both", agent.shell("echo walrus"), agent.shell("exit 3"), "Done.")
    store.sources.add("claude")
    calls = [call for message in messages(store) for call in message.tool_calls]
    assert [(call.failed, call.denied_by) for call in calls] == [(True, "hook"), (True, "")]
    check_all_is_read(agent, store)


@pytest.mark.parametrize("kind", ["claude", "gemini", "pi", "qwen"])
def test_an_attached_hand_over_gives_its_goal_as_the_title(start, kind, store):
    agent = start(kind)
    file = put(agent.project / "hand-over.md", "# Handover\n\n## Goal\n> Feed the zebra\n")
    *before, prompt = (word.format(file=file, folder=file.parent) for word in find(kind).start)
    agent.ask(prompt, arguments=[word for word in before if word.startswith("@")])
    store.sources.add(kind)
    assert [row.title for row in store.sessions.list()] == ["Feed the zebra"]
