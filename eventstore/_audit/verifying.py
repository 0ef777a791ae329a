"""Verification: one snapshot of the database, read in bounded batches."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from hashlib import sha256
from typing import Any

from eventstore._audit.hashes import call_matches, pruning_matches, turn_matches
from eventstore._audit.problems import MAX_PROBLEMS, Kind, Problem, Verification
from eventstore._audit.stream_check import Derived, StreamCheck
from eventstore._log import files, timeouts
from eventstore._log.scope import Scope
from eventstore._model.errors import InvalidInput, NotFound
from eventstore._model.names import FILES
from eventstore._postgres import queries, stored
from eventstore._postgres.database import Transaction
from eventstore._postgres.link import Row, Statement
from eventstore._runtime.effects import Call, Op

Progress = Callable[[int, int], object]

_HEAD = re.compile(r"([1-9][0-9]{0,18}):([0-9a-f]{64})")


def check_progress(progress: object) -> None:
    """Refuse what is neither None nor a function."""
    if progress is not None and not callable(progress):
        raise InvalidInput(f"progress must be a function, not {type(progress).__name__}")


def verify(
    scope: Scope,
    streams: Sequence[str],
    heads: Mapping[str, str] | None = None,
    progress: Progress | None = None,
) -> Op[Verification]:
    """Check these streams, or all, against their hashes and against `heads`."""
    names = sorted({scope.stream_name(stream) for stream in streams}) or None
    check_progress(progress)
    if heads is not None and not isinstance(heads, Mapping):
        raise InvalidInput(f"heads is an earlier Verification's, not a {type(heads).__name__}")
    for stream, head in (heads or {}).items():
        if not (isinstance(stream, str) and isinstance(head, str) and _HEAD.fullmatch(head)):
            raise InvalidInput(f"the head of {stream!r} is not one that `verify` gave")
    names = names and sorted({*names, *(yield from files.holders(scope, names))})
    yield from queries.load()
    transaction = yield from stored.begin_snapshot(scope.db)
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
        rows = yield from timeouts.count_rows(scope, self._transaction, self._names)
        self._timeout = timeouts.seconds_for(scope, rows)
        yield from self._check_events(total, progress)
        yield from self._check_lost_streams()
        yield from self._check_turns()
        yield from self._check_texts()
        yield from self._check_calls()
        yield from self._check_consumers()
        if result.ok:
            for name in self._names or ():
                exists = name in result.heads or FILES + name in result.heads
                if not exists and name not in self._with_turns:
                    raise NotFound(f"there is no stream {name!r}")
        return result

    def _check_events(self, total: int, progress: Progress | None) -> Op[None]:
        result = self._result
        scan = self._scan("events")
        check = None
        while rows := (yield from scan.next_batch()):
            starting = {event.stream for event in rows} - {check and check.stream}
            derived = yield from self._derived(list(starting))
            for event in rows:
                if check is None or event.stream != check.stream:
                    self._finish(check)
                    name = event.stream
                    check = StreamCheck(name, derived[name], self._saved(name), result._add)
                check.take(event)
            result.events += len(rows)
            if progress is not None:
                yield Call(progress, result.events, max(total, result.events), in_thread=False)
        self._finish(check)

    def _derived(self, names: list[str]) -> Op[dict[str, Derived]]:
        derived: dict[str, Derived] = defaultdict(Derived)
        if names:
            for row in (yield from self._query(queries.verify.HEADS, streams=names)):
                pruned = row.horizon or 0, row.pruned_events or 0
                derived[row.name] = Derived(row.version, row.head, row.updated_at, *pruned)
                if row.horizon:
                    self._result.pruned[row.name] = row.horizon
                if not pruning_matches(row):
                    message = "what the stream's row says of its pruning was edited"
                    self._result._add(Problem("cut", message, row.name))
            for row in (yield from self._query(queries.verify.COUNTERS, streams=names)):
                derived[row.stream].counters[row.name] = row.count
            for row in (yield from self._query(queries.verify.SNAPSHOTS, streams=names)):
                derived[row.stream].snapshot = row
            for row in (yield from self._query(queries.verify.OUTLINES, streams=names)):
                derived[row.stream].outline = row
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
        lost = {row.stream for row in (yield from self._query(queries.verify.EMPTIED))}
        saved = self._heads if names is None else (name for name in names if name in self._heads)
        lost.update(name for name in saved if name not in result.heads)
        for name in sorted(lost):
            result._add(Problem("truncated", "all of the stream's events are missing", name, 1))
        reported = {problem.stream for problem in result.problems if problem.kind == "truncated"}
        for row in (yield from self._query(queries.verify.REWOUND)):
            if row.stream not in reported:
                taken = f"a commit took the stream to version {row.reached}"
                message = f"{taken}, but it is at {row.version}"
                result._add(Problem("truncated", message, row.stream, row.version + 1))

    def _check_turns(self) -> Op[None]:
        scan = self._scan("turns")
        last_id, last_part, any_destroyed, sealed = None, -1, False, True
        while rows := (yield from scan.next_batch()):
            for turn in rows:
                if turn.id != last_id and turn.part >= 0:  # Part -1 is left of a pruned record.
                    self._result.turns += 1
                    last_id, last_part = turn.id, -1
                if not turn_matches(turn):
                    sealed = False
                    self._turn_problem("edited_turn", "the turn's record was edited", turn)
                elif turn.salt is None:
                    any_destroyed = True
                elif turn.part >= 0 and turn.part != last_part + 1 and not turn.outlived_prune:
                    self._turn_problem("missing_turn", "a part of its record is missing", turn)
                elif turn.texts_found != len(turn.texts or ()):
                    self._turn_problem("text", "a text that its record needs is missing", turn)
                last_part = turn.part
                if self._names is not None:
                    self._with_turns.add(turn.stream)
        if any_destroyed and sealed:  # The facts of an edited record may not even be JSON.
            message = "the turn's record is destroyed without an erasure"
            for turn in (yield from self._query(queries.verify.UNACCOUNTED_TURNS)):
                self._turn_problem("destroyed_turn", message, turn)

    def _turn_problem(self, kind: Kind, message: str, turn: Row) -> None:
        self._result._add(Problem(kind, message, turn.stream, None, str(turn.id)))

    def _check_texts(self) -> Op[None]:
        scan = self._scan("texts")
        while rows := (yield from scan.next_batch()):
            for text in rows:
                if sha256(text.body).digest() != text.digest:
                    key = {"stream": text.stream, "digest": text.digest}
                    users = yield from self._query(queries.verify.TURN_WITH_TEXT, **key)
                    message = "stored instructions or a source's result were edited"
                    turn_id = str(users[0].id) if users else None
                    self._result._add(Problem("text", message, text.stream, None, turn_id))

    def _check_calls(self) -> Op[None]:
        scan, any_destroyed = self._scan("calls"), False
        while rows := (yield from scan.next_batch()):
            for call in rows:
                if not call_matches(call):
                    self._call_problem("edited_call", f"call {call.name!r} was edited", call)
                elif call.salt is None:
                    any_destroyed = True
                if self._names is not None:
                    self._with_turns.add(call.stream)
        if any_destroyed:
            for call in (yield from self._query(queries.verify.UNACCOUNTED_CALLS)):
                self._call_problem("destroyed_call", "a call is destroyed without an erasure", call)

    def _call_problem(self, kind: Kind, message: str, call: Row) -> None:
        self._result._add(Problem(kind, message, call.stream, None, str(call.turn_id)))

    def _check_consumers(self) -> Op[None]:
        for row in (yield from self._query(queries.verify.STRAY_INDEX_ROWS)):
            message = "the search index holds content that the log does not"
            self._result._add(Problem("search", message, row.stream, row.version))
        for row in (yield from self._query(queries.verify.SUBSCRIPTIONS_AHEAD)):
            message = (
                f"subscription {row.name!r} is past the end of the feed, so it would skip events"
            )
            self._result._add(Problem("subscription", message, row.prefix))

    def _scan(self, table: str) -> stored.Scan:
        selection = queries.verify.SELECTIONS[table]
        scan: stored.Scan = selection.scan(
            self._transaction, self._timeout, self._scope.tenant, self._names
        )
        return scan

    def _query(self, query: Callable[..., Statement], **values: Any) -> Op[list[Row]]:
        usual = {"tenant": self._scope.tenant, "streams": self._names, "limit": MAX_PROBLEMS}
        return self._transaction.execute(query(**usual | values), timeout=self._timeout)
