"""Draws timings as an SVG bar chart: each op's bandwidth, as a share of the copy's."""

from collections.abc import Sequence
from html import escape

from .timing import Timing

_ROW, _TOP, _BARS, _NOTES = 24, 48, 420, 170  # pixels
_CHARACTER = 8  # a generous width


def bar_chart(timings: Sequence[Timing]) -> str:
    labels = [f"{t.op} {t.dtype} {t.device}" for t in timings]
    left = _CHARACTER * max(map(len, labels)) + 16
    width, height = left + _BARS + _NOTES, _TOP + _ROW * len(timings) + 12
    unit = _BARS / max(1.0, *(timing.share for timing in timings))
    shapes = [
        f'<rect width="{width}" height="{height}" fill="white"/>',
        '<text x="8" y="20" font-weight="bold">Bandwidth, as a share of the device\'s copy</text>',
    ]
    for row, (label, timing) in enumerate(zip(labels, timings, strict=True)):
        top, length = _TOP + _ROW * row, timing.share * unit
        note = f"{timing.share:.0%}, {timing.bytes_per_second / 1e9:.1f} GB/s"
        shapes += [
            f'<text x="{left - 8}" y="{top + 14}" text-anchor="end">{escape(label)}</text>',
            f'<rect x="{left}" y="{top}" width="{length:.1f}" height="18" fill="#3572b0"/>',
            f'<text x="{left + _BARS + 8}" y="{top + 14}">{note}</text>',
        ]
    copy = f"{left + unit:.1f}"
    shapes += [
        f'<path d="M{copy} {_TOP - 4}V{height - 12}" stroke="black" stroke-dasharray="4"/>',
        f'<text x="{copy}" y="{_TOP - 8}" text-anchor="middle">copy</text>',
    ]
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        'font-family="sans-serif" font-size="13">'
    )
    return "\n".join([opening, *shapes, "</svg>", ""])
