"""Round trips and bytes, counted between the store and the server."""

from types import SimpleNamespace

import pytest

from eventstore import Add, Adjust, OutcomeUnknown, Prefix, Put
from tests.core.helpers import MODES, messages, say
from tests.support.proxy import Proxy


class Meter(Proxy):
    """A round trip is a reply that follows a request."""

    def __init__(self, target):
        self.trips = self.received = 0
        self._asked = False
        super().__init__(target)

    def _pass_requests(self, client, server, caught):
        def sendall(request):
            self._asked = True
            server.sendall(request)

        super()._pass_requests(client, SimpleNamespace(sendall=sendall), caught)

    def _pass_replies(self, server, client, caught):
        def sendall(reply):
            self.trips += self._asked
            self.received += len(reply)
            self._asked = False
            client.sendall(reply)

        counted = SimpleNamespace(sendall=sendall, shutdown=client.shutdown)
        super()._pass_replies(server, counted, caught)

    def cost(self, function, *arguments, **options):
        self.trips = self.received = 0
        function(*arguments, **options)
        return SimpleNamespace(trips=self.trips, received=self.received)


@pytest.fixture
def meter(url):
    with Meter(url) as proxy:
        yield proxy


@pytest.fixture
def metered(connect, meter):
    return connect(url_or_engine=meter.url, lease_ttl=600)


def test_one_round_trip_to_commit_and_one_to_read(metered, meter):
    metered.snapshot("connect first")
    writes = {"p/a": [Add(1, id="x"), Put("v", 1)], "p/b": [Adjust("n", 1, maximum=1)]}
    assert meter.cost(metered.append, "s", Add(1)).trips == 1
    assert meter.cost(metered.commit, writes, expect={"s": 1}, key="k").trips == 1
    assert meter.cost(metered.adjust, "s", "n", 1).trips == 1
    assert meter.cost(metered.snapshot, "s", "absent", Prefix("p/")).trips == 1


@pytest.mark.parametrize("mode", MODES)
def test_a_turn_takes_two_round_trips(metered, meter, mode):
    def body(turn):
        turn.add(say("hi"))
        turn.assemble()

    metered.snapshot("connect first")
    for key in ("on a new stream", "on an old one"):
        options = {"mode": mode, "key": key, "reads": ["user", Prefix("p/")]}
        assert meter.cost(metered.run, "s", body, **options).trips == 2


@pytest.mark.parametrize("read", ["p/s", Prefix("p/")])
def test_a_warm_read_fetches_only_newer_events(store, metered, meter, read):
    store.append("p/s", *[Add("x" * 10_000)] * 10)
    assert meter.cost(metered.snapshot, read).received > 100_000
    assert meter.cost(metered.snapshot, read).received < 1_000
    store.append("p/s", Add("y" * 10_000))
    assert 10_000 < meter.cost(metered.snapshot, read).received < 11_000
    metered.run("p/s", lambda turn: turn.add("z" * 10_000))
    assert meter.cost(metered.snapshot, read).received < 1_000  # Nor what it wrote itself.


def test_a_cold_read_is_proportional_to_the_live_state(store, metered, meter):
    store.append("s", *(Put("v", f"{n:1000}") for n in range(300)))
    store.snapshot("s")
    metered.snapshot("connect first")
    assert meter.cost(metered.snapshot, "s").received < 3_000


@pytest.mark.parametrize("key", [None, "k"])
def test_a_commit_whose_reply_is_lost_is_stored_once(metered, meter, key):
    trap = meter.lose_reply(b"only once")
    receipt = metered.append("s", Add("only once"), expected_version=0, key=key)
    assert trap.sprung.is_set()
    assert (receipt.version, receipt.duplicate, messages(metered, "s")) == (1, False, ["only once"])


@pytest.mark.slow
def test_a_turn_repeated_after_a_save_in_doubt_resumes(store, connect, meter):
    def body(turn):
        if not turn.resumed:
            turn.add("saved once")
            turn.save()
        turn.add("the rest")

    cut_off = connect(url_or_engine=meter.url, timeout=1)
    meter.lose_reply(b"saved once", then=meter.refuse)
    with pytest.raises(OutcomeUnknown) as doubt:
        cut_off.run("s", body, mode="optimistic")
    store.run("s", body, key=doubt.value.key)
    assert messages(store, "s") == ["saved once", "the rest"]
