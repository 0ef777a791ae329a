"""Waiting for a condition that has no event to wait on."""

import time

from eventstore import OutcomeUnknown, Unavailable
from tests.support.either import done


def eventually(condition, seconds=60):
    """Poll until `condition()` gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"{condition} did not hold within {seconds} s"
        time.sleep(0.005)
    return result


async def once_available(call, seconds=60):
    """Repeat a call that is safe to repeat: a busy machine can overrun a short `timeout`."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return await done(call())
        except (Unavailable, OutcomeUnknown):
            if time.monotonic() > deadline:
                raise


def is_waited_for(sql, backend):
    """Whether a session waits for a lock of this backend; under Citus, on any node."""
    if sql("SELECT 1 FROM pg_extension WHERE extname = 'citus'"):
        global_pid = "citus_calculate_gpid(citus_coordinator_nodeid(), %s)"
        return bool(
            sql(f"SELECT 1 FROM citus_lock_waits WHERE blocking_gpid = {global_pid}", backend)
        )
    blocked = "SELECT 1 FROM pg_locks WHERE NOT granted AND %s = ANY (pg_blocking_pids(pid))"
    return bool(sql(blocked, backend))
