"""A turn's dealings with the outside: recorded calls, tools, and live output."""

import time
from collections.abc import Sequence
from typing import Any

from eventstore._assembly import ToolCall
from eventstore._assembly.tool_results import result_message
from eventstore._model.changes import Add
from eventstore._model.drafts import Draft
from eventstore._model.errors import (
    InvalidInput,
)
from eventstore._model.section import NotLoaded
from eventstore._postgres import once, workers
from eventstore._runtime.effects import Op
from eventstore._turn.calls import CallOptions, Calls
from eventstore._turn.committing import Committing
from eventstore._turn.output import Output, Writer
from eventstore._turn.phase import AFTER_REFUSAL, Phase
from eventstore._turn.tools import TOOL_CALL_SECTIONS


class Calling(Committing):
    """It is the `Caller` of its `Calls`."""

    def emit(self, data: object, kind: str | None) -> None:
        with self._lock:
            self.require_open()
            if self.output is None:
                if self.key is None:
                    raise InvalidInput("emit needs a key on its turn, by which watchers find it")
                self.scope.refuse_in_callers_transaction("emit")
                self._refuse_if_forked()
            (self.output or self._begin_output(None, catch_up=True)).emit(data, kind)

    def emit_approval(self, call_id: str) -> None:
        with self._lock:
            if self.output is not None:
                self.output.add_approval(self._pending.own_end(), call_id)

    def _resume_output(self, last_chunk: int) -> Op[None]:
        """If the chunks of what the run has saved are gone, they are sent again."""
        kept = True
        if self.resumed:
            statement = workers.SAVED_POSITION(self.scope.tenant, self.key)
            (kept,) = map(bool, (yield from self._connection.execute(statement)))
        self._begin_output(last_chunk, catch_up=not kept)

    def _begin_output(self, last_chunk: int | None, *, catch_up: bool) -> Output:
        assert self.key is not None
        assert self._leases is not None
        saves = self._identity.admission.saves or 0
        saves += self._recorder.stored.content.parts if self._recorder else 0
        writer = Writer(self._leases.poller, self.key, self.id, self.stream, self.erasure_claims)
        self.output = output = Output(self.scope, writer, saves, last_chunk)
        if catch_up and (saved := self.read_set.folds.get(self.stream)):
            output.catch_up(self._pending.own_end(), self._runs_calls, saved.version)
        return output

    def once(self, name: str, inputs: Sequence[Any], options: CallOptions) -> Op[Any]:
        self._require_callable()
        return self._calls().once(name, inputs, options)

    def run_tool(self, call: ToolCall, options: CallOptions) -> Op[Any]:
        self._require_callable()
        if not isinstance(call, ToolCall):
            raise InvalidInput(f"call is one of `unanswered_calls()`, not a {type(call).__name__}")
        self.read_set.use(self.stream, TOOL_CALL_SECTIONS)
        while True:
            try:
                with self._lock:
                    found, kind, answered = self._runs_calls.find(self.loaded(), call)
                break
            except NotLoaded as missing:
                yield from self._line.serialized(self._widen(missing))
        calls, name = self._calls(), call.name or found.link.form
        if self.output is not None:
            self.output.add_call(call)
        result, _, entry = yield from calls.tool(name, call, kind, answered, options)
        with self._lock:  # A save takes both, or neither.
            calls.entries.append(entry)
            self.write(self.stream, (Add(result_message(found.item.data, found.link, result)),))
            if self.output is not None:
                self.output.add_result(call, result)
        if self.options.mode != "lock":
            yield from self.save()
        return result

    def runs_unanswered_calls(self) -> list[ToolCall]:
        self.require_opened()
        with self._lock:
            fold = self._pending.own_end() if self.stream in self.read_set.folds else self.loaded()
            return self._runs_calls.unanswered(fold)

    def _calls(self) -> Calls:
        with self._lock:
            if self.calls is None:
                self.calls = Calls(self.scope, self._identity, self.work, self, self._earlier)
            return self.calls

    def _require_callable(self) -> None:
        self.require_open()
        self.scope.refuse_in_callers_transaction("once, whose record must outlast a rollback,")
        self._refuse_if_forked()
        self._refuse_enclosing_locks(self.read_set.touched)

    def may_call(self) -> Op[None]:
        """A call's record tells the turn of a stop. Where none can have, it asks."""
        calls, overdue = self._calls(), time.monotonic() >= self._overdue_at
        if self.key is not None and (overdue or calls.last_raised):
            calls.last_raised = False
            check = once.CHECK_ATTEMPT(self.scope.tenant, self.key, self.id, overdue)
            db = self.scope.spare if self.options.mode == "lock" else self.scope.db
            self.refused((yield from db.execute(check))[0])
        self.require_open()

    def refused(self, refusal: str | None) -> None:
        if refusal is not None:
            if (phase := AFTER_REFUSAL[refusal]) is Phase.INTERRUPTED:
                self._interrupt()
            self._advance_to(phase)

    def drafts_seen(self) -> Sequence[Draft]:
        return self._drafts_seen or ()

    def holds_locks(self) -> Op[bool]:
        return self._connection.holds_locks()
