import io
import re
from threading import Barrier

import pytest

from eventstore import Adjust, Prefix, Put, Store, Turn
from eventstore._cli import demo_chat, demo_sale
from eventstore._cli.demo import run_demo


def demo(store):
    out = io.StringIO()
    return run_demo(store, out, None), out.getvalue()


def row(output, title):
    return re.split(r"\s{2,}", re.search(rf"^   {title}  .*", output, re.MULTILINE)[0])[2:]


def test_it_runs_twice_and_prints_what_the_log_holds(store):
    store.append("unguarded/stock", Put("stock", 7))
    tenants = set()
    for _ in range(2):
        passed, output = demo(store)
        assert passed
        assert max(map(len, output.splitlines())) <= 80
        assert row(output, "Read, then write") == [*["saw 300, bought"] * 2, "400", "100 OVERSOLD"]
        for title, loser in [
            ("Version column", "saw 300, conflict"),
            ("SELECT FOR UPDATE", "saw 100, declined"),
            ("Conditional UPDATE", "saw 300, refused"),
        ]:
            assert sorted(row(output, title)) == sorted(["saw 300, bought", loser, "200", "ok"])
        assert row(output, "The first") == ["1", "killed, left unfinished"]
        assert row(output, "The retry") == ["0", "committed, with the first receipt", "ok"]

        own = store.for_tenant(re.search(r"tenant (\S+)\.", output)[1])
        tenants.add(own.tenant)
        orders = own.snapshot(Prefix("unguarded/"))["unguarded/stock"].fragments("orders")
        assert [order.content["units"] for order in orders] == [200, 200]
        replayed = own.replay(own.turns("chat/main")[-1].id)
        assert output.count(f"sha256 {replayed.digest[:12]}") == 2
    assert len(tenants) == 2
    assert [(info.name, info.version) for info in store.streams()] == [("unguarded/stock", 1)]


def without_checks(monkeypatch):
    def unchecked(self, stream, *, reads, stale_ok=(), mode=None, **options):
        return turn(
            self, stream, stale_ok=[stream, *reads, *stale_ok], mode="optimistic", **options
        )

    def model(request):  # Keeps every turn open until all have read.
        all_have_read.wait(30)
        return answer(request)

    turn, answer, all_have_read = Store.turn, demo_chat._scripted_model, Barrier(3)
    monkeypatch.setattr(Store, "turn", unchecked)
    monkeypatch.setattr(demo_chat, "_scripted_model", model)
    monkeypatch.setattr(demo_sale, "_LOCK_HOLD", 30)


def without_the_bound(monkeypatch):
    monkeypatch.setattr(demo_sale, "Adjust", lambda name, by, minimum=None: Adjust(name, by))


def with_a_wrong_replay(monkeypatch):
    replay = Store.replay
    monkeypatch.setattr(
        Store, "replay", lambda self, _: replay(self, self.turns("chat/main")[0].id)
    )


def without_recorded_calls(monkeypatch):
    monkeypatch.setattr(Turn, "once", lambda self, name, fn, *inputs: fn(*inputs))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sabotage", "failing"),
    [
        (without_checks, ["Version column", "SELECT FOR UPDATE", "agent-a", "agent-b", "agent-c"]),
        (without_the_bound, ["Conditional UPDATE"]),
        (with_a_wrong_replay, ["The log replays"]),
        (without_recorded_calls, ["The retry"]),
    ],
)
def test_a_broken_guarantee_fails_it(store, monkeypatch, sabotage, failing):
    sabotage(monkeypatch)
    passed, output = demo(store)
    assert not passed
    assert sorted(re.findall(r"^   (.*?)  .*CHECK FAILED$", output, re.MULTILINE)) == sorted(
        failing
    )
