"""What a prune deletes, and how the store reads afterwards."""

from datetime import UTC, datetime, timedelta

import pytest

from eventstore import (
    Add,
    Adjust,
    Assembler,
    Compact,
    Conflict,
    Destroyed,
    Erasure,
    InvalidInput,
    NotFound,
    Put,
    Remove,
    Source,
)
from tests.audit.scenes import ask_model, busy, dump, exported, fail, talk, user
from tests.retention.scenes import NOW, before, rows


def test_of_an_erased_stream_only_its_erasure_stays(store, sql):
    for chat in ("chat/1", "chat/2"):
        ask_model(store, chat, "my secret", key=chat, reads=["config"])
        fail(store, chat, "another secret")
    fail(store, "chat/3", "a secret that was never stored")
    backup = exported(store)
    assert len(store.erase_idle(NOW)) == 3

    store.prune(NOW)

    assert rows(sql, store.tenant) == {"streams": 3, "events": 3, "cuts": 3, "prunes": 1}
    assert [event.change for event in store.read("chat/1")] == [Erasure()]
    assert all(stream.erased for stream in store.streams())
    assert store.import_(backup).events == 0
    assert "secret" not in dump(sql, store.tenant)
    talk(store, "chat/1", "anew")
    assert store.snapshot("chat/1")["chat/1"].messages() == [user("anew")]
    assert store.verify().problems == []

    store.erase_tenant()
    assert rows(sql, store.tenant) == {}


def test_a_pruned_run_leaves_no_output_and_no_queue(store, sql):
    store.runs.submit("chat", None, key="k")
    store.runs.serve(lambda _: store.run("chat", lambda turn: turn.emit(1), key="k"), wait=False)
    store.runs.submit("chat", None)
    store.erase("chat")
    store.prune(NOW)
    assert rows(sql, store.tenant) == {"streams": 1, "events": 1, "cuts": 1, "prunes": 1}


def test_a_run_that_waits_keeps_its_queue(store):
    store.runs.cancel(store.runs.submit("chat", "cancelled").key)
    waiting = store.runs.submit("chat", "waiting")
    assert store.prune(NOW).runs == 1
    store.runs.serve(lambda run: run.input, wait=False)
    assert store.runs.get(waiting.key).result == "waiting"


def test_overwritten_content_is_gone_and_the_fragment_keeps_its_place(store, cold, sql):
    store.append("s", Add(user("first draft"), id="a"), Add(user("after")))
    for text in ("second draft", "final"):
        store.append("s", Add(user(text), id="a"))

    assert store.prune(NOW).events == 1

    assert "draft" not in dump(sql, store.tenant)
    assert [each.content for each in cold.tail("s", 5)] == [user("final"), user("after")]
    assert next(store.read("s")).change == Destroyed("add")
    store.redact("s", "a")
    assert cold.snapshot("s", window=1)["s"].messages() == [user("after")]
    assert "final" not in dump(sql, store.tenant)
    assert store.verify().problems == []


def test_a_stream_without_dead_events_keeps_all_of_its_past(store):
    store.append("s", *(Add(user(n)) for n in range(3)))
    store.prune(NOW)
    assert store.snapshot("s", at=1)["s"].messages() == [user(0)]
    assert store.verify().pruned == {}


def test_compacted_messages_go_only_with_originals(store):
    store.append("s", *(Add(user(f"word{n}")) for n in range(4)), Compact(user("summary"), 3))
    assert store.prune(NOW).events == 0
    assert len(store.tail("s", 9, originals=True)) == 4
    assert store.search("word1", originals=True)

    assert store.prune(NOW, originals=True).events == 3
    assert [each.content for each in store.tail("s", 9, originals=True)] == [user("word3")]
    assert store.search("word1", originals=True) == []
    assert store.verify().problems == []


def test_only_what_is_older_and_under_the_prefix_goes(store):
    def write():
        return [talk(store, stream, "hi") for stream in ("a/1", "b/1")]

    old, cutoff, new = write(), datetime.now(UTC), write()
    assert store.prune(timedelta.max).turns == 0
    assert before(cutoff, store.prune, prefix="a/").turns == 1
    assert [turn.id for turn in store.turns()] == [old[1], *new]
    with pytest.raises(NotFound):
        store.replay(old[0])


def test_what_is_before_the_horizon_is_not_found(store):
    store.append("s", Put("v", 1))
    early = datetime.now(UTC)
    store.append("s", Put("v", 2), Adjust("n", 1), Adjust("n", 1))
    late = datetime.now(UTC)
    store.append("s", Put("v", 3))
    before(late, store.prune)

    for read in (
        lambda: store.snapshot("s", at=3),
        lambda: store.snapshot("s", at=early),
        lambda: store.excerpt("s", values=["v"], at=1),
        lambda: store.diff("s", 1),
        lambda: store.fork("s", "copy", at=2),
        lambda: store.fork("s", "copy", at=early),
    ):
        with pytest.raises(NotFound, match="pruned; the oldest that remains is 4"):
            read()
    assert store.snapshot("s", at=late)["s"].values == {"v": 2}
    assert store.fork("s", "copy", at=4).version == 4
    assert store.adjust("copy", "n", 1) == 3
    assert [revision.value for revision in store.blame("s", "v")] == [2, 3]
    assert [event.version for event in store.read("s", limit=2)] == [2, 4]
    assert [event.version for event in store.read("s", after=1, backwards=True)] == [5, 4, 2]
    assert (store.stats("s").streams, store.stats("s").events) == (1, 3)
    assert store.verify().problems == []


def test_the_views_have_what_remains(store, sql):
    def view(columns, name):
        select = f"SELECT {columns} FROM eventstore.audit_{name} WHERE tenant = %s ORDER BY 1"
        return sql(select, store.tenant)

    for text in "first", "second", "final":
        store.append("notes", Add(text, "notes", "a"))
    record_request(store, 40, key="old")
    cutoff = datetime.now(UTC)
    later = record_request(store, 40, key="new")

    before(cutoff, store.prune)

    events = view("version, stream, destroyed", "events")
    assert [(v, gone) for v, stream, gone in events if stream == "notes"] == [(1, True), (3, False)]
    assert ("a", 1, None, "final") in view("id, place, until_version, content", "fragments")
    assert view("id::text", "turns") == view("turn_id::text", "requests") == [(later,)]
    assert view("key", "runs") == [("new",)]


def test_old_keys_and_runs_are_given_up(store):
    store.append("s", Add(user("once")), key="append")
    ask_model(store, "chat", "hi", key="run")

    done = store.prune(NOW)

    assert (done.turns, done.calls, done.runs, done.keys) == (1, 1, 1, 2)
    assert store.usage() == []
    with pytest.raises(NotFound):
        store.runs.get("run")
    assert not store.append("s", Add(user("once")), key="append").duplicate
    ask_model(store, "chat", "hi", key="run")
    assert store.runs.get("run").attempts == 1


def test_a_follower_gets_what_remains_or_learns_that_it_has_missed_events(store):
    store.append("quiet/1", Put("v", 1))
    store.append("busy/1", Add(user("gone"), id="a"))
    store.append("busy/1", Remove("a"))
    store.append("busy/1", Add(user("stays")))
    store.append("quiet/1", Put("w", 1))
    events = list(store.follow(wait=False))
    store.prune(NOW)

    assert list(store.follow(wait=False)) == [events[0], *events[3:]]
    assert [e for batch in store.subscription("new", wait=False) for e in batch] == [
        events[0],
        *events[3:],
    ]
    assert list(store.follow(1, prefix="quiet/", wait=False)) == events[4:]
    assert list(store.follow(4, wait=False)) == events[4:]
    with pytest.raises(NotFound, match="'busy/1' after position 2 were pruned"):
        list(store.follow(2, wait=False))


def test_a_follower_that_a_prune_overtakes_is_told(store, monkeypatch):
    monkeypatch.setattr("eventstore._log.feed.PAGE_ROWS", 1)
    for change in Add(user("gone"), id="a"), Remove("a"), Put("v", 1):
        store.append("s", change)
    feed = store.follow(wait=False)
    assert next(feed).version == 1
    store.prune(NOW)
    with pytest.raises(NotFound, match="pruned"):
        next(feed)


def test_a_summary_of_what_was_removed_and_pruned_is_refused(store):
    store.append("s", Add(user("a"), id="a"), Add(user("b")))
    store.append("s", Remove("a"), Put("v", 1))
    store.prune(NOW)
    with pytest.raises(Conflict, match="pruned"):
        store.append("s", Compact(user("a and b"), through=2))
    store.append("s", Compact(user("only b"), through=2, seen=4))


def record_request(store, size, **options):
    with store.turn("chat", **options) as turn:
        turn.add(user(size))
        turn.record([user(f"secret {n}") for n in range(size)])
    return turn.id


def test_a_later_turn_keeps_the_texts_that_it_shares_until_it_goes_too(store, sql):
    record_request(store, 60)
    cutoff = datetime.now(UTC)
    later = record_request(store, 40)

    assert before(cutoff, store.prune).turns == 1

    assert len(store.replay(later).messages()) == 40
    assert "secret 59" not in dump(sql, store.tenant)
    assert [turn.id for turn in store.turns()] == [later]
    assert (store.stats().turns, store.verify().turns) == ({"committed": 1}, 1)
    copy = store.for_tenant(f"{store.tenant}-copy")
    copy.import_(exported(store, "chat"))
    assert copy.replay(later).messages() == store.replay(later).messages()
    copy.erase("chat")
    assert "secret" not in dump(sql, copy.tenant)
    assert copy.verify().problems == []

    store.prune(NOW)
    assert rows(sql, store.tenant).keys().isdisjoint({"turns", "texts"})


def test_a_text_that_each_turn_stores_keeps_nothing_of_a_pruned_one(store, sql):
    def ask(number):
        with store.turn("chat", reads=["config"]) as turn:
            turn.record([user(number)], tools=[{"name": "find", "description": "Finds. " * 99}])
        return turn.id

    for number in range(5):
        ask(number)
    cutoff = datetime.now(UTC)
    later = ask(5)

    before(cutoff, store.prune)

    left = rows(sql, store.tenant)
    assert (left["turns"], left["turn_streams"], left["texts"]) == (1, 1, 2)
    assert store.replay(later).request["tools"][0]["name"] == "find"


@pytest.mark.parametrize("way", ["erase", "redact", "prune"])
def test_background_that_a_pruned_turn_kept_is_shown_and_can_be_destroyed(store, sql, way):
    def ask(source, **options):
        sources = [Source("memory", source)]
        assembler = Assembler(instructions="Be brief.", sources=sources, background="kept")
        with store.turn("chat", assembler=assembler, **options) as turn:
            turn.add(user("hi"))
            return turn.id, turn.assemble().messages()

    store.append("memory", Add("secret", "notes", "note"))
    ask(lambda turn: turn.snapshot["memory"].fragment("note").content, reads=["memory"])
    store.append("memory", Remove("note"))
    cutoff = datetime.now(UTC)
    later, shown = ask(lambda _: "public")
    assert "secret" in str(shown)

    assert before(cutoff, store.prune).turns == 1
    assert store.replay(later).messages() == shown
    if way == "prune":
        cutoff = datetime.now(UTC)
        ask(lambda _: "public")
        before(cutoff, store.prune)
    else:
        store.erase("memory") if way == "erase" else store.redact("memory", "note")
    assert "secret" not in dump(sql, store.tenant)
    assert store.verify().problems == []


@pytest.mark.parametrize(
    ("damage", "kind"),
    [
        ("DELETE FROM eventstore.turns WHERE tenant = %s AND stream = 'chat/1'", "missing_turn"),
        ("DELETE FROM eventstore.turns WHERE tenant = %s AND stream = 'other'", "missing_turn"),
        ("DELETE FROM eventstore.commits WHERE tenant = %s AND position > 0", "missing_commit"),
    ],
)
def test_verify_still_finds_records_that_something_else_deleted(store, sql, damage, kind):
    talk(store, "other", "not under the prefix")
    busy(store)
    assert store.prune(NOW, prefix="chat/").turns == 5
    talk(store, "chat/1", "after the prune")
    assert store.verify().problems == []
    sql(damage, store.tenant)
    assert {problem.kind for problem in store.verify().problems} == {kind}


@pytest.mark.parametrize(("pruned", "horizon"), [(False, 3), (False, 9), (True, 9)])
def test_verify_finds_a_horizon_that_no_prune_has_set(store, sql, pruned, horizon):
    store.append("s", *(Put("v", n) for n in range(3)))
    events = store.prune(NOW).events if pruned else 0
    seal = f"eventstore.prune_seal('s', {horizon}, {events}, NULL)"
    row = f"%s, 's', {horizon}, NULL, NULL, NULL, {events}, NULL, NULL, {seal}"
    sql(f"INSERT INTO eventstore.cuts VALUES ({row})", store.tenant)
    assert [problem.kind for problem in store.verify().problems] == ["cut"]


def test_progress_rises_to_its_total(store, small_steps):
    busy(store)
    shown = []
    store.prune(NOW, progress=lambda done, total: shown.append((done, total)))
    assert shown == sorted(shown)
    assert 0 < shown[len(shown) // 2][0] < shown[-1][0] == shown[0][1]


@pytest.mark.parametrize(
    "arguments",
    [
        {"older_than": 30},
        {"older_than": timedelta(-1)},
        {"prefix": 7},
        {"originals": "no"},
        {"dry_run": "yes"},
        {"progress": True},
    ],
)
def test_bad_arguments_delete_nothing(store, arguments):
    store.append("s", Put("v", 1), Put("v", 2))
    with pytest.raises(InvalidInput, match=next(iter(arguments))):
        store.prune(**{"older_than": NOW, **arguments})
    assert store.verify().events == 2


def test_a_prefix_covers_the_files_of_its_streams(store, sql):
    kept = store.files.put("a/2", b"kept", media_type="text/plain")
    store.files.put("a/1", b"gone", media_type="text/plain")
    talk(store, "a/1", "hi")
    store.erase("a/1")
    assert store.prune(NOW, prefix="a/").events == 2
    assert rows(sql, store.tenant)["commits"] == 1
    assert store.files.get("a/2", kept.id) == b"kept"
