"""From the rows of a read to a fold."""

from collections.abc import Iterable, Sequence
from itertools import count, groupby, islice, repeat
from operator import attrgetter

from eventstore._model import codec
from eventstore._model.changes import HISTORY
from eventstore._model.errors import EventStoreError
from eventstore._model.fold import Entry, Fold
from eventstore._model.section import Item, Unloaded
from eventstore._postgres.reads import ExcerptRow, ReadRow
from eventstore._runtime.effects import Op, Sleep

ROWS_PER_SLICE = 2_000  # Between slices of a long fold, an event loop gets to run.
_HEAD = 2  # How many of the history's first fragments `read_v2` sends in a window.


def fold_rows(fold: Fold, rows: Sequence[ReadRow], last: ReadRow) -> Op[Fold]:
    """The fold after one stream's rows of one piece. Halfway through a stream, it has no head."""
    if fold.version and not last.base:
        fold = Fold(fold.stream)
    if last.reached is None or last.reached == fold.version:
        return fold
    fragments: list[ReadRow] = []
    if last.history_length is not None:
        fragments = [row for row in rows if row.section == HISTORY or row.bundle]
        rows = [row for row in rows if row.section != HISTORY and not row.bundle]

    start, folded, pause = fold.version, 0, ROWS_PER_SLICE
    fold = Fold(fold.stream, fold)
    for bundled, run in groupby(rows, lambda row: row.bundle is not None):
        while some := list(islice(run, 1 if bundled else ROWS_PER_SLICE)):
            if bundle := some[0].bundle:
                fold = fold.after_bundle(some[0].version, bundle)
                folded += fold.version - some[0].version + 1
            else:
                fold = fold.after([Entry._make(row[:6]) for row in some])
                folded += len(some)
            if folded > pause:
                pause = folded + ROWS_PER_SLICE
                yield Sleep(0)
    fold.skipped += last.reached - start - folded

    if last.history_length is not None:
        items = items_of(fragments)
        after = items[:_HEAD][-1].origin if items else 0
        before = items[_HEAD].origin if items[_HEAD:] else last.reached + 1
        length, summaries = last.history_length - len(items), last.summaries or ()
        fold = fold.with_history(items, Unloaded(length, after, before, summaries=summaries))
        fold.skipped, fold.outlined = 0, last.listed
    fold.version = last.reached
    fold.head = last.head if last.reached == last.stream_version else None
    return fold


def damaged_outline(stream: str) -> EventStoreError:
    return EventStoreError(
        f"the stored outline of stream {stream!r} counts fragments that are not there; delete its "
        "row in `outlines`, and run verify"
    )


def items_of(rows: Iterable[ReadRow | ExcerptRow]) -> list[Item]:
    """The fragments in the rows of `live_fragments`, in their section's order."""
    items: list[Item] = []
    for row in rows:
        if row.bundle:
            versions = count(row.version), count(row.version)
            items += map(Item, *versions, repeat(None), *codec.decode_lines(row.bundle))
        elif row.body and row.origin is not None:
            items.append(Item(row.origin, row.version, row.name, row.body, codec.decode(row.body)))
    return sorted(items, key=attrgetter("origin"))
