"""`EventStoreSaver`: LangGraph's sync and async methods, as shells over the same operations."""

from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from typing import Any, Self

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    DeltaChannelHistory,
)
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.serde.types import _Transcript, _TranscriptRef

from eventstore import AsyncStore, InvalidInput, Prefix, Store
from eventstore.adapters.langgraph import (
    _copying,
    _pruning,
    _reading,
    _recorder,
    _thread_transfer,
    _writing,
)
from eventstore.adapters.langgraph._layout import Serde
from eventstore.adapters.langgraph._lifetime import Lifetime
from eventstore.adapters.langgraph._operations import Lease, Runner
from eventstore.adapters.langgraph._threads import Cache, Threads, check_thread_id, locate

_MOST_CACHE_BYTES = 64 * 2**20  # Each saver has a cache, and a miss costs only two round trips.


class EventStoreSaver(Lifetime, BaseCheckpointSaver[Any]):
    """A LangGraph checkpointer that keeps each thread in the stream `prefix + thread_id`.

    A run that would bury another's work raises `Conflict`; `lease` makes runs wait instead.
    """

    def __init__(
        self,
        store: Store | AsyncStore,
        *,
        prefix: str = "langgraph/",
        serde: SerializerProtocol | None = None,
    ) -> None:
        super().__init__(serde=serde)
        self._runner = Runner(store)
        self._prefix = store.limits.check_name(Prefix(prefix).path, "a prefix")
        self._cache = Cache(min(store.cache_bytes, _MOST_CACHE_BYTES))
        self._made = Threads(self._prefix, Serde(self.serde), self._cache)
        self._recorder: BaseCallbackHandler | None = None

    @classmethod
    def from_conn_string(
        cls,
        conn_string: str,
        *,
        prefix: str = "langgraph/",
        serde: SerializerProtocol | None = None,
        pipeline: bool = False,
        **options: Any,
    ) -> Self:
        """A saver on a store of its own, for `with` or `async with`.

        `options` go to `Store`. `pipeline` changes nothing: a write is one round trip anyway.
        """
        return cls._owning(Store(conn_string, **options), prefix=prefix, serde=serde)

    def stream(self, thread: RunnableConfig | str) -> str:
        """The name of the stream that holds a thread, given its id or a config."""
        thread_id = locate(thread)[0] if isinstance(thread, dict) else check_thread_id(thread)
        return self._prefix + thread_id

    def lease(
        self,
        thread: RunnableConfig | str,
        *,
        wait_timeout: float = 120,
        max_duration: float = 900,
        key: str | None = None,
    ) -> Lease:
        """A lease on a thread, for `with` or `async with` around a run. Other leased runs wait.

        The block gets the turn that holds the lease. The options are those of `Store.turn`: under
        the `key` of a run that has finished, the lease raises `AlreadyCommitted`.
        """
        timeouts = {"wait_timeout": wait_timeout, "max_duration": max_duration}
        return Lease(self._runner, self.stream(thread), key=key, **timeouts)

    def recorder(self) -> BaseCallbackHandler:
        """A callback that records each model call as a turn of its thread, for `replay`."""
        if self._threads.serde.cipher is not None:
            raise InvalidInput(
                "the saver encrypts its threads, and calls would be recorded in clear"
            )
        # Always the same one, which LangChain calls once if a subgraph was given it too.
        self._recorder = self._recorder or _recorder.recorder(self._runner, self._threads)
        return self._recorder

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return self._runner.run(_reading.get_tuple(self._threads, config))

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return await self._runner.arun(_reading.get_tuple(self._threads, config))

    def list(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> Iterator[CheckpointTuple]:
        return self._runner.each(_reading.listing(self._threads, config, filter, before, limit))

    def alist(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> AsyncIterator[CheckpointTuple]:
        return self._runner.aeach(_reading.listing(self._threads, config, filter, before, limit))

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        return self._runner.run(
            _writing.put(self._threads, config, checkpoint, metadata, new_versions)
        )

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        return await self._runner.arun(
            _writing.put(self._threads, config, checkpoint, metadata, new_versions)
        )

    def put_writes(
        self,
        config: RunnableConfig,
        writes: Sequence[tuple[str, Any]],
        task_id: str,
        task_path: str = "",
    ) -> None:
        self._runner.run(_writing.put_writes(self._threads, config, writes, task_id, task_path))

    async def aput_writes(
        self,
        config: RunnableConfig,
        writes: Sequence[tuple[str, Any]],
        task_id: str,
        task_path: str = "",
    ) -> None:
        await self._runner.arun(
            _writing.put_writes(self._threads, config, writes, task_id, task_path)
        )

    def get_transcript(self, *, config: RunnableConfig, ref: _TranscriptRef) -> _Transcript:
        return self._runner.run(_reading.get_transcript(self._threads, config, ref))

    async def aget_transcript(self, *, config: RunnableConfig, ref: _TranscriptRef) -> _Transcript:
        return await self._runner.arun(_reading.get_transcript(self._threads, config, ref))

    def get_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, DeltaChannelHistory]:
        return self._runner.run(_reading.delta_histories(self._threads, config, channels))

    async def aget_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, DeltaChannelHistory]:
        return await self._runner.arun(_reading.delta_histories(self._threads, config, channels))

    def delete_thread(self, thread_id: str) -> None:
        """Erase the thread's stream, which destroys its content for good."""
        self._runner.run(_pruning.delete_thread(self._threads, thread_id))

    async def adelete_thread(self, thread_id: str) -> None:
        await self._runner.arun(_pruning.delete_thread(self._threads, thread_id))

    def delete_for_runs(self, run_ids: Sequence[str]) -> None:
        """Take the runs' checkpoints out of every thread. The log keeps their events."""
        self._runner.run(_pruning.delete_for_runs(self._threads, run_ids))

    async def adelete_for_runs(self, run_ids: Sequence[str]) -> None:
        await self._runner.arun(_pruning.delete_for_runs(self._threads, run_ids))

    def prune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        """Take all but the latest checkpoints out of the threads. The log keeps their events.

        With `strategy="delete"`, it erases the threads as `delete_thread` does.
        """
        self._runner.run(_pruning.prune(self._threads, thread_ids, strategy))

    async def aprune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        await self._runner.arun(_pruning.prune(self._threads, thread_ids, strategy))

    def copy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        self._runner.run(_copying.copy_thread(self._threads, source_thread_id, target_thread_id))

    async def acopy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        await self._runner.arun(
            _copying.copy_thread(self._threads, source_thread_id, target_thread_id)
        )

    def copy_from(self, source: BaseCheckpointSaver[Any], thread_id: str) -> int:
        """Copy a thread from another saver, and return how many checkpoints were new here.

        A repeat catches up, and deletes what the source has deleted.
        """
        return self._runner.run(_thread_transfer.copy_from(self._threads, source, thread_id))

    async def acopy_from(self, source: BaseCheckpointSaver[Any], thread_id: str) -> int:
        """`copy_from`, awaited."""
        return await self._runner.arun(_thread_transfer.copy_from(self._threads, source, thread_id))

    def copy_to(self, target: BaseCheckpointSaver[Any], thread_id: str) -> int:
        """Copy a thread to another saver, and return how many checkpoints were written there.

        A repeat catches up, and deletes what was deleted here.
        """
        return self._runner.run(_thread_transfer.copy_to(self._threads, target, thread_id))

    async def acopy_to(self, target: BaseCheckpointSaver[Any], thread_id: str) -> int:
        """`copy_to`, awaited."""
        return await self._runner.arun(_thread_transfer.copy_to(self._threads, target, thread_id))

    def get_next_version(self, current: Any, channel: None) -> Any:
        """A channel's next version: an integer, or padded text if the thread came with such."""
        if isinstance(current, str):
            return f"{int(current.partition('.')[0]) + 1:032}.0"
        return 1 if current is None else current + 1

    @property
    def _threads(self) -> Threads:
        if self._made.serde.given is not self.serde:  # LangGraph copies a saver to replace it.
            self._made = Threads(self._prefix, Serde(self.serde), self._cache)
        return self._made
