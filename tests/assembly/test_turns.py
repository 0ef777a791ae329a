"""Assembly in real turns, and its replay from the database."""

import asyncio
import contextlib
import itertools
import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from anthropic.types import Message
from openai.types.responses import Response

from eventstore import Add, Assembler, AssemblyError, Put, Source, Store, WaitTimeout
from eventstore._assembly import repairs
from tests.assembly.histories import (
    SHAPES,
    assert_accepted,
    assistant,
    calls,
    damage,
    generate,
    output_message,
    reasoning,
    results,
    user,
)
from tests.support.transcripts import transcripts


def account(context):
    names = ("digest", "tokens", "parts", "dropped", "shortened", "repaired", "degraded")
    return json.dumps(context.messages()), repr(context), [getattr(context, n) for n in names]


@pytest.mark.slow
def test_replay_needs_neither_sources_nor_counter(store, options):
    rng, gone = random.Random(0), False
    histories = [generate(rng, shape) for shape in SHAPES * 4]
    histories += [damage(rng, history) for history in histories] + transcripts()

    def count(message):
        assert not gone
        return len(json.dumps(message)) // 4

    def fetch(turn):
        assert not gone
        return {"turn": turn.id}

    sources = [Source("rag", fetch), Source("down", lambda turn: 1 / 0, fallback="none")]
    contexts = {}
    for number, history in enumerate(histories):
        half = len(history) // 2
        budget = count(history[0]) + rng.randrange(400, 1_500)
        assembler = Assembler("Help.", sources, None, budget, count, max_tool_result=200)
        store.append(f"chat/{number}", Add("note", "notes"), *map(Add, history[:half]))
        with (
            contextlib.suppress(KeyError),
            store.turn(f"chat/{number}", assembler=assembler) as turn,
        ):
            turn.extend(history[half:])
            contexts[turn.id] = context = turn.assemble()
            turn.add(assistant("done"))
            if number % 2:
                raise KeyError("the turn fails")
        assert sum(map(count, context.messages())) == context.tokens <= budget
        assert_accepted(context.messages())

    gone = True
    with Store(**options) as other:
        for turn_id, context in contexts.items():
            assert account(other.replay(turn_id)) == account(context)
    for change in "dropped", "shortened", "repaired", "degraded":
        assert any(getattr(context, change) for context in contexts.values())


async def test_a_tool_loop_fetches_once_and_replays_each_step(astore):
    fetches = itertools.count()

    async def search(turn):
        return f"{next(fetches)}: {turn.state.messages()[-1]['content']}"

    await astore.append("user/7", Put("size", 44))
    sources = [Source("rag", search), Source("user", lambda turn: turn.snapshot["user/7"].values)]
    assembler = Assembler(sources=sources, count_tokens=len, validate=lambda context: True)
    contexts = []
    async with astore.turn("chat", reads=["user/7"], assembler=assembler) as turn:
        turn.extend([assistant("long ago")] * 100 + [user("shoes?")])
        for _ in range(3):
            contexts.append(await turn.assemble())
            turn.extend(calls("chat", "a") + results("chat", "a"))
            await turn.save()
    assert next(fetches) == 1
    assert contexts[2].messages()[:102] == contexts[0].messages()
    assert all(text in contexts[0].messages()[100]["content"] for text in ("0: shoes?", ":44}"))
    assert [await astore.replay(turn.id, step) for step in range(3)] == contexts


def test_a_source_cannot_write_and_its_failure_fails_the_turn(store):
    assembler = Assembler(sources=[Source("bad", lambda turn: turn.add(user("sneaked in")))])
    with pytest.raises(AssemblyError, match="no attribute 'add'"):
        store.run("chat", lambda turn: (turn.add(user("q")), turn.assemble()), assembler=assembler)
    assert store.snapshot("chat")["chat"].version == 0
    assert [(turn.outcome, turn.steps) for turn in store.turns("chat")] == [("failed", 0)]


@pytest.mark.parametrize("shape", SHAPES)
async def test_a_turn_is_cancelled_during_a_saved_tool_call(astore, shape):
    in_tool = asyncio.Event()

    async def interrupted():
        async with astore.turn("chat") as turn:
            turn.extend([user("q"), *calls(shape, "a")])
            await turn.save()
            in_tool.set()
            await asyncio.Event().wait()

    task = asyncio.create_task(interrupted())
    await in_tool.wait()
    task.cancel()
    async with astore.turn("chat") as turn:
        turn.add(user("hello?"))
        context = await turn.assemble()
    await asyncio.wait([task])
    assert_accepted(context.messages())
    assert [repair.action for repair in context.repaired] == ["closed"]
    assert turn.state.messages() == [user("q"), *calls(shape, "a"), user("hello?")]


def test_the_prompts_prefix_keeps_its_bytes(store, options):
    assembler = Assembler("Help.", [Source("now", lambda turn: turn.id)])
    first = [{"zeta": 1, "alpha": 2, "mid": 3, **user("q")}, *calls("chat", "a")]
    first += results("chat", "a")
    store.append("chat", *map(Add, first))
    prefix = json.dumps([{"role": "system", "content": "Help."}, *first])[:-1]
    with Store(**options) as cold:
        for reader in store, store, cold:
            with reader.turn("chat", assembler=assembler) as turn:
                turn.add(user("next"))
                messages = turn.assemble().messages()
            assert json.dumps(messages).startswith(prefix)
            prefix = json.dumps(messages[:-2])[:-1]


def test_replies_and_agent_loops_add_only_what_is_new(store):
    items = [reasoning("rs_1"), output_message("msg_1", "a")]
    reply = Message.construct(
        type="message", role="assistant", content=[{"type": "text", "text": "b"}]
    )
    with store.turn("chat", assembler=Assembler("Help.", [Source("s", lambda turn: "x")])) as turn:
        turn.add(user("q"))
        turn.add(Response.construct(object="response", output=items))
        turn.add(reply)
        context = turn.assemble()
        turn.extend([*context.anthropic()["messages"], user("new")], after=context)
    with store.turn("chat") as turn:
        assert turn.assemble().openai()["input"] == [user("q"), *items, assistant("b"), user("new")]


@pytest.mark.parametrize("stale_ok", [[], ["chat"]])
def test_a_warm_turn_reads_only_new_messages(store, monkeypatch, stale_ok):
    store.append("chat", *map(Add, (calls("chat", "a") + results("chat", "a")) * 100))
    read, traits_of = [], repairs.traits_of
    monkeypatch.setattr(repairs, "traits_of", lambda m: read.append(m) or traits_of(m))
    for _ in range(5):
        with store.turn("chat", stale_ok=stale_ok) as turn:
            turn.add(user("q"))
            turn.assemble()
    assert len(read) == 200


def test_wait_is_the_barrier_for_other_writers(store, options):
    waiting = threading.Event()

    def worker(name):
        assert waiting.wait(30)
        with Store(**options) as other:
            other.append("job", Add(f"by {name}", section=name))

    def complete(state):
        waiting.set()
        return state.sections == ["a", "b"]

    assembler = Assembler(require=["a", "b"])
    with pytest.raises(AssemblyError, match="required"):
        store.run("job", lambda turn: turn.assemble(), assembler=assembler)
    with ThreadPoolExecutor(2) as pool:
        workers = pool.map(worker, "ba")
        store.wait("job", complete, timeout=30)
        context = store.run("job", lambda turn: turn.assemble(), assembler=assembler)
        list(workers)
    assert [part.name for part in context.parts] == ["a", "b"]


async def test_wait_in_a_loop(astore):
    with pytest.raises(WaitTimeout):
        await astore.wait("job", lambda state: state.sections, timeout=0.01)
    waiter = asyncio.create_task(astore.wait("job", lambda state: state.sections, timeout=30))
    await astore.append("job", Add("done", section="a"))
    assert (await waiter).sections == ["a"]
