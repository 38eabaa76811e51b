"""The type of a rule that finds secrets, and the kinds of secret that name no vendor."""

from typing import NamedTuple

GENERIC = "generic-api-key"
PRIVATE_KEY, API_KEY, ASSIGNED = "private-key", "api-key", "secret"
PASSWORD, IN_URL, BEARER = "password", "password-in-url", "bearer-token"
IN_COMMAND, IN_HEADER = "password-in-command", "credential-in-header"


class Rule(NamedTuple):
    """A secret's pattern. The secret is `group`, or else the next group that matched."""

    kind: str
    keywords: list[str]
    pattern: str
    group: int = 1
    entropy: float = 0  # A real key has more bits a character.
    is_broad: bool = False
    is_positional: bool = False  # Its place alone makes the value a secret, and shows its ends.
