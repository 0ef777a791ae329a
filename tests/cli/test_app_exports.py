"""The files of ChatGPT, Claude.ai and Claude Code, judged by the request that they give."""

import pytest

from tests.cli.exchanges import EXCHANGE, RESULT, USE, node, part, said, text
from tests.cli.test_transcripts import histories, lines


def test_chatgpt_gives_its_current_branch(request_of, store):
    custom = {"content_type": "user_editable_context", "user_instructions": "Sell shoes."}
    code = {"content_type": "code", "text": '{"size": 42}'}
    mapping = {
        "root": {"parent": None, "message": None},
        "blank": node("root", "system", ""),
        "custom": node("blank", "user", custom),
        "ask": node("custom", "user", "In stock?"),
        "think": node("ask", "assistant", {"content_type": "thoughts", "thoughts": []}),
        "call": node("think", "assistant", code, recipient="stock"),
        "spin": node("call", "tool", {"content_type": "tether_browsing_display", "result": ""}),
        "out": node("spin", "tool", {"content_type": "execution_output", "text": '{"pairs": 4}'}),
        "answer": node("out", "assistant", "Four pairs.", recipient="all", create_time=1),
        "other": node("ask", "assistant", "Abandoned.", create_time=2),
    }
    record = {"conversation_id": "x", "title": "T", "mapping": mapping, "current_node": "answer"}
    assert request_of([record]) == EXCHANGE
    assert store.snapshot("x")["x"].values == {"title": "T"}


def test_claude_ai_gives_its_newest_branch(request_of, store):
    def message(name, parent, sender, *content, **fields):
        ids = {"uuid": name, "parent_message_uuid": parent, "created_at": name}
        return {**ids, "sender": sender, "content": content, **fields}

    upload = {"file_name": "a.txt", "extracted_content": "Size 42"}
    result = part("tool_result", tool_use_id=None, content=[text('{"pairs": 4}')])
    reply = (
        part("thinking", thinking="Hm."),
        {**USE, "id": None, "type": "Tool_Use "},
        result,
        text("Four pairs."),
    )
    messages = [
        message("1", "0", "human", text="In stock?", attachments=[upload]),
        message("3", "1", "assistant", *reply, text="This block is not supported."),
        message("2", "1", "assistant", text("Abandoned.")),
    ]
    request = request_of([{"uuid": "x", "name": "T", "chat_messages": messages}])
    assert request == [("user", "[file: a.txt]\nSize 42"), *EXCHANGE[1:]]
    assert store.snapshot("x")["x"].values == {"title": "T"}


@pytest.mark.parametrize(
    "record",
    [
        {"chat_messages": [{"sender": "assistant", "content": [USE, text("Done.")]}]},
        {
            "mapping": {
                "a": node(None, "assistant", '{"size": 42}', recipient="stock"),
                "b": node("a", "assistant", "Done."),
            }
        },
    ],
    ids=["claude.ai", "chatgpt"],
)
def test_a_result_that_an_app_kept_to_itself_is_not_taken_for_an_interruption(request_of, record):
    result = "result", "stock", "The export does not have this result."
    assert request_of(record)[-3:] == [EXCHANGE[2], result, ("assistant", "Done.")]


def entry(name, parent, role, *content, reply=None, **fields):
    message = {"role": role, "content": list(content), **({"id": reply} if reply else {})}
    ids = {"uuid": name, "parentUuid": parent, "sessionId": "s"}
    return {**ids, "type": role, "message": message, **fields}


def test_claude_code_keeps_parallel_calls_and_goes_across_a_compaction(request_of, store):
    boundary = {"type": "system", "uuid": "8", "parentUuid": None, "logicalParentUuid": "7"}
    transcript = lines(
        {"type": "file-history-snapshot", "messageId": "1"},
        entry("1", None, "user", text("In stock?")),
        entry("2", "1", "assistant", text("Abandoned."), reply="m0"),
        entry("3", "1", "assistant", USE, reply="m1"),
        entry("4", "3", "assistant", {**USE, "id": "d", "name": "price"}, reply="m1"),
        entry("5", "4", "user", {**RESULT, "tool_use_id": "d", "content": "9"}),
        entry("6", "3", "user", RESULT),
        entry("7", "6", "assistant", text("Four pairs."), reply="m2"),
        boundary,
        entry("9", "8", "user", text("Thanks."), type="prompt"),
        entry("10", "9", "assistant", text("API Error"), isApiErrorMessage=True),
        {"type": "summary", "summary": "Shoes", "leafUuid": "7"},
    )
    assert request_of(transcript) == [
        *EXCHANGE[1:3],
        ("call", "price", {"size": 42}),
        ("result", "price", "9"),
        *EXCHANGE[3:],
        ("user", "Thanks."),
    ]
    assert list(histories(store)) == ["s"]


def test_a_subagent_of_claude_code_gets_a_stream_of_its_own(cli, store):
    aside = {"isSidechain": True, "agentId": "a"}
    transcript = lines(
        entry("1", None, "user", text("Look.")),
        entry("2", None, "user", text("Search."), **aside),
        entry("3", "1", "assistant", text("Found.")),
        entry("4", "2", "assistant", text("Here."), **aside),
    )
    assert cli("import", "-", stdin=transcript).status == 0
    assert {name: said(messages) for name, messages in histories(store).items()} == {
        "s": [("user", "Look."), ("assistant", "Found.")],
        "s/agent-a": [("user", "Search."), ("assistant", "Here.")],
    }
