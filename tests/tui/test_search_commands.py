import json
import subprocess
import sys

import pytest

from support.logs import chat, claude_log

REPORT_MODULES = """
import runpy, sys
try:
    runpy.run_module("mindpane", run_name="__main__")
finally:
    print(*sys.modules, file=sys.stderr)
"""


@pytest.mark.parametrize(
    "command", ["search walrus", "search walrus --offset 0", "sessions list", "recall walruses"]
)
def test_the_quick_commands_import_nothing_heavy(store, home, command):
    claude_log(home, "c1", "walrus")
    store.sources.add("claude")
    store.sessions.append("own", "user", "walrus")
    store.sessions.pin("own")
    store.memory.write("A note")
    arguments = [sys.executable, "-c", REPORT_MODULES, *command.split(), "--json"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    assert sorted(row["id"] for row in json.loads(done.stdout)) == ["c1", "own"]
    assert "mindpane_store" in done.stderr.split()
    assert not {"pydantic", "textual", "rich", "asyncio"} & set(done.stderr.split())
    assert ("search.recall" in done.stderr) == command.startswith("recall")


def test_recall_prints_passages_within_the_budget(store, cli):
    chat(store.data_dir, "s1", "Why is the \x1b[31m export slow?", "It scans every order.")
    printed = cli("recall", "slow", "exports").stdout
    assert "s1 · message 1 · mindpane" in printed
    assert "    user: Why is the ␛[31m export slow?\n    assistant: It scans" in printed
    (row,) = json.loads(cli("recall", "-", "--json", "--budget", 20, stdin="export").stdout)
    assert row.keys() >= {"kind", "id", "title", "source", "project", "message", "timestamp"}
    assert len(row["text"]) <= 20
    assert "Nothing bears" in cli("recall", "Who is Hamlet?").stderr


def test_search_prints_outside_text_harmlessly(store, cli):
    chat(store.data_dir, "s1", "see [/etc/hosts] \x1b[31m now --force")
    assert "see [/etc/hosts] ␛[31m now" in cli("search", "hosts").stdout
    (row,) = json.loads(cli("search", "--force", "--json", "--rebuild").stdout)
    assert row.items() >= {"kind": "session", "id": "s1", "source": "mindpane"}.items()
    assert "not a time" in cli("search", "hosts", "--after", "soon", status=1).stderr
    cli("search", "hosts", "--limit", "-1", status=2)


def test_a_source_from_add_to_remove(home, cli, monkeypatch):
    log = claude_log(home, "c1", "walrus")
    assert "mindpane sources add claude" in cli("sources", "list").stderr
    cli("sources", "add", "claude", "--no-keep")
    cli("sources", "share", "claude")
    assert "1 made now" in cli("sources", "keep", "claude").stderr
    log.unlink()
    (row,) = json.loads(cli("sources", "list", "--json").stdout)
    assert row.items() >= {"kind": "claude", "shared": True, "sessions": 1, "kept_only": 1}.items()
    monkeypatch.setenv("PATH", str(home))
    assert "not on your PATH" in cli("sources", "resume", "c", status=1).stderr
    assert "kept copies stay" in cli("sources", "remove", "claude").stderr
    assert "is not a source" in cli("sources", "remove", "claude", status=1).stderr
