"""Keeps a context within `Assembler.max_bytes`: its text has to fit, and media get what is left."""

from collections.abc import Callable
from typing import Any

from eventstore._assembly import media, wording
from eventstore._assembly.plan import BACKGROUND, Piece, Text, message_of
from eventstore._assembly.providers import slots
from eventstore._assembly.shapes.traits import traits_of
from eventstore._assembly.tokens import SPLIT, Measure, Meter
from eventstore._assembly.window import Run, extend
from eventstore._model import codec
from eventstore._model.section import Section

_WRAPPING = 64  # Bytes that an API's own spelling may add to a message, or to a file's part.


class Scale(Meter):
    """Measures a message in bytes: as `meter` shortens it, and with a note for each file."""

    __slots__ = ("_meter",)

    def __init__(self, meter: Meter) -> None:
        super().__init__(_bytes_without_media, meter.cap)
        self._meter = meter
        self.key = (Scale, meter.key)

    def measure(self, message: Any, size: int | None = None) -> Measure:
        length = self._meter.measure(message, size).length if self.cap else None
        shown = codec.copier(message)()
        if length is not None and length != SPLIT:
            wording.shortened(shown, length)
        return Measure(self.key, self.count(shown), length, traits_of(message))


def _bytes_without_media(message: Any) -> int:
    parts, found = _media_in(message)
    for slot in found:
        slot.replace(slots.TOO_LARGE)
    return len(codec.dump(parts if found else message)) + _WRAPPING * (1 + len(found))


def _media_in(message: Any) -> tuple[list[Any], list[slots.Slot]]:
    """A stored message as native ones, and those of their slots that are worth a note."""
    parts, found = slots.in_any_shape(message)
    return parts, [slot for slot in found if slot.stored or slot.size > media.SMALLEST]


def with_notes(
    run: Run, room: int, history: Section, texts: dict[bytes, bytes], count: Callable[[Any], int]
) -> Run:
    """`run`, with a note in place of each file but the newest that fit in `room` bytes."""
    singles: list[Piece] = []
    for piece in run.pieces:
        singles += ([at, at + 1] for at in range(*piece)) if isinstance(piece, list) else [piece]
    noted: dict[int, list[Any]] = {}
    spent = 0
    for at, piece in reversed(list(enumerate(singles))):
        if isinstance(piece, list):
            if not media.may_be_in(history[piece[0]]):
                continue
        elif piece == BACKGROUND or "kept" in piece or "omit" in piece:
            continue
        parts, found = _media_in(message_of(piece, history, texts))
        for slot in reversed(found):
            if not (too_large := slot.size > room):
                spent += slot.size
            if too_large or spent > room:
                slot.replace(slots.TOO_LARGE if too_large else slots.NO_ROOM)
                noted[at] = parts
    if not noted:
        return run
    shown, counts = Run([], []), iter(run.counts)
    for at, piece in enumerate(singles):
        tokens = [] if "omit" in piece else [next(counts, 0)]
        if at not in noted:
            extend(shown.pieces, piece)
            shown.counts.extend(tokens)
            continue
        whole = piece.get("shorten", piece) if isinstance(piece, dict) else piece
        for part in noted[at]:
            shown.pieces.append({"shorten": whole, "text": Text.of(codec.dump(part)).keep(texts)})
            shown.counts.append(count(part))
    return shown
