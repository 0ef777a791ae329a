"""What the log holds, and how much of it."""

import random
from collections import OrderedDict
from datetime import UTC, datetime
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, ToolMessage
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.types import Overwrite, Send

from eventstore import Add, InvalidInput, Limits, SchemaMismatch, Store
from eventstore.adapters.langgraph import EventStoreSaver
from tests.adapters.langgraph_saver.graphs import STATES, THREAD, chain, echo, say, texts

STREAM = "langgraph/t"


def put(saver, config=THREAD, **values):
    versions = dict.fromkeys(values, 1)
    checkpoint = {**empty_checkpoint(), "channel_values": values, "channel_versions": versions}
    return saver.put(config, checkpoint, {}, versions)


def values_at(saver, config=THREAD):
    return saver.get_tuple(config).checkpoint["channel_values"]


def logged(store, section="messages"):
    return [event.change.content for event in store.read(STREAM) if event.change.section == section]


@pytest.mark.slow
@pytest.mark.parametrize("step", ["append", "slide", "edit"])
def test_a_step_costs_about_as_much_at_4000_messages_as_at_400(saver, store, sql, step):
    numbers, rng = count(), random.Random(1)

    def message():
        return HumanMessage("x" * 500, id=str(next(numbers)))

    def cost_at(length):
        config = {"configurable": {"thread_id": str(length)}}
        messages = [message() for _ in range(length)]
        config = put(saver, config, messages=messages)
        start = next(store.read(saver.stream(config), backwards=True, limit=1)).version
        for _ in range(12):
            if step == "edit":
                messages[rng.randrange(length)] = message()
            else:
                messages = [*messages[step == "slide" :], message()]
            config = put(saver, config, messages=messages)
        assert values_at(saver, config)["messages"] == messages
        return sql(
            "SELECT sum(pg_column_size(e.*)) FROM eventstore.events e "
            "WHERE tenant = %s AND stream = %s AND version > %s",
            *(store.tenant, saver.stream(config), start),
        )[0][0]

    assert cost_at(4_000) < 1.5 * cost_at(400)


@pytest.mark.parametrize("state", STATES)
def test_nodes_that_hand_back_the_whole_history_add_only_what_is_new(saver, store, state):
    def whole(values):
        return {"messages": [*values["messages"], *echo(values)["messages"]]}

    graph = chain(saver, whole, chain(None, whole), lambda values: values, state=state)
    for text in ["yes", "yes", "no", "yes"]:
        graph.invoke(say(text), THREAD)
    assert len(texts(graph)) == 12
    assert [fields["content"] for fields in logged(store)] == texts(graph)


def test_an_edit_in_place_is_stored_and_the_past_stays(saver, other):
    def censor(values):
        values["messages"][0].content = "edited"
        values["messages"][1].additional_kwargs["flags"] = [1]
        return {"messages": [RemoveMessage(values["messages"][-1].id)]}

    chain(saver).invoke(say("a"), THREAD)
    before = saver.get_tuple(THREAD).config
    chain(saver, censor).invoke(say("b"), THREAD, durability="sync")
    for each in (saver, other):
        assert texts(chain(each)) == ["edited", "re: a"]
        assert values_at(each)["messages"][1].additional_kwargs == {"flags": [1]}
        assert texts(chain(each), before) == ["a", "re: a"]
        assert values_at(each, before)["messages"][1].additional_kwargs == {}


class Note(HumanMessage):
    pass


AWKWARD = [
    AIMessage("nul \0, lone \ud800", tool_calls=[{"name": "f", "args": {"@": 1}, "id": "c"}]),
    ToolMessage("", tool_call_id="c", artifact={"at": datetime(2030, 1, 1, tzinfo=UTC), "b": b"0"}),
    HumanMessage("x", custom_field=[1], additional_kwargs={"n": 1}),
    HumanMessage("x", custom_field=[1], additional_kwargs={"n": True}),
    Note("a subclass"),
    {"@": 1},
    {"@": 1, "other": {"@part": [{"@serde": 2}]}},
    {"zeta": 2**64, "alpha": 1e22, "mid": float("inf")},
    {1: "a key that is no text"},
    {1, 2},
    b"\xff",
    Send("node", {"messages": [HumanMessage("sent")]}),
    Overwrite([1]),
    [[], [[0.5] * 2_000], ["same"] * 2_000],
    None,
]


def test_awkward_values_come_back_as_they_were(saver, other, store):
    put(saver, **{"@": AWKWARD}, ordered=OrderedDict(a=1))
    saver.copy_thread("t", "copy")
    for each, thread_id in [(saver, "t"), (other, "t"), (other, "copy")]:
        values = values_at(each, {"configurable": {"thread_id": thread_id}})
        assert values["@"] == AWKWARD
        assert values["@"][3].additional_kwargs["n"] is True
        assert list(values["@"][7]) == ["zeta", "alpha", "mid"]
        assert values["ordered"] == {"a": 1}
    assert store.verify().ok


KEYS = st.sampled_from(["@", "@part", "@dict", "@message", "type", "a"])
LEAVES = st.none() | st.booleans() | st.integers() | st.sampled_from(["", "x" * 200, "y" * 2_000])


@settings(max_examples=25)
@given(st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner)))
def test_any_json_comes_back(saver, value):
    put(saver, value=value, many=[value, 1, "a"] * 20)
    assert repr(values_at(saver)) == repr({"value": value, "many": [value, 1, "a"] * 20})


def test_what_is_returned_is_the_callers_own(saver):
    put(saver, messages=[AIMessage([{"type": "text", "text": "a"}])], plain={"list": [1]})
    values = values_at(saver)
    expected = repr(values)
    values["messages"][0].content[0]["text"] = "changed"
    values["plain"]["list"].append(2)
    assert repr(values_at(saver)) == expected


def test_a_value_that_cannot_be_stored_leaves_the_thread_as_it_was(saver, store):
    ring = []
    ring += [ring, ring]
    for bad in (object(), ring):
        with pytest.raises(TypeError):
            put(saver, messages=[HumanMessage("fine")], bad=bad)
    assert list(store.read(STREAM)) == []


def test_more_than_one_commit_holds_is_stored_copied_and_pruned(options):
    with Store(**options, limits=Limits(commit_changes=20), cache_bytes=0) as store:
        saver = EventStoreSaver(store)
        messages = [HumanMessage(str(n)) for n in range(100)]
        put(saver, put(saver, messages=messages), messages=messages[70:])
        saver.copy_thread("t", "copy")
        saver.prune(["t"])
        assert values_at(saver) == {"messages": messages[70:]}
        assert len(store.snapshot(STREAM)[STREAM].fragments("messages")) == 30
        copied = saver.list({"configurable": {"thread_id": "copy"}})
        assert [len(each.checkpoint["channel_values"]["messages"]) for each in copied] == [30, 100]


class Scrambler:
    """Like a real cipher, it never gives the same bytes twice."""

    def encrypt(self, plaintext):
        nonce = random.randbytes(8)
        return "xor", nonce + bytes(byte ^ 0x55 for byte in plaintext)

    def decrypt(self, name, ciphertext):
        return bytes(byte ^ 0x55 for byte in ciphertext[8:])


def test_an_encrypted_thread_is_unreadable_and_still_stores_each_message_once(store):
    saver = EventStoreSaver(store, serde=EncryptedSerializer(Scrambler()))
    for _ in range(3):
        chain(saver).invoke(say("secret"), THREAD)
    assert texts(chain(saver)) == ["secret", "re: secret"] * 3
    assert {tuple(event.change.content) for event in store.read(STREAM)} == {("@cipher",)}
    assert len(logged(store)) == 6
    with pytest.raises(InvalidInput, match="encrypted"):
        EventStoreSaver(store).get_tuple(THREAD)


def test_nothing_goes_around_a_serializer_of_the_users_own(store):
    class Own(JsonPlusSerializer):
        pass

    graph = chain(EventStoreSaver(store, serde=Own()))
    for _ in range(2):
        graph.invoke(say("secret"), THREAD)
    assert texts(graph) == ["secret", "re: secret"] * 2
    assert "secret" not in repr(list(store.read(STREAM)))


def test_format_1_is_read_for_ever_and_a_later_one_is_refused(saver, store):
    record = {"format": 1, "ns": "", "checkpoint": "c", "run": None}
    values = [["messages", [{"@": 2}]], ["raw", {"@serde": ["bytes", "/w=="]}]]
    store.append(
        STREAM,
        Add({"content": "hi", "type": "human", "id": "m"}, "messages"),
        Add({"@part": [{"@": 1}, {"@dict": [["@", 1]]}]}, "values"),
        Add(
            {**record, "parent": None, "metadata": {"step": 0}, "header": {"v": 4}}
            | {"values": values},
            "checkpoints",
        ),
        Add(
            {**record, "task": "a", "path": "", "writes": [[0, "x", {"@send": ["n", 1]}]]}, "writes"
        ),
    )
    found = saver.get_tuple(THREAD)
    expected = {"messages": [HumanMessage("hi", id="m"), {"@": 1}], "raw": b"\xff"}
    assert found.checkpoint == {"v": 4, "id": "c", "channel_values": expected}
    assert (found.metadata, found.pending_writes) == ({"step": 0}, [("a", "x", Send("n", 1))])
    store.append(STREAM, Add({"format": 2}, "checkpoints"))
    with pytest.raises(SchemaMismatch, match="format 2"):
        saver.get_tuple(THREAD)
