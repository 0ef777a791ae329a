"""A run, as users see it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

RunStatus = Literal["queued", "running", "stalled", "failed", "interrupted", "cancelled", "done"]

ENDED: frozenset[str] = frozenset({"failed", "interrupted", "cancelled", "done"})


@dataclass(frozen=True, slots=True)
class Run:
    """The work under one key. Each turn under the key, or each call of a handler, is an attempt.

    `input` is what was submitted, and `result` what `Store.run` or the handler returned. `error`
    and `error_message` are the class and the text of what the last failed attempt raised, and None
    once the run is done. Erasure turns `input`, `result` and `error_message` into None. `turn_id`
    is the latest attempt's.
    """

    key: str
    stream: str
    tenant: str
    actor: str | None
    input: Any
    status: RunStatus
    attempts: int
    error: str | None
    result: Any
    submitted_at: datetime
    started_at: datetime | None
    ended_at: datetime | None
    error_message: str | None = None
    turn_id: str | None = None
