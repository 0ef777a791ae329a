"""A forked child inherits locks, sockets and jobs that belong to its parent's threads."""

import os
from typing import Protocol
from weakref import WeakSet


class ForkAware(Protocol):
    def after_fork(self) -> None: ...


_watched: WeakSet[ForkAware] = WeakSet()


def watch(resource: ForkAware) -> None:
    """Call `resource.after_fork()` in every child that is forked while it lives."""
    _watched.add(resource)


def _reset() -> None:
    for resource in list(_watched):
        resource.after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset)
