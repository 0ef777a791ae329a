"""One HTML page, with its style, its script and its data inside."""

import base64
import json
import os
from functools import cache
from hashlib import sha256
from importlib.resources import files
from string import Template
from typing import Any, Literal, NamedTuple

from eventstore._model.errors import InvalidInput
from eventstore._transfer.files import replacing

View = Literal["timeline", "console"]

# A page's scripts share one scope, in this order: the common ones, and then those of its folder.
_COMMON_SCRIPTS = "text", "content", "turn", "frame"
_SCRIPTS: dict[View, tuple[str, ...]] = {
    "timeline": ("log", "events", "panels", "context", "lanes", "finder", "address", "main"),
    "console": ("parts", "runs", "conversations", "turns", "usage", "main"),
}


class _Assets(NamedTuple):
    policy: str
    style: str
    body: str
    script: str


def render(data: dict[str, Any], view: View = "timeline") -> bytes:
    """The timeline has all that it shows in `data`. The console's views ask their server."""
    # Without a "<", nothing in the data can end its element or open a comment.
    text = json.dumps(data, separators=(",", ":"), ensure_ascii=False).replace("<", "\\u003c")
    page = Template(_asset("page.html")).substitute(_assets(view)._asdict(), data=text)
    return page.encode(errors="backslashreplace")  # That is also JSON's form of a lone surrogate.


@cache
def _assets(view: View) -> _Assets:
    style = _asset("base.css") + _asset(f"{view}/style.css")
    names = *_COMMON_SCRIPTS, *(f"{view}/{name}" for name in _SCRIPTS[view])
    script = "\n".join(_asset(f"{name}.js") for name in names)
    own_server = "'self'" if view == "console" else "'none'"
    policy = (
        f"default-src 'none'; style-src {_allow(style)}; script-src {_allow(script)}; "
        f"connect-src {own_server}; img-src data:; base-uri 'none'; form-action 'none'; "
        "require-trusted-types-for 'script'"
    )
    return _Assets(policy, style, _asset(f"{view}/body.html"), script)


@cache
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
