"""One whole run: a server, clients, faults, and the verdict."""

import tempfile
import time
import uuid
from collections import Counter
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psycopg

from eventstore import Store, migrate
from tests.chaos.checker import VERDICTS, check
from tests.chaos.final import note_the_end
from tests.chaos.guards import remove_from_schema
from tests.chaos.history import Called, History, Replayed, Stored
from tests.chaos.rig import CLIENT_FAULTS, PATIENCE, SERVER_FAULTS, Rig
from tests.support.servers import Cluster

# Processes are killed, but the machine stays up, so flushing to disk would prove nothing.
SERVER_SETTINGS = {"fsync": "off", "wal_keep_size": "256MB", "max_wal_size": "128MB"}


@dataclass
class Report:
    history: History
    faults: Counter
    anomalies: list

    @property
    def operations(self):
        """Those that got a verdict; what a fault cut short does not count."""
        return Counter(call.kind for call in self.history[Called] if call.ending in VERDICTS)

    def __str__(self):
        calls = self.history[Called]
        kinds = Counter(anomaly.kind for anomaly in self.anomalies)
        examples = {anomaly.kind: anomaly.detail for anomaly in reversed(self.anomalies)}
        return "\n".join(
            [
                f"Operations: {_tally(self.operations)}",
                f"Endings:    {_tally(Counter(call.ending for call in calls))}",
                f"Faults:     {_tally(self.faults)}",
                f"Checked:    {len(self.history[Stored]):,} events, "
                f"{len(self.history[Replayed]):,} replays; "
                f"the slowest operation took {max(call.seconds for call in calls):.1f} s",
                *(f"{kind.upper()} ({n:,}): {examples[kind][-1500:]}" for kind, n in kinds.items()),
                f"{self.operations.total():,} operations, {self.faults.total():,} faults, "
                f"{len(self.anomalies):,} anomalies",
            ]
        )


def _tally(counts):
    return ", ".join(f"{name} {count:,}" for name, count in counts.most_common()) or "none"


def run(*, seed, operations, faults, clients=4, url=None, schema=None, without=None, say=print):
    """Without a `url` it starts a server, and breaks that too. It writes to new tenants only."""
    tenant = f"chaos_{uuid.uuid4().hex[:12]}"
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="chaos-")))
        cluster = None if url else stack.enter_context(Cluster(SERVER_SETTINGS))
        url = url or cluster.url
        if schema is None:
            schema = stack.enter_context(throwaway_schema(url, drop=cluster is None))
            if without:
                remove_from_schema(url, schema, without)

        rig = Rig(stack, url, cluster, schema, tenant, folder, seed, clients, without)
        plan = rig.plan(faults, [*CLIENT_FAULTS, *(SERVER_FAULTS if cluster else ())])
        struck = Counter()
        for number, kind in enumerate(plan, 1):
            # However slow the faults are, some work is done between any two.
            _work_until(rig, max(operations * number // (faults + 1), rig.operations() + 20))
            if not any(rig.inject(kind) for _ in range(10)):
                raise RuntimeError(f"the fault {kind!r} found nothing to strike")
            struck[kind] += 1
            if number % 20 == 0:
                say(f"{rig.operations():,} operations and {number} faults so far")
        _work_until(rig, max(operations, rig.operations() + 20))

        history = History(rig.finish())
        say("Checking the history")
        for journal in folder.glob("*.journal"):
            history.load(journal)
        with Store(rig.url, schema=schema, tenant=tenant) as store:
            note_the_end(store, history)
    return Report(history, struck, check(history))


def _work_until(rig, operations):
    reached, since = 0, time.monotonic()
    while (now := rig.operations()) < operations:
        if now > reached:
            reached, since = now, time.monotonic()
        elif time.monotonic() - since > PATIENCE:
            raise RuntimeError("the clients have stopped making progress")
        time.sleep(0.02)


@contextmanager
def throwaway_schema(url, *, drop=True):
    migrate(url, schema=(schema := f"chaos_{uuid.uuid4().hex[:12]}"))
    try:
        yield schema
    finally:
        if drop:
            with psycopg.connect(url, autocommit=True) as connection:
                connection.execute(f"DROP SCHEMA {schema} CASCADE")
