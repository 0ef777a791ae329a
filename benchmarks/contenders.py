"""The stores under test, behind one interface, each at its fastest documented settings."""

import json
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import psycopg
from agents.extensions.memory.sqlalchemy_session import SQLAlchemySession
from eventsourcing.application import Application
from eventsourcing.domain import Aggregate, event
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.postgres import PostgresSaver
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import dict_row
from sqlalchemy import make_url
from sqlalchemy.ext.asyncio import create_async_engine

from benchmarks.bench import Bench, Message, check
from eventstore import Add, Assembler, AsyncStore, Store, migrate

Exchange = tuple[Message, Message]


class Contender(ABC):
    """A turn loads the history, builds the prompt from it, and saves a question and a reply."""

    name: str

    @abstractmethod
    def start(self, history: list[Message]) -> Any:
        """Store a new conversation and return what names it."""

    @abstractmethod
    def turn(self, chat: Any, question: Message, reply: Message) -> Any:
        """Returns the prompt."""

    @abstractmethod
    def close(self) -> None: ...

    def time_turns(self, chat: Any, exchanges: Sequence[Exchange]) -> tuple[list[float], Any]:
        """How long each turn took, and the last prompt."""
        seconds = []
        for question, reply in exchanges:
            started = time.perf_counter()
            prompt = self.turn(chat, question, reply)
            seconds.append(time.perf_counter() - started)
        return seconds, prompt

    def play(self, chat: Any, history: list[Message], new: list[Message]) -> list[float]:
        """Time the turns that add `new`, and check that the last prompt held all before it."""
        seconds, prompt = self.time_turns(chat, list(zip(new[::2], new[1::2], strict=True)))
        history += new
        check(prompt == history[:-1], f"{self.name} built a wrong prompt")
        return seconds


class AsyncContender(Contender):
    """Timed inside the event loop, so that it does not pay for entering one."""

    bench: Bench

    def time_turns(self, chat: Any, exchanges: Sequence[Exchange]) -> tuple[list[float], Any]:
        seconds: list[float] = []
        prompts = []  # Not returned: asyncio's runner would spend long on a result's repr.

        async def turns() -> None:
            for question, reply in exchanges:
                started = time.perf_counter()
                prompts[:] = [await self.turn(chat, question, reply)]
                seconds.append(time.perf_counter() - started)

        self.bench.loop.run(turns())
        return seconds, prompts[0]


class Ours(Contender):
    name = "Store"

    def __init__(self, store: Store, assembler: Assembler | None = None, **options: Any) -> None:
        self.store = store
        self.options = {"assembler": assembler, **options}

    def start(self, history: list[Message]) -> str:
        chat = f"chat/{uuid.uuid4().hex[:8]}"
        for first in range(0, len(history), 5_000):
            self.store.append(chat, *map(Add, history[first : first + 5_000]))
        return chat

    def turn(self, chat: str, question: Message, reply: Message) -> list[Message]:
        with self.store.turn(chat, **self.options) as turn:
            turn.add(question)
            prompt = turn.assemble().messages()
            turn.add(reply)
        return prompt

    def close(self) -> None:
        self.store.close()


class OursAsync(AsyncContender):
    name = "AsyncStore"

    def __init__(self, bench: Bench, schema: str, engine: Any = None, **options: Any) -> None:
        migrate(bench.url, schema=schema)
        self.bench = bench
        self.store = AsyncStore(engine or bench.url, schema=schema, **options)

    def start(self, history: list[Message]) -> str:
        chat = f"chat/{uuid.uuid4().hex[:8]}"
        self.bench.loop.run(self.store.append(chat, *map(Add, history)))
        return chat

    async def turn(self, chat: str, question: Message, reply: Message) -> list[Message]:
        async with self.store.turn(chat) as turn:
            turn.add(question)
            prompt = (await turn.assemble()).messages()
            turn.add(reply)
        return prompt

    def close(self) -> None:
        self.bench.loop.run(self.store.close())


class OpenAISession(AsyncContender):
    """On asyncpg, as its documentation has it."""

    name = "OpenAI Agents SQLAlchemySession"

    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.engine = create_async_engine(make_url(bench.url).set(drivername="postgresql+asyncpg"))
        bench.loop.run(SQLAlchemySession("", engine=self.engine, create_tables=True).get_items())

    def start(self, history: list[Message]) -> SQLAlchemySession:
        session = SQLAlchemySession(uuid.uuid4().hex, engine=self.engine)
        self.bench.loop.run(session.add_items(history))
        return session

    async def turn(self, chat: SQLAlchemySession, question: Message, reply: Message) -> list[Any]:
        prompt = [*await chat.get_items(), question]
        await chat.add_items([question, reply])
        return prompt

    def close(self) -> None:
        self.bench.loop.run(self.engine.dispose())


def postgres_saver(url: str) -> PostgresSaver:
    """On one connection that prepares every statement, as `from_conn_string` makes it."""
    connection = psycopg.connect(url, autocommit=True, prepare_threshold=0, row_factory=dict_row)
    saver = PostgresSaver(connection)
    saver.setup()
    return saver


class LangGraphSaver(Contender):
    """`get_tuple` and one `put`, with plain dicts: no graph, and no message classes to rebuild."""

    name = "LangGraph PostgresSaver"

    def __init__(self, bench: Bench) -> None:
        self.saver = postgres_saver(bench.url)

    def start(self, history: list[Message]) -> Any:
        config = {"configurable": {"thread_id": uuid.uuid4().hex, "checkpoint_ns": ""}}
        self._put(config, None, history)
        return config

    def turn(self, chat: Any, question: Message, reply: Message) -> list[Message]:
        saved = self.saver.get_tuple(chat)
        prompt = [*saved.checkpoint["channel_values"]["messages"], question]
        self._put(saved.config, saved.checkpoint["channel_versions"]["messages"], [*prompt, reply])
        return prompt

    def _put(self, parent: Any, version: Any, history: list[Message]) -> None:
        versions = {"messages": self.saver.get_next_version(version, None)}
        checkpoint = empty_checkpoint()
        checkpoint.update(channel_values={"messages": history}, channel_versions=versions)
        self.saver.put(parent, checkpoint, {}, versions)

    def close(self) -> None:
        self.saver.conn.close()


class Chat(Aggregate):
    def __init__(self) -> None:
        self.messages: list[Message] = []

    @event("Added")
    def add(self, message: Message) -> None:
        self.messages.append(message)


def eventsourcing_application(url: str, schema: str, **settings: str) -> Application[Any]:
    address = conninfo_to_dict(url)
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA IF NOT EXISTS {schema}")
    environment = {
        f"POSTGRES_{name.upper()}": str(address.get(name) or "unused")
        for name in ("dbname", "host", "port", "user", "password")
    }
    environment |= {"PERSISTENCE_MODULE": "eventsourcing.postgres", "POSTGRES_SCHEMA": schema}
    return Application(env=environment | settings)


class EventSourcing(Contender):
    """With its cache on, no deep copies, and its database functions."""

    name = "eventsourcing"

    def __init__(self, bench: Bench, cached: bool = True) -> None:
        cache = {"AGGREGATE_CACHE_MAXSIZE": "100", "DEEPCOPY_FROM_AGGREGATE_CACHE": "n"}
        self.application = eventsourcing_application(
            bench.url, "peer_functions", POSTGRES_ENABLE_DB_FUNCTIONS="y", **cache if cached else {}
        )

    def start(self, history: list[Message]) -> uuid.UUID:
        chat = Chat()
        for message in history:
            chat.add(message)
        self.application.save(chat)
        return chat.id

    def turn(self, chat: uuid.UUID, question: Message, reply: Message) -> list[Message]:
        aggregate: Chat = self.application.repository.get(chat)
        aggregate.add(question)
        prompt = list(aggregate.messages)
        aggregate.add(reply)
        self.application.save(aggregate)
        return prompt

    def close(self) -> None:
        self.application.close()


class Floor(Contender):
    """Prepared statements on one reused cursor: a `SELECT` of what is new, and an `INSERT`."""

    name = "bare SELECT and INSERT"

    def __init__(self, bench: Bench) -> None:
        self.connection = psycopg.connect(bench.url, autocommit=True, prepare_threshold=0)
        self.cursor = self.connection.cursor()
        self.cursor.execute(
            "CREATE TABLE IF NOT EXISTS floor "
            "(chat text, version bigint, body text, PRIMARY KEY (chat, version))"
        )

    def start(self, history: list[Message]) -> tuple[str, list[Message]]:
        chat = uuid.uuid4().hex
        with self.cursor.copy("COPY floor FROM STDIN") as copy:
            for version, message in enumerate(history, 1):
                copy.write_row((chat, version, json.dumps(message)))
        return chat, []

    def turn(self, chat: Any, question: Message, reply: Message) -> list[Message]:
        name, known = chat
        self.cursor.execute(
            "SELECT body FROM floor WHERE chat = %s AND version > %s ORDER BY version",
            (name, len(known)),
        )
        known += [json.loads(body) for (body,) in self.cursor.fetchall()]
        self.cursor.execute(
            "INSERT INTO floor VALUES (%s, %s, %s), (%s, %s, %s)",
            (name, len(known) + 1, json.dumps(question), name, len(known) + 2, json.dumps(reply)),
        )
        known += question, reply
        return known[:-1]

    def insert(self, chat: str, version: int, message: Message) -> None:
        self.cursor.execute(
            "INSERT INTO floor VALUES (%s, %s, %s)", (chat, version, json.dumps(message))
        )

    def close(self) -> None:
        self.connection.close()
