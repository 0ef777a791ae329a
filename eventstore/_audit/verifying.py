"""Verification: one snapshot of the database, read in bounded batches."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from hashlib import sha256
from uuid import UUID

from eventstore._audit.hashes import StoredEvent, StoredTurn
from eventstore._audit.problems import MAX_PROBLEMS, Kind, Problem, Verification
from eventstore._audit.stream_check import Derived, StreamCheck
from eventstore._log import timeouts
from eventstore._log.scope import Scope
from eventstore._model.errors import InvalidInput, NotFound
from eventstore._postgres import stored
from eventstore._postgres import verify_queries as queries
from eventstore._postgres.database import Transaction
from eventstore._postgres.link import Row, Statement
from eventstore._runtime.effects import Call, Op

Progress = Callable[[int, int], object]

_HEAD = re.compile(r"([1-9][0-9]{0,18}):([0-9a-f]{64})")


def verify(
    scope: Scope,
    streams: Sequence[str],
    heads: Mapping[str, str] | None = None,
    progress: Progress | None = None,
) -> Op[Verification]:
    names = sorted({scope.stream_name(stream) for stream in streams}) or None
    if progress is not None and not callable(progress):
        raise InvalidInput(f"progress must be a function, not {type(progress).__name__}")
    if heads is not None and not isinstance(heads, Mapping):
        raise InvalidInput(f"heads is an earlier Verification's, not a {type(heads).__name__}")
    for stream, head in (heads or {}).items():
        if not (isinstance(stream, str) and isinstance(head, str) and _HEAD.fullmatch(head)):
            raise InvalidInput(f"the head of {stream!r} is not one that `verify` gave")
    transaction, _ = yield from scope.db.begin(Statement("SET LOCAL jit = off"), snapshot=True)
    try:
        return (yield from _Verifier(scope, transaction, names, heads or {}).run(progress))
    finally:
        yield from transaction.rollback()


class _Verifier:
    def __init__(
        self,
        scope: Scope,
        transaction: Transaction,
        names: list[str] | None,
        heads: Mapping[str, str],
    ) -> None:
        self._scope = scope
        self._transaction = transaction
        self._names = names
        self._heads = heads
        self._timeout = scope.db.timeout
        self._result = Verification()
        self._with_turns: set[str] = set()

    def run(self, progress: Progress | None) -> Op[Verification]:
        scope, result = self._scope, self._result
        total = yield from timeouts.count_events(self._transaction, scope.tenant, self._names)
        self._timeout = timeouts.seconds_for(scope, total)
        yield from self._check_events(total, progress)
        yield from self._check_lost_streams()
        yield from self._check_turns()
        yield from self._check_texts()
        if result.ok:
            for name in self._names or ():
                if name not in result.heads and name not in self._with_turns:
                    raise NotFound(f"there is no stream {name!r}")
        return result

    def _check_events(self, total: int, progress: Progress | None) -> Op[None]:
        result = self._result
        scan = self._scan(stored.EVENTS, queries.EVENT_OUTPUT)
        check, current = None, None
        while rows := (yield from scan.next_batch()):
            starting = {row[0] for row in rows} - {current}
            derived = yield from self._derived([name.decode() for name in starting])
            for row in rows:
                if check is None or row[0] != current:
                    self._finish(check)
                    current, name = row[0], row[0].decode()
                    check = StreamCheck(name, derived[name], self._saved(name), result._add)
                check.take(StoredEvent._make(row[:-2]), row[-2], row[-1])
            result.events += len(rows)
            if progress is not None:
                yield Call(progress, result.events, max(total, result.events), in_thread=False)
        self._finish(check)

    def _derived(self, names: list[str]) -> Op[dict[str, Derived]]:
        derived: dict[str, Derived] = defaultdict(Derived)
        if names:
            for name, *head in (yield from self._query(queries.HEADS, names)):
                derived[name] = Derived(*head)
            for name, counter, count in (yield from self._query(queries.COUNTERS, names)):
                derived[name].counters[counter] = count
            for name, version, hash_, live in (yield from self._query(queries.SNAPSHOTS, names)):
                derived[name].snapshot = version, hash_, live
        return derived

    def _saved(self, stream: str) -> tuple[int, bytes] | None:
        version, _, head = self._heads.get(stream, "").partition(":")
        return (int(version), bytes.fromhex(head)) if head else None

    def _finish(self, check: StreamCheck | None) -> None:
        if check is not None:
            check.finish()
            self._result.streams += 1
            self._result.heads[check.stream] = f"{check.version}:{(check.head or b'').hex()}"

    def _check_lost_streams(self) -> Op[None]:
        result, names = self._result, self._names
        lost = {name for (name,) in (yield from self._query(queries.EMPTIED, names, MAX_PROBLEMS))}
        saved = self._heads if names is None else (name for name in names if name in self._heads)
        lost.update(name for name in saved if name not in result.heads)
        for name in sorted(lost):
            result._add(Problem("truncated", "all of the stream's events are missing", name, 1))
        reported = {problem.stream for problem in result.problems if problem.kind == "truncated"}
        for name, version, reached in (
            yield from self._query(queries.REWOUND, names, MAX_PROBLEMS)
        ):
            if name not in reported:
                message = f"a commit took the stream to version {reached}, but it is at {version}"
                result._add(Problem("truncated", message, name, version + 1))

    def _check_turns(self) -> Op[None]:
        scan = self._scan(stored.TURNS, queries.TURN_OUTPUT)
        last_id, last_part, any_destroyed, sealed = None, -1, False, True
        while rows := (yield from scan.next_batch()):
            for row in rows:
                turn = StoredTurn._make(row[:-1])
                if turn.id != last_id:
                    self._result.turns += 1
                    last_id, last_part = turn.id, -1
                if not turn.matches_seal():
                    sealed = False
                    self._turn_problem("edited_turn", "the turn's record was edited", turn)
                elif turn.salt is None:
                    any_destroyed = True
                elif turn.part != last_part + 1:
                    self._turn_problem("missing_turn", "a part of its record is missing", turn)
                elif row[-1] != len(turn.texts or ()):
                    self._turn_problem("text", "a text that its record needs is missing", turn)
                last_part = turn.part
                if self._names is not None:
                    self._with_turns.add(turn.stream.decode())
        if any_destroyed and sealed:  # The facts of an edited record may not even be JSON.
            message = "the turn's record is destroyed without an erasure"
            for stream, turn_id in (
                yield from self._query(queries.UNACCOUNTED_TURNS, self._names, MAX_PROBLEMS)
            ):
                self._result._add(Problem("destroyed_turn", message, stream, None, turn_id))

    def _turn_problem(self, kind: Kind, message: str, turn: StoredTurn) -> None:
        turn_id = str(UUID(bytes=turn.id))
        self._result._add(Problem(kind, message, turn.stream.decode(), None, turn_id))

    def _check_texts(self) -> Op[None]:
        scan = self._scan(stored.TEXTS, stored.TEXTS.in_binary())
        while rows := (yield from scan.next_batch()):
            for stream, digest, body in rows:
                if sha256(body).digest() != digest:
                    name = stream.decode()
                    users = yield from self._query(queries.TURN_WITH_TEXT, name, digest)
                    message = "stored instructions or a source's result were edited"
                    turn_id = users[0][0] if users else None
                    self._result._add(Problem("text", message, name, None, turn_id))

    def _scan(self, table: stored.Table, output: str) -> stored.Scan:
        tenant = self._scope.tenant
        return stored.Scan(self._transaction, tenant, self._names, self._timeout, table, output)

    def _query(self, sql: str, *values: object) -> Op[list[Row]]:
        return self._transaction.query(sql, self._scope.tenant, *values, timeout=self._timeout)
