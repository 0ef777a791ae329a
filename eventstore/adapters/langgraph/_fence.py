"""Which run may write: the rules that keep one run from burying another's work.

LangGraph never says whether a write continues the thread or forks it on purpose. But it merges
the config of the tuple that a run starts from into the config of all that the run writes. So
reads mark that config with how and when they were made, and name the run that may follow.
Records carry that name. A run is stale once another has written where it builds.
"""

import os
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, Self

from langchain_core.runnables import RunnableConfig
from yaml.representer import Representer, SafeRepresenter  # type: ignore[import-untyped]

from eventstore.adapters.langgraph._layout import Key, Record
from eventstore.adapters.langgraph._thread import Thread


class Mark(NamedTuple):
    """`read` is "head" for a read of the latest checkpoint. A read by id is "tip" if it found
    the latest one, and else "past": whatever builds on that is a fork on purpose. `version` is the
    thread's at the read, and `since` is the checkpoint's."""

    read: Literal["head", "tip", "past"]
    ns: str
    checkpoint_id: str | None
    version: int
    since: int
    run: str | None


class _MarkedId(str):
    """A thread's id with a mark. Under a key of its own, the mark would reach users' configs,
    make equal snapshots unequal, and be stored and sent back long after it was true."""

    mark: Mark

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)


# `get_state` hands out the same config as a run gets. PyYAML, which LangChain depends on, is the
# one common serializer that does not take a subclass of `str` for text.
for _representer in SafeRepresenter, Representer:
    _representer.add_multi_representer(_MarkedId, lambda to, text: to.represent_str(str(text)))


def marked_id(thread: Thread, record: Record, *, by_id: bool) -> str:
    marked = _MarkedId(thread.id)
    marked.mark = Mark(
        "head" if not by_id else "tip" if thread.heads[record.ns] is record else "past",
        record.ns,
        record.checkpoint_id,
        thread.version,
        record.since,
        os.urandom(8).hex(),
    )
    return marked


def mark_of(config: RunnableConfig, ns: str) -> Mark | None:
    """None for a write that is not to be fenced."""
    configurable = config["configurable"]
    thread_id = configurable["thread_id"]
    if isinstance(thread_id, _MarkedId) and thread_id.mark.ns == ns:
        return thread_id.mark
    # Only a graph fills in the recursion limit. Its read found nothing to mark: the namespace
    # was empty, or, for a subgraph under time travel, was empty at that time.
    if "recursion_limit" in config and not configurable.get("__pregel_replay_state"):
        return Mark("head", ns, None, 0, 1, None)
    return None


def checkpoint_refusal(
    thread: Thread, mark: Mark, parent_id: str | None, metadata: Any
) -> str | None:
    """Why the run may not add a child to this checkpoint, if it may not."""
    head = thread.heads.get(mark.ns)
    if mark.run is None and head is None and metadata.get("step", 0) < 0:
        return None  # The first of a thread, whatever id the caller made up for its parent.
    if parent_id is None:
        is_copy = metadata.get("source") == "fork"
        return None if head is None or is_copy else "another run started the thread first"
    if (mark.ns, parent_id) not in thread.checkpoints:
        return f"checkpoint {parent_id} was deleted, or never stored"
    if mark.read == "head" and head is not None and head.checkpoint_id != parent_id:
        return _moved(parent_id)
    return _rivalry(thread, mark, (mark.ns, parent_id))


def writes_refusal(thread: Thread, mark: Mark, key: Key) -> str | None:
    """The same for a task's writes, which may come before their checkpoint or after its child.

    They need the fence too: a `DeltaChannel` is rebuilt from them, and a resume lives in them.
    """
    head = thread.heads.get(mark.ns)
    if head is None:
        return None if mark.run is None else "the thread was deleted"
    children = thread.children.get(key, ())
    if any(child.run == mark.run and child.version > mark.version for child in children):
        return None  # The run has already won this step.
    if mark.read == "head" and _has_rival([head], mark):
        return _moved(key[1])
    return _rivalry(thread, mark, key)


def _rivalry(thread: Thread, mark: Mark, key: Key) -> str | None:
    if mark.read == "past" and key[1] == mark.checkpoint_id:
        return None
    if _has_rival(thread.children.get(key, ()), mark):
        return _moved(key[1])
    if _has_rival(thread.writes.get(key, ()), mark):
        return f"another run is working on checkpoint {key[1]}"
    return None


def _has_rival(records: Iterable[Record], mark: Mark) -> bool:
    return any(each.version > mark.version and each.run != mark.run for each in records)


def _moved(checkpoint_id: str) -> str:
    return f"another run has moved the thread on from checkpoint {checkpoint_id}"
