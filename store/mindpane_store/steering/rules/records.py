"""What the user has said of a rule, with enough of the rule to find it again."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from mindpane_store.files.fingerprints import checksum
from mindpane_store.steering.instructions.statements import Statement, parse
from mindpane_store.steering.rules.check import Check
from mindpane_store.steering.rules.identity import closest, likeness


class Record(NamedTuple):
    """`others` are checksums of the file's rules that look like this one, and are not it."""

    path: str
    words: str
    others: list[int]
    check: Check

    @classmethod
    def of(cls, path: str, text: str, rule: Statement, check: Check) -> "Record":
        alike = {one.words for one in parse(text)[0] if 0 < likeness(rule.words, one.words) < 100}
        return cls(path, rule.words, sorted(map(checksum, alike)), check)

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "Record":
        check = Check.of(fields["check"])
        return cls(str(fields["path"]), str(fields["words"]), [*fields.get("others", ())], check)

    def as_json(self) -> dict[str, Any]:
        return self._asdict() | {"check": self.check.as_json()}

    def find_in(self, text: str) -> Statement | None:
        rules = {one.words: one for one in reversed(parse(text)[0])}
        if self.words in rules:
            return rules[self.words]
        words = closest(self.words, (one for one in rules if checksum(one) not in self.others))
        return None if words is None else rules[words]
