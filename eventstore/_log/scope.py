"""What every operation works with: a database, a tenant, and what a store's views share."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Any

from pydantic import Field, InstanceOf

from eventstore._log.cache import FoldCache
from eventstore._log.poller import Poller
from eventstore._model.errors import InvalidInput
from eventstore._model.limits import Limits
from eventstore._model.names import check_optional_name
from eventstore._model.options import Check, Options, PositiveInt
from eventstore._postgres.address import Address
from eventstore._postgres.database import Database, PooledDatabase
from eventstore._postgres.pool import Links, Pool
from eventstore._postgres.schema import Schema
from eventstore._runtime.scheduler import Schedulers
from eventstore._runtime.self_wait import Hold, SelfWaitGuard

_Duration = Annotated[float, Field(gt=0, le=86_400)]


class Settings(Options):
    """A store's options, validated."""

    pool_size: PositiveInt
    timeout: _Duration
    lease_ttl: _Duration
    cache_bytes: Annotated[int, Field(ge=0)]
    limits: InstanceOf[Limits] | None
    check: Check
    embed: Callable[..., Any] | None
    password: Callable[..., Any] | None
    language: Annotated[str, Field(pattern="^[a-z]+$")]


@dataclass(frozen=True, slots=True)
class Scope:
    """The state of one view of a store. `target` is an `Address`, or the caller's sync engine."""

    db: Database
    spare: PooledDatabase  # For a turn in lock mode, whose rivals may hold all of `db`.
    tenant: str
    actor: str | None
    limits: Limits
    lease_ttl: float
    cache_bytes: int
    check: Check
    embed: Callable[[list[str]], Any] | None
    language: str
    is_async: bool
    target: Any
    links: Links
    cache: FoldCache
    guards: tuple[SelfWaitGuard, SelfWaitGuard]  # For sync callers, and for async ones.
    schedulers: Schedulers

    @property
    def holds(self) -> SelfWaitGuard:
        return self.guards[self.is_async]

    @property
    def poller(self) -> Poller:
        lanes = self.schedulers.get(self.is_async)
        return Poller(lanes, self.db, self.tenant, self.lease_ttl, self.is_async)

    def enclosing(self) -> list[Hold]:
        """What the open turns hold that the caller is inside."""
        return self.holds.enclosing(self.tenant)

    def stream_name(self, stream: object) -> str:
        return self.limits.check_name(stream, "a stream's name")

    def acting(self, actor: object) -> str | None:
        return self.actor if actor is None else self.limits.check_name(actor, "actor")

    def switched(self) -> "Scope":
        """This scope for async callers if it is for sync ones, and the reverse."""
        if not isinstance(self.target, Address) or self.db.in_callers_transaction:
            raise InvalidInput(
                "an AsyncStore on a SQLAlchemy engine or transaction cannot serve blocking calls; "
                "pass a store made from a URL"
                if self.is_async
                else "a Store on a SQLAlchemy engine or transaction would block the event loop; "
                "pass an AsyncStore, or a Store made from a URL"
            )
        return replace(self, is_async=not self.is_async)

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
    target = resolve_target(url_or_engine, settings.password)
    links: Links
    spare: Links
    if isinstance(target, Address):
        links, spare = Pool(target, settings.pool_size), Pool(target, 1)
    else:
        from eventstore._postgres.borrowed import EngineLinks, sync_engine

        target = sync_engine(target, is_async)
        links = spare = EngineLinks(target)
    return Scope(
        db=PooledDatabase(links, Schema(schema), settings.timeout),
        spare=PooledDatabase(spare, Schema(schema), settings.timeout),
        tenant=limits.check_name(tenant, "tenant"),
        actor=check_optional_name(actor, "actor", limits),
        limits=limits,
        lease_ttl=settings.lease_ttl,
        cache_bytes=settings.cache_bytes,
        check=settings.check,
        embed=settings.embed,
        language=settings.language,
        is_async=is_async,
        target=target,
        links=links,
        cache=FoldCache(settings.cache_bytes),
        guards=(SelfWaitGuard(False), SelfWaitGuard(True)),
        schedulers=Schedulers(),
    )


def resolve_target(url_or_engine: Any, password: Callable[[], str] | None = None) -> Any:
    """An `Address` for any kind of URL; anything else as it is."""
    if url_or_engine is None and not (url_or_engine := os.environ.get("EVENTSTORE_URL")):
        raise InvalidInput("no database: pass a URL, set EVENTSTORE_URL, or use Store.embedded()")
    # SQLAlchemy's URL is known by a method, so that SQLAlchemy need not be imported.
    if isinstance(url_or_engine, str) or hasattr(url_or_engine, "render_as_string"):
        return Address(url_or_engine, password)
    if password is not None:
        raise InvalidInput("password= goes with a URL; an engine has the do_connect event for that")
    return url_or_engine
