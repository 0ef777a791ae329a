"""`migrations/schema.sql` and the declared views are what the migrations build."""

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import create_engine, inspect, select

from eventstore import Put, migrate, views
from tests.migrations.present_schema import FILE, generate

DEFINITIONS = """
    SELECT oid::regprocedure::text, pg_get_functiondef(oid), obj_description(oid, 'pg_proc')
    FROM pg_proc WHERE pronamespace = 'eventstore'::regnamespace
    UNION ALL
    SELECT relname, concat(relkind, reloptions, pg_get_indexdef(oid), pg_get_viewdef(oid), ARRAY(
        SELECT (attname, format_type(atttypid, atttypmod), attcollation::regcollation, attnotnull,
                attstattarget, pg_get_expr(adbin, adrelid), col_description(attrelid, attnum))::text
        FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
        WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum
    )), concat(obj_description(oid, 'pg_class'), obj_description(reltype, 'pg_type'))
    FROM pg_class AS c WHERE relnamespace = 'eventstore'::regnamespace
    ORDER BY 1
"""


def test_the_file_is_fresh():
    """After a change to a migration, run `python -m tests.migrations`."""
    assert FILE.read_text("utf-8") == generate()


@pytest.mark.slow
def test_the_file_builds_what_the_migrations_build(empty_database):
    with psycopg.connect(empty_database) as connection:
        connection.execute(generate())
        from_file = connection.execute(DEFINITIONS).fetchall()
        connection.rollback()
        migrate(empty_database)
        assert from_file == connection.execute(DEFINITIONS).fetchall()
    assert {"events", "audit_usage", "events_named"} <= {name for name, *_ in from_file}


def test_the_views_are_declared_as_they_are(url, schema, store):
    engine = create_engine("postgresql+psycopg://", connect_args=conninfo_to_dict(url))
    declared = views.in_schema(schema)
    with store.turn("chat") as turn:
        turn.write("chat", Put("title", {"text": "Shoes"}))

    with engine.connect() as connection:
        inspector = inspect(connection)
        names = {name for name in inspector.get_view_names(schema) if name.startswith("audit_")}
        assert {view.name for view in declared} == names
        for view in declared:
            assert [(c.name, c.type.compile(engine.dialect)) for c in view.c] == [
                (c["name"], c["type"].compile(engine.dialect).removesuffix(' COLLATE "C"'))
                for c in inspector.get_columns(view.name, schema)
            ]
        events, turns = declared.events.c, declared.turns.c
        titles = select(turns.id, events.content["text"].as_string()).where(
            events.tenant == store.tenant, turns.tenant == store.tenant, events.turn_id == turns.id
        )
        assert connection.execute(titles.where(turns.id == turn.id)).all() == [(turn.id, "Shoes")]
    engine.dispose()
    assert views.events.fullname == "eventstore.audit_events"
