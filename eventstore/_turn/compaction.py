"""Replacing the older part of a history by a summary, while others go on writing."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import Field

from eventstore._assembly import as_summary, older_part
from eventstore._log.reading import Read, read_folds
from eventstore._log.scope import Scope
from eventstore._log.writing import Commit, submit
from eventstore._model.changes import HISTORY, Compact
from eventstore._model.drafts import CommitBudget
from eventstore._model.names import new_uuid
from eventstore._model.options import Options, PositiveInt, Seconds
from eventstore._model.records import Receipt
from eventstore._postgres.commits import Claim
from eventstore._runtime.effects import Call, Op, Shielded
from eventstore._turn.leases import Leases, Opening, Want


class _CompactOptions(Options):
    summarise: Callable[..., Any]
    keep: Annotated[int, Field(ge=0)]
    at_least: PositiveInt
    wait_timeout: Seconds


def compact(
    scope: Scope,
    stream: str,
    summarise: Callable[[list[Any]], Any],
    keep: int,
    at_least: int,
    actor: str | None,
    wait_timeout: float,
) -> Op[Receipt | None]:
    _CompactOptions(summarise=summarise, keep=keep, at_least=at_least, wait_timeout=wait_timeout)
    stream, actor = scope.stream_name(stream), scope.acting(actor)
    scope.holds.refuse_held(scope.tenant, [stream], locks_only=False)
    fold = (yield from read_folds(scope, [stream]))[stream]
    history = fold.section(HISTORY)
    span, messages = older_part(history, keep, at_least)
    if not messages:
        return None
    summary = as_summary((yield Call(summarise, messages)), scope.limits)

    # A summary covers the leading system messages too. Each is put back, under its own id, by
    # a compaction that covers nothing and so lands in front.
    leading = history.items(0, span.start)[::-1]
    changes = [Compact(summary, history[span.stop - 1].origin, seen=fold.version)]
    changes += [Compact(item.data, item.origin, seen=fold.version) for item in leading]
    first, *restored = CommitBudget(scope.limits).take(changes)
    named = (d._replace(name=item.id(stream)) for d, item in zip(restored, leading, strict=True))
    claim = Claim(stream, fold.version, fold.head, changes=len(changes))
    commit = Commit([claim], [first, *named], actor=actor)
    return (yield from _between_turns(scope, commit, wait_timeout))


def _between_turns(scope: Scope, commit: Commit, timeout: float) -> Op[Receipt]:
    """Commit under the stream's lease, so that no queued turn loses its model's work to this."""
    stream = commit.claims[0].stream
    leases = Leases(scope, new_uuid(), scope.db.timeout)
    try:
        if not scope.db.in_callers_transaction:
            yield from leases.open({stream: Want()}, Opening(lambda: Read(scope, (), ())), timeout)
        row = yield from submit(scope, commit)
    finally:
        yield Shielded(_release(leases))
    return Receipt({stream: row.versions[0]})


def _release(leases: Leases) -> Op[None]:
    leases.stop_renewing()
    yield from leases.release()
    yield from leases.hand_on()
