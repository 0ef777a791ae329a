"""What can strike a turn between its opening and its end."""

import asyncio
import itertools
import logging
import sys
import threading
from pathlib import Path

import pytest
from mypy import api as mypy
from psycopg.conninfo import make_conninfo
from sqlalchemy import text
from starlette.concurrency import iterate_in_threadpool

import eventstore
from eventstore import Add, Conflict, InvalidInput, Prefix, Store, Unavailable
from eventstore._log import poller
from tests.support.stores import engine_for, history_of
from tests.support.waiting import eventually

PACKAGE = Path(eventstore.__file__).parent


async def test_a_late_save_is_refused_and_the_record_says_committed(astore):
    async def step(turn, number):
        turn.add(number)
        await turn.save()

    async with astore.turn("chat") as turn:
        tasks = [asyncio.create_task(step(turn, n)) for n in range(8)]
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    results = await asyncio.gather(*tasks, return_exceptions=True)
    assert {type(result) for result in results} == {type(None), InvalidInput}
    assert [record.outcome for record in await astore.turns("chat")] == ["committed"]
    assert (await astore.snapshot("chat"))["chat"].messages() == list(range(8))


def test_generators_on_one_pool_thread_queue_for_each_other(store, sql):
    def reply(name):
        with store.turn("chat") as turn:
            threads.append(threading.get_ident())
            yield
            turn.add(name)

    async def consume(steps):
        async for _ in steps:
            pass

    async def main():
        first = iterate_in_threadpool(reply("first"))
        await anext(first)
        second = asyncio.create_task(consume(iterate_in_threadpool(reply("second"))))
        queued = "SELECT 1 FROM eventstore.waiters WHERE tenant = %s"
        await asyncio.to_thread(eventually, lambda: second.done() or sql(queued, store.tenant))
        await consume(first)
        await second

    threads = []
    asyncio.run(main())
    assert (history_of(store), len(set(threads))) == (["first", "second"], 1)


def interrupt_at(number, work):
    """Ctrl-C as a function of the turn is entered or returns: where Python looks for signals."""
    events = itertools.count()
    watched = tuple(str(PACKAGE / name) for name in ("_turn", "_runtime", "_log/poller.py"))

    def profile(frame, event, _):
        ours = frame.f_code.co_filename.startswith(watched)
        entered = event == "call" and frame.f_lineno == frame.f_code.co_firstlineno
        if ours and (entered or event == "c_return") and next(events) == number:
            raise KeyboardInterrupt

    sys.setprofile(profile)
    try:
        work()
    except KeyboardInterrupt as interrupt:
        return interrupt  # Its traceback keeps every frame alive, as a REPL's would.
    finally:
        sys.setprofile(None)
    return None


@pytest.mark.slow
@pytest.mark.parametrize(("how", "mode"), [("with", "queue"), ("with", "lock"), ("run", "queue")])
def test_ctrl_c_anywhere_leaves_nothing_held(options, leases, how, mode):
    def work():
        if how == "run":
            return store.run("chat", lambda turn: turn.add(1), mode=mode)
        with store.turn("chat", mode=mode) as turn:
            turn.add(1)

    with Store(**options, pool_size=1, lease_ttl=600, timeout=5) as store:
        for number in itertools.count():
            interrupt = interrupt_at(number, work)
            assert leases() == [], number
            assert not any(job.members for job in store._scope.poller.scheduler._jobs.values())
            with store.turn("chat", mode=mode, wait_timeout=5):
                pass
            if interrupt is None:
                break
    assert number > 100


def test_a_bug_in_renewal_is_logged_and_renewal_goes_on(options, sql, monkeypatch, caplog):
    def renew(*arguments, real=poller.leases.RENEW):
        if next(renewals) == 0:
            raise RuntimeError("a bug")
        return real(*arguments)

    def expiry():
        return sql("SELECT expires_at FROM eventstore.leases WHERE tenant = %s", options["tenant"])

    renewals = itertools.count()
    monkeypatch.setattr(poller.leases, "RENEW", renew)
    with Store(**options, lease_ttl=0.3) as store, store.turn("chat"):
        first = expiry()
        eventually(lambda: caplog.records and expiry() > first)
    assert (caplog.records[0].levelno, "a bug" in caplog.text) == (logging.ERROR, True)


def exhausted(turn):
    next(iter(()))


def test_stop_iteration_is_recorded_and_raised(store):
    with pytest.raises(StopIteration):
        store.run("chat", exhausted)
    assert [record.error for record in store.turns("chat")] == ["StopIteration"]


async def test_stop_iteration_ends_an_async_run(astore):
    with pytest.raises(RuntimeError, match="StopIteration"):
        await astore.run("chat", exhausted)
    assert [record.error for record in await astore.turns("chat")] == ["StopIteration"]


def test_a_repeat_gets_its_receipt_whatever_bytea_output_is(options, url):
    escaped = make_conninfo(url, options="-c bytea_output=escape")
    with Store(**options | {"url_or_engine": escaped}) as store:
        receipts = [store.append("chat", Add(1), key="k") for _ in range(2)]
    assert [(each.version, each.duplicate) for each in receipts] == [(1, False), (1, True)]


def test_a_transaction_of_many_new_streams_holds_few_locks_and_admits_no_phantom(
    store, options, url
):
    locks = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()"
    engine = engine_for(url, False)
    with engine.connect() as connection, Store(**options, timeout=0.2) as other:
        for number in range(300):
            store.using(connection).append(f"user/{number}/chat/1", Add(1))
        assert connection.scalar(text(locks)) < 130
        store.append("user/other/chat/1", Add(1))  # Other creators do not wait.
        with pytest.raises(Unavailable), other.turn("s", reads=[Prefix("user/299/")]):
            pass
        with pytest.raises(Conflict), store.turn("s", reads=[Prefix("user/299/")]):
            connection.commit()
    engine.dispose()


@pytest.mark.slow
def test_users_code_passes_mypy(tmp_path):
    program = tmp_path / "program.py"
    program.write_text("""
from eventstore import AsyncStore, AsyncTurn, Store

async def count(turn: AsyncTurn) -> int:
    return await turn.once("n", len, "abc", returns=int)

async def main(store: AsyncStore, blocking: Store) -> int:
    for event in blocking.follow():
        blocking.follow(event.position)
    return await store.run("s", count) + await store.run("s", lambda turn: 1)
""")
    cache = ["--cache-dir", str(PACKAGE.parent / ".mypy_cache")]
    output, _, status = mypy.run([str(program), "--strict", "--follow-imports=silent", *cache])
    assert status == 0, output
