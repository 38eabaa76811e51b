"""`/model`: choose a model, test it, and keep it only if it answers."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from mindpane.panes.chat.pane import ChatPane
from mindpane.presentation.formatting import compact
from mindpane.runtime.messages import FilesChanged, Notice
from mindpane.widgets.fields import FormField, required
from mindpane.widgets.form import FormDialog, Values
from mindpane.widgets.picker import Option, Picker
from mindpane_agent.chat.turn import try_model
from mindpane_agent.models import ollama
from mindpane_agent.models.config import ModelConfig, ModelError, configured_model, keep_key
from mindpane_agent.models.discovery import LIST_SECONDS, listed_models, ollama_models
from mindpane_store.activity.usage.prices import context_window
from mindpane_store.state.config.known_settings import BASE_URL, MODEL, TIMEOUT
from mindpane_store.text.masking import redact

Say = Callable[[str], None]

_TEST_SECONDS = 60
_HOSTED = {"openai": "OpenAI", "anthropic": "Anthropic"}
_CUSTOM, _OLLAMA = "custom", "ollama"
_URL = FormField(
    "url",
    "URL",
    help="Such as http://127.0.0.1:8080/v1",
    check=required("the server's address, which ends in /v1"),
)
_KEY = FormField(
    "key",
    "API key",
    "secret",
    "Kept in the system keyring, never in a file. Empty keeps the present one.",
)


class _Setup:
    """The steps of choosing a model: its provider, the server's address and key, and its name."""

    def __init__(self, chat: ChatPane, current: ModelConfig | None, timeout: float) -> None:
        self._chat, self._current, self._timeout = chat, current, timeout
        self._url = current.base_url if current else ""
        self._server = ModelConfig("")  # The chosen server, with no model yet.
        self._listed: list[Option] | None = None
        self._refusal = ""
        self.tested: ModelConfig | None = None

    async def run(self, name: str) -> None:
        """Run the steps. Esc goes back to the first, and a name with a provider skips it."""
        provider, _, rest = name.partition(":")
        if provider in (*_HOSTED, _OLLAMA):
            await self._choose_model(provider, rest)
            return
        while not self.tested:
            options = await asyncio.to_thread(self._places)
            now = f"The model is now {self._current.name}. " if self._current else ""
            help = f"{now}Nothing is saved until a test message is answered."
            place = await Picker("Choose a model", options, self._check, help=help).answer(
                self._chat
            )
            if place is None:
                return
            if not self.tested:
                await self._choose_model(place, name)

    def _places(self) -> list[Option]:
        """Return the providers to choose from, with those that are ready to use first."""
        ready, others = list[Option](), list[Option]()
        for provider, title in _HOSTED.items():
            if (server := ModelConfig(f"{provider}:any")).key_in_environment:
                ready.append(Option(provider, title, f"{server.key_variable} is set"))
            else:
                others.append(Option(provider, title, "with an API key"))
        local = ollama_models()
        for name, size in (local or {}).items():
            ready.append(Option(f"{_OLLAMA}:{name}", name, f"in Ollama · {size}".strip(" ·")))
        if not local:
            others.append(
                Option(_OLLAMA, "Ollama", "not running" if local is None else "no models")
            )
        custom = Option(_CUSTOM, "A URL", redact(self._url) or "any OpenAI-compatible server")
        return [*ready, *others, custom]

    async def _check(self, place: str, say: Say) -> None:
        if place.startswith(f"{_OLLAMA}:"):
            await self._test(ModelConfig(place, "", self._timeout), say)
        elif place == _OLLAMA:
            say("Asking Ollama…")
            if (local := await asyncio.to_thread(ollama_models)) is None:
                cause = f"no Ollama answers at {redact(ollama.base_url()).removesuffix('/v1')}"
                raise ModelError(cause, "Start it with `ollama serve`, or set OLLAMA_HOST.")
            if not local:
                raise ModelError("Ollama has no chat model", "Get one with `ollama pull NAME`.")
        elif place != _CUSTOM:
            say(f"Asking {_HOSTED[place]} for its models…")
            await self._try_variable(place)

    async def _try_variable(self, provider: str) -> None:
        self._server = ModelConfig(f"{provider}:any", "", self._timeout)
        self._listed, self._refusal = None, ""
        if self._server.key_in_environment or provider == _OLLAMA:
            try:
                await self._list(self._server)
            except ModelError as error:
                self._refusal = str(error)

    async def _choose_model(self, place: str, name: str) -> None:
        if place != _CUSTOM and not self._server.name.startswith(place):
            await self._try_variable(place)
        if (place == _CUSTOM or self._listed is None) and not await self._ask_for_key(place):
            return

        async def test(name: str, say: Say) -> None:
            whole = name if place == _CUSTOM else f"{place}:{name}"
            await self._test(replace(self._server, name=whole), say)

        title = (
            f"Choose a model of {_HOSTED.get(place) or redact(self._server.base_url) or 'Ollama'}"
        )
        help = "Enter sends it a test message, and saves it if it answers."
        picker = Picker(title, self._listed or [], test, help=help, text=name, typed="as typed")
        await picker.answer(self._chat)

    async def _ask_for_key(self, place: str) -> bool:
        def connect(values: Values) -> None:
            url, key = (values.get(field, "").strip() for field in ("url", "key"))
            server = ModelConfig("any" if url else f"{place}:any", url, self._timeout, key)
            self._refusal, self._url = "", url or self._url
            if place in _HOSTED and not server.api_key():
                raise ModelError(f"{_HOSTED[place]} needs an API key", "Paste one here.")
            asyncio.run(self._list(server))

        fields = [_URL, _KEY] if place == _CUSTOM else [_KEY]
        about = "Many local servers need no key." if place == _CUSTOM else self._refusal
        title = _HOSTED.get(place, "Ollama" if place == _OLLAMA else "An OpenAI-compatible server")
        dialog = FormDialog(title, fields, {"url": self._url}, connect, describe=lambda _: about)
        dialog.HINT, dialog.form.enter_saves = "enter Connect · esc Back", True
        return bool(await dialog.answer(self._chat))

    async def _list(self, server: ModelConfig) -> None:
        names = await listed_models(replace(server, timeout=LIST_SECONDS))
        self._server, self._listed = server, await asyncio.to_thread(list, map(_option, names))

    async def _test(self, model: ModelConfig, say: Say) -> None:
        say(f"Sending {model.name} a test message…")
        try:
            await asyncio.wait_for(try_model(self._chat.store, model), _TEST_SECONDS)
        except TimeoutError:
            raise ModelError(f"{model.name} did not answer in time", "Check the server.") from None
        self.tested = model


def _option(name: str) -> Option:
    window = context_window(name)
    return Option(name, name, f"{compact(window)} context" if window else "")


async def set_up_model(chat: ChatPane, name: str) -> None:
    current = await asyncio.to_thread(chat.services.model)
    setup = _Setup(chat, current, await asyncio.to_thread(chat.store.settings.value, TIMEOUT))
    await setup.run(name)
    if setup.tested:
        await _adopt(chat, setup.tested)


async def _adopt(chat: ChatPane, model: ModelConfig) -> None:
    store, caveat = chat.store, ""
    await asyncio.to_thread(
        store.settings.batch_write, {MODEL.key: model.name, BASE_URL.key: model.base_url}
    )
    try:
        if model.typed_key:
            await asyncio.to_thread(keep_key, model)
    except ModelError as error:
        caveat = f" Its key lasts until you quit: {error}"
    if model.typed_key and model.key_in_environment not in ("", model.typed_key):
        caveat += f" After you quit, the key in {model.key_variable} wins again."
    saved = configured_model(store)
    if not saved or (saved.name, saved.base_url) != (model.name, model.base_url):
        caveat += " After you quit, MINDPANE_MODEL and MINDPANE_BASE_URL win again."
    chat.services.model_name = None
    chat.services.unkept_model = model if caveat else None
    chat.post_message(FilesChanged())
    level = "warning" if caveat else "information"
    chat.post_message(Notice(f"{model.name} answered, and is now the model.{caveat}", level))
    if chat.can_retry:
        chat.post_message(
            Notice("Your message is waiting.", command="/retry", offer="Send it", topic="turn")
        )
