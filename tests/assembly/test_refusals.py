"""Stored messages that would make a provider refuse every later turn."""

import base64
import json
import random
import struct
import uuid
from contextlib import suppress

import pytest
from langchain_core.messages import AIMessage
from openai.types.responses import ResponseFunctionToolCall

from eventstore import Add, Assembler, AssemblyError, InvalidInput, Put, Source
from eventstore._runtime.effects import run
from tests.assembly import mocks
from tests.assembly.folds import assemble, assembly_of, fold_of, one_each, replayed
from tests.assembly.histories import (
    SHAPES,
    assistant,
    calls,
    output_message,
    results,
    system,
    user,
)
from tests.assembly.test_budgets import every_window

MARK = {"cache_control": {"type": "ephemeral"}}


def text(words):
    return {"type": "text", "text": words}


def checked(history, **options):
    mocks.check_context(context := assemble(history, **options))
    return context


@pytest.mark.parametrize("arguments", ['{"sku": "RID', "[1]", "plain", '{"a": NaN}'])
@pytest.mark.parametrize("shape", ["chat", "responses"])
def test_arguments_are_sent_as_a_json_object(shape, arguments):
    (call,) = calls(shape, "a")
    (call["tool_calls"][0]["function"] if shape == "chat" else call)["arguments"] = arguments
    context = checked([user("q"), call])
    expected = context.anthropic()["messages"][1]["content"][0]["input"]
    sent = context.openai("chat")["messages"][1]["tool_calls"][0]["function"]["arguments"]
    assert json.loads(sent) == expected
    assert context.openai("responses")["input"][1]["arguments"] == sent
    assert context.messages()[1] == call


ASYNC = calls("responses", "a")[0] | {"async": True}
MEANWHILE = [output_message("msg_1", "Started."), user("And?"), assistant("Soon.")]


def test_an_async_call_stays_open_and_its_result_stays_where_it_came(store):
    history = [user("q"), ASYNC, *MEANWHILE]
    with store.turn("chat") as turn:
        turn.extend(history)
        assert [call.id for call in turn.unanswered_calls()] == ["a"]
        assert turn.assemble().openai()["input"] == history
        mocks.check_context(turn.assemble())
        assert "still running" in str(turn.assemble().anthropic())
        turn.extend(late := results("responses", "a", text="42"))
        assert turn.unanswered_calls() == []
        context = turn.assemble()
    assert (context.openai()["input"], context.repaired) == (history + late, [])
    mocks.check_context(context)
    assert "42" in str(context.anthropic()["messages"][-1])
    assert store.replay(turn.id) == context


@pytest.mark.parametrize("by_alias", [True, False])
def test_an_async_call_is_known_however_the_sdks_object_was_dumped(by_alias):
    call = ResponseFunctionToolCall(**ASYNC).model_dump(by_alias=by_alias, exclude_unset=True)
    assert checked([user("q"), call]).openai()["input"] == [user("q"), ASYNC]


@pytest.mark.parametrize("shape", SHAPES)
def test_no_budget_parts_an_async_call_from_its_result(shape):
    history = [user("q"), ASYNC, *MEANWHILE, *calls(shape, "b"), *results(shape, "a", "b")]
    for _, context in every_window(fold_of([*history, assistant("Done."), user("Thanks")])):
        mocks.check_context(context)
        assert not context.repaired


def test_late_and_missing_results_of_async_calls_are_accepted():
    for seed in range(100):
        rng, history = random.Random(seed), []
        for round in range(3):
            ids = [f"{round}{letter}" for letter in "abc"[: rng.randint(1, 3)]]
            asked = [call | {"async": rng.random() < 0.6} for call in calls("responses", *ids)]
            history += [user("q"), *asked, *results("responses", *ids), assistant("a")]
        for _ in range(4):
            late = history.pop(at := rng.randrange(1, len(history)))
            if rng.random() < 0.7:
                history.insert(rng.randint(at, len(history)), late)
        checked(history, budget=rng.choice([None, 300]))


@pytest.mark.parametrize("tool", ["tool_search", "video_metadata", "video_read"])
def test_a_hosted_tools_call_that_the_client_never_ran_gets_one_stand_in(tool):
    call = {"type": f"{tool}_call", "call_id": "a", "execution": "client"}
    sent = checked([user("q"), call, user("r")]).openai()["input"]
    assert checked(sent).openai()["input"] == sent


def test_a_stand_in_result_names_its_calls_toolset():
    (call,) = calls("anthropic", "a")
    call["content"][0]["toolset_name"] = "computer"
    for rest in [], results("chat", "a"):
        result = checked([user("q"), call, *rest]).anthropic()["messages"][2]["content"][0]
        assert result["toolset_name"] == "computer"


def test_no_cache_mark_lies_on_what_code_called():
    code = {"type": "server_tool_use", "id": "srv", "name": "code_execution", "input": {}}
    caller = {"type": "code_execution_20260120", "tool_id": "srv"}
    call = calls("anthropic", "a")[0]["content"][0] | {"caller": caller} | MARK
    context = checked([user("q"), assistant([code, call]), *results("anthropic", "a")])
    *_, asked, answered = context.anthropic(cache=True)["messages"]
    assert [("cache_control" in block) for block in asked["content"]] == [True, False]
    assert not mocks.marks_in(answered)


@pytest.mark.parametrize("shape", ["chat", "anthropic"])
def test_a_mark_within_a_result_moves_to_the_result(shape):
    history = [user("q"), *calls(shape, "a"), *results(shape, "a", text=[text("found") | MARK])]
    (result,) = checked(history).anthropic()["messages"][2]["content"]
    assert result == {"type": "tool_result", "tool_use_id": "a", "content": [text("found")]} | MARK


PASSING = system("Be brief this once.") | {"clear_at": "next_user_message"}
ADDITION = system([{"type": "tool_addition", "tool": {"type": "tool_reference", "name": "look"}}])
EFFORT = system([]) | {"output_config": {"effort": "low"}}


@pytest.mark.parametrize("message", [PASSING, ADDITION, EFFORT])
def test_a_system_message_that_belongs_in_the_conversation_stays_there(message):
    talk = [user("q"), message, assistant("a"), user("r")]
    context = checked([system("Always."), *talk])
    assert context.anthropic() == {"system": "Always.", "messages": talk}
    assert context.openai("chat")["messages"] == [system("Always."), talk[0], *talk[2:]]
    rest = [user("q"), *calls("anthropic", "a"), *results("anthropic", "a"), assistant("a")]
    for place in range(len(rest) + 1):
        sent = checked([*rest[:place], message, *rest[place:]]).anthropic()
        assert message in sent["messages"]


def test_a_passing_system_message_reaches_openai_while_it_holds():
    assert "Be brief" in str(checked([user("q"), PASSING]).openai("chat"))


def test_a_passing_system_message_leaves_earlier_thinking_valid(store):
    providers = mocks.Providers(bound=True)
    for _ in range(3):
        with store.turn("chat") as turn:
            turn.extend([user("q"), PASSING])
            turn.add(providers.ask("anthropic", turn.assemble()))
    assert str(providers.requests[-1]).count("'signature'") == 2


def test_a_signed_compaction_is_sent_in_place_of_what_it_summarises(store):
    block = {"type": "compaction", "content": "So far.", "signature": "signed"}
    reply = {
        "type": "message",
        "role": "assistant",
        "content": [block],
        "stop_reason": "compaction",
    }
    assembler = Assembler("Be kind.", [Source("plan", lambda _: "Pro")])
    with store.turn("chat", assembler=assembler) as turn:
        turn.extend([user("old"), assistant("older"), user("last")])
        turn.add(reply)
        summary, background = turn.assemble().anthropic()["messages"]
        assert "Pro" in background["content"]
        turn.add(user("new"))
        mocks.check_context(context := turn.assemble())
    assert summary == assistant([block])
    assert context.anthropic() == {
        "system": "Be kind.",
        "messages": [summary, background, user("new")],
    }
    assert "older" in str(context.openai("chat"))


@pytest.mark.parametrize(
    ("about", "is_kept"),
    [
        ({"model_provider": "google_genai"}, False),
        ({"model_name": "gemini-3-pro"}, False),
        ({"safety_ratings": []}, False),
        ({"model_provider": "anthropic"}, True),
        ({"model_provider": "google_vertexai", "model_name": "claude-x"}, True),
        ({}, True),
    ],
)
def test_only_claudes_signature_makes_a_thinking_block(about, is_kept):
    for thought in (
        {"type": "thinking", "thinking": "Hm.", "signature": "signed"},
        {"type": "reasoning", "reasoning": "Hm.", "extras": {"signature": "signed"}},
    ):
        message = AIMessage([thought, text("a")], response_metadata=about).model_dump()
        assert ("signed" in str(checked([user("q"), message]).anthropic())) == is_kept


def test_openais_compaction_in_a_langchain_message_goes_to_responses_only():
    item = {"type": "compaction", "id": "cmp_1", "encrypted_content": "sealed"}
    context = checked([user("q"), AIMessage([item | {"index": 0}, text("a")]).model_dump()])
    assert context.openai()["input"] == [user("q"), item, assistant("a")]
    assert context.anthropic()["messages"] == [user("q"), assistant("a")]


def test_schemas_are_untouched():
    properties = {"created_by": {"type": "string", "default": None}, "parsed": {"const": None}}
    schema = {"type": "json_schema", "name": "n", "schema": {"properties": properties}}
    item = {"type": "configuration_update", "text": {"format": schema}}
    assert checked([user("q"), item | {"created_by": "x"}]).openai()["input"][1] == item


def test_open_telemetry_messages_are_read_with_their_calls_and_results():
    call = {"type": "tool_call", "id": "a", "name": "look", "arguments": {"sku": 3}}
    picture = {"type": "blob", "modality": "image", "content": png(100)}
    history = [
        {"role": "system", "parts": [{"type": "text", "content": "Be kind."}]},
        {"role": "user", "parts": [{"type": "text", "content": "Hi"}, picture]},
        {"role": "assistant", "parts": [{"type": "reasoning", "content": "Hm."}, call]},
        {"role": "tool", "parts": [{"type": "tool_call_response", "id": "a", "response": [4]}]},
    ]
    sent = checked(history).anthropic()
    asked, called, answered = (message["content"] for message in sent["messages"])
    assert (sent["system"], asked[0], asked[1]["type"]) == ("Be kind.", text("Hi"), "image")
    assert called == [{"type": "tool_use", "id": "a", "name": "look", "input": {"sku": 3}}]
    assert answered == [{"type": "tool_result", "tool_use_id": "a", "content": "[4]"}]


# Sizes


def png(size, side=100, seed=0):
    header = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", side, 50)
    return base64.b64encode(header + random.Random(seed).randbytes(size)).decode()


def image(data):
    return {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{data}"}}


def shown(body, pictures):
    sent = json.dumps(body)
    return [at for at, picture in enumerate(pictures) if picture in sent]


HOLDERS = {
    "chat": lambda data: [user([text("See."), image(data)])],
    "Gemini": lambda data: [
        {"role": "user", "parts": [{"inlineData": {"mimeType": "image/png", "data": data}}]}
    ],
    **{
        f"{shape} result": lambda data, shape=shape: [
            *calls(shape, "a", "b"),
            user("Wait."),
            *results(shape, "a", text=[image(data)]),
        ]
        for shape in SHAPES
    },
}


@pytest.mark.parametrize("count_tokens", [None, one_each])
@pytest.mark.parametrize("holder", HOLDERS)
def test_max_bytes_turns_the_oldest_media_into_notes(holder, count_tokens):
    pictures = [png(30_000, seed=seed) for seed in range(8)]
    history = [user("q"), *(m for data in pictures for m in HOLDERS[holder](data))]
    assembly = assembly_of(max_bytes=140_000, budget=100_000, count_tokens=count_tokens)
    context = run(assembly.assemble(fold := fold_of(history), object))
    mocks.check_context(context)
    forms = context.messages(), context.anthropic(), *map(context.openai, ("chat", "responses"))
    for form in forms:
        assert len(json.dumps(form)) <= 140_000
        assert shown(form, pictures) == [5, 6, 7]
        assert json.dumps(form).count("is left out") == 5
    assert (len(context.shortened), context.dropped) == (5, [])
    assert replayed(assembly, fold) == context


def test_an_image_that_can_never_fit_displaces_no_other():
    pictures = [png(3_000), png(90_000)]
    context = assemble([user([image(data)]) for data in pictures], max_bytes=50_000)
    assert shown(context.messages(), pictures) == [0]


@pytest.mark.parametrize("background", ["latest", "kept"])
@pytest.mark.parametrize("budget", [None, 700, 100_000])
def test_max_bytes_drops_the_oldest_text_last(store, background, budget):
    sources = [Source("plan", lambda _: "Pro")]
    assembler = Assembler("Be kind.", sources, None, budget, background=background, max_bytes=3_000)
    store.append("chat", *(Add(m) for n in range(150) for m in (user(f"{n}"), assistant("a"))))
    for n in range(8):
        with store.turn("chat", assembler=assembler, window=bool(n % 2)) as turn:
            turn.add(user("word " * 100))
            context = turn.assemble(model="m")
            turn.add(assistant("a"))
        assert 1_200 < len(json.dumps(context.anthropic(cache=True))) <= 3_000
        assert context.dropped
        assert "Pro" in str(context.messages())
    assert store.replay(turn.id) == context


def test_text_that_cannot_be_dropped_and_exceeds_max_bytes_is_an_error():
    with pytest.raises(AssemblyError, match="500 bytes"):
        assemble([user("word " * 100)], max_bytes=500)


@pytest.mark.parametrize(
    ("pictures", "for_claude"),
    [
        ([(10, 100)] * 120, 100),
        ([(10, 2_560)] * 30, 20),
        ([(10, 100), (10, 9_000)], 1),
        pytest.param([(10, 100), (8_000_000, 100)], 1, marks=pytest.mark.slow),
        pytest.param([(1_000_000, 100)] * 30, 23, marks=pytest.mark.slow),
    ],
)
def test_a_providers_form_keeps_to_its_limits_on_media(pictures, for_claude):
    pictures = [png(*picture, seed) for seed, picture in enumerate(pictures)]
    context = assemble([user([image(data)]) for data in pictures])
    mocks.check_messages(claude := context.anthropic())
    kinds = [message["content"][0]["type"] for message in claude["messages"]]
    kept = ["image", "text"] if len(kinds) == 2 else ["text"] * 120 + ["image"] * for_claude
    assert kinds == kept[-len(kinds) :]
    assert all(m["content"][0]["type"] == "image_url" for m in context.openai("chat")["messages"])


@pytest.mark.parametrize(
    "header",
    [
        b"\xff\xd8\xff\xe0\0\x04..\xff\xc2\0\x11\x08" + struct.pack(">HH", 50, 9_000),
        b"RIFF....WEBPVP8X" + bytes(8) + (8_999).to_bytes(3, "little") + bytes(3),
        b"RIFF....WEBPVP8 " + bytes(10) + struct.pack("<HH", 9_000, 50),
        b"RIFF....WEBPVP8L" + bytes(5) + struct.pack("<I", 8_999 << 14),
    ],
)
def test_the_pixels_of_other_formats_are_read(header):
    assert "too large" in str(
        assemble([user([image(base64.b64encode(header).decode())])]).anthropic()
    )


def dense_texts():
    """Each with its tokens in `o200k_base`."""
    rng = random.Random(1)
    ids = [str(uuid.UUID(int=rng.getrandbits(128), version=4)) for _ in range(40)]
    yield json.dumps([{"id": id, "status": "shipped"} for id in ids]), 1_412
    yield "\n".join(",".join(f"{rng.random() * 999:.2f}" for _ in range(8)) for _ in ids), 1_279
    yield "\n".join(",".join(str(rng.randrange(10)) for _ in range(8)) for _ in ids), 639
    yield "\n".join(rng.randbytes(32).hex() for _ in ids), 1_491
    yield base64.b64encode(rng.randbytes(1_500)).decode(), 1_367


@pytest.mark.parametrize(("words", "tokens"), list(dense_texts()), ids=range(5))
def test_the_estimate_is_close_for_ids_and_numbers(words, tokens):
    for history in [user(words)], [*calls("chat", "a"), *results("chat", "a", text=words)]:
        assert tokens / 1.1 <= assemble(history).parts[-1].tokens <= tokens * 1.25


@pytest.mark.parametrize("words", ["Order 1042", "We shipped 340 pairs to the shop in March. " * 9])
def test_prose_counts_as_a_token_for_three_bytes(words):
    size = len(json.dumps(user(words), separators=(",", ":")))
    assert assemble([user(words)]).tokens == 4 + (size + 2) // 3


def test_a_compacted_response_is_sent_in_place_of_what_it_summarises(store):
    def compacted(n):
        kept = {"type": "message", **user([{"type": "input_text", "text": f"kept {n}"}])}
        item = {"type": "compaction", "id": f"cmp_{n}", "encrypted_content": "sealed"}
        return {"object": "response.compaction", "output": [kept, item]}

    talk = [user("old"), assistant("older")]
    for n in range(2):
        with store.turn("chat", assembler=Assembler("Be kind.")) as turn:
            turn.extend(talk)
            turn.add(compacted(n))
            turn.add(user("new"))
            mocks.check_context(context := turn.assemble())
        assert context.openai()["input"] == [
            system("Be kind."),
            *compacted(n)["output"],
            user("new"),
        ]
    assert context.anthropic()["messages"] == [*talk, user("new")] * 2
    assert store.replay(turn.id).openai() == context.openai()


def completion(message):
    return {"object": "chat.completion", "choices": [{"message": message}]}


@pytest.mark.parametrize(
    "summary",
    [
        assistant(""),
        assistant(None),
        assistant([text(" ")]),
        assistant([{"type": "thinking", "thinking": "Hm.", "signature": "signed"}]),
        calls("chat", "a")[0],
        {"role": "model", "parts": []},
        AIMessage(""),
        completion(assistant(None) | {"refusal": "No."}),
        {"object": "response", "output": [{"type": "reasoning", "id": "rs_1", "summary": []}]},
    ],
)
def test_a_summary_that_says_nothing_is_refused(store, summary):
    store.append("chat", *(Add(user(f"{n}")) for n in range(4)))
    with pytest.raises(InvalidInput, match="empty"):
        store.compact("chat", lambda _: summary, keep=1)
    assert store.snapshot("chat")["chat"].version == 4


@pytest.mark.parametrize(
    "summary",
    [
        completion(assistant("So far.")),
        AIMessage("So far."),
        {"facts": ["So far."]},
        assistant([{"type": "compaction", "content": "So far."}]),
        {"object": "response", "output": [output_message("msg_1", "So far.")]},
    ],
)
def test_a_summary_may_have_any_shape(store, summary):
    store.append("chat", *(Add(user(f"{n}")) for n in range(4)))
    store.compact("chat", lambda _: summary, keep=1)
    assert "So far." in str(store.tail("chat", 2)[0].content)


@pytest.mark.parametrize("ending", ["committed", "saved", "failed"])
def test_a_large_message_is_not_repeated_in_its_turns_record(store, sql, ending):
    large, contexts = [user(png(20_000, seed=seed)) for seed in range(2)], []
    with suppress(KeyError), store.turn("chat", check="used") as turn:
        store.append("chat", Put("other", 1))  # So the turn's events land at later versions.
        for message in large:
            turn.add(message, id="same")
            contexts.append(turn.assemble())
            if ending == "saved":
                turn.save()
        if ending != "committed":
            raise KeyError
    store.append("chat", Add(user("later"), id="same"))
    assert [store.replay(turn.id, step) for step in range(2)] == contexts
    ((size,),) = sql("SELECT sum(length(body)) FROM eventstore.turns WHERE id = %s", turn.id)
    assert (size < 2_000) == (ending != "failed")
    assert store.verify().ok


@pytest.mark.parametrize("max_bytes", [None, 30_000])
def test_thinking_after_an_image_that_gave_way_is_left_out(store, max_bytes):
    providers = mocks.Providers(bound=True)
    for seed in range(4):
        pictures = [png(2_000, 2_560, seed * 8 + at) for at in range(8)]
        with store.turn("chat", assembler=Assembler(max_bytes=max_bytes)) as turn:
            turn.add(user([*map(image, pictures)]))
            turn.add(providers.ask("anthropic", turn.assemble()))
    assert shown(providers.requests[-1], pictures) == list(range(8))
    assert "no room" in str(providers.requests[-1])
