"""Every listed encoding opens, and no file is re-encoded."""

import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from mindpane_store import InvalidValueError
from mindpane_store.text.parsing.encoding import decode_text, with_line_feeds
from support.files import put

MARKED = [
    (codec, "\ufeff") for codec in ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
]
UNMARKED = [(codec, "") for codec in ("utf-8", "utf-16-le", "utf-16-be", "cp1252")]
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


def test_damaged_utf8_stays_utf8(store):
    before = "Größe ändern\n".encode() + b"caf\xe9\n"
    put(store.soul.path, before)
    assert store.soul.read() == "Größe ändern\ncafé\n"
    store.soul.append("Привет")
    assert store.soul.path.read_bytes() == before + "Привет\n".encode()


@pytest.mark.parametrize("codec", ["cp1251", "koi8-r", "cp866"])
def test_a_file_in_another_code_page_keeps_its_bytes(store, codec):
    path = put(store.context.path, before := RUSSIAN.encode(codec))
    with pytest.raises(
        InvalidValueError, match=r"system-context.md: is not UTF-8.*Save the file as"
    ):
        store.context.append("Новая строка")
    store.context.append("plain")
    assert path.read_bytes() == before + b"plain\r\n"


def test_doctor_names_a_file_in_another_code_page(store):
    put(store.memory.path, RUSSIAN.encode("cp1251"))
    put(store.context.path, "Größe, déjà été".encode("cp1252"))
    put(store.soul.path, RUSSIAN)
    assert [(f.path, f.fix) for f in store.health()] == [
        (store.memory.path, "Save it as UTF-8 in an editor.")
    ]
