"""What differs between two versions of a stream, or between two turns' contexts."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any, Literal, TypeAlias

from eventstore._assembly import Context
from eventstore._audit import replay
from eventstore._log import reading
from eventstore._log.scope import Scope
from eventstore._model import codec
from eventstore._model.names import check_version
from eventstore._model.state import State
from eventstore._runtime.effects import Op

What = Literal["fragment", "value", "counter", "message"]
_Named = list[tuple[str, Any]]  # Messages, each with where it came from.
_BACKGROUND = "background"


@dataclass(frozen=True, slots=True)
class Difference:
    """`name` is a fragment's id, a value's or counter's name, or where a message came from."""

    change: Literal["added", "removed", "changed"]
    what: What
    name: str
    before: Any = None
    after: Any = None
    section: str | None = None  # Of a fragment.


Diff: TypeAlias = list[Difference]


def diff(scope: Scope, stream: str, before: int, after: int | None) -> Op[Diff]:
    stream, before = scope.stream_name(stream), check_version(before, "before")
    after = None if after is None else check_version(after, "after")
    old = (yield from reading.snapshot(scope, [stream], before))[stream]
    new = (yield from reading.snapshot(scope, [stream], after))[stream]
    differences: Diff = []
    for section in sorted({*old.sections, *new.sections}):
        differences += _compare(
            "fragment", _fragments(old, section), _fragments(new, section), section
        )
    differences += _compare("value", _by_name(old.values), _by_name(new.values))
    differences += _compare("counter", _by_name(old.counters), _by_name(new.counters))
    return differences


_Placed = Mapping[tuple[int, str], Any]


def _fragments(state: State, section: str) -> _Placed:
    return {(each.version, each.id): each.content for each in state.fragments(section)}


def _by_name(named: Mapping[str, Any]) -> _Placed:
    return {(0, name): value for name, value in named.items()}


def _compare(
    what: What, old: _Placed, new: _Placed, section: str | None = None
) -> Iterator[Difference]:
    for key in sorted(old.keys() | new.keys(), key=lambda key: (key[0], key not in old, key[1])):
        if key not in new:
            yield Difference("removed", what, key[1], old[key], None, section)
        elif key not in old:
            yield Difference("added", what, key[1], None, new[key], section)
        elif codec.dump(old[key]) != codec.dump(new[key]):  # To Python, 1 equals 1.0 and True.
            yield Difference("changed", what, key[1], old[key], new[key], section)


def diff_turns(scope: Scope, turn_a: str, turn_b: str) -> Op[Diff]:
    before = yield from replay.replay(scope, turn_a)
    return diff_contexts(before, (yield from replay.replay(scope, turn_b)))


def diff_contexts(before: Context, after: Context) -> Diff:
    """The background is compared apart, and first: it changes its place in every turn."""
    sides = _named_messages(before), _named_messages(after)
    messages = ([each for each in side if each[0] != _BACKGROUND] for side in sides)
    backgrounds = ([each for each in side if each[0] == _BACKGROUND] for side in sides)
    return _aligned(*backgrounds) + _aligned(*messages)


def _aligned(old: _Named, new: _Named) -> Diff:
    old_texts, new_texts = ([codec.dump(message) for _, message in side] for side in (old, new))
    differences = []
    for tag, i, j, k, m in SequenceMatcher(None, old_texts, new_texts, False).get_opcodes():
        if tag == "equal":
            continue
        for was, now in zip_longest(old[i:j], new[k:m]):
            if was and now and was[0] == now[0]:
                differences.append(Difference("changed", "message", now[0], was[1], now[1]))
                continue
            if was:
                differences.append(Difference("removed", "message", was[0], was[1], None))
            if now:
                differences.append(Difference("added", "message", now[0], None, now[1]))
    return differences


def _named_messages(context: Context) -> _Named:
    names: dict[int | None, str] = {}
    for part in context.parts:
        in_background = part.kind in ("source", "section")
        names.setdefault(
            part.message, _BACKGROUND if in_background else part.fragment_id or part.kind
        )
    return [(names[index], message) for index, message in enumerate(context.messages())]
