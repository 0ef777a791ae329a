"""Checks of what `once`, `interrupt`, subscriptions and erasure promise."""

from bisect import bisect_left
from collections import Counter, defaultdict

from tests.chaos.history import (
    Acked,
    Doomed,
    Feed,
    Got,
    Handled,
    Interrupting,
    Planted,
    Ran,
    Remains,
    Stopped,
    Subscribed,
    Wiped,
)


def check_once(history, ledger):
    runs, results = defaultdict(list), defaultdict(list)
    for ran in history[Ran]:
        runs[ran.call].append(ran)
    for got in history[Got]:
        results[got.call].append(got)
    for call, given in results.items():
        texts = {got.result for got in given}
        if len(texts) > 1 or texts - {ran.result for ran in runs[call]}:
            yield "wrong call result", f"{call} gave {sorted(texts)}"
        recorded = min(got.time for got in given)
        if any(ran.opened_after > recorded for ran in runs[call]):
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


def check_subscriptions(history, ledger):
    for (feed,) in history[Feed]:
        for name, prefix, position in history[Subscribed]:
            part = [entry for entry in feed if entry[1].startswith(prefix)]
            handled = set()
            for entries in (batch.entries for batch in history[Handled] if batch.name == name):
                start = bisect_left(part, entries[0])
                if entries != part[start : start + len(entries)]:
                    yield "feed disorder", f"{name} was given a batch that is no piece of the feed"
                handled.update(entries)
            if missed := [entry for entry in part if entry[0] <= position and entry not in handled]:
                yield "skipped event", f"{name} moved past {missed[:5]}, which nobody handled"
    acks = Counter((name, entry) for name, entries in history[Acked] for entry in entries)
    if twice := [ack for ack, count in acks.items() if count > 1]:
        yield "repeated event", f"two transactions each acknowledged {twice[:5]}"


def check_erasure(history, ledger):
    remains = {text: table for table, texts in history[Remains] for text in texts}
    last_wiped = dict(sorted(history[Wiped], key=lambda wiped: wiped.start))
    for tenant, text, time in history[Planted]:
        if time < last_wiped.get(tenant, time) and text in remains:
            yield "survived erasure", f"{remains[text]} still holds {text} of the tenant {tenant}"
    for stream, events in ledger.log.items():
        marks = [event.version for event in events if event.change.kind == "erase"]
        erased_up_to = max(marks, default=0)
        for event in events:
            where, gone = f"{stream}@{event.version}", (stream, event.version) in ledger.destroyed
            if event.version > erased_up_to:
                if gone:
                    yield "lost write", f"{where} is destroyed, and no erasure follows it"
            elif event.change.kind != "erase" and (not gone or event.change.value in remains):
                table = remains.get(event.change.value, "the log")
                yield "survived erasure", f"{table} still holds {event.change.value} of {where}"
