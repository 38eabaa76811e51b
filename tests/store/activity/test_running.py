"""Which sessions run, and in what state, with real processes in the agents' places."""

import json
import os
from datetime import UTC, datetime, timedelta

import pytest

from mindpane_store import Store
from support.files import put
from support.logs import (
    claude_line,
    claude_log,
    codex_item,
    codex_log,
    codex_message,
    gemini_log,
    gemini_message,
    lines,
)
from support.running import claude_record, program
from support.waiting import wait_until


def states(store):
    return [(row.id, row.state, row.waiting_for) for row in store.sessions.list(running=True)]


def append(log, *records):
    with log.open("a") as file:
        file.write(lines(*records))


def ago(seconds):
    return (datetime.now(UTC) - timedelta(seconds=seconds)).isoformat()


def test_claude_codes_record_gives_the_state_and_waiting_ones_lead(store, home, cli):
    for name in ("a", "b", "done"):
        claude_log(home, name, "Hello", timestamp=ago(0) if name == "done" else ago(9000))
    store.sources.add("claude")
    with program("claude", home) as one, program("claude", home) as two:
        claude_record(home, one, "a", "busy")
        record = claude_record(home, two, "b", "waiting", waitingFor="permission prompt")
        wanted = [("b", "waiting", "permission prompt"), ("a", "working", None)]
        assert states(store) == wanted
        rows = json.loads(cli("sessions", "list", "--json").stdout)
        listed = {(row["id"], row["state"], row["waiting_for"]) for row in rows}
        assert listed == {*wanted, ("done", None, None)}
        assert "(waiting: permission prompt)" in cli("sessions", "list", "--running").stdout
        assert json.loads(cli("sessions", "show", "a", "--json").stdout)["state"] == "working"
        record.write_text('{"pid": ')
        assert states(store) == wanted
        two.kill()
        os.waitid(os.P_PID, two.pid, os.WEXITED | os.WNOWAIT)
        assert states(store) == wanted[1:]
    assert states(store) == [] and not store.sessions.get("a").live


@pytest.mark.parametrize(
    "fields", [{"procStart": "1"}, {"procStart": None}, {"pid": None}, {"pid": -1}, {"pid": "x"}]
)
def test_a_record_that_another_process_left_is_not_running(store, home, fields):
    claude_log(home, "a", "Hello")
    store.sources.add("claude")
    with program("claude", home) as process:
        os.utime(claude_record(home, process, "a", "busy", **fields), (1e9, 1e9))
        assert states(store) == []


def test_the_context_share_is_that_of_the_last_request(store, home):
    log = claude_log(home, "a", "Hello")
    for n, tokens in enumerate((150_000, 49_000), 1):
        reply = claude_line(f"u{n}", f"u{n - 1}", "assistant", "Hi", reply=f"r{n}")
        usage = {"input_tokens": 900, "cache_read_input_tokens": tokens, "output_tokens": 100}
        reply["message"] |= {"model": "claude-haiku-4-5", "usage": usage}
        append(log, reply)
    store.sources.add("claude")
    with program("claude", home) as process:
        claude_record(home, process, "a", "idle")
        assert [store.running.context_share(run) for run in store.running.sessions()] == [0.25]


def test_codex_waits_while_a_command_that_it_called_has_not_begun(store, home):
    def event(kind):
        return {"type": "event_msg", "payload": {"type": kind}}

    log = codex_log(home, "x", codex_message("user", "Hello"), event("task_started"))
    store.sources.add("codex")
    assert states(store) == []
    with program("codex", home, log) as process:
        assert states(store) == [("x", "working", None)]
        call = codex_item("function_call", name="exec_command", call_id="1", arguments="{}")
        append(log, call | {"timestamp": ago(5)})
        assert states(store) == [("x", "waiting", "permission prompt")]
        process.stdin.write(b"echo; read approved\n")
        process.stdout.readline()
        assert states(store) == [("x", "working", None)]
        call = codex_item("function_call", name="feed", namespace="mcp__zoo", call_id="1")
        append(log, call | {"timestamp": ago(5)})
        assert states(store) == [("x", "working", None)]
        assert store.sessions.get("x").as_json()["may_be_waiting"]  # No terminal could tell.
        append(log, event("task_complete"))
        assert states(store) == [("x", "idle", None)]
    assert states(store) == []


def test_another_agent_is_paired_with_its_log_only_when_there_is_no_doubt(store, home, tmp_path):
    (folder := tmp_path / "blog").mkdir()
    put(home / ".gemini/tmp/blog/.project_root", str(folder))
    gemini_log(home, "old", gemini_message("1", "user", "Long ago"))
    store.sources.add("gemini")
    with program("gemini", home, cwd=folder):
        assert states(store) == []
        log = gemini_log(home, "g", gemini_message("1", "user", "Hello", timestamp=ago(-1)))
        assert states(store) == [("g", "working", None)]
        append(log, gemini_message("2", "gemini", "Hi", timestamp=ago(-1)))
        assert states(store) == [("g", "idle", None)]
        write = {"name": "write_file", "args": {"file_path": "a.txt", "content": "x"}}
        append(log, gemini_message("3", "gemini", "", timestamp=ago(0), toolCalls=[write]))
        wait_until(lambda: states(store) == [("g", "waiting", "permission prompt")])
        with program("gemini", home, cwd=folder):
            wait_until(lambda: states(store) == [])


def test_what_runs_in_a_folder_is_known_without_adding_a_source(home, tmp_path):
    (inner := tmp_path / "shop/src").mkdir(parents=True)
    with program("claude", home) as claude, program("gemini", home, cwd=inner) as gemini:
        claude_record(home, claude, "a", "idle", cwd=str(inner))
        running = Store().running
        found = {(p.kind, p.pid, p.session_id) for p in running.in_folder(inner.parent)}
        assert found == {("claude", claude.pid, "a"), ("gemini", gemini.pid, None)}
        assert running.in_folder(tmp_path / "sh") == []
