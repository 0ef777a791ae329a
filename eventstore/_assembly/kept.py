"""Background that stays where the model saw it, for `Assembler(background="kept")`.

Each such message is a text of the turn that added it, and a note in that turn's record says where
it goes. Later turns only refer to it, so it is erased with any stream that the first turn read.
Its salt keeps those references from confirming a guess at what it said.
"""

import secrets
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from eventstore._assembly.plan import Text, shown_in
from eventstore._assembly.shapes.traits import traits_of
from eventstore._assembly.wording import Labelled
from eventstore._model import codec
from eventstore._model.changes import HISTORY
from eventstore._model.fold import Fold
from eventstore._model.section import Section


class Kept(NamedTuple):
    """A background message, which goes before the history's index `place`."""

    place: int
    text: str
    shown: list[Labelled]


def locate(
    notes: Iterable[Mapping[str, Any]], texts: Mapping[bytes, bytes], fold: Fold, start: int
) -> list[Kept]:
    """The noted messages that lie in the history from `start` on, and were not erased."""
    history = fold.section(HISTORY)
    first = max(start - 1, history.gap.stop)
    indexes = {item.id(fold.stream): at for at, item in enumerate(history.items(first), first)}
    found = {}
    for note in notes:
        if "kept" in note and bytes.fromhex(note["kept"]) in texts:
            index = indexes.get(note.get("before") or note["after"])
            if index is not None:
                place = _past_results(history, index + ("after" in note))
                found[note["kept"]] = Kept(place, note["kept"], shown_in(note["kept"], texts))
    return sorted((kept for kept in found.values() if kept.place >= start), key=lambda k: k.place)


def changes(visible: Iterable[Kept], current: list[Labelled]) -> list[Labelled]:
    """What the model has yet to be told. A part that is gone comes with no entries."""
    told = {(part.kind, part.name): part for kept in visible for part in kept.shown}
    changed = [part for part in current if told.pop((part.kind, part.name), None) != part]
    return changed + [part._replace(entries=[]) for part in told.values() if part.entries]


def next_place(history: Section, user: int | None, visible: list[Kept]) -> int | None:
    """Where new background goes: after all that the model has seen. None if it has to wait."""
    end = len(history)
    if user == end - 1 and all(kept.place < end - 1 for kept in visible):
        return user
    for index in reversed(range(0 if user is None else user, end)):
        if (traits := traits_of(history[index].data)).kind != "result":
            # A user message would end the turn of a tool that the provider is running.
            return None if traits.paused else end
    return end


def add(
    shown: list[Labelled], place: int, fold: Fold, texts: dict[bytes, bytes]
) -> tuple[Kept, dict[str, str]]:
    """A new background message, and the note by which later turns find it."""
    history = fold.section(HISTORY)
    text = Text.of(codec.dump({"salt": secrets.token_hex(16), "shown": shown})).keep(texts)
    side, index = ("before", place) if place < len(history) else ("after", place - 1)
    return Kept(place, text, shown), {"kept": text, side: history[index].id(fold.stream)}


def _past_results(history: Section, place: int) -> int:
    """A result may have come since, and nothing goes between it and its call."""
    while place < len(history):
        traits = traits_of(history[place].data)
        if traits.kind != "result" and not traits.clings:
            break
        place += 1
    return place
