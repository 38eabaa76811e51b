"""A user's message holds all that the user typed, and nothing else."""

import pytest

from mindpane_store import Attachment, Usage
from support.files import put
from support.logs import claude_line, codex_item, codex_log, codex_message, lines


def said(store, session_id):
    return [(message.role, message.content) for message in store.sessions.get(session_id).messages]


def claude(store, home, *records):
    put(home / ".claude/projects/-srv-shop/c1.jsonl", lines(*records))
    store.sources.add("claude")
    return said(store, "c1")


def blocks(*texts):
    return [{"type": "text", "text": text} for text in texts]


def queued(prompt, mode="prompt", **tree):
    attachment = {"type": "queued_command", "commandMode": mode, "prompt": prompt}
    return {"type": "attachment", "attachment": attachment, **tree}


@pytest.mark.parametrize(
    ("content", "typed"),
    [
        (
            blocks("<ide_opened_file>dates.py is open.</ide_opened_file>", "Add a test"),
            "Add a test",
        ),
        ("<ide_selection>x = 1</ide_selection>\nWhy?", "Why?"),
        ("Why?\n<system-reminder>Be brief</system-reminder>", "Why?"),
        ("What is <system-reminder>x</system-reminder> for?", None),
        ("<system-reminder> is never closed", None),
        ("<div>My own markup</div>", None),
        (
            "<command-message>review</command-message>\n<command-name>/review</command-name>\n"
            "<command-args>the date parser</command-args>",
            "/review the date parser",
        ),
        ("<command-message>init</command-message><command-name>/init</command-name>", "/init"),
        ("<user-memory-input>Use tabs</user-memory-input>", "# Use tabs"),
    ],
)
def test_claudes_prompt_is_the_message_and_the_title(store, home, content, typed):
    typed = typed or content
    assert claude(store, home, claude_line("1", None, "user", content)) == [("user", typed)]
    assert store.sessions.list()[0].title == typed


def test_claudes_own_commands_are_kept_but_make_no_title(store, home):
    texts = [
        "<command-name>/model</command-name><command-args>opus</command-args>",
        "<local-command-stdout>Set the model</local-command-stdout>",
        "<bash-input>ls</bash-input>",
        "<bash-stdout>a.txt</bash-stdout><bash-stderr></bash-stderr>",
        "<task-notification>Done</task-notification>",
        "[Request interrupted by user]",
        "Go on",
    ]
    records = [claude_line(str(n), str(n - 1), "user", text) for n, text in enumerate(texts)]
    assert [text for _, text in claude(store, home, *records)] == ["/model opus", "!ls", "Go on"]
    assert store.sessions.list()[0].title == "Go on"


@pytest.mark.parametrize("tree", [{}, {"uuid": "q", "parentUuid": "2"}])
def test_a_prompt_typed_while_a_tool_ran_is_in_its_place(store, home, tree):
    assert claude(
        store,
        home,
        claude_line("1", None, "user", "Run the suite"),
        claude_line("2", "1", "assistant", "Running.", "m1"),
        queued("Skip the slow ones", **tree),
        queued("A task has ended", "task-notification"),
        claude_line("3", tree.get("uuid", "2"), "assistant", "Skipped.", "m2"),
        queued(blocks("And then stop")),
    )[1:] == [
        ("assistant", "Running."),
        ("user", "Skip the slow ones"),
        ("assistant", "Skipped."),
        ("user", "And then stop"),
    ]
    assert [hit.position for hit in store.search.query("slow")] == [2]


def test_a_claude_reply_has_its_model_and_is_counted_once(store, home):
    image = {"type": "image", "source": {"media_type": "image/png", "data": "AAAA"}}
    records = [claude_line(str(n), str(n - 1), "assistant", "Part", "m1") for n in (1, 2)]
    for output, record in enumerate(records, 1):
        counts = {"input_tokens": 9, "output_tokens": output, "cache_read_input_tokens": 4}
        record["message"]["usage"] = counts
    claude(store, home, claude_line("0", None, "user", [image]), *records)
    question, reply = store.sessions.get("c1").messages
    assert question.attachments == (Attachment("image/png"),)
    assert (reply.model, reply.usage) == ("opus", Usage(9, 2, 4, 0))


def labelled(text, kind):
    record = codex_message("user", text)
    record["payload"]["internal_chat_message_metadata_passthrough"] = {"content_item_kinds": [kind]}
    return record


def event(kind, **fields):
    return {"type": "event_msg", "payload": {"type": kind, **fields}}


def test_codex_shows_only_what_was_typed(store, home):
    from_editor = (
        "# Context from my IDE setup:\n## Open tabs:\n- a.py\n## My request for Codex:\nWhy?"
    )
    codex_log(
        home,
        "x1",
        codex_message("user", "<skill>\n<name>pdf</name>\n</skill>"),
        labelled("A reminder in no known shape", "time.reminder"),
        codex_message("user", from_editor),
        codex_message("user", "<turn_aborted>The user interrupted</turn_aborted>"),
        codex_message(
            "user", "<user_shell_command>\n<command>\nls\n</command></user_shell_command>"
        ),
        codex_message("user", "<image name=[Image #1]>"),
        labelled("Taken back", "user.text"),
        codex_message("assistant", "Also taken back"),
        event("thread_rolled_back", num_turns=1),
        labelled("Instead", "user.text"),
        codex_item("web_search_call", action={"query": "leap years"}),
    )
    store.sources.add("codex")
    assert [text for _, text in said(store, "x1")] == ["Why?", "!ls", "Instead", ""]
    assert store.sessions.get("x1").messages[-1].tool_calls[0].name == "web_search"
    assert next(store.sources.status()).unknown_records == 0


def test_codexs_repeated_counts_are_taken_once(store, home):
    def count(total):
        last = {"input_tokens": 10, "cached_input_tokens": 4, "output_tokens": 7}
        return event("token_count", info={"total_token_usage": total, "last_token_usage": last})

    call = codex_item("function_call", call_id="1", name="shell")
    codex_log(home, "x1", call, count(1), count(1), codex_message("assistant", "Done"), count(2))
    store.sources.add("codex")
    assert [message.usage for message in store.sessions.get("x1").messages] == [Usage(12, 14, 8, 0)]


def test_a_codex_subagent_is_no_chat_of_its_own_and_is_not_lost(store, home):
    history = codex_message("user", "Audit the parsers")
    parent = codex_log(home, "x1", history, codex_message("assistant", "Delegated"))
    spawn = {"subagent": {"thread_spawn": {"parent_thread_id": "x1"}}}
    metas = [
        {"type": "session_meta", "payload": p}
        for p in ({"id": "x2", "source": spawn}, {"id": "x1"})
    ]
    own = codex_message("user", "Check dates.py"), codex_message("assistant", "One fault")
    put(parent.with_name("rollout-2026-03-01T10-00-01-x2.jsonl"), lines(*metas, history, *own))
    store.sources.add("codex")
    assert [row.id for row in store.sessions.list()] == ["x1"]
    assert [hit.id for hit in store.search.query("audit")] == ["x1"]
    assert [(hit.id, hit.title) for hit in store.search.query("fault")] == [
        ("x2", "Check dates.py")
    ]
    assert store.sessions.get("x2").parent == "x1"
