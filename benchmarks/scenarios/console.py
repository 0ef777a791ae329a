"""The console's views in a tenant of a million turns, beside one of ten thousand."""

from contextlib import ExitStack, suppress
from functools import partial

import httpx

from benchmarks.bench import Bench, check, interleave, timed
from eventstore import Store
from tests.report.served import serving

_CHATS, _TURNS_IN_A_CHAT = 4, 25
_TURNS_A_USER = _CHATS * _TURNS_IN_A_CHAT

# Each other user is a copy of the first, a minute earlier than the one before. The copies of a row
# lie together, so one user's rows are scattered as in a real log. Their hashes are wrong.
_STREAM = "'user/' || n || substr({0}, 7)"
_ID = "md5({0}::text || n)::uuid"
_TIME = "{0} - n * interval '1 minute'"
_COPIED = {
    "streams": {"name": _STREAM, "updated_at": _TIME},
    "events": {"stream": _STREAM, "turn_id": _ID, "recorded_at": _TIME},
    "turns": {
        **{"stream": _STREAM, "id": _ID, "key": "{0} || '/' || n"},
        "facts": "replace({0}, 'user/0/', 'user/' || n || '/')",
        **dict.fromkeys(("opened_at", "recorded_at"), _TIME),
    },
    "runs": {
        **{"stream": _STREAM, "turn_id": _ID, "key": "{0} || '/' || n"},
        **dict.fromkeys(("submitted_at", "started_at", "ended_at"), _TIME),
    },
}
# Each view's address, and how many rows it must have.
_VIEWS = {
    "The list of runs": ("runs", 50),
    "The list of failed runs": ("runs?status=failed", 50),
    "The counts of runs by status": ("run-counts", 4),
    "One user's runs": ("runs?prefix={user}", 50),
    "One user's conversations": ("conversations?prefix={user}", _CHATS),
    "One user's turns": ("turns?prefix={user}", 50),
    "A conversation": ("conversation?stream={user}chat/1", 2 * _TURNS_IN_A_CHAT),
}
_SCANS = {"All conversations": "conversations", "All turns": "turns", "Usage": "usage"}


def _first_user(store: Store) -> None:
    """One turn in a hundred fails."""
    for number in range(_TURNS_A_USER):
        stream = f"user/0/chat/{number % _CHATS}"
        with suppress(TimeoutError), store.turn(stream, key=f"request-{number}") as turn:
            turn.add({"role": "user", "content": "Where is my order?"})
            turn.assemble(model="small")
            turn.record_reply(model="small", input_tokens=100, output_tokens=10)
            turn.add({"role": "assistant", "content": "It is on its way."})
            if number == 0:
                raise TimeoutError("the model did not answer")


def _fill(bench: Bench, store: Store, turns: int) -> None:
    _first_user(store)
    for table, changes in _COPIED.items():
        name = f"{store.schema}.{table}"
        columns = bench.sql(
            "SELECT attname FROM pg_attribute WHERE attrelid = %s::regclass AND attnum > 0 "
            "AND NOT attisdropped ORDER BY attnum",
            (name,),
        )
        values = ", ".join(changes.get(c, "{0}").format(f"original.{c}") for (c,) in columns)
        indexes = bench.sql(
            "SELECT indexrelid::regclass::text, pg_get_indexdef(indexrelid) FROM pg_index "
            "WHERE indrelid = %s::regclass AND NOT indisprimary",
            (name,),
        )
        statements = [
            *(f"DROP INDEX {index}" for index, _ in indexes),  # Building them afterwards is faster.
            f"INSERT INTO {name} SELECT {values} FROM (SELECT *, "
            f"generate_series(1, {turns // _TURNS_A_USER - 1}) AS n FROM {name}) AS original",
            *(definition for _, definition in indexes),
        ]
        bench.sql("; ".join(["SET maintenance_work_mem = '512MB'", *statements]))
        bench.sql(f"VACUUM ANALYZE {name}")
    check(bench.sql(f"SELECT count(*) FROM {store.schema}.turns") == [(turns,)], "a short table")


def _load(client: httpx.Client, address: str, rows: int | None = None) -> None:
    answer = client.get(f"api/{address}").raise_for_status().json()
    found = len(answer.get("messages") or answer.get("counts") or answer["rows"])
    check(found == rows if rows else found, f"{address} has {found} rows")


def large_tenant(bench: Bench) -> None:
    sizes = {"large": max(100, bench.scaled(10_000)) * _TURNS_A_USER, "small": 10_000}
    with ExitStack() as stack:
        clients = {}
        for name, turns in sizes.items():
            store = stack.enter_context(bench.store(f"console_{name}"))
            _fill(bench, store, turns)
            url = stack.enter_context(serving(store))
            client = httpx.Client(base_url=url, trust_env=False, timeout=120)
            clients[name] = stack.enter_context(client)

        for work, (address, rows) in _VIEWS.items():
            blocks = {}
            for name, turns in sizes.items():
                own = address.format(user=f"user/{turns // _TURNS_A_USER // 2}/")
                blocks[name] = partial(timed, partial(_load, clients[name], own, rows), 5)
            timings = interleave(blocks, 10)
            title = f"{work}, {sizes['large']:,} turns"
            bench.slowdown(title, timings["large"], "10,000 turns", timings["small"], at_most=3)
        for work, address in _SCANS.items():
            (seconds,) = timed(partial(_load, clients["large"], address), 1)
            bench.report(f"{work}, {sizes['large']:,} turns", f"{seconds:.2f} s")
    bench.sql("DROP SCHEMA console_large CASCADE")
