"""LLM agents' context in a PostgreSQL event log: serializable turns, replayed exactly."""

from eventstore._assembly import Assembler, Context, Part, Repair, Source
from eventstore._async_store import AsyncStore
from eventstore._audit.blame import Revision
from eventstore._audit.diffs import Diff, Difference
from eventstore._audit.problems import Problem, Verification
from eventstore._base_store import TurnArguments
from eventstore._log.migration import migrate
from eventstore._model.changes import (
    Add,
    Adjust,
    Change,
    Clear,
    Compact,
    Destroyed,
    Erasure,
    Put,
    Remove,
    Unset,
)
from eventstore._model.errors import (
    AlreadyCommitted,
    AssemblyError,
    BoundExceeded,
    Conflict,
    Erased,
    EventStoreError,
    Interrupted,
    InvalidInput,
    KeyReused,
    NotFound,
    OutcomeUnknown,
    SchemaMismatch,
    Unavailable,
    WaitTimeout,
)
from eventstore._model.limits import Limits
from eventstore._model.names import Prefix
from eventstore._model.records import Collision, Event, Receipt, StreamInfo, TurnRecord
from eventstore._model.state import Fragment, Snapshot, State
from eventstore._store import Store
from eventstore._turn.turn import AsyncTurn, Turn, TurnView

__all__ = [
    "Add",
    "Adjust",
    "AlreadyCommitted",
    "Assembler",
    "AssemblyError",
    "AsyncStore",
    "AsyncTurn",
    "BoundExceeded",
    "Change",
    "Clear",
    "Collision",
    "Compact",
    "Conflict",
    "Context",
    "Destroyed",
    "Diff",
    "Difference",
    "Erased",
    "Erasure",
    "Event",
    "EventStoreError",
    "Fragment",
    "Interrupted",
    "InvalidInput",
    "KeyReused",
    "Limits",
    "NotFound",
    "OutcomeUnknown",
    "Part",
    "Prefix",
    "Problem",
    "Put",
    "Receipt",
    "Remove",
    "Repair",
    "Revision",
    "SchemaMismatch",
    "Snapshot",
    "Source",
    "State",
    "Store",
    "StreamInfo",
    "Turn",
    "TurnArguments",
    "TurnRecord",
    "TurnView",
    "Unavailable",
    "Unset",
    "Verification",
    "WaitTimeout",
    "migrate",
]
