"""The HTML report: streams and their turns, step by step, in one file that needs no network."""

import os
from collections.abc import Iterable, Sequence
from datetime import datetime

from eventstore._model.names import Prefix
from eventstore._report.document import Scene, Score, document
from eventstore._report.loading import load
from eventstore._report.log import Stretch
from eventstore._report.page import render, write_atomically
from eventstore._runtime.effects import run
from eventstore._store import Store

__all__ = ["Scene", "Score", "write_report"]


def write_report(
    store: Store,
    streams: Iterable[str | Prefix],
    path: str | os.PathLike[str],
    *,
    title: str | None = None,
    scenes: Sequence[Scene] = (),
    since: datetime | None = None,
    until: datetime | None = None,
    last: int | None = None,
) -> None:
    """Replace the file at `path`, whole or not at all. A missing stream is `NotFound`.

    `since` and `until` take only a stretch of time, and `last` only so many of its last turns.
    """
    log = run(load(store._scope, streams, Stretch(since=since, until=until, last=last)))
    write_atomically(path, render(document(log, title, scenes)))
