import pytest

from mindpane_store import InvalidValueError


@pytest.mark.parametrize("agent", ["", "reviewer"])
def test_a_session_can_start_with_messages(store, agent):
    said = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    session = store.sessions.get(store.sessions.create(agent=agent, messages=said))
    assert [(m.content, bool(m.timestamp)) for m in session.messages] == [
        ("Hi", True),
        ("Hello", True),
    ]


def test_a_bad_message_creates_nothing(store):
    with pytest.raises(InvalidValueError, match="not a message"):
        store.sessions.create(messages=[{"role": "robot", "content": "Hi"}])
    assert store.sessions.list() == []
