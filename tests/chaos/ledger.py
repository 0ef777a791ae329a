"""Matches the final log with the commits that clients sent."""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import accumulate, chain
from math import inf

from tests.chaos.history import Answered, Change, Opened, Pruning, Sent, Stored

ERASURES = ("erase", "redact")


@dataclass(slots=True)
class Commit:
    sent: Sent  # The first time.
    tries: int = 0
    answers: list = field(default_factory=list)
    events: dict = field(default_factory=dict)  # By stream.

    @property
    def acknowledged_at(self):
        return min((a.time for a in self.answers if a.status == "landed"), default=None)

    @property
    def refused(self):
        """Whether every try was answered with "nothing was written"."""
        return sum(answer.status == "refused" for answer in self.answers) == self.tries

    @property
    def keys(self):
        """A save is repeated under its turn's key, and does not use that up."""
        is_save = self.sent.name != self.sent.writer
        return set() if is_save else {self.sent.key, *(a.key for a in self.answers)} - {None}


class Spans:
    """Stretches of time."""

    def __init__(self, spans):
        spans = sorted(spans)
        self._starts = [start for start, _ in spans]
        self._latest_ends = [-inf, *accumulate((end for _, end in spans), max)]

    def overlap(self, start, end):
        return self._latest_ends[bisect_left(self._starts, end)] > start


class Ledger:
    """Every change is unique among its writer's, so each event names the commit that made it."""

    def __init__(self, history):
        self.turns = {opened.turn_id: opened for opened in history[Opened]}
        self.commits = {}
        for sent in sorted(history[Sent], key=lambda sent: sent.time):
            self.commits.setdefault(sent.name, Commit(sent)).tries += 1
        for answer in history[Answered]:
            self.commits[answer.name].answers.append(answer)

        self.log = defaultdict(list)
        for event in history[Stored]:
            self.log[event.stream].append(event)
        self.closings = {c.sent.closes: [] for c in self.commits.values() if c.sent.closes}
        self._split_closings()
        self.destroyed = set()  # Of (stream, version). The log has them as they were sent.
        forks = [commit for commit in self.commits.values() if commit.sent.copies]
        self.forks = {commit.sent.copies[2] for commit in forks}
        self._restore(self.log.keys() - self.forks)
        for commit in forks:
            source, version, target = commit.sent.copies
            copy = [event.change for event in self.log.get(source, [])[:version]]
            commit.sent = commit.sent._replace(writes={target: copy})
        self._restore(self.log.keys() & self.forks)

        senders = {
            (commit.sent.writer, stream, change): commit
            for commit in self.commits.values()
            for stream, changes in commit.sent.writes.items()
            for change in changes
        }
        self.author = {}  # By (stream, version).
        self.strays = []
        erasures = defaultdict(list)
        for event in chain.from_iterable(self.log.values()):
            if commit := senders.get((event.writer, event.stream, event.change)):
                commit.events.setdefault(event.stream, []).append(event)
                self.author[event.stream, event.version] = commit
                if event.change.kind in ERASURES:
                    erasures[event.stream].append((commit.sent.time, commit.acknowledged_at or inf))
            else:
                self.strays.append(event)
        self.landed = [commit for commit in self.commits.values() if commit.events]
        self.erasures = {stream: Spans(spans) for stream, spans in erasures.items()}
        self._names = sorted(self.log)
        prunes = defaultdict(list)
        for prefix, start, before in history[Pruning]:
            prunes[prefix].append((start, before))
        self._prunes = {prefix: Spans(spans) for prefix, spans in prunes.items()}
        # Work that may have gone on after a prune had deleted its key.
        self.forgotten, began = set(), {}
        for turn in sorted(self.turns.values(), key=lambda turn: turn.asked):
            if self.pruned([turn.stream], began.setdefault(turn.work, turn.asked), turn.time):
                self.forgotten.add(turn.work)
        for commit in self.commits.values():
            turn = self.turns.get(commit.sent.writer)
            if turn and self.pruned([turn.stream], began[turn.work], commit.sent.time):
                self.forgotten.add(turn.work)

    def _split_closings(self):
        """A closing erasure is one commit for each stream that it finds."""
        whole = {name: commit for name, commit in self.commits.items() if commit.sent.closes}
        for name, commit in whole.items():
            self.closings[commit.sent.closes].append(self.commits.pop(name))
        for stream, events in self.log.items():
            for index, event in enumerate(events):
                if (closing := whole.get(event.writer)) and stream.startswith(closing.sent.closes):
                    name = f"{event.writer} of {stream}@{event.version}"
                    sent = Sent(name, name, {stream: [Change("erase")]}, closing.sent.time)
                    self.commits[name] = Commit(sent, 1, closing.answers)
                    events[index] = event._replace(writer=name)

    def _closings_of(self, stream):
        return self.closings.get(stream[: stream.rfind("/") + 1], ())

    def closing_from(self, stream):
        """When a closing erasure of the stream was first sent."""
        return min((closing.sent.time for closing in self._closings_of(stream)), default=inf)

    def closed_at(self, stream):
        """When one had returned."""
        return min((c.acknowledged_at or inf for c in self._closings_of(stream)), default=inf)

    def _restore(self, streams):
        """Give each destroyed event, and each redaction, the change that was sent in its place."""
        sent = defaultdict(list)
        for commit in self.commits.values():
            for stream, changes in commit.sent.writes.items():
                if stream in streams and not commit.refused:
                    sent[commit.sent.writer, stream] += changes
        sent = defaultdict(lambda: iter(()), {place: iter(each) for place, each in sent.items()})
        for stream in streams:
            events = self.log[stream]
            for index, event in enumerate(events):
                is_gone = event.change.kind == "destroyed"
                kind = event.change.name if is_gone else event.change.kind
                # A `Remove` that found nothing has left no event.
                original = next((c for c in sent[event.writer, stream] if c.kind == kind), None)
                if is_gone or event.is_pruned:
                    self.destroyed.add((stream, event.version))
                if original and (is_gone or kind == "redact"):
                    events[index] = event._replace(change=original)

    def erased(self, streams, start, end=inf):
        """Whether one of the streams may have been erased or redacted between two times."""
        return any(
            (stream in self.erasures and self.erasures[stream].overlap(start, end))
            or self.closing_from(stream) < end
            for stream in streams
        )

    def pruned(self, streams, since=-inf, by=inf):
        """Whether by one time a prune may have reached what the streams got at another."""
        return any(
            stream.startswith(prefix) and prunes.overlap(since, by)
            for prefix, prunes in self._prunes.items()
            for stream in streams
        )

    def with_absent(self, versions, prefixes):
        """A read of a prefix has also read, at version 0, all that was created there later."""
        absent = {}
        for prefix in prefixes:
            first, end = (bisect_left(self._names, name) for name in (prefix, prefix + "\uffff"))
            absent.update(dict.fromkeys(self._names[first:end], 0))
        return {stream: at for stream, at in (absent | versions).items() if at is not None}
