"""How a namespace of `EventStoreMemory` lies in its stream. This is a permanent format.

The section `memories` holds, in the order of the last updates:

    key:<key>       An item: "created" and "updated" in seconds since 1970, "ttl" in minutes,
                    "index" as it was given, and "value". "@search" is its first text to search,
                    and "texts" counts them. Without "value", "@search" is the value itself.
    text<n>:<key>   A further text: "@search", with the "key" and "updated" of its item.

The value `read:<key>` is the time of the last read that prolonged the item's life.
"""

import json
import operator
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any, NamedTuple

from langgraph.store.base import Item, PutOp, SearchItem, get_text_at_path

from eventstore import Add, Change, InvalidInput, Put, Remove, Unset

SECTION = "memories"

_REFRESH_AFTER = 0.01  # Of the time to live. Each refresh is an event, so reads must not all be.
_OPERATORS = {
    "$eq": operator.eq,
    "$ne": operator.ne,
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}


def item_id(key: str) -> str:
    return f"key:{key}"


def text_id(key: str, number: int) -> str:
    return f"text{number}:{key}"


def read_name(key: str) -> str:
    return f"read:{key}"


def value_of(content: dict[str, Any]) -> dict[str, Any]:
    return content.get("value", content["@search"])  # type: ignore[no-any-return]


class Stored(NamedTuple):
    """An item as the log holds it."""

    namespace: tuple[str, ...]
    key: str
    content: dict[str, Any]
    read_at: float | None

    @property
    def value(self) -> dict[str, Any]:
        return value_of(self.content)

    def age(self) -> float:
        """The part of its time to live that has passed since it was last written or refreshed."""
        if (ttl := self.content["ttl"]) is None:
            return 0
        seconds: float = time.time() - max(self.content["updated"], self.read_at or 0)
        return seconds / (60 * ttl) if ttl > 0 else 1

    def is_live(self) -> bool:
        return self.age() < 1

    def refresh(self) -> list[Change]:
        return [Put(read_name(self.key), time.time())] if self.age() > _REFRESH_AFTER else []

    def removal(self) -> list[Change]:
        texts = [Remove(text_id(self.key, n)) for n in range(1, self.content["texts"])]
        read = [] if self.read_at is None else [Unset(read_name(self.key))]
        return [*texts, *read, Remove(item_id(self.key))]

    def without_value(self) -> "Stored":
        """All that a put over it needs."""
        content = {**self.content, "@search": None, "value": None}
        return Stored(self.namespace, self.key, content, self.read_at)

    def item(self) -> Item:
        return Item(**self._fields_of_item())

    def search_item(self, score: float | None) -> SearchItem:
        return SearchItem(**self._fields_of_item(), score=score)

    def _fields_of_item(self) -> dict[str, Any]:
        return {
            "namespace": self.namespace,
            "key": self.key,
            "value": self.value,
            "created_at": datetime.fromtimestamp(self.content["created"], UTC),
            "updated_at": datetime.fromtimestamp(self.content["updated"], UTC),
        }


class Indexing(NamedTuple):
    """What is searched of an item: `fields`, unless its put names others. None is all its text."""

    fields: Sequence[str] | None
    is_embedded: bool


def changes(
    put: PutOp, old: Stored | None, indexing: Indexing, original: Item | None = None
) -> list[Change]:
    """What replaces or deletes `old`. A copy keeps the times of its `original`."""
    removal = old.removal() if old else []
    if put.value is None:
        return removal
    if not isinstance(put.value, Mapping):
        raise InvalidInput(f"an item's value is a dict, not a {type(put.value).__name__}")
    if put.ttl is not None and not isinstance(put.ttl, int | float):
        raise InvalidInput(f"ttl is a number of minutes, not a {type(put.ttl).__name__}")
    if put.index not in (None, False) and not (
        isinstance(put.index, list | tuple) and all(isinstance(path, str) for path in put.index)
    ):
        raise InvalidInput(f"index is a list of fields, False or None, not {put.index!r}")
    value, now = dict(put.value), time.time()
    with suppress(TypeError, ValueError, RecursionError):  # The store then names the cause.
        value = json.loads(json.dumps(value))  # As on `PostgresStore`, the key 7 becomes "7".
    created = old.content["created"] if old and old.is_live() else now
    updated, read = now, []
    if original is not None:
        created, updated = original.created_at.timestamp(), original.updated_at.timestamp()
        read = [] if put.ttl is None else [Put(read_name(put.key), now)]  # Its life begins now.
    paths = indexing.fields if put.index is None else put.index or ()
    # Search takes a text that starts like JSON apart, unless a space comes first. The model must
    # get the text that it gets from LangGraph's stores.
    space = " " if indexing.is_embedded else ""
    texts: list[Any] = [value]
    if paths is not None:
        texts = [space + text for path in paths for text in get_text_at_path(value, path)]
    content = {
        "created": created,
        "updated": updated,
        "ttl": put.ttl,
        "index": put.index,
        "texts": len(texts),
        "@search": texts[0] if texts else None,
        **({} if paths is None else {"value": value}),
    }
    further = [
        Add({"@search": text, "key": put.key, "updated": updated}, SECTION, text_id(put.key, n))
        for n, text in enumerate(texts[1:], 1)
    ]
    return [*removal, *read, *further, Add(content, SECTION, item_id(put.key))]


def matcher(wanted: Mapping[Any, Any]) -> Callable[[Any], bool]:
    """A test of items' values from a filter, whose own keys are all fields, even `$schema`."""
    tests = [_field(name, operand) for name, operand in wanted.items()]
    return tests[0] if len(tests) == 1 else lambda value: all(test(value) for test in tests)


def _condition(wanted: Any) -> Callable[[Any], bool]:
    """A test of one field: a dict of conditions on members, or what a value equals."""
    if isinstance(wanted, dict):
        tests = [_term(name, operand) for name, operand in wanted.items()]
        return tests[0] if len(tests) == 1 else lambda value: all(test(value) for test in tests)
    if isinstance(wanted, list | tuple):
        tests = list(map(_condition, wanted))
        return lambda value: (
            isinstance(value, list)
            and len(value) == len(tests)
            and all(map(operator.call, tests, value))
        )
    return partial(operator.eq, wanted)


def _field(name: object, operand: Any) -> Callable[[Any], bool]:
    test, key = _condition(operand), str(name)
    return lambda value: isinstance(value, dict) and test(value.get(key))


def _term(name: str, operand: Any) -> Callable[[Any], bool]:
    if not str(name).startswith("$"):
        return _field(name, operand)
    if (compare := _OPERATORS.get(name)) is None:
        raise InvalidInput(f"Unsupported operator: {name}")

    def holds(value: Any) -> bool:
        with suppress(TypeError):
            return bool(compare(value, operand))
        with suppress(TypeError, ValueError):  # A number, and one that was written as text.
            return bool(compare(float(value), float(operand)))
        return False

    return holds
