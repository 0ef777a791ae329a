"""Calls that happen once: each result is stored at once, and later attempts get it."""

import inspect
import itertools
import json
import threading
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from hashlib import sha256
from typing import Any, NamedTuple

from pydantic import BaseModel, PydanticUserError, TypeAdapter

from eventstore._assembly import Assembly, Context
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
from eventstore._postgres.once import EarlierCall, NewCall, Stage, StoredCall
from eventstore._postgres.refusals import LockTimeout
from eventstore._runtime.effects import Call, Detached, Op, Shielded
from eventstore._turn.read_set import ReadSet
from eventstore._turn.record import Identity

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
    """The number of this turn's call that gave a result, and whether its usage is to count."""

    number: int | None
    counted: bool


_Result = tuple[Any, ReplyOrigin]


class _Request(NamedTuple):
    """A call that was asked for. `body` is what its rows hold beside a result."""

    name: str
    fingerprint: bytes
    body: dict[str, Any]
    adapter: TypeAdapter[Any] | None


class AttemptView(NamedTuple):
    """What calls need of their turn. `drafts_seen` gives the pending changes that sources saw."""

    read_set: ReadSet
    assembly: Assembly
    claims: Callable[[], list[Claim]]
    drafts_seen: Callable[[], Sequence[Draft]]
    holds_locks: Callable[[], Op[bool]]


class Calls:
    """The calls of one attempt, and what earlier attempts at its `work` have recorded."""

    def __init__(self, scope: Scope, turn: Identity, work: str, view: AttemptView) -> None:
        self._scope = scope
        self._db = scope.spare if turn.mode == "lock" else scope.db
        self._turn = turn
        self._work = work
        self._read_set, self._assembly, self._claims, self._drafts_seen, self._holds_locks = view
        self._lock = threading.Lock()
        self._numbers = itertools.count()
        self._places: defaultdict[bytes, set[int]] = defaultdict(set)
        self._earlier: dict[bytes, EarlierCall] = {}
        self._asked: set[bytes] = set()
        self._origins: list[tuple[object, ReplyOrigin]] = []
        self._earlier_sources: dict[str, Any] | None = None
        self._sources_stored = False
        self.made: list[dict[str, Any]] = []  # For the turn's record.

    def load(self) -> Op[None]:
        rows = yield from self._db.execute(once.EARLIER_CALLS(self._scope.tenant, self._work))
        for row in rows:
            if row.stage == "returned" or row.fingerprint not in self._earlier:
                self._earlier[row.fingerprint] = row
            if row.body.startswith('{"sources"'):
                self._earlier_sources = codec.decode(row.body.encode())["sources"]

    def unused(self) -> list[RecordedCall]:
        calls = []
        for fingerprint, row in self._earlier.items():
            if fingerprint not in self._asked:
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
            if not resumed and sources["drafts"] != _drafts_digest(self._drafts_seen()):
                return
            # The check for new streams under a prefix must know of those that are not checked.
            stale = [Claim(name) for name in read_set.stale]
            prefixes = commits.or_null(read_set.checked_prefixes)
            own = list({row.turn_id for row in self._earlier.values()} | {self._turn.id})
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
        adapter = _adapter(options.returns)
        data = [self._json_form(each, f"input {n} of {name!r}") for n, each in enumerate(inputs)]
        canonical = json.dumps(
            [name, _canonical(inputs, data)], sort_keys=True, separators=(",", ":")
        ).encode()
        same = sha256(canonical).digest()
        with self._lock:
            places = self._places[same]
            place = next(n for n in itertools.count() if n not in places)
            places.add(place)
        fingerprint = sha256(b"%s%d" % (same, place)).digest()[:16]
        self._asked.add(fingerprint)

        fn = partial(options.fn, *inputs)
        if options.key_as is not None:
            fn = partial(fn, **{options.key_as: self._outside_key(fingerprint)})
        body = {"inputs": data} if len(canonical) <= _LARGEST_KEPT_INPUTS else {}
        call = _Request(name, fingerprint, body, adapter)
        try:
            result, origin = yield from self._result(call, fn, options.at_most_once)
        except BaseException:
            places.discard(place)  # So that a second try in this attempt is the same call.
            raise
        if adapter is not None:
            try:
                result = adapter.validate_json(codec.dump(result))
            except ValueError as error:
                raise InvalidInput(
                    f"the result of {name!r} is not of its `returns` type"
                ) from error
        self._origins.append((result, origin))
        return result

    def _result(self, call: _Request, fn: Callable[[], Any], at_most_once: bool) -> Op[_Result]:
        """An earlier attempt's result, or else that of `fn`."""
        found: EarlierCall | StoredCall | None = self._earlier.get(call.fingerprint)
        if at_most_once and (found is None or found.stage == "began"):
            _, found = yield from self._store(call, "began", call.body)
            if found is not None and found.stage == "began":
                raise _unknown_outcome(self._work, call.name)
        if found is None or found.body is None or found.stage == "began":
            return (yield from self._make(call, fn))
        self.made.append({"name": call.name, "reused": True})
        usage = found.usage if isinstance(found, EarlierCall) else None
        counted = all(entry.get("call") != found.number for entry in usage or ())
        return codec.decode(found.body.encode())["result"], ReplyOrigin(None, counted)

    def _make(self, call: _Request, fn: Callable[[], Any]) -> Op[_Result]:
        if self._scope.is_async and not inspect.iscoroutinefunction(fn):
            # No cancellation stops a thread, so none may stop the record of what it does.
            outcome: _Result | Awaitable[Any] = yield Detached(self._make_in_thread(call, fn))
            if isinstance(outcome, tuple):
                return outcome
            fn = partial(_same, outcome)
        return (yield from self._record(call, (yield Call(fn, in_thread=False))))

    def _make_in_thread(
        self, call: _Request, fn: Callable[[], Any]
    ) -> Op[_Result | Awaitable[Any]]:
        """An awaitable from `fn` is handed back, to be awaited where it can be cancelled."""
        (result,) = yield Call(lambda: [fn()])
        return result if inspect.isawaitable(result) else (yield from self._record(call, result))

    def _record(self, call: _Request, result: Any) -> Op[_Result]:
        """Store a result. Returns its JSON form, or a rival's if that was stored first."""
        if call.adapter is not None:
            result = call.adapter.dump_python(result, mode="json", by_alias=True, warnings=False)
        text = codec.encode(result, self._scope.limits, f"the result of {call.name!r}")
        body = {**call.body, "result": codec.decode(text)}
        # It has happened, so a cancellation must not lose it.
        number, rival = yield Shielded(self._store(call, "returned", body))
        if rival is not None and rival.body is not None:
            body = codec.decode(rival.body.encode())
        return body["result"], ReplyOrigin(number, True)

    def _store(
        self, call: _Request, stage: Stage, body: dict[str, Any]
    ) -> Op[tuple[int, StoredCall | None]]:
        """Store a row. Returns its number, and the rival's row if that was there first."""
        scope, turn, number = self._scope, self._turn, next(self._numbers)
        if (sources := self._sources()) is not None:
            body = {"sources": sources, **body}
        # Once its locks are lost, only locks of the statement's own hold off an erasure.
        lapsed = turn.mode == "lock" and not (yield from self._holds_locks())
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
        try:
            rows = yield from self._db.execute(
                once.RECORD_CALL(scope.tenant, row, self._claims(), scope.db.lock_wait_ms)
            )
        except LockTimeout as error:
            raise Unavailable(f"call {call.name!r} could not be recorded: {error}") from None
        rival = next((r for r in rows if (r.turn_id, r.number) != (turn.id, number)), None)
        self._sources_stored |= sources is not None and rival is None
        if stage == "returned":
            self.made.append({"name": call.name, "reused": rival is not None})
        return number, rival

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
            "drafts": _drafts_digest(self._drafts_seen()),
        }

    def _json_form(self, value: object, what: str) -> Any:
        if isinstance(value, Context):
            return {"context": value.digest, "request": _digest(value.request)}
        return codec.decode(codec.encode(value, self._scope.limits, what))

    def _outside_key(self, fingerprint: bytes) -> str:
        return _digest([self._scope.tenant, self._work, fingerprint.hex()])[:32]


def _canonical(value: Any, data: Any) -> Any:
    """`data`, the JSON form of `value`, with sets in one order and secrets told apart."""
    if isinstance(value, BaseModel):
        value = value.model_dump(by_alias=True, warnings=False)
    if hasattr(value, "get_secret_value"):
        return _digest(repr(value.get_secret_value()))
    if isinstance(data, dict) and isinstance(value, dict) and len(data) == len(value):
        return {k: _canonical(v, data[k]) for k, v in zip(data, value.values(), strict=True)}
    if isinstance(data, list) and isinstance(value, set | frozenset):
        return sorted(data, key=_digest)
    if isinstance(data, list) and isinstance(value, list | tuple) and len(data) == len(value):
        return [_canonical(*pair) for pair in zip(value, data, strict=True)]
    return data


def _drafts_digest(drafts: Sequence[Draft]) -> str:
    unnamed = [d._replace(name=None) if isinstance(d.name, FreshId) else d for d in drafts]
    return drafts_fingerprint({"": unnamed}).hex()


def _same(value: Any) -> Any:
    return value


def _digest(data: object) -> str:
    return sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()


def _adapter(returns: Any) -> TypeAdapter[Any] | None:
    try:
        return None if returns is None else _adapter_for(returns)
    except (PydanticUserError, TypeError) as error:
        raise InvalidInput(f"returns={returns!r} is not a type that pydantic can build") from error


_adapter_for: Callable[[Any], TypeAdapter[Any]] = lru_cache(maxsize=256)(TypeAdapter)


def _unknown_outcome(work: str, name: str) -> OutcomeUnknown:
    error = OutcomeUnknown(work, "")
    error.call = name
    error.args = (f"call {name!r} began earlier and has no result, so it may have taken effect",)
    return error
