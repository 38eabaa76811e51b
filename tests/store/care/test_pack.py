"""A project goes back and forth between two machines, and an archive is never trusted."""

import hashlib
import io
import json
import os
import subprocess
import tarfile
from contextlib import contextmanager
from itertools import count

import pyrage
import pytest

from mindpane_store import Store, StoreError
from mindpane_store.care.projects import scanning
from mindpane_store.care.projects.packing import gathered
from mindpane_store.care.projects.unpacking import checked
from support import projects
from support.faults import killed_at
from support.files import put, snapshot
from support.projects import FORK, ID, claude_folder, records

KEY = "ghp_" + "k3Jx9QwZ7mB2vN8cR5tY1uH6sD4fG0aLpE9o"


class Machine:
    def __init__(self, top, project):
        self.top, self.home, self.project = top, top / "home", top / project
        self.home.mkdir(parents=True)
        subprocess.run(["git", "init", "-q", self.project], check=True)
        self.memory = claude_folder(self.home, self.project) / "memory"
        self._numbers = count()

    @contextmanager
    def using(self):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("HOME", str(self.home))
            patch.setenv("XDG_STATE_HOME", str(self.top / "state"))
            patch.setenv("XDG_CACHE_HOME", str(self.top / "cache"))
            yield Store(self.top / "data", self.project)

    def pack(self):
        path = self.top / f"{next(self._numbers)}.tar.gz"
        with self.using() as store:
            parts = store.sources, store.catalog, store.instructions, store.agent_servers
            with gathered(store, *parts) as packing:
                packing.write(path)
        return path

    def unpack(self, path):
        with self.using() as s, checked(s, s.sources, s.agent_servers, path) as archive:
            if not (planned := archive.plan()).is_empty:
                planned.change.apply()
        return planned

    def files(self):
        return snapshot(self.home), snapshot(self.project)

    def talks(self, kind):
        """Return what the user said in each session, after its first prompt."""
        with self.using() as store:
            store.sources.add(kind, keep=False)
            rows = store.sessions.list()
            assert {row.project for row in rows} == {str(self.project)}
            said = (store.sessions.get(row.id).messages for row in rows)
            return sorted([m.content for m in talk if m.role == "user"][1:] for talk in said)


@pytest.fixture
def desk(tmp_path):
    return Machine(tmp_path / "desk", "shop")


@pytest.fixture
def laptop(tmp_path):
    return Machine(tmp_path / "laptop", "my long shöp")


def members(path):
    with tarfile.open(path) as tar:
        return {member.name: tar.extractfile(member).read() for member in tar}


def repacked(path, files):
    with tarfile.open(path, "w:gz", compresslevel=1) as tar:
        for name, data in files.items():
            header = tarfile.TarInfo(name)
            header.size = len(data)
            tar.addfile(header, io.BytesIO(data))


def say(machine, kind, text):
    if kind == "opencode":
        return projects.opencode_turn(machine.home / ".local/share/opencode/opencode.db", text)
    (log,) = machine.home.rglob(f"*{ID}.jsonl")
    turn = (
        projects.claude_turn(machine.project, text)
        if kind == "claude"
        else projects.codex_turn(text)
    )
    return put(log, log.read_text() + turn)


def test_all_arrives_once_and_is_undone_as_one(desk, laptop):
    log = projects.claude(desk.home, desk.project)
    put(log.parent / ID / "subagents/agent-a.jsonl", projects.claude_turn(desk.project, "Go"))
    put(desk.memory / "MEMORY.md", "- Page by id.\n")
    projects.claude(desk.home, f"{desk.project}-api", FORK)
    for name in ("CLAUDE.md", "CLAUDE.local.md", ".claude/rules/db.md", ".claude/commands/x.md"):
        put(desk.project / name, "Be brief.\n")
    subprocess.run(["git", "-C", desk.project, "add", "CLAUDE.md"], check=True)
    archive, before = desk.pack(), laptop.files()
    assert laptop.unpack(archive).sessions == {"claude": {"new": 1}}
    assert snapshot(laptop.memory.parent).keys() == snapshot(log.parent).keys()
    assert laptop.files()[1].keys() - before[1].keys() == {"CLAUDE.local.md", ".claude/rules/db.md"}
    arrived = records(laptop.memory.parent / log.name)
    assert arrived == [record | {"cwd": str(laptop.project)} for record in records(log)]
    assert laptop.unpack(archive).is_empty
    with laptop.using() as store:
        store.sources.add("claude", keep=False)
        assert store.search.query(f'file:"{laptop.project}/export.py"')[0].id == ID
        store.history.undo()
    assert laptop.files() == before


@pytest.mark.parametrize("kind", ["claude", "codex", "opencode"])
def test_going_back_and_forth_loses_and_repeats_nothing(desk, laptop, kind):
    getattr(projects, kind)(desk.home, desk.project)
    projects.opencode(laptop.home)
    laptop.unpack(first := desk.pack())
    say(laptop, kind, "two")
    assert desk.unpack(laptop.pack()).sessions == {kind: {"brought_forward": 1}}
    assert desk.talks(kind) == [["two"]] and laptop.unpack(first).is_empty

    say(desk, kind, "at the desk")
    say(laptop, kind, "on the train")
    assert laptop.unpack(archive := desk.pack()).sessions == {kind: {"kept_as_two": 1}}
    assert laptop.unpack(archive).is_empty
    desk.unpack(laptop.pack())
    both = [["two", "at the desk"], ["two", "on the train"]]
    assert desk.talks(kind) == laptop.talks(kind) == both
    assert laptop.unpack(desk.pack()).is_empty and desk.unpack(laptop.pack()).is_empty


def test_a_fork_points_at_its_base_and_has_no_approvals(desk, laptop):
    projects.codex(desk.home, desk.project, FORK, projects.codex(desk.home, desk.project))
    laptop.unpack(desk.pack())
    base, fork = sorted(laptop.home.rglob("rollout-*"))
    assert records(fork)[0]["payload"]["history_base"]["end_byte_offset"] == base.stat().st_size
    assert records(fork)[1]["payload"]["approval_policy"] == "on-request"
    later = projects.codex(laptop.home, laptop.project, FORK.replace("6", "7"), base)
    os.utime(later, (time := later.stat().st_mtime + 5, time))
    with laptop.using() as store, pytest.raises(StoreError, match="forked since"):
        store.history.undo()
    assert base.exists()


@pytest.mark.parametrize(
    ("here", "there", "merged"),
    [
        ("a\nb\nc\n", "a\nB\nc\n", "a\nB\nc\n"),
        ("a\nb\nc\n", "a\nc\n", "a\nc\n"),
        ("A\nb\nc\n", "a\nb\nc\n", "A\nb\nc\n"),
        ("A\nb\nc\n", "a\nb\nC\n", "A\nb\nC\n"),
        ("a\nb\nc\nd\n", "a\nb\nc\ne\n", "a\nb\nc\nd\ne\n"),
        ("a\nhere\nc\n", "a\nthere\nc\n", None),
    ],
)
def test_memory_merges_or_the_conflict_is_shown(desk, laptop, here, there, merged):
    note = put(desk.memory / "db.md", "a\nb\nc\n")
    laptop.unpack(desk.pack())
    put(note, here)
    put(laptop.memory / "db.md", there)
    conflicts = desk.unpack(archive := laptop.pack()).conflicts
    assert note.read_text() == (merged or here)
    assert [(c.theirs.read_text(), "+there" in c.diff) for c in conflicts] == (
        [] if merged else [(there, True)]
    )
    assert desk.unpack(archive).is_empty
    laptop.unpack(desk.pack())
    assert (laptop.memory / "db.md").read_text() == (merged or there)


def test_servers_arrive_off_and_without_keys_or_trust(desk, laptop):
    server = {"command": "node", "args": [f"{desk.project}/db.js"], "env": {"DB_TOKEN": KEY}}
    entry = {"hasTrustDialogAccepted": True, "mcpServers": {"db": server}}
    put(desk.home / ".claude.json", {"projects": {str(desk.project): entry}, "primaryApiKey": KEY})
    put(desk.project / ".gemini/settings.json", {"mcpServers": {"web": server | {"trust": True}}})
    packed = b"".join(members(archive := desk.pack()).values())
    assert KEY.encode() not in packed and b"rust" not in packed
    laptop.unpack(archive)
    with laptop.using() as store:
        found = [*store.agent_servers.of("claude"), *store.agent_servers.of("gemini")]
    assert [(one.server.name, one.runs) for one in found] == [("db", False), ("web", False)]
    assert found[0].server.args == [f"{laptop.project}/db.js"]
    assert found[0].server.env == {"DB_TOKEN": "${DB_TOKEN}"}
    assert laptop.unpack(archive).is_empty


@pytest.mark.parametrize(
    ("agent", "name"),
    [
        ("claude", "../../settings.json"),
        ("claude", "memory/../../../CLAUDE.md"),
        ("codex", "config.toml"),
        ("nobody", "a.jsonl"),
        *(("", name) for name in ("../CLAUDE.md", "/CLAUDE.md", ".git/CLAUDE.md", "Makefile")),
        *(("", name) for name in (".claude/settings.json", ".claude/commands/CLAUDE.md")),
    ],
)
def test_an_archive_writes_only_the_kinds_of_file_that_it_may(desk, laptop, agent, name):
    projects.claude(desk.home, desk.project)
    files, before = members(archive := desk.pack()), laptop.files()
    manifest = json.loads(files["manifest.json"])
    entry = {"agent": agent, "name": name, "sha256": hashlib.sha256(b"{}").hexdigest()}
    manifest["files"]["more"] = next(iter(manifest["files"].values())) | entry
    repacked(archive, files | {"more": b"{}", "manifest.json": json.dumps(manifest).encode()})
    with pytest.raises(StoreError, match="no kind of file"):
        laptop.unpack(archive)
    assert laptop.files() == before


@pytest.mark.parametrize("cause", ["no archive", "not match", "200 times", "version 2"])
def test_a_bad_archive_is_refused_before_anything_is_written(desk, laptop, cause):
    projects.claude(desk.home, desk.project)
    files, before = members(archive := desk.pack()), laptop.files()
    changes = {
        "not match": {next(iter(files)): b"{}\n"},
        "200 times": {"zeros": bytes(65 << 20)},
        "version 2": {"manifest.json": b'{"format": "mindpane-project", "version": 2}'},
    }
    if cause in changes:
        repacked(archive, files | changes[cause])
    else:
        put(archive, archive.read_bytes()[:-4])
    with pytest.raises(StoreError, match=cause):
        laptop.unpack(archive)
    assert laptop.files() == before


def test_an_instruction_file_is_not_written_through_a_link(desk, laptop, tmp_path):
    put(desk.project / ".claude/rules/db.md", "Be brief.\n")
    (laptop.project / ".claude").symlink_to(tmp_path / "home")
    assert "is a link" in laptop.unpack(desk.pack()).change.notes[0]
    assert not (tmp_path / "home/rules").exists()


def test_a_killed_unpack_leaves_all_or_nothing(desk, laptop):
    projects.codex(desk.home, desk.project, FORK, projects.codex(desk.home, desk.project))
    archive, outcomes = desk.pack(), set()
    for step in count(0, 5):
        was_killed = killed_at(step, lambda: laptop.unpack(archive))
        with laptop.using() as store, store.data_folder.lock():
            outcomes.add(written := len(laptop.files()[0]))
            if written:
                store.history.undo()
        if not was_killed:
            break
    assert outcomes == {0, 2}


def test_workers_find_a_secret_in_each_log_that_repeats_it(desk, monkeypatch):
    monkeypatch.setattr(scanning, "_TASK_BYTES", 1)
    for session in (ID, FORK):
        log = projects.claude(desk.home, desk.project, session)
        put(log, projects.claude_turn(desk.project, f"{'Long words. ' * 50}Use {KEY}") * 2)
    monkeypatch.setattr(scanning, "in_bytes", None)  # This process must not be the one to scan.
    with desk.using() as s, gathered(s, s.sources, s.catalog, s.instructions, s.agent_servers) as p:
        assert [len(files) for files in p.secrets.values()] == [2]


def test_the_commands_report_secrets_and_encrypt(home, store, cli, tmp_path):
    log = projects.claude(home, store.project_dir)
    put(log, log.read_text() + projects.claude_turn(store.project_dir, f"Use {KEY}"))
    identity, archive = pyrage.x25519.Identity.generate(), tmp_path / "shop.age"
    done = cli("projects", "pack", "--output", archive, "--recipient", identity.to_public())
    assert done.stdout.startswith("Secret: ") and KEY not in done.stdout
    assert archive.read_bytes().startswith(b"age-") and not os.stat(archive).st_mode & 0o077
    said = log.read_bytes()
    log.unlink()
    key = put(tmp_path / "key.txt", str(identity))
    cli("projects", "unpack", archive, "-i", key, "--dry-run")
    assert not log.exists()
    done = cli("projects", "unpack", archive, "-i", key, "--yes", "--json")
    assert json.loads(done.stdout)["sessions"] == {"claude": {"new": 1}}
    assert log.read_bytes() == said


def test_a_title_that_codex_keeps_apart_travels_and_replaces_none(desk, laptop):
    index = ".codex/session_index.jsonl"
    for thread in (ID, FORK):
        projects.codex(desk.home, desk.project, thread)
    named = {ID: "Krill budget", FORK: "Theirs", "of-another-project": "Private"}
    put(desk.home / index, projects.lines(*({"id": k, "thread_name": v} for k, v in named.items())))
    put(laptop.home / index, json.dumps({"id": FORK, "thread_name": "Mine"}))
    laptop.unpack(archive := desk.pack())
    assert [r["thread_name"] for r in records(laptop.home / index)] == ["Mine", "Krill budget"]
    assert laptop.unpack(archive).is_empty


def test_the_memory_of_a_project_that_shares_a_subfolders_slug_stays_out(desk):
    (desk.project / "api").mkdir()
    projects.claude(desk.home, desk.project / "api")
    other = projects.claude(desk.home, f"{desk.project}-api", FORK)
    put(other.parent / "memory/MEMORY.md", "- Another client's secret.\n")
    assert [os.path.basename(name) for name in members(desk.pack())][:-1] == [f"{ID}.jsonl"]


def test_a_log_of_many_blocks_arrives_whole_and_tar_reads_it(desk, laptop):
    said = [f"{number} {'krill ' * 100_000}end" for number in range(5)]
    with projects.claude(desk.home, desk.project).open("a") as log:
        log.writelines(projects.claude_turn(desk.project, text) for text in said)
    laptop.unpack(archive := desk.pack())
    assert laptop.talks("claude") == [said]
    assert subprocess.check_output(["tar", "tzf", archive]).endswith(b"\nmanifest.json\n")
