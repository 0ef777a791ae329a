from datetime import UTC, datetime, timedelta

import pytest

from eventstore import (
    Add,
    Erased,
    InvalidInput,
    KeyReused,
    Limits,
    NotFound,
    OutcomeUnknown,
    Prefix,
    Store,
)
from tests.audit.scenes import ODD, dump, held
from tests.cli.conftest import run_main
from tests.support.either import done
from tests.support.proxy import Proxy
from tests.support.stores import for_each_kind


@for_each_kind
async def test_the_same_key_and_input_give_the_same_run(kind, options):
    async with kind.open(options) as store:
        run = await done(store.runs.submit("chat", {"a": 1, "b": ODD}, key="k", actor="ann"))
        assert (run.key, run.stream, run.tenant, run.actor) == ("k", "chat", store.tenant, "ann")
        assert (run.status, run.attempts, run.input) == ("queued", 0, {"a": 1, "b": ODD})
        assert await done(store.runs.get("k")) == run
        assert await done(store.runs.submit("chat", {"b": ODD, "a": 1}, key="k")) == run
        for stream, other in ("chat", {"a": True, "b": ODD}), ("chat", None), ("other", run.input):
            with pytest.raises(KeyReused):
                await done(store.runs.submit(stream, other, key="k"))
        await done(store.runs.serve(lambda run: "answer", wait=False))
        again = await done(store.runs.submit("chat", run.input, key="k"))
        assert (again.status, again.result, again.attempts) == ("done", "answer", 1)


def test_a_key_that_other_work_has_used_is_refused(store):
    store.append("chat", Add(1), key="append")
    store.run("chat", lambda turn: None, key="turn")
    for key in "append", "turn":
        with pytest.raises(KeyReused):
            store.runs.submit("chat", 1, key=key)
    assert store.runs.submit("chat", None).key != store.runs.submit("chat", None).key


def test_a_run_is_submitted_with_the_callers_transaction_or_not_at_all(store):
    handled = []
    with pytest.raises(ZeroDivisionError), held(store) as inside:  # noqa: PT012
        inside.runs.submit("chat", "undone")
        raise ZeroDivisionError
    with held(store) as inside:
        inside.runs.submit("chat", "kept")
        store.runs.serve(handled.append, wait=False)
        assert handled == []
    store.runs.serve(handled.append, wait=False)
    assert [run.input for run in handled] == ["kept"]


def test_a_lost_reply_submits_once(options, url):
    with Proxy(url) as proxy, Store(**options | {"url_or_engine": proxy.url}, timeout=1) as store:
        proxy.lose_reply(b"submit_v1")
        first = store.runs.submit("chat", 1)
        proxy.lose_reply(b"submit_v1", then=proxy.refuse)
        with pytest.raises(OutcomeUnknown) as caught:
            store.runs.submit("chat", 2)
        proxy.heal()
        second = store.runs.submit("chat", 2, key=caught.value.key)
        assert list(store.runs.list()) == [second, first]


def test_retry_gives_a_failed_run_new_attempts(store):
    def fail(run):
        raise ValueError(f"attempt {run.attempts}")

    store.runs.submit("chat", 1, key="k")
    assert not store.runs.retry("k")
    store.runs.serve(fail, attempts=1, wait=False)
    run = store.runs.get("k")
    assert (run.status, run.attempts) == ("failed", 1)
    assert (run.error, run.error_message) == ("ValueError", "attempt 1")
    assert store.runs.retry("k")
    assert store.runs.get("k").status == "queued"
    store.runs.serve(lambda run: run.attempts == 2 and fail(run), attempts=2, wait=False)
    run = store.runs.get("k")
    assert (run.status, run.attempts, run.error) == ("done", 3, None)
    assert not store.runs.retry("k")


def test_what_cannot_be_retried(store):
    with pytest.raises(NotFound):
        store.runs.retry("none")
    with pytest.raises(ZeroDivisionError):
        store.run("chat", lambda turn: 1 / 0, key="turn")
    with pytest.raises(InvalidInput, match="not submitted"):
        store.runs.retry("turn")
    store.runs.submit("chat", 1, key="cancelled")
    store.runs.cancel("cancelled")
    assert not store.runs.retry("cancelled")
    store.runs.submit("chat", 1, key="erased")
    store.erase("chat")
    with pytest.raises(Erased):
        store.runs.retry("erased")


def test_an_account_that_is_deleted_keeps_no_queued_input(store, sql):
    store.runs.submit("user/7/chat", "SECRET", key="k")
    store.erase(Prefix("user/7/"), close=True)
    with pytest.raises(Erased):
        store.runs.submit("user/7/new", "SECRET")
    store.runs.serve(pytest.fail, wait=False)
    assert store.runs.get("k").status == "cancelled"
    assert "SECRET" not in dump(sql, store.tenant)


def test_bad_input_is_refused_and_stores_nothing(options):
    with Store(**options, limits=Limits(fragment_bytes=100)) as store:
        for bad, cause in [
            ({"input": "x" * 100}, "fragment_bytes"),
            ({"input": {1}}, "input is of type set"),
            ({"stream": ""}, "stream"),
            ({"key": 7}, "key"),
            ({"actor": ""}, "actor"),
            ({"at": datetime(2030, 1, 1)}, "at"),
            ({"at": timedelta(1)}, "at"),
        ]:
            with pytest.raises(InvalidInput, match=cause):
                store.runs.submit(**{"stream": "chat", "input": 1} | bad)
        assert list(store.runs.list()) == []
        assert store.runs.submit("chat", 1, at=datetime.max.replace(tzinfo=UTC)).status == "queued"


def test_the_command_retries_a_run(store):
    flags = "--url", store.url, "--schema", store.schema, "--tenant", store.tenant
    store.runs.submit("chat", 0, key="k")
    refused = run_main(*flags, "runs", "k", "--retry")
    assert (refused.status, "is queued" in refused.err) == (1, True)
    store.runs.serve(lambda run: 1 / run.input, attempts=1, wait=False)
    assert run_main(*flags, "runs", "k", "--retry").status == 0
    assert store.runs.get("k").status == "queued"
