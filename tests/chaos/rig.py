"""Client processes, each behind a proxy of its own, and the faults that can befall them."""

import itertools
import json
import random
import select
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psycopg
from psycopg.conninfo import make_conninfo

from tests.chaos.history import Anomaly
from tests.chaos.workload import STORE_OPTIONS
from tests.support.proxy import Proxy
from tests.support.replication import make_synchronous
from tests.support.servers import Cluster

CLIENT_FAULTS = {
    "terminated backends": 20,
    "lost reply": 20,
    "late request": 15,
    "cancellation": 20,
    "silent network": 6,
    "killed client": 7,
    "paused client": 7,
}
SERVER_FAULTS = {"server crash": 4, "failover": 1}
A_WRITE = b'"content":"~'  # Every message's text starts so.
PATIENCE = 120


class Seat:
    """The place of one client, which a new process takes when the old one is killed."""

    def __init__(self, rig, number, proxy):
        self.proxy = proxy
        self.is_async = number % 2 == 1
        self._names = (f"{chr(ord('a') + number)}{life}" for life in itertools.count())
        bookmark = rig.folder / f"{number}.bookmark"
        bookmark.touch()
        self._settings = {
            "seed": rig.seed,
            "folder": str(rig.folder),
            "bookmark": str(bookmark),
            "is_async": self.is_async,
            "without": rig.without,
            "options": {"url_or_engine": proxy.url, "schema": rig.schema, "tenant": rig.tenant},
        }
        self.start()

    def start(self):
        self.process = subprocess.Popen(
            [sys.executable, "-m", "tests.chaos.client"],
            cwd=Path(__file__).parents[2],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,  # It gets SIGSTOP, which can bring a SIGHUP on its group.
        )
        self.say(json.dumps(self._settings | {"name": next(self._names)}))

    def say(self, line):
        self.process.stdin.write(f"{line}\n".encode())

    def expect(self, state):
        ready, _, _ = select.select([self.process.stdout], [], [], PATIENCE)
        if not ready or self.process.stdout.readline().decode().strip() != state:
            raise RuntimeError(f"a client died or hung before it was {state}")

    def kill(self):
        self.process.kill()
        self.process.communicate()


class Rig:
    """`cluster` is None for a server that is not ours to stop. `stack` ends what is started."""

    def __init__(self, stack, url, cluster, schema, tenant, folder, seed, clients, without):
        self.url, self.schema, self.tenant = url, schema, tenant
        self.folder, self.seed, self.without = folder, seed, without
        self._stack, self._cluster = stack, cluster
        self._random = random.Random(seed)
        (folder / "progress").touch()
        self._seats = []
        for number in range(clients):
            proxy = stack.enter_context(Proxy(make_conninfo(url, application_name=tenant)))
            self._seats.append(seat := Seat(self, number, proxy))
            stack.callback(lambda seat=seat: seat.process.returncode is None and seat.kill())
        for seat in self._seats:
            seat.expect("working")

    def operations(self):
        """How many have got a verdict so far."""
        if any(seat.process.poll() is not None for seat in self._seats):
            raise RuntimeError("a client died")
        return (self.folder / "progress").stat().st_size

    def plan(self, count, kinds):
        """Each kind once, and the rest by weight."""
        weights = [(CLIENT_FAULTS | SERVER_FAULTS)[kind] for kind in kinds]
        plan = [*kinds, *self._random.choices(kinds, weights, k=count)][:count]
        self._random.shuffle(plan)
        return plan

    def inject(self, kind):
        """Returns whether the fault struck."""
        seats = [seat for seat in self._seats if seat.is_async or kind != "cancellation"]
        return getattr(self, f"_{kind.replace(' ', '_')}")(self._random.choice(seats))

    def finish(self):
        """Stop the clients, and return what they left behind in the database."""
        for seat in self._seats:
            seat.say("stop")
        for seat in self._seats:
            seat.expect("quiet")
        time.sleep(2 * STORE_OPTIONS["lease_ttl"])  # Only a lease that is renewed lasts so long.
        left = self._query(
            f"""SELECT 'a lease on ' || stream FROM "{self.schema}".leases
                WHERE tenant = %s AND holder IS NOT NULL AND expires_at > clock_timestamp()"""
        ) + self._query(
            """SELECT 'a transaction after ' || query FROM pg_stat_activity
               WHERE application_name = %s AND state LIKE 'idle in%%'"""
        )
        for seat in self._seats:
            seat.process.communicate(timeout=PATIENCE)
            if seat.process.returncode:
                raise RuntimeError("a client failed as it closed")
        return [Anomaly("leak", what) for (what,) in left]

    def _query(self, sql):
        with psycopg.connect(self.url, autocommit=True) as connection:
            return connection.execute(sql, [self.tenant]).fetchall()

    def _terminated_backends(self, seat):
        return self._query(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = %s"
        )

    def _lost_reply(self, seat):
        return self._spring(seat.proxy, seat.proxy.lose_reply)

    def _late_request(self, seat):
        return self._spring(seat.proxy, seat.proxy.delay_request)

    def _spring(self, proxy, arm):
        """Now and then the resends fail as well, so that the caller gets OutcomeUnknown."""
        outage = self._random.random() < 0.2
        trap = arm(A_WRITE, then=proxy.refuse if outage else None)
        sprung = trap.sprung.wait(10)
        proxy.disarm()
        time.sleep(STORE_OPTIONS["timeout"] if outage else self._random.uniform(0, 0.05))
        proxy.heal()
        trap.released.set()
        return sprung

    def _cancellation(self, seat):
        for _ in range(5):
            seat.process.send_signal(signal.SIGUSR1)
            time.sleep(self._random.uniform(0, 0.03))
        return True

    def _silent_network(self, seat):
        seat.proxy.silence()
        time.sleep(STORE_OPTIONS["timeout"] + 1.3)  # A reply is given one second more.
        seat.proxy.heal()
        return True

    def _killed_client(self, seat):
        seat.kill()
        seat.start()
        seat.expect("working")
        return True

    def _paused_client(self, seat):
        seat.process.send_signal(signal.SIGSTOP)
        time.sleep(2 * STORE_OPTIONS["lease_ttl"])
        seat.process.send_signal(signal.SIGCONT)
        return True

    def _server_crash(self, seat):
        self._cluster.stop("immediate")
        self._cluster.start()
        return True

    def _failover(self, seat):
        primary = self._cluster
        standby = self._stack.enter_context(Cluster(primary.settings, standby_of=primary))
        make_synchronous(primary)
        primary.stop("immediate")
        # Clients reach the standby while it is still read-only, as they may in real life.
        self._cluster, self.url = standby, standby.url
        for each in self._seats:
            each.proxy.target = make_conninfo(standby.url, application_name=self.tenant)
        standby.promote()
        shutil.rmtree(primary.data)
        return True
