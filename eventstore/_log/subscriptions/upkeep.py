"""What an operator does with subscriptions: look at them, skip a batch, reset and delete."""

from dataclasses import dataclass

from eventstore._log.scope import Scope
from eventstore._model.errors import NotFound
from eventstore._model.names import new_id
from eventstore._postgres import queries
from eventstore._postgres.database import Database
from eventstore._runtime.effects import Op


@dataclass(frozen=True, slots=True)
class SubscriptionInfo:
    """Where a subscription stands.

    `lag` counts the events under its `prefix` that are not done. `attempts` says how often the
    batch after `position` has been handed out, so more than 1 means that it has failed. `active`
    says whether a consumer holds the lease.
    """

    name: str
    prefix: str
    position: int
    lag: int
    attempts: int
    active: bool


def list_subscriptions(scope: Scope, name: str | None = None) -> Op[list[SubscriptionInfo]]:
    yield from queries.load()
    rows = yield from scope.db.execute(queries.subscriptions.describe(scope.tenant, name))
    return [SubscriptionInfo(**row._asdict()) for row in rows]


def info(scope: Scope, name: str) -> Op[SubscriptionInfo]:
    if not (found := (yield from list_subscriptions(scope, name))):
        raise NotFound(f"there is no subscription {name!r}; its first consumer creates it")
    return found[0]


def skip(scope: Scope, name: str) -> Op[bool]:
    start = (yield from info(scope, name)).position  # So that a second try cannot skip another.
    request = {"of": scope.tenant, "called": name, "id": new_id()}
    if (yield from scope.db.execute(queries.subscriptions.SKIP(**request, start=start))):
        return True
    # The first try may have skipped, and its reply been lost.
    return bool((yield from scope.db.execute(queries.subscriptions.SKIPPED(**request))))


def reset(scope: Scope, name: str, prefix: str | None, connection: object) -> Op[None]:
    yield from queries.load()
    db = scope.db if connection is None else callers_transaction(scope, connection)
    yield from db.execute(
        queries.subscriptions.RESET(of=scope.tenant, called=name, new_prefix=prefix)
    )


def delete(scope: Scope, name: str) -> Op[None]:
    yield from queries.load()
    yield from scope.db.execute(queries.subscriptions.DELETE(of=scope.tenant, called=name))


def callers_transaction(scope: Scope, connection: object) -> Database:
    from eventstore._postgres.borrowed import CallersTransaction  # It imports SQLAlchemy.

    return CallersTransaction(connection, scope.is_async, scope.db.schema, scope.db.timeout)
