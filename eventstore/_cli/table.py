"""Tables that print as their rows arrive."""

from collections.abc import Iterable, Sequence
from itertools import islice

from eventstore._cli.console import BOLD, Console, Styled
from eventstore._cli.text import clipped, width

Cell = str | int | Styled | None

_SAMPLE_ROWS = 200
_SAMPLE_CHARACTERS = 2**20
_GAP = "  "
_WIDEST = 60  # One long name must not push every row's last column off the screen.
_NARROWEST_LAST = 30


class Table:
    """Columns widen as needed. On a terminal `clip` cuts the last one at the screen's edge."""

    def __init__(self, console: Console, *headings: str, clip: bool = False) -> None:
        self._console = console
        self._headings = headings
        self._widths = [len(heading) for heading in headings]
        self._numeric = [False] * len(headings)
        self._clip = clip and console.out.is_terminal
        self._begun = False

    def print(self, rows: Iterable[Sequence[Cell]], empty: str | None = None) -> None:
        """Measure the first rows, and then print all. `empty` is the note if there are none."""
        rows, sample, size = iter(rows), [], 0
        for row in islice(rows, _SAMPLE_ROWS):
            sample.append(cells := self._measure(row))
            if (size := size + len(cells[-1].text)) > _SAMPLE_CHARACTERS:
                break
        if not sample and empty:
            self._console.note(empty)
        for cells in sample:
            self._print(cells)
        for row in rows:
            self.add(row)

    def add(self, row: Sequence[Cell]) -> None:
        self._print(self._measure(row))

    def _measure(self, row: Sequence[Cell]) -> list[Styled]:
        cells = []
        for column, cell in enumerate(row):
            if isinstance(cell, int):
                cell, self._numeric[column] = str(cell), True
            text, style = cell if isinstance(cell, Styled) else ("-" if cell is None else cell, "")
            if self._clip and column == len(row) - 1:
                text = text[: 4 * self._console.out.columns]
            text = self._console.out.visible(text)
            if len(text) <= _WIDEST:
                self._widths[column] = max(self._widths[column], width(text))
            cells.append(Styled(text, style))
        return cells

    def _print(self, cells: list[Styled]) -> None:
        if not self._begun:
            self._begun = True
            self._print([Styled(heading, BOLD) for heading in self._headings])
        pieces: list[Styled] = []
        for column, (text, style) in enumerate(cells):
            if self._numeric[column]:
                text = text.rjust(self._widths[column])
            if column < len(cells) - 1:
                text += " " * (self._widths[column] - width(text)) + _GAP
            elif self._clip:
                room = self._console.out.columns - sum(width(piece.text) for piece in pieces)
                text = clipped(text, max(room, _NARROWEST_LAST))
            pieces.append(Styled(text, style))
        self._console.line(*pieces)
