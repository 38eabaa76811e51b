"""Where Ollama is, and how much context it gives a model. It cuts a longer request silently."""

import os
import re
from contextlib import suppress
from ipaddress import ip_address
from typing import Any

from mindpane_agent.models.config import ModelConfig

_PORT = 11434
_DEFAULT_CONTEXT = 4096
_LOOKUP_SECONDS = 5
_lengths: dict[str, int | None] = {}


def base_url() -> str:
    return os.environ.get("OLLAMA_BASE_URL") or f"{host_url(_variable('OLLAMA_HOST'))}/v1"


def host_url(text: str) -> str:
    """Turn `OLLAMA_HOST` into a URL, by the rules of Ollama's `envconfig.ConnectableHost`."""
    if text == "ollama.com":
        text = "https://ollama.com"
    scheme, _, rest = text.rpartition("://")
    address, _, path = rest.partition("/")
    with_port = re.fullmatch(r"(\[.*\]|[^:]*):([^:]*)", address)
    host, port = with_port.groups() if with_port else (address, "")
    if not (port.isdecimal() and int(port) <= 65535):
        port = str({"http": 80, "https": 443}.get(scheme, _PORT))
    host = host.strip("[]") or "127.0.0.1"
    with suppress(ValueError):
        if (ip := ip_address(host)).is_unspecified:
            host = "127.0.0.1" if ip.version == 4 else "::1"
    host = f"[{host}]" if ":" in host else host
    return f"{scheme or 'http'}://{host}:{port}/{path}".rstrip("/")


def last_context_length(name: str) -> int | None:
    """Return the last result of `context_length` for the model, without a request."""
    return _lengths.get(name)


def context_length(config: ModelConfig) -> int | None:
    """Ask a local Ollama for a model's context length. It may wait for the model to load."""
    length = _lengths[config.name] = _ask_context_length(config)
    return length


def _ask_context_length(config: ModelConfig) -> int | None:
    url = (base_url() if config.provider == "ollama" else config.base_url).rstrip("/")
    is_ollama = config.provider == "ollama" or url.endswith(f":{_PORT}/v1")
    if not is_ollama or re.search(r"[-:]cloud$", config.name) or "//ollama.com" in url:
        return None
    import httpx2

    key, name = config.api_key(), {"model": config.model_name}
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    # Whatever goes wrong here, the request itself will meet it and explain it.
    with (
        suppress(httpx2.HTTPError, httpx2.InvalidURL, ValueError, LookupError, TypeError),
        httpx2.Client(
            base_url=url.removesuffix("/v1"), headers=headers, timeout=_LOOKUP_SECONDS
        ) as http,
    ):
        if not (loaded := _loaded(http.get("/api/ps").json(), config.model_name)):
            # The length depends on the memory that is free, so only a loaded model has one.
            http.post("/api/generate", json=name, timeout=config.timeout)
            loaded = _loaded(http.get("/api/ps").json(), config.model_name)
        if length := loaded.get("context_length"):
            return int(length)
        parameters = http.post("/api/show", json=name).json()["parameters"]  # An older Ollama.
        if found := re.search(r"(?m)^num_ctx\s+(\d+)", parameters):
            return int(found[1])
    given = _variable("OLLAMA_CONTEXT_LENGTH")
    return (int(given) if given.isdecimal() else 0) or _DEFAULT_CONTEXT


def _loaded(running: Any, name: str) -> dict[str, Any]:
    names = (name.lower(), f"{name.lower()}:latest")
    return next((model for model in running["models"] if str(model["name"]).lower() in names), {})


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip().strip("\"'").strip()
