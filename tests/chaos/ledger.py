"""Matches the final log with the commits that clients sent."""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import chain

from tests.chaos.history import Answered, Sent, Stored


@dataclass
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
        return {self.sent.key, *(answer.key for answer in self.answers)} - {None}


class Ledger:
    """Every change is unique among its writer's, so each event names the commit that made it."""

    def __init__(self, history):
        self.destroyed = set()  # Of (stream, version). The log has them as they were sent.
        self.log = defaultdict(list)
        for event in self._restored(history):
            self.log[event.stream].append(event)

        self.commits = {}
        senders = {}
        for sent in sorted(history[Sent], key=lambda sent: sent.time):
            if sent.copies:
                source, version, target = sent.copies
                copy = [event.change for event in self.log.get(source, [])[:version]]
                sent = sent._replace(writes={target: copy})
            commit = self.commits.setdefault(sent.name, Commit(sent))
            commit.tries += 1
            for stream, changes in sent.writes.items():
                senders.update({(sent.writer, stream, change): commit for change in changes})
        for answer in history[Answered]:
            self.commits[answer.name].answers.append(answer)

        self.author = {}  # By (stream, version).
        self.strays = []
        for event in chain.from_iterable(self.log.values()):
            if commit := senders.get((event.writer, event.stream, event.change)):
                commit.events.setdefault(event.stream, []).append(event)
                self.author[event.stream, event.version] = commit
            else:
                self.strays.append(event)
        self.landed = [commit for commit in self.commits.values() if commit.events]
        self._names = sorted(self.log)

    def _restored(self, history):
        """The events, each destroyed one with the change that its writer sent in that place."""
        lost = {(e.writer, e.stream) for e in history[Stored] if e.change.kind == "destroyed"}
        originals = {
            (sent.writer, stream): iter(changes)
            for sent in history[Sent]
            for stream, changes in sent.writes.items()
            if (sent.writer, stream) in lost
        }
        for event in history[Stored]:
            if event.change.kind == "destroyed":
                self.destroyed.add((event.stream, event.version))
                sent = originals.get((event.writer, event.stream), iter(()))
                event = event._replace(change=next(sent, event.change))
            yield event

    def with_absent(self, versions, prefixes):
        """A read of a prefix has also read, at version 0, all that was created there later."""
        absent = {}
        for prefix in prefixes:
            first, end = (bisect_left(self._names, name) for name in (prefix, prefix + "\uffff"))
            absent.update(dict.fromkeys(self._names[first:end], 0))
        return absent | versions
