"""Embeds queries, and the fragments that a search is about to compare them with."""

import logging
import math
from collections.abc import Awaitable, Callable, Iterable, Iterator
from typing import Any, TypeAlias

from eventstore._log.listing import prefix_end
from eventstore._log.scope import Scope
from eventstore._log.search.changes import Content, IndexChange, as_json, key_of
from eventstore._log.search.index import Within, may_write
from eventstore._model.errors import InvalidInput
from eventstore._postgres import queries
from eventstore._runtime.effects import Call, Op

_Vectors: TypeAlias = Iterable[Iterable[float]]
Embedder: TypeAlias = Callable[[list[str]], _Vectors | Awaitable[_Vectors]]
_Batch: TypeAlias = list[tuple[IndexChange, str]]

# A token has at least one byte. OpenAI takes 8,192 tokens in a text, and 300,000 in a request.
_TEXT_BYTES = 8_000
_BATCH_BYTES = 250_000
_TEXTS_AT_ONCE = 64
_SHORTEST_RETRY = 500  # Bytes, which the smallest models take.
_MOST_DIMENSIONS = 16_000  # pgvector's limit.

logger = logging.getLogger("eventstore")


def embed_query(embed: Embedder, query: str) -> Op[list[float]]:
    """The query's unit vector."""
    (vector,) = _vectors_in((yield Call(embed, [_cut(query, _TEXT_BYTES)])), 1)
    if (unit := _unit(vector)) is None:
        raise InvalidInput(f"embed must return vectors of 1 to {_MOST_DIMENSIONS:,} finite numbers")
    return unit


def embed_missing(
    scope: Scope, embed: Embedder, dimensions: int, within: Within, backlog: list[Content]
) -> Op[list[IndexChange]]:
    """Give a vector to each fragment that lacks one. Returns those that could not be stored."""
    unstored = []
    for batch in _batches(backlog):
        unstored += yield from _embed(embed, dimensions, batch)

    after: dict[str, Any] = {"stream": within.prefix, "section": "", "place": 0, "version": 0}
    while True:
        rows = yield from scope.db.execute(
            queries.search.UNEMBEDDED(
                tenant=scope.tenant,
                **after,
                prefix_end=prefix_end(within.prefix),
                only_section=within.section,
                originals=within.originals,
                dimensions=dimensions,
                limit=_TEXTS_AT_ONCE,
            )
        )
        for batch in _batches(Content(row, row.body) for row in rows if row.body):
            changes = yield from _embed(embed, dimensions, batch)
            if changes and not (yield from _store(scope, changes)):
                unstored += changes
        if len(rows) < _TEXTS_AT_ONCE:
            return unstored
        after = {name: getattr(rows[-1], name) for name in after}


def _cut(text: str, size: int) -> str:
    return text[:size].encode(errors="replace")[:size].decode(errors="ignore")


def _batches(contents: Iterable[Content]) -> Iterator[_Batch]:
    batch: _Batch = []
    taken = 0
    for content in contents:
        if text := _cut(content.text, _TEXT_BYTES):
            size = len(text.encode())
            if len(batch) == _TEXTS_AT_ONCE or taken + size > _BATCH_BYTES:
                yield batch
                batch, taken = [], 0
            batch.append((key_of(content.row), text))
            taken += size
    if batch:
        yield batch


def _embed(embed: Embedder, dimensions: int, batch: _Batch) -> Op[list[IndexChange]]:
    """The batch's changes with their vectors, but for the texts that the embedder will not take."""
    try:
        answer = yield Call(embed, [text for _, text in batch])
    except Exception as error:
        return (yield from _embed_less(embed, dimensions, batch, error))
    changes = []
    for (change, _), vector in zip(batch, _vectors_in(answer, len(batch)), strict=True):
        if len(vector) != dimensions:
            raise InvalidInput(
                f"embed returned vectors of {dimensions} and of {len(vector)} numbers"
            )
        if (unit := _unit(vector)) is None:
            _warn(change, "a number that is not finite")
        else:
            change["embedding"] = unit
            changes.append(change)
    return changes


def _embed_less(
    embed: Embedder, dimensions: int, batch: _Batch, error: Exception
) -> Op[list[IndexChange]]:
    """After a refusal: try each half of the batch, or the start of its only text."""
    yield Call(embed, ["hello"])  # If this fails too, the embedder is down, and so is the search.
    if half := len(batch) // 2:
        first = yield from _embed(embed, dimensions, batch[:half])
        return first + (yield from _embed(embed, dimensions, batch[half:]))
    ((change, text),) = batch
    if (size := len(text.encode())) > _SHORTEST_RETRY:
        return (yield from _embed(embed, dimensions, [(change, _cut(text, size // 2))]))
    _warn(change, type(error).__name__)  # Its message may quote the text.
    return []


def _warn(change: IndexChange, cause: str) -> None:
    logger.warning(
        "embed gave no vector for version %d of stream %r (%s); the next search tries again",
        *(change["version"], change["stream"], cause),
    )


def _vectors_in(answer: Any, count: int) -> list[list[float]]:
    try:
        vectors = [[float(number) for number in vector] for vector in answer]
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"embed must return a list of numbers for each text: {error}") from None
    if len(vectors) != count:
        raise InvalidInput(f"embed returned {len(vectors)} vectors for {count} texts")
    return vectors


def _unit(vector: list[float]) -> list[float] | None:
    length = math.hypot(*vector)
    if not (0 < len(vector) <= _MOST_DIMENSIONS and math.isfinite(length)):
        return None
    return [round(number / (length or 1), 9) for number in vector]  # `real` refuses an underflow.


def _store(scope: Scope, changes: list[IndexChange]) -> Op[bool]:
    if not (yield from may_write(scope)):
        return False
    statement = queries.search.index_vectors(scope.tenant, as_json(changes))
    ((stored,),) = yield from scope.db.execute(statement)
    return bool(stored)
