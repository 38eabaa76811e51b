"""Call a tool by hand: a form made from its schema, then the result."""

import json
from functools import partial
from typing import Any

from textual.app import ComposeResult
from textual.dom import DOMNode

from mindpane.presentation.sanitize import one_line
from mindpane.runtime.services import Services
from mindpane.runtime.workers import in_worker
from mindpane.widgets.dialogs import Dialog, confirm
from mindpane.widgets.document import Document, text_blocks
from mindpane.widgets.fields import FormField, of_type, required
from mindpane.widgets.form import FormDialog, Values
from mindpane_agent.models.request import ToolSpec
from mindpane_agent.tools.runner import ToolRunner
from mindpane_agent.tools.tool import Arguments, Tool
from mindpane_store import ToolCall
from mindpane_store.text.parsing.records import typed_value

_TYPES = {"integer": int, "number": float, "boolean": bool, "array": list, "object": dict}


class _ArgumentsForm(FormDialog):
    DEFAULT_CSS = "_ArgumentsForm Form FieldRow > .label { width: 24; }"
    HINT = "enter Call · esc Cancel"

    def on_mount(self) -> None:
        self.form.enter_saves = True


class _Result(Dialog[None]):
    """The dialog that shows a call's result. Closing it cancels a call that is still running."""

    DEFAULT_CSS = "_Result Document { height: 60vh; }"
    AUTO_FOCUS = "Document"
    HINT = "esc Close"

    def __init__(self, runner: ToolRunner, call: ToolCall) -> None:
        super().__init__(f"Result of {call.name}")
        self._runner, self._call = runner, call
        self._text = Document(text_blocks("Waiting for the server…", "muted"))

    def compose_body(self) -> ComposeResult:
        yield self._text

    def on_mount(self) -> None:
        self._run_call()

    @in_worker
    async def _run_call(self) -> None:
        self._text.show(text_blocks(await self._runner.run(self._call)))


async def call_by_hand(node: DOMNode, services: Services, server: str, spec: ToolSpec) -> None:
    """Ask for a tool's arguments and call it, with the user's hooks as for a model's call."""
    arguments = await _ask_arguments(node, spec)
    if arguments is not None:
        offered = services.hub.tool(server, spec.name)
        name, run = (offered or spec).name, partial(services.hub.call, server, spec.name)
        # Submitting the form was the approval, so the runner need not ask again.
        tool = Tool(name, spec.description, spec.parameters, run, read_only=True)
        call = ToolCall(name=name, arguments=json.dumps(arguments))
        await _Result(ToolRunner(services.store, [tool], None, ""), call).answer(node)


async def _ask_arguments(node: DOMNode, spec: ToolSpec) -> Arguments | None:
    title, about = f"Call {spec.name}", one_line(spec.description)
    listed = spec.parameters.get("properties")
    if not isinstance(listed, dict) or not listed:
        return {} if await confirm(node, title, about, "Call") else None
    schemas = {name: s if isinstance(s, dict) else {} for name, s in listed.items()}
    required = spec.parameters.get("required")
    needed = [name for name in schemas if isinstance(required, list) and name in required]
    fields = [
        FormField(
            name,
            name + (" *" if name in needed else ""),
            help=_help(schema),
            check=partial(_check, schema, name in needed),
        )
        for name, schema in schemas.items()
    ]
    arguments: Arguments = {}

    def take(values: Values) -> None:
        arguments.update({n: _value(text, schemas[n]) for n, text in values.items() if text})

    form = _ArgumentsForm(title, fields, {}, take, describe=lambda _: about)
    return arguments if await form.answer(node) else None


def _check(schema: dict[str, Any], is_needed: bool, text: str) -> None:
    if is_needed:
        required("a value")(text)
    if text and (kind := _TYPES.get(str(schema.get("type")))):
        of_type(kind)(typed_value(text))


def _help(schema: dict[str, Any]) -> str:
    kind = schema.get("type", "JSON or text")
    if isinstance(choices := schema.get("enum"), list):
        kind = " | ".join(map(str, choices))
    return one_line(f"({kind}) {schema.get('description', '')}")


def _value(text: str, schema: dict[str, Any]) -> Any:
    takes_text = "'string'" in str([schema.get("type"), schema.get("anyOf")])
    return text if takes_text else typed_value(text)
