"""The console as an ASGI application, to mount behind your own login. It needs the extra `ui`.

app.mount("/admin/agents", RequireStaff(eventstore.ui.app(store)))
"""

from eventstore._report.console.application import app

__all__ = ["app"]
