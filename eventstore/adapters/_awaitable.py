"""Async frameworks take either kind of store."""

from weakref import WeakKeyDictionary

from eventstore._async_store import AsyncStore
from eventstore._model.errors import InvalidInput
from eventstore._postgres.address import Address
from eventstore._runtime.self_wait import Holds
from eventstore._store import Store

# For each `Store`, what its threads hold -> what its tasks hold.
_task_holds: WeakKeyDictionary[Holds, Holds] = WeakKeyDictionary()


def awaitable(store: Store | AsyncStore) -> AsyncStore:
    """The store, or an `AsyncStore` on its connections and cache, which suit both kinds."""
    if isinstance(store, AsyncStore):
        return store
    if not isinstance(store, Store):
        raise InvalidInput(f"expected a Store or an AsyncStore, not a {type(store).__name__}")
    scope = store._scope
    if not isinstance(scope.target, Address) or scope.db.in_callers_transaction:
        raise InvalidInput(
            "a Store on a SQLAlchemy engine or transaction would block the event loop; "
            "pass an AsyncStore, or a Store made from a URL"
        )
    view = AsyncStore.__new__(AsyncStore)
    vars(view).update(vars(store))
    holds = _task_holds.setdefault(scope.holds, Holds(is_async=True))
    return view._view(scope.for_other_kind(holds))
