"""Checks of what subscriptions and erasure promise."""

from bisect import bisect_left
from collections import Counter, defaultdict
from math import inf

from tests.chaos.history import (
    Acked,
    Dropped,
    Feed,
    Handled,
    Mirrored,
    Planted,
    Ran,
    Remains,
    Submitted,
    Subscribed,
    Wiped,
    Wiping,
)
from tests.chaos.ledger import Spans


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


def _remains(history, in_mirror=False):
    """Where each text was last found. The log yields to other tables, since it may hold a fork."""
    found = (each for each in history[Remains] if each.in_mirror == in_mirror)
    ordered = sorted(found, key=lambda each: (each.time, each.table != "events"))
    return {text: each for each in ordered for text in each.texts}


def check_wipes(history, ledger):
    remains = _remains(history)
    last_wiped = {wiped.tenant: wiped.start for wiped in sorted(history[Wiped])}
    for tenant, text, time in history[Planted]:
        if time < last_wiped.get(tenant, time) and text in remains:
            yield "survived erasure", f"{remains[text].table} still holds {text} of {tenant}"

    ends, spans = {wiped[:2]: wiped.end for wiped in history[Wiped]}, defaultdict(list)
    for tenant, start in history[Wiping]:
        spans[tenant].append((start, ends.get((tenant, start), inf)))
    for tenant, opened_at, time in history[Dropped]:
        if not Spans(spans[tenant]).overlap(opened_at, time):
            yield "dropped result", f"a call in {tenant} ran, and its record was refused"


def _to_destroy(events):
    """For each version of a stream, that of the first erasure or redaction which covers it."""
    covered, intact, by_fragment = {}, [], defaultdict(list)
    for event in events:
        kind, text, name = event.change[:3]
        if kind in ("erase", "redact"):
            versions = intact if kind == "erase" else by_fragment[name or text]
            while versions:
                covered.setdefault(versions.pop(), event.version)
        elif kind in ("add", "compact"):
            by_fragment[name or text].append(event.version)
        intact.append(event.version)
    return covered


def check_erasure(history, ledger):
    remains, in_mirror = _remains(history), _remains(history, in_mirror=True)
    mirrored = {stream for (stream,) in history[Mirrored]}
    copied = {
        event.change.value
        for fork in ledger.forks
        for event in ledger.log.get(fork, ())
        if (fork, event.version) not in ledger.destroyed
    }

    def holder(stream, text, erasure):
        found = remains.get(text)
        if found and found.time >= (erasure.acknowledged_at or inf):
            return None if found.table == "events" and text in copied else found.table
        if stream in mirrored and text in in_mirror and in_mirror[text].time == inf:
            return f"the mirror's {in_mirror[text].table}"
        return None

    for key, stream, text, _, end in history[Submitted]:
        erasures = (
            ledger.author[stream, e.version]
            for e in ledger.log.get(stream, ())
            if e.change.kind == "erase" and (stream, e.version) in ledger.author
        )
        gone_by = [each.acknowledged_at or inf for each in erasures if each.sent.time > end]
        if ledger.closed_at(stream) < inf:
            gone_by.append(ledger.closed_at(stream))
        if text in remains and any(remains[text].time >= time for time in gone_by):
            yield "survived erasure", f"{remains[text].table} still holds the input of {key}"
    for ran in history[Ran]:
        if ran.result in remains and ledger.closed_at(ledger.turns[ran.turn_id].stream) < inf:
            found = remains[ran.result]
            if found.time == inf:
                yield "survived erasure", f"{found.table} holds {ran.result} of a closed stream"
    for stream in ledger.log.keys() - ledger.forks:
        if ledger.closed_at(stream) < inf and ledger.log[stream][-1].change.kind != "erase":
            yield "survived erasure", f"{stream} was closed, and does not end in an erasure"
        covered = _to_destroy(ledger.log[stream])
        for event in ledger.log[stream]:
            where, text = f"{stream}@{event.version}", event.change.value
            is_gone = (stream, event.version) in ledger.destroyed
            if not (erasure := ledger.author.get((stream, covered.get(event.version)))):
                if is_gone and not ledger.pruned([stream]):
                    yield "lost write", f"{where} is destroyed, and no erasure covers it"
            elif event.change.kind in ("add", "put", "compact", "adjust") and (
                table := holder(stream, text, erasure) if is_gone else "the log"
            ):
                yield "survived erasure", f"{table} still holds {text} of {where}"
