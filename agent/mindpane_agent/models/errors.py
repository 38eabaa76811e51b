"""Put a failed model call into one line that says what to do."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from mindpane_agent.models.config import ModelConfig, ModelError
from mindpane_store.text.masking import REDACTED, redact

NOT_A_COMPLETION = "not_a_completion"
_DETAIL_LENGTH = 300
# A server may have its own word for an ordinary end, so only known failures count as cuts.
_BROKE_OFF = (None, "error", "abort", "incomplete", "insufficient_system_resource", "max_messages")
_FILTERED = ("content_filter", "guardrail_intervened", "sensitive")


class ModelRefusal(ModelError):
    """The server answered with an HTTP error. `detail` and `code` are its own."""

    status, detail, code = 502, "", ""
    retry_after: float | None = None
    retry_headers: dict[str, str] = {}

    @property
    def will_pass(self) -> bool:
        return self.status in (429, 503, 529) and self.code != "insufficient_quota"

    @property
    def is_about_images(self) -> bool:
        words = r"image|vision|multi-?modal|content.{0,20} must be a string"
        is_said = self.status in (400, 404, 415, 422, 500) and re.search(words, self.detail, re.I)
        return self.status == 413 or bool(is_said)

    def tools_at_fault(self, names: list[str]) -> list[str]:
        """Return the tools that a refusal blames by name, position or limit, or else all."""
        if self.status not in (400, 422, 500):
            return []
        if limit := re.search(r"'tools'.*maximum (?:length|number of items is) (\d+)", self.detail):
            return names[int(limit[1]) :]
        if place := re.search(
            r"\b(?:tools[.\[]|function_declarations\[)(\d+)(?!\d|\]\.function_d)", self.detail
        ):
            return names[int(place[1]) :][:1]
        if named := re.search(r"(?:^Tool|schema for (?:function|tool)) '([\w-]+)'", self.detail):
            return [name for name in names if name == named[1]]
        has_none = re.search(r"\btool(s|[ _-]?(use|call(s|ing)|choice))?\b", self.detail, re.I)
        return names if has_none and re.search("support|requires", self.detail) else []


def cut_short(model: str, ending: str | None, refusal: str = "") -> ModelError | None:
    """Return an error if the finish reason `ending`, or its absence, shows a reply was cut."""
    if refusal or ending in _FILTERED:
        why = f"declined ({_one_line(refusal)})" if refusal else "was stopped by a content filter"
        return ModelError(f"{model} {why}", "Reword the message, or use another model.")
    if ending in ("length", "model_length"):
        cause = f"the reply from {model} was cut at the length limit"
        return ModelError(cause, "Ask it to go on, or for less.")
    if ending in _BROKE_OFF:
        return ModelError(f"the reply from {model} broke off", "Try again.")
    return None


def explain(error: BaseException, config: ModelConfig, key: str) -> ModelError:
    server = redact(config.base_url) or config.provider
    detail = _detail(error).replace(key, REDACTED) if key else _detail(error)
    detail = _one_line(detail)
    names = " ".join(type(link).__name__ for link in _chain(error))
    status = getattr(error, "status_code", None)
    if any(getattr(link, "code", None) == NOT_A_COMPLETION for link in _chain(error)):
        cause = f"{server} did not answer with a chat completion ({detail})"
        return ModelError(cause, "Check that the endpoint is OpenAI-compatible, and ends in /v1.")
    if "UserError" in names and detail.startswith("Tool '"):  # pydantic-ai detected this itself.
        refusal = ModelRefusal(f"{server} would refuse it: {detail}")
        refusal.status, refusal.detail = 400, detail
        return refusal
    if isinstance(status, int) and status >= 400:
        refusal = ModelRefusal(*_refusal(status, config, server, detail))
        refusal.status, refusal.detail = status, detail
        # pydantic-ai's errors, or the OpenAI client's when a request is relayed.
        code = getattr(error, "provider_error_code", None) or getattr(error, "code", None)
        headers = getattr(getattr(error, "response", None), "headers", {})
        refusal.code, refusal.retry_after = str(code or ""), getattr(error, "retry_after", None)
        refusal.retry_headers = {k: v for k, v in headers.items() if k.startswith("retry-after")}
        return refusal
    if "Timeout" in names:
        cause = f"{server} was silent for {config.timeout:g} seconds"
        return ModelError(cause, "Try again, or raise the setting ai.timeoutSeconds.")
    if "ConnectError" in names:
        return ModelError(
            f"cannot connect to {server}", "Check the address and that the server is running."
        )
    return ModelError(f"the reply from {server} broke off ({detail})", "Try again.")


def _refusal(status: int, config: ModelConfig, server: str, detail: str) -> tuple[str, str]:
    name = config.model_name
    known = {
        401: ("refused the API key (401)", f"Check {config.key_variable}, or use /model."),
        403: (f"refused access to {name!r} (403)", "Check what the key may use, or use /model."),
        404: (
            f"has no model {name!r} (404)",
            "Check the name, and the URL, which usually ends in /v1.",
        ),
        429: ("is over its rate limit or quota (429)", "Wait a moment and try again."),
    }
    usual_fix = "Try again." if status >= 500 else "Check the model's settings."
    what, fix = known.get(status, (f"answered {status}", usual_fix))
    return f"{server} {what}: {detail}", fix


def _one_line(text: str) -> str:
    return " ".join(redact(text).split())[:_DETAIL_LENGTH]


def _detail(error: BaseException) -> str:
    return _message_in(getattr(error, "body", None)) or str(error) or type(error).__name__


def _message_in(body: object) -> str:
    """Extract the error message from a server's JSON or a proxy's HTML page."""
    if isinstance(body, list) and body:  # Gemini wraps its error in a list.
        return _message_in(body[0])
    if isinstance(body, dict):
        inner = next(filter(None, map(body.get, ("message", "error", "detail"))), None)
        return _message_in(inner) or json.dumps(body, ensure_ascii=False)
    text = str(body or "").strip()
    if text.startswith("<"):
        title = re.search(r"<(?:title|h1)\b[^<>]*>([^<]+)", text[:20_000], re.IGNORECASE)
        return f"a web page, “{title[1].strip()}”" if title else "a web page"
    if text.startswith("{"):
        with suppress(ValueError, RecursionError):
            return _message_in(json.loads(text))
    return text


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__
