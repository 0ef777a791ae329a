"""An attempt's live output, and the job that sends that of all a store's attempts together."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple
from uuid import UUID

from eventstore._assembly import ToolCall
from eventstore._assembly.pending import open_calls
from eventstore._log.poller import Poll, Poller
from eventstore._log.scope import Scope
from eventstore._model import codec
from eventstore._model.changes import HISTORY
from eventstore._model.drafts import Draft
from eventstore._model.errors import EventStoreError, InvalidInput, Unavailable
from eventstore._model.fold import Fold
from eventstore._model.section import NotLoaded
from eventstore._postgres import workers
from eventstore._postgres.commits import Claim
from eventstore._postgres.database import Database
from eventstore._postgres.workers import ChunkBatch, Stored
from eventstore._runtime.effects import Op, Sleep
from eventstore._runtime.scheduler import Wakeup
from eventstore._turn.chunk_buffer import TEXT_KINDS, ChunkBuffer, reply_text
from eventstore._turn.tools import RunsCalls

_INTERVAL, _FIRST_DELAY = 0.1, 0.05
_SHORTEST_INTERVAL = 0.04  # For saves, while other attempts stream.
_BUSY_PAUSE = 0.01
_BATCH_BYTES = 128 * 1024  # Of one attempt, so that its flood holds up no other.
_STATEMENT_BYTES = 4 * 1024 * 1024


class Writer(NamedTuple):
    """The attempt. `touched` gives its claims, and the streams that it has only read."""

    poller: Poller
    key: str
    turn_id: UUID
    stream: str
    touched: Callable[[], tuple[list[Claim], list[str] | None]]


class _Save(NamedTuple):
    """It waits until the chunks up to `through` are stored, and covers those up to `covers`."""

    through: int
    covers: int | None
    wakeup: Wakeup


class Output:
    """What a keyed turn emits. Only `flush` waits; any thread may call the other methods."""

    def __init__(self, scope: Scope, writer: Writer, saves: int, last_chunk: int | None) -> None:
        self.tenant = scope.tenant
        self._scope = scope
        self._poller = writer.poller
        self._writer = writer
        self._saves = saves
        self._lock = threading.RLock()
        self._buffer = ChunkBuffer()
        self._sent = 0
        self._linked: list[Claim] | None = None  # As of the last batch that was stored.
        self._save: _Save | None = None
        self._is_known = last_chunk is not None  # The run's row says that it has output.
        self._must_restart = bool(last_chunk)  # Even if it has nothing else to say.
        self._resent: int | None = None  # The chunks up to here repeat replies that were saved.
        self._state: Stored = "stored"  # The database's last answer.
        self._has_joined = self._is_closed = False
        if self._must_restart:
            self._join()

    def emit(self, data: object, kind: str | None) -> None:
        limits = self._scope.limits
        if kind is None:
            kind = "text" if isinstance(data, str) else "data"
        if kind not in (*TEXT_KINDS, "data"):
            raise InvalidInput(f"kind must be 'text', 'reasoning' or 'data', not {kind!r:.40}")
        if kind != "data" and not isinstance(data, str):
            raise InvalidInput(f"a chunk of {kind} must be a str, not {type(data).__name__}")
        encoded = codec.encode(data, limits, "a chunk")
        if len(encoded) > limits.chunk_bytes:
            raise InvalidInput(
                f"a chunk has {len(encoded):,} bytes; Limits.chunk_bytes is {limits.chunk_bytes:,}"
            )
        with self._adding() as buffer:
            if buffer.size + len(encoded) > limits.output_bytes:
                raise InvalidInput(
                    "the turn has emitted too much since its last save; Limits.output_bytes is "
                    f"{limits.output_bytes:,}"
                )
            if kind == "data":
                buffer.add(kind, encoded)
            else:
                buffer.add_text(kind, str.__str__(data))

    def add_replies(self, drafts: Iterable[Draft], before: Fold, run: RunsCalls) -> None:
        """Say the replies among changes to the turn's own stream, which was `before`."""
        for draft in drafts:
            is_message = draft.kind == "add" and draft.section == HISTORY
            if is_message and draft.body and (text := reply_text(codec.decode(draft.body))):
                with suppress(NotLoaded):
                    replaced = draft.name and before.locate(draft.name)
                    if replaced and run.owns(replaced[1].written):  # Then it has been said.
                        text = text.removeprefix(reply_text(replaced[1].data))
                with self._adding() as buffer:
                    buffer.add_reply(text)

    def catch_up(self, fold: Fold, run: RunsCalls, saved_version: int) -> None:
        """Begin with the replies that the run has added while it had no chunks."""
        history = fold.section(HISTORY)
        for item in history.items(history.rank(run.first) + len(history.gap)):
            if run.owns(item.origin) and (text := reply_text(item.data)):
                with self._adding() as buffer:
                    buffer.add_reply(text)
                    if item.origin <= saved_version:
                        self._resent = buffer.last

    def add_call(self, call: ToolCall, kind: str = "tool_call") -> None:
        self._add_step(kind, {"id": call.id, "name": call.name, "arguments": call.arguments})

    def add_approval(self, fold: Fold, call_id: str) -> None:
        unloaded = fold.section(HISTORY).unloaded
        waiting = open_calls(fold, unloaded.before if unloaded else 0)
        call = next(each.call for each in reversed(waiting) if each.call.id == call_id)
        self.add_call(call)
        self.add_call(call, "approval")

    def add_result(self, call: ToolCall, result: object) -> None:
        self._add_step("tool_result", {"id": call.id, "name": call.name, "result": result})

    def _add_step(self, kind: str, data: dict[str, Any]) -> None:
        with self._adding() as buffer:
            buffer.void_stray_text()
            buffer.add(kind, codec.dump(data))

    def call_failed(self) -> None:
        with self._lock:
            self._buffer.doubt_open_text()

    def prepare_save(self, *, last: bool) -> int:
        """What a save that takes the turn's changes at this instant will cover."""
        with self._lock:
            if not last:
                return self._buffer.covered()
            self._buffer.void_stray_text()
            return self._buffer.last

    def saved(self, covers: int) -> None:
        with self._lock:
            self._saves += 1
            if self._state == "displaced":  # Perhaps only for counting the saves before this one.
                self._state = "stored"
            self._sent = max(self._sent, covers)
            self._buffer.forget(covers)

    def start_over(self) -> None:
        """Another attempt has taken the output, so the next flush sends all since the last save."""
        with self._lock:
            self._state, self._sent, self._must_restart = "displaced", self._buffer.saved, True

    def flush(self, covers: int | None = None, db: Database | None = None) -> Op[None]:
        """Wait until all chunks so far are stored, for a save that `covers` some of them.

        With `db` it sends them there itself, and does not wait for the other attempts'.
        """
        with self._lock:
            last = self._buffer.last
            done = self._sent if covers is None else min(self._sent, self._buffer.saved)
            if self._state == "refused" or (done == last and not self._must_restart):
                return
            save = self._save = _Save(last, covers, Wakeup(self._scope.is_async))
        give_up = time.monotonic() + self._scope.db.timeout
        try:
            if db is None:
                self._poller.join(_Sender, self, 0)
                yield from save.wakeup.wait(self._scope.db.timeout)
            while self._save is save:  # The job has given up, so this statement raises the error.
                if time.monotonic() > give_up:
                    raise Unavailable("the run's chunks could not be stored in time")
                yield from _send(db or self._scope.db, [self])
                if self._state == "busy":
                    yield Sleep(_BUSY_PAUSE)
        finally:
            self._save = None

    def announce(self, db: Database) -> Op[None]:
        """Before a call is recorded: an attempt that reuses it must know that there is output."""
        give_up = time.monotonic() + 1
        with suppress(EventStoreError):  # That must not cost the call's record.
            while not self._is_known and time.monotonic() < give_up:
                if not (yield from _send(db, [self])):
                    return
                if self._state == "busy":
                    yield Sleep(_BUSY_PAUSE)

    def close(self) -> None:
        self._is_closed = True
        self._poller.leave(_Sender, self)

    def wake(self) -> None:
        if save := self._save:
            save.wakeup.set()

    @contextmanager
    def _adding(self) -> Iterator[ChunkBuffer]:
        with self._lock:
            yield self._buffer
        if not self._has_joined:
            self._join()

    def _join(self) -> None:
        def join() -> None:
            if not self._is_closed:
                self._poller.join(_Sender, self, _FIRST_DELAY)

        self._has_joined = True
        self._poller.scheduler.call_soon(join)

    # For the job that sends it

    def next_batch(self) -> ChunkBatch | None:
        with self._lock:
            has_news = self._must_restart or self._sent < self._buffer.last
            is_due = self._save or (has_news and self._state != "displaced")
            if self._state == "refused" or not is_due:
                return None
            save, sent, saves = self._save, self._sent, self._saves
            kinds, data = self._buffer.after(sent, _BATCH_BYTES)
            is_whole = sent == self._buffer.saved
        # After the chunks were taken, so that it has every stream that they can tell of.
        claims, only_read = self._writer.touched()
        saving = save.covers if save and sent + len(kinds) >= save.through else None
        for_save = save is not None and save.covers is not None
        claims = [] if claims == self._linked and not is_whole else claims
        _, key, turn_id, stream, _ = self._writer
        place = saves, sent + 1, is_whole, for_save, saving, self._resent
        return ChunkBatch(key, turn_id, stream, *place, claims, only_read, kinds, data)

    def answered(self, batch: ChunkBatch, outcome: Stored) -> None:
        with self._lock:
            self._state, save = outcome, self._save
            if outcome == "stored":
                self._sent = max(self._sent, batch.first + len(batch.kinds) - 1)
                self._linked, self._must_restart = batch.claims or self._linked, False
                self._is_known = True
                is_marked = save and save.covers in (None, batch.saving)
                is_over = save and is_marked and self._sent >= save.through
            elif outcome == "displaced":
                self._sent = self._buffer.saved
                # Then another attempt has saved since this one opened, so its own save will fail.
                is_over = save and (save.covers is None or (batch.is_whole and batch.for_save))
            else:
                is_over = outcome == "refused"
            if save and is_over:
                self._save = None
        if save and is_over:
            save.wakeup.set()

    @property
    def is_refused(self) -> bool:
        return self._state == "refused"

    @property
    def is_waited_for(self) -> bool:
        return self._save is not None


def _send(db: Database, outputs: list[Output]) -> Op[list[ChunkBatch]]:
    """Store the next batch of each output that has one, as far as one statement goes."""
    batches: dict[UUID, tuple[Output, ChunkBatch]] = {}
    room = _STATEMENT_BYTES
    for output in outputs:
        if room > 0 and (batch := output.next_batch()):
            batches[batch.turn_id] = output, batch
            room -= _size(batch)
    if batches:
        statement = workers.STORE_CHUNKS([(out.tenant, batch) for out, batch in batches.values()])
        for _, (turn_id, outcome) in (yield from db.execute(statement)):
            output, batch = batches[turn_id]
            output.answered(batch, outcome)
    return [batch for _, batch in batches.values()]


def _size(batch: ChunkBatch) -> int:
    return sum(len(each) + 100 for each in batch.data)


class _Sender(Poll):
    lane = "chunks"
    members: dict[Output, None]
    _first = 0  # Who goes first rotates, for when a statement cannot take all.

    def poll(self) -> Op[float]:
        outputs, started = list(self.members), time.monotonic()
        self._first = (self._first + 1) % (len(outputs) or 1)
        batches = yield from _send(self.poller.db, outputs[self._first :] + outputs[: self._first])
        if any(_size(batch) >= _BATCH_BYTES for batch in batches):
            return _BUSY_PAUSE
        if not all(batch.for_save for batch in batches):
            self.not_before = started + _SHORTEST_INTERVAL
        if any(output.is_waited_for for output in outputs):
            return _BUSY_PAUSE
        return started + _INTERVAL - time.monotonic()

    def wake_members(self) -> None:
        for output in list(self.members):
            output.wake()
