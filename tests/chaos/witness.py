"""Calls a store, sync or async, and notes what it asked and what it was told."""

import hashlib
import itertools
import json
from contextlib import contextmanager
from time import monotonic

from eventstore import (
    Add,
    Adjust,
    AlreadyCommitted,
    Assembler,
    AsyncStore,
    BoundExceeded,
    Compact,
    Erased,
    EventStoreError,
    NotFound,
    OutcomeUnknown,
    Prefix,
    Put,
    Source,
)
from tests.chaos import history
from tests.chaos.history import Answered, Change, Read, Sent, View
from tests.support.either import blocking, done, each, entered

FRAGMENT_IDS = ("a", "b")
ASSEMBLER = Assembler(
    instructions="Keep count.", sources=[Source("turn", lambda turn: turn.id, timeout=60)]
)


class Abort(Exception):
    """A turn's body gives up."""


def to_library(change, seen=None):
    message = {"role": "user", "content": change.value}
    match change.kind:
        case "add":
            return Add(message, id=change.name)
        case "put":
            return Put(change.name, change.value)
        case "adjust":
            return Adjust(change.name, change.value, change.minimum, change.maximum)
    return Compact(message, change.through, seen=seen)


def from_library(change):
    match change:
        case Add():  # The store may have assigned an id of its own.
            given = change.id if change.id in FRAGMENT_IDS else None
            return Change("add", change.content["content"], given)
        case Put():
            return Change("put", change.value, change.name)
        case Adjust():
            return Change("adjust", change.by, change.name, None, change.minimum, change.maximum)
    return Change("compact", change.summary["content"], through=change.through)


def views_of(snapshot):
    return {
        stream: View(
            state.version,
            tuple(message["content"] for message in state.messages()),
            tuple(sorted(state.values.items())),
            tuple(sorted(state.counters.items())),
        )
        for stream, state in snapshot.items()
    }


def digest_of(context):
    return hashlib.sha256(json.dumps(context.messages()).encode()).hexdigest()[:16]


def paths_of(streams):
    return tuple(stream.path for stream in streams if isinstance(stream, Prefix))


class Witness:
    def __init__(self, store, note, name):
        self.store, self.note = store, note
        self._tokens = (f"{name}.{number}" for number in itertools.count())

    def token(self):
        return next(self._tokens)

    def add(self, id=None):
        return Change("add", f"~{self.token()}", id)

    @contextmanager
    def answering(self, name):
        """Notes the error, if any, that answers the commit `name`."""
        try:
            yield
        except OutcomeUnknown as error:
            self.note(Answered(name, "unknown", monotonic(), key=error.key))
            raise
        except EventStoreError:
            self.note(Answered(name, "refused", monotonic()))
            raise

    async def commit(self, name, writes, *, expect=None, key=None, seen=None):
        self.note(Sent(name, name, writes, monotonic(), expect or {}, key=key, seen=seen))
        changes = {stream: [to_library(c, seen) for c in some] for stream, some in writes.items()}
        with self.answering(name):
            receipt = await done(self.store.commit(changes, expect=expect, key=key, actor=name))
        self.note(Answered(name, "landed", monotonic(), receipt.versions, receipt.duplicate))

    async def adjust(self, name, stream, change, *, key=None):
        self.note(Sent(name, name, {stream: [change]}, monotonic(), key=key))
        terms = {"minimum": change.minimum, "maximum": change.maximum, "key": key, "actor": name}
        with self.answering(name):
            count = await done(self.store.adjust(stream, change.name, change.value, **terms))
        self.note(Answered(name, "landed", monotonic(), duplicate=key is not None, count=count))

    async def snapshot(self, *streams, at=None):
        start = monotonic()
        snapshot = await done(self.store.snapshot(*streams, at=at))
        self.note(Read(views_of(snapshot), start, monotonic(), paths_of(streams), at is None))
        return snapshot

    async def follow(self, after, prefix=""):
        """Returns the position to resume from."""
        start, entries, to_the_end = monotonic(), [], False
        try:
            async for event in each(self.store.follow(after, prefix=prefix or None, wait=False)):
                entries.append((event.position, event.stream, event.version))
            to_the_end = True
        finally:
            self.note(history.Followed(after, entries, start, to_the_end, prefix))
        return entries[-1][0] if entries else after

    async def replay(self, turn_id, step):
        try:
            digest = digest_of(await done(self.store.replay(turn_id, step)))
        except NotFound:
            digest = None
        except Erased:  # Nothing is ever erased here.
            digest = "erased"
        self.note(history.Replayed(turn_id, step, digest))

    async def turn(self, stream, body, *, retrying=False, **options):
        """Run `await body(attempt)` in a turn; with `retrying`, through `store.run`."""
        attempts = []
        start = monotonic()

        async def attempt(turn):
            if attempts:  # Only a conflict makes `run` try again.
                attempts[-1].ended("refused")
            attempts.append(Attempt(self, turn, options, start))
            await body(attempts[-1])
            attempts[-1].send(turn.id)
            return turn.id

        try:
            if retrying:
                is_async = isinstance(self.store, AsyncStore)
                fn = attempt if is_async else lambda turn: blocking(attempt(turn))
                winner = await done(self.store.run(stream, fn, assembler=ASSEMBLER, **options))
            else:
                async with entered(self.store.turn(stream, assembler=ASSEMBLER, **options)) as turn:
                    winner = await attempt(turn)
        except (EventStoreError, Abort) as error:
            if attempts:
                unknown = isinstance(error, OutcomeUnknown)
                attempts[-1].ended("unknown" if unknown else "refused", error)
                # From `run`, any other error may be that of a next attempt that failed to open.
                is_its_own = not retrying or isinstance(error, Abort | BoundExceeded)
                if is_its_own and not hasattr(error, "__notes__"):  # A note says "not recorded".
                    self.note(history.Exited(attempts[-1].turn.id))
            if isinstance(error, AlreadyCommitted):
                self.note(Answered(error.turn_id, "landed", monotonic(), duplicate=True))
            raise
        if attempts and winner == attempts[-1].turn.id:
            attempts[-1].ended("landed")
            self.note(history.Exited(winner))
            return
        if attempts:
            attempts[-1].ended("refused")
        if winner is not None:
            self.note(Answered(winner, "landed", monotonic(), duplicate=True))


class Attempt:
    """One turn. What it must have checked is worked out here, from its options."""

    def __init__(self, witness, turn, options, start):
        self.turn = turn
        self.steps = 0
        self._witness, self._note = witness, witness.note
        self._key = options.get("key")
        self._stale = options.get("stale_ok", ())
        self._prefixes = paths_of(options.get("reads", ()))
        self._writes = {}
        self._sent = False
        views = views_of(turn.snapshot)
        self._versions = {stream: view.version for stream, view in views.items()}
        self._note(Read(views, start, monotonic(), self._prefixes))

    def write(self, stream, *changes):
        self.turn.write(stream, *map(to_library, changes))
        self._writes.setdefault(stream, []).extend(changes)

    async def read(self, *streams):
        start = monotonic()
        views = views_of(await done(self.turn.read(*streams)))
        checked = {stream: view for stream, view in views.items() if stream not in self._stale}
        fresh = bool(views.keys() - self._versions.keys())
        self._versions = {stream: view.version for stream, view in views.items()} | self._versions
        self._prefixes += paths_of(streams)
        self._note(Read(checked, start, monotonic(), self._prefixes, instant=fresh))

    async def assemble(self):
        context = await done(self.turn.assemble())
        self._note(history.Assembled(self.turn.id, self.steps, digest_of(context)))
        self.steps += 1

    async def save(self):
        name = self._witness.token()
        writes = self.send(name)
        with self._witness.answering(name):
            await done(self.turn.save())
        now = monotonic()
        self._note(Answered(name, "landed", now))
        self._note(Read(views_of(self.turn.snapshot), now, now, instant=False))
        for stream, changes in writes.items():
            if stream in self._versions or stream.startswith(self._prefixes):
                self._versions[stream] = self._versions.get(stream, 0) + len(changes)

    def send(self, name):
        writes, self._writes = self._writes, {}
        self._sent = last = name == self.turn.id
        checked = {s: version for s, version in self._versions.items() if s not in self._stale}
        key = self._key if last else None
        sent = Sent(name, self.turn.id, writes, monotonic(), checked, self._prefixes, key)
        self._note(sent._replace(ends_turn=last))
        return writes

    def ended(self, status, error=None):
        if self._sent:
            key = error.key if status == "unknown" else None
            self._note(Answered(self.turn.id, status, monotonic(), key=key))


def note_the_end(store, records):
    """Add the final log, feed, turn records and replays to a history."""
    for stream in [listed.name for listed in store.streams()]:
        for event in store.read(stream):
            writer, change = event.turn_id or event.actor, from_library(event.change)
            records.note(history.Stored(stream, event.version, writer, event.commit_id, change))
    for stream in {stream for read in records[Read] for stream in read.views}:
        for turn in store.turns(stream):
            records.note(history.Recorded(turn.id, turn.outcome))
    feed = store.follow(wait=False)
    records.note(history.Feed([(event.position, event.stream, event.version) for event in feed]))
    witness = Witness(store, records.note, "end")
    for turn_id, step, _ in records[history.Assembled]:
        blocking(witness.replay(turn_id, step))
    for problem in store.verify().problems:
        records.note(history.Anomaly("failed verification", str(problem)))
