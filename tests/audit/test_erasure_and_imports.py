"""An erasure that is repeated, by a caller or an import, reaches what saw the content, only."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from eventstore import Add, Assembler, Conflict, Erased, InvalidInput, Put, Remove
from eventstore._postgres.database import _PooledTransaction
from tests.audit.scenes import (
    dump,
    exported,
    fail,
    held,
    imported,
    killed,
    talk,
    user,
    wait_until_blocked,
)
from tests.core.helpers import failing_turn
from tests.support.waiting import eventually, is_waited_for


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


def test_a_commit_that_came_in_a_piece_is_fed_once_when_it_comes_whole(store, other):
    store.commit({"a": [Add("one")], "b": [Add("two", id="x")]})
    store.append("b", Remove("x"))
    for stream in "ab":
        imported(other, exported(store, stream))
    third = store.for_tenant(f"{store.tenant}-third")
    for lines in (exported(other, "b"), exported(store)):
        imported(third, lines)
        assert third.search("two") == []
    assert [event.stream for event in third.follow(wait=False)] == ["b", "b", "a"]
    assert third.verify().ok


@pytest.fixture
def copied(store, other):
    store.append("user/7", Add(user("secret"), id="x"))
    imported(other, exported(store))


def erase(store, how):
    return store.erase("user/7") if how == "erase" else store.redact("user/7", "x")


@pytest.mark.usefixtures("copied")
@pytest.mark.parametrize("streams", [(), ("chat", "job")], ids=["whole", "part"])
@pytest.mark.parametrize("how", ["erase", "redact"])
def test_what_a_copy_erased_does_not_return_in_a_newer_export(store, other, sql, how, streams):
    erase(other, how)
    reader = talk(store, "chat", "hi", retrieved="secret", reads=["user/7"])
    unrelated = talk(store, "chat", "again")
    killed(store, sql, "job", "secret", key="k", reads=["user/7"])
    if not streams:
        fail(store, "user/7", "secret")
    imported(other, exported(store, *streams))

    assert "secret" not in dump(sql, other.tenant)
    with pytest.raises(Erased):
        other.replay(reader)
    assert other.replay(unrelated).digest == store.replay(unrelated).digest
    assert other.verify().ok


@pytest.mark.usefixtures("copied")
@pytest.mark.parametrize("how", ["erase", "redact"])
def test_an_imported_erasure_reaches_what_the_copy_read_meanwhile(store, other, sql, how):
    erase(store, how)
    talk(other, "chat", "hi", retrieved="secret", reads=["user/7"])
    killed(other, sql, "job", "secret", reads=["user/7"])
    assert other.search("secret")
    imported(other, exported(store))
    assert "secret" not in dump(sql, other.tenant)
    assert other.verify().ok


@pytest.mark.usefixtures("copied")
@pytest.mark.parametrize("saves_again", [True, False])
def test_an_imported_erasure_reaches_what_was_read_after_a_save(store, other, sql, saves_again):
    def work(turn):
        turn.save()
        turn.read("user/7")
        turn.once("look up", str, "secret")
        if saves_again:
            turn.save()
        imported(other, exported(store))
        assert "secret" not in dump(sql, other.tenant)

    store.erase("user/7")
    failing_turn(other, "job", work)


@pytest.mark.usefixtures("copied")
def test_a_turn_that_was_exported_half_way_is_erased_when_it_ends(store, other, sql):
    with store.turn("chat", reads=["user/7"], key="k") as turn:
        turn.once("first", str, "secret")
        imported(other, exported(store))
        other.erase("user/7")
        turn.once("second", str, "secret")
    imported(other, exported(store))
    assert "secret" not in dump(sql, other.tenant)
    assert other.verify().ok


@pytest.mark.usefixtures("copied")
@pytest.mark.parametrize("writes", [1, 2])
def test_a_stream_that_went_on_where_it_was_not_erased(store, other, sql, writes):
    other.erase("user/7")
    store.append("user/7", *(Put("size", n) for n in range(writes)))
    talk(store, "chat", "hi", retrieved="secret", reads=["user/7"])
    if writes == 1:  # The version that the turn read is that of the erasure in the copy.
        with pytest.raises(InvalidInput, match="'user/7' was erased here"):
            imported(other, exported(store, "chat"))
    else:
        imported(other, exported(store, "chat"))
    assert "secret" not in dump(sql, other.tenant)
    assert other.verify().ok


@pytest.mark.usefixtures("copied")
def test_an_import_waits_for_the_erasure_of_a_stream_that_it_lacks(store, other, sql):
    talk(store, "chat", "hi", retrieved="secret", reads=["user/7"])
    with ThreadPoolExecutor() as pool, held(other) as eraser:
        eraser.erase("user/7")
        importing = pool.submit(imported, other, exported(store, "chat"))
        wait_until_blocked(sql, eraser, importing)
    importing.result()
    assert "secret" not in dump(sql, other.tenant)


def test_a_repeated_import_does_not_put_back_a_text_that_is_being_erased(store, sql):
    store.append("user/7", Put("name", "secret"))
    talk(store, "chat", "hi", retrieved="secret", reads=["user/7"])
    *records, end, _ = exported(store, "chat")

    def lines():
        yield from records
        eraser.erase("user/7")  # The texts are sent once the next line is read.
        yield end

    with ThreadPoolExecutor() as pool, held(store) as eraser:
        importing = pool.submit(imported, store, lines())
        eventually(lambda: importing.done() or is_waited_for(sql, eraser.backend))
    assert importing.result() == (0, 0, 0)
    assert "secret" not in dump(sql, store.tenant)


def test_a_text_that_an_imported_turn_needs_survives_an_erasure(store, other, sql, monkeypatch):
    other.append("user/7", Put("name", "Ann"))
    with other.turn("chat", reads=["user/7"], assembler=Assembler(instructions="Be brief.")) as own:
        own.assemble()
    unrelated = talk(store, "chat", "again")
    erasing = []

    def before_commit(transaction, *last):
        monkeypatch.undo()
        backend = transaction._loan.link.pgconn.backend_pid
        erasing.append(pool.submit(other.erase, "user/7"))
        eventually(lambda: erasing[0].done() or is_waited_for(sql, backend))
        return transaction.commit(*last)

    lines = exported(store, "chat")
    with ThreadPoolExecutor() as pool:
        monkeypatch.setattr(_PooledTransaction, "commit", before_commit)
        imported(other, lines)
    erasing[0].result()
    assert other.replay(unrelated).digest == store.replay(unrelated).digest
    assert other.verify().ok
