"""A program written against a release keeps working. The list may only grow."""

import pytest

from promises.surface import HERE, PARTS, describe, run, unpack


@pytest.mark.parametrize("part", PARTS)
def test_nothing_that_was_released_is_gone(part, tmp_path, model):
    unpack(tmp_path)
    run("sources", "share", "mindpane", "--all-projects")  # The changelog's upgrade step.
    lines = (HERE / "released-surface.txt").read_text().splitlines()
    released = {line for line in lines if line.startswith(f"{part}: ")}
    assert released
    assert sorted(released - describe(part)) == []
