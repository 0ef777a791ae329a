"""Checks of the work under one key: its saves, its calls, and how it was stopped."""

from collections import defaultdict
from itertools import pairwise

from tests.chaos.history import Barred, Doomed, Got, Interrupting, Ran, Stopped


def _grouped(items, key):
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def _commits_by_work(ledger):
    """What each work's attempts have saved and committed, in the order in which it was sent."""
    of_turns = (commit for commit in ledger.landed if commit.sent.writer in ledger.turns)
    return _grouped(of_turns, lambda commit: ledger.turns[commit.sent.writer].work)


def check_resumption(history, ledger):
    """An attempt builds on all that its work has saved, and nothing follows the work's commit."""
    landed = _commits_by_work(ledger)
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
        if turn.resumed and not earlier:
            yield "wrong resumption", f"turn {turn.turn_id} resumed {turn.work}, which had no save"
        elif known and (not turn.resumed or known[-1].sent.ends_turn):
            yield (
                "wrong resumption",
                f"turn {turn.turn_id} opened as if before {known[-1].sent.name}",
            )


def check_once(history, ledger):
    attempts = _grouped(ledger.turns.values(), lambda turn: turn.work)
    runs = _grouped(history[Ran], lambda ran: ran.call)

    def was_erased(work, by):
        """An erasure of what any attempt touched destroys the calls of all."""
        return any(ledger.erased(turn.streams, turn.asked, by) for turn in attempts[work])

    for work, _, time in history[Barred]:
        if not was_erased(work, time):
            yield "unexpected error", f"an attempt at {work} raised Erased, and nothing was"
    for call, given in _grouped(history[Got], lambda got: got.call).items():
        texts, times = {got.result for got in given}, [got.time for got in given]
        is_ambiguous = len(texts) > 1 and not was_erased(call[0], max(times))
        if is_ambiguous or texts - {ran.result for ran in runs[call]}:
            yield "wrong call result", f"{call} gave {sorted(texts)}"
        for ran in runs[call]:
            if ledger.turns[ran.turn_id].asked > min(times) and not was_erased(call[0], ran.time):
                yield "repeated call", f"{call} ran again after it had returned"
    callers = {}
    for call, made in runs.items():
        if len(made) > 1 and made[0].at_most_once:
            yield "repeated call", f"{call} ran {len(made)} times, and was to run at most once"
        keys = {ran.outside_key for ran in made}
        if len(keys) > 1 or any(callers.setdefault(key, call) != call for key in keys):
            yield "wrong call key", f"{call} has no one key of its own: {sorted(keys)}"


def check_interrupts(history, ledger):
    for (turn_id,) in history[Doomed]:
        if turn_id in ledger.commits and ledger.commits[turn_id].events:
            yield "ignored interrupt", f"turn {turn_id} committed after it was interrupted"
    first_asked = dict(sorted(history[Interrupting], key=lambda asked: -asked.time))
    for stream, time in history[Stopped]:
        if first_asked.get(stream, time) >= time:
            yield "stray interrupt", f"a turn on {stream} was stopped, and nobody had asked"
