"""Tables that print as their rows arrive. rich's would hold every row first."""

from collections.abc import Iterable, Sequence
from itertools import chain, islice

from rich.cells import cell_len, set_cell_size

from eventstore._cli.console import Console, Styled

Cell = str | int | Styled | None

_WIDEST = 60  # One long name must not push every row's last column off the screen.
_NARROWEST_LAST = 30


class Table:
    """Columns widen as needed. On a terminal `clip` cuts the last one at the screen's edge."""

    def __init__(self, console: Console, *headings: str, clip: bool = False) -> None:
        self._console = console
        self._headings = [Styled(heading, "bold") for heading in headings]
        self._widths = [len(heading) for heading in headings]
        self._numeric = [False] * len(headings)
        self._clip = clip and console.out.is_terminal

    def print(self, rows: Iterable[Sequence[Cell]], empty: str = "", sample: int = 200) -> None:
        """Measure a `sample` of the rows, then print all. `empty` is the note if there are none."""
        measured, first = map(self._measure, rows), []
        for cells in islice(measured, sample):
            first.append(cells)
            if len(cells[-1].text) > 2**16:  # Many such rows would fill memory.
                break
        if first:
            for cells in chain([self._headings], first, measured):
                self._print(cells)
        elif empty:
            self._console.note(empty)

    def _measure(self, row: Sequence[Cell]) -> list[Styled]:
        cells = []
        for column, cell in enumerate(row):
            self._numeric[column] |= isinstance(cell, int)
            if not isinstance(cell, Styled):
                cell = Styled("-" if cell is None else str(cell))
            if len(text := self._console.out.visible(cell.text)) <= _WIDEST:
                self._widths[column] = max(self._widths[column], cell_len(text))
            cells.append(Styled(text, cell.style))
        return cells

    def _print(self, cells: list[Styled]) -> None:
        pieces: list[Styled] = []
        for (text, style), width, numeric in zip(cells, self._widths, self._numeric, strict=True):
            text = text.rjust(width * numeric)
            if len(pieces) < len(cells) - 1:
                text += " " * (width - cell_len(text)) + "  "
            elif self._clip:
                taken = sum(cell_len(piece.text) for piece in pieces)
                room = max(self._console.out.width - taken, _NARROWEST_LAST)
                if cell_len(text := text[: 4 * room]) > room:
                    text = set_cell_size(text, room - 3) + "..."
            pieces.append(Styled(text, style))
        self._console.line(*pieces)
