"""What depends on a request's prefix: kept background, the prompt cache, and bound thinking."""

import itertools
import random

import anthropic
import pytest

from eventstore import Add, Assembler, Erased, Put, Source, Store
from eventstore._model.changes import Compact
from tests.assembly.folds import assemble, changed, fold_of, one_each
from tests.assembly.histories import SHAPES, assistant, calls, results, system, user
from tests.assembly.mocks import Providers
from tests.assembly.prompt_cache import PromptCache, play
from tests.assembly.test_requests import stored
from tests.support.transcripts import transcripts


def showing(values, **options):
    sources = [Source(name, lambda turn, name=name: values[name]) for name in values]
    return Assembler("Help.", sources, **options)


def thoughts(body):
    blocks = (b for m in body["messages"] if isinstance(m["content"], list) for b in m["content"])
    return [int(block["thinking"].split()[1]) for block in blocks if block["type"] == "thinking"]


@pytest.mark.parametrize("mode", ["queue", "lock", "optimistic"])
def test_kept_background_extends_each_request(options, mode):
    values, contexts = {"profile": "tall", "stock": 4}, {}
    assembler = showing(values, background="kept")
    steps = [
        ({}, [user("1")], assistant("a")),
        ({}, [user("2")], calls("chat", "a")[0]),
        ({"stock": 3}, results("chat", "a"), assistant("b")),
        ({"profile": None}, [user("3")], assistant("c")),
    ]
    with Store(**options, cache_bytes=0, pool_size=1) as store:
        for change, before, reply in steps:
            values.update(change)
            with store.turn("chat", assembler=assembler, mode=mode) as turn:
                turn.extend(before)
                contexts[turn.id] = turn.assemble()
                assert turn.assemble() == contexts[turn.id]
                turn.add(reply)
        assert all(store.replay(turn_id) == context for turn_id, context in contexts.items())
    for earlier, later in itertools.pairwise(context.messages() for context in contexts.values()):
        assert later[: len(earlier)] == earlier
    shown = [m["content"].split("\n\n", 1)[1] for m in later if "<source" in str(m)]
    assert shown == [
        '<source name="profile">\ntall\n</source>\n\n<source name="stock">\n4\n</source>',
        '<source name="stock">\n3\n</source>',
        '<source name="profile">\n\n</source>',
    ]


async def test_kept_background_that_a_budget_drops_is_said_again(astore):
    assembler = showing({"profile": "tall"}, background="kept", budget=7, count_tokens=one_each)
    for n in range(9):
        async with astore.turn("chat", assembler=assembler) as turn:
            turn.add(user(str(n)))
            context = await turn.assemble()
            turn.add(assistant("a"))
        assert context.tokens == len(context.messages()) <= 7
        assert "tall" in str(context.messages())


def test_a_failed_turns_background_is_not_kept(store):
    values = {"note": "lost"}
    assembler = showing(values, background="kept")
    with pytest.raises(ZeroDivisionError):
        store.run("chat", lambda t: (t.add(user("q")), t.assemble(), 1 / 0), assembler=assembler)
    values["note"] = "found"
    store.append("chat", Add(user("other")))
    assert "lost" not in str(
        store.run("chat", lambda t: t.assemble().messages(), assembler=assembler)
    )


def test_kept_background_is_erased_with_the_stream_that_it_came_from(store, sql):
    store.append("user/7", Put("address", "Secret Street"))
    source = Source("user", lambda turn: turn.snapshot["user/7"].values)
    with store.turn(
        "chat", reads=["user/7"], assembler=Assembler(None, [source], background="kept")
    ) as turn:
        turn.add(user("1"))
        turn.assemble()
    assembler = Assembler(background="kept")
    with store.turn("chat", assembler=assembler) as later:
        later.add(user("2"))
        assert "Secret Street" in str(later.assemble().messages())

    store.erase("user/7")

    assert "Secret Street" not in stored(sql, store)
    with pytest.raises(Erased):
        store.replay(later.id)
    with store.turn("chat", assembler=assembler) as turn:
        assert "Secret Street" not in str(turn.assemble().messages())
    assert store.verify().ok


@pytest.mark.parametrize("background", ["kept", "latest"])
def test_breakpoints_find_nearly_all_that_requests_share(store, background):
    cache = PromptCache()
    play(store, "chat", transcripts()[5], background, cache)
    assert cache.read >= 0.97 * cache.shared > 0.5 * cache.total


@pytest.mark.parametrize("background", ["kept", "latest"])
def test_automatic_caching_hits_with_a_constant_source(store, background):
    cache, assembler = PromptCache(), showing({"profile": "tall"}, background=background)
    for n in range(8):
        with store.turn("chat", assembler=assembler) as turn:
            turn.add(user(f"{n} " * 3_000))
            cache.send(turn.assemble(cache_control={"type": "ephemeral"}).anthropic())
            turn.add(assistant("a"))
    assert cache.read > 0.5 * cache.total


def test_the_cache_is_found_behind_a_long_round_of_tools():
    ids, cache, history = [f"c{n}" for n in range(30)], PromptCache(), [user("q" * 9_000)]
    cache.send(assemble(history).anthropic(cache=True))
    cache.send(
        assemble([*history, *calls("chat", *ids), *results("chat", *ids)]).anthropic(cache=True)
    )
    assert cache.read > 2_000


def test_thinking_is_left_out_exactly_where_its_prefix_changed(options):
    providers = Providers(bound=True)

    def ask(assembler=None, *changes, **request):
        with Store(**options) as cold, cold.turn("chat", assembler=assembler) as turn:
            turn.write("chat", *changes, Add(user("q")))
            context = turn.assemble(**request)
            turn.add(providers.ask("anthropic", context))
        return context, turn.id

    tools = [{"name": "look", "input_schema": {"type": "object"}}]
    ask(), ask()
    ask(Assembler(sources=[Source("a", lambda turn: "x")]))
    ask()
    ask(tools=tools), ask(tools=tools)
    context, turn_id = ask()
    ask(None, Add(system("Be brief.")))
    ask()
    expected = [[], [1], [1, 2], [1, 2], [], [5], [1, 2, 4], [], [8]]
    assert [thoughts(body) for body in providers.requests] == expected
    with Store(**options) as store:
        assert store.replay(turn_id).anthropic() == context.anthropic()
    with pytest.raises(anthropic.BadRequestError, match="bound to another prefix"):
        providers.anthropic.messages.create(model="m", max_tokens=1, messages=context.messages())


def test_thinking_of_unknown_origin_goes_by_the_signs_of_change():
    def thought(n):
        block = {"type": "thinking", "thinking": f"thought {n}", "signature": "s"}
        return assistant([block, {"type": "text", "text": "a"}])

    fold = fold_of([user("0"), user("1"), thought(1), user("2"), thought(2)])
    for context, expected in [
        (assemble(fold, instructions="i"), [1, 2]),
        (assemble(fold, sources=[Source("a", lambda turn: "x")]), []),
        (assemble(fold, budget=4, count_tokens=one_each), []),
        (assemble(changed(fold, Add(system("later")))), []),
        (assemble(changed(fold, Compact(user("summary"), 1))), []),
    ]:
        assert thoughts(context.anthropic()) == expected


@pytest.mark.slow
@pytest.mark.parametrize("api", SHAPES)
@pytest.mark.parametrize("background", ["kept", "latest"])
def test_generated_conversations_with_sources_budgets_and_compaction(store, api, background):
    rng, providers, values = random.Random(api), Providers(bound=True), {"a": "x", "b": 0}
    options = {"cache": True} if api == "anthropic" else {}
    for n in range(14):
        values["b"] += rng.random() < 0.5
        budget = rng.choice([None, None, 900])
        assembler = showing(values, background=background, budget=budget, trim_step=budget and 300)
        with store.turn("chat", assembler=assembler, window=rng.random() < 0.5) as turn:
            if not providers.calls_tool or rng.random() < 0.3:
                turn.add(user(f"question {n}"))
            for _ in range(rng.randint(1, 3)):
                providers.calls_tool = rng.random() < 0.5
                context = turn.assemble()
                turn.add(providers.ask(api, context, **options))
                if not providers.calls_tool:
                    break
                if rng.random() < 0.8:
                    turn.extend(results(api, f"call_{len(providers.requests)}"))
        assert store.replay(turn.id).anthropic() == context.anthropic()
        if n % 6 == 5:
            store.compact("chat", lambda messages: "A summary.", keep=4)
    assert api != "anthropic" or any(map(thoughts, providers.requests))
