"""Tails, values, windows and pages of streams; and large reads, which come in pieces."""

import tracemalloc

import pytest

from eventstore import (
    Add,
    Clear,
    Compact,
    Conflict,
    EventStoreError,
    InvalidInput,
    NotFound,
    NotLoaded,
    Prefix,
    Put,
    Remove,
    SchemaMismatch,
    Store,
    Unset,
)
from eventstore._log import reading
from eventstore._log.window import widen
from eventstore._runtime.effects import run
from tests.core.helpers import say, state

MEGABYTE = "x" * 1_000_000


def contents(fragments):
    return [fragment.content for fragment in fragments]


def test_a_tail_pages_back_through_what_is_live(store):
    store.append("s", *(Add(n, id=f"m{n}") for n in range(8)), Add("note", "notes"))
    store.append("s", Compact("summary", through=3), Remove("m6"), Add("FOUR", id="m4"))
    last = store.tail("s", 3)
    assert contents(last) == ["FOUR", 5, 7]
    assert contents(store.tail("s", 3, before=last[0].version)) == ["summary", 3]
    assert contents(store.tail("s", 2**31, originals=True)) == [0, 1, 2, 3, "FOUR", 5, 7]
    assert contents(store.tail("s", 2**63 - 1, section="notes")) == ["note"]
    assert store.tail("s", 0) == store.tail("absent", 5) == store.tail("s", 5, before=0) == []


def test_originals_leave_out_what_was_cleared_or_redacted(store):
    store.append("s", Add("cleared"), Clear(), Add("secret", id="secret"), Add("kept"))
    store.append("s", Compact("summary", through=4))
    store.redact("s", "secret")
    assert contents(store.tail("s", 9, originals=True)) == ["kept"]
    store.erase("s")
    assert store.tail("s", 9, originals=True) == []


def test_get_tells_a_null_from_a_missing_value(store):
    store.append("s", Put("null", None), Put("gone", 1), Unset("gone"), Add("fragment", id="gone"))
    assert [store.get("s", name, "default") for name in ("null", "gone")] == [None, "default"]
    assert store.get("absent", "null") is None


def test_an_excerpt_tells_its_version_and_can_be_read_again(store):
    receipt = store.append("s", Put("v", 1), Add("a", "notes", id="a"), Add("b"))
    first = store.excerpt("s", values=["v"], fragments=["a", 3], tail=1)
    assert (first.version, first.head) == (3, receipt.head)
    assert (first.values, contents(first.tail)) == ({"v": 1}, ["b"])
    assert {key: f.content for key, f in first.fragments.items()} == {"a": "a", 3: "b"}
    assert first.sections == {"a": "notes", first.tail[0].id: "history"}
    store.append("s", Put("v", 2), Remove("a"), Clear(), expected_version=receipt.version)
    assert store.excerpt("s", values=["v"], fragments=["a", 3], tail=1, at=3) == first
    with pytest.raises(NotFound, match="no version 7"):
        store.excerpt("s", at=7)


def test_a_part_from_the_cache_is_a_copy_and_never_stale(store, connect):
    store.append("s", Add(say("flat")), Put("v", [1]))
    store.snapshot("s")
    store.tail("s", 1)[0].content["content"] = "spoilt"
    store.get("s", "v").append(2)
    assert (contents(store.tail("s", 1)), store.get("s", "v")) == ([say("flat")], [1])
    connect().append("s", Put("v", "new"))
    assert store.get("s", "v") == "new"


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda s: s.tail("s", -1), "must not be negative"),
        (lambda s: s.tail("s", True), "must be an int"),
        (lambda s: s.tail("s", 1, before="3"), "before must be an int"),
        (lambda s: s.tail("s", 1, originals="no"), "originals must be a bool"),
        (lambda s: s.get("s", "a\0"), "NUL"),
        (lambda s: s.excerpt("s", values="title"), "values must be a list"),
        (lambda s: s.excerpt("s", fragments=[None]), "fragments must be a str"),
        (lambda s: s.snapshot("s", window=-1), "window must not be negative"),
        (lambda s: s.streams(order="newest"), "order must be"),
        (lambda s: s.streams(order="recent", after="chat/1"), "after must be an item"),
        (lambda s: s.streams(values="title"), "values must be a list"),
    ],
)
def test_bad_arguments_are_named(store, call, cause):
    with pytest.raises(InvalidInput, match=cause):
        call(store)


def test_streams_page_newest_first_with_their_values(store):
    store.commit({f"chat/{name}": [Put("title", name), Put("x", None)] for name in "cab"})
    store.append("chat/d", Add("untitled", id="m"))
    store.append("other", Put("title", "other"))
    store.append("chat/b", Unset("x"))
    pages = [list(store.streams("chat/", order="recent", limit=3, values=["x", "title"]))]
    pages.append(list(store.streams("chat/", order="recent", after=pages[0][-1], values=["title"])))
    assert [[(info.name, info.values) for info in page] for page in pages] == [
        [("chat/b", {"title": "b"}), ("chat/d", {}), ("chat/a", {"x": None, "title": "a"})],
        [("chat/c", {"title": "c"})],
    ]

    def names(*prefix, **options):
        return [info.name for info in store.streams(*prefix, **options)]

    assert names(after=pages[0][0], limit=2) == names(after="chat/b")[:2] == ["chat/c", "chat/d"]
    assert names(limit=0) == names(names=[]) == []
    assert names("chat/", names=["other", "chat/c", "chat/z"]) == ["chat/c"]
    assert names(fragment="m") == ["chat/d"]


def test_an_erased_stream_is_marked_until_it_is_written_again(store):
    store.commit({name: [Put("title", name)] for name in "ab"})
    store.erase("a")
    listed = [(info.erased, info.values) for info in store.streams(values=["title"])]
    assert listed == [(True, {}), (False, {"title": "b"})]
    store.append("a", Add("again"))
    assert not any(info.erased for info in store.streams())


def test_tenants_are_those_that_have_written(store):
    other = store.for_tenant(f"{store.tenant}-other")
    store.commit({"s": [Add(1)]})
    other.snapshot("s")
    assert [name for name in store.tenants() if name.startswith(store.tenant)] == [store.tenant]
    other.append("s", Add(1))
    assert {store.tenant, other.tenant} <= set(store.tenants())


def test_a_window_raises_for_what_it_did_not_load(store, connect):
    for name in ("p/a", "p/b"):
        store.append(
            name, Add("note", "notes"), Put("v", 1), *(Add(n, id=f"m{n}") for n in range(9))
        )
    reader = connect()
    for part in reader.snapshot(Prefix("p/"), window=2).values():
        assert (part.version, part.values, part.sections) == (11, {"v": 1}, ["history", "notes"])
        assert (contents(part.tail(2)), contents(part.fragments("notes"))) == ([7, 8], ["note"])
        for ask in (part.messages, lambda p=part: p.tail(3), lambda p=part: p.fragment("m4")):
            with pytest.raises(NotLoaded):
                ask()
    assert contents(state(reader, "p/a", window=5).tail(5)) == [4, 5, 6, 7, 8]
    with reader.turn("p/b", window=4) as turn:  # The cache has a shorter one.
        assert contents(turn.state.tail(4)) == [5, 6, 7, 8]
    assert state(reader, "p/a").messages() == list(range(9))


@pytest.mark.parametrize("loss", ["erase", "redact"])
def test_a_window_is_not_widened_over_an_erasure(options, loss):
    with Store(**options) as store:
        store.append("s", *(Add(n, id=f"m{n}") for n in range(9)))
        fold = state(store, "s", window=1)._fold
        store.erase("s") if loss == "erase" else store.redact("s", "m4")
        with pytest.raises(Conflict, match="erased"):
            run(widen(store._scope, fold, NotLoaded()))


def test_an_outline_is_stored_and_disposable_and_never_believed_in_vain(connect, sql):
    store = connect(cache_bytes=0)
    store.append("s", Add("note", "notes"), *map(Add, range(250)))
    mine = "eventstore.outlines WHERE tenant = %s"
    for _ in range(2):
        assert contents(state(store, "s", window=1).fragments("notes")) == ["note"]
        assert sql(f"SELECT version, history_length FROM {mine}", store.tenant) == [(251, 250)]
        sql(f"DELETE FROM {mine}", store.tenant)
    state(store, "s", window=1)
    sql("UPDATE eventstore.outlines SET history_length = 999 WHERE tenant = %s", store.tenant)
    with pytest.raises(EventStoreError, match="outline"):
        state(store, "s", window=500)


def peak_of(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "changes",
    [
        lambda n: [Put("v", f"{n}{MEGABYTE}")],
        lambda n: [Add(f"{n}{MEGABYTE}", id="v")],
        lambda n: [Clear(), Add(f"{n}{MEGABYTE}")],
    ],
    ids=["put", "replace", "clear"],
)
def test_dead_content_stays_in_the_database(options, changes):
    with Store(**options) as store:
        for n in range(8):
            store.append("s", *changes(n))
        read, peak = peak_of(lambda: state(store, "s"))
    assert [*read.messages(), *read.values.values()] == [f"7{MEGABYTE}"]
    assert peak < 2.5 * len(MEGABYTE)


def test_replay_reads_no_values(options):
    with Store(**options) as store:
        with store.turn("s") as turn:
            turn.write("s", Put("a", MEGABYTE), Put("b", MEGABYTE), Add(say("hello")))
            turn.assemble()
        store.replay(turn.id)  # The first imports the queries.
        context, peak = peak_of(lambda: store.replay(turn.id))
    assert context.messages() == [say("hello")]
    assert peak < len(MEGABYTE) / 2


@pytest.fixture
def between_pieces(monkeypatch):
    """A list of functions, of which one runs after each piece of a read has been folded."""
    actions, fold_piece = [], reading.Read._fold_piece

    def interrupted(*arguments):
        unfinished = yield from fold_piece(*arguments)
        if unfinished and actions:
            actions.pop(0)()
        return unfinished

    monkeypatch.setattr(reading.Read, "_fold_piece", interrupted)
    return actions


@pytest.mark.parametrize("meanwhile", ["write", "redact", "replace"])
def test_a_read_in_pieces_is_of_one_instant(options, between_pieces, meanwhile):
    large = [f"{n}{MEGABYTE}" for n in range(6)]
    with Store(**options) as store:
        store.commit({"a": [Add(text, id=text[0]) for text in large], "b": [Add("old")]})

        def replace():
            store.erase_tenant()
            store.append("a", *map(Add, "uvwxyz"))

        action, expected = {
            "write": (lambda: store.commit({"a": [Clear()], "b": [Add("new")]}), (large, ["old"])),
            "redact": (lambda: store.redact("a", "0"), (large[1:], ["old"])),
            "replace": (replace, (list("uvwxyz"), [])),
        }[meanwhile]
        between_pieces.append(action)
        read = store.snapshot("a", "b")
    assert not between_pieces
    assert (read["a"].messages(), read["b"].messages()) == expected


def test_a_read_in_pieces_keeps_to_the_stored_snapshot_that_it_began_with(options, between_pieces):
    def churn():
        return [Put("n", n) for n in range(250)]

    with Store(**options) as writer, Store(**options) as reader:
        writer.append("s", *(Add(MEGABYTE, id=f"m{n}") for n in range(5)), Add("small", id="small"))
        writer.append("s", Put("gone", 1), *churn())
        writer.snapshot("s")
        writer.append("s", Remove("m0"), *churn())
        between_pieces.append(lambda: writer.snapshot("s"))  # It stores a newer one.
        assert state(reader, "s") == state(writer, "s")
    assert not between_pieces


def test_a_large_prefix_is_read_whole_and_then_only_where_it_moved(options, between_pieces):
    with Store(**options) as store:
        store.commit({f"p/{n:04}": [Add(n)] for n in range(1_010)})
        between_pieces.append(lambda: store.commit({"p/1009": [Add("late")], "p/new": [Add(0)]}))
        first = store.snapshot(Prefix("p/"))
        second = store.snapshot(Prefix("p/"))
    assert [state.messages() for state in first.values()] == [[n] for n in range(1_010)]
    assert (len(second), second["p/1009"].messages()) == (1_011, [1_009, "late"])
    assert second["p/0000"]._fold is first["p/0000"]._fold


def test_an_unknown_kind_of_change_is_an_error(store, sql):
    store.append("s", Put("v", 1))
    sql("UPDATE eventstore.events SET kind = 'merge' WHERE tenant = %s", store.tenant)
    for read in (store.snapshot, lambda stream: list(store.read(stream))):
        with pytest.raises(SchemaMismatch, match="unknown kind 'merge'"):
            read("s")


@pytest.mark.parametrize("odd_one", [None, 3, 240, 449])
def test_a_long_tail_is_the_same_whatever_interrupts_its_plain_messages(options, odd_one):
    texts = [f"two\nlines \ud800 {n}" if n % 97 == 0 else say(n) for n in range(450)]
    with Store(**options, cache_bytes=0) as store:
        store.append(
            "s", *(Add(c, id="odd" if n == odd_one else None) for n, c in enumerate(texts))
        )
        whole = state(store, "s").fragments()
        for n in (1, 200, 201, 449, 450, 451):
            assert store.tail("s", n) == state(store, "s", window=n).tail(n) == whole[-n:]


@pytest.mark.parametrize("window", [-1, 1.5, "all", None, 2**63])
def test_a_turn_says_what_a_window_may_be(store, window):
    with pytest.raises(InvalidInput, match=r"^window: .*True, False or a number"):
        store.turn("chat", window=window)
