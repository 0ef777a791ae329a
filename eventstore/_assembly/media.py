"""Estimates the tokens of inline files, which a model does not read as base64 text."""

import base64
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from eventstore._assembly import wording
from eventstore._model import codec
from eventstore._model.section import Item

SMALLEST = 2_000  # Characters of base64. Less than that may as well count as text.
PDF = "application/pdf"
STORED = "stored_file"  # The type of the content part that refers to a file in the store.

_STORED_JSON = b'"type":"stored_file"'
_STARTS = {
    "iVBORw0KGg": "image/png",
    **dict.fromkeys(("/9j/", "_9j_"), "image/jpeg"),
    "R0lGOD": "image/gif",
    "JVBERi": PDF,
}
_FIELDS = ("data", "file_data", "base64", "result", "url", "image", "image_url")
_LABELS = ("type", "media_type", "mime_type", "mimeType", "mediaType", "format", "file_data")
_START = re.compile(r"(data:[^,]*;base64,)?(?=[\w+/\r\n-]{200})", re.ASCII)
_PAGE = re.compile(rb"/Type\s*/Page\b")
_OBJECT_STREAM = re.compile(rb"/ObjStm\b.{0,200}?stream\r?\n", re.DOTALL)
_PAGE_TOKENS = 3_000  # A page is read both as text and as an image.
_BYTES_A_PAGE = 500_000  # For a PDF whose pages cannot be counted.
_BYTES_A_TOKEN = 500  # For audio, video and the rest: 32 tokens a second at 128 kbit/s.

FileKey = tuple[str, str]  # The stream that owns a file, and the file's id.


class StoredFile(NamedTuple):
    """What a content part says of the file that it refers to."""

    key: FileKey
    size: int
    tokens: int


def stored_file(part: Any) -> StoredFile | None:
    """The file that a content part refers to; None for any other value."""
    match part:
        case {"type": "stored_file", "stream": str(stream), "id": str(id)}:
            size, tokens = (part.get(name) for name in ("size", "tokens"))
            return StoredFile((stream, id), _natural(size), _natural(tokens))
    return None


def may_be_in(item: Item) -> bool:
    """Whether a fragment may hold a large inline file, or refer to a stored one."""
    return item.size > SMALLEST or may_refer_to_files(item)


def may_refer_to_files(item: Item) -> bool:
    return _STORED_JSON in item._text if item._text else stored_file(item.data) is not None


def _natural(number: object) -> int:
    return max(number, 0) if type(number) is int else 0


def estimate(message: Any, size: int | None = None) -> int:
    """`wording.estimate`, with inline files counted as such. `size` is that of the JSON."""
    if size is None:
        size = len(codec.dump(message))
    if size > SMALLEST:
        size += sum(3 * _tokens(payload) - len(payload) for payload in payloads(message))
    return wording.estimate(message, size)


def payloads(message: Any) -> Iterator[str]:
    """The base64 of each file in a message, but for the images that `wording` counts."""
    counted = set(map(id, wording.images(message))) if type(message) is dict else set()
    values = [message]
    while values:
        value = values.pop()
        if type(value) is list:
            values += value
        elif type(value) is dict and id(value) not in counted:
            values += value.values()
            for key in value.keys() & _FIELDS if value.get("type") != "redacted_thinking" else ():
                text = value[key]
                start = type(text) is str and len(text) > SMALLEST and _START.match(text)
                if start and (start[1] or not value.keys().isdisjoint(_LABELS)):
                    yield text[start.end() :]


def type_by_content(payload: str) -> str | None:
    """The media type of a file in base64, if it is a PDF or an image that providers take."""
    if payload.startswith("UklGR") and payload[11:16] == "XRUJQ":
        return "image/webp"
    return next((kind for start, kind in _STARTS.items() if payload.startswith(start)), None)


def _tokens(payload: str) -> int:
    if (kind := type_by_content(payload)) not in (None, PDF):
        return wording.IMAGE_TOKENS
    try:
        return tokens_of(base64.urlsafe_b64decode(payload + "=="), kind)
    except ValueError:
        return len(payload) // 3


def tokens_of(data: bytes, kind: str | None) -> int:
    """An estimate for a file whose `type_by_content` is `kind`."""
    if kind is not None:
        return _PAGE_TOKENS * _pages(data) if kind == PDF else wording.IMAGE_TOKENS
    if data[:1_000].isascii() and b"\n" in data[:1_000] and b"\0" not in data[:1_000]:
        return len(data) // 3  # A text file.
    return max(wording.IMAGE_TOKENS, len(data) // _BYTES_A_TOKEN)


def _pages(pdf: bytes) -> int:
    """Since PDF 1.5, the pages' objects may lie in compressed streams."""
    pages = len(_PAGE.findall(pdf))
    for stream in islice(_OBJECT_STREAM.finditer(pdf), 200):
        with suppress(zlib.error):
            packed = pdf[stream.end() : stream.end() + 2**16]
            pages += len(_PAGE.findall(zlib.decompressobj().decompress(packed, 2**20)))
    return pages or 1 + len(pdf) // _BYTES_A_PAGE
