"""Rows as a Markdown table, and those with a real alternative as a chart."""

import math
import re
from collections.abc import Sequence
from html import escape

from benchmarks.measure import Cost, Row

HEADING = (
    "| Work | cannpkg | Baseline | Baseline cost | Ratio | Target | Note |\n"
    "| --- | --- | --- | --- | --- | --- | --- |"
)
_DOCUMENTED_ROW_PATTERN = re.compile(
    r"Sample: .*/Ninja|Sample: nothing changed/own|Replay: (one kernel edited|cold .* 4 s)"
    r"|Cluster: the whole build|1,000 operators: nothing changed|(Pack|Install), 67 MB tree, gzip"
    r"|Pack, 67 MB tree, zstd|`source set_env|Wheel of vllm|Check a wheel of 74|smoke, 32 cases"
    r"|CPU kernel: ((add|sum|softmax), 1,024|(sum|rms_norm), 32,768|add, 16 |cumsum)"
)
"""Matches `<work>/<peer>` of the rows that the manual shows."""
_ALTERNATIVES = ("Ninja", "makeself", "wheel pack", "importing torch", "unzip")
_LINE, _LABELS, _DECADE = 22, 480, 80


def select_documented_rows(rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if _DOCUMENTED_ROW_PATTERN.match(f"{row.work}/{row.peer_name}")]


def format_table_line(row: Row) -> str:
    ratio = f"{row.ratio:.3g}" if row.ratio else ""
    target = f"{row.target:.3g}" if row.target else ""
    if row.ratio and row.target and row.ratio < row.target:
        target += " **missed**"
    cells = (
        row.work,
        _format_cost(row.cost),
        row.peer_name,
        _format_cost(row.peer),
        ratio,
        target,
        row.note,
    )
    return f"| {' | '.join(cells)} |"


def _format_cost(cost: Cost | None) -> str:
    if not cost:
        return ""
    milliseconds = f"{cost.seconds * 1000:.{2 if cost.seconds < 0.001 else 0}f} ms"
    time = milliseconds if cost.seconds < 1 else f"{cost.seconds:.2f} s"
    return f"{time}, {cost.megabytes:.0f} MB" if cost.megabytes else time


def render_chart(rows: Sequence[Row]) -> str:
    """A bar for each ratio, on a logarithmic axis: right of the line is ahead, left is behind."""
    bars = [
        (f"{row.work}, vs. {row.peer_name}".replace("`", ""), row.ratio)
        for row in rows
        if row.ratio
        and row.peer_name.startswith(_ALTERNATIVES)
        and (row.target or row.peer_name.startswith("Ninja"))
    ]
    axis, height = _LABELS + 2 * _DECADE, (len(bars) + 2) * _LINE
    shapes = [
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{axis}" y="16" text-anchor="middle">slower · faster (logarithmic)</text>',
        f'<path d="M{axis} {_LINE}V{height - 8}" stroke="#555"/>',
    ]
    for number, (label, ratio) in enumerate(bars):
        y, length = (number + 2) * _LINE, round(math.log10(ratio) * _DECADE)
        color = "#2b6cb0" if ratio >= 1 else "#c05621"
        shapes += [
            f'<text x="{_LABELS - 10}" y="{y}" text-anchor="end">{escape(label)}</text>',
            f'<path d="M{axis} {y - 4}h{length}" stroke="{color}" stroke-width="14"/>',
            f'<text x="{axis + max(length, 0) + 6}" y="{y}">{float(f"{ratio:.2g}"):g}&#215;</text>',
        ]
    size = f'width="{axis + 3 * _DECADE}" height="{height}"'
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    )
    return "\n".join([opening, *shapes, "</svg>\n"])
