"""What a read or a change relies on, for `check="used"`."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, assert_never

from eventstore._model.drafts import Draft
from eventstore._model.names import FreshId

TargetKind = Literal["value", "counter", "fragment", "section"]


class Target(NamedTuple):
    """A part of a stream. Without a `name`, it is everything of its kind."""

    kind: TargetKind
    name: str | None = None


ANY_VALUE, ANY_COUNTER, ANY_FRAGMENT = Target("value"), Target("counter"), Target("fragment")
EVERYTHING = (ANY_VALUE, ANY_COUNTER, ANY_FRAGMENT)


def used_by(draft: Draft) -> Sequence[Target]:
    """What a change would overwrite. A plain addition and an adjustment commute with all."""
    match draft.kind:
        case "put" | "unset":
            return (Target("value", draft.name),)
        case "add" | "replace" | "remove":
            plain = draft.name is None or isinstance(draft.name, FreshId)
            return () if plain else (Target("fragment", draft.name),)
        case "clear" | "compact":
            return (Target("section", draft.section),)
        case "adjust" | "erase" | "redact":
            return ()
    assert_never(draft.kind)


def changed_by(draft: Draft) -> Sequence[Target]:
    """What others may have used of that which a change moves."""
    if draft.kind == "adjust":
        return (Target("counter", draft.name),)
    return (*used_by(draft), Target("section", draft.section)) if draft.section else used_by(draft)
