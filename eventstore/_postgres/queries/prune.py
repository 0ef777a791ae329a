"""The statements of a prune."""

from sqlalchemy import BigInteger, Text, bindparam, cast, func, or_, select

from eventstore._postgres.queries.audit import call, call_for_rows
from eventstore._postgres.queries.stored import rows_of
from eventstore._postgres.query import Query
from eventstore._postgres.tables import commits, streams

BEGIN = call_for_rows("begin_prune_v1", "before dry wait_ms", "before open_stream")
OLD = call_for_rows("old_streams_v1", "after prefix before limit", "name version records events")
RECORDS = {
    what: call_for_rows(
        f"prune_{what}_v1", "stream before after limit dry wait_ms", "after deleted held"
    )
    for what in ("runs", "calls", "turns", "texts")
}
PLAN_CUT = call_for_rows(
    "plan_cut_v1", "stream prefix before feed_end dry", "horizon head floors held"
)
EVENTS = call_for_rows(
    "prune_events_v1",
    "stream horizon head floors originals begun after limit dry wait_ms",
    "after deleted held",
)
COMMITS = call_for_rows(
    "prune_commits_v1", "prefixes before position time limit dry", "position time seen keys"
)
LINKS = call_for_rows("prune_links_v1", "stream turn limit wait_ms", "stream turn held")
LEASES = call("prune_leases_v1", "prefix before after limit", "after")
STREAMS = call("prune_streams_v1", "prefix before after limit", "after")

_end = cast(bindparam("end"), Text)
_versions = rows_of(streams, func.coalesce(func.sum(streams.c.version + 1), 0)).where(
    streams.c.name >= bindparam("prefix"), or_(_end.is_(None), streams.c.name < _end)
)
_commits = rows_of(commits, func.count()).where(commits.c.recorded_at < bindparam("before"))
# The streams, versions and commits that a prune goes through.
AMOUNT = Query(
    select(
        cast(_versions.scalar_subquery() + _commits.scalar_subquery(), BigInteger).label("amount")
    )
)
