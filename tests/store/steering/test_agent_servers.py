"""Other agents' MCP servers, read from and written to their own configs."""

import json
import os
import threading
import time
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mindpane_store import StoreError
from mindpane_store.agents.registry import with_mcp
from mindpane_store.steering.mcp.translation import essence
from mindpane_store.text.parsing.config_document import edited, parsed
from support.files import put

TOKEN = "ghp_" + "a1B2" * 9
LOCAL = {"command": "npx", "args": ["-y", "notes"], "env": {"TOKEN": "${TOKEN}", "LEVEL": "2"}}
REMOTE = {"url": "https://wiki.test/mcp", "headers": {"Authorization": "Bearer ${WIKI}"}}
CODEX = """\
# Mine.
model = "gpt-5"  # The good one.

[mcp_servers.docs]
command = 'docs-mcp'
startup_timeout_sec = 30

# Work comes last.
[profiles.work]
model = "o3"
"""
VSCODE = """\
{
\t// Shared by the team.
\t"servers": {
\t\t// The first.
\t\t"docs": {"type": "stdio", "command": "docs-mcp", "dev": {"watch": "*.ts"}}, // Slow.
\t\t"last": {"command": "x"} // Stays.
\t},
\t"inputs": [],
}
"""


def copy(store, name, kind, scope="user", origin=None):
    plan = store.agent_servers.copy(store.agent_servers.find(name, origin), kind, scope)
    plan.apply()
    return plan


@pytest.mark.parametrize("kind", sorted(set(with_mcp()) - {"claude-desktop"}))
@pytest.mark.parametrize("scope", ["user", "project"])
def test_a_server_means_the_same_in_each_dialect_and_each_step_is_undone(
    store, monkeypatch, kind, scope
):
    monkeypatch.setenv("TOKEN", TOKEN)
    servers = store.agent_servers
    for name, fields in (("notes", LOCAL), ("wiki", REMOTE)):
        ours = store.mcp.add(name, fields)
        assert copy(store, name, kind, scope).notes == []
        found = servers.find(name, kind)
        assert (found.config.scope, essence(found.server)) == (scope, essence(ours))
        assert copy(store, name, kind, scope).diffs() == {}
    before = found.config.path.read_bytes()
    assert TOKEN.encode() not in before
    for enabled in (False, True, False):
        assert servers.set_enabled(servers.find("wiki", kind), enabled).apply()
        assert [one.server.enabled for one in servers.of(kind)] == [True, enabled]
    servers.remove(servers.find("wiki", kind)).apply()
    assert [one.server.name for one in servers.of(kind)] == ["notes"]
    for _ in range(4):
        store.history.undo()
    assert found.config.path.read_bytes() == before
    assert servers.find("wiki", kind).server.enabled


def test_each_dialect_spells_variables_and_transports_its_own_way(store, home):
    store.mcp.add_all({"notes": LOCAL, "wiki": REMOTE})
    for kind in ("codex", "opencode", "cursor", "gemini"):
        copy(store, "notes", kind), copy(store, "wiki", kind)
    assert tomllib.loads((home / ".codex/config.toml").read_text())["mcp_servers"] == {
        "notes": LOCAL | {"env": {"LEVEL": "2"}, "env_vars": ["TOKEN"]},
        "wiki": {"url": REMOTE["url"], "bearer_token_env_var": "WIKI"},
    }
    assert json.loads((home / ".config/opencode/opencode.json").read_text())["mcp"]["notes"] == {
        "type": "local",
        "command": ["npx", "-y", "notes"],
        "environment": {"TOKEN": "{env:TOKEN}", "LEVEL": "2"},
    }
    assert "Bearer ${env:WIKI}" in (home / ".cursor/mcp.json").read_text()
    assert '"httpUrl"' in (home / ".gemini/settings.json").read_text()


def test_what_cannot_be_carried_over_is_said(store, home):
    theirs = {"command": "x", "args": ["$ROOT"], "cwd": "/srv", "timeout": 5, "includeTools": ["a"]}
    servers = {"s": theirs, "old": {"type": "sse", "url": "https://a.test/sse"}}
    put(home / ".gemini/settings.json", json.dumps({"mcpServers": servers}))
    notes = " ".join(copy(store, "s", "claude-desktop").notes)
    for said in ("timeout is left out", "cwd is left out", "tools is left", "not fill in ${ROOT}"):
        assert said in notes
    with pytest.raises(StoreError, match="Codex has no sse servers"):
        copy(store, "old", "codex")
    with pytest.raises(StoreError, match=r"differs among claude-desktop, gemini.*--from"):
        put(home / ".gemini/settings.json", '{"mcpServers": {"s": {"command": "y"}}}')
        store.agent_servers.find("s")


@pytest.mark.parametrize("kind", ["claude", "codex", "opencode", "vscode"])
def test_no_literal_secret_goes_into_a_project(store, kind):
    hidden = ["hunter-two", "opensesame", "letmein-now", "Zq81" * 7, "swordfish", "k9Xw" * 8]
    env = {"DB_PASS": hidden[0], "A": f"${{A:-{TOKEN}}}", "B": hidden[3], "LEVEL": "debug"}
    args = ["--api-key", hidden[1], f"postgres://me:{hidden[2]}@db/x"]
    store.mcp.add("db", {"command": "db", "args": args, "env": env})
    headers = {"Authorization": f"Bearer {hidden[4]}", "Accept": "text/plain"}
    store.mcp.add("web", {"url": f"https://a.test/s/{hidden[5]}/mcp", "headers": headers})
    plans = [copy(store, name, kind, "project") for name in ("db", "web")]
    text = plans[0].paths[0].read_text()
    assert [secret for secret in (*hidden, TOKEN) if secret in text] == []
    assert "debug" in text and "text/plain" in text
    assert "a secret is kept out of the project, so export DB_PASS" in plans[0].notes


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_comments_layout_and_unknown_keys_survive(store, home, newline):
    toml, jsonc = home / ".codex/config.toml", store.project_dir / ".vscode/mcp.json"
    put(toml, CODEX.replace("\n", newline).encode())
    put(jsonc, VSCODE.replace("\n", newline).encode())
    servers = store.agent_servers
    store.mcp.add("notes", LOCAL)
    for kind, scope, path, text in (
        ("codex", "user", toml, CODEX),
        ("vscode", "project", jsonc, VSCODE),
    ):
        copy(store, "notes", kind, scope)
        assert path.read_bytes().count(b"\n") == path.read_bytes().count(newline.encode())
        kept = iter(path.read_text().replace(",", "").splitlines())
        assert all(line in kept for line in text.replace(",", "").splitlines())
        docs = servers.find("docs", kind)
        servers.edit(docs, docs.server.model_copy(update={"args": ["-v"]})).apply()
        assert servers.find("docs", kind).raw == docs.raw | {"args": ["-v"]}
        for name in ("notes", "docs"):
            servers.remove(servers.find(name, kind)).apply()
        comments = [line[line.index(m) :] for line in text.splitlines() for m in "#/" if m in line]
        assert [comment for comment in comments if comment not in path.read_text()] == []


@given(st.data())
def test_no_comment_between_a_configs_servers_is_lost(data):
    names, count = data.draw(st.lists(st.sampled_from("abcd"), unique=True)), iter(range(99))

    def gap():
        form = data.draw(
            st.sampled_from(["", " ", "\n  ", " // c{}\n  ", "/* c{} */", "\n// c{}\n"])
        )
        return form.format(f"{next(count)}.")

    members = ",".join(f'{gap()}"{name}": {{"command": "x"}}{gap()}' for name in names)
    comma = "," * bool(names and data.draw(st.booleans()))
    text, path = f'{{"servers": {{{members}{comma}{gap()}}}}}', Path("x.json")
    wanted = {name: {"command": "x"} for name in data.draw(st.sets(st.sampled_from("abcdef")))}
    after = edited(text.encode(), path, lambda settings: settings.update(servers=wanted))
    assert parsed(after, path) == {"servers": wanted}
    assert [n for n in range(99) if (f"c{n}." in text) != (f"c{n}.".encode() in after)] == []


@given(st.data())
def test_no_comment_between_toml_tables_is_lost_or_parted_from_its_heading(data):
    tables = ["mcp_servers.a", "mcp_servers.a.env", "mcp_servers.b", "profiles.x", "tui"]
    gaps = st.sampled_from(["", "\n", "# c{}.\n", "\n# c{}.\n\n"])
    chosen = data.draw(st.lists(st.sampled_from(tables), unique=True))
    parts = [f"{data.draw(gaps).format(n)}[{name}]\n" for n, name in enumerate(chosen)]
    body = 'k = """\n# Text\n\n[not.a.table]\n"""\n' if data.draw(st.booleans()) else "k = 1\n"
    text, path = "".join(part + body for part in parts) + data.draw(gaps).format(9), Path("x.toml")
    name, is_added = data.draw(st.sampled_from("abc")), data.draw(st.booleans())

    def change(settings):
        servers = settings.setdefault("mcp_servers", {})
        if is_added:
            servers.setdefault(name, {}).update(command="x", more={"A": "1"})
        else:
            servers.pop(name, None)

    change(wanted := parsed(text.encode(), path))
    after = edited(text.encode(), path, change).decode()
    assert {"mcp_servers": {}} | parsed(after.encode(), path) == wanted
    assert all(f"c{n}." in after for n in range(10) if f"c{n}." in text)
    assert all(part.lstrip() in after for part in parts if is_added or f".{name}" not in part)


@pytest.mark.parametrize("how", ["under its lock", "in place"])
def test_a_write_by_the_running_agent_is_not_lost(store, home, how):
    path, lock = put(home / ".claude.json", '{"starts": []}'), home / ".claude.json.lock"
    store.mcp.add_all({f"s{n}": {"command": "x"} for n in range(15)})
    done, starts = threading.Event(), []

    def locked():
        try:
            lock.mkdir()
        except FileExistsError:
            return
        settings = json.loads(path.read_text())
        starts.append(len(starts))
        settings["starts"].append(starts[-1])
        os.replace(put(home / "new", json.dumps(settings)), path)
        lock.rmdir()

    def agent():
        while not done.wait(0.002):
            locked()

    if how == "in place":
        plan = store.agent_servers.copy(store.agent_servers.find("s0"), "claude")
        with path.open("w") as saving:  # Emptied, and about to be written.
            threading.Thread(
                target=lambda: (saving.write('{"starts": [0]}'), saving.flush())
            ).start()
            plan.apply()
        starts = [0]
    thread = threading.Thread(target=agent if how != "in place" else lambda: None)
    thread.start()
    for number in range(15):
        copy(store, f"s{number}", "claude", origin="mindpane")
    done.set()
    thread.join()
    settings = json.loads(path.read_text())
    assert starts and settings["starts"] == starts
    assert len(settings["mcpServers"]) == 15


def test_a_lock_that_the_agent_abandoned_is_taken_over(store, home):
    (lock := home / ".claude.json.lock").mkdir()
    os.utime(lock, (time.time() - 60,) * 2)
    store.mcp.add("s", LOCAL)
    copy(store, "s", "claude")
    assert not lock.exists() and store.agent_servers.find("s", "claude")


def test_the_list_masks_secrets_marks_differences_and_names_a_broken_file(store, home, cli):
    store.mcp.add("notes", LOCAL)
    copy(store, "notes", "codex"), copy(store, "notes", "claude", "project")
    other = {"mcpServers": {"notes": {"command": "old", "env": {"A": TOKEN}}, "bad": {}}}
    put(home / ".cursor/mcp.json", json.dumps(other))
    broken = put(home / ".gemini/settings.json", '{"mcpServers": {')
    done = cli("mcp", "list", "--all", "--json")
    assert [(r["name"], r["agent"], r["scope"], r["differs"]) for r in json.loads(done.stdout)] == [
        ("bad", "cursor", "user", False),
        ("notes", "mindpane", "user", False),
        ("notes", "claude", "project", False),
        ("notes", "cursor", "user", True),
        ("notes", "codex", "user", False),
    ]
    assert TOKEN not in done.stdout and "bad needs a command" in done.stdout
    assert str(broken) in done.stderr
    assert str(broken) in cli("mcp", "copy", "notes", "--to", "gemini", "--yes", status=1).stderr
    assert broken.read_text() == '{"mcpServers": {'

    copying = "mcp", "copy", "notes", "--from", "cursor", "--to", "codex"
    assert TOKEN not in (shown := cli(*copying, stdin="n\n", status=1).stdout)
    assert '+command = "old"' in shown
    cli(*copying, stdin="y\n"), cli("mcp", "disable", "notes", "--in", "codex")
    assert not store.agent_servers.find("notes", "codex").server.enabled
    cli("mcp", "remove", "notes", "--in", "codex"), cli("undo", home / ".codex/config.toml")
    assert store.agent_servers.find("notes", "codex").server.env == {"A": TOKEN}
    assert TOKEN not in cli("history", home / ".codex/config.toml", "--show", "3").stdout
