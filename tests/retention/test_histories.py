"""Random histories, pruned at random horizons."""

import dataclasses
from datetime import UTC, datetime

import pytest

from eventstore import NotFound, Prefix, Store
from tests.audit.scenes import exported
from tests.retention.scenes import (
    NOW,
    STREAMS,
    History,
    before,
    observe,
    replays,
    searches,
    state_of,
)

SEEDS = [*range(2), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 20))]


def past(store, stream):
    """The state at each version that can be read."""
    states = {}
    for version in range(1, store.excerpt(stream).version + 1):
        try:
            states[version] = state_of(store.snapshot(stream, at=version)[stream])
        except NotFound:
            assert not states, "only the oldest versions may be gone"
    return states


@pytest.mark.parametrize("seed", SEEDS)
def test_pruning_changes_nothing_that_remains(store, cold, options, seed, monkeypatch):
    history = History(store, seed)
    monkeypatch.setattr("eventstore._log.prune.STEP_ROWS", history.random.choice([2, 7, 1000]))
    with Store(**options) as behind:  # Its cache is from before the horizon.
        for _ in range(3):
            history.write(history.random.randint(0, 10))
            behind.snapshot(*STREAMS)
            history.write(history.random.randint(5, 25))
            horizon, recent = datetime.now(UTC), len(history.turns)
            history.write(history.random.choice([0, 5, 15]))
            originals = history.random.random() < 0.5
            how = {"originals": originals, "prefix": history.random.choice([None, None, "a/"])}
            seen = [observe(store, cold, stream, not originals) for stream in STREAMS]
            states, replayed = [past(cold, s) for s in STREAMS], replays(cold, history.turns)
            hits, heads = searches(store), store.verify().heads

            before(horizon, store.prune, **how)

            assert [observe(store, cold, stream, not originals) for stream in STREAMS] == seen
            assert [state_of(state) for state in behind.snapshot(*STREAMS).values()] == [
                each[0] for each in seen
            ]
            for stream, was in zip(STREAMS, states, strict=True):
                assert all(was[at] == state for at, state in past(cold, stream).items())
            remaining = replays(cold, history.turns)
            assert remaining == {turn.id: replayed[turn.id] for turn in store.turns()}
            assert remaining.keys() >= set(history.turns[recent:])
            assert searches(store) == hits
            found = store.verify(heads=heads)
            assert (found.problems, found.heads) == ([], heads)

    copy = store.for_tenant(f"{store.tenant}-copy")
    copy.import_(exported(store))
    assert (copy.verify().problems, copy.verify().heads) == ([], heads)
    assert replays(copy, history.turns) == remaining
    assert searches(copy) == hits
    for stream, (state, *_) in zip(STREAMS, seen, strict=True):
        assert state_of(copy.snapshot(stream)[stream]) == state
        store.fork(stream, f"fork/{stream}")
        assert observe(store, cold, f"fork/{stream}")[0] == state
    assert store.verify().problems == []


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_a_dry_run_counts_what_a_prune_deletes(store, sql, seed, small_steps):
    history = History(store, seed)
    history.write(60)
    how = {"originals": seed % 2 == 0, "prefix": Prefix("a/") if seed % 3 == 1 else None}
    backup, was = exported(store), store.verify()

    counted = store.prune(NOW, dry_run=True, **how)
    assert exported(store) == backup
    done = store.prune(NOW, **how)

    assert dataclasses.replace(counted, before=done.before, held=done.held) == done
    after = store.verify()
    assert (done.events, done.turns) == (
        was.events - after.events,
        was.turns - after.turns,
    )
    assert done.events > 0
    again = store.prune(NOW, **how)
    assert (again.events, again.turns, again.calls, again.runs, again.keys) == (0, 0, 0, 0, 0)


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_verify_finds_any_remaining_event_or_cut_deleted_or_edited(store, sql, seed):
    history = History(store, seed)
    history.write(30)
    store.prune(NOW)
    stream = max(store.verify().pruned.items(), key=lambda pair: pair[1])[0]
    where = f"WHERE tenant = '{store.tenant}' AND stream = '{stream}'"
    edits = {
        "events": ["hash = sha256(hash)", "body = body || ' '"],
        "cuts": [
            "previous_hash = sha256(previous_hash)",
            "replaced_by = coalesce(replaced_by, version) + 1",
            "version = version + 1000",
            "cut_seal = NULL",
            "pruned_events = pruned_events + 1",
            "pruned_before = (SELECT pruned_before + interval '1 s')",
            "prune_seal = NULL",
        ],
    }
    tried = 0
    for table, changes in edits.items():
        sql(f"CREATE TEMP TABLE {table} AS SELECT * FROM eventstore.{table} {where}")
        versions = [version for (version,) in sql(f"SELECT version FROM {table} ORDER BY 1")]
        damage = [(f"DELETE FROM eventstore.{table}", version) for version in versions]
        for change in changes:
            some = {versions[-1], history.random.choice(versions)}
            damage += ((f"UPDATE eventstore.{table} SET {change}", version) for version in some)
        for statement, version in damage:
            sql(f"{statement} {where} AND version = {version}")
            if sql(f"TABLE {table} EXCEPT TABLE eventstore.{table}"):
                tried += 1
                assert not store.verify(stream).ok, (statement, version)
            sql(f"DELETE FROM eventstore.{table} {where}")
            sql(f"INSERT INTO eventstore.{table} TABLE {table}")
    assert tried > 5
    assert store.verify().problems == []
