import asyncio
import contextvars
import itertools
import random
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from eventstore._assembly import Source
from eventstore._model.errors import AssemblyError, InvalidInput
from eventstore._runtime.effects import arun, run
from tests.assembly.folds import assemble, assembly_of, fold_of, replayed
from tests.assembly.histories import user

FOLD = fold_of([user("q")])
NAMES = list("abcdef")


async def aassemble(**options):
    return await arun(assembly_of(**options).assemble(FOLD, object))


def relay(order, failing=None, **options):
    """Sources of which each waits for the one before it in `order`, so all must run at once."""
    gates = {name: threading.Event() for name in order}
    gates[order[0]].set()

    def source(name, following):
        def fetch(turn):
            assert gates[name].wait(10)
            gates[following].set()
            if name == failing:
                raise OSError("down")
            return name

        return Source(name, fetch, **options)

    pairs = itertools.pairwise([*order, order[0]])
    return sorted(itertools.starmap(source, pairs), key=lambda source: source.name)


def async_relay(order):
    gates = {name: asyncio.Event() for name in order}
    gates[order[0]].set()

    def source(name, following):
        async def fetch(turn):
            await gates[name].wait()
            gates[following].set()
            return name

        return Source(name, fetch)

    pairs = itertools.pairwise([*order, order[0]])
    return sorted(itertools.starmap(source, pairs), key=lambda source: source.name)


def orders(count):
    return (random.Random(seed).sample(NAMES, len(NAMES)) for seed in range(count))


@pytest.fixture
def hang():
    released = threading.Event()
    yield lambda turn: released.wait(60)
    released.set()


@pytest.mark.slow
def test_the_order_of_finishing_does_not_matter():
    (context,) = {assemble(FOLD, sources=relay(order)) for order in orders(1_000)}
    assert [part.name for part in context.parts] == [*NAMES, "history"]


@pytest.mark.slow
async def test_the_order_of_finishing_does_not_matter_in_a_loop():
    (context,) = {await aassemble(sources=async_relay(order)) for order in orders(1_000)}
    assert context == await aassemble(sources=relay(NAMES[::-1]))


def test_a_failure_is_never_silent():
    for seed, order in enumerate(orders(100)):
        failing = NAMES[seed % len(NAMES)]
        with pytest.raises(AssemblyError, match="OSError: down") as caught:
            assemble(FOLD, sources=relay(order, failing))
        assert caught.value.part == failing
        assert isinstance(caught.value.__cause__, OSError)
        context = assemble(FOLD, sources=relay(order, failing, fallback="stand-in"))
        assert context.degraded == [failing]
        assert f'"{failing}">\nstand-in\n' in context.messages()[0]["content"]


def test_a_late_source(hang):
    with pytest.raises(AssemblyError, match=r"'rag' took more than 0\.01 s"):
        assemble(FOLD, sources=[Source("rag", hang, timeout=0.01)])
    context = assemble(FOLD, sources=[Source("rag", hang, timeout=0.01, fallback=None)])
    assert (context.degraded, context.parts[-1].degraded) == (["rag"], "timeout")


async def test_late_sources_in_a_loop(hang):
    cancelled = asyncio.Event()

    async def stuck(turn):
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    late = {"timeout": 0.05, "fallback": []}
    context = await aassemble(sources=[Source("a", stuck, **late), Source("b", hang, **late)])
    assert context.degraded == ["a", "b"]
    await asyncio.wait_for(cancelled.wait(), 10)


def test_a_late_result_is_dropped():
    release, threads = threading.Event(), []

    def slow(turn):
        threads.append(threading.current_thread())
        return release.wait(10) and "late"

    assembly = assembly_of(sources=[Source("rag", slow, timeout=0.05, fallback="stand-in")])
    first = run(assembly.assemble(FOLD, object))
    release.set()
    for thread in threads:
        thread.join()
    assert run(assembly.assemble(FOLD, object)) == first == replayed(assembly, FOLD)
    assert first.degraded == ["rag"]


def test_a_failure_does_not_wait_for_the_others_and_is_final(hang):
    runs = []
    sources = [Source("slow", hang, timeout=600), Source("bad", lambda turn: runs.append(1) or {1})]
    assembly = assembly_of(sources=sources)
    for _ in range(2):
        with pytest.raises(AssemblyError, match=r"'bad' failed.* its result is of type set"):
            run(assembly.assemble(FOLD, object))
    assert runs == [1]


@pytest.mark.slow
def test_a_hung_source_lets_the_interpreter_exit():
    script = """
import asyncio, time
from tests.assembly.folds import *
from eventstore._assembly import Source
from eventstore._runtime.effects import arun
sources = [Source("rag", lambda turn: time.sleep(600), timeout=0.01, fallback=[])]
print(assemble([], sources=sources).degraded)
print(asyncio.run(arun(assembly_of(sources=sources).assemble(fold_of([]), object))).degraded)
"""
    root = __file__.rpartition("tests")[0]
    done = subprocess.run([sys.executable, "-c", script], cwd=root, capture_output=True, timeout=60)
    assert (done.stdout.split(), done.stderr) == ([b"['rag']"] * 2, b"")


def test_sequential_sources_do_not_overlap():
    second_started = threading.Event()
    sources = [
        Source("a", lambda turn: f"overlapped: {second_started.wait(0.1)}"),
        Source("b", lambda turn: second_started.set()),
    ]
    context = assemble(FOLD, sources=sources, sequential=True)
    assert "overlapped: False" in context.messages()[0]["content"]
    assert second_started.is_set()


def test_two_threads_share_one_run():
    runs, both_here = itertools.count(1), threading.Barrier(2)

    def view():
        # Both threads get this far only if nothing stops the second from starting the sources.
        with pytest.raises(threading.BrokenBarrierError):
            both_here.wait(0.1)

    assembly = assembly_of(sources=[Source("n", lambda turn: next(runs))])
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(run, [assembly.assemble(FOLD, view) for _ in range(2)])
    assert first == second
    assert next(runs) == 2


async def test_cancelling_one_of_two_tasks_spares_their_source():
    runs, started, release = [], asyncio.Event(), asyncio.Event()

    async def fetch(turn):
        runs.append(1)
        started.set()
        return await release.wait()

    assembly = assembly_of(sources=[Source("rag", fetch)])
    first, second = (asyncio.create_task(arun(assembly.assemble(FOLD, object))) for _ in range(2))
    await started.wait()
    first.cancel()
    await asyncio.wait([first])
    release.set()
    assert "true" in (await second).messages()[0]["content"]
    assert runs == [1]


async def test_cancelling_the_only_task_cancels_its_sources():
    running = asyncio.Queue()

    async def fetch(turn):
        running.put_nowait(asyncio.current_task())
        await asyncio.Event().wait()

    task = asyncio.create_task(aassemble(sources=[Source("rag", fetch, timeout=600)]))
    source = await running.get()
    task.cancel()
    _, unfinished = await asyncio.wait([task, source], timeout=10)
    assert task.cancelled()
    assert not unfinished


async def search(turn):
    return "found"


async def test_a_lambda_may_return_a_coroutine():
    context = await aassemble(sources=[Source("rag", lambda turn: search(turn))])
    assert "found" in context.messages()[0]["content"]


async def test_a_plain_source_may_fail_in_a_loop():
    context = await aassemble(sources=[Source("rag", lambda turn: next(iter(())), fallback=[])])
    assert context.parts[-1].degraded == "StopIteration"


def test_an_async_source_needs_the_async_store():
    with pytest.raises(InvalidInput, match="use AsyncStore"):
        assemble(FOLD, sources=[Source("rag", search, fallback=[])])


def test_sources_see_the_callers_context_variables():
    request = contextvars.ContextVar("request")
    request.set("r-17")
    assert "r-17" in str(assemble(FOLD, sources=[Source("id", lambda _: request.get())]).messages())


async def test_the_users_counter_runs_off_the_loop():
    threads = set()
    await aassemble(count_tokens=lambda message: threads.add(threading.current_thread()) or 1)
    assert len(threads) == 1
    assert threading.current_thread() not in threads
