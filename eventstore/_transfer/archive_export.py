"""Export: one snapshot, which the database itself spells as JSON Lines."""

from collections import Counter
from datetime import UTC
from hashlib import sha256
from typing import BinaryIO

from eventstore._audit.verifying import Progress
from eventstore._log import files, timeouts
from eventstore._log.scope import Scope
from eventstore._model import codec
from eventstore._model.errors import NotFound
from eventstore._model.names import FILES
from eventstore._postgres import queries, stored
from eventstore._runtime.effects import Call, Op
from eventstore._transfer.archive_format import FORMAT, VERSION, Counts


def export(
    scope: Scope, out: BinaryIO, names: list[str] | None, progress: Progress | None
) -> Op[Counts]:
    """Write these streams, or the whole tenant, with their files, commits, turns and calls."""
    tenant, checksum = scope.tenant, sha256()
    written: Counter[str] = Counter()

    def write(*lines: bytes) -> None:
        checksum.update(chunk := b"\n".join([*lines, b""]))
        out.write(chunk)

    holders = (yield from files.holders(scope, names)) if names else []
    needed = names and [name for name in names if FILES + name not in holders]
    names = names and sorted({*names, *holders})
    yield from queries.load()
    snapshot = yield from stored.begin_snapshot(scope.db)
    try:
        for absent in (
            yield from snapshot.execute(queries.archive.ABSENT(tenant=tenant, streams=needed))
        ):
            raise NotFound(f"there is no stream {absent.name!r}")
        total = yield from timeouts.count_events(snapshot, tenant, names)
        timeout = timeouts.seconds_for(
            scope, (yield from timeouts.count_rows(scope, snapshot, names))
        )
        (feed,) = yield from snapshot.execute(queries.archive.FEED_END(tenant=tenant))
        header = {"format": FORMAT, "version": VERSION, "events": total, "position": feed.position}
        if feed.pruned_before is not None:
            header["pruned_before"] = feed.pruned_before.astimezone(UTC).isoformat()
        yield Call(write, codec.dump(header))
        for kind in queries.archive.TABLES:
            scan = queries.archive.lines(kind, names is None).scan(snapshot, timeout, tenant, names)
            while rows := (yield from scan.next_batch()):
                yield Call(write, *(row.line for row in rows if row.counts or kind != "stream"))
                written[kind] += sum(row.counts for row in rows)
                if progress is not None and kind == "event":
                    yield Call(progress, written[kind], max(total, written[kind]), in_thread=False)
    finally:
        yield from snapshot.rollback()
    yield Call(write, codec.dump({"type": "end", "sha256": checksum.hexdigest()}))
    return Counts(written["stream"], written["event"], written["turn"])
