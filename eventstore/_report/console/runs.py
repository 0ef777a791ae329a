"""The list of runs, and one run with its attempts and what it has streamed."""

from dataclasses import replace
from itertools import groupby
from typing import Any

from eventstore._log.scope import Scope
from eventstore._model import codec
from eventstore._report.console.parameters import PAGE_ROWS, Parameters, cursor
from eventstore._report.console.turns import attempts_at
from eventstore._report.turns import read_turns
from eventstore._runs import lookup
from eventstore._runs.records import Run, RunStatus
from eventstore._runs.watching import Chunk, read_chunks
from eventstore._runtime.effects import Op

_COUNTED: tuple[RunStatus, ...] = ("running", "queued", "stalled", "failed")
_MOST_COUNTED = 99


def runs(scope: Scope, asked: Parameters) -> Op[dict[str, Any]]:
    after = None
    if last := asked.after():  # Only the time and the key say where a page ends.
        key = scope.limits.check_name(last[1], "after")
        after = Run(key, "", scope.tenant, None, None, "done", 0, None, None, last[0], None, None)
    status: Any = (text := asked.text("status")) and text.split(",")
    found = yield from lookup.find(
        scope, **_filters(asked), status=status, limit=PAGE_ROWS + 1, after=after
    )
    page = found[:PAGE_ROWS]
    return {
        "rows": page,
        "after": cursor(page[-1].submitted_at, page[-1].key) if found[PAGE_ROWS:] else None,
    }


def counts(scope: Scope, asked: Parameters) -> Op[dict[str, Any]]:
    """How many runs have each status that may call for attention, up to just over `most`."""
    counted = {}
    for status in _COUNTED:
        found = lookup.find(scope, **_filters(asked), status=status, limit=_MOST_COUNTED + 1)
        counted[status] = len((yield from found))
    return {"counts": counted, "most": _MOST_COUNTED}


def _filters(asked: Parameters) -> dict[str, Any]:
    return {
        "prefix": asked.text("prefix"),
        "actor": asked.text("actor"),
        "since": asked.time("since"),
        "with_content": False,  # An input may have 16 MiB, and a list refreshes itself.
    }


def run(scope: Scope, asked: Parameters) -> Op[dict[str, Any]]:
    found = yield from lookup.get(scope, asked.required("key"))
    # A handler may open its turns on another stream than the one that its run was submitted to.
    latest = yield from read_turns(scope.db, scope.tenant, [found.turn_id] if found.turn_id else [])
    stream = latest[0].stream if latest else found.stream
    return {
        "run": replace(found, input=None, result=None),
        "input": None if found.input is None else codec.dump(found.input),
        "result": None if found.result is None else codec.dump(found.result),
        "attempts": (yield from attempts_at(scope, stream, found.key)),
    }


def live_reply(scope: Scope, asked: Parameters) -> Op[dict[str, Any]]:
    """All of a run's chunks that count, read anew each time so that none outlives an erasure."""
    key = scope.limits.check_name(asked.required("key"), "key")
    kept: list[Chunk] = []
    after, is_open = 0, True
    while is_open and (chunks := (yield from read_chunks(scope, key, after))):
        for chunk in chunks:
            if chunk.kind == "restart":
                kept = [each for each in kept if each.position <= chunk.data]
            elif chunk.kind != "end":
                kept.append(chunk)
        after, is_open = chunks[-1].position, chunks[-1].kind != "end"
    return {"chunks": _joined(kept), "open": is_open}


def _joined(chunks: list[Chunk]) -> list[dict[str, Any]]:
    joined: list[dict[str, Any]] = []
    for kind, group in groupby(chunks, lambda chunk: chunk.kind):
        if kind in ("text", "reasoning"):
            joined.append({"kind": kind, "text": "".join(chunk.data for chunk in group)})
        else:
            joined += ({"kind": kind, "text": codec.dump(chunk.data)} for chunk in group)
    return joined
