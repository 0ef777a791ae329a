"""Taking checkpoints out of a thread, or destroying it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress

from eventstore._log import erasure
from eventstore._model.changes import Remove
from eventstore._model.errors import InvalidInput, NotFound
from eventstore._model.section import Item
from eventstore._runtime.effects import Op
from eventstore.adapters.langgraph._layout import CHECKPOINTS, WRITES
from eventstore.adapters.langgraph._reading import delta_ancestors, metadata_of
from eventstore.adapters.langgraph._thread import Key, Thread, key_of, references
from eventstore.adapters.langgraph._threads import ThreadIds, Threads, check_thread_id


def delete_thread(threads: Threads, thread_id: object) -> Op[None]:
    stream = threads.stream(check_thread_id(thread_id))
    with suppress(NotFound):
        yield from erasure.erase(threads.scope, stream)


def prune(threads: Threads, thread_ids: Sequence[str], strategy: str) -> Op[None]:
    if strategy not in ("keep_latest", "delete"):
        raise InvalidInput(f"strategy is 'keep_latest' or 'delete', not {strategy!r}")
    for thread_id in [check_thread_id(each) for each in _listed(thread_ids, "thread_ids")]:
        if strategy == "delete":
            yield from delete_thread(threads, thread_id)
        else:
            yield from threads.change(thread_id, _Removal(_is_head))


def delete_for_runs(threads: Threads, run_ids: Sequence[str]) -> Op[None]:
    doomed = {str(run_id) for run_id in _listed(run_ids, "run_ids")}

    def stays(thread: Thread, record: Item) -> bool:
        run_id = metadata_of(thread, record).get("run_id")
        return run_id is None or str(run_id) not in doomed

    thread_ids = ThreadIds(threads)
    while doomed and (page := (yield from thread_ids.next_page())) is not None:
        for thread_id in page:
            yield from threads.change(thread_id, _Removal(stays))


def _listed(ids: Sequence[str], what: str) -> Sequence[str]:
    if isinstance(ids, str):
        raise InvalidInput(f"{what} is a list of ids, not one id")
    return ids


def _is_head(thread: Thread, record: Item) -> bool:
    return thread.find(record.data["ns"], None) is record


class _Removal:
    """A plan to take out the checkpoints that do not stay, and the pieces that only they use."""

    def __init__(self, stays: Callable[[Thread, Item], bool]) -> None:
        self._stays = stays
        self._has_begun = False

    def __call__(self, thread: Thread) -> list[Remove]:
        by_key = thread.checkpoints.by_key
        kept = [record for record in by_key.values() if self._stays(thread, record)]
        doomed = by_key.keys() - set(map(key_of, kept))
        doomed.difference_update(_rebuilt_from(thread, kept, doomed))
        if not doomed and not self._has_begun:
            return []
        self._has_begun = True
        records = thread.items(WRITES) + thread.items(CHECKPOINTS)
        used = _pieces_used(thread, (each for each in records if key_of(each) not in doomed))
        # Pieces go only after all that refers to them, in case this takes several commits.
        gone = [each for each in records if key_of(each) in doomed]
        pieces = thread.messages | thread.values
        gone += (pieces[version] for version in sorted(pieces.keys() - used, reverse=True))
        return [Remove(item.id(thread.fold.stream)) for item in gone]


def _rebuilt_from(thread: Thread, kept: list[Item], doomed: set[Key]) -> list[Key]:
    """The ancestors without which a kept checkpoint's `DeltaChannel` would read short."""
    needed: list[Key] = []
    for record in kept:
        if (record.data["ns"], record.data["parent"]) in doomed:  # Else its parent speaks for it.
            for channel in _delta_channels(thread, record):
                needed += map(key_of, delta_ancestors(thread, record, channel))
    return needed


def _delta_channels(thread: Thread, record: Item) -> Iterator[str]:
    held = dict(record.data["values"])
    counted = metadata_of(thread, record).get("counters_since_delta_snapshot") or ()
    return (channel for channel in counted if channel not in held)


def _pieces_used(thread: Thread, records: Iterable[Item]) -> set[int]:
    used: set[int] = set()
    pending = [version for record in records for version in references(record.data)]
    while pending:
        if (version := pending.pop()) not in used:
            used.add(version)
            if version in thread.values:
                pending += references(thread.values[version].data)
    return used
