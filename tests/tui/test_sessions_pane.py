import json
import subprocess
from datetime import datetime, timedelta

import pytest
from rich.cells import cell_len

from mindpane.panes.sessions import browser
from mindpane_store.activity.search import index_writer, indexing, search
from mindpane_store.system import python_command
from support.app import running
from support.files import put
from support.logs import chat, claude_edit, claude_log, claude_worked


@pytest.fixture
def filled(store):
    chat(store.data_dir, "new", "Nightly export", "It scans orders.", updated_at=1.7e9 + 3)
    chat(store.data_dir, "mid", "Lisbon [/trip] \x1b[0m", "Pack an umbrella.", updated_at=1.7e9 + 2)
    chat(store.data_dir, "old", "Refund flow", *["ok"] * 60, "a walrus", "ok", updated_at=1.7e9 + 1)
    return store


async def listed(ui, *ids):
    await ui.wait(lambda: ui.session_ids == list(ids))


async def opened(ui):
    pane = await ui.open("sessions")
    await listed(ui, "new", "mid", "old")
    return pane


async def test_an_empty_pane_says_what_to_do_and_follows_the_files(store):
    async with running(store) as ui:
        await ui.open("sessions")
        await ui.sees("No sessions yet")
        await ui.press("enter", "shift+up", "delete")
        chat(store.data_dir, "s1", "From outside")
        await ui.sees("From outside", "1 session ")


async def test_the_preview_follows_the_cursor_and_goes_under_a_narrow_list(filled):
    async with running(filled) as ui:
        await opened(ui)
        await ui.sees("It scans orders.", "Lisbon [/trip] ␛[0m")
        await ui.press("down")
        await ui.sees("Pack an umbrella.")
        await ui.pilot.resize_terminal(80, 24)
        preview, rows = ui.app.pane.query_one("Preview"), ui.app.pane.query_one("RowList")
        await ui.wait(lambda: preview.region.y >= rows.region.bottom)
        await ui.sees("Pack an umbrella.")
        await ui.press("enter")
        await ui.wait(lambda: (ui.app.pane_name, ui.app.services.session_id) == ("chat", "mid"))


async def test_typing_filters_and_enter_opens_at_the_hit(filled):
    async with running(filled, (80, 24)) as ui:
        await opened(ui)
        await ui.press("ctrl+f", *"walr")
        await listed(ui, "old")
        await ui.sees("a walrus", "1 match")
        await ui.press("enter", "enter")
        await ui.wait(lambda: ui.app.pane_name == "chat" and ui.app.chat.transcript.cursor == 61)


@pytest.mark.parametrize(
    ("command", "title"), [("/search", "Recalled: none has every word"), ("/recall", "Recalled")]
)
async def test_a_question_is_recalled_and_opens_in_place(filled, command, title):
    async with running(filled) as ui:
        await ui.enter(f"{command} where did we see walruses?")
        await listed(ui, "old")
        await ui.sees(title, "a walrus", "1 passage")
        await ui.press("enter")
        await ui.wait(lambda: ui.app.pane_name == "chat" and ui.app.chat.transcript.cursor == 61)


async def test_a_recalled_instruction_opens_in_context(filled):
    filled.soul.write("Speak like a narwhal.")
    async with running(filled) as ui:
        await ui.enter("/recall narwhals")
        await listed(ui, "SOUL.md")
        await ui.press("enter")
        await ui.wait(lambda: ui.app.pane_name == "context")
        await ui.sees("Speak like a narwhal.")


async def test_the_search_command_finds_notes(filled):
    filled.notes.topic("zoo").write("# Zoo\n\nThe narwhal is shy.\n\nFeed it at noon.")
    async with running(filled) as ui:
        await ui.enter("/search narwal")
        await ui.sees("The narwhal is shy.", "Feed it at noon.")
        await ui.press("enter")
        await ui.wait(lambda: ui.app.pane_name == "memory")
        await ui.sees("Feed it at noon.")
        await ui.enter("/search qqqq")
        await ui.sees("Nothing matches")


async def test_more_results_come_with_scrolling(store):
    for number in range(70):
        chat(store.data_dir, f"s{number}", "walrus")
    async with running(store, (80, 24)) as ui:
        await ui.enter("/search walrus")
        for tally in ("the best 12", "the best 24", "the best 48"):
            await ui.sees(tally)
            await ui.press("end")
        await ui.sees("70 matches")


async def test_pins_come_first_in_their_order(filled):
    async with running(filled) as ui:
        pane = await opened(ui)
        await ui.press("end")
        await ui.act("p")
        await listed(ui, "old", "new", "mid")
        assert pane.rows.current.id == "old"
        await ui.press("end")
        await ui.act("p")
        await listed(ui, "old", "mid", "new")
        await ui.act("K")
        await listed(ui, "mid", "old", "new")
        await ui.act("p")
        await listed(ui, "old", "new", "mid")


async def test_rename_export_fork_and_new(filled):
    async with running(filled) as ui:
        await opened(ui)
        await ui.press("r")
        await ui.sees("^y Rename")
        await ui.press(*"Slow", "enter")
        assert filled.sessions.get("new").title == "Nightly export"
        await ui.press("ctrl+y")
        await ui.sees("▸Slow")
        for answer in ("Exported to", "already exists"):
            await ui.press("x")
            await ui.sees("slow.md")
            await ui.press(*"a.json", "ctrl+y")
            await ui.is_told(answer)
        assert json.loads((filled.project_dir / "a.json").read_text())["title"] == "Slow"
        await ui.act("f")
        await ui.wait(lambda: ui.app.pane_name == "chat")
        assert filled.sessions.get(ui.app.services.session_id).title == "Slow (fork)"
        await ui.open("sessions")
        await ui.act("n")
        await ui.wait(lambda: (ui.app.pane_name, ui.app.services.session_id) == ("chat", ""))


async def test_delete_undo_the_archive_and_the_trash(filled):
    put(filled.data_dir / "sessions/archive/gone.json", {"id": "gone", "title": "Long ago"})
    async with running(filled) as ui:
        await opened(ui)
        await ui.act("d")
        await ui.is_told("Press u")
        await ui.act("u")
        await ui.is_told("Restored")
        await listed(ui, "new", "mid", "old")
        await ui.press("end")
        await ui.act("d")
        await listed(ui, "new", "mid")
        await ui.press("A")
        await ui.sees("Long ago")
        await ui.act("u")
        await ui.sees("Nothing is archived")
        await ui.press("A")
        await ui.sees("▸Refund flow", "deleted")
        await ui.act("u")
        await ui.sees("The trash holds no sessions")
    assert len(filled.sessions.list()) == 4


async def test_a_damaged_session_says_why(store):
    put(store.data_dir / "sessions/bad.json", '{"messages": [{"role": "user", "content": "Kept"},')
    async with running(store, (200, 50)) as ui:
        await ui.open("sessions")
        await ui.sees("! Kept", "column")


async def test_a_sources_session_resumes_in_its_own_tool(store, home, tmp_path, monkeypatch):
    put(tmp_path / "bin/claude", '#!/bin/sh\necho "$@" > ran\n').chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    log = claude_log(home, "c1", "Theirs", cwd=str(home))
    store.sources.add("claude")
    async with running(store) as ui:
        await ui.open("sessions")
        await listed(ui, "c1")
        await ui.press("delete")
        await listed(ui)
        await ui.act("u")
        await listed(ui, "c1")
        await ui.sees("enter Resume", "o Open in Chat")
        await ui.press("enter")
        await ui.wait((home / "ran").exists)
        claude_log(home, "c2", "Written meanwhile")
        await ui.sees("Written meanwhile")
    assert log.exists()


@pytest.fixture
def all_work_is_large(monkeypatch):
    for limit in ("_QUICK_TO_INDEX", "_QUICK_TO_READ"):
        monkeypatch.setattr(search, limit, (1, 1 << 30))


async def test_a_large_index_is_built_by_another_process(filled, all_work_is_large, monkeypatch):
    monkeypatch.delattr(index_writer, "ShardWriter")
    put(filled.project_dir / "tantivy.py", "raise SystemExit('a project file was imported')")
    async with running(filled) as ui:
        await ui.enter("/search walrus")
        await ui.sees("a walrus", "1 match")


async def test_a_build_shows_progress_and_can_be_stopped(filled, all_work_is_large, monkeypatch):
    stuck = ["sh", "-c", "echo $$ > pid; echo Indexing 1000 3000; exec sleep 600"]
    monkeypatch.setattr(indexing, "python_command", lambda *_: stuck)
    async with running(filled) as ui:
        await ui.enter("/search walrus")
        await ui.sees("Indexing 1,000 of 3,000")
        await ui.press("ctrl+c")
        await ui.sees("Indexing stopped")
        pid = (filled.project_dir / "pid").read_text().strip()
        await ui.wait(lambda: subprocess.run(["sh", "-c", f"kill -0 {pid}"]).returncode)
        monkeypatch.setattr(indexing, "python_command", python_command)
        await ui.enter("/search walrus")
        await ui.sees("a walrus", "1 match")


async def test_results_fill_in_during_a_build(filled, monkeypatch):
    script = """
echo Indexing 1 3
until [ -e go ]; do sleep 0.02; done
"$@" > /dev/null
while echo Indexing 2 3; do sleep 0.05; done
"""
    build = python_command("mindpane_store.child", filled.data_dir, filled.project_dir, "index")
    unending = ["sh", "-c", script, "sh", *build]
    monkeypatch.setattr(indexing, "python_command", lambda *_: unending)
    monkeypatch.setattr(search, "_QUICK_TO_INDEX", (1, 1 << 30))
    monkeypatch.setattr(browser, "_CATCH_UP_SECONDS", 0)
    async with running(filled) as ui:
        await ui.enter("/search walrus")
        await ui.sees("Indexing 1 of 3", "Nothing so far")
        put(filled.project_dir / "go", "")
        await ui.sees("Indexing 2 of 3", "a walrus")


async def test_the_cursor_stays_on_top_during_a_build(filled, monkeypatch):
    unending = ["sh", "-c", "while echo Indexing 2 3; do sleep 0.05; done"]
    monkeypatch.setattr(indexing, "python_command", lambda *_: unending)
    monkeypatch.setattr(search, "_QUICK_TO_INDEX", (1, 1 << 30))
    monkeypatch.setattr(browser, "_CATCH_UP_SECONDS", 0)
    async with running(filled) as ui:
        pane = await opened(ui)
        await ui.sees("Indexing 2 of 3")
        assert pane.has_focus_within
        chat(filled.data_dir, "newest", "Read last", updated_at=1.7e9 + 4)
        await listed(ui, "newest", "new", "mid", "old")
        assert pane.selected.id == "newest"


async def test_a_long_title_is_cut_and_the_columns_stay_in_line(store):
    for number, title in enumerate(("Short", "word " * 30, "東京" * 30, "a" + "東京" * 30)):
        chat(store.data_dir, f"s{number}", "Hi", title=title, updated_at=1.7e9)
    clock = f"{datetime.fromtimestamp(1.7e9):%H:%M}"
    async with running(store, (80, 24)) as ui:
        await ui.open("sessions")
        await ui.sees("4 sessions")
        starts = [row.partition(clock)[0] for row in ui.screen.split("\n") if clock in row][:4]
        assert len({*map(cell_len, starts)}) == 1
        assert sorted(("…" in start, "Short" in start) for start in starts) == [
            (False, True),
            *[(True, False)] * 3,
        ]


async def test_it_opens_on_this_project_by_day_and_one_key_widens_it(store, home, tmp_path):
    project, worktree = store.project_dir, tmp_path / "feature"
    put(project / ".git/worktrees/feature/gitdir", f"{worktree}/.git")
    put(worktree / ".git", f"gitdir: {project}/.git/worktrees/feature")
    now = datetime.now().astimezone()
    earlier = now - timedelta(3)
    claude_log(home, "here", "Here", cwd=str(project), timestamp=now.isoformat())
    claude_log(home, "tree", "In a tree", cwd=str(worktree), timestamp=earlier.isoformat())
    claude_log(home, "far", "Far away", timestamp="2020-03-02T12:00:00Z")
    store.sources.add("claude")
    async with running(store, (80, 24)) as ui:
        await ui.sees("This project", "Today", "▸Here", f"{earlier:%A %-d %B}", "feature")
        await listed(ui, "here", "tree")
        await ui.press("down")
        await ui.sees("▸In a tree")
        await ui.press("W")
        await ui.sees("All projects", "March 2020", "Far away")
        for day in (f"{earlier:%A}".lower(), f"on:{earlier:%Y-%m-%d}"):
            ui.app.pane.box.fill(day)
            await listed(ui, "tree")
            ui.app.pane.box.fill("")
            await listed(ui, "here", "tree", "far")


async def test_a_search_keeps_to_this_project_while_it_has_a_match(store, home):
    claude_log(home, "here", "A walrus", cwd=str(store.project_dir))
    claude_log(home, "far", "A walrus and a narwhal", cwd=f"{store.project_dir}-api")
    store.sources.add("claude")
    async with running(store) as ui:
        await ui.enter("/search walrus")
        await ui.sees("This project", "1 match")
        assert ui.session_ids == ["here"]
        await ui.press("W")
        await ui.sees("All projects", "2 matches")
        await ui.press("W")
        await ui.enter("/search narwhal")
        await ui.sees("Other projects", "1 match")
        assert ui.session_ids == ["far"]


async def test_undo_names_what_it_will_take_back(store):
    async with running(store) as ui:
        await ui.open("sessions")
        await ui.press("u")
        await ui.sees("There is nothing to undo.")
        store.sessions.append("own", "user", "Hello")
        store.sessions.rename("own", "Refunds")
        store.memory.append("Use tabs")
        for name, told in (("memory.md", "memory.md"), ("“Refunds”", "the session “Hello”")):
            await ui.press("u")
            await ui.sees("Take back", f"{name}?")
            await ui.press("ctrl+y")
            await ui.is_told(told)


async def test_the_preview_names_a_sessions_commits_and_blame_completes_names(
    store, home, monkeypatch
):
    for name in ("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"):
        monkeypatch.setenv(name, "2026-03-01T10:30:00Z")
    path = put(store.project_dir / "src/export.py", "page_size = 500\n")
    claude_worked(store, home, "s1", claude_edit(path, "page_size = 10", "page_size = 500"))
    for words in (["init"], ["add", "src"], ["commit", "-m", "Page [/the] export"]):
        identity = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
        subprocess.run(["git", *identity, *words], cwd=store.project_dir, check=True)
    async with running(store) as ui:
        await ui.sees("Page [/the] export")
        await ui.press(*"/blame expo")
        await ui.sees("▸src/export.py")
        await ui.press("enter")
        await ui.sees("More › Blame", " 1  page_size = 500")
