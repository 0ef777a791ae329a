"""What assembly asks of the records of a stream's earlier turns."""

from collections.abc import Collection
from typing import Any, Protocol
from uuid import UUID

from eventstore._runtime.effects import Op


class EarlierTurns(Protocol):
    """Reads what the turns of one stream have committed or saved, and no erasure has destroyed."""

    def notes(self, version: int) -> Op[list[dict[str, Any]]]:
        """The notes that turns have left since the event at `version`, oldest first."""

    def last_recorded(
        self, streams: Collection[str]
    ) -> Op[tuple[UUID | None, list[dict[str, Any]]]]:
        """The id and bodies of a recent turn that recorded a request, and touched no more."""

    def texts(self, digests: Collection[bytes]) -> Op[dict[bytes, bytes]]:
        """Those of the texts that are stored."""
