"""`EventStoreSaver`: LangGraph's sync and async methods, as shells over the same operations."""

from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from types import TracebackType
from typing import Any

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

from eventstore._async_store import AsyncStore
from eventstore._model.errors import InvalidInput
from eventstore._model.names import Prefix
from eventstore._postgres.address import Address
from eventstore._runtime.effects import arun, run
from eventstore._runtime.self_wait import Holds
from eventstore._store import Store
from eventstore._turn.lifecycle import TurnCore, TurnOptions
from eventstore.adapters.langgraph import _copying, _pruning, _reading, _writing
from eventstore.adapters.langgraph._layout import Serde
from eventstore.adapters.langgraph._threads import Gates, Threads, check_thread_id, locate


class EventStoreSaver(BaseCheckpointSaver[Any]):
    """Keeps each LangGraph thread in the stream `prefix + thread_id` of the store's tenant.

    A run that would bury another's work raises `Conflict`; `lease` makes runs wait instead.
    """

    def __init__(
        self,
        store: Store | AsyncStore,
        *,
        prefix: str = "langgraph/",
        serde: SerializerProtocol | None = None,
    ) -> None:
        if not isinstance(store, Store | AsyncStore):
            raise InvalidInput(f"expected a Store or an AsyncStore, not {type(store).__name__}")
        super().__init__(serde=serde)
        scope = store._scope
        scope.refuse_in_callers_transaction("a saver, which LangGraph calls in the background,")
        self._prefix = scope.stream_name(Prefix(prefix).path)
        self._gates = Gates()
        self._scopes = {scope.is_async: scope}
        if isinstance(scope.target, Address):  # Our own pool serves both kinds of caller.
            self._scopes[not scope.is_async] = scope.for_other_kind(Holds(not scope.is_async))

    def stream(self, thread: RunnableConfig | str) -> str:
        """The name of the stream that holds a thread, given its id or a config."""
        thread_id = locate(thread)[0] if isinstance(thread, dict) else check_thread_id(thread)
        return self._prefix + thread_id

    def lease(
        self, thread: RunnableConfig | str, *, wait_timeout: float = 120, max_duration: float = 900
    ) -> "_Lease":
        """For `with` or `async with` around a run: other leased runs of the thread wait."""
        stream = self.stream(thread)
        options = TurnOptions(
            stale_ok=[stream], wait_timeout=wait_timeout, max_duration=max_duration
        )
        return _Lease(self, stream, options)

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return run(_reading.get_tuple(self._sync, config))

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return await arun(_reading.get_tuple(self._async, config))

    def list(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> Iterator[CheckpointTuple]:
        return _reading.Listing(self._sync, config, filter, before, limit).each()

    def alist(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> AsyncIterator[CheckpointTuple]:
        return _reading.Listing(self._async, config, filter, before, limit).aeach()

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        return run(_writing.put(self._sync, config, checkpoint, metadata, new_versions))

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        return await arun(_writing.put(self._async, config, checkpoint, metadata, new_versions))

    def put_writes(
        self,
        config: RunnableConfig,
        writes: Sequence[tuple[str, Any]],
        task_id: str,
        task_path: str = "",
    ) -> None:
        run(_writing.put_writes(self._sync, config, writes, task_id, task_path))

    async def aput_writes(
        self,
        config: RunnableConfig,
        writes: Sequence[tuple[str, Any]],
        task_id: str,
        task_path: str = "",
    ) -> None:
        await arun(_writing.put_writes(self._async, config, writes, task_id, task_path))

    def get_transcript(self, *, config: RunnableConfig, ref: _TranscriptRef) -> _Transcript:
        return run(_reading.get_transcript(self._sync, config, ref))

    async def aget_transcript(self, *, config: RunnableConfig, ref: _TranscriptRef) -> _Transcript:
        return await arun(_reading.get_transcript(self._async, config, ref))

    def get_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, DeltaChannelHistory]:
        return run(_reading.delta_histories(self._sync, config, channels))

    async def aget_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, DeltaChannelHistory]:
        return await arun(_reading.delta_histories(self._async, config, channels))

    def delete_thread(self, thread_id: str) -> None:
        """Erase the thread's stream, which destroys its content for good."""
        run(_pruning.delete_thread(self._sync, thread_id))

    async def adelete_thread(self, thread_id: str) -> None:
        await arun(_pruning.delete_thread(self._async, thread_id))

    def delete_for_runs(self, run_ids: Sequence[str]) -> None:
        """Take the runs' checkpoints out of every thread. The log keeps their events."""
        run(_pruning.delete_for_runs(self._sync, run_ids))

    async def adelete_for_runs(self, run_ids: Sequence[str]) -> None:
        await arun(_pruning.delete_for_runs(self._async, run_ids))

    def prune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        """With "keep_latest" the log keeps the events; "delete" is `delete_thread`."""
        run(_pruning.prune(self._sync, thread_ids, strategy))

    async def aprune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        await arun(_pruning.prune(self._async, thread_ids, strategy))

    def copy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        run(_copying.copy_thread(self._sync, source_thread_id, target_thread_id))

    async def acopy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        await arun(_copying.copy_thread(self._async, source_thread_id, target_thread_id))

    def copy_from(self, source: BaseCheckpointSaver[Any], thread_id: str) -> int:
        """Copy a thread from another saver, and return how many checkpoints were new here."""
        return run(_copying.copy_from(self._sync, source, thread_id))

    async def acopy_from(self, source: BaseCheckpointSaver[Any], thread_id: str) -> int:
        return await arun(_copying.copy_from(self._async, source, thread_id))

    def get_next_version(self, current: Any, channel: None) -> Any:
        """Integers; a copied thread goes on in the padded text that other savers use."""
        if isinstance(current, str):
            return f"{int(current.partition('.')[0]) + 1:032}.0"
        return 1 if current is None else current + 1

    @property
    def _sync(self) -> Threads:
        return self._threads(is_async=False)

    @property
    def _async(self) -> Threads:
        return self._threads(is_async=True)

    def _threads(self, *, is_async: bool) -> Threads:
        if (scope := self._scopes.get(is_async)) is None:
            raise InvalidInput(
                "a store on a SQLAlchemy engine serves one kind of call: "
                + ("use invoke, not ainvoke" if is_async else "use ainvoke, not invoke")
                + ", and likewise for the other methods; or open the store from a URL"
            )
        # Made anew each time: LangGraph copies a saver to give it another serializer.
        return Threads(scope, self._prefix, Serde(self.serde), self._gates)


class _Lease:
    """A queued turn that writes nothing itself. The fence, not the lease, keeps writes safe."""

    def __init__(self, saver: EventStoreSaver, stream: str, options: TurnOptions) -> None:
        self._saver = saver
        self._stream = stream
        self._options = options
        self._turn: TurnCore | None = None

    def _open(self, threads: Threads) -> TurnCore:
        if self._turn is not None:
            raise InvalidInput("this lease was already used; call `lease` for each run")
        self._turn = TurnCore(threads.scope, self._stream, self._options)
        return self._turn

    def __enter__(self) -> None:
        run(self._open(self._saver._sync).open())

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if self._turn is not None:
            run(self._turn.close(error))

    async def __aenter__(self) -> None:
        await arun(self._open(self._saver._async).open())

    async def __aexit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if self._turn is not None:
            await arun(self._turn.close(error))
