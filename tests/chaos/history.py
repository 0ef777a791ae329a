"""What clients asked and were told, and what the database held in the end.

Nothing here or in the checker imports the library. Times are `time.monotonic()`, which all
processes of one machine share.
"""

import os
import pickle
from collections import defaultdict
from contextlib import suppress
from math import inf
from typing import NamedTuple

FRAGMENT_IDS = ("a", "b")
SOLO = "solo/"  # Only one turn ever opens on a stream under this prefix.
JOB = "job."  # The keys of submitted runs begin so.
# A text that begins so stands for an assistant's message, a call of a tool, or that call's result.
REPLY, CALL, RESULT = "~reply.", "~call.", "result of "
TWO_CALLS = f"{CALL}two."  # The second one's id ends in a plus.
TOOL = "refund"


class Change(NamedTuple):
    """A change as it is sent, or as the log has it.

    A redaction has the `name` or else the text of its fragment. Of a change whose content is
    gone, the log has the kind "destroyed", and the former kind as its `name`.
    """

    kind: str  # add, put, adjust, compact, remove, clear, erase or redact
    value: str | int | None = None  # A text that no other change has; for adjust, the amount.
    name: str | None = None
    through: int | None = None
    minimum: int | None = None
    maximum: int | None = None

    def __repr__(self):
        return f"<{' '.join(str(field) for field in self if field is not None)}>"


class View(NamedTuple):
    """One stream's state, as a client was given it."""

    version: int
    messages: tuple = ()
    values: tuple = ()  # Sorted pairs, like counters.
    counters: tuple = ()


class Use(NamedTuple):
    """What a turn learned from a stream without its version, under `check="used"`."""

    stream: str
    kind: str  # value, values, counter, fragment or tail
    name: str | int | None  # For tail, the length.
    seen: object


class Sent(NamedTuple):
    """A commit, noted before it is sent. Repeats of one commit share its name."""

    name: str
    writer: str  # The turn's id or else the actor, which its events will bear.
    writes: dict
    time: float
    relies_on: dict = {}  # noqa: RUF012  By stream, its version; None if that is not checked.
    prefixes: tuple = ()  # Checked too: what `relies_on` lacks under them was absent.
    key: str | None = None
    seen: int | None = None  # A compaction's.
    ends_turn: bool = False
    used: tuple = ()
    copies: tuple | None = None  # A fork's source, version and target; it has no `writes`.
    closes: str | None = None  # The prefix of a closing erasure, which has none either.


class Answered(NamedTuple):
    """The answer to one `Sent`. A client that is killed or cancelled notes none."""

    name: str
    status: str  # landed, refused or unknown
    time: float
    versions: dict | None = None
    duplicate: bool = False
    count: int | None = None
    key: str | None = None  # The one that OutcomeUnknown gave.


class Read(NamedTuple):
    views: dict
    start: float
    end: float
    prefixes: tuple = ()
    instant: bool = True  # Whether the views claim to be one snapshot of the present.
    past: bool = False  # They are of an earlier version, and lack what was destroyed since.


class Followed(NamedTuple):
    """One `follow(after, wait=False)`, as (position, stream, version)."""

    after: int
    entries: list
    start: float
    to_the_end: bool
    prefix: str = ""


class Assembled(NamedTuple):
    turn_id: str
    step: int
    digest: str


class Windowed(NamedTuple):
    """The history in a context under the budget, with or without `window=True`."""

    stream: str
    version: int
    texts: tuple


class Ran(NamedTuple):
    """The function of a `once` was called. `call` is the work, name, input and place."""

    call: tuple
    result: str
    outside_key: str
    turn_id: str
    time: float
    at_most_once: bool = False


class Got(NamedTuple):
    """A `once` returned."""

    call: tuple
    result: str
    time: float


class Taken(NamedTuple):
    """`unanswered_calls(this_run=True)` gave a turn the call with this text."""

    turn_id: str
    text: str


class Dropped(NamedTuple):
    """A call's function has run, and `once` raised `Conflict` instead of recording the result."""

    tenant: str
    opened_at: float
    time: float


class Barred(NamedTuple):
    """A turn or a write ended in `Erased`."""

    work: str | None
    streams: frozenset
    time: float


class Interrupting(NamedTuple):
    """An `interrupt`, noted before it is sent."""

    stream: str
    time: float


class Doomed(NamedTuple):
    """`interrupt` said that it had stopped a turn, which can only have been this one."""

    turn_id: str


class Stopped(NamedTuple):
    """A turn ended in `Interrupted`."""

    stream: str
    time: float
    key: str | None = None


class Trying(NamedTuple):
    """A `turn` or `run` under a key, noted before it begins."""

    key: str
    stream: str
    start: float


class Tried(NamedTuple):
    """That has ended, and the store has recorded how."""

    key: str
    start: float
    end: float
    ending: str


class Cancelling(NamedTuple):
    """A `runs.cancel`, noted before it is sent."""

    key: str
    start: float


class Cancelled(NamedTuple):
    key: str
    start: float
    end: float
    was_open: bool


class Status(NamedTuple):
    """What `runs.get` or `runs.list` said of a run; None if there was none.

    `unfinished()` says "unfinished".
    """

    key: str
    status: str | None
    start: float
    end: float


class Submitted(NamedTuple):
    """A `runs.submit` has returned. `text` is in its input."""

    key: str
    stream: str
    text: str
    start: float
    end: float


class Retrying(NamedTuple):
    """A `runs.retry`, noted before it is sent."""

    key: str
    start: float = 0


class Handling(NamedTuple):
    """A worker has called its handler, and that has ended."""

    key: str
    start: float
    end: float
    ending: str


class Watched(NamedTuple):
    """All that `runs.watch` gave, as (position, kind, data), over one or several calls."""

    key: str
    chunks: list
    end: float = inf


class Served(NamedTuple):
    """A submitted run in the end. Its times are the database's."""

    key: str
    status: str
    started_at: object
    ended_at: object


class Handled(NamedTuple):
    """A subscription's batch, as (position, stream, version), noted before it counts as done."""

    name: str
    entries: list


class Acked(NamedTuple):
    """The transaction of a batch's `ack` has committed."""

    name: str
    entries: list


class Subscribed(NamedTuple):
    """Where a subscription stood in the end."""

    name: str
    prefix: str
    position: int


class Planted(NamedTuple):
    """A text that no `erase_tenant` may leave which starts after `time`."""

    tenant: str
    text: str
    time: float


class Wiping(NamedTuple):
    """An `erase_tenant`, noted before it is sent."""

    tenant: str
    start: float


class Wiped(NamedTuple):
    """An `erase_tenant` has returned."""

    tenant: str
    start: float
    end: float


class Mirrored(NamedTuple):
    """A stream may have been imported into another tenant. In the end it is imported once more."""

    stream: str


class Remains(NamedTuple):
    """The texts that one table held: in the mirror, or in the run's other tenants."""

    table: str
    texts: frozenset
    in_mirror: bool = False
    time: float = inf  # By default, in the end.


class Opened(NamedTuple):
    """A turn has opened, between the times `asked` and `time`."""

    turn_id: str
    stream: str
    work: str  # What the attempts under one key share, and those of one `store.run`.
    streams: frozenset  # All that it may touch.
    asked: float
    time: float
    resumed: bool = False


class Replayed(NamedTuple):
    turn_id: str
    step: int
    digest: str | None  # None if there was no record.


class Exited(NamedTuple):
    """A turn ended, and the store did not say that it had failed to record that."""

    turn_id: str
    time: float = inf


class Recorded(NamedTuple):
    turn_id: str
    outcome: str


class Called(NamedTuple):
    kind: str
    seconds: float
    ending: str  # "ok", or the name of an error.
    detail: str = ""


class Stored(NamedTuple):
    """An event of the final log."""

    stream: str
    version: int
    writer: str
    commit_id: str
    change: Change
    is_pruned: bool = False  # Then this is the event as it was archived.


class Archived(NamedTuple):
    """An event as a subscription gave it, before any prune could pass it."""

    event: Stored
    position: int


class Pruning(NamedTuple):
    """A `prune`, noted before it is sent. It spares all that is newer than `before`."""

    prefix: str
    start: float
    before: float


class Feed(NamedTuple):
    """The whole feed in the end, as (position, stream, version)."""

    entries: list


class Anomaly(NamedTuple):
    kind: str
    detail: str


OF_ANY_TENANT = (Anomaly, Dropped, Planted, Wiping, Wiped)


class History:
    """Records by type: `history[Sent]`."""

    def __init__(self, records=()):
        self._records = defaultdict(list)
        for record in records:
            self.note(record)

    def note(self, record):
        self._records[type(record)].append(record)

    def __getitem__(self, kind):
        return self._records[kind]

    def load(self, path):
        views = {}
        # A kill may cut the last record short.
        with open(path, "rb") as file, suppress(EOFError, pickle.UnpicklingError):
            while True:
                record = pickle.load(file)
                if isinstance(record, Read):  # Most views are given many times.
                    record.views.update(
                        {s: views.setdefault(v, v) for s, v in record.views.items()}
                    )
                self.note(record)


class Journal:
    """Notes records in a file, unbuffered, so that they outlive a `kill -9`."""

    def __init__(self, path):
        self._file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND)

    def note(self, record):
        os.write(self._file, pickle.dumps(record))
