"""The tokens that a whole reply reports, in each provider's words."""

import pytest
from anthropic.types.beta import BetaMessage
from google.genai.types import GenerateContentResponse
from openai.types.chat import ChatCompletion
from openai.types.responses import Response

from eventstore import InvalidInput, Usage

SAID = {"role": "assistant", "content": "Hi"}
CHAT = {
    "object": "chat.completion",
    "choices": [{"message": SAID, "finish_reason": "stop"}],
    "usage": {
        "prompt_tokens": 100,
        "completion_tokens": 20,
        "prompt_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 30},
        "completion_tokens_details": {"reasoning_tokens": 15},
    },
}
RESPONSES = {
    "object": "response",
    "output": [{"type": "message", "role": "assistant", "content": []}],
    "usage": {
        "input_tokens": 100,
        "output_tokens": 20,
        "input_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 30},
        "output_tokens_details": {"reasoning_tokens": 15},
    },
}
CLAUDE = {"type": "message", "role": "assistant", "content": [], "stop_reason": "end_turn"}
CACHED = {"cache_read_input_tokens": 60, "cache_creation_input_tokens": 30}
THOUGHT = {"output_tokens_details": {"thinking_tokens": 15}}
ANTHROPIC = CLAUDE | {"usage": {"input_tokens": 10, "output_tokens": 20, **CACHED, **THOUGHT}}
COMPACTED = CLAUDE | {
    "usage": {
        "input_tokens": 3,
        "output_tokens": 16,
        **THOUGHT,
        "iterations": [
            {"type": "compaction", "input_tokens": 7, "output_tokens": 4, **CACHED},
            {"type": "message", "input_tokens": 3, "output_tokens": 16},
        ],
    }
}
GEMINI = {
    "candidates": [
        {"content": {"role": "model", "parts": [{"text": "Hi"}]}, "finishReason": "STOP"}
    ],
    "modelVersion": "gemini-x",
    "usageMetadata": {
        "promptTokenCount": 90,
        "toolUsePromptTokenCount": 10,
        "cachedContentTokenCount": 60,
        "candidatesTokenCount": 5,
        "thoughtsTokenCount": 15,
    },
}


@pytest.mark.parametrize(
    ("reply", "sdk"),
    [
        (CHAT, ChatCompletion),
        (RESPONSES, Response),
        (ANTHROPIC, BetaMessage),
        (COMPACTED, BetaMessage),
    ],
)
def test_cached_and_reasoning_tokens_are_told_apart(store, reply, sdk):
    with store.turn("chat") as turn:
        turn.add(reply)
        turn.add(sdk.construct(**reply))
    assert store.turns("chat")[0].usage == Usage(200, 40, 120, 60, 30)


def test_a_gemini_response_gives_its_message_and_usage(store):
    whole = GenerateContentResponse.model_validate(GEMINI)
    with store.turn("chat") as turn:
        for reply in GEMINI, whole, whole.model_dump(mode="json"):
            turn.add(reply)
        assert turn.assemble().openai()["messages"] == [SAID] * 3
    assert store.turns("chat")[0].usage == Usage(300, 60, 180, 0, 45)
    assert [total.model for total in store.usage(by="model")] == ["gemini-x"]


def test_a_blocked_gemini_response_is_refused_and_other_candidates_are_data(store):
    shortlist = {"candidates": [{"name": "A", "content": "A long CV"}]}
    with store.turn("chat") as turn:
        with pytest.raises(InvalidInput, match="SAFETY"):
            turn.add({"promptFeedback": {"blockReason": "SAFETY"}})
        turn.add(shortlist)
        assert turn.state.messages() == [shortlist]
