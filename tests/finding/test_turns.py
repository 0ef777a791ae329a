"""Finding turns across streams, in the library and on the command line."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest

from eventstore import Add, InvalidInput, Prefix
from eventstore._log import listing
from tests.cli.conftest import cli, flags  # noqa: F401


def answer(store, stream, text, *, actor="bot", fails=False):
    with suppress(KeyError), store.turn(stream, actor=actor) as turn:
        turn.add({"role": "user", "content": f"Why {text}?"})
        turn.save()
        turn.assemble(model="small")
        reply = {"role": "assistant", "content": text}
        turn.record_reply([reply])
        turn.add(reply, id=text)
        if fails:
            raise KeyError(text)
    return turn.id


@pytest.fixture
def ids(store):
    answer(store.for_tenant(f"{store.tenant}-2"), "user/7/a", "one")
    return [
        answer(store, "user/7/b", "one"),
        answer(store, "user/70/a", "two", actor="other"),
        answer(store, "user/7/a", "three", fails=True),
        answer(store, "user/7/b", "four", actor="other"),
    ]


def test_each_filter_narrows_and_they_combine(store, ids, monkeypatch):
    monkeypatch.setattr(listing, "PAGE_ROWS", 1)
    ends = [turn.recorded_at for turn in store.turns()]
    for filters, expected in [
        ({}, [0, 1, 2, 3]),
        ({"stream": "user/7/b"}, [0, 3]),
        ({"prefix": "user/7"}, [0, 1, 2, 3]),
        ({"prefix": Prefix("user/7/")}, [0, 2, 3]),
        ({"stream": "user/70/a", "prefix": "user/7/"}, []),
        ({"actor": "other"}, [1, 3]),
        ({"outcome": "failed"}, [2]),
        ({"outcome": "saved"}, []),  # Each has saved, but that is not how it ended.
        ({"outcome": ["failed", "committed"], "actor": "bot"}, [0, 2]),
        ({"since": ends[1], "until": ends[3]}, [1, 2]),
        ({"limit": 3}, [1, 2, 3]),
        ({"limit": 1, "prefix": "user/7/", "until": ends[2]}, [0]),
        ({"limit": 0}, []),
        ({"fragment": "four"}, [3]),
        ({"fragment": "four", "stream": "user/7/a"}, []),
        ({"fragment": "four", "actor": "bot"}, []),
        ({"fragment": "three"}, []),
    ]:
        assert [ids.index(turn.id) for turn in store.turns(**filters)] == expected, filters


async def test_the_async_store_takes_the_filters(ids, astore):
    found = await astore.turns(prefix="user/7/", outcome="committed", limit=1)
    assert [turn.id for turn in found] == ids[3:]


def test_a_fragment_names_its_writers_wherever_they_ran(store):
    writers = []
    for stream in ("board/1", "board/2"):
        with store.turn("agent") as turn:
            turn.write(stream, Add("a note"))
        writers.append(turn.id)
    (note,) = store.tail("board/1", 1)
    with store.turn("editor") as turn:
        turn.write("board/1", Add("a better note", id=note.id))
    for place in ({"stream": "board/1"}, {"prefix": "board/"}, {}):
        assert [t.id for t in store.turns(fragment=note.id, **place)] == [writers[0], turn.id]


@pytest.mark.parametrize(
    "filters",
    [
        {"outcome": "done"},
        {"outcome": [["failed"]]},
        {"since": datetime(2026, 1, 1)},
        {"until": "yesterday"},
        {"limit": -1},
        {"actor": 7},
        {"fragment": "a\0"},
    ],
)
def test_a_bad_filter_is_named(store, filters):
    with pytest.raises(InvalidInput, match=next(iter(filters))):
        store.turns(**filters)


def test_the_command_takes_the_filters_and_durations(cli, ids, store, sql):  # noqa: F811
    def listed(*options):
        return [ids.index(record["id"]) for record in cli("turns", "--json", *options).records]

    earlier = "UPDATE eventstore.turns SET recorded_at = (SELECT recorded_at - interval '2 days')"
    sql(f"{earlier} WHERE tenant = %s AND id = %s", store.tenant, ids[0])
    assert listed("--prefix", "user/7/", "--since", "1d") == [2, 3]
    assert listed("--until", (datetime.now(UTC) - timedelta(days=1)).isoformat()) == [0]
    assert listed("--outcome", "failed") == [2]
    assert listed("--actor", "other", "-n", 1) == listed("--fragment", "four") == [3]
    assert cli("turns").out.splitlines()[1].split()[:2] == [ids[0], "user/7/b"]
    assert "No turn matches" in cli("turns", "user/7/a", "--actor", "nobody").err
    assert "1h" in cli("turns", "--since", "yesterday").err


def test_chosen_answers_become_a_dataset(cli, ids, store):  # noqa: F811
    def export(*options):
        return cli("export", "--as", "openai", "--requests", *options)

    def replies(*options):
        return [line["messages"][-1]["content"] for line in export(*options).records]

    assert replies("--actor", "bot") == ["one"]
    assert replies("--outcome", "failed") == ["three"]
    assert replies("--turn", ids[2], "--turn", ids[1].upper()) == ["two", "three"]
    assert replies("--fragment", "four", "--since", "1h") == ["four"]
    assert replies("user/70/a", "--prefix", "user/7/", "-n", 2) == ["two", "four"]

    store.erase("user/70/a")
    ran = export("--turn", ids[1], "--turn", ids[3])
    assert (ran.status, len(ran.records)) == (1, 1)
    assert f"{ids[1]}: its record was erased" in ran.err
    assert export("--turn", "00000000-0000-0000-0000-000000000000").status == 3
    assert export("--turn", "seven").status == 2
    assert "--actor goes with" in cli("export", "--as", "openai", "--actor", "bot").err
    assert "--since goes with" in cli("export", "--since", "1h").err


def test_the_view_and_the_command_tell_what_raised(store, sql, cli):  # noqa: F811
    def declined(order):
        raise TimeoutError("the bank\nis closed")

    with pytest.raises(TimeoutError), store.turn("chat") as turn:
        turn.once("charge", declined, 1)
    calls = "SELECT calls FROM eventstore.audit_turns WHERE tenant = %s"
    (((call,),),) = sql(calls, store.tenant)
    assert (call["name"], call["error"], call["ms"] >= 0) == ("charge", "TimeoutError", True)
    assert "failed: TimeoutError: the bank" in cli("turns").out.splitlines()[1]
