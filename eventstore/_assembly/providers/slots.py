"""The places in a native message that hold an image or a file, and what may be put there."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from eventstore._assembly import media, wording
from eventstore._assembly.providers.files import Attachment, file_of
from eventstore._assembly.shapes import Unreadable, builder, translated, type_of

TOO_LARGE = "it is too large for this request"
NO_ROOM = "the request has no room for it"
_DESTROYED = "it is no longer stored"
_SCREENSHOT, _GENERATED = "computer_call_output", "image_generation_call"


class Slot(NamedTuple):
    """`holder[key]` is a content part, or the field of an item that takes an image only."""

    holder: Any
    key: int | str
    file: Attachment

    @property
    def stored(self) -> media.StoredFile | None:
        """The file that the part refers to, if it is the store's."""
        return media.stored_file(self.holder[self.key])

    @property
    def size(self) -> int:
        """The bytes of base64 that it adds to a request."""
        stored = self.stored
        return len(self.file.data) if stored is None else (stored.size + 2) // 3 * 4

    def replace(self, reason: str) -> None:
        """Put in its place a note that tells the model what it misses."""
        part = self.holder[self.key]
        if type_of(self.holder) == _SCREENSHOT:
            self.holder[self.key] = wording.closing(_SCREENSHOT, "")["output"]
        elif type_of(self.holder) == _GENERATED:
            self.holder[self.key] = None
        else:
            is_item = part["type"].startswith("input_") and "input_audio" not in part
            self._put({"type": "input_text" if is_item else "text", "text": self.file.note(reason)})

    def fill(self, data: str) -> None:
        """Put a stored file's base64 in place of the reference."""
        part = builder.media(data, self.file.media_type, self.file.filename)
        if type_of(self.holder) != _SCREENSHOT:
            self._put(part)
        elif image := part.get("image_url"):
            self.holder[self.key] = {"type": "computer_screenshot", "image_url": image["url"]}
        else:
            self.replace("it is no image")

    def _put(self, part: dict[str, Any]) -> None:
        old = self.holder[self.key]
        part |= {mark: old[mark] for mark in ("cache_control",) if old.get(mark)}
        self.holder[self.key] = part if type(self.holder) is list else [part]


def of(holder: Any) -> Iterator[Slot]:
    """The slots of a message, and of the results in it, in order."""
    if type(holder) is not dict:
        return
    if type_of(holder) == _GENERATED and type(data := holder.get("result")) is str:
        yield Slot(holder, "result", Attachment(media.type_by_content(data) or "image/*", data))
    key = "content" if "content" in holder else "output"
    if type(inside := holder.get(key)) is list:
        for at, part in enumerate(inside):
            if type_of(part) == "tool_result":
                yield from of(part)
            elif type_of(part) and (file := file_of(part)):
                yield Slot(inside, at, file)
    elif type_of(inside) in (media.STORED, "computer_screenshot") and (
        file := file_of(holder[key])
    ):
        yield Slot(holder, key, file)


def in_any_shape(stored: Any) -> tuple[list[Any], list[Slot]]:
    """A stored message as native ones, and their slots. One that cannot be read has none."""
    try:
        messages = translated(stored)
    except Unreadable:
        return [stored], []
    return messages, [slot for message in messages for slot in of(message)]


def stored_files(stored: Any) -> list[media.StoredFile]:
    """The files in the store that a message of any shape refers to."""
    if type(stored) is not dict or (len(stored) == 2 and type(stored.get("content")) is str):
        return []
    return [file for slot in in_any_shape(stored)[1] if (file := slot.stored)]


def fill(message: Any, files: Mapping[media.FileKey, str]) -> None:
    """Replace a message's references to stored files by their content, or by a note."""
    for slot in of(message):
        if (stored := slot.stored) and stored.key in files:
            slot.fill(files[stored.key])
        elif stored:
            slot.replace(_DESTROYED)
