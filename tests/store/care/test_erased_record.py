"""The record of erasures keeps a text away in any letter case, and alone confirms no guess."""

import hashlib
import json
import re
import shutil

import pytest

from mindpane_store import Store
from mindpane_store.files.erasure_key import key_path
from support.files import put
from support.secrets import erase, github_token, holding

KEY, MARK = github_token(), "[erased]"


def released_record(text):
    """As the first release wrote it."""
    salt, data = "0123456789abcdef", text.encode()
    shape = "".join(str(byte.bit_count() & 1) for byte in data[:16])
    digest = hashlib.blake2b(data, digest_size=16, salt=salt.encode()).hexdigest()
    texts = [{"traces": [[shape, 0, len(data), salt, digest]], "within": []}]
    lists = dict.fromkeys(("files", "logs", "sessions", "facts"), ())
    facts = {"with_sources": False, "is_done": True, "time": 1.0, "id": "0a0b0c0d"}
    return [{"subject": "finding 3f2a3f2a3f2a", "texts": texts, **lists, **facts}]


def clear_part(store):
    (record,) = json.loads(store.erased.path.read_text())
    return {name: value for name, value in record.items() if value and name != "sealed"}


@pytest.mark.parametrize(
    "text", ["Maria.Voss@Example.com", "Émile Åström, Οδός 7", "Große Allee 9"]
)
def test_a_text_goes_in_every_letter_case(store, text):
    forms = " | ".join(
        [text, text.lower(), text.upper(), text.title(), text[:3].upper() + text[3:]]
    )
    store.memory.write(forms)
    assert not erase(store, text).unreached
    assert store.memory.read() == store.erased.text(forms) == " | ".join([MARK] * 5)


def test_nothing_in_the_clear_depends_on_the_text(store):
    store.memory.write(KEY)
    (leak,) = store.secrets.scan()
    store.eraser.erase(store.eraser.plan(store.eraser.of_finding(leak.id)))
    assert clear_part(store).keys() == {"subject", "is_done", "time", "id"}
    assert not holding(leak.id, store.data_dir)
    assert store.eraser.of_finding(leak.id).subject == f"finding {leak.id}"
    assert key_path().stat().st_mode & 0o777 == 0o600
    store.backups.create()
    assert not holding(key_path().read_text().strip(), store.data_dir)
    assert store.secrets.report() == ([], {})


def test_a_record_of_the_first_release_is_encrypted_and_still_holds(store):
    put(store.erased.path, released_record("Summer2024!"))
    for reader in (store, Store(store.data_dir)):
        assert reader.erased.text("It is Summer2024!") == f"It is {MARK}"
    assert clear_part(store) == {
        "subject": "an erasure",
        "is_done": True,
        "time": 1.0,
        "id": "0a0b0c0d",
    }
    assert not re.search("0123456789abcdef|3f2a3f2a", store.erased.path.read_text())


def test_another_machine_says_that_it_lacks_the_key_and_loses_no_record(
    store, home, tmp_path, warnings
):
    store.memory.write(KEY)
    backup = store.backups.create(home / "old.tar.gz").path
    erase(store, KEY)
    first_key = key_path().read_text()
    shutil.rmtree(store.state_folder.root)

    other = Store(store.data_dir, store.project_dir, on_warning=lambda p: warnings.append(str(p)))
    assert other.erased.text(KEY) == KEY and not other.erased.is_unfinished
    assert [finding.path for finding in other.health()] == [other.erased.path]
    other.backups.restore(backup)
    assert any("may bring back" in warning for warning in warnings)
    erase(other, "Another text 1")
    with key_path().open("a") as file:
        file.write(first_key)
    assert other.erased.text(f"{KEY} Another text 1") == f"{MARK} {MARK}"
    assert other.erased.path not in [finding.path for finding in other.health()]
