"""Subscriptions and their batches, for `Store` and for `AsyncStore`."""

from collections.abc import AsyncGenerator, Generator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self, overload
from weakref import WeakKeyDictionary

from eventstore._log.feed import check_wait
from eventstore._log.listing import check_prefix
from eventstore._log.scope import Scope
from eventstore._log.subscriptions import upkeep
from eventstore._log.subscriptions.consumer import Consumer, Delivery, Terms
from eventstore._log.subscriptions.upkeep import SubscriptionInfo
from eventstore._model.errors import InvalidInput
from eventstore._model.names import Prefix, check_integer, check_name
from eventstore._model.records import FeedEvent
from eventstore._runtime.effects import Shielded, arun, run

if TYPE_CHECKING:
    from sqlalchemy import Connection
    from sqlalchemy.ext.asyncio import AsyncConnection, AsyncSession
    from sqlalchemy.orm import Session


class _BaseBatch(Sequence[FeedEvent]):
    def __init__(self, consumer: Consumer, delivery: Delivery) -> None:
        self._consumer = consumer
        self._delivery = delivery

    @property
    def position(self) -> int:
        """Where the subscription stands once this batch is done."""
        return self._delivery.end

    @property
    def attempt(self) -> int:
        """1 the first time that it is handed out, to any consumer; then 2, and so on."""
        return self._delivery.attempt

    def __len__(self) -> int:
        return len(self._delivery.events)

    @overload
    def __getitem__(self, index: int) -> FeedEvent: ...

    @overload
    def __getitem__(self, index: slice) -> list[FeedEvent]: ...

    def __getitem__(self, index: int | slice) -> FeedEvent | list[FeedEvent]:
        return self._delivery.events[index]

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self)} events up to position {self.position}>"


class Batch(_BaseBatch):
    """One or more events of a `Subscription`, in the order of the feed."""

    def ack(self, connection: "Connection | Session") -> None:
        """Move the subscription's position in your transaction, so that both commit or neither.

        Raises `Conflict` if another consumer has taken over; let that roll the transaction back.
        """
        run(self._consumer.ack(self._delivery, connection))


class AsyncBatch(_BaseBatch):
    """One or more events of an `AsyncSubscription`, in the order of the feed."""

    async def ack(self, connection: "AsyncConnection | AsyncSession") -> None:
        """Move the subscription's position in your transaction, so that both commit or neither.

        Raises `Conflict` if another consumer has taken over; let that roll the transaction back.
        """
        await arun(self._consumer.ack(self._delivery, connection))


class _BaseSubscription:
    def __init__(
        self, scope: Scope, name: str, prefix: str | Prefix | None, wait: bool, batch_size: int
    ) -> None:
        scope.refuse_in_callers_transaction("subscription")
        if check_integer(batch_size, "batch_size") < 1:
            raise InvalidInput("batch_size must be at least 1")
        name = check_name(name, "a subscription's name", scope.limits)
        self._scope = scope
        self._terms = Terms(name, check_prefix(scope, prefix), check_wait(wait), batch_size)
        self._new_prefix = None if prefix is None else self._terms.prefix
        # Weak, so that a loop which is left gives up the lease without a call of `close`.
        self._loops: WeakKeyDictionary[Any, Consumer] = WeakKeyDictionary()
        self._stepped: Any = None  # The one that `next` advances.

    @property
    def name(self) -> str:
        """The name under which the database keeps its position."""
        return self._terms.name

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}>"


class Subscription(_BaseSubscription):
    """Batches of events from a position that the database keeps, for one consumer at a time.

    A batch is done when the next is asked for, or when the transaction of its `ack` commits.
    Otherwise it comes again.
    """

    def __iter__(self) -> Generator[Batch, None, None]:
        consumer = Consumer(self._scope, self._terms)
        self._loops[loop := self._batches(consumer)] = consumer
        return loop

    def __next__(self) -> Batch:
        loop, self._stepped = self._stepped or iter(self), None
        batch: Batch = next(loop)
        self._stepped = loop
        return batch

    def _batches(self, consumer: Consumer) -> Generator[Batch, None, None]:
        delivery = None
        try:
            while delivery := run(consumer.next_batch(delivery)):
                yield Batch(consumer, delivery)
        finally:
            run(consumer.leave())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End its loops, also from another thread, and give up the lease, as leaving one does."""
        self._stepped = None
        for loop, consumer in list(self._loops.items()):
            consumer.stop()
            with suppress(ValueError):  # It is running in another thread, and will end there.
                loop.close()

    def info(self) -> SubscriptionInfo:
        """Its position, its lag, and how often its next batch has been tried."""
        return run(upkeep.info(self._scope, self.name))

    def skip(self) -> bool:
        """Count the batch that has failed as done, and say whether there was one."""
        return run(upkeep.skip(self._scope, self.name))

    def reset(self, connection: "Connection | Session | None" = None) -> None:
        """Start again from the first event; with a `connection`, once its transaction commits.

        Running consumers start again too. A `prefix` that was given replaces the stored one.
        """
        run(upkeep.reset(self._scope, self.name, self._new_prefix, connection))

    def delete(self) -> None:
        """Forget the subscription. A consumer that still runs creates it anew."""
        run(upkeep.delete(self._scope, self.name))


class AsyncSubscription(_BaseSubscription):
    """Batches of events from a position that the database keeps, for one consumer at a time.

    A batch is done when the next is asked for, or when the transaction of its `ack` commits.
    Otherwise it comes again.
    """

    def __aiter__(self) -> AsyncGenerator[AsyncBatch, None]:
        consumer = Consumer(self._scope, self._terms)
        self._loops[loop := self._batches(consumer)] = consumer
        return loop

    async def __anext__(self) -> AsyncBatch:
        loop, self._stepped = self._stepped or aiter(self), None
        batch: AsyncBatch = await anext(loop)
        self._stepped = loop
        return batch

    async def _batches(self, consumer: Consumer) -> AsyncGenerator[AsyncBatch, None]:
        delivery = None
        try:
            while delivery := await arun(consumer.next_batch(delivery)):
                yield AsyncBatch(consumer, delivery)
        finally:
            await Shielded(consumer.leave()).arun()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """End its loops, also from another task, and give up the lease, as leaving one does."""
        self._stepped = None
        for loop, consumer in list(self._loops.items()):
            consumer.stop()
            if not loop.ag_running:  # Otherwise it ends in its own task.
                await loop.aclose()

    async def info(self) -> SubscriptionInfo:
        """Its position, its lag, and how often its next batch has been tried."""
        return await arun(upkeep.info(self._scope, self.name))

    async def skip(self) -> bool:
        """Count the batch that has failed as done, and say whether there was one."""
        return await arun(upkeep.skip(self._scope, self.name))

    async def reset(self, connection: "AsyncConnection | AsyncSession | None" = None) -> None:
        """Start again from the first event; with a `connection`, once its transaction commits.

        Running consumers start again too. A `prefix` that was given replaces the stored one.
        """
        await arun(upkeep.reset(self._scope, self.name, self._new_prefix, connection))

    async def delete(self) -> None:
        """Forget the subscription. A consumer that still runs creates it anew."""
        await arun(upkeep.delete(self._scope, self.name))
