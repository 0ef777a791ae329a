"""Finds the thinking blocks that Claude would refuse, because what came before them has changed.

A block is bound to the tools, the system prompt and the messages that it was produced under. The
turn that adds it notes a hash of those, and later contexts compare. For a block with no note,
such as an imported one, the history's own signs of change decide.
"""

from collections.abc import Iterable, Iterator, Mapping
from hashlib import sha256
from typing import Any, NamedTuple

from eventstore._assembly.context import Context
from eventstore._assembly.provenance import leaves
from eventstore._assembly.shapes.traits import Traits, traits_of
from eventstore._model import codec
from eventstore._model.section import Item

_HASH_LENGTH = 16
_NOW = 2**63  # As the version of a change that the history does not date.


class _Message(NamedTuple):
    text: bytes
    traits: Traits
    place: int | None = None  # Its index in the history.
    written: int = 0

    @property
    def is_prompt(self) -> bool:
        return self.traits.kind == "system" and not self.traits.in_place


class _Prefix:
    """A running hash of a request. System messages count first, as they go into `system`."""

    def __init__(self, request: Mapping[str, Any], messages: Iterable[_Message]) -> None:
        self._hash = sha256(codec.dump([request.get("tools"), request.get("system")]))
        for message in messages:
            if message.is_prompt:
                self._hash.update(message.text)

    def add(self, message: _Message, without_thinking: bool) -> None:
        if not message.is_prompt:
            self._hash.update(message.text + (b"-" if without_thinking else b"+"))

    def note(self, message: _Message) -> dict[str, str]:
        return {
            "thinking": sha256(message.text).hexdigest()[:_HASH_LENGTH],
            "under": self._hash.hexdigest()[:_HASH_LENGTH],
        }


def notes_for(context: Context, added: Iterable[Item]) -> Iterator[dict[str, str]]:
    """A note for each message with thinking among those that were `added` after a context."""
    messages = list(_messages(context))
    prefix, stale = _Prefix(context.request, messages), context._stale_thinking()
    for position, message in enumerate(messages):
        prefix.add(message, message.traits.signed and position in stale)
    for item in added:
        message = _of_item(item)
        if message.traits.signed:
            yield prefix.note(message)
        prefix.add(message, False)


def stale_ranges(
    context: Context, notes: Iterable[Mapping[str, Any]], moved_before: int
) -> list[list[int]]:
    """The ranges of a context's messages whose thinking has to be left out.

    Messages before the index `moved_before` were written under a background that has moved on.
    """
    noted: dict[str, set[str]] = {}
    for note in notes:
        if "thinking" in note:
            noted.setdefault(note["thinking"], set()).add(note["under"])
    messages = list(_messages(context))
    prefix = _Prefix(context.request, messages)
    # The version of the latest change to what precedes a message.
    changed = max((m.written for m in messages if m.is_prompt), default=0)
    trimmed = "dropped" in context._plan
    ranges: list[list[int]] = []
    stale = False
    for position, message in enumerate(messages):
        if message.traits.signed:
            follows_stale, now = stale, prefix.note(message)
            if now["thinking"] in noted:
                stale = now["under"] not in noted[now["thinking"]]
            else:
                moved = (message.place or 0) < moved_before
                stale = follows_stale or trimmed or moved or changed > message.written
            if stale and follows_stale:
                ranges[-1][1] = position + 1
            elif stale:
                ranges.append([position, position + 1])
        prefix.add(message, message.traits.signed and stale)
        changed = max(changed, message.written)
    return ranges


def _of_item(item: Item, index: int | None = None) -> _Message:
    message = item.data
    return _Message(codec.dump(message), traits_of(message), index, item.written)


def _messages(context: Context) -> Iterator[_Message]:
    """A message whose file was destroyed is no longer the same to the model."""
    gone = sorted(codec.dump(id) for _, id in context._destroyed)
    for message in _as_stored(context):
        lacking = b"".join(id for id in gone if id in message.text)
        yield message._replace(text=message.text + lacking, written=_NOW) if lacking else message


def _as_stored(context: Context) -> Iterator[_Message]:
    history = context._history
    for message in context._opening():
        yield _Message(codec.dump(message), traits_of(message))
    for piece in context._pieces():
        if isinstance(piece, list):
            yield from map(_of_item, history.items(*piece), range(*piece))
        elif "omit" not in piece:
            message = context._message(piece)
            indexes = [index for verb, index, _ in leaves([piece]) if verb != "close"]
            written = max((history[index].written for index in indexes), default=0)
            if "shorten" in piece and "text" in piece:  # It has notes in place of media.
                written = _NOW
            # Kept background counts by its salted digest, which says nothing once it is erased.
            text = codec.dump(piece if "kept" in piece else message)
            yield _Message(text, traits_of(message), min(indexes, default=None), written)
