"""What lets Citus keep each tenant on one node."""

import re

import pytest

from eventstore import Unavailable, migrate

WRITE = "(?:INSERT INTO|UPDATE|DELETE FROM)"


def test_every_key_of_every_table_starts_with_the_tenant(sql, schema):
    leading = sql(
        """
        SELECT t.relname, a.attname FROM pg_class AS t
        LEFT JOIN pg_index AS i ON i.indrelid = t.oid
            AND i.indexrelid::regclass::text !~ 'search_words$'  -- Its words name their tenant.
        LEFT JOIN pg_attribute AS a ON a.attrelid = t.oid AND a.attnum = i.indkey[0]
        WHERE t.relnamespace = %s::regnamespace AND t.relkind = 'r'
          AND t.relname <> 'eventstore_version'
        """,
        schema,
    )
    assert {"streams", "events", "commits", "turns"} <= {table for table, _ in leading}
    assert {column for _, column in leading} == {"tenant"}


def test_functions_that_clients_call_take_the_tenant_first(sql, schema):
    first = sql(
        "SELECT proargnames[1] FROM pg_proc "
        "WHERE pronamespace = %s::regnamespace AND proname ~ '_v[0-9]+$'",
        schema,
    )
    assert set(first) == {("p_tenant",)}


def test_no_sequence_orders_tenants_together(sql, schema):
    kinds = sql(
        "SELECT DISTINCT relkind FROM pg_class WHERE relnamespace = %s::regnamespace", schema
    )
    assert ("r",) in kinds
    assert ("S",) not in kinds


def test_citus_distributes_every_table_or_says_that_it_is_missing(url, new_schema, on_citus, sql):
    schema = new_schema()
    if not on_citus:
        with pytest.raises(Unavailable, match="CREATE EXTENSION citus"):
            migrate(url, schema=schema, citus=True)
        assert sql("SELECT to_regnamespace(%s)", schema) == [(None,)]
        return
    migrate(url, schema=schema)
    migrate(url, schema=schema, citus=True)
    migrate(url, schema=schema)
    local = sql(
        "SELECT relname FROM pg_class WHERE relnamespace = %s::regnamespace AND relkind = 'r' "
        "AND oid NOT IN (SELECT logicalrelid FROM pg_dist_partition)",
        schema,
    )
    assert local == [("eventstore_version",)]


@pytest.mark.parametrize(
    ("statement", "form"),
    [
        pytest.param("UPDATE", r"\[[^\]:]*:[^\]:]*\]", id="a slice crashes a worker"),
        pytest.param(WRITE, r"\bCASE\s+(?!\s|WHEN\b)", id="a CASE loses its operand"),
        pytest.param(
            WRITE, r"\bCASE\b(?:(?!\bEND\b).)*\binterval\b", id="adding to a time is not immutable"
        ),
    ],
)
def test_no_write_has_a_form_that_citus_cannot_run(sql, schema, statement, form):
    bodies = sql("SELECT prosrc FROM pg_proc WHERE pronamespace = %s::regnamespace", schema)
    writes = [each for (body,) in bodies for each in re.findall(rf"{statement} \S+\.[^;]*", body)]
    assert writes
    assert [write for write in writes if re.search(form, write, re.DOTALL)] == []
