"""Finds a file's records. Bare messages are gathered into one, or into one for each id."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from pydantic import ValidationError

from eventstore._model.errors import InvalidInput
from eventstore._model.limits import Limits
from eventstore._model.options import invalid_input
from eventstore._transfer.transcripts import claude_code, tables
from eventstore._transfer.transcripts.conversations import Layout
from eventstore._transfer.transcripts.grouping import grouped, too_long
from eventstore._transfer.transcripts.scanning import Malformed, Scanner, Value, unreadable


def read(text: Iterator[str], layout: Layout, limits: Limits) -> Iterator[Value]:
    """The records of a table, or of JSON."""
    header, text = tables.find_header(text)
    if header is None:
        return records(Scanner(text, limits.commit_bytes), layout, limits)
    if layout.id_field is not None:
        if (id_field := tables.column_named(header.names, layout.id_field)) is None:
            raise InvalidInput(f"the table has no {layout.id_field!r}, only {header.names!r:.200}")
    elif len(usual := tables.id_columns(header.names)) > 1:
        raise InvalidInput(f"the table has {usual!r}; name one of them with --id-field")
    else:
        id_field = usual[0] if usual else None
    return grouped(tables.rows(text, header, limits.commit_bytes), id_field, limits)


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
                raise unreadable(first_flawed.line, first_flawed.flaw)
            yield from _gathered(record.line, chain([record], _rest(scanner)), layout, limits)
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
            yield from _gathered(line, chain([first], elements), layout, limits)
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


def _gathered(
    line: int, values: Iterator[Value], layout: Layout, limits: Limits
) -> Iterable[Value]:
    values = chain([first := next(values)], values)
    if layout.id_field and not claude_code.is_entry(first.data):
        return grouped(values, layout.id_field, limits)
    messages: list[Any] = []
    flawed, size = None, 0
    for value in values:
        messages.append(value.data)
        size += value.size
        if value.flaw and not flawed:
            flawed = Value(value.line, 0, None, value.flaw)
        if size > limits.commit_bytes or len(messages) > limits.commit_changes:
            raise unreadable(line, f"{too_long(limits)}; to group its messages, give --id-field")
    if flawed or not claude_code.is_entry(messages[0]):
        return [flawed or Value(line, size, messages)]
    try:
        return [Value(line, size, session) for session in claude_code.convert(messages)]
    except ValidationError as error:
        return [Value(line, 0, None, f"entry {invalid_input(error)}")]
