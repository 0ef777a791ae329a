"""File locks. The kernel frees them when their holders die, so they never go stale."""

import fcntl
import os
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from eventstore._model.errors import Unavailable

PATIENCE_SECONDS = 120  # Long enough for crash recovery on a slow disk.

_open_descriptors: set[int] = set()
_no_fork = threading.RLock()


def _forget_inherited() -> None:
    """A forked child shares its parent's locks, and would keep them past the parent's death."""
    while _open_descriptors:
        os.close(_open_descriptors.pop())
    _no_fork.release()


os.register_at_fork(
    before=_no_fork.acquire, after_in_parent=_no_fork.release, after_in_child=_forget_inherited
)


def patiently(awaited: str) -> Iterator[None]:
    """Pace a polling loop, and fail it when it has gone on for too long."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        yield
        time.sleep(0.01)
    raise Unavailable(f"Waited {PATIENCE_SECONDS} s for {awaited}.")


class FileLock:
    """An open lock file. A program that inherits `descriptor` keeps the lock after `close`."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with _no_fork:
            self.descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
            _open_descriptors.add(self.descriptor)

    def try_acquire(self, *, shared: bool = False) -> bool:
        mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        try:
            fcntl.flock(self.descriptor, mode | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def acquire(self, *, shared: bool = False) -> None:
        for _ in patiently(f"the process that holds {str(self._path)!r}"):
            if self.try_acquire(shared=shared):
                return

    def close(self) -> None:
        with _no_fork:
            if self.descriptor in _open_descriptors:
                _open_descriptors.remove(self.descriptor)
                os.close(self.descriptor)
            self.descriptor = -1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()
