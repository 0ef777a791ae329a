"""What the model test's lives are made of."""

from typing import NamedTuple

from tests.chaos.history import JOB, Change

ACCOUNT = "account/"
OWN, OTHERS = f"{ACCOUNT}chat", ["user", "stock"]
SLOW_REPLY, SLOW_REQUEST, LATE_REQUEST = "slow reply", "slow request", "late request"
OUTAGES = ("lost reply, then outage", "late request, then outage")
KEPT = ("append", "restock", "interrupt", "erase", "redact", "restore", "mirror", "visit")
STOPS = ("cancel", "close", "interrupt", "look", "erase")


class Theme(NamedTuple):
    """What some lives have more of. A bug that needs four features needs them all to be common.

    A life draws from each tuple, except that it has all of `always`.
    """

    odds: dict
    disturbances: tuple = KEPT + STOPS
    always: tuple = ()
    workers: tuple = (1, 2, 3)
    faults: tuple = (None,) * 12 + (SLOW_REPLY, LATE_REQUEST, *OUTAGES)
    keys: tuple = ("key", "key", "key", None)
    targets: tuple = (OWN, *OTHERS)
    last_faults: tuple = ()  # For a turn's last commit, if they differ.
    handler_keys: tuple = ()  # With these, the run is submitted, and its handler's turn has one.
    past: list | None = None  # The steps of an earlier turn. Only that is old enough for a prune.
    queues: bool = False  # Whether a turn waits for its lease.


UNCONTESTED = {"lock": 0.05, "optimistic": 0.9, "reads": 0.15, "read": 0.05, "adjust": 0.05}
PLAIN = UNCONTESTED | {"use": 0, "write": 0, "stale_ok": 0, "assemble": 0, "record": 0, "abort": 0}
PLAIN |= {"call": 0, "ask": 0, "tool": 0, "save": 0, "save_while_calling": 0, "adjust": 0}
RUN = f"{JOB}key"
SERVED = {"workers": (0,), "faults": (None,), "keys": (RUN,), "handler_keys": (RUN,)}
ALONE = {"workers": (1,), "faults": (None,), "keys": ("key",), "targets": tuple(OTHERS)}
THEMES = {
    "anything": Theme({}),
    "overlapping attempts": Theme(
        UNCONTESTED | {"save": 0.4, "used": 0.8, "abort": 0.2, "ask": 0.05, "assemble": 0.05},
        workers=(2, 3),
        faults=(None, None, None, SLOW_REPLY, LATE_REQUEST),
        keys=("key",),
    ),
    "outages": Theme(
        UNCONTESTED
        | {"save": 0.35, "save_while_calling": 0, "abort": 0, "used": 0.8, "use": 0}
        | {"call": 0.05, "ask": 0, "tool": 0, "assemble": 0.05},
        ("append", "restock"),
        workers=(1,),
        faults=(None, None, *OUTAGES, OUTAGES[1]),
        keys=(None,),
    ),
    "reused sources": Theme(
        UNCONTESTED
        | {"ask": 0.7, "abort": 0.7, "stale_ok": 0.6, "budget": 0, "write": 0.05, "call": 0}
        | {"save": 0.05, "save_while_calling": 0, "tool": 0},
        ("restore", "mirror", "interrupt"),
        workers=(1, 2),
        faults=(None,),
        keys=("key",),
    ),
    "calls and erasures": Theme(
        UNCONTESTED | {"call": 0.7, "abort": 0.7, "stale_ok": 0.5, "ask": 0, "save": 0.05},
        ("erase", "erase", "redact"),
        faults=(None,),
        keys=("key",),
        targets=tuple(OTHERS),
    ),
    "calls beside saves": Theme(
        UNCONTESTED | {"save_while_calling": 0.9, "write": 0.6, "save": 0, "call": 0, "ask": 0},
        ("erase",),
        workers=(1,),
        faults=(SLOW_REPLY, None),
        targets=tuple(OTHERS),
    ),
    "limits": Theme({"save": 0.8, "adjust": 0.9, "write": 0.8, "lock": 0}, ("restock", "append")),
    "copies": Theme(
        {"save": 0.6, "read": 0.7, "call": 0.5, "reads": 0.1, "stale_ok": 0.1, "lock": 0.1},
        ("visit", "visit", "visit", "mirror", "erase", "redact"),
        always=("visit", "visit"),
        workers=(1,),
        targets=("user",),
    ),
    "late reads in a copy": Theme(
        PLAIN | {"save": 0.9, "read": 0.9, "call": 0.9, "reads": 0, "lock": 0, "retrying": 0},
        ("look",),
        always=("visit_after_erasure",),
        workers=(0,),
        targets=("stock",),  # A second erasure of what it read would hide what the first missed.
    ),
    "stops": Theme(
        UNCONTESTED | {"optimistic": 0.4, "call": 0.7, "tool": 0.4}, STOPS, keys=("key",)
    ),
    "tools": Theme(
        UNCONTESTED | {"tool": 0.8, "abort": 0.4, "ask": 0, "save_while_calling": 0},
        ("append", "compact", "interrupt", "look"),
        targets=(OWN,),
    ),
    "pruning": Theme(
        {"abort": 0.4, "assemble": 0.4},
        ("prune", "prune", "compact", "erase", "redact", "append", "cancel"),
        faults=(None,),
    ),
    "erased tenant": Theme(
        {"lock": 0.5, "call": 0.5, "assemble": 0.4, "abort": 0.5},
        ("wipe", "append", "summarise", "cold_read"),
        always=("wipe",),
    ),
    "locks and an erased tenant": Theme(
        PLAIN | {"lock": 0.9, "call": 0.6, "abort": 0.7},
        ("wipe",),
        always=("wipe",),
        workers=(1, 2),
        faults=(None,),
        keys=(None,),
    ),
    "lost locks": Theme(
        PLAIN | {"lock": 1, "call": 0.9, "reads": 1, "abort": 0.5},
        ("disconnect",),
        always=("erase", "erase"),
        workers=(1,),
        faults=(None,),
        targets=tuple(OTHERS),
    ),
    "last commits": Theme(
        PLAIN | {"save": 0.5, "used": 0.8, "lock": 0, "retrying": 0},
        ("append",),
        workers=(1,),
        faults=(None,),
        last_faults=OUTAGES[1:],
        keys=(None,),
        targets=tuple(OTHERS),
    ),
    "used-up ids": Theme(
        PLAIN | {"save": 0.4, "used": 1, "optimistic": 1, "lock": 0, "retrying": 0, "reads": 0},
        ("look",),
        **ALONE | {"keys": (None,), "last_faults": (OUTAGES[1], None)},
    ),
    "closing": Theme(
        PLAIN | {"optimistic": 0.1, "reads": 0.05, "window": 0},
        ("close",),
        always=("hold_leases", "append"),
        workers=(1, 2),
        faults=(None,),
        keys=(None,),
        targets=(OWN,),
        past=[("write", OWN, Change("add"))],
    ),
    "queues": Theme(
        PLAIN | {"optimistic": 0, "lock": 0, "call": 0.5, "abort": 0.3},
        ("interrupt",),
        workers=(1, 2),
        faults=(None,),
        keys=("key",),
        queues=True,
    ),
    "equal tools": Theme(
        PLAIN | {"tool": 0.7, "two tools": 0.5, "abort": 0.8, "stale_ok": 0.7, "lock": 0},
        ("erase",),
        **ALONE,
    ),
    "cleared tools": Theme(PLAIN | {"tool": 0.6, "abort": 0.6, "lock": 0}, ("clear",), **ALONE),
    "retries and an erased tenant": Theme(
        PLAIN | {"retrying": 1, "use": 0.8, "abort": 0.3}, ("wipe",), always=("wipe",), **ALONE
    ),
    "interrupted runs": Theme(
        PLAIN | {"optimistic": 0, "lock": 0, "interrupt": 0.5, "abort": 0.3}, ("look",), **ALONE
    ),
    "duplicates": Theme(
        PLAIN | {"abort": 0.6, "use": 0.7, "retrying": 0.1},
        ("look",),
        **ALONE | {"workers": (2, 3)},
    ),
    "charges and erasures": Theme(
        PLAIN | {"call": 1, "abort": 0.9, "stale_ok": 0.5, "reads": 0, "read": 0, "lock": 0},
        ("erase",),
        **ALONE | {"workers": (2, 3)},
    ),
    "old requests": Theme(
        PLAIN | {"record": 0.9, "save": 0.7, "reads": 0, "read": 0, "lock": 0.1},
        ("prune",),
        workers=(1,),
        faults=(None, SLOW_REQUEST),
        keys=(None, None, "key"),
        past=[("record", 20), ("write", OWN, Change("add"))],
    ),
    "old leases": Theme(
        PLAIN | {"call": 0.9, "abort": 0.3},
        ("prune",),
        workers=(1,),
        faults=(None,),
        keys=(None, None, "key"),
        past=[("abort",)],
    ),
    "handlers and erasures": Theme(
        PLAIN | {"stale_ok": 0.9, "reads": 0.5, "use": 0.7, "abort": 0.4, "write": 0.3},
        ("erase", "redact"),
        **SERVED,
    ),
    "chunks and erasures": Theme(
        PLAIN | {"think": 0.9, "stale_ok": 0.9, "use": 0.8, "abort": 0.3, "save": 0.1},
        ("cancel", "prune", "erase", "redact"),
        always=("erase",),
        targets=tuple(OTHERS),
        past=[("abort",)],
        **SERVED,
    ),
    "stopped handlers": Theme(
        PLAIN | {"optimistic": 0, "lock": 0, "call": 0.6, "use": 0.8, "interrupt": 0.4},
        ("interrupt", "stop_and_retry", "stop_and_retry", "look"),
        **SERVED | {"handler_keys": (RUN, None, "step")},
    ),
    "failed handlers": Theme(PLAIN | {"abort": 0.9}, ("take_up_and_die",), **SERVED),
    "overlapping replies": Theme(
        PLAIN | {"reply": 0.4, "save": 0.3, "used": 1, "abort": 0.6, "optimistic": 1, "use": 0.5},
        ("look",),
        **SERVED | {"workers": (1, 2)},
    ),
}
