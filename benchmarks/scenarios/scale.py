"""What growth costs: a long conversation, a compacted one, a large table, and disk."""

import time
from contextlib import closing
from functools import partial

from benchmarks.bench import MESSAGE_BYTES, Bench, Message, check, interleave, messages
from benchmarks.contenders import Ours
from benchmarks.scenarios import appends, turns
from eventstore import Assembler, Compact

_EVENTS_PER_STREAM = 100

# Copies of one real conversation under other names and ids: the same rows and index entries as
# real ones, in a fraction of the time. Their hashes are wrong, and nothing reads them.
_COPIES = """
    INSERT INTO large.{table}
    SELECT (jsonb_populate_record(original, {changes})).*
    FROM generate_series(1, %s) AS n,
         LATERAL (SELECT 'chat/' || left(md5(n::text), 12)) AS c (name),
         large.{table} AS original
"""
_CHANGES = {
    "streams": "jsonb_build_object('name', c.name)",
    "events": "jsonb_build_object('stream', c.name)",
    "commits": "jsonb_build_object('id', gen_random_uuid())",
    "turns": "jsonb_build_object('stream', c.name, 'id', gen_random_uuid())",
}


def _budgeted(ours: Ours, chat: str) -> list[float]:
    new = messages(20)
    seconds, prompt = ours.time_turns(chat, list(zip(new[::2], new[1::2], strict=True)))
    check(len(new) < len(prompt) < 100 and prompt[-19:] == new[:-1], "a wrong budgeted prompt")
    return seconds


def long_history(bench: Bench) -> None:
    length = bench.scaled(100_000)
    with closing(Ours(bench.store("long"), Assembler(budget=16_000))) as ours:
        long = ours.start(messages(length))

        def after_one_turn(chat: str) -> list[float]:
            return _budgeted(ours, chat)[1:]

        blocks = {
            "long": partial(after_one_turn, long),
            "short": lambda: after_one_turn(ours.start(messages(990))),
        }
        timings = interleave(blocks, bench.scaled(40))
    work = f"Warm turn with a budget, {length:,} messages"
    bench.slowdown(work, timings["long"], "1,000 messages", timings["short"], at_most=1.3)


def compacted(bench: Bench) -> None:
    length = bench.scaled(100_000)
    with closing(Ours(bench.store("long", cache_bytes=0))) as ours:
        everything, plain = messages(length), messages(1_000)
        chat, summary = ours.start(everything), messages(2)[1]
        with ours.store.turn(chat) as turn:
            turn.write(chat, Compact(summary, through=length - 1_000))

        def block(chat: str, history: list[Message]) -> list[float]:
            return ours.play(chat, history, messages(2))

        blocks = {
            "compacted": partial(block, chat, [summary, *everything[-1_000:]]),
            "plain": partial(block, ours.start(plain), plain),
        }
        timings = interleave(blocks, bench.scaled(100))
    work = f"Cold turn, {length:,} events compacted to 1,000"
    bench.slowdown(work, timings["compacted"], "1,000 events", timings["plain"], at_most=2)


def large_table(bench: Bench) -> None:
    events = bench.scaled(5_000_000)
    with closing(Ours(bench.store("large"))) as large, closing(Ours(bench.store("empty"))) as empty:
        large.play("chat/original", [], messages(_EVENTS_PER_STREAM))
        for table, changes in _CHANGES.items():
            copies = _COPIES.format(table=table, changes=changes)
            bench.sql(copies, (events // _EVENTS_PER_STREAM - 1,))
            bench.sql(f"VACUUM ANALYZE large.{table}")
        check(bench.sql("SELECT count(*) FROM large.events") == [(events,)], "a short table")
        bench.sql("CHECKPOINT")
        time.sleep(1)
        timings = interleave(
            {
                "large turn": partial(turns.block, large, 24, 11),
                "empty turn": partial(turns.block, empty, 24, 11),
                "large append": partial(appends.ours, large.store, 20),
                "empty append": partial(appends.ours, empty.store, 20),
            },
            bench.scaled(100),
        )
    bench.sql("DROP SCHEMA large CASCADE")
    for work in ("turn", "append"):
        ours, base = timings[f"large {work}"], timings[f"empty {work}"]
        title = f"{work.capitalize()} in a table of {events:,} events"
        bench.slowdown(title, ours, "an empty table", base, at_most=1.3)


def disk(bench: Bench) -> None:
    """As the turns left it, with no vacuum, and with a follower's numbering."""
    chats, length = bench.scaled(50), 400
    with closing(Ours(bench.store("disk"))) as ours:
        for _ in range(chats):
            ours.play(ours.start([]), [], messages(length))
        followed = sum(1 for _ in ours.store.follow(wait=False))
    check(followed == chats * length, "the feed is short")
    ((size,),) = bench.sql(
        "SELECT sum(pg_total_relation_size(oid))::bigint FROM pg_class "
        "WHERE relnamespace = 'disk'::regnamespace AND relkind = 'r'"
    )
    payload = chats * length * MESSAGE_BYTES
    bench.report(
        "Disk, with indexes and turn records",
        f"{size / 1e6:.1f} MB",
        "the payload",
        f"{payload / 1e6:.1f} MB",
        size / payload,
        at_most=3,
    )
