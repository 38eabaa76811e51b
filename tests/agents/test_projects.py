"""After a move or an unpacking, a real agent resumes its session, with its memory and turns."""

import json
import shutil
import subprocess

import pytest

from agents.harness import Agent
from agents.test_branches import carry_on, serving
from agents.test_usage import FORK
from mindpane_store import Store
from support.files import put

pytestmark = pytest.mark.agents
MEMORY = "- The walrus pays in krill.\n"


def begin(agent, store):
    """Hold a session in a repository, and give the agent a memory of it if it keeps any."""
    identity = ["-c", "user.name=a", "-c", "user.email=a@example.com"]
    for words in (["init"], [*identity, "commit", "--allow-empty", "-m", "Begin"]):
        subprocess.run(["git", *words], cwd=agent.project, check=True, capture_output=True)
    agent.ask("Ask aardvark", "One.")
    store.sources.add(agent.kind)
    (row,) = store.sessions.list()
    if agent.kind == "codex":
        agent.ask("Ask badger", "Two.", arguments=[w.replace("ID", row.id) for w in FORK["codex"]])
    if agent.kind in ("claude", "gemini", "qwen"):
        log = store.sessions.get(row.id).path
        put(log.parents[agent.kind != "claude"] / "memory/MEMORY.md", MEMORY)
    return [row.id for row in store.sessions.list()]


def own_list(agent):
    """Return what the agent lists for its folder, or None if it has no list without a screen."""
    if agent.kind == "codex":
        agent.skip_first_questions()
        with serving(agent, "app-server") as send:
            client = {"clientInfo": {"name": "test", "version": "1"}}
            send({"id": 1, "method": "initialize", "params": client}, '"id":1')
            here = {"cwd": str(agent.project), "sourceKinds": ["exec"]}
            return json.dumps(send({"id": 2, "method": "thread/list", "params": here}, '"id":2'))
    words = {
        "gemini": ["--list-sessions"],
        "opencode": ["session", "list"],
        "qwen": ["sessions", "list"],
    }.get(agent.kind)
    return words and agent.run(*words).stdout


def check_it_goes_on(agent, ids):
    """Carrying on picks the latest session of the folder, so the agent must find it there."""
    if agent.kind == "qwen":
        agent.configure(".qwen/settings.json", {"memory": {"enableManagedAutoMemory": True}})
        agent.configure(".qwen/settings.json", {"memory": {"enableManagedAutoDream": False}})
    if (listed := own_list(agent)) is not None:
        assert all(name in listed for name in ids)
    sent = carry_on(agent, "Ask dingo", agent.shell("echo in $PWD now"), "Three.")
    assert "aardvark" in sent[0].text and "One." in sent[0].text
    assert ("badger" in sent[0].text) == (agent.kind == "codex")
    assert ("krill" in sent[0].text) == (agent.kind in ("claude", "gemini", "qwen"))
    assert any(f"in {agent.project} now" in request.text for request in sent)
    store = Store(project_dir=agent.project)
    store.sources.add(agent.kind)
    assert {row.id: row.project for row in store.sessions.list()} == dict.fromkeys(
        ids, str(agent.project)
    )
    assert any(m.content.strip('"') == "Ask dingo" for m in store.sessions.get(ids[0]).messages)


def test_a_moved_project_goes_on(agent, store, cli, tmp_path):
    ids = begin(agent, store)
    # Claude Code ends a long name in a hash.
    new = tmp_path / ("päyments of the shop" + "s" * 190 * (agent.kind == "claude"))
    cli("projects", "move", agent.project, new, "--yes")
    agent.project = new
    check_it_goes_on(agent, ids)


def test_an_unpacked_project_goes_on_in_another_home(agent, store, cli, tmp_path, monkeypatch):
    ids, archive = begin(agent, store), tmp_path / "shop.tar.gz"
    cli("projects", "pack", "--output", archive)
    home, project = tmp_path / "laptop", tmp_path / "the shöp on the laptop"
    subprocess.run(["git", "clone", "-q", agent.project, project], check=True)
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("MINDPANE_DATA_DIR", str(home / ".mindpane"))
    monkeypatch.chdir(project)
    shutil.rmtree(agent.project)
    cli("projects", "unpack", archive, "--yes")
    assert "Nothing was changed" in cli("projects", "unpack", archive, "--yes").stderr
    check_it_goes_on(Agent(agent.kind, agent.model, home, project), ids)
