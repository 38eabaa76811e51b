import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mindpane_store import InvalidValueError
from mindpane_store.activity.search import documents
from support.files import put
from support.logs import chat, claude_log

TEXTS = {
    "export": "Why does the nightly export time out?",
    "accents": "Un café à Zürich, Straße 5, Łódź",
    "decomposed": "cre\u0300me bru\u0302le\u0301e",
    "cjk": "明日東京都に行きます。数据库连接失败 서울에서",
    "code": "call getUserById() on HTTPServer in src/billing/retry_policy.py",
    "cyrillic": "Привет, ёжик",
    "signs": "«ready»—steady→gone…",
    "hindi": "यह किताब अच्छी है।",
}


def found(store, text, **options):
    return [hit.id for hit in store.search.query(text, **options)]


def marked(hit):
    return [hit.snippet[start:end] for start, end in hit.highlights]


@pytest.fixture
def filled(store):
    for name, text in TEXTS.items():
        chat(store.data_dir, name, "Hello", text)
    return store


@pytest.mark.parametrize(
    ("text", "session", "highlights"),
    [
        ("NIGHTLY", "export", ["nightly"]),
        ("nigh exp", "export", ["nigh", "exp"]),
        ('"nightly export"', "export", ["nightly export"]),
        ('"nightly exp', "export", ["nightly exp"]),
        ("nihgtly", "export", ["nightly"]),
        ("nighly export", "export", ["nightly", "export"]),
        ("cafe zurich", "accents", ["café", "Zürich"]),
        ("strasse lodz", "accents", ["Straße", "Łódź"]),
        ("brûlée", "decomposed", ["brûlée"]),
        ("東京", "cjk", ["東京"]),
        ("连接", "cjk", ["连接"]),
        ("서울", "cjk", ["서울"]),
        ("user", "code", ["User"]),
        ("byid", "code", ["ById"]),
        ("getuserbyid", "code", ["getUserById"]),
        ("server", "code", ["Server"]),
        ("policy", "code", ["policy"]),
        ("retryPolicy", "code", ["retry_policy"]),
        ("ЕЖИК", "cyrillic", ["ёжик"]),
        ('"ready steady gone"', "signs", ["ready»—steady→gone"]),
        ("किताब", "hindi", ["किताब"]),
    ],
)
def test_what_matches(filled, text, session, highlights):
    (hit,) = filled.search.query(text)
    assert (hit.kind, hit.id, hit.position, marked(hit)) == ("session", session, 1, highlights)


def test_what_does_not_match(filled):
    for text in ('"export nightly"', "nightly zurich", "京東", "nixxtly", '"nightli"', "???"):
        assert found(filled, text) == [], text


def test_no_query_is_an_error(filled):
    filled.search.refresh()
    awkward = [
        '"',
        "AND",
        "(",
        "*",
        "\\",
        "title:",
        "after:",
        "after:99999999999999999999",
        "\ud83d",
    ]
    pieces = st.sampled_from([*awkward, "before:0001-01-01", "東", "a" * 300, "ǅ", " ", "exp"])

    @given(st.lists(pieces | st.text(), max_size=6).map("".join))
    def ask(text):
        for hit in filled.search.query(text, refresh=False):
            assert all(0 <= start < end <= len(hit.snippet) for start, end in hit.highlights)

    ask()


def test_ranking(store):
    chat(store.data_dir, "prefix", "Hello", "a cached copy")
    chat(store.data_dir, "once", "Hello", "the cache is one of many many things here")
    chat(store.data_dir, "often", "Hello", "cache the cache")
    chat(store.data_dir, "title", "Hello", "a cache", title="Cache design")
    chat(store.data_dir, "typo", "Hello", "catch a cachx")
    assert found(store, "cache") == ["title", "often", "once", "prefix"]
    assert found(store, "cache", limit=2, offset=1) == ["often", "once"]


@pytest.mark.parametrize("start", ["s", "se"])
def test_a_letter_or_two_put_a_title_with_a_rare_word_first(store, start):
    for number in range(3):
        chat(store.data_dir, f"common{number}", "Hello", "see send set seven")
    chat(store.data_dir, "titled", "Sextant", "see send set seven")
    chat(store.data_dir, "within", "Hello", "sextet")
    hits = found(store, start)
    assert (hits[0], hits[-1], len(hits)) == ("titled", "within", 5)


def test_notes_archived_sessions_and_project_chats_are_covered(store):
    store.memory.write("# Project Memory\n\nDeploys need the walrus VPN\n")
    store.memory.agent("reviewer").write("walrus")
    store.notes.topic("lisbon-trip").write("A walrus <!-- fact beef01 -->")
    store.notes.daily("2026-03-01").write("## 10:00 - zoo\nwalrus")
    store.context.write("walrus")
    put(store.data_dir / "sessions/archive/old.json", {"messages": [{"content": "walrus"}]})
    put(store.project_dir / ".polpo/sessions/p.jsonl", '{"role": "user", "content": "walrus"}\n')
    hits = {hit.id: hit for hit in store.search.query("walrus")}
    assert {name: hit.kind for name, hit in hits.items()} == {
        "memory.md": "note",
        "memory/reviewer.md": "note",
        "memory/topics/lisbon-trip.md": "note",
        "memory/daily/2026-03-01.md": "note",
        "old": "session",
        "p": "session",
    }
    assert (hits["memory.md"].title, hits["memory.md"].position) == ("Project Memory", 2)
    assert found(store, "lisbon") == ["memory/topics/lisbon-trip.md"]
    assert found(store, "beef01") == []


def test_links_out_of_the_project_stay_out_until_trusted(store, tmp_path, warnings):
    secret = put(tmp_path / "outside", '{"role": "user", "content": "walrus"}\n')
    links = [store.project_dir / ".polpo" / name for name in ("memory.md", "sessions/s.jsonl")]
    for link in links:
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(secret)
    assert found(store, "walrus") == found(store, "memory") == []
    assert "mindpane trust" in warnings[-1]
    assert [(row.title, row.damaged) for row in store.sessions.list()] == [("s.jsonl", True)]
    for link in links:
        store.approvals.trust_link(link)
    assert sorted(found(store, "walrus")) == ["memory.md", "s"]


def test_filters(store, home):
    now = time.time()
    chat(store.data_dir, "new", "walrus", model="gpt-4.1", project="/srv/billing", updated_at=now)
    claude_log(home, "c1", "walrus")
    store.sources.add("claude")
    for text, options, expected in [
        ("source:claude", {"source": "claude"}, "c1"),
        ("project:Billing", {"project": "Billing"}, "new"),
        ("model:gpt", {"model": "gpt"}, "new"),
        ("after:1h", {"after": "1h"}, "new"),
        ("before:2026-03-02", {"before": "2 March 2026"}, "c1"),
    ]:
        assert found(store, f"walrus {text}") == found(store, text) == [expected]
        assert found(store, "walrus", **options) == [expected]
    with pytest.raises(InvalidValueError, match="day or month"):
        store.search.query("walrus", after="01/02/2026")


def test_a_filter_reaches_past_many_better_matches(store):
    for number in range(40):
        chat(store.data_dir, f"s{number}", "walrus walrus")
    chat(store.data_dir, "wanted", "Hello", "one walrus among other words", model="rare")
    assert found(store, "walrus", limit=1, model="rare") == ["wanted"]


@pytest.mark.parametrize("few", [1, 1000])
def test_a_search_keeps_to_this_project_whatever_its_size(store, monkeypatch, few):
    monkeypatch.setattr("mindpane_store.activity.search.search._FEW", few)
    for number in range(10):
        chat(store.data_dir, f"s{number}", "walrus walrus", project=f"/srv/p{number}")
    assert found(store, "walrus project:.") == []
    chat(store.data_dir, "here", "Hello", "walrus walrus seal", project=str(store.project_dir))
    chat(store.data_dir, "nowhere", "Hello", "one walrus among many other words")
    assert found(store, "walrus project:.") == ["here", "nowhere"]
    assert found(store, "walrus seal project:.") == ["here"]


def test_a_long_session_is_one_hit_at_the_right_message(store):
    filler = "lorem ipsum " * (documents.CHUNK // 20)
    chat(store.data_dir, "long", "walrus", filler, filler, filler * 9 + "narwhal", "seal")
    chat(store.data_dir, "other", "walrus", filler, filler, filler)
    assert sorted(found(store, "lorem")) == ["long", "other"]
    assert found(store, "walrus seal") == ["long"]
    (hit,) = store.search.query("narwhal")
    assert (hit.position, marked(hit), hit.snippet[0]) == (3, ["narwhal"], "…")
    assert store.search.query("seal")[0].position == 4
