"""Convert a server's list of tools, and a call's result, for a model."""

import json
from typing import Any

from mcp import types
from pydantic import BaseModel, Field, ValidationError

from mindpane_store.text.parsing.json_parse import json_or
from mindpane_store.text.parsing.records import first_problem


class _Schema(BaseModel):
    type: str = Field(pattern="^object$")
    properties: dict[str, dict[str, Any] | bool] | None = None
    required: list[str] | None = None


def usable_tools(listed: list[Any], faults: dict[str, str]) -> list[dict[str, Any]]:
    """Repair or drop bad tools, noting each in `faults`. The SDK would refuse the whole list."""
    usable = []
    for entry in listed:
        tool = entry if isinstance(entry, dict) else {}
        name, schema = str(tool.get("name")), tool.get("inputSchema") or {}
        if isinstance(schema, dict) and "type" not in schema:
            schema = schema | {"type": "object"}
            faults[name] = "has a schema with no type, which is taken as an object"
        # Nothing else is used, so a flaw in it must not cost the tool.
        tool = {key: tool[key] for key in ("name", "description") if key in tool}
        try:
            _Schema.model_validate(schema)
            types.Tool.model_validate(tool := tool | {"inputSchema": schema})
        except ValidationError as error:
            faults[name] = f"is left out, as it is not validly defined ({first_problem(error)})"
        else:
            usable.append(tool)
    return usable


def result_text(result: types.CallToolResult) -> str:
    texts = [block_text(block) for block in result.content]
    if (data := result.structured_content) is not None and not _is_repeated(data, texts):
        texts.append(json.dumps(data, ensure_ascii=False))
    return "\n".join(texts)


def resource_text(result: types.ReadResourceResult) -> str:
    return "\n".join(block_text(types.EmbeddedResource(resource=it)) for it in result.contents)


def _is_repeated(data: Any, texts: list[str]) -> bool:
    """Return True if the texts repeat the structured data, which SDKs may wrap in `result`."""
    values = [json_or(text, text) for text in texts]
    bare = data["result"] if isinstance(data, dict) and data.keys() == {"result"} else data
    return bool(texts) and (data in values or bare in (*texts, *values, texts, values))


def block_text(block: types.ContentBlock) -> str:
    if isinstance(block, types.TextContent):
        return block.text
    if isinstance(block, types.ResourceLink):
        return f"[{block.name}: {block.uri}]"
    if not isinstance(block, types.EmbeddedResource):
        return f"[{block.type} left out: {block.mime_type}]"
    if isinstance(block.resource, types.TextResourceContents):
        return block.resource.text
    return f"[binary resource left out: {block.resource.uri}]"
