"""The states of a turn."""

from enum import IntEnum, auto


class Phase(IntEnum):
    """Where a turn is. It only ever moves down this list."""

    NEW = auto()  # It has not been entered.
    OPENING = auto()  # It waits for its leases or locks, and reads.
    OPEN = auto()  # Its body runs, and may write, call and save.
    CLOSING = auto()  # Its body has ended. Its commit, or the record of its failure, is on its way.

    # It can no longer commit or start a call, and has yet to end:
    IN_DOUBT = auto()  # A save was cut off, so it cannot know what the log holds.
    ALREADY_DONE = auto()  # Another attempt has finished its run.
    SUPERSEDED = auto()  # It was taken for dead, and another attempt has taken up its run.
    INTERRUPTED = auto()  # `interrupt`, `cancel` or an erasure has stopped it.

    # It has ended:
    COMMITTED = auto()  # Its last commit has landed.
    RETRIED = auto()  # It lost a conflict before any save, and `Store.run` makes another attempt.
    FAILED = auto()  # It raised, and nothing follows by itself.
    STOPPED = auto()  # It was interrupted.


ENDED = frozenset({Phase.COMMITTED, Phase.RETRIED, Phase.FAILED, Phase.STOPPED})

# What each of the gate's refusals makes of a turn.
AFTER_REFUSAL = {
    "done": Phase.ALREADY_DONE,
    "superseded": Phase.SUPERSEDED,
    "interrupted": Phase.INTERRUPTED,
    "cancelled": Phase.INTERRUPTED,
    "closed": Phase.INTERRUPTED,
}
