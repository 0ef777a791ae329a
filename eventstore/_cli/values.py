"""The values that options take."""

import re
from argparse import ArgumentTypeError
from datetime import UTC, datetime, timedelta

_DURATION = re.compile(r"([0-9]{1,9})(s|min|h|d|w)")  # Not "m", which some would take for months.
_SECONDS = {"s": 1, "min": 60, "h": 3_600, "d": 86_400, "w": 604_800}
_LONGEST = timedelta(days=365_000)


def count(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", text):
        raise ArgumentTypeError(f"expected a whole number, 0 or more, not {text!r}")
    return int(text)


def duration(text: str) -> timedelta:
    if not (match := _DURATION.fullmatch(text)):
        raise ArgumentTypeError(f"expected a duration such as 30min, 12h, 90d or 2w, not {text!r}")
    seconds = int(match[1]) * _SECONDS[match[2]]
    if seconds > _LONGEST.total_seconds():
        raise ArgumentTypeError(f"{text} is more than a thousand years")
    return timedelta(seconds=seconds)


def moment(text: str, expected: str = "a time") -> datetime:
    """An ISO 8601 time, or a duration before now. Without an offset, a time is in UTC."""
    if _DURATION.fullmatch(text):
        return datetime.now(UTC) - duration(text)
    try:
        time = datetime.fromisoformat(text)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise ArgumentTypeError(
            f"expected {expected} such as 2026-03-01T09:30:00Z, "
            f"or how long ago, such as 30min, 1h or 7d, not {text!r}"
        ) from None


def point(text: str) -> int | datetime:
    """A version, or a time."""
    return count(text) if text.isdigit() else moment(text, "a version, or a time")
