"""Each guard's race, forced. The checker finds nothing with the guard, and the anomaly without."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psycopg
import pytest

from eventstore import BoundExceeded, Conflict, Prefix, Store, migrate
from tests.chaos.checker import check
from tests.chaos.guards import GUARDS, remove_guard
from tests.chaos.history import Change, History
from tests.chaos.witness import Witness, note_the_end
from tests.support.either import blocking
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


RACES = {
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


@pytest.mark.parametrize("guard", GUARDS)
def test_the_checker_misses_no_guard(guard, url, new_schema):
    race, anomaly = RACES[guard]
    options = {"url_or_engine": url, "schema": new_schema()}
    migrate(url, schema=options["schema"])
    assert anomalies(race, options | {"tenant": "guarded"}) == set()
    remove_guard(url, options["schema"], guard)
    assert anomaly in anomalies(race, options | {"tenant": "unguarded"})
