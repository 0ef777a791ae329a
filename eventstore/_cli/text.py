"""Untrusted text, made fit for one line of a terminal."""

import re
import unicodedata
from collections.abc import Iterator

_NOT_PLAIN = re.compile(r"[^ -~]")
_NAMED = {"\n": r"\n", "\r": r"\r", "\t": r"\t"}
# Controls, format characters (bidi overrides, invisible tags), surrogates, line separators,
# and code points so new that nothing is known of them.
_UNSAFE = frozenset({"Cc", "Cf", "Cs", "Cn", "Zl", "Zp"})
_JOINERS = "\u200c\u200d"  # Persian and emoji need them, and they move nothing.


def visible(text: str, encoding: str = "utf-8") -> str:
    """`text` with an escape for all that a terminal would obey, hide or fail to encode."""
    if text.isascii() and text.isprintable():
        return text
    return _NOT_PLAIN.sub(_shown, text).encode(encoding, "backslashreplace").decode(encoding)


def _shown(match: re.Match[str]) -> str:
    character = match[0]
    if character in _JOINERS or unicodedata.category(character) not in _UNSAFE:
        return character
    return _NAMED.get(character) or character.encode("unicode_escape").decode()


def width(text: str) -> int:
    """The columns that visible text takes."""
    return len(text) if text.isascii() else sum(map(_columns, text))


def _columns(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


def clipped(text: str, columns: int) -> str:
    """Visible text, ending in dots if it would take more than `columns`."""
    if width(text) <= columns:
        return text
    room = columns - 3
    for length, character in enumerate(text):
        room -= _columns(character)
        if room < 0:
            return text[:length] + "..."
    return text


def wrapped(text: str, columns: int) -> Iterator[str]:
    """Visible text in rows of at most `columns`, broken after a space where there is one."""
    start = 0
    while True:
        end = min(start + columns, len(text))
        while (excess := width(text[start:end]) - columns) > 0:
            end -= (excess + 1) // 2
        if end == len(text):
            yield text[start:]
            return
        end = text.rfind(" ", start + columns // 3, end) + 1 or end
        yield text[start:end]
        start = end


def share(done: int, total: int, noun: str) -> str:
    return f"{done / max(total, done, 1):.0%}  {counted(done, noun)}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
