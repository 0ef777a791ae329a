"""One secret through every path that stores content. It is erased while other work goes on, and
then sought in all that the tenant has in the database."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest
from google.adk.events import Event, EventActions
from google.genai.types import Content, Part
from langchain_core.language_models import FakeListChatModel
from langgraph.graph import START, MessagesState, StateGraph
from pydantic_ai.conversation import Conversation
from pydantic_ai.messages import ModelRequest, UserPromptPart

from eventstore import Add, Adjust, Assembler, Conflict, Put, Source, Store, Unavailable
from eventstore._log import erasure
from eventstore.adapters.google_adk import EventStoreSessionService
from eventstore.adapters.langgraph import EventStoreMemory, EventStoreSaver
from eventstore.adapters.openai_agents import EventStoreSession
from eventstore.adapters.pydantic_ai import EventStoreConversations
from tests.audit.scenes import TABLES, dump, exported, fail, imported, killed, user

SECRET = "xyzzy"


@pytest.fixture
def store(options):
    with Store(**options, embed=lambda texts: [[1.0, len(text)] for text in texts]) as opened:
        yield opened


def consult(store, stream):
    """A turn that uses the secret in every way, if it is there, but adds it to no event."""

    def work(turn):
        known = turn.snapshot["person"].value("name")
        turn.add(user("Who am I?"))
        context = turn.assemble(model="small", metadata={"user": known, "long": [known] * 99})
        turn.once("model", lambda _: known, context)
        turn.record([user(f"They are {known}. " * 9)], model="small", instructions=known)
        turn.record_reply([{"role": "assistant", "content": f"Hello, {known}."}], model="small")
        return known

    profile = Source("profile", lambda turn: turn.snapshot["person"].values)
    assembler = Assembler(sources=[profile], background="kept")
    store.run(stream, work, stale_ok=["person"], assembler=assembler, attempts=100)


def through_the_store(store, sql):
    changes = Put("name", SECRET), Put(SECRET, 1), Adjust(SECRET, 1), Add(user(SECRET), id=SECRET)
    store.append("person", *changes, metadata={"note": SECRET}, key="signup")
    consult(store, "chat/0")
    with store.turn("chat/0", assembler=Assembler(background="kept")) as turn:
        turn.add(user("This turn reads nothing else, but the model still sees the background."))
        context = turn.assemble()
        assert SECRET in str(context.messages())
        turn.once("model", lambda _: "Yes.", context)
    fail(store, "person", SECRET)
    killed(store, sql, "job", SECRET, reads=["person"], key="job")
    return ["person"]


def through_langgraph(store):
    saver, memory = EventStoreSaver(store), EventStoreMemory(store)
    model = FakeListChatModel(responses=[SECRET])
    builder = StateGraph(MessagesState)
    builder.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph = builder.add_edge(START, "model").compile(saver)
    config = {"configurable": {"thread_id": "1"}, "callbacks": [saver.recorder()]}
    graph.invoke({"messages": [("user", SECRET)]}, config)
    memory.put(("users", "7"), "name", {"text": SECRET})
    return [saver.stream("1"), memory.stream(("users", "7"))]


async def through_the_async_adapters(store):
    before = {stream.name for stream in store.streams()}
    await EventStoreSession("1", store).add_items([user(SECRET)])
    request = ModelRequest([UserPromptPart(SECRET)])
    await EventStoreConversations(store).save(Conversation(conversation_id="1", messages=[request]))
    service = EventStoreSessionService(store)
    session = await service.create_session(app_name="shop", user_id="7", state={"name": SECRET})
    actions = EventActions(state_delta={"user:name": SECRET})
    said = Content(role="user", parts=[Part(text=SECRET)])
    await service.append_event(session, Event(author="user", content=said, actions=actions))
    return sorted({stream.name for stream in store.streams()} - before)


def indexed(store, sql):
    """The streams in the search index, whose words and vectors no search of a dump would find."""
    select = "SELECT stream FROM eventstore.search_{} WHERE tenant = %s"
    tables = ("entries", "vectors")
    return {stream for table in tables for (stream,) in sql(select.format(table), store.tenant)}


@contextmanager
def meanwhile(*jobs):
    """Each job runs once before the block, over and over during it, and once more after it."""
    begun, ended = threading.Barrier(len(jobs) + 1), threading.Event()

    def repeat(job):
        try:
            job()
        finally:
            begun.wait()
        while not ended.is_set():
            job()
        job()

    with ThreadPoolExecutor(len(jobs)) as pool:
        running = [pool.submit(repeat, job) for job in jobs]
        try:
            begun.wait()
            yield
        finally:
            ended.set()
    for each in running:
        each.result()


@pytest.mark.parametrize("step_rows", [2, erasure.STEP_ROWS], ids=["in steps", "at once"])
def test_erasing_its_streams_leaves_the_secret_nowhere(store, sql, monkeypatch, step_rows):
    monkeypatch.setattr(erasure, "STEP_ROWS", step_rows)
    streams = through_the_store(store, sql) + through_langgraph(store)
    streams += asyncio.run(through_the_async_adapters(store))
    assert len({hit.stream for hit in store.search(SECRET, limit=50)}) >= 5
    holding = f"SELECT 1 FROM eventstore.{{}} AS t WHERE tenant = %s AND t::text ~ '{SECRET}'"
    assert {table for table in TABLES if sql(holding.format(table), store.tenant)} == {
        *("events", "counters", "turns", "texts", "calls")
    }
    assert indexed(store, sql) >= {"person", streams[1]}

    # A copy that never learns of the erasure, and whose new turns keep arriving.
    copy, moved = store.for_tenant(f"{store.tenant}-copy"), iter(range(10**6))
    imported(copy, exported(store, "person"))

    def import_a_reader():
        consult(copy, stream := f"imported/{next(moved)}")
        imported(store, exported(copy, stream))

    with meanwhile(
        lambda: consult(store, "chat/1"),
        import_a_reader,
        lambda: list(store.subscription("projection", wait=False)),
        lambda: store.search(SECRET),
    ):
        for stream in streams:
            store.erase(stream)

    assert SECRET not in dump(sql, store.tenant)
    assert not {hit.stream for hit in store.search(SECRET, limit=50)} & set(streams)
    assert not indexed(store, sql) & set(streams)
    assert store.verify().ok


def test_erasing_the_tenant_leaves_the_secret_nowhere(store, sql):
    through_the_store(store, sql)
    through_langgraph(store)
    asyncio.run(through_the_async_adapters(store))

    def talk():
        with suppress(Conflict):
            consult(store, "chat/1")

    other = store.for_tenant(f"{store.tenant}-other")
    other.append("unrelated", Put("name", "nobody"))

    def import_another():
        with suppress(Unavailable):  # The erasure took the stream that it was about to lock.
            imported(store, exported(other))

    with meanwhile(
        talk,
        import_another,
        lambda: list(store.subscription("projection", wait=False)),
        lambda: store.search(SECRET),
    ):
        store.erase_tenant()
    assert SECRET not in dump(sql, store.tenant)
    assert store.verify().ok

    list(store.subscription("projection", wait=False))
    store.erase_tenant()
    assert dump(sql, store.tenant) == ""
