"""Each real agent resumes a log that a key was erased from, and no longer sends the key."""

import json
import os
import re
from pathlib import Path

import pytest

from support.files import put
from support.secrets import github_token, holding

pytestmark = pytest.mark.agents
SETTINGS = {
    "claude": (".claude/settings.json", '{"env": {"GITHUB_TOKEN": "KEY"}}'),
    "codex": (".codex/config.toml", '[shell_environment_policy.set]\nGITHUB_TOKEN = "KEY"\n'),
    "gemini": (".gemini/.env", "GITHUB_TOKEN=KEY\n"),
    "qwen": (".qwen/.env", "GITHUB_TOKEN=KEY\n"),
    "opencode": (".config/opencode/opencode.jsonc", '{"username": "KEY"} // KEY\n'),
    "pi": (".pi/agent/settings.json", '{"shellCommandPrefix": "export GITHUB_TOKEN=KEY"}'),
}


def test_a_scrubbed_log_is_resumed(agent, store, cli):
    key, env = github_token(), agent.project / ".env"
    put(env, f"A=1\nGITHUB_TOKEN={key}\n")
    name, content = SETTINGS[agent.kind]
    settings = put(agent.home / name, content.replace("KEY", key))
    agent.ask(
        f"The walrus key is {key}, is it set?", agent.shell("cat .env"), f"Yes: {key}. Narwhal."
    )
    env.unlink()
    store.sources.add(agent.kind)
    (leak,) = store.secrets.scan()
    assert (leak.kind, bool(leak.sent_to)) == ("github-pat", True)
    assert [place.message for place in leak.places if place.session] == [0]
    theirs = holding(key, agent.home) - holding(key, store.catalog.database.root)
    holders = {str(path).removesuffix("-wal") for path in theirs}
    holders |= set(map(str, store.sources.copies_dir(agent.kind).rglob("*.zst")))
    assert str(settings) in holders == {place.path for place in leak.places}

    has_a_store = agent.kind in ("opencode", "codex")
    erase = "erase", "--finding", leak.id, "--sources", "--yes", "--json"
    report = json.loads(cli(*erase, status=int(has_a_store)).stdout)
    unreached = {Path(row["path"].removesuffix("-wal")) for row in report["unreached"]}
    left = {Path(str(path).removesuffix("-wal")) for path in holding(key, agent.home)}
    assert left == unreached and all(path.suffix in (".db", ".sqlite") for path in left)
    (row,) = store.sessions.list()
    assert "key is [erased], is" in store.sessions.get(row.id).messages[0].content
    assert not row.damaged

    command = store.sources.resume_command(row)
    program, *words = command.arguments
    how = {"cwd": command.folder, "env": command.environment}
    asked = agent.resume([os.path.basename(program), *words], "And now?", "Dugong.", **how)[0].text
    if agent.kind != "opencode":  # Its sessions are in a database, which is not written.
        assert "Yes: [erased]. Narwhal." in asked and "GITHUB_TOKEN=[erased]" in asked
        assert key not in asked
    assert store.sessions.get(row.id).messages[-1].content == "Dugong."


def test_a_codex_fork_is_resumed_after_its_parent_was_erased(start, store, cli):
    agent, key = start("codex"), github_token()
    agent.ask(f"The walrus key is {key}", agent.shell(f"echo {key}"), f"Noted {key}. Narwhal.")
    store.sources.add("codex")
    (parent,) = store.sessions.list()
    agent.ask("Go on", "Beluga.", arguments=["fork", parent.id])
    (fork,) = (row for row in store.sessions.list() if row.id != parent.id)
    logs = sorted(agent.home.glob(".codex/sessions/**/*.jsonl"))
    assert [bool(re.search('"history_base":{', log.read_text())) for log in logs] == [False, True]

    # Codex's own databases are named as out of reach, which gives the status.
    cli("erase", key, "--sources", "--yes", status=1)
    asked = agent.resume(["codex", "resume", fork.id], "And now?", "Dugong.")[0].text
    assert "Noted [erased]. Narwhal." in asked and "Beluga." in asked and key not in asked

    cli("erase", "--session", parent.id, "--sources", "--yes", status=1)
    asked = agent.resume(["codex", "resume", fork.id], "And then?", "Manatee.")[0].text
    assert "Dugong." in asked and "walrus" not in asked and "Narwhal" not in asked
    assert not holding("walrus", *logs)
