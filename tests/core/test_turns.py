"""Turns and runs, with the other writer's move made by hand in the middle."""

import pytest

from eventstore import (
    Add,
    Adjust,
    AlreadyCommitted,
    BoundExceeded,
    Clear,
    Compact,
    Conflict,
    InvalidInput,
    KeyReused,
    NotFound,
    Prefix,
    Put,
    Unavailable,
    Unset,
    WaitTimeout,
)
from tests.core.helpers import MODES, Failure, failing_turn, messages, outcomes, say, state


@pytest.mark.parametrize("mode", MODES)
def test_a_turn_commits_all_its_streams_at_its_end(store, mode):
    with store.turn("chat", reads=["user"], mode=mode, actor="agent") as turn:
        turn.add(say("hi"))
        turn.write("user", Put("size", 42))
        assert (turn.state.messages(), turn.snapshot["chat"].version) == ([say("hi")], 0)
        assert list(store.streams()) == []
    assert (state(store, "chat"), state(store, "user").values) == (turn.state, {"size": 42})
    (record,) = store.turns("chat")
    assert (record.id, record.actor, record.outcome) == (turn.id, "agent", "committed")
    assert record.reads == {"chat": 0, "user": 0}


@pytest.mark.parametrize("mode", MODES)
def test_a_failure_discards_records_frees_and_replays(store, connect, mode):
    def body(turn):
        turn.add(say("lost"))
        turn.assemble()

    failed = failing_turn(store, "s", body, mode=mode)
    other = connect()
    with other.turn("s", mode=mode, wait_timeout=5 if mode == "lock" else 0) as turn:
        turn.add(say("kept"))
    assert (messages(store, "s"), outcomes(store, "s")) == ([say("kept")], ["failed", "committed"])
    assert other.replay(failed.id).messages() == [say("lost")]


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["queue", "optimistic"])
@pytest.mark.parametrize("moved", ["own", "read", "absent", "p/old", "p/new/deep", "late"])
def test_any_moved_read_is_a_conflict(store, mode, moved):
    store.commit({name: [Add(0)] for name in ("own", "read", "p/old")})

    def lose():
        with store.turn("own", reads=["read", "absent", Prefix("p/")], mode=mode) as turn:
            turn.read("late")
            turn.write("blind", Add("lost"))
            store.append(moved, Add(1), actor="rival")

    with pytest.raises(Conflict) as refusal:
        lose()
    (record,) = store.turns("own")
    assert (refusal.value.stream, refusal.value.actor) == (moved, "rival")
    assert (record.outcome, record.conflict.stream) == ("conflict", moved)
    assert messages(store, "blind") == []


def test_a_stale_stream_is_read_but_not_checked(store, connect):
    store.append("p/log/1", Add(0))
    with store.turn("s", reads=[Prefix("p/")], stale_ok=["s", Prefix("p/log/")]) as turn:
        assert turn.snapshot["p/log/1"].messages() == [0]
        turn.add(say("parent"))
        context, (mine,) = turn.assemble(), turn.state.fragments()
        store.commit({"s": [Add(say("sub-agent"))], "p/log/1": [Add(1)]})
        turn.save()
        turn.add(say("edited"), id=mine.id)
    assert messages(store, "s") == [say("sub-agent"), say("edited")]
    assert connect().replay(turn.id).messages() == context.messages() == [say("parent")]


def test_a_summary_in_a_turn_is_checked_from_its_snapshot(store):
    store.append("s", Add("a", id="a"), Add("A", id="a"))
    store.run("s", lambda turn: turn.write("s", Compact("summary", 1)), stale_ok=["s"])
    assert messages(store, "s") == ["summary"]

    def cleared_meanwhile(turn):
        store.append("s", Clear())
        turn.write("s", Compact("again", 3))

    with pytest.raises(Conflict):
        store.run("s", cleared_meanwhile, stale_ok=["s"], attempts=1)
    assert messages(store, "s") == []


@pytest.mark.parametrize("moved", ["s", "p/new"])
def test_a_late_read_never_shows_two_worlds(store, moved):
    def body(turn):
        store.commit({moved: [Add(1)], "late": [Add(1)]})
        with pytest.raises(Conflict, match=moved):
            turn.read("late")
        assert "late" not in turn.snapshot

    failing_turn(store, "s", body, reads=[Prefix("p/")])


def test_what_was_not_read_can_only_be_appended_to(store):
    with store.turn("s") as turn:
        with pytest.raises(NotFound):
            turn.snapshot["other"]
        for change in (Put("v", 1), Unset("v")):
            with pytest.raises(InvalidInput, match="has not read"):
                turn.write("other", Add("half"), change)
        turn.write("other", Add("blind"), Adjust("n", 1))
        store.append("other", Add("first"))
    assert messages(store, "other") == ["first", "blind"]


def test_a_bound_refuses_a_turn(store):
    with pytest.raises(BoundExceeded), store.turn("s") as turn:
        turn.write("sku", Add("sold"), Adjust("stock", -1, minimum=0))
    assert (outcomes(store, "s"), list(store.streams())) == (["refused"], [])


def test_a_save_is_permanent_and_the_next_attempt_resumes(store, connect):
    def body(turn):
        assert not turn.resumed
        for text in ("saved", "lost"):
            turn.save()
            turn.add(say(text))
            turn.assemble()

    failed = failing_turn(store, "s", body, key="k")
    with store.turn("s", key="k") as turn:
        assert turn.resumed
        turn.add(say("again"))
    assert messages(store, "s") == [say("saved"), say("again")]
    cold = connect()
    assert cold.replay(failed.id, 0).messages() == [say("saved")]
    assert cold.replay(failed.id).messages() == [say("saved"), say("lost")]
    with pytest.raises(NotFound, match="no step 2"):
        cold.replay(failed.id, 2)


@pytest.mark.parametrize("mode", MODES)
def test_a_turns_key_commits_once(store, mode):
    with store.turn("s", key="k", mode=mode) as first:
        first.add(1)
    with pytest.raises(AlreadyCommitted) as refusal, store.turn("s", key="k", mode=mode):
        pytest.fail("the body ran")
    assert refusal.value.turn_id == first.id
    with pytest.raises(KeyReused):
        store.append("s", Add(1), key="k")
    store.append("s", Add(2), key="plain")
    with pytest.raises(KeyReused):
        store.run("s", pytest.fail, key="plain", mode=mode, wait_timeout=5)


def test_a_keyed_run_returns_the_recorded_result_also_to_a_racing_repeat(store):
    def winner(turn):
        turn.add("once")
        return {"sizes": (1, "\ud800")}

    def loser(turn):
        turn.add("twice")
        assert store.run("s", winner, key="k") == {"sizes": [1, "\ud800"]}
        return "the loser's"

    for fn in (loser, pytest.fail):
        assert store.run("s", fn, key="k", mode="optimistic") == {"sizes": [1, "\ud800"]}
    assert messages(store, "s") == ["once"]


def disturbed(store, times, before=lambda turn: None):
    """A body that loses its first `times` attempts to a plain append."""

    def body(turn):
        before(turn)
        body.calls += 1
        if body.calls <= times:
            store.append(turn.stream, Add("rival"))
        turn.add("mine")
        return body.calls

    body.calls = 0
    return body


def test_run_repeats_after_a_conflict_but_not_for_ever_nor_after_a_save(store):
    assert store.run("s", disturbed(store, 2)) == 3
    assert messages(store, "s") == ["rival", "rival", "mine"]
    assert outcomes(store, "s") == ["conflict", "conflict", "committed"]
    for body, calls in [(disturbed(store, 9), 3), (disturbed(store, 9, lambda t: t.save()), 1)]:
        with pytest.raises(Conflict):
            store.run("s", body, attempts=3)
        assert body.calls == calls


def test_a_run_inside_a_turn_does_not_queue_behind_it(store):
    with store.turn("chat"):
        assert store.run("cart", disturbed(store, 1), reads=["chat"], wait_timeout=5) == 2


def test_a_run_that_has_lost_holds_all_it_checks_and_lets_blind_writers_by(store, connect):
    other, calls = connect(), []

    def on_second_attempt(turn):
        if body.calls == 1:
            with pytest.raises(WaitTimeout), other.turn("read", wait_timeout=0):
                pass
            with pytest.raises(WaitTimeout):  # It gives way, and joins the queue.
                other.run("s", lambda t: t.add("rival"), mode="optimistic", wait_timeout=0)
            other.run("log", lambda t: calls.append(t.write("s", Add("blind"))), stale_ok=["log"])

    body = disturbed(store, 1, on_second_attempt)
    assert store.run("s", body, reads=["read"], mode="optimistic") == 3
    assert len(calls) == 1


def test_extend_adds_only_what_follows_the_context(store):
    for text in ("yes", "yes"):
        with store.turn("s") as turn:
            context = turn.assemble()
            turn.extend([*context.messages(), say(text)], after=context)
    assert state(store, "s").version == 2


def test_extend_takes_a_generator_that_uses_the_turn(store):
    with store.turn("s") as turn:
        turn.extend(say(turn.state.stream) for _ in range(2))
    assert messages(store, "s") == [say("s")] * 2


@pytest.mark.parametrize("mode", ["queue", "lock"])
def test_a_held_stream_makes_others_wait_and_its_holder_fail_at_once(store, connect, mode):
    with store.turn("s", mode=mode):
        with pytest.raises(InvalidInput, match="already holds"), store.turn("s", mode=mode):
            pass
        with pytest.raises(WaitTimeout), connect().turn("s", mode=mode, wait_timeout=0.02):
            pass
    with store.turn("s", mode=mode, wait_timeout=5 if mode == "lock" else 0):
        pass  # The waiter that gave up has left the queue.


def test_lock_mode_holds_off_plain_appends_and_touches_nothing_else(store, connect):
    store.append("p/old", Add(0))
    with store.turn("s", reads=[Prefix("p/")], mode="lock") as turn:
        for stream in ("s", "p/old", "p/new"):
            with pytest.raises(Unavailable):
                connect(timeout=0.1).append(stream, Add(1))
            with pytest.raises(InvalidInput, match="already holds"):
                store.append(stream, Add(1))
        for call in (turn.save, lambda: turn.read("t"), lambda: turn.write("t", Add(1))):
            with pytest.raises(InvalidInput, match="lock mode"):
                call()
        turn.write("p/new", Put("v", 1))
    assert [(info.name, info.version) for info in store.streams()] == [("p/new", 1), ("p/old", 1)]


def test_a_turn_nested_in_a_lock_on_what_it_reads_does_not_wait_for_it(store):
    store.append("locked", Add(1))
    with store.turn("locked", mode="lock"):
        with pytest.raises(InvalidInput) as refusal, store.turn("s", reads=["locked"]):
            pass
        assert "too long" not in str(getattr(refusal.value, "__notes__", ""))


def test_a_queued_turn_holds_no_connection(connect):
    store = connect(pool_size=1, timeout=5)
    with store.turn("a") as first, store.turn("b") as second:
        first.add(1)
        second.add(2)
    assert [info.name for info in store.streams()] == ["a", "b"]


def test_a_finished_turn_refuses_everything(store):
    with pytest.raises(Failure), store.turn("s") as turn:
        raise Failure
    for call in (turn.save, turn.assemble, turn.read, turn.__enter__, lambda: turn.add(1)):
        with pytest.raises(InvalidInput):
            call()
