"""What copying a conversation between two stores has to do, whichever the framework.

A copy compares three things: the source, the destination, and what both held when the last copy
ended. Streams under `copies/` identify the third, and hold no content.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from typing import Any, TypeVar

from eventstore import Limits

T = TypeVar("T")

COPIES = "copies/"


class Action(Enum):
    EQUAL = auto()  # Both hold the same.
    APPEND = auto()  # The source has all that the destination has, and more.
    REPLACE = auto()  # The source lost something, and only a copy has written to the destination.
    LEAVE = auto()  # The destination has moved on, and the source has nothing new.
    REFUSE = auto()  # Both have moved on.


def choose(
    source: T,
    destination: T,
    *,
    extends: Callable[[T, T], bool],
    was_copied: Callable[[T], bool],
    inward: bool,
    last_was_inward: bool,
) -> Action:
    """`extends(a, b)` says that `a` has all of `b`; `was_copied`, that the last copy left this."""
    if source == destination:
        return Action.EQUAL
    if inward and was_copied(source):
        return Action.LEAVE  # Only inward: an outward copy may be the first to a second target.
    if extends(source, destination):
        return Action.APPEND
    # What was last copied out is the original, and no source may delete it.
    if was_copied(destination) and (last_was_inward or not inward):
        return Action.REPLACE
    return Action.LEAVE if was_copied(source) or extends(destination, source) else Action.REFUSE


def batches(contents: Iterable[Any], limits: Limits) -> Iterator[list[Any]]:
    """Split JSON data into lists that each fill at most half of a commit."""
    batch: list[Any] = []
    size = 0
    for content in contents:
        size += (own := len(json.dumps(content, default=str)))
        if batch and (size > limits.commit_bytes // 2 or len(batch) >= limits.commit_changes // 2):
            yield batch
            batch, size = [], own
        batch.append(content)
    if batch:
        yield batch
