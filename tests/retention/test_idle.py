"""`erase_idle`: what it spares, and what it costs."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from eventstore import Add, Prefix
from tests.audit.scenes import dump, fail, held, talk, wait_until_blocked
from tests.retention.scenes import NOW, before


def test_unread_spares_a_memory_that_a_turn_has_read(store):
    for user in "12":
        store.append(f"user/{user}/memory", Add("likes trails", "notes"))
        talk(store, f"user/{user}/chat", "hi", stale_ok=[f"user/{user}/memory"])
    cutoff = datetime.now(UTC)
    talk(store, "user/1/chat", "hi again", stale_ok=["user/1/memory"])

    assert before(cutoff, store.erase_idle, unread=True) == ["user/2/chat", "user/2/memory"]
    assert before(cutoff, store.erase_idle) == ["user/1/memory"]


def test_unread_spares_a_memory_whose_reader_commits_while_the_erasure_waits(store, sql):
    store.append("memory", Add("likes trails", "notes"))
    with ThreadPoolExecutor() as pool:
        with held(store) as inside:
            with inside.turn("chat", mode="optimistic", stale_ok=["memory"]) as turn:
                turn.add({"role": "user", "content": "hi"})
            cutoff = inside.turns("chat")[0].opened_at
            erasure = pool.submit(before, cutoff, store.erase_idle, prefix="memory", unread=True)
            wait_until_blocked(sql, inside, erasure)
        assert erasure.result() == []
    assert len(store.tail("memory", 5, section="notes")) == 1


def test_what_a_turn_leaves_on_an_erased_stream_is_erased_too(store, sql):
    talk(store, "chat", "hi")
    store.erase("chat")
    assert store.erase_idle(NOW) == []
    fail(store, "chat", "secret", key="k")
    assert store.erase_idle(NOW) == ["chat"]
    assert "secret" not in dump(sql, store.tenant)


def test_its_cost_does_not_grow_with_the_turns_of_erased_streams(store, sql, on_citus):
    if on_citus:
        pytest.skip("the buffers are the worker's")

    def buffers(chat, turns):
        talk(store, f"{chat}/1", "hi")
        sql(
            "INSERT INTO eventstore.turns SELECT (jsonb_populate_record(t, "
            "jsonb_build_object('id', gen_random_uuid()))).* "
            "FROM eventstore.turns AS t, generate_series(2, %s) WHERE tenant = %s AND stream = %s",
            *(turns, store.tenant, f"{chat}/1"),
        )
        store.erase(Prefix(f"{chat}/"))
        listing = f"eventstore.idle_streams_v1('{store.tenant}', '', '{chat}/', now(), 1000)"
        for _ in range(2):
            ((plans,),) = sql(f"EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) SELECT * FROM {listing}")
        return plans[0]["Plan"]["Shared Hit Blocks"] + plans[0]["Plan"]["Shared Read Blocks"]

    assert buffers("long", 1_000) < 2 * buffers("short", 10)
