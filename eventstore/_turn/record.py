"""The facts of a turn's record."""

from typing import Any

from eventstore._model import codec
from eventstore._model.errors import Conflict


def facts(reads: dict[str, int], steps: int, error: BaseException | None = None) -> bytes:
    """What outlives erasure. Of an error that is only the class: its message may quote content."""
    known: dict[str, Any] = {"reads": reads, "steps": steps}
    if error is not None:
        known["error"] = type(error).__name__
    if isinstance(error, Conflict):
        members = ("stream", "expected", "actual", "actor", "turn_id")
        known["conflict"] = {name: getattr(error, name) for name in members}
    return codec.dump_simple(known)
