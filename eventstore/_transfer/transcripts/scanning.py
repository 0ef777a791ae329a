"""JSON values, one at a time, from JSON Lines, indented JSON or the inside of an array."""

import json
import re
import reprlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from eventstore._model.errors import InvalidInput
from eventstore._transfer.transcripts.decoding import UNDECODABLE, Text

# A token that the window's edge cut in two fails within this distance of it, unless a string.
_EDGE = 16
# Parsed, `{},` takes some 70 bytes, so `[{},{},…` would fill memory long before the size limit.
_MOST_COMMAS = 2_000_000
_LINE_END = re.compile("\n")
_UNINDENTED_RECORD = re.compile(r"\n[{\[]")
_OPENS_INDENTED = re.compile(r'[{\[][ \t]*\n|.*[{\[,][ \t]*\n(?:[ \t]+["{\[]|")')


class Value(NamedTuple):
    """`flaw` says why `data` must not be used. Debris, such as a title, is not even a record."""

    line: int
    size: int
    data: Any
    flaw: str | None = None
    is_debris: bool = False


class Malformed(Exception):
    """The text at the window's position is not a value."""


class Scanner:
    def __init__(self, text: Text, limit: int) -> None:
        self._text = text
        self._limit = limit
        self._flaw: str | None = None
        self._decode = json.JSONDecoder(
            object_pairs_hook=self._object, parse_int=self._integer
        ).raw_decode

    @property
    def line(self) -> int:
        return self._text.line

    def peek(self) -> str:
        return self._text.peek()

    def record(self) -> Value:
        """The next value outside any array. A broken one is passed over, and has a flaw."""
        text = self._text
        line, is_debris = text.line, self.peek() not in "{["
        try:
            if is_debris:
                found = text.window[text.position : text.position + 20].partition("\n")[0]
                raise Malformed(self._undecodable(found) or f"expected a record, not {found!r}")
            value = self._value()
        except Malformed as error:
            self.recover(error, indented=not is_debris and self.opens_indented())
            return Value(line, 0, None, str(error), is_debris)
        if self.peek() == ",":  # As left by someone who took the brackets off an array.
            text.advance(text.position + 1)
        return value

    def elements(self) -> Iterator[Value]:
        """The members of the array that starts here, or `Malformed` where it breaks."""
        text = self._text
        text.advance(text.position + 1)
        after_object = False
        while (following := self.peek()) != "]":
            if not following:
                raise Malformed("the file ends inside an array")
            if after_object and following == "[" and text.column == 1:  # The next line's array.
                raise Malformed("the record is cut short")
            after_object = following == "{"
            yield self._value()
            if (following := self.peek()) == ",":
                text.advance(text.position + 1)
            elif following not in ("]", ""):
                raise Malformed(f"invalid JSON at column {text.column}: expecting ',' or ']'")
        text.advance(text.position + 1)

    def opens_indented(self) -> bool:
        """Whether the value that starts here is laid out over several lines."""
        text = self._text
        return bool(_OPENS_INDENTED.match(text.window, text.position, text.position + 4_096))

    def recover(self, error: Malformed, *, indented: bool) -> None:
        """Move to where the next record should start."""
        line = self.line
        if not self._text.skip_to(_UNINDENTED_RECORD if indented else _LINE_END, 3 * self._limit):
            raise unreadable(line, error)

    def _value(self) -> Value:
        text = self._text
        while True:
            self._flaw = None
            try:
                data, end = self._decode(text.window, text.position)
            except RecursionError:
                raise Malformed("the record is nested too deeply") from None
            except json.JSONDecodeError as error:
                cut = error.pos > len(text.window) - _EDGE or error.msg.startswith("Unterminated")
                if not (cut and self._grow()):
                    raise Malformed(self._explained(error)) from None
                continue
            # Only a number can be cut in two and still parse.
            if isinstance(data, int | float) and end > len(text.window) - _EDGE and self._grow():
                continue
            value = Value(text.line, end - text.position, data, self._flaw)
            text.advance(end)
            return value

    def _grow(self) -> bool:
        text = self._text
        if text.ahead > self._limit:
            raise Malformed(f"the record has more than {self._limit:,} characters")
        if text.window.count(",", text.position) > _MOST_COMMAS:
            raise Malformed(f"the record has more than {_MOST_COMMAS:,} commas")
        return text.grow()

    def _explained(self, error: json.JSONDecodeError) -> str:
        text = self._text
        line, column = text.place(error.pos)
        found = text.window[error.pos : error.pos + 1]
        ran_on = line > text.line and not self.opens_indented()
        if ran_on or not found or error.msg.startswith("Unterminated"):
            return "the record is cut short"
        if found == "\n":
            what = "the line ends inside a string"
        elif found in "]}" and text.window[text.position : error.pos].rstrip().endswith(","):
            what = f"a comma before {found!r}"
        else:
            what = self._undecodable(found) or error.msg[0].lower() + error.msg[1:]
        where = f"line {line}, " if line > text.line else ""
        return f"invalid JSON at {where}column {column}: {what.removesuffix(' at')}"

    def _undecodable(self, found: str) -> str | None:
        if UNDECODABLE not in found:
            return None
        return f"bytes that are not {self._text.encoding}; save the file as UTF-8"

    def _object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members = dict(pairs)
        if len(members) < len(pairs):  # One of the two would be lost.
            seen = set()
            for key, _ in pairs:
                if key in seen:
                    self._flaw = f"an object has the key {reprlib.repr(key)} twice"
                seen.add(key)
        return members

    def _integer(self, digits: str) -> int:
        try:
            return int(digits)
        except ValueError:
            self._flaw = f"an integer has {len(digits):,} digits; store it as text"
            return 0


def unreadable(line: int, reason: object) -> InvalidInput:
    return InvalidInput(f"line {line}: {reason}; the rest of the file was not read")
