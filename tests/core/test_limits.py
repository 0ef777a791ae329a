"""Bad input is refused with nothing written, in a process with little memory and time."""

import itertools
import resource
from datetime import datetime
from functools import reduce

import psutil
import pytest

from eventstore import Add, Adjust, BoundExceeded, Compact, InvalidInput, Limits, Prefix, Put, Store
from tests.core.helpers import messages, state
from tests.support.processes import Child

MIB = 2**20


def nested(depth, width=1):
    return reduce(lambda inner, _: [inner] * width, range(depth), 0)


def cyclic(width):
    content = dict.fromkeys(map(str, range(width)), "")
    content["self"] = content
    return content


def in_turn(store, body, **options):
    return store.run("s", body, **options)


BAD = {
    "a large fragment": lambda s: s.append("s", Add("x" * (16 * MIB - 1))),
    "large once encoded": lambda s: s.append("s", Add("é" * (8 * MIB))),
    "a large commit": lambda s: s.append("s", *[Add("x" * (15 * MIB))] * 1_000),
    "metadata on every event": lambda s: s.append("s", *[Add(1)] * 99, metadata={"m": "x" * MIB}),
    "too many changes": lambda s: s.commit({"a": [Add(1)] * 10_000, "b": [Add(1)]}),
    "endless changes": lambda s: s.commit({"s": itertools.repeat(Add(1))}),
    "endless messages": lambda s: in_turn(s, lambda turn: turn.extend(itertools.repeat("x"))),
    "too deep": lambda s: s.append("s", Put("v", nested(129))),
    "far too deep": lambda s: s.append("s", Put("v", nested(100_000))),
    "small in memory, huge as text": lambda s: s.append(
        "s", Put("v", [["x" * 999] * 999] * 99_999)
    ),
    "a cycle": lambda s: s.append("s", Add(cyclic(0))),
    "a wide cycle": lambda s: s.append("s", Add(cyclic(100_000))),
    "a huge integer": lambda s: s.append("s", Add(1 << 10**8)),
    "a list as a message": lambda s: s.append("s", Add([1])),
    "a list of changes": lambda s: s.append("s", [Add(1)]),
    "content without a change": lambda s: s.append("s", {"role": "user"}),
    "metadata that is no dict": lambda s: s.append("s", Add(1), metadata=[1]),
    "a float step": lambda s: s.adjust("s", "n", 1.5),
    "a bool step": lambda s: s.adjust("s", "n", True),
    "a huge step": lambda s: s.adjust("s", "n", 2**63),
    "an overflow": lambda s: s.append("s", *[Adjust("n", 2**62)] * 2),
    "crossed bounds": lambda s: s.adjust("s", "n", 1, minimum=2, maximum=1),
    "a summary of the future": lambda s: s.append("s", Compact("summary", 5)),
    "a negative version": lambda s: s.append("s", Add(1), expected_version=-1),
    "a naive time": lambda s: s.snapshot("s", at=datetime(2030, 1, 1)),
    "one version for two streams": lambda s: s.snapshot("a", "b", at=1),
    "a prefix without a slash": lambda s: s.snapshot(Prefix("p")),
    "a negative limit": lambda s: s.read("s", limit=-1),
    "no turn's id": lambda s: s.replay("nonsense"),
    "an unknown mode": lambda s: s.turn("s", mode="fast"),
    "an unknown option": lambda s: s.turn("s", read=["t"]),
    "a timeout that is no number": lambda s: s.turn("s", wait_timeout=float("nan")),
    "no attempts": lambda s: in_turn(s, print, attempts=0),
    "a keyed result that is no JSON": lambda s: in_turn(s, lambda t: {t.add(1)}, key="k"),
}
NAMED = {
    "stream": lambda s, name: s.append(name, Add(1)),
    "key": lambda s, name: s.append("s", Add(1), key=name),
    "actor": lambda s, name: s.append("s", Add(1), actor=name),
    "id": lambda s, name: s.append("s", Add(1, id=name)),
    "section": lambda s, name: s.append("s", Add(1, name)),
    "value": lambda s, name: s.append("s", Put(name, 1)),
    "counter": lambda s, name: s.adjust("s", name, 1),
    "read": lambda s, name: s.turn("s", reads=[name]),
    "tenant": lambda s, name: s.for_tenant(name),
}
BAD_NAMES = ["", "a\0b", "x" * 513, "é" * 257, "\ud800", b"bytes", 7]


def try_all(options):
    """Returns the cases that did not end in a short `InvalidInput`."""
    cases = BAD | {
        f"{what} {name!r:.20}": lambda s, call=call, name=name: call(s, name)
        for what, call in NAMED.items()
        for name in BAD_NAMES
    }
    wrong = {}
    with Store(**options) as store:
        store.run("warm-up", id)
        resource.setrlimit(
            resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 300 * MIB,) * 2
        )
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
        for name, case in cases.items():
            try:
                wrong[name] = repr(case(store))
            except Exception as error:
                if not isinstance(error, InvalidInput) or len(str(error)) > 300:
                    wrong[name] = repr(error)[:300]
        return wrong, list(store.streams())


@pytest.mark.slow
def test_bad_input_is_refused_under_a_cap(options):
    with Child(try_all, options) as child:
        assert child.result() == ({}, [])


@pytest.mark.slow
def test_all_that_is_within_the_limits_is_stored(options):
    name, text = "é" * 256, "x" * (16 * MIB - 2)
    with Store(**options | {"tenant": options["tenant"].ljust(512, "x")}) as store:
        changes = Add(text, name, name), Put(name, nested(128)), Adjust(name, 1)
        store.append(name, *changes, *map(Add, range(9_997)), key=name, actor=name)
        now = state(store, name)
    assert (now.version, now.values) == (10_000, {name: nested(128)})
    assert now.fragments(name)[0].content == text


@pytest.mark.parametrize(
    ("limit", "fits", "too_much"),
    [
        ({"fragment_bytes": 4}, [Add("é")], [Add("éa")]),
        ({"commit_bytes": 4}, [Add(12), Add(34)], [Add(12), Add(345)]),
        ({"commit_changes": 2}, [Add(1)] * 2, [Add(1)] * 3),
        ({"depth": 400}, [Put("v", nested(400))], [Put("v", nested(401))]),
        ({"name_bytes": 850}, [Put("v" * 850, 1)], [Put("v" * 851, 1)]),
    ],
)
def test_each_limit_is_adjustable_and_exact(connect, limit, fits, too_much):
    store = connect(limits=Limits(**limit))
    with pytest.raises(InvalidInput, match=f"Limits.{next(iter(limit))}"):
        store.append("s", *too_much)
    store.append("s", *fits)
    assert [event.change for event in store.read("s")] == fits


def test_a_turn_has_the_limits_of_a_commit_between_saves(connect):
    store = connect(limits=Limits(commit_changes=2))
    with store.turn("s") as turn:
        turn.add(1)
        with pytest.raises(InvalidInput, match="commit_changes"):
            turn.extend([2, 3])
        turn.save()
        turn.extend([2, 3])
    assert messages(store, "s") == [1, 2, 3]


@pytest.mark.parametrize(
    "limit", [{"commit_changes": 2}, {"commit_bytes": 200, "fragment_bytes": 200}]
)
def test_the_changes_of_a_refused_save_still_count(connect, limit):
    store = connect(limits=Limits(**limit))
    with store.turn("s") as turn:
        turn.add("x" * 100)
        turn.write("stock", Adjust("n", -1, minimum=0))
        with pytest.raises(BoundExceeded):
            turn.save()
        with pytest.raises(InvalidInput, match=next(iter(limit))):
            turn.add("y" * 100)
        store.adjust("stock", "n", 1)
    assert messages(store, "s") == ["x" * 100]
