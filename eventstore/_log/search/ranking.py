"""A search from its query to its hits."""

from contextlib import suppress
from typing import Any, Literal, get_args

from pydantic import BaseModel, ConfigDict

from eventstore._log import feed
from eventstore._log.listing import check_prefix, prefix_end
from eventstore._log.scope import Scope
from eventstore._log.search import index
from eventstore._log.search.index import Backlog, Within
from eventstore._log.search.vectors import Embedder, embed_missing, embed_texts
from eventstore._log.search.words import terms_of
from eventstore._log.timeouts import count_events, seconds_for
from eventstore._model import codec
from eventstore._model.errors import InvalidInput, Unavailable
from eventstore._model.names import Prefix, assigned_id, check_optional_name, check_version
from eventstore._postgres import queries
from eventstore._postgres.link import Statement
from eventstore._runtime.effects import Call, Op

SearchBy = Literal["words", "meaning", "both"]

_FUSED_AT_LEAST = 50  # Hits taken from each ranking.
_FUSION_OFFSET = 60  # The usual constant of reciprocal rank fusion.


class Hit(BaseModel):
    """A live fragment that a search found. A `Source` may return hits as they are.

    A higher `score` is better. By meaning alone it is the cosine similarity; otherwise it only
    compares the hits of one search.
    """

    model_config = ConfigDict(frozen=True, defer_build=True)

    stream: str
    section: str
    id: str
    content: Any
    score: float


class _IndexCleared(Exception):
    """A rebuild emptied the index between a search's catching up and its ranking."""


def search(
    scope: Scope,
    query: str,
    prefix: str | Prefix | None,
    section: str | None,
    limit: int,
    by: SearchBy | None,
    embed: Embedder | None,
) -> Op[list[Hit]]:
    if not isinstance(query, str):
        raise InvalidInput(f"query must be a str, not {type(query).__name__}")
    within = _within(scope, prefix, section)
    limit = check_version(limit, "limit")
    embed = scope.embed if embed is None else embed
    if by not in (None, *get_args(SearchBy)):
        raise InvalidInput(f"by must be 'words', 'meaning' or 'both', not {by!r}")
    if not callable(embed) and (embed is not None or by in ("meaning", "both")):
        raise InvalidInput("a search by meaning needs `embed`, a function from texts to vectors")
    if not limit or not query.strip():
        return []

    yield from queries.load()
    while True:
        with suppress(_IndexCleared):
            ranked = yield from _rank(scope, query, within, limit, by, embed)
            return (yield from _hits(scope, ranked))


def _rank(
    scope: Scope,
    query: str,
    within: Within,
    limit: int,
    by: SearchBy | None,
    embed: Embedder | None,
) -> Op[list[Any]]:
    backlog = yield from index.catch_up(scope, within)
    if embed is None or by == "words":
        return (yield from _by_words(scope, query, within, backlog, limit))
    if by == "meaning":
        return (yield from _by_meaning(scope, query, within, backlog, limit, embed))
    depth = max(limit, _FUSED_AT_LEAST)
    by_words = yield from _by_words(scope, query, within, backlog, depth)
    by_meaning = yield from _by_meaning(scope, query, within, backlog, depth, embed)
    return _fuse(by_words, by_meaning)[:limit]


def update_search_index(
    scope: Scope, prefix: str | Prefix | None, section: str | None, rebuild: bool
) -> Op[None]:
    scope.refuse_in_callers_transaction("update_search_index")
    within = _within(scope, prefix, section)
    yield from queries.load()
    if not (yield from index.may_write(scope)):
        raise Unavailable(
            "this connection is read-only, or its role may not write the search index"
        )
    if rebuild:
        events = yield from count_events(scope.db, scope.tenant, None)
        clear = queries.search.clear(scope.tenant)
        yield from scope.db.execute(clear, timeout=seconds_for(scope, events))
    yield from index.catch_up(scope, within)
    if scope.embed is not None:
        (probe,) = yield from embed_texts(scope.embed, ["dimensions"])
        yield from embed_missing(scope, scope.embed, len(probe), within, [])


def _within(scope: Scope, prefix: object, section: object) -> Within:
    return Within(
        check_prefix(scope, prefix), check_optional_name(section, "section", scope.limits)
    )


def _by_words(
    scope: Scope, query: str, within: Within, backlog: Backlog, limit: int
) -> Op[list[Any]]:
    if not (terms := terms_of(query)):
        return []
    changes = "[]"
    if backlog.events:
        changes = yield Call(index.as_json, index.changes_of(backlog.events))
    statement = queries.search.rank_by_words(
        scope.tenant, *within, terms, backlog.indexed, changes, limit
    )
    return (yield from _ranked(scope, statement, index.seconds_to_stem(scope, changes)))


def _by_meaning(
    scope: Scope, query: str, within: Within, backlog: Backlog, limit: int, embed: Embedder
) -> Op[list[Any]]:
    (vector,) = yield from embed_texts(embed, [query])
    unstored = yield from embed_missing(scope, embed, len(vector), within, backlog.events)
    changes = index.as_json([*index.cuts_of(backlog.events), *unstored])
    names = within.prefix, prefix_end(within.prefix)
    statement = queries.search.rank_by_meaning(
        scope.tenant, names, within.section, vector, backlog.indexed, changes, limit
    )
    return (yield from _ranked(scope, statement))


def _ranked(scope: Scope, statement: Statement[Any], timeout: float | None = None) -> Op[list[Any]]:
    rows = yield from scope.db.execute(statement, timeout=timeout)
    if rows and rows[0].stream is None:
        raise _IndexCleared
    return rows


def _fuse(*rankings: list[Any]) -> list[Any]:
    """One ranking from several, by ranks, since their scores have no common scale."""
    fused: dict[tuple[str, int], Any] = {}
    for ranking in rankings:
        for rank, row in enumerate(ranking, 1):
            key = row.stream, row.version
            earlier = fused[key].score if key in fused else 0
            fused[key] = row._replace(score=earlier + 1 / (_FUSION_OFFSET + rank))
    return sorted(fused.values(), key=lambda row: row.score, reverse=True)


def _hits(scope: Scope, ranked: list[Any]) -> Op[list[Hit]]:
    """Content comes from the log, so that what was erased meanwhile is left out."""
    spans = [
        feed.Span(row.stream, row.version, row.version, rank - row.version, row.recorded_at)
        for rank, row in enumerate(ranked)
    ]
    events = yield from feed.read_spans(scope, spans, queries.feed.FRAGMENT_EVENTS, 2**62)
    return [
        Hit.model_construct(
            stream=event.stream,
            section=event.section,
            id=event.name or assigned_id(event.stream, event.version),
            content=codec.decode(event.body),
            score=ranked[event.position].score,
        )
        for event in events
        if event.body is not None
    ]
