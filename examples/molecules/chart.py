"""Draws quantities against time as an SVG file, one panel above another."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 720, 260, 70, 20, 35, 45
COLOURS = ("#1b6ca8", "#c8553d", "#2a7f62")

Series = Mapping[str, Sequence[float]]


def draw(times: Sequence[float], panels: Mapping[str, Series]) -> str:
    parts = [
        f'<g transform="translate(0 {k * HEIGHT})">{_panel(title, times, series)}</g>'
        for k, (title, series) in enumerate(panels.items())
    ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{len(panels) * HEIGHT}"'
        ' font-family="sans-serif" font-size="12"><rect width="100%" height="100%" fill="white"/>\n'
        + "\n".join(parts)
        + "\n</svg>\n"
    )


def _ticks(low: float, high: float) -> list[float]:
    """Round numbers that cover a range."""
    rough = (high - low or 1) / 5
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * k for k in (1, 2, 5, 10) if power * k >= rough)
    first = math.floor(low / step)
    return [step * k for k in range(first, max(math.ceil(high / step), first + 1) + 1)]


def _panel(title: str, times: Sequence[float], series: Series) -> str:
    values = np.array(list(series.values()))
    xs, ys = _ticks(times[0], times[-1]), _ticks(values.min(), values.max())
    floor, end = HEIGHT - BOTTOM, WIDTH - RIGHT

    def place(x: float, y: float) -> tuple[float, float]:
        across, up = (x - xs[0]) / (xs[-1] - xs[0]), (y - ys[0]) / (ys[-1] - ys[0])
        return round(LEFT + across * (end - LEFT), 1), round(floor - up * (floor - TOP), 1)

    def text(x: float, y: float, words: str, anchor: str, colour: str = "black") -> str:
        return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{words}</text>'

    parts = [text(LEFT, 20, title, "start"), text(WIDTH / 2, HEIGHT - 10, "time, ps", "middle")]
    parts += [text(place(x, 0)[0], floor + 16, f"{x:g}", "middle") for x in xs]
    for tick in ys:
        y = place(0, tick)[1]
        parts.append(f'<path d="M{LEFT} {y}H{end}" stroke="#ddd"/>')
        parts.append(text(LEFT - 8, y + 4, f"{tick:g}", "end"))
    for k, ((name, line), colour) in enumerate(zip(series.items(), COLOURS, strict=False)):
        points = " ".join("{},{}".format(*place(*at)) for at in zip(times, line, strict=True))
        parts.append(f'<polyline points="{points}" fill="none" stroke="{colour}"/>')
        parts.append(text(end - 80 * k, 20, name, "end", colour))
    return "".join(parts)
