"""Finding keys: what counts as one, where each is, and reading only what is new."""

import base64
import hashlib
import json
import random
import uuid

import pyrage
import pytest

from mindpane_store.care.leaks import reading
from mindpane_store.files.drafts import Draft
from mindpane_store.text.masking import redact, secrets_in
from mindpane_store.text.secret_rules import _table, compiled
from support.files import put, snapshot
from support.logs import call, chat, claude_line, claude_log, lines, worked
from support.secrets import ALPHANUMERIC, anthropic_key, erase, github_token, holding, noise

UPPER, HEX = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", "0123456789abcdef"
PEM = "\n".join(["-----BEGIN {0}-----", *(noise(64, n) for n in range(5)), "-----END {0}-----"])
REAL = [
    ("anthropic-api-key", "My key is {}.", anthropic_key()),
    ("github-pat", "(`{}`), and more", github_token()),
    ("aws-access-token", "id,{},us-east-1", "AK" + "IA" + noise(16, 1, UPPER)),
    ("aws-access-token", '{{"out": "id\\n{}\\n"}}', "AK" + "IA" + noise(16, 2, UPPER)),
    (
        "huggingface-access-token",
        "\x1b[1;31m{}\x1b[0m",
        "hf" + "_" + noise(34, 0, ALPHANUMERIC[:52]),
    ),
    ("groq-api-key", "密钥是{}。", "gsk" + "_" + noise(52)),
    ("stripe-access-token", 'Stripe("{}")', "_".join(["sk", "live", noise(24)])),
    ("api-key", "a newer one: {}", "sk" + "-new-" + noise(40)),
    ("private-key", "cat id\n{}\n$ ls", PEM.format("RSA PRIVATE" + " KEY")),
    ("password-in-url", "postgres://app:{}@db.internal/shop", noise(14)),
    ("password", "DB_PASSWORD={}\nPORT=5432", "Tr0ub4dor#" + noise(3)),
    ("secret", "AWS_SECRET_ACCESS_KEY={}", noise(20) + "/" + noise(19)),
    ("bearer-token", "-H 'Authorization: Bearer {}'", noise(40, 3)),
    ("datadog-application-key", "DATADOG_KEY = {}", noise(40, 4, HEX)),
]


@pytest.mark.parametrize(("kind", "around", "secret"), REAL, ids=[row[0] for row in REAL])
def test_what_the_scan_finds_is_masked_for_models(kind, around, secret):
    text = around.format(secret)
    assert [(found.kind, text[found.start : found.end]) for found in secrets_in(text)] == [
        (kind, secret)
    ]
    assert secret[-12:] not in redact(text) and "[redacted]" in redact(text)


def test_hashes_ids_images_placeholders_and_code_raise_no_alarm():
    chance = random.Random(1)
    digest, name = hashlib.sha256(b"a").hexdigest(), uuid.UUID(int=chance.getrandbits(128))
    harmless = [
        f"commit {digest[:40]}, cache key: {digest}, integrity sha512-{noise(86)}==",
        f'{{"key": "{name}", "session_token": "{name}", "nextPageToken": "{noise(30)}"}}',
        "data:image/png;base64," + base64.b64encode(chance.randbytes(2_000_000)).decode(),
        "API_KEY=your-api-key-here TOKEN=${TOKEN} secret: <paste it> password=changeme",
        f"sk-{'x' * 40} sk-ant-api03-... {'AK' + 'IA'}IOSFODNN7EXAMPLE ghp_{'X' * 36}",
        "postgres://user:password@localhost/db redis://:${PASSWORD}@cache",
        'token = request.headers.get("X-Token"); password = hash_password(form.password)',
        'api_key = os.environ["OPENAI_API_KEY"]; ENV_TOKEN = "ANTHROPIC_AUTH_TOKEN"',
        PEM.format("PUBLIC KEY"),
    ]
    assert [text[:60] for text in harmless if secrets_in(text)] == []


def test_every_rule_compiles_and_odd_text_takes_linear_time():
    assert len([compiled(rule.pattern) for rule in _table().rules]) > 300
    for piece in ("key", "token=", "://a:", "-----BEGIN ", "eyJ", "sk-"):
        assert redact(piece * 30_000)


def test_one_secret_in_many_places_is_one_finding(store, home, cli):
    key, token = anthropic_key(), github_token()
    log = claude_log(home, "a", "Hello", "Hi", f"Use {key}.", "Done")
    worked(store.data_dir, "env", call("sh", json.dumps({"out": f"A=1\n{key}\n"}), command="env"))
    chat(store.data_dir, "unanswered", f"Note {token}")
    # It is in no message that is shown, and yet the model was sent it.
    rewound = [claude_line(name, None, "user", text) for name, text in (("x", key), ("y", "Oops"))]
    put(log.with_name("b.jsonl"), lines(*rewound))
    rules = put(home / ".claude/CLAUDE.md", f"# Mine\r\nDeploy with {key}\r\n".encode("utf-16"))
    server = {"command": "gh", "env": {"GITHUB_TOKEN": token}}
    config = put(home / ".cursor/mcp.json", {"mcpServers": {"gh": server}})
    store.sources.add("claude", keep=False)
    before = snapshot(home / ".claude")

    done = cli("secrets", "scan", "--json", status=1)
    found = {row["kind"]: row for row in json.loads(done.stdout)}
    assert found.keys() == {"anthropic-api-key", "github-pat"}
    sent, unsent = found["anthropic-api-key"], found["github-pat"]
    assert {(p["source"], p["session"]) for p in sent["places"]} == {
        *(("claude", "a"), ("claude", "b"), ("mindpane", "env"), ("claude", None))
    }
    by_path = {place["path"]: place for place in sent["places"]}
    assert (by_path[str(log)]["message"], by_path[str(rules)]["line"]) == (2, 2)
    assert sent["first_seen"].startswith("2026-03-01T10:00") and sent["sent"]
    assert str(config) in [place["path"] for place in unsent["places"]] and not unsent["sent"]
    assert key[10:30] not in done.stdout and sent["preview"] == f"sk-ant-…{key[-4:]}"
    assert snapshot(home / ".claude") == before
    kept = str(store.catalog.database.rows("SELECT * FROM secrets JOIN cursors USING (key)"))
    assert sent["id"] in kept and key[8:20] not in kept

    cli("secrets", "dismiss", sent["id"][:6])
    store.secrets.dismiss(unsent["id"])
    store.catalog.database.clear()
    chat(store.data_dir, "again", key)
    assert json.loads(cli("secrets", "scan", "--json").stdout) == []
    assert [leak.dismissed for leak in store.secrets.scan(dismissed=True)] == [True, True]


def test_a_file_counts_as_sent_only_by_the_agents_that_are_here(store, home):
    put(store.project_dir / "CLAUDE.md", f"Deploy with {github_token()}\n")
    assert [leak.sent_to for leak in store.secrets.scan()] == [["claude"]]
    put(home / ".pi/agent/settings.json", {})
    assert [leak.sent_to for leak in store.secrets.scan()] == [["claude", "pi"]]


def test_a_later_scan_reads_only_what_is_new(store, home, monkeypatch):
    first, second = github_token(1), github_token(2)
    claude_log(home, "still", "Nothing here " * 1000)
    log = claude_log(home, "grows", first, "Noted " * 1000)
    store.sources.add("claude", keep=False)
    store.secrets.scan()
    searched, search = [], reading.real_secrets
    monkeypatch.setattr(reading, "real_secrets", lambda data: searched.append(data) or search(data))
    line = lines(claude_line("u2", "u1", "user", f"And {second}"))
    for part in (line[:-30], line[-30:]):  # The first scan meets half a line.
        with log.open("a") as file:
            file.write(part)
        leaks = store.secrets.scan()
    assert sorted(leak.places[0].message for leak in leaks) == [0, 2]
    assert sum(map(len, searched)) < 3 * len(line)
    log.unlink()
    assert store.secrets.scan() == []


@pytest.mark.parametrize("name", ["public", "polyclaw", "polpo", "construct", "documented"])
def test_the_samples_raise_no_alarm(sample, name, tmp_path):
    store = sample(name)
    assert store.secrets.scan() == []
    files = [
        path for path in tmp_path.rglob("*.*") if path.is_file() and ".cache" not in path.parts
    ]
    assert files and not [p for p in files if reading.in_file(p.read_bytes(), p.name)]


def test_our_history_drafts_and_backups_are_searched_or_named(store, cli):
    first, second = github_token(1), github_token(2)
    for text in ("Start\n" * 3000, "Start\n" * 3000 + f"Use {first}\n", "Nothing now\n"):
        store.memory.write(text)
    (draft := store.draft(store.soul.path)).save(Draft("", f"Use\n{second}"))
    backup = store.backups.create().path
    found = {leak.preview[-4:]: leak.places for leak in store.secrets.scan()}
    log = store.folder_of(store.memory.path).journal(store.memory.path).log
    assert {place.path for place in found[first[-4:]]} == {str(log), str(backup)}
    assert {place.path for place in found[second[-4:]]} == {str(draft.path), str(backup)}
    assert "version 2 of memory.md" in cli("secrets", "scan", status=1).stdout
    assert not holding(first, store.catalog.database.root)

    for key in (first, second):
        erase(store, key)
    cli("secrets", "scan")
    recipient = str(pyrage.x25519.Identity.generate().to_public())
    sealed = store.backups.create(recipients=[recipient]).path
    backup.write_bytes(backup.read_bytes()[:200])
    assert store.secrets.report().unread.keys() == {sealed, backup}
    assert str(sealed) in cli("secrets", "scan", status=1).stderr
