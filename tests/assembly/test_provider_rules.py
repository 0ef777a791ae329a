"""Histories that a provider would refuse as they are stored, sent through the real clients."""

import base64
import json
import os
import random
import zlib

import anthropic
import openai
import pytest
from openai.types.responses import CompactedResponse

from eventstore._assembly import Source, as_message
from eventstore._model.errors import AssemblyError
from tests.assembly import mocks
from tests.assembly.folds import assemble, fold_of, one_each
from tests.assembly.histories import (
    SHAPES,
    assistant,
    calls,
    damage,
    generate,
    output_message,
    reasoning,
    results,
    system,
    user,
)
from tests.assembly.test_budgets import every_window
from tests.support.transcripts import transcripts

MARK = {"cache_control": {"type": "ephemeral"}}
SEARCH = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}}
FOUND = {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []}


@pytest.fixture(scope="module")
def send():
    providers = mocks.Providers()
    return lambda history, **options: providers.ask_all(assemble(history, **options))


def text(words, **more):
    return {"type": "text", "text": words, **more}


def encoded(data):
    return base64.b64encode(data).decode()


def test_the_mocks_refuse():
    providers, orphan = mocks.Providers(), [user("q"), *results("chat", "a")]
    with pytest.raises(openai.BadRequestError, match="no call"):
        providers.openai.chat.completions.create(model="m", messages=orphan)
    with pytest.raises(openai.BadRequestError, match="no result"):
        providers.openai.responses.create(model="m", input=calls("responses", "a"))
    with pytest.raises(anthropic.BadRequestError, match="first message"):
        providers.anthropic.messages.create(model="m", max_tokens=1, messages=[assistant("a")])


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("background", ["latest", "kept"])
def test_generated_histories_at_every_budget(shape, background):
    for seed in range(12):
        rng = random.Random(seed)
        history = [user("hello"), *damage(rng, generate(rng, shape))]
        for n, item in enumerate(history):  # A provider gives each item an id of its own.
            history[n] = item | {"id": f"{item['id']}_{n}"} if "id" in item else item
        options = {"sources": [Source("s", lambda turn: "x")], "background": background}
        for _, context in every_window(fold_of(history), instructions="Help.", **options):
            mocks.check_context(context)


def test_every_turn_of_real_conversations_at_every_budget():
    """All hundred take minutes, so by default it is a sample."""
    checked = 0
    for history in transcripts()[:: 1 if os.environ.get("EVENTSTORE_TEST_ALL") else 50]:
        for end in (n for n, message in enumerate(history) if message["role"] == "assistant"):
            for _, context in every_window(fold_of(history[:end])):
                mocks.check_context(context)
                checked += 1
    print(checked, "contexts")
    assert checked > 20


def test_four_of_six_cache_marks_are_sent(send):
    history = [system([text("s", **MARK)]), *(user([text(str(n), **MARK)]) for n in range(5))]
    chat, _, claude = send(history)
    for messages in chat["messages"], [{"content": claude["system"]}, *claude["messages"]]:
        marked = [m["content"][0]["text"] for m in messages if mocks.marks_in(m)]
        assert marked == ["s", "2", "3", "4"]


def test_marks_in_results_and_on_tools_count_too():
    answer = results("anthropic", "a", text=[text("r", **MARK)])
    long = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}
    history = [user([text("q", **MARK)]), *calls("anthropic", "a"), *answer] * 3
    history += [user([text("q", **long)]), user("q")]
    for request in {}, MARK, {"tools": [{"name": "look", **MARK}]}:
        context = assemble(history, request=request)
        for body in context.anthropic(), context.anthropic(cache=True), context.openai("chat"):
            mocks.check_marks(body)
            assert len(mocks.marks_in(body["messages"])) == (3 if request else 4)
            assert request.items() <= body.items()


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning_details", "thinking_blocks"])
def test_reasoning_beside_a_call_is_sent_back(send, field):
    thought = [{"type": "thinking", "thinking": "hm", "signature": "s"}]
    asked = calls("chat", "a")[0] | {field: "" if field == "reasoning_content" else thought}
    chat, _, claude = send([user("q"), asked, *results("chat", "a")])
    assert chat["messages"][1] == asked
    assert (claude["messages"][1]["content"][:1] == thought) == (field == "thinking_blocks")


@pytest.mark.parametrize("shape", SHAPES)
def test_a_trimmed_context_opens_with_the_user(shape):
    history = [user("old"), *calls(shape, "a"), *results(shape, "a"), assistant("a"), user("q")]
    assert assemble(history, budget=4, count_tokens=one_each).messages() == [user("q")]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("length", [46, 217])
def test_long_call_ids_are_shortened(send, shape, length):
    ids = ["x" * (length - 1) + end for end in "ab"]
    history = [user("q"), *calls(shape, *ids), *results(shape, *ids[::-1])]
    _, asked, second, first = send(history)[0]["messages"]
    sent = [call["id"] for call in asked["tool_calls"]]
    assert sent == [first["tool_call_id"], second["tool_call_id"]]
    assert sent[0] != sent[1]


def test_half_an_emoji(send):
    asked = {"type": "function_call", "call_id": "a", "name": "f", "arguments": '{"a":"\\ud83d"}'}
    history = [user("cut \ud83d"), asked, *results("responses", "a", text="\ud83d\ude00")]
    bodies = send(history, request={"metadata": {"user_id": "\udc00"}})
    assert all('"cut \\ufffd"' in json.dumps(body) and "😀" in str(body) for body in bodies)
    assert assemble(history).messages() == history


def test_a_server_tool_without_its_result(send):
    claude = send([user("q"), assistant([text("Searching."), SEARCH]), user("never mind")])[2]
    assert claude["messages"][1] == assistant([text("Searching.")])
    paused = [user("q"), assistant([SEARCH])]
    assert send(paused)[2]["messages"] == paused


def test_a_budget_never_parts_a_server_tool_from_its_result():
    asked = assistant([SEARCH, *calls("anthropic", "a")[0]["content"]])
    history = [user("q"), asked, *results("anthropic", "a"), assistant([FOUND, text("Here.")])]
    windows = [context.messages() for _, context in every_window(fold_of(history))]
    assert windows == [history, history[:1]]


def test_a_running_result_and_the_final_one_are_both_sent(send):
    def result(words, status):
        return user([results("anthropic", "a", text=words)[0]["content"][0] | {"status": status}])

    history = [user("q"), *calls("anthropic", "a"), result("started", "running")]
    history += [assistant("Waiting."), user("and?"), assistant("Soon."), result("42", "completed")]
    *others, claude = send(history)
    assert claude["messages"] == history
    assert all("started" in str(body) and "42" in str(body) for body in others)
    windows = [context for _, context in every_window(fold_of(history))]
    assert [context.messages() for context in windows] == [history, [user("and?")]]
    again = assemble([*history, result("43", "completed")])
    assert [repair.action for repair in again.repaired] == ["omitted"]


def test_a_compaction_item_outlasts_any_budget():
    item = {"type": "compaction", "id": "cmp_1", "encrypted_content": "sealed"}
    reply = CompactedResponse.construct(object="response.compaction", output=[item])
    history = [user("old"), *as_message(reply), user("1"), assistant("2"), user("q")]
    windows = [context.openai()["input"] for _, context in every_window(fold_of(history))]
    assert all(item in window for window in windows)
    assert windows[-1] == [item, user("q")]


PDF = encoded(b"%PDF-1.7 /Type /Pages /Type /Page " + random.Random(0).randbytes(300_000))
PNG = encoded(b"\x89PNG\r\n\x1a\n" + random.Random(0).randbytes(1_500_000))


@pytest.mark.parametrize(
    "message",
    [
        user([{"type": "document", "source": {"type": "base64", "data": PDF}}]),
        user([{"type": "file", "file": {"file_data": f"data:application/pdf;base64,{PDF}"}}]),
        user([{"type": "input_file", "file_data": PDF}]),
        user([{"type": "input_audio", "input_audio": {"data": PNG[12:], "format": "wav"}}]),
        {"type": "image_generation_call", "id": "ig_1", "result": PNG, "status": "completed"},
        {"role": "user", "parts": [{"inlineData": {"mimeType": "image/png", "data": PNG}}]},
        {"type": "human", "data": {"content": [{"type": "image", "base64": PNG}]}},
    ],
    ids=["document", "file", "input_file", "audio", "generated", "gemini", "langchain"],
)
def test_media_counts_as_media(message):
    context = assemble([user("old"), message, user("q")], budget=8_000)
    assert context.dropped == []
    assert 1_600 < context.tokens < 3_200


def test_a_pdf_counts_by_its_pages():
    objects = zlib.compress(b"<</Type/Page>>" * 5)
    pdf = b"%PDF-1.7 <</Type/ObjStm/N 5>>\nstream\n" + objects + bytes(9_000)
    assert (
        assemble([user([{"type": "input_file", "file_data": encoded(pdf)}])]).tokens // 3_000 == 5
    )


def test_base64_in_text_counts_as_text():
    assert assemble([user(PDF)]).tokens > 130_000


def test_media_types(send):
    def inline(kind, data):
        return f"data:{kind};base64,{encoded(data)}"

    images = [inline("image/jpg", b"\xff\xd8\xff" * 9), inline("image/jpeg", b"\x89PNG\r\n\x1a\n")]
    parts = [{"type": "image_url", "image_url": {"url": url}} for url in images]
    parts += [
        {"type": "image_url", "image_url": {"url": inline("image/svg+xml", b"<svg/>")}},
        {"type": "file", "file": {"file_data": inline("text/csv", b"size,44")}},
        {"type": "input_audio", "input_audio": {"data": "AAAA", "format": "wav"}},
        {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "law"}},
    ]
    for body in map(json.dumps, send([user(parts), assistant(parts[:1]), user("q")])):
        assert all(words in body for words in ("image/png", "svg+xml) is left", "size,44", "law"))


def test_item_ids_that_the_responses_api_refuses(send):
    fake = {"id": "__fake_id__", "provider_data": {"model": "other"}}
    history = [user("q"), reasoning("r") | fake, output_message("m", "a") | fake]
    history += [calls("responses", "a")[0] | {"id": "toolu_1"}, *results("responses", "a", text={})]
    history += [reasoning("rs_1"), output_message("msg_1", "b"), user("q")] * 2
    items = send(history)[1]["input"]
    assert [item["id"] for item in items if "id" in item] == ["rs_1", "msg_1"]
    assert sum(item.get("role") == "assistant" for item in items) == 3


def test_reasoning_that_was_not_stored_is_left_out():
    history = [user("q"), reasoning("rs_1") | {"encrypted_content": None}]
    context = assemble([*history, output_message("msg_1", "a")], request={"store": False})
    assert context.openai() == {"store": False, "input": [user("q"), assistant("a")]}


def test_small_rules(send):
    failed = results("anthropic", "a", text="")[0]["content"][0] | {"is_error": True}
    asked = {"id": "a", "function": {"name": "shop.look", "arguments": None}}
    history = [user("q") | {"name": "Ann Lee"}, assistant(None) | {"tool_calls": [asked]}]
    history += [user([failed]), assistant([{"type": "thinking", "thinking": "unsigned"}])]
    claude = send([*history, user("q"), assistant("The answer is ")])[2]
    assert "unsigned" not in str(claude)
    assert claude["messages"][-1] == assistant("The answer is")


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "result",
    [
        *(results(shape, "a")[0] for shape in SHAPES),
        {"role": " Tool", "toolCallId": "a", "content": "found"},
        {"role": "tool", "content": "found"},
        {"role": "function", "name": "look", "content": "found"},
        {"type": "tool_result", "tool_use_id": "a", "content": "found"},
        {"type": "tool", "tool_call_id": "a", "content": "found"},
        {"role": "user", "parts": [{"functionResponse": {"name": "look", "response": "found"}}]},
    ],
)
def test_a_result_in_another_spelling_is_not_hidden(shape, result):
    for between, repairs in ([], []), ([user("hurry")], ["moved"]):
        context = assemble([user("q"), *calls(shape, "a"), *between, result])
        mocks.check_context(context)
        assert [repair.action for repair in context.repaired] == repairs
        assert "found" in context.openai("chat")["messages"][2]["content"]


def test_translated_messages_are_repaired_shortened_and_trimmed():
    def answers(*names):
        parts = [{"functionResponse": {"name": n, "response": n * 900}} for n in names]
        return {"role": "user", "parts": parts}

    asked = {"role": "model", "parts": [{"functionCall": {"name": n, "args": {}}} for n in "abc"]}
    fold = fold_of([user("q"), asked, answers("b", "z"), user("hurry"), answers("a"), user("q")])
    windows = [context for _, context in every_window(fold, max_tool_result=60)]
    for context in windows:
        mocks.check_context(context)
    assert {repair.action for repair in windows[0].repaired} == {"closed", "moved", "omitted"}
    assert windows[0].tokens < 400
    assert len(windows[0].shortened) == 2


def test_a_system_prompt_inside_the_first_message_is_never_dropped():
    parts = [{"part_kind": f"{kind}-prompt", "content": kind} for kind in ("system", "user")]
    history = [{"kind": "request", "parts": parts}, assistant("a"), user("q")]
    context = assemble(history, budget=2, count_tokens=one_each)
    assert context.openai()["messages"] == [system("system"), user("q")]


@pytest.mark.parametrize(
    "message",
    [
        {"role": "user", "text": "hi"},
        {"role": "narrator", "content": "hi"},
        {"speaker": "user", "utterance": "hi"},
        {"author": {"role": "user"}, "content": {"parts": ["hi"]}},
        user([{"text": "hi"}]),
        user([{"type": "text", "content": "hi"}]),
    ],
)
def test_a_message_that_cannot_be_read_is_named(message):
    context = assemble([user("q"), message])
    assert context.messages()[1] == message
    for build in context.openai, context.anthropic:
        with pytest.raises(AssemblyError, match=r"message 1 of the context \(fragment '2@"):
            build()
