"""Propose a check for a rule whose words are plain. Anything less plain gets none."""

import re
from contextlib import suppress

from mindpane_store.errors import InvalidValueError
from mindpane_store.steering.instructions.statements import Statement
from mindpane_store.steering.rules.check import Check, commands_of
from mindpane_store.steering.rules.command_pattern import matches

_NEVER = (
    r"(?:^[^\w`]*|[.:;!] |\u2014 ?|- )(?:you |please )?"
    r"(?:never|do not(?: ever)?|don['\u2019]t|must not|must never)"
)
_SPANS = r"(`[^`]+`(?:(?:,| or| and|, or|, and) `[^`]+`)*)"
# What follows must not narrow the rule, as "on main" or "unless asked" does.
_END = (
    r"(?: directly| by hand| manually| here| yourself| in this (?:repo\w*|project))?"
    r"(?!\W*(?:unless|except|but|without|if|when)\b)(?:$|[.;:!,]| [-\u2014(])"
)
_NEVER_RUN = re.compile(rf"(?i){_NEVER} (run|execute|use) {_SPANS}{_END}")
_NEVER_RUN_BARE = re.compile(rf"(?i:{_NEVER} run) ([a-z]+(?: [a-z]+)?(?: -[\w-]+)*)(?:$|[.;!])")
_NEVER_FORCE = re.compile(rf"(?i){_NEVER} force[- ]push{_END}")
_EITHER = re.compile(r"(?i)\buse `([^`]+)`[,;]? \(?(?:not|never|instead of) `([^`]+)`(?:$|[.;)])")
_NEVER_EDIT = re.compile(
    rf"(?i){_NEVER} (?:\w+ly |hand[- ])?(?:edit|modify|change|touch)"
    rf"(?: (?:any |the )?(?:\w+ )?(?:files?|anything) (?:in|under)| the)? {_SPANS}"
    rf"(?: files?| directory| folder)?{_END}"
)
_NEVER_WRITE = re.compile(
    rf"(?i){_NEVER} (use|write|call|add|leave) `([^`]+)`"
    rf"(?: in `([^`]*[/*.][^`]*)`(?: files)?)?{_END}"
)
_TOOLS = r"`?(npm|pnpm|yarn|bun|pip|uv|poetry|conda)`?"
_INSTEAD = re.compile(
    rf"(?i)\buses? {_TOOLS}(?: for [\w ]+?)?[,;]? \(?(?:and )?"
    rf"(?:not|never|instead of|rather than) {_TOOLS}"
    rf"(?:(?:,| or|, or) {_TOOLS})?(?:$|[.;:,)]| for )"
)
_NEVER_TOOL = re.compile(rf"(?i){_NEVER} use {_TOOLS}{_END}")
_BEFORE = r"(?:before|pre|prior to)[- ](?:every |each |any |a |you |`?git )?(commit|push)"
_RUN_BEFORE = re.compile(rf"(?i)\brun {_SPANS} {_BEFORE}")
_RUN_BEFORE_ANOTHER = re.compile(rf"(?i)\brun {_SPANS} before (?:running )?`([^`]+)`(?:$|\.)")
# With one of these in its sentence, a command is not always wanted.
_HEDGE = re.compile(
    r"(?i)\b(?:never|not|no need|if|when|unless|except|only|optional\w*|may|can|consider)\b"
    r"|n['\u2019]t\b"
)
_BEFORE_RUN = re.compile(rf"(?i)^{_BEFORE}\w*`?[,:] (?:always )?run {_SPANS}(?:$|\.)")
_PROGRAMS = {
    *("npm", "pnpm", "yarn", "bun", "npx", "pip", "uv", "poetry", "git", "gh", "make", "cargo"),
    *("docker", "rm", "sudo", "kubectl", "terraform", "go", "mise", "python", "pytest", "curl"),
}
_SUBCOMMANDS = "install", "publish", "update", "push", "reset", "rebase", "clean", "apply", "deploy"


def propose(rule: Statement) -> Check | None:
    with suppress(InvalidValueError):
        return Check.of(fields) if (fields := _fields(rule)) else None
    return None


def _fields(rule: Statement) -> dict[str, str | None]:
    text = re.sub(r"\*\*(?=[^`]*(?:`[^`]*`[^`]*)*$)", "", rule.text)
    before = re.search(f"(?i){_BEFORE}", f"{text} {rule.heading}")
    if before and rule.code and rule.lead in (rule.heading, rule.text) and len(text) < 100:
        script = re.sub(r"(?m)^\s*\$ ", "", rule.code)
        commands = (words for words in commands_of(script) if words[0] not in ("git", "cd", "echo"))
        fields = {"run": " && ".join(map(" ".join, commands)), "before": f"git {before[1].lower()}"}
        return {} if _is_hedged(text, len(text) - 1) else {**fields}
    if found := _RUN_BEFORE.search(text):
        return (
            {} if _is_hedged(text, found.start()) else _ordered(found[1], f"git {found[2].lower()}")
        )
    if found := _RUN_BEFORE_ANOTHER.search(text):
        return {} if _is_hedged(text, found.start()) else _ordered(found[1], found[2])
    if found := _BEFORE_RUN.match(text):
        return _ordered(found[2], f"git {found[1].lower()}")
    return _forbidding(text)


def _forbidding(text: str) -> dict[str, str | None]:
    if found := _NEVER_RUN.search(text):
        commands = _spans(found[2])
        if found[1].lower() != "use" or all(c.split()[0] in _PROGRAMS for c in commands):
            return {"never_run": " || ".join(commands)}
    if (found := _NEVER_RUN_BARE.search(text)) and _is_bare_command(found[1]):
        return {"never_run": found[1]}
    if _NEVER_FORCE.search(text):
        return {"never_run": "git push --force"}
    if (found := _EITHER.search(text)) and found[2].split()[:1] in ([p] for p in _PROGRAMS):
        wanted, unwanted = (commands_of(span)[0] for span in found.groups())
        return {} if matches(unwanted, wanted) else {"never_run": found[2]}
    if found := _INSTEAD.search(text):
        return {"never_run": " || ".join(filter(None, found.groups()[1:])).lower()}
    if found := _NEVER_TOOL.search(text):
        return {"never_run": found[1].lower()}
    if (found := _NEVER_EDIT.search(text)) and all(re.search(r"[/.]", s) for s in _spans(found[1])):
        return {"never_edit": ", ".join(_spans(found[1]))}
    if found := _NEVER_WRITE.search(text):
        is_code = re.fullmatch(r"@?\w+[.(-][\w.(-]*\)?", found[2])
        if is_code or (found[1].lower() != "use" and found[2].isupper()):
            return {"never_write": found[2].removesuffix(")"), "files": found[3]}
    return {}


def _is_hedged(text: str, at: int) -> bool:
    """Return True if the sentence at this place denies what it says, or limits it."""
    start, end = re.split(r"[.!;] ", text[:at])[-1], re.split(r"[.!;] ", text[at:])[0]
    urging = r"(?i)`[^`]*`|(?:never|not|n['\u2019]t) forget|if you (?:skip|do).*"
    return bool(_HEDGE.search(re.sub(urging, "", start + end)))


def _is_bare_command(words: str) -> bool:
    """Return True for `npm install`, and False for `npm here`, which is a sentence's end."""
    program, second, *_ = [*words.split(), "-"]
    return program in _PROGRAMS and (second[0] == "-" or second in _SUBCOMMANDS)


def _ordered(spans: str, later: str) -> dict[str, str | None]:
    if " or " in spans:
        return {}
    return {"run": " && ".join(_spans(spans)), "before": later}


def _spans(text: str) -> list[str]:
    return [span for span in re.findall(r"`([^`]+)`", text) if span.strip()]
