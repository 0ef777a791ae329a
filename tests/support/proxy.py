"""A TCP proxy in front of PostgreSQL that fails in the ways networks do."""

import socket
import threading
from contextlib import suppress
from urllib.parse import quote, urlencode

from psycopg.conninfo import conninfo_to_dict

_READY_FOR_QUERY = b"Z\0\0\0\5"


class Trap:
    """Waits for the next request that holds `marker`. `then` is called as it springs."""

    def __init__(self, marker, delays, then):
        self.marker, self.delays, self.then = marker, delays, then
        self.sprung = threading.Event()
        self.released = threading.Event()
        self.answered = threading.Event()

    def spring(self):
        if self.then:
            self.then()
        self.sprung.set()

    def deliver(self):
        """Hand a delayed request to the server at last, and wait until it has been run."""
        self.released.set()
        assert self.answered.wait(60), "the server never answered the delayed request"


class Proxy:
    """Listens on a loopback port; `url` leads through it to the server at `target`."""

    def __init__(self, target):
        self.target = target  # May be changed, as a load balancer's is after a failover.
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._lock = threading.Lock()
        self._flowing = threading.Event()
        self._flowing.set()
        self._refusing = False
        self._armed = []
        self._traps = []
        self._pairs = set()
        self._forgotten = set()
        self.most_connections = 0

        options = {"sslmode": "disable", "gssencmode": "disable"} | conninfo_to_dict(target)
        options.pop("hostaddr", None)
        options.pop("host", None)
        options.pop("port", None)
        database = quote(options.pop("dbname", ""))
        port = self._listener.getsockname()[1]
        self.url = f"postgresql://127.0.0.1:{port}/{database}?{urlencode(options, quote_via=quote)}"
        _in_background(self._accept)

    def __enter__(self):
        return self

    def __exit__(self, *exc_info):
        self.refuse()
        self._flowing.set()
        for trap in self._traps:
            trap.released.set()
        _hang_up(self._listener)
        self._listener.close()

    @property
    def connections(self):
        return len(self._pairs)

    def lose_reply(self, marker, then=None):
        """Let the server finish the request, then cut the connection instead of answering."""
        return self._arm(Trap(marker, False, then))

    def delay_request(self, marker, then=None):
        """Cut the client off, and keep its request back until `deliver()`."""
        return self._arm(Trap(marker, True, then))

    def disarm(self):
        with self._lock:
            self._armed.clear()

    def silence(self):
        """Pass nothing on and close nothing. What was sent meanwhile arrives after `heal`."""
        self._flowing.clear()

    def forget(self):
        """Drop all that the present connections send from now on; new ones work."""
        self._forgotten.update(client for client, _ in list(self._pairs))

    def refuse(self):
        """Cut all connections, and each new one."""
        self._refusing = True
        for client, _ in list(self._pairs):
            _hang_up(client)

    def heal(self):
        self._refusing = False
        self._flowing.set()

    def _arm(self, trap):
        with self._lock:
            self._armed.append(trap)
            self._traps.append(trap)
        return trap

    def _trap_for(self, request):
        with self._lock:
            for trap in self._armed:
                if trap.marker in request:
                    self._armed.remove(trap)
                    return trap
        return None

    def _accept(self):
        with suppress(OSError):
            while True:
                _in_background(self._serve, self._listener.accept()[0])

    def _connect(self):
        options = conninfo_to_dict(self.target)
        host, port = options.get("host") or "127.0.0.1", int(options.get("port") or 5432)
        if host.startswith("/"):
            server = socket.socket(socket.AF_UNIX)
            server.connect(f"{host}/.s.PGSQL.{port}")
        else:
            server = socket.create_connection((host, port))
            server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return server

    def _serve(self, client):
        with suppress(OSError), client, self._connect() as server:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._pairs.add((client, server))
            self.most_connections = max(self.most_connections, self.connections)
            caught = []
            replies = _in_background(self._pass_replies, server, client, caught)
            try:
                if not self._refusing:
                    self._pass_requests(client, server, caught)
            finally:
                _hang_up(server)
                _hang_up(client)
                replies.join()
                self._pairs.discard((client, server))

    def _pass_requests(self, client, server, caught):
        while request := client.recv(2**16):
            self._flowing.wait()
            if client in self._forgotten:
                continue
            if trap := self._trap_for(request):
                caught.append(trap)
                if trap.delays:
                    trap.spring()
                    _hang_up(client)
                    trap.released.wait()
                server.sendall(request)
                trap.answered.wait()
                return
            server.sendall(request)
        self._flowing.wait()  # A silent network does not pass on a goodbye either.

    def _pass_replies(self, server, client, caught):
        with suppress(OSError):
            while reply := server.recv(2**16):
                self._flowing.wait()
                if not caught:
                    client.sendall(reply)
                elif reply[-6:-1] == _READY_FOR_QUERY:
                    if not caught[0].delays:
                        caught[0].spring()
                    break
        self._flowing.wait()
        _hang_up(client)
        for trap in caught:
            trap.answered.set()


def _in_background(function, *arguments):
    thread = threading.Thread(target=function, args=arguments, name="proxy", daemon=True)
    thread.start()
    return thread


def _hang_up(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
