"""The audit views as SQLAlchemy sees them. docs/sql.md explains each; a test compares both."""

from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, DateTime, Integer, MetaData, Table, Text, Uuid
from sqlalchemy.dialects.postgresql import BYTEA, JSONB

_ID = Uuid(as_uuid=False)  # Text, as `turn.id` is.
_TIME = DateTime(timezone=True)

metadata = MetaData(schema="eventstore")


def _view(name: str, /, **types: Any) -> Table:
    columns = (Column(column, type_) for column, type_ in {"tenant": Text, **types}.items())
    return Table(f"audit_{name}", metadata, *columns)


# fmt: off
events = _view(
    "events", stream=Text, version=BigInteger, recorded_at=_TIME, kind=Text, section=Text,
    name=Text, content=JSONB, content_text=Text, metadata=JSONB, actor=Text, turn_id=_ID,
    commit_id=_ID, destroyed=Boolean, hash=BYTEA,
)
fragments = _view(
    "fragments", stream=Text, section=Text, id=Text, place=BigInteger, version=BigInteger,
    until_version=BigInteger, content=JSONB, content_text=Text, recorded_at=_TIME, actor=Text,
    turn_id=_ID,
)
turns = _view(
    "turns", id=_ID, stream=Text, actor=Text, outcome=Text, mode=Text, key=Text, opened_at=_TIME,
    recorded_at=_TIME, reads=JSONB, steps=Integer, error=Text, erased=Boolean, conflict=JSONB,
    error_message=Text, calls=JSONB,
)
reads = _view("reads", turn_id=_ID, stream=Text, version=BigInteger)
conflicts = _view(
    "conflicts", stream=Text, recorded_at=_TIME, expected=BigInteger, actual=BigInteger,
    turn_id=_ID, turn_stream=Text, actor=Text, winner_turn_id=_ID, winner_actor=Text,
)
calls = _view(
    "calls", turn_id=_ID, number=Integer, stream=Text, key=Text, name=Text, stage=Text,
    recorded_at=_TIME, inputs=JSONB, result=JSONB, erased=Boolean,
)
requests = _view(
    "requests", turn_id=_ID, step=Integer, stream=Text, actor=Text, recorded_at=_TIME, model=Text,
    request=JSONB, erased=Boolean,
)
usage = _view(
    "usage", turn_id=_ID, step=Integer, stream=Text, actor=Text, outcome=Text, recorded_at=_TIME,
    model=Text, input_tokens=BigInteger, output_tokens=BigInteger, finish_reason=Text,
    cache_read_tokens=BigInteger, cache_write_tokens=BigInteger, reasoning_tokens=BigInteger,
)
runs = _view(
    "runs", key=Text, stream=Text, actor=Text, status=Text, submitted=Boolean, attempts=Integer,
    turn_id=_ID, error=Text, error_message=Text, input=JSONB, result=JSONB, submitted_at=_TIME,
    started_at=_TIME, ended_at=_TIME,
)
# fmt: on
