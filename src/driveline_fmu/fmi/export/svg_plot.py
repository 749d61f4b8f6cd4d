"""A static line plot as SVG, for pages that run no script."""

import math
from collections.abc import Iterable, Mapping
from html import escape

COLOURS = ("#1f6fb2", "#d9620f", "#1a8f6a", "#b0458f", "#b58a00", "#5b5fc7", "#3aa3c9", "#687482")
_WIDTH, _LEFT, _RIGHT, _TOP, _BOTTOM = 640, 72, 620, 36, 296


def svg_plot(
    title: str, x_label: str, y_label: str, curves: Mapping[str, tuple[Iterable[float], Iterable[float]]]
) -> str:
    """`curves` maps each label to its x and y values. A value that is not finite leaves a gap."""
    points = {label: list(zip(*curve, strict=True)) for label, curve in curves.items()}
    finite = [point for curve in points.values() for point in curve if all(map(math.isfinite, point))]
    x_ticks, y_ticks = _ticks([x for x, _ in finite]), _ticks([y for _, y in finite])

    def across(x: float) -> str:
        return f"{_LEFT + (_RIGHT - _LEFT) * (x - x_ticks[0]) / (x_ticks[-1] - x_ticks[0]):.1f}"

    def down(y: float) -> str:
        return f"{_BOTTOM - (_BOTTOM - _TOP) * (y - y_ticks[0]) / (y_ticks[-1] - y_ticks[0]):.1f}"

    grid = [f"M{across(x)} {_TOP}V{_BOTTOM}" for x in x_ticks] + [f"M{_LEFT} {down(y)}H{_RIGHT}" for y in y_ticks]
    parts = [
        f'<text x="{_LEFT}" y="22" font-size="14" font-weight="600">{escape(title)}</text>',
        f'<path d="{"".join(grid)}" stroke="#e1e5ea"/>',
        *(f'<text x="{across(x)}" y="{_BOTTOM + 16}" text-anchor="middle">{x:g}</text>' for x in x_ticks),
        *(f'<text x="{_LEFT - 6}" y="{down(y)}" dy="4" text-anchor="end">{y:g}</text>' for y in y_ticks),
        f'<text x="{(_LEFT + _RIGHT) // 2}" y="{_BOTTOM + 34}" text-anchor="middle">{escape(x_label)}</text>',
        f'<text transform="translate(16 {(_TOP + _BOTTOM) // 2}) rotate(-90)" text-anchor="middle">'
        f"{escape(y_label)}</text>",
    ]
    legend_x, legend_y = _LEFT, _BOTTOM + 56
    for index, (label, curve) in enumerate(points.items()):
        stroke = f'fill="none" stroke="{COLOURS[index % len(COLOURS)]}" stroke-width="1.8" stroke-linejoin="round"'
        path, pen = "", "M"
        for x, y in curve:
            if math.isfinite(x) and math.isfinite(y):
                path, pen = f"{path}{pen}{across(x)} {down(y)}", "L"
            else:
                pen = "M"
        room = 40 + 7 * len(label)
        if legend_x > _LEFT and legend_x + room > _WIDTH:
            legend_x, legend_y = _LEFT, legend_y + 18
        parts.append(f'<path d="{path}" {stroke}/><path d="M{legend_x} {legend_y - 4}h18" {stroke}/>')
        parts.append(f'<text x="{legend_x + 24}" y="{legend_y}">{escape(label)}</text>')
        legend_x += room
    size = f'width="{_WIDTH}" height="{legend_y + 12}"'
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {_WIDTH} {legend_y + 12}" role="img" '
        f'font-family="sans-serif" font-size="12" fill="#1c2530">'
        f'<title>{escape(title)}</title><rect {size} fill="#fff"/>'
    )
    return "\n".join([opening, *parts, "</svg>\n"])


def _ticks(values: list[float]) -> list[float]:
    """Round numbers that enclose `values`."""
    low, high = min(values, default=0.0), max(values, default=1.0)
    if math.isclose(low, high):
        margin = abs(low) / 10 or 1
        low, high = low - margin, high + margin
    power = 10.0 ** math.floor(math.log10((high - low) / 8))
    step = next(m * power for m in (1, 2, 5, 10, 20) if (high - low) / (m * power) <= 8)
    return [i * step for i in range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)]
