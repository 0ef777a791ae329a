"""Migrating with `citus=True` on a Citus coordinator. Elsewhere the same steps run without it."""

import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from alembic import command

from eventstore import Put, Store, migrate
from eventstore._postgres.citus import distribution
from eventstore._postgres.schema import Schema
from tests.audit.scenes import TABLES, busy, exported, held
from tests.migrations.test_migrations import alembic_config


def test_replicas_of_two_schemas_migrate_at_once(url, new_schema, on_citus):
    schemas = [new_schema()] * 8 + [new_schema()]
    start = threading.Barrier(len(schemas))

    def replica(schema):
        start.wait()
        migrate(url, schema=schema, citus=on_citus)
        with Store(url, schema=schema) as store:
            return store.adjust("replicas", "started", 1)

    with ThreadPoolExecutor(len(schemas)) as pool:
        assert sorted(pool.map(replica, schemas)) == [1, *range(1, 9)]


@pytest.mark.slow
def test_a_schema_in_use_is_converted_whole(url, new_schema, on_citus, sql):
    schema = new_schema()
    migrate(url, schema=schema)
    with Store(url, schema=schema) as store:
        tenants = [store.for_tenant(name) for name in "abc"]
        for tenant in tenants:
            busy(tenant)
        before = [exported(tenant)[1:-2] for tenant in tenants]
        store.migrate(citus=on_citus)
        assert [exported(tenant)[1:-2] for tenant in tenants] == before
        for tenant in tenants:
            assert tenant.adjust("sku/1", "stock", 1) == 4
            tenant.erase("chat/1")
            assert tenant.verify().ok
    here = sum(sql("SELECT pg_relation_size(%s)", f"{schema}.{name}")[0][0] for name in TABLES)
    assert (here == 0) == on_citus


def test_a_commit_takes_its_locks_on_one_node(store, on_citus, sql, schema):
    advisory = f"""
        SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1 AND pid IN (
            SELECT pid FROM pg_locks JOIN pg_class ON oid = relation
            WHERE relnamespace = '{schema}'::regnamespace
        )
    """
    with held(store) as writer:
        writer.commit({"a": [Put("a", 1)], "b": [Put("b", 1)]})
        ((here,),) = sql(advisory)
        workers = sql("SELECT result FROM run_command_on_workers(%s)", advisory) if on_citus else []
    assert here == (0 if on_citus else 1)
    assert here + sum(int(count) for (count,) in workers) == 1


def test_a_distributed_schema_of_the_first_release_is_upgraded(url, new_schema, on_citus, sql):
    schema = new_schema()
    command.upgrade(alembic_config(url, schema), "0002")
    with psycopg.connect(url) as connection:
        connection.execute("SET LOCAL citus.multi_shard_modify_mode = sequential")
        connection.execute(distribution(Schema(schema), required=on_citus))
    with Store(url, schema=schema) as store:
        store.migrate()
        busy(store)
        assert store.verify().ok
    if on_citus:
        assert sql(
            "SELECT 1 FROM pg_dist_partition WHERE logicalrelid = %s::regclass", f"{schema}.calls"
        )
