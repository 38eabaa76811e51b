"""A collection against a plain dict, through any mix of calls, clocks and reopenings."""

import json
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from mindpane_store import InvalidValueError, Store

FILES = {
    "new": None,
    "list": '[{"key": "kept", "value": 0, "user_id": "u", "created_at": "2026-01-01"}]',
    "commented": '\ufeff{\r\n\t// mine\r\n\t"items": [null, '
    '{"key": "kept", "value": 0, "user_id": "u"},],\r\n}',
    "map": '{"kept": {"value": 0, "user_id": "u"}}',
    "bare map": '{"kept": {"value": 0, "user_id": "u"}, "ab": 5}',
}
keys = st.sampled_from(["a", "ab", "a.b", "A", "items", "value", "é\u2028", "a~2"])
scopes = st.sampled_from([{}, {}, {"category": "c"}, {"category": "c", "project_id": 7}])
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-9, 9).filter(bool) | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=5,
)
ttls = st.sampled_from([None, None, 1, 2.5, 60])
tags = st.none() | st.lists(st.sampled_from(["x", "y"]), unique=True)


def address(key, scope):
    parts = (scope.get(name) for name in ("category", "project_id", "user_id"))
    return key, *(part and str(part) for part in parts)


def exactly(value):
    """Tells `true` from `1`, which `==` does not."""
    if isinstance(value, dict):
        return {key: exactly(item) for key, item in value.items()}
    return [*map(exactly, value)] if isinstance(value, list) else json.dumps(value)


class Agreement(RuleBasedStateMachine):
    def __init__(self, folder, start):
        super().__init__()
        self.folder, self.now = Path(tempfile.mkdtemp(dir=folder)), datetime(2030, 1, 1, tzinfo=UTC)
        self.model = {}  # Address -> value, tags, expiry.
        self.start = start

    def open(self, name):
        collection = Store(self.folder, self.folder).collection(name)
        collection.clock = lambda: self.now
        return collection

    @initialize(name=st.sampled_from(["storage", "kv"]))
    def begin(self, name):
        if FILES[self.start]:
            (self.folder / f"{name}.json").write_bytes(FILES[self.start].encode())
            self.model["kept", None, None, "u"] = (0, [], None)
        if self.start == "bare map":
            self.model[address("ab", {})] = (5, [], None)
        self.active, self.other = self.open(name), self.open(name)

    def remember(self, at, value, ttl, new_tags):
        old_tags = self.model[at][1] if at in self.model else []
        expiry = ttl and self.now + timedelta(seconds=ttl)
        self.model[at] = (value, old_tags if new_tags is None else new_tags, expiry)

    def forget(self, matches):
        doomed = [at for at in self.model if matches(at)]
        for at in doomed:
            del self.model[at]
        return len(doomed)

    @rule(key=keys, value=values, ttl=ttls, tags=tags, scope=scopes)
    def set(self, key, value, ttl, tags, scope):
        self.active.set(key, value, ttl, tags, **scope)
        self.remember(address(key, scope), value, ttl, tags)
        assert self.active.sweep() == 0

    @rule(batch=st.dictionaries(keys, values, max_size=4), gone=st.sets(keys, max_size=2), ttl=ttls)
    def batch(self, batch, gone, ttl):
        gone -= batch.keys()
        self.active.batch_write(batch, ttl, delete=gone)
        self.forget(lambda at: at in [address(key, {}) for key in gone])
        for key, value in batch.items():
            self.remember(address(key, {}), value, ttl, None)

    @rule(key=keys)
    def refused_batch(self, key):
        with pytest.raises(InvalidValueError):
            self.active.batch_write({key: 1, "bad": float("nan")})

    @rule(key=keys, scope=scopes)
    def delete(self, key, scope):
        assert self.active.delete(key, **scope) == self.forget(address(key, scope).__eq__)

    @rule(prefix=keys, scope=scopes)
    def delete_by_prefix(self, prefix, scope):
        count = self.forget(lambda at: at[0].startswith(prefix) and at == address(at[0], scope))
        assert self.active.delete_by_prefix(prefix, **scope) == count

    @rule(really=st.integers(0, 3))
    def clear(self, really):
        if really == 3:
            assert self.active.clear() == self.forget(lambda at: True)

    @rule(seconds=st.sampled_from([0.5, 1, 3, 100]), sweep=st.booleans())
    def wait(self, seconds, sweep):
        self.now += timedelta(seconds=seconds)
        expired = self.forget(lambda at: self.model[at][2] and self.model[at][2] <= self.now)
        if sweep:
            assert self.active.sweep() >= expired

    @rule(reopen=st.booleans())
    def change_writer(self, reopen):
        following = self.open(self.active.name) if reopen else self.other
        self.active, self.other = following, self.active

    @rule(key=keys, scope=scopes)
    def look_up(self, key, scope):
        entry, expected = self.active.get(key, **scope), self.model.get(address(key, scope))
        assert (entry and (entry.value, entry.tags, entry.expires_at)) == expected
        prefixed = sorted(at[0] for at in self.model if at[0].startswith(key))
        assert sorted(e.key for e in self.active.by_prefix(key)) == prefixed
        tagged = sorted(at[0] for at, held in self.model.items() if "x" in held[1])
        assert sorted(e.key for e in self.active.by_tag("x")) == tagged

    @invariant()
    def every_reader_agrees(self):
        expected = {at: (exactly(value), *rest) for at, (value, *rest) in self.model.items()}
        for collection in (self.active, self.other, self.open(self.active.name)):
            found = {
                address(e.key, dict(e)): (exactly(e.value), e.tags, e.expires_at)
                for e in collection.all()
            }
            assert found == expected


@pytest.mark.parametrize("start", FILES)
def test_a_collection_agrees_with_a_dict(tmp_path, start):
    examples = max(15, settings().max_examples // 10)
    run_state_machine_as_test(
        lambda: Agreement(tmp_path, start),
        settings=settings(max_examples=examples, stateful_step_count=40),
    )
