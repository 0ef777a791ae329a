import gzip
import io
import json
from hashlib import sha256

import pytest

from eventstore import Add, AlreadyCommitted, Erased, InvalidInput, NotFound, Put
from eventstore._postgres import stored
from eventstore._transfer.archive import is_archive
from tests.audit.scenes import ask_model, busy, dump, exported, imported, killed, talk, user


@pytest.fixture
def other(store):
    return store.for_tenant(f"{store.tenant}-copy")


def feed(store, after=0):
    return list(store.follow(after, wait=False))


@pytest.mark.parametrize("batch_rows", [2, 2000])
def test_a_round_trip_keeps_everything(store, other, monkeypatch, batch_rows):
    monkeypatch.setattr(stored, "BATCH_ROWS", batch_rows)
    turns = busy(store)
    talk(store, "gone", "secret")
    store.erase("gone")
    events = feed(store)
    lines = exported(store)
    assert is_archive(lines[0])
    assert not is_archive(lines[1])

    assert imported(other, lines) == (5, len(events), 6)
    assert exported(other) == lines
    assert other.verify() == store.verify()
    assert other.verify().ok
    assert feed(other, events[2].position) == events[3:]
    assert [other.replay(turn) for turn in turns] == [store.replay(turn) for turn in turns]
    assert other.adjust("sku/1", "stock", -1) == 2
    with pytest.raises(AlreadyCommitted), other.turn("chat/1", key="order"):
        pass
    assert imported(other, lines) == (0, 0, 0)
    assert other.verify().ok


def test_a_later_export_adds_what_is_new_and_carries_its_erasures(store, other, sql):
    first = talk(store, "chat", "secret one", retrieved="secret two")
    store.append("notes", Add(user("secret three"), id="n"), Add(user("kept")))
    old = exported(store)
    imported(other, old)
    store.erase("chat")
    store.redact("notes", "n")

    assert imported(other, exported(store)) == (2, 2, 0)
    assert imported(other, old) == (0, 0, 0)
    assert "secret" not in dump(sql, other.tenant)
    assert other.verify().ok
    with pytest.raises(Erased):
        other.replay(first)


def test_streams_can_move_one_by_one(store, other):
    busy(store)
    seen = []
    for stream in store.streams():
        imported(other, exported(store, stream.name))
        assert other.verify().ok
        seen += feed(other, seen[-1].position if seen else 0)
    assert sorted((e.stream, e.version) for e in seen) == sorted(
        (e.stream, e.version) for e in feed(store)
    )
    with pytest.raises(NotFound, match="typo"):
        exported(store, "typo")


def test_a_feed_in_use_gets_new_positions(store, other):
    busy(store)
    count = len(feed(store))
    other.append("mine", Put("a", 1))
    (mine,) = feed(other)
    imported(other, exported(store))
    assert [event.position for event in feed(other, mine.position)] == list(range(2, count + 2))


def test_an_export_is_one_snapshot(store, other):
    busy(store)
    before, out = store.verify(), io.BytesIO()
    store.export(out, progress=lambda *_: talk(store, "chat/1", "meanwhile"))
    imported(other, out.getvalue().decode().split("\n"))
    assert other.verify() == before != store.verify()


def test_a_file_as_windows_saves_it_imports(store, other):
    busy(store)
    lines = [f"{line}\r\n" for line in exported(store)]
    imported(other, ["\ufeff" + lines[0], "\r\n", *lines[1:]])
    assert other.verify() == store.verify()


def test_batches_are_bounded_in_bytes(store, other, monkeypatch):
    monkeypatch.setattr(stored, "BATCH_BYTES", 2500)
    store.append("big", *(Add(user("x" * size)) for size in (1000, 1000, 5000, 1000)))
    out, done = io.BytesIO(), []
    store.export(out, progress=lambda events, _: done.append(events))
    assert done == [2, 3, 4]
    done.clear()
    lines = out.getvalue().decode().split("\n")
    (other.import_(lines, progress=lambda events, _: done.append(events)))
    assert done == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("needle", "replacement", "message"),
    [
        ("first", "frist", "version 4 of stream 'chat/1' does not match its hash"),
        ("too slow", "too fast", "does not match its seal"),
        ("catalogue", "katalog", "does not match its digest"),
        ('"type":"link"', '"type":"lynx"', "unknown"),
        ('"type":"link"', "", "not complete JSON"),
        ('"part":1', '"part":"1"', "'part' is missing or malformed"),
        ('"version":3,"events"', '"version":4,"events"', "upgrade"),
    ],
)
def test_a_broken_line_is_named(store, other, sql, needle, replacement, message):
    busy(store)
    lines = exported(store)
    index = next(index for index, line in enumerate(lines) if needle in line)
    lines[index] = lines[index].replace(needle, replacement)
    with pytest.raises(InvalidInput, match=f"line {index + 1}: .*{message}"):
        imported(other, lines)
    assert dump(sql, other.tenant) == ""


def test_no_line_can_go_missing(store, other, sql):
    talk(store, "chat", "hi", reads=["user"])
    lines = exported(store)[:-1]
    for index in range(len(lines)):
        for damaged in (lines[:index], lines[:index] + lines[index + 1 :]):
            with pytest.raises(InvalidInput, match="nothing was imported"):
                imported(other, damaged)
    with pytest.raises(InvalidInput, match="one export at a time"):
        imported(other, lines + lines)
    kept = [line for line in lines[:-1] if '"type":"event"' not in line]
    checksum = sha256("".join(f"{line}\n" for line in kept).encode()).hexdigest()
    with pytest.raises(InvalidInput, match="heads"):
        imported(other, [*kept, json.dumps({"type": "end", "sha256": checksum})])
    assert dump(sql, other.tenant) == ""


@pytest.mark.parametrize(
    ("stream", "key", "message"),
    [("sku/1", None, "stream 'sku/1' exists, and differs"), ("x", "order", "key 'order'")],
)
def test_a_clash_imports_nothing(store, other, sql, stream, key, message):
    busy(store)
    other.append(stream, Put("a", 1), key=key)
    before = dump(sql, other.tenant)
    with pytest.raises(InvalidInput, match=rf"line \d+: {message}"):
        imported(other, exported(store))
    assert dump(sql, other.tenant) == before


def test_calls_and_subscriptions_come_along(store, other, sql):
    turn = ask_model(store, "chat/1", "Hi", key="done")
    killed(store, sql, "chat/2", "Half way", key="job", reads=["chat/1"])
    list(store.subscription("mail", prefix="chat/", wait=False))
    imported(other, lines := exported(store))
    assert exported(other) == lines
    assert other.replay(turn).request == store.replay(turn).request
    assert other.subscription("mail", prefix="chat/").info().position == 2
    with other.turn("chat/2", key="job", reads=["chat/1"]) as retry:
        assert retry.once("look up", pytest.fail, "Half way") == "half way"
    assert other.verify().ok

    index = next(index for index, line in enumerate(lines) if '"type":"call"' in line)
    lines[index] = lines[index].replace('"stage":"returned"', '"stage":"began"')
    with pytest.raises(InvalidInput, match=f"line {index + 1}: the call does not match its seal"):
        imported(other, lines)


def test_a_killed_turn_leaves_with_its_stream_and_a_position_only_with_its_feed(store, other, sql):
    store.append("a", Put("a", 1))
    list(store.subscription("mail", wait=False))
    killed(store, sql, "chat", "Half way", key="job")
    other.append("mine", Put("a", 1))
    imported(other, exported(store, "chat"))
    assert [(work.stream, work.key) for work in other.unfinished()] == [("chat", "job")]
    imported(other, exported(store))
    assert [len(batch) for batch in other.subscription("mail", wait=False)] == [2]


async def test_both_stores_export_to_and_import_from_files(astore, tmp_path):
    await astore.append("chat", Add(user("é")))
    zipped, plain = tmp_path / "all.jsonl.gz", io.BytesIO()
    assert await astore.export(zipped) == await astore.export(plain, "chat") == (1, 1, 0)
    assert gzip.decompress(zipped.read_bytes()).startswith(b'{"format":"eventstore-export"')
    text = plain.getvalue().decode()
    sources = zipped, str(zipped), io.BytesIO(text.encode("utf-16")), io.StringIO(text)
    for number, source in enumerate(sources):
        copy = astore.for_tenant(f"{astore.tenant}-{number}")
        assert await copy.import_(source) == (1, 1, 0)
        assert (await copy.stats()).events == 1

    with pytest.raises(NotFound):
        await astore.export(tmp_path / "half.jsonl", "typo")
    assert list(tmp_path.iterdir()) == [zipped]
    for call, file in (
        (astore.export, io.StringIO()),
        (astore.import_, b"{}"),
        (astore.import_, [1]),
    ):
        with pytest.raises(InvalidInput):
            await call(file)
