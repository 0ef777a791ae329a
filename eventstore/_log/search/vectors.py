"""Embeds queries, and the fragments that a search is about to compare them with."""

import math
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, TypeAlias

from eventstore._log.listing import prefix_end
from eventstore._log.scope import Scope
from eventstore._log.search.index import IndexChange, Within, as_json, key_of, may_write, text_in
from eventstore._log.search.text import text_of
from eventstore._model import codec
from eventstore._model.errors import InvalidInput
from eventstore._postgres import queries
from eventstore._runtime.effects import Call, Op

_Vectors: TypeAlias = Iterable[Iterable[float]]
Embedder: TypeAlias = Callable[[list[str]], _Vectors | Awaitable[_Vectors]]

_TEXTS_AT_ONCE = 64
_LONGEST_TEXT = 8_000  # Characters. Models refuse texts of more than some 8,000 tokens.
_MOST_DIMENSIONS = 16_000  # pgvector's limit.


def embed_texts(
    embed: Embedder, texts: list[str], dimensions: int | None = None
) -> Op[list[list[float]]]:
    """A unit vector for each text."""
    sendable = [text[:_LONGEST_TEXT].encode(errors="replace").decode() for text in texts]
    answer = yield Call(embed, sendable)
    try:
        vectors = [[float(number) for number in vector] for vector in answer]
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"embed must return a list of numbers for each text: {error}") from None
    if len(vectors) != len(texts):
        raise InvalidInput(f"embed returned {len(vectors)} vectors for {len(texts)} texts")
    return [_unit(vector, dimensions or len(vectors[0])) for vector in vectors]


def _unit(vector: list[float], dimensions: int) -> list[float]:
    if len(vector) != dimensions:
        raise InvalidInput(f"embed returned vectors of {dimensions} and of {len(vector)} numbers")
    length = math.hypot(*vector)
    if not (0 < dimensions <= _MOST_DIMENSIONS and math.isfinite(length)):
        raise InvalidInput(f"embed must return vectors of 1 to {_MOST_DIMENSIONS:,} finite numbers")
    return [round(number / (length or 1), 9) for number in vector]  # `real` refuses an underflow.


def embed_missing(
    scope: Scope, embed: Embedder, dimensions: int, within: Within, backlog: list[Any]
) -> Op[list[IndexChange]]:
    """Give a vector to each fragment that lacks one. Returns those that could not be stored."""
    unstored = []
    for start in range(0, len(backlog), _TEXTS_AT_ONCE):
        events = backlog[start : start + _TEXTS_AT_ONCE]
        unstored += yield from _embed(embed, dimensions, [(key_of(e), text_in(e)) for e in events])

    after: dict[str, Any] = {"stream": within.prefix, "section": "", "place": 0, "version": 0}
    while True:
        rows = yield from scope.db.execute(
            queries.search.UNEMBEDDED(
                tenant=scope.tenant,
                **after,
                prefix_end=prefix_end(within.prefix),
                only_section=within.section,
                dimensions=dimensions,
                limit=_TEXTS_AT_ONCE,
            )
        )
        texts = [(_key(row), text_of(codec.decode(row.body))) for row in rows if row.body]
        changes = yield from _embed(embed, dimensions, texts)
        if changes and not (yield from _store(scope, changes)):
            unstored += changes
        if len(rows) < _TEXTS_AT_ONCE:
            return unstored
        after = {name: getattr(rows[-1], name) for name in after}


def _key(row: Any) -> IndexChange:
    return IndexChange(
        stream=row.stream,
        section=row.section,
        place=row.place,
        version=row.version,
        recorded_at=row.recorded_at,
    )


def _embed(
    embed: Embedder, dimensions: int, texts: list[tuple[IndexChange, str]]
) -> Op[list[IndexChange]]:
    if texts := [(change, text) for change, text in texts if text]:
        vectors = yield from embed_texts(embed, [text for _, text in texts], dimensions)
        for (change, _), vector in zip(texts, vectors, strict=True):
            change["embedding"] = vector
    return [change for change, _ in texts]


def _store(scope: Scope, changes: list[IndexChange]) -> Op[bool]:
    if not (yield from may_write(scope)):
        return False
    statement = queries.search.index_vectors(scope.tenant, as_json(changes))
    ((stored,),) = yield from scope.db.execute(statement)
    return bool(stored)
