"""Each guard's race, forced. The checker finds nothing with the guard, and the anomaly without."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psycopg
import pytest
from sqlalchemy import bindparam

from eventstore import BoundExceeded, Conflict, Interrupted, Prefix, Store, migrate
from eventstore._postgres.queries import subscriptions
from eventstore._postgres.query import Query
from tests.chaos.checker import check
from tests.chaos.final import note_the_end
from tests.chaos.guards import GUARDS, remove_guard
from tests.chaos.history import Change, History
from tests.chaos.witness import BUDGETED, Abort, Witness
from tests.support.either import blocking
from tests.support.stores import engine_for, new_tenant
from tests.support.waiting import eventually


def adding_turn(witness, stream, meanwhile=lambda: None, **options):
    async def body(attempt):
        attempt.write(stream, witness.add())
        meanwhile()

    with suppress(Conflict):
        blocking(witness.turn(stream, body, mode="optimistic", **options))


def two_writers(witness):
    adding_turn(witness, "x", lambda: adding_turn(witness, "x"))


def write_skew(witness):
    adding_turn(witness, "x", lambda: adding_turn(witness, "y", reads=["x"]), reads=["y"])


def two_creators(witness):
    """Neither can finish its commit until both are inside one."""
    store = witness.store
    waiting = """SELECT count(*) FROM pg_locks WHERE NOT granted AND pid IN (
                     SELECT pid FROM pg_locks WHERE relation = %s::regclass)"""
    with ThreadPoolExecutor() as threads, psycopg.connect(store.url) as gate:
        gate.execute(f'LOCK "{store.schema}".commits IN SHARE MODE')
        turns = [
            threads.submit(
                adding_turn, Witness(store, witness.note, name), f"p/{name}", reads=[Prefix("p/")]
            )
            for name in "xy"
        ]
        streams = f'"{store.schema}".streams'
        eventually(lambda: gate.execute(waiting, [streams]).fetchone() == (2,))
    for turn in turns:
        turn.result()


def overdraft(witness):
    with suppress(BoundExceeded):
        blocking(witness.adjust("take", "x", Change("adjust", -1, "stock", minimum=0)))


def repeat(witness):
    writes = {"x": [witness.add()]}
    for _ in range(2):
        blocking(witness.commit("once", writes, key="key"))


def turn(witness, stream, body, mode="optimistic", **options):
    with suppress(Conflict, Interrupted, Abort):
        blocking(witness.turn(stream, body, mode=mode, **options))


def write(witness, stream, *changes, **options):
    with suppress(Conflict):
        blocking(witness.commit(witness.token(), {stream: list(changes)}, **options))


def putting_turn(witness, stream, used, meanwhile=lambda: None):
    async def body(attempt):
        attempt.use(used, "value", "v")
        attempt.write(stream, Change("put", witness.token(), "v"))
        meanwhile()

    turn(witness, stream, body, reads=[used], check="used")


def skew_on_values(witness):
    putting_turn(witness, "x", "y", lambda: putting_turn(witness, "y", "x"))


def calling_turn(witness, meanwhile=lambda: None):
    async def body(attempt):
        meanwhile()
        await attempt.once("charge", 1)
        raise Abort

    turn(witness, "x", body, key="work")


def retried_work(witness):
    calling_turn(witness)
    calling_turn(witness)


def overlapping_attempts(witness):
    calling_turn(witness, lambda: calling_turn(witness))


def stopped_turn(witness):
    """From another store, so that only the database can tell the turn."""

    async def body(attempt):
        attempt.write("x", witness.add())
        with Store(store.url, schema=store.schema, tenant=store.tenant) as other:
            await attempt.interrupt_itself(Witness(other, witness.note, "other"))

    store = witness.store
    turn(witness, "x", body, mode="queue")


def summary_of_what_was_cleared(witness):
    write(witness, "x", witness.add())
    write(witness, "x", Change("clear"))
    write(witness, "x", Change("compact", "~summary", through=1), seen=1)


def removal_of_what_was_cleared(witness):
    write(witness, "x", witness.add(id="a"), Change("clear"))
    write(witness, "x", Change("remove", name="a"), witness.add())


def erasure_during_a_turn(witness):
    async def body(attempt):
        attempt.write("private/x", witness.add())
        await attempt.assemble()
        blocking(witness.erase("private/y"))

    write(witness, "private/y", witness.add_private())
    turn(witness, "private/x", body, reads=["private/y"], stale_ok=["private/y"])


def tenant_erased_during_a_turn(witness):
    side = witness.store.for_tenant(f"{witness.store.tenant}-side")
    blocking(witness.plant(side))
    with suppress(Conflict):
        blocking(witness.quote(side, lambda: witness.wipe(side)))


RACES = {
    "generation": (tenant_erased_during_a_turn, "survived erasure"),
    "use-check": (skew_on_values, "dependency cycle"),
    "call-lookup": (retried_work, "repeated call"),
    "call-index": (overlapping_attempts, "wrong call result"),
    "interrupt": (stopped_turn, "ignored interrupt"),
    "clear-check": (summary_of_what_was_cleared, "lost update"),
    "cleared-ids": (removal_of_what_was_cleared, "wrong removal"),
    "erasure-check": (erasure_during_a_turn, "survived erasure"),
    "version-check": (two_writers, "lost update"),
    "read-check": (write_skew, "dependency cycle"),
    "prefix-lock": (two_creators, "dependency cycle"),
    "bound": (overdraft, "broken bound"),
    "key": (repeat, "duplicated write"),
}


def anomalies(race, options):
    history = History()
    with Store(**options) as store:
        race(Witness(store, history.note, "w"))
        note_the_end(store, history)
    return {anomaly.kind for anomaly in check(history)}


@pytest.fixture(scope="module")
def breakable(url, new_schema):
    migrate(url, schema=(name := new_schema()))
    return {"url_or_engine": url, "schema": name}


@pytest.mark.parametrize("guard", GUARDS)
def test_the_checker_misses_no_guard(guard, url, breakable):
    race, anomaly = RACES[guard]
    assert anomalies(race, new_tenant(breakable)) == set()
    unguarded = new_tenant(breakable)
    undo = remove_guard(url, breakable["schema"], guard)
    try:
        assert anomaly in anomalies(race, unguarded)
    finally:
        with Store(**unguarded) as store, psycopg.connect(url) as connection:
            store.erase_tenant()  # Its duplicates would keep an index from coming back.
            for statement in undo:
                connection.execute(statement)


def test_the_checker_misses_no_fence_of_a_subscription(options, sql, monkeypatch):
    def succeeded_consumer(witness):
        write(witness, "x", witness.add())
        engine = engine_for(witness.store.url, False)

        def succeed():
            sql(expire, witness.store.tenant)
            blocking(witness.consume("s", "", lambda: True, engine))
            return True

        with suppress(Conflict):
            blocking(witness.consume("s", "", succeed, engine))
        engine.dispose()

    expire = "UPDATE eventstore.subscriptions SET expires_at = now() WHERE tenant = %s"
    assert anomalies(succeeded_consumer, options) == set()
    unfenced = subscriptions._change(position=bindparam("end"), **subscriptions._NO_BATCH)
    monkeypatch.setattr(subscriptions, "ADVANCE", Query(unfenced))
    assert anomalies(succeeded_consumer, new_tenant(options)) == {"repeated event"}


def test_the_checker_misses_no_gap_in_a_window(options, monkeypatch):
    def small_window(witness):
        write(witness, "x", *(witness.add() for _ in range(60)))

        async def body(attempt):
            await attempt.assemble_window()
            raise Abort

        turn(witness, "x", body, window=2, assembler=BUDGETED)

    def pretend_it_is_whole(scope, fold, missing, db):
        yield from ()
        return fold.with_history((), fold.section("history").unloaded._replace(length=0))

    assert anomalies(small_window, options) == set()
    monkeypatch.setattr("eventstore._turn.lifecycle.widen", pretend_it_is_whole)
    assert "wrong window" in anomalies(small_window, new_tenant(options))
