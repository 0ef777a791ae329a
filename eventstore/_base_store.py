"""What `Store` and `AsyncStore` share: all that does no I/O."""

import copy
import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypedDict, TypeVar

from eventstore._assembly import Assembler
from eventstore._log.migration import migrate_store
from eventstore._log.scope import Scope, Settings, open_scope
from eventstore._log.search import Embedder
from eventstore._model.limits import Limits
from eventstore._model.names import check_name
from eventstore._model.options import Check
from eventstore._model.records import Mode
from eventstore._postgres.address import Address
from eventstore._runs.worker import stop_workers
from eventstore._runtime.effects import Call, Op, Shielded
from eventstore._turn.options import Streams

if TYPE_CHECKING:
    from eventstore._embedded import EmbeddedServer


B = TypeVar("B", bound="BaseStore")


class TurnArguments(TypedDict, total=False):
    """The options of `turn` and `run`, for code that passes them on. `Store.turn` explains each."""

    reads: Streams
    stale_ok: Streams
    mode: Mode
    assembler: Assembler | None
    key: str | None
    actor: str | None
    wait_timeout: float
    max_duration: float
    check: Check | None
    window: bool | int
    load: bool
    queue_on: Iterable[str]


class BaseStore:
    _is_async: ClassVar[bool]

    def __init__(
        self,
        url_or_engine: Any = None,
        *,
        tenant: str = "default",
        schema: str = "eventstore",
        actor: str | None = None,
        pool_size: int = 10,
        timeout: float = 30,
        lease_ttl: float = 10,
        cache_bytes: int = 256 * 2**20,
        limits: Limits | None = None,
        check: Check = "streams",
        embed: Embedder | None = None,
        password: Callable[[], str] | None = None,
        language: str = "english",
    ) -> None:
        """Make a store. It connects at its first call.

        `url_or_engine` is a URL or a SQLAlchemy engine; None reads `EVENTSTORE_URL`. `timeout`
        bounds each wait for a connection, a lock or a reply. `lease_ttl` is how long the stream
        of a turn that died stays held. `embed` gives a vector for each of a list of texts, so that
        `search` goes by meaning too. `check` is the default for its turns. `password` is called
        for each new connection, for a token that rotates. `language` names the PostgreSQL stemmer
        with which `search` matches inflected words, such as "german".
        """
        settings = Settings(
            pool_size=pool_size,
            timeout=timeout,
            lease_ttl=lease_ttl,
            cache_bytes=cache_bytes,
            limits=limits,
            check=check,
            embed=embed,
            password=password,
            language=language,
        )
        self._scope = open_scope(
            url_or_engine, tenant, schema, actor, settings, is_async=self._is_async
        )
        self._owns_pool = True
        self._server: EmbeddedServer | None = None

    @property
    def url(self) -> str:
        """The database's address, password included."""
        target = self._scope.target
        if not isinstance(target, Address):
            target = Address(target.url)
        return str(target.url)

    @property
    def tenant(self) -> str:
        """The tenant whose streams this store reads and writes."""
        return self._scope.tenant

    @property
    def limits(self) -> Limits:
        """How much one write may hold."""
        return self._scope.limits

    @property
    def schema(self) -> str:
        """The name of the PostgreSQL schema that holds the log."""
        return self._scope.db.schema.name

    @property
    def cache_bytes(self) -> int:
        """The bound on the store's cache of streams."""
        return self._scope.cache_bytes

    @property
    def embed(self) -> Embedder | None:
        """The function with which `search` goes by meaning, if there is one."""
        return self._scope.embed

    @property
    def in_transaction(self) -> bool:
        """Whether this is a `using` view, which works inside its caller's transaction."""
        return self._scope.db.in_callers_transaction

    def for_tenant(self, name: str) -> Self:
        """The same pool, for another tenant. Closing the result closes nothing."""
        tenant = check_name(name, "tenant", self._scope.limits)
        return self._view(replace(self._scope, tenant=tenant))

    def using(self, connection_or_session: Any) -> Self:
        """A store that works in savepoints of your READ COMMITTED SQLAlchemy transaction.

        Its receipts hold once you commit. It retries nothing, and has no queue mode.
        """
        from eventstore._postgres.borrowed import CallersTransaction

        db = self._scope.db
        db = CallersTransaction(connection_or_session, self._is_async, db.schema, db.timeout)
        return self._view(replace(self._scope, db=db))

    def _as_kind(self, kind: type[B]) -> B:
        twin = kind.__new__(kind)
        vars(twin).update(vars(self._view(self._scope.switched())))
        return twin

    def _view(self, scope: Scope) -> Self:
        view = copy.copy(self)
        view._scope, view._owns_pool = scope, False
        return view

    @classmethod
    def _open_embedded(
        cls, path: str | os.PathLike[str] | None, options: dict[str, Any]
    ) -> Op[Self]:
        server = yield Call(_attach, path)
        try:
            store = cls(server.url, **options)
            yield from migrate_store(store._scope)
        except BaseException:
            yield Shielded(_detach(server))
            raise
        store._server = server
        return store

    def _close(self) -> Op[None]:
        if not self._owns_pool:
            return
        try:
            yield from stop_workers(self._scope)
        finally:
            self._scope.links.close()
            self._scope.spare.links.close()
            self._scope.schedulers.close()
            if self._server is not None:
                yield Shielded(_detach(self._server))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {Address(self.url)} tenant={self.tenant!r}>"


def _attach(path: str | os.PathLike[str] | None) -> "EmbeddedServer":
    from eventstore._embedded import EmbeddedServer

    return EmbeddedServer.attach(path)


def _detach(server: "EmbeddedServer") -> Op[None]:
    yield Call(server.detach)
