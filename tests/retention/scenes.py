"""What the tests of pruning share: random histories, and all that can be seen of them."""

import random
from contextlib import contextmanager, suppress
from datetime import timedelta

import pytest
from sqlalchemy import DateTime, literal, select

from eventstore import (
    Add,
    Adjust,
    Assembler,
    Clear,
    Compact,
    Conflict,
    Erased,
    NotFound,
    Put,
    Remove,
    Source,
    Unset,
)
from eventstore._postgres import queries
from eventstore._postgres.query import Query
from tests.audit.scenes import TABLES, user

NOW = timedelta(0)
STREAMS = "a/1", "a/2", "b"
SECTIONS = "history", "notes"
WORDS = "apple", "birch", "cedar", "daisy"


@contextmanager
def clock_at(instant):
    """Makes `instant` the cutoff for an age of `NOW`, however slow the machine is."""
    with pytest.MonkeyPatch.context() as patch:
        clock = Query(select(literal(instant, DateTime(timezone=True)).label("now")))
        patch.setattr(queries.erasure, "NOW", clock)
        yield


def before(instant, call, **options):
    """`prune` or `erase_idle`, with this cutoff."""
    with clock_at(instant):
        return call(NOW, **options)


def rows(sql, tenant):
    """How many rows the tenant has in each table that has any."""
    count = "SELECT count(*) FROM eventstore.{} WHERE tenant = %s"
    return {table: n for table in TABLES if (n := sql(count.format(table), tenant)[0][0])}


class History:
    """Writes random changes, turns and erasures to a few streams."""

    def __init__(self, store, seed):
        self.store = store
        self.random = random.Random(seed)
        self.turns = []
        self._number = 0

    def write(self, steps):
        for _ in range(steps):
            stream, roll = self.random.choice(STREAMS), self.random.random()
            state = self.store.snapshot(stream)[stream]
            if roll < 0.015 and state.version:
                self.store.erase(stream)
            elif roll < 0.05 and (ids := self._ids(state)):
                self.store.redact(stream, self.random.choice(ids))
            elif roll < 0.3:
                self._turn(stream, state)
            else:
                changes = [self._change(state) for _ in range(self.random.randint(1, 4))]
                with suppress(Conflict):
                    self.store.append(stream, *changes, key=self._key())

    def _key(self):
        self._number += 1
        return f"key {self._number}" if self.random.random() < 0.3 else None

    def _message(self):
        self._number += 1
        return user(f"{self.random.choice(WORDS)} {self._number}")

    def _ids(self, state):
        return [each.id for section in SECTIONS for each in state.fragments(section)]

    def _change(self, state):
        choice, section = self.random.choice, self.random.choice(SECTIONS)
        name, known = choice("xyz"), choice(self._ids(state) or "x")
        through = self.random.randint(0, state.version)
        weighted = (
            (6, Add(self._message(), section)),
            (3, Add(self._message(), section, name)),
            (4, Add(self._message(), section, known)),
            (3, Remove(known)),
            (1.5, Compact(self._message(), through, section, state.version)),
            (0.4, Clear(section)),
            (2, Put(name, self._number)),
            (1, Unset(name)),
            (2, Adjust(name, self.random.randint(-3, 3) or 1)),
        )
        weights, changes = zip(*weighted, strict=True)
        return self.random.choices(changes, weights)[0]

    def _turn(self, stream, state):
        other, roll = self.random.choice(STREAMS), self.random.random()
        found = self.random.choice(WORDS) * 20
        assembler = Assembler(instructions="Be brief.", sources=[Source("rag", lambda _: found)])
        options = {"assembler": assembler, "reads": [other], "key": self._key()}
        with suppress(ZeroDivisionError), self.store.turn(stream, **options) as turn:
            self.turns.append(turn.id)
            turn.add(self._message())
            turn.assemble()
            if roll < 0.3:
                turn.once("look up", str.upper, found)
                turn.save()
            if roll > 0.5:  # Each request shares most of its texts with the one before.
                turn.record([user(f"earlier {n}") for n in range(len(self.turns))])
            if other != stream:
                turn.write(other, Put("visited", self._number))
            if 0.2 < roll < 0.4:
                raise ZeroDivisionError


def state_of(state):
    fragments = {name: state.fragments(name) for name in SECTIONS}
    return state.version, fragments, dict(state.values), dict(state.counters)


def observe(store, cold, stream, originals=True):
    """All that reading the stream's present can tell. `cold` has no cache."""
    state = store.snapshot(stream)[stream]
    assert state_of(cold.snapshot(stream)[stream]) == state_of(state)
    live = [each for section in SECTIONS for each in state.fragments(section)]
    wanted = [*"xyz", *(each.id for each in live), *range(1, state.version + 1)]
    parts = cold.excerpt(stream, values=list("xyz"), fragments=wanted)
    tails = [cold.tail(stream, n, section=s) for s in SECTIONS for n in (2, 1000)]
    if originals:
        tails += [cold.tail(stream, 1000, section=s, originals=True) for s in SECTIONS]
    window = cold.snapshot(stream, window=2)[stream]
    listed = [bool(list(cold.streams(names=[stream], fragment=each.id))) for each in live]
    return state_of(state), parts, tails, window.tail(2), repr(window), listed


def searches(store):
    return [sorted((h.stream, h.id) for h in store.search(word, limit=1000)) for word in WORDS]


def replays(store, turn_ids):
    """The messages of each step, or the kind of error, for each turn that has a record."""
    found = {}
    for turn_id in turn_ids:
        try:
            found[turn_id] = store.replay(turn_id, 0).messages(), store.replay(turn_id).messages()
        except Erased:
            found[turn_id] = Erased
        except NotFound:
            pass
    return found
