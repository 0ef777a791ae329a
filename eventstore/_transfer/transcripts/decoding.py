"""A file's text, whatever its compression, encoding and line endings."""

import codecs
import gzip
import io
import json
import re
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import BinaryIO, cast

from eventstore._model.errors import InvalidInput

CHUNK_BYTES = 2**18
# Stands for bytes that cannot be decoded. JSON allows it nowhere, so it spoils just one record.
UNDECODABLE = "\x1a"
_MOST_BLANKS = 2**21
_GZIP = b"\x1f\x8b"
_OTHER_FORMATS = {
    b"PK\x03\x04": "a zip archive; unpack it first",
    b"BZh": "compressed with bzip2; unpack it first",
    b"\xfd7zXZ": "compressed with xz; unpack it first",
    b"\x28\xb5\x2f\xfd": "compressed with zstd; unpack it first",
    b"PAR1": "a Parquet file; convert it to JSON Lines first",
    _GZIP: "compressed twice; unpack it first",
}
_CONTENT = re.compile(r"[^ \t\n\ufeff]")  # Joined files have a BOM in the middle.


def _mark_undecodable(error: UnicodeError) -> tuple[str | bytes, int]:
    assert isinstance(error, UnicodeDecodeError)
    try:
        return codecs.lookup_error("surrogatepass")(error)
    except UnicodeDecodeError:
        return UNDECODABLE, error.end


codecs.register_error("eventstore.mark", _mark_undecodable)


class Text:
    """A window that moves over a text. What is before `position` is gone at the next `grow`."""

    def __init__(self, chunks: Iterator[str], encoding: str) -> None:
        self.encoding = encoding
        self.window = ""
        self.position = 0
        self.line = 1  # Of `position`.
        self.column = 1
        self._chunks = chunks
        self._failure: InvalidInput | None = None

    @property
    def ahead(self) -> int:
        return len(self.window) - self.position

    def grow(self) -> bool:
        """Double what is ahead, so that parsing it again stays linear. False at the end."""
        pieces, wanted = [], self.ahead
        try:
            while wanted >= 0 and (chunk := next(self._chunks, None)) is not None:
                pieces.append(chunk)
                wanted -= len(chunk)
        except InvalidInput as error:
            self._failure = error  # What came before the damage is read first.
        if not pieces:
            if self._failure:
                raise self._failure
            return False
        self.window, self.position = "".join([self.window[self.position :], *pieces]), 0
        return True

    def place(self, position: int) -> tuple[int, int]:
        """The line and column of a position ahead."""
        if breaks := self.window.count("\n", self.position, position):
            return self.line + breaks, position - self.window.rfind("\n", 0, position)
        return self.line, self.column + position - self.position

    def advance(self, position: int) -> None:
        self.line, self.column = self.place(position)
        self.position = position

    def skip_to(self, pattern: re.Pattern[str], limit: int) -> bool:
        """Move to the next match, of at most two characters, or to the end. False if too far."""
        while not (match := pattern.search(self.window, self.position)):
            limit -= self.ahead
            if limit < 0:
                return False
            self.advance(max(self.position, len(self.window) - 1))
            if not self.grow():
                self.advance(len(self.window))
                return True
        self.advance(match.start())
        return True

    def peek(self) -> str:
        """Skip blanks and return the next character; at the end, the empty string."""
        line = self.line
        if not self.skip_to(_CONTENT, _MOST_BLANKS):
            raise InvalidInput(f"line {line}: more than {_MOST_BLANKS:,} blanks follow")
        return self.window[self.position : self.position + 1]

    def first_line(self) -> str:
        """The start of the next line that is not blank, which stays ahead."""
        self.peek()
        while self.ahead < CHUNK_BYTES and self.window.find("\n", self.position) < 0:
            if not self.grow():
                break
        return self.window[self.position : self.position + CHUNK_BYTES].partition("\n")[0]

    def lines(self, limit: int) -> Iterator[str]:
        """The remaining lines, without their ends."""
        while self.ahead or self.grow():
            while (end := self.window.find("\n", self.position)) < 0:
                if self.ahead > limit:
                    raise InvalidInput(f"line {self.line} has more than {limit:,} characters")
                if not self.grow():
                    end = len(self.window)
                    break
            line = self.window[self.position : end]
            if UNDECODABLE in line:
                raise InvalidInput(f"line {self.line} has bytes that are not {self.encoding}")
            self.advance(min(end + 1, len(self.window)))
            yield line


def decoded(file: BinaryIO) -> Text:
    """The text of a buffered file, which need not be able to seek."""
    read: Callable[[int], bytes] = file.read
    head = read(8)
    if head.startswith(_GZIP):
        read = partial(_unzipped, gzip.GzipFile(fileobj=cast(BinaryIO, _Rewound(head, file))))
        head = b""
        while len(head) < 8 and (more := read(8)):
            head += more
    for magic, what in _OTHER_FORMATS.items():
        if head.startswith(magic):
            raise InvalidInput(f"the file is {what}")
    encoding = json.detect_encoding(head)
    return Text(_chunks(head, read, encoding), "-".join(encoding.upper().split("-")[:2]))


def _chunks(head: bytes, read: Callable[[int], bytes], encoding: str) -> Iterator[str]:
    characters = codecs.getincrementaldecoder(encoding)("eventstore.mark")
    decoder = io.IncrementalNewlineDecoder(characters, translate=True)
    data = head
    while data:
        if text := decoder.decode(data):
            yield text
        data = read(CHUNK_BYTES)
    if text := decoder.decode(b"", final=True):
        yield text


def _unzipped(file: gzip.GzipFile, size: int) -> bytes:
    try:
        return file.read1(size)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InvalidInput(f"the gzip data is cut short or damaged ({error})") from None


class _Rewound:
    """A file with the bytes that were read from it put back."""

    def __init__(self, head: bytes, file: BinaryIO) -> None:
        self._head = io.BytesIO(head)
        self._file = file

    def read(self, size: int) -> bytes:
        start = self._head.read(size)
        return start + self._file.read(size - len(start))
