"""The app offers to move a project whose folder is gone, in place of an error."""

import subprocess

import pytest

from mindpane_store import Store
from support import projects
from support.app import running
from support.files import put


@pytest.mark.parametrize("was_seen", [True, False])
async def test_resuming_in_a_renamed_repository_offers_the_move(
    home, tmp_path, monkeypatch, was_seen
):
    put(home / "bin/claude", "#!/bin/sh\n").chmod(0o700)
    monkeypatch.setenv("PATH", str(home / "bin"), prepend=":")
    old, new = tmp_path / "billing", tmp_path / "payments"
    subprocess.run(["git", "init", "-q", old], check=True)
    identity = ["-c", "user.name=a", "-c", "user.email=a@example.com"]
    commit = ["git", "-C", old, *identity, "commit", "--allow-empty", "-m", "Begin"]
    printed, log = subprocess.check_output(commit, text=True), projects.claude(home, old)
    if was_seen:
        async with running(before := Store(tmp_path / "data", old)) as ui:
            await ui.wait((before.state_folder.root / "first-commits.json").exists)
    else:
        put(log, log.read_text() + projects.claude_turn(old, printed))
    old.rename(new)
    store = Store(tmp_path / "data", new)
    store.sources.add("claude", keep=False)
    async with running(store) as ui:
        await ui.open("sessions")
        await ui.sees("Look in", "enter Resume")
        await ui.press("enter")
        await ui.sees("Move the project's history there?")
        await ui.press("ctrl+y")
        await ui.wait(lambda: (projects.claude_folder(home, new) / log.name).exists())
    assert [row.project for row in store.sessions.list()] == [str(new)]
