"""The real 0.2.0, before an upgrade and beside this version after it."""

import json
import os
from subprocess import CalledProcessError

import pytest

from eventstore import Interrupted, Prefix, Store, migrate
from eventstore._postgres.migrate import Target
from tests.core.helpers import failing_turn
from tests.migrations import replica
from tests.migrations.replica import job
from tests.support import releases


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    try:
        return releases.unpack("0.2.0", tmp_path_factory.mktemp("release"))
    except (CalledProcessError, FileNotFoundError):
        if os.environ.get("CI"):
            raise
        pytest.skip("this copy has no git history")


@pytest.fixture
def old(tree, options):
    with releases.start(tree, replica.__file__, options) as process:

        def ask(code):
            print(code, file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        assert ask("eventstore.__file__").startswith(str(tree))
        replica.effects.clear()
        yield ask


def sold(store):
    return store.snapshot("stock")["stock"].counter("sold")


class TestAnUpgrade:
    @pytest.fixture
    def options(self, url, new_schema):
        return {"url_or_engine": url, "schema": new_schema()}

    @pytest.fixture(autouse=True)
    def _migrated_by_the_release(self, old, on_citus):
        assert old(f"store.migrate(citus={on_citus})") is None

    def test_work_that_was_left_is_listed_and_resumes_without_a_repeat(self, old, url, options):
        old("store.run('done', job, key='done')")
        for key in ("failed", "erased", "theirs"):
            old(f"store.run({key!r}, lambda turn: job(turn, fail), key={key!r})")
        old("store.run('s', lambda turn: job(turn, lambda: store.interrupt('s')), key='stopped')")
        old("store.erase('erased')")
        old("globals().update(turn=store.turn('open', key='open').__enter__())")
        old("job(turn)")

        migrate(url, schema=options["schema"])
        with Store(**options) as store:
            assert {run.key: run.status for run in store.runs.list()} == {
                **dict.fromkeys(("failed", "theirs"), "failed"),
                **dict.fromkeys(("erased", "stopped"), "interrupted"),
                "open": "running",
            }
            assert [work.key for work in store.unfinished()] == ["failed", "theirs"]
            assert old("[work.key for work in store.unfinished()]") == ["failed", "theirs"]

            made = old("len(effects)")
            with store.turn("failed", key="failed") as turn:
                assert [call.inputs for call in turn.unused_calls()] == [[2]]
                job(turn)
            assert store.run("done", pytest.fail, key="done") == "refunded"
            assert old("store.run('theirs', job, key='theirs')") == "refunded"
            assert old("[turn.save(), turn.__exit__(None, None, None)]") == [None, None]
            assert (replica.effects, old("len(effects)"), sold(store)) == ([], made, 6)
            assert (store.unfinished(), store.runs.get("open").status) == ([], "done")
            assert store.verify().ok

    def test_work_that_is_left_during_the_upgrade_is_listed_too(
        self, old, url, options, monkeypatch
    ):
        def leave_work_first(target, sql, execute=Target.execute):
            if "ALTER TABLE eventstore.turn_streams" in sql:  # The first search has been made.
                old("store.run('s', lambda turn: turn.once('n', str, 1) and fail(), key='late')")
            execute(target, sql)

        monkeypatch.setattr(Target, "execute", leave_work_first)
        migrate(url, schema=options["schema"])
        assert old("[work.key for work in store.unfinished()]") == ["late"]


def test_each_version_takes_up_what_the_other_left(old, store):
    for mode in ("queue", "optimistic"):
        run = f"store.run('s', lambda turn: job(turn, fail), key='a-{mode}', mode='{mode}')"
        assert old(run) == "raised ConnectionError"
        assert (store.runs.get(f"a-{mode}").error, len(store.unfinished())) == (
            "ConnectionError",
            1,
        )
        assert store.run("s", job, key=f"a-{mode}") == "refunded"
    assert replica.effects == []

    failing_turn(store, "s", job, key="b")
    old("effects.clear()")
    assert old("[store.run(w.stream, job, key=w.key) for w in store.unfinished()]") == ["refunded"]
    run = store.runs.get("b")
    assert (old("effects"), sold(store), run.status, run.result) == ([], 3, "done", "refunded")
    assert old("store.run('s', lambda turn: turn.once('n', str, 1), key='c', mode='lock')") == "1"
    assert store.runs.get("c").status == "done"
    assert old("store.verify().ok")


def test_a_stop_by_either_version_holds_for_the_other(old, store):
    old("globals().update(turn=store.turn('s', key='theirs').__enter__())")
    assert store.runs.cancel("theirs")
    assert old("turn.__exit__(None, None, None)") == "raised Interrupted"
    assert old("store.run('s', job, key='theirs')") == "raised Interrupted"

    with pytest.raises(Interrupted):
        store.run("s", lambda turn: job(turn, lambda: old("store.interrupt('s')")), key="ours")
    assert (store.runs.get("ours").status, old("store.unfinished()")) == ("interrupted", [])

    store.erase(Prefix("user/7/"), close=True)
    assert old("store.append('user/7/chat', eventstore.Add('hi'))") == "raised Unavailable"
    assert list(store.streams("user/")) == []
