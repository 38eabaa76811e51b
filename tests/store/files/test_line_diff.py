"""The one line diff, and the unified format made from it."""

import difflib

from hypothesis import given
from hypothesis import strategies as st

from mindpane_store.files.diff import hunks
from mindpane_store.files.line_diff import line_diff

LINES = st.lists(st.sampled_from(["", "a", "b", "cc", "dd"]), max_size=12)


@given(LINES, LINES)
def test_runs_cover_both_texts(old, new):
    runs = [*line_diff(old, new)]
    assert [line for run in runs for line in old[run.start : run.stop]] == old
    assert [line for run in runs for line in new[run.begin : run.end]] == new
    assert all(old[r.start : r.stop] == new[r.begin : r.end] for r in runs if r.is_equal)


def test_hunks_are_those_of_a_unified_diff():
    old = [f"line {n}" for n in range(60)]
    new = ["first", *old[:7], "other", *old[8:14], *old[16:40], "added", *old[40:59]]
    assert [*hunks(old, new)] == [*difflib.unified_diff(old, new, lineterm="")][2:]


def test_scattered_edits_of_a_very_long_text_stay_apart():
    old = [f"line {n}" for n in range(110_000)]
    new = [f"{line}!" if n % 50_000 == 0 else line for n, line in enumerate(old)] + ["end"]
    changed = [(run.start, run.stop) for run in line_diff(old, new) if not run.is_equal]
    assert changed == [(0, 1), (50_000, 50_001), (100_000, 100_001), (110_000, 110_000)]
