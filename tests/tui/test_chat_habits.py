import threading

import keyring
import pytest
from textual import events

from mindpane_agent.models import config
from support.app import running
from support.file_keyring import FileKeyring
from support.files import put
from support.provider_streams import chat


def said(store, session_id):
    return [message.content for message in store.sessions.get(session_id).messages]


async def replied(ui, text):
    await ui.sees(text)
    await ui.wait(lambda: not ui.app.chat.is_busy and "esc stops" not in ui.screen)


async def test_attaching_editing_retrying_and_compacting(store, model, monkeypatch, tmp_path):
    monkeypatch.setenv("MINDPANE_MODEL", "gpt-4.1")
    put(store.project_dir / "src/export_job.py", "PAGE = 500\n")
    put(tmp_path / "my shot.png", "pixels")
    usage = {"prompt_tokens": 99_000, "completion_tokens": 1000, "total_tokens": 100_000}
    model.say(raw=chat({"reasoning_content": "Look at PAGE"}, {"content": "Paging"}, usage=usage))
    async with running(store, (80, 30)) as ui:
        prompt, services = ui.app.prompt, ui.app.services
        await ui.type("Why @exjo")
        await ui.sees("@src/export_job.py")
        await ui.press("tab")
        ui.app.post_message(events.Paste(f"{tmp_path}/my\\ shot.png "))
        await ui.wait(lambda: "shot" in prompt.value)
        first = f'Why @src/export_job.py @"{tmp_path}/my shot.png" '
        assert prompt.value == first
        await ui.press("enter")
        await replied(ui, "Paging")
        await ui.sees("▸ Attached src/export_job.py", "[my shot.png]", "▸ Reasoning  3 words")
        await ui.sees("100.0k tokens · $0.21 · 10% of 1.0M context")
        assert "Look at PAGE" not in ui.screen
        await ui.press("shift+tab", "enter")
        await ui.sees("Look at PAGE")

        original = services.session_id
        model.say("Again")
        await ui.act("R")
        await replied(ui, "Again")
        assert said(store, services.session_id) == [first, "Again"]
        await ui.enter("Second")
        await replied(ui, "Fine.")

        retried, prompt.value = services.session_id, "half typed"
        await ui.press("shift+tab", "e", "ctrl+y")
        await ui.sees("editing this prompt")
        await ui.press("!", "escape")
        await ui.wait(lambda: prompt.value == "half typed")
        assert ui.app.chat.editing is None
        model.say("```\ncode\n```")
        await ui.enter("/edit")
        await ui.wait(lambda: prompt.value == "Second")
        await ui.press("?", "enter")
        await replied(ui, " code")
        assert said(store, services.session_id)[:3] == [first, "Again", "Second?"]
        assert said(store, retried) == [first, "Again", "Second", "Fine."]
        assert said(store, original) == [first, "Paging"]
        await ui.enter("/copy code")
        await ui.wait(lambda: ui.app.clipboard.strip() == "code")

        model.say("It was paging.")
        await ui.enter("/compact")
        await replied(ui, "It was paging.")
        assert len(said(store, services.session_id)) == 5


async def test_messages_wait_for_the_reply_and_none_is_lost(store, model):
    first, second = threading.Event(), threading.Event()
    model.say("Slow", hold=first)
    async with running(store) as ui:
        prompt = ui.app.prompt
        await ui.enter("A")
        await ui.sees("Slow")
        for text in "BCD":
            await ui.enter(text)
        await ui.sees("queued 3  D")
        await ui.press("up", "!", "enter")
        await ui.sees("queued 3  D!")
        model.say("Quick")
        model.say(thought="Stuck", hold=second)
        first.set()
        await ui.sees("▸ Thinking… Stuck", "queued 1  D!")
        await ui.press("x", "escape")
        await ui.wait(lambda: prompt.value == "D!\nx")
        assert said(store, ui.app.services.session_id) == ["A", "Slow", "B", "Quick", "C", ""]
        await ui.sees("▸ Reasoning  1 word", "cut short")

        model.say("Held", hold=second)
        await ui.enter("E")
        await ui.sees("Held")
        await ui.enter("Waiting")
        await ui.press("y", "ctrl+q")
    second.set()
    async with running(store) as ui:
        await ui.wait(lambda: ui.app.prompt.value == "Waiting\ny")


async def test_commands_from_other_agents_and_the_search_of_prompts(store):
    for text in ("Why is the\nExport slow?", "Other things"):
        store.sessions.append("s", "user", text)
    async with running(store) as ui:
        prompt = ui.app.prompt
        await ui.press("ctrl+r", *"slow exp")
        await ui.sees("Why is the Export slow?")
        assert "Other things" not in ui.screen
        await ui.press("enter")
        assert prompt.value == "Why is the\nExport slow?"

        await ui.enter("/resmue")
        await ui.is_told("Did you mean /resume?")
        await ui.sees("/resume [ID]")
        assert prompt.value == "/resmue"
        await ui.press("enter")
        await ui.sees("Other things")
        await ui.enter("/rename Exports")
        await ui.sees("─ Exports ─")
        await ui.enter("/note Page by id")
        await ui.is_told("project's memory")
        assert store.memory.read().endswith(": Page by id\n")
        await ui.enter("/clear")
        await ui.sees("New chat")
        await ui.enter("/exit")
        await ui.wait(lambda: ui.app.return_code == 0)
    assert store.sessions.get("s").title == "Exports"


@pytest.fixture
def vault(model, monkeypatch, tmp_path):
    """A keyring, and no model."""
    for name in ("MINDPANE_MODEL", "MINDPANE_BASE_URL"):
        monkeypatch.delenv(name)
    put(tmp_path / "keyring", {})
    monkeypatch.setenv("KEYRING_FILE", str(tmp_path / "keyring"))
    monkeypatch.setattr(keyring.core, "_keyring_backend", FileKeyring())
    yield keyring
    config._kept_key.cache_clear()


async def test_the_guided_choice_of_a_model(store, model, vault, monkeypatch):
    root = model.url.removesuffix("/v1")
    for name, value in {"OLLAMA_HOST": root, "ANTHROPIC_BASE_URL": root}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    monkeypatch.setenv("OPENAI_API_KEY", "from-the-shell")
    local = [{"name": "qwen3:4b", "details": {"parameter_size": "4.0B"}}, {"name": "an-embedder"}]
    model.routes["/api/tags"] = lambda: {"models": local}
    model.routes["/v1/models"] = lambda: {"data": [{"id": "gpt-4.1-mini"}, {"id": "gpt-4.1"}]}
    model.routes["/v1/models?limit=1000"] = lambda: {"data": [{"id": "claude-x"}]}

    async def chosen(name):
        await ui.is_told(f"{name} answered")
        assert store.settings.get("ai.model").value == name

    async with running(store, (80, 24)) as ui:
        await ui.enter("/model")
        await ui.sees("OPENAI_API_KEY is set", "qwen3:4b", "4.0B")
        assert "embedder" not in ui.screen
        assert not model.requests
        await ui.press("down", "enter")
        await chosen("ollama:qwen3:4b")

        await ui.enter("/model openai:gpt-4.1")
        await ui.sees("gpt-4.1-mini")
        model.say("No access", status=403)
        await ui.press("enter")
        await ui.sees("No access")
        assert store.settings.get("ai.model").value == "ollama:qwen3:4b"
        await ui.press("enter")
        await chosen("openai:gpt-4.1")

        await ui.enter("/model")
        await ui.sees("with an API key")
        await ui.press(*"anth", "enter")
        await ui.sees("system keyring")
        await ui.press(*"typed", "enter")
        await ui.sees("claude-x")
        await ui.press("enter")
        await chosen("anthropic:claude-x")
    assert "typed" in str(model.headers[-1])
    assert vault.get_password("mindpane", "anthropic") == "typed"
