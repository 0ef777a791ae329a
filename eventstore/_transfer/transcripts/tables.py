"""A table of messages, as a spreadsheet or a database saves it: CSV with a message on each row."""

import csv
import re
import reprlib
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from eventstore._model.errors import InvalidInput
from eventstore._transfer.decoding import UNDECODABLE, whole_lines
from eventstore._transfer.transcripts.scanning import Value

DELIMITERS = ",;\t|"

_LINES_ABOVE_THE_HEADER = 30
_JSON = re.compile(r'[\s\ufeff]*(\{|\[\s*([{\["\]]|$))')
# Columns by preference, in lower case and without what is between the words.
_ROLES = ("role", "messagerole", "speaker", "sender", "author", "from")
_TEXTS = (
    "content",
    "text",
    "message",
    "messagetext",
    "messagecontent",
    "body",
    "utterance",
    "value",
)
_ID = re.compile("(conversation|conv|session|thread|chat|dialog|dialogue|ticket)(id|no|number)?")
_SPEAKERS = {"customer": "user", "client": "user", "visitor": "user", "agent": "assistant"}


class Header(NamedTuple):
    """A table's row of column names. `padded` says that a space follows each delimiter."""

    line: int
    names: list[str]
    delimiter: str
    padded: bool


def find_header(text: Iterator[str]) -> tuple[Header | None, Iterator[str]]:
    """The header, if the text is a table with a role and a text; and the whole text again."""
    seen, line, header = [], 1, None
    for piece in islice(text, _LINES_ABOVE_THE_HEADER + 1):
        seen.append(piece)
        if _JSON.match(piece) or not piece.endswith("\n") or (header := _header_in(piece, line)):
            break
        line += 1
    return header, chain(seen, text)


def _header_in(piece: str, line: int) -> Header | None:
    for delimiter in DELIMITERS:
        cells = next(
            csv.reader([piece.lstrip("\ufeff")], delimiter=delimiter, skipinitialspace=True)
        )
        names = [cell.strip() for cell in cells]
        if _column(names, _ROLES) and _column(names, _TEXTS):
            return Header(line, names, delimiter, f"{delimiter} " in piece)
    return None


def id_columns(names: list[str]) -> list[str]:
    """Those that usually say which conversation a message is in."""
    return [name for name in names if _ID.fullmatch(_plain(name))]


def column_named(names: list[str], wanted: str) -> str | None:
    """The column that `wanted` names, in any letter case and spacing."""
    return wanted if wanted in names else _column(names, (_plain(wanted),))


def rows(text: Iterator[str], header: Header, limit: int) -> Iterator[Value]:
    """Each row as an object of the cells that are filled. One that cannot be read has a flaw."""
    names = [name or f"column {number}" for number, name in enumerate(header.names, 1)]
    ((commonest, count),) = Counter(names).most_common(1)
    if count > 1:
        raise InvalidInput(f"line {header.line}: two columns are named {reprlib.repr(commonest)}")
    role, said = str(_column(names, _ROLES)), str(_column(names, _TEXTS))
    lines = (f"{line}\n" for line in islice(whole_lines(text), header.line, None))
    reader = csv.reader(
        lines, delimiter=header.delimiter, skipinitialspace=header.padded, strict=True
    )
    line, limit_before = header.line + 1, csv.field_size_limit(limit)
    try:
        for cells in reader:
            row = {name: cell for name, cell in zip(names, cells, strict=False) if cell.strip()}
            is_header = [cell.strip(" \ufeff") for cell in cells] == header.names
            is_note = len(row) == 1 and names[0] in row and names[0] not in (role, said)
            if any(UNDECODABLE in cell for cell in cells):
                flaw = "bytes that cannot be decoded; save as CSV UTF-8, or give --encoding cp1252"
                yield Value(line, 0, None, flaw)
            elif any(cell.strip() for cell in cells[len(names) :]):
                flaw = f"more cells than columns; quote each text that has a {header.delimiter!r}"
                yield Value(line, 0, None, flaw)
            elif row and not (is_header or is_note):
                yield Value(line, sum(map(len, cells)), {said: ""} | row)
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        yield Value(line, 0, None, f"a quotation mark is unpaired, or a cell too long ({error})")
    finally:
        csv.field_size_limit(limit_before)


def as_message(row: dict[str, object]) -> dict[str, object]:
    """A row with its speaker as `role` and its text as `content`, unless it has another shape."""
    role, said = _column(list(row), _ROLES), _column(list(row), _TEXTS)
    if role is None or not isinstance(speaker := row[role], str):
        return row
    if (role, said) == ("from", "value"):  # ShareGPT's, which has roles of its own.
        return row
    speaker = speaker.strip().lower()
    message: dict[str, object] = {"role": _SPEAKERS.get(speaker, speaker)}
    if said is not None:
        message["content"] = row[said]
    return message | {key: cell for key, cell in row.items() if key not in (role, said)}


def is_row(data: object) -> bool:
    """Whether an object has a speaker and a text, under any of their usual names."""
    if not isinstance(data, dict):
        return False
    cells = (data.get(_column(list(data), names)) for names in (_ROLES, _TEXTS))
    return all(isinstance(cell, str) for cell in cells)


def _column(names: list[str], usual: tuple[str, ...]) -> str | None:
    spelt = {_plain(name): name for name in reversed(names)}
    return next((spelt[name] for name in usual if name in spelt), None)


def _plain(name: str) -> str:
    return re.sub(r"[\s_.-]", "", name).lower()
