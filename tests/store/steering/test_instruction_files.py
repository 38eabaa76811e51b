"""Which files the agents have, what they load of them, and what needs trust."""

import json
import os

import pytest

from mindpane_store import InvalidValueError, Store, UntrustedError
from mindpane_store.agents.registry import with_instructions
from mindpane_store.model.loading.entry import State
from mindpane_store.steering.instructions.remember import remember, split_place
from support.files import put, snapshot
from support.logs import claude_log


def listed(store, **options):
    top = store.project_dir.parent
    return {os.path.relpath(f.path, top): f for f in store.instructions.files(**options)}


def given(store, kind, folder=None):
    return [file.path.name for file in store.instructions.loaded(kind, folder).files]


def test_every_agent_has_files_with_readers_roles_and_sizes(store, tmp_path):
    expected = {
        "project/CLAUDE.md": ("claude", "instructions"),
        "project/api/AGENTS.md": ("codex", "instructions"),
        "project/.gemini/commands/git/fix.toml": ("gemini", "command"),
        "home/.config/opencode/AGENTS.md": ("opencode", "instructions"),
        "home/.pi/agent/skills/pdf/SKILL.md": ("pi", "skill"),
        "project/.qwen/rules/style.md": ("qwen", "rule"),
        "project/.github/instructions/py.instructions.md": ("copilot", "rule"),
        "project/.cursor/rules/web/react.mdc": ("cursor", "rule"),
        "project/.clinerules/workflows/ship.md": ("cline", "command"),
        "project/.roo/rules-code/tests.txt": ("roo", "rule"),
        "home/.codeium/windsurf/memories/global_rules.md": ("windsurf", "instructions"),
        "project/.goosehints": ("goose", "instructions"),
        "home/.openclaw/workspace/memory/2026-03-01.md": ("openclaw", "memory"),
        "home/.hermes/memories/USER.md": ("hermes", "memory"),
        "project/.polpo/memory.md": ("mindpane", "memory"),
    }
    for name in [*expected, "project/README.md", "project/docs/GUIDE.md"]:
        put(tmp_path / name, "Twelve bytes")
    before, files = snapshot(store.project_dir, internal=True), listed(store)
    assert files.keys() == expected.keys()
    assert {kind for kind, _ in expected.values()} == {*with_instructions(), "mindpane"}
    for name, (kind, role) in expected.items():
        file = files[name]
        assert kind in file.agents and (file.role, file.tokens) == (role, 3)
        assert file.scope == ("user" if name.startswith("home") else "project")
    assert snapshot(store.project_dir, internal=True) == before


def test_the_kept_list_follows_each_change_to_what_it_depends_on(store, home, monkeypatch):
    project = store.project_dir
    put(project / "AGENTS.md", "Shared\n")
    assert "claude" in listed(store)["project/AGENTS.md"].agents
    put(project / "CLAUDE.md", "Own\n")
    assert "claude" not in listed(store)["project/AGENTS.md"].agents
    put(project / "CLAUDE.md", "@AGENTS.md @docs/later.md\n")
    assert "claude" in listed(store)["project/AGENTS.md"].agents
    put(project / "docs/later.md", "Late\n")
    put(project / "a/b/GEMINI.md", "Deep\n")
    assert {"project/docs/later.md", "project/a/b/GEMINI.md"} < listed(store).keys()
    put(home / "moved/AGENTS.md", "Mine\n")
    monkeypatch.setenv("CODEX_HOME", str(home / "moved"))
    assert listed(store)["home/moved/AGENTS.md"].agents == ["codex"]


def test_ignored_linked_and_very_deep_folders_are_not_entered(store, tmp_path):
    project = store.project_dir
    put(project / ".gitignore", "build/\n/out*\n!outline\nCLAUDE.local.md\n!\n")
    put(project / "web/.gitignore", "dist\n")
    entered = ["outline", "dist", "1/2/3/4/5/6/7/8"]
    for name in [*entered, "build", "out", "web/dist", "node_modules/x", "1/2/3/4/5/6/7/8/9"]:
        put(project / name / "CLAUDE.local.md", "Text\n")
    (project / "link").symlink_to(put(tmp_path / "elsewhere/CLAUDE.md", "Text\n").parent)
    assert listed(store).keys() == {f"project/{name}/CLAUDE.local.md" for name in entered}


def test_other_projects_come_from_sessions_and_from_the_agents_memory(store, home, tmp_path):
    shop, blog = tmp_path / "shop", tmp_path / "my.blog"
    put(shop / "CLAUDE.md", "Prices are in cents.\n")
    put(blog / "AGENTS.md", "Posts are Markdown.\n")
    slug = "".join(c if c.isalnum() else "-" for c in str(blog))
    for name in (slug, "-gone"):
        put(home / ".claude/projects" / name / "memory/MEMORY.md", "A note\n")
    claude_log(home, "one", "Hello", cwd=str(shop))
    store.sources.add("claude")
    assert [hit.id for hit in store.search.query("cents")] == [str(shop / "CLAUDE.md")]
    projects = [(p.name, p.sources, p.session_count) for p in store.instructions.projects()]
    assert projects == [("shop", ["claude"], 1), ("my.blog", ["claude"], 0)]
    assert not listed(store)
    assert {name: file.project for name, file in listed(store, all_projects=True).items()} == {
        "shop/CLAUDE.md": str(shop),
        "my.blog/AGENTS.md": str(blog),
        f"home/.claude/projects/{slug}/memory/MEMORY.md": str(blog),
        "home/.claude/projects/-gone/memory/MEMORY.md": None,
    }


def test_what_is_not_loaded_has_a_reason(store, cli):
    project = store.project_dir
    put(project / "AGENTS.md", "Plain\n")
    put(project / "AGENTS.override.md", "A line of sixteen\n" * 2000)
    put(project / "a/AGENTS.md", "Too late\n")
    put(project / "a/b/AGENTS.md", "Below\n")
    found = json.loads(cli("context", "loaded", "codex", "--in", "a", "--json").stdout)
    [file] = found["files"]
    assert (file["truncated"], file["cut_at_line"], len(file["text"])) == (True, 1821, 32_768)
    assert [row["why"].split()[0] for row in found["skipped"]] == ["shadowed", "past", "only"]
    assert "going by its manual" in cli("context", "loaded", "cursor").stdout
    assert "claude, codex" in cli("context", "loaded", "aider", status=1).stderr


@pytest.mark.parametrize(
    "files",
    [
        {"CLAUDE.md": "@../secret/keys.md"},
        {"GEMINI.md": "@../secret/keys.md"},
        {"CLAUDE.md": "@.env.md", ".env.md": "hunter2"},
        {"opencode.json": {"instructions": ["SECRET/keys.md"]}},
        {".qwen/settings.json": {"context": {"fileName": "../../secret/keys.md"}}},
        {".claude/settings.local.json": {"autoMemoryDirectory": "SECRET"}},
        {"AGENTS.md": None},
        {".cursor/rules/x.mdc": None},
    ],
)
def test_what_leads_out_of_the_project_is_named_but_not_read_until_trusted(store, tmp_path, files):
    secret = put(tmp_path / "secret/keys.md", "hunter2")
    (tmp_path / "home/.qwen").mkdir()
    for name, content in files.items():
        text = content if isinstance(content, str) else json.dumps(content)
        path = put(store.project_dir / name, text.replace("SECRET", str(secret.parent)))
        if content is None:
            path.unlink()
            path.symlink_to(secret)
    entries = [
        entry for kind in with_instructions() for entry in store.instructions.loaded(kind).entries
    ]
    assert State.UNTRUSTED in {entry.state for entry in entries}
    assert not any("hunter2" in entry.text for entry in entries)
    [file] = [file for file in store.instructions.files() if not file.trusted]
    assert not store.search.query("hunter2") and not store.audit.changes()
    with pytest.raises((UntrustedError, InvalidValueError)):
        store.history.versions(file.path)
    assert not any(b"hunter2" in data for data in snapshot(store.data_dir, True).values())
    for _, trust in store.audit.awaiting_trust():
        store.approvals.grant(*trust)
    assert store.search.query("hunter2")


def test_imports_that_multiply_and_huge_files_meet_a_limit(store):
    for name, next_one in zip("Aabcd", "abcde", strict=True):
        put(store.project_dir / f"{name}.md".replace("A", "QWEN"), f"@{next_one}.md " * 50)
    put(store.project_dir / "AGENTS.md", b"x" * (5 << 20))
    loading = store.instructions.loaded("qwen")
    assert len(loading.entries) < 1100
    assert {"1,000 imports", "4 MiB"} <= {
        limit for limit in ("1,000 imports", "4 MiB") for e in loading.entries if limit in e.why
    }


def test_the_user_finds_them_and_a_model_only_once_they_are_shared(store, home):
    key = "sk-" + "Ab3" * 12
    path = put(home / ".claude/CLAUDE.md", f"Deploy to the staging cluster with {key}\n")
    [hit] = store.search.query("staging")
    assert (hit.kind, hit.source, hit.id) == ("note", "claude", str(path))
    assert store.search.recall("which cluster do we deploy to?")[0].id == str(path)
    store.sources.add("claude")
    assert not store.search.query("staging", shared_only=True)
    assert not store.search.recall("which cluster do we deploy to?", shared_only=True)
    store.sources.share("claude", all_projects=True)
    [passage] = store.search.recall("which cluster do we deploy to?", shared_only=True)
    assert "staging" in passage.text and key not in passage.text
    path.unlink()
    assert not Store(store.data_dir, store.project_dir).search.query("staging")


def remembered(store, line):
    agent, everywhere, text = split_place(line)
    change = remember(store, store.instructions, text, agent, everywhere)
    change.apply()
    paths = change.paths
    return [os.path.relpath(path, store.project_dir.parent) for path in paths]


def test_a_line_goes_once_to_each_agent_and_shadows_no_file(store, home, monkeypatch):
    monkeypatch.setenv("PATH", "")
    for name in (".claude", ".codex", ".gemini", ".qwen"):
        (home / name).mkdir()
    shared = put(store.project_dir / "AGENTS.md", "# Rules")
    assert remembered(store, "@claude Be brief") == ["project/AGENTS.md"]
    assert remembered(store, "@all Use tabs") == [
        "project/AGENTS.md",
        "project/GEMINI.md",
        "project/.polpo/system-context.md",
    ]
    assert shared.read_text() == "# Rules\n- Be brief\n- Use tabs\n"
    assert remembered(store, "@everywhere @codex Be kind") == ["home/.codex/AGENTS.md"]
    assert remembered(store, "@alice reviews") == ["project/.polpo/system-context.md"]
    assert given(store, "codex") == ["AGENTS.md", "AGENTS.md"]
    with pytest.raises(InvalidValueError, match="no file of instructions for every project"):
        remembered(store, "@cursor @everywhere Be kind")
