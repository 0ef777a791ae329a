"""The plan of a context: what was selected. Turn records store it, so its form is permanent.

    version       of the turn's stream, with the turn's pending changes
    format        which `wording` applies; 1 if absent
    instructions  a text
    sources       [name, text] for each, and then the reason if it is the fallback
    sections      the names of the sections shown, each whole
    messages      pieces, in order; packed
    dropped       ranges of the history that the budget left no room for
    tokens        a count for each message, unless the estimate gives them; packed
    estimate      2 if that has `density.surplus`, else 1; the record notes it for all its steps
    files         if the messages refer to stored files: how many of those were still there
    request       the rest of the request, by name: a text, or a short value as [value]
    request_tokens    their count
    stale         ranges of the messages whose thinking is bound to another prefix
    recorded      true if something else built the request
    reply         the texts of the reply's messages; the record keeps them apart

Empty fields are absent. A text is the hex SHA-256 of JSON that is stored once a stream. In a
packed list, a text stands for a run of the list's values.

In the pieces, numbers are indexes into the history:

    [start, stop]                        those messages, as they are
    {"background": true}                 the message with the sources and the sections
    {"kept": text}                       a background message that stays in place
    {"text": text}                       a message that the history does not hold
    {"close": call, "id":, "form":}      a stock result for a call that has none; maybe "pending"
    {"move": result, "id":}              a result that came late
    {"omit": index, "id":}               no message: an orphan was left out here
    {"blocks": [...]}                    a user message made of "close" pieces, and of "move"
                                         and {"keep": index} pieces that name a "block"
    {"shorten": piece, "to": length}     one message, with each result cut to so many characters
    {"shorten": piece, "text": text}     one message, with notes in place of media

A "move" or a "keep" with a "text" is one part of a message that had to be translated.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Mapping
from hashlib import sha256
from itertools import accumulate
from typing import Any, NamedTuple, TypeAlias

from eventstore._assembly import wording
from eventstore._model import codec
from eventstore._model.errors import Erased
from eventstore._model.section import Section

Plan: TypeAlias = dict[str, Any]
Piece: TypeAlias = list[int] | dict[str, Any]

BACKGROUND: Piece = {"background": True}
_NO_TEXTS: Mapping[bytes, bytes] = {}
# The shortest runs that are worth a reference to a text.
_PIECES_A_TEXT = 4
_COUNTS_A_TEXT = 32


class Text(NamedTuple):
    """JSON that is stored once a stream, under its digest."""

    digest: bytes
    json: bytes

    @classmethod
    def of(cls, json: bytes) -> "Text":
        return cls(sha256(json).digest(), json)

    def keep(self, texts: dict[bytes, bytes]) -> str:
        """Add this to `texts`, and return what a plan calls it."""
        texts[self.digest] = self.json
        return self.digest.hex()


def load(reference: str, texts: Mapping[bytes, bytes]) -> Any:
    text = texts.get(bytes.fromhex(reference))
    if text is None:
        raise Erased("a text that this context was built from is no longer stored")
    return codec.decode(text)


def pack_pieces(pieces: list[Piece], start: int, texts: dict[bytes, bytes]) -> list[Any]:
    if len(pieces) <= _PIECES_A_TEXT:
        return pieces
    ends = (piece[1] if isinstance(piece, list) else 0 for piece in pieces)
    return _pack(pieces, list(accumulate(ends, max)), start, _PIECES_A_TEXT, texts)


def pack_counts(
    counts: list[int], pieces: list[Piece], start: int, texts: dict[bytes, bytes]
) -> list[Any]:
    places = [0]
    for piece in pieces:
        if isinstance(piece, list):
            places += range(*piece)
        elif "omit" not in piece:
            places.append(places[-1])
    return _pack(counts, places[1:], start, _COUNTS_A_TEXT, texts)


def _pack(
    values: list[Any], places: list[int], start: int, smallest: int, texts: dict[bytes, bytes]
) -> list[Any]:
    """Replace long runs of `values` by texts. `places` are their indexes in the history.

    From turn to turn these lists grow at the end and shrink at `start`, so storing each whole
    would repeat nearly all of it. A run is the values of an aligned block of the history whose
    size is a power of two: most runs are the same as in the last turn, and there are few.
    """
    done = bisect_right(places, start)
    packed = values[:done]
    place = start + 1
    while done < len(values):
        place += min(place & -place, 1 << (places[-1] + 1 - place).bit_length() - 1)
        run = values[done : bisect_left(places, place)]
        packed += run if len(run) < smallest else [Text.of(codec.dump(run)).keep(texts)]
        done += len(run)
    return packed


def unpack(packed: list[Any], texts: Mapping[bytes, bytes]) -> list[Any]:
    values: list[Any] = []
    for value in packed:
        values += unpack(load(value, texts), texts) if isinstance(value, str) else (value,)
    return values


def references(packed: Iterable[Any]) -> list[tuple[bytes, bool]]:
    """The digests that a packed list names itself, and for each whether it is a run."""
    found = []
    for value in packed:
        if isinstance(value, str):
            found.append((bytes.fromhex(value), True))
        elif isinstance(value, dict):
            piece = value if "text" in value else value.get("shorten", value)
            if isinstance(piece, dict) and (text := piece.get("text") or piece.get("kept")):
                found.append((bytes.fromhex(text), False))
    return found


def missing_texts(plan: Plan, texts: Mapping[bytes, bytes]) -> set[bytes]:
    """The digests that a plan needs, and `texts` lacks. Once loaded, they may name others."""
    named = [plan.get("instructions"), *plan.get("request", {}).values(), *plan.get("reply", ())]
    named += [text for _, text, *_ in plan.get("sources", ())]
    needed = {bytes.fromhex(text) for text in named if isinstance(text, str)}
    level = [*plan["messages"], *plan.get("tokens", ())]
    while found := references(level):
        needed.update(digest for digest, _ in found)
        runs = (texts[digest] for digest, is_run in found if is_run and digest in texts)
        level = [value for run in runs for value in codec.decode(run)]
    return {digest for digest in needed if digest not in texts}


def shown_in(text: str, texts: Mapping[bytes, bytes]) -> list[wording.Labelled]:
    """The sources and sections in a kept background message."""
    return [wording.Labelled(*labelled) for labelled in load(text, texts)["shown"]]


def request_of(plan: Plan, texts: Mapping[bytes, bytes]) -> dict[str, Any]:
    return {
        name: load(value, texts) if isinstance(value, str) else codec.copier(value[0])()
        for name, value in plan.get("request", {}).items()
    }


def message_of(piece: Piece, history: Section, texts: Mapping[bytes, bytes] = _NO_TEXTS) -> Any:
    """A fresh copy of the one message, or block, that a piece of the history stands for."""
    if isinstance(piece, list):
        return history[piece[0]].copy()
    if "text" in piece:
        return load(piece["text"], texts)
    if "kept" in piece:
        return wording.background(shown_in(piece["kept"], texts), kept=True)
    if "shorten" in piece:
        return wording.shortened(message_of(piece["shorten"], history, texts), piece["to"])
    if "blocks" in piece:
        return {"role": "user", "content": [message_of(part, history) for part in piece["blocks"]]}
    if "close" in piece:
        return wording.closing(piece["form"], piece["id"], "pending" in piece)
    item = history[piece["move"] if "move" in piece else piece["keep"]]
    return codec.copier(item.data["content"][piece["block"]])() if "block" in piece else item.copy()


def messages_of(
    pieces: list[Piece],
    history: Section,
    texts: Mapping[bytes, bytes],
    background: Callable[[], Any] = dict,
) -> list[Any]:
    messages = []
    for piece in pieces:
        if isinstance(piece, list):
            messages += history.copies(*piece)
        elif "omit" not in piece:
            messages.append(
                background() if piece == BACKGROUND else message_of(piece, history, texts)
            )
    return messages


def background_of(
    plan: Plan, texts: Mapping[bytes, bytes], sections: Mapping[str, Section]
) -> list[wording.Labelled]:
    """The sources and sections that have something to show."""
    results = ((name, load(text, texts)) for name, text, *_ in plan.get("sources", ()))
    shown = [
        wording.Labelled("source", name, [wording.as_text(result)])
        for name, result in results
        if not wording.is_empty(result)
    ]
    return shown + [
        wording.Labelled("section", name, [wording.as_text(item.data) for item in sections[name]])
        for name in plan.get("sections", ())
    ]
