"""The body of a turn's record, which holds what its contexts were made of.

The body of a part is JSON, with each member left out when it is empty:

    steps     the plans of the contexts that were built since the last part
    estimate  the version of the estimate of their tokens; 1 if absent
    first     the index of the first of them
    unstored  events that those contexts saw, and that are not in the log under the same versions
    logged    [version, SHA-256] for each of those whose large body is left to the log
    replies   [step, texts] for each reply that was recorded
    notes     what later turns need: kept background, and what thinking is bound to
    touched   first, if the turn recorded requests: hashes of the names of the streams it touched
    result    what a keyed `run` returned
"""

from collections.abc import Callable, Iterable, Sequence
from hashlib import sha256
from typing import Any, NamedTuple

from eventstore._assembly import density
from eventstore._assembly.assembly import Assembly
from eventstore._assembly.plan import Plan
from eventstore._model import codec
from eventstore._model.fold import Entry

_LONGEST_COPY = 4_096  # Bytes.
# Marks the steps of a turn that has `logged` bodies, so that a release without them refuses it.
_REFERS = {"format": 2}


class Logged(bytes):
    """In place of an unstored event's body: the SHA-256 of one that the log has under its name."""

    __slots__ = ()


class Progress(NamedTuple):
    """How much of a turn its stored parts hold."""

    parts: int = 0
    steps: int = 0
    texts: int = 0
    version: int = 0  # Of the last unstored event.
    replies: int = 0
    notes: int = 0
    has_logged: bool = False


class Content(NamedTuple):
    """What one part of a turn's record stores."""

    body: bytes | None
    texts: dict[bytes, bytes]
    progress: Progress  # Once this part is stored.


def next_content(
    progress: Progress,
    assembly: Assembly,
    step_count: int,
    unstored: Sequence[Entry],
    result: bytes | None,
    lands: bool = False,
) -> Content:
    """What has been added to `assembly` since `progress`, up to `step_count` steps.

    `lands` says that the log has the `unstored` changes, at some version, once it has this part.
    """
    body: dict[str, Any] = {"touched": " ".join(assembly.touched)} if assembly.touched else {}
    version = progress.version
    if steps := assembly.steps[progress.steps : step_count]:
        body |= {"steps": steps, "estimate": density.VERSION}
        if progress.steps:
            body["first"] = progress.steps
        if unstored:
            newest = max(step["version"] for step in steps)
            if seen := [entry for entry in unstored if version < entry.version <= newest]:
                body |= _unstored(seen, lands)
                version = newest
        if progress.has_logged or "logged" in body:
            body["steps"] = [step | _REFERS for step in steps]
    if replies := assembly.replies[progress.replies :]:
        body["replies"] = replies
    if notes := assembly.notes[progress.notes :]:
        body["notes"] = notes
    added = list(assembly.texts.items())[progress.texts :] if body and assembly.texts else []
    texts = {digest: text for digest, text in added if digest not in assembly.stored}
    if result is not None:
        body["result"] = codec.decode(result)
    dump = codec.dump_simple if result is None else codec.dump
    after = Progress(
        progress.parts + 1,
        progress.steps + len(steps),
        progress.texts + len(added),
        version,
        progress.replies + len(replies),
        progress.notes + len(notes),
        progress.has_logged or "logged" in body,
    )
    return Content(dump(body) if body else None, texts, after)


def _unstored(entries: Sequence[Entry], lands: bool) -> dict[str, Any]:
    rows, logged = [], []
    for version, kind, section, name, origin, text in entries:
        if lands and name and text and len(text) > _LONGEST_COPY:
            logged.append((version, sha256(text).hexdigest()))
            text = None
        rows.append((version, kind, section, name, origin, text and text.decode()))
    return {"unstored": rows} | ({"logged": logged} if logged else {})


def recorded_steps(bodies: Iterable[dict[str, Any]]) -> tuple[dict[int, Plan], list[Entry]]:
    """A turn's plans by step, and its unstored events in order. See `with_bodies`."""
    # Parts overlap where a client did not learn that its save had landed.
    plans: dict[int, Plan] = {}
    unstored: dict[int, Entry] = {}
    replies: dict[int, list[str]] = {}
    for body in bodies:
        replies.update(body.get("replies", ()))
        estimate = {"estimate": body.get("estimate", 1)}
        steps = (_unmarked(plan) | estimate for plan in body.get("steps", ()))
        plans.update(enumerate(steps, body.get("first", 0)))
        for version, kind, section, name, origin, text in body.get("unstored", ()):
            unstored[version] = Entry(version, kind, section, name, origin, text and text.encode())
        for version, digest in body.get("logged", ()):
            unstored[version] = unstored[version]._replace(body=Logged.fromhex(digest))
    for step in replies.keys() & plans.keys():
        plans[step] = plans[step] | {"reply": replies[step]}
    return plans, [unstored[version] for version in sorted(unstored)]


def _unmarked(plan: Plan) -> Plan:
    return {name: value for name, value in plan.items() if (name, value) not in _REFERS.items()}


def with_bodies(entries: Iterable[Entry], find: Callable[[str, bytes], bytes]) -> list[Entry]:
    """Unstored events, with the body that `find` gives for each name and `Logged` digest."""
    return [
        entry._replace(body=find(entry.name or "", entry.body))
        if isinstance(entry.body, Logged)
        else entry
        for entry in entries
    ]


def seen_by(plan: Plan, unstored: Sequence[Entry]) -> tuple[int, list[Entry]]:
    """The version up to which the log has what a context saw, and the events that it saw after."""
    entries = [entry for entry in unstored if entry.version <= plan["version"]]
    return entries[0].version - 1 if entries else plan["version"], entries
