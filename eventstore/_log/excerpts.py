"""Reading a part of one stream by index: its last fragments, and values and fragments by name."""

from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Any, TypeAlias

from eventstore._log.reading import check_reached
from eventstore._log.scope import Scope
from eventstore._model import codec
from eventstore._model.changes import HISTORY
from eventstore._model.errors import InvalidInput
from eventstore._model.fold import Fold
from eventstore._model.names import assigned_id, check_name, check_version
from eventstore._model.records import Excerpt
from eventstore._model.state import Fragment
from eventstore._postgres import reads
from eventstore._postgres.reads import ExcerptRow, Run
from eventstore._runtime.effects import Op

# What was asked for, the version that wrote it, its section, name and origin, and its content.
_Found: TypeAlias = tuple[str, int, str, str | None, int, Any]


def check_names(scope: Scope, names: object, what: str) -> list[str]:
    """The validated names in an argument that lists them, each once."""
    check, each = scope.limits.check_name, f"a name in {what}"
    return list({check(name, each): None for name in _listed(names, what)})


def _listed(argument: object, what: str) -> Sequence[object]:
    if isinstance(argument, (list, tuple)):
        return argument
    if isinstance(argument, str | bytes) or not isinstance(argument, Iterable):
        raise InvalidInput(f"{what} must be a list, not {type(argument).__name__}")
    return list(argument)


def excerpt(
    scope: Scope,
    stream: str,
    *,
    values: Iterable[str] = (),
    fragments: Iterable[str | int] = (),
    tail: int = 0,
    section: str | Iterable[str] = HISTORY,
    after: int | None = None,
    before: int | None = None,
    originals: bool = False,
    at: int | None = None,
) -> Op[Excerpt]:
    stream = scope.stream_name(stream)
    names = check_names(scope, values, "values")
    wanted = _listed(fragments, "fragments")
    ids = check_names(scope, [key for key in wanted if not isinstance(key, int)], "fragments")
    added = list({check_version(key, "a version") for key in wanted if isinstance(key, int)})
    if not isinstance(originals, bool):
        raise InvalidInput(f"originals must be a bool, not {type(originals).__name__}")
    run = Run(
        check_names(scope, [section] if isinstance(section, str) else section, "section"),
        originals,
        -1 if after is None else check_version(after, "after"),
        None if before is None else check_version(before, "before"),
        True,
        check_version(tail, "the length of a tail"),
    )
    at = None if at is None else check_version(at, "at")

    # A fold does not tell an addition from a summary, so it answers only the other questions.
    fold = None if originals or added or at is not None else scope.cache.fold(scope.tenant, stream)
    cached = fold.head if fold and not fold.partial else None
    statement = reads.excerpt(
        scope.tenant, stream, at, cached=cached, values=names, ids=ids, added=added, run=run
    )
    first, *rows = yield from scope.db.execute(statement)
    if at is not None:
        check_reached(stream, at, first.stream_version)
    found = _parsed(rows)
    if fold and cached and first.head == cached:
        found = _find_in(fold, names, ids, run)

    head = None if first.head is None else first.head.hex()
    result = Excerpt(first.stream_version, head, {}, {}, [], {})
    for part, version, section, name, origin, content in found:
        name = name or assigned_id(stream, version)
        if part == "value":
            result.values[name] = content
            continue
        fragment = Fragment(name, origin, content)
        result.sections[name] = section
        if part == "run":
            result.tail.append(fragment)
        else:
            result.fragments[name if part == "id" else origin] = fragment
    result.tail.sort(key=attrgetter("version"))
    del result.tail[: -run.length]
    return result


def _parsed(rows: Iterable[ExcerptRow]) -> Iterator[_Found]:
    for row in rows:
        if row.bundle is None:
            yield row.part, row.version, row.section, row.name, row.origin, codec.decode(row.body)
        else:
            for version, content in enumerate(codec.decode_lines(row.bundle)[1], row.version):
                yield row.part, version, HISTORY, None, version, content


def _find_in(fold: Fold, names: list[str], ids: list[str], run: Run) -> Iterator[_Found]:
    """What `excerpt_v1` would send."""
    located = [("value", "", fold.values[name]) for name in names if name in fold.values]
    located += [("id", *live) for live in map(fold.locate, ids) if live]
    for name in run.sections:
        section = fold.section(name)
        stop = len(section) if run.before is None else section.rank(run.before)
        start = max(stop - run.length, section.rank(run.after + 1))
        located += [("run", name, item) for item in section.items(start, stop)]
    for part, name, item in located:
        yield part, item.written, name, item.name, item.origin, item.copy()


def tail(
    scope: Scope, stream: str, n: int, before: int | None, section: str, originals: bool
) -> Op[list[Fragment]]:
    section = check_name(section, "section", scope.limits)
    read = excerpt(scope, stream, tail=n, section=section, before=before, originals=originals)
    return (yield from read).tail


def get(scope: Scope, stream: str, name: str, default: Any) -> Op[Any]:
    name = check_name(name, "a value's name", scope.limits)
    return (yield from excerpt(scope, stream, values=[name])).values.get(name, default)
