"""The values that options take."""

import re
from argparse import ArgumentTypeError
from datetime import datetime, timedelta

from eventstore._model.errors import InvalidInput
from eventstore._model.times import parse_duration, parse_time


def count(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", text):
        raise ArgumentTypeError(f"expected a whole number, 0 or more, not {text!r}")
    return int(text)


def encoding(text: str) -> str:
    try:
        "a".encode(text)
    except (LookupError, ValueError):
        raise ArgumentTypeError(f"expected an encoding, such as cp1252, not {text!r}") from None
    return text


def duration(text: str) -> timedelta:
    try:
        return parse_duration(text)
    except InvalidInput as error:
        raise ArgumentTypeError(str(error)) from None


def moment(text: str, expected: str = "a time") -> datetime:
    try:
        return parse_time(text, expected)
    except InvalidInput as error:
        raise ArgumentTypeError(str(error)) from None


def point(text: str) -> int | datetime:
    """A version, or a time."""
    return count(text) if text.isdigit() else moment(text, "a version, or a time")
