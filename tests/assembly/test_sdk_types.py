"""Every item, block and part that the installed SDKs define has a known fate in each API.

A type that an SDK adds fails here, until `FATES` says what should become of it. A fate has a letter
for Chat Completions, Responses and Anthropic:

    =  sent as it is        c  converted        n  a note says that it is left out
    -  left out             !  an AssemblyError, since nothing could stand in for it
"""

import base64
import json
import typing

import pytest
from anthropic.types import ContentBlock, ContentBlockParam
from anthropic.types.beta import BetaContentBlock, BetaContentBlockParam
from anthropic.types.beta.beta_tool_result_block_param import Content as ResultContent
from google.genai.types import Part
from langchain_core.messages.content import ContentBlock as LangChainBlock
from openai.types.chat import ChatCompletionContentPartParam
from openai.types.responses import ResponseInputItemParam, ResponseOutputItem
from openai.types.responses.response_user_input_content_param import ResponseUserInputContentParam

from eventstore import AssemblyError
from tests.assembly import mocks
from tests.assembly.folds import assemble
from tests.assembly.histories import assistant, calls, system, user

WORD = "zebra"  # Each sample says this, or has it in an id.
PNG = base64.b64encode(b"\x89PNG\r\n\x1a\n" + WORD.encode()).decode()
PDF = base64.b64encode(b"%PDF-1.7 " + WORD.encode()).decode()
SAID = {"type": "text", "text": "Said."}


def types_in(*unions):
    """The values of `type` among the members of some unions."""

    def members(annotation):
        if typing.get_origin(annotation) is typing.Annotated:
            return members(typing.get_args(annotation)[0])
        inner = typing.get_args(annotation)
        return [each for argument in inner for each in members(argument)] if inner else [annotation]

    found = set()
    for member in (member for union in unions for member in members(union)):
        fields = getattr(member, "model_fields", None)
        kind = fields["type"].annotation if fields else typing.get_type_hints(member)["type"]
        found.update(value for value in members(kind) if isinstance(value, str))
    return found


def named(fate, *kinds, **fields):
    return dict.fromkeys(kinds, (fate, fields))


CALL = {"id": f"fc_{WORD}", "call_id": WORD, "name": "look", "arguments": "{}", "input": "x"}
ITEMS = {
    **named("c=c", "message", role="user", content=[{"type": "input_text", "text": WORD}]),
    **named("c=c", "function_call", **CALL),
    **named("c=c", "custom_tool_call", call_id=WORD, name="look", input="x"),
    **named("c=c", "function_call_output", "custom_tool_call_output", call_id=WORD, output=WORD),
    **named("-=-", "additional_tools", role="developer", tools=[{"name": WORD}]),
    **named("-=-", "tool_search_call", arguments={"query": WORD}),
    **named("-=-", "tool_search_output", tools=[{"name": WORD}]),
    **named("-=-", "reasoning", "compaction", "compaction_trigger", "item_reference", id=WORD),
    **named("-=-", "configuration_update", "current_time_reminder", "reasoning_deadline", id=WORD),
    **named("-=-", "mcp_list_tools", "mcp_approval_request", "mcp_approval_response", id=WORD),
    **named("-=-", "mcp_call", "web_search_call", "file_search_call", id=WORD),
    **named("-=-", "code_interpreter_call", "image_generation_call", id=WORD),
    **{
        kind + end: (fate, {"id": WORD + end, "call_id": WORD})
        for fate, kinds in {
            "-=-": ("clock_call", "program", "video_metadata_call", "video_read_call"),
            "!=!": ("apply_patch_call", "computer_call", "local_shell_call", "shell_call"),
        }.items()
        for kind in kinds
        for end in ("", "_output")
    },
}
INPUT_PARTS = {
    **named("c=c", "input_text", text=WORD),
    **named("c=c", "input_image", image_url=f"data:image/png;base64,{PNG}", detail="low"),
    **named("c=c", "input_file", file_data=f"data:application/pdf;base64,{PDF}", filename="a.pdf"),
    **named("n=n", "input_audio", audio_url=f"data:audio/wav;base64,{WORD}"),
    **named("n=n", "input_video_reference", execution="server", file_id=WORD),
}
CHAT_PARTS = {
    **named("=c=", "text", text=WORD),
    **named("=cc", "image_url", image_url={"url": f"data:image/png;base64,{PNG}"}),
    **named("=nn", "input_audio", input_audio={"data": WORD, "format": "wav"}),
    **named(
        "=cc", "file", file={"file_data": f"data:application/pdf;base64,{PDF}", "filename": "a"}
    ),
}
SERVER_TOOLS = (
    *("web_search", "web_fetch", "advisor", "tool_search", "mcp", "code_execution"),
    *("bash_code_execution", "text_editor_code_execution"),
)
BLOCKS = {
    **named("cc=", "text", text=WORD),
    **named("cc=", "image", source={"type": "base64", "media_type": "image/png", "data": PNG}),
    **named(
        "cc=", "document", source={"type": "base64", "media_type": "application/pdf", "data": PDF}
    ),
    **named("cc=", "search_result", "tool_reference", "browser_state", title=WORD),
    **named("cc=", "tool_use", id=WORD, name="look", input={}),
    **named("cc=", "tool_result", tool_use_id=WORD, content=WORD),
    **named("--=", "thinking", thinking="Hm.", signature=WORD),
    **named("--=", "redacted_thinking", data=WORD),
    **named("--=", "server_tool_use", "mcp_tool_use", id=WORD, name="look", input={}),
    **named("--=", *(f"{tool}_tool_result" for tool in SERVER_TOOLS), tool_use_id=WORD, content=[]),
    **named("--=", "compaction", "container_upload", "fallback", "mcp_tool_listing", content=WORD),
    **named("--=", "tool_addition", "tool_removal", tool={"name": WORD}),
}
LANGCHAIN = {
    **named("cc=", "text", text=WORD),
    **named("ccc", "text-plain", text=WORD),
    **named("ccc", "refusal", refusal=WORD),
    **named("ccc", "non_standard", value={"type": "text", "text": WORD}),
    **named("ccc", "image", base64=PNG, mime_type="image/png"),
    **named("ccc", "file", base64=PDF, mime_type="application/pdf"),
    **named("cnn", "audio", base64=f"{WORD}AAA", mime_type="audio/wav"),
    **named("nnn", "video", base64="AAAA", mime_type="video/mp4"),
    **named("ccc", "tool_call", "server_tool_call", id=WORD, name="look", args={}),
    **named("ccc", "server_tool_result", tool_call_id=WORD, status="success", output=WORD),
    **named("---", "reasoning", reasoning=WORD),
    **named("---", "invalid_tool_call", "tool_call_chunk", "server_tool_call_chunk", id=WORD),
}
GEMINI = {
    "text": ("ccc", WORD),
    "inline_data": ("ccc", {"data": PNG, "mime_type": "image/png"}),
    "file_data": ("ccc", {"file_uri": f"gs://{WORD}", "mime_type": "video/mp4"}),
    "function_call": ("ccc", {"id": WORD, "name": "look", "args": {}}),
    "function_response": ("ccc", {"id": WORD, "name": "look", "response": {"said": WORD}}),
    "executable_code": ("ccc", {"language": "PYTHON", "code": WORD}),
    "code_execution_result": ("ccc", {"outcome": "OUTCOME_OK", "output": WORD}),
    "audio_transcription": ("ccc", {"text": WORD}),
    **dict.fromkeys(("tool_call", "tool_response"), ("---", {"id": WORD})),
    **dict.fromkeys(("thought", "thought_signature"), ("---", WORD)),
    **dict.fromkeys(("media_resolution", "media_processing"), ("---", {"level": WORD})),
    **{
        f"{of}_metadata": ("---", {"about": WORD})
        for of in ("part", "video", "speech", "document", "spreadsheet", "audio", "image")
    },
}


def as_item(item):
    kind = item["type"]
    call = kind.removesuffix("_output")
    before = [{"type": call, **ITEMS[call][1]}] if call != kind and call in ITEMS else []
    return [*before, item]


def as_block(block, wrap=assistant):
    kind = block["type"]
    call = {"type": "server_tool_use", "id": WORD, "name": "look", "input": {}}
    if kind in ("tool_addition", "tool_removal"):
        return [system([block])]
    if kind in ("image", "document", "search_result"):
        return [user([block])]
    if kind == "tool_result":
        return [*calls("anthropic", WORD), user([block])]
    if kind in ("tool_reference", "browser_state"):
        result = {"type": "tool_result", "tool_use_id": "a", "content": [block]}
        return [*calls("anthropic", "a"), user([result])]
    if kind in ("server_tool_use", "mcp_tool_use"):
        return [wrap([block, {"type": "mcp_tool_result", "tool_use_id": WORD}, SAID])]
    return [wrap([call, block, SAID] if kind.endswith("_tool_result") else [block, SAID])]


def ai(content):
    return {"type": "ai", "content": content}


def as_langchain(block):
    if block["type"] in ("image", "file", "audio", "video"):
        return [{"type": "human", "content": [block]}]
    call = {"type": "server_tool_call", "id": WORD, "name": "look", "args": {}}
    return [ai([call] * (block["type"] == "server_tool_result") + [block, SAID])]


def as_gemini(part):
    if "function_response" in part:
        return [*calls("chat", WORD), {"role": "user", "parts": [part]}]
    role = "user" if part.keys() & {"inline_data", "file_data"} else "model"
    return [{"role": role, "parts": [part, {"text": "Said."}]}]


def typed(table, place):
    return {
        kind: (fate, sample := {"type": kind, **fields}, place(sample))
        for kind, (fate, fields) in table.items()
    }


IN_A_REPLY = {kind: entry for kind, entry in BLOCKS.items() if kind in types_in(BetaContentBlock)}
FATES = {
    "item": typed(ITEMS, as_item),
    "input part": typed(INPUT_PARTS, lambda part: [user([part])]),
    "chat part": typed(CHAT_PARTS, lambda part: [user([part])]),
    "block": typed(BLOCKS, as_block),
    "LangChain": typed(LANGCHAIN, as_langchain),
    "block in LangChain": typed(IN_A_REPLY, lambda block: as_block(block, ai)),
    "Gemini": {
        name: (fate, {name: value}, as_gemini({name: value}))
        for name, (fate, value) in GEMINI.items()
    },
}
DEFINED = {
    "item": types_in(ResponseInputItemParam, ResponseOutputItem),
    "input part": types_in(ResponseUserInputContentParam),
    "chat part": types_in(ChatCompletionContentPartParam),
    "block": types_in(
        ContentBlock, ContentBlockParam, BetaContentBlock, BetaContentBlockParam, ResultContent
    ),
    "LangChain": types_in(LangChainBlock),
    "Gemini": set(Part.model_fields),
}
FORMS = (
    (lambda context: context.openai("chat"), mocks.check_chat),
    (lambda context: context.openai("responses"), mocks.check_responses),
    (lambda context: context.anthropic(), mocks.check_messages),
)


def fate_in(form, check, context, sample):
    try:
        body = form(context)
    except AssemblyError:
        return "!"
    check(body)
    text = json.dumps(body, sort_keys=True)
    if json.dumps(sample, sort_keys=True) in text:
        return "="
    assert json.dumps(json.dumps(sample, separators=(",", ":"))) not in text or "title" in sample
    if "is left out" in text:
        return "n"
    return "c" if any(trace in text for trace in (WORD, PNG, PDF)) else "-"


@pytest.mark.parametrize("family", DEFINED)
def test_every_type_has_a_fate(family):
    assert DEFINED[family] - FATES[family].keys() == set()


@pytest.mark.parametrize("family", FATES)
def test_each_type_meets_its_fate(family):
    met = {}
    for kind, (_, sample, messages) in FATES[family].items():
        context = assemble([user("Before."), *messages, assistant("Between."), user("After.")])
        met[kind] = "".join(fate_in(*form, context, sample) for form in FORMS)
    assert met == {kind: fate for kind, (fate, *_) in FATES[family].items()}


def test_a_responses_item_in_a_langchain_message_fails_no_request():
    for kind in types_in(ResponseOutputItem) - {"message"}:
        block = {"type": kind, **ITEMS[kind][1]}
        mocks.check_context(assemble([user("Before."), ai([block, SAID]), user("After.")]))
