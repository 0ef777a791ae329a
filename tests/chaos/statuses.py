"""Checks of a run's row: what `cancel` promises, and which status a run can have when."""

from collections import Counter
from itertools import pairwise
from math import inf

from tests.chaos.history import (
    CALL,
    JOB,
    REPLY,
    Cancelled,
    Cancelling,
    Handling,
    Interrupting,
    Ran,
    Retrying,
    Served,
    Status,
    Submitted,
    Tried,
    Trying,
    Watched,
)
from tests.chaos.work import commits_by_work, grouped

FINAL = {"done", "cancelled"}
STATUSES = {None, "queued", "running", "stalled", "failed", "interrupted", *FINAL}


def check_cancels(history, ledger):
    landed, runs = commits_by_work(ledger), grouped(history[Ran], lambda ran: ran.call[0])
    attempts = grouped(ledger.turns.values(), lambda turn: turn.work)
    for key, cancels in grouped(history[Cancelled], lambda cancel: cancel.key).items():
        ends = [cancel.end for cancel in cancels if cancel.was_open]
        if not ends or key in ledger.forgotten:
            continue
        if len(ends) > 1:
            yield "wrong status", f"{len(ends)} calls were each told that they had cancelled {key}"
        for commit in landed[key]:
            if commit.sent.ends_turn or commit.sent.time > min(ends):
                yield "ignored cancel", f"{key} was cancelled, and {commit.sent.name} has landed"
        if any(turn.asked > min(ends) for turn in attempts[key]):
            yield "ignored cancel", f"a turn opened under {key} after it was cancelled"
        late = Counter(ran.turn_id for ran in runs[key] if ran.time > min(ends))
        if max(late.values(), default=0) > 1:
            yield "ignored cancel", f"a turn started several calls after {key} was cancelled"


class Runs:
    """The model of a run's status, from what its clients did and were told."""

    def __init__(self, history, ledger):
        self._ledger, self._landed = ledger, commits_by_work(ledger)
        self._trying, self._tried, self._cancelling, self._cancelled, self._submitted = (
            grouped(history[kind], lambda record: record.key)
            for kind in (Trying, Tried, Cancelling, Cancelled, Submitted)
        )
        self._handlings = grouped(history[Handling], lambda handling: handling.key)
        self._interrupted = dict(sorted(history[Interrupting], key=lambda asked: -asked.time))

    def allowed(self, key, start, end):
        """The statuses that the run may have had at some instant between two times."""
        ledger, commits = self._ledger, self._landed[key]
        tries = [each for each in self._trying[key] if each.start < end]
        if not tries:
            return {None}
        first = min(each.start for each in tries)
        if key in ledger.forgotten or ledger.pruned([tries[0].stream], first, end):
            return STATUSES
        if any(each.was_open and each.end < start for each in self._cancelled[key]):
            return {"cancelled"}
        if any(c.sent.ends_turn and (c.acknowledged_at or inf) < start for c in commits):
            return {"done"}

        stream, statuses = tries[0].stream, set(STATUSES)
        has_returned = any(h.ending == "ok" and h.end < end for h in self._handlings[key])
        if not has_returned and not any(c.sent.ends_turn and c.sent.time < end for c in commits):
            statuses.remove("done")
        stored = [commit.acknowledged_at or inf for commit in commits]
        if min(stored + [each.end for each in self._submitted[key]], default=inf) < start:
            statuses.remove(None)  # Before a save, a server's crash may take the row back.
            if ledger.closed_at(stream) < start:
                statuses &= FINAL
        is_closing = ledger.closing_from(stream) < end
        if not is_closing and not any(each.start < end for each in self._cancelling[key]):
            statuses.discard("cancelled")
        # The redaction of what a submitted run wrote, wherever, takes its input.
        written = {s for c in commits for s in c.sent.writes} if key.startswith(JOB) else ()
        is_erased = ledger.erased([stream, *written], first, end)
        if self._interrupted.get(stream, inf) > end and not is_erased:
            statuses.discard("interrupted")

        ended = sorted((each for each in self._tried[key] if each.end < start), key=lambda t: t.end)
        if len(ended) == len(tries):  # No attempt is alive, and none has left its end unrecorded.
            statuses -= {"queued", "running", "stalled"}
            *others, last = ended
            if last.ending == "Interrupted" and all(each.end < last.start for each in others):
                statuses &= {"interrupted", "cancelled"}
        return statuses


def check_statuses(history, ledger):
    runs = Runs(history, ledger)
    for key, status, start, end in history[Status]:
        allowed = runs.allowed(key, start, end)
        if not allowed & ({"failed", "stalled"} if status == "unfinished" else {status}):
            yield "wrong status", f"{key} was {status}, not one of {sorted(map(str, allowed))}"
    for key, start, end, was_open in history[Cancelled]:
        allowed = runs.allowed(key, start, end)
        if not was_open and not allowed & {None, *FINAL}:
            yield "wrong status", f"cancel found {key} ended, not one of {sorted(allowed)}"
    for key, seen in grouped(history[Status], lambda status: status.key).items():
        ends = [each for each in seen if each.status in FINAL]
        if ends and runs.allowed(key, inf, inf) != STATUSES:
            first = min(ends, key=lambda each: each.end)
            if any(each.start > first.end and each.status != first.status for each in seen):
                yield "wrong status", f"{key} did not stay {first.status}"


def check_workers(history, ledger):
    """Every submitted run is served, and those of a stream one after another."""
    served = {run.key: run for run in history[Served]}
    retried = {each.key for each in history[Retrying]}
    first = {each.key: each for each in sorted(history[Submitted], key=lambda each: -each.end)}
    asked = {each.key: each.start for each in sorted(history[Trying], key=lambda each: -each.start)}
    for queue in grouped(first.values(), lambda submitted: submitted.stream).values():
        for submitted in queue:
            if (run := served.get(submitted.key)) is None or run.ended_at is None:
                yield "lost run", f"{submitted.key} was submitted, and is left as {run}"
        for one, other in pairwise(sorted(queue, key=lambda submitted: submitted.end)):
            before, after = served.get(one.key), served.get(other.key)
            if not (before and after and after.started_at) or one.key in retried:
                continue
            is_earlier = one.end < asked[other.key] and before.status in ("done", "failed")
            if is_earlier and before.ended_at > after.started_at:
                yield "overtaken run", f"{other.key} started before {one.key} had ended"


def check_watchers(history, ledger):
    """A client that applies a run's chunks ends with the text of its stored replies."""
    landed = commits_by_work(ledger)
    submitted = {each.key: each for each in sorted(history[Submitted], key=lambda s: -s.start)}
    attempts = grouped(ledger.turns.values(), lambda turn: turn.work)
    for key, chunks, end in history[Watched]:
        if any(one[0] >= other[0] for one, other in pairwise(chunks[:-1])):
            yield "wrong chunks", f"the positions of {key} do not rise: {chunks}"
        stream = submitted[key].stream
        touched = {stream}.union(*(turn.streams for turn in attempts[key]))
        if chunks[-1][2] != "done" or ledger.erased(touched, submitted[key].start, end):
            continue
        shown = []
        for position, kind, data in chunks:
            if kind == "restart":
                shown = [chunk for chunk in shown if chunk[0] <= data]
            elif kind == "text":
                shown.append((position, data))
        texts = [str(c.value) for commit in landed[key] for c in commit.sent.writes.get(stream, ())]
        stored = "".join(text for text in texts if text.startswith((REPLY, CALL)))
        if "".join(text for _, text in shown) != stored:
            yield "wrong chunks", f"{key} has stored {stored!r}, and a watcher got {chunks}"


def check_without_faults(history, ledger):
    """What holds only where no worker dies or stops, and no request is late."""
    retries = grouped(history[Retrying], lambda retry: retry.key)
    for key, handlings in grouped(history[Handling], lambda handling: handling.key).items():
        taken_up = sum(each.key == key for each in history[Trying]) > len(handlings) + 1
        for before, after in pairwise(sorted(handlings, key=lambda handling: handling.start)):
            was_retried = any(before.start < each.start < after.start for each in retries[key])
            if taken_up:
                break
            if after.start < before.end:
                yield "overtaken run", f"two handlers of {key} ran at once"
            elif before.ending == "Interrupted" and not was_retried:
                yield "ignored interrupt", f"a worker took {key} up again after it was stopped"
    attempts = grouped(ledger.turns.values(), lambda turn: turn.work)
    sent = {commit.sent.writer: commit.sent.time for commit in ledger.landed}
    for key, _, start, end in (each for each in history[Status] if each.status == "failed"):
        touched = {turn.stream for turn in attempts[key]}
        was_stopped = history[Interrupting] or history[Handling] or ledger.erased(touched, 0, end)
        for turn in () if was_stopped or key in ledger.forgotten else attempts[key]:
            if turn.time < start and end < sent.get(turn.turn_id, 0):
                yield "wrong status", f"{key} was failed while turn {turn.turn_id} was alive"
    for seen in (each for each in history[Status] if each.status == "interrupted"):
        stops = (each.time for each in history[Interrupting] if each.time < seen.start)
        asked = [each.start for each in history[Trying] if each.key == seen.key]
        asked += [each.start for each in retries[seen.key]]
        stop = min(stops, default=inf)
        for turn in ledger.turns.values():
            is_later = turn.work == seen.key and stop < seen.end < turn.time
            if is_later and not any(stop < each < turn.time for each in asked):
                yield "ignored interrupt", f"{seen.key} went on, and nobody had asked anew"
