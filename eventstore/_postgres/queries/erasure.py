"""The statements of erasure."""

from sqlalchemy import func, select

from eventstore._postgres.queries.audit import call, call_for_rows
from eventstore._postgres.query import Query

NOW = Query(select(func.clock_timestamp().label("now")))
IDLE_STREAMS = call_for_rows("idle_streams_v1", "after prefix since limit", "name version idle")
WAS_READ = call("was_read_v1", "stream since", "was_read")
ERASE_TENANT = call("erase_tenant_v1", "wait_ms", "streams")
CLOSE_PREFIX = call("close_prefix_v1", "prefix wait_ms", "done")
CANCEL_RUNS = call("cancel_runs_v1", "prefix wait_ms", "done")
ERASE = call_for_rows(
    "erase_v2",
    "id stream fragment actor idle_since idle_version step wait_ms",
    "version versions since",
)

# The steps of an erasure that is too large for one statement.
EXPOSED_TURNS = call_for_rows("exposed_turns_v1", "stream redacted", "id")
DESTROY_TURNS = call_for_rows("destroy_turns_v1", "ids since wait_ms", "keys streams digests")
DESTROY_CALLS = call("destroy_calls_v1", "keys wait_ms", "done")
DESTROY_TEXTS = call("destroy_texts_v1", "streams digests wait_ms", "done")
DESTROY_EVENTS = call("destroy_events_v1", "stream versions wait_ms", "done")
