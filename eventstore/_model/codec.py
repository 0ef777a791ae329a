"""Content to JSON text and back, exactly.

The text is compact UTF-8 in the caller's key order, so equal content gives equal bytes. UTF-8
cannot hold a surrogate, so each is written as an escape; no other character above ASCII is.
A text that has such an escape ends in a space, so that a reader need not search for one.
"""

import gc
import json
import marshal
import math
import re
import reprlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from io import BytesIO
from itertools import repeat
from operator import itemgetter
from typing import Any

from pydantic import BaseModel
from pydantic_core import from_json, to_json, to_jsonable_python

from eventstore._model.errors import InvalidInput
from eventstore._model.limits import Limits

_to_text = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode
_SURROGATE_ESCAPE = re.compile(r"\\\\|\\u(d[89a-f][0-9a-f]{2})")
_SPACE = ord(" ")
_SIMPLE = frozenset({str, int, bool, type(None)})
_CONTAINERS = frozenset({dict, list})
_MAX_INT_BITS = 14_280  # Python refuses to parse more than 4,300 digits.


def encode(
    content: object, limits: Limits, what: str = "content", *, convert: bool = False
) -> bytes:
    """Validate users' content and return its text. `what` starts the path in an error.

    With `convert`, such values as a datetime or a set get the JSON form that pydantic gives them.
    """
    walk = _Walk(limits, convert)
    try:
        data = walk.plain(content, limits.depth)
        text = dump(data) if walk.unusual else dump_simple(data)
    except _Refused as refusal:
        steps = [f"[{reprlib.repr(step)}]" for step in reversed(refusal.path)]
        path = "".join(steps if len(steps) <= 12 else [*steps[:10], "...", steps[-1]])
        raise InvalidInput(f"{what}{path} {refusal}") from refusal.__cause__
    if len(text) > limits.fragment_bytes:
        raise InvalidInput(
            f"{what} has {len(text):,} bytes; Limits.fragment_bytes is {limits.fragment_bytes:,}"
        )
    return text


def dump(data: object) -> bytes:
    """The text of data that is known to be plain JSON."""
    text = _to_text(data)
    try:
        return text.encode()
    except UnicodeEncodeError:
        return text.encode(errors="backslashreplace") + b" "


def dump_simple(data: object) -> bytes:
    """`dump`, at a fifth of the cost, for data with no float and no subclass.

    The two encoders spell floats differently, and all else alike.
    """
    try:
        return to_json(data)
    except ValueError:  # A surrogate, or deep nesting.
        return dump(data)


def decode(text: bytes) -> Any:
    if text[-1] != _SPACE:
        try:
            return from_json(text)
        except ValueError:
            pass  # Nested deeper than the fast parser goes.
    # A parser would join two adjacent surrogate escapes into one character; raw ones it keeps.
    return json.loads(_SURROGATE_ESCAPE.sub(_unescape, text.decode()))


def decode_lines(bundle: bytes) -> tuple[list[bytes], list[Any]]:
    """The texts on the lines of `bundle`, and their data: in one parse, if that can be."""
    texts = list(map(bytes.rstrip, BytesIO(bundle), repeat(b"\n")))  # Thrice as fast as `split`.
    if _SPACE not in map(itemgetter(-1), texts):
        with suppress(ValueError):
            return texts, from_json(b"[%b]" % bundle.replace(b"\n", b","))
    return texts, list(map(decode, texts))


def _unescape(match: re.Match[str]) -> str:
    return chr(int(match[1], 16)) if match[1] else match[0]


def is_flat(data: object) -> bool:
    """Whether decoded data is a dict of scalars, which a shallow copy isolates."""
    # The collector tracks every dict that holds a container, so that is the quicker test.
    return type(data) is dict and (
        not gc.is_tracked(data) or _CONTAINERS.isdisjoint(map(type, data.values()))
    )


def are_flat(data: list[Any]) -> bool:
    """Whether each `is_flat`."""
    return set(map(type, data)) == {dict} and (
        not any(map(gc.is_tracked, data)) or all(map(is_flat, data))
    )


def copier(data: Any) -> Callable[[], Any]:
    """The cheapest function that returns an independent copy of decoded data."""
    if is_flat(data):
        return data.copy  # type: ignore[no-any-return]
    if type(data) in _CONTAINERS:
        return partial(marshal.loads, marshal.dumps(data, 2))  # Version 2 shares no objects.
    return lambda: data


class _Refused(Exception):
    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.path: list[str | int] = []


class _Walk:
    """Turns content into plain JSON data, and gives up as soon as it must be too large.

    Counting while walking matters: a list that holds one list twice, forty levels deep, is a
    few kilobytes in memory and terabytes as text.
    """

    __slots__ = ("_convert", "_limits", "_room", "unusual")

    def __init__(self, limits: Limits, convert: bool) -> None:
        self._convert = convert
        self._limits = limits
        self._room = limits.fragment_bytes
        self.unusual = False  # Whether it met what `dump_simple` cannot take.

    def plain(self, value: object, depth: int) -> object:
        if isinstance(value, str):
            self._spend(len(value) + 2)
        elif isinstance(value, dict):
            return self._object(value, self._descend(depth))
        elif isinstance(value, list | tuple):
            return self._array(value, self._descend(depth))
        elif value is None:
            self._spend(4)
        elif isinstance(value, int):
            if value.bit_length() > _MAX_INT_BITS:
                raise _Refused("is an integer of more than 4,298 digits; store it as text")
            self._spend(value.bit_length() // 4 or 1)
        elif isinstance(value, float):
            if not math.isfinite(value):
                raise _Refused(f"is {value}, which JSON cannot hold")
            self._spend(3)
        elif isinstance(value, BaseModel):
            return self.plain(_json_form(value), depth)
        elif self._convert and not isinstance(value, Iterator):  # That may be endless.
            return self.plain(_converted(value), self._descend(depth))
        else:
            raise _Refused(f"is of type {type(value).__name__}, which JSON cannot hold")
        if type(value) not in _SIMPLE:
            self.unusual = True
        return value

    def _object(self, value: dict[Any, object], depth: int) -> dict[str, object]:
        plain: dict[str, object] = {}
        size = 1
        for key, member in value.items():
            if type(key) is not str:
                if not isinstance(key, str) and self._convert:
                    (key,) = _converted({key: None})
                    if key in value:
                        raise _Refused(f"has two keys whose JSON form is {reprlib.repr(key)}")
                elif not isinstance(key, str):
                    raise _Refused(f"has a key of type {type(key).__name__}; JSON keys are strings")
                self.unusual = True
            if type(member) is str:  # Most members are; skip the call.
                size += len(key) + len(member) + 6
                plain[key] = member
                continue
            self._spend(size + len(key) + 4)
            size = 0
            try:
                plain[key] = self.plain(member, depth)
            except _Refused as refusal:
                refusal.path.append(key)
                raise
        self._spend(size)
        return plain

    def _array(self, value: list[object] | tuple[object, ...], depth: int) -> list[object]:
        self._spend(len(value) + 1)
        plain: list[object] = []
        try:
            for member in value:
                plain.append(self.plain(member, depth))
        except _Refused as refusal:
            refusal.path.append(len(plain))
            raise
        return plain

    def _descend(self, depth: int) -> int:
        if not depth:
            raise _Refused(f"is cyclic, or nested deeper than Limits.depth, {self._limits.depth}")
        return depth - 1

    def _spend(self, size: int) -> None:
        self._room -= size
        if self._room < 0:
            limit = self._limits.fragment_bytes
            raise _Refused(f"takes the content past Limits.fragment_bytes, {limit:,}")


def _converted(value: object) -> Any:
    try:
        return to_jsonable_python(value)
    except (TypeError, ValueError) as error:
        raise _Refused(f"is of type {type(value).__name__}, and has no JSON form") from error


def _json_form(model: BaseModel) -> object:
    try:
        return model.model_dump(mode="json", by_alias=True)
    except (TypeError, ValueError) as error:
        raise _Refused(f"is a {type(model).__name__} with no JSON form: {error}") from error
