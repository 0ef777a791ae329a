"""Images and files in a message, in any of the three APIs' spellings."""

import base64
import re
from typing import Any, NamedTuple

from eventstore._assembly.media import PDF, type_by_content

_IMAGE_TYPES = ("image/jpeg", "image/png", "image/gif", "image/webp")
TEXT_TYPES = re.compile(r"text/|application/(json|xml|x?-?yaml)$")
_DATA_URL = re.compile(r"data:([^;,]*)[^,]*;base64,")


class Attachment(NamedTuple):
    """An image or a file: inline `data` in base64, or a `url`, or neither if it was uploaded."""

    media_type: str  # "image/*" for an image whose type is not known.
    data: str = ""
    url: str = ""
    filename: str = ""

    @property
    def is_image(self) -> bool:
        """Whether it is an image that all three APIs take."""
        return self.media_type in _IMAGE_TYPES or (self.media_type == "image/*" and bool(self.url))

    @property
    def is_text(self) -> bool:
        return bool(self.data and TEXT_TYPES.match(self.media_type))

    @property
    def address(self) -> str:
        return self.url or f"data:{self.media_type};base64,{self.data}"

    def as_text(self) -> str:
        """A text file's content; for any other, a note that tells the model what it misses."""
        if self.is_text:
            try:
                return base64.b64decode(self.data + "==").decode(errors="replace")
            except ValueError:
                pass
        return self.note("this API does not take it here")

    def note(self, reason: str) -> str:
        name = self.url or self.filename or "An attachment"
        return f"[{name} ({self.media_type}) is left out: {reason}.]"


def file_of(part: dict[str, Any]) -> Attachment | None:
    """The image or the file that a content part holds, if any."""
    match part:
        case {"type": "image_url", "image_url": {"url": str(url)} | str(url)}:
            return _at(url, "image/*")
        case {"type": "input_image" | "computer_screenshot", "image_url": str(url)}:
            return _at(url, "image/*")
        case {"type": "file", "file": dict(fields)}:
            return _of_fields(fields)
        case {"type": "input_file"}:
            return _of_fields(part)
        case {"type": "input_audio", "input_audio": {"data": str(data), "format": str(kind)}}:
            return Attachment(f"audio/{kind}", data)
        case {"type": "image" | "document" as kind, "source": dict(source)}:
            return _of_source(source, "image/*" if kind == "image" else PDF)
        case {"type": "image", "data": str(data), "mimeType": str(kind)}:  # From an MCP server.
            return _inline(data, kind)
        case {"type": "image"} if part.keys() <= {"type", "url", "index", "text"}:  # Hugging Face.
            return _at(str(part.get("url") or ""), "image/*")
        case {"type": "input_image" | "image_file"}:
            return Attachment("image/*")
        case {"type": "input_audio", "audio_url": str(url)}:
            return _at(url, "audio/*")
        case {"type": "input_audio" | "input_video_reference" as kind}:
            return Attachment(f"{kind.split('_')[1]}/*")
        case {"type": "stored_file"}:
            return Attachment(str(part.get("media_type")), filename=str(part.get("name") or ""))
    return None


def _of_fields(fields: dict[str, Any]) -> Attachment:
    name = fields.get("filename")
    match fields:
        case {"file_data": str(data)} if data:
            file = _at(data, PDF) if ":" in data[:8] else _inline(data, "application/octet-stream")
        case {"file_url": str(url)}:
            file = _at(url, PDF)
        case _:
            file = Attachment("application/octet-stream")
    return file._replace(filename=name if type(name) is str else "")


def _of_source(source: dict[str, Any], media_type: str) -> Attachment:
    match source:
        case {"type": "url", "url": str(url)}:
            return _at(url, media_type)
        case {"type": "base64", "data": str(data)}:
            return _inline(data, str(source.get("media_type") or media_type))
        case {"data": str(text)} | {"content": str(text)}:
            return Attachment(
                "text/plain", base64.b64encode(text.encode(errors="replace")).decode()
            )
        case {"content": list(blocks)}:
            texts = (str(block.get("text", "")) for block in blocks if type(block) is dict)
            return _of_source({"data": "\n".join(texts)}, media_type)
    return Attachment(media_type)


def _at(url: str, media_type: str) -> Attachment:
    if match := _DATA_URL.match(url):
        return _inline(url[match.end() :], match[1] or media_type)
    return Attachment(media_type, url=url)


def _inline(data: str, declared: str) -> Attachment:
    """The content decides the type: Anthropic refuses an image that is labelled wrongly."""
    return Attachment(
        type_by_content(data) or declared.lower().replace("image/jpg", "image/jpeg"), data
    )
