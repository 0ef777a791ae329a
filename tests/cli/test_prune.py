import pytest

from eventstore import Add, Put, Remove
from tests.audit.scenes import talk, user


@pytest.fixture(autouse=True)
def _streams(store):
    talk(store, "a/1", "hi")
    for stream in "a/1", "b/1":
        store.append(stream, Put("v", 1), Put("v", 2))


def test_prune_says_what_it_will_delete_and_asks_first(cli, store):
    piped = cli("prune", "--older-than", "0s", stdin=b"y\n")
    assert (piped.status, "--yes" in piped.err) == (2, True)
    for refusal in b"", b"\n", b"n\n":
        declined = cli("prune", "--older-than", "0s", stdin=refusal, terminal=True)
        assert (declined.status, "2 events, 1 turn record" in declined.err) == (1, True)
    assert "would delete 2 events" in cli("prune", "--older-than", "0s", "--dry-run").out
    assert store.verify().events == 5

    confirmed = cli("prune", "--older-than", "0s", stdin=b"y\n", terminal=True)
    assert (confirmed.status, "Deleted 2 events" in confirmed.out) == (0, True)
    assert cli("verify").out.endswith("Events were pruned from 2 streams.\n")
    assert cli("show", "b/1", "--at", "1").status == 3


def test_yes_prunes_without_a_terminal_and_names_what_held_it_back(cli, store):
    next(store.subscription("slow", prefix="b/", wait=False))
    (done,) = cli("prune", "--older-than", "0s", "--yes", "--json").records
    assert (done["events"], list(done["held"])) == (1, ["b/1"])
    assert 'subscription "slow"' in cli("prune", "--older-than", "0s", "--yes").err


@pytest.mark.parametrize("argv", [[], ["--older-than", "30"], ["--older-than", "0s", "--prefix="]])
def test_a_careless_command_deletes_nothing(cli, store, argv):
    assert cli("prune", "--yes", *argv).status == 2
    assert store.verify().events == 5


def test_a_transcript_does_not_bring_back_a_message_that_was_removed_and_pruned(cli, store):
    store.append("c/1", Add(user("a")), Add(user("b"), id="b"), Remove("b"), Put("v", 1))
    cli("prune", "--older-than", "0s", "--yes")
    line = b'{"id":"1","messages":[{"role":"user","content":"a"},{"role":"user","content":"b"}]}'
    assert "was pruned" in cli("import", "-", "--prefix", "c/", stdin=line).err
    assert store.snapshot("c/1")["c/1"].messages() == [user("a")]
