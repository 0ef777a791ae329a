"""Play recorded conversations through concurrent turns, then replay every context elsewhere.

    python examples/transcripts.py FILE

FILE is JSON Lines: one {"id": ..., "messages": [...]} a line. Each assistant message is one turn.
A second process replays each turn's context, and compares its bytes with what the turn saw and
with the transcript. The database is EVENTSTORE_URL, or else the embedded one; every run writes to
a new tenant.
"""

import argparse
import asyncio
import json
import os
import sys
import uuid
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

from eventstore import Add, AsyncStore, EventStoreError, Store

AT_ONCE = 50


class Conversation(NamedTuple):
    stream: str
    messages: list[dict[str, Any]]


class Played(NamedTuple):
    turn_id: str
    stream: str
    length: int  # How many messages came before the assistant's.
    context: bytes


def as_bytes(messages: list[Any]) -> bytes:
    return json.dumps(messages).encode()


def load(path: Path) -> list[Conversation]:
    conversations = []
    with path.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            try:
                if text := line.decode("utf-8-sig").strip():
                    conversations.append(parse(text, number))
            except (ValueError, RecursionError) as error:
                sys.exit(f"{path}, line {number}: {error}")
    if not conversations:
        sys.exit(f"{path} holds no conversation")
    return conversations


def parse(text: str, number: int) -> Conversation:
    try:
        record = json.loads(text)
    except json.JSONDecodeError as error:
        raise ValueError(f"not JSON: {error.msg} at column {error.colno}") from None
    match record:
        case {"id": str(name) | int(name), "messages": list(messages)}:
            if not all(isinstance(message, dict) and "role" in message for message in messages):
                raise ValueError('every message must be an object with a "role"')
            return Conversation(f"line-{number}/{name}", messages)  # Ids may repeat.
    raise ValueError('expected {"id": ..., "messages": [...]}')


async def play(store: AsyncStore, conversation: Conversation) -> list[Played]:
    stream, messages = conversation
    played, stored = [], 0
    for index, message in enumerate(messages):
        if message["role"] == "assistant":
            async with store.turn(stream) as turn:
                turn.extend(messages[stored:index])
                context = await turn.assemble()
                turn.add(message)  # Here an agent would call its model.
            played.append(Played(turn.id, stream, index, as_bytes(context.messages())))
            stored = index + 1
    await store.append(stream, *map(Add, messages[stored:]))
    return played


async def play_all(url: str, tenant: str, conversations: list[Conversation]) -> list[Played]:
    played: list[Played] = []
    waiting = iter(conversations)

    async def agent() -> None:
        for conversation in waiting:
            played.extend(await play(store, conversation))

    async with AsyncStore(url, tenant=tenant) as store:
        await asyncio.gather(*(agent() for _ in range(AT_ONCE)))
    return played


def mismatches(
    url: str, tenant: str, conversations: list[Conversation], played: list[Played]
) -> list[str]:
    transcripts, problems = dict(conversations), []
    with Store(url, tenant=tenant) as store:
        for turn_id, stream, length, seen in played:
            context = store.replay(turn_id)
            replayed = as_bytes(context.messages())
            where = f"{stream!r}, before message {length + 1}"
            if replayed != seen:
                problems.append(f"{where}: the replay differs from what the turn saw")
            elif replayed != as_bytes(transcripts[stream][:length]):
                why = ", whose tool calls needed repair" if context.repaired else ""
                problems.append(f"{where}: the context differs from the transcript{why}")
        for stream, messages in conversations:
            if as_bytes(store.snapshot(stream)[stream].messages()) != as_bytes(messages):
                problems.append(f"{stream!r}: the stored history differs from the transcript")
    return problems


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", type=Path)
    conversations = load(parser.parse_args().file)
    tenant = f"transcripts-{uuid.uuid4().hex[:12]}"

    with Store() if os.environ.get("EVENTSTORE_URL") else Store.embedded() as store:
        store.migrate()
        played = asyncio.run(play_all(store.url, tenant, conversations))
        print(f"Played {len(conversations):,} conversations in {len(played):,} turns ({tenant}).")
        with ProcessPoolExecutor(1, get_context("spawn")) as elsewhere:
            replay = elsewhere.submit(mismatches, store.url, tenant, conversations, played)
            problems = replay.result()

    if problems:
        sys.exit("\n".join([*problems, f"Mismatches: {len(problems):,}"]))
    print(f"Another process replayed all {len(played):,} contexts byte for byte.")


if __name__ == "__main__":
    try:
        main()
    except (EventStoreError, OSError) as error:
        sys.exit(f"error: {error}")
