"""Search finds what was done: commands, files and the ends of tool output."""

import json

import pytest

from mindpane_store.activity.search import documents
from support import agent_logs
from support.files import put
from support.indexing import found, ranked, settle
from support.logs import (
    call,
    chat,
    claude_line,
    codex_item,
    codex_log,
    gemini_log,
    gemini_message,
    lines,
    worked,
)

KEY = "sk-ant-Zq8walrusT0ken1234567890"
PATCH = "*** Begin Patch\n*** Update File: src/billing.py\n@@\n-old.py\n+new.py\n*** End Patch"


def claude_call(number, name, result, **arguments):
    use = {"type": "tool_use", "id": f"t{number}", "name": name, "input": arguments}
    answer = {"type": "tool_result", "tool_use_id": f"t{number}", "content": result}
    return (
        claude_line(f"a{number}", f"r{number - 1}", "assistant", [use], f"m{number}"),
        claude_line(f"r{number}", f"a{number}", "user", [answer]),
    )


def claude_work(home, name, *records):
    first = claude_line("r0", None, "user", "Go on")
    return put(home / ".claude/projects/-srv-shop" / f"{name}.jsonl", lines(first, *records))


@pytest.fixture
def agents(store, home):
    def codex(name, tool, **arguments):
        item = codex_item("function_call", name=tool, call_id="c", arguments=json.dumps(arguments))
        output = json.dumps({"output": "Traceback\nZeroDivisionError", "metadata": {}})
        codex_log(home, name, item, codex_item("function_call_output", call_id="c", output=output))

    claude_work(home, "edit", *claude_call(1, "Edit", "ok", file_path="/srv/shop/src/billing.py"))
    claude_work(home, "push", *claude_call(1, "Bash", "ok", command="git push --force"))
    codex_log(home, "patch", codex_item("custom_tool_call", name="apply_patch", input=PATCH))
    codex("sed", "exec_command", cmd="sed -n '1,9p' src/billing.py", workdir="/srv/web")
    codex("shell", "shell", command=["bash", "-lc", "git stash && make push"])
    read = {"name": "read_file", "args": {"absolute_path": "C:\\blog\\lib\\billing.py"}}
    gemini_log(home, "read", gemini_message("m", "gemini", "Looking", toolCalls=[read]))
    worked(store.data_dir, "ours", call("mcp__files__write", path="src/rebilling.py"))
    chat(store.data_dir, "talk", "Is src/billing.py safe to git push?")
    for kind in ("claude", "codex", "gemini"):
        store.sources.add(kind)
    return store


@pytest.mark.parametrize(
    ("text", "sessions"),
    [
        ("file:src/billing.py", "edit patch sed"),
        ("file:./billing.py", "edit patch read sed"),
        ("file:/srv/api/src/billing.py", "patch"),
        ("file:web/src/billing.py", "sed"),
        ("file:illing.py", ""),
        ("file:src", ""),
        ("file:new.py", ""),
        ("file:billing.py source:claude", "edit"),
        ("file:billing.py looking", "read"),
        ("command:push", "push shell"),
        ('command:"git push"', "push"),
        ("command:ZeroDivisionError", ""),
        ("tool:bash", "push"),
        ("tool:write", "ours"),
        ("tool:mcp__files__write", "ours"),
        ("tool:edit command:git", ""),
        ("ZeroDivisionError", "sed shell"),
        ("division stash", "shell"),
        ("stash narwhal", ""),
    ],
)
def test_the_work_of_each_agent_is_found(agents, text, sessions):
    assert found(agents, text) == sessions.split()


def test_a_filter_alone_lists_the_newest_first_at_the_call(store):
    for name, time in ("b", 2e9), ("c", 1e9), ("a", 3e9):
        calls = call("Bash", command="ls"), call("Read", file_path="/x/app.py")
        worked(store.data_dir, name, *calls, updated_at=time)
    hits = store.search.query("file:app.py")
    assert [(h.id, h.position, h.snippet) for h in hits] == [(n, 1, "/x/app.py") for n in "abc"]


def test_work_ranks_below_what_was_said(store):
    worked(store.data_dir, "done", call("Bash", "walrus " * 9, command="walrus"))
    chat(store.data_dir, "said", "Hello", "Of many things, a walrus " + "and so on " * 99)
    assert ranked(store, "walrus") == ["said", "done"]


def test_a_pasted_error_finds_the_end_of_a_long_output(store):
    error = "KeyError: 'customer_id' in load_rows"
    output = "\n".join(["first line", *["dots"] * 999, "narwhal", *["dots"] * 999, error])
    worked(store.data_dir, "met", call("Bash", output, command="pytest"), ask="Load the rows")
    (hit,) = store.search.query(error)
    assert (hit.id, hit.position, error in hit.snippet) == ("met", 1, True)
    assert hit.highlights
    assert (found(store, "first line"), found(store, "narwhal")) == (["met"], [])


def test_a_word_inside_a_secret_matches_no_work_for_a_model(store):
    body = "\n".join(["QUJDwalrusREVG/walrus"] * 200)
    pem = f"-----BEGIN RSA PRIVATE KEY-----\n{body}\n-----END RSA PRIVATE KEY-----\nsaved"
    command = f"curl -H 'x: {KEY}' https://x.test password=hunter22/walrus.key"
    calls = call("Bash", f"key {KEY}", command=command), call("Read", pem)
    worked(store.data_dir, "s", *calls, project=str(store.project_dir))
    for text in ("Zq8walrus", "command:Zq8walrusT0ken1234567890", "file:walrus.key", "QUJDwalrus"):
        assert store.search.query(text, shared_only=True) == []
    assert found(store, "file:walrus.key") == found(store, "Zq8walrus") == ["s"]
    for text in ("command:curl", "curl", "saved"):
        (hit,) = store.search.query(text, shared_only=True)
        assert "walrus" not in hit.snippet


def test_work_and_times_outlast_a_grown_log_and_a_purge(store, home):
    filler = "lorem " * (documents.CHUNK // 8)
    said = [claude_line(f"s{n}", f"s{n - 1}" if n else None, "user", filler) for n in range(4)]
    steps = claude_line("r0", "s3", "user", "Go"), *claude_call(1, "Bash", "", command="walrus")
    more = [*claude_call(2, "Bash", "", command="ls"), *claude_call(3, "Bash", "", command="pwd")]
    log = put(home / ".claude/projects/-srv-shop/c.jsonl", lines(*said, *steps, *more))
    store.sources.add("claude")
    chat(store.data_dir, "doomed", "Hello")
    settle(store)
    (before,) = store.search.recall("walrus")
    with log.open("a") as file:
        file.write(lines(*claude_call(4, "Bash", "", command="narwhal")))
    assert found(store, "command:narwhal command:walrus") == ["c"]
    store.sessions.delete("doomed")
    store.search.purge()
    (after,) = store.search.recall("walrus")
    assert after[:8] == before[:8]
    assert after.text.endswith("user: Go\n[Bash] walrus")


@pytest.mark.parametrize("arguments", ["", "{", "[1]", '{"command": [1, null], "path": {}}'])
def test_odd_arguments_stop_nothing(store, arguments):
    worked(store.data_dir, "s", {"name": "odd", "arguments": arguments, "result": "walrus \ud83d"})
    assert found(store, "walrus tool:odd") == ["s"]


def test_calls_count_for_their_server_however_the_agent_wraps_them(store, home):
    item = codex_item("function_call", name="find", namespace="mcp__wiki", arguments="{}")
    codex_log(home, "named", item)
    wrapped = {"name": "tool_call", "args": {"name": "mcp__wiki__find", "arguments": {}}}
    agent_logs.qwen(home / ".qwen", "s", 1, [{"functionCall": wrapped}])
    for kind in ("codex", "qwen"):
        store.sources.add(kind)
    assert store.search.server_calls({"wiki": []}) == {("wiki", "codex"): 1, ("wiki", "qwen"): 1}
