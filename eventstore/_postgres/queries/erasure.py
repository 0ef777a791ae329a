"""The statements of erasure."""

from sqlalchemy import Text, bindparam, cast, func, select, union_all

from eventstore._postgres.queries.audit import call, call_for_rows
from eventstore._postgres.queries.stored import rows_of
from eventstore._postgres.query import Query
from eventstore._postgres.tables import calls, turn_streams, turns

NOW = Query(select(func.clock_timestamp().label("now")))
IDLE_STREAMS = call_for_rows("idle_streams_v1", "after prefix since limit", "name version idle")
ERASE_TENANT = call("erase_tenant_v1", "wait_ms", "streams")
ERASE = call_for_rows(
    "erase_v2",
    "id stream fragment actor idle_since idle_version step wait_ms",
    "version versions since",
)

# The steps of an erasure that is too large for one statement.
TOUCHING_TURNS = Query(
    union_all(
        *(
            rows_of(id_.table, cast(id_, Text).label("id")).where(
                id_.table.c.stream == bindparam("stream")
            )
            for id_ in (turns.c.id, calls.c.turn_id, turn_streams.c.turn_id)
        )
    )
)
DESTROY_TURNS = call_for_rows("destroy_turns_v1", "ids since wait_ms", "keys streams digests")
DESTROY_CALLS = call("destroy_calls_v1", "keys wait_ms", "done")
DESTROY_TEXTS = call("destroy_texts_v1", "streams digests wait_ms", "done")
DESTROY_EVENTS = call("destroy_events_v1", "stream versions wait_ms", "done")
