"""Each framework's files, judged by the request that they give."""

import json
from contextlib import suppress

import pytest
from google.genai import types as genai
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core import messages as lc
from langchain_core.load import dumpd
from pydantic_ai import messages as pai

from eventstore import Add, Put
from eventstore._assembly.providers.openai import chat_messages
from eventstore._assembly.shapes import Unreadable, translated
from eventstore._transfer.transcripts import Layout
from tests.cli.exchanges import EXCHANGE, PNG, PNG_64, PNG_URL, RESULT, USE, node, part, said, text
from tests.cli.test_transcripts import HI, chat, histories, lines


def gemini(role, *parts):
    return {"role": role, "parts": list(parts)}


GEMINI = [
    gemini("user", {"text": "In stock?"}),
    gemini("model", {"functionCall": {"name": "stock", "args": {"size": 42}}}),
    gemini("user", {"functionResponse": {"name": "stock", "response": {"pairs": 4}}}),
    gemini("model", {"text": "Counting.", "thought": True}, {"text": "Four pairs."}),
]
VERCEL_START = [gemini("system", text("Sell shoes.")), gemini("user", text("In stock?"))]
VERCEL_CALL = {"toolCallId": "c", "toolName": "stock"}
VERCEL_TOOL = {"toolCallId": "c", "input": {"size": 42}, "output": {"pairs": 4}}
VERCEL_4 = {**VERCEL_CALL, "state": "result", "args": {"size": 42}, "result": {"pairs": 4}}
LANGCHAIN = [
    lc.SystemMessage("Sell shoes."),
    lc.HumanMessage("In stock?"),
    lc.AIMessage("", tool_calls=[{"name": "stock", "args": {"size": 42}, "id": "c"}]),
    lc.ToolMessage('{"pairs": 4}', tool_call_id="c"),
    lc.AIMessageChunk([part("reasoning", reasoning="Counting."), text("Four pairs.")]),
]
PYDANTIC_REST = [
    pai.ModelResponse([pai.ToolCallPart("stock", '{"size":42}', "c")]),
    pai.ModelRequest([pai.ToolReturnPart("stock", {"pairs": 4}, "c")]),
    pai.ModelResponse([pai.ThinkingPart("Counting."), pai.TextPart("Four pairs.")]),
]
STOCK_CALL = '{"name": "stock", "arguments": {"size": 42}}'


FUNCTION = {"name": "stock", "arguments": '{"size": 42}'}
TOOL_RESULT = {"role": "tool", "tool_call_id": "c", "content": '{"pairs": 4}'}
ITEMS = [
    part("function_call", call_id="c", **FUNCTION),
    part("function_call_output", call_id="c", output='{"pairs": 4}'),
]


def around(*middle):
    start = [{"role": role, "content": words} for role, words in EXCHANGE[:2]]
    return [*start, *middle, {"role": "assistant", "content": "Four pairs."}]


def calling(calls):
    return {"role": "assistant", "content": None, "tool_calls": calls}


def pydantic(*messages):
    return pai.ModelMessagesTypeAdapter.dump_json(list(messages))


def sharegpt(*turns, keys=("from", "value")):
    conversation = [dict(zip(keys, turn, strict=True)) for turn in turns]
    return {"system": "Sell shoes.", "conversations": conversation}


FILES = {
    "gemini": {"systemInstruction": {"parts": [{"text": "Sell shoes."}]}, "contents": GEMINI},
    "gemini sdk": {
        "config": {"system_instruction": "Sell shoes."},
        "contents": [genai.Content(**each).model_dump(mode="json") for each in GEMINI],
    },
    "gemini by hand": {
        "System_Instruction": {"parts": {"text": "Sell shoes."}},
        "Contents": [
            {"parts": [{"text": "In stock?"}]},
            {**GEMINI[1], "role": "Model "},
            {**GEMINI[2], "role": "function"},
            gemini("MODEL", "Four pairs."),
        ],
    },
    "vercel": [
        *VERCEL_START,
        gemini(
            "assistant",
            part("step-start"),
            part("tool-stock", state="output-available", **VERCEL_TOOL),
            part("step-start"),
            part("reasoning", text="Counting."),
            part("data-weather", data={}),
            text("Four pairs."),
            part("source-url", url="https://example.com"),
        ),
    ],
    "vercel without steps or states": [
        *VERCEL_START,
        gemini(" Assistant", part("tool-stock", **VERCEL_TOOL), text("Four pairs.")),
    ],
    "vercel 4": [
        *VERCEL_START,
        {
            **gemini(
                "assistant", part("tool-invocation", toolInvocation=VERCEL_4), text("Four pairs.")
            ),
            "content": "Four pairs.",
            "toolInvocations": [VERCEL_4],
        },
    ],
    "vercel model messages": [
        *VERCEL_START,
        {"role": "assistant", "content": [part("tool-call", input={"size": 42}, **VERCEL_CALL)]},
        {
            "role": "tool",
            "content": [
                part("tool-result", output=part("json", value={"pairs": 4}), **VERCEL_CALL)
            ],
        },
        {"role": "assistant", "content": "Four pairs."},
    ],
    "langchain": lc.messages_to_dict(LANGCHAIN),
    "langchain flat": lines(*(message.model_dump() for message in LANGCHAIN)),
    "langchain dumps": {"messages": dumpd(LANGCHAIN)},
    "langchain with a call in its content too": [
        message.model_dump() | ({"content": [USE]} if at == 2 else {})
        for at, message in enumerate(LANGCHAIN)
    ],
    "pydantic ai": pydantic(
        pai.ModelRequest([pai.SystemPromptPart("Sell shoes."), pai.UserPromptPart("In stock?")]),
        *PYDANTIC_REST,
    ),
    "pydantic ai with instructions": pydantic(
        pai.ModelRequest([pai.UserPromptPart("In stock?")], instructions="Sell shoes."),
        *PYDANTIC_REST,
    ),
    "sharegpt": sharegpt(
        ("human", "In stock?"),
        ("function_call", STOCK_CALL),
        ("observation", '{"pairs": 4}'),
        ("gpt", "Four pairs."),
    ),
    "sharegpt by hand": sharegpt(
        (" Human", "In stock?"),
        ("Function_Call ", f"<think>Look.</think>\n[{STOCK_CALL}]"),
        ("OBSERVATION", {"pairs": 4}),
        ("ChatGPT ", "Four pairs."),
        keys=("From", "value "),
    ),
    "typed values": [
        {"role": role, "content": [part(kind, value=value)]}
        for role, kind, value in (
            ("system", "text", "Sell shoes."),
            ("user", "text", "In stock?"),
            ("assistant", "tool_call", STOCK_CALL),
            ("tool", "text", '{"pairs": 4}'),
            ("assistant", "text", "Four pairs."),
        )
    ],
    "sharegpt with tags": sharegpt(
        ("human", "In stock?"),
        ("gpt", f"<tool_call>\n{STOCK_CALL}\n</tool_call>"),
        ("tool", '<tool_response>\n{"pairs": 4}\n</tool_response>'),
        ("gpt", "Four pairs."),
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", FILES)
def test_each_shape_gives_the_same_request(context_of, name):
    context = context_of(FILES[name])
    assert said(context.openai("chat")["messages"]) == EXCHANGE
    assert not context.repaired
    request = context.anthropic()
    _, call, result, _ = (message["content"] for message in request["messages"])
    assert (call[0]["input"], call[0]["id"]) == ({"size": 42}, result[0]["tool_use_id"])
    assert "Sell shoes." in json.dumps(request["system"])


def tidy_request(messages):
    return chat_messages(Layout().readings_of(messages)[0].messages)


UNTIDY = {
    "a result from the user": [ITEMS[0], TOOL_RESULT | {"role": "user"}],
    "calls as text": [calling(json.dumps([{"id": "c", "function": FUNCTION}])), TOOL_RESULT],
    "a function as text": [calling([{"id": "c", "function": json.dumps(FUNCTION)}]), TOOL_RESULT],
    "a call outside a list": [calling({"id": "c", "function": FUNCTION}), TOOL_RESULT],
    "parameters": [calling([{"name": "stock", "parameters": {"size": 42}}]), TOOL_RESULT],
    "capitals in calls": [
        {"Role": "assistant", "ToolCalls": [{"Id": "c", "Function": FUNCTION}]},
        {"Role": "tool", "ToolCallId": "c", "Content": '{"pairs": 4}'},
    ],
    "capitals in blocks": [
        {"role": "assistant", "content": [USE | {"type": "Tool_Use "}]},
        {"role": "user", "content": [{key.title(): value for key, value in RESULT.items()}]},
    ],
    "items with nulls": [item | {"role": None, "content": None} for item in ITEMS],
    "items with roles": [ITEMS[0] | {"role": "assistant"}, ITEMS[1] | {"role": "tool"}],
    "parts as text": [each | {"parts": json.dumps(each["parts"])} for each in GEMINI[1:3]],
    "gemini with capitals and blanks": [
        gemini("model", {"FunctionCall": {"Name": "stock", "Args": {"size": 42}}}),
        gemini("user", {"functionResponse": {"Name": "stock", "Response": {"pairs": 4}}}),
        gemini("user", {"text": ""}),
    ],
    "vercel with nulls": [
        {"role": role, "content": [part(kind, input=None, output=None, **VERCEL_CALL, **own)]}
        for role, kind, own in (
            ("assistant", "tool-call", {"args": {"size": 42}}),
            ("tool", "tool-result", {"result": {"pairs": 4}}),
        )
    ],
    "langchain with a role": [
        part("ai", role="assistant", content="", additional_kwargs={"function_call": FUNCTION}),
        TOOL_RESULT,
    ],
    "sharegpt with nulls": [
        {"from": speaker, "value": value, "role": None, "content": None}
        for speaker, value in (("function_call", STOCK_CALL), ("observation", '{"pairs": 4}'))
    ],
}


@pytest.mark.parametrize("name", UNTIDY)
def test_an_untidy_call_and_its_result_are_read(name):
    assert said(tidy_request(around(*UNTIDY[name]))) == EXCHANGE


@pytest.mark.parametrize(
    ("message", "words"),
    [
        ({"role": "user", "content": ["Q", part("image_url", image_url=PNG_URL)]}, ["Q", PNG_URL]),
        ({"role": "user", "content": "Q", "images": [PNG_64]}, ["Q", PNG_URL]),
        ({"role": "user", "content": "Q", "images": ["a.png"]}, ["Q"]),
        ({"role": "user", "content": [part("image", url=PNG_URL)]}, [PNG_URL]),
        (gemini("user", {"text": "", "inlineData": {"data": PNG_64}}), [PNG_URL]),
        (gemini("user", text("Q")) | {"attachments": [{"url": PNG_URL}]}, ["Q", PNG_URL]),
        (gemini("user", part("step-start")) | {"content": "Q"}, ["Q"]),
    ],
)
def test_no_part_of_a_message_is_lost(message, words):
    assert said(tidy_request([message])) == [("user", each) for each in words]


def test_a_tools_name_is_the_same_for_both_of_openais_apis(context_of):
    context = context_of([HI, ITEMS[0] | {"name": " shop.stock "}, ITEMS[1]])
    assert said(context.openai("chat")["messages"])[1][1] == "shop_stock"
    assert context.openai("responses")["input"][1]["name"] == "shop_stock"


def test_an_image_that_cannot_be_sent_leaves_a_note():
    absent = {"role": "user", "content": [part("image", text=None, index=0)]}
    request = tidy_request([absent, gemini("model", {"inlineData": {"data": PNG_64}})])
    assert ["is left out" in words for _, words in said(request)] == [True, True]


def test_a_tools_list_is_data_unless_it_has_parts(context_of):
    rows, image = [part("file", Name="a.txt")], part("image", data=PNG_64, mimeType="image/png")
    calls = calling([{"id": name, "function": FUNCTION} for name in "cd"])
    results = (
        TOOL_RESULT | {"content": rows},
        {**TOOL_RESULT, "tool_call_id": "d", "content": [image]},
    )
    context = context_of([HI, calls, *results])
    listing, picture = context.anthropic()["messages"][2]["content"]
    assert json.loads(listing["content"]) == rows
    source = part("base64", media_type="image/png", data=PNG_64)
    assert picture["content"] == [part("image", source=source)]
    assert json.loads(context.openai("chat")["messages"][2]["content"]) == rows


def test_calls_in_a_row_get_their_own_results(request_of):
    asked = [calling([{"function": {"name": name}}]) for name in "ab"]
    request = request_of(
        [HI, *asked, *({"role": "tool", "content": [text({"value": v})]} for v in "AB")]
    )
    assert [rest for kind, *rest in request if kind == "result"] == [["a", "A"], ["b", "B"]]


def test_calls_without_ids_get_their_own_results(request_of):
    calls = [("function_call", json.dumps({"name": name})) for name in "ab"]
    record = sharegpt(("human", "Hi"), *calls, ("observation", "A"), ("observation", "B"))
    record["conversations"] += [
        calling([{"function": {"name": name}} for name in "cd"]),
        *({"role": "tool", "tool_name": name, "content": name.upper()} for name in "dc"),
    ]
    results = [rest for kind, *rest in request_of(record) if kind == "result"]
    assert results == [[name, name.upper()] for name in "abdc"]


@pytest.mark.parametrize(
    "messages",
    [
        [genai.UserContent(genai.Part.from_bytes(data=PNG, mime_type="image/png")).to_json_dict()],
        [gemini("user", part("file", mediaType="image/png", url=PNG_URL))],
        [{"role": "user", "content": [part("image", image=PNG_64)]}],
        [dumpd(lc.HumanMessage([part("image", base64=PNG_64, mime_type="image/png")]))],
        [{"type": "human", "content": [part("image_url", image_url=PNG_URL)]}],
        pydantic(
            pai.ModelRequest([pai.UserPromptPart([pai.BinaryContent(PNG, media_type="image/png")])])
        ),
    ],
    ids=["gemini", "vercel", "vercel model", "langchain", "langchain url", "pydantic ai"],
)
def test_an_image_stays_an_image(request_of, messages):
    assert request_of(messages) == [("user", PNG_URL)]


@pytest.mark.parametrize(
    "message",
    [
        gemini(
            "assistant",
            part("reasoning", text="Hm.", providerMetadata={"anthropic": {"signature": "s"}}),
            text("Yes."),
        ),
        lc.AIMessage(
            [part("thinking", thinking="Hm.", signature="s", index=0), "Yes."]
        ).model_dump(),
        json.loads(
            pydantic(
                pai.ModelResponse(
                    [
                        pai.ThinkingPart("Hm.", signature="s", provider_name="anthropic"),
                        pai.TextPart("Yes."),
                    ]
                )
            )
        )[0],
    ],
    ids=["vercel", "langchain", "pydantic ai"],
)
def test_signed_reasoning_is_a_thinking_block(message):
    content = [part("thinking", thinking="Hm.", signature="s"), text("Yes.")]
    assert translated(message) == [{"role": "assistant", "content": content}]


def test_a_thought_signature_goes_back_with_its_call(context_of):
    call = gemini("model", {**GEMINI[1]["parts"][0], "thoughtSignature": "c2ln"})
    sent = context_of([GEMINI[0], call, GEMINI[2]]).openai("chat")["messages"][1]
    assert sent["tool_calls"][0]["extra_content"] == {"google": {"thought_signature": "c2ln"}}


@pytest.mark.parametrize(
    ("observation", "results"),
    [('["4", "0"]', ["4", "0"]), ("4 and 0", ["4 and 0", "See the results above."])],
)
def test_one_observation_answers_all_the_calls_before_it(request_of, observation, results):
    calls = json.dumps([{"name": name, "arguments": {}} for name in "ab"])
    record = sharegpt(("human", "Hi"), ("function_call", calls), ("observation", observation))
    assert request_of(record)[-2:] == [("result", "a", results[0]), ("result", "b", results[1])]


def test_one_typed_value_answers_all_the_calls_before_it(request_of):
    calls = {"role": "assistant", "content": [part("tool_call", value=STOCK_CALL)] * 2}
    answer = {"role": "tool", "content": [part("text", value="[4, 0]")]}
    assert [result for *_, result in request_of([HI, calls, answer])[-2:]] == ["4", "0"]


def test_failed_tools_are_errors(context_of):
    failed = part("tool-stock", toolCallId="c", state="output-error", errorText="Down.")
    (result,) = context_of([HI, gemini("assistant", failed)]).anthropic()["messages"][2]["content"]
    assert (result["content"], result["is_error"]) == ("Down.", True)


@pytest.mark.parametrize(
    ("document", "reason"),
    [
        ([{"speaker": "Ann", "text": "Hi"}] * 3, "message 1 has the unknown role 'ann'"),
        (chat("a", {"speaker": "Ann", "text": "Hi"}), "message 1 has a speaker under 'speaker'"),
        (chat("a", HI, {"role": "user", "text": "Hi"}), "message 2 has 'text' instead"),
        (chat("a", {"role": "user", "prompt": "Hi"}), "has 'prompt' instead"),
        (chat("a", {"role": "user", "content": part("file", file={})}), "an object as its"),
        (chat("a", calling([{"id": "c", "function": {"name": None}}])), "call without a name"),
        (chat("a", calling("stock(42)")), "tool calls of no known shape"),
        (chat("a", part("function_call_output", content="4")), "'content' instead of 'output'"),
        ([{"role": "user", "content": [part("tool_result", output="4")]}], "'output' instead"),
        (chat("a", {"role": "narrator", "content": "Hi"}), "unknown role 'narrator'"),
        (chat("a", {"type": "note", "body": "Hi"}), "without 'role', only ['type', 'body']"),
        (chat("a", gemini("user", {"hologram": {}})), "unknown type 'hologram'"),
        (chat("a", gemini("user", part("hologram"))), "unknown type 'hologram'"),
        (chat("a", gemini("user", part("text"))), "a text part without text"),
        (chat("a", {"type": "ai", "content": [part("hologram")]}), "unknown type 'hologram'"),
        (chat("a", {"parts": [{"part_kind": "hologram"}]}), "unknown type 'hologram'"),
        (sharegpt(("function_call", "stock(42)")), "a tool call that is not JSON"),
        ({"mapping": {"a": node("a", "user", "Hi")}, "current_node": "a"}, "circle"),
        ({"mapping": {"a": node(None, "user", "Hi")}, "current_node": "b"}, "'b', is not in"),
        ({"mapping": {"a": {"message": {}}}}, "mapping.a.message.author: Field required"),
        ({"chat_messages": [{"text": "Hi"}]}, "chat_messages.0.sender: Field required"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_any_other_shape_gets_one_refusal(cli, store, document, reason):
    ran = cli("import", "-", "--json", stdin=lines(document))
    problem, _ = ran.records
    assert (ran.status, reason in problem["reason"]) == (1, True), problem
    assert histories(store) == {}


@pytest.mark.parametrize(
    ("record", "stored"),
    [
        (
            {"messages": GEMINI, "systemInstruction": "Sell."},
            [Put("systemInstruction", "Sell."), *map(Add, GEMINI)],
        ),
        (
            {"messages": [{"from": "gpt", "value": "<tool_call>"}, {"from": "tool", "value": "4"}]},
            [
                Add({"role": "assistant", "content": "<tool_call>"}),
                Add({"role": "tool", "content": "4"}),
            ],
        ),
        (
            {"System": "Sell.", "messages": [{"role": "user", "content": "Hi"}]},
            [Put("System", "Sell."), Add({"role": "user", "content": "Hi"})],
        ),
        ({"system_prompt": "Sell.", "messages": [HI]}, [Put("system_prompt", "Sell."), Add(HI)]),
        ([calling("[]")], [Add(calling("[]"))]),
        ([{"role": "user", "Content": "Hi"}], [Add({"role": "user", "Content": "Hi"})]),
        ([{"role": "narrator", "content": "Hi"}], [Add({"role": "narrator", "content": "Hi"})]),
    ],
)
def test_what_the_first_release_stored_is_unchanged(cli, store, record, stored):
    store.append("1", *stored)
    ran = cli("import", "-", stdin=lines(record))
    assert ran == (0, "1 conversation: 1 unchanged. Added 0 messages.\n", "")


@pytest.mark.parametrize(
    ("prompt", "field"),
    [
        ("System ", "messages"),
        ("instructions", "input"),
        ("system_prompt", "messages"),
        ("systemMessage", "messages"),
    ],
)
@pytest.mark.parametrize("is_nested", [False, True])
def test_a_system_prompt_beside_the_messages_reaches_the_model(
    cli, store, prompt, field, is_nested
):
    question = {"role": "user", "content": "Hi"}
    body = {prompt: "Sell.", field: [question]}
    record, field = (lines({"body": body}), f"body.{field}") if is_nested else (lines(body), field)
    assert cli("import", "-", "--messages-field", field, stdin=record).status == 0
    with store.turn("1") as turn:
        messages = turn.assemble().openai("chat")["messages"]
    assert messages == [{"role": "system", "content": "Sell."}, question]


def test_a_system_prompt_that_the_messages_repeat_is_sent_once(request_of):
    record = {"system_prompt": "Sell shoes.", "messages": around(*ITEMS)}
    assert request_of(record) == EXCHANGE


KEYS = "role parts content type data kwargs kind part_kind from value text tool_calls args name"
VALUES = "user assistant ai model function_call functionCall tool-call tool-x request file image"
WORDS = st.sampled_from(f"{KEYS} {VALUES}".split())
DATA = st.recursive(
    WORDS | st.none() | st.integers(0, 1),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=8,
)
SAMPLES = [*GEMINI, *FILES["vercel"], *FILES["langchain"], *json.loads(FILES["pydantic ai"])]


@settings(max_examples=150, derandomize=True)
@given(st.sampled_from(SAMPLES), st.dictionaries(WORDS, DATA, max_size=3))
def test_a_damaged_message_is_read_or_unreadable_and_never_changed(sample, damage):
    message = sample | damage
    before = json.dumps(message)
    with suppress(Unreadable):
        json.dumps(translated(message))
    assert json.dumps(message) == before
