"""An erasure that is repeated, by a caller or an import, destroys nothing newer than itself."""

import pytest

from eventstore import Add, Conflict, Put
from tests.audit.scenes import exported, fail, imported, talk, user


@pytest.fixture
def other(store):
    return store.for_tenant(f"{store.tenant}-other")


def test_an_imported_erasure_spares_the_turns_after_it(store, other):
    store.append("user/7", Put("size", 1))
    store.erase("user/7")
    store.append("user/7", Put("size", 2))
    turn = talk(store, "chat", "hi", reads=["user/7"])
    for stream in ("chat", "user/7"):
        imported(other, exported(store, stream))
    assert other.replay(turn).digest == store.replay(turn).digest
    assert other.verify().ok


def test_a_fork_of_a_redacted_stream_comes_back_unchanged(store, other):
    store.append("chat", Add(user("a"), id="x"), Add(user("b")))
    store.redact("chat", "x")
    store.fork("chat", "fork")
    imported(other, lines := exported(store))
    assert exported(other) == lines


def test_a_repeated_redaction_spares_later_turns(store):
    store.append("chat", Add(user("a"), id="x"))
    store.redact("chat", "x")
    turn = fail(store, "chat", "later")
    store.redact("chat", "x")
    assert store.replay(turn).messages() == [user("later")]


def test_a_write_that_stored_nothing_leaves_no_hash_of_erased_content(store, sql):
    for _ in range(2):
        store.append("chat", Add(user("pin 1234"), id="x"))
    store.erase("chat")
    found = sql(
        "SELECT DISTINCT fingerprint FROM eventstore.commits WHERE tenant = %s", store.tenant
    )
    assert found == [(None,)]


def test_a_restore_under_an_open_turn_raises_no_alarm(store):
    store.append("chat", Add(user("1")))
    backup = exported(store)
    store.append("chat", Add(user("2")))

    def restore(turn):
        turn.assemble()
        store.erase_tenant()
        imported(store, backup)

    with pytest.raises(Conflict):
        store.run("chat", restore, attempts=1)
    assert store.verify().ok


def test_a_commit_that_left_in_pieces_is_fed_once_when_it_returns(store, other):
    store.commit({"a": [Add(user("1"))], "b": [Add(user("2"))]})
    for stream in "ab":
        imported(other, exported(store, stream))
    imported(store, exported(other))
    assert [event.stream for event in store.follow(wait=False)] == ["a", "b"]
