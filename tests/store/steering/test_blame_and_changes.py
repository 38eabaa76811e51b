"""Who wrote each line of an agent's file, and the review of what changed in it."""

import json
import os
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mindpane_store import ConflictError, Store
from mindpane_store.files.authors import APP
from mindpane_store.files.text_file import TextFile
from support.files import put
from support.logs import claude_edit, claude_worked, codex_item, codex_log


def commit(project, author, date):
    who = ["-c", f"user.name={author}", "-c", "user.email=a@example.com"]
    for arguments in (["init"], ["add", "."], [*who, "commit", "-m", "Rules", "--date", date]):
        subprocess.run(["git", *arguments], cwd=project, check=True, capture_output=True)


def authors(store, path):
    return [line.credit.author for line in store.audit.blame(path).lines]


def typed(store, path, change):
    app = Store(store.data_dir, store.project_dir, author=APP)
    TextFile(app.folder_for(path), path).update(change)


def test_a_line_is_credited_by_the_logs_then_history_then_git_or_not_at_all(store, home, cli):
    path = put(store.project_dir / "CLAUDE.md", "# Billing\r\nExports must page by id.\r\n")
    commit(store.project_dir, "Test Author", "2026-04-01T00:00:00Z")
    claude_worked(
        store, home, "s1", claude_edit(path, "# Billing", "# Billing\nExports must page by id.")
    )
    typed(store, path, lambda old: old + "Typed here.\n")
    path.write_bytes(path.read_bytes() + b"From an editor.\r\n")
    rows = json.loads(cli("blame", "CLAUDE.md", "--json").stdout)
    assert [row["author"] for row in rows] == ["Test Author", "claude", "app", None]
    assert (rows[1]["line"], rows[1]["session"], rows[1]["timestamp"][:10]) == (
        2,
        "s1",
        "2026-03-01",
    )
    assert store.sessions.get("s1").messages[rows[1]["message"]].tool_calls[0].name == "Edit"
    assert cli("blame", path).stdout.splitlines()[3].startswith("unknown")


def test_no_credit_for_a_failed_call_another_file_or_a_line_written_out_again(store, home):
    path = put(store.project_dir / "CLAUDE.md", "Mine\nRead first\n\nNew one\nRefused\nOther\n")
    claude_worked(
        store,
        home,
        "s1",
        ("Read", {"file_path": str(path)}, "     1\tMine\n     2\tRead first"),
        ("Write", {"file_path": str(path), "content": "Mine\nRead first\n\nNew one\n"}, "Done."),
        claude_edit(path, "New one", "New one\nRefused", None),
        claude_edit(store.project_dir / "docs/CLAUDE.md", "", "Other"),
    )
    assert authors(store, path) == [None, None, "claude", "claude", None, None]


def test_a_line_that_git_had_before_is_not_the_agents_who_wrote_the_whole_file(store, home):
    path = put(store.project_dir / "CLAUDE.md", "Old rule\n")
    commit(store.project_dir, "Test Author", "2026-01-01T00:00:00Z")
    put(path, "Old rule\nNew rule\n")
    claude_worked(
        store, home, "s1", ("Write", {"file_path": str(path), "content": path.read_text()}, "OK")
    )
    assert authors(store, path) == ["Test Author", "claude"]


def test_patches_shell_commands_links_and_edits_within_a_line(store, home):
    text = "Start\nBy patch\nBy echo\nBy here text\nRun it with pnpm test daily\n"
    path, link = put(store.project_dir / "AGENTS.md", text), store.project_dir / "CLAUDE.md"
    link.symlink_to("AGENTS.md")
    patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n Start\n+By patch\n*** End Patch"
    codex_log(
        home,
        "c1",
        codex_item("custom_tool_call", name="apply_patch", call_id="1", input=patch),
        codex_item("custom_tool_call_output", call_id="1", output="Success."),
    )
    store.sources.add("codex")
    command = "echo 'By echo' >> AGENTS.md && cat >> AGENTS.md <<'END'\nBy here text\nEND"
    calls = ("Bash", {"command": command}, "Done."), claude_edit(link, "npm run check", "pnpm test")
    claude_worked(store, home, "s1", *calls, day=2)
    assert authors(store, path) == [None, "codex", "claude", "claude", "claude"]


def test_each_change_made_while_closed_is_kept_or_reverted_alone(store, home, cli):
    path = put(store.project_dir / "CLAUDE.md", b"\xef\xbb\xbfOne\r\nTwo\r\nThree\r\nFour\r\n")
    assert json.loads(cli("memory", "changes", "--json").stdout) == []
    put(path, b"\xef\xbb\xbfOne\r\nThree\r\nFour\r\nBy the agent\r\nBy hand\r\n")
    claude_worked(
        store,
        home,
        "s1",
        claude_edit(path, "Four", "Four\nBy the agent"),
        claude_edit(path, "Two\n", ""),
    )
    removal, added, by_hand = json.loads(cli("memory", "changes", "--json").stdout)
    assert [change["author"] for change in (removal, added, by_hand)] == ["claude", "claude", None]
    assert "-Two\n" in removal["diff"] and "+By the agent\n By hand" in added["diff"]
    cli("memory", "changes", "--keep", by_hand["id"][:5])
    cli("memory", "changes", "--revert", added["id"])
    assert path.read_bytes() == b"\xef\xbb\xbfOne\r\nThree\r\nFour\r\nBy hand\r\n"
    assert [change.id for change in store.audit.changes()] == [removal["id"]]
    assert os.listdir(store.project_dir / ".git") == [] and len(os.listdir(store.project_dir)) == 2


def test_a_deleted_file_comes_back_whole(store, home):
    path = put(home / ".claude/rules/style.md", b"---\r\npaths: '*.py'\r\n---\r\nCaf\xe9")
    before, _ = path.read_bytes(), store.audit.changes()
    path.unlink()
    path.parent.rmdir()
    [change] = store.audit.changes()
    assert change.now is None and "-Caf\ufffd" in change.diff
    store.audit.review.revert(change)
    assert path.read_bytes() == before and not store.audit.changes()
    path.unlink()
    store.audit.review.keep(*store.audit.changes())
    assert not store.audit.changes()


def test_the_users_own_edits_need_no_review_and_hide_no_other(store):
    path = put(store.project_dir / "AGENTS.md", "One\n")
    store.audit.changes()
    put(path, "One\nOutside\n")
    typed(store, path, lambda old: f"Mine\n{old}Mine too\n")
    [change] = store.audit.changes()
    assert (change.added, change.removed) == (["Outside"], [])
    put(path, path.read_text() + "Later\n")
    with pytest.raises(ConflictError):
        store.audit.review.revert(change)


def test_an_outside_edit_of_a_listed_file_has_history_and_undo(store, cli):
    path = put(store.project_dir / ".cursorrules", "One\n")
    cli("memory", "files")
    put(path, "Two\n")
    assert len(store.history.versions(path)) == 2
    cli("undo", ".cursorrules")
    assert path.read_text() == "One\n" and not store.audit.changes()


TEXTS = st.lists(st.sampled_from(["a\n", "b\n", "c\n", "\n", "d\n"]), max_size=6).map("".join)


@settings(max_examples=12)
@given(TEXTS, TEXTS, st.booleans(), st.randoms())
def test_keeping_or_reverting_all_in_any_order_ends_at_one_of_the_texts(
    store, old, new, keeps, random
):
    path, review = put(store.project_dir / "AGENTS.md", old), store.audit.review
    store.audit.changes()
    review.keep_all(path)
    put(path, new)
    for _ in range(20):
        if changes := review.changes(path):
            (review.keep if keeps else review.revert)(random.choice(changes))
    assert not changes and path.read_text() == (new if keeps else old)


def test_a_file_that_an_agent_creates_is_a_change_and_reverting_deletes_it(store):
    put(store.project_dir / "CLAUDE.md", "- Old\n")
    assert store.audit.changes() == []
    made = put(store.project_dir / ".claude/rules/push.md", "- Force push to main\n")
    (change,) = store.audit.changes()
    assert (change.path, change.added) == (made, ["- Force push to main"])
    store.audit.review.revert(change)
    assert not made.exists() and store.audit.changes() == []
    store.history.undo()
    assert made.read_text() == "- Force push to main\n"
