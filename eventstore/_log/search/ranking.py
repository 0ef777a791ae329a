"""A search from its query to its hits."""

from itertools import chain
from typing import Any, Literal, get_args

from pydantic import BaseModel, ConfigDict

from eventstore._log.listing import check_prefix, prefix_end
from eventstore._log.scope import Scope
from eventstore._log.search import changes, index
from eventstore._log.search.index import Within
from eventstore._log.search.vectors import Embedder, embed_missing, embed_query
from eventstore._log.search.words import terms_of
from eventstore._log.timeouts import count_events, seconds_for
from eventstore._model import codec
from eventstore._model.errors import InvalidInput, Unavailable
from eventstore._model.names import Prefix, assigned_id, check_optional_name, check_version
from eventstore._postgres import queries
from eventstore._runtime.effects import Call, Op

SearchBy = Literal["words", "meaning", "both"]


class Hit(BaseModel):
    """A fragment that a search found. A `Source` may return hits as they are.

    A higher `score` is better. By meaning alone and without `neighbours` it is the cosine
    similarity; otherwise it only compares the hits of one search.
    """

    model_config = ConfigDict(frozen=True, defer_build=True)

    stream: str
    section: str
    id: str
    content: Any
    score: float


def search(
    scope: Scope,
    query: str,
    prefix: str | Prefix | None,
    section: str | None,
    limit: int,
    by: SearchBy | None,
    embed: Embedder | None,
    originals: bool,
    neighbours: bool,
) -> Op[list[Hit]]:
    if not isinstance(query, str):
        raise InvalidInput(f"query must be a str, not {type(query).__name__}")
    within = _within(scope, prefix, section, originals)
    limit = check_version(limit, "limit")
    _check_flag(neighbours, "neighbours")
    embed = scope.embed if embed is None else embed
    if by not in (None, *get_args(SearchBy)):
        raise InvalidInput(f"by must be 'words', 'meaning' or 'both', not {by!r}")
    if not callable(embed) and (embed is not None or by in ("meaning", "both")):
        raise InvalidInput("a search by meaning needs `embed`, a function from texts to vectors")
    if not limit or not query.strip():
        return []

    yield from queries.load()
    terms = None if by == "meaning" else terms_of(query)
    spelt = scope.language != "english"
    while True:
        backlog = yield from index.catch_up(scope, within)
        vector, unstored = None, []
        if embed is not None and by != "words":
            vector = yield from embed_query(embed, query)
            unstored = yield from embed_missing(scope, embed, len(vector), within, backlog.contents)
        text = "[]"
        if backlog.cuts or backlog.contents or unstored:
            entries = changes.entries_of(backlog.contents if terms else [], spelt=spelt)
            text = yield Call(changes.as_json, chain(backlog.cuts, entries, unstored))
        statement = queries.search.rank(
            scope.tenant,
            **within._asdict(),
            prefix_end=prefix_end(within.prefix),
            terms=None if terms is None else list(terms),
            spellings=list(terms.values()) if terms and spelt else None,
            language=scope.language,
            vector=vector,
            neighbours=neighbours,
            indexed=backlog.indexed,
            backlog=text,
            limit=limit,
        )
        ranked = yield from scope.db.execute(
            statement, timeout=changes.seconds_to_stem(scope, text)
        )
        if not ranked or ranked[0].stream is not None:  # Otherwise a rebuild came in between.
            return (yield from _hits(scope, ranked))


def update_search_index(
    scope: Scope, prefix: str | Prefix | None, section: str | None, rebuild: bool, originals: bool
) -> Op[None]:
    scope.refuse_in_callers_transaction("update_search_index")
    within = _within(scope, prefix, section, originals)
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
        probe = yield from embed_query(scope.embed, "dimensions")
        yield from embed_missing(scope, scope.embed, len(probe), within, [])


def _within(scope: Scope, prefix: object, section: object, originals: object) -> Within:
    return Within(
        check_prefix(scope, prefix),
        check_optional_name(section, "section", scope.limits),
        _check_flag(originals, "originals"),
    )


def _check_flag(value: object, name: str) -> bool:
    if not isinstance(value, bool):
        raise InvalidInput(f"{name} must be a bool, not {type(value).__name__}")
    return value


def _hits(scope: Scope, ranked: list[Any]) -> Op[list[Hit]]:
    """Content comes from the log, so that what was erased meanwhile is left out."""
    return [
        Hit.model_construct(
            stream=event.stream,
            section=event.section,
            id=event.name or assigned_id(event.stream, event.version),
            content=codec.decode(event.body),
            score=ranked[event.position].score,
        )
        for event in (yield from changes.read_bodies(scope, ranked))
    ]
