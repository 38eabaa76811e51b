import codecs
import json

import pytest

from support.api import CONTEXT, MEMORY, TOKEN, in_process
from support.files import put, snapshot

KEY = "sk-live0123456789ABCDEFghij"
DOCUMENTS = {
    MEMORY: "memory.md",
    CONTEXT: "system-context.md",
    f"{MEMORY}/agent/code reviewer": "memory/code reviewer.md",
}


@pytest.fixture
def api(store):
    return in_process(store)


def failure(reply):
    assert reply.json().keys() == {"ok", "error", "code"}
    assert reply.json()["ok"] is False
    return reply.status_code, reply.json()["code"]


@pytest.mark.parametrize("route", DOCUMENTS)
def test_a_document_is_saved_only_over_the_version_that_was_read(api, store, route):
    path = store.project_folder.root / DOCUMENTS[route]
    missing = api.get(route)
    assert missing.json() == {"ok": True, "data": {"exists": False, "content": ""}}
    stale = {"If-Match": missing.headers["ETag"]}

    saved = api.put(route, json={"content": "één\n"}, headers=stale)
    assert saved.json() == {"ok": True, "data": {"saved": True}}
    assert api.get(route).json()["data"] == {"exists": True, "content": "één\n"}
    assert api.get(route).headers["ETag"] == saved.headers["ETag"]
    assert failure(api.put(route, json={"content": "lost"}, headers=stale)) == (412, "stale")
    assert path.read_text() == "één\n"

    put(path, "an editor saved this\n")
    stale = {"If-Match": saved.headers["ETag"]}
    assert api.put(route, json={"content": "lost"}, headers=stale).status_code == 412
    assert api.put(route, json={"content": "no condition"}).status_code == 200
    assert path.read_text() == "no condition"


def test_the_other_conditions_of_http(api):
    def status(**headers):
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        return api.put(MEMORY, json={"content": ""}, headers=named).status_code

    assert (status(if_match="*"), status(if_none_match="*")) == (412, 200)
    assert (status(if_match="*"), status(if_none_match="*")) == (200, 412)
    tag = api.get(MEMORY).headers["ETag"]
    assert {status(if_match=t) for t in (f'"other", {tag}', f"W/{tag}", tag.strip('"'))} == {200}
    assert status(if_match="") == 412
    assert api.get(MEMORY, headers={"If-None-Match": tag}).status_code == 304


def test_a_file_keeps_its_dialect_and_history_names_the_caller(api, store):
    path = put(store.memory.path, codecs.BOM_UTF8 + b"one\r\n")
    assert api.get(MEMORY).json()["data"]["content"] == "one\n"
    api.put(MEMORY, json={"content": "one\ntwo\n"}, headers={"X-Mindpane-Author": "my script"})
    assert path.read_bytes() == codecs.BOM_UTF8 + b"one\r\ntwo\r\n"
    api.put(MEMORY, content=rb'{"content": "\ud83d"}', headers={"User-Agent": "curl/8.1"})
    assert store.memory.read() == "\ufffd"
    authors = {version.author for version in store.history.versions(path)}
    assert {"my script via HTTP", "curl via HTTP"} <= authors


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"[]",
        b"{}",
        b'{"content": null}',
        b'{"content": 7}',
        b"\xff\xfe\xfd",
        b"[" * 9999,
    ],
    ids=lambda body: repr(body[:20]),
)
def test_a_bad_body_saves_nothing(api, store, body):
    store.memory.write("kept")
    assert failure(api.put(MEMORY, content=body)) == (400, "invalid_request")
    assert store.memory.read() == "kept"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_body_as_windows_tools_send_it(api, store, encoding):
    api.put(MEMORY, content='{"content": "Mémoire"}\r\n'.encode(encoding))
    assert store.memory.read() == "Mémoire"


def test_a_code_page_is_refused_in_a_body_and_named_in_a_reply(api, store):
    assert "not UTF-8" in api.put(MEMORY, content=b'{"content": "M\xe9moire"}').text
    store.memory.write("")
    store.memory.path.write_bytes(b"M\xe9moire")
    assert "not UTF-8" in api.get(MEMORY).headers["Mindpane-Warning"]


def test_bad_names_and_routes_are_explained(api, tmp_path):
    assert failure(api.get("/api/v1/projects/other/memory")) == (404, "not_found")
    assert failure(api.get("/api/v1/nothing")) == (404, "not_found")
    assert failure(api.delete(MEMORY)) == (405, "method_not_allowed")
    assert failure(api.get("/api/v1/sessions/none")) == (404, "not_found")
    assert failure(api.get("/api/v1/sessions?limit=0")) == (400, "invalid_request")
    assert failure(api.get("/api/v1/search")) == (400, "invalid_request")
    for name in ("..%2Fx", "%2e%2e", "a%5Cb", "a%00b", "x" * 300):
        assert failure(api.put(f"{MEMORY}/agent/{name}", json={"content": "x"}))[0] in (400, 404)
    assert not snapshot(tmp_path / "project", internal=True)


def test_a_memory_that_links_out_of_the_project_is_neither_served_nor_written(api, store, home):
    private = put(home / "private.md", "private")
    store.project_folder.root.mkdir()
    store.memory.path.symlink_to(private)
    assert failure(api.get(MEMORY)) == (403, "untrusted")
    assert failure(api.put(MEMORY, json={"content": "x"})) == (403, "untrusted")
    assert private.read_text() == "private"


def test_sessions_messages_and_hits_come_in_pages(api, store):
    for number in range(3):
        store.sessions.append(f"chat{number}", "user", f"about walruses {number}")
    store.sessions.append("chat2", "assistant", "tusks")
    before = snapshot(store.data_dir, internal=True)

    first = api.get("/api/v1/sessions?limit=2").json()
    assert ([row["id"] for row in first["data"]], first["next_offset"]) == (["chat2", "chat1"], 2)
    last = api.get("/api/v1/sessions?limit=2&offset=2").json()
    assert ([row["id"] for row in last["data"]], last["next_offset"]) == (["chat0"], None)

    assert api.get("/api/v1/sessions/chat2").json()["data"] == store.sessions.get("chat2").as_json()
    assert api.get("/api/v1/sessions/chat2?limit=1").json()["next_offset"] == 1
    rest = api.get("/api/v1/sessions/chat2?offset=1").json()["data"]
    assert ([m["content"] for m in rest["messages"]], rest["message_count"]) == (["tusks"], 2)

    pages = [api.get(f"/api/v1/search?q=walruses&limit=2&offset={n}").json() for n in (0, 2)]
    assert sorted(hit["id"] for p in pages for hit in p["data"]) == ["chat0", "chat1", "chat2"]
    assert [page["next_offset"] for page in pages] == [2, None]
    (passage,) = api.get("/api/v1/recall?q=Has+it+a+tusk&budget=20").json()["data"]
    assert (passage["id"], passage["message"], passage["text"]) == ("chat2", 1, "assistant: tusks")
    assert snapshot(store.data_dir, internal=True) == before


def test_no_route_serves_a_secret(api, store):
    call = {"name": "shell", "arguments": f"export A={KEY}", "result": KEY}
    store.sessions.append("s", "user", f"walrus {KEY}", tool_calls=[call])
    store.sessions.append("cut", "user", f"walrus {'.' * 38} {KEY}")  # Its title ends in the key.
    put(store.data_dir / "infra_config.json", {"note": "walrus", "token": KEY})
    for route in ("sessions", "sessions/s", "search?q=walrus", "recall?q=walrus"):
        text = api.get(f"/api/v1/{route}").text
        assert "walrus" in text
        assert KEY[:12] not in text
    store.memory.write(KEY)  # It is read to be edited, and a mask would be saved over it.
    assert api.get(MEMORY).json()["data"]["content"] == KEY


def test_another_agents_sessions_are_served_only_once_shared(api, store, home):
    line = {"type": "user", "uuid": "u", "message": {"role": "user", "content": "a walrus"}}
    line["cwd"] = str(store.project_dir)
    put(home / ".claude/projects/p/theirs.jsonl", json.dumps(line) + "\n")
    store.sources.add("claude")
    (row,) = store.sessions.list()
    for shared in (False, True):
        store.sources.share("claude", shared)
        for route in ("sessions", f"sessions/{row.id}", "search?q=walrus", "recall?q=walrus"):
            assert ("a walrus" in api.get(f"/api/v1/{route}").text) == shared


def test_every_documented_route_needs_the_token(api):
    del api.headers["Authorization"]
    paths = api.get("/openapi.json").json()["paths"]
    assert {"/api/v1/events", "/api/v1/projects/{id}/memory", "/v1/chat/completions"} <= set(paths)
    for path, methods in paths.items():
        for method in methods:
            assert api.request(method, path).status_code == 401
    for wrong in ("Bearer", "Bearer x", f"Basic {TOKEN}", f"Bearer {TOKEN}x", b"Bearer \xe9"):
        assert failure(api.get(MEMORY, headers={"Authorization": wrong})) == (401, "unauthorized")
    assert api.get(MEMORY, headers={"Authorization": f"bearer {TOKEN}"}).status_code == 200


@pytest.mark.parametrize(
    ("header", "value", "status"),
    [
        ("Host", "localhost:3000", 200),
        ("Host", "[::1]:3000", 200),
        ("Host", "Box.test:8080", 200),
        ("Host", "other.test", 403),
        ("Host", "127.0.0.1.other.test:3000", 403),
        ("Host", "localhost:3000@other.test", 403),
        ("Host", "", 403),
        ("Origin", "http://127.0.0.1:3000", 200),
        ("Origin", "http://localhost:5173", 200),
        ("Origin", "http://127.0.0.1:3001", 403),
        ("Origin", "https://other.test", 403),
        ("Origin", "null", 403),
    ],
)
def test_a_foreign_host_or_origin_is_refused_even_with_the_token(store, header, value, status):
    api = in_process(store, hosts=("box.test",), origins=("http://localhost:5173",))
    assert api.get("/", headers={header: value}).status_code == status
    assert api.put(MEMORY, json={"content": "x"}, headers={header: value}).status_code == status
    assert store.memory.exists() == (status == 200)


def test_the_openapi_page_shows_the_fields_of_each_row(store):
    store.sessions.append("s", "user", "Hello, walrus")
    http = in_process(store)
    schemas = http.get("/openapi.json").json()["components"]["schemas"]
    session = http.get("/api/v1/sessions/s").json()["data"]
    served = {
        "SessionRow": http.get("/api/v1/sessions").json()["data"][0],
        "PassageRow": http.get("/api/v1/recall?q=walrus").json()["data"][0],
        "SearchHit": http.get("/api/v1/search?q=hello").json()["data"][0],
        "SessionDetail": session,
        "MessageRow": session["messages"][0],
    }
    for name, row in served.items():
        assert {"id", "role"} & schemas[name]["properties"].keys()
        assert schemas[name]["properties"].keys() <= row.keys()
