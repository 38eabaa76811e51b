"""Which project a folder belongs to."""

import shutil
import subprocess

import pytest

from mindpane_store import Store
from mindpane_store.files.project_roots import ProjectFolders
from support.files import put
from support.logs import claude_log


def git(folder, *words):
    identity = "-c", "user.name=t", "-c", "user.email=t@example.com"
    subprocess.run(
        ["git", *identity, *map(str, words)], cwd=folder, check=True, capture_output=True
    )


def found_from(folder, monkeypatch):
    folder.mkdir(parents=True, exist_ok=True)
    monkeypatch.chdir(folder)
    return Store().project_dir


@pytest.mark.parametrize("marker", [".git", ".polpo"])
@pytest.mark.parametrize("place", ["home", "above home", "linked home", "sticky", "TMPDIR"])
def test_the_search_stops_below_a_shared_folder(place, marker, home, tmp_path, monkeypatch):
    shared = {"home": home, "above home": tmp_path}.get(place, tmp_path / "common")
    (shared / marker).mkdir(parents=True)
    if place == "sticky":
        shared.chmod(0o1777)
    elif place == "TMPDIR":
        monkeypatch.setenv("TMPDIR", str(shared))
    elif place == "linked home":
        (tmp_path / "link").symlink_to(shared)
        monkeypatch.setenv("HOME", str(tmp_path / "link"))
    demo = shared / "Downloads/demo"
    assert found_from(demo, monkeypatch) == demo
    assert str(demo) not in ProjectFolders(shared) and str(shared) not in ProjectFolders(demo)
    assert Store(project_dir=shared).instructions.loaded("codex", demo).project == demo
    (demo / ".git").mkdir()
    assert found_from(demo / "src/deep", monkeypatch) == demo


def test_a_project_has_its_folders_and_worktrees_and_nothing_else(tmp_path):
    top = tmp_path / "project"
    git(top, "init")
    git(top, "commit", "--allow-empty", "-m", "Start")
    for tree in (tmp_path / "feature", top / ".claude/worktrees/fix"):
        git(top, "worktree", "add", tree)
    (top / "vendor/client/.git").mkdir(parents=True)
    put(top / "module/.git", "gitdir: ../.git/modules/module\n")
    put(tmp_path / "forged/.git", f"gitdir: {top}/.git/worktrees/feature\n")
    (tmp_path / "alias").symlink_to(top)
    (top / "out").symlink_to(tmp_path / "forged")
    inside = "project", "project/src/", "feature/src", "project/.claude/worktrees/fix", "alias"
    outside = "project-two", "project/vendor/client/src", "project/module", "forged", "project/out"
    for asker in inside:
        folders = ProjectFolders(tmp_path / asker)
        held = [n for n in (*inside, *outside, "project/..") if f"{tmp_path}/{n}" in folders]
        assert held == [*inside]
        assert not any(odd in folders for odd in ("", ".", "src", f"{top}/\0"))
    assert not any(str(top) in ProjectFolders(tmp_path / asker) for asker in outside)


def test_a_deleted_checkout_keeps_the_project_that_it_was_seen_in(store, home, tmp_path):
    top = store.project_dir
    git(top, "init")
    git(top, "commit", "--allow-empty", "-m", "Start")
    git(top, "worktree", "add", tmp_path / "feature")
    folders = {"nested": top / "client/src", "plain": top / "src", "tree": tmp_path / "feature"}
    for name, folder in folders.items():
        folder.mkdir(parents=True, exist_ok=True)
        claude_log(home, name, "A walrus", cwd=str(folder))
    git(top / "client", "init")
    store.sources.add("claude")
    store.sources.share("claude")
    assert len(store.sessions.list()) == 3
    git(top, "worktree", "remove", folders["tree"])
    for gone in (top / "client", top / "src", store.catalog.database.root):
        shutil.rmtree(gone)
    shared = Store(store.data_dir, top).search.query("walrus", shared_only=True)
    assert {hit.id for hit in shared} == {"plain", "tree"}


def test_remember_writes_no_line_of_a_project_to_the_home_folder(home, cli, monkeypatch):
    for folder in (".git", ".codex", "Downloads/demo"):
        (home / folder).mkdir(parents=True)
    monkeypatch.chdir(home / "Downloads/demo")
    cli("memory", "remember", "Use tabs")
    assert "Use tabs" in (home / "Downloads/demo/AGENTS.md").read_text()
    monkeypatch.chdir(home)
    assert "not a project" in cli("memory", "remember", "Use tabs", status=1).stderr
    assert not [*home.glob("*.md")]
