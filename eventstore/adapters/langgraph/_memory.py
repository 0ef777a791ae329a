"""`EventStoreMemory`: LangGraph's store for what an agent remembers across threads."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import AsyncExitStack, ExitStack
from typing import Any, Self, TypeAlias

from langgraph.store.base import (
    BaseStore,
    GetOp,
    IndexConfig,
    InvalidNamespaceError,
    Op,
    PutOp,
    Result,
    TTLConfig,
    ensure_embeddings,
    validate_op_namespace,
)

from eventstore import AsyncStore, InvalidInput, Prefix, Store
from eventstore.adapters.langgraph._batching import Batcher
from eventstore.adapters.langgraph._item_transfer import ItemTransfer
from eventstore.adapters.langgraph._items import Indexing
from eventstore.adapters.langgraph._ledger import Direction
from eventstore.adapters.langgraph._lifetime import Lifetime
from eventstore.adapters.langgraph._namespaces import Namespaces
from eventstore.adapters.langgraph._operations import Lease, Runner
from eventstore.adapters.langgraph._sweeper import Sweeper

Value: TypeAlias = dict[str, Any] | None
NewValue: TypeAlias = Mapping[str, Any] | None


class EventStoreMemory(Lifetime, BaseStore):
    """A LangGraph store that keeps each namespace in one stream under `prefix`.

    `index` and `ttl` are as on LangGraph's stores. Without `index`, a query goes to the store's
    own search. `put` overwrites; `update` and `lease` keep concurrent writers from losing changes.
    With `erase_on_delete`, deleting an item destroys every value that it has had.
    """

    supports_ttl = True

    def __init__(
        self,
        store: Store | AsyncStore,
        *,
        prefix: str = "memory/",
        index: IndexConfig | None = None,
        ttl: TTLConfig | None = None,
        erase_on_delete: bool = False,
    ) -> None:
        self._runner = runner = Runner(store)
        self.ttl_config = ttl
        settings: Mapping[str, Any] = index or {}
        if (distance := settings.get("distance_type", "cosine")) != "cosine":
            raise InvalidInput(
                f"distance_type must be 'cosine', not {distance!r}; "
                "for vectors of length 1, 'l2' and 'inner_product' give the same order"
            )
        embed, fields = settings.get("embed"), settings.get("fields") or "$"
        self._namespaces = namespaces = Namespaces(
            store.limits.check_name(Prefix(prefix).path, "a prefix"),
            Indexing(
                ([fields] if isinstance(fields, str) else fields) if index else None,
                is_embedded=embed is not None or store.embed is not None,
            ),
            None if embed is None else ensure_embeddings(embed),
            erase_on_delete,
        )
        self._batcher = Batcher(lambda ops: runner.arun(namespaces.batch(ops)))
        self._sweeper = Sweeper(runner, namespaces.sweep)

    @classmethod
    def from_conn_string(
        cls,
        conn_string: str,
        *,
        prefix: str = "memory/",
        index: IndexConfig | None = None,
        ttl: TTLConfig | None = None,
        erase_on_delete: bool = False,
        pipeline: bool = False,
        pool_config: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> Self:
        """A memory on a store of its own, for `with` or `async with`.

        `options` go to `Store`. Of `PostgresStore`'s `pipeline` and `pool_config`, only the pool's
        `max_size` has an effect.
        """
        if pool_config and pool_config.get("max_size"):
            options.setdefault("pool_size", pool_config["max_size"])
        store = Store(conn_string, **options)
        return cls._owning(
            store, prefix=prefix, index=index, ttl=ttl, erase_on_delete=erase_on_delete
        )

    def stream(self, namespace: tuple[str, ...]) -> str:
        """The name of the stream that holds a namespace's own items."""
        validate_op_namespace(PutOp(namespace, "", None))
        if not namespace:
            raise InvalidNamespaceError("Namespace cannot be empty.")
        return self._namespaces.stream(namespace)

    def lease(
        self,
        namespace: tuple[str, ...],
        *,
        wait_timeout: float = 120,
        max_duration: float = 900,
        key: str | None = None,
    ) -> Lease:
        """A lease on a namespace, for `with` or `async with` around a run.

        Other leases and updates wait for it; a plain `put` does not. The block gets the turn that
        holds the lease, and the options are those of `Store.turn`.
        """
        timeouts = {"wait_timeout": wait_timeout, "max_duration": max_duration}
        return Lease(self._runner, self.stream(namespace), key=key, **timeouts)

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Run gets, searches and listings, and then commit the puts."""
        return self._runner.run(self._namespaces.batch(ops))

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        """`batch`, awaited. Single gets and puts that come at the same moment share a batch."""
        if len(ops := list(ops)) == 1 and isinstance(ops[0], GetOp | PutOp):
            return await self._batcher.submit(ops[0])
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

    def copy_from(self, source: BaseStore, namespace_prefix: tuple[str, ...] = ()) -> int:
        """Copy another store's items here with their times, and return how many were written.

        A repeat catches up, and deletes what the source has deleted.
        """
        return self._runner.run(self._transfer(source, "in").run(namespace_prefix))

    async def acopy_from(self, source: BaseStore, namespace_prefix: tuple[str, ...] = ()) -> int:
        """`copy_from`, awaited."""
        return await self._runner.arun(self._transfer(source, "in").run(namespace_prefix))

    def copy_to(self, target: BaseStore, namespace_prefix: tuple[str, ...] = ()) -> int:
        """Copy the items to another store, and return how many were written.

        A repeat catches up, and deletes what was deleted here.
        """
        return self._runner.run(self._transfer(target, "out").run(namespace_prefix))

    async def acopy_to(self, target: BaseStore, namespace_prefix: tuple[str, ...] = ()) -> int:
        """`copy_to`, awaited."""
        return await self._runner.arun(self._transfer(target, "out").run(namespace_prefix))

    def sweep_ttl(self) -> Any:
        """Remove the expired items, which no read returns anyway, and say how many there were.

        Inside `async with` it is awaited, as on `AsyncPostgresStore`.
        """
        if self._in_async_with and self._is_awaited():
            return self.asweep_ttl()
        return self._runner.run(self._namespaces.sweep())

    async def asweep_ttl(self) -> int:
        """`sweep_ttl`, awaited."""
        return await self._runner.arun(self._namespaces.sweep())

    def start_ttl_sweeper(self, sweep_interval_minutes: float | None = None) -> Any:
        """Sweep in the background until `stop_ttl_sweeper` or `close`. Gives a future or a task.

        The interval defaults to that of `ttl`, or 5 minutes. With neither `ttl` nor an interval,
        nothing is started.
        """
        minutes = sweep_interval_minutes
        if not minutes and self.ttl_config:
            minutes = self.ttl_config.get("sweep_interval_minutes") or 5
        if minutes is not None and not (isinstance(minutes, int | float) and minutes > 0):
            raise InvalidInput(f"sweep_interval_minutes is a number above 0, not {minutes!r}")
        start = self._sweeper.astart if self._is_awaited() else self._sweeper.start
        return start(minutes and 60 * minutes)

    def stop_ttl_sweeper(self, timeout: float | None = None) -> Any:
        """Stop the sweeper, and say whether it has ended within `timeout` seconds."""
        return (self._sweeper.astop if self._is_awaited() else self._sweeper.stop)(timeout)

    async def aclose(self) -> None:
        """`close`, always awaited."""
        await self._sweeper.astop(None)
        await super().aclose()

    def _close(self) -> None:
        self._sweeper.stop(None)
        super()._close()

    @property
    def _default_ttl(self) -> float | None:
        return (self.ttl_config or {}).get("default_ttl")

    def _transfer(self, other: BaseStore, direction: Direction) -> ItemTransfer:
        return ItemTransfer(self._namespaces, other, direction, self._default_ttl)

    def _new(self, namespace: tuple[str, ...], key: str) -> PutOp:
        return PutOp(namespace, str(key), None, ttl=self._default_ttl)
