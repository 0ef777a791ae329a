"""`Store`: the blocking shell. Each method runs the operation that `AsyncStore` awaits."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime, timedelta
from typing import Any, Self, TypeVar, Unpack

from eventstore._assembly import Context
from eventstore._async_store import AsyncStore
from eventstore._audit import diffs, replay, verifying
from eventstore._audit.blame import Blame, Revision
from eventstore._audit.diffs import Diff
from eventstore._audit.problems import Verification
from eventstore._base_store import BaseStore, TurnArguments
from eventstore._log import erasure, feed, fork, listing, migration, reading, writing
from eventstore._model.changes import Adjust, Change
from eventstore._model.names import Prefix
from eventstore._model.records import Event, Receipt, StreamInfo, TurnRecord
from eventstore._model.state import Snapshot, State
from eventstore._runtime.effects import run
from eventstore._turn import compaction
from eventstore._turn.lifecycle import TurnCore, turn_options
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
        twin = AsyncStore.__new__(AsyncStore)
        vars(twin).update(vars(self._view(self._scope.as_async())))
        return twin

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
    ) -> Receipt:
        """Write changes to one stream, all or none. A repeat under one `key` writes nothing."""
        return run(
            writing.append(self._scope, stream, changes, expected_version, key, actor, metadata)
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

    def snapshot(self, *streams: str | Prefix, at: reading.At = None) -> Snapshot:
        """The streams at one instant: now, or `at` a version, `{stream: version}` or a time."""
        return run(reading.snapshot(self._scope, streams, at))

    def wait(self, stream: str, until: Callable[[State], object], *, timeout: float) -> State:
        """The first state seen for which `until(state)` holds, or `WaitTimeout`."""
        return run(reading.wait(self._scope, stream, until, timeout))

    def read(
        self, stream: str, *, after: int = 0, limit: int | None = None, backwards: bool = False
    ) -> Iterator[Event]:
        """The stream's events above version `after`; `backwards` starts from the newest."""
        return listing.Events(self._scope, stream, after, limit, backwards).each()

    def streams(self, prefix: str | Prefix | None = None) -> Iterator[StreamInfo]:
        """The streams whose names start with `prefix`, by name."""
        return listing.Streams(self._scope, prefix).each()

    def turn(self, stream: str, **options: Unpack[TurnArguments]) -> Turn:
        """A turn on `stream`, for `with`. It commits only if all that it read is unchanged.

        reads: More streams and prefixes to read and check.
        stale_ok: Streams and prefixes to read without checking; `stream` may be one.
        mode: "queue" (the default), "optimistic" or "lock".
        assembler: What `assemble` builds contexts with.
        key: Makes a repeat raise `AlreadyCommitted`.
        wait_timeout: Seconds to wait for the lease or the locks; 120 by default.
        max_duration: Seconds after which they are no longer kept; 900 by default.
        """
        return Turn(TurnCore(self._scope, stream, turn_options(options)))

    def run(
        self,
        stream: str,
        fn: Callable[[Turn], T],
        *,
        attempts: int = 10,
        **options: Unpack[TurnArguments],
    ) -> T:
        """Return `fn(turn)`, run again after a `Conflict`, side effects included.

        With a `key` the result comes in its JSON form, and a repeat returns the first result.
        """
        result: T = run(run_turn(self._scope, stream, fn, attempts, dict(options), Turn))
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

    def turns(self, stream: str) -> list[TurnRecord]:
        """The records of the stream's turns, in the order in which they ended."""
        return run(listing.collect(listing.Turns(self._scope, stream)))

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
    ) -> Iterator[Event]:
        """The tenant's events after a `position`. `wait=False` stops at the end."""
        return feed.Feed(self._scope, after, prefix, wait).each()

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

    def erase(self, stream: str, *, actor: str | None = None) -> Receipt:
        """Destroy a stream's content for good, with the records of turns that touched it."""
        return run(erasure.erase(self._scope, stream, actor))

    def redact(self, stream: str, fragment_id: str, *, actor: str | None = None) -> Receipt:
        """Destroy all that one fragment ever held, with the records of turns that could see it."""
        return run(erasure.redact(self._scope, stream, fragment_id, actor))

    def erase_idle(
        self, older_than: timedelta, *, prefix: str | Prefix | None = None, actor: str | None = None
    ) -> list[str]:
        """Erase the streams that have had no write or turn for so long, and return their names."""
        return run(erasure.erase_idle(self._scope, older_than, prefix, actor))

    def erase_tenant(self) -> int:
        """Delete all of this tenant's data, names too, and return how many streams it had."""
        return run(erasure.erase_tenant(self._scope))
