"""Copies a session's items between the log and any other `Session`."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from agents.memory import Session

from eventstore import AsyncStore, Erased, InvalidInput, NotFound, Put
from eventstore.adapters._copies import COPIES, Action, batches, choose
from eventstore.adapters.openai_agents._history import PinnedHistory

# For each copied stream: its version, and its count of items, when both sides last held the same.
_MARKS = COPIES + "openai-agents"
_NO_LIMIT = 2**31 - 1


async def copy_items(
    store: AsyncStore,
    stream: str,
    session_on: Callable[[PinnedHistory], Session],
    other: Session,
    *,
    inward: bool,
) -> int:
    """Both sides are used through their `Session` methods, which a subclass may have a say in."""
    if not isinstance(other, Session):
        raise InvalidInput(f"expected a session of the Agents SDK, not a {type(other).__name__}")
    history = PinnedHistory(store, stream, (await store.excerpt(stream)).version)
    source, destination = (other, session_on(history)) if inward else (session_on(history), other)
    items, held = await _all_items(source), await _all_items(destination)
    mark = await store.get(_MARKS, stream, {})
    copied: list[Any] = []
    if mark:
        with suppress(Erased, NotFound):
            copied = await _all_items(session_on(PinnedHistory(store, stream, mark["version"])))

    def was_copied(some: list[Any]) -> bool:
        # If the log has destroyed those items since, their count is all that is left to go by.
        return len(some) == mark.get("count") and (some == copied or len(copied) != len(some))

    action = choose(
        items,
        held,
        extends=lambda longer, shorter: longer[: len(shorter)] == shorter,
        was_copied=was_copied,
        inward=inward,
        last_was_inward=mark.get("inward", False),
    )
    if action is Action.REFUSE:
        raise InvalidInput(
            f"the destination, session {destination.session_id!r}, has items of its own, which a "
            "copy would bury; clear it, or copy to another session"
        )
    if action is Action.LEAVE:
        return 0
    if action is Action.REPLACE:
        await destination.clear_session()
        held = []
    for batch in batches(items[len(held) :], store.limits):
        await destination.add_items(batch)
    new = {"version": history.version, "count": len(items), "inward": inward}
    if history.version != mark.get("version", 0) or (inward and mark and new != mark):
        await store.append(_MARKS, Put(stream, new))
    return len(items) - len(held)


async def _all_items(session: Session) -> list[Any]:
    """Without a limit, `get_items` applies that of the session's settings."""
    limited = getattr(getattr(session, "session_settings", None), "limit", None) is not None
    return await session.get_items(_NO_LIMIT if limited else None)
