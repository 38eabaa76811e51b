"""Seeded properties of the readers, the JSON editor and the merge.

HYPOTHESIS_PROFILE=fuzz runs them on thousands of fresh examples.
"""

import json
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mindpane_store import Store, StoreError
from mindpane_store.files.merge import merge
from mindpane_store.model.sessions.session import Session
from mindpane_store.state.sessions.own_source import read_own
from mindpane_store.text.parsing.encoding import decode_text, encode_text, is_unicode
from mindpane_store.text.parsing.json_document import JsonDocument
from mindpane_store.text.parsing.json_parse import loads
from support.files import put

scalars = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text('a,/*"\\é]', max_size=4)
)
FIELDS = """id role content messages turns n request response sessionID _session title ts timestamp
created_at metadata tool_calls name
preferences contribution_heatmap interaction_log skill_usage items key value
 ttl expiresAt servers type env pending sent enabled location"""


def values(keys):
    return st.recursive(
        scalars,
        lambda inner: st.lists(inner, max_size=4) | st.dictionaries(keys, inner, max_size=4),
        max_leaves=12,
    )


small_json = values(st.sampled_from("abé"))
state_json = values(st.sampled_from(FIELDS.split()))


@given(
    st.lists(small_json, min_size=2, max_size=4),
    st.sampled_from([None, 0, 2, "\t"]),
    st.booleans(),
    st.booleans(),
)
def test_a_json_edit_reads_back_as_the_new_value(versions, indent, escaped, commented):
    text = json.dumps({"v": versions[0]}, indent=indent, ensure_ascii=escaped)
    if commented:
        text = "/* kept */" + text.replace(",\n", ", // c\n").replace("\n}", ",\n}")
    document = JsonDocument.parse(text.encode())
    for value in versions[1:]:
        document = document.holding({"v": value})
        assert json.dumps(loads(document.data), sort_keys=True) == json.dumps(
            {"v": value}, sort_keys=True
        )
        assert document.data.startswith(b"/* kept */") == commented


@given(
    st.lists(
        st.sampled_from([b"a", b"\n", b"\r", b"\r\n", b"\xc3\xa9", b"\xff", b"\x81", b"\x0c"])
    ),
    st.text("ab\n"),
)
def test_text_survives_a_round_trip_and_an_edit(pieces, added):
    data = b"a" + b"".join(pieces)
    assert encode_text(decode_text(data), data) == data
    # A line that is not UTF-8 cannot be edited, so there the addition gets a line of its own.
    edited = added + ("" if is_unicode(data) else "\n") + decode_text(data)
    assert decode_text(encode_text(edited, data)) == edited


@given(st.lists(small_json, min_size=1), st.lists(small_json, min_size=1))
def test_an_append_is_written_as_a_fresh_dump_would_be(start, added):
    def dumped(items):
        return json.dumps({"items": items, "n": 1}, indent=2, ensure_ascii=False).encode()

    document = JsonDocument.parse(dumped(start))
    longer = document.holding(document.value | {"items": document.value["items"] + added})
    assert longer.data == dumped(start + added)


def damaged(data, cut, junk):
    at = cut % (len(data) + 1)
    return data[:at] + junk + data[at + len(junk) :]


@given(
    st.lists(state_json, max_size=3),
    st.integers(0),
    st.binary(max_size=2),
    st.sampled_from([".json", ".jsonl"]),
)
def test_any_bytes_read_as_a_session(tmp_path, records, cut, junk, ending):
    data = damaged("\n".join(map(json.dumps, records)).encode(), cut, junk)
    path = put(tmp_path / f"s{ending}", data)
    assert json.dumps(Session.of(read_own(path), "s", "mindpane", is_pinned=False).as_json())


@given(state_json, st.integers(0), st.binary(max_size=1))
def test_any_bytes_in_a_state_file_are_either_saved_over_validly_or_left_alone(
    tmp_path, value, cut, junk
):
    shutil.rmtree(tmp_path / "data", ignore_errors=True)
    store, data = (
        Store(on_warning=lambda problem: None),
        damaged(json.dumps(value).encode(), cut, junk),
    )
    uses = {
        store.profile.path: (store.profile.read, store.profile.record_interaction),
        store.proactive.path: (store.proactive.read, lambda: store.proactive.set("enabled", True)),
        store.mcp.path: (store.mcp.list, lambda: store.mcp.add("new", {"command": "x"})),
        store.storage.path: (store.storage.all, lambda: store.storage.set("new", 1)),
    }
    for path, (read, write) in uses.items():
        put(path, data)
        with suppress(StoreError):
            read()
        try:
            write()
        except StoreError:
            assert path.read_bytes() == data
        else:
            loads(path.read_bytes())


def edited(name):
    """For each base line: keep, drop or change it, and how many lines to put before it."""
    steps = st.lists(
        st.tuples(st.sampled_from("kkkkkdc"), st.sampled_from([0, 0, 0, 0, 1])),
        min_size=8,
        max_size=8,
    )
    kept = {"k": "base {n}\n", "d": "", "c": f"{name} changed {{n}}\n"}
    return steps.map(
        lambda plan: "".join(
            f"{name} added {n}\n" * more + kept[step].format(n=n)
            for n, (step, more) in enumerate(plan)
        )
    )


BASE = "".join(f"base {n}\n" for n in range(8))


@given(edited("mine"), edited("theirs"))
def test_a_merge_loses_no_new_line_and_invents_none(mine, theirs):
    base, ours, others = (set(text.splitlines()) for text in (BASE, mine, theirs))
    merged = set(merge(BASE, mine, theirs).text().splitlines())
    assert (ours | others) - base <= merged <= ours | others
    assert ours & others <= merged


@pytest.mark.skipif(not shutil.which("git"), reason="git is the oracle")
@given(edited("mine"), edited("theirs"))
def test_where_git_merges_cleanly_so_do_we_and_alike(tmp_path: Path, mine, theirs):
    files = [put(tmp_path / name, text) for name, text in (("m", mine), ("b", BASE), ("t", theirs))]
    git = subprocess.run(["git", "merge-file", "-p", *files], capture_output=True, text=True)
    result = merge(BASE, mine, theirs)
    if git.returncode == 0:
        assert (result.text(), result.conflicts) == (git.stdout, [])


def test_two_edits_of_one_line_conflict_and_two_appends_do_not():
    assert merge("port 8000\n", "port 9000\n", "port 8080\n").conflicts == [
        ("port 9000\n", "port 8080\n")
    ]
    result = merge("a\n", "a\ntyping", "a\nfrom a shell\n")
    assert (result.text(), result.conflicts) == ("a\ntyping\nfrom a shell", [])
