"""A real agent reopens a session that it had deleted, once its kept copy is put back."""

import os
import time

import pytest

from agents.test_usage import DELEGATE

pytestmark = pytest.mark.agents


@pytest.mark.parametrize("kind", ["claude", "gemini", "codex"])
def test_a_kept_session_resumes_with_its_subagent(start, kind, store):
    agent = start(kind)
    agent.ask("Why does the walrus export fail?", DELEGATE[kind], *["The narwhal is missing."] * 2)
    store.sources.add(kind)
    if not store.sources.get(kind).days_until_deleted:
        store.sources.set_keep_copies(kind)
        store.sources.keep_copies()
    (row,) = store.sessions.list()
    (run,) = store.sessions.get(row.id).subagents
    logs = {path: path.read_bytes() for path in (store.sessions.get(n).path for n in (row.id, run))}
    for path in logs:
        path.unlink()

    (kept,) = store.sessions.list()
    assert kept.path.endswith(".zst")
    command = store.sources.resume_command(kept)
    assert {path: path.read_bytes() for path in logs} == logs
    assert all(time.time() - path.stat().st_mtime < 600 for path in logs)  # Safe from a clean-up.
    program, *words = command.arguments
    how = {"cwd": command.folder, "env": command.environment}
    asked = agent.resume([os.path.basename(program), *words], "And now?", "Add a dugong.", **how)
    assert "walrus export" in asked[0].text
    assert [hit.id for hit in store.search.query("walrus dugong")] == [row.id]
