"""Changes as submitted: validated, encoded, and cut loose from the caller's objects."""

from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256
from typing import NamedTuple

from eventstore._model import codec
from eventstore._model.changes import HISTORY, Add, Adjust, Clear, Compact, Kind, Put, Remove, Unset
from eventstore._model.errors import InvalidInput
from eventstore._model.limits import Limits
from eventstore._model.names import check_integer, check_name, check_version


class Draft(NamedTuple):
    """One change. The database decides which event, if any, it becomes."""

    kind: Kind
    section: str | None = None
    name: str | None = None
    body: bytes | None = None
    through: int | None = None
    seen: int | None = None


def draft(change: object, limits: Limits) -> Draft:
    if isinstance(change, Add):
        section = _section(change.section, limits)
        name = None if change.id is None else check_name(change.id, "a fragment's id", limits)
        return Draft("add", section, name, _fragment(change.content, section, "content", limits))
    match change:
        case Put(name, value):
            name = check_name(name, "a value's name", limits)
            return Draft("put", None, name, codec.encode(value, limits, "value"))
        case Adjust():
            return _adjustment(change, limits)
        case Remove(fragment_id):
            return Draft("remove", None, check_name(fragment_id, "a fragment's id", limits))
        case Unset(name):
            return Draft("unset", None, check_name(name, "a value's name", limits))
        case Clear(section):
            return Draft("clear", _section(section, limits))
        case Compact():
            return _compaction(change, limits)
    hint = "; pass each as its own argument" if isinstance(change, list | tuple) else ""
    raise InvalidInput(
        f"expected a change such as Add(content), not a {type(change).__name__}{hint}"
    )


def _section(section: object, limits: Limits) -> str:
    return HISTORY if section is HISTORY else check_name(section, "a section's name", limits)


def _fragment(content: object, section: str, what: str, limits: Limits) -> bytes:
    body = codec.encode(content, limits, what)
    if section == HISTORY and body.startswith(b"["):
        raise InvalidInput(f"{what} is a list, but a history fragment is one message; add each")
    return body


def _adjustment(change: Adjust, limits: Limits) -> Draft:
    terms = {"by": check_integer(change.by, "by")}
    if change.minimum is not None:
        terms["minimum"] = check_integer(change.minimum, "minimum")
    if change.maximum is not None:
        terms["maximum"] = check_integer(change.maximum, "maximum")
    if len(terms) == 3 and terms["minimum"] > terms["maximum"]:
        raise InvalidInput(f"minimum {change.minimum} is above maximum {change.maximum}")
    name = check_name(change.name, "a counter's name", limits)
    return Draft("adjust", None, name, codec.dump(terms))


def _compaction(change: Compact, limits: Limits) -> Draft:
    section = _section(change.section, limits)
    through = check_version(change.through, "through")
    seen = None if change.seen is None else check_version(change.seen, "seen")
    summary = _fragment(change.summary, section, "summary", limits)
    return Draft("compact", section, None, summary, through, seen)


class CommitBudget:
    """The room that is left in one commit, so that too much is refused before all is encoded."""

    __slots__ = ("_bytes", "_changes", "_limits", "_metadata_bytes")

    def __init__(self, limits: Limits, metadata: bytes | None = None) -> None:
        self._limits = limits
        self._bytes = limits.commit_bytes
        self._changes = limits.commit_changes
        self._metadata_bytes = len(metadata) if metadata else 0  # Every event carries it.

    def take(self, changes: Iterable[object]) -> list[Draft]:
        """Draft all of `changes` and charge for them, or raise and charge nothing."""
        limits, bytes_left = self._limits, self._bytes
        drafts: list[Draft] = []
        for change in changes:
            if len(drafts) == self._changes:
                raise InvalidInput(
                    f"the commit has more than Limits.commit_changes, {limits.commit_changes:,}"
                )
            drafts.append(drafted := draft(change, limits))
            bytes_left -= len(drafted.body or b"") + self._metadata_bytes
            if bytes_left < 0:
                raise InvalidInput(
                    f"the commit is larger than Limits.commit_bytes, {limits.commit_bytes:,}"
                )
        self._bytes = bytes_left
        self._changes -= len(drafts)
        return drafts

    def charge(self, drafts: Sequence[Draft]) -> None:
        """Count drafts that another budget let in, whether or not there is room."""
        self._bytes -= sum(len(each.body or b"") for each in drafts)
        self._changes = max(0, self._changes - len(drafts))


def encode_metadata(metadata: object, limits: Limits) -> bytes | None:
    if metadata is None:
        return None
    text = codec.encode(metadata, limits, "metadata")
    if not text.startswith(b"{"):
        raise InvalidInput(f"metadata must be a dict, not {type(metadata).__name__}")
    return text


def fingerprint(writes: Mapping[str, Sequence[Draft]]) -> bytes:
    """A digest that tells a retry from other changes under one key. Its form is permanent."""
    digest = sha256()
    for stream in sorted(writes):
        for kind, section, name, body, through, seen in writes[stream]:
            # No field can hold a NUL, and no name is empty.
            fields = f"\0{stream}\0{kind}\0{section or ''}\0{name or ''}\0{through}\0{seen}\0"
            digest.update(fields.encode())
            digest.update(body or b"")
    return digest.digest()[:16]
