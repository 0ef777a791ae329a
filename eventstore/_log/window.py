"""Loading more of a window's history, at the version that it has."""

from eventstore._log.folding import damaged_outline, items_of
from eventstore._log.scope import Scope
from eventstore._model.changes import HISTORY
from eventstore._model.errors import Conflict, NotFound
from eventstore._model.fold import Fold
from eventstore._model.section import NotLoaded, Unloaded
from eventstore._postgres import reads
from eventstore._postgres.database import Executor
from eventstore._postgres.reads import NO_RUN, ExcerptRow, Run
from eventstore._runtime.effects import Op

_FEWEST_TO_LOAD = 20


def widen(scope: Scope, fold: Fold, missing: NotLoaded, db: Executor | None = None) -> Op[Fold]:
    """The committed `fold` with what was `missing`, or with twice as much of that end.

    Raises `Conflict` if the history at that version has been erased, pruned or replaced since.
    """
    history = fold.section(HISTORY)
    if (unloaded := history.unloaded) is None:
        raise missing  # It came from another fold.
    if missing.origin is not None:
        return (yield from _load_through(scope, fold, unloaded, missing.origin, db))
    loaded = history.gap.start if missing.head else len(history) - history.gap.stop
    length = max(loaded, _FEWEST_TO_LOAD)
    run = Run([HISTORY], False, unloaded.after, unloaded.before, not missing.head, length)

    if missing.ids:
        rows = yield from _fetch(scope, fold, db, ids=list(missing.ids))
        origins = [
            row.origin
            for row in rows
            if row.section == HISTORY and unloaded.after < row.origin < unloaded.before
        ]
        # Those that are there get loaded below. Earlier turns' ids are dropped in time.
        earlier = unloaded.absent if len(unloaded.absent) < 1_000 else frozenset()
        unloaded = unloaded._replace(absent=earlier.union(missing.ids))
        if not origins:
            return fold.with_history((), unloaded)
        run = run._replace(after=min(origins) - 1, length=unloaded.length)

    items = items_of((yield from _fetch(scope, fold, db, run=run)))
    if not items:
        raise damaged_outline(fold.stream)
    if run.backwards:
        unloaded = unloaded._replace(before=items[0].origin)
    else:
        unloaded = unloaded._replace(after=items[-1].origin)
    return fold.with_history(items, unloaded._replace(length=unloaded.length - len(items)))


def _load_through(
    scope: Scope, fold: Fold, unloaded: Unloaded, origin: int, db: Executor | None
) -> Op[Fold]:
    """Load from the nearer end of the gap up to an origin, where nothing need be live."""
    if origin - unloaded.after < unloaded.before - origin:
        bounds, rest = (unloaded.after, origin + 1), unloaded._replace(after=origin)
    else:
        bounds, rest = (origin - 1, unloaded.before), unloaded._replace(before=origin)
    run = Run([HISTORY], False, *bounds, False, unloaded.length)
    items = items_of((yield from _fetch(scope, fold, db, run=run)))
    return fold.with_history(items, rest._replace(length=rest.length - len(items)))


def _fetch(
    scope: Scope, fold: Fold, db: Executor | None, ids: list[str] | None = None, run: Run = NO_RUN
) -> Op[list[ExcerptRow]]:
    statement = reads.excerpt(scope.tenant, fold.stream, fold.version, ids=ids, run=run)
    try:
        stream, *rows = yield from (db or scope.db).execute(statement)
    except NotFound:
        reason = "it has changed, and was pruned while a window of it was open"
        raise Conflict(fold.stream, fold.version, fold.version + 1, reason=reason) from None
    if stream.head != fold.head or stream.erased:
        reason = "it was erased, redacted or restored while a window of it was open"
        raise Conflict(
            fold.stream, fold.version, stream.erased or stream.stream_version, reason=reason
        )
    return rows
