"""The tables as SQLAlchemy sees them. The migrations' SQL explains each; a test compares both."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    Uuid,
    text,
)
from sqlalchemy.dialects.postgresql import (
    ARRAY,
    BYTEA,
    INT8MULTIRANGE,
    INTERVAL,
    JSONB,
    REAL,
    TSVECTOR,
)

_NAME = Text(collation="C")
_TIME = DateTime(timezone=True)


def _key(**types: Any) -> list[Column[Any]]:
    return [
        Column(name, type_, primary_key=True, autoincrement=False)
        for name, type_ in {"tenant": _NAME, **types}.items()
    ]


def _required(**types: Any) -> list[Column[Any]]:
    return [Column(name, type_, nullable=False) for name, type_ in types.items()]


def _optional(**types: Any) -> list[Column[Any]]:
    return [Column(name, type_) for name, type_ in types.items()]


def _index(name: str, *columns: str, where: str | None = None, unique: bool = False) -> Index:
    predicate = None if where is None else text(where)
    return Index(name, "tenant", *columns, unique=unique, postgresql_where=predicate)


metadata = MetaData(schema="eventstore")

streams = Table(
    "streams",
    metadata,
    *_key(name=_NAME),
    *_required(version=BigInteger),
    *_optional(head=BYTEA, updated_at=_TIME),
)
events = Table(
    "events",
    metadata,
    *_key(stream=_NAME, version=BigInteger),
    *_required(recorded_at=_TIME, commit_id=Uuid, kind=_NAME, hash=BYTEA),
    *_optional(origin=BigInteger, section=_NAME, actor=Text, turn_id=Uuid, turn_seal=BYTEA),
    *_optional(salt=Uuid, name=_NAME, metadata=Text, body=Text, digest=BYTEA),
    _index("events_named", "stream", "name", "version", where="name IS NOT NULL"),
    _index(
        "events_cuts",
        "stream",
        "version",
        where="kind IN ('compact', 'clear', 'erase', 'redact')",
    ),
)
counters = Table(
    "counters", metadata, *_key(stream=_NAME, name=_NAME), *_required(count=BigInteger)
)
commits = Table(
    "commits",
    metadata,
    *_key(id=Uuid),
    *_required(recorded_at=_TIME),
    *_required(streams=ARRAY(Text), versions=ARRAY(BigInteger), sizes=ARRAY(Integer)),
    *_optional(position=BigInteger, turn_id=Uuid, key=_NAME, fingerprint=BYTEA),
    _index("commits_keys", "key", where="key IS NOT NULL", unique=True),
    _index("commits_feed", "position", "recorded_at"),
)
turns = Table(
    "turns",
    metadata,
    *_key(id=Uuid, part=Integer),
    *_required(stream=_NAME, opened_at=_TIME, recorded_at=_TIME),
    *_required(outcome=_NAME, mode=Text, facts=Text, seal=BYTEA),
    *_optional(actor=Text, key=_NAME, salt=Uuid, texts=ARRAY(BYTEA), body=Text, digest=BYTEA),
    _index("turns_by_stream", "stream", "recorded_at"),
    _index("turns_saved", "key", where="outcome = 'saved' AND key IS NOT NULL"),
)
turn_streams = Table(
    "turn_streams", metadata, *_key(stream=_NAME, turn_id=Uuid), *_optional(seen=BigInteger)
)
texts = Table("texts", metadata, *_key(stream=_NAME, digest=BYTEA), *_required(body=Text))
snapshots = Table(
    "snapshots",
    metadata,
    *_key(stream=_NAME),
    *_required(version=BigInteger, head=BYTEA, size=BigInteger, live=INT8MULTIRANGE),
)
outlines = Table(
    "outlines",
    metadata,
    *_key(stream=_NAME),
    *_required(version=BigInteger, head=BYTEA, others=INT8MULTIRANGE),
    *_required(history_length=BigInteger, history_start=BigInteger, summaries=ARRAY(BigInteger)),
)
leases = Table(
    "leases",
    metadata,
    *_key(stream=_NAME),
    *_required(held_since=_TIME, expires_at=_TIME, pace=INTERVAL, reserved=Boolean),
    *_required(first_ticket=BigInteger, last_ticket=BigInteger),
    *_required(generation=Uuid, interruptible=Boolean, interrupted=ARRAY(Uuid)),
    *_optional(holder=Uuid, key=_NAME, interrupt_id=Uuid),
)
waiters = Table(
    "waiters",
    metadata,
    *_key(stream=_NAME, ticket=BigInteger),
    *_required(joined_at=_TIME, poller=Uuid, turn_id=Uuid, shared=Boolean, reserved=Boolean),
    _index("waiters_by_poller", "poller", "turn_id", "stream", unique=True),
)
pollers = Table("pollers", metadata, *_key(id=Uuid), *_required(seen_at=_TIME))
calls = Table(
    "calls",
    metadata,
    *_key(turn_id=Uuid, number=Integer),
    *_required(stream=_NAME, recorded_at=_TIME, key=_NAME, name=_NAME, stage=_NAME, seal=BYTEA),
    *_optional(salt=Uuid, fingerprint=BYTEA, body=Text, digest=BYTEA),
    _index("calls_once", "key", "fingerprint", "stage", unique=True),
    _index("calls_by_stream", "stream", "recorded_at"),
)
runs = Table(
    "runs",
    metadata,
    *_key(key=_NAME),
    *_required(stream=_NAME, origin=Text, status=Text, attempts=Integer, submitted_at=_TIME),
    *_optional(saves=BigInteger, started_at=_TIME, ended_at=_TIME, due_at=_TIME),
    *_optional(turn_id=Uuid, deadline=_TIME, worker=Uuid, worker_until=_TIME, cancel_id=Uuid),
    *_optional(displaced=JSONB),
    *_optional(actor=Text, error=Text, error_message=Text, input=Text, result=Text),
    *_optional(last_chunk=BigInteger, retry_at=_TIME, retry_id=Uuid),
    *_required(earlier_attempts=Integer),
    _index(
        "runs_waiting",
        *("stream", "due_at", "submitted_at"),
        where="origin = 'submit' AND status IN ('queued', 'running')",
    ),
    _index("runs_by_stream", "stream", "submitted_at", where="stream IS NOT NULL"),
    _index("runs_by_time", "submitted_at", where="submitted_at > '-infinity'"),
    _index(
        "runs_not_done",
        "status",
        "submitted_at",
        where="submitted_at > '-infinity' AND status <> 'done'",
    ),
)
queues = Table(
    "queues",
    metadata,
    *_key(stream=_NAME),
    *_required(look_at=_TIME, unfinished=Boolean),
    *_optional(key=_NAME),
    _index("queues_due", "look_at"),
)
outputs = Table(
    "outputs",
    metadata,
    *_key(key=_NAME),
    *_required(turn_id=Uuid, base=BigInteger, last=BigInteger, destroyed=Boolean, look_at=_TIME),
    *_required(saved=BigInteger, saving=BigInteger, saving_as=BigInteger, touched=JSONB),
    _index("outputs_expiring", "look_at"),
)
chunks = Table(
    "chunks", metadata, *_key(key=_NAME, position=BigInteger), *_required(kind=Text, data=Text)
)
closed_prefixes = Table(
    "closed_prefixes", metadata, *_key(prefix=_NAME), *_required(closed_at=_TIME)
)
feeds = Table("feeds", metadata, *_key(), *_required(position=BigInteger))
cuts = Table(
    "cuts",
    metadata,
    *_key(stream=_NAME, version=BigInteger),
    *_optional(previous_hash=BYTEA, replaced_by=BigInteger, cut_seal=BYTEA),
    *_optional(pruned_events=BigInteger, pruned_before=_TIME, pruned_position=BigInteger),
    *_optional(prune_seal=BYTEA),
    _index("cuts_in_feed", "pruned_position", where="pruned_position IS NOT NULL"),
)
prunes = Table(
    "prunes", metadata, *_key(), *_required(steps=BigInteger), *_optional(pruned_before=_TIME)
)
subscriptions = Table(
    "subscriptions",
    metadata,
    *_key(name=_NAME),
    *_required(prefix=_NAME, position=BigInteger, attempts=Integer),
    *_optional(batch_end=BigInteger, holder=Uuid, expires_at=_TIME, delivery_id=Uuid, skip_id=Uuid),
)
search_positions = Table(
    "search_positions",
    metadata,
    *_key(),
    *_required(position=BigInteger),
    *_optional(position_v2=BigInteger, next_stream=_NAME, next_version=BigInteger),
    *_optional(languages=ARRAY(Text), built_with=Text, token=Uuid),
)
search_entries = Table(
    "search_entries",
    metadata,
    *_key(stream=_NAME, section=_NAME, place=BigInteger, version=BigInteger, part=Integer),
    *_required(recorded_at=_TIME, words=TSVECTOR, compacted=Boolean),
    Index("search_words", "words", postgresql_using="gin"),
)
search_vectors = Table(
    "search_vectors",
    metadata,
    *_key(stream=_NAME, section=_NAME, place=BigInteger, version=BigInteger),
    *_required(recorded_at=_TIME, embedding=ARRAY(REAL), compacted=Boolean),
)


def declare(schema: str) -> MetaData:
    """The same tables in another schema."""
    copy = MetaData(schema=schema)
    for table in metadata.tables.values():
        table.to_metadata(copy, schema=schema)
    return copy
