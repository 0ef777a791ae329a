"""Every error that the library raises."""

from typing import Any


class EventStoreError(Exception):
    """The base of all errors of this library."""

    def __reduce__(self) -> tuple[Any, ...]:
        # The default calls __init__ with the message alone, which subclasses do not accept.
        return type(self).__new__, (type(self),), {"args": self.args, **self.__dict__}


class InvalidInput(EventStoreError, ValueError):
    """An argument cannot be used. Nothing was written."""


class Conflict(EventStoreError):
    """A stream changed after it was read. Nothing was written.

    `actor` and `turn_id` name the winner: the first writer after version `expected`, or under
    `check="used"` the first to change what was used.
    """

    def __init__(
        self,
        stream: str,
        expected: int,
        actual: int,
        actor: str | None = None,
        turn_id: str | None = None,
        reason: str | None = None,
    ) -> None:
        reason = reason or f"expected version {expected}, found {actual}"
        winner = f" (written by {actor!r})" if actor else ""
        super().__init__(f"conflict on stream {stream!r}: {reason}{winner}")
        self.stream = stream
        self.expected = expected
        self.actual = actual
        self.actor = actor
        self.turn_id = turn_id

    @property
    def reason(self) -> str:
        """What moved."""
        winner = f" (written by {self.actor!r})" if self.actor else ""
        return str(self).removeprefix(f"conflict on stream {self.stream!r}: ").removesuffix(winner)


class Interrupted(EventStoreError):
    """`store.interrupt` stopped the turn. What it had saved stays, and nothing more was written."""

    def __init__(self, stream: str) -> None:
        super().__init__(f"the turn on stream {stream!r} was interrupted")
        self.stream = stream


class BoundExceeded(EventStoreError):
    """An adjustment would take a counter past a bound. Nothing was written."""

    def __init__(
        self,
        stream: str,
        name: str,
        count: int,
        by: int,
        minimum: int | None = None,
        maximum: int | None = None,
    ) -> None:
        too_low = minimum is not None and count + by < minimum
        bound = f"below the minimum {minimum}" if too_low else f"above the maximum {maximum}"
        super().__init__(
            f"counter {name!r} of stream {stream!r} is {count}; {by:+} would leave it {bound}"
        )
        self.stream = stream
        self.name = name
        self.count = count
        self.by = by
        self.minimum = minimum
        self.maximum = maximum


class KeyReused(EventStoreError):
    """The idempotency key has committed other changes. Nothing was written."""

    def __init__(self, key: str) -> None:
        super().__init__(f"key {key!r} was already used for different changes")
        self.key = key


class AlreadyCommitted(EventStoreError):
    """An earlier turn, `turn_id`, has committed under this key."""

    def __init__(self, key: str, turn_id: str) -> None:
        super().__init__(f"key {key!r} was already committed by turn {turn_id}")
        self.key = key
        self.turn_id = turn_id


class AssemblyError(EventStoreError):
    """A complete context could not be built. `part` names the source or section at fault."""

    def __init__(self, message: str, part: str | None = None) -> None:
        super().__init__(message)
        self.part = part


class NotFound(EventStoreError, LookupError):
    """The stream, version, fragment, turn or step does not exist."""


class Erased(EventStoreError):
    """What was asked for has been destroyed by `erase` or `redact`."""


class WaitTimeout(EventStoreError, TimeoutError):
    """A lease, a lock or a condition did not come in time. Nothing was written."""


class SchemaMismatch(EventStoreError):
    """The database's schema is not the one that this version of the library uses."""


class Unavailable(EventStoreError):
    """The database could not be reached, or could not do the work. Nothing was written."""


class Hindrance(Unavailable):
    """The base of the private kinds of `Unavailable`, which only the library tells apart."""

    def make_public(self) -> None:
        """Become a plain `Unavailable`, with the same message, notes and traceback."""
        self.__class__ = Unavailable  # type: ignore[assignment]


class OutcomeUnknown(EventStoreError):
    """A commit was sent and never answered. Repeating it with `key=error.key` is safe.

    Or, if `call` names one, an `at_most_once` call began and has no result.
    """

    call: str | None = None

    def __init__(self, key: str, cause: str) -> None:
        super().__init__(f"the commit may have landed ({cause}); repeat it with key={key!r}")
        self.key = key
