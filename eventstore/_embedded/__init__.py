"""A private PostgreSQL that runs for as long as some process is attached to its data folder."""

import atexit
import os
import sys
import threading
from collections.abc import Callable
from typing import Self

from eventstore._model.errors import Unavailable

__all__ = ["EmbeddedServer"]


class EmbeddedServer:
    """One user's hold on the server of a data folder. It does not pass to forked children."""

    def __init__(self, url: str, leave: Callable[[], None]) -> None:
        self.url = url
        self._leave = leave
        self._pid = os.getpid()
        self._detached = threading.Lock()
        atexit.register(self.detach)

    @classmethod
    def attach(cls, path: str | os.PathLike[str] | None = None) -> Self:
        """Start the folder's server, or join it, and return once it accepts connections."""
        if sys.platform == "win32":
            raise Unavailable(
                "The embedded server does not run on Windows. Use WSL, or set EVENTSTORE_URL "
                "to a PostgreSQL server."
            )
        # Imported late because they need modules that Windows lacks.
        from eventstore._embedded.folder import Folder
        from eventstore._embedded.lifecycle import join

        return cls(*join(Folder.claim(path)))

    def detach(self) -> None:
        """Let go. The last user returns once the server has stopped. Repeats do nothing."""
        if os.getpid() == self._pid and self._detached.acquire(blocking=False):
            atexit.unregister(self.detach)
            self._leave()
