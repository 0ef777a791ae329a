"""What clients asked and were told, and what the database held in the end.

Nothing here or in the checker imports the library. Times are `time.monotonic()`, which all
processes of one machine share.
"""

import os
import pickle
from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple


class Change(NamedTuple):
    kind: str  # add, put, adjust or compact
    value: str | int  # A text that no other change has; for adjust, the amount.
    name: str | None = None
    through: int | None = None
    minimum: int | None = None
    maximum: int | None = None


class View(NamedTuple):
    """One stream's state, as a client was given it."""

    version: int
    messages: tuple = ()
    values: tuple = ()  # Sorted pairs, like counters.
    counters: tuple = ()


class Sent(NamedTuple):
    """A commit, noted before it is sent. Repeats of one commit share its name."""

    name: str
    writer: str  # The turn's id or else the actor, which its events will bear.
    writes: dict
    time: float
    relies_on: dict = {}  # noqa: RUF012  The version of each checked stream.
    prefixes: tuple = ()  # Checked too: what `relies_on` lacks under them was absent.
    key: str | None = None
    seen: int | None = None  # A compaction's.
    ends_turn: bool = False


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


class Replayed(NamedTuple):
    turn_id: str
    step: int
    digest: str | None  # None if there was no record.


class Exited(NamedTuple):
    """A turn ended, and the store did not say that it had failed to record that."""

    turn_id: str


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


class Feed(NamedTuple):
    """The whole feed in the end, as (position, stream, version)."""

    entries: list


class Anomaly(NamedTuple):
    kind: str
    detail: str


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
        # A kill may cut the last record short.
        with open(path, "rb") as file, suppress(EOFError, pickle.UnpicklingError):
            while True:
                self.note(pickle.load(file))


class Journal:
    """Notes records in a file, unbuffered, so that they outlive a `kill -9`."""

    def __init__(self, path):
        self._file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND)

    def note(self, record):
        os.write(self._file, pickle.dumps(record))
