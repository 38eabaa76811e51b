"""Every listed encoding opens, and no file is re-encoded."""

import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from mindpane_store import InvalidValueError
from mindpane_store.errors import BrokenFileError
from mindpane_store.text.parsing.encoding import decode_text, with_line_feeds
from mindpane_store.text.parsing.json_parse import loads
from support.files import put

MARKED = [
    (codec, "\ufeff") for codec in ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
]
UNMARKED = [(codec, "") for codec in ("utf-8", "utf-16-le", "utf-16-be")]
RUSSIAN = "# Память\r\n\r\n- Её сборка требует VPN\r\n"


@given(st.text())
@example("\0\0\0\0a hole")
@example("a\0b é")
@example("~{ab~} +AGE- \x1b$B <meta charset='koi8-r'> é")
def test_valid_utf8_is_read_as_utf8(text):
    if text.encode()[:4].count(0) != 2:  # Or these bytes are two letters in UTF-16 as well.
        assert decode_text(text.encode()) == with_line_feeds(text).removeprefix("\ufeff")


@pytest.mark.parametrize(("codec", "mark"), MARKED + UNMARKED)
@pytest.mark.parametrize("text", ["ok é", "£5\n", "café", "It’s 25 °C – größer\n"])
def test_a_short_file_in_each_encoding_opens_and_stays_in_it(store, codec, mark, text):
    put(store.soul.path, (mark + text).encode(codec))
    assert store.soul.read() == text
    store.soul.append("x")
    assert store.soul.path.read_bytes() == f"{mark}{text.rstrip()}\nx\n".encode(codec)

    put(store.kv.path, (mark + json.dumps({text: text}, ensure_ascii=False)).encode(codec))
    store.kv.set(text, "é → я")
    assert json.loads(store.kv.path.read_bytes().decode(codec).removeprefix(mark)) == {
        text: "é → я"
    }


@pytest.mark.parametrize("codec", ["cp1251", "koi8-r", "cp932"])
def test_a_file_in_a_code_page_keeps_its_bytes_and_names_the_cause(store, codec):
    path, warnings = put(store.context.path, before := RUSSIAN.encode(codec)), []
    store.on_warning = warnings.append
    assert "\ufffd" in store.context.read() and "not UTF-8" in str(*warnings)
    with pytest.raises(InvalidValueError, match=r"system-context.md: is not UTF-8.*--encoding"):
        store.context.append("Новая строка")
    store.context.append("plain")
    assert path.read_bytes() == before + b"plain\r\n"


@pytest.mark.parametrize("new", ["caf\ufffd\n", "caf\ufffd\ncaf\ufffd!\n"])
def test_an_edit_that_would_lose_or_confuse_unreadable_letters_is_refused(store, new):
    path = put(store.soul.path, before := b"caf\xe9\ncaf\xe8\n")
    with pytest.raises(InvalidValueError, match="not UTF-8"):
        store.soul.write(new)
    assert path.read_bytes() == before


def test_a_chat_in_a_code_page_names_the_cause_and_keeps_its_bytes(store, cli):
    chat = b'{"id": "s", "messages": [{"role": "user", "content": "caf\xe9"}]}'
    path = put(store.data_dir / "sessions/s.json", chat)
    assert "not UTF-8" in store.sessions.get("s").problems[0]
    store.sessions.append("s", "assistant", "я")
    cli("doctor", "--fix", "--encoding", "cp1252")
    assert [message["content"] for message in loads(path.read_bytes())["messages"]] == ["café", "я"]


def test_json_in_a_code_page_keeps_its_bytes(store):
    path = put(store.kv.path, b'{"a": "caf\xe9"}')
    store.kv.set("b", "я")
    assert json.loads(path.read_bytes().decode("cp1252")) == {"a": "café", "b": "я"}
    with pytest.raises(InvalidValueError, match="not UTF-8"):
        store.kv.set("a", "caf\ufffd!")


@pytest.mark.parametrize("codec", ["cp1251", "cp932"])
def test_doctor_converts_our_files_and_an_agents_as_one_change(store, cli, codec):
    old, claude = RUSSIAN.encode(codec), store.project_dir / "CLAUDE.md"
    paths = {put(store.memory.path, old), put(claude, old)}
    put(store.soul.path, RUSSIAN)
    assert {finding.path for finding in store.health()} == paths
    cli("doctor", "--fix", "--encoding", codec)
    assert {path.read_bytes() for path in paths} == {RUSSIAN.encode()}
    cli("undo")
    assert {path.read_bytes() for path in paths} == {old}


def test_a_save_keeps_values_that_parsers_disagree_on(store):
    values = rf'"big": {10**30 + 1}, "nan": NaN, "half": "\ud83d", "path": "\\ud83d"'
    path = put(store.kv.path, f"// A comment\n{{{values},}}")
    store.kv.set("new", 1)
    assert values in path.read_text()
    read = loads(path.read_bytes())
    assert (read["big"], read["half"], read["path"]) == (10**30 + 1, "\ufffd", r"\ud83d")


def test_doctor_escapes_a_line_break_in_a_string(store, cli):
    put(store.kv.path, '{"a": "one\ntwo"}')
    cli("doctor", "--fix")
    assert json.loads(store.kv.path.read_text()) == {"a": "one\ntwo"}


@pytest.mark.parametrize("number", ["1e400", "-1E+999", "9" * 5000], ids=len)
def test_a_number_that_is_too_large_is_placed(number):
    with pytest.raises(BrokenFileError, match="too large") as raised:
        loads(f'{{"1e400": {"9" * 400}, // 1e400\n "b": {number}}}'.encode())
    assert (raised.value.line, raised.value.column) == (2, 7)
