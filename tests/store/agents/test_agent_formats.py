"""What each agent's format says: tool calls, tokens, subagents, and the noise to leave out."""

import json
import random
import re
import sqlite3
import zipfile
from contextlib import closing
from dataclasses import astuple

import pytest

from mindpane_store import Usage
from mindpane_store.agents.registry import source_type
from mindpane_store.model.sessions import log
from support import agent_logs as logs
from support.agent_logs import append, blocks, kimi_event, pi_entry
from support.files import put
from support.indexing import found
from support.logs import call, gemini_log, gemini_message, worked

MAKE = {"command": "make lint"}
USED = {"type": "tool_use", "id": "c1", "name": "shell", "input": MAKE}
FAILED = {"type": "tool_result", "tool_use_id": "c1", "content": "boom", "is_error": True}


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "agent"


@pytest.fixture
def said(store, folder, warnings):
    def texts(kind, name="s"):
        store.sources.add(kind, folder)
        session = store.sessions.get(name)
        assert not (session.damaged or warnings or store.health())
        return [message.content for message in session.messages]

    return texts


def pi(folder):
    used = {"type": "toolCall", "id": "c1", "name": "shell", "arguments": MAKE}
    logs.pi(folder, "s", 1, [used], usage={"input": 7, "output": 3, "cacheRead": 2})
    logs.pi(folder, "s", 2, "boom", role="toolResult", toolCallId="c1", isError=True)


def qwen(folder):
    used = {"functionCall": {"id": "c1", "name": "shell", "args": MAKE}}
    counts = {"promptTokenCount": 9, "candidatesTokenCount": 3, "cachedContentTokenCount": 2}
    logs.qwen(folder, "s", 1, [{"text": "hm", "thought": True}, used], usageMetadata=counts)
    result = {"functionResponse": {"id": "c1", "response": {"error": "boom"}}}
    logs.qwen(folder, "s", 2, [result], type="tool_result")


def opencode(folder):
    state = {"status": "completed", "input": MAKE, "output": "boom", "metadata": {"exit": 2}}
    parts = [{"type": "step-start"}, {"type": "tool", "tool": "shell", "state": state}]
    tokens = {"input": 7, "output": 2, "reasoning": 1, "cache": {"read": 2}}
    logs.opencode(folder, "s", 1, parts, tokens=tokens)


def copilot(folder):
    request = {"toolCallId": "c1", "name": "shell", "arguments": MAKE}
    logs.copilot(folder, "s", 1, "", toolRequests=[request], outputTokens=3)
    logs.copilot(folder, "s", 2, "", "tool.execution_start", toolCallId="c1", toolName="shell")
    result = {"toolCallId": "c1", "success": False, "error": {"message": "boom"}}
    logs.copilot(folder, "s", 3, "", "tool.execution_complete", **result)
    usage = {"inputTokens": 9, "outputTokens": 3, "cacheReadTokens": 2}
    logs.copilot(folder, "s", 4, "", "session.shutdown", modelMetrics={"m": {"usage": usage}})


def droid(folder):
    logs.droid(folder, "s", 1, [USED])
    totals = {"inputTokens": 7, "outputTokens": 3, "cacheReadTokens": 2}
    put(logs.droid(folder, "s", 2, [FAILED]).with_suffix(".settings.json"), {"tokenUsage": totals})


def kimi(folder):
    append(
        folder / "sessions/wd_shop/s/agents/main/wire.jsonl",
        kimi_event("tool.call", toolCallId="c1", name="shell", args=MAKE),
        kimi_event("tool.result", toolCallId="c1", result={"output": "boom", "isError": True}),
        kimi_event("step.end", usage={"inputOther": 7, "output": 3, "inputCacheRead": 2}),
    )


def goose(folder):
    used = {"value": {"name": "shell", "arguments": MAKE}}
    logs.goose(folder, "s", 1, [{"type": "toolRequest", "id": "c1", "toolCall": used}])
    result = {"type": "toolResponse", "id": "c1", "toolResult": {"error": "boom"}}
    logs.goose(folder, "s", 2, [result], {"accumulated_input_tokens": 7})


def hermes(folder):
    used = {"id": "c1", "function": {"name": "shell", "arguments": json.dumps(MAKE)}}
    logs.hermes(folder, "s", 1, None, tool_calls=[used])
    result = {"output": "boom", "exit_code": 2}
    logs.hermes(folder, "s", 2, result, {"input_tokens": 7}, role="tool", tool_call_id="c1")


def crush(folder):
    used = {"id": "c1", "name": "shell", "input": json.dumps(MAKE)}
    logs.crush(folder, "s", 1, [{"type": "tool_call", "data": used}])
    result = {"tool_call_id": "c1", "content": "boom", "is_error": True}
    logs.crush(folder, "s", 2, [{"type": "tool_result", "data": result}], role="tool")


def zed(folder):
    results = {"c1": FAILED | {"content": {"Text": "boom"}}}
    used = USED | {"input": {"type": "json", "value": MAKE}}
    logs.zed(folder, "s", 1, [{"Thinking": {}}, {"ToolUse": used}], tool_results=results)


def cursor_editor(folder):
    used = {"name": "shell", "rawArgs": json.dumps(MAKE), "result": "boom", "status": "error"}
    logs.cursor_editor(folder, "s", 1, "", toolFormerData=used, tokenCount={"inputTokens": 7})


def cline(folder):
    logs.cline(folder, "s", 1, [USED])
    steps = [{"query": "make lint", "result": "", "error": "boom", "success": False}]
    logs.cline(folder, "s", 2, [FAILED | {"content": steps, "is_error": False}])


def task(folder):
    logs.task(folder, "s", 1, "<execute_command>\n<command>make lint</command>\n</execute_command>")
    result = "[execute_command for 'make lint'] Result:", "boom\nExit code: 2"
    path = logs.task(folder, "s", 2, [blocks(text)[0] for text in result])
    put(path.with_name("history_item.json"), {"tokensIn": 7})


def claude_web(folder):
    logs.claude_web(folder, "s", 1, [USED, FAILED])


@pytest.mark.parametrize(
    ("kind", "work", "usage"),
    [
        *((w.__name__, w, Usage(7, 3, 2)) for w in (pi, qwen, opencode, copilot, droid, kimi)),
        *(("goose", goose, Usage(7)), ("hermes", hermes, Usage(7)), ("roo", task, Usage(7))),
        *(("cursor", cursor_editor, Usage(7)), ("claude-web", claude_web, None)),
        *((work.__name__, work, None) for work in (crush, zed, cline)),
    ],
)
def test_a_failed_command_and_its_tokens(store, folder, said, kind, work, usage):
    getattr(logs, work.__name__)(folder, "s", 0, "walrus")
    work(folder)
    assert said(kind) == ["walrus", ""]
    reply = store.sessions.get("s").messages[1]
    ((_, arguments, result, failed, _, denied_by),) = map(astuple, reply.tool_calls)
    assert (json.loads(arguments), result[:4], failed, reply.usage) == (MAKE, "boom", True, usage)
    assert not denied_by
    assert found(store, 'command:"make lint"') == ["s"]


SUBAGENTS = {
    "opencode": lambda f: logs.opencode(f, "child", 0, "narwhal", {"parent_id": "s"}),
    "qwen": lambda f: logs.qwen(
        f, "child", 0, "narwhal", "subagents/s", sessionId="s", isSidechain=True
    ),
    "cursor": lambda f: logs.cursor(f, "child", 0, "narwhal", within="s/subagents"),
    "kimi": lambda f: logs.kimi(f, "s", 0, "narwhal", "agent-0"),
    "goose": lambda f: logs.goose(f, "child", 0, "narwhal", {"parent_session_id": "s"}),
    "hermes": lambda f: logs.hermes(f, "child", 0, "narwhal", {"parent_session_id": "s"}),
    "crush": lambda f: logs.crush(f, "m1$$c1", 0, "narwhal", {"parent_session_id": "s"}),
    "zed": lambda f: logs.zed(f, "child", 0, "narwhal", parent="s"),
    "cline": lambda f: put(
        f / "sessions/s/child.messages.json", {"messages": [{"role": "user", "content": "narwhal"}]}
    ),
    "roo": lambda f: put(
        logs.task(f, "child", 0, "narwhal").with_name("history_item.json"), {"parentTaskId": "s"}
    ),
    "openclaw": lambda f: logs.openclaw_database(
        f, "child", 0, "narwhal", "agent:main:subagent:1", "agent:main:main"
    ),
}


@pytest.mark.parametrize("kind", SUBAGENTS)
def test_a_subagents_run_is_under_its_parent(store, folder, kind):
    write = logs.openclaw_database if kind == "openclaw" else getattr(logs, kind, logs.task)
    write(folder, "s", 0, "walrus")
    SUBAGENTS[kind](folder)
    store.sources.add(kind, folder)
    assert [row.id for row in store.sessions.list()] == ["s"]
    (child,) = found(store, "narwhal")
    assert store.sessions.of_a_source(child).parent == "s"


def test_a_gemini_subagents_run_is_under_its_parent(store, home):
    chats = gemini_log(home, "s", gemini_message("m1", "user", "walrus")).parent
    append(chats / "s/child.jsonl", {"sessionId": "child"}, gemini_message("m1", "user", "orca"))
    store.sources.add("gemini")
    assert [row.id for row in store.sessions.list()] == ["s"]
    assert store.sessions.of_a_source("child").parent == "s"


@pytest.mark.parametrize("kind", ["pi", "kimi"])
def test_after_any_rewinds_a_cursor_gives_the_last_branch(folder, monkeypatch, kind):
    monkeypatch.setattr(log, "_WORTH_A_CURSOR", 0)
    chance, source = random.Random(3), source_type(kind)(folder, print)
    path, branch = getattr(logs, kind)(folder, "s", 0, "text 0"), [0]
    cursor, messages = None, []
    for n in range(2, 120, 2):
        undone = chance.choice([0, 0, 0, 1, 2])
        del branch[max(0, len(branch) - undone) :]
        if kind == "pi":
            entry = pi_entry(n, f"text {n}") | {"parentId": f"e{branch[-1]}" if branch else None}
            append(path, entry)
        else:
            append(path, *[{"type": "context.undo", "count": undone}] * bool(undone))
            logs.kimi(folder, "s", n, f"text {n}")
        branch.append(n)
        if chance.random() < 0.7:
            transcript = source.read(str(path), json.loads(json.dumps(cursor)))
            messages[transcript.start :] = transcript.messages
            cursor = transcript.cursor
            assert [message.content for message in messages] == [f"text {n}" for n in branch]


def test_opencode_leaves_out_injected_text_compaction_and_what_was_undone(folder, said):
    logs.opencode(folder, "s", 0, [*blocks("walrus"), blocks("file text")[0] | {"synthetic": True}])
    logs.opencode(folder, "s", 1, "A summary", summary=True)
    logs.opencode(folder, "s", 2, "undone", {"revert": {"messageID": "s-00002"}})
    assert said("opencode") == ["walrus"]


def test_a_row_that_changes_in_place_is_indexed_again(store, folder):
    for n, text in enumerate(("walrus", "seal", "orca", "otter")):
        path = logs.opencode(folder, "s", n, text)
    store.sources.add("opencode", folder)
    assert found(store, "walrus") == ["s"]
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE part SET data = replace(data, 'walrus', 'dugong')")
        database.execute("UPDATE session SET time_updated = time_updated + 1")
    assert (found(store, "walrus"), found(store, "dugong otter")) == ([], ["s"])


def test_hermes_leaves_out_rewound_rows_and_summaries_but_not_compacted_rows(folder, said):
    logs.hermes(folder, "s", 0, "early", active=0, compacted=1)
    logs.hermes(folder, "s", 1, "rewound", active=0)
    logs.hermes(folder, "s", 2, "[CONTEXT COMPACTION] A summary")
    logs.hermes(folder, "s", 3, "late")
    assert said("hermes") == ["early", "late"]


def test_a_task_has_the_users_replies_and_its_result_as_words(folder, said):
    logs.task(folder, "s", 0, "walrus")
    done = "<attempt_completion>\n<result>\nFixed.\n</result>\n</attempt_completion>"
    logs.task(folder, "s", 1, f"<thinking>hm</thinking>\n{done}")
    feedback = "The user has provided feedback.\n<feedback>\nNot yet\n</feedback>"
    logs.task(folder, "s", 2, [*blocks("[attempt_completion] Result:"), *blocks(feedback)])
    assert said("cline") == ["walrus", "Fixed.", "Not yet"]


def test_cursor_finds_the_project_behind_a_slug(store, folder, tmp_path):
    (project := tmp_path / "my-shop" / "web_app").mkdir(parents=True)
    (tmp_path / "my").mkdir()
    logs.cursor(folder, "s", 0, "walrus", re.sub(r"[^A-Za-z0-9]+", "-", str(project)).strip("-"))
    store.sources.add("cursor", folder)
    assert store.sessions.list()[0].project == str(project)


def test_aider_has_many_sessions_in_one_file(store, folder):
    first = (
        "# aider chat started at 2026-03-01 10:00:00\n\n> Main model: gpt-5 with diff format  \n"
        "\n#### Fix the  \n#### heading  \n\nHere:\n```\n#### Title\n> quote\n```\n\n"
        "> Tokens: 1.5k sent, 20 received.  \n> Applied edit to docs/a.md  \n\n"
        "# aider chat started at 2026-03-01 11:00:00\n\n> Aider v1  \n"
    )
    path = put(folder / ".aider.chat.history.md", first)
    store.sources.add("aider", folder)
    (row,) = store.sessions.list()
    prompt, reply = store.sessions.get(row.id).messages
    assert (prompt.content, row.model, row.project) == ("Fix the\nheading", "gpt-5", str(folder))
    assert (reply.content, reply.usage) == ("Here:\n```\n#### Title\n> quote\n```", Usage(1500, 20))
    put(path, f"{first}\n#### walrus  \n")
    assert (len(store.sessions.list()), found(store, "file:docs/a.md")) == (2, [row.id])


def test_an_export_is_read_from_its_zip_along_its_last_branch(store, folder, tmp_path, warnings):
    logs.chatgpt(folder, "s", 0, "walrus")
    logs.chatgpt(folder, "s", 1, "first try")
    logs.chatgpt(
        folder, "s", 2, "Be brief", "n0", metadata={"is_visually_hidden_from_conversation": 1}
    )
    path = logs.chatgpt(folder, "s", 3, "second try\ue200cite\ue202turn0\ue201")
    with zipfile.ZipFile(export := tmp_path / "export.zip", "w") as archive:
        archive.write(path, "conversations.json")
    for named in (export, path):
        store.sources.add("chatgpt", named)
    store.sources.add("claude-web", export)
    assert [row.id for row in store.sessions.list()] == ["s"]
    assert [m.content for m in store.sessions.get("s").messages] == ["walrus", "second try"]
    assert "not an export of Claude on the web" in warnings[-1]
    export.write_bytes(export.read_bytes()[:50])
    assert "cannot be unpacked" in store.health()[0].problem


def test_claude_on_the_web_shows_the_edited_prompt(folder, said):
    root = "00000000-0000-4000-8000-000000000000"
    for n, (text, parent) in enumerate([("a", root), ("b", "m0"), ("c", root), ("d", "m2")]):
        logs.claude_web(folder, "s", n, text, parent_message_uuid=parent)
    assert said("claude-web") == ["c", "d"]


SAMPLES = {
    "layouts": {"aider": 1, "cline/modern": 1, "cline/legacy": 1, "copilot": 1, "cursor": 1}
    | {"goose": 2, "hermes": 2, "kimi": 1, "openclaw": 1, "opencode": 1, "pi": 1, "qwen": 1}
    | {"roo": 1, "zed": 2},
    "public": {"copilot": 3, "cursor": 4, "droid": 6, "hermes": 3, "openclaw": 3, "pi": 1}
    | {"opencode/storage_v2": 2, "opencode/storage_legacy": 1},
}
DATABASES = {"goose": "sessions.db", "hermes": "state.db", "zed": "threads.db"}


@pytest.mark.parametrize("group", SAMPLES)
def test_other_projects_samples(sample, tmp_path, group):
    sample(group)
    root = tmp_path / ("public" if group == "public" else "data")
    for script in root.rglob("*.sql"):
        path = script.with_name(DATABASES.get(script.stem, "opencode.db"))
        with closing(sqlite3.connect(path)) as database:
            database.executescript(script.read_text())
    for name, count in SAMPLES[group].items():
        source = source_type(name.partition("/")[0])(root / name, pytest.fail)
        read = [(t, list(t.messages)) for t in map(source.read, source.changes({}))]
        assert all(messages and not transcript.problems for transcript, messages in read), name
        assert sum(not transcript.parent for transcript, _ in read) == count, name


def test_records_that_lack_a_line_end_between_them_are_both_read(folder, said):
    logs.qwen(folder, "s", 0, "a}{b")
    path = logs.qwen(folder, "s", 1, "c")
    put(path, path.read_text().replace("}\n{", "}{"))
    assert said("qwen") == ["a}{b", "c"]


def test_cursors_last_bubble_may_grow_in_place(store, folder):
    path = logs.cursor_editor(folder, "s", 0, "walrus")
    store.sources.add("cursor", path)
    assert found(store, "walrus") == ["s"]
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE cursorDiskKV SET value = replace(value, 'rus', 'rus orca')")
        database.execute("INSERT INTO cursorDiskKV VALUES ('composerData:draft', '{}')")
    assert found(store, "orca") == [row.id for row in store.sessions.list()] == ["s"]


def test_openclaws_schema_may_use_functions_that_our_sqlite_lacks(folder, said):
    with closing(sqlite3.connect(logs.openclaw_database(folder, "s", 0, "walrus"))) as database:
        database.executescript("""PRAGMA writable_schema = ON;
            UPDATE sqlite_master SET sql = replace(sql, '_zstd', '_zstd CHECK (new(1))')""")
    assert said("openclaw") == ["walrus"]


@pytest.mark.parametrize(
    ("arguments", "query"),
    [
        ({"target_file": "src/a.py"}, "file:a.py"),
        ({"files": [{"path": "src/a.py"}]}, "file:src/a.py"),
        ({"patchText": "*** Begin Patch\n*** Update File: a.py\n"}, "file:a.py"),
        ({"commands": ["git status", "make"]}, 'command:"git status"'),
        ({"command": "cat a.py", "cd": "web"}, "file:web/a.py"),
        ({"command": "view", "path": "a.py"}, "file:a.py"),
    ],
)
def test_each_agents_names_for_arguments_are_indexed(store, arguments, query):
    worked(store.data_dir, "s", call("tool", **arguments))
    assert (found(store, query), found(store, "command:view")) == (["s"], [])
