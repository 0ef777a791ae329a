"""Finding runs. These read the tables, since the view's status could use no index."""

from functools import cache
from typing import Any

from sqlalchemy import (
    DateTime,
    Select,
    Text,
    and_,
    any_,
    bindparam,
    cast,
    func,
    literal_column,
    null,
    select,
    tuple_,
)
from sqlalchemy.dialects.postgresql import ARRAY

from eventstore._postgres.queries.listing import if_given, utf8
from eventstore._postgres.query import Query
from eventstore._postgres.tables import leases, runs, turns

_TENANT, _TIME = bindparam("tenant", type_=Text), DateTime(timezone=True)
_r, _lease = runs.c, leases.c

_STATUS = func.eventstore.run_status(
    *(_r.status, _r.origin, _r.turn_id, _r.deadline, _r.worker_until),
    *(_lease.holder, _lease.expires_at, func.statement_timestamp()),
)


def _runs(with_content: bool = True) -> "Select[*tuple[Any, ...]]":
    content = [c if with_content else null().label(c.name) for c in (_r.input, _r.result)]
    of_stream = and_(
        _lease.tenant == _TENANT, _lease.tenant == _r.tenant, _lease.stream == _r.stream
    )
    return (
        select(
            *(_r.key, _r.stream, _r.actor, _r.attempts, _r.error, _r.error_message, _r.turn_id),
            *(_r.submitted_at, _r.started_at, _r.ended_at, *content),
            _STATUS.label("status"),
        )
        .outerjoin_from(runs, leases, of_stream)
        .where(_r.tenant == _TENANT, _r.origin != "own")
    )


def _with_records(found: "Select[*tuple[Any, ...]]") -> Query[Any]:
    """Adds the `record` that holds a turn's result. It stands outside the limit."""
    page, t = found.subquery(), turns.c
    record = select(utf8(t.body)).where(
        t.tenant == _TENANT,
        t.id == page.c.turn_id,
        t.outcome == "committed",
        func.strpos(t.body, '"result":') > 0,
    )
    return Query(
        select(page, record.scalar_subquery().label("record")).order_by(
            page.c.submitted_at.desc(), page.c.key.desc()
        )
    )


RUN = _with_records(_runs().where(_r.key == bindparam("key")))


@cache
def page(*, by_status: bool, not_done: bool, one_ending: bool, with_content: bool) -> Query[Any]:
    """Runs, newest first.

    `by_status` adds the parameters `statuses` and, as the rows have them, `stored`. `one_ending`
    takes the single status `ending` instead, whose runs an index has in this order. Without
    `with_content`, inputs and results are null.
    """
    place, after_key = (_r.submitted_at, _r.key), cast(bindparam("after_key"), Text)
    found = _runs(with_content).where(
        _r.submitted_at > literal_column("'-infinity'"),  # It admits the indexes by time.
        if_given("start", Text, lambda start: _r.stream >= start),
        if_given("end", Text, lambda end: _r.stream < end),
        if_given("actor", Text, lambda actor: _r.actor == actor),
        if_given("since", _TIME, lambda since: _r.submitted_at >= since),
        if_given("after_time", _TIME, lambda at: _r.submitted_at <= at),
        if_given("after_time", _TIME, lambda at: tuple_(*place) < tuple_(at, after_key)),
    )
    if one_ending:
        found = found.where(_r.status == cast(bindparam("ending"), Text))
    elif by_status:
        found = found.where(
            _r.status == any_(cast(bindparam("stored"), ARRAY(Text))),
            _STATUS == any_(cast(bindparam("statuses"), ARRAY(Text))),  # noqa: SIM300
        )
    # No index has this order, so the planner cannot walk all that are done in search of the rest.
    is_sorted = not_done and not one_ending
    time = _r.submitted_at + literal_column("interval '0'") if is_sorted else _r.submitted_at
    found = found.order_by(time.desc(), _r.key.desc()).limit(bindparam("limit"))
    return (
        _with_records(found) if with_content else Query(found.add_columns(null().label("record")))
    )
