"""`EventStoreMemory`: LangGraph's store for what an agent remembers across threads."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import AsyncExitStack, ExitStack
from typing import Any, TypeAlias

from langgraph.store.base import (
    BaseStore,
    IndexConfig,
    InvalidNamespaceError,
    Op,
    PutOp,
    Result,
    TTLConfig,
    ensure_embeddings,
    validate_op_namespace,
)

from eventstore import AsyncStore, Prefix, Store
from eventstore.adapters.langgraph._namespaces import Namespaces
from eventstore.adapters.langgraph._operations import Lease, Runner

Value: TypeAlias = dict[str, Any] | None
NewValue: TypeAlias = Mapping[str, Any] | None


class EventStoreMemory(BaseStore):
    """A LangGraph store that keeps each namespace in one stream under `prefix`.

    `index` and `ttl` are as on LangGraph's stores. Without `index`, a query goes to the store's
    own search. `put` overwrites; `update` and `lease` keep concurrent writers from losing changes.
    """

    supports_ttl = True

    def __init__(
        self,
        store: Store | AsyncStore,
        *,
        prefix: str = "memory/",
        index: IndexConfig | None = None,
        ttl: TTLConfig | None = None,
    ) -> None:
        self._runner = Runner(store)
        self.ttl_config = ttl
        embed = index.get("embed") if index else None
        self._namespaces = Namespaces(
            store.limits.check_name(Prefix(prefix).path, "a prefix"),
            (index.get("fields") or ["$"]) if index else None,
            None if embed is None else ensure_embeddings(embed),
        )

    def stream(self, namespace: tuple[str, ...]) -> str:
        """The name of the stream that holds a namespace's own items."""
        validate_op_namespace(PutOp(namespace, "", None))
        if not namespace:
            raise InvalidNamespaceError("Namespace cannot be empty.")
        return self._namespaces.stream(namespace)

    def lease(
        self, namespace: tuple[str, ...], *, wait_timeout: float = 120, max_duration: float = 900
    ) -> Lease:
        """For `with` or `async with` around a run. Other leases and updates then wait."""
        return Lease(self._runner, self.stream(namespace), wait_timeout, max_duration)

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Run gets, searches and listings, and then commit the puts."""
        return self._runner.run(self._namespaces.batch(ops))

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        """`batch`, awaited."""
        return await self._runner.arun(self._namespaces.batch(ops))

    def update(
        self, namespace: tuple[str, ...], key: str, fn: Callable[[Value], NewValue]
    ) -> Value:
        """Replace an item's value by `fn(value)`, and return that. None stands for no item.

        It waits for the namespace's lease. `fn` runs again if the item changes nonetheless.
        """
        with ExitStack() as stack:
            if not (lease := self.lease(namespace)).is_held():
                stack.enter_context(lease)
            return self._runner.run(self._namespaces.update(self._new(namespace, key), fn))

    async def aupdate(
        self,
        namespace: tuple[str, ...],
        key: str,
        fn: Callable[[Value], NewValue | Awaitable[NewValue]],
    ) -> Value:
        """`update`, awaited. `fn` may be async."""
        async with AsyncExitStack() as stack:
            if not (lease := self.lease(namespace)).is_held():
                await stack.enter_async_context(lease)
            return await self._runner.arun(self._namespaces.update(self._new(namespace, key), fn))

    def sweep_ttl(self) -> int:
        """Remove the expired items, which no read returns anyway, and say how many there were."""
        return self._runner.run(self._namespaces.sweep())

    async def asweep_ttl(self) -> int:
        """`sweep_ttl`, awaited."""
        return await self._runner.arun(self._namespaces.sweep())

    def _new(self, namespace: tuple[str, ...], key: str) -> PutOp:
        return PutOp(namespace, str(key), None, ttl=(self.ttl_config or {}).get("default_ttl"))
