"""Put a failed model call into one line that says what to do."""

from __future__ import annotations

from collections.abc import Iterator

from mindpane_agent.models.config import ModelConfig, ModelError
from mindpane_store.secrets import REDACTED, redact

_DETAIL_LENGTH = 160


class ModelRefusal(ModelError):
    """The server answered with an HTTP error."""

    status = 502


def explain(error: BaseException, config: ModelConfig, key: str) -> ModelError:
    server = redact(config.base_url) or config.provider
    detail = _detail(error).replace(key, REDACTED) if key else _detail(error)
    detail = " ".join(redact(detail).split())[:_DETAIL_LENGTH]
    names = " ".join(type(link).__name__ for link in _chain(error))
    status = getattr(error, "status_code", None)
    if isinstance(status, int) and status >= 400:
        refusal = ModelRefusal(*_refusal(status, config, server, detail))
        refusal.status = status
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
    if status in (401, 403):
        return (
            f"{server} refused the API key ({status})",
            f"Check {config.key_variable}, or use /model.",
        )
    if status == 429:
        return f"{server} is over its rate limit or quota (429)", "Wait a moment and try again."
    if status == 404:
        return f"{server} has no model {config.model_name!r} (404)", "Check the name and the URL."
    return (
        f"{server} answered {status}: {detail}",
        "Try again." if status >= 500 else "Check the model's settings.",
    )


def refuses_tools(error: BaseException | None) -> bool:
    """Ollama and some other servers reject any tools if the model has none."""
    if error is None or getattr(error, "status_code", None) not in (400, 500):
        return False
    detail = _detail(error).lower()
    return "tool" in detail and any(word in detail for word in ("support", "requires"))


def _detail(error: BaseException) -> str:
    body = getattr(error, "body", None)
    while isinstance(body, dict):
        body = body.get("message") or body.get("error")
    return str(body or error) or type(error).__name__


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__
