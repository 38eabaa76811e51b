"""From a line or a commit to the session that made it, on real repositories."""

import json
import os
import subprocess
from datetime import UTC, date, datetime, timedelta

import pytest

from mindpane_store.activity.search.request import day_of
from support.app import running
from support.files import put
from support.logs import claude_line, lines

HOUR, START = 3600, 1_770_000_000
TOTAL = "def total(prices):\n    return sum(price.net for price in prices)\n"
TAX = "def tax(amount):\n    return round(amount * rate_for('DE', reduced=False), 2)\n"


@pytest.fixture
def repo(store, home):
    class Repo:
        top = store.project_dir

        def git(self, *words, hour=0, at=None):
            at_time = f"@{START + int(hour * HOUR)} +0000"
            variables = os.environ | {"GIT_AUTHOR_DATE": at_time, "GIT_COMMITTER_DATE": at_time}
            command = ["git", "-c", "user.name=Robin", "-c", "user.email=r@example.invalid", *words]
            return subprocess.check_output(command, cwd=at or self.top, env=variables, text=True)

        def commit(self, subject, hour, at=None):
            self.git("add", "-A", at=at)
            self.git("commit", "-qm", subject, hour=hour, at=at)
            return self.git("rev-parse", "HEAD", at=at).strip()

        def session(self, name, prompt, hour, *calls, at=None):
            """Log the calls, and make the edits among them."""
            stamp = datetime.fromtimestamp(START + hour * HOUR, UTC).isoformat()
            said = [("user", prompt)]
            for number, (tool, given) in enumerate(calls):
                if "file_path" in given:
                    path = (at or self.top) / given["file_path"]
                    given = given | {"file_path": str(path)}
                    text = given.get("content") or path.read_text()
                    put(
                        path,
                        text.replace(given.get("old_string", "\0"), given.get("new_string", "")),
                    )
                use = {"type": "tool_use", "id": f"t{number}", "name": tool, "input": given}
                done = {"type": "tool_result", "tool_use_id": f"t{number}", "content": "ok"}
                said += ("assistant", [use]), ("user", [done])
            fields = {"timestamp": stamp, "cwd": str(at or self.top)}
            records = [
                claude_line(f"{name}{n}", f"{name}{n - 1}" if n else None, *one, **fields)
                for n, one in enumerate(said)
            ]
            put(home / f".claude/projects/p/{name}.jsonl", lines(*records))

        def makers(self, revision):
            return [hit.id for hit in store.search.query(f"commit:{revision}")]

        def blame(self, name):
            found = store.audit.blame(self.top / name).lines
            return [line.credit.session or line.credit.author for line in found]

    (home / ".claude/projects").mkdir(parents=True)
    store.sources.add("claude")
    made = Repo()
    made.git("init", "-qb", "main")
    put(made.top / "shop.py", "import decimal\n")
    made.commit("Start", -100)
    return made


def append(text, after="import decimal\n", name="shop.py"):
    return "Edit", {"file_path": name, "old_string": after, "new_string": after + text}


def test_a_commit_is_its_writers_whoever_committed_it_and_after_a_rebase(repo, store, cli):
    repo.git("checkout", "-qb", "work")
    repo.session("small", "Import money", 0, append("import money_helpers\n"))
    repo.session("large", "Add totals", 1, append(TOTAL + TAX))
    repo.session("other", "Look around", 1, ("Bash", {"command": "cat shop.py"}))
    repo.session("committer", "Commit", 2, ("Bash", {"command": "git commit -am 'Add totals'"}))
    first = repo.commit("Add totals", 2.01)
    assert repo.makers(first) == repo.makers("HEAD") == ["large", "small"]
    assert repo.makers("HEAD~1") == repo.makers("no-such") == repo.makers("--all") == []
    repo.git("checkout", "-q", "main")
    put(repo.top / "README", "A line by hand\n")
    assert repo.makers(repo.commit("By hand", 3)) == []
    repo.git("rebase", "-q", "main", "work", hour=500)
    assert repo.makers("work") == ["large", "small"]
    (commit,) = json.loads(cli("sessions", "show", "large", "--json").stdout)["commits"]
    assert (commit["id"], commit["subject"]) == (
        repo.git("rev-parse", "work").strip(),
        "Add totals",
    )
    assert store.authorship.commits("committer") == []
    assert "no commit" in cli("search", "commit:no-such").stderr


def test_a_squash_of_old_work_counts_and_a_chance_line_does_not(repo):
    repo.session("one", "Totals", 0, append(TOTAL))
    repo.session("two", "Tax", 50, append(TAX))
    assert sorted(repo.makers(repo.commit("Squashed", 200))) == ["one", "two"]
    put(repo.top / "shop.py", "import decimal\n")
    repo.commit("Drop it", 201)
    by_hand = "".join(f"value_{n} = compute({n})\n" for n in range(9))
    put(repo.top / "shop.py", f"import decimal\ndef total(prices):\n{by_hand}")
    assert repo.makers(repo.commit("By hand", 300)) == []


def test_blame_follows_a_worktree_a_formatter_and_a_rename(repo, store, tmp_path):
    repo.git("worktree", "add", "-qb", "work", tree := tmp_path / "elsewhere")
    repo.session("taxes", "Add the tax", 0, append(TAX), at=tree)
    made = repo.commit("Tax", 1, at=tree)
    repo.git("merge", "-q", "work", hour=2)
    repo.git("worktree", "remove", tree)
    formatted = '\treturn round(\n\t\tamount * rate_for("DE", reduced=False),\n\t\t2,\n\t)\n'
    put(repo.top / "shop.py", f"import decimal\ndef tax( amount ):\n{formatted}")
    repo.commit("Format", 30)
    repo.git("mv", "shop.py", "billing.py")
    assert repo.blame("billing.py")[1:5] == ["taxes"] * 4
    repo.commit("Rename", 40)
    put(repo.top / "billing.py", (repo.top / "billing.py").read_text() + "typed_by_hand = 1\n")
    assert repo.blame("billing.py") == ["Robin", *["taxes"] * 5, None]
    credit = store.audit.blame(repo.top / "billing.py").lines[1].credit
    assert (credit.message, credit.asked) == (1, "Add the tax")
    assert repo.makers(made) == ["taxes"]


def test_neither_another_repository_nor_a_later_branch_takes_the_credit(repo, tmp_path):
    repo.session("first", "Totals", 0, append(TOTAL))
    made = repo.commit("Totals", 1)
    (other := tmp_path / "other/.git").mkdir(parents=True)
    put(other.parent / "shop.py", "import decimal\n")
    repo.session("stranger", "Totals", 0.5, append(TOTAL), at=other.parent)
    repo.session("later", "Again", 5, ("Write", {"file_path": "shop.py", "content": "x = 1\n"}))
    repo.git("checkout", "shop.py")
    assert repo.blame("shop.py") == ["Robin", "first", "first"]
    assert repo.makers(made) == ["first"]


def test_what_an_agent_wrote_is_searched_and_a_day_is_a_filter(repo, store):
    repo.session("edit", "Go on", 0, append("zephyrQuartzRate = 3\n"))
    repo.session("write", "Go on", 48, ("Write", {"file_path": "a.py", "content": "wombat_id = 1"}))
    for query, found in (("zephyrQuartzRate", "edit"), ("wombat_id", "write")):
        assert [(hit.id, query in hit.snippet) for hit in store.search.query(query)] == [(found, 1)]
    day = f"{datetime.fromtimestamp(START, UTC):%Y-%m-%d}"
    assert [hit.id for hit in store.search.query(f"on:{day}")] == ["edit"]


@pytest.mark.parametrize(("day", "back"), [("today", 0), ("yesterday", 1), ("Yesterday", 1)])
def test_a_day_may_be_named_from_today(day, back):
    start, _ = day_of(day)
    assert date.fromtimestamp(start) == date.today() - timedelta(back)


async def test_the_app_goes_from_a_line_to_its_conversation(repo, store, cli):
    repo.session("totals", "Please add the totals", 0, append(TOTAL))
    assert "totals" in cli("blame", "shop.py").stdout
    async with running(store) as ui:
        await ui.enter("/blame shop.py:2")
        await ui.sees("“Please add the totals”")


def test_an_edit_is_credited_to_the_prompt_of_an_earlier_read(store, repo, home):
    path, log = put(repo.top / "shop.py", TAX), home / ".claude/projects/p/long.jsonl"
    write = {"name": "Write", "input": {"file_path": str(path), "content": TAX}}
    said = [
        ("user", "Look round"),
        ("assistant", "Long enough to be read on from its end. " * 2000),
        ("user", "Add the tax"),
        ("assistant", "I will."),
        ("assistant", [{"type": "tool_use", "id": "t", **write}]),
    ]
    records = [claude_line(f"u{n}", n and f"u{n - 1}", *one) for n, one in enumerate(said)]
    put(log, lines(*records[:-1]))
    assert store.search.query("tax")
    with log.open("a") as file:
        file.write(lines(records[-1]))
    credit = store.audit.blame(path).lines[1].credit
    assert (credit.message, credit.asked) == (4, "Add the tax")


@pytest.mark.parametrize(
    ("prompt", "quote"),
    [
        ("Implement the following plan:\n\n# Add the tax\n\n## Context\nIt is due.", "Add the tax"),
        ("Add\nthe tax " + "a" * 300, "Add the tax " + "a" * 187 + "…"),
    ],
)
def test_a_plan_is_quoted_by_its_heading_and_a_cut_is_marked(store, repo, prompt, quote):
    repo.session("taxes", prompt, 0, ("Write", {"file_path": "tax.py", "content": TAX}))
    assert store.audit.blame(repo.top / "tax.py").lines[0].credit.asked == quote
