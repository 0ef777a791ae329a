"""The checker on small histories, each with one flaw."""

import pytest

from tests.chaos.checker import check
from tests.chaos.history import (
    Acked,
    Answered,
    Assembled,
    Barred,
    Called,
    Change,
    Doomed,
    Dropped,
    Exited,
    Feed,
    Followed,
    Got,
    Handled,
    History,
    Interrupting,
    Journal,
    Mirrored,
    Opened,
    Planted,
    Ran,
    Read,
    Recorded,
    Remains,
    Replayed,
    Sent,
    Stopped,
    Stored,
    Subscribed,
    Use,
    View,
    Windowed,
    Wiped,
    Wiping,
)

A, B, C = (Change("add", text) for text in "abc")
TAKE = Change("adjust", -1, "stock", minimum=0)
GIVE = Change("adjust", 1, "stock", maximum=1)
SUMMARY = Change("compact", "summary", through=1)

NAMED, REMOVE, CLEAR = Change("add", "named", "id"), Change("remove", name="id"), Change("clear")
PUT, PUT_AGAIN = Change("put", "one", "v"), Change("put", "two", "v")
ERASE, DESTROYED = Change("erase"), Change("destroyed", name="add")
REDACT = Change("redact", "a")


def commit(name, writes, status="landed", *, during=(0, 10), answer=(), **sent):
    return [
        Sent(name, name, writes, during[0], **sent),
        Answered(name, status, during[1], **dict(answer)),
    ]


def log(stream, *events):
    return [Stored(stream, v, name, name, change) for v, (name, change) in enumerate(events, 1)]


def read(views, during=(0, 10), prefixes=()):
    views = {stream: View(len(texts), tuple(texts)) for stream, texts in views.items()}
    return [Read(views, *during, prefixes)]


ONE = commit("1", {"x": [A]}) + log("x", ("1", A))
TWO = commit("1", {"x": [A]}) + commit("2", {"x": [B]}) + log("x", ("1", A), ("2", B))
APART = commit("1", {"x": [A]}) + commit("2", {"y": [B]}) + log("x", ("1", A)) + log("y", ("2", B))
BOTH = commit("1", {"x": [A], "y": [B]}) + log("x", ("1", A)) + log("y", ("1", B))
FEED = [(1, "x", 1), (2, "x", 2)]
ERASED = commit("1", {"x": [A]}) + commit("2", {"x": [ERASE]})
FORKED = TWO + commit("3", {}, copies=("x", 2, "y"))
REDACTED = TWO[:4] + commit("3", {"x": [REDACT]})
GONE = ERASED + log("x", ("1", DESTROYED), ("2", ERASE))


def opened(turn_id, time=0, resumed=False, streams="y"):
    return Opened(turn_id, "y", "work", frozenset(streams), time, time, resumed)


def attempt(turn_id, change, time, resumed=False, *, saves=False):
    """A turn of the one work, which opens at `time` and writes to a stream of its own."""
    name = f"save of {turn_id}" if saves else turn_id
    return [
        opened(turn_id, time, resumed),
        Sent(name, turn_id, {turn_id: [change]}, time + 2, ends_turn=not saves),
        Answered(name, "landed", time + 3),
        Stored(turn_id, 1, turn_id, name, change),
        Recorded(turn_id, "saved" if saves else "committed"),
    ]


CALL, OTHER_CALL = ("work", "name"), ("work", "other name")
RAN = Ran(CALL, "first", "key", "t", 0)
AGAIN = [RAN, Got(CALL, "first", 1), Ran(CALL, "second", "key", "u", 3), opened("u", 2)]

FLAWED = {
    "lost write": [commit("1", {"x": [A]})],
    "stray write": [log("x", ("1", A))],
    "aborted write": [commit("1", {"x": [A]}, "refused") + log("x", ("1", A))],
    "version gap": [[*commit("1", {"x": [A]}), Stored("x", 2, "1", "1", A)]],
    "partial commit": [commit("1", {"x": [A], "y": [B]}, "unknown") + log("x", ("1", A))],
    "duplicated write": [
        commit("1", {"x": [A]}) + log("x", ("1", A), ("1", A)),
        commit("1", {"x": [A]}, "unknown", answer={"key": "k"})
        + commit("2", {"x": [B]}, key="k")
        + log("x", ("1", A), ("2", B)),
    ],
    "reordered write": [
        commit("1", {"x": [A, B]}) + log("x", ("1", B), ("1", A)),
    ],
    "lost update": [
        commit("1", {"x": [A]})
        + commit("2", {"x": [B]})
        + commit("3", {"x": [SUMMARY]}, seen=1)
        + commit("4", {"x": [SUMMARY._replace(through=2)]}, seen=2)
        + log("x", ("1", A), ("2", B), ("3", SUMMARY), ("4", SUMMARY._replace(through=2))),
    ],
    "wrong receipt": [
        commit("1", {"x": [A]}, answer={"versions": {"x": 2}}) + log("x", ("1", A)),
        commit("1", {"x": [GIVE]}, answer={"count": 2}) + log("x", ("1", GIVE)),
        commit("1", {"x": [A]}) + ONE,
    ],
    "broken bound": [
        commit("1", {"x": [TAKE]}) + log("x", ("1", TAKE)),
        commit("1", {"x": [GIVE]})
        + commit("2", {"x": [GIVE]})
        + log("x", ("1", GIVE), ("2", GIVE)),
    ],
    "aborted read": [commit("1", {"x": [A]}, "refused") + read({"x": "a"})],
    "wrong state": [TWO + read({"x": "ba"}), ONE + read({"x": "aa"})],
    "torn read": [
        BOTH + read({"x": "a", "y": ""}),
        BOTH + read({"x": "a"}, prefixes=("y",)),
        commit("1", {"x": [A, B]}) + log("x", ("1", A), ("1", B)) + read({"x": "a"}),
    ],
    "dependency cycle": [
        # Write skew, a phantom, a long fork, and two commits in opposite orders.
        commit("1", {"x": [A]}, relies_on={"y": 0})
        + commit("2", {"y": [B]}, relies_on={"x": 0})
        + log("x", ("1", A))
        + log("y", ("2", B)),
        commit("1", {"p/x": [A]}, prefixes=("p/",))
        + commit("2", {"p/y": [B]}, prefixes=("p/",))
        + log("p/x", ("1", A))
        + log("p/y", ("2", B)),
        APART + read({"x": "a", "y": ""}) + read({"x": "", "y": "b"}),
        commit("1", {"x": [A], "y": [A]})
        + commit("2", {"x": [B], "y": [B]})
        + log("x", ("1", A), ("2", B))
        + log("y", ("2", B), ("1", A)),
    ],
    "stale read": [
        ONE + read({"x": ""}, during=(11, 12)),
        ONE + read({"x": "a"}, during=(1, 2)) + read({"x": ""}, during=(3, 4)),
    ],
    "feed gap": [
        [*TWO, Feed(FEED[1:])],
        [*TWO, Feed(FEED), Followed(0, FEED[1:], 0, False)],
        [*TWO, Feed(FEED), Followed(0, FEED[:1], 11, True)],
    ],
    "feed disorder": [
        [*TWO, Feed([(1, "x", 2), (2, "x", 1)])],
        [*TWO, Feed([(1, "x", 1), (1, "x", 2)])],
        [*TWO, Feed([*FEED, (3, "x", 2)])],
        [
            *APART,
            Feed([(1, "x", 1), (2, "y", 1)]),
            Followed(0, [(1, "y", 1), (2, "x", 1)], 0, True),
        ],
        BOTH
        + commit("2", {"z": [C]})
        + log("z", ("2", C))
        + [Feed([(1, "x", 1), (2, "z", 1), (3, "y", 1)])],
    ],
    "replay mismatch": [
        [Assembled("t", 0, "this"), Replayed("t", 0, "that")],
        [Assembled("t", 0, "this"), Exited("t"), Recorded("t", "failed"), Replayed("t", 0, None)],
    ],
    "wrong turn record": [
        [Exited("t")],
        [Recorded("t", "committed")],
        [*commit("t", {"x": [A]}, ends_turn=True), *log("x", ("t", A)), Recorded("t", "failed")],
    ],
    "unexpected error": [[Called("append", 0, "OperationalError")]],
    "unbounded call": [[Called("append", 61, "Unavailable")]],
}

FLAWED["lost write"] += [commit("1", {"x": [A]}) + log("x", ("1", DESTROYED))]
FLAWED["partial commit"] += [FORKED + log("y", ("3", A))]
FLAWED["lost update"] += [
    commit("1", {"x": [A]})
    + commit("2", {"x": [B]}, used=(Use("x", "tail", 1, ()),))
    + log("x", ("1", A), ("2", B)),
    commit("1", {"x": [A, CLEAR]})
    + commit("2", {"x": [SUMMARY]}, seen=1)
    + log("x", ("1", A), ("1", CLEAR), ("2", SUMMARY)),
]
FLAWED["aborted read"] += [
    commit("1", {"x": [A]}, used=(Use("y", "value", "v", "one"),)) + log("x", ("1", A))
]
FLAWED["wrong state"] += [
    ERASED + log("x", ("1", DESTROYED), ("2", ERASE)) + [Read({"x": View(2, ("a",))}, 0, 10)]
]
FLAWED["dependency cycle"] += [
    commit("1", {"x": [PUT]}, used=(Use("y", "value", "v", None),))
    + commit("2", {"y": [PUT]}, used=(Use("x", "value", "v", None),))
    + log("x", ("1", PUT))
    + log("y", ("2", PUT))
]
FLAWED["feed disorder"] += [
    [*TWO, Feed(FEED), Handled("s", FEED[::-1]), Subscribed("s", "", 2)],
]
FLAWED["replay mismatch"] += [[Assembled("t", 0, "this"), Replayed("t", 0, "erased")]]
FLAWED |= {
    "wrong removal": [
        commit("1", {"x": [REMOVE, A]}) + log("x", ("1", REMOVE), ("1", A)),
        commit("1", {"x": [NAMED]})
        + commit("2", {"x": [REMOVE, A]})
        + log("x", ("1", NAMED), ("2", A)),
    ],
    "wrong window": [
        [*TWO, Windowed("x", 2, ("a",))],
        [*TWO, Windowed("x", 2, ())],
        [*TWO, Windowed("x", 2, ("b",)), Windowed("x", 2, ("a", "b"))],
        [*TWO, Windowed("x", 3, ("b",))],
    ],
    "wrong call result": [
        [opened("t"), RAN, RAN._replace(result="2"), Got(CALL, "first", 1), Got(CALL, "2", 1)],
        [opened("t"), RAN, Got(OTHER_CALL, "first", 1)],
    ],
    "repeated call": [
        [opened("t"), *AGAIN],
        [opened("t"), *AGAIN, *GONE],  # No attempt has touched what was erased.
        [RAN._replace(at_most_once=True)] * 2,
    ],
    "wrong call key": [
        [RAN, RAN._replace(outside_key="other")],
        [RAN, RAN._replace(call=OTHER_CALL)],
    ],
    "dropped result": [
        [Dropped("t", 1, 2)],
        [Wiping("t", 0), Wiped("t", 0, 1), Dropped("t", 2, 3)],
    ],
    "repeated work": [
        attempt("t", A, 0) + attempt("u", B, 1),
        attempt("t", A, 0, saves=True) + attempt("u", B, 1),
    ],
    "wrong resumption": [
        [opened("t", resumed=True)],
        [*attempt("t", A, 0, saves=True), opened("u", 4)],
        [*attempt("t", A, 0), opened("u", 4, resumed=True)],
    ],
    "ignored interrupt": [[*ONE, Doomed("1")]],
    "stray interrupt": [[Interrupting("y", 0), Stopped("x", 1), Interrupting("x", 2)]],
    "skipped event": [[*TWO, Feed(FEED), Handled("s", FEED[1:]), Subscribed("s", "", 2)]],
    "repeated event": [[Acked("s", FEED), Acked("s", FEED[1:])]],
    "survived erasure": [
        [Planted("t", "a", 1), Wiped("t", 2, 3), Remains("events", frozenset("a"))],
        ERASED + log("x", ("1", A), ("2", ERASE)),
        [*ERASED, *log("x", ("1", DESTROYED), ("2", ERASE)), Remains("texts", frozenset("a"))],
        [*GONE, Mirrored("x"), Remains("calls", frozenset("a"), in_mirror=True)],
        REDACTED + log("x", ("1", A), ("2", B), ("3", Change("redact"))),
    ],
}
FLAWED["lost write"] += [
    REDACTED + log("x", ("1", DESTROYED), ("2", DESTROYED), ("3", Change("redact")))
]
FLAWED["unexpected error"] += [[opened("t"), Barred("work", frozenset("y"), 1)]]

SOUND = [
    attempt("t", A, 0, saves=True) + attempt("u", B, 4, resumed=True),
    [opened("t", streams="x"), *AGAIN, *GONE],
    [Wiping("t", 0), Dropped("t", 1, 2)],
    REDACTED
    + log("x", ("1", DESTROYED), ("2", B), ("3", Change("redact")))
    + [Read({"x": View(3, ("b",))}, 0, 10)],
    [Wiped("t", 0, 2), Planted("t", "a", 1), Remains("events", frozenset("a"))],
    commit("1", {"x": [REMOVE, A]}) + log("x", ("1", A)),
    commit("1", {"x": [NAMED]})
    + commit("2", {"x": [REMOVE, A]})
    + log("x", ("1", NAMED), ("2", REMOVE), ("2", A))
    + [Read({"x": View(3, ("a",))}, 0, 10)],
    # Each used a name that the other did not write.
    commit("1", {"x": [PUT]}, used=(Use("x", "value", "v", None),))
    + commit("2", {"x": [A]}, used=(Use("x", "tail", 1, ()),))
    + commit("3", {"x": [PUT_AGAIN]}, used=(Use("x", "value", "v", "one"),))
    + log("x", ("1", PUT), ("2", A), ("3", PUT_AGAIN)),
    FORKED + log("y", ("3", A), ("3", B)),
    [
        *ERASED,
        *log("x", ("1", DESTROYED), ("2", ERASE)),
        *read({"x": "a"}),
        Remains("texts", frozenset("b")),
    ],
    [*GONE, opened("t", streams="x"), Assembled("t", 0, "this"), Replayed("t", 0, "erased")],
    [*TWO, Windowed("x", 2, ("b",)), Windowed("y", 0, ())],
    [opened("t"), RAN, RAN._replace(result="2"), Got(CALL, "2", 1), Got(CALL, "2", 2)],
    [*commit("1", {"x": [A]}, "refused"), Interrupting("x", 0), Doomed("1"), Stopped("x", 1)],
    [*TWO, Feed(FEED), *[Handled("s", FEED[:1])] * 2, Acked("s", FEED[:1]), Subscribed("s", "", 1)],
    TWO + read({"x": ""}) + read({"x": "a"}) + read({"x": "ab"}, during=(11, 12)),
    commit("1", {"x": [A]}, "unknown"),
    commit("1", {"x": [A]}, "unknown") + log("x", ("1", A)) + read({"x": ""}, during=(11, 12)),
    commit("1", {"x": [A]}, "refused") + ONE,
    [Sent("1", "1", {"x": [A]}, 0), *log("x", ("1", A))],
    [*TWO, Feed(FEED), Followed(0, FEED[:1], 5, True), Followed(1, FEED[1:], 11, True)],
    [Assembled("t", 0, "of a client that was killed"), Replayed("t", 0, None)],
]


def kinds(records):
    return {anomaly.kind for anomaly in check(History(records))}


@pytest.mark.parametrize("kind", FLAWED)
def test_a_flaw_is_named_and_nothing_else(kind):
    assert [kinds(records) for records in FLAWED[kind]] == [{kind}] * len(FLAWED[kind])


def test_what_a_correct_store_may_do_passes():
    assert [kinds(records) for records in SOUND] == [set()] * len(SOUND)


def test_a_lost_update_is_also_a_cycle():
    records = commit("1", {"x": [A]}) + commit("2", {"x": [B]}, relies_on={"x": 0})
    anomalies = dict(check(History(records + log("x", ("1", A), ("2", B)))))
    assert anomalies == {
        "lost update": "2 read x at 0 and wrote version 2",
        "dependency cycle": "1 wrote x@1 before 2 read x@0, overwritten by 1",
    }


def test_a_commit_split_by_another_is_reordered():
    records = commit("1", {"x": [A, C]}) + commit("2", {"x": [B]})
    assert "reordered write" in kinds(records + log("x", ("1", A), ("2", B), ("1", C)))


def test_a_journal_cut_short_keeps_its_whole_records(tmp_path):
    path, history = tmp_path / "journal", History()
    journal = Journal(path)
    journal.note(Exited("whole"))
    journal.note(Exited("cut"))
    path.write_bytes(path.read_bytes()[:-5])
    history.load(path)
    assert history[Exited] == [Exited("whole")]
