"""All output goes through here, so that no stored text reaches a terminal unescaped."""

import io
import json
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import is_dataclass
from typing import Any, NamedTuple, TextIO

from eventstore._cli.text import clipped, visible, wrapped

BOLD, DIM, RED, GREEN, YELLOW, CYAN = "1", "2", "31", "32", "33", "36"
PROGRESS_DELAY = 0.5  # Seconds. Quick work shows none.
_PROGRESS_INTERVAL = 0.1


class Styled(NamedTuple):
    text: str
    style: str = ""


class Channel:
    """Standard output or standard error."""

    def __init__(self, file: TextIO | None) -> None:
        self.file = file or io.TextIOWrapper(io.BytesIO(), "utf-8")  # None if the shell closed it.
        self.is_terminal = self.file.isatty()
        self.takes_escapes = self.is_terminal and os.environ.get("TERM") != "dumb"
        self._coloured = self.takes_escapes and not os.environ.get("NO_COLOR")

    @property
    def columns(self) -> int:
        with suppress(OSError, ValueError):
            return os.get_terminal_size(self.file.fileno()).columns or 80
        return 80

    def visible(self, text: str) -> str:
        return visible(text, self.file.encoding or "utf-8")

    def wrapped(self, text: str, margin: int) -> Iterable[str]:
        """Rows that fit a terminal. Elsewhere lines stay whole, for grep."""
        text = self.visible(text)
        return wrapped(text, max(self.columns - margin, 20)) if self.is_terminal else [text]

    def line(self, *pieces: str | Styled, end: str = "\n") -> None:
        self.file.write("".join(map(self._painted, pieces)) + end)

    def _painted(self, piece: str | Styled) -> str:
        text, style = (piece, "") if isinstance(piece, str) else piece
        text = self.visible(text)
        return f"\x1b[{style}m{text}\x1b[0m" if text and style and self._coloured else text


class Console:
    """Results go to standard output; notes, progress and errors to standard error."""

    def __init__(self) -> None:
        self.out = Channel(sys.stdout)
        self.err = Channel(sys.stderr)
        self._progress_shown = False

    def line(self, *pieces: str | Styled) -> None:
        self._clear_progress()
        self.out.line(*pieces)

    def json(self, data: Any) -> None:
        """One line of printable ASCII, which any terminal and encoding can take."""
        self.line(json.dumps(data, separators=(",", ":"), default=_json_form))

    def note(self, *pieces: str | Styled) -> None:
        self._clear_progress()
        self.flush()
        self.err.line(*pieces)

    def error(self, message: str, hint: str | None = None) -> None:
        # The driver's messages have several lines. Joined, none can pass for one of ours.
        message = " ".join(line.strip() for line in message.strip().split("\n"))
        with suppress(OSError):
            self.flush()
        with suppress(OSError):
            self.err.line(Styled("eventstore: ", RED), message)
            if hint:
                self.err.line(Styled(hint, DIM))

    def flush(self) -> None:
        self.out.file.flush()

    def ask(self, question: str) -> str:
        self.err.line(question, end=" ")
        self.err.file.flush()
        answer = ""
        try:
            answer = sys.stdin.readline()
        finally:
            if not answer.endswith("\n"):  # Ctrl-C or Ctrl-D.
                self.err.line()
        return answer.strip()

    @contextmanager
    def progress(self) -> Iterator[Callable[[str], None]]:
        """Yields a function that shows a status line on a terminal, until the work ends."""
        due = time.monotonic() + PROGRESS_DELAY

        def show(status: str) -> None:
            nonlocal due
            if self.err.takes_escapes and (now := time.monotonic()) >= due:
                due = now + _PROGRESS_INTERVAL
                self._progress_shown = True
                status = clipped(self.err.visible(status), self.err.columns - 1)
                self.err.file.write(f"\r{status}\x1b[K")
                self.err.file.flush()

        try:
            yield show
        finally:
            self._clear_progress()

    def _clear_progress(self) -> None:
        if self._progress_shown:
            self._progress_shown = False
            self.err.file.write("\r\x1b[K")
            self.err.file.flush()


def fields_of(record: Any) -> dict[str, Any]:
    """Unlike `asdict`, this leaves the fields' values as they are."""
    return {name: getattr(record, name) for name in record.__dataclass_fields__}


def _json_form(value: Any) -> Any:
    return fields_of(value) if is_dataclass(value) else value.isoformat()
