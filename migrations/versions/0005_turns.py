"""Conflicts by use, recorded calls, the queue of waiters and interrupts."""

from eventstore._postgres.migrate import Target

revision = "0005"
down_revision = "0004"

_FUNCTIONS = """
    call_digest call_seal create_leases is_waiting must_wait poll_interval queue_for_lease
    release_v2 interrupt_v1 check_lease check_reservations renew_v2 heartbeat_v1 poll_queues_v1
    poll_streams_v1 poll_feed_v1 check_uses check_claim check_reads_v1 link_turn record_turn
    abandon_v2 record_call_v1 earlier_calls_v1 unfinished_v1 commit_v2 open_v2 erased_namesake
    check_history
"""
_REPLACED = """
    lock_prefixes queue_for_lease renew_v1 release_v1 open_v1 record_turn abandon_v1
    check_reservations commit_v1
"""
_LEASES_AND_TURNS = """
    DELETE FROM eventstore.leases;
    ALTER TABLE eventstore.leases
        DROP first_ticket, DROP last_ticket, DROP generation, DROP interruptible, DROP interrupted,
        DROP interrupt_id, DROP key,
        ADD waiters uuid[] NOT NULL, ADD waiters_until timestamptz[] NOT NULL;
    CREATE TYPE eventstore.turn_v1 AS (
        id uuid, part integer, stream text, outcome text, mode text, key text,
        opened_at timestamptz, facts text, body text, text_digests bytea[], text_bodies text[],
        releases text[], defers_to text[]
    )
"""


def upgrade(target: Target) -> None:
    target.run_files(revision)


def downgrade(target: Target) -> None:
    target.drop("FUNCTION", _FUNCTIONS)
    target.drop("TYPE", "use_v1 lease_v1 turn_v2 call_v1 open_row_v2")
    target.drop("TABLE", "waiters pollers calls")
    target.execute(_LEASES_AND_TURNS)
    target.restore_functions("0001", _REPLACED)
    target.restore_functions("0002", "record_erasure")
