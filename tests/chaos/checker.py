"""Finds what no correct store could have done, in the manner of Jepsen's Elle.

The final log gives each stream's order of writes. From it and from the versions that clients
read follows which transaction must precede which; a cycle means that no serial order exists.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from itertools import accumulate, groupby, pairwise

from tests.chaos.graph import Graph
from tests.chaos.history import (
    Anomaly,
    Assembled,
    Called,
    Exited,
    Feed,
    Followed,
    Read,
    Recorded,
    Replayed,
)
from tests.chaos.ledger import Ledger
from tests.chaos.promises import check_erasure, check_subscriptions, check_wipes
from tests.chaos.states import check_states
from tests.chaos.statuses import (
    check_cancels,
    check_statuses,
    check_watchers,
    check_without_faults,
    check_workers,
)
from tests.chaos.work import check_interrupts, check_once, check_resumption, check_tools

VERDICTS = {"ok", "Conflict", "BoundExceeded", "AlreadyCommitted", "Interrupted", "Abort"}
MISHAPS = {"Unavailable", "OutcomeUnknown", "WaitTimeout", "CancelledError"}
LONGEST_CALL = 60


def check(history, *, has_log=True, has_faults=True):
    """A tenant that was erased has no log to compare the notes with."""
    ledger, checks = None, (_calls, check_wipes)
    if has_log:
        ledger = Ledger(history)
        checks += (_log, _commits, _keys, check_states, _order, _feed, _turns, check_subscriptions)
        checks += (check_resumption, check_once, check_tools, check_interrupts, check_erasure)
        checks += (check_cancels, check_statuses, check_workers, check_watchers)
        checks += () if has_faults else (check_without_faults,)
    found = (Anomaly(*each) for check in checks for each in check(history, ledger))
    return [*history[Anomaly], *found]


def _log(history, ledger):
    for event in ledger.strays:
        yield "stray write", f"no client sent {event}"
    for stream, events in ledger.log.items():
        if [event.version for event in events] != list(range(1, len(events) + 1)):
            yield "version gap", f"the versions of {stream} do not count up from 1"


def _commits(history, ledger):
    for name, commit in ledger.commits.items():
        if not commit.events:
            if commit.acknowledged_at is not None:
                yield "lost write", f"{name} was acknowledged and is not in the log"
            continue
        if commit.refused:
            yield "aborted write", f"{name} was refused and is in the log"
        for stream, changes in commit.sent.writes.items():
            events = commit.events.get(stream, [])
            stored = [event.change for event in events]
            changes = [
                c for c in changes if c.kind != "remove" or c in stored
            ]  # Or it did nothing.
            if stored != changes and Counter(stored) - Counter(changes):
                yield "duplicated write", f"{name} is in {stream} more than once"
            elif len(stored) < len(changes):
                yield "partial commit", f"{stream} lacks some of {name}"
            elif stored != changes or events[-1].version - events[0].version >= len(events):
                yield "reordered write", f"{name} is out of order or split in {stream}"
            elif (read := commit.sent.relies_on.get(stream)) not in (None, events[0].version - 1):
                at = events[0].version
                yield "lost update", f"{name} read {stream} at {read} and wrote version {at}"
        versions = {stream: events[-1].version for stream, events in commit.events.items()}
        for answer in commit.answers:
            if answer.versions not in (None, versions):
                yield "wrong receipt", f"{name} was told {answer.versions}, but made {versions}"
        if sum(answer.status == "landed" and not answer.duplicate for answer in commit.answers) > 1:
            yield "wrong receipt", f"two calls were each told that they had made {name}"


def _keys(history, ledger):
    users = {}
    for commit in ledger.landed:
        for key in commit.keys - ledger.forgotten:
            if (first := users.setdefault(key, commit)) is not commit:
                yield "duplicated write", f"{first.sent.name} and {commit.sent.name} share {key}"


def _order(history, ledger):
    graph, spans = Graph(), {}

    def place_reader(node, versions):
        for stream, version in versions.items():
            if writer := ledger.author.get((stream, version)):
                graph.add(writer.sent.name, node, f"wrote {stream}@{version}, read by")
            if overwriter := ledger.author.get((stream, version + 1)):
                graph.add(node, overwriter.sent.name, f"read {stream}@{version}, overwritten by")

    for (stream, version), commit in ledger.author.items():
        if following := ledger.author.get((stream, version + 1)):
            graph.add(commit.sent.name, following.sent.name, f"wrote {stream}@{version} before")
    for commit in ledger.landed:
        sent = commit.sent
        place_reader(sent.name, ledger.with_absent(sent.relies_on, sent.prefixes))
        spans[sent.name] = sent.time, commit.acknowledged_at
    yield from _place_users_of_values(graph, ledger)
    for number, read in enumerate(history[Read]):
        if read.instant:
            versions = {stream: view.version for stream, view in read.views.items()}
            versions = ledger.with_absent(versions, read.prefixes)
            if torn := _torn_commit(ledger, versions):
                yield "torn read", f"the snapshot {versions} holds a part of {torn}"
            else:
                place_reader(f"snapshot {number}", versions)
                spans[f"snapshot {number}"] = read.start, read.end

    kind, cycles = "dependency cycle", graph.cycles()
    if not cycles:
        _add_real_time(graph, spans)
        kind, cycles = "stale read", graph.cycles()
    for cycle in cycles:
        steps = [(node, why) for node, why in cycle if why]
        yield kind, " ".join(f"{node} {why}" for node, why in steps) + f" {steps[0][0]}"


def _place_users_of_values(graph, ledger):
    """A turn that used one value comes after the `Put` that it saw, and before the next."""
    puts, following, last = {}, {}, {}
    for stream, events in ledger.log.items():
        for event in events:
            if event.change.kind == "put" and (by := ledger.author.get((stream, event.version))):
                place = stream, event.change.name
                puts[*place, event.change.value] = following[*place, last.get(place)] = by.sent.name
                last[place] = event.change.value
    for commit in ledger.landed:
        for stream, kind, name, seen in commit.sent.used:
            if kind != "value" or (seen is None and stream in ledger.erasures):
                continue  # An erasure unsets a value, so its absence has no one place.
            if writer := puts.get((stream, name, seen)):
                graph.add(writer, commit.sent.name, f"put {name} of {stream}, used by")
            elif seen is not None:
                yield "aborted read", f"{stream} showed {seen} as {name}, which the log lacks"
            if overwriter := following.get((stream, name, seen)):
                graph.add(commit.sent.name, overwriter, f"used {name} of {stream}, overwritten by")


def _torn_commit(ledger, versions):
    """A commit that is the newest in one stream, and not whole. Older ones show as cycles."""
    for head in versions.items():
        if commit := ledger.author.get(head):
            for stream, events in commit.events.items():
                if versions.get(stream, events[-1].version) < events[-1].version:
                    return commit.sent.name
    return None


def _add_real_time(graph, spans):
    """What ended precedes what began later: through a chain of instants, to stay linear."""
    ends = sorted((end, node) for node, (_, end) in spans.items() if end is not None)
    for instant, (_, node) in enumerate(ends):
        graph.add(node, instant, "ended before the start of")
        graph.add(instant, instant + 1, None)
    for node, (start, _) in spans.items():
        if earlier := bisect_left(ends, (start,)):
            graph.add(earlier - 1, node, None)


def _feed(history, ledger):
    for (feed,) in history[Feed]:
        events = {(e.stream, e.version): e for log in ledger.log.values() for e in log}
        places = {(stream, version): position for position, stream, version in feed}
        for stream, version in events.keys() - places.keys():
            yield "feed gap", f"the feed lacks {stream}@{version}"
        if len(places) < len(feed) or places.keys() - events.keys():
            yield "feed disorder", "the feed repeats an event, or has one that the log lacks"
            continue
        if any(first[0] >= second[0] for first, second in pairwise(feed)):
            yield "feed disorder", "positions do not rise"
        for (stream, version), position in places.items():
            if places.get((stream, version + 1), position) < position:
                yield "feed disorder", f"{stream}@{version} comes after its successor"
        runs = [commit for commit, _ in groupby(events[entry[1:]].commit_id for entry in feed)]
        if len(set(runs)) < len(runs):
            yield "feed disorder", "a commit's events are not together"
        yield from _followers(history, ledger, feed, places)


def _followers(history, ledger, feed, places):
    acknowledged = sorted(
        (commit.acknowledged_at, places.get((stream, events[-1].version), 0))
        for commit in ledger.landed
        if commit.acknowledged_at is not None
        for stream, events in commit.events.items()
    )
    due = [0, *accumulate((position for _, position in acknowledged), max)]
    positions = [position for position, _, _ in feed]
    for followed in history[Followed]:
        reach = followed.entries[-1][0] if followed.entries else followed.after
        if followed.to_the_end:  # Then it owes all that was acknowledged before it began.
            reach = max(reach, due[bisect_left(acknowledged, (followed.start,))])
        part = feed[bisect_right(positions, followed.after) : bisect_right(positions, reach)]
        expected = [entry for entry in part if entry[1].startswith(followed.prefix)]
        if not followed.after and ledger.pruned([followed.prefix]):
            continue  # From the start, it gets what remains.
        if missed := {entry[1:] for entry in expected} - {entry[1:] for entry in followed.entries}:
            yield "feed gap", f"a follower after {followed.after} missed {sorted(missed)[:5]}"
        elif followed.entries != expected:
            yield "feed disorder", f"a follower after {followed.after} saw another order"


def _turns(history, ledger):
    contexts = {(each.turn_id, each.step): each for each in history[Assembled]}
    committed = {commit.sent.writer for commit in ledger.landed if commit.sent.ends_turn}
    on_record = committed.copy()
    for turn_id, time in history[Exited]:  # No failure is recorded under a closed prefix.
        if turn_id not in ledger.turns or ledger.closing_from(ledger.turns[turn_id].stream) >= time:
            on_record.add(turn_id)
    for turn_id, step, digest in history[Replayed]:
        turn = ledger.turns.get(turn_id)
        if digest == "erased" and turn and ledger.erased(turn.streams, turn.asked):
            continue
        if digest in ("erased", None) and turn and ledger.pruned([turn.stream], turn.asked):
            continue
        if digest != contexts[turn_id, step].digest and (digest or turn_id in on_record):
            yield "replay mismatch", f"step {step} of turn {turn_id}"

    outcomes = dict(history[Recorded])
    for turn_id in on_record | outcomes.keys():
        outcome, turn = outcomes.get(turn_id), ledger.turns.get(turn_id)
        if outcome is None and turn and ledger.pruned([turn.stream], turn.asked):
            continue
        if outcome is None or (outcome == "committed") != (turn_id in committed):
            yield "wrong turn record", f"turn {turn_id} is recorded as {outcome}"


def _calls(history, ledger):
    for call in history[Called]:
        if call.ending not in VERDICTS | MISHAPS:
            yield "unexpected error", f"{call.kind} raised {call.ending}: {call.detail}"
        if call.seconds > LONGEST_CALL:
            yield "unbounded call", f"{call.kind} took {call.seconds:.0f} s"
