"""Each guard's race, forced. The checker finds nothing with the guard, and the anomaly without."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psycopg
import pytest
from sqlalchemy import bindparam

from eventstore import BoundExceeded, Conflict, Interrupted, Prefix, Store, migrate
from eventstore._postgres.queries import subscriptions
from eventstore._postgres.query import Query
from tests.chaos.attempt import perform
from tests.chaos.checker import check
from tests.chaos.final import note_the_end
from tests.chaos.guards import removed
from tests.chaos.history import SOLO, Change, History
from tests.chaos.plans import Plan
from tests.chaos.witness import Abort, Witness
from tests.support.either import blocking
from tests.support.stores import engine_for, new_tenant
from tests.support.waiting import eventually

ADD = Change("add")


def turn(witness, stream, *steps, key=None, budgeted=False, **options):
    """A step that is a function runs at that point of the turn."""
    steps = [("run", lambda _, step=step: step()) if callable(step) else step for step in steps]
    plan = Plan(stream, steps, {"mode": "optimistic"} | options, budgeted=budgeted)
    with suppress(Conflict, Interrupted, Abort):
        blocking(perform(witness, plan, key))


def adding_turn(witness, stream, *steps, **options):
    turn(witness, stream, ("write", stream, ADD), *steps, **options)


def write(witness, stream, *changes, **options):
    with suppress(Conflict):
        blocking(witness.append(stream, *changes, **options))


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
    writes = {"x": witness.with_texts([ADD])}
    for _ in range(2):
        blocking(witness.commit("once", writes, key="key"))


def putting_turn(witness, stream, used, *steps):
    use, put = ("use", used, "value", "v"), ("write", stream, Change("put", name="v"))
    turn(witness, stream, use, put, *steps, reads=[used], check="used")


def skew_on_values(witness):
    putting_turn(witness, "x", "y", lambda: putting_turn(witness, "y", "x"))


def calling_turn(witness, *steps):
    turn(witness, "x", *steps, ("call", "look up", 1), ("abort",), key="work")


def retried_work(witness):
    calling_turn(witness)
    calling_turn(witness)


def overlapping_attempts(witness):
    calling_turn(witness, lambda: calling_turn(witness))


def stopped_turn(witness):
    """From another store, so that only the database can tell the turn."""
    store = witness.store
    with Store(store.url, schema=store.schema, tenant=store.tenant) as other:
        stop = ("interrupt", Witness(other, witness.note, "other"))
        adding_turn(witness, f"{SOLO}x", stop, mode="queue")


def summary_of_what_was_cleared(witness):
    write(witness, "x", ADD)
    write(witness, "x", Change("clear"))
    write(witness, "x", Change("compact", "~summary", through=1), seen=1)


def removal_of_what_was_cleared(witness):
    write(witness, "x", Change("add", name="a"), Change("clear"))
    write(witness, "x", Change("remove", name="a"), ADD)


def erasure_during_a_turn(witness):
    write(witness, "y", ADD)
    adding_turn(witness, "x", ("assemble",), lambda: blocking(witness.erase("y")), stale_ok=["y"])


def tenant_erased_during_a_turn(witness):
    side = witness.elsewhere(
        witness.store.for_tenant(f"{witness.store.tenant}-side"), wipeable=True
    )
    adding_turn(side, "x", lambda: blocking(side.wipe()))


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


@pytest.mark.slow
@pytest.mark.parametrize("guard", RACES)
def test_the_checker_misses_no_guard(guard, url, breakable):
    race, anomaly = RACES[guard]
    assert anomalies(race, new_tenant(breakable)) == set()
    with removed(guard, url, breakable["schema"]):
        assert anomaly in anomalies(race, new_tenant(breakable))


def test_the_checker_misses_no_fence_of_a_subscription(options, sql, monkeypatch):
    def succeeded_consumer(witness):
        write(witness, "x", ADD)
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
        write(witness, "x", *[ADD] * 60)
        turn(witness, "x", ("assemble",), ("abort",), window=2, budgeted=True)

    def pretend_it_is_whole(scope, fold, missing, db):
        yield from ()
        return fold.with_history((), fold.section("history").unloaded._replace(length=0))

    assert anomalies(small_window, options) == set()
    monkeypatch.setattr("eventstore._turn.viewing.widen", pretend_it_is_whole)
    assert "wrong window" in anomalies(small_window, new_tenant(options))
