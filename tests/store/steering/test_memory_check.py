"""`memory check` names each fault with its line, and is quiet on what only looks like one."""

import json
import random
import string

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
    return [(found.path.name, found.line, found.problem) for found in store.audit.check()]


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
