"""Each provider's own rules, played by a server on loopback."""

import json
import re

import pytest

from mindpane_agent.background.proactive.compose import Decision
from mindpane_agent.chat.turn import Turn, try_model
from mindpane_agent.models import ollama
from mindpane_agent.models.client import ModelClient
from mindpane_agent.models.config import ModelConfig, ModelError, configured_model
from mindpane_agent.models.request import Request
from mindpane_agent.tools.tool import Tool
from mindpane_store import Message, Store, Usage
from support.api import in_process
from support.files import put
from support.model_server import Scripted
from support.provider_streams import anthropic, chat, chat_call, responses

GPT, OLD_GPT, CLAUDE, OLLAMA = "openai:gpt-5.6", "openai:gpt-4.1", "anthropic:m", "ollama:qwen"
READ = "read_project_memory"
SIGNED = {"google": {"thought_signature": "OPAQUE"}}
TEXT = {"type": "text", "text": "Half"}


@pytest.fixture(autouse=True)
def providers(model, monkeypatch):
    root = model.url.removesuffix("/v1")
    for name, url in {"OPENAI": model.url, "ANTHROPIC": root}.items():
        monkeypatch.setenv(f"{name}_BASE_URL", url)
        monkeypatch.setenv(f"{name}_API_KEY", "the-key")
    monkeypatch.setenv("OLLAMA_HOST", root)


def turn(store, name, text="Hi", tools=()):
    """With no `name`, the custom endpoint. Each turn has a new store, as after a restart."""
    store = Store(store.data_dir, store.project_dir, on_warning=store.on_warning)
    config = ModelConfig(name) if name else configured_model(store)
    return Turn(store, config, text, "s", more_tools=lambda: tools)


def tool(name, **schema):
    async def run(arguments):
        return "done"

    return Tool(name, "Does it.", {"type": "object", "properties": {}} | schema, run)


def offered(request):
    return [tool.get("function", tool)["name"] for tool in request.get("tools", ())]


def last(store):
    return store.sessions.get("s").messages[-1]


async def test_a_current_openai_model_calls_tools_by_the_responses_api(store, model):
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "OPAQUE"}
    call = {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": READ, "arguments": "{}"}
    for items in ([reasoning, call], ["Done"], ["Again"]):
        model.say(raw=responses(*items))
    assert await turn(store, GPT).finish() == "Done"
    await turn(store, GPT).finish()
    assert set(model.paths) == {"/v1/responses"}
    for request in model.requests[1:]:
        kinds = [item["type"] for item in request["input"] if "role" not in item]
        assert kinds == ["reasoning", "function_call", "function_call_output"]
        assert ("OPAQUE" in json.dumps(request), request["store"]) == (True, False)


async def test_the_model_test_sends_what_a_turn_sends(store, model):
    store.memory.write("PRIVATE")
    model.default = lambda request: Scripted(raw=responses("ready"))
    await try_model(store, ModelConfig(GPT))
    await turn(store, GPT).finish()
    tried, real = model.requests
    assert "PRIVATE" not in json.dumps(tried)
    assert tried | {"input": None} == real | {"input": None}


@pytest.mark.parametrize(
    ("thought", "extra", "needed"),
    [
        (
            {},
            {"extra_content": SIGNED},
            lambda sent: sent["tool_calls"][0]["extra_content"] == SIGNED,
        ),
        ({"reasoning_content": "OPAQUE"}, {}, lambda sent: sent["reasoning_content"] == "OPAQUE"),
    ],
    ids=["gemini", "deepseek"],
)
async def test_reasoning_goes_back_with_its_calls_and_nowhere_else(
    store, model, cli, thought, extra, needed
):
    calls = chat_call(0, READ, **extra), chat_call(1, READ)
    model.say(raw=chat(thought, {"content": "Looking."}, *calls, end="tool_calls"))
    await turn(store, None).finish()
    await turn(store, None).finish()
    for request in model.requests[1:]:
        (sent,) = [message for message in request["messages"] if message.get("tool_calls")]
        assert needed(sent)
        assert (sent["content"], len(sent["tool_calls"])) == ("Looking.", 2)

    await turn(store, OLD_GPT).finish()
    shown = [
        json.dumps(model.requests[-1]),
        in_process(store).get("/api/v1/sessions/s").text,
        cli("sessions", "show", "s", "--json").stdout,
        cli("sessions", "export", "s").stdout,
        cli("prompt", "--session", "s", "--json").stdout,
    ]
    assert [("Looking." in text, "OPAQUE" in text) for text in shown] == [(True, False)] * 5


async def test_anthropic_gets_its_signed_thinking_and_no_blank_text(store, model):
    thinking = {"type": "thinking", "thinking": "Hm.", "signature": "OPAQUE"}
    call = {"type": "tool_use", "id": "toolu_1", "name": READ, "input": {}}
    blank = {"role": "assistant", "content": " \n"}
    old = [
        {"role": "user", "content": "Go"},
        blank,
        blank | {"tool_calls": [{"name": "a", "result": " "}]},
    ]
    put(store.data_dir / "sessions/s.json", {"id": "s", "messages": old})
    model.say(raw=anthropic(thinking, TEXT | {"text": "\n\n"}, call, end="tool_use"))
    await turn(store, CLAUDE).finish()
    await turn(store, CLAUDE).finish()
    for request in model.requests[1:]:
        assert thinking in [block for m in request["messages"] for block in m["content"]]
        assert not re.search(r'"text": "(\s|\\n)*"', json.dumps(request))


async def test_a_polyclaw_chat_gets_no_key_of_ours(store, model):
    put(store.data_dir / "agent_profile.json", {})
    model.say(raw=chat({"reasoning_content": "OPAQUE"}, chat_call(0, READ), end="tool_calls"))
    await turn(store, None).finish()
    assert "OPAQUE" in json.dumps(model.requests[-1])
    assert not re.search("OPAQUE|provider|usage", store.sessions.get("s").path.read_text())


async def test_provider_data_that_was_spoilt_by_hand_is_left_out(store, model):
    for parts in (7, [{"part_kind": "text"}], [{"part_kind": "thinking", "content": 1}]):
        data = {"kind": "response", "provider_name": "custom 127.0.0.1", "parts": parts}
        store.sessions.append("s", "assistant", "Before", provider_data=data)
    await turn(store, None).finish()
    assert json.dumps(model.requests[-1]).count("Before") == 3


@pytest.mark.parametrize(
    ("name", "raw", "written"),
    [
        (
            None,
            chat(
                {"content": "Half"},
                usage={
                    "prompt_tokens": 10,
                    "completion_tokens": 2,
                    "total_tokens": 12,
                    "prompt_tokens_details": {"cached_tokens": 7},
                },
            ),
            0,
        ),
        (
            GPT,
            responses(
                "Half",
                usage={
                    "input_tokens": 10,
                    "output_tokens": 2,
                    "total_tokens": 12,
                    "input_tokens_details": {"cached_tokens": 7},
                    "output_tokens_details": {"reasoning_tokens": 0},
                },
            ),
            0,
        ),
        (
            CLAUDE,
            anthropic(
                TEXT,
                usage={
                    "input_tokens": 3,
                    "output_tokens": 2,
                    "cache_read_input_tokens": 7,
                    "cache_creation_input_tokens": 5,
                },
            ),
            5,
        ),
    ],
    ids=["chat", "responses", "anthropic"],
)
async def test_usage_is_saved_with_cached_tokens_apart(store, model, name, raw, written):
    model.say(raw=raw)
    await turn(store, name).finish()
    assert (last(store).usage, last(store).provider_data) == (Usage(3, 2, 7, written), None)


ENDINGS = {
    "chat, early": (None, chat({"content": "Half"}, end=None), "broke off"),
    "chat, length": (
        None,
        chat({"content": "Half"}, chat_call(0, READ), end="length"),
        "length limit",
    ),
    "chat, filter": (None, chat({"content": "Half"}, end="content_filter"), "content filter"),
    "chat, refusal": (OLD_GPT, chat({"refusal": "Half"}), "declined"),
    "deepseek": (None, chat({"content": "Half"}, end="insufficient_system_resource"), "broke off"),
    "responses, early": (GPT, responses("Half", end=None), "broke off"),
    "responses, length": (GPT, responses("Half", end="max_output_tokens"), "length limit"),
    "responses, filter": (GPT, responses("Half", end="content_filter"), "content filter"),
    "anthropic, early": (CLAUDE, anthropic(TEXT, end=None), "broke off"),
    "anthropic, length": (CLAUDE, anthropic(TEXT, end="max_tokens"), "length limit"),
    "anthropic, context": (CLAUDE, anthropic(TEXT, end="model_context_window_exceeded"), "length"),
    "anthropic, refusal": (CLAUDE, anthropic(TEXT, end="refusal"), "content filter"),
}


@pytest.mark.parametrize(("name", "raw", "said"), ENDINGS.values(), ids=ENDINGS)
async def test_a_reply_that_did_not_end_is_marked_and_said(store, model, name, raw, said):
    model.say(raw=raw)
    with pytest.raises(ModelError, match=said):
        await turn(store, name).finish()
    assert (last(store).content, last(store).is_cut, last(store).tool_calls) == ("Half", True, ())


def test_ask_fails_on_a_cut_reply(model, cli):
    model.say(raw=chat({"content": "Half"}, end="length"))
    done = cli("ask", "Hi", status=1)
    assert (done.stdout, "length limit" in done.stderr) == ("Half\n", True)


@pytest.mark.parametrize("name", [OLD_GPT, CLAUDE])
async def test_a_schema_with_alternatives_is_flattened_and_named(store, model, warnings, name):
    by_id = {"properties": {"kind": {"const": "id"}, "id": {}}, "required": ["kind", "id"]}
    by_url = {"properties": {"kind": {"const": "url"}, "url": {}}, "required": ["kind", "url"]}
    schema = {"oneOf": [by_id, {"$ref": "#/$defs/url"}], "$defs": {"url": by_url}}
    await turn(store, name, tools=[tool("either", **schema), tool("plain")]).finish()
    either, plain = (t.get("function", t) for t in model.requests[0]["tools"][-2:])
    sent = either.get("parameters") or either["input_schema"]
    assert ("oneOf" in sent, sent["required"]) == (False, ["kind"])
    assert sent["properties"].keys() == {"kind", "id", "url"}
    assert ("oneOf" in either["description"], plain["description"]) == (True, "Does it.")
    assert ["either" in text and "plain," not in text for text in warnings] == [True]


@pytest.mark.parametrize("name", [None, OLD_GPT, GPT, CLAUDE, OLLAMA, "ollama:gemma"])
async def test_no_odd_schema_stops_a_turn(store, model, name):
    node = {"type": "object", "properties": {"next": {"$ref": "#/$defs/node"}}}
    odd = [
        {"properties": {"a": {"$ref": "#/$defs/node"}}, "$defs": {"node": node}},
        {"properties": {"a": {"$ref": "#/$defs/missing"}}, "$defs": {"node": {}}},
        {"properties": {"a": {"$ref": "other.json#/x"}, "b": True, "c": {"$ref": "#"}}},
        {"properties": {"a": {"type": ["string", "null"]}, "b": {"type": "array", "items": [{}]}}},
        {"properties": {"a": {"anyOf": 3}, "b": {"type": "object", "properties": []}}},
        {"oneOf": 3, "allOf": [1, {"required": 2}], "not": {}},
    ]
    model.say("Fine.", raw=responses("Fine.") if name == GPT else None)
    tools = [tool(f"t{n}", **schema) for n, schema in enumerate(odd)]
    assert await turn(store, name, tools=[*tools, tool("plain")]).finish() == "Fine."
    assert "plain" in offered(model.requests[-1])


async def test_a_structured_answer_comes_by_the_responses_api_after_a_wait(model):
    answer = json.dumps({"send": False, "topic": "t", "message": ""})
    model.say("Slow down", status=429, headers={"Retry-After": "0"})
    model.say(raw=responses(answer))
    request = Request("", [Message("user", "Hi")])
    decision, _ = await ModelClient(ModelConfig(GPT)).structured(request, Decision)
    assert (decision.topic, model.requests[-1]["text"]["format"]["name"]) == ("t", "Decision")


@pytest.mark.parametrize("name", [OLD_GPT, CLAUDE, OLLAMA])
async def test_a_structured_answer_is_streamed_so_that_a_slow_model_is_not_silent(model, name):
    model.say({"send": False, "topic": "a few slow words", "message": ""})
    request = Request("", [Message("user", "Hi")])
    decision, _ = await ModelClient(ModelConfig(name)).structured(request, Decision)
    assert (decision.topic, model.requests[-1]["stream"]) == ("a few slow words", True)
    assert "Decision" in json.dumps(model.requests[-1])


async def test_openai_gets_128_tools_and_the_rest_are_named(store, model, warnings):
    many = turn(store, OLD_GPT, tools=[tool(f"t{n}") for n in range(125)])
    previewed = [tool.name for tool in many.prompt().tools]
    await many.finish()
    assert (offered(model.requests[0]), len(previewed)) == (previewed, 128)
    assert "without the tools t123, t124," in warnings[0]


@pytest.mark.parametrize(
    "complaint",
    [
        "tools.6.custom.input_schema: JSON schema is invalid. It does not support this.",
        "Invalid schema for function 'bad': array schema missing items.",
        "Invalid 'tools': array too long. Expected an array with maximum length 6, but got 7.",
        "* GenerateContentRequest.tools[0].function_declarations[6].parameters: missing field.",
    ],
)
async def test_only_the_tool_that_a_server_refuses_is_left_out(store, model, warnings, complaint):
    model.say(complaint, status=400)
    model.say(calls=[(READ, {})])
    await turn(store, None, tools=[tool("good"), tool("bad")]).finish()
    first, *later = map(offered, model.requests)
    assert later == [first[:-1]] * 2
    assert "without the tool bad," in warnings[0]


@pytest.mark.parametrize("name", [None, CLAUDE])
async def test_a_busy_server_is_tried_again_within_a_bound(store, model, name):
    for status in (429, 529):
        model.say("Slow down", status=status, headers={"Retry-After": "0"})
    assert await turn(store, name).finish() == "Fine."
    for seconds, tries in [("0", 4), ("3600", 1)]:
        busy = Scripted("Slow down", status=429, headers={"Retry-After": seconds})
        model.default, model.requests = lambda request, busy=busy: busy, []
        with pytest.raises(ModelError, match="Slow down"):
            await turn(store, name).finish()
        assert len(model.requests) == tries


@pytest.mark.parametrize(
    ("status", "code"), [(403, "model_not_found"), (429, "insufficient_quota")]
)
async def test_a_lasting_refusal_shows_the_servers_reason_at_once(store, model, status, code):
    model.say("Project p may not use it", status=status, code=code)
    with pytest.raises(ModelError, match="Project p may not use it") as raised:
        await turn(store, OLD_GPT).finish()
    assert (len(model.requests), "refused the API key" in str(raised.value)) == (1, False)


@pytest.fixture
def small_ollama(model):
    """As it comes: no model is loaded until it is asked for, and then with 4,096 tokens."""
    loaded = []
    model.routes["/api/ps"] = lambda: {"models": loaded}
    model.routes["/api/generate"] = lambda: loaded.append(
        {"name": "qwen:latest", "context_length": 4096}
    )


async def test_the_budget_follows_ollamas_context(
    store, model, small_ollama, warnings, cli, monkeypatch
):
    store.context.write("RULE")
    store.memory.write("fact " * 4000)
    for _ in range(10):
        store.sessions.append("s", "user", "word " * 300)
    monkeypatch.delenv("MINDPANE_BASE_URL")
    shown = json.loads(cli("--model", OLLAMA, "prompt", "Hi", "--session", "s", "--json").stdout)
    for _ in range(2):
        model.say(calls=[(READ, {})])
    await turn(store, OLLAMA).finish()
    assert (shown["budget"], shown["system"]) == (3072, model.system)
    assert len(model.requests[0]["messages"]) == 1 + len(shown["messages"])
    assert all(len(json.dumps(request)) < 4096 * 4 for request in model.requests)
    assert "RULE" in model.system
    assert "context of 4,096 tokens" in warnings[0]


async def test_a_larger_or_an_older_ollama(store, model):
    running = {"name": "qwen:latest", "context_length": 262_144}
    model.routes["/api/ps"] = lambda: {"models": [running]}
    assert turn(store, OLLAMA).prompt().budget == 32_000
    del running["context_length"]
    model.routes["/api/show"] = lambda: {"parameters": "stop x\nnum_ctx    8192"}
    assert turn(store, OLLAMA).prompt().budget == 6144


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":1234", "http://127.0.0.1:1234"),
        ("::", "http://[::1]:11434"),
        ("[::1]:1337", "http://[::1]:1337"),
        (' "box.example" ', "http://box.example:11434"),
        ("box.example:66000", "http://box.example:11434"),
        ("box.example/ollama/", "http://box.example:11434/ollama"),
        ("http://box.example", "http://box.example:80"),
        ("https://box.example/ollama", "https://box.example:443/ollama"),
        ("ollama.com", "https://ollama.com:443"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(monkeypatch, host, url):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert ollama.base_url() == f"{url}/v1"
