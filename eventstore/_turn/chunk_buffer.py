"""An attempt's chunks since its last save, kept in step with the replies that it adds.

Text that was streamed is *open* until a reply with that text is added to the history. A save covers
the chunks before the first open one, so a client that goes back to there has the stored text.
"""

from collections import deque
from dataclasses import dataclass
from typing import Any

from eventstore._assembly.shapes import Unreadable, listed, translated, type_of
from eventstore._model import codec

TEXT_KINDS = ("text", "reasoning")
_ROW_BYTES = 100  # What a chunk counts for beside its data.
_JOINED_BYTES = 32_768  # Text is cut and joined to about this size.


@dataclass(slots=True)
class _Piece:
    """`data` is UTF-8 for the kinds that are text, and otherwise JSON."""

    number: int
    kind: str
    data: bytearray


class ChunkBuffer:
    """Chunks are numbered from 1. It does no I/O, and its owner guards it with a lock."""

    def __init__(self) -> None:
        self._pieces: list[_Piece] = []  # Those after `saved`.
        self._open: deque[_Piece] = deque()
        self._matched = 0  # How many bytes of the first open piece a reply has had.
        self._sealed = 0  # No text is joined to the pieces up to here.
        self._is_stray = False  # The open text is more than a reply had, or a failed call's.
        self.saved = 0
        self.size = 0

    @property
    def last(self) -> int:
        return self.saved + len(self._pieces)

    def add_text(self, kind: str, text: str, *, is_open: bool = True) -> None:
        for start in range(0, len(text), _JOINED_BYTES):
            data = _utf8(text[start : start + _JOINED_BYTES])
            piece = self._pieces[-1] if self.last > self._sealed else None
            if piece and piece.kind == kind and len(piece.data) < _JOINED_BYTES:
                piece.data += data
                self.size += len(data)
            else:
                self.add(kind, data, is_open=is_open and kind == "text")

    def add(self, kind: str, data: bytes | bytearray, *, is_open: bool = False) -> None:
        self._pieces.append(piece := _Piece(self.last + 1, kind, bytearray(data)))
        self.size += len(data) + _ROW_BYTES
        if is_open:
            self._open.append(piece)

    def add_reply(self, text: str) -> None:
        """Make the chunks say a reply's text: add what is missing, and void what is wrong."""
        reply, at = _utf8(text), 0
        while self._open and at < len(reply):
            streamed = self._open[0].data[self._matched : self._matched + len(reply) - at]
            if not reply.startswith(streamed, at):
                self._restart(keep_open=False)
                break
            at += len(streamed)
            self._matched += len(streamed)
            if self._matched == len(self._open[0].data):
                self._open.popleft()
                self._matched = 0
        self.add_text("text", _text(reply[at:]), is_open=False)
        self._sealed, self._is_stray = self.last, bool(self._open)

    def doubt_open_text(self) -> None:
        """For a call that failed, and so will add no reply for what it may have streamed."""
        self._is_stray = bool(self._open)

    def void_stray_text(self) -> None:
        """For the end of a step, by when any reply that it has streamed has been added."""
        if self._is_stray:
            self._restart(keep_open=False)
            self._is_stray = False

    def covered(self) -> int:
        """The number of the last chunk that a save would now cover."""
        if self._matched:
            self._restart(keep_open=True)  # So that the reply's end is a chunk's.
        self._sealed = self.last
        return self._open[0].number - 1 if self._open else self.last

    def forget(self, covered: int) -> None:
        """Let go of the chunks that a save has covered."""
        gone, self._pieces = (
            self._pieces[: covered - self.saved],
            self._pieces[covered - self.saved :],
        )
        self.size -= sum(len(piece.data) + _ROW_BYTES for piece in gone)
        self.saved = covered

    def after(self, number: int, most_bytes: int) -> tuple[list[str], list[bytes]]:
        """The kinds and the JSON of the next chunks, which no text is joined to from now on."""
        kinds, texts = [], []
        for index in range(number - self.saved, len(self._pieces)):
            piece = self._pieces[index]
            is_text = piece.kind in TEXT_KINDS
            kinds.append(piece.kind)
            texts.append(codec.dump(_text(piece.data)) if is_text else bytes(piece.data))
            self._sealed = max(self._sealed, piece.number)
            if (most_bytes := most_bytes - len(piece.data) - _ROW_BYTES) <= 0:
                break
        return kinds, texts

    def _restart(self, *, keep_open: bool) -> None:
        """Void the chunks from the first open one on, and say again those that still count."""
        first, matched = self._open[0], self._matched
        voided = self._pieces[first.number - self.saved - 1 :]
        self._open, self._matched = deque(), 0
        self.add("restart", b"%d" % (first.number - 1))
        if matched:
            self.add("text", first.data[:matched])
        for piece in voided:
            if piece.kind != "text":
                self.add(piece.kind, piece.data)
            elif keep_open:
                self.add("text", piece.data[matched if piece is first else 0 :], is_open=True)
        self._sealed = self.last


def reply_text(message: Any) -> str:
    """What the assistant says in a stored message of any shape."""
    try:
        parts = translated(message)
    except Unreadable:
        return ""
    said = []
    for part in parts:
        if type(part) is dict and part.get("role") == "assistant":
            content = part.get("content")
            blocks = [b for b in listed(content) if type_of(b) in ("text", "output_text")]
            said += [content, *(block.get("text") for block in blocks)]
    return "".join(text for text in said if type(text) is str)


def _utf8(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _text(data: bytes | bytearray) -> str:
    return data.decode(errors="surrogatepass")
