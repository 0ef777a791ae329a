"""`eventstore demo`: real races and a real crash, in a fresh tenant, told from its log."""

import json
import uuid
from collections.abc import Iterator, Sequence
from hashlib import sha256
from pathlib import Path
from typing import IO

from eventstore import Prefix, Store
from eventstore._cli import demo_chat, demo_crash, demo_sale
from eventstore._cli.demo_chat import Chat, Exchange
from eventstore._cli.demo_crash import Crash
from eventstore._cli.demo_sale import Attempt, Sale
from eventstore._report import Scene, Score, write_report

_FAILED = "CHECK FAILED"


def run_demo(store: Store, out: IO[str], report: Path | None) -> bool:
    """Returns whether every check passed."""
    return play(fresh_tenant(store), out, report)


def fresh_tenant(store: Store) -> Store:
    return store.for_tenant(f"demo-{uuid.uuid4().hex[:8]}")


def play(store: Store, out: IO[str], report: Path | None, *, hint: bool = True) -> bool:
    """The demo in the store's own tenant. With `hint`, it ends by saying how to see more."""

    def say(lines: Iterator[str]) -> None:
        print(*lines, "", sep="\n", file=out, flush=True)

    sales = [demo_sale.race(store, control) for control in demo_sale.CONTROLS]
    say(_tell_sales(sales))
    chat = demo_chat.converse(store)
    say(_tell_chat(chat))
    say(_tell_replay(chat.exchanges[-1]))
    crash = demo_crash.crash_and_retry(store)
    say(_tell_crash(crash))

    passed = (
        all(sale.as_expected for sale in sales)
        and chat.in_sequence
        and crash.as_expected
        and all(exchange.replayed == exchange.sent for exchange in chat.exchanges)
    )
    verdict = "All checks passed." if passed else "A check failed."
    print(f"{verdict} The log is in the tenant {store.tenant}.", file=out, flush=True)
    if report is None and hint:
        print("See it in a browser: eventstore demo --ui, or demo --report demo.html", file=out)
    elif report is not None:
        scenes = [
            *map(_scene, sales),
            Scene(demo_chat.PREFIX, "One conversation, three queued turns"),
        ]
        streams = [Prefix(scene.prefix) for scene in scenes]
        title = f"Flash sale: {_premise(sales[0])}"
        write_report(store, streams, report, title=title, scenes=scenes)
        print(f"Step through it in a browser: {report}", file=out)
    return passed


def _premise(sale: Sale) -> str:
    return f"two agents each order {demo_sale.ORDER} of {sale.stocked} units"


def _tell_sales(sales: list[Sale]) -> Iterator[str]:
    yield f"1. A flash sale: {_premise(sales[0])}, at the same moment.\n"
    yield from _table(
        ["Control", *demo_sale.AGENTS, "Sold", ""],
        *(
            [sale.control.title, *map(_attempt, sale.attempts), f"{sale.sold:>4}", _result(sale)]
            for sale in sales
        ),
    )


def _attempt(attempt: Attempt) -> str:
    return f"saw {attempt.saw}, {attempt.outcome}"


def _result(sale: Sale) -> str:
    if not sale.as_expected:
        return _FAILED
    return f"{sale.oversold} OVERSOLD" if sale.oversold else "ok"


def _tell_chat(chat: Chat) -> Iterator[str]:
    yield f"2. One conversation: {len(chat.exchanges)} agents start a turn at the same moment.\n"
    yield from _table(
        ["Agent", "Question", "Read", "Wrote", ""],
        *(
            [
                str(exchange.record.actor),
                exchange.question,
                f"v{exchange.read}",
                ", ".join(f"v{version}" for version in exchange.wrote),
                "ok" if chat.in_sequence else _FAILED,
            ]
            for exchange in chat.exchanges
        ),
    )
    if chat.in_sequence:
        yield "\n   They queued, so each saw every answer before its own."


def _tell_replay(exchange: Exchange) -> Iterator[str]:
    def describe(request: bytes) -> list[str]:
        digest = sha256(request).hexdigest()[:12]
        return [f"{len(json.loads(request))} messages", f"{len(request)} bytes", f"sha256 {digest}"]

    same = exchange.replayed == exchange.sent
    yield "3. A replay of the last turn, after one of its sources has changed.\n"
    yield from _table(
        ["The model saw", *describe(exchange.sent), ""],
        ["The log replays", *describe(exchange.replayed), "identical" if same else _FAILED],
    )


def _tell_crash(crash: Crash) -> Iterator[str]:
    ended = "killed" if crash.was_killed else "died"
    ended += ", left unfinished" if crash.was_unfinished else ""
    retried = crash.outcome + (", with the first receipt" if crash.reused else "")
    yield "4. An agent's process is killed after it charged a card, and before its commit.\n"
    yield from _table(
        ["Attempt", "Charges", "End", ""],
        ["The first", f"{crash.first_charges:>7}", ended, ""],
        ["The retry", f"{crash.retry_charges:>7}", retried, "ok" if crash.as_expected else _FAILED],
    )


def _table(*rows: Sequence[str]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "   " + "  ".join(map(str.ljust, row, widths)).rstrip()


def _scene(sale: Sale) -> Scene:
    stopped = [attempt for attempt in sale.attempts if not attempt.bought]
    verdict = "; ".join(f"{attempt.agent} {_attempt(attempt)}" for attempt in stopped)
    if sale.oversold:
        verdict = f"{sale.oversold} units oversold"
    title = sale.control.title + ("" if sale.control.guarded else " (unguarded)")
    return Scene(sale.control.prefix, title, Score(sale.sold, sale.stocked, "sold", verdict))
