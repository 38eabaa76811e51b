"""Servers that are only nearly OpenAI-compatible."""

import json
import re

import pytest

from mindpane_agent.chat.turn import Turn
from mindpane_agent.models.config import ModelError, configured_model

CHUNK = {"id": "r", "object": "chat.completion.chunk", "created": 1, "model": "m"}
PIECE = "data: " + json.dumps(CHUNK | {"choices": [{"index": 0, "delta": {"content": "Hello"}}]})
WHOLE = json.dumps({"choices": [{"message": {"content": "Hello"}}]})


async def ask(store):
    return await Turn(store, configured_model(store), "Hi", "s").finish()


@pytest.mark.parametrize(
    "raw",
    [
        ("application/json", WHOLE),
        ("text/event-stream", f"{PIECE}\n\ndata: [DONE]\n\n"),
        ("application/json", f"{PIECE}\n\ndata: [DONE]\n\n"),
    ],
    ids=["whole answer", "no finish reason", "wrong content type"],
)
async def test_an_answer_in_another_form_is_taken_whole(store, model, raw):
    model.say(raw=raw)
    assert await ask(store) == "Hello"
    assert not store.sessions.get("s").messages[-1].is_cut


async def test_a_field_that_is_refused_by_name_is_left_out(store, model):
    model.say("unknown field: stream_options", status=400)
    assert await ask(store) == "Fine."
    assert ["stream_options" in request for request in model.requests] == [True, False]


async def test_a_web_page_in_place_of_an_answer_names_the_endpoint(store, model):
    model.say(raw=("text/html", "<html>Sign in</html>"))
    with pytest.raises(ModelError, match=re.escape(model.url)):
        await ask(store)
    assert [message.content for message in store.sessions.get("s").messages] == ["Hi"]
