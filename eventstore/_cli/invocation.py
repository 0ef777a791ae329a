"""What a command works with."""

import os
from argparse import Namespace
from enum import IntEnum

from eventstore._cli.console import Console
from eventstore._log.listing import Turns
from eventstore._model.errors import NotFound
from eventstore._store import Store


class Status(IntEnum):
    OK = 0
    PROBLEMS = 1
    BAD_INPUT = 2
    NOT_FOUND = 3
    DATABASE = 4
    INTERRUPTED = 130  # These two are what a shell reports for SIGINT and SIGPIPE.
    BROKEN_PIPE = 141


class Invocation:
    def __init__(self, arguments: Namespace, console: Console) -> None:
        self.arguments = arguments
        self.console = console
        self._store: Store | None = None

    @property
    def store(self) -> Store:
        """Opened at first use, so that a mistake in the arguments starts no server."""
        if self._store is None:
            arguments = self.arguments
            names = {"tenant": arguments.tenant, "schema": arguments.schema}
            if arguments.url is not None:
                self._store = Store(arguments.url, **names)
            elif arguments.data is None and os.environ.get("EVENTSTORE_URL"):
                self._store = Store(**names)
            else:
                self._store = Store.embedded(arguments.data, **names)
        return self._store

    def version_of(self, stream: str) -> int:
        """To the library an unwritten stream is empty. Typed by hand, it is a misspelling."""
        first = next(self.store.streams(self.store._scope.stream_name(stream)), None)
        if first is not None and first.name == stream:
            return first.version
        if next(Turns(self.store._scope, stream).each(), None):  # Its turns have all failed.
            return 0
        hint = f"; did you mean {first.name!r}?" if first else ""
        raise NotFound(f"tenant {self.store.tenant!r} has no stream {stream!r}{hint}")

    def close(self) -> None:
        if self._store is not None:
            self._store.close()
