"""What the database holds once the clients have stopped."""

import psycopg

from tests.chaos import history
from tests.chaos.witness import BUDGETED, Witness, entries_of, from_library, window_of
from tests.support.either import blocking

WINDOWS_COMPARED = 200


def note_the_end(store, records):
    """Add the final log, feed, subscriptions, turn records and replays to a history."""
    for stream in [listed.name for listed in store.streams()]:
        for event in store.read(stream):
            writer, change = event.turn_id or event.actor, from_library(event.change)
            records.note(history.Stored(stream, event.version, writer, event.commit_id, change))
    read = {stream for read in records[history.Read] for stream in read.views}
    for stream in read | {stream for (stream,) in records[history.Opened]}:
        for turn in store.turns(stream):
            records.note(history.Recorded(turn.id, turn.outcome))
    records.note(history.Feed(entries_of(store.follow(wait=False))))
    for each in store.subscriptions():
        records.note(history.Subscribed(each.name, each.prefix, each.position))
    witness = Witness(store, records.note, "end")
    for assembled in records[history.Assembled]:
        blocking(witness.replay(assembled.turn_id, assembled.step))
    for problem in store.verify().problems:
        records.note(history.Anomaly("failed verification", str(problem)))
    _search_for_private_texts(store, records)
    _assemble_without_windows(store, records)


def _search_for_private_texts(store, records):
    """In every table that has a tenant, whatever it is for."""
    tables = """SELECT attrelid::regclass::text FROM pg_attribute JOIN pg_class ON oid = attrelid
                WHERE relnamespace = %s::regnamespace AND relkind = 'r' AND attname = 'tenant'"""
    with psycopg.connect(store.url) as connection:
        for (table,) in connection.execute(tables, [f'"{store.schema}"']).fetchall():
            search = rf"""SELECT (regexp_matches(t::text, '~![\w.]+', 'g'))[1] FROM {table} AS t
                          WHERE starts_with(tenant, %s)"""
            found = frozenset(text for (text,) in connection.execute(search, [store.tenant]))
            records.note(history.Remains(table, found))


def _assemble_without_windows(store, records):
    """A sample of the windowed contexts again, each from a whole copy of its stream at the time."""
    windows = [window for window in records[history.Windowed] if window.version]
    for number, window in enumerate(windows[:: 1 + len(windows) // WINDOWS_COMPARED]):
        store.fork(window.stream, f"whole/{number}", at=window.version)
        with store.turn(f"whole/{number}", assembler=BUDGETED) as turn:
            records.note(window_of(window.stream, window.version, turn.assemble()))
