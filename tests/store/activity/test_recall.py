"""Plain questions, put to made-up coding sessions and notes."""

import time
from datetime import date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mindpane_store.activity.search.periods import periods
from support.logs import call, chat, claude_log, worked

DAY = 86_400
KEY = "sk-ant-Zq8walrusT0ken1234567890"
ERROR = "TypeError: cannot read the value of an empty list"
SESSIONS = {
    "export": ("The export test is flaky again", "I froze the clock, and that fixed it."),
    "camel": ("Calls to the gateway give up early", "Raise retryBackoffMs to 400."),
    "snake": ("Too many rows at once", "Lower max_batch_size in the worker."),
    "cluster": ("Where does staging live?", "On the Kubernetes cluster, behind the VPN."),
    "bucket": ("Where do invoices go?", "They are uploaded to S3 each night."),
    "thai": ("ฐานข้อมูลล่มเมื่อคืนนี้", "เพิ่มขนาดของพูลการเชื่อมต่อแล้ว"),
    "chinese": ("数据库连接失败了", "把连接池调大就好了"),
    "japanese": ("デプロイは金曜日に禁止です", "了解しました"),
    "queue": ("Which queue?", "We chose RabbitMQ over the others."),
    "decoy": (
        "Read the list",
        "The value is not empty, and the test passes. A type error cannot be.",
    ),
}


def recalled(store, question, **options):
    return list(dict.fromkeys(p.id for p in store.search.recall(question, **options)))


@pytest.fixture
def filled(store):
    for name, texts in SESSIONS.items():
        chat(store.data_dir, name, *texts)
    worked(store.data_dir, "error", call("Bash", f"FAILED\n{ERROR}", command="npm t"))
    return store


@pytest.mark.parametrize(
    ("question", "session"),
    [
        ("how did we fix the flaky export test?", "export"),
        ("which exports were we testing?", "export"),
        ("what is retry_backoff_ms set to?", "camel"),
        ("what was the retry backoff?", "camel"),
        ("anything on retries?", "camel"),
        ("why did we change maxBatchSize?", "snake"),
        ("MAX_BATCH_SIZE", "snake"),
        ("what runs on kuberentes?", "cluster"),
        ("what do we keep in S3?", "bucket"),
        ("ทำไมฐานข้อมูลถึงล่ม", "thai"),
        ("为什么数据库连接会失败？", "chinese"),
        ("デプロイはいつ禁止ですか", "japanese"),
        ("what did we choose?", "queue"),
        ("any VPNs?", "cluster"),
        ("why rabbitmq?", "queue"),
        (ERROR, "error"),
        ("what was the value? tool:bash", "error"),
    ],
)
def test_a_question_finds_its_session(filled, question, session):
    assert recalled(filled, question)[0] == session


@pytest.mark.parametrize(
    "question",
    [
        "What is the capital of Mongolia?",
        "Give me a list of banana bread recipes",
        "what did we do?",
        "Thanks, that is all for today",
        "今天天气怎么样",
        "พรุ่งนี้ฝนจะตกไหม",
        "",
        '"*( \\ \ud83d \x1e on February 30',
    ],
)
def test_an_unrelated_question_finds_nothing(filled, question):
    assert filled.search.recall(question) == []


def test_a_session_that_shares_only_a_common_word_is_left_out(filled):
    assert recalled(filled, "how did we fix the flaky export test?") == ["export"]


def test_a_passage_has_its_neighbours_place_and_time(store, home):
    filler = ["Carry on", "Yes"] * 5
    claude_log(home, "c", *filler, "Why is the walrus slow?", "An index is missing.", *filler)
    store.sources.add("claude")
    (passage,) = store.search.recall("slow walruses")
    assert "user: Why is the walrus slow?\nassistant: An index is missing." in passage.text
    about = {
        "kind": "session",
        "id": "c",
        "source": "claude",
        "project": "/srv/shop",
        "message": 10,
    }
    assert passage.as_json().items() >= about.items()
    assert passage.timestamp == datetime.fromisoformat("2026-03-01T10:00Z")
    assert passage.why == "matches slow, walrus"


def test_the_current_project_and_the_newer_answer_come_first(store, home):
    for name, age in ("b-old", 90), ("c-new", 1), ("a-older", 300):
        chat(store.data_dir, name, "The walrus port is 80", updated_at=time.time() - age * DAY)
    assert recalled(store, "walrus port") == ["c-new", "b-old", "a-older"]
    for name, folder in (
        ("a", "/srv/a"),
        ("here", store.project_dir),
        ("z", f"{store.project_dir}2"),
    ):
        claude_log(home, name, "The narwhal eats cod", cwd=str(folder))
    store.sources.add("claude")
    assert recalled(store, "what do narwhals eat?")[0] == "here"


def test_a_date_picks_among_many_sessions(store):
    now = time.time()
    for number in range(150):
        chat(store.data_dir, f"s{number}", "We deployed the shop", updated_at=now - number)
    march = datetime(2021, 3, 9).timestamp()
    chat(store.data_dir, "march", "We deployed the shop at long last", updated_at=march)
    chat(store.data_dir, "week", "We deployed the shop, as planned", updated_at=now - 7 * DAY)
    assert recalled(store, "what did we deploy in March 2021?")[0] == "march"
    assert recalled(store, "what did we deploy last week?")[0] == "week"
    assert recalled(store, "what did we work on last week?") == ["week"]
    store.notes.daily("2020-05-04").write("Painted the shed")
    assert recalled(store, "what happened on 4 May 2020?") == ["memory/daily/2020-05-04.md"]


@pytest.mark.parametrize(
    ("words", "first", "after"),
    [
        ("yesterday", "2026-01-13", "2026-01-14"),
        ("last week", "2026-01-05", "2026-01-12"),
        ("last month", "2025-12-01", "2026-01-01"),
        ("on Monday", "2026-01-12", "2026-01-13"),
        ("three days ago", "2026-01-11", "2026-01-12"),
        ("past 2 weeks", "2025-12-31", "2026-01-15"),
        ("in March", "2025-03-01", "2025-04-01"),
        ("since Dec 3rd", "2025-12-03", "2026-01-15"),
        ("on May 23, 2023", "2023-05-23", "2023-05-24"),
        ("2024-02-29", "2024-02-29", "2024-03-01"),
        ("in 2024", "2024-01-01", "2025-01-01"),
    ],
)
def test_the_words_for_a_time(words, first, after):
    found, rest = periods(f"May we march {words}?", date(2026, 1, 14))
    assert [date.fromtimestamp(edge).isoformat() for edge in found[0]] == [first, after]
    assert rest.split() == ["May", "we", "march", "?"]


def test_a_fact_at_the_end_of_a_long_note(store):
    store.notes.topic("ops").write(
        "- An old remark on other things\n" * 3000 + "- The VPN is wg0\n"
    )
    (passage,) = store.search.recall("which VPN do we use?")
    assert (passage.kind, passage.message) == ("note", 3000)
    assert passage.text.endswith("- The VPN is wg0")


def test_a_message_over_the_budget_is_cut_round_its_answer(store):
    chat(store.data_dir, "s", "lorem " * 9000 + "the walrus eats clams " + "ipsum " * 9000)
    (passage,) = store.search.recall("what does the walrus eat?", 500)
    assert "the walrus eats clams" in passage.text
    assert len(passage.text) <= 500


def test_the_budget_is_never_exceeded(store):
    for n in range(12):
        chat(store.data_dir, f"s{n}", *(f"walrus {'é ' * 3**m}" for m in range(n % 8 + 1)))
    store.search.refresh()

    @given(st.integers(-1, 9000))
    def check(budget):
        passages = store.search.recall("walrus", budget, refresh=False)
        assert sum(len(passage.text) for passage in passages) <= max(0, budget)
        assert bool(passages) == (budget > 0)

    check()


def test_instructions_are_for_the_users_own_recall(store):
    store.context.write("Never feed the walrus")
    store.soul.write("Speak like a walrus")
    store.memory.agent("keeper").write("The walrus bites")
    assert sorted(recalled(store, "walrus")) == ["SOUL.md", "memory/keeper.md", "system-context.md"]
    assert recalled(store, "walrus", shared_only=True) == ["memory/keeper.md"]
    assert [hit.id for hit in store.search.query("walrus")] == ["memory/keeper.md"]


def test_a_model_gets_shared_sources_only_and_no_secret(store, home):
    claude_log(home, "c", f"The narwhal key is {KEY}", "Noted", cwd=str(store.project_dir))
    store.sources.add("claude")
    assert KEY in store.search.recall("narwhal key")[0].text
    assert recalled(store, "narwhal key", shared_only=True) == []
    store.sources.share("claude")
    echo = call("Bash", f"narwhal key {KEY}", command=f"echo {KEY}")
    worked(store.data_dir, "w", echo, project=str(store.project_dir))
    passages = store.search.recall("narwhal key", shared_only=True)
    assert [passage.id for passage in passages] == ["c", "w"]
    assert "Zq8" not in str(passages)
    assert recalled(store, KEY.split("-")[-1], shared_only=True) == []
