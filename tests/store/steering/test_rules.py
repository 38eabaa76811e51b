"""Rules: their checks, their record in past sessions, and what each agent had been given."""

import json
import os
import random
import shlex
import subprocess

import pytest

from mindpane_store import InvalidValueError
from mindpane_store.model.sessions.attempt import Attempt
from mindpane_store.steering.instructions.placement import with_rule
from mindpane_store.steering.instructions.remember import remember
from mindpane_store.steering.instructions.statements import parse
from mindpane_store.steering.rules import moving
from mindpane_store.steering.rules.check import Check, Judge
from mindpane_store.steering.rules.proposals import propose
from mindpane_store.steering.rules.slash_command import as_command
from mindpane_store.steering.rules.steps import ProjectPaths, steps_of
from mindpane_store.steering.rules.suggestions import suggest
from support.files import put
from support.logs import (
    claude_edit,
    claude_line,
    claude_log,
    claude_worked,
    codex_item,
    codex_log,
    lines,
)

NO_NPM = "- Never run `npm install`.\n"


def bash(command, result="ok"):
    return "Bash", {"command": command}, result


def breaks(store, check, tool, given):
    judge = Judge(Check.of(check), ProjectPaths(str(store.project_dir)))
    steps = steps_of(Attempt(tool, given), str(store.project_dir))
    return False in map(judge.verdict, steps)


def commit(store, day, files):
    for name, text in files.items():
        put(store.project_dir / name, text)
    when = f"2026-03-{day:02}T00:00:00Z"
    variables = os.environ | {"GIT_AUTHOR_DATE": when, "GIT_COMMITTER_DATE": when}
    git = ["git", "-C", store.project_dir, "-c", "user.name=a", "-c", "user.email=a@b.invalid"]
    for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "x"]):
        subprocess.run([*git, *words], check=True, env=variables)


def checked(store, name, line, **fields):
    rule = store.rules.at(store.project_dir / name, line)
    return store.rules.set_check(rule, Check.of(fields))


def with_checks(store):
    return [rule for rule in store.rules.all() if rule.check]


def test_commands_are_parsed_and_not_searched(store):
    breaking = [
        "cd web && CI=1 npm install", "npm i left-pad", "sudo -u me /usr/bin/npm 'install'",
        "npm --prefix web install", "bash -lc 'make; npm install'", 'echo "$(npm install)"',
        "ls | xargs -n1 npm install", "if true; then timeout 60 npm install; fi",
        "(npm \\\n install)",
        "sh <<EOF\nnpm install\nEOF", "npm 2>/dev/null install", "env A=1 npm install 2>&1 | tail",
    ]  # fmt: skip
    harmless = [
        "grep 'npm install' README.md", "cat > notes <<'EOF'\nnpm install\nEOF", "pnpm install",
        "git commit -m 'no npm install'", "ls # npm install", "npm run install", "npm help install",
        "npm install --help", "echo '$(npm install)'", "cd /tmp/elsewhere && npm install",
        "npm test", "command -v npm install", "'",
    ]  # fmt: skip
    check = {"never_run": "npm install"}
    found = [text for text in breaking + harmless if breaks(store, check, *bash(text)[:2])]
    assert found == breaking
    forced = {"never_run": "git push --force || rm -rf"}
    scripts = ["git push origin main -f", "rm -f -r x", "git push --force-with-lease", "rm -f x"]
    assert [breaks(store, forced, *bash(s)[:2]) for s in scripts] == [True, True, False, False]


def test_quoted_text_never_breaks_a_rule_and_a_command_always_does(store):
    chance, check = random.Random(1), {"never_run": "npm install"}
    for _ in range(200):
        noise = "".join(
            chance.choices(["npm install", " ", ";", "&&", "'", '"', "$(", "\n", "`"], k=6)
        )
        script = f"echo {shlex.quote(noise)}"
        assert not breaks(store, check, *bash(script)[:2]), script
        script += f"{chance.choice([';', ' && ', ' || ', chr(10), ' | '])}npm install"
        assert breaks(store, check, *bash(script)[:2]), script


def test_edits_and_written_text(store):
    top, generated = store.project_dir, {"never_edit": "gen/**, *.lock"}
    patch = "*** Begin Patch\n*** Delete File: gen/a.py\n*** End Patch"
    assert breaks(store, generated, *claude_edit(top / "gen/deep/a.py", "a", "b")[:2])
    assert breaks(store, generated, "apply_patch", {"command": patch})
    assert breaks(store, generated, *bash("cd gen && echo 'x' > a.py")[:2])
    assert breaks(store, generated, *bash("sed -i s/a/b/ web/uv.lock")[:2])
    assert breaks(store, generated, *bash("echo two words >> gen/b")[:2])
    assert breaks(store, generated, *bash("echo done; make > gen/log")[:2])
    assert not breaks(store, generated, "Read", {"file_path": f"{top}/gen/a.py"})
    assert not breaks(store, generated, *claude_edit(top / "src/gen.py", "a", "b")[:2])
    quiet = {"never_write": "print(", "files": "src/**/*.py"}
    edits = [
        ("src/a.py", "x", "print(x)"),
        ("src/a.py", "print(x)", "print(y)"),
        ("t.py", "", "print("),
    ]
    found = [breaks(store, quiet, *claude_edit(top / name, *texts)[:2]) for name, *texts in edits]
    assert found == [True, False, False]


def test_a_command_that_changes_a_file_edits_it_and_one_that_reads_it_does_not(store):
    breaking = [
        "cp /tmp/a.py gen/", "cp a gen", "cp -t gen a b", "cp -r /tmp/gen .", "cp /tmp/uv.lock web",
        "mv gen/a.py /tmp", "mv a.py gen/b.py", "mv gen old", "rm -f gen/*.py", "rm -rf gen",
        "rm -rf web", "rm -rf *", "rm -- uv.lock", "git rm -r gen", "git -C gen rm a",
        "git mv gen/a b", "ls | tee -a log gen/a", "touch gen/a", "truncate -s 0 gen/a",
        "ln -s /tmp/a gen/a", "dd if=a of=gen/a", "sed -Ei -e s/a/b/ gen/a", "perl -pi -e 1 gen/a",
        "make 2> gen/log", "make &>> 'gen/a b'", "> gen/a", "{ a; b; } >| gen/a",
        "for x in 1 2; do a; done > gen/a", "sort <<EOF > gen/a\nb\nEOF", "sudo sh -c 'a > gen/a'",
        "cd gen && touch a", "cd web; cd api; ls > a", "cd web && rm ../gen/a", "(cd gen; rm a)",
        "(cd /tmp; ls); rm gen/a", "pushd /tmp; popd; rm gen/a", "cd /tmp; cd -; rm gen/a",
        "OUT=gen; rm $OUT/a", 'for f in a gen/b; do rm "${f}"; done', "rm $PWD/gen/a", "rm gen/$X",
        "cd gen && apply_patch <<'E'\n*** Begin Patch\n*** Add File: a\n+a\n*** End Patch\nE",
    ]  # fmt: skip
    harmless = [
        "cp gen/x /tmp", "cp -r gen gen_copy", "cp uv.lock uv.lock.bak", "cp -t /tmp gen/a gen/b",
        "cp a.py web", "cp -r a web", "mv a.py web/", "rm -rf web/dist", "ln -s gen/a b", "rm web",
        "cat gen/a > b", "sort < gen/a", "tee b < gen/a", "diff gen/a <(b) 2>&1 >/dev/null",
        "touch -r gen/a b", "truncate -r gen/a b", "dd if=gen/a of=b", "sed -n 1p gen/a",
        "sed -i -f gen/a b", "perl -Ilib -e 1 gen/a", "git rm --cached gen/a", "git rm -n gen/a",
        "git diff gen/a", "git add gen", "echo 'rm gen/a; a > gen/a'", "[[ a > gen/a ]]",
        "git commit -m 'echo a > gen/a'", "cat > a <<'EOF'\necho b > gen/a\nEOF",
        "cd /tmp && rm -rf gen", "cd gen; cd ..; touch a", "(cd gen && ls); touch a",
        "x=$(cd gen; pwd); touch a", "sh -c 'cd gen'; touch a", "cd gen; ls 2>&1 > /tmp/a",
        "cd gen; cd; touch a", "cd gen; rm -rf $X", "D=$(mktemp -d); cd $D; touch gen/a",
        "cd gen; rm $HOME/a", "rm", "cp gen/a", "git", "git -C", "rm -rf ''",
    ]  # fmt: skip
    check = {"never_edit": "gen/**, *.lock, web/api/*"}
    found = [text for text in breaking + harmless if breaks(store, check, *bash(text)[:2])]
    assert found == breaking


def test_written_text_lands_where_its_own_command_ran(store):
    check = {"never_write": "TODO", "files": "src/**"}
    scripts = ["echo a; cd src; echo TODO > a", "cd src; echo a; cd ..; echo TODO | tee a"]
    assert [breaks(store, check, *bash(text)[:2]) for text in scripts] == [True, False]


def test_a_side_effect_is_an_edit_before_a_commit_only_if_the_check_names_its_file(store, home):
    commit(store, 1, {"CLAUDE.md": "- Lint before a commit.\n- Lint Go before a commit.\n"})
    scripts = "make lint > log", "rm cover.out", "mv a.go b.go", "git rm c.go", "git rm README"
    calls = (bash(f"{script} && git commit") for script in scripts)
    claude_worked(
        store, home, "s1", claude_edit(store.project_dir / "a.go", "a", "b"), *calls, day=2
    )
    order = {"run": "make lint", "before": "git commit"}
    rules = (
        checked(store, "CLAUDE.md", 1, **order),
        checked(store, "CLAUDE.md", 2, **order, files="*.go"),
    )
    found = [[(o.message, o.followed) for o, _ in store.rules.report(r).occasions] for r in rules]
    assert found == [[(2, True), (5, False), (6, False)], [(2, True), (4, False), (5, False)]]


def test_before_means_since_the_last_edit_and_a_refused_call_stands_apart(store, home, cli):
    commit(store, 1, {"CLAUDE.md": "# Rules\n\n- Run `make lint` before a commit.\n- Be kind.\n"})
    edit, done = claude_edit(store.project_dir / "a.py", "a", "b"), bash("git commit -m x")
    plan = claude_edit(home / ".claude/plans/p.md", "a", "b")
    claude_worked(
        store, home, "s1", done, edit, bash("make fmt lint"), plan, done, done,
        bash("make lint"), edit, bash("make lint", None), bash("git commit", None), done,
        edit, bash("make lint && git -C . commit -am y"), day=2,
    )  # fmt: skip
    cli("rules", "check", "CLAUDE.md:3", "--accept")
    first, second = json.loads(cli("rules", "list", "--json").stdout)
    assert first["check"] == {"run": "make lint", "before": "git commit"}
    assert (first["followed"], first["broken"], first["since"][:10]) == (2, 1, "2026-03-01")
    assert (second["text"], second["followed"], second["broken"]) == ("Be kind.", None, None)
    report = json.loads(cli("rules", "report", "CLAUDE.md:3", "--json").stdout)
    assert [(one["message"], one["followed"]) for one in report["occasions"]] == [
        (5, True), (11, False), (13, True),
    ]  # fmt: skip
    assert [one["denied_by"] for one in report["stopped"]] == ["user"]
    assert "followed it 2 of 3 times" in cli("rules", "report", "CLAUDE.md:3").stdout


def codex_ran(store, home, day, command):
    stamp = {"timestamp": f"2026-03-{day:02}T10:00:00Z"}
    call = codex_item(
        "function_call", name="exec_command", arguments=json.dumps({"cmd": command}), call_id="c"
    )
    meta = {
        "type": "session_meta",
        "payload": {"id": f"c{day}", "cwd": str(store.project_dir), **stamp},
    }
    put(codex_log(home, f"c{day}"), lines(meta | stamp, call | stamp))
    store.sources.add("codex")


def test_each_occasion_says_whether_the_agent_had_the_rule_then(store, home):
    long = "".join(f"- Filler line number {number}\n" for number in range(1500))
    commit(store, 1, {"CLAUDE.md": "- Be kind.\n"})
    commit(store, 3, {"CLAUDE.md": "- Be kind.\n- Do not ever run `npm install`\n"})
    commit(store, 6, {"AGENTS.md": long + NO_NPM})
    commit(store, 8, {"AGENTS.md": NO_NPM + long, "CLAUDE.md": NO_NPM + "- Be kind.\n"})
    for day in (2, 4, 5):
        claude_worked(store, home, f"s{day}", bash("npm install"), day=day)
    log = home / ".claude/projects/-p/s5.jsonl"
    first, *rest = map(json.loads, log.read_text().splitlines())
    about = {"timestamp": first["timestamp"], "isCompactSummary": True}
    summary = claude_line("k", "u", "user", "This session is being continued.", **about)
    put(log, lines(first, summary, rest[0] | {"parentUuid": "k"}, *rest[1:]))
    for day in (4, 7, 9):
        codex_ran(store, home, day, "npm i")
    report = store.rules.report(checked(store, "CLAUDE.md", 1, never_run="npm install"))
    assert sorted((o.session.source, how) for o, how in report.occasions) == [
        ("claude", "compacted"), ("claude", "loaded"), ("claude", "not-written"),
        ("codex", "cut-off"), ("codex", "loaded"), ("codex", "not-loaded"),
    ]  # fmt: skip
    assert report.as_json()["broken"] == with_checks(store)[0].broken == 5


def test_a_past_that_cannot_be_rebuilt_is_unknown(store, home):
    put(store.project_dir / "CLAUDE.md", NO_NPM)
    claude_worked(store, home, "s1", bash("npm install"))
    report = store.rules.report(checked(store, "CLAUDE.md", 1, never_run="npm install"))
    assert [how for _, how in report.occasions] == ["unknown"]
    put(store.project_dir / "CLAUDE.md", f"- Be kind.\n{NO_NPM}")
    assert with_checks(store)[0].since == pytest.approx(report.since, abs=0.001)


def test_a_rule_keeps_its_check_and_date_until_it_is_deleted(store):
    other = "- Never run `npm install` as root.\n- Never run `pip install`.\n"
    commit(store, 1, {"CLAUDE.md": NO_NPM + other})
    checked(store, "CLAUDE.md", 1, never_run="npm install")
    (before,) = with_checks(store)
    commit(store, 5, {"CLAUDE.md": f"# Top\n\n{other}* **Don't** run `npm install` here\n"})
    (after,) = with_checks(store)
    assert (after.statement.line, after.since, after.check) == (5, before.since, before.check)
    for text in (other, other + "- Always run `npm install` here\n"):
        put(store.project_dir / "CLAUDE.md", text)
        assert with_checks(store) == []


def test_a_check_is_proposed_only_for_plain_words():
    def proposed(text):
        return (check := propose(parse(text)[0][-1])) and check.as_json()

    assert proposed(NO_NPM) == {"never_run": "npm install"}
    assert proposed("Use pnpm, not npm or yarn.") == {"never_run": "npm || yarn"}
    assert proposed("- **Do not** edit files in `gen/` by hand") == {"never_edit": "gen/"}
    assert proposed("Never use `console.log` in `src/**`.") == {
        "never_write": "console.log",
        "files": "src/**",
    }
    block = "## Before every commit\n\n```sh\nmake fmt  # Format\nmake lint\n```\n"
    assert proposed(block) == {"run": "make fmt && make lint", "before": "git commit"}
    plain = {
        "⚠️ Never run npm install.": {"never_run": "npm install"},
        "Please don't force-push.": {"never_run": "git push --force"},
        "Use `uv run pytest`, not `pytest`.": {"never_run": "pytest"},
        "Never touch the `gen/` folder.": {"never_edit": "gen/"},
        "Never write `TODO` in `src/`.": {"never_write": "TODO", "files": "src/"},
        "Don't use npm; use pnpm.": {"never_run": "npm"},
        "Don't forget to run `a` before `b c`.": {"run": "a", "before": "b c"},
        "Before pushing:\n```\n$ cd web && npm t\n```": {"run": "npm t", "before": "git push"},
    }
    assert {text: proposed(text) for text in plain} == plain
    vague = [
        "Never run npm twice.", "Never force push to main.", "Use `make -j`, not `make`.",
        "Never run `make deploy` unless asked.", "Never run `git push` on main.",
        "Write clean code.",
        "Never use `any`.", "You do not run `make test` before a commit.",
        "CI never runs `make`.", "Never run `make deploy` (unless asked).",
        "You don't need to run `make` before committing.", "Optionally run `a` before pushing.",
        "If you touch the schema, run `make gen` before committing.",
        "# Before committing\nNever do this:\n```\nnpm publish\n```",
    ]  # fmt: skip
    assert list(map(proposed, vague)) == [None] * len(vague)


def test_a_bad_check_or_line_is_refused_with_the_cause(store, cli):
    for fields, cause in [
        ({"never_run": "npm 'install"}, "does not parse"), ({"run": "make"}, "exactly one kind"),
        ({"never_run": " "}, "empty"), ({"never_edit": "*.{a,b}"}, "does not parse"),
        ({"never_run": "a", "files": "b"}, "goes only with"),
    ]:  # fmt: skip
        with pytest.raises(InvalidValueError, match=cause):
            Check.of(fields)
    put(store.project_dir / "CLAUDE.md", f"# Rules\n{NO_NPM}")
    assert "line 1 is no rule" in cli("rules", "check", "CLAUDE.md:1", "--none", status=1).stderr
    assert "has no check" in cli("rules", "enforce", "CLAUDE.md:2", status=1).stderr
    assert not store.rules.records.path.exists()


def test_a_model_drafts_a_check_and_nothing_is_saved(store, cli, model):
    put(store.project_dir / "CLAUDE.md", "- Leave the lock file alone.\n")
    model.say('{"never_edit": "uv.lock"}')
    drafted = cli("rules", "check", "CLAUDE.md:1", "--draft", "--json").stdout
    assert json.loads(drafted) == {"never_edit": "uv.lock"} and with_checks(store) == []


def loaded(store, kind):
    return "".join(file.text for file in store.instructions.loaded(kind).files)


def test_a_moved_rule_keeps_its_check_and_date_and_undo_brings_it_back(store, home, cli):
    (home / ".claude").mkdir(), (home / ".codex").mkdir()
    agents = "# Shop\n\n## Installing\n\n- Use a lock file.\n\n## Style\n\n- Be brief.\n"
    commit(store, 1, {"CLAUDE.md": f"- Be kind.\n{NO_NPM}  - It is slow.\n", "AGENTS.md": agents})
    rule = checked(store, "CLAUDE.md", 2, never_run="npm install")
    assert moving.give_to(store.rules, rule, "codex").title == "copy a rule"
    said = cli("rules", "move", "CLAUDE.md:2", "--to", "AGENTS.md", "--yes").stdout
    assert "Codex will now be given" in said and "Claude Code will no longer" in said
    assert f"lock file.\n{NO_NPM}  - It is slow.\n\n## Style" in loaded(store, "codex")
    (moved,) = with_checks(store)
    assert (moved.path.name, moved.as_json()["since"][:10]) == ("AGENTS.md", "2026-03-01")
    cli("undo")
    assert (store.project_dir / "AGENTS.md").read_text() == agents
    assert with_checks(store)[0].path.name == "CLAUDE.md"


def test_a_rule_past_the_cut_off_is_moved_above_it(store, home):
    (home / ".codex").mkdir()
    long = "".join(f"- Filler line number {number}\n" for number in range(1500))
    path = put(store.project_dir / "AGENTS.md", f"# Shop\n\n{long}{NO_NPM}")
    moving.give_to(store.rules, store.rules.at(path, 1503), "codex").apply()
    assert path.read_text() == f"# Shop\n{NO_NPM}\n{long}" and NO_NPM in loaded(store, "codex")


def test_twin_files_are_compared_and_one_becomes_the_source(store, home, cli):
    for name in (".claude", ".codex", ".gemini"):
        (home / name).mkdir()
    put(store.project_dir / "AGENTS.md", "# Shop\n\n- Be kind.\n- Keep lines under 88 columns.\n")
    claude = (
        "# Shop\n\n## A\n- Be kind\n\n## B\n- Keep lines under 100 columns.\n\n| a | b |\n|-|-|\n"
    )
    put(store.project_dir / "CLAUDE.md", claude + f"\n{NO_NPM}")
    pairs = json.loads(cli("rules", "compare", "AGENTS.md", "CLAUDE.md", "--json").stdout)
    assert [pair["verdict"] for pair in pairs] == ["same", "differs", "only-second"]
    assert "Codex would not" in cli("rules", "unify", "CLAUDE.md", "AGENTS.md", status=1).stderr
    cli("rules", "unify", "AGENTS.md", "CLAUDE.md", "--yes")
    for kind in ("claude", "codex", "gemini"):
        text = loaded(store, kind)
        assert [text.count(part) for part in ("Be kind", "npm", "| a |", "## A")] == [1, 1, 1, 0]


def test_a_new_line_goes_under_a_fitting_heading(store):
    text = "# Shop\n\n## Testing\n\n- Use pytest.\n\n## Licence\n\nMIT.\n"
    assert "pytest.\n- Tests never sleep\n\n## Lic" in with_rule(text, "- Tests never sleep")
    assert with_rule(text, "- Answer in French") == f"{text}\n## Notes\n\n- Answer in French\n"
    path = put(store.project_dir / "CLAUDE.md", text)
    remember(store, store.instructions, "Mock no test", "claude", False).apply()
    assert "pytest.\n- Mock no test\n" in path.read_text()


def test_only_an_instruction_typed_in_three_sessions_is_suggested(store, home):
    noise = ["yes", "try again", "don't worry about it", "commit this", "I don't know"]
    typed = [
        "No, use pnpm, not npm.",
        "Fix it. Please use pnpm instead of npm",
        "use pnpm not npm!",
    ]
    for number, text in enumerate([*typed, "Use npm, not pnpm"]):
        said = [text, "Review the open pull request for security problems", *noise][
            : 7 if number < 3 else 1
        ]
        turns = (part for prompt in said for part in (prompt, "Done."))
        about = {"cwd": str(store.project_dir), "timestamp": f"2026-03-0{number + 1}T10:00:00Z"}
        claude_log(home, f"s{number}", *turns, **about)
    store.sources.add("claude")
    rule, request = suggest(store.rules)
    assert (rule.text, len(rule.quotes), rule.rule) == ("Use pnpm not npm!", 3, None)
    put(store.project_dir / "GEMINI.md", "- Always use pnpm, not npm.\n")
    assert suggest(store.rules)[0].not_loaded_by == ["claude"]
    as_command(store.extensions, request, "audit").apply()
    assert (store.project_dir / ".claude/commands/audit.md").read_text().startswith("Review the")
