"""What a request says, and the parts that files are built from."""

import base64
import json

PNG = b"\x89PNG\r\n\x1a\n\xff\xfe\xfb\xff"
PNG_64 = base64.b64encode(PNG).decode()
PNG_URL = f"data:image/png;base64,{PNG_64}"
EXCHANGE = [
    ("system", "Sell shoes."),
    ("user", "In stock?"),
    ("call", "stock", {"size": 42}),
    ("result", "stock", '{"pairs": 4}'),
    ("assistant", "Four pairs."),
]


def said(messages):
    """What a chat request says, with each result under the name of the call that it answers."""
    found, names = [], {}
    for message in messages:
        content = message.get("content") or []
        parts = [{"text": content}] if isinstance(content, str) else content
        texts = [part.get("text") or part["image_url"]["url"] for part in parts]
        if message["role"] == "tool":
            found.append(("result", names.pop(message["tool_call_id"]), "".join(texts)))
        else:
            assert not names, "a call has no result"
            assert texts or message.get("tool_calls"), "a message is empty"
            found += [(message["role"], text) for text in texts]
        for call in message.get("tool_calls", ()):
            names[call["id"]] = name = call["function"]["name"]
            found.append(("call", name, json.loads(call["function"]["arguments"])))
    return found


def part(kind, **fields):
    return {"type": kind, **fields}


def text(words):
    return part("text", text=words)


def node(parent, role, content, **fields):
    content = {"content_type": "text", "parts": [content]} if isinstance(content, str) else content
    return {"parent": parent, "message": {"author": {"role": role}, "content": content, **fields}}


USE = part("tool_use", id="c", name="stock", input={"size": 42})
RESULT = part("tool_result", tool_use_id="c", content='{"pairs": 4}')
