"""Erasing in other agents' files: nothing is missed, and what is left still works."""

import json
import os
import tomllib

import pytest
import yaml
import zstandard

from mindpane_store.agents.registry import agents
from mindpane_store.files.drafts import Draft
from mindpane_store.files.merge import merge
from support.files import put
from support.logs import claude_log, lines
from support.secrets import erase, github_token, holding

KEY, MARK = github_token(), "[erased]"
FILES = [
    *(".claude.json", ".claude.json.backup", ".claude/backups/.claude.json.backup.17"),
    *(".claude/settings.json", ".claude/settings.json.bak", ".claude/history.jsonl"),
    *(".codex/rules/default.rules", ".codex/history.jsonl", ".codex/config.toml.orig"),
    *(".gemini/settings.json.orig", ".gemini/tmp/shop/logs.json", ".pi/agent/models.json"),
    *(".copilot/command-history-state.json", ".local/state/opencode/prompt-history.jsonl"),
    *(".config/goose/config.yaml", ".config/Code/User/settings.json", ".aider.conf.yml"),
    *("../project/.claude/settings.local.json", "../project/.aider.input.history"),
    *(".claude/agent-memory/review/a.json", ".claude/skills/ship/scripts/a.json"),
    ".local/state/mindpane/changes/a/1.json",
]


def test_settings_history_and_their_backups_are_scanned_and_erased(store, home):
    paths = {put(home / name, {"allow": [f"GH={KEY} gh"]}).resolve() for name in FILES}
    login = put(home / ".codex/auth.json", {"key": KEY, "own": github_token(2)})
    ((leak,), unread) = store.secrets.report()
    assert {place.path for place in leak.places} == set(map(str, {*paths, login})) and not unread
    theirs = {path for path in (*paths, login) if "changes" not in path.parts}
    assert erase(store, KEY).unreached.keys() == theirs
    assert not erase(store, KEY, with_sources=True).unreached
    assert [json.loads(p.read_text()) for p in paths] == [{"allow": [f"GH={MARK} gh"]}] * len(paths)
    assert store.secrets.report() == ([], {})


def test_every_agent_that_runs_here_declares_its_files():
    silent = {agent.kind for agent in agents() if not any(agent.secret_files)}
    assert silent == {"chatgpt", "claude-web", "construct", "polyclaw"}


def test_the_logs_of_an_agent_that_is_no_source_are_no_all_clear(store, home, cli):
    log = claude_log(home, "a", KEY)
    assert str(home / ".claude") in cli("secrets", "scan", status=1).stderr
    assert erase(store, KEY).unreached.keys() == {log}
    assert not erase(store, KEY, with_sources=True).unreached and not holding(KEY, home)


TOML = """# was hunter2hunter9
account = 48151623421
[env]  # of 48151623421
PASSWORD = "hunter2hunter9"
on = true
list = [[48151623421], {a = 'x hunter2hunter9'}, '''
hunter2hunter9''']
"""
YAML = """# was hunter2hunter9
account: 48151623421
env:
  PASSWORD: hunter2hunter9  # é
  on: true
  list: [48151623421, {a: 'x hunter2hunter9'}]
  text: |
    hunter2hunter9
    more
last: hunter2hunter9 too
"""


def _replaced(value, text):
    if isinstance(value, dict):
        return {key: _replaced(item, text) for key, item in value.items()}
    if isinstance(value, list):
        return [_replaced(item, text) for item in value]
    return str(value).replace(text, MARK) if text in str(value) else value


@pytest.mark.parametrize("text", ["48151623421", "hunter2hunter9"])
@pytest.mark.parametrize(
    ("name", "content", "parse"),
    [
        (".codex/config.toml", TOML, tomllib.loads),
        (".config/goose/config.yaml", YAML, yaml.safe_load),
        (".claude/CLAUDE.md", f"---\n{YAML}---\n", lambda text: next(yaml.safe_load_all(text))),
    ],
    ids=["toml", "yaml", "front matter"],
)
def test_a_config_means_the_same_but_for_the_value(store, home, name, content, parse, text):
    path = put(home / name, content)
    assert not erase(store, text, with_sources=True).unreached
    assert parse(path.read_text()) == _replaced(parse(content), text)
    assert text not in path.read_text()


def test_a_text_that_takes_in_syntax_goes_by_its_value_or_is_listed(store, home):
    path = put(home / ".codex/config.toml", TOML + "[projects.walrus]\n")
    before = tomllib.loads(path.read_text())
    erase(store, 'PASSWORD = "hunter2hunter9"\non = true', with_sources=True)
    before["env"]["PASSWORD"] = MARK
    assert tomllib.loads(path.read_text()) == before
    assert erase(store, "= true\nlist = [[", with_sources=True).unreached.keys() == {path}


def rollout(home, name, said, base=None, ending=""):
    header = {"id": name, "cwd": "/shop"} | ({"history_base": {"thread_id": base}} if base else {})
    content = [{"type": "input_text", "text": said}]
    items = ("session_meta", header), ("response_item", {"role": "user", "content": content})
    records = [{"ordinal": n, "type": kind, "payload": it} for n, (kind, it) in enumerate(items)]
    data = lines(*records, {"ordinal": 2, "type": "turn_context", "payload": {"n": 12345678}})
    path = home / f".codex/sessions/2026/12/01/rollout-2026-12-01T10-00-00-{name}.jsonl{ending}"
    return put(path, zstandard.compress(data.encode()) if ending else data)


def records(path):
    data = path.read_bytes()
    data = zstandard.decompress(data, 1 << 20) if path.suffix == ".zst" else data
    return [(len(line), line.strip() and json.loads(line)["ordinal"]) for line in data.split(b"\n")]


@pytest.mark.parametrize("ending", ["", ".zst"])
def test_offsets_into_a_codex_log_still_hold(store, home, ending):
    first, second, third = (f"0199aaaa-0000-7000-8000-00000000000{n}" for n in range(3))
    parent = rollout(home, first, f"The walrus has {KEY}, as I said", ending=ending)
    fork = rollout(home, second, "Go on, and tell me more", first)
    last = rollout(home, third, "And then", second)
    store.sources.add("codex")
    before = records(parent)
    for text in (KEY, "12345678"):  # The marker is shorter than one, and longer than the other.
        assert not erase(store, text, with_sources=True).unreached
        assert records(parent) == before and not holding(text, home / ".codex")

    def erase_session(name):
        plan = store.eraser.plan(store.eraser.of_session(name), with_sources=True)
        assert not store.eraser.erase(plan).unreached

    erase_session(first)
    assert [size for size, _ in records(parent)] == [size for size, _ in before]
    assert records(parent)[:2] == before[:2] and not holding("walrus", home / ".codex")
    erase_session(third)
    assert fork.exists() and not last.exists()


def test_hard_links_are_erased_too_or_named(store, home):
    log = claude_log(home, "a", KEY)
    store.sources.add("claude")
    store.memory.write(KEY)
    os.link(log, theirs := home / "snapshot")
    os.link(store.memory.path, ours := home / "memory")
    assert not erase(store, KEY, with_sources=True).unreached
    assert not holding(KEY, theirs, ours) and theirs.samefile(log)
    plan = store.eraser.plan(store.eraser.of_session("a"), with_sources=True)
    assert "hard link" in store.eraser.erase(plan).unreached[log]


def test_a_draft_holds_no_erased_text_and_writes_no_marker(store):
    other = github_token(2)
    saved = f"# P\ntoken {KEY}\n\ntoken {other}\nkeep {MARK}\n"
    path = put(store.project_dir / "CLAUDE.md", saved)
    typed = saved.replace(f"token {other}", f"the token {other} is old") + "Typed\n"
    store.draft(path).save(Draft(saved, typed))
    erase(store, KEY)
    erase(store, other)
    assert store.draft(path).load() == (saved, typed)
    store.draft(path).save(Draft(saved, f"{typed}Pasted {KEY}\n"))
    store.draft(store.data_dir / "prompt").save(Draft("", KEY))
    assert not holding(KEY, store.data_dir) and not holding(other, store.data_dir)
    assert merge(*store.draft(path).load(), saved).text() == f"{typed}Pasted \n"

    form = store.draft(store.project_dir / ".mcp.json", "server")
    form.save(Draft("{}", json.dumps({"args": f"--key {KEY} -v", "command": "npx"})))
    assert json.loads(form.load().text) == {"command": "npx"}


def test_doctor_makes_a_file_with_a_secret_private(store, home, cli):
    names = ".claude.json", ".codex/config.toml.bak", ".codex/auth.json"
    exposed = [put(home / name, {"token": KEY}) for name in names]
    exposed.append(put(store.memory.path, KEY))
    harmless = put(home / ".gemini/settings.json", {"env": {"MODE": "fast"}})
    for path in (*exposed, harmless):
        path.chmod(0o644)
    assert sorted(finding.path for finding in store.health()) == sorted(exposed)
    cli("doctor", "--fix")
    assert {path.stat().st_mode & 0o777 for path in exposed} == {0o600}
    assert harmless.stat().st_mode & 0o777 == 0o644
