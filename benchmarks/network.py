"""A loopback proxy that delays traffic as the network to a managed database does."""

import multiprocessing
import queue
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from sqlalchemy import make_url

DELAY_SECONDS = 0.001  # Each way.


class Network(NamedTuple):
    """`url` leads through the proxy."""

    url: str
    counter: Any

    def round_trips(self, work: Callable[[], object]) -> int:
        """How often, during `work`, a client spoke after the server had."""
        before = self.counter.value
        work()
        return self.counter.value - before


@contextmanager
def delayed(url: str) -> Iterator[Network]:
    """The proxy has a process of its own, so that it does not compete for the client's GIL."""
    server, context = make_url(url), multiprocessing.get_context("fork")
    counter = context.Value("q")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        target = server.host, server.port
        proxy = context.Process(target=_serve, args=(listener, target, counter), daemon=True)
        proxy.start()
        try:
            address = server.set(host="127.0.0.1", port=listener.getsockname()[1])
            yield Network(address.render_as_string(hide_password=False), counter)
        finally:
            proxy.kill()
            proxy.join()


def _serve(listener: socket.socket, target: tuple[str, int], counter: Any) -> None:
    while True:
        client, server = listener.accept()[0], socket.create_connection(target)
        answered = threading.Event()
        answered.set()

        def count(answered: threading.Event = answered) -> None:
            if answered.is_set():
                answered.clear()
                with counter.get_lock():
                    counter.value += 1

        for source, sink, heard in ((client, server, count), (server, client, answered.set)):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            line: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()
            threading.Thread(target=_receive, args=(source, line, heard), daemon=True).start()
            threading.Thread(target=_deliver, args=(line, sink), daemon=True).start()


def _receive(source: socket.socket, line: Any, heard: Callable[[], None]) -> None:
    with suppress(OSError):
        while data := source.recv(2**20):
            heard()
            line.put((time.monotonic() + DELAY_SECONDS, data))
    line.put(None)


def _deliver(line: Any, sink: socket.socket) -> None:
    with suppress(OSError):
        for due, data in iter(line.get, None):
            time.sleep(max(0, due - time.monotonic()))
            sink.sendall(data)
        sink.shutdown(socket.SHUT_RDWR)
