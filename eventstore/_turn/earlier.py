"""What earlier attempts at the same work have left: their calls, and what they saved."""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from eventstore._model import codec
from eventstore._postgres.once import EarlierRow

CallId = tuple[str, int]  # A turn's id, and the number of its call.


class EarlierAttempts:
    """The rows of `earlier_attempts_v1`, sorted out.

    `calls` has each fingerprint's result, or else its beginning. `versions` are the events of the
    turn's stream that the attempts saved.
    """

    def __init__(self, rows: Iterable[EarlierRow] = ()) -> None:
        self.calls: dict[bytes, EarlierRow] = {}
        self.sources: dict[str, Any] | None = None
        self.versions: list[range] = []
        self._saved: set[CallId] = set()
        self._saved_until: dict[str, datetime] = {}  # 0.2.0 did not say which calls a save covers.
        self._counted: set[CallId] = set()
        for row in rows:
            if row.kind == "call":
                self._take_call(row)
            elif row.kind == "versions":
                bounds = re.findall(r"\[(\d+),(\d+)\)", row.body or "")
                self.versions = [range(int(start), int(stop)) for start, stop in bounds]
            else:
                self._take_facts(row)

    def _take_call(self, row: EarlierRow) -> None:
        if row.stage == "returned" or row.fingerprint not in self.calls:
            self.calls[row.fingerprint] = row
        if row.body.startswith('{"sources"'):
            self.sources = codec.decode(row.body.encode())["sources"]

    def _take_facts(self, row: EarlierRow) -> None:
        facts, turn = codec.decode(row.body.encode()), str(row.turn_id)
        for entry in facts.get("usage", ()):
            if "call" in entry:
                self._counted.add((entry.get("turn", turn), entry["call"]))
        if row.kind == "saved" and facts.get("incremental"):
            returned = (each for each in facts.get("calls", ()) if "number" in each)
            self._saved.update((each.get("turn", turn), each["number"]) for each in returned)
        elif row.kind == "saved":
            self._saved_until[turn] = row.recorded_at

    def is_saved(self, fingerprint: bytes) -> bool:
        """Whether an attempt got this call's result, and saved afterwards."""
        if (row := self.calls.get(fingerprint)) is None or row.stage != "returned":
            return False
        until = self._saved_until.get(turn := str(row.turn_id))
        return (turn, row.number) in self._saved or (until is not None and row.recorded_at <= until)

    def is_counted(self, call: CallId) -> bool:
        """Whether an attempt has recorded the usage of this call's reply."""
        return call in self._counted
