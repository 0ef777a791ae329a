"""Times and durations as people type them."""

import re
from datetime import UTC, datetime, timedelta

from eventstore._model.errors import InvalidInput

_DURATION = re.compile(r"([0-9]{1,9})(s|min|h|d|w)")  # Not "m", which some would take for months.
_SECONDS = {"s": 1, "min": 60, "h": 3_600, "d": 86_400, "w": 604_800}
_LONGEST = timedelta(days=365_000)


def parse_duration(text: str) -> timedelta:
    if not (match := _DURATION.fullmatch(text)):
        raise InvalidInput(f"expected a duration such as 30min, 12h, 90d or 2w, not {text!r}")
    seconds = int(match[1]) * _SECONDS[match[2]]
    if seconds > _LONGEST.total_seconds():
        raise InvalidInput(f"{text} is more than a thousand years")
    return timedelta(seconds=seconds)


def parse_time(text: str, expected: str = "a time") -> datetime:
    """An ISO 8601 time, or a duration before now. Without an offset, a time is in UTC."""
    if _DURATION.fullmatch(text):
        return datetime.now(UTC) - parse_duration(text)
    try:
        time = datetime.fromisoformat(text)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise InvalidInput(
            f"expected {expected} such as 2026-03-01T09:30:00Z, "
            f"or how long ago, such as 30min, 1h or 7d, not {text!r}"
        ) from None
