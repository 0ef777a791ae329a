"""Reads what a stretch of the log means for the search index."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import zip_longest
from typing import TYPE_CHECKING, Any, NamedTuple, Required, TypedDict

from pydantic_core import to_json

from eventstore._log import feed
from eventstore._log.listing import PAGE_BYTES
from eventstore._log.scope import Scope
from eventstore._log.search.text import text_of
from eventstore._log.search.words import spellings_of, words_of
from eventstore._log.timeouts import seconds_for
from eventstore._model import codec
from eventstore._postgres import queries
from eventstore._runtime.effects import Op

if TYPE_CHECKING:
    from eventstore._postgres.queries.search import Stretch, Unindexed

_WORDS_IN_A_PART = 2_000  # At 256 bytes each, they fit a tsvector beside other languages' stems.
_CHARACTERS_IN_A_ROW = 50  # Stemming so many is about as much work as one row elsewhere.


class IndexChange(TypedDict, total=False):
    """What an event does to the index: the SQL type `search_change_v1`."""

    stream: Required[str]
    section: Required[str]
    place: Required[int]
    version: Required[int]
    recorded_at: Required[datetime]
    cuts_from: int
    part: int
    words: str
    spellings: str
    embedding: list[float]


class Content(NamedTuple):
    """A fragment's body, with the row that says where it stands."""

    row: Any
    body: bytes

    @property
    def text(self) -> str:
        return text_of(codec.decode(self.body))


def read_events(scope: Scope, stretches: "list[Stretch]") -> "Op[list[Unindexed]]":
    """The events of these stretches that matter to the index, without their content."""
    if not stretches:
        return []
    statement = queries.search.events_to_index(scope.tenant, stretches)
    seconds = seconds_for(scope, sum(stretch.events for stretch in stretches))
    return (yield from scope.db.execute(statement, timeout=seconds))


def in_pages(events: "Iterable[Unindexed]") -> "list[list[Unindexed]]":
    """Those that have content, in lists that one reply can hold. There is at least one list."""
    pages: list[list[Unindexed]] = [[]]
    taken = 0
    for event in events:
        if event.size is not None:
            if taken >= PAGE_BYTES:
                pages.append([])
                taken = 0
            pages[-1].append(event)
            taken += event.size
    return pages


def read_bodies(scope: Scope, rows: list[Any]) -> Op[list[Any]]:
    """These rows' events, but for those erased meanwhile. `position` is an event's row's index."""
    spans = [
        feed.Span(row.stream, row.version, row.version, number - row.version, row.recorded_at)
        for number, row in enumerate(rows)
    ]
    events = yield from feed.read_spans(scope, spans, queries.feed.FRAGMENT_EVENTS, 2**62)
    return [event for event in events if event.body is not None]


def read_contents(scope: Scope, page: "list[Unindexed]") -> Op[list[Content]]:
    return [Content(page[e.position], e.body) for e in (yield from read_bodies(scope, page))]


def key_of(row: Any) -> IndexChange:
    return IndexChange(
        stream=row.stream,
        section=row.section,
        place=row.place,
        version=row.version,
        recorded_at=row.recorded_at,
    )


def cuts_of(events: "Iterable[Unindexed]") -> Iterator[IndexChange]:
    for event in events:
        if event.cuts_from is not None:
            cut = key_of(event)
            cut["cuts_from"] = event.cuts_from
            yield cut


def entries_of(contents: Iterable[Content], *, spelt: bool) -> Iterator[IndexChange]:
    """The words of each fragment; if `spelt`, also as the stemmers of other languages need them."""
    for content in contents:
        text = content.text
        parts = _in_parts(words_of(text)), _in_parts(spellings_of(text) if spelt else [])
        for part, (words, spellings) in enumerate(zip_longest(*parts)):
            if words:
                entry = key_of(content.row)
                entry["part"], entry["words"] = part, words
                if spellings:
                    entry["spellings"] = spellings
                yield entry


def _in_parts(words: list[str]) -> Iterator[str]:
    for start in range(0, len(words), _WORDS_IN_A_PART):
        yield " ".join(words[start : start + _WORDS_IN_A_PART])


def as_json(changes: Iterable[IndexChange]) -> str:
    return to_json(list(changes)).decode()


def seconds_to_stem(scope: Scope, changes: str) -> float:
    """How long to wait for a statement that is sent these changes."""
    return seconds_for(scope, len(changes) // _CHARACTERS_IN_A_ROW)
