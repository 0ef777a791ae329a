"""Subscriptions' positions and leases. `migrations/sql/0006` explains the functions."""

from datetime import timedelta
from typing import Any, NamedTuple

from sqlalchemy import Update, bindparam, case, delete, func, null, select, update

from eventstore._postgres.functions import AcrossTenants, Function
from eventstore._postgres.link import Statement
from eventstore._postgres.query import Query
from eventstore._postgres.tables import subscriptions


class Claim(NamedTuple):
    claimed: bool
    holder: str | None
    prefix: str | None  # None if it was deleted just then.
    position: int
    batch_end: int | None


class Description(NamedTuple):
    name: str
    prefix: str
    position: int
    lag: int
    attempts: int
    active: bool


class Holder(NamedTuple):
    name: str
    holder: str | None
    leased: bool


RENEW = AcrossTenants(Function("renew_subscriptions_v1", "text text[] uuid[] interval", tuple))
HOLDERS = AcrossTenants(Function("poll_subscriptions_v1", "text text[]", Holder._make))


def claim(tenant: str, name: str, prefix: str, holder: str, ttl: float) -> Statement[Claim]:
    sql = "SELECT * FROM eventstore.claim_subscription_v1($1, $2, $3, $4, $5)"
    return Statement(sql, (tenant, name, prefix, holder, timedelta(seconds=ttl)), row=Claim._make)


def release(tenant: str, name: str, holder: str) -> Statement:
    sql = "SELECT eventstore.release_subscription_v1($1, $2, $3)"
    return Statement(sql, (tenant, name, holder))


def describe(tenant: str, name: str | None) -> Statement[Description]:
    sql = "SELECT * FROM eventstore.describe_subscriptions_v1($1, $2)"
    return Statement(sql, (tenant, name), row=Description._make)


_c = subscriptions.c
_named = (_c.tenant == bindparam("of")) & (_c.name == bindparam("called"))
_leased = _c.expires_at > func.statement_timestamp()
_at_start = _c.position == bindparam("start")
_fenced = _at_start & (_c.holder == bindparam("token"))
_NO_BATCH = {"batch_end": null(), "attempts": 0}
_NO_HOLDER = {"holder": null(), "expires_at": null()}


def _change(*conditions: Any, **values: Any) -> Update:
    return update(subscriptions).where(_named, *conditions).values(values).returning(_c.attempts)


DELIVER = Query(
    _change(
        _at_start | (_c.position == bindparam("after")),  # As it stands for a statement sent again.
        _c.holder == bindparam("token"),
        position=bindparam("after"),
        batch_end=bindparam("end"),
        delivery_id=bindparam("id"),
        attempts=case(
            (_c.delivery_id == bindparam("id"), _c.attempts),
            (_c.batch_end == bindparam("end"), _c.attempts + 1),
            else_=1,  # Also for a part of a failed batch, which has not failed by itself.
        ),
    )
)
ADVANCE = Query(_change(_fenced, position=bindparam("end"), **_NO_BATCH))
# A batch on its first attempt has not failed, unless its consumer is gone.
SKIP = Query(
    _change(
        _at_start,
        _c.batch_end.is_not(None),
        (_c.attempts > 1) | _leased.is_not(True),
        position=_c.batch_end,
        skip_id=bindparam("id"),
        **_NO_BATCH,
        **_NO_HOLDER,
    )
)
SKIPPED = Query(select(_c.name).where(_named, _c.skip_id == bindparam("id")))
RESET = Query(
    _change(
        position=0,
        prefix=func.coalesce(bindparam("new_prefix"), _c.prefix),
        **_NO_BATCH,
        **_NO_HOLDER,
    )
)
DELETE = Query(delete(subscriptions).where(_named).returning(_c.name))

_IDLE_LIMIT = "idle_in_transaction_session_timeout"
LIMIT_IDLENESS = Query(
    select(func.set_config(_IDLE_LIMIT, bindparam("milliseconds"), True).label("setting")).where(
        func.current_setting(_IDLE_LIMIT) == "0"
    )
)
