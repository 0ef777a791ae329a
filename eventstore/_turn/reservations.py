"""What a `run` reserves after a conflict, and whose reservations it gives way to.

A retry takes leases on what it checks: alone on what it also writes, and beside other readers on
the rest. Under `check="used"` a lease is on one name of a stream, so others' names stay free.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple
from uuid import UUID
from zlib import crc32

from eventstore._model.drafts import Draft
from eventstore._model.names import with_prefixes
from eventstore._model.uses import ANY_FRAGMENT, Target, changed_by
from eventstore._postgres.commits import Claim
from eventstore._turn.read_set import ReadSet

_MOST_NAMES = 8  # Past this, one lease on the stream is cheaper.

Writes = Mapping[str, Sequence[Draft]]


class Attempt(NamedTuple):
    """A turn's place in a `run`.

    `work` names the calls of earlier attempts. `reserves` says of each lease whether it is shared.
    `defers` says which leases of other retries make this commit fail: none, those on whole streams,
    or all. `is_last` says that a conflict is not followed by another attempt. `generation` is
    that of the attempt before.
    """

    work: str | None = None
    reserves: Mapping[str, bool] = {}
    defers: Literal["never", "streams", "always"] = "never"
    is_last: bool = True
    generation: UUID | None = None


def lease_name(stream: str, target: Target) -> str:
    """A name can be erased, and a lease's row is not; so the lease has only a short hash of it."""
    return f"{stream}\x1f{crc32(ascii(tuple(target)).encode()) & 0xFFFF:04x}"


def is_whole(name: str) -> bool:
    return "\x1f" not in name


def _contested(read_set: ReadSet, claim: Claim, writes: Writes) -> set[Target]:
    """What the writes change of that which the turn has used of a stream."""
    used = set(read_set.targets(claim))
    changed = {target for draft in writes.get(claim.stream, ()) for target in changed_by(draft)}
    # An edit by id changes the section in which it finds its fragment.
    sections = {read_set.located(claim.stream, target).section for target in changed}
    return {
        target
        for target in changed | {Target("section", name) for name in sections if name}
        if target in used
        or (ANY_FRAGMENT if target.kind == "section" else Target(target.kind)) in used
    }


def defers_to(read_set: ReadSet, claims: Sequence[Claim], writes: Writes, to: str) -> list[str]:
    """The leases that would cover what is both checked and written."""
    names: set[str] = set()
    for claim in claims:
        if claim.checked and claim.changes:
            if read_set.used is None:
                names.update(with_prefixes(claim.stream))
            elif targets := _contested(read_set, claim, writes):
                names.update(with_prefixes(claim.stream))
                if to == "always":
                    names.update(lease_name(claim.stream, target) for target in targets)
    return list(names)


def to_reserve(read_set: ReadSet, writes: Writes, whole: str | None) -> Iterator[tuple[str, bool]]:
    """The leases for the next attempt, each with whether it is shared. `whole` gets just one."""
    created = []
    for claim in read_set.claims(writes):
        if not claim.checked:
            continue
        used = set(read_set.targets(claim))
        contested = _contested(read_set, claim, writes)
        if contested and not claim.version:
            created.append(claim.stream)
        if claim.stream == whole or len(used) > _MOST_NAMES or any(t.name is None for t in used):
            yield claim.stream, not contested
        else:
            yield from ((lease_name(claim.stream, each), each not in contested) for each in used)
    for prefix in read_set.checked_prefixes:
        yield prefix, not any(name.startswith(prefix) for name in created)
