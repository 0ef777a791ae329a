"""Taking checkpoints out of a thread, or destroying it."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from eventstore import InvalidInput, NotFound, Remove
from eventstore.adapters.langgraph._layout import CHECKPOINTS, MESSAGES, VALUES, WRITES, Record
from eventstore.adapters.langgraph._operations import Op
from eventstore.adapters.langgraph._reading import delta_channels, metadata_of
from eventstore.adapters.langgraph._thread import Thread
from eventstore.adapters.langgraph._threads import Threads, check_thread_id


def delete_thread(threads: Threads, thread_id: object) -> Op[None]:
    thread_id = check_thread_id(thread_id)
    with suppress(NotFound):
        yield lambda store: store.erase(threads.prefix + thread_id)
    threads.cache.take(threads.cache.slot(thread_id))


def prune(threads: Threads, thread_ids: Sequence[str], strategy: str) -> Op[None]:
    if strategy not in ("keep_latest", "delete", "delete_all"):  # The last is LangGraph's server's.
        raise InvalidInput(f"strategy is 'keep_latest' or 'delete', not {strategy!r}")
    for thread_id in [check_thread_id(each) for each in _listed(thread_ids, "thread_ids")]:
        if strategy == "keep_latest":
            yield from remove(threads, thread_id, _is_head)
        else:
            yield from delete_thread(threads, thread_id)


def delete_for_runs(threads: Threads, run_ids: Sequence[str]) -> Op[None]:
    doomed = {str(run_id) for run_id in _listed(run_ids, "run_ids")}

    def stays(thread: Thread, record: Record) -> bool:
        run_id = metadata_of(thread, record).get("run_id")
        return run_id is None or str(run_id) not in doomed

    thread_id = None
    while doomed and (page := (yield from threads.ids(after=thread_id))):
        for thread_id in page:
            yield from remove(threads, thread_id, stays)


def _listed(ids: Sequence[str], what: str) -> Sequence[str]:
    if isinstance(ids, str):
        raise InvalidInput(f"{what} is a list of ids, not one id")
    return ids


def _is_head(thread: Thread, record: Record) -> bool:
    return thread.heads[record.ns] is record


def remove(threads: Threads, thread_id: str, stays: Callable[[Thread, Record], bool]) -> Op[None]:
    """Take out the checkpoints that do not stay, and the pieces that only they use."""
    has_begun = False

    def work(thread: Thread) -> Op[None]:
        nonlocal has_begun
        yield from thread.read_back()
        checkpoints = thread.checkpoints.values()
        yield from thread.load(*(record.fields()["metadata"] for record in checkpoints))
        kept = [record for record in checkpoints if stays(thread, record)]
        doomed = thread.checkpoints.keys() - {record.key for record in kept}
        # A kept checkpoint's `DeltaChannel` would read short without its ancestors.
        for record in [each for each in kept if (each.ns, each.parent_id) in doomed]:
            for channel in delta_channels(metadata_of(thread, record), record.channels):
                ancestors = thread.ancestors(record.ns, record.parent_id, channel)
                doomed -= {ancestor.key for ancestor in ancestors}
        if not doomed and not has_begun:
            return
        has_begun = True
        records = [record for record in thread.records if record.key not in doomed]
        yield from thread.load(*map(Record.fields, records))
        used = thread.reachable(records) | {record.version for record in records}
        state = (yield lambda s: s.snapshot(thread.stream, at=thread.version))[thread.stream]
        # Each goes only after all that refers to it, in case this takes several commits.
        pieces = state.fragments(MESSAGES) + state.fragments(VALUES)
        pieces.sort(key=lambda piece: -piece.version)
        fragments = state.fragments(WRITES) + state.fragments(CHECKPOINTS) + pieces
        thread.stage([Remove(f.id) for f in fragments if f.version not in used])

    return threads.use(thread_id, work)
