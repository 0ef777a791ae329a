"""Turning a standby into a synchronous one."""

import psycopg

from tests.support.waiting import eventually


def make_synchronous(primary):
    """Return once `primary` acknowledges no commit that its standby lacks."""
    with psycopg.connect(primary.url, autocommit=True) as connection:
        connection.execute("ALTER SYSTEM SET synchronous_standby_names = '*'")
        connection.execute("SELECT pg_reload_conf()")

        def holds(condition, *values):
            query = f"SELECT count(*) FROM pg_stat_replication WHERE {condition}"
            return connection.execute(query, values).fetchone()[0]

        eventually(lambda: holds("sync_state = 'sync'"))
        # Commits begin to wait only once the checkpointer has seen the setting.
        connection.execute("CHECKPOINT")
        (written,) = connection.execute("SELECT pg_current_wal_flush_lsn()").fetchone()
        eventually(lambda: holds("flush_lsn >= %s", written))
