"""The caller's engine, and the caller's transaction."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from sqlalchemy import create_engine, text
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import Session

from eventstore import Add, AsyncStore, Conflict, InvalidInput, Prefix, Store, Unavailable
from tests.core.helpers import messages
from tests.support.waiting import eventually, is_waited_for


def engine_options(url):
    return {"url": "postgresql+psycopg://", "connect_args": psycopg.conninfo.conninfo_to_dict(url)}


@pytest.fixture
def engine(url):
    created = create_engine(**engine_options(url))
    yield created
    created.dispose()


@pytest.fixture
def store(options, engine):
    with Store(**options | {"url_or_engine": engine}) as opened:
        yield opened


@pytest.mark.parametrize("bind", [lambda engine: engine.connect(), Session])
def test_receipts_hold_once_the_caller_commits(store, engine, bind):
    store.append("s", Add("first"))
    assert messages(store, "s") == ["first"]
    with bind(engine) as transaction:
        inside = store.using(transaction)
        inside.append("s", Add("undone"), key="k")
        assert (messages(inside, "s"), messages(store, "s")) == (["first", "undone"], ["first"])
        transaction.rollback()
        assert not inside.append("s", Add("kept"), key="k").duplicate
        with pytest.raises(Conflict):
            inside.append("s", Add("refused"), expected_version=0)
        for mode in ("optimistic", "lock"):
            inside.run("s", lambda turn: turn.add("turn"), mode=mode)
        assert transaction.scalar(text("SHOW lock_timeout")) == "0"
        assert transaction.scalar(text("SHOW enable_seqscan")) == "on"
        transaction.commit()
    assert messages(store, "s") == ["first", "kept", "turn", "turn"]


async def test_an_async_session(url, options):
    engine = create_async_engine(**engine_options(url))
    store = AsyncStore(**options | {"url_or_engine": engine})
    async with store, AsyncSession(engine) as session:
        for content, end in [("undone", session.rollback), ("kept", session.commit)]:
            async with store.using(session).turn("s", mode="optimistic") as turn:
                turn.add(content)
            await end()
        assert (await store.snapshot("s"))["s"].messages() == ["kept"]
    await engine.dispose()


def test_it_waits_for_nothing_and_retries_nothing(store, engine):
    calls = []

    def loses(turn):
        calls.append(store.append("s", Add("rival")))

    with engine.begin() as connection:
        inside = store.using(connection)
        with pytest.raises(InvalidInput, match="queue"):
            inside.turn("s")
        with pytest.raises(InvalidInput, match="wait"):
            inside.wait("s", bool, timeout=1)
        with pytest.raises(Conflict):
            inside.run("s", loses, mode="optimistic")
    assert len(calls) == 1


@pytest.mark.parametrize("level", ["REPEATABLE READ", "AUTOCOMMIT"])
def test_it_needs_read_committed(store, engine, level):
    with engine.connect().execution_options(isolation_level=level) as connection:
        with pytest.raises(InvalidInput, match="transaction"):
            store.using(connection).append("s", Add(1))
        connection.commit()
    assert messages(store, "s") == []


@pytest.mark.parametrize("read", ["p/old", "p/new", Prefix("p/")])
def test_a_turn_waits_for_a_commit_in_flight_on_what_it_read(store, engine, sql, read):
    """An open transaction holds a commit at the worst instant: written, and not yet visible."""
    store.commit({"p/old": [Add(0)], "s": [Add(0)]})

    def rival():
        with store.turn("s", reads=[read]) as turn:
            turn.add("built on what it read")

    with ThreadPoolExecutor(1) as thread, engine.connect() as connection:
        store.using(connection).append("p/old" if read == "p/old" else "p/new", Add(1))
        pid = connection.scalar(text("SELECT pg_backend_pid()"))
        turn = thread.submit(rival)
        eventually(lambda: turn.done() or is_waited_for(sql, pid))
        connection.commit()
        assert isinstance(turn.exception(), Conflict)


def test_a_wait_for_a_key_ends_cleanly_and_frees_its_stream(options, engine):
    with Store(**options, timeout=1) as store, engine.connect() as connection:
        store.append("b", Add("first"))
        store.using(connection).append("a", Add(1), key="k")
        with pytest.raises(Unavailable):
            store.append("b", Add("refused"), key="k")
        store.append("b", Add("second"))
        connection.rollback()
        assert messages(store, "b") == ["first", "second"]
