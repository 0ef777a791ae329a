"""The operations of `EventStoreMemory`, on one stream for each namespace."""

import heapq
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, TypeAlias, cast
from urllib.parse import unquote

from langchain_core.embeddings import Embeddings
from langgraph.store.base import (
    GetOp,
    Item,
    ListNamespacesOp,
    MatchCondition,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    validate_op_namespace,
)

from eventstore import (
    Add,
    Change,
    Conflict,
    Excerpt,
    Hit,
    InvalidInput,
    NotFound,
    Prefix,
    Snapshot,
    State,
)
from eventstore.adapters.langgraph import _items
from eventstore.adapters.langgraph._items import (
    SECTION,
    Indexing,
    Stored,
    item_id,
    read_name,
    text_id,
    value_of,
)
from eventstore.adapters.langgraph._known import Known, KnownNamespaces
from eventstore.adapters.langgraph._operations import Op, either, together

Namespace: TypeAlias = tuple[str, ...]
Scored: TypeAlias = tuple[Stored, float | None]

_LEAF = "items"  # Ends each stream's name, so that a namespace lies under its own prefix.
_FEW_KEYS = 20
_PUTS_PER_COMMIT = 1_000
_STREAMS_PER_READ = 100


@dataclass(frozen=True, slots=True)
class Namespaces:
    prefix: str
    indexing: Indexing
    embeddings: Embeddings | None
    erase_on_delete: bool
    known: KnownNamespaces = field(default_factory=KnownNamespaces)

    def path(self, namespace: Namespace) -> str:
        path = self.prefix
        for label in _checked(namespace):
            path += label.replace("%", "%25").replace("/", "%2F") + "/"
        return path

    def stream(self, namespace: Namespace) -> str:
        return self.path(namespace) + _LEAF

    def namespace(self, stream: str) -> Namespace:
        return tuple(map(unquote, stream.removeprefix(self.prefix).split("/")[:-1]))

    def batch(self, ops: Iterable[object]) -> Op[list[Result]]:
        """As on LangGraph's stores, the reads come first, and the last put of a key counts."""
        results: list[Any] = []
        gets: dict[int, GetOp] = {}
        puts: list[PutOp] = []
        for place, op in enumerate(ops):
            if not isinstance(op, (GetOp, SearchOp, ListNamespacesOp, PutOp)):
                raise InvalidInput(f"Unknown operation type: {type(op).__name__}")
            validate_op_namespace(op)
            results.append(None)
            if isinstance(op, SearchOp):
                results[place] = yield from self._search(op)
            elif isinstance(op, ListNamespacesOp):
                results[place] = yield from self._list(op)
            elif isinstance(op, GetOp):
                gets[place] = GetOp(_checked(op.namespace), str(op.key), op.refresh_ttl)
            else:
                puts.append(PutOp(_checked(op.namespace), str(op.key), *op[2:]))
        if gets:
            for place, item in zip(gets, (yield from self._get([*gets.values()])), strict=True):
                results[place] = item
        if puts and not (len(puts) == 1 and (yield from self._put_if_known(*puts))):
            yield from self.put(puts)
        return results

    def put(self, puts: list[PutOp], originals: Mapping[str, Item] | None = None) -> Op[None]:
        """Put and delete items. Copies keep the times of their `originals`, which go by key."""
        last = {(put.namespace, put.key): put for put in puts}
        if self.erase_on_delete:  # Also a deletion that a later put undoes destroys what it found.
            deletions = {(put.namespace, put.key): put for put in puts if put.value is None}
            yield from self._commit_puts(deletions.values(), {})
            for namespace, key in deletions:
                yield from self._destroy(namespace, key)
            last = {place: put for place, put in last.items() if put.value is not None}
        yield from self._commit_puts(last.values(), originals or {})

    def read(self, keys: Mapping[Namespace, list[str]]) -> Op[dict[Namespace, dict[str, Stored]]]:
        """The items under these keys, expired ones too."""
        reads = yield from together([self._read(*each) for each in keys.items()])
        return {namespace: found for namespace, (_, found) in zip(keys, reads, strict=True)}

    def live(self, namespace: Namespace) -> Op[Iterator[Stored]]:
        """A namespace's own items, newest first."""
        stream = self.stream(namespace)
        state = (yield lambda store: store.snapshot(stream))[stream]
        return filter(Stored.is_live, self._newest_first(state))

    def update(
        self, first: PutOp, fn: Callable[[dict[str, Any] | None], Any]
    ) -> Op[dict[str, Any] | None]:
        """Put what `fn` makes of the item, unless the item has changed meanwhile; else again.

        `first` has the settings for an item that is new.
        """
        stream, seen, put = self.stream(first.namespace), "", first
        while True:
            read, found = yield from self._read(first.namespace, [first.key])
            old = found.get(first.key)
            live = old if old and old.is_live() else None
            if (current := repr(live and live.content)) != seen:  # Else another key has changed.
                seen = current
                kept = {name: live.content[name] for name in ("index", "ttl")} if live else {}
                value = yield lambda _, live=live: fn(live and live.value)  # type: ignore[misc]
                put = first._replace(value=value, **kept)
            changes = _items.changes(put, old, self.indexing)
            with suppress(Conflict):
                yield from self._append(stream, changes, read.version)
                if put.value is None and self.erase_on_delete:
                    yield from self._destroy(put.namespace, put.key)
                return None if put.value is None else dict(put.value)

    def sweep(self) -> Op[int]:
        count = 0
        for stream in (yield from stream_names(self.prefix)):
            while True:
                state = (yield lambda store, name=stream: store.snapshot(name))[stream]  # type: ignore[misc]
                expired = (each for each in self._newest_first(state) if not each.is_live())
                if not (some := list(itertools.islice(expired, _PUTS_PER_COMMIT))):
                    break
                with suppress(Conflict):
                    removals = [change for each in some for change in each.removal()]
                    yield from self._append(stream, removals, state.version)
                    count += len(some)
        return count

    def _read(self, namespace: Namespace, keys: list[str]) -> Op[tuple[Excerpt, dict[str, Stored]]]:
        stream, ids = self.stream(namespace), [*map(item_id, keys)]
        # Only an item with a `ttl` has a time of its last read. Of many keys, most have none.
        names = [*map(read_name, keys)] if len(keys) <= _FEW_KEYS else []
        read: Excerpt = yield lambda store: store.excerpt(stream, fragments=ids, values=names)
        if not names and any(each.content["ttl"] is not None for each in read.fragments.values()):
            names = [*map(read_name, keys)]
            read = yield lambda store: store.excerpt(stream, fragments=ids, values=names)
        found = {
            key: Stored(tuple(namespace), key, fragment.content, read.values.get(read_name(key)))
            for key in keys
            if (fragment := read.fragments.get(item_id(key)))
        }
        if len(keys) == 1:
            self.known.keep(stream, Known(read.version, read.head, dict.fromkeys(keys) | found))
        return read, found

    def _put_if_known(self, put: PutOp) -> Op[bool]:
        """Put without a read, if the namespace is as it was last seen. Says whether it was."""
        stream, namespace = self.stream(put.namespace), tuple(put.namespace)
        if put.value is None or (known := self.known.get(stream, put.key)) is None:
            return False
        changes = _items.changes(put, known.item(namespace, put.key), self.indexing)
        try:
            receipt = yield lambda store: store.append(
                stream, *changes, expected_version=known.version, expected_head=known.head
            )
        except Conflict:
            self.known.forget(stream)
            self.known.pause()
            return False
        new = Stored(namespace, put.key, cast(Add, changes[-1]).content, None)
        self.known.keep(stream, Known(receipt.version, receipt.head, {put.key: new}), known)
        return True

    def _get(self, gets: list[GetOp]) -> Op[list[Item | None]]:
        found = yield from self.read(_keys_by_namespace(gets))
        items: list[Item | None] = []
        given, refreshed = set(), {}
        for namespace, key, refresh_ttl in gets:
            if (stored := found[namespace].get(key)) is None or not stored.is_live():
                items.append(None)
                continue
            # Callers change the values that they get, so two must not share one.
            items.append(deepcopy(stored.item()) if (namespace, key) in given else stored.item())
            given.add((namespace, key))
            if refresh_ttl:
                refreshed[namespace, key] = stored
        yield from self._refresh(refreshed.values())
        return items

    def _commit_puts(self, puts: Iterable[PutOp], originals: Mapping[str, Item]) -> Op[None]:
        pending = iter(puts)
        while some := list(itertools.islice(pending, _PUTS_PER_COMMIT)):
            found = yield from self.read(_keys_by_namespace(some))
            streams = {namespace: self.stream(namespace) for namespace in found}
            writes = defaultdict[str, list[Change]](list)
            for put in some:
                old = found[put.namespace].get(put.key)
                if changes := _items.changes(put, old, self.indexing, originals.get(put.key)):
                    writes[streams[put.namespace]] += changes
            yield from self._commit(writes)

    def _destroy(self, namespace: Namespace, key: str) -> Op[None]:
        """Redact an item, and as many further texts as any of its values has had."""
        stream = self.stream(namespace)
        with suppress(NotFound):
            for name in itertools.chain(
                [item_id(key)], (text_id(key, number) for number in itertools.count(1))
            ):
                yield lambda store, name=name: store.redact(stream, name)  # type: ignore[misc]
        self.known.forget(stream)

    def _refresh(self, read: Iterable[Stored]) -> Op[None]:
        writes = defaultdict[str, list[Change]](list)
        for stored in read:
            if changes := stored.refresh():
                writes[self.stream(stored.namespace)] += changes
        yield from self._commit(writes)

    def _append(self, stream: str, changes: list[Change], version: int) -> Op[None]:
        return self._commit({stream: changes} if changes else {}, {stream: version})

    def _commit(
        self, writes: Mapping[str, list[Change]], expect: Mapping[str, int] | None = None
    ) -> Op[None]:
        if writes:
            yield lambda store: store.commit(writes, expect=expect)
        for stream in writes:
            self.known.forget(stream)

    def _search(self, op: SearchOp) -> Op[list[SearchItem]]:
        """The items that the query finds, best first; then the others, newest first."""
        if not isinstance(op.filter or {}, dict):
            raise InvalidInput(f"a filter is a dict, not a {type(op.filter).__name__}")
        passes = _items.matcher(op.filter or {})
        path, count = self.path(op.namespace_prefix), _end_of_page(op)
        found: dict[tuple[Namespace, str], Scored] = {}
        limit = count
        while op.query and len(found) < count:
            hits = yield from self._hits(op.query, path, limit)
            found = {}
            for stored, score in (yield from self._items_of(hits)):
                if stored.is_live() and passes(stored.value):
                    found.setdefault((stored.namespace, stored.key), (stored, score))
            if len(hits) < limit:
                break
            limit *= 4
        if len(found) < count:
            snapshot: Snapshot = yield lambda store: store.snapshot(Prefix(path))
            own = snapshot[self.stream(op.namespace_prefix)]
            self.known.keep(own.stream, Known(own.version, None, {}, own))
            each = (
                filter(Stored.is_live, self._newest_first(state, passes))
                for state in snapshot.values()
            )
            for stored in heapq.merge(*each, key=lambda stored: -stored.content["updated"]):
                found.setdefault((stored.namespace, stored.key), (stored, None))
                if len(found) == count:
                    break
        page = list(found.values())[op.offset : count]
        yield from self._refresh(stored for stored, _ in page if op.refresh_ttl)
        return [stored.search_item(score) for stored, score in page]

    def _hits(self, query: str, path: str, limit: int) -> Op[list[Hit]]:
        options: dict[str, Any] = {"prefix": path, "section": SECTION, "limit": limit}
        if (model := self.embeddings) is None:
            options["by"] = yield lambda store: "meaning" if store.embed else "words"
            return (yield lambda store: store.search(query, **options))  # type: ignore[no-any-return]

        def embed(texts: list[str]) -> list[list[float]]:
            return [model.embed_query(query)] if texts == [query] else model.embed_documents(texts)

        async def aembed(texts: list[str]) -> list[list[float]]:
            if texts == [query]:
                return [await model.aembed_query(query)]
            return await model.aembed_documents(texts)

        return (  # type: ignore[no-any-return]
            yield either(
                lambda store: store.search(query, embed=embed, by="meaning", **options),
                lambda store: store.search(query, embed=aembed, by="meaning", **options),
            )
        )

    def _items_of(self, hits: list[Hit]) -> Op[list[Scored]]:
        """The hits' items. Only one that expires, or was found by a further text, must be read."""
        places = [(self.namespace(hit.stream), hit.id.partition(":")[2]) for hit in hits]
        items, unread = {}, defaultdict(list)
        for (namespace, key), hit in zip(places, hits, strict=True):
            if hit.id == item_id(key) and hit.content["ttl"] is None:
                items[namespace, key] = Stored(namespace, key, hit.content, None)
            else:
                unread[namespace].append(key)
        for namespace, keys in unread.items():
            _, read = yield from self._read(namespace, keys)
            items |= {(namespace, key): stored for key, stored in read.items()}
        return [
            (items[place], hit.score)
            for place, hit in zip(places, hits, strict=True)
            # Two puts that overlap can leave the loser's further texts behind.
            if place in items and items[place].content["updated"] == hit.content["updated"]
        ]

    def _newest_first(
        self, state: State, passes: Callable[[Any], bool] = lambda _: True
    ) -> Iterator[Stored]:
        namespace, done, size = self.namespace(state.stream), 0, 16
        while fragments := state.tail(done + size, SECTION)[: -done or None]:
            for fragment in reversed(fragments):
                if "ttl" in (content := fragment.content) and passes(value_of(content)):
                    key = fragment.id.partition(":")[2]
                    read_at = None if content["ttl"] is None else state.value(read_name(key))
                    yield Stored(namespace, key, content, read_at)
            if len(fragments) < size:
                return
            done, size = done + size, size * 8

    def _list(self, op: ListNamespacesOp) -> Op[list[Namespace]]:
        conditions, count = op.match_conditions or (), _end_of_page(op)
        start = next((list(c.path) for c in conditions if c.match_type == "prefix"), [])
        path = self.path(tuple(start[: start.index("*")] if "*" in start else start))
        named = map(self.namespace, (yield from stream_names(path)))
        candidates = sorted(each for each in named if all(_fits(each, c) for c in conditions))
        found: dict[Namespace, None] = {}
        pending = (each for each in candidates if each[: op.max_depth] not in found)
        while len(found) < count and (some := list(itertools.islice(pending, _STREAMS_PER_READ))):
            streams = list(map(self.stream, some))
            snapshot: Snapshot = yield lambda store, names=streams: store.snapshot(*names)  # type: ignore[misc]
            for namespace, stream in zip(some, streams, strict=True):
                if any(map(Stored.is_live, self._newest_first(snapshot[stream]))):
                    found[namespace[: op.max_depth]] = None
        return list(found)[op.offset : count]


def _checked(namespace: Namespace) -> Namespace:
    if not isinstance(namespace, tuple | list):
        raise InvalidInput(f"a namespace is a tuple of labels, not {namespace!r}")
    return tuple(namespace)


def _keys_by_namespace(ops: Iterable[GetOp | PutOp]) -> dict[Namespace, list[str]]:
    keys = defaultdict(list)
    for op in ops:
        keys[op.namespace].append(op.key)
    return keys


def stream_names(prefix: str, **page: Any) -> Op[list[str]]:
    streams = yield lambda store: store.streams(prefix, **page)
    return [stream.name for stream in streams]


def _end_of_page(op: SearchOp | ListNamespacesOp) -> int:
    if not all(isinstance(number, int) and number >= 0 for number in (op.limit, op.offset)):
        raise InvalidInput(f"limit and offset are ints from 0, not {op.limit!r} and {op.offset!r}")
    return op.offset + op.limit


def _fits(namespace: Namespace, condition: MatchCondition) -> bool:
    labels = condition.path
    if len(namespace) < len(labels):
        return False
    start = 0 if condition.match_type == "prefix" else len(namespace) - len(labels)
    return all(label in ("*", namespace[at]) for at, label in enumerate(labels, start))
