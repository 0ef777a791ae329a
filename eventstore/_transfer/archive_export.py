"""Export: one snapshot, which the database itself spells as JSON Lines."""

from collections import Counter
from collections.abc import Iterable
from hashlib import sha256
from typing import BinaryIO

from eventstore._log import timeouts
from eventstore._log.scope import Scope
from eventstore._model import codec
from eventstore._model.errors import NotFound
from eventstore._postgres import archive_queries as queries
from eventstore._postgres.database import Transaction
from eventstore._postgres.link import Statement
from eventstore._postgres.stored import Scan
from eventstore._runtime.effects import Op, run
from eventstore._transfer.archive_format import FORMAT, VERSION, Counts, Progress


def export(
    scope: Scope, out: BinaryIO, streams: Iterable[str] = (), progress: Progress | None = None
) -> Counts:
    """Write these streams, or the whole tenant, with their commits and turn records."""
    names = sorted({scope.stream_name(stream) for stream in streams}) or None
    transaction, _ = run(scope.db.begin(Statement("SET LOCAL jit = off"), snapshot=True))
    try:
        return run(_export(scope, transaction, out, names, progress))
    finally:
        run(transaction.rollback())


def _export(
    scope: Scope,
    transaction: Transaction,
    out: BinaryIO,
    names: list[str] | None,
    progress: Progress | None,
) -> Op[Counts]:
    tenant = scope.tenant
    if names is not None and (
        absent := (yield from transaction.query(queries.ABSENT, tenant, names))
    ):
        raise NotFound(f"there is no stream {absent[0][0]!r}")
    total = yield from timeouts.count_events(transaction, tenant, names)
    ((feed_end,),) = yield from transaction.query(queries.FEED_END, tenant)
    timeout = timeouts.seconds_for(scope, total)
    checksum = sha256()

    def write(lines: list[bytes]) -> None:
        checksum.update(chunk := b"\n".join([*lines, b""]))
        out.write(chunk)

    header = {"format": FORMAT, "version": VERSION, "events": total, "position": feed_end}
    write([codec.dump(header)])
    written: Counter[str] = Counter()
    for kind, table in queries.TABLES.items():
        output = queries.line_of(kind, whole=names is None)
        scan = Scan(transaction, tenant, names, timeout, table, output)
        while rows := (yield from scan.next_batch()):
            write([line for line, counts in rows if counts or kind != "stream"])
            written[kind] += sum(counts for _, counts in rows)
            if progress is not None and kind == "event":
                progress(written[kind], max(total, written[kind]))
    write([codec.dump({"type": "end", "sha256": checksum.hexdigest()})])
    return Counts(written["stream"], written["event"], written["turn"])
