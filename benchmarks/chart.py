"""A bar chart of times, as SVG."""

from collections.abc import Mapping
from html import escape

from benchmarks.figures import megabytes, seconds
from benchmarks.processes import Cost

_WIDTH, _ROW, _LABELS, _LONGEST_BAR = 760, 26, 230, 370
_OURS, _OTHERS = "#0969da", "#afb8c1"


def bars(groups: Mapping[str, Mapping[str, Cost]]) -> str:
    """All groups share one scale. A bar whose label starts with "importer" stands out."""
    slowest = max(cost.seconds for group in groups.values() for cost in group.values())
    shapes, y = [], 0
    for title, group in groups.items():
        y += _ROW + 8
        shapes.append(f'<text x="16" y="{y}" font-weight="bold">{escape(title)}</text>')
        for label, cost in sorted(group.items(), key=lambda item: item[1].seconds):
            y += _ROW
            length = round(_LONGEST_BAR * cost.seconds / slowest, 1)
            colour = _OURS if label.startswith("importer") else _OTHERS
            shapes += [
                f'<text x="{_LABELS - 10}" y="{y}" text-anchor="end">{escape(label)}</text>',
                f'<rect x="{_LABELS}" y="{y - 14}" width="{length}" height="18" fill="{colour}"/>',
                f'<text x="{_LABELS + length + 8:.1f}" y="{y}">{seconds(cost)}, {megabytes(cost)}</text>',
            ]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {y + _ROW}" width="{_WIDTH}" role="img"'
            ' font-family="sans-serif" font-size="14" fill="#1f2328">',
            "<title>Time and peak memory; shorter is better</title>",
            '<rect width="100%" height="100%" fill="white"/>',
            *shapes,
            "</svg>\n",
        ]
    )
