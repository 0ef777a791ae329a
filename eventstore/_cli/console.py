"""Standard output and standard error. No stored text reaches either unescaped."""

import io
import json
import os
import sys
import time
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import is_dataclass
from typing import Any, NamedTuple, TextIO

import rich.console
from rich.progress import Progress
from rich.text import Text

PROGRESS_DELAY = 0.5  # Seconds. Quick work shows none.
# Controls, format characters (bidi overrides, invisible tags), surrogates, line separators,
# and code points so new that nothing is known of them. rich passes these on.
_UNSAFE = frozenset({"Cc", "Cf", "Cs", "Cn", "Zl", "Zp"})
_JOINERS = "\u200c\u200d"  # Persian and emoji need them, and they move nothing.


class Styled(NamedTuple):
    """Text with a style in rich's words, such as "bold". It is never read as markup."""

    text: str
    style: str = ""


class Channel(rich.console.Console):
    """One of the two standard streams."""

    def __init__(self, file: TextIO | None) -> None:
        file = file or io.TextIOWrapper(io.BytesIO(), "utf-8")  # None if the shell closed it.
        colours: Any = None if os.environ.get("NO_COLOR") else "auto"
        super().__init__(file=file, force_terminal=file.isatty(), color_system=colours)

    def visible(self, text: str) -> str:
        """`text` with an escape for all that a terminal would obey, hide or fail to encode."""
        if not text.isprintable():
            text = "".join(map(_escaped, text))
        return text.encode(self.encoding, "backslashreplace").decode(self.encoding)

    def wrapped(self, text: str, margin: int) -> list[str]:
        """Rows that fit a terminal. Elsewhere lines stay whole, for grep."""
        if not self.is_terminal:
            return [text]
        rows = Text(self.visible(text)).wrap(self, max(self.width - margin, 20))
        return [row.plain for row in rows]

    def write(self, *pieces: str | Styled, end: str = "\n") -> None:
        styled = [Styled(piece) if isinstance(piece, str) else piece for piece in pieces]
        safe = [(self.visible(text), style) for text, style in styled]
        if self.color_system:
            self.print(Text.assemble(*safe), end=end, soft_wrap=True)
        else:  # rich would flush each line of a long listing.
            self.file.write("".join(text for text, _ in safe) + end)


class Console:
    """Results go to standard output; notes, progress and errors to standard error."""

    def __init__(self) -> None:
        self.out, self.err = Channel(sys.stdout), Channel(sys.stderr)
        self._bar = Progress(console=self.err, transient=True, redirect_stdout=False)

    def line(self, *pieces: str | Styled) -> None:
        self._bar.live.stop()
        self.out.write(*pieces)

    def json(self, data: Any) -> None:
        """Print one line of printable ASCII, which any terminal and encoding can take."""
        self.line(json.dumps(data, separators=(",", ":"), default=_json_form))

    def note(self, *pieces: str | Styled) -> None:
        self._bar.live.stop()
        self.flush()
        self.err.write(*pieces)

    def error(self, message: str, hint: str | None = None) -> None:
        # The driver's messages have several lines. Joined, none can pass for one of ours.
        message = " ".join(line.strip() for line in message.strip().split("\n"))
        with suppress(OSError):
            self.flush()
        with suppress(OSError):
            self.err.write(Styled("eventstore: ", "red"), message)
            if hint:
                self.err.write(Styled(hint, "dim"))

    def flush(self) -> None:
        self.out.file.flush()

    def ask(self, question: str) -> str:
        self.err.write(question, end=" ")
        self.err.file.flush()
        if not (answer := sys.stdin.readline()).endswith("\n"):  # Ctrl-D.
            self.err.write()
        return answer.strip()

    @contextmanager
    def progress(self, title: str) -> Iterator[Callable[[int, int | None], None]]:
        """Yield a function of the work done and its total, which moves a bar on a terminal."""
        task, due = self._bar.add_task(title, total=None), time.monotonic() + PROGRESS_DELAY

        def show(done: int, total: int | None) -> None:
            self._bar.update(task, completed=done, total=total)
            if self.err.is_interactive and time.monotonic() >= due:
                self._bar.start()

        try:
            yield show
        finally:
            self._bar.live.stop()

    def waiting(self, title: str) -> AbstractContextManager[object]:
        """A spinner on a terminal, for work that cannot say how far it is."""
        return self.err.status(title) if self.err.is_interactive else nullcontext()


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def fields_of(record: Any) -> dict[str, Any]:
    """A dataclass's fields. Unlike `asdict`, this leaves their values as they are."""
    return {name: getattr(record, name) for name in record.__dataclass_fields__}


def _escaped(character: str) -> str:
    is_safe = character in _JOINERS or unicodedata.category(character) not in _UNSAFE
    return character if is_safe else character.encode("unicode_escape").decode()


def _json_form(value: Any) -> Any:
    return fields_of(value) if is_dataclass(value) else value.isoformat()
