"""Other agents' files in the Memory and Context panes, and switching between projects."""

import re

from support.app import running
from support.files import put
from support.logs import claude_edit, claude_log, claude_worked


async def test_a_rule_is_edited_in_place_and_merges_with_an_outside_edit(store, home):
    front = "---\npaths: ['*.py']\n---\n"
    target = put(home / "dotfiles/python.md", f"{front}Use types.\n")
    link = home / ".claude/rules/python.md"
    link.parent.mkdir(parents=True)
    link.symlink_to(target)
    async with running(store) as ui:
        pane = await ui.open("memory", str(link))
        await ui.sees("Yours", "Read by Claude Code", "paths: ['*.py']")
        await ui.press("e", *["down"] * 3, *"Do ")
        target.write_text(f"{front}Use types.\nFrom outside.\n")
        await ui.sees("Do Use types.", "From outside.")
        await ui.press("ctrl+s")
        await ui.wait(lambda: not pane.note.is_editing)
        assert link.is_symlink() and target.read_text() == f"{front}Do Use types.\nFrom outside.\n"
        await ui.enter("/undo")
        await ui.is_told("Took back")
        put(store.project_dir / ".cursor/rules/new.mdc", "Made meanwhile\n")
        await ui.sees(".cursor/rules/new.mdc")
    assert target.read_text() == f"{front}Use types.\nFrom outside.\n"
    assert [path.name for path in target.parent.iterdir()] == ["python.md"]


async def test_changes_are_marked_traced_to_their_conversation_kept_and_reverted(store, home):
    path = put(store.project_dir / "CLAUDE.md", "One\nTwo\nThree\n")
    store.audit.changes()
    put(path, "One\nPage by [/id]\nTwo\n")
    claude_worked(store, home, "s1", claude_edit(path, "One", "One\nPage by [/id]"))
    async with running(store, (80, 24)) as ui:
        await ui.sees("Memory•")
        await ui.open("memory", "changes")
        await ui.sees("• CLAUDE.md", "+ Page by [/id]", "- Three", "change 1 of 2", "export time")
        await ui.press("enter")
        await ui.wait(lambda: ui.app.pane_name == "chat" and ui.app.services.session_id == "s1")
        await ui.open("memory", "changes")
        await ui.act("k")
        await ui.sees("change 1 of 1")
        await ui.act("u")
        await ui.stops_seeing("Memory•")
    assert path.read_text() == "One\nPage by [/id]\nTwo\nThree\n"


def preview(ui):
    return " ".join(row.partition("┃│")[2].rstrip("│ ") for row in ui.screen.splitlines())


async def test_an_import_from_outside_the_project_is_shown_only_once_trusted(store, tmp_path):
    outside = put(tmp_path / "elsewhere.md", "Kept elsewhere")
    put(store.project_dir / "CLAUDE.md", "@../elsewhere.md")
    async with running(store) as ui:
        await ui.open("memory", str(outside))
        await ui.sees("untrusted", "Trust the link")
        # Where the preview wraps depends on the length of the path.
        await ui.wait(lambda: "has not been read" in " ".join(preview(ui).split()))
        assert "Kept elsewhere" not in ui.screen
        await ui.press("a", "ctrl+y")
        await ui.sees("Kept elsewhere")


async def test_the_context_pane_shows_what_is_loaded_cut_and_left_out(store):
    put(store.project_dir / "AGENTS.md", "First line\n" + "More text here\n" * 3000)
    put(store.project_dir / "api/AGENTS.md", "Too late\n")
    async with running(store) as ui:
        await ui.open("context", "codex api")
        await ui.sees("Codex is given 1 part", "cut off at line 2185", "past the limit")
        await ui.press("down")
        await ui.sees("First line")
        await ui.enter("/context cursor")
        await ui.sees("manual")
        await ui.enter("/remember @gemini Be brief")
        await ui.is_told("Added to GEMINI.md")
        await ui.enter("/context gemini")
        await ui.sees("Gemini CLI is given 1 part")


async def test_switching_the_project_keeps_all_unsaved_typing(store, home, tmp_path):
    first = put(store.project_dir / "CLAUDE.md", "First\n")
    put(tmp_path / "shop/.polpo/memory.md", "The shop's memory\n")
    claude_log(home, "one", "Hello", cwd=str(tmp_path / "shop"))
    store.sources.add("claude")
    async with running(store) as ui:
        await ui.open("memory", "CLAUDE.md")
        await ui.press("e", *"draft ", "escape", *"half a message")
        await ui.pilot.click("Header", offset=(ui.screen.index("project"), 0))
        await ui.sees("1 session")
        await ui.press("enter")
        await ui.sees("shop ▾", "The shop's memory", "half a message", "● live")
        assert ui.app.store.project_dir == tmp_path / "shop"
        await ui.enter("/project nowhere")
        await ui.is_told("there is no project 'nowhere'")
        await ui.enter("/project project")
        await ui.sees("project ▾")
        await ui.open("memory", "CLAUDE.md")
        await ui.sees("draft First", "unsaved")
    assert first.read_text() == "First\n"


async def test_many_files_of_one_kind_are_folded_and_still_open_by_name(store, home):
    memory = home / ".claude/projects" / re.sub(r"\W|_", "-", str(store.project_dir)) / "memory"
    for n in range(30):
        put(memory / f"fact{n}.md", f"Fact number {n}.")
        put(store.project_dir / f".cursor/rules/rule{n}.mdc", "A rule.")
        put(store.project_dir / f"part{n}/AGENTS.md", "A part.")
    put(store.project_dir / "GEMINI.md", "For Gemini.")
    put(home / ".codex/AGENTS.md", "For Codex.")
    async with running(store, (80, 24)) as ui:
        await ui.open("memory")
        await ui.sees("+ claude memory", "+ .cursor/rules/", "+ **/AGENTS.md")
        await ui.sees("GEMINI.md", "Problems", "codex/AGENTS.md")
        await ui.open("memory", "memory/fact27.md")
        await ui.sees("Fact number 27.")


async def test_a_short_name_never_opens_another_projects_file(store, home, tmp_path):
    theirs = put(tmp_path / "shop/AGENTS.md", "Use pnpm.")
    claude_log(home, "one", "Hello", cwd=str(theirs.parent))
    store.sources.add("claude")
    async with running(store) as ui:
        await ui.open("memory", str(theirs))
        await ui.sees("Use pnpm.")
        await ui.open("memory", "memory.md")
        await ui.enter("/memory AGENTS.md")
        await ui.is_told("no note 'AGENTS.md' in this project")
        assert "Use pnpm." not in ui.screen
        put(store.project_dir / "AGENTS.md", "Use yarn.")
        await ui.enter("/memory agents.md")
        await ui.sees("Use yarn.")
