"""Calls that happen once: each result is stored at once, and later attempts get it."""

import inspect
import itertools
import json
import threading
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from typing import Any, NamedTuple, Protocol

from pydantic import TypeAdapter

from eventstore._assembly import Assembly, ToolCall
from eventstore._log.scope import Scope
from eventstore._model import codec
from eventstore._model.drafts import Draft
from eventstore._model.drafts import fingerprint as drafts_fingerprint
from eventstore._model.errors import Conflict, InvalidInput, OutcomeUnknown, Unavailable
from eventstore._model.names import FreshId
from eventstore._model.options import Options
from eventstore._model.uses import Target
from eventstore._postgres import commits, once
from eventstore._postgres.commits import Claim, Use
from eventstore._postgres.once import EarlierRow, NewCall, Stage, StoredCall
from eventstore._postgres.refusals import LockTimeout
from eventstore._runtime.effects import Call, Detached, Op, Shielded
from eventstore._turn.call_values import canonical_form, digest_of, json_form, type_adapter
from eventstore._turn.earlier import EarlierAttempts
from eventstore._turn.output import Output
from eventstore._turn.read_set import ReadSet
from eventstore._turn.record import CallEntry, Identity, message_of
from eventstore._turn.run_claims import keeping_claim
from eventstore._turn.tools import parsed

_LARGEST_KEPT_INPUTS = 4_096  # A conversation, kept at each call, would make storage quadratic.


@dataclass(frozen=True, slots=True)
class RecordedCall:
    """A call that an earlier attempt made with `turn.once`.

    `inputs` and `result` are in their JSON form; `inputs` is None above 4 kB. `key` is what
    `key_as` passes. `returned` is false for an `at_most_once` call that began and has no result.
    """

    name: str
    inputs: list[Any] | None
    result: Any
    key: str
    returned: bool


class CallOptions(Options):
    fn: Callable[..., Any]
    key_as: str | None
    at_most_once: bool
    returns: Any


class ReplyOrigin(NamedTuple):
    """The call that gave a result, as an entry of usage names it, and whether that is to count."""

    call: dict[str, Any]
    counted: bool


class Outcome(NamedTuple):
    """A call's result in its JSON form, and its entry for the turn's record."""

    result: Any
    origin: ReplyOrigin
    entry: CallEntry


class _Request(NamedTuple):
    """A call that was asked for. `body` is what its rows hold beside a result."""

    name: str
    fingerprint: bytes
    body: dict[str, Any]
    adapter: TypeAdapter[Any] | None
    started: float


class Caller(Protocol):
    """What calls need of their turn."""

    read_set: ReadSet
    assembly: Assembly
    output: Output | None

    def erasure_claims(self) -> tuple[list[Claim], list[str] | None]:
        """The streams that it has touched, and those of them that it has only read."""

    def drafts_seen(self) -> Sequence[Draft]:
        """The pending changes that its sources saw."""

    def holds_locks(self) -> Op[bool]: ...

    def may_call(self) -> Op[None]:
        """Raise unless it may start a call."""

    def refused(self, refusal: str | None) -> None:
        """Take in the database's reason, if any, why it may start no further call."""


class Calls:
    """The calls of one attempt, and what earlier attempts at its `work` have recorded."""

    def __init__(
        self, scope: Scope, turn: Identity, work: str, attempt: Caller, earlier: EarlierAttempts
    ) -> None:
        self._scope = scope
        self._db = scope.spare if turn.mode == "lock" else scope.db
        self._turn = turn
        self._work = work
        self._attempt = attempt
        self._read_set, self._assembly = attempt.read_set, attempt.assembly
        self._lock = threading.Lock()
        self._numbers = itertools.count()
        self._places: defaultdict[bytes, set[int]] = defaultdict(set)
        self._earlier = earlier
        self._asked: set[bytes] = set()
        self._origins: list[tuple[object, ReplyOrigin]] = []
        self._earlier_sources = earlier.sources
        self._sources_stored = False
        self.entries: list[CallEntry] = []  # For the turn's record.
        self.last_raised = False  # Then no record has told the turn whether it was stopped.

    def unused(self) -> list[RecordedCall]:
        calls = []
        for fingerprint, row in self._earlier.calls.items():
            if fingerprint not in self._asked and not self._earlier.is_saved(fingerprint):
                body, key = codec.decode(row.body.encode()), self._outside_key(fingerprint)
                returned = row.stage == "returned"
                calls.append(
                    RecordedCall(row.name, body.get("inputs"), body.get("result"), key, returned)
                )
        return calls

    def origin_of(self, result: object) -> ReplyOrigin | None:
        return next((origin for each, origin in reversed(self._origins) if each is result), None)

    def reuse_sources(self, resumed: bool) -> Op[None]:
        """Give the assembly the source results behind the recorded calls, if those reads hold."""
        if (sources := self._earlier_sources) is None:
            return
        read_set = self._read_set
        claims = [Claim(n, v, h and bytes.fromhex(h), True) for n, v, h in sources["claims"]]
        uses = [Use(*use) for use in sources["uses"]]
        try:
            # An erasure of what the sources read, stale or not, must find this turn too.
            if not all(map(read_set.is_read, [c.stream for c in claims] + sources["stale"])):
                return
            if not resumed and sources["drafts"] != _drafts_digest(self._attempt.drafts_seen()):
                return
            # The check for new streams under a prefix must know of those that are not checked.
            stale = [Claim(name) for name in read_set.stale]
            prefixes = commits.or_null(read_set.checked_prefixes)
            own = list({row.turn_id for row in self._earlier.calls.values()} | {self._turn.id})
            check = commits.CHECK_READS(self._scope.tenant, claims + stale, prefixes, uses, own)
            yield from self._db.execute(check)
        except Conflict:
            return
        finally:
            self._earlier_sources = None
        for use in uses:  # The sources will not run, so they cannot use these again.
            read_set.use(use.stream, [Target(use.kind, use.name)])
        self._assembly.preset_sources(sources["results"])

    def once(self, name: str, inputs: Sequence[Any], options: CallOptions) -> Op[Any]:
        limits = self._scope.limits
        name = limits.check_name(name, "a call's name")
        if not inputs:
            raise InvalidInput(
                f"call {name!r} needs at least one input: pass all that its result depends on"
            )
        adapter = type_adapter(options.returns)
        data = [json_form(each, limits, f"input {n} of {name!r}") for n, each in enumerate(inputs)]
        same = [name, canonical_form(inputs, data)]
        fn = partial(options.fn, *inputs)
        result, origin, entry = yield from self._call(name, same, data, fn, options, adapter)
        self.entries.append(entry)
        if adapter is not None:
            try:
                result = adapter.validate_json(codec.dump(result))
            except ValueError as error:
                raise InvalidInput(
                    f"the result of {name!r} is not of its `returns` type"
                ) from error
        self._origins.append((result, origin))
        return result

    def tool(
        self, name: str, call: ToolCall, kind: list[Any], answered: int, options: CallOptions
    ) -> Op[Outcome]:
        """Make a tool's call, which follows `answered` of its `kind`. The caller adds its entry."""
        name, fn = self._scope.limits.check_name(name, "a tool's name"), partial(options.fn, call)
        same = {"tool": kind}
        return self._call(name, same, [parsed(call.arguments)], fn, options, None, answered)

    def _call(
        self,
        name: str,
        same: object,
        inputs: list[Any],
        fn: Callable[..., Any],
        options: CallOptions,
        adapter: TypeAdapter[Any] | None,
        answered: int | None = None,
    ) -> Op[Outcome]:
        """Make the first of the calls that are the `same` which this attempt has not made.

        A plain call counts from the first, since a body may run from the top after a save. A
        tool's call also passes over those that were answered, or that a save has covered.
        """
        canonical = json.dumps(same, sort_keys=True, separators=(",", ":")).encode()
        digest = sha256(canonical).digest()
        with self._lock:
            places = self._places[digest]
            for place in itertools.count(answered or 0):
                if place not in places:
                    fingerprint = sha256(b"%s%d" % (digest, place)).digest()[:16]
                    if answered is None or not self._earlier.is_saved(fingerprint):
                        break
            places.add(place)
        self._asked.add(fingerprint)

        if options.key_as is not None:
            fn = partial(fn, **{options.key_as: self._outside_key(fingerprint)})
        body = {"inputs": inputs} if len(canonical) <= _LARGEST_KEPT_INPUTS else {}
        call = _Request(name, fingerprint, body, adapter, time.monotonic())
        try:
            return (yield from self._outcome(call, fn, options.at_most_once))
        except BaseException:
            places.discard(place)  # So that a second try in this attempt is the same call.
            raise

    def _outcome(self, call: _Request, fn: Callable[[], Any], at_most_once: bool) -> Op[Outcome]:
        """An earlier attempt's result, or else that of `fn`."""
        found: EarlierRow | StoredCall | None = self._earlier.calls.get(call.fingerprint)
        if found is None or found.stage == "began":
            yield from self._attempt.may_call()
            found = (yield from self._store(call, "began", call.body))[1] if at_most_once else None
        if found is None:
            return (yield from self._make(call, fn))
        if found.stage == "began":
            raise _unknown_outcome(self._work, call.name)
        return self._reused(call, found)

    def _reused(self, call: _Request, row: EarlierRow | StoredCall, ran: bool = False) -> Outcome:
        assert row.body is not None
        turn = str(row.turn_id)
        facts = {"name": call.name, "reused": True, "turn": turn, "number": row.number}
        counted = ran or not self._earlier.is_counted((turn, row.number))
        origin = ReplyOrigin({"call": row.number, "turn": turn}, counted)
        return Outcome(_result_in(codec.decode(row.body.encode())), origin, CallEntry(facts))

    def _make(self, call: _Request, fn: Callable[[], Any]) -> Op[Outcome]:
        if self._scope.is_async and not inspect.iscoroutinefunction(fn):
            # No cancellation stops a thread, so none may stop the record of what it does.
            outcome: Outcome | Awaitable[Any] = yield Detached(self._make_in_thread(call, fn))
            if isinstance(outcome, Outcome):
                return outcome
            fn = partial(_same, outcome)
        result = yield from self._invoke(call, Call(fn, in_thread=False))
        return (yield from self._record(call, result))

    def _make_in_thread(
        self, call: _Request, fn: Callable[[], Any]
    ) -> Op[Outcome | Awaitable[Any]]:
        """An awaitable from `fn` is handed back, to be awaited where it can be cancelled."""
        with keeping_claim():
            (result,) = yield from self._invoke(call, Call(lambda: [fn()]))
            if inspect.isawaitable(result):
                return result
            return (yield from self._record(call, result))

    def _invoke(self, call: _Request, effect: Call) -> Op[Any]:
        try:
            return (yield effect)
        except BaseException as error:
            facts = _facts(call) | {"error": type(error).__name__}
            about = {"key": self._outside_key(call.fingerprint), "message": message_of(error)}
            self.entries.append(CallEntry(facts, call.body | about))
            self.last_raised = True
            if output := self._attempt.output:
                output.call_failed()
            raise

    def _record(self, call: _Request, result: Any) -> Op[Outcome]:
        """Store a result, or why it cannot be stored. A rival's counts if that was there first."""
        facts, what = _facts(call), f"the result of {call.name!r}"
        try:
            if call.adapter is not None:
                result = call.adapter.dump_python(
                    result, mode="json", by_alias=True, warnings=False
                )
            text = codec.encode(result, self._scope.limits, what, convert=True)
            body = {**call.body, "result": codec.decode(text)}
        except InvalidInput as error:
            body = {**call.body, "unstorable": str(error)}
        except ValueError as error:
            body = {**call.body, "unstorable": f"{what} has no JSON form: {message_of(error)}"}
        # It has happened, so a cancellation must not lose it.
        number, rival = yield Shielded(self._store(call, "returned", body))
        if rival is not None:
            return self._reused(call, rival, ran=True)
        entry = CallEntry(facts | {"number": number})
        if "result" not in body:
            self.entries.append(entry)
        return Outcome(_result_in(body), ReplyOrigin({"call": number}, True), entry)

    def _store(
        self, call: _Request, stage: Stage, body: dict[str, Any]
    ) -> Op[tuple[int, StoredCall | None]]:
        """Store a row. Returns its number, and the rival's row if that was there first."""
        scope, turn, number = self._scope, self._turn, next(self._numbers)
        if output := self._attempt.output:
            yield from output.announce(self._db)
        if (sources := self._sources()) is not None:
            body = {"sources": sources, **body}
        # Once its locks are lost, only locks of the statement's own hold off an erasure.
        lapsed = turn.mode == "lock" and not (yield from self._attempt.holds_locks())
        row = NewCall(
            turn.id,
            number,
            turn.stream,
            "optimistic" if lapsed else turn.mode,
            turn.admission.generation,
            self._work,
            call.name,
            stage,
            call.fingerprint,
            codec.dump(body),
        )
        claims = self._attempt.erasure_claims()
        statement = once.RECORD_CALL(scope.tenant, row, *claims, scope.db.lock_wait_ms)
        # To give up on a result is to make the call again, so it outwaits a long erasure.
        give_up = time.monotonic() + (turn.wait_timeout if stage == "returned" else 0)
        while True:
            try:
                (stored,) = yield from self._db.execute(statement)
                break
            except LockTimeout as error:
                if time.monotonic() >= give_up:
                    raise Unavailable(
                        f"call {call.name!r} could not be recorded: {error}"
                    ) from None
        self._attempt.refused(stored.refusal)
        is_own = stored.turn_id is None or (stored.turn_id, stored.number) == (turn.id, number)
        self._sources_stored |= sources is not None and is_own
        return number, None if is_own else stored

    def _sources(self) -> dict[str, Any] | None:
        """The sources' results and the reads that they rest on, unless a call has them already."""
        if self._sources_stored or (results := self._assembly.source_results()) is None:
            return None
        read_set = self._read_set
        claims = [claim for claim in read_set.claims({}) if claim.checked]
        uses = read_set.uses(claims)
        if uses is None:  # Checked by use all the same, so that its own saves do not count.
            uses = [Use(c.stream, *target) for c in claims for target in read_set.targets(c)]
        return {
            "results": results,
            "claims": [[c.stream, c.version, c.head and c.head.hex()] for c in claims],
            "stale": read_set.stale,
            "uses": uses,
            "drafts": _drafts_digest(self._attempt.drafts_seen()),
        }

    def _outside_key(self, fingerprint: bytes) -> str:
        return outside_key(self._scope.tenant, self._work, fingerprint)


def outside_key(tenant: str, work: str, fingerprint: bytes) -> str:
    """The idempotency key that `key_as` passes."""
    return digest_of([tenant, work, fingerprint.hex()])[:32]


def _facts(call: _Request) -> dict[str, Any]:
    """Milliseconds, since facts hold no floats."""
    return {"name": call.name, "reused": False, "ms": int(1000 * (time.monotonic() - call.started))}


def _result_in(body: dict[str, Any]) -> Any:
    if "result" not in body:
        raise InvalidInput(f"{body['unstorable']}; fn ran, and this call will not be made again")
    return body["result"]


def _drafts_digest(drafts: Sequence[Draft]) -> str:
    unnamed = [d._replace(name=None) if isinstance(d.name, FreshId) else d for d in drafts]
    return drafts_fingerprint({"": unnamed}).hex()


def _same(value: Any) -> Any:
    return value


def _unknown_outcome(work: str, name: str) -> OutcomeUnknown:
    error = OutcomeUnknown(work, "")
    error.call = name
    error.args = (f"call {name!r} began earlier and has no result, so it may have taken effect",)
    return error
