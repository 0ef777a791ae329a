"""Chunks and stored histories in the forms of the AI SDK."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eventstore import Chunk, Fragment, InvalidInput
from eventstore.adapters.ai_sdk import sse, ui_messages
from tests.adapters.ui_client import events_of, shown

STEP = {"type": "step-start"}
CALL = {"id": "c1", "name": "refund", "arguments": '{"order": 7}'}
RESULT = {"id": "c1", "name": "refund", "result": {"paid": 900}}
CALLED = {"type": "tool-refund", "toolCallId": "c1", "input": {"order": 7}}
PAID = CALLED | {"state": "output-available", "output": {"paid": 900}}
ASKING = CALLED | {"state": "approval-requested", "approval": {"id": "c1"}}


def text(words):
    return {"type": "text", "text": words}


def numbered(*chunks, end="done"):
    return [Chunk(n, *chunk) for n, chunk in enumerate([*chunks, ("end", end)], 1)]


def body(*chunks, end="done", **options):
    return "".join(sse(numbered(*chunks, end=end), **options))


def fragments(*contents):
    return [Fragment(f"f{n}", n, content) for n, content in enumerate(contents, 1)]


def test_each_kind_of_chunk_becomes_a_part():
    said = "\n\ndata: [DONE]\n\n\u2028\ud800"
    typed = {"type": "data-weather", "data": 1}
    chunks = [("reasoning", "Hm"), ("text", "On "), ("data", [1]), ("text", said), ("data", typed)]
    chunks += [("tool_call", CALL), ("tool_result", RESULT), ("of a later version", 1)]
    chunks += [("tool_call", CALL), ("approval", CALL)]
    assert shown(body(*chunks).encode().decode()) == [
        *(STEP, {"type": "reasoning", "text": "Hm"}, text("On " + said)),
        *({"type": "data-chunk", "data": [1]}, typed, PAID, STEP, ASKING),
    ]


@pytest.mark.parametrize(
    ("status", "last"),
    [
        ("done", {"type": "finish"}),
        ("failed", {"type": "error", "errorText": "The reply failed."}),
        ("cancelled", {"type": "finish", "finishReason": "interrupted"}),
        ("interrupted", {"type": "finish", "finishReason": "interrupted"}),
    ],
)
async def test_both_kinds_of_watcher_end_with_the_runs_status(status, last):
    async def watch():
        for chunk in numbered(("text", "So far"), end=status):
            yield chunk

    sent = "".join([lines async for lines in sse(watch(), message_id="m")])
    assert sent == body(("text", "So far"), end=status, message_id="m")
    first, *_, final = events_of(sent)
    assert (first, final) == ({"type": "start", "messageId": "m"}, last)
    assert shown(sent) == [STEP, text("So far")]


async def test_a_client_that_leaves_ends_its_watcher():
    async def watch():
        try:
            yield Chunk(1, "text", "So far")
        finally:
            ended.append(True)

    ended = []
    lines = sse(watcher := watch())
    await anext(lines), await anext(lines), await lines.aclose()
    assert ended, watcher


@given(st.lists(st.sampled_from(["text", "reasoning", "tool", "save", "crash"]), max_size=14))
def test_a_client_ends_with_what_no_restart_made_void(actions):
    sent, valid, saved = [], [], (0, 0)
    for n, action in enumerate(actions):
        new = [(action, f"{n} ")] if action in ("text", "reasoning") else []
        if action == "tool":
            new = [("tool_call", CALL | {"id": f"c{n}"}), ("tool_result", RESULT | {"id": f"c{n}"})]
            if actions[n + 1 : n + 2] == ["crash"]:
                new.pop()
        sent, valid = sent + new, valid + new
        if action == "save" or len(new) == 2:
            saved = len(sent), len(valid)
        if action == "crash":
            sent, valid = [*sent, ("restart", saved[0])], valid[: saved[1]]
    seen, expected = ([p for p in shown(body(*each)) if p != STEP] for each in (sent, valid))
    assert seen == expected


def test_an_approved_call_goes_on_in_the_message_that_asked_even_after_a_crash():
    before, after = [STEP, text("May I?")], [PAID, STEP, text("Done.")]
    chunks = [("tool_call", CALL), ("restart", 0), ("tool_call", CALL), ("tool_result", RESULT)]
    chunks += [("text", "Do"), ("restart", 4), ("text", "Done.")]
    assert shown(body(*chunks), [*before, ASKING]) == before + after
    for stored in [ASKING], after:  # A client that reconnects begins with nothing.
        history = [{"id": "m", "parts": before + stored}]
        assert shown(body(*chunks, message_id="m", history=history)) == before + after
        assert shown(body(message_id="m", history=history)) == before + stored


def test_a_call_whose_tool_speaks_is_shown_once_after_a_crash():
    attempt = [("tool_call", CALL), ("text", "Paying.")]
    sent = body(*attempt, ("restart", 0), *attempt, ("tool_result", RESULT))
    assert shown(sent) == [PAID, STEP, text("Paying.")]


def test_a_restart_that_reaches_behind_a_step_repeats_no_call():
    tool = [("tool_call", CALL), ("tool_result", RESULT)]
    sent = body(("text", "Wait."), *tool, ("text", "Done."), ("restart", 0), *tool, ("text", "Ok."))
    assert [part for part in shown(sent) if part != STEP] == [text("Wait."), PAID, text("Ok.")]


ARGUMENTS, OUTPUT = CALL["arguments"], json.dumps(RESULT["result"])
SHAPES = {
    "chat": [
        {"role": "user", "content": "Refund"},
        {
            "role": "assistant",
            "content": "On it.",
            "reasoning_content": "Hm",
            "tool_calls": [{"id": "c1", "function": {"name": "refund", "arguments": ARGUMENTS}}],
        },
        {"role": "tool", "tool_call_id": "c1", "content": OUTPUT},
        {"role": "assistant", "content": "Done."},
    ],
    "responses": [
        {"role": "user", "content": [{"type": "input_text", "text": "Refund"}]},
        {"type": "reasoning", "id": "rs", "summary": [{"type": "summary_text", "text": "Hm"}]},
        {"role": "assistant", "content": [{"type": "output_text", "text": "On it."}]},
        {"type": "function_call", "call_id": "c1", "name": "refund", "arguments": ARGUMENTS},
        {"type": "function_call_output", "call_id": "c1", "output": OUTPUT},
        {"role": "assistant", "content": "Done."},
    ],
    "anthropic": [
        {"role": "user", "content": "Refund"},
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "Hm", "signature": "s"},
                text("On it."),
                {"type": "tool_use", "id": "c1", "name": "refund", "input": {"order": 7}},
            ],
        },
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "c1", "content": OUTPUT}],
        },
        {"role": "assistant", "content": [text("Done.")]},
    ],
    "gemini": [
        {"role": "user", "parts": [{"text": "Refund"}]},
        {
            "role": "model",
            "parts": [
                {"text": "Hm", "thought": True},
                {"text": "On it."},
                {"functionCall": {"id": "c1", "name": "refund", "args": {"order": 7}}},
            ],
        },
        {
            "role": "user",
            "parts": [
                {"functionResponse": {"id": "c1", "name": "refund", "response": {"paid": 900}}}
            ],
        },
        {"role": "model", "parts": [{"text": "Done."}]},
    ],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_history_in_any_shape_equals_what_was_streamed(shape):
    chunks = [("reasoning", "Hm"), ("text", "On it."), ("tool_call", CALL), ("tool_result", RESULT)]
    streamed = shown(body(*chunks, ("text", "Done.")))
    assert streamed[-3:] == [PAID, STEP, text("Done.")]
    assert ui_messages(fragments(*SHAPES[shape]), pending=["c1"]) == [
        {"id": "f1", "role": "user", "parts": [text("Refund")]},
        {"id": "f1/reply", "role": "assistant", "parts": streamed},
    ]


def test_calls_without_results_and_results_without_calls():
    question, call, result, reply = stored = fragments(*map(dict, SHAPES["chat"]))
    assert ui_messages([question, call], pending=["c1"])[1]["parts"][-1] == ASKING
    assert ui_messages([question, call])[1]["parts"][-1] == CALLED | {"state": "input-available"}
    page = {"id": reply.id, "role": "assistant", "parts": [STEP, text("Done.")]}
    assert ui_messages([result, reply]) == [page]
    result.content.update(is_error=True, content="No.")
    failed = CALLED | {"state": "output-error", "errorText": "No."}
    assert ui_messages(stored)[1]["parts"][-3] == failed


def test_files_ui_messages_and_unknown_shapes():
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    own = {"id": "m", "role": "user", "parts": [text("Hi"), {"type": "data-x", "data": 1}]}
    odd = {"role": "narrator", "content": "Hm"}
    first, second, third = ui_messages(fragments({"role": "user", "content": [image]}, own, odd))
    file = {"type": "file", "mediaType": "image/png", "url": image["image_url"]["url"]}
    assert (first["parts"], second) == ([file], own)
    assert json.loads(third["parts"][-1]["text"]) == odd
    with pytest.raises(InvalidInput, match="fragments"):
        ui_messages([own])
