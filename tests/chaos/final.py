"""What the database holds once the clients have stopped."""

import io
from heapq import merge
from math import inf

import psycopg

from tests.chaos import history
from tests.chaos.attempt import BUDGETED
from tests.chaos.convert import entries_of, stored, window_of
from tests.chaos.witness import Witness, mirror_of
from tests.support.either import blocking

WINDOWS_COMPARED = 200
STREAMS_AN_IMPORT = 20


def note_the_end(store, records):
    """Add the final log, feed, subscriptions, turn records and replays to a history."""
    witness, events = Witness(store, records.note, "end"), {}
    for event, _ in records[history.Archived]:
        events[event[:2]] = event._replace(is_pruned=True)
    for stream in [listed.name for listed in store.streams()]:
        events.update({(stream, event.version): stored(event) for event in store.read(stream)})
    for place in sorted(events):
        records.note(events[place])
    for stream in {event.stream for event, _ in records[history.Archived]}:
        blocking(witness.snapshot(stream))  # What was pruned must not have counted.
    for stream in {opened.stream for opened in records[history.Opened]}:
        for turn in store.turns(stream):
            records.note(history.Recorded(turn.id, turn.outcome))
    archived = {(position, *event[:2]) for event, position in records[history.Archived]}
    feed = entries_of(store.follow(wait=False))
    # The feed also loses an erasure once all that it erased has been pruned.
    lost = ((entry, events[entry[1:]]) for entry in archived.difference(feed))
    gone = {entry for entry, event in lost if event.is_pruned or event.change.kind == "erase"}
    records.note(history.Feed(list(merge(feed, sorted(gone)))))
    for each in store.subscriptions():
        records.note(history.Subscribed(each.name, each.prefix, each.position))
    blocking(witness.unfinished())
    runs = {run.key: run for run in blocking(witness.list_runs())}
    for run in runs.values():
        if run.key.startswith(history.JOB):
            records.note(history.Served(run.key, run.status, run.started_at, run.ended_at))
    for key in {each.key for each in records[history.Trying]} - runs.keys():
        blocking(witness.get_run(key))
    for assembled in records[history.Assembled]:
        blocking(witness.replay(assembled.turn_id, assembled.step))
    if mirrored := sorted({stream for (stream,) in records[history.Mirrored]}):
        _update_mirror(store, mirrored)
        # As the manual says, it cannot account for an erasure of a stream that was left out.
        _verify(mirror_of(store), records, but=("destroyed_turn", "destroyed_call"))
    note_what_remains(store, records)
    with_holes = {e.stream for e in events.values() if e.is_pruned or e.change.kind == "destroyed"}
    _assemble_without_windows(store, records, with_holes)


def _update_mirror(store, streams):
    for start in range(0, len(streams), STREAMS_AN_IMPORT):
        store.export(file := io.BytesIO(), *streams[start : start + STREAMS_AN_IMPORT])
        file.seek(0)
        mirror_of(store).import_(file)


def _verify(store, records, but=()):
    for problem in store.verify().problems:
        if problem.kind not in but:
            records.note(history.Anomaly("failed verification", f"{store.tenant}: {problem}"))


def note_what_remains(store, records):
    """What no erasure of a stream or a tenant may have left."""
    _verify(store, records)
    with psycopg.connect(store.url) as connection:
        search_for_texts(connection, store, records)
        wiped = list({wiping.tenant for wiping in records[history.Wiping]})
        for table, column in ("turns", "id"), ("calls", "turn_id"):
            ids = f'SELECT {column}::text FROM "{store.schema}".{table} WHERE tenant = ANY (%s)'
            found = frozenset(id for (id,) in connection.execute(ids, [wiped]))
            records.note(history.Remains(table, found))
        for table in ("snapshots", "outlines"):
            orphans = f"""SELECT tenant, stream FROM "{store.schema}".{table} AS t
                          WHERE starts_with(tenant, %s) AND NOT EXISTS (
                              SELECT FROM "{store.schema}".events AS e
                              WHERE (e.tenant, e.stream, e.version, e.hash)
                                  = (t.tenant, t.stream, t.version, t.head))"""
            for orphan in connection.execute(orphans, [store.tenant]):
                records.note(history.Anomaly("survived erasure", f"{table} still holds {orphan}"))


def search_for_texts(connection, store, records, time=inf):
    """In every table that has a tenant, whatever it is for, and in all the run's tenants."""
    tables = """SELECT relname FROM pg_attribute JOIN pg_class ON oid = attrelid
                WHERE relnamespace = %s::regnamespace AND relkind = 'r' AND attname = 'tenant'"""
    schema, names = f'"{store.schema}"', {"ours": store.tenant, "mirror": mirror_of(store).tenant}
    for (table,) in connection.execute(tables, [schema]).fetchall():
        search = rf"""SELECT tenant = %(mirror)s, string_agg(found[1], ' ')
                      FROM {schema}.{table} AS t, regexp_matches(t::text, '~[\w.]+', 'g') AS found
                      WHERE starts_with(tenant, %(ours)s) GROUP BY 1"""
        for in_mirror, texts in connection.execute(search, names):
            records.note(history.Remains(table, frozenset(texts.split()), in_mirror, time))


def _assemble_without_windows(store, records, with_holes):
    """A sample of the windowed contexts again, each from a whole copy of its stream at the time."""
    windows = [w for w in records[history.Windowed] if w.version and w.stream not in with_holes]
    for number, window in enumerate(windows[:: 1 + len(windows) // WINDOWS_COMPARED]):
        store.fork(window.stream, f"whole/{number}", at=window.version)
        with store.turn(f"whole/{number}", assembler=BUDGETED) as turn:
            records.note(window_of(window.stream, window.version, turn.assemble()))
