"""The upgrade of a large database of each release, under its documented roles and live writers."""

import itertools
import json
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
from psycopg.conninfo import make_conninfo

from benchmarks.bench import Bench, check
from eventstore import Store, migrate
from eventstore._model import codec
from tests.migrations.released import FIXTURES, Logins, released_database
from tests.promises import sample
from tests.support import releases

_EVENTS_PER_STREAM = 100
_STREAMS_PER_FILL = 1_000
_WRITERS = 4

# Streams with true hashes, each from one commit. This is many times quicker than commit_v1.
_FILL = """
    WITH added AS (
        INSERT INTO eventstore.events (
            tenant, stream, version, recorded_at, commit_id, salt, kind, section, hash, body
        )
        SELECT 'acme', name, version, now(), id, id, 'add', 'history', hash, body
        FROM (
            SELECT 'chat/' || to_char(n, 'FM0000000') AS name, md5(n::text)::uuid AS id,
                   '{"role":"user","content":"' || repeat(md5(n::text), 3) || '"}' AS body
            FROM generate_series(%(first)s::integer, %(last)s) AS n OFFSET 0
        ) AS stream, LATERAL (
            WITH RECURSIVE chain (version, hash) AS (
                SELECT 0::bigint, NULL::bytea
                UNION ALL
                SELECT version + 1, eventstore.event_hash(
                    hash, name, version + 1, now(), id, NULL, NULL, NULL, 'add', 'history', NULL,
                    eventstore.event_digest(id, NULL, NULL, body)
                ) FROM chain WHERE version < %(length)s
            )
            SELECT * FROM chain WHERE version > 0
        ) AS events
        RETURNING stream, version, hash, commit_id
    ), heads AS (
        INSERT INTO eventstore.streams
        SELECT 'acme', stream, version, hash, now() FROM added WHERE version = %(length)s
    )
    INSERT INTO eventstore.commits (tenant, id, recorded_at, streams, versions, sizes)
    SELECT 'acme', commit_id, now(), ARRAY[stream], ARRAY[version], ARRAY[version]
    FROM added WHERE version = %(length)s
"""
# Finished keyed turns with two calls each, all of which the migration searches for unfinished work.
_KEYED_WORK = """
    WITH work AS (
        SELECT md5(n::text)::uuid AS id, 'key-' || n AS key, 'chat/' || n / 50 AS stream,
               sha256(n::text::bytea) AS seal
        FROM generate_series(1, %s) AS n
    ), calls AS (
        INSERT INTO eventstore.calls
        SELECT 'busy', id, number, now(), id, stream, key, 'model', 'result',
               sha256(seal || int4send(number)), seal, NULL, repeat(id::text, 5)
        FROM work, generate_series(0, 1) AS number
    ), turns AS (
        INSERT INTO eventstore.turns (
            tenant, id, part, stream, opened_at, recorded_at, outcome, mode, key, facts, seal
        )
        SELECT 'busy', id, part, stream, now(), now(), ('{saved,committed}'::text[])[part + 1],
               'queue', key, '{}', seal
        FROM work, generate_series(0, 1) AS part
    )
    INSERT INTO eventstore.commits (tenant, id, recorded_at, turn_id, key, streams, versions, sizes)
    SELECT 'busy', id, now(), id, key, '{}', '{}', '{}' FROM work
"""
_HEADS = """
    SELECT name, version || ':' || encode(head, 'hex') FROM eventstore.streams WHERE tenant = 'acme'
"""
# What a turn of 0.1.0 sends: it takes its lease and reads, and then commits and gives it up.
_OPEN = """
    SELECT FROM eventstore.open_v1(
        'writers', '{}', NULL, %(id)s, NULL, NULL, %(stream)s, '9 s', false
    )
"""
_COMMIT = """
    SELECT FROM eventstore.commit_v1(
        'writers', gen_random_uuid(), false, NULL, NULL, NULL, NULL,
        ARRAY[(%(stream)s, NULL, NULL, false, 1)::eventstore.claim_v1], NULL,
        ARRAY[('add', 'history', NULL, '1', NULL, NULL)::eventstore.change_v1],
        (%(id)s, 0, %(stream)s, 'committed', 'queue', NULL, now(), '{"reads":{},"steps":0}', NULL,
         NULL, NULL, ARRAY[%(stream)s], NULL)::eventstore.turn_v1,
        30000
    )
"""


def _fill(url: str, streams: int) -> dict[str, str]:
    def some(first: int) -> None:
        last = min(first + _STREAMS_PER_FILL, streams) - 1
        with psycopg.connect(url, options="-c synchronous_commit=off -c jit=off") as connection:
            connection.execute(_FILL, {"first": first, "last": last, "length": _EVENTS_PER_STREAM})

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(some, range(0, streams, _STREAMS_PER_FILL)))
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("ANALYZE")
        connection.execute("CHECKPOINT")
        return dict(connection.execute(_HEADS).fetchall())


def _write_until_upgraded(url: str, stream: str, writing: threading.Barrier) -> tuple[int, float]:
    """How many turns committed, and the longest that one took, the one that failed included."""
    longest = 0.0
    with psycopg.connect(url, autocommit=True) as connection:
        for committed in itertools.count():
            if committed == 10:
                writing.wait(60)
            values, start = {"id": uuid.uuid4(), "stream": stream}, time.perf_counter()
            try:
                connection.execute(_OPEN, values)
                connection.execute(_COMMIT, values)
            except (psycopg.ProgrammingError, psycopg.InternalError):  # Its functions are gone.
                break
            finally:
                longest = max(longest, time.perf_counter() - start)
    return committed, longest


def _check_the_log(logins: Logins, release: str, heads: dict[str, str]) -> None:
    with Store(logins.app) as app, Store(logins.auditor, tenant="acme") as auditor:
        expected = (FIXTURES[release] / "expected.json").read_bytes()
        check(codec.dump(sample.observe(app)) == expected, "other reads or replays than before")
        report = auditor.verify(heads=heads)
        check(report.ok and report.heads == heads, "another log")
        check(report.events == len(heads) * _EVENTS_PER_STREAM, "a short log")
        check(len(auditor.tail("chat/0000000", 40)) == 40, "a short tail")


def _timed_migration(url: str) -> float:
    start = time.perf_counter()
    migrate(url)
    return time.perf_counter() - start


def _report(bench: Bench, release: str, streams: int, longest: float, remark: str) -> None:
    events = streams * _EVENTS_PER_STREAM
    work = f"Longest wait of a writer during the upgrade from {release}, {events:,} events"
    bench.report(work, f"{longest:.2f} s ({remark})", "the limit", "5 s", longest / 5, at_most=1)


def from_0_1(bench: Bench) -> None:
    streams = bench.scaled(50_000)
    bench.sql("CREATE DATABASE upgrade")
    url = make_conninfo(bench.url, dbname="upgrade")
    with released_database(url, "0.1.0", audited_tenant="acme") as logins:
        heads = _fill(url, streams)
        writing = threading.Barrier(_WRITERS + 1)
        with ThreadPoolExecutor(_WRITERS) as pool:
            writers = [
                pool.submit(_write_until_upgraded, logins.app, str(n), writing)
                for n in range(_WRITERS)
            ]
            writing.wait(60)
            took = _timed_migration(url)
            committed, longest = zip(*(writer.result() for writer in writers), strict=True)
        with Store(logins.app, tenant="writers") as app:
            written = app.verify()
            check(written.ok and written.events == sum(committed), "a writer's turn is lost")
        _check_the_log(logins, "0.1.0", heads)
    bench.sql("DROP DATABASE upgrade")
    _report(bench, "0.1.0", streams, max(longest), f"the migration took {took:.2f} s")


def from_0_2(bench: Bench) -> None:
    """Real replicas of 0.2.0 work before, during and after it."""
    streams = bench.scaled(50_000)
    bench.sql("CREATE DATABASE upgrade")
    url = make_conninfo(bench.url, dbname="upgrade")
    with released_database(url, "0.2.0", audited_tenant="acme") as logins, ExitStack() as stack:
        with psycopg.connect(url) as connection:
            connection.execute(_KEYED_WORK, (streams * 10,))
        heads = _fill(url, streams)
        tree = releases.unpack("0.2.0", stack.enter_context(TemporaryDirectory()))
        script = releases.ROOT / "benchmarks/upgrade_worker.py"
        replicas = [
            stack.enter_context(releases.start(tree, script, logins.app, f"replica{n}"))
            for n in range(_WRITERS)
        ]
        check(all(each.stdout.readline() == "busy\n" for each in replicas), "a replica died")
        took = _timed_migration(url)
        time.sleep(5)  # They go on, on the new schema.
        did = [json.loads(each.communicate()[0]) for each in replicas]

        failures = [failure for each in did for failure in each["failures"]]
        check(not failures, f"{len(failures)} calls failed: {set(failures)}")
        check(all(Path(each["library"]).is_relative_to(tree) for each in did), "another version")
        jobs = sum(each["jobs"] for each in did)
        check(sum(each["effects"] for each in did) == jobs, "an effect was repeated or skipped")
        with Store(logins.app, tenant="writers") as app:
            check(app.snapshot("sold")["sold"].counter("pairs") == jobs, "a save is lost")
            check(app.verify().ok and not app.unfinished(), "work is left")
        _check_the_log(logins, "0.2.0", heads)
    bench.sql("DROP DATABASE upgrade")
    calls = sum(each["calls"] for each in did)
    remark = f"the migration took {took:.1f} s; none of {calls:,} calls failed"
    _report(bench, "0.2.0", streams, max(each["longest"] for each in did), remark)
