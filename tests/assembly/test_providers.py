import collections.abc
import functools
import itertools
import random
import re
import types
import typing

import pytest
import typing_extensions
from anthropic.types import Message, MessageParam, TextBlockParam
from openai.types.chat import ChatCompletion, ChatCompletionMessage, ChatCompletionMessageParam
from openai.types.responses import Response, ResponseInputItemParam
from pydantic import BaseModel

from eventstore._assembly import added_messages, as_message
from eventstore._model.errors import AssemblyError, InvalidInput
from tests.assembly.folds import assemble
from tests.assembly.histories import (
    SHAPES,
    answered_in,
    asked_in,
    assert_accepted,
    assistant,
    calls,
    damage,
    generate,
    results,
    system,
    user,
)
from tests.support.transcripts import transcripts


@functools.cache
def fields_of(typed_dict):
    hints = typing_extensions.get_type_hints(typed_dict, include_extras=True)
    return hints, {key for key, hint in hints.items() if typing.get_origin(hint) is typing.Required}


def conforms(value, hint):
    """Stricter than pydantic, which ignores unknown keys and checks an Iterable lazily."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Required, typing.Annotated):
        return conforms(value, arguments[0])
    if origin in (typing.Union, types.UnionType):
        return any(conforms(value, option) for option in arguments)
    if origin is typing.Literal:
        return value in arguments
    if origin in (list, collections.abc.Iterable, collections.abc.Sequence):
        return type(value) is list and all(conforms(member, arguments[0]) for member in value)
    if typing_extensions.is_typeddict(hint):
        hints, required = fields_of(hint)
        keys_fit = type(value) is dict and required <= value.keys() <= hints.keys()
        return keys_fit and all(conforms(value[key], hints[key]) for key in value)
    return isinstance(value, origin or hint)


def check_requests(context):
    chat, items = context.openai("chat")["messages"], context.openai("responses")["input"]
    claude = context.anthropic()
    assert conforms(claude.get("system", ""), str | list[TextBlockParam])
    wanted = sum(len(asked_in(message)) for message in context.messages())
    for messages, hint in [
        (chat, ChatCompletionMessageParam),
        (items, ResponseInputItemParam),
        (claude["messages"], MessageParam),
    ]:
        assert [message for message in messages if not conforms(message, hint)] == []
        assert_accepted(messages)
        assert sum(len(asked_in(message)) for message in messages) == wanted
    turns = claude["messages"]
    ids = [id for turn in turns for id in asked_in(turn)]
    assert len(set(ids)) == len(ids)
    assert all(re.fullmatch(r"[\w-]+", id) for id in ids)
    assert all(turn["content"] and turn["role"] != "system" for turn in turns)
    for turn, following in itertools.pairwise(turns):
        assert sorted(asked_in(turn)) == sorted(answered_in(following))


def test_the_type_check_is_strict():
    assert conforms(assistant("a"), ChatCompletionMessageParam)
    assert not conforms({**assistant("a"), "annotations": []}, ChatCompletionMessageParam)
    assert not conforms(assistant([{"type": "text"}]), MessageParam)


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_every_request(shape):
    for seed in range(25):
        rng = random.Random(seed)
        history = generate(rng, shape)
        check_requests(assemble(history, instructions="Help."))
        check_requests(assemble(damage(rng, history), max_tool_result=60))
    for history in transcripts()[::5] if shape == "chat" else ():
        check_requests(assemble(history))


def test_a_history_reaches_its_own_provider_unchanged():
    for seed in range(10):
        history = generate(random.Random(seed), "chat")
        assert assemble(history).openai() == {"messages": history}
        history = [*generate(random.Random(seed), "responses"), *calls("responses", "z")]
        history += results("responses", "z")
        assert assemble(history).openai() == {"input": history}


def test_a_chat_completion_can_be_added():
    call = calls("chat", "call.1")[0]
    message = {**call, "refusal": None, "annotations": []}
    choice = {"index": 0, "finish_reason": "tool_calls", "message": message}
    reply = ChatCompletion(id="c", object="chat.completion", created=0, model="m", choices=[choice])
    context = assemble([user("q"), as_message(reply), *results("chat", "call.1")])
    assert context.openai()["messages"][1] == call
    check_requests(context)
    with pytest.raises(InvalidInput, match="no choices"):
        as_message(reply.model_copy(update={"choices": []}))


def test_a_response_can_be_added():
    text = {"type": "output_text", "text": "Let me look.", "annotations": []}
    output = [
        {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"},
        {**assistant([text]), "type": "message", "id": "msg_1", "status": "completed"},
        *calls("responses", "a"),
    ]
    reply = Response.construct(id="r", object="response", output=output)
    context = assemble([user("q"), *as_message(reply), *results("responses", "a")])
    assert context.openai()["input"][1:4] == output
    check_requests(context)


def test_an_anthropic_message_can_be_added():
    place = {"document_index": 0, "start_char_index": 0, "end_char_index": 1}
    citation = {"type": "char_location", "cited_text": "x", "document_title": None, **place}
    content = [
        {"type": "thinking", "thinking": "", "signature": "signed"},
        {"type": "redacted_thinking", "data": "sealed"},
        {"type": "text", "text": "Let me look.", "citations": [citation]},
        {"type": "tool_use", "id": "a", "name": "look", "input": {"size": None}},
    ]
    usage = {"input_tokens": 1, "output_tokens": 1}
    reply = Message(
        id="m", type="message", role="assistant", model="m", content=content, usage=usage
    )
    for stored in as_message(reply), reply.model_dump():
        context = assemble(
            [system("s"), user("q"), stored, *results("anthropic", "a")], instructions="i"
        )
        assert context.anthropic() == {
            "system": "i\n\ns",
            "messages": [user("q"), assistant(content), *results("anthropic", "a")],
        }
        check_requests(context)


def test_other_models_are_left_alone():
    class Order(BaseModel):
        type: str = "message"

    order = Order()
    assert as_message(order) is order


def test_media_crosses_providers():
    png, pdf = "data:image/png;base64,AAAA", "data:application/pdf;base64,BBBB"
    parts = [
        {"type": "image_url", "image_url": {"url": png}},
        {"type": "file", "file": {"file_data": pdf, "filename": "document.pdf"}},
    ]
    context = assemble([user(parts)])
    check_requests(context)
    for messages in context.anthropic()["messages"], context.openai("responses")["input"]:
        assert assemble(messages).openai("chat") == {"messages": [user(parts)]}
    blocks = context.anthropic()["messages"][0]["content"]
    returned = assemble([*calls("anthropic", "a"), *results("anthropic", "a", text=blocks)])
    check_requests(returned)
    assert returned.openai()["messages"][-1] == user(parts)


def test_cache_breakpoints_reach_anthropic():
    block = {"type": "text", "text": "s", "cache_control": {"type": "ephemeral"}}
    request = assemble([system([block]), user([block])]).anthropic()
    assert request == {"system": [block], "messages": [user([block])]}


def test_fragments_that_are_not_messages_become_user_messages():
    context = assemble(["hello", {"type": "order", "id": 7}, assistant(None)])
    assert context.anthropic()["messages"] == [user("hello"), user('{"type":"order","id":7}')]
    assert context.openai()["messages"] == [*context.anthropic()["messages"], assistant("")]


def test_unfinished_arguments_reach_anthropic():
    call = {"type": "function_call", "call_id": "a", "name": "look", "arguments": '{"si'}
    assert assemble([call]).anthropic()["messages"][0]["content"][0]["input"] == {"input": '{"si'}


@pytest.mark.parametrize(
    "call",
    [
        {"type": "computer_call", "id": "1", "pending_safety_checks": [], "status": "completed"},
        {"type": "shell_call", "action": {"commands": ["ls"]}},
        {
            "type": "apply_patch_call",
            "status": "completed",
            "operation": {"type": "delete_file", "path": "a"},
        },
    ],
)
def test_built_in_calls_are_closed_for_their_own_api_only(call):
    context = assemble([{**call, "call_id": "a"}])
    _, closing = context.openai()["input"]
    assert conforms(closing, ResponseInputItemParam)
    with pytest.raises(AssemblyError, match="only the OpenAI Responses API"):
        context.anthropic()


@pytest.mark.parametrize("shape", SHAPES)
def test_the_new_tail_of_each_form(shape):
    context = assemble([user("q"), *calls(shape, "a"), user("q")], instructions="i")
    new = [user("q"), assistant("a")]
    forms = [context.messages(), context.anthropic()["messages"]]
    forms += [context.openai("chat")["messages"], context.openai("responses")["input"]]
    for form in forms:
        assert added_messages(form + new, context) == new
        assert added_messages(form, context) == []
        with pytest.raises(InvalidInput, match="too short"):
            added_messages(form[:-1], context)
        with pytest.raises(InvalidInput, match="message 1 differs"):
            added_messages([form[0], user("other"), *form[2:], *new], context)


def test_the_prefix_may_hold_sdk_objects():
    context = assemble([user("q"), assistant("a")])
    messages = [user("q"), ChatCompletionMessage(**assistant("a")), user("next")]
    assert added_messages(messages, context) == [user("next")]
