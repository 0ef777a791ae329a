"""`Store`: the blocking shell. Each method runs the operation that `AsyncStore` awaits."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, Literal, Self, TypeVar, Unpack

from eventstore._assembly import Context
from eventstore._async_store import AsyncStore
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
from eventstore._log.files import Files
from eventstore._log.prune import Pruning, prune
from eventstore._log.search import Embedder, Hit, SearchBy, search, update_search_index
from eventstore._log.subscriptions import Subscription, SubscriptionInfo, list_subscriptions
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
from eventstore._runs.shells import Runs
from eventstore._runtime.effects import run
from eventstore._transfer import archive
from eventstore._transfer.archive import Counts
from eventstore._turn import compaction, control
from eventstore._turn.control import UnfinishedWork
from eventstore._turn.lifecycle import Lifecycle
from eventstore._turn.options import turn_options
from eventstore._turn.retry import run_turn
from eventstore._turn.turn import Turn

T = TypeVar("T")


class Store(BaseStore):
    """One tenant's streams in a PostgreSQL database. Safe to share between threads."""

    _is_async = False

    @classmethod
    def embedded(cls, path: str | os.PathLike[str] | None = None, **options: Any) -> Self:
        """A store on a local PostgreSQL that keeps its data in `path`, started and migrated."""
        return run(cls._open_embedded(path, options))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the store's own connections. An engine that you passed stays open."""
        run(self._close())

    def as_async(self) -> AsyncStore:
        """An `AsyncStore` on this store's connections and cache. Closing it closes nothing."""
        return self._as_kind(AsyncStore)

    def as_sync(self) -> Self:
        """This store, so that blocking code can take either kind."""
        return self

    def migrate(self, *, citus: bool = False) -> None:
        """Bring the schema up to date. Safe when many processes do so at once.

        `citus` also distributes the tables over a Citus cluster, by tenant.
        """
        run(migration.migrate_store(self._scope, citus))

    def append(
        self,
        stream: str,
        *changes: Change,
        expected_version: int | None = None,
        key: str | None = None,
        actor: str | None = None,
        metadata: Any = None,
        expected_head: str | None = None,
    ) -> Receipt:
        """Write changes to one stream, all or none. A repeat under one `key` writes nothing.

        `expected_head`, from a receipt or an excerpt, also tells `expected_version` from the same
        version of another history, as after a restore.
        """
        return run(
            writing.append(
                self._scope, stream, changes, expected_version, key, actor, metadata, expected_head
            )
        )

    def commit(
        self,
        writes: Mapping[str, Iterable[Change]],
        *,
        expect: Mapping[str, int] | None = None,
        key: str | None = None,
        actor: str | None = None,
        metadata: Any = None,
    ) -> Receipt:
        """`append` over many streams. `expect` may name streams that are not written."""
        return run(writing.commit(self._scope, writes, expect, key, actor, metadata))

    def adjust(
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
        return run(
            writing.adjust(self._scope, stream, change, expected_version, key, actor, metadata)
        )

    def snapshot(
        self, *streams: str | Prefix, at: reading.At = None, window: int | None = None
    ) -> Snapshot:
        """The streams at one instant: now, or `at` a version, `{stream: version}` or a time.

        With `window`, only so many of each history's last fragments need be loaded; asking for
        others may raise `NotLoaded`.
        """
        return run(reading.snapshot(self._scope, streams, at, window))

    def wait(self, stream: str, until: Callable[[State], object], *, timeout: float) -> State:
        """The first state seen for which `until(state)` holds, or `WaitTimeout`."""
        return run(waiting.wait(self._scope, stream, until, timeout))

    def read(
        self, stream: str, *, after: int = 0, limit: int | None = None, backwards: bool = False
    ) -> Iterator[Event]:
        """The stream's events above version `after`; `backwards` starts from the newest."""
        return listing.Events(self._scope, stream, after, limit, backwards).each()

    def tail(
        self,
        stream: str,
        n: int,
        *,
        before: int | None = None,
        section: str = HISTORY,
        originals: bool = False,
    ) -> list[Fragment]:
        """The last `n` live fragments of a section, oldest first.

        For the page before, pass the first one's `version` as `before`. With `originals`,
        compacted fragments come instead of their summaries.
        """
        return run(excerpts.tail(self._scope, stream, n, before, section, originals))

    def get(self, stream: str, name: str, default: Any = None) -> Any:
        """One value of a stream, or `default` if it is not set."""
        return run(excerpts.get(self._scope, stream, name, default))

    def excerpt(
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
        """Parts of a stream at one instant, with its version: for a write with `expected_version`.

        `values` are names. `fragments` are ids, or the versions that added them. `tail` is how many
        of the last fragments of `section`, or of several, with a version between `after` and
        `before`. `at` reads the stream as it was at that version.
        """
        return run(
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
    ) -> Iterator[StreamInfo]:
        """The written streams whose names start with `prefix`, by name or newest first.

        `after` is the last item of the page before, and `values` names values to bring along.
        `names` keeps only those streams, and `fragment` those that were ever given that id.
        """
        return listing.Streams(
            self._scope,
            prefix,
            order=order,
            limit=limit,
            after=after,
            values=values,
            names=names,
            fragment=fragment,
        ).each()

    def tenants(self) -> list[str]:
        """The names of the tenants that have a written stream, sorted."""
        return run(listing.tenants(self._scope))

    @property
    def files(self) -> Files:
        """The tenant's files: images and documents, stored once and shown by reference."""
        return Files(self._scope)

    @property
    def runs(self) -> Runs:
        """The tenant's runs: the work under each key, and what has become of it."""
        return Runs(self._scope)

    def interrupt(self, stream: str) -> bool:
        """Stop the turn that is running on a stream in queue mode, and say whether there was one.

        Turns that wait for it are not affected. Its run stays stopped until somebody asks for it
        again; `runs.cancel` ends one for good.
        """
        return run(control.interrupt(self._scope, stream))

    def unfinished(self) -> list[UnfinishedWork]:
        """The keyed turns' runs that have saved or called, and then failed or stalled."""
        return run(control.unfinished(self._scope))

    def turn(self, stream: str, **options: Unpack[TurnArguments]) -> Turn:
        """A turn on `stream`, for `with`. It commits only if all that it read is unchanged.

        reads: More streams and prefixes to read and check.
        stale_ok: Streams and prefixes to read without checking; `stream` may be one.
        mode: "queue" (the default), "optimistic" or "lock".
        assembler: What `assemble` builds contexts with.
        key: Makes a repeat raise `AlreadyCommitted`.
        wait_timeout: Seconds to wait for the lease or the locks; 120 by default.
        max_duration: Seconds after which they are no longer kept; 900 by default.
        check: "streams" checks the versions of what was read; "used", only what was used of it.
        window: Loads only the end of its history: what the budget needs, or so many fragments.
        load: False leaves its own stream unread and unchecked, for a turn that only queues.
        queue_on: More streams whose leases it takes.
        """
        return Turn(Lifecycle(self._scope, stream, turn_options(options)))

    def run(
        self,
        stream: str,
        fn: Callable[[Turn], T],
        *,
        attempts: int = 10,
        **options: Unpack[TurnArguments],
    ) -> T:
        """Return `fn(turn)`, and run it again after a `Conflict`, unless the turn had saved.

        Calls through `once` are not made again. With a `key` the result comes in its JSON form,
        and a repeat returns the first result, or raises `Erased` if that was erased.
        """
        result: T = run(run_turn(self._scope, stream, fn, attempts, options, Turn))
        return result

    def compact(
        self,
        stream: str,
        summarise: Callable[[list[Any]], Any],
        *,
        keep: int = 20,
        at_least: int = 2,
        actor: str | None = None,
        wait_timeout: float = 120,
    ) -> Receipt | None:
        """Replace all but the last `keep` messages or so by `summarise(older_messages)`.

        Nothing is locked meanwhile. Returns None if fewer than `at_least` messages would go.
        """
        op = compaction.compact(self._scope, stream, summarise, keep, at_least, actor, wait_timeout)
        return run(op)

    def turns(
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
        return run(found)

    def replay(self, turn_id: str, step: int = -1) -> Context:
        """The context of one of a turn's `assemble()` calls, exactly as it was."""
        return run(replay.replay(self._scope, turn_id, step))

    def verify(
        self,
        *streams: str,
        heads: Mapping[str, str] | None = None,
        progress: Callable[[int, int], object] | None = None,
    ) -> Verification:
        """Check the streams, or all of them, for tampering; also against earlier `heads`."""
        return run(verifying.verify(self._scope, streams, heads, progress))

    def follow(
        self, after: int = 0, *, prefix: str | Prefix | None = None, wait: bool = True
    ) -> Iterator[FeedEvent]:
        """The tenant's events after a `position`. `wait=False` stops at the end."""
        return feed.Feed(self._scope, after, prefix, wait).each()

    def subscription(
        self,
        name: str,
        *,
        prefix: str | Prefix | None = None,
        wait: bool = True,
        batch_size: int = 100,
    ) -> Subscription:
        """Batches of events from a position that the database keeps, for one replica at a time.

        With `wait=False` a loop over it ends at the feed's end, or if another replica is at work.
        """
        return Subscription(self._scope, name, prefix, wait, batch_size)

    def subscriptions(self) -> list[SubscriptionInfo]:
        """The tenant's subscriptions by name, each with its lag."""
        return run(list_subscriptions(self._scope))

    def search(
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
        """The live fragments that best match plain text, among all committed before the call.

        `by` is "words", "meaning" or "both"; by default both if there is an `embed`, which
        defaults to the store's. `originals` also finds compacted messages. With `neighbours`, a
        message also gains from the scores of those beside it, as an answer does from its question.
        """
        return run(
            search(self._scope, query, prefix, section, limit, by, embed, originals, neighbours)
        )

    def update_search_index(
        self,
        *,
        prefix: str | Prefix | None = None,
        section: str | None = None,
        rebuild: bool = False,
        originals: bool = False,
    ) -> None:
        """Do now the indexing that the next such search would do; with `rebuild`, all of it."""
        run(update_search_index(self._scope, prefix, section, rebuild, originals))

    def diff(self, stream: str, before: int, after: int | None = None) -> Diff:
        """What differs between two versions of a stream; `after` defaults to the present."""
        return run(diffs.diff(self._scope, stream, before, after))

    def diff_turns(self, turn_a: str, turn_b: str) -> Diff:
        """The messages that differ between the last contexts of two turns."""
        return run(diffs.diff_turns(self._scope, turn_a, turn_b))

    def blame(self, stream: str, name: str) -> Iterator[Revision]:
        """Each change to one value or counter, oldest first."""
        return Blame(self._scope, stream, name).each()

    def fork(
        self,
        source: str,
        target: str,
        *,
        at: int | datetime | None = None,
        actor: str | None = None,
    ) -> Receipt:
        """Copy a stream to a new one. Its events keep their actors, unless `actor` is given."""
        return run(fork.fork(self._scope, source, target, at, actor))

    def erase(
        self, stream: str | Prefix, *, actor: str | None = None, close: bool = False
    ) -> Receipt:
        """Destroy a stream's content for good, with the records of turns that touched it.

        A `Prefix` erases each stream under it in turn, also one that only a failed turn used.
        `close` also cancels the runs there, and refuses every later write and turn with `Erased`.
        """
        return run(erasure.erase(self._scope, stream, actor, close))

    def redact(self, stream: str, fragment_id: str, *, actor: str | None = None) -> Receipt:
        """Destroy all that one fragment ever held, with the records of turns that could see it."""
        return run(erasure.redact(self._scope, stream, fragment_id, actor))

    def erase_idle(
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
        return run(erasure.erase_idle(self._scope, older_than, prefix, actor, unread))

    def prune(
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
        return run(prune(self._scope, older_than, prefix, originals, dry_run, progress))

    def erase_tenant(self) -> int:
        """Delete all of this tenant's data, names too, and return how many streams it had."""
        return run(erasure.erase_tenant(self._scope))

    def export(
        self,
        file: archive.ExportTarget,
        *streams: str,
        progress: Callable[[int, int], object] | None = None,
    ) -> Counts:
        """Write one snapshot of the streams, or of the tenant, to a path or a binary file.

        A path gets the file whole or not at all, gzipped if it ends in `.gz`.
        """
        return run(archive.export_to(self._scope, file, streams, progress))

    def import_(
        self, file: archive.ExportSource, *, progress: Callable[[int, int], object] | None = None
    ) -> Counts:
        """Add what the tenant lacks of an export, all or nothing. Takes a path, a file or lines."""
        return run(archive.import_from(self._scope, file, progress))

    def stats(self, prefix: str | Prefix | None = None) -> Stats:
        """Count the streams under `prefix`: their events, bytes, turns and conflicts."""
        return run(count_streams(self._scope, prefix))

    def usage(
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
        return run(usage(self._scope, by, prefix, since, until))
