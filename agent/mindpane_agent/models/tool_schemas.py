"""Anthropic and OpenAI refuse a whole request if one tool's schema is not a plain object."""

import json
from dataclasses import replace
from typing import Any, TypeVar

from mindpane_agent.models.request import ToolSpec
from mindpane_store.text.keys import value_at

Spec = TypeVar("Spec", bound=ToolSpec)
Json = dict[str, Any]

_COMBINERS = ("oneOf", "anyOf", "allOf")
_REFUSED_AT_THE_TOP = (*_COMBINERS, "enum", "not")


def with_plain_schema(tool: Spec) -> Spec:
    """Return the tool with a plain object schema, moving any other rules into its description."""
    schema = tool.parameters
    if not (rules := {key: schema[key] for key in _REFUSED_AT_THE_TOP if key in schema}):
        return tool
    choices: dict[str, list[Any]] = {}
    required = _required(schema)
    for keyword in _COMBINERS:
        branches = _branches(schema, keyword)
        for branch in branches:
            for name, option in _properties(branch).items():
                if option not in choices.setdefault(name, []):
                    choices[name].append(option)
        wanted = any if keyword == "allOf" else all
        names = (name for branch in branches for name in _required(branch))
        required += [n for n in names if wanted(n in _required(branch) for branch in branches)]
    merged = {
        name: found[0] if len(found) == 1 else {"anyOf": found} for name, found in choices.items()
    }
    plain = {key: value for key, value in schema.items() if key not in rules}
    plain |= {"properties": merged | _properties(schema), "required": [*dict.fromkeys(required)]}
    note = f"The arguments must also satisfy: {json.dumps(rules, ensure_ascii=False)}"
    return replace(tool, description=f"{tool.description}\n{note}".strip(), parameters=plain)


def _branches(schema: Json, keyword: str) -> list[Json]:
    listed = schema.get(keyword)
    branches = [b for b in listed if isinstance(b, dict)] if isinstance(listed, list) else []
    return [_target(schema, branch.get("$ref")) | branch for branch in branches]


def _target(schema: Json, reference: object) -> Json:
    is_local = str(reference).startswith("#/")
    found = value_at(schema, str(reference).split("/")[1:]) if is_local else None
    return found if isinstance(found, dict) else {}


def _properties(schema: Json) -> Json:
    return found if isinstance(found := schema.get("properties"), dict) else {}


def _required(schema: Json) -> list[str]:
    return list(map(str, found)) if isinstance(found := schema.get("required"), list) else []
