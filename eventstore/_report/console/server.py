"""The console on a port of its own, behind a random token and a check of `Host`."""

import secrets
import socket
from collections.abc import Iterable
from ipaddress import ip_address
from urllib.parse import urlsplit

import uvicorn
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.routing import Mount, Router
from starlette.types import Receive, Scope, Send

from eventstore._model.errors import InvalidInput
from eventstore._report.console.application import app
from eventstore._store import Store

_LAST_PORT = 65_535


class ConsoleServer:
    """It listens as soon as it is made, so `url` can be opened before `serve` is called.

    The token leads the path. A cookie would also go to every other port of the same host.
    """

    def __init__(
        self, store: Store, host: str = "127.0.0.1", port: int = 0, names: Iterable[str] = ()
    ) -> None:
        """`names` are the host names, besides `host` and localhost, by which it may be reached."""
        if port > _LAST_PORT:  # The resolver would wrap it around.
            raise InvalidInput(f"a port is at most {_LAST_PORT}, not {port}")
        self._token = secrets.token_hex(16)
        self._routes = Router([Mount(f"/{self._token}", app(store))])
        self._names = {name.lower() for name in ("localhost", host, *names)}
        try:
            family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
            self._socket = socket.create_server(address, family=family)
        except (OSError, UnicodeError) as error:
            raise InvalidInput(f"cannot listen on {host!r}, port {port}: {error}") from None
        # Otherwise each response waits 40 ms for the acknowledgement of its headers.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        bound, port, *_ = self._socket.getsockname()
        self.is_local = ip_address(bound).is_loopback
        shown = "localhost" if ip_address(bound).is_unspecified else host
        self.url = f"http://{f'[{shown}]' if ':' in shown else shown}:{port}/{self._token}/"
        # The access log would hold the token, and what people searched for.
        config = uvicorn.Config(self, log_config=None, access_log=False, lifespan="off", ws="none")
        self._server = uvicorn.Server(config)

    def serve(self) -> None:
        """Answer requests until Ctrl-C, or until another thread calls `stop`."""
        with self._socket:
            self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        token = scope["path"].removeprefix("/").partition("/")[0]
        if not self._is_own(Headers(scope=scope).get("host", "")):
            refusal = "The console does not answer under this host name. See --allow-host."
            await PlainTextResponse(refusal, 400)(scope, receive, send)
        elif not secrets.compare_digest(token.encode(), self._token.encode()):
            refusal = "Open the address that the console printed. Its token changes at each start."
            await PlainTextResponse(refusal, 403)(scope, receive, send)
        else:
            await self._routes(scope, receive, send)

    def _is_own(self, host: str) -> bool:
        """Another site could point its own name at this address, and then read what it serves."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or ip_address(name).is_loopback or not self.is_local
        except ValueError:
            return False
