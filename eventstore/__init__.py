"""LLM agents' context in a PostgreSQL event log: serializable turns, replayed exactly.

PYTEST_DONT_REWRITE: pytest would warn if a program imported the library before starting it.
"""

from eventstore._assembly import Assembler, Context, Part, Repair, Source, ToolCall
from eventstore._assembly.providers.plain import plain_messages
from eventstore._async_store import AsyncStore
from eventstore._audit.blame import Revision
from eventstore._audit.diffs import Diff, Difference
from eventstore._audit.problems import Problem, Verification
from eventstore._audit.stats import Stats, UsageTotal
from eventstore._base_store import TurnArguments
from eventstore._log.files import AsyncFiles, File, Files
from eventstore._log.migration import alembic_filter, migrate
from eventstore._log.prune import Pruning
from eventstore._log.search import Hit
from eventstore._log.subscriptions import (
    AsyncBatch,
    AsyncSubscription,
    Batch,
    Subscription,
    SubscriptionInfo,
)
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
from eventstore._model.records import (
    CallRecord,
    Collision,
    Event,
    Excerpt,
    Receipt,
    StreamInfo,
    TurnRecord,
    Usage,
)
from eventstore._model.section import NotLoaded
from eventstore._model.state import Fragment, Snapshot, State
from eventstore._runs.records import Run
from eventstore._runs.watching import Chunk
from eventstore._store import Store
from eventstore._transfer.archive import Counts
from eventstore._turn.calls import RecordedCall
from eventstore._turn.control import UnfinishedWork
from eventstore._turn.turn import AsyncTurn, Turn, TurnView

__all__ = [
    "Add",
    "Adjust",
    "AlreadyCommitted",
    "Assembler",
    "AssemblyError",
    "AsyncBatch",
    "AsyncFiles",
    "AsyncStore",
    "AsyncSubscription",
    "AsyncTurn",
    "Batch",
    "BoundExceeded",
    "CallRecord",
    "Change",
    "Chunk",
    "Clear",
    "Collision",
    "Compact",
    "Conflict",
    "Context",
    "Counts",
    "Destroyed",
    "Diff",
    "Difference",
    "Erased",
    "Erasure",
    "Event",
    "EventStoreError",
    "Excerpt",
    "File",
    "Files",
    "Fragment",
    "Hit",
    "Interrupted",
    "InvalidInput",
    "KeyReused",
    "Limits",
    "NotFound",
    "NotLoaded",
    "OutcomeUnknown",
    "Part",
    "Prefix",
    "Problem",
    "Pruning",
    "Put",
    "Receipt",
    "RecordedCall",
    "Remove",
    "Repair",
    "Revision",
    "Run",
    "SchemaMismatch",
    "Snapshot",
    "Source",
    "State",
    "Stats",
    "Store",
    "StreamInfo",
    "Subscription",
    "SubscriptionInfo",
    "ToolCall",
    "Turn",
    "TurnArguments",
    "TurnRecord",
    "TurnView",
    "Unavailable",
    "UnfinishedWork",
    "Unset",
    "Usage",
    "UsageTotal",
    "Verification",
    "WaitTimeout",
    "alembic_filter",
    "migrate",
    "plain_messages",
]
