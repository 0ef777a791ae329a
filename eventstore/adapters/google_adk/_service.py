"""`EventStoreSessionService`: each event and its state delta are one checked commit."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from fnmatch import fnmatchcase
from typing import Any, Literal, Self
from weakref import WeakValueDictionary

from google.adk.errors.already_exists_error import AlreadyExistsError
from google.adk.errors.session_not_found_error import SessionNotFoundError
from google.adk.events import Event
from google.adk.platform.time import get_time
from google.adk.platform.uuid import new_uuid
from google.adk.runners import Runner
from google.adk.sessions import BaseSessionService, Session
from google.adk.sessions import State as AdkState
from google.adk.sessions.base_session_service import GetSessionConfig, ListSessionsResponse

from eventstore import (
    Add,
    AsyncStore,
    AsyncTurn,
    Clear,
    Conflict,
    InvalidInput,
    Snapshot,
    Store,
    Unset,
)
from eventstore.adapters._stores import Backend, async_store, erase_if_written
from eventstore.adapters.google_adk import _layout as layout
from eventstore.adapters.google_adk._copying import CopyIn, CopyOut
from eventstore.adapters.google_adk._layout import HEADER, Streams
from eventstore.adapters.google_adk._marker import Marker, stale_error
from eventstore.adapters.google_adk._recording import recording

Hold = Literal["session", "user", "app"]

# ADK finds a service by its URI's scheme, which is therefore whatever its user registered.
_SCHEME = re.compile(r"^(?!sqlite|mysql|mariadb)[a-z][a-z0-9.-]*(?=(\+\w+)?://)", re.IGNORECASE)


class EventStoreSessionService(BaseSessionService):
    """An ADK session service that keeps each session, user state and app state in a stream.

    An append raises `StaleSessionError` if, since the session object was loaded, another writer
    has added to the session, or has changed a `user:` or `app:` key that the event also sets.
    `turn` makes runs wait for each other instead.
    """

    def __init__(
        self,
        store: Store | AsyncStore | None = None,
        *,
        uri: str | None = None,
        db_url: str | None = None,
        last_write_wins: Iterable[str] = (),
        erase_on_delete: bool = False,
        agents_dir: str | None = None,
    ) -> None:
        """Use `store`, or open one on `uri`, which `db_url` is another name for.

        A store that the service opens is migrated at first use. A `uri` with nothing after its
        scheme reads `EVENTSTORE_URL`. `last_write_wins` has the shared keys, or patterns such as
        `user:last_*`, that are set without a check. With `erase_on_delete`, `delete_session`
        destroys the session's content. `agents_dir` is passed by ADK's servers, and not used.
        """
        if [store, uri, db_url].count(None) != 2:
            raise InvalidInput("give the service one of a Store, an AsyncStore, uri= and db_url=")
        keys = [last_write_wins] if isinstance(last_write_wins, str) else [*last_write_wins]
        if not all(isinstance(key, str) for key in keys):
            raise InvalidInput("last_write_wins takes keys of the state, such as 'user:last_reply'")
        opens = store is None
        self._store = _open(uri or db_url) if opens else async_store(store)
        self._backend = Backend(self._store, owned=opens, migrates=opens)
        self._last_write_wins = keys
        self._erase_on_delete = erase_on_delete
        self._appending: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Close the store, if the service opened it. One that you passed stays open."""
        await self._backend.close()

    async def prepare_tables(self) -> None:
        """Migrate the store's schema now."""
        await self._store.migrate()

    async def copy_from(
        self, source: BaseSessionService, *, app_name: str, user_id: str | None = None
    ) -> int:
        """Copy an app's sessions and state from another service. Returns the events written.

        A repeat catches up, and deletes the copies of sessions that the source has deleted. What
        both sides have changed is left as it is, and named in an `InvalidInput` at the end.
        """
        await self._backend.prepare()
        return await CopyIn(self._store, self, source, app_name).run(user_id)

    async def copy_to(
        self, target: BaseSessionService, *, app_name: str, user_id: str | None = None
    ) -> int:
        """`copy_from` in the other direction. No run may use the app in `target` meanwhile."""
        await self._backend.prepare()
        return await CopyOut(self._store, self, target, app_name).run(user_id)

    def stream(self, *, app_name: str, user_id: str, session_id: str) -> str:
        """The name of a session's stream, for `store.turns` and `store.erase`."""
        return layout.streams_of(app_name, user_id, session_id).session

    @asynccontextmanager
    async def turn(
        self,
        runner: Runner,
        *,
        user_id: str,
        session_id: str,
        hold: Hold = "user",
        key: str | None = None,
        actor: str | None = None,
        wait_timeout: float = 120,
        max_duration: float = 900,
    ) -> AsyncIterator[AsyncTurn]:
        """A queued turn to put around a run of `runner`. It records the model calls for replay.

        It waits for the session, and for the shared state up to `hold`: by default one user's
        runs go one at a time. The other options are those of `Store.turn`.
        """
        streams = layout.streams_of(runner.app_name, user_id, session_id)
        if not session_id.strip():  # ADK would make up an id, of another stream than the turn's.
            raise InvalidInput("a turn needs its session's id, and session_id is blank")
        shared = {"session": [], "user": [streams.user], "app": [streams.user, streams.app]}
        if hold not in shared:
            raise InvalidInput(f"hold must be 'session', 'user' or 'app', not {hold!r}")
        await self._backend.prepare()
        # ADK expects each event to be stored at once, so events are commits of their own. The
        # turn names what the model may have seen, so that erasing it erases the requests.
        async with self._store.turn(
            streams.session,
            stale_ok=streams,
            queue_on=shared[hold],
            window=0,
            key=key,
            actor=actor,
            wait_timeout=wait_timeout,
            max_duration=max_duration,
        ) as turn:
            with recording(runner, turn):
                yield turn

    async def create_session(
        self,
        *,
        app_name: str,
        user_id: str,
        state: dict[str, Any] | None = None,
        session_id: str | None = None,
    ) -> Session:
        """Store a new session. `user:` and `app:` keys of `state` overwrite what is there."""
        if session_id is None or (isinstance(session_id, str) and not session_id.strip()):
            session_id = new_uuid()
        streams = layout.streams_of(app_name, user_id, session_id)
        session_id, now = session_id.strip(), get_time()
        delta = layout.json_state(state or {})
        writes = layout.state_writes(streams, delta)
        writes[streams.session].append(layout.header(user_id, session_id, now))
        await self._backend.prepare()
        while True:
            snapshot = await self._store.snapshot(*streams, window=0)
            if snapshot[streams.session].value(HEADER) is not None:
                raise AlreadyExistsError(f"Session with id {session_id} already exists.")
            marker = Marker.at(snapshot, streams)
            with suppress(Conflict):
                expect = {name: marker.versions[name] for name in writes}
                marker.versions |= (await self._store.commit(writes, expect=expect)).versions
                break
        session = Session(
            id=session_id,
            app_name=app_name,
            user_id=user_id,
            state=layout.state_of(snapshot.values()) | delta,
            last_update_time=now,
        )
        marker.attach(session)
        return session

    async def get_session(
        self,
        *,
        app_name: str,
        user_id: str,
        session_id: str,
        config: GetSessionConfig | None = None,
    ) -> Session | None:
        """The session with its state and events, all from one instant; None if there is none."""
        streams = layout.streams_of(app_name, user_id, session_id)
        config = config or GetSessionConfig()
        count, since = config.num_recent_events, config.after_timestamp
        window = count if since is None else None
        await self._backend.prepare()
        # The last event tells the time of the update.
        snapshot = await self._store.snapshot(*streams, window=1 if window == 0 else window)
        own = snapshot[streams.session]
        if own.value(HEADER) is None:
            return None
        stored = own.messages() if window is None else [each.content for each in own.tail(window)]
        if since is not None:
            stored = [event for event in stored if event["timestamp"] >= since]
            stored = stored[::-1][:count][::-1]
        session = _session(app_name, snapshot, streams.session)
        session.events = [Event.model_validate(event) for event in stored]
        return session

    async def list_sessions(
        self, *, app_name: str, user_id: str | None = None
    ) -> ListSessionsResponse:
        """The sessions of a user or of the whole app, without events, the oldest update first."""
        await self._backend.prepare()
        if user_id is None:
            snapshot = await self._store.snapshot(layout.app_prefix(app_name), window=1)
        else:
            shared = layout.app_stream(app_name), layout.user_stream(app_name, user_id)
            own = layout.sessions_prefix(app_name, user_id)
            snapshot = await self._store.snapshot(*shared, own, window=1)
        sessions = [
            _session(app_name, snapshot, name) for name in snapshot if snapshot[name].value(HEADER)
        ]
        sessions.sort(key=lambda session: (session.last_update_time, session.user_id, session.id))
        return ListSessionsResponse(sessions=sessions)

    async def delete_session(self, *, app_name: str, user_id: str, session_id: str) -> None:
        """Delete a session. Without `erase_on_delete`, the log keeps its events."""
        stream = layout.streams_of(app_name, user_id, session_id).session
        await self._backend.prepare()
        if self._erase_on_delete:
            return await erase_if_written(self._store, stream)
        while names := (own := (await self._store.snapshot(stream, window=0))[stream]).values:
            with suppress(Conflict):
                unset = map(Unset, names)
                await self._store.append(stream, Clear(), *unset, expected_version=own.version)
                return

    async def get_user_state(self, *, app_name: str, user_id: str) -> dict[str, Any]:
        """A user's state, with keys that lack the `user:` prefix."""
        await self._backend.prepare()
        snapshot = await self._store.snapshot(layout.user_stream(app_name, user_id))
        state = layout.state_of(snapshot.values())
        return {key.removeprefix(AdkState.USER_PREFIX): value for key, value in state.items()}

    async def append_event(self, session: Session, event: Event) -> Event:
        """Store an event and its state delta, then apply them to `session`."""
        await self.append_events(session, [event])
        return event

    async def append_events(self, session: Session, events: list[Event]) -> list[Event]:
        """Store all of the events or none, then apply them to `session`."""
        if whole := [event for event in events if not event.partial]:
            for event in whole:
                self._apply_temp_state(session, event)
                self._trim_temp_delta_state(event)
            # Tasks that share a session object share its marker, and must not refuse each other.
            async with self._appending.setdefault(id(session), asyncio.Lock()):
                await self._commit(session, whole)
                for event in whole:
                    await super().append_event(session, event)
                session.last_update_time = whole[-1].timestamp
        return list(events)

    async def _commit(self, session: Session, events: list[Event]) -> None:
        streams = layout.streams_of(session.app_name, session.user_id, session.id)
        stored = [layout.event_json(event) for event in events]
        # Not from `stored`, where a pydantic model has lost its fields that are None.
        delta = layout.json_state({k: v for e in events for k, v in e.actions.state_delta.items()})
        writes = layout.state_writes(streams, delta)
        writes[streams.session] += map(Add, stored)
        checked = [key for key in delta if not self._is_unchecked(key)]
        await self._backend.prepare()
        marker = Marker.of(session, streams) or await self._infer_marker(session, streams, delta)
        while True:
            marker.refuse_missed(checked)
            expect = {name: marker.versions[name] for name in writes}
            try:
                marker.versions |= (await self._store.commit(writes, expect=expect)).versions
                return marker.attach(session)
            except Conflict as conflict:
                if conflict.stream == streams.session:
                    await self._require_session(session, streams)
                    raise stale_error("another writer has changed it") from conflict
                await marker.catch_up(self._store, conflict.stream)

    def _is_unchecked(self, key: str) -> bool:
        return any(key == each or fnmatchcase(key, each) for each in self._last_write_wins)

    async def _infer_marker(
        self, session: Session, streams: Streams, delta: dict[str, Any]
    ) -> Marker:
        snapshot = await self._require_session(session, streams)
        current = _session(session.app_name, snapshot, streams.session)
        last_ids = [fragment.content["id"] for fragment in snapshot[streams.session].tail(1)]
        if session.last_update_time != current.last_update_time and last_ids != [
            event.id for event in session.events[-1:]
        ]:
            raise stale_error("another writer has changed it")
        return Marker.inferred(session, delta, snapshot, streams)

    async def _require_session(self, session: Session, streams: Streams) -> Snapshot:
        snapshot = await self._store.snapshot(*streams, window=1)
        if snapshot[streams.session].value(HEADER) is None:
            raise SessionNotFoundError(f"Session {session.id} not found.")
        return snapshot


def _open(uri: object) -> AsyncStore:
    if not isinstance(uri, str):
        raise InvalidInput("uri must be a str, such as 'postgresql://user@host/database'")
    url = _SCHEME.sub("postgresql", uri)
    return AsyncStore(None if url.endswith("://") else url)


def _session(app_name: str, snapshot: Snapshot, stream: str) -> Session:
    """The session that `stream` holds, without its events."""
    header, last = snapshot[stream].value(HEADER), snapshot[stream].tail(1)
    streams = layout.streams_of(app_name, header["user_id"], header["id"])
    session = Session(
        id=header["id"],
        app_name=app_name,
        user_id=header["user_id"],
        state=layout.state_of(snapshot[name] for name in streams),
        last_update_time=last[0].content["timestamp"] if last else header["created_at"],
    )
    Marker.at(snapshot, streams).attach(session)
    return session
