"""Finds a file's records. A run of bare messages is gathered into one."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from pydantic import ValidationError

from eventstore._model.limits import Limits
from eventstore._model.options import invalid_input
from eventstore._transfer.transcripts import claude_code
from eventstore._transfer.transcripts.conversations import Layout
from eventstore._transfer.transcripts.scanning import Malformed, Scanner, Value, unreadable


def records(scanner: Scanner, layout: Layout, limits: Limits) -> Iterator[Value]:
    """Each is an object, a list of messages, or flawed."""
    first_flawed: Value | None = None
    any_sound = False
    while opening := scanner.peek():
        if opening == "[":
            yield from _array(scanner, layout, limits)
            any_sound = True
            continue
        record = scanner.record()
        if not any_sound and layout.is_message(record.data):
            # One message a line. With any line broken, the conversation would have a hole.
            if first_flawed:
                raise unreadable(first_flawed.line, "the conversation's first message is broken")
            yield from _gathered(record.line, chain([record], _rest(scanner)), limits)
            return
        if record.data is not None:
            any_sound = True
        elif first_flawed is None:
            first_flawed = record
        yield record


def _rest(scanner: Scanner) -> Iterator[Value]:
    while scanner.peek():
        yield (record := scanner.record())
        if record.flaw:
            return


def _array(scanner: Scanner, layout: Layout, limits: Limits) -> Iterator[Value]:
    line, indented = scanner.line, scanner.opens_indented()
    elements = scanner.elements()
    holds_records = False
    try:
        if (first := next(elements, None)) is None:
            yield Value(line, 0, [])
        elif layout.is_message(first.data):
            yield from _gathered(line, chain([first], elements), limits)
        else:
            holds_records = True
            yield from chain([first], elements)
    except Malformed as error:
        # Inside an array nothing tells where the next record starts.
        if holds_records or indented:
            raise unreadable(scanner.line, error) from None
        if scanner.line == line:
            scanner.recover(error, indented=False)
        yield Value(line, 0, None, str(error))


def _gathered(line: int, values: Iterator[Value], limits: Limits) -> list[Value]:
    messages: list[Any] = []
    flawed, size = None, 0
    for value in values:
        messages.append(value.data)
        size += value.size
        if value.flaw and not flawed:
            flawed = Value(value.line, 0, None, value.flaw)
        if size > limits.commit_bytes or len(messages) > limits.commit_changes:
            raise unreadable(
                line,
                f"the conversation has more than {limits.commit_changes:,} messages "
                f"or {limits.commit_bytes:,} bytes",
            )
    if flawed or not claude_code.is_entry(messages[0]):
        return [flawed or Value(line, size, messages)]
    try:
        return [Value(line, size, session) for session in claude_code.convert(messages)]
    except ValidationError as error:
        return [Value(line, 0, None, f"entry {invalid_input(error)}")]
