"""Copying, pruning and destroying threads, and setting a saver up."""

import asyncio
import subprocess
import sys
import uuid

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from sqlalchemy import create_engine, make_url

from eventstore import AsyncStore, InvalidInput, Store
from eventstore.adapters.langgraph import EventStoreSaver
from tests.adapters.langgraph_saver.graphs import (
    STATES,
    THREAD,
    Delta,
    Transcript,
    approval,
    chain,
    echo,
    say,
    texts,
)

STREAM = "langgraph/t"


def history(graph, config=THREAD):
    return [
        (each.config["configurable"]["checkpoint_id"], each.values, each.metadata, each.interrupts)
        for each in graph.get_state_history(config)
    ]


@pytest.mark.parametrize("state", STATES)
def test_a_thread_is_copied_from_another_saver_and_goes_on(saver, state):
    def build(each):
        return chain(each, echo, approval(None, print), state=state)

    source = InMemorySaver()
    old, new = build(source), build(saver)
    old.invoke(say("a"), THREAD)
    early = saver.copy_from(source, "t")
    old.invoke(Command(resume="yes"), THREAD)
    fork = old.get_state(THREAD).config
    old.invoke(say("abandoned"), THREAD)
    old.invoke(say("b"), fork)
    assert early + saver.copy_from(source, "t") == len(list(source.list(THREAD)))
    assert saver.copy_from(source, "t") == 0
    assert history(new) == history(old)
    new.invoke(Command(resume="here"), THREAD)
    assert texts(new) == ["a", "re: a", "paid: yes", "b", "re: b", "paid: here"]
    with pytest.raises(InvalidInput, match="of its own"):
        saver.copy_from(source, "t")


async def test_a_thread_is_copied_without_blocking(astore):
    source, saver = InMemorySaver(), EventStoreSaver(astore)
    result = await chain(source, state=Transcript).ainvoke(say("a"), THREAD)
    assert await saver.acopy_from(source, "t") == 3
    assert (await chain(saver, state=Transcript).aget_state(THREAD)).values == result


@pytest.mark.parametrize("state", STATES)
def test_a_copy_is_independent(saver, state):
    graph, copy = chain(saver, state=state), {"configurable": {"thread_id": "copy"}}
    for config in (THREAD, THREAD, copy):
        graph.invoke(say("a"), config)
    with pytest.raises(InvalidInput, match="of its own"):
        saver.copy_thread("t", "copy")
    saver.delete_thread("copy")
    saver.copy_thread("t", "copy")
    assert history(graph, copy) == history(graph)
    saver.delete_thread("t")
    graph.invoke(say("b"), copy)
    assert texts(graph, copy) == ["a", "re: a", "a", "re: a", "b", "re: b"]


@pytest.mark.parametrize("state", STATES)
def test_pruning_keeps_the_state(saver, other, state):
    graph = chain(saver, state=state)
    for text in "abcde":
        graph.invoke(say(text), THREAD)
    before = texts(graph)
    saver.prune(["t"])
    assert len(history(graph)) in (range(2, 15) if state is Delta else [1])
    chain(other, state=state).invoke(say("f"), THREAD)
    assert texts(graph) == [*before, "f", "re: f"]


@pytest.mark.parametrize("state", STATES)
def test_deleting_a_run_spares_what_later_ones_are_built_from(saver, state):
    graph = chain(saver, state=state)
    for text in "abc":
        graph.invoke(say(text), {**THREAD, "metadata": {"run_id": text}})
    saver.delete_for_runs(["a", "c"])
    assert texts(graph) == ["a", "re: a", "b", "re: b"]
    graph.invoke(say("d"), THREAD)
    assert texts(graph) == ["a", "re: a", "b", "re: b", "d", "re: d"]


def copies_of(word, store, sql):
    statement = "SELECT count(*) FROM eventstore.events WHERE tenant = %s AND body LIKE %s"
    return sql(statement, store.tenant, f"%{word}%")[0][0]


def test_delete_thread_destroys_content_in_every_namespace(saver, other, store, sql):
    graph = chain(saver, echo, chain(None))
    graph.invoke(say("secret"), THREAD)
    assert copies_of("secret", store, sql) == 3
    with other.lease("t"):
        other.delete_thread("t")
    assert (copies_of("secret", store, sql), list(saver.list(None))) == (0, [])
    graph.invoke(say("new"), THREAD)
    assert texts(graph) == ["new", "re: new", "re: re: new"]
    assert store.verify().ok


@pytest.mark.parametrize("state", STATES)
def test_a_redacted_message_leaves_every_checkpoint(saver, store, sql, state):
    graph = chain(saver, lambda _: {"messages": [("ai", "ok")]}, state=state)
    for text in ("a", "secret", "b"):
        graph.invoke(say(text), THREAD)
    fragments = store.snapshot(STREAM)[STREAM].fragments("messages")
    store.redact(STREAM, next(each.id for each in fragments if each.content["content"] == "secret"))
    graph.invoke(say("c"), THREAD)
    assert texts(graph) == ["a", "ok", "ok", "b", "ok", "c", "ok"]
    assert "secret" not in repr(history(graph))
    assert copies_of("secret", store, sql) == 0


def test_tenants_prefixes_and_threads_never_meet(store):
    savers = [
        EventStoreSaver(store),
        EventStoreSaver(store, prefix="bot/"),
        EventStoreSaver(store.for_tenant(f"{store.tenant}-2")),
    ]
    ids = ["t", "t/1", "100%'", 7, uuid.UUID(int=1)]
    for number, saver in enumerate(savers):
        for thread_id in ids:
            config = {"configurable": {"thread_id": thread_id}}
            chain(saver).invoke(say(f"{number}"), config, durability="exit")
            assert texts(chain(saver), config) == [f"{number}", f"re: {number}"]
    savers[0].delete_thread("t")
    assert [len(list(saver.list(None))) for saver in savers] == [4, 5, 5]
    assert len(list(savers[1].list(None, limit=2))) == 2


def test_an_async_store_serves_sync_calls_too(options):
    store = AsyncStore(**options)
    saver = EventStoreSaver(store)
    with saver.lease(THREAD):
        chain(saver).invoke(say("a"), THREAD)
    assert texts(chain(saver)) == ["a", "re: a"]
    asyncio.run(store.close())


def test_a_store_on_an_engine_says_what_it_cannot_serve(url, options):
    engine = create_engine(make_url(url).set(drivername="postgresql+psycopg"))
    with Store(**options | {"url_or_engine": engine}) as store:
        graph = chain(EventStoreSaver(store))
        graph.invoke(say("a"), THREAD)
        with pytest.raises(InvalidInput, match="use invoke"):
            asyncio.run(graph.ainvoke(say("b"), THREAD))
        with engine.begin() as connection, pytest.raises(InvalidInput, match="transaction"):
            EventStoreSaver(store.using(connection))
        assert texts(graph) == ["a", "re: a"]
    engine.dispose()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda saver: EventStoreSaver("postgresql://"), "Store"),
        (lambda saver: saver.get_tuple({"configurable": {}}), "thread_id"),
        (lambda saver: saver.lease({}), "thread_id"),
        (lambda saver: saver.delete_thread(THREAD), "not a dict"),
        (lambda saver: saver.put_writes(THREAD, [("a", 1)], "task"), "checkpoint_id"),
        (lambda saver: saver.prune("thread"), "list of ids"),
        (lambda saver: saver.prune(["t"], strategy="all"), "keep_latest"),
        (lambda saver: saver.copy_from("postgresql://", "t"), "checkpoint saver"),
    ],
)
def test_bad_input_is_named(saver, call, message):
    with pytest.raises(InvalidInput, match=message):
        call(saver)


def test_without_langgraph_the_core_imports_and_the_adapter_names_its_extra():
    script = (
        "import sys; sys.modules['langgraph'] = None; import eventstore, eventstore.adapters;"
        "import eventstore.adapters.langgraph"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "context-eventstore[langgraph]" in result.stderr.splitlines()[-1]
