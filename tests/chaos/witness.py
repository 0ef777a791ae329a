"""Calls a store, sync or async, and notes what it asked and what it was told."""

import asyncio
import io
import itertools
import traceback
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from copy import copy
from datetime import timedelta
from time import monotonic

from sqlalchemy.exc import DBAPIError

from eventstore import (
    AsyncStore,
    Erased,
    EventStoreError,
    NotFound,
    OutcomeUnknown,
    Prefix,
    Unavailable,
)
from tests.chaos import history
from tests.chaos.checker import MISHAPS, VERDICTS
from tests.chaos.convert import (
    digest_of,
    entries_of,
    message,
    paths_of,
    stored,
    text_of,
    to_library,
    views_of,
)
from tests.chaos.history import FRAGMENT_IDS, Answered, Change, Read, Sent
from tests.support.either import done, each, entered

LONGEST_DELAY = 5  # Of a statement, by any one fault.
CHUNK_DELAY = 0.12


class Abort(Exception):
    """An operation gives up, for a reason that it has noted."""


def mirror_of(store):
    """The tenant into which streams are imported."""
    return store.for_tenant(f"{store.tenant}-mirror")


class Witness:
    """With `wipeable`, its tenant may be erased, so it notes when each text came to be."""

    def __init__(self, store, note, name, *, wipeable=False):
        self.store, self.note, self.name = store, note, name
        self.is_async = isinstance(store, AsyncStore)
        self.replayable = deque(maxlen=10)
        self._wipeable = wipeable
        self._numbers = itertools.count()

    def elsewhere(self, store, *, wipeable=False):
        """A witness in another tenant, whose log is not checked."""
        other = copy(self)
        other.store, other._wipeable, other.replayable = store, wipeable, []
        other.note = lambda record: isinstance(record, history.OF_ANY_TENANT) and self.note(record)
        return other

    # The model test overrides these six, to decide what happens when.

    def pause(self):
        """A point at which others may get ahead."""

    def before_commit(self):
        """A turn is about to save or commit."""

    async def linger(self):
        """A turn has emitted. Now and then it waits until the chunk has been sent."""
        if self.is_async and next(self._numbers) % 4 == 0:
            await asyncio.sleep(CHUNK_DELAY)

    def cutoff(self, seconds):
        """A time after which a prune of this age, sent now, spares everything."""
        return monotonic() + LONGEST_DELAY - seconds

    def erasing(self):
        return nullcontext(self.store)

    @contextmanager
    def meanwhile(self, function):
        with ThreadPoolExecutor(1) as thread:
            future = thread.submit(function)
            try:
                yield
            finally:
                future.result()

    @contextmanager
    def noting_ending(self, kind, *, raises=False):
        """Notes how an operation ends. The list then holds that ending."""
        start, ending, detail = monotonic(), ["ok"], ""
        try:
            yield ending
        except (Exception, asyncio.CancelledError) as error:
            ending[0] = "Unavailable" if isinstance(error, Unavailable) else type(error).__name__
            if ending[0] not in VERDICTS | MISHAPS:
                detail = traceback.format_exc()
            if raises:
                raise
        finally:
            self.note(history.Called(kind, monotonic() - start, ending[0], detail))

    def token(self):
        return f"{self.name}.{next(self._numbers)}"

    def text(self, known_at=None, start=None):
        """A new text. `known_at` is when its author read the tenant."""
        text = f"{start or '~'}{self.token()}"
        if known_at:
            self.plant(text, known_at)
        return text

    def plant(self, text, time):
        if self._wipeable:
            self.note(history.Planted(self.store.tenant, text, time))

    def with_texts(self, changes, known_at=None):
        """A change's `value`, if it has one, is how its text begins."""
        return [
            c._replace(value=self.text(known_at, c.value)) if c.kind in ("add", "put") else c
            for c in changes
        ]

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
        try:
            with self.answering(name):
                receipt = await done(self.store.commit(changes, expect=expect, key=key, actor=name))
        except Erased:
            self.note(history.Barred(None, frozenset(writes), monotonic()))
            raise Abort from None
        self.note(Answered(name, "landed", now := monotonic(), receipt.versions, receipt.duplicate))
        for change in itertools.chain(*writes.values()):
            self.plant(change.value, now)

    async def append(self, stream, *changes, **options):
        await self.commit(self.token(), {stream: self.with_texts(changes)}, **options)

    async def adjust(self, name, stream, change, *, key=None):
        self.note(Sent(name, name, {stream: [change]}, monotonic(), key=key))
        terms = {"minimum": change.minimum, "maximum": change.maximum, "key": key, "actor": name}
        with self.answering(name):
            try:
                count = await done(self.store.adjust(stream, change.name, change.value, **terms))
            except Erased:  # Its stream is closed; or an earlier try has landed, and was erased.
                self.note(history.Barred(None, frozenset([stream]), monotonic()))
                raise Abort from None
        self.note(Answered(name, "landed", monotonic(), duplicate=key is not None, count=count))

    async def summarise(self, stream):
        """`store.compact`, which chooses what to cover. Only for a log that is not checked."""

        def summary(_):
            text = self.text(monotonic())
            self.pause()
            return message(text)

        await done(self.store.compact(stream, summary, keep=1, at_least=1, wait_timeout=0))

    async def fork(self, source, version, target):
        name = self.token()
        self.note(Sent(name, name, {}, monotonic(), copies=(source, version, target)))
        with self.answering(name):
            receipt = await done(self.store.fork(source, target, at=version, actor=name))
        self.note(Answered(name, "landed", monotonic(), receipt.versions))

    async def erase(self, stream, fragment=None):
        """Erase a stream, or redact one of its fragments."""
        name, change = self.token(), Change("erase")
        if fragment and fragment.id in FRAGMENT_IDS:
            change = Change("redact", name=fragment.id)
        elif fragment:
            change = Change("redact", text_of(fragment.content))
        self.note(Sent(name, name, {stream: [change]}, monotonic()))
        try:
            with self.answering(name), self.erasing() as store:
                if fragment:
                    receipt = await done(store.redact(stream, fragment.id, actor=name))
                else:
                    receipt = await done(store.erase(stream, actor=name))
        except NotFound:
            return
        self.note(Answered(name, "landed", monotonic(), receipt.versions))

    async def close(self, prefix):
        name = self.token()
        self.note(Sent(name, name, {}, monotonic(), closes=prefix))
        await done(self.store.erase(Prefix(prefix), close=True, actor=name))
        self.note(Answered(name, "landed", monotonic()))

    async def prune(self, prefix, seconds, *, originals=False):
        """The checker needs the whole log, so a subscription copies it, which no prune may pass."""
        subscription = self.store.subscription("archive", prefix=prefix or None, wait=False)
        async with entered(subscription):
            async for batch in each(subscription):
                for event in batch:
                    self.note(history.Archived(stored(event), event.position))
                self.note(history.Handled("archive", entries_of(batch)))
        self.pause()
        self.note(history.Pruning(prefix, monotonic(), self.cutoff(seconds)))
        terms = {"originals": originals, "progress": lambda *_: self.pause()}
        await done(self.store.prune(timedelta(seconds=seconds), prefix=prefix or None, **terms))

    async def cancel(self, key):
        self.note(history.Cancelling(key, start := monotonic()))
        was_open = await done(self.store.runs.cancel(key))
        self.note(history.Cancelled(key, start, monotonic(), was_open))

    async def get_run(self, key):
        start = monotonic()
        try:
            status = (await done(self.store.runs.get(key))).status
        except NotFound:
            status = None
        self.note(history.Status(key, status, start, monotonic()))

    async def list_runs(self, prefix=None, **options):
        start = monotonic()
        runs = [run async for run in each(await done(self.store.runs.list(prefix, **options)))]
        for run in runs:
            self.note(history.Status(run.key, run.status, start, monotonic()))
        return runs

    async def unfinished(self):
        start = monotonic()
        for work in await done(self.store.unfinished()):
            self.note(history.Status(work.key, "unfinished", start, monotonic()))

    async def wipe(self):
        tenant, start = self.store.tenant, monotonic()
        self.note(history.Wiping(tenant, start))
        with self.erasing() as store:
            await done(store.erase_tenant())
        self.note(history.Wiped(tenant, start, self.erased_at()))

    def erased_at(self):
        """A time by which the last erasure had let others go on."""
        return monotonic()

    async def export(self, stream):
        """The lines of an export; None if there is no such stream."""
        try:
            await done(self.store.export(file := io.BytesIO(), stream))
        except NotFound:
            return None
        return file.getvalue().decode().split("\n")

    async def restore(self, lines):
        """The tenant has all that it once exported, or has erased it."""
        added = await done(self.store.import_(lines))
        if added.events:
            self.note(history.Anomaly("stray write", f"an import of an old export added {added}"))

    async def mirror(self, stream, lines):
        self.note(history.Mirrored(stream))
        await done(mirror_of(self.store).import_(lines))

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
        views, is_past = views_of(snapshot), at is not None
        self.note(Read(views, start, monotonic(), paths_of(streams), not is_past, is_past))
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
