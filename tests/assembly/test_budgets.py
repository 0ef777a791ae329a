import itertools
import json
import random
import weakref

import pytest

from eventstore._assembly import Assembler, Assembly
from eventstore._model import codec
from eventstore._model.changes import Add, Remove
from eventstore._model.errors import AssemblyError
from eventstore._runtime.effects import run
from tests.assembly.folds import LIMITS, assemble, assembly_of, changed, fold_of, one_each, replayed
from tests.assembly.histories import (
    SHAPES,
    answered_in,
    assert_accepted,
    assistant,
    calls,
    damage,
    generate,
    results,
    system,
    user,
)
from tests.support.transcripts import transcripts


def size(message):
    return len(json.dumps(message))


def every_window(fold, **options):
    """The contexts of all budgets: each is the same down to a budget of its own size."""
    budget = 10**9
    while budget:
        assembly = assembly_of(budget=budget, **options)
        try:
            context = run(assembly.assemble(fold, object))
        except AssemblyError:
            return
        assert context.tokens <= budget
        yield assembly, context
        budget = context.tokens - 1


def check_sound_history(history):
    fold = fold_of(history)
    leading = len(list(itertools.takewhile(lambda m: m.get("role") == "system", history)))
    newest = max(i for i, m in enumerate(history) if m.get("role") == "user" and not answered_in(m))
    pinned = {*range(leading), newest}
    sizes = list(map(size, history))
    windows = []
    for assembly, context in every_window(fold, count_tokens=size):
        messages = context.messages()
        kept = [part.version - 1 for part in context.parts]
        dropped = [fragment.version - 1 for fragment in context.dropped]
        assert_accepted(messages)
        assert messages == [history[index] for index in kept]
        assert context.tokens == sum(sizes[index] for index in kept)
        assert sorted(kept + dropped) == list(range(len(history)))
        assert pinned <= set(kept)
        assert max(dropped, default=-1) < min(set(kept) - pinned, default=len(history))
        assert context.repaired == []
        ids = {message["id"] for message in messages if "id" in message}
        assert {f"rs_{id.split('_')[1]}" for id in ids} <= ids
        assert replayed(assembly, fold).messages() == messages
        windows.append(kept)
    assert windows[0] == list(range(len(history)))
    assert set(windows[-1]) == pinned


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
def test_sound_histories_at_every_budget(shape):
    for seed in range(80):
        check_sound_history(generate(random.Random(seed), shape))
    for history in transcripts() if shape == "chat" else ():
        check_sound_history(history)


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
def test_damaged_histories_at_every_budget(shape):
    actions = set()
    for seed in range(120):
        rng = random.Random(seed)
        history = damage(rng, generate(rng, shape))
        fold = fold_of(history, Add("a note", section="notes"))
        counter = rng.choice([size, None])
        options = {"count_tokens": counter, "max_tool_result": rng.choice([None, 150])}
        for assembly, context in every_window(fold, instructions="Help.", **options):
            assert_accepted(context.messages())
            assert sum(part.tokens for part in context.parts) == context.tokens
            assert counter is None or context.tokens == sum(map(size, context.messages()))
            accounted = {x.version for x in (*context.parts, *context.dropped, *context.repaired)}
            assert accounted >= set(range(1, len(history) + 1))
            actions |= {repair.action for repair in context.repaired}
            assert replayed(assembly, fold).digest == context.digest
    assert actions == {"closed", "moved", "omitted"}


@pytest.mark.parametrize("shape", SHAPES)
def test_room_for_a_result_but_not_its_call(shape):
    history = [user("q"), *calls(shape, "a"), *results(shape, "a"), assistant("answer")]
    context = assemble(history, budget=3, count_tokens=one_each)
    assert context.messages() == [user("q"), assistant("answer")]
    assert [fragment.content for fragment in context.dropped] == history[1:3]


def test_a_budget_is_used_to_its_last_token():
    history = [user(str(n)) for n in range(9)]
    for budget in range(1, 11):
        assert (
            assemble(history, budget=budget, count_tokens=one_each).messages() == history[-budget:]
        )


def test_what_cannot_be_dropped_is_over_budget():
    fold = fold_of([system("s"), user("q"), assistant("a")], Add("n", section="notes"))
    options = {"instructions": "i", "count_tokens": one_each}
    assert len(assemble(fold, budget=4, **options).messages()) == 4
    with pytest.raises(AssemblyError, match=r"budget is 3 tokens, .* takes 4"):
        assemble(fold, budget=3, **options)


def test_a_hosted_tool_stays_whole():
    run_by_program = {"caller": {"type": "program", "caller_id": "p"}}
    program = [
        {"type": "program", "id": "1", "call_id": "p", "code": "", "fingerprint": ""},
        *[{**calls("responses", "a")[0], **run_by_program}, *results("responses", "a")] * 2,
        {"type": "program_output", "id": "2", "call_id": "p", "result": "", "status": "completed"},
    ]
    windows = every_window(fold_of([*program, user("q")]))
    assert [context.messages() for _, context in windows] == [[*program, user("q")], [user("q")]]


def test_trimming_in_steps_keeps_the_prefix():
    def starts(**options):
        fold, found = fold_of([]), []
        for n in range(300):
            fold = changed(fold, Add(user(f"q{n}")), Add(assistant(f"a{n}")))
            context = assemble(fold, budget=100, count_tokens=one_each, **options)
            assert min(2 * n + 2, 100 - options.get("trim_step", 0)) <= context.tokens <= 100
            found.append(context.messages()[0]["content"])
        return found

    assert len(set(starts())) == 251
    assert len(set(starts(trim_step=40))) < 25


def test_a_step_takes_nothing_from_the_exchange_under_way():
    rounds = [*calls("chat", "a"), *results("chat", "a")] * 4
    history = [*[assistant("old")] * 5, user("q"), *rounds]
    context = assemble(history, budget=10, trim_step=9, count_tokens=one_each)
    assert context.messages()[-9:] == history[-9:]


@pytest.mark.parametrize("shape", SHAPES)
def test_an_oversized_result_is_shortened_in_the_context_only(shape):
    text = "start " + "x" * 50_000 + " end"
    history = [user("x" * 900), *calls(shape, "a"), *results(shape, "a", text=text)]
    fold = fold_of(history)
    context = assemble(fold, max_tool_result=300, count_tokens=size)
    *others, result = context.messages()
    assert others == history[:2]
    assert 295 <= size(result) <= 300
    assert all(word in str(result) for word in ("start x", "characters left out", "x end"))
    assert [fragment.content for fragment in context.shortened] == history[2:]
    assert assemble(fold).messages() == history


@pytest.mark.parametrize(
    "content", [{"rows": ["x"] * 999}, [1] * 999, [{"type": "text", "text": "x" * 999}]]
)
def test_results_of_any_form_are_shortened(content):
    history = [*calls("chat", "a"), *results("chat", "a", text=content)]
    assert assemble(history, max_tool_result=80).parts[-1].tokens <= 80


def test_an_image_is_not_counted_by_its_bytes():
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 900_000}}
    assert 1_600 < assemble([user([image])], budget=2_000).tokens < 1_650


def test_each_fragment_is_counted_once_and_only_near_the_window():
    counted = []

    def count(message):
        counted.append(message["content"])
        message.clear()
        return 1

    history = [user(str(n)) for n in range(500)]
    fold = fold_of(history)
    assemble(fold, budget=10, count_tokens=count)
    later = assemble(changed(fold, Add(user("new"))), budget=10, count_tokens=count)
    assert sorted(counted) == [*map(str, range(489, 500)), "new"]
    assert later.messages() == [*history[-9:], user("new")]
    assert assemble(fold, budget=10, count_tokens=lambda _: 5).messages() == history[-2:]


def test_the_cache_keeps_no_counter_alive():
    fold = fold_of([user("q")])
    counters = []
    for _ in range(20):

        def count(message):
            return 1

        counters.append(weakref.ref(count))
        assemble(fold, count_tokens=count)
    assert not any(counter() for counter in counters[:-1])
    assert len(fold.section("history")[0].memo) <= 3


@pytest.mark.parametrize("counter", [lambda _: "3", lambda _: 1.5, lambda _: -1, lambda m: m["no"]])
def test_a_broken_counter(counter):
    with pytest.raises(AssemblyError, match="count_tokens"):
        assemble([user("q")], count_tokens=counter)


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
def test_a_warm_fold_and_a_cold_one_give_the_same_context(shape):
    for seed in range(15):
        rng = random.Random(seed)
        fold, changes, earlier = fold_of([]), [], []
        for message in damage(rng, generate(rng, shape) + generate(rng, shape)):
            changes.append(Add(message, id=str(len(changes))))
            if rng.random() < 0.1:
                changes[-1] = Remove(str(rng.randrange(len(changes))))
            fold = changed(fold, changes[-1])
            earlier.append((fold, assemble(fold_of([], *changes))))
            assert assemble(fold) == earlier[-1][1]
            budget = {"budget": rng.randrange(500, 900), "trim_step": rng.choice([None, 300])}
            assert assemble(fold, **budget) == assemble(fold_of([], *changes), **budget)
        assert all(assemble(fold).digest == cold.digest for fold, cold in earlier)


@pytest.mark.slow
@pytest.mark.parametrize("budget", [None, 250])
def test_records_grow_about_linearly(budget):
    """Even with a count for every message, and a repair in every tenth turn."""
    assembler = Assembler("Help.", budget=budget, count_tokens=lambda m: 1 + len(str(m)) % 3)
    fold, texts, plans, stored = fold_of([]), {}, 0, {}
    for turn in range(1, 601):
        reply = calls("chat", "a")[0] if turn % 10 == 0 else assistant("a")
        fold = changed(fold, Add(reply), Add(user("q" * random.Random(turn).randrange(9))))
        assembly = Assembly(assembler, LIMITS)
        context = run(assembly.assemble(fold, object))
        texts |= assembly.texts
        plans += len(codec.dump(assembly.steps))
        stored[turn] = plans + sum(map(len, texts.values()))
    assert stored[600] < 3 * stored[300]  # Quadratic growth would be four times.
    assert stored[600] < 600 * 1_000
    assert replayed(assembly, fold) == context
