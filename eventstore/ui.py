"""The console as an ASGI application, to mount behind your own login. It needs the extra `ui`.

`app(store)` only reads, and shows only the store's tenant. It has no login of its own.
"""

from eventstore._report.console.application import app

__all__ = ["app"]
