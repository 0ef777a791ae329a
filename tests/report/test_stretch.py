"""A report of a stretch of time, or of the last turns."""

import random
from datetime import datetime, timedelta

import pytest

from eventstore import Add, Assembler, InvalidInput, NotFound, Put, Source
from eventstore._report import write_report
from tests.report.reader import instant, shown_state, stored_state, turn_id
from tests.report.test_navigation import lose
from tests.report.test_state import any_change, assert_shows, user


@pytest.mark.slow
def test_states_and_contexts_are_those_of_the_whole_log(store, stretch):
    rng, ids = random.Random(5), []
    for number in range(12):
        for _ in range(4):
            store.append("chat", any_change(rng, store.snapshot("chat")["chat"]))
        with store.turn("chat", assembler=Assembler("Be brief.", sections=())) as turn:
            turn.add(user(f"question {number}"))
            turn.assemble()
        ids.append(turn.id)
    ends = [record.recorded_at for record in store.turns("chat")]

    for options, expected in [
        ({"last": 2}, ids[-2:]),
        ({"since": ends[5], "until": ends[7]}, ids[5:8]),
        ({"until": ends[7], "last": 1}, ids[7:8]),
    ]:
        seen = []
        for panels in stretch("chat", **options).walk():
            (stream,) = panels["streams"]
            then = store.snapshot("chat", at=int(stream["version"][1:]))
            assert shown_state(stream) == stored_state(then["chat"])
            if found := turn_id(panels):
                assert_shows(panels, store.replay(found))
                seen.append(found)
        assert list(dict.fromkeys(seen)) == expected
        assert instant(panels) == ends[ids.index(expected[-1])]


@pytest.mark.slow
def test_the_file_holds_only_what_its_steps_show(store, stretch, tmp_path):
    store.append("chat", Add({"role": "system", "content": "pinned"}), Put("gone", "outdated"))
    store.append("chat", *(Add(user(f"ancient {n}")) for n in range(900)), Put("gone", 1))
    store.append("chat", *(Add(user(f"recent {n}")) for n in range(90)))
    for recalled in ("bygone", "fresh"):
        assembler = Assembler(sources=[Source("rag", lambda _, text=recalled: text)], budget=1_000)
        with store.turn("chat", assembler=assembler) as turn:
            turn.add(user("now"))
            context = turn.assemble()
    reader = stretch("chat", last=1)
    file = (tmp_path / "0.html").read_text()
    assert [word for word in ("ancient", "outdated", "bygone") if word in file] == []
    assert all(message["content"] in file for message in context.messages()[:-2])
    assert "994 earlier events" in reader.text("#summary")
    assert reader.text(".totals").endswith(f", {context.tokens:,} tokens")
    reader.page.click("#state .pager >> text=First")
    assert "Written before the stretch" in reader.text("#state")


def test_it_begins_early_enough_to_show_who_won(store, stretch):
    lose(store, "chat")
    reader = stretch("chat", "board", since=store.turns("chat")[0].recorded_at)
    assert reader.texts(".first-write .what") == ['owner = "chat"']
    reader.press("ArrowLeft")
    assert "ended outside" in reader.text("#context")


def test_a_bad_or_empty_stretch_is_refused(store, tmp_path):
    store.append("s", Put("n", 1))
    (event,) = store.read("s")
    for options, error, cause in [
        ({"last": 0}, InvalidInput, "last"),
        ({"since": datetime(2020, 1, 1)}, InvalidInput, "since.*timezone"),
        ({"since": event.recorded_at + timedelta(hours=1)}, NotFound, "stretch"),
        ({"until": event.recorded_at - timedelta(hours=1)}, NotFound, "stretch"),
    ]:
        with pytest.raises(error, match=cause):
            write_report(store, ["s"], tmp_path / "report.html", **options)
