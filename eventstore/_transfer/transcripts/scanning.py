"""JSON values with their line numbers, from JSON Lines, indented JSON or the inside of an array.

The standard library parses each value. This moves a window over the text for it, and finds the
next record after a broken one.
"""

import json
import re
import reprlib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from eventstore._model.errors import InvalidInput
from eventstore._transfer.decoding import PIECE, UNDECODABLE

# A token that the window's edge cut in two fails within this distance of it, unless a string.
_EDGE = 16
# Parsed, `{},` takes some 70 bytes, so `[{},{},…` would fill memory long before the size limit.
_MOST_COMMAS = 2_000_000
_MOST_BLANKS = 2**21
_CONTENT = re.compile(r"[^ \t\n\ufeff]")  # Joined files have a BOM in the middle.
_LINE_END = re.compile("\n")
_UNINDENTED_RECORD = re.compile(r"\n[{\[]")
_OPENS_INDENTED = re.compile(r'[{\[][ \t]*\n|.*[{\[,][ \t]*\n(?:[ \t]+["{\[]|")')


class Value(NamedTuple):
    """A parsed value. `flaw` says why it is unusable; debris, such as a title, is no record."""

    line: int
    size: int
    data: Any
    flaw: str | None = None
    is_debris: bool = False


class Malformed(Exception):
    """The text at the scanner's position is not a JSON value."""


class Scanner:
    """Reads values of at most `limit` characters from the pieces of a text."""

    def __init__(self, pieces: Iterator[str], limit: int) -> None:
        self.line = self._column = 1
        self._pieces, self._limit = pieces, limit
        self._window, self._at = "", 0
        self._flaw: str | None = None
        self._damage: InvalidInput | None = None
        self._decoder = json.JSONDecoder(object_pairs_hook=self._object, parse_int=self._integer)

    def peek(self) -> str:
        """Skip blanks and return the next character; at the end, the empty string."""
        self._skip_to(_CONTENT, _MOST_BLANKS, f"more than {_MOST_BLANKS:,} blanks follow")
        return self._window[self._at : self._at + 1]

    def record(self) -> Value:
        """The next value outside any array. A broken one is passed over, and has a flaw."""
        is_debris, line = self.peek() not in "{[", self.line
        try:
            if is_debris:
                found = self._window[self._at : self._at + 20].partition("\n")[0]
                raise Malformed(_undecodable(found) or f"expected a record, not {found!r}")
            value = self._value()
        except Malformed as error:
            self.recover(error, indented=not is_debris and self.opens_indented())
            return Value(line, 0, None, str(error), is_debris)
        with suppress(InvalidInput):  # Damage further on is met again by the next read.
            self._take(",")  # As left by someone who took the brackets off an array.
        return value

    def elements(self) -> Iterator[Value]:
        """The members of the array that starts here, or `Malformed` where it breaks."""
        self._take("[")
        previous = ""
        while not self._take("]"):
            if not (opening := self.peek()):
                raise Malformed("the file ends inside an array")
            if (previous, opening, self._column) == ("{", "[", 1):  # The next line's array.
                raise Malformed("the record is cut short")
            previous = opening
            yield self._value()
            if not self._take(",") and self.peek() not in ("]", ""):
                raise Malformed(f"invalid JSON at column {self._column}: expecting ',' or ']'")

    def opens_indented(self) -> bool:
        """Whether the value that starts here is laid out over several lines."""
        return bool(_OPENS_INDENTED.match(self._window, self._at, self._at + 4_096))

    def recover(self, error: Malformed, *, indented: bool) -> None:
        """Move to where the next record should start."""
        self._skip_to(_UNINDENTED_RECORD if indented else _LINE_END, 3 * self._limit, error)

    def _value(self) -> Value:
        while True:
            self._flaw = None
            try:
                data, end = self._decoder.raw_decode(self._window, self._at)
            except RecursionError:
                raise Malformed("the record is nested too deeply") from None
            except json.JSONDecodeError as error:
                if error.pos > len(self._window) - _EDGE or error.msg.startswith("Unterminated"):
                    if len(self._window) - self._at > self._limit:
                        raise Malformed(f"the record is over {self._limit:,} characters") from None
                    if self._window.count(",", self._at) > _MOST_COMMAS:
                        raise Malformed(f"the record has over {_MOST_COMMAS:,} commas") from None
                    if self._grow():
                        continue
                raise Malformed(self._explained(error)) from None
            value = Value(self.line, end - self._at, data, self._flaw)
            self._advance(end)
            return value

    def _explained(self, error: json.JSONDecodeError) -> str:
        line, column = self._place(error.pos)
        found = self._window[error.pos : error.pos + 1]
        ran_on = line > self.line and not self.opens_indented()
        if ran_on or not found or error.msg.startswith("Unterminated"):
            return "the record is cut short"
        what = _undecodable(found) or error.msg.lower().removesuffix(" at")
        if found == "\n":
            what = "the line ends inside a string"
        elif found in "]}" and self._window[self._at : error.pos].rstrip().endswith(","):
            what = f"a comma before {found!r}"
        where = f"line {line}, " if line > self.line else ""
        return f"invalid JSON at {where}column {column}: {what}"

    def _object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(members := dict(pairs)) < len(pairs):  # One of the two would be lost.
            ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
            self._flaw = f"an object has the key {reprlib.repr(key)} twice"
        return members

    def _integer(self, digits: str) -> int:
        try:
            return int(digits)
        except ValueError:
            self._flaw = f"an integer has {len(digits):,} digits; store it as text"
            return 0

    def _take(self, character: str) -> bool:
        if found := self.peek() == character:
            self._advance(self._at + 1)
        return found

    def _skip_to(self, pattern: re.Pattern[str], limit: int, failure: object) -> None:
        """Move to the next match, of at most two characters, or to the end of the text."""
        line, skipped = self.line, 0
        while not (match := pattern.search(self._window, self._at)):
            if (skipped := skipped + len(self._window) - self._at) > limit:
                raise unreadable(line, failure)
            self._advance(max(self._at, len(self._window) - 1))
            if not self._grow():
                break
        self._advance(match.start() if match else len(self._window))

    def _place(self, position: int) -> tuple[int, int]:
        if breaks := self._window.count("\n", self._at, position):
            return self.line + breaks, position - self._window.rfind("\n", 0, position)
        return self.line, self._column + position - self._at

    def _advance(self, position: int) -> None:
        (self.line, self._column), self._at = self._place(position), position

    def _grow(self) -> bool:
        """Double what is ahead, so that parsing it again stays linear. False at the end."""
        more, wanted = [], max(len(self._window) - self._at, PIECE)
        try:
            while wanted > 0 and (piece := next(self._pieces, "")):
                more.append(piece)
                wanted -= len(piece)
        except InvalidInput as error:
            self._damage = error  # What came before it is read first.
        if more:
            self._window, self._at = "".join([self._window[self._at :], *more]), 0
        elif self._damage:
            raise self._damage
        return bool(more)


def _undecodable(found: str) -> str | None:
    return "bytes that are not UTF-8; save the file as UTF-8" if UNDECODABLE in found else None


def unreadable(line: int, reason: object) -> InvalidInput:
    """The error that ends an import."""
    return InvalidInput(f"line {line}: {reason}; the rest of the file was not read")
