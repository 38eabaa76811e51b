"""The opening screen, More, going to anything, and keys that explain themselves."""

from mindpane.presentation.fuzzy import score
from support.app import running
from support.files import put, snapshot
from support.logs import claude_log, codex_log, codex_message


async def test_with_no_model_it_opens_on_what_it_found_and_one_key_adds_it(store, home):
    claude_log(home, "one", "Why is [/the] export slow?", "It has no index.")
    claude_log(home, "two", "Rename the basket")
    codex_log(home, "three", codex_message("user", "Renew the certificates"))
    put(store.project_dir / "CLAUDE.md", "Page by id.\n@docs/money.md\n")
    put(store.project_dir / "docs/money.md", "Never float.\n")
    theirs = snapshot(home / ".claude")
    async with running(store, (80, 24)) as ui:
        await ui.sees("2 logs found", "1 log found", "↳ docs/money.md", "^g Add them all")
        assert ui.screen.lower().count("no model") == 1
        assert not store.sources.list() and ui.app.prompt.has_focus
        await ui.press("ctrl+n")
        await ui.sees("Page by id.", "history is not added yet")
        await ui.press("ctrl+l", "ctrl+o")
        await ui.sees("^g Add them all")
        await ui.press("ctrl+g")
        await ui.sees("2 sessions", "Renew the certificates", "Why is [/the] export slow?")
        await ui.sees("a few words and Enter")
        await ui.enter("no index")
        await ui.sees("1 match")
        await ui.press("o")
        await ui.wait(lambda: ui.app.services.session_id == "one")
        await ui.enter("/context")
        await ui.sees("Claude Code is given 2 parts", "Page by id.")
    assert snapshot(home / ".claude") == theirs
    assert not any(source.shared for source in store.sources.list())


async def test_go_to_finds_sessions_files_projects_servers_and_commands(store, home, tmp_path):
    put(tmp_path / "shop/AGENTS.md", "Use pnpm.\n")
    claude_log(home, "one", "The [/basket] badge is wrong", cwd=str(tmp_path / "shop"))
    store.sources.add("claude")
    store.mcp.add("tickets", {"command": "true", "enabled": False})

    async def go(typed, row):
        await ui.press("ctrl+p", *typed)
        await ui.sees(f"▸{row}")
        await ui.press("enter")

    async with running(store) as ui:
        await go("bdge bask", "session  The [/basket] badge")
        await ui.wait(lambda: ui.app.services.session_id == "one")
        await go("agents shop", "file     AGENTS.md")
        await ui.sees("Use pnpm.")
        await go("tckts", "server   tickets")
        await ui.wait(lambda: ui.app.pane_name == "mcp")
        await go("more", "command  /more")
        await ui.sees("Scheduled tasks")
        await ui.press("tab", "enter")
        await ui.sees("More › Sources")
        await ui.press("escape")
        await ui.wait(lambda: ui.app.pane_name == "more")
        await go("shop", "project  shop")
        await ui.sees("shop ▾")


def test_a_whole_word_beats_a_part_and_scattered_letters_and_signs_are_only_text():
    names = "port", "Porto trip", "export", "pick or not", "sport"
    assert [score("port", name)[0] for name in names] == [5, 4, 2, 1, 2]
    assert score("(a[^ ]\\", "f(a[^ ]\\)") and score("x]-^", "x ] - ^") and not score(".*", "any")
    assert score("a" * 30 + "b", "a " * 5000) is None


async def test_a_key_says_why_not_u_undoes_anywhere_and_a_merged_edit_is_marked(store):
    store.memory.write("one\n\ntwo\n")
    async with running(store) as ui:
        await ui.open("memory")
        await ui.press("k")
        await ui.sees("k Keep: Select a change first.")
        await ui.press("e", "x")
        put(store.memory.path, "one\n\ntwo\nthree\n")
        await ui.sees("An outside edit was merged in", "from line 4")
        await ui.press("ctrl+s")
        await ui.stops_seeing("An outside edit")
        await ui.open("profile")
        await ui.act("u")
        await ui.is_told("Took back")
        assert store.memory.read().startswith("one\n")
        put(store.project_dir / "CLAUDE.md", "Fine.\n@docs/nowhere.md\n")
        await ui.open("memory", "problems")
        await ui.sees("CLAUDE.md:2 imports docs/nowhere.md", "Correct the path")
