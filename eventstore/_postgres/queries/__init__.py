"""The SQLAlchemy Core queries, a module for each topic.

A turn needs none of them, so they and SQLAlchemy are imported on first use. An operation starts
with `yield from queries.load()`, which keeps that import off an event loop.
"""

import importlib
import pkgutil
from typing import Any

from eventstore._runtime.effects import Call, Op

_loaded = False


def load() -> Op[None]:
    """Import every module of this package, once."""
    global _loaded
    if not _loaded:
        yield Call(_import_all)
        _loaded = True


def _import_all() -> None:
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    return importlib.import_module(f"{__name__}.{name}")
