"""What was copied between a stream and another of LangGraph's stores. This is a permanent format.

A later copy needs it to tell what the source has deleted from what the destination has written
itself. It lies in the stream `copies/<stream>`, so that it outlives an erasure, and holds no
content. Each value is named by a digest of a checkpoint's id or an item's key:

    A checkpoint   ["in" or "out", progress]: which way it first went, and how far its tasks were.
    An item        ["in" or "out", here, there]: which way it last went, and when each side had
                   last updated it, in seconds since 1970.
"""

from collections.abc import Iterable, Mapping
from hashlib import sha256
from itertools import islice
from typing import Any, Literal, TypeAlias

from eventstore import Put
from eventstore.adapters.langgraph._operations import Op

Direction: TypeAlias = Literal["in", "out"]

PREFIX = "copies/"
_PAGE = 1_000


def read(stream: str, keys: Iterable[str]) -> Op[dict[str, list[Any]]]:
    """The entries of those keys that have one."""
    found, pending = dict[str, list[Any]](), iter(keys)
    while names := {_name(key): key for key in islice(pending, _PAGE)}:
        page = yield lambda store, names=names: store.excerpt(PREFIX + stream, values=names)  # type: ignore[misc]
        found |= {names[name]: entry for name, entry in page.values.items()}
    return found


def write(stream: str, entries: Mapping[str, list[Any]]) -> Op[None]:
    pending = (Put(_name(key), entry) for key, entry in entries.items())
    while page := list(islice(pending, _PAGE)):
        yield lambda store, page=page: store.append(PREFIX + stream, *page)  # type: ignore[misc]


def _name(key: str) -> str:
    return sha256(key.encode(errors="surrogatepass")).hexdigest()[:32]
