"""Rewrite a skill, a subagent or a command in another agent's form."""

import json
import re

from mindpane_store.model.extensions.extension import COMMAND, SKILL, SUBAGENT, Extension
from mindpane_store.model.extensions.finder import Finder

_ARGUMENTS, _SHELL = "$ARGUMENTS", "!`{}`"
_HARMLESS = "name", "description", "license", "metadata", "version", "compatibility"
_BODIES = "prompt", "developer_instructions", "template"


def portable(text: str, source: Finder) -> str:
    """Spell a command's arguments and shell commands in one way, whichever agent it is for."""
    return _respelled(text, (source.arguments, source.shell), (_ARGUMENTS, _SHELL))


def lost_fields(one: Extension, target: Finder) -> list[str]:
    """Return the fields whose meaning does not carry over to the other agent."""
    kept = (*_HARMLESS, *_BODIES, *(target.skill_fields if one.kind == SKILL else ()))
    kept += tuple(target.subagent_fields)
    return [name for name in one.fields if name not in kept]


def missing_fields(one: Extension, name: str) -> dict[str, str]:
    """Return the fields that most agents require of a skill, and that this one lacks."""
    needed = {"name": name, "description": description_of(one)}
    return {key: value for key, value in needed.items() if not one.fields.get(key)}


def description_of(one: Extension) -> str:
    return one.description or one.body.strip().partition("\n")[0].lstrip("# ") or one.name


def front_matter_lines(fields: dict[str, str]) -> str:
    def scalar(text: str) -> str:
        is_plain = re.fullmatch(r"[A-Za-z][\w .,'/()-]*[\w.)]", text)
        is_word = text.lower() in ("true", "false", "yes", "no", "on", "off", "null")
        return text if is_plain and not is_word else json.dumps(text, ensure_ascii=False)

    return "".join(f"{key}: {scalar(value)}\n" for key, value in fields.items())


def translated(
    one: Extension, name: str, kind: str, suffix: str, source: Finder, target: Finder
) -> tuple[str, list[str]]:
    """Return the text of a subagent or command as a file of `kind`, and what is lost."""
    body, notes, title = one.body.strip(), list[str](), target.loading.agent.title
    fields = {} if kind == COMMAND else {"name": name}
    if one.description or kind != COMMAND:
        fields["description"] = description_of(one)
    if kind == SUBAGENT:
        fields |= target.subagent_fields
    else:
        body = portable(body, source)
        unsupported = {
            "runs no shell command in it": "!`" in body and (kind == SKILL or not target.shell),
            "fills in no arguments": _ARGUMENTS in body and kind == SKILL,
            "fills in no numbered arguments": re.search(r"\$\d", body)
            and target.arguments != _ARGUMENTS,
            "may name attached files in another way": re.search(r"(?<!\S)@[{\w.]", body)
            and source.arguments != target.arguments,
        }
        notes += (f"{title} {what}" for what, applies in unsupported.items() if applies)
        if kind == COMMAND:
            body = _respelled(body, (_ARGUMENTS, _SHELL), (target.arguments, target.shell))
    if suffix != ".toml":
        front = f"---\n{front_matter_lines(fields)}---\n\n" if fields else ""
        return f"{front}{body}\n", notes
    import tomlkit

    key = "prompt" if kind == COMMAND else "developer_instructions"
    return tomlkit.dumps(fields | {key: tomlkit.string(f"{body}\n", multiline=True)}), notes


def _respelled(text: str, old: tuple[str, str], new: tuple[str, str]) -> str:
    text = text.replace(old[0], "\0")  # One spelling of the arguments has braces, like a command's.
    if old[1] and new[1] and old[1] != new[1]:
        pattern = "(.+?)".join(map(re.escape, old[1].format("\n").split("\n")))
        text = re.sub(pattern, lambda match: new[1].format(match[1]), text)
    return text.replace("\0", new[0])
