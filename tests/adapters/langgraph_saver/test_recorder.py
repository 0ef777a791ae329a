"""Replaying a graph's model calls."""

import asyncio
import gc
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from uuid import UUID

import pytest
from langchain_core.language_models import BaseChatModel, FakeListLLM, GenericFakeChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, SystemMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.graph import START, StateGraph
from langgraph.runtime import RunControl
from pydantic import BaseModel
from sqlalchemy import make_url
from sqlalchemy.ext.asyncio import create_async_engine

from eventstore import AsyncStore, Conflict, Erased, InvalidInput
from eventstore.adapters.langgraph import EventStoreSaver
from tests.adapters.langgraph_saver.graphs import THREAD, Plain, chain, echo, say
from tests.adapters.langgraph_saver.test_storage import Scrambler

STREAM = "langgraph/t"
TOOLS = [{"type": "function", "function": {"name": "stock", "parameters": {"type": "object"}}}]


class Scripted(BaseChatModel):
    """Counts a token for each message, and notes what it was given."""

    given: list = []  # noqa: RUF012
    meanwhile: Callable = lambda: None

    @property
    def _llm_type(self):
        return "scripted"

    @property
    def _identifying_params(self):
        return {"model": "m-1", "temperature": 0.5}

    def _fields(self, messages):
        self.given.append([message.model_dump() for message in messages])
        self.meanwhile()
        usage = {"input_tokens": len(messages), "output_tokens": 1, "total_tokens": 0}
        return {"usage_metadata": usage, "response_metadata": {"finish_reason": "stop"}}

    def _generate(self, messages, *_, **options):
        reply = AIMessage(f"re: {messages[-1].content}", **self._fields(messages))
        return ChatResult(generations=[ChatGeneration(message=reply)])

    def _stream(self, messages, *_, **options):
        yield ChatGenerationChunk(message=AIMessageChunk("re: "))
        yield ChatGenerationChunk(message=AIMessageChunk("it", **self._fields(messages)))


def asking(model, instructions="Be brief."):
    return lambda state: {
        "messages": model.invoke([SystemMessage(instructions), *state["messages"]])
    }


def recorded(saver, *nodes):
    return chain(saver, *nodes).with_config(callbacks=[saver.recorder()])


def replays(store):
    return [store.replay(turn.id) for turn in store.turns(STREAM) if turn.steps]


def test_every_call_replays_as_the_model_got_it(saver, store):
    class Answer(BaseModel):
        text: str

    model = Scripted()
    node = asking(model.bind(tools=TOOLS, response_format=Answer))
    graph = recorded(saver, node, chain(None, node))
    with saver.lease(THREAD):
        graph.invoke(say("a"), THREAD)
    list(graph.stream(say("b"), {**THREAD, "callbacks": []}, stream_mode="messages"))
    assert [context.messages() for context in replays(store)] == model.given
    assert len(model.given) == 4
    assert replays(store)[-1].request == {
        **{"model": "m-1", "temperature": 0.5, "_type": "scripted", "stop": None},
        **{"tools": TOOLS, "response_format": Answer.model_json_schema()},
    }
    usage = [turn.usage for turn in store.turns(STREAM) if turn.steps]
    assert [(u.input_tokens, u.output_tokens) for u in usage] == [(2, 1), (3, 1), (5, 1), (6, 1)]
    assert store.verify().ok


def parallel(saver, model):
    builder = StateGraph(Plain)
    for name in "abc":

        async def node(state, name=name):
            return {"messages": await model.ainvoke([SystemMessage(name), *state["messages"]])}

        builder.add_node(name, node).add_edge(START, name)
    return builder.compile(saver).with_config(callbacks=[saver.recorder()])


@pytest.mark.parametrize("kind", ["store", "astore", "engine"])
async def test_parallel_calls_are_each_recorded(kind, store, astore, options):
    engine = create_async_engine(make_url(store.url).set(drivername="postgresql+psycopg"))
    stores = {"store": store, "astore": astore}
    saver = EventStoreSaver(stores.get(kind) or AsyncStore(**options | {"url_or_engine": engine}))
    all_three = threading.Barrier(3)
    model = Scripted(meanwhile=lambda: all_three.wait(30))
    await parallel(saver, model).ainvoke(say("a"), THREAD)
    await engine.dispose()
    contexts = await asyncio.to_thread(replays, store)
    assert sorted(str(each.messages()) for each in contexts) == sorted(map(str, model.given))
    assert len(contexts) == 3


def test_a_call_that_fails_replays_too(saver, store):
    with pytest.raises(ZeroDivisionError):
        recorded(saver, asking(Scripted(meanwhile=lambda: 1 / 0))).invoke(say("a"), THREAD)
    (turn,) = store.turns(STREAM)
    assert (turn.outcome, turn.error) == ("failed", "ZeroDivisionError")
    assert store.replay(turn.id).messages()[-1]["content"] == "a"


async def test_a_call_that_is_cancelled_replays_too(astore):
    began = asyncio.Event()

    class Silent(Scripted):
        async def _agenerate(self, messages, **_):
            began.set()
            await asyncio.Event().wait()

    async def node(state):
        await Silent().ainvoke(state["messages"])

    run = asyncio.create_task(recorded(EventStoreSaver(astore), node).ainvoke(say("a"), THREAD))
    await began.wait()
    run.cancel()
    with pytest.raises(asyncio.CancelledError):
        await run
    (turn,) = await astore.turns(STREAM)
    assert (turn.outcome, turn.steps) == ("failed", 1)


def test_a_model_of_plain_text_replays(saver, store):
    model = FakeListLLM(responses=["b"])
    recorded(saver, lambda _: {"messages": model.invoke("a")}).invoke(say("x"), THREAD)
    assert [message["content"] for message in replays(store)[0].messages()] == ["a"]


def copies_of(word, store, sql):
    return sum(
        len(sql(f"SELECT 1 FROM eventstore.{table} WHERE tenant = %s AND body LIKE %s", *values))
        for table in ("events", "turns", "texts")
        for values in [(store.tenant, f"%{word}%")]
    )


@pytest.mark.parametrize("how", ["delete", "redact"])
def test_erasure_destroys_the_calls(saver, store, sql, how):
    recorded(saver, asking(Scripted())).invoke(say("secret"), THREAD, durability="exit")
    assert copies_of("secret", store, sql) > 2
    if how == "delete":
        saver.delete_thread("t")
    for fragment in store.tail(STREAM, 9, section="messages"):
        store.redact(STREAM, fragment.id)
    assert copies_of("secret", store, sql) == 0
    with pytest.raises(Erased):
        store.replay(store.turns(STREAM)[0].id)
    assert store.verify().ok


def test_a_saver_that_encrypts_does_not_record_in_clear(store):
    with pytest.raises(InvalidInput, match="encrypts"):
        EventStoreSaver(store, serde=EncryptedSerializer(Scrambler())).recorder()


def test_a_call_in_flight_is_erased_too(saver, other, store, sql):
    chain(saver).invoke(say("a"), THREAD)
    model = Scripted(meanwhile=lambda: other.delete_thread("t"))
    with pytest.raises(Conflict, match="deleted"):
        recorded(saver, asking(model)).invoke(say("secret"), THREAD, durability="sync")
    assert copies_of("secret", store, sql) == 0


@pytest.mark.slow
@pytest.mark.parametrize("erasure", ["thread", "thread, then another run", "tenant"])
@pytest.mark.parametrize("then", ["write", "subgraph", "model"])
@pytest.mark.parametrize("is_first_run", [True, False])
def test_a_run_stores_nothing_after_its_thread_is_erased(
    saver, other, store, sql, erasure, then, is_first_run
):
    def node(state):
        store.erase_tenant() if erasure == "tenant" else other.delete_thread("t")
        if erasure.endswith("run"):
            chain(other).invoke(say("anew"), THREAD)
        return steps[then](state)

    steps = {"write": echo, "subgraph": chain(None).invoke, "model": asking(Scripted())}
    if not is_first_run:
        chain(saver).invoke(say("a"), THREAD)
    with pytest.raises(Conflict, match="deleted"):
        recorded(saver, node).invoke(say("secret"), THREAD, durability="sync")
    assert copies_of("secret", store, sql) == 0


@pytest.mark.slow
@pytest.mark.parametrize("thread_id", [UUID(int=7), 7, 0, "t"])
@pytest.mark.parametrize("then", ["subgraph", "model", "model in a subgraph"])
@pytest.mark.parametrize("start", ["first", "latest", "by id", "by map"])
def test_an_erasure_is_noticed_however_the_thread_is_named(
    saver, other, store, sql, thread_id, then, start
):
    """LangGraph gives the saver a copy of the run's config if it has to adjust it."""

    def node(state):
        other.delete_thread(thread_id)
        return (chain(None).invoke if then == "subgraph" else asking(Scripted()))(state)

    config = {"configurable": {"thread_id": thread_id}}
    if start != "first":
        chain(saver).invoke(say("a"), config)
        latest = saver.get_tuple(config).checkpoint["id"]
        places = {"by id": {"checkpoint_id": latest}, "by map": {"checkpoint_map": {"": latest}}}
        config["configurable"] |= {"checkpoint_ns": "", **places.get(start, {})}
    graph = recorded(saver, chain(None, node) if then == "model in a subgraph" else node)
    with pytest.raises(Conflict, match="deleted"):
        graph.invoke(say("secret"), config, durability="sync")
    assert copies_of("secret", store, sql) == 0


def test_a_run_after_an_erasure_may_have_the_control_of_one_before(saver):
    config, control = {"configurable": {"thread_id": 7}}, RunControl()
    graph = recorded(saver, chain(None, asking(Scripted())))
    unfinished = graph.stream(say("a"), config, control=control, durability="sync")
    next(unfinished)
    saver.delete_thread(7)
    assert len(graph.invoke(say("b"), config, control=control)["messages"]) == 2


@pytest.mark.parametrize("thread_id", [7, "t"])
async def test_a_node_that_outlives_its_run_records_no_call_after_an_erasure(astore, thread_id):
    began, erased, ended, raised = *(threading.Event() for _ in range(3)), []

    def node(state):
        began.set()
        erased.wait(30)
        try:
            Scripted().invoke(state["messages"])
        except Conflict as error:
            raised.append(error)
        ended.set()

    saver, config = EventStoreSaver(astore), {"configurable": {"thread_id": thread_id}}
    run = asyncio.create_task(recorded(saver, node).ainvoke(say("a"), config, durability="sync"))
    await asyncio.to_thread(began.wait, 30)
    run.cancel()
    await asyncio.wait([run])
    del run
    await saver.adelete_thread(thread_id)
    gc.collect()
    erased.set()
    await asyncio.to_thread(ended.wait, 30)
    assert len(raised) == 1


def test_a_call_from_a_nodes_own_pool_notices_an_erasure(saver, other, store, sql):
    def node(state, config):
        other.delete_thread("t")
        with ThreadPoolExecutor() as pool:
            pool.submit(Scripted().invoke, state["messages"], config).result()

    with pytest.raises(Conflict, match="deleted"):
        recorded(saver, node).invoke(say("secret"), THREAD, durability="sync")
    assert copies_of("secret", store, sql) == 0


def test_a_call_is_recorded_once_if_a_subgraph_has_the_recorder_too(saver, store):
    subgraph = chain(None, asking(Scripted())).with_config(callbacks=[saver.recorder()])
    recorded(saver, subgraph).invoke(say("a"), THREAD)
    assert [turn.usage.output_tokens for turn in store.turns(STREAM)] == [1]


@pytest.mark.parametrize("how", ["zero", "metadata", "inside another thread"])
def test_a_call_is_recorded_on_the_thread_that_holds_its_messages(saver, store, sql, how):
    config = {"configurable": {"thread_id": 0 if how == "zero" else "inner"}}
    if how == "metadata":
        config["metadata"] = {"thread_id": "a tracer's"}
    graph = recorded(saver, asking(Scripted()))
    if how == "inside another thread":
        chain(saver, lambda _: graph.invoke(say("secret"), config) and {}).invoke(say("a"), THREAD)
    else:
        graph.invoke(say("secret"), config)
    assert [turn.steps for turn in store.turns(saver.stream(config))] == [1]
    saver.delete_thread(config["configurable"]["thread_id"])
    assert copies_of("secret", store, sql) == 0


async def test_an_async_run_records_no_call_after_its_thread_is_erased(astore):
    async def node(state):
        await astore.erase(STREAM)
        await Scripted().ainvoke(state["messages"])

    graph = recorded(EventStoreSaver(astore), node)
    with pytest.raises(Conflict, match="deleted"):
        await graph.ainvoke(say("secret"), THREAD, durability="sync")
    assert [turn.steps for turn in await astore.turns(STREAM)] == [0]


def test_a_request_holds_no_credential(saver, store):
    schema = {"type": "object", "properties": {"headers": {"type": "string"}}}
    tools = [{"name": "get", "input_schema": schema}, {"type": "mcp", "authorization": "token"}]
    model = Scripted().bind(tools=tools, extra_headers={"x-api-key": "token"})
    recorded(saver, asking(model)).invoke(say("a"), THREAD)
    (context,) = replays(store)
    assert context.request["tools"] == [tools[0], {"type": "mcp"}]
    assert "token" not in repr(context.request)


@pytest.mark.slow
def test_a_call_costs_about_as_much_disk_at_1000_messages_as_at_100(saver, store, sql):
    def size():
        return sum(
            sql(
                f"SELECT sum(pg_column_size(t.*)) FROM eventstore.{table} t WHERE tenant = %s",
                tenant,
            )[0][0]
            for table in ("turns", "texts")
        )

    def cost_at(length):
        config = {"configurable": {"thread_id": str(length)}}
        history = [{"role": "user", "content": "x" * 500, "id": str(n)} for n in range(length)]
        graph.invoke({"messages": history}, config)
        before = size()
        for _ in range(6):
            graph.invoke(say("y" * 500), config)
        return size() - before

    tenant, graph = store.tenant, recorded(saver, asking(Scripted().bind(tools=TOOLS)))
    assert cost_at(1_000) < 1.5 * cost_at(100)


def test_cached_and_reasoning_tokens_are_told_apart(saver, store):
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    usage["input_token_details"] = {"cache_read": 4, "cache_creation": 3}
    usage["output_token_details"] = {"reasoning": 2}
    model = GenericFakeChatModel(messages=iter([AIMessage("ok", usage_metadata=usage)]))
    graph = chain(saver, lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.with_config(callbacks=[saver.recorder()]).invoke(say("a"), THREAD)
    used = store.turns(saver.stream(THREAD))[0].usage
    assert (used.cache_read_tokens, used.cache_write_tokens, used.reasoning_tokens) == (4, 3, 2)
