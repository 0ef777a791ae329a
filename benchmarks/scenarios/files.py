"""What a file costs on disk, and in the turns of a chat that has one."""

import random

from benchmarks.bench import Bench, check, interleave, messages, timed
from eventstore import Add, Assembler

_DISK = """
    SELECT sum(pg_total_relation_size(oid)) FROM pg_class
    WHERE relnamespace = 'files'::regnamespace AND relkind = 'r'
"""


def one_file(bench: Bench) -> None:
    """A PDF of random bytes, which nothing can compress, in ten chats and a fork of each."""
    data = b"%PDF-1.7\n" + random.Random(0).randbytes(bench.scaled(20_000_000))
    size = f"{len(data) / 1e6:.0f} MB"
    with bench.store("files") as store:
        empty = bench.sql(_DISK)[0][0]
        for number in range(10):
            file = store.files.put("chat/0", data)
            with store.turn(f"chat/{number}", check="used") as turn:
                turn.add({"role": "user", "content": [file.part]})
                turn.assemble()
            store.fork(f"chat/{number}", f"fork/{number}")
        disk = float(bench.sql(_DISK)[0][0] - empty)
        (document,) = store.replay(turn.id).anthropic()["messages"][0]["content"]
        check(len(document["source"]["data"]) > len(data), "the replay lacks the file")
        bench.report(
            f"Disk for a file of {size} in ten chats and ten forks",
            f"{disk / 1e6:.1f} MB",
            "the file",
            size,
            disk / len(data),
            at_most=1.6,
        )

        def turns(stream: str, assembler: Assembler, count: int) -> list[float]:
            def one() -> None:
                with store.turn(stream, assembler=assembler) as turn:
                    turn.assemble().anthropic()

            return timed(one, count)

        for stream in "chat/0", "plain":
            store.append(stream, *map(Add, messages(10)))
        small = Assembler(budget=1_500)
        timings = interleave(
            {
                "left out": lambda: turns("chat/0", small, 20),
                "plain": lambda: turns("plain", small, 20),
                "shown": lambda: turns("chat/0", Assembler(), 1),
            },
            rounds=8,
        )
    work = "A turn whose budget leaves that file out"
    bench.slowdown(work, timings["left out"], "a chat without one", timings["plain"], 1.5)
    bench.report("A turn that shows it, with the request for Anthropic", str(timings["shown"]))
