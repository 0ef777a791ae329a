"""One client process: several threads or tasks on one store.

It works until a line arrives on its input, and closes its store when that input ends. SIGUSR1
cancels what an async client has in flight.
"""

import asyncio
import json
import logging
import os
import signal
import sys
import threading
import time
from contextlib import AsyncExitStack, suppress
from functools import partial
from pathlib import Path

import psutil

from eventstore import AsyncStore, Store
from tests.chaos import jobs
from tests.chaos.guards import remove_from_library
from tests.chaos.history import Anomaly, Journal
from tests.chaos.witness import Witness
from tests.chaos.workload import STORE_OPTIONS, Workload
from tests.support.either import blocking, entered
from tests.support.stores import engine_for
from tests.support.waiting import once_available

WORKERS = 4  # More than it has connections.
BACK_OFF = 0.05


class Client:
    def __init__(self, name, seed, folder, bookmark, is_async, options, without):
        if without:
            remove_from_library(without)
        folder = Path(folder)
        self.name = name
        self.note = Journal(folder / f"{name}.journal").note
        self.store = (AsyncStore if is_async else Store)(**options, **STORE_OPTIONS)
        # The worker has a store of its own, since closing that is what stops a blocking one.
        self._worker_store = type(self.store)(**options, **STORE_OPTIONS)
        self._serve = partial(jobs.serve, Witness(self._worker_store, self.note, f"{name}.w"), seed)
        self._drain = partial(
            jobs.serve, Witness(self.store, self.note, f"{name}.d"), seed, wait=False
        )
        url = options["url_or_engine"]
        self.engine = (
            None if is_async else engine_for(url, False, connect_args={"connect_timeout": 2})
        )
        self.stopping = False
        self._progress = (folder / "progress").open("ab", buffering=0)
        self.workloads = [
            Workload(
                Witness(self.store, self.note, f"{name}.{n}"),
                f"{seed}/{name}/{n}",
                Path(bookmark),
                self.engine,
                lambda: os.fstat(self._progress.fileno()).st_size,
            )
            for n in range(WORKERS)
        ]

    def count(self, got_verdict):
        """Returns how long to pause."""
        if got_verdict:
            self._progress.write(b".")
        return 0 if got_verdict else BACK_OFF

    def run_threads(self):
        def work(workload):
            while not self.stopping:
                time.sleep(self.count(blocking(workload.step())))

        threads = [threading.Thread(target=work, args=[each]) for each in self.workloads]
        worker = threading.Thread(target=self._serve)
        for thread in *threads, worker:
            thread.start()
        self.tell_and_wait("working")
        for thread in threads:
            thread.join()
        self._worker_store.close()
        worker.join()
        blocking(once_available(self._drain))
        blocking(once_available(self.use_every_connection))
        self.tell_and_wait("quiet")
        self.store.close()
        self.engine.dispose()

    async def run_tasks(self):
        in_flight = set()

        async def work(workload):
            while not self.stopping:
                in_flight.add(step := asyncio.create_task(workload.step()))
                await asyncio.wait([step])
                in_flight.discard(step)
                await asyncio.sleep(self.count(not step.cancelled() and step.result()))

        async def serve():
            while not workers.done():
                in_flight.add(worker := asyncio.create_task(self._serve()))
                await asyncio.wait([worker, workers], return_when=asyncio.FIRST_COMPLETED)
                in_flight.discard(worker)
                worker.cancel()
                with suppress(asyncio.CancelledError):
                    await worker

        loop = asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGUSR1, lambda: [step.cancel() for step in in_flight])
        workers = asyncio.gather(*map(work, self.workloads))
        await asyncio.gather(serve(), asyncio.to_thread(self.tell_and_wait, "working"), workers)
        await self._worker_store.close()
        await once_available(self._drain)
        await once_available(self.use_every_connection)
        await asyncio.to_thread(self.tell_and_wait, "quiet")
        self.expect_none("tasks", asyncio.all_tasks() - {asyncio.current_task()})
        await self.store.close()

    def tell_and_wait(self, state):
        print(state, flush=True)
        sys.stdin.readline()
        self.stopping = True

    async def use_every_connection(self):
        """A turn in lock mode keeps a connection, so this fails if the pool has lost one."""
        spare = self.store.for_tenant(f"{self.store.tenant}-{self.name}")
        async with AsyncExitStack() as turns:
            for number in range(STORE_OPTIONS["pool_size"]):
                await turns.enter_async_context(entered(spare.turn(str(number), mode="lock")))

    def expect_none(self, what, left):
        if left:
            self.note(Anomaly("leak", f"client {self.name} was left with {what}: {left}"))


def main(settings):
    logging.disable()  # Of lost connections and failed handlers, which are all intended.
    client = Client(**settings)
    if settings["is_async"]:
        asyncio.run(client.run_tasks())
    else:
        client.run_threads()
    others = set(threading.enumerate()) - {threading.current_thread()}
    for thread in others:
        thread.join(10)
    client.expect_none("threads", [thread for thread in others if thread.is_alive()])
    client.expect_none("connections", psutil.Process().net_connections("tcp"))


if __name__ == "__main__":
    main(json.loads(sys.stdin.readline()))
