"""The one generator of turns. It draws each feature on its own, so every combination comes up."""

from typing import NamedTuple

from eventstore import Prefix
from tests.chaos.history import CALL, FRAGMENT_IDS, TWO_CALLS, Change

VALUE_NAMES = ("x", "y", "z")
USES = [
    *(("value", name) for name in VALUE_NAMES),
    *(("fragment", id) for id in FRAGMENT_IDS),
    *[("counter", "stock"), ("values",), ("tail", 2)],
]

# How likely each option and ending is. A step comes up to twice, each time with its odds.
ODDS = {
    "lock": 0.15,
    "optimistic": 0.5,
    "used": 0.35,
    "window": 0.15,
    "budget": 0.3,
    "reads": 0.5,
    "stale_ok": 0.2,
    "retrying": 0.2,
    "use": 0.5,
    "read": 0.1,
    "write": 0.2,
    "adjust": 0.2,
    "assemble": 0.06,
    "record": 0.02,
    "call": 0.12,
    "ask": 0.04,
    "tool": 0.03,
    "two tools": 0.2,
    "reply": 0,
    "think": 0,
    "save": 0.12,
    "save_while_calling": 0.02,
    "persist": 0.5,
    "abort": 0.1,
    "interrupt": 0.03,
}
# Work that has a key saves, calls and fails more often, so that there is something to take up.
KEYED_ODDS = ODDS | {"save": 0.25, "call": 0.35, "ask": 0.1, "tool": 0.2, "abort": 0.3}
STEPS = (
    "use",
    "read",
    "write",
    "assemble",
    "record",
    "call",
    "ask",
    "tool",
    "reply",
    "think",
    "save",
    "save_while_calling",
)


class Plan(NamedTuple):
    """One turn. A step is the name of a method of `Attempt`, and its arguments."""

    stream: str
    steps: list
    options: dict = {}  # noqa: RUF012  For `store.turn`, but for the key and the assembler.
    retrying: bool = False  # Through `store.run`.
    budgeted: bool = False

    @property
    def streams(self):
        """All that it may touch by name."""
        named = [*self.options.get("reads", ()), *self.options.get("stale_ok", ())]
        named += [step[1] for step in self.steps if step[0] in ("read", "write")]
        return frozenset(name for name in (self.stream, *named) if not isinstance(name, Prefix))


def draw_changes(random, *, removing=True, putting=True):
    """Changes without their texts. A `Remove` comes first, where the checker looks for it."""
    changes = []
    if removing and random.random() < 0.1:
        changes.append(Change("remove", name=random.choice(FRAGMENT_IDS)))
    if removing and random.random() < 0.02:
        changes.append(Change("clear"))
    changes += [Change("add")] * random.choice([1, 1, 2])
    if random.random() < 0.2:
        changes.append(Change("add", name=random.choice(FRAGMENT_IDS)))
    if putting and random.random() < 0.3:
        changes.append(Change("put", name=random.choice(VALUE_NAMES)))
    return changes


def draw_adjustment(random):
    return Change("adjust", random.choice([-3, -2, -1, 1, 2, 3]), "stock", minimum=0, maximum=6)


def draw_plan(random, own, others, odds=ODDS, *, prefix=None, writes_others=True):
    """A turn on `own` that may read and write any of `others`, and reads `prefix`."""

    def chance(feature):
        return random.random() < odds[feature]

    mode = "lock" if chance("lock") else "optimistic" if chance("optimistic") else "queue"
    reads = [random.choice(others)] if chance("reads") else []
    stale_ok = [random.choice([own, *others])] if chance("stale_ok") else []
    options = {
        "mode": mode,
        "check": "used" if chance("used") else "streams",
        "window": random.choice([True, 2]) if chance("window") else False,
        "reads": [*reads, prefix] if prefix else reads,
        "stale_ok": stale_ok,
    }
    kinds = [kind for kind in STEPS for _ in range(2) if chance(kind)]
    kinds += ["first write", *(["adjust"] if chance("adjust") else [])]
    random.shuffle(kinds)

    steps, read, written, pending = [], [own, *reads, *stale_ok], set(), False

    def any_stream():
        return random.choice(read if mode == "lock" else [own, *others])

    def write(stream, changes=None):
        nonlocal pending
        stream = stream if writes_others else own
        changes = changes or draw_changes(random, removing=not written, putting=stream in read)
        steps.append(("write", stream, *changes))
        written.add(stream)
        pending = True

    def call():
        return random.choice(["look up", "charge"]), random.choice([1, 1, 2, "quote"])

    for kind in kinds:
        if kind == "use":
            steps.append(("use", random.choice(read), *random.choice(USES)))
        elif kind == "read":
            read.append(any_stream())
            steps.append(("read", read[-1]))
        elif kind in ("write", "first write"):
            write(any_stream() if kind == "write" or chance("write") else own)
        elif kind == "adjust":
            write(any_stream(), [Change("add"), draw_adjustment(random)])
        elif kind == "call":
            steps.append(("call", *call(), chance("abort")))
        elif kind in ("assemble", "ask", "think"):
            steps.append((kind,))
        elif kind == "record":
            steps.append(("record", random.choice([1, 20])))
        elif kind == "reply":
            steps.append(("reply", random.randrange(12)))
            written.add(own)
            pending = True
        elif mode == "lock":
            continue  # It cannot save.
        elif kind == "tool":
            write(own, [Change("add", TWO_CALLS if chance("two tools") else CALL)])
            steps.append(("run_tools", chance("abort")))
            pending = False
        else:
            if not pending:  # The log shows whether a commit has landed only by its events.
                write(any_stream())
            steps.append(("save", chance("persist")) if kind == "save" else (kind, *call()))
            pending = False
    if not pending:
        write(any_stream())
    if chance("interrupt"):
        steps.insert(random.randint(0, len(steps)), ("interrupt",))
    if chance("abort"):
        steps.append(("abort",))
    return Plan(own, steps, options, chance("retrying"), chance("budget"))
