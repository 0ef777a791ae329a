"""What a `Session` object has seen of its streams, by which a stale write is told."""

from collections.abc import Collection
from contextlib import suppress
from typing import Self

from google.adk.errors import StaleSessionError
from google.adk.sessions import Session
from pydantic import BaseModel, ValidationError

from eventstore import AsyncStore, Destroyed, Erased, Erasure, NotFound, Put, Snapshot, Unset
from eventstore.adapters.google_adk._layout import Streams, canonical, state_of, value_name


class Marker(BaseModel):
    """The versions that a session object is checked against, and the values that it has missed.

    It travels in the attribute that ADK keeps for this purpose, which ADK's copies of a session
    and its `BufferedSessionService` carry along.
    """

    versions: dict[str, int]
    missed: set[str] = set()

    @classmethod
    def of(cls, session: Session, streams: Streams) -> Self | None:
        """None for a session that was built by hand, parsed from JSON, or loaded elsewhere."""
        with suppress(ValidationError):
            marker = cls.model_validate_json(getattr(session, "_storage_update_marker", None) or "")
            return marker if streams.session in marker.versions else None
        return None

    @classmethod
    def at(cls, snapshot: Snapshot, streams: Streams) -> Self:
        return cls(versions={name: snapshot[name].version for name in streams})

    @classmethod
    def inferred(
        cls, session: Session, delta: dict[str, object], snapshot: Snapshot, streams: Streams
    ) -> Self:
        """For a session without a marker: it has missed each shared value that it does not hold.

        A tool changes `session.state` before its event is appended, so a value that the delta
        also has does not show that the session read it.
        """
        marker = cls.at(snapshot, streams)
        for key, stored in state_of([snapshot[streams.app], snapshot[streams.user]]).items():
            if (key, stored) not in session.state.items() or (key, stored) in delta.items():
                marker.missed.add(value_name(key))
        return marker

    def attach(self, session: Session) -> None:
        session._storage_update_marker = self.model_dump_json()  # noqa: SLF001

    def refuse_missed(self, keys: Collection[str]) -> None:
        if self.missed and (stale := [key for key in keys if value_name(key) in self.missed]):
            raise stale_error(f"its state under {', '.join(map(repr, stale))} was changed")

    async def catch_up(self, store: AsyncStore, stream: str) -> None:
        """Note which values of a shared stream others have changed, and move past them."""
        seen = self.versions[stream]
        written: dict[str, str | None] = {}
        async for event in store.read(stream, after=seen):
            if isinstance(event.change, Erasure | Destroyed):
                raise stale_error(f"stream {stream!r} was erased")
            if event.version != self.versions[stream] + 1:
                raise stale_error(f"changes to stream {stream!r} were pruned")
            if isinstance(event.change, Put):
                written[event.change.name] = canonical(event.change.value)
            elif isinstance(event.change, Unset):
                written[event.change.name] = None
            self.versions[stream] = event.version
        if self.versions[stream] == seen:  # It is shorter than it was, as after `erase_tenant`.
            raise stale_error(f"stream {stream!r} was erased")
        before: dict[str, str] = {}
        with suppress(Erased, NotFound):  # If the past was pruned, every write counts as a change.
            values = (await store.excerpt(stream, values=written, at=seen)).values
            before = {name: canonical(value) for name, value in values.items()}
        self.missed |= {name for name, value in written.items() if value != before.get(name)}


def stale_error(cause: str) -> StaleSessionError:
    # ADK's own message begins with these words, and programs match on them.
    return StaleSessionError(
        f"The session has been modified in storage since it was loaded: {cause}. "
        "Nothing was written. Load it again, or queue its runs with `service.turn`."
    )
