"""Carries out a turn's plan, and notes what the turn asked and what it was told."""

import asyncio
from collections import Counter
from contextlib import suppress
from time import monotonic

from eventstore import (
    AlreadyCommitted,
    Assembler,
    BoundExceeded,
    Conflict,
    Erased,
    EventStoreError,
    Interrupted,
    InvalidInput,
    NotLoaded,
    OutcomeUnknown,
    Source,
)
from tests.chaos import history
from tests.chaos.checker import VERDICTS
from tests.chaos.convert import (
    digest_of,
    message,
    paths_of,
    text_of,
    to_library,
    views_of,
    window_of,
)
from tests.chaos.history import (
    REPLY,
    RESULT,
    SOLO,
    TOOL,
    Anomaly,
    Answered,
    Change,
    Read,
    Sent,
    Use,
)
from tests.chaos.witness import Abort
from tests.support.either import blocking, done, entered

TURN_OPTIONS = {"wait_timeout": 2, "max_duration": 1}  # Short, so that faults outlast them.


def quote(turn):
    """The last texts of all that a turn has read. Their erasure must find each copy of this."""
    texts = []
    for state in turn.snapshot.values():
        with suppress(NotLoaded):
            texts += [fragment.content["content"] for fragment in state.tail(2)]
    return " ".join(texts)


QUOTING = Assembler(
    instructions="Keep count.",
    sources=[Source("quote", lambda turn: f"{turn.id} {quote(turn)}", timeout=60)],
)
BUDGETED = Assembler(budget=150)


async def perform(witness, plan, key=None, work=None, **options):
    """Run a plan as a turn. `work` names what all attempts under its key share."""
    store, note, attempts, start = witness.store, witness.note, [], monotonic()
    work = work or key or witness.token()
    options |= plan.options | {"key": key, "assembler": BUDGETED if plan.budgeted else QUOTING}

    is_run = key == work  # A key from OutcomeUnknown has no run that users see.
    if is_run:
        note(history.Trying(key, plan.stream, start))

    async def body(turn):
        if attempts:  # Only a conflict makes `run` try again.
            attempts[-1].ended("refused")
        asked = attempts[-1].active_at if attempts else start
        known_at = attempts[0].known_at if attempts and key else None
        attempts.append(attempt := Attempt(witness, turn, plan, work, asked, known_at))
        for name, *arguments in plan.steps:
            witness.pause()
            await done(getattr(attempt, name)(*arguments))
        witness.pause()
        attempt.send(turn.id)
        return turn.id

    try:
        if plan.retrying:
            fn = body if witness.is_async else lambda turn: blocking(body(turn))
            winner = await done(store.run(plan.stream, fn, attempts=3, **options))
        else:
            async with entered(store.turn(plan.stream, **options)) as turn:
                winner = await body(turn)
    except (EventStoreError, Abort) as error:
        if attempts:
            attempts[-1].ended("unknown" if isinstance(error, OutcomeUnknown) else "refused", error)
            # From `run`, any other error may be that of a next attempt that failed to open.
            is_its_own = not plan.retrying or isinstance(error, Abort | BoundExceeded)
            if is_its_own and not hasattr(error, "__notes__"):  # A note says "not recorded".
                note(history.Exited(attempts[-1].turn.id, monotonic()))
        is_verdict = type(error).__name__ in VERDICTS
        if is_run and is_verdict and not hasattr(error, "__notes__"):
            note(history.Tried(key, start, monotonic(), type(error).__name__))
        if isinstance(error, Interrupted):
            note(history.Stopped(plan.stream, monotonic(), key))
        if isinstance(error, AlreadyCommitted):
            note(Answered(error.turn_id, "landed", monotonic(), duplicate=True))
        if isinstance(error, Erased):
            note(history.Barred(work, plan.streams, monotonic()))
            raise Abort from error
        raise
    if is_run:
        note(history.Tried(key, start, monotonic(), "ok"))
    if attempts and winner == attempts[-1].turn.id:
        attempts[-1].ended("landed")
        note(history.Exited(winner, monotonic()))
        return
    if attempts:
        attempts[-1].ended("refused")
    if winner is not None:
        note(Answered(winner, "landed", monotonic(), duplicate=True))


class Attempt:
    """One open turn. What it must have checked is worked out here, from its plan.

    An erasure of the tenant after `known_at` must leave nothing of it.
    """

    def __init__(self, witness, turn, plan, work, asked, known_at=None):
        self.turn = turn
        self.active_at = now = monotonic()
        # Only locks keep the tenant from being erased before the client learns of its opening.
        self._opened_at = now if plan.options.get("mode") == "lock" else asked
        self.known_at = known_at or now
        witness.plant(turn.id, self.known_at)
        self._witness, self._note = witness, witness.note
        self._plan, self._work = plan, work
        self._stale = plan.options.get("stale_ok", ())
        self._prefixes = paths_of(plan.options.get("reads", ()))
        self._by_use = plan.options.get("check") == "used"
        self._views_all = not self._by_use and not plan.options.get("window")
        self._versions, self._writes, self._used = {}, {}, ()
        self._texts, self._calls = [], Counter()
        self._contexts = 0
        self._has_ended = False
        streams = plan.streams.union(turn.snapshot)
        self._note(history.Opened(turn.id, turn.stream, work, streams, asked, now, turn.resumed))
        self._see(turn.snapshot, asked)

    def _see(self, snapshot, start, *, unchecked=(), instant=True):
        """A view would use, or load, everything; and under `check="used"` so would a version."""
        for stream in snapshot:
            if stream not in self._versions:
                is_checked = not self._by_use and stream not in self._stale
                self._versions[stream] = snapshot[stream].version if is_checked else None
        if self._views_all:
            views = {s: view for s, view in views_of(snapshot).items() if s not in unchecked}
            prefixes = () if unchecked else self._prefixes
            self._note(Read(views, start, monotonic(), prefixes, instant))

    def use(self, stream, kind, name=None):
        state = self.turn.snapshot[stream]
        with suppress(NotLoaded):
            match kind:
                case "value":
                    seen = state.value(name)
                case "values":
                    seen = tuple(sorted(state.values.items()))
                case "counter":
                    seen = state.counter(name)
                case "fragment":
                    seen = (fragment := state.fragment(name)) and text_of(fragment.content)
                case "tail":
                    seen = tuple(text_of(fragment.content) for fragment in state.tail(name))
            if stream not in self._stale:
                self._used += (Use(stream, kind, name, seen),)

    async def read(self, stream):
        start, is_new = monotonic(), stream not in self._versions
        snapshot = await done(self.turn.read(stream))
        self._see(snapshot, start, unchecked=self._stale, instant=is_new)

    def write(self, stream, *changes):
        self._write(stream, self._witness.with_texts(changes, self.known_at))

    async def reply(self, streamed):
        """An assistant's message, of which so many characters are emitted first."""
        text = self._witness.text(self.known_at, REPLY)
        self.turn.emit(text if streamed > len(REPLY) else text[:streamed])
        await self._witness.linger()
        self._write(self.turn.stream, [Change("add", text)])

    async def think(self):
        """Emits what it has read, which no reply will store."""
        self.turn.emit(f"{quote(self.turn)} ", "reasoning")
        await self._witness.linger()

    def _write(self, stream, changes):
        fits = len(changes) <= self._room()
        try:
            self.turn.write(stream, *map(to_library, changes))
        except InvalidInput:
            if fits:
                raise
            return
        if not fits:
            self._note(Anomaly("broken limit", f"turn {self.turn.id} took too many changes"))
        self._writes.setdefault(stream, []).extend(changes)
        self._texts += [change.value for change in changes if change.kind == "add"]

    def _room(self):
        return self._witness.store.limits.commit_changes - sum(map(len, self._writes.values()))

    async def assemble(self):
        turn = self.turn
        self._built(context := await done(turn.assemble()))
        if self._plan.budgeted and not self._texts and not (self._by_use or context.repaired):
            self._note(window_of(turn.stream, turn.state.version, context))
        return context

    def record(self, length):
        """A request from elsewhere, which shares most of its messages with other turns'."""
        texts = [*(f"line {number}" for number in range(length)), f"Of {quote(self.turn)}"]
        self._built(self.turn.record(list(map(message, texts))))

    def _built(self, context):
        self._note(history.Assembled(self.turn.id, self._contexts, digest_of(context)))
        self._witness.replayable.append((self.turn.id, self._contexts))
        self._contexts += 1

    async def ask(self):
        """A model's call. A later attempt can reuse it, with the sources' results behind it."""
        context = await self.assemble()
        await self._once("model", context, context.digest)

    async def call(self, name, argument, raises=False):
        argument = quote(self.turn) if argument == "quote" else argument
        await self._once(name, argument, argument, raises)

    async def _once(self, name, argument, identity, raises=False):
        """A "charge" is made at most once."""
        witness, at_most_once, ran = self._witness, name == "charge", []
        call = (self._work, name, identity, self._calls[name, identity])
        result = witness.text(self.known_at)
        quoted = " ".join([result, quote(self.turn), *self._texts])

        def function(_, outside_key):
            ran.append(monotonic())
            self._note(history.Ran(call, result, outside_key, self.turn.id, ran[0], at_most_once))
            witness.pause()
            if raises:
                raise Abort
            return quoted

        async def awaited(argument, outside_key):
            return function(argument, outside_key)

        fn = awaited if witness.is_async and not at_most_once else function
        terms = {"key_as": "outside_key", "at_most_once": at_most_once}
        try:
            got = await done(self.turn.once(name, fn, argument, **terms))
        except Conflict:
            if ran:
                self._note(history.Dropped(witness.store.tenant, self._opened_at, monotonic()))
            raise
        except OutcomeUnknown as error:
            if error.call is None:
                raise
            raise Abort from None
        self._calls[name, identity] += 1
        self._note(history.Got(call, got.split()[0], monotonic()))

    async def run_tools(self, raises=False):
        """All its calls are equal, so only their place tells them apart. The last may raise."""
        witness, turn = self._witness, self.turn
        calls = turn.unanswered_calls(this_run=True)

        def tool(asked, outside_key):
            call, result = (self._work, TOOL, outside_key), witness.text(self.known_at)
            self._note(history.Ran(call, result, outside_key, turn.id, monotonic()))
            witness.pause()
            if raises and asked == calls[-1]:
                raise Abort
            return f"{result} {outside_key}"

        for call in calls:
            if not self._room():
                raise Abort
            self._note(history.Taken(turn.id, f"~{call.id.rstrip('+')}"))
            self._writes.setdefault(turn.stream, []).append(Change("add", RESULT + call.id))
            name, writes = witness.token(), self._writes
            self.send(name)
            with witness.answering(name):
                got = await done(turn.run_tool(call, tool, key_as="outside_key"))
            self._saved(name, writes)
            result, outside_key = got.split()
            self._note(history.Got((self._work, TOOL, outside_key), result, monotonic()))

    async def save(self, persists=False):
        """If it `persists`, a save that meets a bound leaves its changes to the next commit."""
        name, writes, used = self._witness.token(), self._writes, self._used
        self.send(name)
        try:
            with self._witness.answering(name):
                await done(self.turn.save())
        except BoundExceeded:
            if not persists:
                raise
            self._writes, self._used = writes, used
            return
        self._saved(name, writes)

    def _saved(self, name, writes):
        now = monotonic()
        self._note(Answered(name, "landed", now))
        for stream in writes:
            self._versions.pop(stream, None)
        self._see(self.turn.snapshot, now, instant=False)

    async def save_while_calling(self, name, argument):
        """As two tools do that share their turn."""
        if self._witness.is_async:
            both = self.save(), self.call(name, argument)
            for error in filter(None, await asyncio.gather(*both, return_exceptions=True)):
                raise error
        else:
            with self._witness.meanwhile(lambda: blocking(self.save())):
                await self.call(name, argument)

    async def interrupt(self, witness=None):
        """Only where no other turn opens is it sure which turn was stopped."""
        stream = self.turn.stream
        if await (witness or self._witness).interrupt(stream) and stream.startswith(SOLO):
            self._note(history.Doomed(self.turn.id))

    def abort(self):
        raise Abort(quote(self.turn))

    def run(self, function):
        """A step for hand-written plans."""
        return function(self)

    def send(self, name):
        self._has_ended = last = name == self.turn.id
        self.active_at = now = monotonic()
        sent = Sent(name, self.turn.id, self._writes, now, dict(self._versions), self._prefixes)
        key = self.turn.key if last else None
        self._note(sent._replace(key=key, ends_turn=last, used=self._used))
        self._writes, self._used = {}, ()
        self._witness.before_commit()

    def ended(self, status, error=None):
        if self._has_ended:
            key = error.key if status == "unknown" else None
            self._note(Answered(self.turn.id, status, monotonic(), key=key))
