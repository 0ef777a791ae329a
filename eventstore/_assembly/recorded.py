"""Requests that something else built, as plans that store each message once.

A message that the history holds is a range, and any other is a text. Long lists of those are
packed into a tree of texts, whose boundaries depend on content alone. So a request shares all
but a few nodes with the one before it, also if its start was trimmed or its head has changed.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple
from zlib import crc32

from pydantic_core import to_json

from eventstore._assembly.earlier import EarlierTurns
from eventstore._assembly.plan import Piece, Plan, Text, references
from eventstore._model import codec
from eventstore._model.errors import InvalidInput
from eventstore._model.limits import Limits
from eventstore._model.section import NotLoaded, Section
from eventstore._runtime.effects import Op

_MEAN_RUN = 4
_LONGEST_RUN = 16
_REQUESTS_COMPARED = 8
_LOOK_BACK = 32  # How much further back than its length a request is looked for in the history.


class _Hashes(NamedTuple):
    """The note with a hash of each message of the history, from `start` on."""

    start: int
    hashes: tuple[int | None, ...]


def pieces_of(
    messages: Sequence[Any], history: Section, limits: Limits, texts: dict[bytes, bytes]
) -> list[Piece]:
    """The pieces that stand for `messages`. Their texts are added to `texts`."""
    start, known = _recent_hashes(history, len(messages) + _LOOK_BACK)
    places: dict[int | None, int] = {}
    pieces: list[Piece] = []
    span: list[int] = [start, start]
    for number, message in enumerate(messages):
        key = _hash(message)
        at = span[1] - start
        if key is None or at >= len(known) or known[at] != key:
            places = places or dict(zip(known[::-1], range(len(known))[::-1], strict=True))
            at = -1 if key is None else places.get(key, -1)
        if at < 0:
            text = Text.of(codec.encode(message, limits, f"messages[{number}]"))
            pieces.append({"text": text.keep(texts)})
        elif pieces and pieces[-1] is span and span[1] == start + at:
            span[1] += 1
        else:
            pieces.append(span := [start + at, start + at + 1])
    return pieces


def part_of(history: Section, part: slice) -> Plan:
    """The members of a plan that shows a slice of the history, and has dropped what is before."""
    try:
        span = range(len(history))[part]
    except (TypeError, ValueError):
        span = None
    if span is None or span.step != 1:
        raise InvalidInput("a slice of the history needs whole numbers, and takes no step")
    if span and span.start < history.gap.stop and span.stop > history.gap.start:
        raise NotLoaded
    shown = {"messages": [[span.start, span.stop]] if span else []}
    return shown | {"dropped": [[0, span.start]]} if span.start else shown


def _hash(message: Any) -> int | None:
    """Unlike `==`, this tells key orders apart, and 1 from True."""
    try:
        return hash(to_json(message))
    except ValueError:
        return None


def _recent_hashes(history: Section, count: int) -> _Hashes:
    start = max(len(history) - count, history.gap.stop)
    note: _Hashes | None = history.notes.get(_Hashes)
    kept = note.hashes[start - note.start :] if note and note.start <= start else ()
    new = (_hash(item.data) for item in history.items(start + len(kept)))
    note = history.notes[_Hashes] = _Hashes(start, (*kept, *new))
    return note


def pack(pieces: list[Piece], texts: dict[bytes, bytes]) -> list[Any]:
    """Replace runs of pieces by texts, then runs of those texts, and so on.

    The first piece, often a prompt that changes, and each level's unfinished run stay outside.
    """
    level: list[Any] = pieces[1:]
    unfinished: list[Any] = []
    while level:
        nodes, run = [], []
        for value in level:
            run.append(value)
            at_boundary = len(run) > 1 and crc32(codec.dump_simple(value)) % _MEAN_RUN == 0
            if at_boundary or len(run) == _LONGEST_RUN:
                nodes.append(Text.of(codec.dump_simple(run)).keep(texts))
                run = []
        level, unfinished = nodes, run + unfinished
    return pieces[:1] + unfinished


def has_texts(plan: Plan) -> bool:
    """Whether a plan is of a recorded request with more than ranges of the history."""
    return "recorded" in plan and not all(isinstance(piece, list) for piece in plan["messages"])


def last_requests(bodies: Iterable[dict[str, Any]]) -> list[Any]:
    """The packed pieces of a turn's last few recorded requests, which may be of several agents."""
    plans = [plan for body in bodies for plan in body.get("steps", ()) if has_texts(plan)]
    return [piece for plan in plans[-_REQUESTS_COMPARED:] for piece in plan["messages"]]


def already_stored(
    packed: Iterable[Any], texts: Mapping[bytes, bytes], earlier: EarlierTurns
) -> Op[set[bytes]]:
    """The digests of all that an earlier turn's `packed` pieces and `texts` have in common.

    Only the nodes that `texts` lacks are fetched, and those lie on the paths to what changed.
    """
    stored: set[bytes] = set()
    level = list(packed)
    while level:
        found = references(level)
        runs = {digest for digest, is_run in found if is_run} - stored
        stored.update(digest for digest, _ in found)
        nodes = [texts[digest] for digest in runs if digest in texts]
        if missing := [digest for digest in runs if digest not in texts]:
            nodes += (yield from earlier.texts(missing)).values()
        level = [value for node in nodes for value in codec.decode(node)]
    return stored
