"""Copies an app's sessions and shared state between the log and any other session service.

Sessions go one at a time. The other service is reached only through `BaseSessionService`.
"""

import asyncio
from abc import ABC, abstractmethod
from contextlib import suppress
from hashlib import sha256
from typing import Any, ClassVar

from google.adk.events import Event
from google.adk.platform.time import set_time_provider
from google.adk.sessions import BaseSessionService, Session
from google.adk.sessions.base_session_service import GetSessionConfig

from eventstore import Add, AsyncStore, Change, Clear, Conflict, InvalidInput, Put, Unset
from eventstore.adapters._copies import COPIES, Action, batches, choose
from eventstore.adapters.google_adk import _layout as layout
from eventstore.adapters.google_adk._layout import COPIED, HEADER, RESTORE, Streams

_NAMED_IN_AN_ERROR = 10
_NO_EVENTS = GetSessionConfig(num_recent_events=0)


class _Copy(ABC):
    """One call of `copy_from` or `copy_to`."""

    inward: ClassVar[bool]

    def __init__(
        self, store: AsyncStore, ours: BaseSessionService, other: BaseSessionService, app_name: str
    ) -> None:
        if not isinstance(other, BaseSessionService):
            raise InvalidInput(f"expected an ADK session service, not a {type(other).__name__}")
        self.store, self.other, self.app_name = store, other, app_name
        self.source, self.destination = (other, ours) if self.inward else (ours, other)
        self._marks = COPIES + layout.app_stream(app_name)
        self._refused: dict[str, None] = {}

    async def run(self, user_id: str | None) -> int:
        """Copy the sessions of one user or of all, and return how many events were written."""
        written = 0
        for user, session_ids in (await self.sessions_by_user(user_id)).items():
            await self.copy_shared_state(user, session_ids)
            for session_id in session_ids:
                written += await self._copy_session(user, session_id)
        if refused := [*self._refused]:
            more = len(refused) - _NAMED_IN_AN_ERROR
            raise InvalidInput(
                "the destination has changes of its own, which a copy would bury, in "
                + ", ".join(refused[:_NAMED_IN_AN_ERROR])
                + (f" and {more} more" if more > 0 else "")
                + "; those were left as they are, and all else was copied"
            )
        return written

    async def sessions_by_user(self, user_id: str | None) -> dict[str, list[str]]:
        """The ids of the sessions that either side has."""
        found: dict[str, dict[str, str]] = {} if user_id is None else {user_id: {}}
        prefix = (
            layout.app_prefix(self.app_name)
            if user_id is None
            else layout.sessions_prefix(self.app_name, user_id)
        )
        async for each in self.store.streams(prefix, values=[HEADER]):
            if header := each.values.get(HEADER):
                found.setdefault(header["user_id"], {})[each.name] = header["id"]
            elif (user := layout.user_of(self.app_name, each.name)) is not None:
                found.setdefault(user, {})
        listing = await self.other.list_sessions(app_name=self.app_name, user_id=user_id)
        for session in listing.sessions:
            found.setdefault(session.user_id, {})[_streams(session).session] = session.id
        return {user: [*ids.values()] for user, ids in found.items()}

    async def _copy_session(self, user_id: str, session_id: str) -> int:
        place: dict[str, Any] = {
            "app_name": self.app_name,
            "user_id": user_id,
            "session_id": session_id,
        }
        stream = layout.streams_of(**place).session
        mark = await self.store.get(self._marks, stream, {})
        version = (await self.store.excerpt(stream)).version
        source = await self.source.get_session(**place)
        copy = await self.destination.get_session(**place)
        action = choose(
            _contents(source),
            _contents(copy),
            extends=frozenset.issuperset,
            was_copied=lambda contents: _digest(sorted(contents)) == mark.get("digest"),
            inward=self.inward,
            last_was_inward=mark.get("inward", False),
        )
        # Without events to tell them apart, two sessions of one id differ only in their state.
        if source and copy and not copy.events and action in (Action.EQUAL, Action.APPEND):
            action = action if _own_state(source) == _own_state(copy) else Action.REPLACE
        if action is Action.REFUSE:
            self._refused[f"session {session_id!r} of user {user_id!r}"] = None
        if action in (Action.REFUSE, Action.LEAVE):
            return 0
        written = 0
        if action is Action.REPLACE:
            await self.destination.delete_session(**place)
            copy = None
        if source is not None and action is not Action.EQUAL:
            held = _contents(copy)
            events = [event for event in source.events if event.id not in held]
            await self.write(source, copy, events, version)
            written = len(events)
        new = {"digest": _digest(sorted(_contents(source))), "inward": self.inward}
        if new["digest"] != mark.get("digest") or (self.inward and new != mark):
            await self.store.append(self._marks, Put(stream, new) if source else Unset(stream))
        return written

    def merge(
        self, user_id: str, source: dict[str, Any], copy: dict[str, Any], copied: dict[str, str]
    ) -> tuple[dict[str, Any], dict[str, str]]:
        """The shared values to set at the destination, and the digests that both sides then share.

        A value is set unless the destination has changed it since the last copy.
        """
        values, copied = {}, copied.copy()
        for key, value in source.items():
            digest, held = _digest(value), _digest(copy[key]) if key in copy else None
            if held in (None, digest, copied.get(key)):
                copied[key] = digest
                if held != digest:
                    values[key] = value
            elif digest != copied.get(key):
                owner = f" of user {user_id!r}" if key.startswith("user:") else ""
                self._refused[f"the key {key!r}{owner}"] = None
        return values, copied

    @abstractmethod
    async def copy_shared_state(self, user_id: str, session_ids: list[str]) -> None:
        """Copy the user's state, and the app's."""

    @abstractmethod
    async def write(
        self, source: Session, copy: Session | None, events: list[Event], version: int
    ) -> None:
        """Add events to the copy, or make it. `version` is what the log's side was read at."""


class CopyIn(_Copy):
    """Writes the log directly, so the events' old deltas never touch the state."""

    inward = True

    async def copy_shared_state(self, user_id: str, session_ids: list[str]) -> None:
        state = await self._shared_state(user_id, session_ids)
        streams = layout.streams_of(self.app_name, user_id, "")
        for stream in streams.app, streams.user:
            while True:
                own = (await self.store.snapshot(stream))[stream]
                before = own.value(COPIED, {})
                values, copied = self.merge(
                    user_id, _held_by(stream, streams, state), layout.state_of([own]), before
                )
                with suppress(Conflict):
                    if values or copied != before:
                        changes = [*_puts(values), Put(COPIED, copied)]
                        await self.store.append(stream, *changes, expected_version=own.version)
                    break

    async def _shared_state(self, user_id: str, session_ids: list[str]) -> dict[str, Any]:
        """ADK gives the app's state only as a part of a session's."""
        for session_id in session_ids:
            if session := await self.other.get_session(
                app_name=self.app_name, user_id=user_id, session_id=session_id, config=_NO_EVENTS
            ):
                return layout.json_state(session.state)
        with suppress(NotImplementedError):
            state = await self.other.get_user_state(app_name=self.app_name, user_id=user_id)
            return layout.json_state({f"user:{key}": value for key, value in state.items()})
        return {}

    async def write(
        self, source: Session, copy: Session | None, events: list[Event], version: int
    ) -> None:
        stream = _streams(source).session
        own = (await self.store.snapshot(stream, window=0))[stream]
        before = {key: _digest(value) for key, value in layout.state_of([own]).items()}
        last = _puts({k: v for k, v in _own_state(source).items() if _digest(v) != before.get(k)})
        stored = map(layout.event_json, events)
        commits: list[list[Change]] = [[*map(Add, b)] for b in batches(stored, self.store.limits)]
        commits = commits or [[]]
        if copy is None:  # It appears with its last commit, so no run meets a part of it.
            if own.value(HEADER) is None:
                version = own.version
            if version:
                commits[0].insert(0, Clear())
            last.append(layout.header(source.user_id, source.id, source.last_update_time))
        commits[-1] += last
        for changes in commits:
            version = (await self.store.append(stream, *changes, expected_version=version)).version


class CopyOut(_Copy):
    """Appends each event to the other service, and then undoes what old deltas did to shared state.

    ADK has no call that only sets shared state, so a session is created with it and deleted.
    """

    inward = False

    async def run(self, user_id: str | None) -> int:
        async for each in self.store.streams(layout.users_prefix(self.app_name), values=[RESTORE]):
            if RESTORE in each.values:  # A copy was cut off there.
                await self._restore(**each.values[RESTORE])
        return await super().run(user_id)

    async def copy_shared_state(self, user_id: str, session_ids: list[str]) -> None:
        streams = layout.streams_of(self.app_name, user_id, "")
        snapshot = await self.store.snapshot(streams.app, streams.user)
        if not layout.state_of(snapshot.values()):
            return
        theirs = await self._set_shared_state(user_id, {})
        for stream, own in snapshot.items():
            before = own.value(COPIED, {})
            values, copied = self.merge(user_id, layout.state_of([own]), theirs, before)
            if values:
                await self._set_shared_state(user_id, values)
            if copied != before:
                await self.store.append(stream, Put(COPIED, copied))

    async def write(
        self, source: Session, copy: Session | None, events: list[Event], version: int
    ) -> None:
        streams = _streams(source)
        copy = copy or await asyncio.create_task(self._create(source))
        keys = {key for event in events for key in event.actions.state_delta} & copy.state.keys()
        shared = {key: copy.state[key] for key in keys if streams.holding(key) != streams.session}
        restore: dict[str, Any] = {"user_id": source.user_id, "state": layout.json_state(shared)}
        if shared:
            await self.store.append(streams.user, Put(RESTORE, restore))
        try:
            await self.other.append_events(copy, events)
        finally:
            if shared:
                await self._restore(**restore)

    async def _create(self, source: Session) -> Session:
        """Needs a task of its own, whose clock it sets back."""
        created_at = source.events[0].timestamp if source.events else source.last_update_time
        set_time_provider(lambda: created_at)
        return await self.other.create_session(
            app_name=self.app_name,
            user_id=source.user_id,
            session_id=source.id,
            state=_own_state(source),
        )

    async def _restore(self, user_id: str, state: dict[str, Any]) -> None:
        await self._set_shared_state(user_id, state)
        await self.store.append(layout.user_stream(self.app_name, user_id), Unset(RESTORE))

    async def _set_shared_state(self, user_id: str, values: dict[str, Any]) -> dict[str, Any]:
        """Returns all the state that the user's sessions then share."""
        owner = {"app_name": self.app_name, "user_id": user_id}
        session = await self.other.create_session(**owner, state=values)
        await self.other.delete_session(**owner, session_id=session.id)
        return layout.json_state(session.state)


def _streams(session: Session) -> Streams:
    return layout.streams_of(session.app_name, session.user_id, session.id)


def _contents(session: Session | None) -> frozenset[str]:
    """The ids of a session's events, and "" for its existence. Services differ in their order."""
    return frozenset(["", *(event.id for event in session.events)] if session else ())


def _held_by(stream: str, streams: Streams, state: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in state.items() if streams.holding(key) == stream}


def _own_state(session: Session) -> dict[str, Any]:
    streams = _streams(session)
    return layout.json_state(_held_by(streams.session, streams, session.state))


def _puts(state: dict[str, Any]) -> list[Change]:
    return [Put(layout.value_name(key), value) for key, value in state.items()]


def _digest(value: object) -> str:
    return sha256(layout.canonical(value).encode()).hexdigest()
