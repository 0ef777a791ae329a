"""The statements inside the hot functions are index lookups, whatever the statistics say."""

import json
import os
from contextlib import suppress
from itertools import chain

import pytest

from eventstore import Add, Adjust, Assembler, Clear, Compact, Prefix, Put, Remove, Store
from tests.support.servers import Cluster

EXPLAIN_EVERYTHING = {
    "session_preload_libraries": "auto_explain",
    "auto_explain.log_min_duration": 0,
    "auto_explain.log_nested_statements": "on",
    "auto_explain.log_analyze": "on",
    "auto_explain.log_timing": "off",
    "auto_explain.log_format": "json",
    "autovacuum": "off",
    "fsync": "off",
}
HOT_TABLES = {
    *("streams", "events", "commits", "counters", "turns", "texts", "leases", "snapshots"),
    *("runs", "closed_prefixes"),
}
MESSAGE = {"role": "user", "content": "hello"}
LONG = 400


@pytest.fixture(scope="module")
def cluster():
    with Cluster(EXPLAIN_EVERYTHING) as started:
        # The packaged binaries have no contrib modules. CI installs the system's, so never skips.
        loads = started.run("psql", "--command", "SELECT", check=False).returncode == 0
        if not loads and not os.environ.get("CI"):
            pytest.skip("this PostgreSQL has no auto_explain")
        yield started


def scans(cluster, offset):
    """Each plan node that reads a table, among the plans logged since `offset`."""
    log = cluster.log.read_text()[offset:].replace("\n\t", "\n")
    nodes = [
        json.JSONDecoder().raw_decode(entry.lstrip())[0]["Plan"]
        for entry in log.split(" ms  plan:")[1:]
    ]
    for node in nodes:
        nodes += node.get("Plans", [])
    return [n for n in nodes if n.get("Relation Name") in HOT_TABLES and "Scan" in n["Node Type"]]


def partial_reads(store):
    """Of a stream whose title and first message lie at the far end of a long history."""
    for _ in range(2):  # The second finds the outline that the first stored.
        assert store.snapshot("long", window=5)["long"].value("title") == "old"
        assert len(store.tail("long", 10)) == len(store.tail("long", 10, before=LONG // 2)) == 10
    assert len(store.tail("long", 10, originals=True)) == 10
    assert store.get("long", "title") == "old"
    assert store.get("long", "absent") is None
    assert len(store.excerpt("long", fragments=["first", "absent", 7], at=LONG).fragments) == 2
    for order in ("name", "recent"):
        (info,) = store.streams("lo", order=order, values=["title", "absent"], fragment="first")
        assert info.values == {"title": "old"}
    with store.turn("long", window=True, assembler=Assembler(budget=100)) as turn:
        turn.add(MESSAGE, id="new")
        turn.assemble()


def hot_work(store, other):
    for mode in ("queue", "optimistic", "lock"):
        options = {"mode": mode, "key": mode, "assembler": Assembler("Be brief. " * 50)}
        with store.turn("chat/1", reads=["user", Prefix("order/")], **options) as turn:
            turn.add(MESSAGE)
            turn.assemble()
            turn.write(f"order/{mode}", Put("paid", True))
        other.append("chat/1", Add(MESSAGE), key=f"other-{mode}")
    store.run("chat/1", lambda turn: turn.add(MESSAGE))
    store.append("chat/1", Add(MESSAGE, id="new"), Add("changed", id="first"), Remove("first"))
    store.append("chat/1", Remove(store.snapshot("chat/1")["chat/1"].fragments()[0].id))
    store.append("sku", Adjust("stock", 5), Adjust("stock", -1, minimum=0), Clear())
    version = store.snapshot("chat/1")["chat/1"].version
    store.append("chat/1", Compact(MESSAGE, through=version), expected_version=version)
    store.snapshot("chat/1")


@pytest.mark.parametrize("statistics", ["none", "of_tiny_tables", "current"])
def test_hot_statements_use_indexes_and_skip_no_history(cluster, statistics):
    def analyze():
        tables = ", ".join(f"{statistics}.{table}" for table in HOT_TABLES)
        cluster.run("psql", "--command", f"VACUUM ANALYZE {tables}")

    with (
        Store(cluster.url, schema=statistics) as store,
        Store(cluster.url, schema=statistics) as other,
    ):
        store.migrate()
        store.run("chat/1", lambda turn: turn.add(MESSAGE, id="first"), key="first")
        if statistics == "of_tiny_tables":
            analyze()
        store.append("chat/1", *[Add(MESSAGE)] * LONG)
        if statistics == "current":
            analyze()
        offset = len(cluster.log.read_text())
        hot_work(store, other)

    found = scans(cluster, offset)
    assert {node["Relation Name"] for node in found} == HOT_TABLES
    assert [node for node in found if node["Node Type"] == "Seq Scan"] == []
    # An index that leads through the whole stream would be a sequential scan in disguise.
    assert [node for node in found if node.get("Rows Removed by Filter", 0) > LONG / 4] == []


@pytest.mark.slow
@pytest.mark.parametrize("statistics", ["none", "of_tiny_tables", "current"])
def test_a_partial_read_visits_only_its_part(cluster, statistics):
    schema = f"parts_{statistics}"
    analyze = "psql", "--command", f"VACUUM ANALYZE {schema}.events, {schema}.streams"
    with Store(cluster.url, schema=schema, cache_bytes=0) as store:
        store.migrate()
        store.append("long", Put("title", "old"), Add(MESSAGE, id="first"))
        if statistics == "of_tiny_tables":
            cluster.run(*analyze)
        pairs = ((Add(MESSAGE), Put("step", n)) for n in range(LONG))
        store.append("long", *chain(*pairs), Add(MESSAGE, id="last"), Add("edited", id="last"))
        store.snapshot("long", window=0)  # The first window reads the stream once.
        if statistics == "current":
            cluster.run(*analyze)
        offset = len(cluster.log.read_text())
        partial_reads(store)

    found = [node for node in scans(cluster, offset) if node["Relation Name"] == "events"]
    assert len(found) > 30
    visited = [
        (node["Actual Rows"] + node.get("Rows Removed by Filter", 0), node) for node in found
    ]
    assert [node for rows, node in visited if rows > LONG / 3] == []


@pytest.mark.slow
@pytest.mark.parametrize("statistics", ["none", "of_tiny_tables"])
def test_the_work_on_one_run_visits_no_other(cluster, statistics):
    def fail(turn):
        turn.once("n", str, 1)
        turn.save()
        raise ConnectionError

    with Store(cluster.url, schema=(schema := f"runs_{statistics}")) as store:
        store.migrate()
        store.run("first", lambda _: None, key="first")
        if statistics == "of_tiny_tables":
            cluster.run("psql", "--command", f"VACUUM ANALYZE {schema}.runs")
        others = f"""
            INSERT INTO {schema}.runs (tenant, key, stream, origin, status, attempts, submitted_at)
            SELECT 'default', n, n, 'key', 'cancelled', 1, now() FROM generate_series(1, {LONG}) n
        """
        cluster.run("psql", "--command", others)
        offset = len(cluster.log.read_text())
        for key in ("done", "cancelled"):
            with suppress(ConnectionError):
                store.run("chat", fail, key=key)
        assert len(store.unfinished()) == 2
        store.run("chat", lambda _: None, key="done")
        store.runs.cancel("cancelled")
        store.runs.submit("chat", 1, key="submitted")
        store.runs.serve(lambda run: store.run("chat", lambda _: None, key=run.key), wait=False)
        if statistics == "none":
            store.erase("chat")

    found = [node for node in scans(cluster, offset) if node["Relation Name"] == "runs"]
    assert len(found) > 20
    wasteful = [node for node in found if node.get("Rows Removed by Filter", 0) > 10]
    assert not wasteful, "\n".join(
        f"{node.get('Index Name')}: {node['Filter']}" for node in wasteful
    )
