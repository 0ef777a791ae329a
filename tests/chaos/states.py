"""Folds each stream's log, and compares what clients were shown with it."""

from bisect import bisect_left
from collections import defaultdict
from math import inf

from tests.chaos.history import CALL, REPLY, RESULT, Read, View, Windowed


class State:
    """The fold, as the manual describes it."""

    def __init__(self):
        self.fragments = []  # Of [first version, id, text].
        self.values, self.counters = {}, {}
        self.version = 0
        self._rewrites = []  # Of (version, first version of what it rewrote).

    def apply(self, change):
        self.version += 1
        if change.kind == "put":
            self.values[change.name] = change.value
        elif change.kind == "adjust":
            self.counters[change.name] = self.counters.get(change.name, 0) + change.value
        elif change.kind == "compact":
            later = [fragment for fragment in self.fragments if fragment[0] > change.through]
            self.fragments = [[change.through, None, change.value], *later]
            self._rewrites.append((self.version, 0))
        elif change.kind in ("clear", "erase"):
            self.fragments = []
            self._rewrites.append((self.version, 0))
            if change.kind == "erase":
                self.values, self.counters = {}, {}
        elif live := self._target(change):
            if change.kind in ("remove", "redact"):
                self.fragments.remove(live)
            live[2] = change.value
            self._rewrites.append((self.version, live[0]))
        elif change.kind == "add":
            self.fragments.append([self.version, change.name, change.value])

    def live(self, id):
        return next((f for f in self.fragments if f[1] == id), None) if id else None

    def _target(self, change):
        if change.kind == "redact" and not change.name:
            return next((f for f in self.fragments if f[2] == change.value), None)
        return self.live(change.name)

    def rewritten(self, through, since):
        later = self._rewrites[bisect_left(self._rewrites, (since + 1,)) :]
        return any(first <= through for _, first in later)

    def tail(self, length):
        return tuple(text for _, _, text in self.fragments[-length:])

    def window(self, length):
        """The tail, except that a budget always keeps the newest question."""
        tail = self.tail(length) if length else ()
        questions = [t for _, _, t in self.fragments if not t.startswith((CALL, REPLY, RESULT))]
        return (questions[-1], *tail[1:]) if questions and questions[-1] not in tail else tail

    def view(self):
        messages = tuple(text for _, _, text in self.fragments)
        values, counters = (tuple(sorted(each.items())) for each in (self.values, self.counters))
        return View(self.version, messages, values, counters)

    def answer(self, use):
        match use.kind:
            case "value":
                return self.values.get(use.name)
            case "values":
                return tuple(sorted(self.values.items()))
            case "counter":
                return self.counters.get(use.name, 0)
            case "fragment":
                return (live := self.live(use.name)) and live[2]
        return self.tail(use.name)


def check_states(history, ledger):
    views, windows = defaultdict(lambda: defaultdict(set)), defaultdict(set)
    for read in history[Read]:
        for stream, view in read.views.items():
            if not (read.past and ledger.erased([stream], -inf, read.end)):
                views[stream][view.version].add(view)
    for stream, version, texts in history[Windowed]:
        windows[stream, version].add(texts)
    # A fork copies the holes that an erasure has left in its source.
    with_holes = ledger.forks.intersection(stream for stream, _ in ledger.destroyed)
    for stream in {*views, *ledger.log} - with_holes:
        events, seen, state = ledger.log.get(stream, []), views[stream], State()
        wrong = seen.pop(0, set()) - {state.view()}
        for event in events:
            commit = ledger.author.get((stream, event.version))
            if commit and commit.events[stream][0] is event:
                yield from _before_commit(state, event, commit.sent)
            yield from _apply(state, event, commit)
            if state.version in seen:
                wrong |= seen.pop(state.version) - {state.view()}
            if shown := windows.pop((stream, state.version), None):
                texts = max(shown, key=len)
                if len(shown) > 1 or texts != state.window(len(texts)):
                    yield "wrong window", f"{stream} at {state.version} gave {shown}"
        written = {event.change.value for event in events}
        for view in wrong.union(*seen.values()):
            if ghosts := {*view.messages, *dict(view.values).values()} - written:
                yield "aborted read", f"{stream} showed {sorted(ghosts)}, which the log lacks"
            else:
                yield "wrong state", f"{stream} was never {view}"
    for (stream, version), shown in windows.items():
        if version or shown != {()}:
            yield "wrong window", f"{stream} was never at {version} with {shown}"


def _before_commit(state, event, sent):
    """What a turn used must still hold where its commit begins. A `Remove` always comes first."""
    for use in sent.used:
        if use.stream == event.stream and (now := state.answer(use)) != use.seen:
            yield "lost update", f"{sent.name} relied on {use}, but it was {now} by its commit"
    first = sent.writes[event.stream][0]
    if first.kind == "remove" and (event.change == first) != bool(state.live(first.name)):
        yield "wrong removal", f"{sent.name} and {first.name} of {event.stream} at {state.version}"


def _apply(state, event, commit):
    change, where = event.change, f"{event.stream} at {event.version}"
    seen = commit and commit.sent.seen
    if change.kind == "compact" and seen is not None and state.rewritten(change.through, seen):
        yield "lost update", f"the summary in {where} covers a change that its author had not seen"
    state.apply(change)
    if change.kind == "adjust":
        count = state.counters[change.name]
        too_low = change.minimum is not None and count < change.minimum
        if too_low or (change.maximum is not None and count > change.maximum):
            yield "broken bound", f"{change} left {where} with {count}"
        for answer in commit.answers if commit else ():
            if answer.count not in (None, count):
                yield "wrong receipt", f"{where} counted {count}, not {answer.count}"
