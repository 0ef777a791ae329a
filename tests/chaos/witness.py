"""Calls a store, sync or async, and notes what it asked and what it was told."""

import hashlib
import itertools
import json
from contextlib import contextmanager
from time import monotonic

from sqlalchemy.exc import DBAPIError

from eventstore import (
    Add,
    Adjust,
    AlreadyCommitted,
    Assembler,
    AsyncStore,
    BoundExceeded,
    Clear,
    Compact,
    Destroyed,
    Erased,
    Erasure,
    EventStoreError,
    Interrupted,
    NotFound,
    OutcomeUnknown,
    Prefix,
    Put,
    Remove,
    Source,
    Unavailable,
)
from tests.chaos import history
from tests.chaos.history import Answered, Change, Read, Sent, Use, View
from tests.support.either import blocking, done, each, entered

FRAGMENT_IDS = ("a", "b")
PRIVATE = "private/"  # Only these streams are erased, and only their texts start with "~!".


def _private_texts(turn):
    """Copies what a turn has read of other private streams into its record."""
    others = [s for s in turn.snapshot if s.startswith(PRIVATE) and s != turn.stream]
    return " ".join([turn.id, *(m["content"] for s in others for m in turn.snapshot[s].messages())])


ASSEMBLER = Assembler(
    instructions="Keep count.", sources=[Source("turn", _private_texts, timeout=60)]
)
BUDGETED = Assembler(budget=150)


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
        case "remove":
            return Remove(change.name)
        case "clear":
            return Clear()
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
        case Remove():
            return Change("remove", name=change.id)
        case Clear():
            return Change("clear")
        case Erasure():
            return Change("erase")
        case Destroyed():
            return Change("destroyed")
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


def entries_of(events):
    return [(event.position, event.stream, event.version) for event in events]


def window_of(stream, version, context):
    texts = (message["content"] for message in context.messages())
    return history.Windowed(stream, version, tuple(t for t in texts if t.startswith("~")))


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

    def add_private(self):
        return Change("add", f"~!{self.token()}")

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

    async def fork(self, source, version, target):
        name = self.token()
        self.note(Sent(name, name, {}, monotonic(), copies=(source, version, target)))
        with self.answering(name):
            receipt = await done(self.store.fork(source, target, at=version, actor=name))
        self.note(Answered(name, "landed", monotonic(), receipt.versions))

    async def erase(self, stream):
        name = self.token()
        self.note(Sent(name, name, {stream: [Change("erase")]}, monotonic()))
        with self.answering(name):
            receipt = await done(self.store.erase(stream, actor=name))
        self.note(Answered(name, "landed", monotonic(), receipt.versions))

    async def plant(self, side):
        """`side` is the store of a side tenant."""
        change = self.add_private()
        await done(side.append("user", to_library(change)))
        self.note(history.Planted(side.tenant, change.value, monotonic()))

    async def quote(self, side, meanwhile=None, **options):
        """Copy what was planted into a new stream, with no check of what the turn has read."""
        async with entered(side.turn(self.token(), stale_ok=["user"], **options)) as turn:
            turn.add({"role": "user", "content": str(turn.snapshot["user"].messages())})
            if meanwhile:
                await meanwhile()

    async def wipe(self, side):
        start = monotonic()
        await done(side.erase_tenant())
        self.note(history.Wiped(side.tenant, start))

    async def interrupt(self, stream):
        self.note(history.Interrupting(stream, monotonic()))
        return await done(self.store.interrupt(stream))

    async def consume(self, name, prefix, handles, engine=None):
        """Take a subscription's batches while `handles()`; with an `engine`, exactly once."""
        subscription = self.store.subscription(name, prefix=prefix, wait=False, batch_size=20)
        async with entered(subscription):
            async for batch in each(subscription):
                if not handles():
                    break
                if engine is None:
                    self.note(history.Handled(name, entries_of(batch)))
                else:
                    self.ack(name, batch, engine)

    def ack(self, name, batch, engine):
        try:
            with engine.begin() as connection:
                batch.ack(connection)
                self.note(history.Handled(name, entries_of(batch)))
        except DBAPIError as error:
            raise Unavailable("the consumer's own connection failed") from error
        self.note(history.Acked(name, entries_of(batch)))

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
        except Erased:
            digest = "erased"
        self.note(history.Replayed(turn_id, step, digest))

    async def turn(self, stream, body, *, retrying=False, **options):
        """Run `await body(attempt)` in a turn; with `retrying`, through `store.run`."""
        attempts = []
        start = monotonic()
        options = {"assembler": ASSEMBLER} | options

        async def attempt(turn):
            if attempts:  # Only a conflict makes `run` try again.
                attempts[-1].ended("refused")
            opened_after = attempts[-1].sent_at if attempts else start
            attempts.append(Attempt(self, turn, options, opened_after or start))
            await body(attempts[-1])
            attempts[-1].send(turn.id)
            return turn.id

        try:
            if retrying:
                is_async = isinstance(self.store, AsyncStore)
                fn = attempt if is_async else lambda turn: blocking(attempt(turn))
                winner = await done(self.store.run(stream, fn, **options))
            else:
                async with entered(self.store.turn(stream, **options)) as turn:
                    winner = await attempt(turn)
        except (EventStoreError, Abort) as error:
            if attempts:
                unknown = isinstance(error, OutcomeUnknown)
                attempts[-1].ended("unknown" if unknown else "refused", error)
                # From `run`, any other error may be that of a next attempt that failed to open.
                is_its_own = not retrying or isinstance(error, Abort | BoundExceeded)
                if is_its_own and not hasattr(error, "__notes__"):  # A note says "not recorded".
                    self.note(history.Exited(attempts[-1].turn.id))
            if isinstance(error, Interrupted):
                self.note(history.Stopped(stream, monotonic()))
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
        self._used = ()
        self._start = start
        self.sent_at = None  # When its last commit was.
        self._by_use = options.get("check") == "used"
        if self._by_use or options.get("window"):  # A view would use, or load, everything.
            self._versions = {} if self._by_use else {turn.stream: turn.state.version}
            self._note(history.Opened(turn.stream))
        else:
            views = views_of(turn.snapshot)
            self._versions = {stream: view.version for stream, view in views.items()}
            self._note(Read(views, start, monotonic(), self._prefixes))

    def use(self, stream, kind, name=None):
        state = self.turn.snapshot[stream]
        match kind:
            case "value":
                seen = state.value(name)
            case "values":
                seen = tuple(sorted(state.values.items()))
            case "counter":
                seen = state.counter(name)
            case "fragment":
                seen = (fragment := state.fragment(name)) and fragment.content["content"]
            case "tail":
                seen = tuple(fragment.content["content"] for fragment in state.tail(name))
        self._used += (Use(stream, kind, name, seen),)
        return seen

    async def once(self, name, argument, *, at_most_once=False):
        call, result = (self._key, name, argument), self._witness.token()

        def function(_, outside_key):
            self._note(history.Ran(call, result, outside_key, self._start, at_most_once))
            return result

        terms = {"key_as": "outside_key", "at_most_once": at_most_once}
        got = await done(self.turn.once(name, function, argument, **terms))
        self._note(history.Got(call, got, monotonic()))

    async def interrupt_itself(self, witness=None):
        """Its stream must be one on which no other turn opens."""
        if await (witness or self._witness).interrupt(self.turn.stream):
            self._note(history.Doomed(self.turn.id))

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
        erasable = self.turn.stream.startswith(PRIVATE)
        self._note(history.Assembled(self.turn.id, self.steps, digest_of(context), erasable))
        self.steps += 1
        return context

    async def assemble_window(self):
        self._note(window_of(self.turn.stream, self.turn.state.version, await self.assemble()))

    async def save(self):
        name = self._witness.token()
        writes = self.send(name)
        with self._witness.answering(name):
            await done(self.turn.save())
        now = monotonic()
        self._note(Answered(name, "landed", now))
        if not self._by_use:
            self._note(Read(views_of(self.turn.snapshot), now, now, instant=False))
        for stream, changes in writes.items():
            if stream in self._versions or stream.startswith(self._prefixes):
                self._versions[stream] = self._versions.get(stream, 0) + len(changes)

    def send(self, name):
        writes, self._writes = self._writes, {}
        used, self._used = self._used, ()
        if last := name == self.turn.id:
            self.sent_at = monotonic()
        checked = {s: version for s, version in self._versions.items() if s not in self._stale}
        key = self._key if last else None
        sent = Sent(name, self.turn.id, writes, monotonic(), checked, self._prefixes, key)
        self._note(sent._replace(ends_turn=last, used=used))
        return writes

    def ended(self, status, error=None):
        if self.sent_at:
            key = error.key if status == "unknown" else None
            self._note(Answered(self.turn.id, status, monotonic(), key=key))
