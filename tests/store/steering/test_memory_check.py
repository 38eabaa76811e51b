"""`memory check` names each fault with its line, and is quiet on what only looks like one."""

import json
import random
import string
import subprocess

from mindpane_store.agents.formats.project_memory import slug
from support.files import put

GOOD = """# Shop

Run `src/main.py`, and see [the guide](docs/guide.md). The build makes `dist/app.js`.

- Folders are lowercase with dashes (`components/auth-wizard/`).
- The site is in another repository, which has its posts
  under `src/content/blog/`.
- Name a test `tests/test_EventNameHere.py`.
- Set `API_KEY=your-key-here`, and write to me@example.com about the @shop/ui package.
- A family is 👨\u200d👩\u200d👧, and Persian has می\u200cخواهم.
"""


def problems(store):
    return [(found.path.name, found.line, found.problem) for found in store.linter.check()]


def test_good_files_raise_nothing(store, home, cli):
    (home / ".claude").mkdir()
    for name, text in {"src/main.py": "", "docs/guide.md": "", ".gitignore": "dist/"}.items():
        put(store.project_dir / name, text)
    put(store.project_dir / "CLAUDE.md", GOOD.replace("\n", "\r\n").encode("utf-8-sig"))
    assert problems(store) == []
    assert json.loads(cli("memory", "check", "--json").stdout) == []


def test_each_fault_has_its_file_and_line(store, home, cli):
    key = "ghp_" + "".join(random.Random(1).choices(string.ascii_letters + string.digits, k=36))
    twice = "Always run the linter before a commit."
    put(home / ".claude/CLAUDE.md", twice)
    (home / ".codex").mkdir()
    files = {
        "CLAUDE.md": f"@docs/gone.md\n\n- See `src/old.py`.\n- {twice}\n- a\u200bb\n- Use {key}\n",
        "AGENTS.md": "- A line of sixteen\n" * 2000,
        "GEMINI.md": "For an agent that is not here.",
        ".claude/skills/x/SKILL.md": "---\nname: x\ndescription Does x\n---\n",
    }
    for name, text in files.items():
        put(store.project_dir / name, text)
    wanted = [
        ("SKILL.md", 3, "front matter"),
        ("AGENTS.md", 32768 // 20 + 1, "Codex is not given the text from here on"),
        ("CLAUDE.md", 1, "docs/gone.md, which does not exist"),
        ("CLAUDE.md", 3, "names src/old.py"),
        ("CLAUDE.md", 4, "loaded twice"),
        ("CLAUDE.md", 5, "ZERO WIDTH SPACE"),
        ("CLAUDE.md", 6, "secret"),
        ("GEMINI.md", 1, "no installed agent reads it"),
    ]
    found = problems(store)
    assert [problem[:2] for problem in found] == [problem[:2] for problem in wanted]
    assert all(part in text for (*_, part), (*_, text) in zip(wanted, found, strict=True))
    printed = cli("memory", "check", status=1).stdout
    assert "CLAUDE.md:6:" in printed and "Revoke it" in printed and key not in printed


def kinds(store):
    return [(found.path.name, found.line, found.kind) for found in store.linter.check()]


def commit(folder, *words):
    for command in (words, ["add", "-A"], ["commit", "-qm", "x", "--allow-empty"]):
        who = ["-c", "user.name=a", "-c", "user.email=a@example.invalid"]
        subprocess.run(["git", *who, *(command or ["status", "-s"])], cwd=folder, check=True)


def test_only_a_path_that_git_once_had_is_stale_and_a_teams_files_are_fine(store, home):
    (home / ".claude").mkdir()
    top, twin = store.project_dir, "- Always run the linter before a commit.\n"
    text = "- `src/old.py`\n- `.git/locks/`\n- `var/cache/`\n- `src/theirs.rs`\n"
    for name, content in {"src/old.py": "", "CLAUDE.md": text + twin, "GEMINI.md": twin}.items():
        put(top / name, content)
    commit(top, "init", "-q")
    for _ in range(20):
        commit(top)
    (top / "lib").mkdir()
    commit(top, "mv", "src/old.py", "lib/old.py")
    (problem,) = store.linter.check()
    store.linter.mend([problem]).apply()
    assert (top / "CLAUDE.md").read_text().startswith("- `lib/old.py`\n")


def test_repeats_disagreements_scripts_and_lost_links(store, home):
    (home / ".claude").mkdir(), (home / ".codex").mkdir()
    shared = "- Run `npm run lint`, `make test` and then `make docs`.\n"
    shared += "- Ask in the claude channel first.\n"
    files = {
        "CLAUDE.md": f"- Keep lines under 100 columns wide.\n{shared}- Never push to main.\n"
        "- Never push to main\n\n## A\n- It returns a list.\n\n## B\n- It returns a list.\n",
        "AGENTS.md": "- Keep lines under 88 columns wide.\n- Ask in the codex channel first.\n",
        "api/CLAUDE.md": "../AGENTS.md",
        "Makefile": "test check: deps\n\tpytest\n",
        "web/package.json": '{"scripts": {"lint": "eslint"}}',
    }
    for name, text in files.items():
        put(store.project_dir / name, text)
    assert kinds(store) == [
        ("CLAUDE.md", 1, "conflict"),
        ("CLAUDE.md", 2, "missing-script"),
        ("CLAUDE.md", 5, "repeat"),
        ("CLAUDE.md", 1, "pointer"),
    ]
    assert "make docs" in store.linter.check()[1].problem


def test_a_rule_of_three_words_can_repeat_and_disagree(store, home):
    (home / ".claude").mkdir(), (home / ".codex").mkdir()
    steps = "## A\n- Run the tests.\n\n## B\n- Run the tests.\n"
    put(store.project_dir / "CLAUDE.md", "- Use Node 20.\n" + "- Never use floats.\n" * 2 + steps)
    put(store.project_dir / "AGENTS.md", "- Use Node 22.\n")
    assert kinds(store) == [("CLAUDE.md", 1, "conflict"), ("CLAUDE.md", 3, "repeat")]


def test_fix_mends_an_index_as_one_change_and_a_dismissal_lasts(store, home, cli):
    folder = home / ".claude/projects" / slug(store.project_dir) / "memory"
    index = put(folder / "MEMORY.md", text := "- [Gone](gone.md) — old\n- [Freeze](freeze.md)\n")
    rule = "- Never deploy on a Friday.\n"
    put(
        folder / "freeze.md",
        f"No merges until 2020-03-05.\n\nIt was down until 2020-01-01.\n{rule}",
    )
    put(folder / "vpn.md", f"---\nname: VPN\ndescription: Deploys need it\n---\n{rule}")
    assert [kind for *_, kind in kinds(store)] == ["dead-link", "expired", "unindexed", "repeat"]
    left = json.loads(cli("memory", "check", "--fix", "--json", status=1).stdout)
    assert index.read_text() == "- [Freeze](freeze.md)\n- [VPN](vpn.md) — Deploys need it\n"
    assert [problem["kind"] for problem in left] == ["expired", "repeat"]
    cli("undo")
    assert index.read_text() == text
    cli("memory", "check", "--dismiss", left[0]["id"])
    put(folder / "freeze.md", "# Freeze\n\nNo merges until 2020-03-05.\n")
    assert "expired" not in [kind for *_, kind in kinds(store)]
