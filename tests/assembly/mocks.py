"""Strict mocks of the three APIs, behind the real SDK clients. They share no code with the library.

Each enforces rules that the SDKs' types do not express, and answers 400 if one is broken.
"""

import base64
import copy
import hashlib
import itertools
import json
import re

import anthropic
import httpx2
import openai

THINKING = ("thinking", "redacted_thinking")
TOOL_CHANGES = ("tool_addition", "tool_removal")
IMAGE_STARTS = {"png": b"\x89PNG", "jpeg": b"\xff\xd8\xff", "gif": b"GIF8", "webp": b"RIFF"}


class Refused(Exception):
    pass


def require(condition, rule):
    if not condition:
        raise Refused(rule)


def blocks_of(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def marks_in(value):
    if isinstance(value, list):
        return [mark for member in value for mark in marks_in(member)]
    if not isinstance(value, dict):
        return []
    own = [value["cache_control"]] if value.get("cache_control") else []
    return marks_in(value.get("content")) + own


def check_marks(body):
    marks = marks_in([body.get("tools"), body.get("system"), body["messages"]])
    marks += [body["cache_control"]] if "cache_control" in body else []
    require(len(marks) <= 4, "more than four cache marks")
    hours = [mark.get("ttl") == "1h" for mark in marks]
    require(hours == sorted(hours, reverse=True), "a long cache mark follows a short one")


def check_image(media_type, data):
    start = IMAGE_STARTS.get(media_type.removeprefix("image/"))
    require(start and base64.b64decode(data[:16]).startswith(start), f"no {media_type}")


def check_image_url(url):
    if match := re.match(r"data:(.*?);base64,(.*)", url):
        check_image(*match.groups())


def nested(value):
    """Every object within a request."""
    if isinstance(value, dict):
        yield value
    for member in value.values() if isinstance(value, dict) else value:
        if isinstance(member, dict | list):
            yield from nested(member)


def check_size(body, most_bytes, most_images):
    kinds = [each.get("type") for each in nested(body)]
    images = sum(map(kinds.count, ("image", "image_url", "input_image")))
    require(images <= most_images, "too many images")
    require(len(json.dumps(body)) <= most_bytes, "the request is too large")


def check_arguments(text):
    try:
        require(isinstance(json.loads(text, parse_constant=int), dict), "arguments are no object")
    except (TypeError, ValueError):
        raise Refused("arguments are no JSON text") from None


def check_chat(body):
    check_marks(body)
    check_size(body, 50_000_000, 500)
    talk = list(itertools.dropwhile(lambda m: m["role"] == "system", body["messages"]))
    require(talk and talk[0]["role"] == "user", "the first message is not the user's")
    waiting = []
    for message in talk:
        role = message["role"]
        if role == "tool":
            require(message["tool_call_id"] in waiting, "a result has no call")
            waiting.remove(message["tool_call_id"])
        else:
            require(not waiting, "a call has no result")
        require(re.fullmatch(r"[^\s<|\\/>]+", message.get("name", "a")), "a speaker's name")
        require(not message.keys() & {"clear_at", "output_config"}, "a field of Anthropic's")
        require(message.get("tool_calls") != [], "tool_calls is empty")
        may_be_null = role == "function" or message.keys() & {"tool_calls", "function_call"}
        require(message["content"] is not None or may_be_null, "content is null")
        require(message["content"] != [], "content is an empty list")
        for call in message.get("tool_calls", ()):
            require(0 < len(call["id"]) <= 40, "a call id's length")
            require(re.fullmatch(r"[\w-]+", call[call["type"]]["name"]), "a tool's name")
            if call["type"] == "function":
                check_arguments(call["function"]["arguments"])
            waiting.append(call["id"])
        for part in blocks_of(message["content"]):
            kinds = ("text", "image_url", "file", "input_audio") if role == "user" else ("text",)
            require(part["type"] in kinds, f"a {part['type']} part from the {role}")
            if part["type"] == "image_url":
                check_image_url(part["image_url"]["url"])
            elif part["type"] == "input_audio":
                require("input_audio" in part, "audio without data")
            elif part["type"] == "file" and "file_id" not in part["file"]:
                require(part["file"]["file_data"].startswith("data:application/pdf"), "no PDF")
                require(part["file"].get("filename"), "a file has no name")
    require(not waiting, "a call has no result")


def check_responses(body):
    check_size(body, 50_000_000, 500)
    items, waiting, may_stay_open = body["input"], [], set()
    ids = [item["id"] for item in items if "id" in item]
    require(len(set(ids)) == len(ids), "an item's id repeats")
    require("__fake_id__" not in ids and all(len(id) <= 64 for id in ids), "an item's id")
    require(not marks_in(items), "cache_control is unknown")
    for item, following in itertools.zip_longest(items, items[1:], fillvalue={}):
        kind = item.get("type", "message")
        require("provider_data" not in item, "provider_data is unknown")
        if kind == "function_call":
            require(0 < len(item["call_id"]) <= 64, "a call id's length")
            require(item.get("id", "fc").startswith("fc"), "a call's item id")
            check_arguments(item["arguments"])
            waiting.append(item["call_id"])
            if item.get("async"):
                may_stay_open.add(item["call_id"])
        elif kind == "function_call_output":
            require(item["call_id"] in waiting, "a result has no call")
            require(isinstance(item["output"], str | list), "an output is no text")
            waiting.remove(item["call_id"])
        elif item.get("execution") == "client":
            (waiting.append if kind.endswith("_call") else waiting.remove)(item["call_id"])
        elif kind == "reasoning":
            leads_to = following.get("role") or following.get("type")
            require(leads_to in ("assistant", "reasoning", "function_call"), "lone reasoning")
            require(body.get("store", True) or item.get("encrypted_content"), "it is not stored")
        elif kind == "message" and not isinstance(item["content"], str):
            own = ("output_text", "refusal")
            if item["role"] != "assistant":
                own = ("input_text", "input_image", "input_file", "input_video_reference")
                own += ("input_audio",) * all("input_audio" not in p for p in item["content"])
            require(all(part["type"] in own for part in item["content"]), "a part's type")
            for part in item["content"]:
                check_image_url(part.get("image_url", ""))
    require(set(waiting) <= may_stay_open, "a call has no result")


def _unmarked(value):
    if isinstance(value, list):
        return [_unmarked(member) for member in value]
    if isinstance(value, dict):
        return {key: _unmarked(each) for key, each in value.items() if key != "cache_control"}
    return value


def signature(body, before):
    """What Claude binds a thinking block to: the tools, the system prompt, and earlier messages."""
    earlier = [(m["role"], blocks_of(m["content"])) for m in body["messages"][:before]]
    prefix = [body.get("tools"), blocks_of(body.get("system")), [list(m) for m in earlier]]
    return hashlib.sha256(json.dumps(_unmarked(prefix), sort_keys=True).encode()).hexdigest()


def _check_block(block, role):
    kind, source = block["type"], block.get("source", {})
    require(kind != "text" or block["text"].strip(), "blank text")
    foreign = kind in ("image_url", "file", "stored_file") or kind.startswith("input_")
    require(not foreign, f"a {kind} block")
    require(kind not in TOOL_CHANGES or role == "system", f"a {kind} block in the wrong place")
    require(not source or role == "user", f"media from the {role}")
    if kind == "image" and source["type"] == "base64":
        check_image(source["media_type"], source["data"])
        require(len(source["data"]) <= 10_000_000, "an image is too large")
    elif kind == "document" and source["type"] == "base64":
        require(source["media_type"] == "application/pdf", "a document is no PDF")
    elif kind == "tool_result":
        require(not {"status", "is_error"} <= block.keys(), "status beside is_error")
        require(block.get("content") or not block.get("is_error"), "an error without content")
        for inner in block["content"] if isinstance(block.get("content"), list) else ():
            require("cache_control" not in inner, "a cache mark within a result")
            _check_block(inner, role)
    elif kind in THINKING:
        require("cache_control" not in block, "a cache mark on thinking")


def _check_pixels(body):
    images = [
        each["source"].get("data", "") for each in nested(body) if each.get("type") == "image"
    ]
    for header in (base64.b64decode(data[:32]) for data in images):
        if header[12:16] == b"IHDR":
            side = max(int.from_bytes(header[16:20]), int.from_bytes(header[20:24]))
            require(side <= (2_000 if len(images) > 20 else 8_000), "an image has too many pixels")


def _check_system_message(messages, index):
    message = messages[index]
    require(message["content"] or message.get("output_config"), "an empty system message")
    require(not (message.get("clear_at") and marks_in(message)), "a mark on a passing message")
    if message["content"]:
        before = [m["role"] for m in messages[:index] if m["role"] != "system"]
        after = [m["role"] for m in messages[index:] if m["role"] != "system"]
        require(before[-1:] == ["user"] and after[:1] != ["user"], "a system message's place")


def _check_calls_by_code_and_toolsets(messages):
    blocks = [block for message in messages for block in blocks_of(message["content"])]
    calls = {block["id"]: block for block in blocks if block["type"] == "tool_use"}
    for block in blocks:
        if block["type"] in ("tool_use", "tool_result"):
            call = calls.get(block.get("tool_use_id", block.get("id")), {})
            require(block.get("toolset_name") == call.get("toolset_name"), "another toolset")
            by_code = call.get("caller", {}).get("type", "").startswith("code_execution")
            require(not (by_code and "cache_control" in block), "a mark on what code called")


def check_messages(body, bound=False):
    """With `bound`, thinking must have the signature of what precedes it."""
    check_marks(body)
    messages = body["messages"]
    check_size(body, 32_000_000, 100)
    _check_pixels(body)
    talk = [message for message in messages if message["role"] != "system"]
    everything = [block for message in talk for block in blocks_of(message["content"])]
    signed = [b for b in everything if b["type"] == "compaction" and b.get("signature")]
    require(signed in ([], everything[:1]), "a signed compaction block is not first")
    require(signed or (talk and talk[0]["role"] == "user"), "the first message is not the user's")
    seen, waiting, running, serving = set(), set(), set(), set()
    for block in blocks_of(body.get("system")):
        _check_block(block, "prompt")
    for index, message in enumerate(messages):
        role, blocks = message["role"], blocks_of(message["content"])
        kinds = [block["type"] for block in blocks]
        if role == "system":
            _check_system_message(messages, index)
        else:
            require(role in ("user", "assistant") and blocks, "an empty message, or another role")
        count = kinds.count("tool_result")
        require(kinds[:count] == ["tool_result"] * count, "results do not come first")
        for block in blocks[:count]:
            call = block["tool_use_id"]
            require(call in waiting | running, "a result has no call")
            waiting.discard(call)
            (running.add if block.get("status") == "running" else running.discard)(call)
        require(not waiting, "a call has no result")
        require(role == "assistant" or count == len(kinds) or not serving, "a server tool is open")
        for block, kind in zip(blocks, kinds, strict=True):
            _check_block(block, role)
            if kind == "tool_use":
                require(re.fullmatch(r"[\w-]+", block["id"]), "a call id's characters")
                require(block["id"] not in seen, "a call id repeats")
                seen.add(block["id"])
                waiting.add(block["id"])
            elif kind in ("server_tool_use", "mcp_tool_use"):
                serving.add(block["id"])
            elif kind.endswith("_tool_result"):
                require(block["tool_use_id"] in serving, "a server tool's result has no call")
                serving.remove(block["tool_use_id"])
            elif kind == "thinking" and bound:
                require(block["signature"] == signature(body, index), "bound to another prefix")
    require(not waiting, "a call has no result")
    _check_calls_by_code_and_toolsets(messages)
    if role == "assistant" and kinds[-1] == "text":
        require(blocks[-1]["text"] == blocks[-1]["text"].rstrip(), "it ends in white space")


def check_context(context):
    """Check all three requests, without the cost of the clients."""
    check_chat(context.openai("chat"))
    check_responses(context.openai("responses"))
    check_messages(context.anthropic())
    check_messages(context.anthropic(cache=True))


class Providers:
    """The real clients, on a transport that plays the APIs. The model calls a tool if told to."""

    def __init__(self, bound=False):
        self.bound, self.calls_tool, self.requests = bound, False, []
        http = httpx2.Client(transport=httpx2.MockTransport(self._handle))
        options = {"api_key": "none", "base_url": "http://mock.invalid", "max_retries": 0}
        self.openai = openai.OpenAI(http_client=http, **options)
        self.anthropic = anthropic.Anthropic(http_client=http, **options)

    def ask(self, api, context, **options):
        if api == "anthropic":
            arguments = {"model": "m", "max_tokens": 9} | context.anthropic(**options)
            return self.anthropic.messages.create(**arguments)
        resource = self.openai.chat.completions if api == "chat" else self.openai.responses
        return resource.create(**{"model": "m"} | context.openai(api))

    def ask_all(self, context):
        """Send a context to each API, and return the three bodies as they arrived."""
        for api in "chat", "responses", "anthropic":
            self.ask(api, context)
        return copy.deepcopy(self.requests[-3:])

    def _handle(self, request):
        self.requests.append(body := json.loads(request.content))
        answer = getattr(self, "_" + request.url.path.rsplit("/")[-1])
        try:
            reply = answer(body, f"{len(self.requests)}")
        except Refused as rule:
            return httpx2.Response(400, json={"error": {"message": str(rule)}})
        return httpx2.Response(200, json={"id": "reply", "model": body["model"], **reply})

    def _completions(self, body, n):
        check_chat(body)
        message = {"role": "assistant", "content": f"answer {n}"}
        if self.calls_tool:
            function = {"name": "look", "arguments": "{}"}
            message["tool_calls"] = [{"id": f"call_{n}", "type": "function", "function": function}]
        choice = {"index": 0, "finish_reason": "stop", "message": message}
        usage = {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 12}
        return {"object": "chat.completion", "created": 0, "choices": [choice], "usage": usage}

    def _responses(self, body, n):
        check_responses(body)
        thought = {"type": "reasoning", "id": f"rs_{n}", "summary": [], "encrypted_content": "x"}
        text = {"type": "output_text", "text": f"answer {n}", "annotations": []}
        item = {"type": "message", "id": f"msg_{n}", "role": "assistant", "content": [text]}
        if self.calls_tool:
            item = {"type": "function_call", "id": f"fc_{n}", "call_id": f"call_{n}"}
            item |= {"name": "look", "arguments": "{}"}
        output = [thought, item | {"status": "completed"}]
        usage = {"input_tokens": 10, "output_tokens": 2}
        return {"object": "response", "status": "completed", "output": output, "usage": usage}

    def _messages(self, body, n):
        check_messages(body, self.bound)
        signed = signature(body, len(body["messages"]))
        content = [{"type": "thinking", "thinking": f"thought {n}", "signature": signed}]
        content.append({"type": "text", "text": f"answer {n}"})
        if self.calls_tool:
            content.append({"type": "tool_use", "id": f"call_{n}", "name": "look", "input": {}})
        usage = {"input_tokens": 3, "cache_read_input_tokens": 7, "output_tokens": 2}
        reply = {"type": "message", "role": "assistant", "content": content, "usage": usage}
        return reply | {"stop_reason": "end_turn"}
