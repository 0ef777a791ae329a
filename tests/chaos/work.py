"""Checks of the work under one key: its saves, its calls, and how it was stopped."""

from collections import defaultdict
from itertools import chain, pairwise
from math import inf

from tests.chaos.history import (
    JOB,
    RESULT,
    TOOL,
    Barred,
    Cancelling,
    Doomed,
    Got,
    Interrupting,
    Ran,
    Stopped,
    Taken,
)


def grouped(items, key):
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def commits_by_work(ledger):
    """What each work's attempts have saved and committed, in the order in which it was sent."""
    of_turns = (commit for commit in ledger.landed if commit.sent.writer in ledger.turns)
    of_turns = (c for c in of_turns if ledger.turns[c.sent.writer].work not in ledger.forgotten)
    return grouped(of_turns, lambda commit: ledger.turns[commit.sent.writer].work)


def check_resumption(history, ledger):
    """An attempt builds on all that its work has saved, and nothing follows the work's commit."""
    landed = commits_by_work(ledger)
    for work, commits in landed.items():
        for before, after in pairwise(commit.sent for commit in commits):
            turn = ledger.turns[after.writer]
            if before.ends_turn:
                yield "repeated work", f"{work} has both committed {before.name} and {after.name}"
            elif before.writer != after.writer and (turn.time < before.time or not turn.resumed):
                yield "repeated work", f"{after.name} of {work} did not know of {before.name}"
    for turn in ledger.turns.values():
        earlier = [c for c in landed.get(turn.work, ()) if c.sent.time < turn.time]
        known = [c for c in earlier if (c.acknowledged_at or turn.asked) < turn.asked]
        if turn.resumed and not earlier and turn.work not in ledger.forgotten:
            yield "wrong resumption", f"turn {turn.turn_id} resumed {turn.work}, which had no save"
        elif known and (not turn.resumed or known[-1].sent.ends_turn):
            yield (
                "wrong resumption",
                f"turn {turn.turn_id} opened as if before {known[-1].sent.name}",
            )


def check_once(history, ledger):
    attempts = grouped(ledger.turns.values(), lambda turn: turn.work)
    runs = grouped(history[Ran], lambda ran: ran.call)

    def was_erased(work, by):
        """An erasure of what any attempt touched destroys the calls of all."""
        erased = (ledger.erased(turn.streams, turn.asked, by) for turn in attempts[work])
        return work in ledger.forgotten or any(erased)

    for work, streams, time in history[Barred]:
        if not (
            was_erased(work, time)
            or ledger.erased(streams, -inf, time)
            or ledger.pruned(streams, by=time)
        ):
            yield "unexpected error", f"an attempt at {work} raised Erased, and nothing was"
    for call, given in grouped(history[Got], lambda got: got.call).items():
        texts, times = {got.result for got in given}, [got.time for got in given]
        is_ambiguous = len(texts) > 1 and not was_erased(call[0], max(times))
        if is_ambiguous or texts - {ran.result for ran in runs[call]}:
            yield "wrong call result", f"{call} gave {sorted(texts)}"
        for ran in runs[call]:
            if ledger.turns[ran.turn_id].asked > min(times) and not was_erased(call[0], ran.time):
                yield "repeated call", f"{call} ran again after it had returned"
    callers = {}
    for call, made in runs.items():
        if len(made) > 1 and made[0].at_most_once and call[0] not in ledger.forgotten:
            yield "repeated call", f"{call} ran {len(made)} times, and was to run at most once"
        keys = {ran.outside_key for ran in made}
        if len(keys) > 1 or any(callers.setdefault(key, call) != call for key in keys):
            yield "wrong call key", f"{call} has no one key of its own: {sorted(keys)}"


def check_tools(history, ledger):
    """Each answered call of a run has an effect of its own, and only one more may be under way."""
    attempts = grouped(ledger.turns.values(), lambda turn: turn.work)
    landed = commits_by_work(ledger)
    answers = grouped((got for got in history[Got] if got.call[1] == TOOL), lambda g: g.call[0])
    made = grouped((ran for ran in history[Ran] if ran.call[1] == TOOL), lambda r: r.call[0])
    for work, effects in made.items():
        if work in ledger.forgotten:
            continue
        # An erasure destroys the calls. Then only an intact history tells equal ones apart.
        was_erased = any(ledger.erased(t.streams, t.asked) for t in attempts[work])
        own = {turn.stream for turn in attempts[work]}
        kinds = {event.change.kind for stream in own for event in ledger.log.get(stream, ())}
        if was_erased and kinds & {"compact", "clear", "erase", "redact"}:
            continue
        if len({got.call for got in answers[work]}) < len(answers[work]):
            yield "skipped call", f"{work} has answered two calls with the result of one"
        if was_erased:
            continue
        changes = (c for commit in landed[work] for c in chain(*commit.sent.writes.values()))
        results = sum(str(change.value).startswith(RESULT) for change in changes)
        if len({ran.outside_key for ran in effects}) > results + 1:
            yield "repeated call", f"{work} has had more effects than its {results} results explain"
    authors = {
        change.value: ledger.turns[commit.sent.writer].work
        for commit in ledger.landed
        if commit.sent.writer in ledger.turns
        for change in chain(*commit.sent.writes.values())
    }
    for turn_id, text in history[Taken]:
        if authors.get(text, work := ledger.turns[turn_id].work) != work:
            yield "foreign call", f"{work} was given {text}, which {authors[text]} had left"


def check_interrupts(history, ledger):
    for (turn_id,) in history[Doomed]:
        if turn_id in ledger.commits and ledger.commits[turn_id].events:
            yield "ignored interrupt", f"turn {turn_id} committed after it was interrupted"
    first_asked = dict(sorted(history[Interrupting], key=lambda asked: -asked.time))
    cancelled = dict(sorted(history[Cancelling], key=lambda asked: -asked.start))
    for stream, time, key in history[Stopped]:
        was_asked = min(first_asked.get(stream, inf), cancelled.get(key, inf)) < time
        if key and key.startswith(JOB):
            continue  # A worker also stops a handler whose run it has lost or hands back.
        if not (was_asked or ledger.erased([stream], -inf, time)):
            yield "stray interrupt", f"a turn on {stream} was stopped, and nobody had asked"
