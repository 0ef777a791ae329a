"""Untidy histories, judged by what each of the three requests says."""

import pytest

from eventstore._model.changes import Add
from eventstore._model.errors import AssemblyError
from tests.assembly import mocks
from tests.assembly.folds import assemble, changed, fold_of, one_each
from tests.assembly.histories import SHAPES, assistant, calls, results, user

LOST = "No result"


def ask(number, name="look", **ids):
    function = {"name": name, "arguments": f'{{"n": {number}}}'}
    return assistant(None) | {"tool_calls": [{"type": "function", "function": function, **ids}]}


def tool(text, **fields):
    return {"role": "tool", "content": text, **fields}


def words(content):
    return "|".join(block["text"] for block in mocks.blocks_of(content) if "text" in block)


def answers(context):
    """The start of each call's result, in the order of the calls. The three APIs must agree."""
    mocks.check_context(context)
    chat, items = context.openai("chat")["messages"], context.openai("responses")["input"]
    blocks = [b for m in context.anthropic()["messages"] for b in mocks.blocks_of(m["content"])]
    asked = (
        [call["id"] for message in chat for call in message.get("tool_calls", ())],
        [item["call_id"] for item in items if "arguments" in item],
        [block["id"] for block in blocks if block["type"] == "tool_use"],
    )
    told = (
        {m["tool_call_id"]: m["content"] for m in chat if m["role"] == "tool"},
        {item["call_id"]: item["output"] for item in items if "output" in item},
        {b["tool_use_id"]: b["content"] for b in blocks if b["type"] == "tool_result"},
    )
    found = [[words(by[id])[:9] for id in ids] for ids, by in zip(asked, told, strict=True)]
    assert found[0] == found[1] == found[2]
    return found[0]


def gemini(role, kind, *bodies):
    return {"role": role, "parts": [{kind: {"name": "look", **body}} for body in bodies]}


def block(text, **ids):
    return {"type": "tool_result", "content": text, **ids}


def output(text, **ids):
    return {"type": "function_call_output", "output": text, **ids}


(BOTH,) = calls("chat", "a", "b")
PAIRINGS = {
    "in a row": ([ask(1), ask(2), ask(3), tool("1"), tool("2"), tool("3")], "123"),
    "ids in the calls only": ([ask(1, id="a"), ask(2, id="b"), tool("1"), tool("2")], "12"),
    "ids in the results only": (
        [ask(1), ask(2), tool("1", tool_call_id="a"), tool("2", tool_call_id="b")],
        "12",
    ),
    "words between": ([ask(1), ask(2), assistant("Wait."), tool("1"), tool("2")], "12"),
    "by name": ([ask(1), ask(2, "buy"), tool("2", name="buy"), tool("1", name="look")], "12"),
    "the first was interrupted": ([ask(1), ask(2), ask(3), tool("2"), tool("3")], [LOST, *"23"]),
    "an older one was interrupted": (
        [ask(1), user("Again."), ask(2), ask(3), tool("2"), tool("3")],
        [LOST, *"23"],
    ),
    "gemini": (
        [
            *[gemini("model", "functionCall", {})] * 2,
            gemini("user", "functionResponse", {"response": "1"}, {"response": "2"}),
        ],
        "12",
    ),
    "blocks": ([ask(1), ask(2), user([block("1"), block("2")])], "12"),
    "id": ([BOTH, tool("2", id="b"), tool("1", id="a")], "12"),
    "id of a message": ([BOTH, tool("1", id="m1"), tool("2", id="m2")], "12"),
    "id, late": ([ask(1, id="a"), user("And?"), ask(2, id="b"), tool("1", id="a")], ["1", LOST]),
    "id, twice": ([BOTH, tool("1", id="a"), tool("1", id="a")], ["1", LOST]),
    "id in a block": ([BOTH, user([block("2", id="b"), block("1", tool_call_id="a")])], "12"),
    "id in an item": ([BOTH, output("2", callId="b"), output("1", id="fco_1")], "12"),
    "agents sdk for javascript": (
        [BOTH, output({"type": "text", "text": "2"}, type="function_call_result", callId="b")],
        [LOST, "2"],
    ),
    "id in langchain": ([BOTH, {"type": "tool", "id": "b", "content": "2"}], [LOST, "2"]),
    "id of a function": ([BOTH, tool("2", role="function", name="look", id="b")], [LOST, "2"]),
    "call_id in a call": (
        [
            ask(1, call_id="a"),
            ask(2, call_id="b"),
            tool("2", tool_call_id="b"),
            tool("1", tool_call_id="a"),
        ],
        "12",
    ),
    "from the user": (
        [BOTH, user("2") | {"tool_call_id": "b"}, tool("1", role="Human", toolCallId="a")],
        "12",
    ),
    "from the user, late": ([BOTH, user("And?"), user("2") | {"tool_call_id": "b"}], [LOST, "2"]),
}


@pytest.mark.parametrize("name", PAIRINGS)
def test_each_call_gets_its_own_result(name):
    middle, expected = PAIRINGS[name]
    history = [user("Q"), *middle, assistant("Done."), user("Thanks.")]
    assert answers(assemble(history)) == list(expected)
    fold = fold_of([])
    for length, message in enumerate(history, 1):  # A warm turn builds on the last one's notes.
        fold = changed(fold, Add(message))
        assert assemble(fold).messages() == assemble(history[:length]).messages()
    for budget in range(1, len(history) + 2):
        mocks.check_context(assemble(fold, budget=budget, count_tokens=one_each))


@pytest.mark.parametrize("shape", SHAPES)
def test_a_user_message_that_names_no_call_is_the_users(shape):
    said = user("Stop.") | {"tool_call_id": "z"}
    history = [user("Q"), *calls(shape, "a"), said, *results(shape, "a"), assistant("Done.")]
    context = assemble(history)
    assert answers(context) == ["found"]
    assert context.openai("chat")["messages"][3] == user("Stop.")
    assert [repair.action for repair in context.repaired] == ["moved"]
    assert assemble(history, budget=2, count_tokens=one_each).messages()[0] == said


def test_a_result_from_the_user_is_shortened():
    history = [user("Q"), ask(1, id="a"), user("x" * 9000) | {"tool_call_id": "a"}]
    assert "left out" in assemble(history, max_tool_result=99).messages()[2]["content"]


@pytest.mark.parametrize(
    "content",
    [["A", None, "B"], [{"type": "text", "text": {"value": v, "annotations": []}} for v in "AB"]],
    ids=["strings", "assistants api"],
)
def test_text_is_not_sent_as_json(content):
    context = assemble([user(content), assistant(content)])
    for request in mocks.Providers().ask_all(context):
        sent = request.get("messages") or request["input"]
        assert [words(each["content"]).replace("|", "") for each in sent] == ["AB", "AB"]


def test_a_string_beside_a_call_is_text_and_a_tools_strings_are_data():
    (asked,) = calls("anthropic", "a")
    asked["content"].insert(0, "Wait.")
    context = assemble([user("Q"), asked, user([block(["a", "b"], tool_use_id="a")])])
    assert answers(context) == ['["a","b"]']
    assert context.openai("chat")["messages"][1]["content"] == "Wait."


def test_a_text_part_with_other_data_is_an_error():
    with pytest.raises(AssemblyError, match=r"message 0 .* without text"):
        assemble([user([{"type": "text", "text": {"words": "Q"}}])]).anthropic()


@pytest.mark.parametrize(("fields", "rest"), [({}, "is left out."), ({"text": "A"}, "says: A")])
def test_an_unknown_part_of_a_reply_leaves_a_note_for_openai(fields, rest):
    reply = assistant([{"type": "hologram", **fields}])
    context = assemble([user("Q"), reply])
    note = assistant(f"[A part of the type 'hologram' {rest}]")
    assert context.openai("chat")["messages"][1] == context.openai("responses")["input"][1] == note
    assert context.anthropic()["messages"][1] == reply


def test_a_result_as_a_part_of_no_known_shape_is_an_error():
    with pytest.raises(AssemblyError, match=r"message 3 .* 'function_call_output' part"):
        assemble([user("Q"), ask(1, id="a"), user([output("1", call_id="a")])]).openai("chat")


@pytest.mark.parametrize(
    "thought",
    [
        assistant([{"type": "thinking", "thinking": "Hm.", "signature": "s"}]),
        assistant(None) | {"reasoning_content": "Hm."},
    ],
)
def test_a_reply_of_only_thinking_leaves_no_empty_message(thought):
    context = assemble([user("Q"), thought, user("Well?")])
    assert context.openai("chat")["messages"] == [user("Q"), user("Well?")]


def test_a_legacy_call_needs_no_content():
    asked = assistant(None) | {"function_call": {"name": "look", "arguments": "{}"}}
    history = [user("Q"), asked, tool("1", role="function", name="look")]
    assert mocks.Providers().ask_all(assemble(history))[0]["messages"] == history
