"""One HTML file, with its style, its script and its data inside."""

import base64
import json
import os
from hashlib import sha256
from importlib.resources import files
from string import Template
from typing import Any

from eventstore._model.errors import InvalidInput
from eventstore._transfer.files import replacing

# They share one scope, in this order.
_SCRIPTS = (
    *("text.js", "log.js", "content.js", "panels.js", "context.js"),
    *("timeline.js", "finder.js", "address.js", "main.js"),
)


def render(data: dict[str, Any]) -> bytes:
    style = _asset("report.css")
    script = "\n".join(map(_asset, _SCRIPTS))
    policy = (
        f"default-src 'none'; style-src {_allow(style)}; script-src {_allow(script)}; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    # Without a "<", nothing in the data can end its element or open a comment.
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
    page = Template(_asset("report.html"))
    return page.substitute(policy=policy, style=style, script=script, data=text).encode()


def _asset(name: str) -> str:
    return (files("eventstore._report") / "assets" / name).read_text(encoding="utf-8")


def _allow(source: str) -> str:
    return f"'sha256-{base64.b64encode(sha256(source.encode()).digest()).decode()}'"


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    try:
        with replacing(path, private=False) as file:
            file.write(content)
    except OSError as error:
        raise InvalidInput(f"cannot write {os.fspath(path)!r}: {error.strerror}") from error
