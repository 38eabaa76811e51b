"""A copied server works in its target or says why not, and the one that runs is the one shown."""

import json
import stat
import subprocess
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mindpane_store import StoreError
from mindpane_store.state.mcp.servers import McpServer
from mindpane_store.steering.mcp.withholding import withhold
from support.files import put

RUN = {"command": "run"}
CLAUDE, CURSOR, GEMINI = ".claude.json", ".cursor/mcp.json", ".gemini/settings.json"
OPENCODE = ".config/opencode/opencode.json"


def servers(**by_name):
    return {"mcpServers": by_name}


def copy(store, name, origin, kind, scope="user"):
    """Copy a server, and return the notes as one text."""
    change = store.agent_servers.copy(store.agent_servers.find(name, origin), kind, scope)
    change.apply()
    return "\n".join(change.notes)


def entry(store, name, kind):
    return store.agent_servers.find(name, kind).raw


@pytest.mark.parametrize(
    ("name", "kind", "accepted"),
    [("Figma MCP", "codex", "Figma-MCP"), ("workspace", "claude", "workspace-mcp")],
)
def test_a_name_that_the_target_refuses_is_changed(store, home, name, kind, accepted):
    put(home / CURSOR, {"mcpServers": {name: RUN}})
    assert repr(accepted) in copy(store, name, "cursor", kind)
    assert [one.server.name for one in store.agent_servers.of(kind)] == [accepted]


@pytest.mark.parametrize("value", ["pa$word1", "a$$b", r"a\$b", "$2b$10$x", "end$"])
@pytest.mark.parametrize("kind", ["gemini", "qwen", "copilot"])
def test_a_literal_dollar_survives_a_copy_there_and_back(store, home, kind, value):
    put(home / CLAUDE, servers(db=RUN | {"env": {"PW": value}}))
    notes = copy(store, "db", "claude", kind)
    assert ("literal $" in notes) == (value != "end$") and "word1" not in notes
    copy(store, "db", kind, "codex")
    assert entry(store, "db", "codex")["env"] == {"PW": value}


def test_a_transport_is_kept_or_its_change_is_named(store, home):
    put(home / CURSOR, servers(old={"url": "https://a.test/sse/"}, odd={"url": "https://a.test/x"}))
    copy(store, "old", "cursor", "claude")
    assert entry(store, "old", "claude")["type"] == "sse"
    assert "falls back to SSE" in copy(store, "odd", "cursor", "claude")
    assert "cannot be told to use SSE" in copy(store, "old", "claude", "opencode")
    with pytest.raises(StoreError, match="Codex has no sse servers"):
        copy(store, "old", "opencode", "codex")


@pytest.mark.parametrize(
    ("kind", "reference"),
    [
        ("opencode", "{file:~/.key}"),
        ("vscode", "${command:pick.key}"),
        ("vscode", "${execPath}"),
        ("claude", "${CLAUDE_PLUGIN_ROOT}"),
        ("codex", "${HOME}"),
    ],
)
def test_a_reference_that_only_the_source_understands_is_named(store, kind, reference):
    store.mcp.add("s", RUN | {"args": [reference]})
    copy(store, "s", "mindpane", kind)
    path = store.agent_servers.find("s", kind).config.path
    put(path, path.read_text().replace("${env:execPath}", reference))
    assert reference in copy(store, "s", kind, "gemini")


POLICY = '[[rule]]\nmcpName = "db"\ntoolName = "drop"\ndecision = "deny"\n'


@pytest.mark.parametrize(
    ("kind", "file", "content"),
    [
        ("claude", ".claude/settings.json", {"permissions": {"deny": ["mcp__db__drop", "Bash"]}}),
        ("qwen", ".qwen/settings.json", {"permissions": {"deny": ["mcp__db__drop"]}}),
        ("gemini", GEMINI, {"tools": {"exclude": ["mcp_db_drop", "mcp_other_read"]}}),
        ("gemini", ".gemini/policies/db.toml", POLICY),
        ("opencode", OPENCODE, {"tools": {"db_drop": False, "db_read": True}}),
        ("opencode", OPENCODE, {"permission": {"db_drop": "deny", "bash": "ask"}}),
        ("cursor", ".cursor/cli-config.json", {"permissions": {"deny": ["Mcp(db:drop)"]}}),
    ],
)
def test_a_tool_denied_outside_the_entry_stays_denied_or_is_named(store, home, kind, file, content):
    put(home / file, content)
    store.mcp.add("db", RUN)
    copy(store, "db", "mindpane", kind)
    copy(store, "db", kind, "codex")
    assert entry(store, "db", "codex")["disabled_tools"] == ["drop"]
    assert "denies the tool drop" in copy(store, "db", kind, "vscode")


def test_a_limit_that_no_entry_can_hold_is_named(store, home):
    put(home / CLAUDE, servers(db=RUN | {"tools": [{"name": "drop"}]}))
    rules = {"deny": ["mcp__db__drop_*"], "ask": ["mcp__db"]}
    put(store.project_dir / ".claude/settings.local.json", {"permissions": rules})
    notes = copy(store, "db", "claude", "gemini")
    assert "denies the tool drop_*" in notes and "restricts every tool" in notes
    assert "tools is left out" in notes


@given(st.from_regex(r"[a-z]{3}[A-Za-z0-9!#%+]{3,20}", fullmatch=True), st.data())
def test_a_value_of_no_known_kind_never_goes_into_a_project(secret, data):
    secret = f"zq{secret}"
    words = [["-p", secret], [f"-p{secret}"], [f"--x={secret}"], ["-e", f"A={secret}"], [secret]]
    urls = ["https://a.test/{}/mcp", "https://a.test/mcp?k={}", "https://me:{}@a.test", "db://a#{}"]
    url = data.draw(st.sampled_from(urls)).format(secret)
    args = ["-y", "pkg", *data.draw(st.sampled_from([*words, [url], ["-H", f"X: {secret}"]]))]
    for fields in (
        {"command": "npx", "args": args, "env": {"A": secret, "B": f"${{B:-{secret}}}", "C": url}},
        {"command": "sh", "args": ["-c", f"A={secret} run; npx {' '.join(args)}"]},
        {"command": "node", "args": ["server.js", secret]},
        {"command": "docker", "args": ["run", "--read-only", "image", secret]},
        {"command": f"npx -y pkg --pass {secret}"},
        {"type": "http", "url": url, "headers": {"X-Team": secret, "A": f"Bearer {secret}"}},
    ):
        assert secret not in withhold(McpServer(name="s", **fields))[0].model_dump_json()


@pytest.mark.parametrize(
    "line",
    [
        "npx -y @modelcontextprotocol/server-filesystem /srv/data ${workspaceFolder}/docs",
        "npx @playwright/mcp@latest --browser firefox --headless",
        "npx -y @upstash/context7-mcp@1.0.14 --api-key ${KEY}",
        "npx mcp-remote https://mcp.linear.app/sse",
        "docker run -i --rm -e GITHUB_TOKEN ghcr.io/github/github-mcp-server",
        "uvx mcp-server-time --local-timezone=Europe/Paris",
        "uv --directory ./tools run server.py --port 8080",
        "python3 -m my_server",
    ],
)
def test_common_command_lines_go_into_a_project_as_they_are(line):
    command, *args = line.split()
    env = {"NODE_ENV": "production", "AWS_REGION": "eu-west-1", "PGPORT": "5432"}
    assert withhold(McpServer(name="s", command=command, args=args, env=env))[1] == []


def test_a_name_in_two_scopes_is_refused_until_one_is_chosen(store, home, cli):
    local = {str(store.project_dir): servers(dup={"command": "local"})}
    put(home / CLAUDE, servers(dup={"command": "user"}) | {"projects": local})
    put(store.project_dir / ".mcp.json", servers(dup={"command": "project"}))
    rows = json.loads(cli("mcp", "list", "--all", "--json").stdout)
    assert [(row["scope"], row["runs"]) for row in rows] == [
        ("local", True),
        ("project", False),
        ("user", False),
    ]
    copying = "mcp", "copy", "dup", "--to", "codex", "--yes"
    for words in (copying, ("mcp", "remove", "dup", "--in", "claude")):
        assert "uses the local one" in cli(*words, status=1).stderr
    assert "--scope" in cli("mcp", "import", "--only", "dup", status=1).stderr
    cli(*copying, "--from-scope", "user")
    assert tomllib.loads((home / ".codex/config.toml").read_text())["mcp_servers"] == {
        "dup": {"command": "user"}
    }
    removing = "mcp", "remove", "dup", "--in", "claude", "--scope", "local"
    assert "local" in cli(*removing, "--dry-run").stdout
    assert len(store.agent_servers.of("claude")) == 3
    cli(*removing, "--yes")
    put(home / ".claude/settings.json", {"disabledMcpjsonServers": ["dup"]})
    assert [one.server.command for one in store.agent_servers.of("claude") if one.runs] == ["user"]


def test_a_projects_entry_is_merged_over_the_users_where_the_agent_does_so(store, home):
    put(home / OPENCODE, {"mcp": {"db": {"type": "local", "command": ["db"]}}})
    put(store.project_dir / "opencode.json", {"mcp": {"db": {"enabled": False}}})
    ours, users = store.agent_servers.of("opencode")
    assert (ours.server.command, ours.problem, ours.runs, users.runs) == ("db", "", False, False)


def test_claude_code_files_a_worktree_under_the_main_checkout(store, home, tmp_path):
    git = ["git", "-C", store.project_dir, "-c", "user.name=a", "-c", "user.email=a@a.test"]
    for words in ("init", "commit --allow-empty -m x", f"worktree add {tmp_path}/tree"):
        subprocess.run([*git, *words.split()], check=True, capture_output=True)
    main = str(store.project_dir)
    put(home / CLAUDE, servers(mine=RUN) | {"projects": {main: servers(here=RUN)}})
    tree = store.in_project(str(tmp_path / "tree")).agent_servers
    assert tree.find("here", "claude").config.project == tmp_path / "tree"
    tree.set_enabled(tree.find("mine", "claude"), False).apply()
    assert json.loads((home / CLAUDE).read_text())["projects"] == {
        main: servers(here=RUN) | {"disabledMcpServers": ["mine"]}
    }


def test_copilot_reads_mcp_json_and_then_ignores_its_own_file(store, home):
    (home / ".copilot").mkdir()
    store.mcp.add_all({"a": RUN, "b": RUN, "c": RUN})
    copy(store, "a", "mindpane", "copilot", "project")
    assert "ignores" in copy(store, "b", "mindpane", "claude", "project")
    assert "read by other agents" in copy(store, "c", "mindpane", "copilot", "project")
    runs = {one.server.name: one.runs for one in store.agent_servers.of("copilot")}
    assert runs == {"a": False, "b": True, "c": True}
    assert entry(store, "c", "claude") == RUN | {"type": "stdio"}


@pytest.mark.parametrize("kind", ["claude-desktop", "cursor", "vscode"])
def test_a_parked_server_outlives_the_agents_rewrite(store, kind):
    agents, raw = store.agent_servers, RUN | {"env": {"A": "1"}, "own": 1}
    config = agents.place(agents.dialect(kind), "user")
    root = config.keys[0]
    put(config.path, {root: {"wiki": raw}, "disabledServers": {"old": RUN}})
    assert not agents.find("old", kind).server.enabled
    for name in ("old", "wiki"):
        agents.set_enabled(agents.find(name, kind), False).apply()
    assert json.loads(config.path.read_text()) == {root: {}}
    parked = agents.find("wiki", kind).config.path
    assert parked.parent == store.state_folder.root
    assert stat.S_IMODE(parked.stat().st_mode) == 0o600
    put(config.path, {root: {}, "disabledServers": {"older": RUN}})
    for name in ("wiki", "old", "older"):
        agents.set_enabled(agents.find(name, kind), True).apply()
    assert json.loads(config.path.read_text()) == {root: {"wiki": raw, "old": RUN, "older": RUN}}
    assert json.loads(parked.read_text()) == {}


def test_a_value_erased_while_parked_is_not_written_back_as_a_mask(store, home, cli):
    path = put(home / CURSOR, servers(wiki=RUN | {"env": {"KEY": "walrus-key-77"}}))
    cli("mcp", "disable", "wiki", "--in", "cursor")
    cli("erase", "walrus-key-77", "--yes")
    for words in ("enable wiki --in cursor", "copy wiki --to codex --yes"):
        assert "was erased" in cli("mcp", *words.split(), status=1).stderr
    assert "erased" not in path.read_text()


@pytest.mark.parametrize(
    ("text", "position"),
    [("[a]\nb = []\nc = npx\n", "line 3, column 5"), ('[a]\nb = """x\ny\n', "line 3, column 2")],
)
def test_a_toml_error_gives_its_own_line(store, home, text, position):
    put(home / ".codex/config.toml", text)
    with pytest.raises(StoreError, match=position) as caught:
        store.agent_servers.of("codex")
    assert str(caught.value).count("line") == 1 and "doctor" not in str(caught.value)
