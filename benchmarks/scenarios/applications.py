"""Whole programs: a LangGraph run, and real conversations."""

import json
import time
import uuid
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

from langgraph.graph import START, MessagesState, StateGraph

from benchmarks.bench import Bench, Message, Timing, check, interleave, messages
from benchmarks.contenders import (
    Contender,
    EventSourcing,
    LangGraphSaver,
    OpenAISession,
    Ours,
    postgres_saver,
)
from eventstore.adapters.langgraph import EventStoreSaver


def _echo(state: Any) -> Any:
    return {"messages": [{"role": "assistant", "content": state["messages"][-1].content[::-1]}]}


ECHO = StateGraph(MessagesState).add_node("model", _echo).add_edge(START, "model")


def _runs(graph: Any) -> list[float]:
    config = {"configurable": {"thread_id": uuid.uuid4().hex}}
    history = messages(991)
    graph.invoke({"messages": history}, config)
    seconds = []
    for question in messages(16)[::2]:
        started = time.perf_counter()
        graph.invoke({"messages": [question]}, config)
        seconds.append(time.perf_counter() - started)
    stored = [message.content for message in graph.get_state(config).values["messages"]]
    check(len(stored) == 1_008 and stored[-2] == question["content"], "a run lost messages")
    return seconds[1:]


def langgraph_run(bench: Bench) -> None:
    official = postgres_saver(bench.url)
    with bench.store("graphs") as store, official.conn:
        savers = {"ours": EventStoreSaver(store), "official": official}
        blocks = {name: partial(_runs, ECHO.compile(saver)) for name, saver in savers.items()}
        timings = interleave(blocks, bench.scaled(15))
    work = "Whole LangGraph run, 1,000 messages"
    bench.compare(work, timings["ours"], LangGraphSaver.name, timings["official"], at_least=1)


def _exchanges(conversation: list[Message]) -> tuple[list[Message], list[Message]]:
    """What opens a conversation, and then pairs of a user's or tool's message and the reply."""
    first = next((n for n, m in enumerate(conversation) if m["role"] == "assistant"), 0) - 1
    rest = conversation[first:]
    pairs = 0
    while [m["role"] == "assistant" for m in rest[2 * pairs : 2 * pairs + 2]] == [False, True]:
        pairs += 1
    return conversation[:first], rest[: 2 * pairs]


def transcripts(bench: Bench) -> None:
    if bench.transcripts is None:
        return
    lines = bench.transcripts.read_text("utf-8-sig").split("\n")
    conversations = [_exchanges(json.loads(line)["messages"]) for line in lines if line.strip()]
    with ExitStack() as stack:
        contenders: list[Contender] = [Ours(bench.store("real")), OpenAISession(bench)]
        contenders += [LangGraphSaver(bench), EventSourcing(bench)]
        timings = {stack.enter_context(closing(each)).name: Timing() for each in contenders}
        for opening, rest in conversations:
            contenders.append(contenders.pop(0))
            for contender in contenders if rest else ():
                chat = contender.start(opening)
                timings[contender.name].seconds += contender.play(chat, list(opening), rest)
    ours = timings.pop(Ours.name)
    for name, timing in timings.items():
        bench.compare(f"{len(ours.seconds):,} turns of real conversations", ours, name, timing)
