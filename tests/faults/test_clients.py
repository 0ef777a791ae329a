"""Clients that are killed or paused in the middle of a turn."""

import json
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest

from eventstore import Store, WaitTimeout
from tests.support.stores import history_of
from tests.support.waiting import eventually

HOLDER = """
import json, sys
from threading import Barrier, Thread
from eventstore import EventStoreError, Store

store = Store(**json.loads(sys.argv[1]), lease_ttl=0.3)
inside, endings = Barrier(3), {}

def hold(mode, max_duration):
    try:
        with store.turn(mode, mode=mode, key=mode, max_duration=max_duration) as turn:
            if mode == "queue":
                turn.add("saved")
                turn.save()
            turn.add("pending")
            inside.wait()
            inside.wait()
    except EventStoreError as error:
        endings[mode] = type(error).__name__

threads = [Thread(target=hold, args=a) for a in [("queue", 900), ("lock", float(sys.argv[2]))]]
for thread in threads:
    thread.start()
inside.wait()
print("inside", flush=True)
input()
inside.wait()
for thread in threads:
    thread.join()
print(json.dumps(endings))
"""


@contextmanager
def holder(options, lock_seconds):
    """A process inside two turns: in queue mode on "queue", and in lock mode on "lock"."""
    command = [sys.executable, "-c", HOLDER, json.dumps(options), str(lock_seconds)]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
    ) as process:
        try:
            assert process.stdout.readline() == b"inside\n"
            yield process
        finally:
            process.kill()


def test_a_killed_client_keeps_what_it_saved_and_frees_its_streams(options, store):
    with holder(options, 900) as process:
        with pytest.raises(WaitTimeout), store.turn("lock", mode="lock", wait_timeout=0.01):
            pass
        process.send_signal(signal.SIGKILL)
    for mode in ("queue", "lock"):
        with store.turn(mode, mode=mode, key=mode, wait_timeout=60) as turn:
            assert turn.resumed == (mode == "queue")
            turn.add("next")
    assert history_of(store, "queue") == ["saved", "next"]
    assert history_of(store, "lock") == ["next"]


@pytest.mark.slow
def test_a_client_paused_past_its_lease_overwrites_nothing(options, store):
    with holder(options, 0.3) as process:
        process.send_signal(signal.SIGSTOP)
        for mode in ("queue", "lock"):
            with store.turn(mode, mode=mode, wait_timeout=60) as turn:
                turn.add("next")
        process.send_signal(signal.SIGCONT)
        endings = json.loads(process.communicate(b"\n")[0])
    assert endings == {"queue": "Conflict", "lock": "Conflict"}
    assert history_of(store, "queue") == ["saved", "next"]
    assert history_of(store, "lock") == ["next"]


def test_renewal_survives_an_outage_and_leaves_no_thread(options, proxy, sql, leases):
    def expiry():
        return sql("SELECT expires_at FROM eventstore.leases WHERE tenant = %s", options["tenant"])

    before = set(threading.enumerate())
    with Store(**options | {"url_or_engine": proxy.url}, lease_ttl=0.15) as remote:
        with remote.turn("chat") as turn:
            trap = proxy.lose_reply(b"chat", then=proxy.refuse)
            assert trap.sprung.wait(60)
            eventually(lambda: leases() == [])
            lapsed = expiry()
            proxy.heal()
            eventually(lambda: expiry() > lapsed)
            turn.add("kept")
        assert history_of(remote) == ["kept"]
    eventually(lambda: set(threading.enumerate()) <= before)
    assert leases() == []
