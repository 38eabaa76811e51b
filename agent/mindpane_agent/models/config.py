"""Which model to call, where, and with which key. None is ever picked unasked."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

from mindpane_store import Store, StoreError
from mindpane_store.state.config.known_settings import BASE_URL, MODEL, TIMEOUT

KEY_VARIABLES = {
    "openai": "OPENAI_API_KEY",
    "anthropic": "ANTHROPIC_API_KEY",
    "ollama": "OLLAMA_API_KEY",
}
CUSTOM_KEY_VARIABLE = "MINDPANE_API_KEY"
_KEYRING_SERVICE = "mindpane"


class ModelError(StoreError):
    """A model could not be reached, or did not answer as asked."""


@dataclass(frozen=True)
class ModelConfig:
    name: str
    base_url: str = ""
    timeout: float = TIMEOUT.default
    typed_key: str = field(default="", repr=False)

    @property
    def provider(self) -> str:
        """Return `openai`, `anthropic` or `ollama`, or "" for a custom endpoint."""
        if self.base_url:
            if not self.base_url.lower().startswith(("http://", "https://")):
                raise ModelError(
                    f"the endpoint {self.base_url!r} is not a URL",
                    "Start it with http:// or https://.",
                )
            return ""
        provider, _, model = self.name.partition(":")
        if provider not in KEY_VARIABLES or not model:
            fix = "Write openai:NAME, anthropic:NAME or ollama:NAME, or set MINDPANE_BASE_URL."
            raise ModelError(f"the model {self.name!r} names no provider", fix)
        return provider

    @property
    def model_name(self) -> str:
        return self.name.partition(":")[2] if self.provider else self.name

    @property
    def key_variable(self) -> str:
        return KEY_VARIABLES.get(self.provider, CUSTOM_KEY_VARIABLE)

    @property
    def key_account(self) -> str:
        """Name the keyring entry for this endpoint, so that its key is never sent to another."""
        return self.provider or self.base_url.rstrip("/")

    @property
    def key_in_environment(self) -> str:
        return os.environ.get(self.key_variable, "").strip()

    def api_key(self) -> str:
        """Return the API key. It may wait for the system keyring, so call it off the UI thread."""
        return self.typed_key or self.key_in_environment or _kept_key(self.key_account)


# The name from `--model`, a whole model, or a function that gives the model in use just now.
ModelChoice = str | ModelConfig | Callable[[], ModelConfig | None] | None


def configured_model(store: Store, choice: ModelChoice = None) -> ModelConfig | None:
    """Return the chosen model, or else the one in the settings, at the configured endpoint."""
    if isinstance(choice, ModelConfig):
        return choice
    if callable(choice):
        return choice()
    settings = store.settings
    name = (choice or settings.value(MODEL)).strip()
    if not name:
        return None
    return ModelConfig(name, settings.value(BASE_URL).strip(), settings.value(TIMEOUT))


def no_model() -> ModelError:
    fix = "Set one up with /model in the app, or set MINDPANE_MODEL, as in openai:gpt-4.1."
    return ModelError("no model is set", fix)


@cache
def _kept_key(account: str) -> str:
    import keyring

    try:
        return keyring.get_password(_KEYRING_SERVICE, account) or ""
    except Exception:  # Each keyring back end fails in its own way when it is absent or locked.
        return ""


def keep_key(model: ModelConfig) -> None:
    import keyring

    try:
        keyring.set_password(_KEYRING_SERVICE, model.key_account, model.typed_key)
    except Exception as error:
        fix = f"Set {model.key_variable} in your shell to keep it."
        raise ModelError("there is no system keyring to keep the key in", fix) from error
    _kept_key.cache_clear()
