"""`AsyncStore`: the awaiting shell. `Store` documents each method in full."""

import os
from collections.abc import (
    AsyncIterator,
    Awaitable,
    Callable,
    Generator,
    Iterable,
    Mapping,
    Sequence,
)
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, Generic, Literal, Self, TypeVar, Unpack, overload

from eventstore._assembly import Context
from eventstore._audit import diffs, replay, verifying
from eventstore._audit.blame import Blame, Revision
from eventstore._audit.diffs import Diff
from eventstore._audit.problems import Verification
from eventstore._audit.stats import Grouping, Stats, UsageTotal, usage
from eventstore._audit.stats import stats as count_streams
from eventstore._base_store import BaseStore, TurnArguments
from eventstore._log import (
    erasure,
    excerpts,
    feed,
    fork,
    listing,
    migration,
    reading,
    waiting,
    writing,
)
from eventstore._log.files import AsyncFiles
from eventstore._log.prune import Pruning, prune
from eventstore._log.search import Embedder, Hit, SearchBy, search, update_search_index
from eventstore._log.subscriptions import AsyncSubscription, SubscriptionInfo, list_subscriptions
from eventstore._model.changes import HISTORY, Adjust, Change
from eventstore._model.names import Prefix
from eventstore._model.records import (
    Event,
    Excerpt,
    FeedEvent,
    Outcome,
    Receipt,
    StreamInfo,
    TurnRecord,
)
from eventstore._model.state import Fragment, Snapshot, State
from eventstore._runs.shells import AsyncRuns
from eventstore._runtime.effects import Op, arun
from eventstore._transfer import archive
from eventstore._transfer.archive import Counts
from eventstore._turn import compaction, control
from eventstore._turn.control import UnfinishedWork
from eventstore._turn.lifecycle import Lifecycle
from eventstore._turn.options import turn_options
from eventstore._turn.retry import run_turn
from eventstore._turn.turn import AsyncTurn

if TYPE_CHECKING:
    from eventstore._store import Store

T = TypeVar("T")
S = TypeVar("S", bound="AsyncStore")


class AsyncStore(BaseStore):
    """`Store` for asyncio, with the same names. Nothing in it blocks the event loop."""

    _is_async = True

    @classmethod
    def embedded(
        cls, path: str | os.PathLike[str] | None = None, **options: Any
    ) -> "_Opening[Self]":
        """A store on a local PostgreSQL, started and migrated, for `await` or `async with`."""
        return _Opening(cls._open_embedded(path, options))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Close the store's own connections. An engine that you passed stays open."""
        await arun(self._close())

    def as_async(self) -> Self:
        """This store, so that async code can take either kind."""
        return self

    def as_sync(self) -> "Store":
        """A `Store` on this store's connections and cache. Closing it closes nothing."""
        from eventstore._store import Store

        return self._as_kind(Store)

    async def migrate(self, *, citus: bool = False) -> None:
        """Bring the schema up to date. Safe when many processes do so at once."""
        await arun(migration.migrate_store(self._scope, citus))

    async def append(
        self,
        stream: str,
        *changes: Change,
        expected_version: int | None = None,
        key: str | None = None,
        actor: str | None = None,
        metadata: Any = None,
        expected_head: str | None = None,
    ) -> Receipt:
        """Write changes to one stream, all or none. A repeat under one `key` writes nothing."""
        return await arun(
            writing.append(
                self._scope, stream, changes, expected_version, key, actor, metadata, expected_head
            )
        )

    async def commit(
        self,
        writes: Mapping[str, Iterable[Change]],
        *,
        expect: Mapping[str, int] | None = None,
        key: str | None = None,
        actor: str | None = None,
        metadata: Any = None,
    ) -> Receipt:
        """`append` over many streams. `expect` may name streams that are not written."""
        return await arun(writing.commit(self._scope, writes, expect, key, actor, metadata))

    async def adjust(
        self,
        stream: str,
        name: str,
        by: int,
        *,
        minimum: int | None = None,
        maximum: int | None = None,
        expected_version: int | None = None,
        key: str | None = None,
        actor: str | None = None,
        metadata: Any = None,
    ) -> int:
        """Move a counter and return its new count, or raise `BoundExceeded`."""
        change = Adjust(name, by, minimum, maximum)
        return await arun(
            writing.adjust(self._scope, stream, change, expected_version, key, actor, metadata)
        )

    async def snapshot(
        self, *streams: str | Prefix, at: reading.At = None, window: int | None = None
    ) -> Snapshot:
        """The streams at one instant: now, or `at` a version, `{stream: version}` or a time."""
        return await arun(reading.snapshot(self._scope, streams, at, window))

    async def wait(self, stream: str, until: Callable[[State], object], *, timeout: float) -> State:
        """The first state seen for which `until(state)` holds, or `WaitTimeout`."""
        return await arun(waiting.wait(self._scope, stream, until, timeout))

    def read(
        self, stream: str, *, after: int = 0, limit: int | None = None, backwards: bool = False
    ) -> AsyncIterator[Event]:
        """The stream's events above version `after`; `backwards` starts from the newest."""
        return listing.Events(self._scope, stream, after, limit, backwards).aeach()

    async def tail(
        self,
        stream: str,
        n: int,
        *,
        before: int | None = None,
        section: str = HISTORY,
        originals: bool = False,
    ) -> list[Fragment]:
        """The last `n` live fragments of a section, oldest first."""
        return await arun(excerpts.tail(self._scope, stream, n, before, section, originals))

    async def get(self, stream: str, name: str, default: Any = None) -> Any:
        """One value of a stream, or `default` if it is not set."""
        return await arun(excerpts.get(self._scope, stream, name, default))

    async def excerpt(
        self,
        stream: str,
        *,
        values: Iterable[str] = (),
        fragments: Iterable[str | int] = (),
        tail: int = 0,
        section: str | Iterable[str] = HISTORY,
        after: int | None = None,
        before: int | None = None,
        originals: bool = False,
        at: int | None = None,
    ) -> Excerpt:
        """Parts of a stream at one instant, with its version."""
        return await arun(
            excerpts.excerpt(
                self._scope,
                stream,
                values=values,
                fragments=fragments,
                tail=tail,
                section=section,
                after=after,
                before=before,
                originals=originals,
                at=at,
            )
        )

    def streams(
        self,
        prefix: str | Prefix | None = None,
        *,
        order: Literal["name", "recent"] = "name",
        limit: int | None = None,
        after: StreamInfo | str | None = None,
        values: Iterable[str] = (),
        names: Iterable[str] | None = None,
        fragment: str | None = None,
    ) -> AsyncIterator[StreamInfo]:
        """The written streams whose names start with `prefix`, by name or newest first."""
        return listing.Streams(
            self._scope,
            prefix,
            order=order,
            limit=limit,
            after=after,
            values=values,
            names=names,
            fragment=fragment,
        ).aeach()

    async def tenants(self) -> list[str]:
        """The names of the tenants that have a written stream, sorted."""
        return await arun(listing.tenants(self._scope))

    @property
    def files(self) -> AsyncFiles:
        """The tenant's files: images and documents, stored once and shown by reference."""
        return AsyncFiles(self._scope)

    @property
    def runs(self) -> AsyncRuns:
        """The tenant's runs: the work under each key, and what has become of it."""
        return AsyncRuns(self._scope)

    async def interrupt(self, stream: str) -> bool:
        """Stop the turn that is running on a stream in queue mode, and say whether there was one.

        Turns that wait for it are not affected. Its run stays stopped until somebody asks for it
        again; `runs.cancel` ends one for good.
        """
        return await arun(control.interrupt(self._scope, stream))

    async def unfinished(self) -> list[UnfinishedWork]:
        """The keyed turns' runs that have saved or called, and then failed or stalled."""
        return await arun(control.unfinished(self._scope))

    def turn(self, stream: str, **options: Unpack[TurnArguments]) -> AsyncTurn:
        """A turn on `stream`, for `async with`. `Store.turn` explains the options."""
        return AsyncTurn(Lifecycle(self._scope, stream, turn_options(options)))

    @overload
    async def run(
        self,
        stream: str,
        fn: Callable[[AsyncTurn], Awaitable[T]],
        *,
        attempts: int = 10,
        **options: Unpack[TurnArguments],
    ) -> T: ...

    @overload
    async def run(
        self,
        stream: str,
        fn: Callable[[AsyncTurn], T],
        *,
        attempts: int = 10,
        **options: Unpack[TurnArguments],
    ) -> T: ...

    async def run(
        self,
        stream: str,
        fn: Callable[[AsyncTurn], Any],
        *,
        attempts: int = 10,
        **options: Unpack[TurnArguments],
    ) -> Any:
        """Await `fn(turn)`, again after a `Conflict`. A plain `fn` runs in a thread."""
        return await arun(run_turn(self._scope, stream, fn, attempts, options, AsyncTurn))

    async def compact(
        self,
        stream: str,
        summarise: Callable[[list[Any]], Any],
        *,
        keep: int = 20,
        at_least: int = 2,
        actor: str | None = None,
        wait_timeout: float = 120,
    ) -> Receipt | None:
        """Replace older messages by a summary. A plain `summarise` runs in a thread."""
        op = compaction.compact(self._scope, stream, summarise, keep, at_least, actor, wait_timeout)
        return await arun(op)

    async def turns(
        self,
        stream: str | None = None,
        *,
        prefix: str | Prefix | None = None,
        actor: str | None = None,
        outcome: Outcome | Sequence[Outcome] | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        fragment: str | None = None,
        limit: int | None = None,
    ) -> list[TurnRecord]:
        """The records of the turns that pass every filter, in the order in which they ended.

        They ended at `since` or later, and before `until`. `fragment` is a message's id, and
        gives the turns that wrote it. `limit` keeps only the last so many.
        """
        found = listing.turns(
            self._scope,
            stream,
            limit,
            prefix=prefix,
            actor=actor,
            outcome=outcome,
            since=since,
            until=until,
            fragment=fragment,
        )
        return await arun(found)

    async def replay(self, turn_id: str, step: int = -1) -> Context:
        """The context of one of a turn's `assemble()` calls, exactly as it was."""
        return await arun(replay.replay(self._scope, turn_id, step))

    async def verify(
        self,
        *streams: str,
        heads: Mapping[str, str] | None = None,
        progress: Callable[[int, int], object] | None = None,
    ) -> Verification:
        """Check the streams, or all of them, for tampering; also against earlier `heads`."""
        return await arun(verifying.verify(self._scope, streams, heads, progress))

    def follow(
        self, after: int = 0, *, prefix: str | Prefix | None = None, wait: bool = True
    ) -> AsyncIterator[FeedEvent]:
        """The tenant's events after a `position`. `wait=False` stops at the end."""
        return feed.Feed(self._scope, after, prefix, wait).aeach()

    def subscription(
        self,
        name: str,
        *,
        prefix: str | Prefix | None = None,
        wait: bool = True,
        batch_size: int = 100,
    ) -> AsyncSubscription:
        """Batches of events from a position that the database keeps, for one replica at a time."""
        return AsyncSubscription(self._scope, name, prefix, wait, batch_size)

    async def subscriptions(self) -> list[SubscriptionInfo]:
        """The tenant's subscriptions by name, each with its lag."""
        return await arun(list_subscriptions(self._scope))

    async def search(
        self,
        query: str,
        *,
        prefix: str | Prefix | None = None,
        section: str | None = None,
        limit: int = 10,
        by: SearchBy | None = None,
        embed: Embedder | None = None,
        originals: bool = False,
        neighbours: bool = False,
    ) -> list[Hit]:
        """The live fragments that best match plain text, among all committed before the call."""
        return await arun(
            search(self._scope, query, prefix, section, limit, by, embed, originals, neighbours)
        )

    async def update_search_index(
        self,
        *,
        prefix: str | Prefix | None = None,
        section: str | None = None,
        rebuild: bool = False,
        originals: bool = False,
    ) -> None:
        """Do now the indexing that the next such search would do; with `rebuild`, all of it."""
        await arun(update_search_index(self._scope, prefix, section, rebuild, originals))

    async def diff(self, stream: str, before: int, after: int | None = None) -> Diff:
        """What differs between two versions of a stream; `after` defaults to the present."""
        return await arun(diffs.diff(self._scope, stream, before, after))

    async def diff_turns(self, turn_a: str, turn_b: str) -> Diff:
        """The messages that differ between the last contexts of two turns."""
        return await arun(diffs.diff_turns(self._scope, turn_a, turn_b))

    def blame(self, stream: str, name: str) -> AsyncIterator[Revision]:
        """Each change to one value or counter, oldest first."""
        return Blame(self._scope, stream, name).aeach()

    async def fork(
        self,
        source: str,
        target: str,
        *,
        at: int | datetime | None = None,
        actor: str | None = None,
    ) -> Receipt:
        """Copy a stream to a new one. Its events keep their actors, unless `actor` is given."""
        return await arun(fork.fork(self._scope, source, target, at, actor))

    async def erase(
        self, stream: str | Prefix, *, actor: str | None = None, close: bool = False
    ) -> Receipt:
        """Destroy a stream's content for good, with the records of turns that touched it.

        A `Prefix` erases each stream under it in turn, also one that only a failed turn used.
        """
        return await arun(erasure.erase(self._scope, stream, actor, close))

    async def redact(self, stream: str, fragment_id: str, *, actor: str | None = None) -> Receipt:
        """Destroy all that one fragment ever held, with the records of turns that could see it."""
        return await arun(erasure.redact(self._scope, stream, fragment_id, actor))

    async def erase_idle(
        self,
        older_than: timedelta,
        *,
        prefix: str | Prefix | None = None,
        actor: str | None = None,
        unread: bool = False,
    ) -> list[str]:
        """Erase the streams that have had no write or turn for so long, and return their names.

        With `unread`, it spares those that a turn on another stream has read in that time.
        """
        return await arun(erasure.erase_idle(self._scope, older_than, prefix, actor, unread))

    async def prune(
        self,
        older_than: timedelta,
        *,
        prefix: str | Prefix | None = None,
        originals: bool = False,
        dry_run: bool = False,
        progress: Callable[[int, int], object] | None = None,
    ) -> Pruning:
        """Delete old turn records, calls, runs and keys, and old events that no longer count.

        No stream's state changes. With `originals`, compacted messages go too. A `dry_run` only
        counts. It needs the schema's owner, and can be repeated after a crash.
        """
        return await arun(prune(self._scope, older_than, prefix, originals, dry_run, progress))

    async def erase_tenant(self) -> int:
        """Delete all of this tenant's data, names too, and return how many streams it had."""
        return await arun(erasure.erase_tenant(self._scope))

    async def export(
        self,
        file: archive.ExportTarget,
        *streams: str,
        progress: Callable[[int, int], object] | None = None,
    ) -> Counts:
        """Write one snapshot of the streams, or of the tenant, to a path or a binary file."""
        return await arun(archive.export_to(self._scope, file, streams, progress))

    async def import_(
        self, file: archive.ExportSource, *, progress: Callable[[int, int], object] | None = None
    ) -> Counts:
        """Add what the tenant lacks of an export, all or nothing. Takes a path, a file or lines."""
        return await arun(archive.import_from(self._scope, file, progress))

    async def stats(self, prefix: str | Prefix | None = None) -> Stats:
        """Count the streams under `prefix`: their events, bytes, turns and conflicts."""
        return await arun(count_streams(self._scope, prefix))

    async def usage(
        self,
        by: Grouping | Sequence[Grouping] = "model",
        *,
        prefix: str | Prefix | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> list[UsageTotal]:
        """Sum the turns' tokens by "stream", "actor", "model", "day" (in UTC) or several.

        It counts the turns that ended at `since` or later, and before `until`. Days come in order,
        and otherwise the most tokens first.
        """
        return await arun(usage(self._scope, by, prefix, since, until))


class _Opening(Generic[S]):
    def __init__(self, op: Op[S]) -> None:
        self._op = op

    def __await__(self) -> Generator[Any, None, S]:
        return arun(self._op).__await__()

    async def __aenter__(self) -> S:
        self._store = await self
        return self._store

    async def __aexit__(self, *_: object) -> None:
        await self._store.close()
