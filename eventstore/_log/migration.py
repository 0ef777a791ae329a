"""Migration. Alembic and SQLAlchemy are imported only here, as most processes never need them."""

from collections.abc import Callable
from typing import Any

from eventstore._log.scope import Scope, resolve_target
from eventstore._postgres.address import Address
from eventstore._postgres.schema import Schema
from eventstore._runtime.effects import Call, Op


def migrate(bind: Any = None, *, schema: str = "eventstore", citus: bool = False) -> None:
    """Bring a store's schema up to date, atomically.

    `bind` is a URL, a SQLAlchemy engine, or a connection, such as `op.get_bind()` in your own
    Alembic revision. A connection's open transaction is joined, and left for you to commit.
    `citus` also distributes the tables by tenant, which later migrations then keep up.
    """
    _loaded().upgrade(resolve_target(bind), Schema(schema), bool(citus))


def alembic_filter(connection: Any, *, schema: str = "eventstore") -> Callable[..., bool]:
    """A value for Alembic's `include_name`, which keeps autogenerate away from a store's tables.

    `connection` is the one that your `env.py` passes to `context.configure`.
    """
    include_name: Callable[..., bool] = _loaded().name_filter(connection, Schema(schema))
    return include_name


def migrate_store(scope: Scope, citus: bool = False) -> Op[None]:
    scope.refuse_in_callers_transaction("store.migrate()")
    # Alembic reads files and has no async interface, so async callers give it a thread.
    runner = yield Call(_loaded)
    if isinstance(scope.target, Address):
        yield Call(runner.upgrade, scope.target, scope.db.schema, bool(citus))
    else:
        from eventstore._postgres.borrowed import SQLAlchemyCall

        yield SQLAlchemyCall(runner.upgrade, scope.target, scope.db.schema, bool(citus))


def _loaded() -> Any:
    from eventstore._postgres import migrate as runner

    runner.load()
    return runner
