"""`docs/library.md` is true: its examples run, and the names that it promises exist."""

import re
from operator import attrgetter
from pathlib import Path

import mindpane_store

PAGE = Path(__file__).parents[2] / "docs" / "library.md"
TEXT = PAGE.read_text(encoding="utf-8")


def names(cell):
    return re.findall(r"`([\w.]+)`", cell)


def test_the_examples_run_in_order():
    examples, namespace = list(re.finditer(r"```python\n(.*?)```", TEXT, re.DOTALL)), {}
    assert examples
    for example in examples:
        blank_lines = "\n" * TEXT.count("\n", 0, example.start(1))  # So that errors give the line.
        exec(compile(blank_lines + example[1], PAGE, "exec"), namespace)


def test_every_listed_member_exists(store):
    table = TEXT.partition("## Public members")[2].partition("\n## ")[0]
    rows = [line.split("|")[1:3] for line in table.splitlines() if line.startswith("|")][2:]
    assert rows
    for owners, members in rows:
        for owner in [attrgetter(name)(store) for name in names(owners)] or [store]:
            assert [name for name in names(members) if not hasattr(owner, name)] == []


def test_every_export_is_described():
    assert [name for name in mindpane_store.__all__ if f"`{name}`" not in TEXT] == []
