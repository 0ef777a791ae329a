"""The body of a turn's record, which holds what its contexts were made of.

The body of a part is JSON, with each member left out when it is empty:

    steps     the plans of the contexts that were built since the last part
    first     the index of the first of them
    unstored  events that those contexts saw, and that are not in the log under the same versions
    result    what a keyed `run` returned
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from eventstore._assembly.assembly import Assembly
from eventstore._assembly.plan import Plan
from eventstore._model import codec
from eventstore._model.fold import Entry


class Progress(NamedTuple):
    """How much of a turn its stored parts hold."""

    parts: int = 0
    steps: int = 0
    texts: int = 0
    version: int = 0  # Of the last unstored event.


class Content(NamedTuple):
    body: bytes | None
    texts: dict[bytes, bytes]
    progress: Progress  # Once this part is stored.


def next_content(
    progress: Progress,
    assembly: Assembly,
    step_count: int,
    unstored: Sequence[Entry],
    result: bytes | None,
) -> Content:
    body: dict[str, Any] = {}
    texts = {}
    version = progress.version
    if steps := assembly.steps[progress.steps : step_count]:
        body["steps"] = steps
        if progress.steps:
            body["first"] = progress.steps
        if assembly.texts:
            texts = dict(list(assembly.texts.items())[progress.texts :])
        if unstored:
            newest = max(step["version"] for step in steps)
            if seen := [entry for entry in unstored if version < entry[0] <= newest]:
                body["unstored"] = [(*rest, text and text.decode()) for *rest, text in seen]
                version = newest
    if result is not None:
        body["result"] = codec.decode(result)
    dump = codec.dump_simple if result is None else codec.dump
    after = Progress(
        progress.parts + 1, progress.steps + len(steps), progress.texts + len(texts), version
    )
    return Content(dump(body) if body else None, texts, after)


def recorded_steps(bodies: Iterable[dict[str, Any]]) -> tuple[dict[int, Plan], list[Entry]]:
    """A turn's plans by step, and its unstored events in order."""
    # Parts overlap where a client did not learn that its save had landed.
    plans: dict[int, Plan] = {}
    unstored: dict[int, Entry] = {}
    for body in bodies:
        plans.update(enumerate(body.get("steps", ()), body.get("first", 0)))
        for version, kind, section, name, origin, text in body.get("unstored", ()):
            unstored[version] = version, kind, section, name, origin, text and text.encode()
    return plans, [unstored[version] for version in sorted(unstored)]


def seen_by(plan: Plan, unstored: Sequence[Entry]) -> tuple[int, list[Entry]]:
    """The version up to which the log has what a context saw, and the events that it saw after."""
    entries = [entry for entry in unstored if entry[0] <= plan["version"]]
    return entries[0][0] - 1 if entries else plan["version"], entries
