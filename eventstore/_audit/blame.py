"""The history of one value or counter."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from eventstore._log.listing import PAGE_BYTES, PAGE_ROWS, event_of
from eventstore._log.scope import Scope
from eventstore._model import codec
from eventstore._model.changes import Adjust, Put, Unset
from eventstore._model.names import check_name
from eventstore._postgres import queries
from eventstore._postgres.link import Row
from eventstore._runtime.effects import Op, Pages


@dataclass(frozen=True, slots=True)
class Revision:
    """One change to a value or counter. `value` is the value or count afterwards."""

    version: int
    change: Put | Unset | Adjust
    value: Any
    actor: str | None
    turn_id: str | None
    recorded_at: datetime
    metadata: dict[str, Any] | None


class Blame(Pages[Revision]):
    """The changes to one value or counter, oldest first."""

    def __init__(self, scope: Scope, stream: str, name: str) -> None:
        self._scope = scope
        self._stream = scope.stream_name(stream)
        self._name = check_name(name, "a value's or counter's name", scope.limits)
        self._after = 0

    def next_page(self) -> Op[Iterable[Revision] | None]:
        yield from queries.load()
        key = {"tenant": self._scope.tenant, "stream": self._stream, "name": self._name}
        page = queries.audit.BLAME(**key, after=self._after, limit=PAGE_ROWS, room=PAGE_BYTES)
        rows = yield from self._scope.db.execute(page)
        if not rows:
            return None
        self._after = rows[-1].version
        return map(_revision_of, rows)


def _revision_of(row: Row) -> Revision:
    event = event_of(row)
    change = event.change
    assert isinstance(change, Put | Unset | Adjust)
    value: Any = None if isinstance(change, Unset) else codec.decode(row.body)
    if isinstance(change, Adjust):
        value = value["count"]
    return Revision(
        event.version, change, value, event.actor, event.turn_id, event.recorded_at, event.metadata
    )
