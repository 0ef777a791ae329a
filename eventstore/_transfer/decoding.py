"""The text of a file that may be gzipped, in a given encoding or any that JSON allows."""

import codecs
import gzip
import io
import json
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import Any, BinaryIO

from eventstore._model.errors import InvalidInput

PIECE = 2**16  # Characters.
# Stands for bytes that cannot be decoded. JSON allows it nowhere, so it spoils just one record.
UNDECODABLE = "\x1a"
_LONGEST_LINE = 2**28
_GZIP = b"\x1f\x8b"
_ZIP = b"PK\x03\x04"
_OLE = b"\xd0\xcf\x11\xe0"  # Office's older formats.
_IN_A_WORKBOOK = (
    b"[Content_Types].xml",
    b"_rels/.rels",
    b"docProps/",
    b"xl/",
    b"mimetypeapplication",
)


def _mark_undecodable(error: Any) -> tuple[str | bytes, int]:
    try:
        return codecs.lookup_error("surrogatepass")(error)
    except UnicodeDecodeError:
        return UNDECODABLE, error.end


codecs.register_error("eventstore.mark", _mark_undecodable)


def decoded(file: BinaryIO, encoding: str | None = None) -> Iterator[str]:
    """The file's lines, a long one in pieces. The file need not seek, and is left open."""
    data: Any = io.BufferedReader(file)
    with ExitStack() as wrappers:
        wrappers.callback(lambda wrapper: file.closed or wrapper.detach(), data)
        try:
            if data.peek().startswith(_GZIP):
                data = gzip.GzipFile(fileobj=data)
            if (head := data.peek(4)).startswith(_OLE) or (
                head.startswith(_ZIP) and any(mark in head for mark in _IN_A_WORKBOOK)
            ):
                raise InvalidInput("the file is a workbook or a document; save a table as CSV")
            if head.startswith((_ZIP, _GZIP)):
                raise InvalidInput("the file is a zip archive or compressed twice; unpack it first")
            text = io.TextIOWrapper(data, encoding or json.detect_encoding(head), "eventstore.mark")
            wrappers.callback(lambda: file.closed or text.detach())
            yield from iter(lambda: text.readline(PIECE), "")
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InvalidInput(f"the gzip data is cut short or damaged ({error})") from None


def whole_lines(pieces: Iterable[str]) -> Iterator[str]:
    """The lines of `decoded`, each in one piece and without its end."""
    line: list[str] = []
    for piece in pieces:
        line.append(piece)
        if piece.endswith("\n"):
            yield "".join(line)[:-1]
            line.clear()
        elif len(line) * PIECE > _LONGEST_LINE:
            raise InvalidInput(f"a line has more than {_LONGEST_LINE:,} characters")
    if line:
        yield "".join(line)
