"""What every operation works with: a database, a tenant, and what its stores share."""

import os
from dataclasses import dataclass, replace
from typing import Annotated, Any
from weakref import WeakKeyDictionary

from pydantic import Field, InstanceOf

from eventstore._log.cache import FoldCache
from eventstore._model.errors import InvalidInput
from eventstore._model.limits import Limits
from eventstore._model.names import check_name, check_optional_name
from eventstore._model.options import Options, PositiveInt
from eventstore._postgres.address import Address
from eventstore._postgres.database import Database, PooledDatabase
from eventstore._postgres.pool import Links, Pool
from eventstore._postgres.schema import Schema
from eventstore._runtime.self_wait import Holds
from eventstore._runtime.ticker import LoopTicker, ThreadTicker, Ticker

_task_holds: WeakKeyDictionary[Holds, Holds] = WeakKeyDictionary()
_Duration = Annotated[float, Field(gt=0, le=86_400)]


class Settings(Options):
    pool_size: PositiveInt
    timeout: _Duration
    lease_ttl: _Duration
    cache_bytes: Annotated[int, Field(ge=0)]
    limits: InstanceOf[Limits] | None


@dataclass(frozen=True, slots=True)
class Scope:
    db: Database
    tenant: str
    actor: str | None
    limits: Limits
    lease_ttl: float
    is_async: bool
    target: Any  # An Address, or the caller's (sync) engine.
    links: Links
    cache: FoldCache
    holds: Holds
    ticker: Ticker

    def stream_name(self, stream: object) -> str:
        return check_name(stream, "a stream's name", self.limits)

    def acting(self, actor: object) -> str | None:
        return self.actor if actor is None else check_name(actor, "actor", self.limits)

    def as_async(self) -> "Scope":
        """This scope for async callers. Only the store's own pool serves both kinds."""
        if not isinstance(self.target, Address) or self.db.in_callers_transaction:
            raise InvalidInput(
                "a Store on a SQLAlchemy engine or transaction would block the event loop; "
                "pass an AsyncStore, or a Store made from a URL"
            )
        return self.for_other_kind(_task_holds.setdefault(self.holds, Holds(is_async=True)))

    def for_other_kind(self, holds: Holds) -> "Scope":
        """For async callers of a sync store, or the reverse. Only our own pool serves both."""
        is_async = not self.is_async
        ticker = _ticker(is_async, self.lease_ttl)
        return replace(self, is_async=is_async, holds=holds, ticker=ticker)

    def refuse_in_callers_transaction(self, what: str) -> None:
        if self.db.in_callers_transaction:
            raise InvalidInput(f"{what} cannot work inside the caller's transaction (`using`)")


def open_scope(
    url_or_engine: object,
    tenant: str,
    schema: str,
    actor: str | None,
    settings: Settings,
    *,
    is_async: bool,
) -> Scope:
    limits = settings.limits or Limits()
    target = resolve_target(url_or_engine)
    links: Links
    if isinstance(target, Address):
        links = Pool(target, settings.pool_size)
    else:
        from eventstore._postgres.borrowed import EngineLinks, sync_engine

        target = sync_engine(target, is_async)
        links = EngineLinks(target)
    return Scope(
        db=PooledDatabase(links, Schema(schema), settings.timeout),
        tenant=check_name(tenant, "tenant", limits),
        actor=check_optional_name(actor, "actor", limits),
        limits=limits,
        lease_ttl=settings.lease_ttl,
        is_async=is_async,
        target=target,
        links=links,
        cache=FoldCache(settings.cache_bytes),
        holds=Holds(is_async),
        ticker=_ticker(is_async, settings.lease_ttl),
    )


def _ticker(is_async: bool, lease_ttl: float) -> Ticker:
    return (LoopTicker if is_async else ThreadTicker)(lease_ttl / 3)


def resolve_target(url_or_engine: Any) -> Any:
    """An `Address` for any kind of URL; anything else as it is."""
    if url_or_engine is None and not (url_or_engine := os.environ.get("EVENTSTORE_URL")):
        raise InvalidInput("no database: pass a URL, set EVENTSTORE_URL, or use Store.embedded()")
    if hasattr(url_or_engine, "render_as_string"):  # SQLAlchemy's URL, without importing it.
        url_or_engine = url_or_engine.render_as_string(hide_password=False)
    return Address(url_or_engine) if isinstance(url_or_engine, str) else url_or_engine
