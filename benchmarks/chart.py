"""Median times as an SVG bar chart: one panel for each kind of work, each on its own scale."""

from html import escape

from benchmarks.bench import Timing

_WIDTH, _LABELS, _BARS, _ROW = 750, 270, 390, 22
_COLOURS = {"Store": "#0b6e4f", "AsyncStore": "#4aa382"}


def chart(panels: dict[str, dict[str, Timing]]) -> str:
    shapes, y = [], 12
    for title, timings in panels.items():
        y += _ROW
        shapes.append(f'<text x="16" y="{y}" font-weight="600">{escape(title)}</text>')
        slowest = max(timing.median for timing in timings.values())
        for name, timing in sorted(timings.items(), key=lambda pair: pair[1].median):
            y += _ROW
            length = _BARS * timing.median / slowest
            colour = _COLOURS.get(name, "#d5d9dd" if name.startswith("bare") else "#8b949e")
            shapes += [
                f'<text x="{_LABELS - 8}" y="{y}" text-anchor="end">{escape(name)}</text>',
                f'<rect x="{_LABELS}" y="{y - 13}" width="{length:.1f}" height="17" '
                f'fill="{colour}"/>',
                f'<text x="{_LABELS + length + 6:.1f}" y="{y}">{timing.median * 1e3:.2f} ms</text>',
            ]
        y += _ROW // 2
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {y + 8}" '
            f'width="{_WIDTH}" font-family="system-ui, sans-serif" font-size="13" fill="#1f2328">',
            "<title>Median times; shorter is faster</title>",
            '<rect width="100%" height="100%" fill="#fff"/>',
            *shapes,
            "</svg>\n",
        ]
    )
