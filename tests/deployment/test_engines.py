"""The caller's own engine, whatever its pool and isolation level."""

from contextlib import asynccontextmanager

import pytest
from psycopg.conninfo import make_conninfo
from sqlalchemy import AssertionPool, NullPool, SingletonThreadPool, StaticPool, text

from eventstore import Add, AsyncStore, InvalidInput, Store, Unavailable
from tests.deployment.exercise import exercise
from tests.support.either import done, entered
from tests.support.stores import engine_for, for_each_kind, scenario

pytestmark = pytest.mark.filterwarnings("error")
sync_and_async = pytest.mark.parametrize("is_async", [False, True], ids=["sync", "async"])

ENGINES = {
    "no pool": {"poolclass": NullPool},
    "one connection": {"pool_size": 1, "max_overflow": 0},
    "ping and recycle": {"pool_pre_ping": True, "pool_recycle": 0.05, "pool_use_lifo": True},
    "no reset": {"pool_reset_on_return": None},
    "autocommit": {"isolation_level": "AUTOCOMMIT"},
    "read uncommitted": {"isolation_level": "READ UNCOMMITTED"},
    "repeatable read": {"isolation_level": "REPEATABLE READ"},
    "serializable": {"isolation_level": "SERIALIZABLE"},
}
SESSION = text("""
    SELECT current_setting('transaction_isolation'), current_setting('synchronous_commit'),
           current_setting('lock_timeout'), current_setting('idle_in_transaction_session_timeout'),
           (SELECT count(*) FROM pg_prepared_statements)
""")


@asynccontextmanager
async def on_engine(options, is_async, **engine_options):
    engine = engine_for(options["url_or_engine"], is_async, **engine_options)
    try:
        yield engine, (AsyncStore if is_async else Store)(**options | {"url_or_engine": engine})
    finally:
        await done(engine.dispose())


async def session_of(engine):
    async with entered(engine.connect()) as connection:
        return (await done(connection.execute(SESSION))).one()


@pytest.mark.slow
@sync_and_async
@pytest.mark.parametrize("name", ENGINES)
@scenario
async def test_it_works_and_leaves_the_engine_as_it_was(name, is_async, options):
    async with on_engine(options, is_async, **ENGINES[name]) as (engine, store):
        before = await session_of(engine)
        async with entered(store):
            await exercise(store)
        assert name == "no pool" or engine.pool.checkedout() == 0
        assert await session_of(engine) == before


@pytest.mark.parametrize(
    ("is_async", "pool"),
    [(False, StaticPool), (True, StaticPool), (False, SingletonThreadPool), (False, AssertionPool)],
)
def test_a_pool_that_shares_one_connection_is_refused_at_once(is_async, pool, url):
    with pytest.raises(InvalidInput, match=f"{pool.__name__}.*QueuePool or NullPool"):
        (AsyncStore if is_async else Store)(engine_for(url, is_async, poolclass=pool))


@sync_and_async
def test_an_engine_of_the_other_kind_names_its_store(is_async, url):
    with pytest.raises(InvalidInput, match="with AsyncStore" if is_async else "with Store"):
        (Store if is_async else AsyncStore)(engine_for(url, is_async))


@sync_and_async
@scenario
async def test_an_exhausted_engine_is_unavailable(is_async, options):
    settings = {"pool_size": 1, "max_overflow": 0, "pool_timeout": 0.05}
    async with on_engine(options, is_async, **settings) as (engine, store):
        async with entered(engine.connect()):
            with pytest.raises(Unavailable, match="limit of size 1"):
                await done(store.append("chat", Add("refused")))
        assert (await done(store.append("chat", Add("kept")))).version == 1


@pytest.mark.slow
@for_each_kind
async def test_sessions_that_default_to_serializable(kind, options, url, sql):
    name = options["tenant"]
    default = "-c default_transaction_isolation=serializable"
    strict = make_conninfo(url, options=default, application_name=name)
    predicate_locks = """SELECT count(*) FROM pg_locks JOIN pg_stat_activity USING (pid)
                         WHERE application_name = %s AND mode = 'SIReadLock'"""
    async with kind.open(options, strict, pool_size=6) as store:
        await exercise(store)
        async with entered(store.turn("chat", mode="lock")):
            assert sql(predicate_locks, name) == [(0,)]
