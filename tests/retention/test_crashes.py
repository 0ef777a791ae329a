"""A prune that is killed. Each of its statements is a transaction, so it ends between two."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import psycopg
import pytest

from eventstore import Put
from eventstore._postgres.database import PooledDatabase
from tests.audit.scenes import exported, wait_until_blocked
from tests.retention.scenes import NOW, STREAMS, History, before, observe, replays, rows


class Killed(BaseException):
    pass


def prune_until(store, statements, cutoff):
    """Whether the prune ended within so many statements."""
    execute, sent = PooledDatabase.execute, itertools.count()

    def send(self, statement, **options):
        if next(sent) == statements:
            raise Killed
        return execute(self, statement, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(PooledDatabase, "execute", send)
        try:
            before(cutoff, store.prune, originals=True)
        except Killed:
            return False
    return True


@pytest.mark.slow
@pytest.mark.parametrize("seed", [3, 4])
def test_a_kill_at_each_statement_loses_nothing_and_a_repeat_finishes(
    store, cold, sql, seed, monkeypatch
):
    monkeypatch.setattr("eventstore._log.prune.STEP_ROWS", 5)
    history = History(store, seed)
    history.write(25)
    cutoff = datetime.now(UTC)
    history.write(8)
    backup, seen = exported(store), [observe(store, cold, each, False) for each in STREAMS]
    replayed = replays(store, history.turns)

    def remains(copy):
        events = [(e.stream, e.version, e.change) for each in STREAMS for e in copy.read(each)]
        return events, rows(sql, copy.tenant)

    ends = []
    for statements in itertools.count():
        tenant = f"{store.tenant}-{statements}"
        copy = store.for_tenant(tenant)
        copy.import_(backup)
        has_ended = prune_until(copy, statements, cutoff)

        assert copy.verify().problems == []
        assert [observe(copy, cold.for_tenant(tenant), each, False) for each in STREAMS] == seen
        assert replays(copy, history.turns) == {t.id: replayed[t.id] for t in copy.turns()}
        restored = store.for_tenant(f"{tenant}-restored")
        restored.import_(exported(copy))
        assert restored.verify().problems == []

        before(cutoff, copy.prune, originals=True)
        ends.append(remains(copy))
        if has_ended:
            break
    assert statements > 25
    assert ends == [ends[-1]] * len(ends)
    assert len(ends[-1][0]) < store.verify().events


def test_a_step_whose_session_is_ended_leaves_nothing_half_done(
    store, sql, url, monkeypatch, on_citus
):
    monkeypatch.setattr("eventstore._log.prune._LOCK_WAIT_MS", 60_000)
    store.append("s", Put("v", 1), Put("v", 2))
    with psycopg.connect(url) as holder, ThreadPoolExecutor() as pool:
        list(store.follow(wait=False))
        holder.backend = holder.info.backend_pid
        # The step has deleted its events by the time that it updates their commit.
        holder.execute(
            f"SELECT FROM {store.schema}.commits WHERE tenant = %s FOR UPDATE", (store.tenant,)
        )
        pruning = pool.submit(store.prune, NOW)
        wait_until_blocked(sql, holder, pruning)
        waiting = "SELECT pid, query FROM pg_stat_activity WHERE %s = ANY (pg_blocking_pids(pid))"
        if on_citus:
            waiting = """
                SELECT waiting_gpid, blocked_statement FROM citus_lock_waits
                WHERE blocking_gpid = citus_calculate_gpid(citus_coordinator_nodeid(), %s)
            """
        ((backend, query),) = sql(waiting, holder.backend)
        sql("SELECT pg_terminate_backend(%s)", backend)
        assert "prune_events_v1" in query
        assert (store.verify().events, store.verify().problems) == (2, [])
        holder.rollback()
        assert pruning.result().events == 1
    assert (store.verify().events, store.verify().problems) == (1, [])
