"""Calls of the functions that read and write; `migrations/sql` has their bodies and contracts."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from eventstore._model.drafts import Draft
from eventstore._postgres import wire
from eventstore._postgres.link import Statement
from eventstore._postgres.reads import READ, Cursor, pack_cursors
from eventstore._postgres.wire import field, int4_field, int8_field, record, text_field

_OPEN = "SELECT * FROM eventstore.open_v1($1, $2, $3, $4, $5, $6, $7, $8, $9)"
_COMMIT = "SELECT * FROM eventstore.commit_v1($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)"
HOT_STATEMENTS = (READ, _OPEN, _COMMIT)

_NO_TEXT, _NO_INT8 = text_field(None), int8_field(None)


class Claim(NamedTuple):
    stream: str
    version: int | None
    head: bytes | None
    checked: bool
    changes: Sequence[Draft] | None


class TurnPart(NamedTuple):
    id: str
    part: int
    stream: str
    outcome: str
    mode: str
    key: str | None
    opened_at: bytes  # As `open_v1` sent it.
    facts: bytes
    body: bytes | None
    texts: Mapping[bytes, bytes]
    releases: Sequence[str]
    defers_to: Sequence[str]


def open_turn(
    tenant: str,
    cursors: Iterable[Cursor],
    prefixes: Sequence[str],
    turn_id: str,
    *,
    key: str | None = None,
    commit_id: str | None = None,
    lease: str | None = None,
    ttl: float = 0,
    reserve: bool = False,
) -> Statement:
    values = (
        tenant.encode(),
        pack_cursors(cursors),
        wire.names(prefixes),
        wire.uuid(turn_id),
        wire.text(key),
        None if commit_id is None else wire.uuid(commit_id),
        wire.text(lease),
        wire.interval(ttl),
        wire.TRUE if reserve else wire.FALSE,
    )
    return Statement(_OPEN, values, True)


def commit(
    tenant: str,
    commit_id: str,
    claims: Sequence[Claim],
    timeout: float,
    *,
    key: str | None = None,
    fingerprint: bytes | None = None,
    actor: str | None = None,
    metadata: bytes | None = None,
    prefixes: Sequence[str] = (),
    turn: TurnPart | None = None,
) -> Statement:
    changes = [_change(draft) for claim in claims if claim.changes for draft in claim.changes]
    values = (
        tenant.encode(),
        wire.uuid(commit_id),
        wire.FALSE,
        wire.text(key),
        fingerprint,
        wire.text(actor),
        metadata,
        _claims(claims),
        wire.names(prefixes),
        wire.array(wire.COMPOSITE, changes),
        None if turn is None else _turn(turn),
        _lock_wait(timeout),
    )
    return Statement(_COMMIT, values, True)


def resent(commit: Statement) -> Statement:
    """The same commit, told to look first whether its id has landed."""
    tenant, commit_id, _, *rest = commit.values
    return commit._replace(values=(tenant, commit_id, wire.TRUE, *rest))


def abandon(
    tenant: str, turn: TurnPart, actor: str | None, claims: Sequence[Claim], timeout: float
) -> Statement:
    values = (
        tenant.encode(),
        _turn(turn),
        wire.text(actor),
        _claims(claims),
        _lock_wait(timeout),
    )
    return Statement("SELECT eventstore.abandon_v1($1, $2, $3, $4, $5)", values, True)


def lock(tenant: str, streams: Sequence[str], prefixes: Sequence[str], timeout: float) -> Statement:
    values = tenant.encode(), wire.names(streams), wire.names(prefixes), wire.milliseconds(timeout)
    return Statement("SELECT eventstore.lock_v1($1, $2, $3, $4)", values, True)


def limit_idleness(seconds: float) -> Statement:
    """Have the server end this transaction, and free its locks, if the client falls silent."""
    sql = "SELECT set_config('idle_in_transaction_session_timeout', $1::integer::text, true)"
    return Statement(sql, (wire.milliseconds(seconds),), True)


def renew(tenant: str, streams: Sequence[str], turn_id: str, ttl: float) -> Statement:
    values = tenant.encode(), wire.names(streams), wire.uuid(turn_id), wire.interval(ttl)
    return Statement("SELECT eventstore.renew_v1($1, $2, $3, $4)", values, True)


def release(tenant: str, streams: Sequence[str], turn_id: str) -> Statement:
    values = tenant.encode(), wire.names(streams), wire.uuid(turn_id)
    return Statement("SELECT eventstore.release_v1($1, $2, $3)", values, True)


def _lock_wait(timeout: float) -> bytes:
    """The server must refuse before the client gives up, and one row can take two waits: for its
    place in the queue, and for its holder."""
    return wire.milliseconds(timeout / 2)


def _claims(claims: Sequence[Claim]) -> bytes:
    records = [
        record(
            text_field(stream),
            int8_field(version),
            field(wire.BYTEA, head),
            field(wire.BOOL, wire.TRUE if checked else wire.FALSE),
            int4_field(None if changes is None else len(changes)),
        )
        for stream, version, head, checked, changes in claims
    ]
    return wire.array(wire.COMPOSITE, records)


def _change(draft: Draft) -> bytes:
    kind, section, name, body, through, seen = draft
    return record(
        text_field(kind),
        text_field(section),
        _NO_TEXT if name is None else field(wire.TEXT, name.encode()),  # Erasable, so not cached.
        field(wire.TEXT, body),
        _NO_INT8 if through is None else int8_field(through),
        _NO_INT8 if seen is None else int8_field(seen),
    )


def _turn(turn: TurnPart) -> bytes:
    digests = bodies = None
    if turn.texts:
        ordered = sorted(turn.texts)  # They are locked in this order.
        digests = wire.array(wire.BYTEA, ordered)
        bodies = wire.array(wire.TEXT, [turn.texts[digest] for digest in ordered])
    return record(
        field(wire.UUID, wire.uuid(turn.id)),
        int4_field(turn.part),
        text_field(turn.stream),
        text_field(turn.outcome),
        text_field(turn.mode),
        text_field(turn.key),
        field(wire.TIMESTAMPTZ, turn.opened_at),
        field(wire.TEXT, turn.facts),
        field(wire.TEXT, turn.body),
        field(wire.BYTEA_ARRAY, digests),
        field(wire.TEXT_ARRAY, bodies),
        field(wire.TEXT_ARRAY, wire.names(turn.releases)),
        field(wire.TEXT_ARRAY, wire.names(turn.defers_to)),
    )
