import shutil

from support.app import running
from support.logs import chat, claude_log


async def test_add_share_keep_browse_and_remove(store, home):
    claude_log(home, "c1", "How do refunds work?")
    async with running(store, (80, 24)) as ui:
        await ui.open("sources")
        await ui.sees("found, not added")
        await ui.press("enter")
        await ui.sees("1 session · private · keeps copies")
        await ui.press("s")
        await ui.sees("Share Claude Code?")
        await ui.press("ctrl+y")
        await ui.sees("1 session · shared")
        await ui.act("k")
        await ui.sees("after 30 days")
        await ui.act("k")
        await ui.is_told("Later changes are copied")
        assert store.sources.get("claude")[2:] == (True, True, False)
        await ui.act("s")
        await ui.sees("1 session · private")
        await ui.press("s")
        await ui.sees("Share Claude Code?", "All projects")
        await ui.press("ctrl+t")
        await ui.sees("shared from all projects")
        assert store.sources.scope().all_projects == {"claude"}
        await ui.press("enter")
        await ui.sees("How do refunds work?")
        await ui.open("sources")
        await ui.act("d")
        await ui.sees("found, not added")
    assert store.sources.list() == []


async def test_a_folder_is_asked_for_and_its_loss_is_shown(store, home):
    chat(home / "c", "s1", "hello")
    async with running(store) as ui:
        pane = await ui.open("sources")
        await ui.sees("absent agents not shown")
        assert "Construct" not in ui.screen
        await ui.press("w")
        await ui.wait(lambda: pane.rows.move_to("construct "))
        await ui.press("enter")
        await ui.sees("A folder with the history of Construct")
        await ui.press(*"~/c", "ctrl+y")
        await ui.sees("1 session")
        shutil.rmtree(home / "c")
        await ui.sees("cannot be read")
