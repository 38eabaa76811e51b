"""A change to other agents' files is one unit: recorded first, all or none, and undone by keys."""

import itertools
import json
import os
import random
import tomllib

import pytest

from mindpane_store import ConflictError, NotFoundError, Store, StoreError
from mindpane_store.files.change import Change, Edit
from mindpane_store.files.changes import file_swap
from mindpane_store.steering.instructions.remember import remember
from support.faults import failing_at, killed_at
from support.files import put

KEY = "ghp_" + "Zq8Rk3Vn7Lw2Xp9Tb4Hc6Jd1Mf5Gs0YaQeUi"
LOGIN = "login-4f9a0c27d1"
WIKI = {"command": "wiki", "env": {"GITHUB_TOKEN": KEY}}


def meaning(path):
    if not path.exists() or path.suffix == ".md":
        return path.read_text() if path.exists() else None
    return (tomllib if path.suffix == ".toml" else json).loads(path.read_text())


def agent_saves(path, **keys):
    os.replace(put(path.with_name("saving"), json.dumps(meaning(path) | keys, indent=1)), path)


def change_of(store, path, change, title="edit"):
    return Change(store, title, [Edit.of_settings(path, change)])


def our_bytes(store):
    roots = store.data_dir, store.state_folder.root
    return b"".join(p.read_bytes() for root in roots for p in root.rglob("*") if p.is_file())


def litter(home):
    return [*home.parent.rglob("*.mindpane-tmp")]


@pytest.fixture
def config(home):
    settings = {"primaryApiKey": LOGIN, "mcpServers": {"wiki": WIKI, "db": {"command": "db"}}}
    return put(home / ".claude.json", json.dumps(settings, indent=2))


def remove_wiki(store, config):
    change_of(store, config, lambda settings: settings["mcpServers"].pop("wiki")).apply()


def test_undo_takes_back_our_keys_and_leaves_a_new_login(store, config):
    remove_wiki(store, config)
    agent_saves(config, primaryApiKey="new", mcpServers={"theirs": {"command": "x"}})
    store.history.undo(config)
    servers = {"theirs": {"command": "x"}, "wiki": WIKI}
    assert meaning(config) == {"primaryApiKey": "new", "mcpServers": servers}
    with pytest.raises(NotFoundError):
        store.history.undo(config)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", '{"s": {\r\n // Ours\r\n "a": {"x": 1.50 /* why */},\r\n "b": {"k": 2},\r\n}}'),
        ("a.json", '\ufeff{"s":{"b":{"k":2},"a":{"x":1}}}'),
        ("a.toml", '# Top\n[s.a]\nx = 0x10 # why\nday = 2026-01-01\n\n[s.b]\nk = "two"'),
    ],
)
def test_undo_of_an_untouched_file_gives_each_byte_back(store, home, name, text):
    path = put(home / name, text.encode())
    change_of(store, path, lambda settings: settings["s"].pop("a")).apply()
    assert path.read_bytes() != text.encode()
    store.history.undo()
    assert path.read_bytes() == text.encode()


def test_a_collision_in_one_file_refuses_the_whole_undo(store, home, config):
    store.connections.connect("claude").apply()
    servers = meaning(config)["mcpServers"]
    servers["mindpane"]["env"] = {"THEIRS": "1"}
    agent_saves(config, mcpServers=servers)
    files = config, home / ".claude/settings.json"
    before = [*map(meaning, files)]
    with pytest.raises(ConflictError, match=r"mcpServers\.mindpane"):
        store.history.undo()
    assert [*map(meaning, files)] == before


@pytest.mark.parametrize("indent", [None, 2])
def test_we_keep_only_what_we_removed_and_only_until_it_is_back(store, home, config, indent):
    config.write_text(json.dumps(meaning(config), indent=indent))
    store.connections.connect("claude").apply()
    change_of(store, home / ".cursor/mcp.json", lambda s: s.update(mcpServers={"w": WIKI})).apply()
    assert LOGIN.encode() not in our_bytes(store) and KEY.encode() not in our_bytes(store)
    remove_wiki(store, config)
    assert LOGIN.encode() not in our_bytes(store)
    assert not [*store.data_dir.rglob("*.log")]
    store.history.undo()
    assert KEY in config.read_text() and KEY.encode() not in our_bytes(store)


def test_a_configs_history_is_of_our_keys(store, config):
    remove_wiki(store, config)
    agent_saves(config, primaryApiKey="new")
    assert [version.note for version in store.history.versions(config)] == ["edit", ""]
    assert [path for path, _ in store.history.files()] == [config]
    assert '"wiki"' in (diff := store.history.diff(config, 2)) and KEY not in diff
    store.history.restore(config, 1)
    assert (meaning(config)["primaryApiKey"], meaning(config)["mcpServers"]["wiki"]) == (
        "new",
        WIKI,
    )


def test_one_undo_takes_back_a_remembered_line_from_every_file(store, home):
    for folder in (".claude", ".codex", ".gemini"):
        (home / folder).mkdir()
    old = put(store.project_dir / "CLAUDE.md", "# Shop\n")
    paths = remember(store, store.instructions, "Use pnpm", "all", False).apply()
    assert {path.name for path in paths} >= {"AGENTS.md", "CLAUDE.md", "system-context.md"}
    old.write_text("# The shop\n" + old.read_text().partition("\n")[2])
    undone = store.history.undo()
    assert {undone.path, *undone.others} == set(paths)
    assert [(p.name, p.read_text()) for p in paths if p.exists()] == [("CLAUDE.md", "# The shop\n")]


def test_a_read_only_file_stops_all_of_it(store, home, config):
    put(home / ".claude/settings.json", "{}").chmod(0o444)
    before = config.read_bytes()
    with pytest.raises(StoreError, match="read-only"):
        store.connections.connect("claude").apply()
    assert config.read_bytes() == before


def test_a_result_that_does_not_parse_is_refused(store, config):
    before = config.read_bytes()
    with pytest.raises(StoreError):
        store.foreign.update(config, lambda old: old[:-1])
    assert config.read_bytes() == before


def test_hard_links_stay_one_file(store):
    first, second = put(store.project_dir / "CLAUDE.md", "# P\n"), store.project_dir / "AGENTS.md"
    os.link(first, second)
    edits = [Edit.of_text(path, lambda text: text + "- a\n") for path in (first, second)]
    assert Change(store, "add", edits).apply() == [first]
    store.history.undo()
    assert first.samefile(second) and second.read_text() == "# P\n"


@pytest.mark.parametrize("exists", [False, True])
def test_a_file_that_gains_a_secret_is_private(store, home, exists):
    paths = home / ".cursor/mcp.json", store.project_dir / ".mcp.json"
    for path in paths if exists else ():
        put(path, "{}").chmod(0o644)
    change_of(store, paths[1], lambda s: s.update(a={"env": {"MODE": "dev"}})).apply()
    assert paths[1].stat().st_mode & 0o044
    for path in paths:
        change_of(store, path, lambda settings: settings.update(wiki=WIKI)).apply()
        assert path.stat().st_mode & 0o777 == 0o600


def test_a_save_in_place_that_our_rename_overtook_is_not_lost(store, config, monkeypatch):
    swap_in, saves = file_swap.swap_in, [meaning(config) | {"starts": 2}]

    def overtaking(path, staged):
        if saves:
            path.write_text(json.dumps(saves.pop()))
        swap_in(path, staged)

    monkeypatch.setattr(file_swap, "swap_in", overtaking)
    remove_wiki(store, config)
    assert meaning(config)["starts"] == 2 and "wiki" not in meaning(config)["mcpServers"]
    store.history.undo()
    assert meaning(config)["starts"] == 2 and meaning(config)["mcpServers"]["wiki"] == WIKI


def test_undo_waits_for_the_owners_lock(store, config, monkeypatch):
    remove_wiki(store, config)
    swap_in, held = file_swap.swap_in, []
    lock = config.with_name(".claude.json.lock")
    monkeypatch.setattr(file_swap, "swap_in", lambda *a: (held.append(lock.is_dir()), swap_in(*a)))
    store.history.undo()
    assert held == [True] and not lock.exists()


def test_no_mask_is_written_over_their_text(store, config):
    path = put(store.project_dir / "CLAUDE.md", text := f"# P\ntoken {KEY}\na\n")
    store.foreign.update(path, lambda old: old + b"ours\n")
    store.audit.changes()
    store.eraser.erase(store.eraser.plan(store.eraser.of_text(KEY)))
    path.write_text(path.read_text() + "the agent's\n")
    store.audit.review.revert(store.audit.changes()[-1])
    assert path.read_text() == text + "ours\n"
    store.history.restore(path, 1)
    assert path.read_text() == text
    store.foreign.update(path, lambda _: b"# P\na\n")
    with pytest.raises(ConflictError, match="erased"):
        store.history.undo()
    assert change_of(store, config, lambda s: s.pop("mcpServers")).removes_erased_text()
    remove_wiki(store, config)
    with pytest.raises(ConflictError, match="erased"):
        store.history.undo()
    assert "wiki" not in config.read_text() and KEY.encode() not in our_bytes(store)
    assert store.changes.skip_last().paths == [config]
    assert next(store.changes.log.newest_first()).paths == [path]


@pytest.mark.parametrize("how", ["once", "full"])
def test_a_failure_at_any_step_changes_all_files_or_none(store, home, config, how):
    files = config, home / ".claude/settings.json"
    before = [*map(meaning, files)]
    for step in itertools.count():
        plan, failed = store.connections.connect("claude"), False
        with failing_at(step, how) as fault:
            try:
                plan.apply()
            except StoreError:
                failed = True
        if not failed:
            assert [meaning(path) != old for path, old in zip(files, before, strict=True)] == [1, 1]
        if not failed or store.has_interrupted_change():
            store.history.undo()
        assert [*map(meaning, files)] == before and not litter(home)
        if not fault.struck:
            break
    assert step > 10


def random_change(store, files, rng, number):
    def change(settings):
        servers = settings.setdefault("servers", {})
        name, action = rng_choice
        if action == "add" or name not in servers:
            servers[name] = {"command": f"run{number}", "args": ["a"]}
        elif action == "remove":
            del servers[name]
        else:
            servers[name]["enabled"] = not servers[name].get("enabled", True)
        settings.setdefault("off", []).append(f"n{number}")

    rng_choice = rng.choice("abc"), rng.choice(["add", "remove", "switch"])
    edits = [
        Edit.of_text(path, lambda text: f"{text}- rule {number}\n")
        if path.suffix == ".md"
        else Edit.of_settings(path, change)
        for path in rng.sample(files, rng.randint(1, len(files)))
    ]
    return Change(store, f"change {number}", edits)


@pytest.mark.parametrize("seed", range(12))
def test_random_commands_kills_and_saves_lose_nothing(store, home, seed):
    rng = random.Random(seed)
    state = put(home / ".agent/state.json", '{"login": "a", "servers": {"a": {"command": "x"}}}')
    toml = put(home / ".agent/config.toml", '# Mine\nmodel = "m"\n[servers.b]\ncommand = "x"\n')
    rules = put(store.project_dir / "AGENTS.md", "# Rules\n\nKeep this.\n")
    os.link(rules, store.project_dir / "CLAUDE.md")
    files = [state, toml, rules, home / ".new/mcp.json"]
    expected, saves = [*map(meaning, files)], 0

    def undo():
        try:
            Store(store.data_dir, store.project_dir).history.undo()
        except NotFoundError:
            return False
        return True

    for number in range(14):
        change = random_change(store, files, rng, number)
        action = undo if rng.random() < 0.25 else change.apply
        killed_at(rng.randrange(35), action) if rng.random() < 0.5 else action()
        if rng.random() < 0.5:
            saves += 1
            agent_saves(state, starts=saves)
            toml.write_text(f"save{saves} = true\n{toml.read_text()}")
            expected[0]["starts"], expected[1][f"save{saves}"] = saves, True
        for path in files:
            meaning(path)
        with store.data_folder.lock() if rng.random() < 0.5 else store.data_folder.bare_lock():
            if action != undo and not store.has_interrupted_change():
                marks = [
                    f"n{number}'" in str(m := meaning(p)) or f"rule {number}\n" in str(m)
                    for p in change.paths
                ]
                assert len(set(marks)) == 1
    while undo():
        pass
    assert [*map(meaning, files)] == expected
    assert not litter(home) or all(".local" in str(p) or "/data/" in str(p) for p in litter(home))
    assert rules.samefile(store.project_dir / "CLAUDE.md")


def test_after_a_kill_undo_never_takes_back_an_older_change(store, home):
    rules = put(store.project_dir / "CLAUDE.md", "# P\n")
    store.foreign.update(rules, lambda old: old + b"- keep\n")
    path = put(home / ".codex/config.toml", text := '[servers.docs]\ncommand = "docs"\n')
    for step in itertools.count():
        change = change_of(store, path, lambda settings: settings["servers"].pop("docs"))
        was_killed = killed_at(step, change.apply)
        if store.has_interrupted_change():
            assert any("interrupted" in finding.problem for finding in store.health())
        if store.has_interrupted_change() or path.read_text() != text:
            assert store.history.undo().path == path
        assert (path.read_text(), rules.read_text()) == (text, "# P\n- keep\n")
        if not was_killed:
            break


def test_a_parked_server_whose_token_was_erased_is_not_put_back_masked(store, home):
    path = put(home / ".cursor/mcp.json", json.dumps({"mcpServers": {"wiki": WIKI}}))
    servers = store.agent_servers
    servers.set_enabled(servers.find("wiki", "cursor"), False).apply()
    store.eraser.erase(store.eraser.plan(store.eraser.of_text(KEY)))
    with pytest.raises(StoreError, match="erased"):
        servers.set_enabled(servers.find("wiki", "cursor"), True).apply()
    assert "erased" not in path.read_text()


def test_a_new_file_of_ours_in_a_project_is_private_if_it_holds_a_secret(store):
    store.memory.write(f"The token is {KEY}\n")
    assert store.memory.path.stat().st_mode & 0o777 == 0o600
