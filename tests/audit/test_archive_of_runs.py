"""Runs and closed prefixes through export and import."""

import pytest

from eventstore import Add, Erased, Interrupted, Prefix
from tests.audit.scenes import dump, exported, imported, user
from tests.core.helpers import Failure, failing_turn


@pytest.fixture
def copy(store):
    return store.for_tenant(f"{store.tenant}-copy")


def described(store):
    fields = "key stream actor input status attempts error error_message result submitted_at"
    return [[getattr(run, name) for name in fields.split()] for run in store.runs.list()]


def answer(store):
    def handler(run):
        store.run(run.stream, lambda turn: turn.add(run.input, id=run.key), key=run.key)
        return run.input["content"]

    return handler


def fail(turn):
    turn.once("n", str, 1)
    raise Failure("no stock")


def test_every_kind_of_run_moves_and_goes_on_there(store, copy):
    store.runs.submit("a", user("odd \0 \ud800"), key="answered", actor="ann")
    store.runs.serve(answer(store), wait=False)
    store.runs.submit("only queued", user("hello"), key="queued")
    for key in ("failed", "cancelled"):
        failing_turn(store, "b", fail, key=key)
    store.runs.cancel("cancelled")
    store.erase(Prefix("gone/"), close=True)

    imported(copy, exported(store, "only queued"))
    assert [run.key for run in copy.runs.list()] == ["queued"]
    for _ in range(2):
        imported(copy, exported(store))
        assert described(copy) == described(store)
    assert [work.key for work in copy.unfinished()] == ["failed"]
    with pytest.raises(Interrupted):
        copy.run("b", pytest.fail, key="cancelled")
    with pytest.raises(Erased):
        copy.append("gone/1", Add("x"))
    copy.runs.serve(answer(copy), wait=False)
    assert copy.runs.get("queued").result == "hello"


def test_a_later_export_ends_what_an_earlier_one_left_open(store, copy):
    for key in ("cancelled", "done"):
        store.runs.submit(key, user(key), key=key)
    early = exported(store)
    imported(copy, early)
    store.runs.cancel("cancelled")
    store.runs.serve(answer(store), wait=False)
    for lines in (exported(store), early):
        imported(copy, lines)
        assert described(copy) == described(store)
    copy.runs.serve(pytest.fail, wait=False)


@pytest.mark.parametrize("where", ["the source", "the copy"])
@pytest.mark.parametrize("how", ["erase", "redact"])
def test_an_erasure_on_either_side_reaches_the_input(store, copy, sql, where, how):
    store.runs.submit("chat", user("SECRET"), key="k")
    store.runs.serve(answer(store), wait=False)
    imported(copy, exported(store))
    if how == "erase":
        store.runs.submit("chat", user("SECRET"), key="queued")
    eraser = store if where == "the source" else copy
    eraser.erase("chat") if how == "erase" else eraser.redact("chat", "k")
    imported(copy, exported(store))
    assert "SECRET" not in dump(sql, copy.tenant)
    copy.runs.serve(pytest.fail, wait=False)


def test_nothing_is_imported_under_a_closed_prefix(store, copy, sql):
    store.append("user/7/events", Add("SECRET"))
    failing_turn(store, "user/7/calls", lambda turn: turn.once("n", str, "SECRET"))
    store.runs.submit("user/7/input", "SECRET", key="k")
    copy.erase(Prefix("user/7/"), close=True)
    for stream in ("user/7/events", "user/7/calls"):
        with pytest.raises(Erased, match="closed"):
            imported(copy, exported(store, stream))
    imported(copy, exported(store, "user/7/input"))
    assert copy.runs.get("k").status == "cancelled"
    assert "SECRET" not in dump(sql, copy.tenant)
