"""What the tests of workers and watchers share."""

import asyncio
import threading
from contextlib import asynccontextmanager, contextmanager, suppress

import psycopg

from tests.support.either import each


def user(text):
    return {"role": "user", "content": text}


def assistant(text, *tools):
    calls = [
        {"id": f"call-{name}", "type": "function", "function": {"name": name, "arguments": "{}"}}
        for name in tools
    ]
    return {"role": "assistant", "content": text} | ({"tool_calls": calls} if calls else {})


def applied(chunks):
    """The chunks that a client is left with."""
    kept = []
    for chunk in chunks:
        if chunk.kind == "restart":
            kept = [each for each in kept if each.position <= chunk.data]
        else:
            kept.append(chunk)
    return kept


def shown(chunks):
    return "".join(chunk.data for chunk in applied(chunks) if chunk.kind == "text")


def stored(snapshot, stream="chat"):
    replies = [m for m in snapshot[stream].messages() if m["role"] == "assistant"]
    return "".join(reply["content"] or "" for reply in replies)


def pairs(chunks):
    return [(chunk.kind, chunk.data) for chunk in chunks]


async def watched(store, key, after=0):
    return [chunk async for chunk in each(store.runs.watch(key, after))]


@asynccontextmanager
async def serving(store, handler, **options):
    task = asyncio.create_task(store.runs.serve(handler, **options))
    try:
        yield task
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


def serve_in_thread(store, handler, **options):
    """It ends when the store is closed."""
    thread = threading.Thread(target=store.runs.serve, args=(handler,), kwargs=options)
    thread.start()
    return thread


def skip_pauses(sql, store):
    """Let the runs that wait for their next attempt start now."""
    sql("UPDATE eventstore.runs SET retry_at = NULL WHERE tenant = %s", store.tenant)
    sql("UPDATE eventstore.queues SET look_at = now() WHERE tenant = %s", store.tenant)


@contextmanager
def holding(store, table, lock):
    """Another session locks the tenant's rows of a table, as a slow statement would."""
    with psycopg.connect(store.url) as connection:
        rows = f'SELECT FROM "{store.schema}".{table} WHERE tenant = %s FOR {lock}'
        connection.execute(rows, [store.tenant])
        yield connection.info.backend_pid
