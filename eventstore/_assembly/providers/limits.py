"""Keeps a request's images and files within what an API documents that it takes."""

import base64
import struct
from contextlib import suppress
from typing import NamedTuple

from eventstore._assembly.providers import slots
from eventstore._assembly.providers.neutral import Native
from eventstore._model import codec

_MARGIN = 500_000  # Bytes for the tools, and for an API's own spelling of the messages.
_HEADER = 400_000  # Characters of base64. A JPEG's size follows its thumbnails and profiles.
_JPEG_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}


class MediaLimits(NamedTuple):
    """An API's limits. Bytes are those of base64, and pixels those of the longer side."""

    request_bytes: int
    images: int
    image_bytes: int | None = None
    pixels: int | None = None
    many: tuple[int, int] | None = None  # With more than so many images, only so many pixels.


ANTHROPIC = MediaLimits(32_000_000, 100, 10_000_000, 8_000, (20, 2_000))
OPENAI = MediaLimits(50_000_000, 500)


def apply(messages: Native, limits: MediaLimits) -> int | None:
    """Put notes in place of what is too large, and then of the oldest of what is too much.

    Returns the position of the first message that gave way to a later one.
    """
    found = [(position, slot) for position, message in messages for slot in slots.of(message)]
    if not found:
        return None
    room = limits.request_bytes - _MARGIN
    room -= len(codec.dump_simple(messages)) - sum(slot.size for _, slot in found)
    spent = images = widest = 0
    first = None
    for position, slot in reversed(found):
        is_image = slot.file.media_type.startswith("image/")
        pixels = _longer_side(slot.file.data) if is_image and limits.pixels else 0
        largest = min(room, (is_image and limits.image_bytes) or room)
        if slot.size > max(largest, 0) or pixels > (limits.pixels or pixels):
            slot.replace(slots.TOO_LARGE)
            continue
        spent, images, widest = spent + slot.size, images + is_image, max(widest, pixels)
        most = limits.many[0] if limits.many and widest > limits.many[1] else limits.images
        if (slot.size and spent > room) or (is_image and images > most):
            slot.replace(slots.NO_ROOM)
            first = position
    return first


def _longer_side(encoded: str) -> int:
    """The pixels of a PNG, a JPEG or a WebP in base64; 0 if its header does not tell."""
    with suppress(ValueError, IndexError, struct.error):
        data = base64.urlsafe_b64decode(encoded[:_HEADER] + "==")
        if data[12:16] == b"IHDR":
            return int(max(struct.unpack_from(">II", data, 16)))
        if data[8:16] == b"WEBPVP8X":
            return 1 + max(int.from_bytes(data[at : at + 3], "little") for at in (24, 27))
        if data[8:16] == b"WEBPVP8 ":
            return int(max(side & 0x3FFF for side in struct.unpack_from("<HH", data, 26)))
        if data[8:16] == b"WEBPVP8L":
            bits = int.from_bytes(data[21:25], "little")
            return 1 + max(bits & 0x3FFF, bits >> 14 & 0x3FFF)
        at = 2
        while data.startswith(b"\xff\xd8") and data[at] == 0xFF:
            if data[at + 1] in _JPEG_FRAMES:
                return int(max(struct.unpack_from(">HH", data, at + 5)))
            at += 2 + int.from_bytes(data[at + 2 : at + 4])
    return 0
