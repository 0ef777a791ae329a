"""Reads across conversations that leave their messages in the database."""

from collections.abc import Sequence

from pydantic_ai.conversation_store import ConversationRecord

from eventstore import AsyncStore
from eventstore._log.listing import prefix_end
from eventstore._model import codec
from eventstore._runtime.effects import arun
from eventstore.adapters.pydantic_ai._layout import CONVERSATIONS, DETAILS, RECORD, record_of

_RANGE = (CONVERSATIONS, prefix_end(CONVERSATIONS))

# A value of stream `s`, by one probe of events_named. Unset and erased ones have no body.
_VALUE = """
    SELECT body FROM eventstore.events AS e
    WHERE e.tenant = $1 AND e.tenant = s.tenant AND e.stream = s.name
      AND e.name = '{name}' AND e.kind IN ('put', 'unset')
    ORDER BY e.version DESC LIMIT 1
"""

# A record's text starts with its time, which ends within 48 characters.
_RECORDS = f"""
    SELECT convert_to(record.body, 'UTF8'), convert_to(details.body, 'UTF8')
    FROM eventstore.streams AS s,
        LATERAL ({_VALUE.format(name=RECORD)}) AS record,
        LATERAL ({_VALUE.format(name=DETAILS)}) AS details
    WHERE s.tenant = $1 AND {{streams}} AND record.body IS NOT NULL
    ORDER BY left(record.body, 48) COLLATE "C" DESC, s.name
"""
_ALL_RECORDS = _RECORDS.format(streams="s.name >= $2 AND s.name < $3") + "LIMIT $4::bigint"
_NAMED_RECORDS = _RECORDS.format(streams="s.name = ANY ($2::text[])")

_WRITERS_OF_ENTRY = """
    SELECT DISTINCT stream FROM eventstore.events
    WHERE tenant = $1 AND stream >= $2 AND stream < $3 AND name = $4
"""


async def newest_records(store: AsyncStore, limit: int | None) -> list[ConversationRecord]:
    return await _records(store, _ALL_RECORDS, *_RANGE, limit)


async def records_in(store: AsyncStore, streams: Sequence[str]) -> list[ConversationRecord]:
    """Newest first."""
    return await _records(store, _NAMED_RECORDS, list(streams)) if streams else []


async def streams_that_stored(store: AsyncStore, entry_id: str) -> list[str]:
    """This reads the index entries of all the tenant's conversations."""
    rows = await arun(store._scope.db.query(_WRITERS_OF_ENTRY, store.tenant, *_RANGE, entry_id))
    return [stream for (stream,) in rows]


async def _records(store: AsyncStore, sql: str, *values: object) -> list[ConversationRecord]:
    rows = await arun(store._scope.db.query(sql, store.tenant, *values))
    found = ({RECORD: codec.decode(row[0]), DETAILS: codec.decode(row[1])} for row in rows)
    return [record for record in map(record_of, found) if record is not None]
