"""What a command works with."""

import os
from argparse import Namespace
from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum
from typing import TypeVar

from eventstore._audit.stats import active_streams
from eventstore._cli.console import Console
from eventstore._cli.table import Cell, Table
from eventstore._log.files import holders
from eventstore._log.listing import Turns
from eventstore._model.errors import NotFound
from eventstore._runtime.effects import run
from eventstore._store import Store

T = TypeVar("T")


class Status(IntEnum):
    """The exit status."""

    OK = 0
    PROBLEMS = 1
    BAD_INPUT = 2
    NOT_FOUND = 3
    DATABASE = 4
    INTERRUPTED = 130  # These two are what a shell reports for SIGINT and SIGPIPE.
    BROKEN_PIPE = 141


class Invocation:
    """One run of a command: its arguments, its console and its store."""

    def __init__(self, arguments: Namespace, console: Console) -> None:
        self.arguments = arguments
        self.console = console
        self._store: Store | None = None

    @property
    def store(self) -> Store:
        """The store, opened at first use so that a mistake in the arguments starts no server."""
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
        """The stream's version. Typed by hand, an unwritten stream is a misspelling."""
        first = next(self.store.streams(self.store._scope.stream_name(stream), limit=1), None)
        if first is not None and first.name == stream:
            return first.version
        if next(Turns(self.store._scope, stream).each(), None):  # Its turns have all failed.
            return 0
        if run(holders(self.store._scope, [stream])):  # It only owns files.
            return 0
        hint = f"; did you mean {first.name!r}?" if first else ""
        raise NotFound(f"tenant {self.store.tenant!r} has no stream {stream!r}{hint}")

    def chosen_streams(self) -> list[str]:
        """The streams that are named and those under `--prefix`. With neither, all."""
        names, prefix = list(self.arguments.streams), self.arguments.prefix
        if prefix is not None or not names:
            names += self.streams_under(prefix)
        return list(dict.fromkeys(names))

    def streams_under(self, prefix: str | None) -> list[str]:
        """The streams that have events or turns. A prefix that has none is a misspelling."""
        found = run(active_streams(self.store._scope, prefix))
        if prefix is not None and not found:
            raise NotFound(f"no stream's name starts with {prefix!r}")
        return found

    def result(self, data: object, sentence: str) -> None:
        """Print what the command did: `data` for scripts, or else `sentence`."""
        self.console.json(data) if self.arguments.json else self.console.line(sentence)

    def table(
        self,
        records: Iterable[T],
        headings: Sequence[str],
        cells: Callable[[T], Sequence[Cell]],
        as_json: Callable[[T], object] = lambda record: record,
        empty: str = "",
        sample: int = 200,
    ) -> None:
        """Print records as they come: as JSON Lines for scripts, or else as a table."""
        if self.arguments.json:
            for record in records:
                self.console.json(as_json(record))
        else:
            clip = not getattr(self.arguments, "full", True)
            Table(self.console, *headings, clip=clip).print(map(cells, records), empty, sample)

    def close(self) -> None:
        if self._store is not None:
            self._store.close()
