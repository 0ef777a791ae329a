"""Copying items between `EventStoreMemory` and another of LangGraph's stores, either way."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, takewhile
from typing import Any

from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    MatchCondition,
    PutOp,
    SearchOp,
    validate_op_namespace,
)

from eventstore import InvalidInput
from eventstore.adapters.langgraph import _ledger
from eventstore.adapters.langgraph._ledger import Direction
from eventstore.adapters.langgraph._namespaces import Namespace, Namespaces, stream_names
from eventstore.adapters.langgraph._operations import Op, either

_ITEMS_PER_PAGE = 500
_NAMESPACES_PER_PAGE = 10_000  # `PostgresStore` scans its table for each page.


@dataclass(slots=True)
class ItemTransfer:
    """One call of `copy_from` or `copy_to`. It holds one namespace's keys and a page of items."""

    here: Namespaces
    there: BaseStore
    direction: Direction
    default_ttl: float | None = None
    _written: int = 0
    _disputed: int = 0
    _examples: list[str] = field(default_factory=list)

    def run(self, prefix: Namespace) -> Op[int]:
        if not isinstance(self.there, BaseStore):
            raise InvalidInput(f"expected a LangGraph store, not a {type(self.there).__name__}")
        validate_op_namespace(SearchOp(prefix))
        path = self.here.path(prefix)
        if self.direction == "out":
            yield from self._copy_streams("", path)
        else:
            yield from self._copy_listed(tuple(prefix))
            yield from self._copy_streams(_ledger.PREFIX, path)
        if self._disputed:
            raise InvalidInput(
                f"the destination has {self._disputed:,} item(s) of its own, which a copy would "
                f"bury, such as {', '.join(self._examples)}; delete each there, or make it equal. "
                f"The other {self._written:,} were copied"
            )
        return self._written

    def _copy_listed(self, prefix: Namespace) -> Op[None]:
        under, offset = (MatchCondition("prefix", prefix),) if prefix else (), 0
        while True:
            (page,) = yield from self._ask(
                [ListNamespacesOp(under, None, _NAMESPACES_PER_PAGE, offset)]
            )
            for namespace in map(tuple, page):
                if namespace[: len(prefix)] == prefix:  # To a listing, "*" is a wildcard.
                    yield from self._copy_namespace(namespace)
            if len(page) < _NAMESPACES_PER_PAGE:
                return
            offset += len(page)

    def _copy_streams(self, root: str, path: str) -> Op[None]:
        """Copy the namespaces that have a stream. Coming in, that finds those that were emptied."""
        last = None
        while page := (yield from stream_names(root + path, after=last, limit=1_000)):
            for last in page:
                namespace = self.here.namespace(last.removeprefix(root))
                if self.direction == "out" or not (yield from self._was_listed(namespace)):
                    yield from self._copy_namespace(namespace)

    def _was_listed(self, namespace: Namespace) -> Op[bool]:
        """A false "no", as when a namespace below has a newer item, costs only time."""
        (some,) = yield from self._ask([SearchOp(namespace, limit=1, refresh_ttl=False)])
        return any(item.namespace == namespace for item in some)

    def _copy_namespace(self, namespace: Namespace) -> Op[None]:
        ours = {each.key: _stamp(each.item()) for each in (yield from self.here.live(namespace))}
        theirs = yield from self._stamps_there(namespace)
        source = theirs if self.direction == "in" else ours
        keys = list(ours | theirs)
        entries = yield from _ledger.read(self.here.stream(namespace), keys)
        changed = [k for k in keys if entries.get(k, [])[1:] != [ours.get(k), theirs.get(k)]]
        # Oldest first, since a search lists items in the order in which they were written.
        pending: Iterator[str] = iter(sorted(changed, key=lambda key: source.get(key) or 0))
        while page := list(islice(pending, _ITEMS_PER_PAGE)):
            yield from self._copy_page(namespace, page, entries)

    def _stamps_there(self, namespace: Namespace) -> Op[dict[str, float | None]]:
        stamps, offset, limit = dict[str, float | None](), 0, _ITEMS_PER_PAGE
        while True:
            search = SearchOp(namespace, limit=limit, offset=offset, refresh_ttl=False)
            (page,) = yield from self._ask([search])
            stamps |= {item.key: _stamp(item) for item in page if item.namespace == namespace}
            if len(page) < limit:
                return stamps
            # `PostgresStore` orders the items of one batch anew for each query, so a page must
            # not begin among them.
            end = page[-1].updated_at
            tied = sum(1 for _ in takewhile(end.__eq__, (i.updated_at for i in reversed(page))))
            offset, limit = offset + limit - tied, max(2 * tied, _ITEMS_PER_PAGE)

    def _copy_page(
        self, namespace: Namespace, keys: list[str], entries: dict[str, list[Any]]
    ) -> Op[None]:
        gets = [GetOp(namespace, key, refresh_ttl=False) for key in keys]
        stored = (yield from self.here.read({namespace: keys}))[namespace]
        ours = {key: each.item() for key, each in stored.items() if each.is_live()}
        theirs = dict(zip(keys, (yield from self._ask(gets)), strict=True))
        source = theirs if self.direction == "in" else ours
        due = [k for k in keys if self._is_due(ours.get(k), theirs[k], entries.get(k))]
        puts = [PutOp(namespace, k, item.value if (item := source.get(k)) else None) for k in due]
        if self.direction == "in":
            puts = [put._replace(ttl=self.default_ttl) for put in puts]
            yield from self.here.put(puts, originals=theirs)
            ours |= {key: theirs[key] for key in due}
        elif puts:
            for at, put in enumerate(puts):
                if put.value is not None:
                    content = stored[put.key].content
                    ttl = content["ttl"] if self.there.supports_ttl else None
                    puts[at] = put._replace(index=content["index"], ttl=ttl)
            yield from self._ask(puts)
            written = yield from self._ask([GetOp(namespace, k, refresh_ttl=False) for k in due])
            theirs |= zip(due, written, strict=True)
        self._written += sum(put.value is not None for put in puts)
        equal = (k for k in keys if k in ours and theirs[k] and ours[k].value == theirs[k].value)
        alike = {
            k: [self.direction, _stamp(ours.get(k)), _stamp(theirs[k])] for k in (*due, *equal)
        }
        yield from _ledger.write(self.here.stream(namespace), alike)

    def _is_due(self, ours: Item | None, theirs: Item | None, entry: list[Any] | None) -> bool:
        """Whether to put or delete the item. One that both sides have changed is only noted."""
        came, ours_then, theirs_then = entry or (None, None, None)
        if theirs and theirs_then and theirs.updated_at.timestamp() < theirs_then:
            came = ours_then = theirs_then = None  # The entry speaks of a third store.
        sides = [(theirs, _stamp(theirs) != theirs_then), (ours, _stamp(ours) != ours_then)]
        (source, is_new), (copy, was_written) = sides if self.direction == "in" else sides[::-1]
        if copy is None:
            return source is not None
        if source is None:
            # An item that began here may have gone out to a third store, and never to this one.
            return not was_written and (self.direction == "out" or came == "in")
        if is_new and was_written and source.value != copy.value:
            self._disputed += 1
            self._examples = [*self._examples, f"{copy.key!r} in {copy.namespace!r}"][:3]
        return is_new and not was_written

    def _ask(self, ops: Sequence[Any]) -> Op[list[Any]]:
        return (yield either(lambda _: self.there.batch(ops), lambda _: self.there.abatch(ops)))  # type: ignore[no-any-return]


def _stamp(item: Item | None) -> float | None:
    return None if item is None else item.updated_at.timestamp()
