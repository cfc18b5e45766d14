"""Draws ratios as bars, in SVG."""

import math
from collections.abc import Mapping
from html import escape

from .harness import ROOT

PATH = ROOT / "docs/speed.svg"
TITLE = "Commands a second on one core, as a multiple of the better of Redis 8.8 and Valkey 9.1"
WIDTH, LABELS, MARGIN, ROW = 720, 180, 44, 22


def text(x: float, y: float, words: str, anchor: str) -> str:
    return f'<text x="{x:.0f}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'


def draw(ratios: Mapping[str, float]) -> None:
    top = math.ceil(max(ratios.values()))
    unit, bottom = (WIDTH - LABELS - MARGIN) / top, MARGIN + ROW * len(ratios)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 30}" '
        'font-family="sans-serif" font-size="13" fill="#222">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        text(WIDTH / 2, 24, TITLE, "middle"),
    ]
    for row, (name, ratio) in enumerate(sorted(ratios.items(), key=lambda item: -item[1])):
        y, length = MARGIN + ROW * row, ratio * unit
        parts += [
            text(LABELS - 8, y + 13, name, "end"),
            f'<rect x="{LABELS}" y="{y}" width="{length:.0f}" height="17" fill="#d6402b"/>',
            text(LABELS + max(length, unit) + 6, y + 13, f"{ratio:.1f}×", "start"),
        ]
    parts += [
        f'<path d="M{LABELS + unit:.0f} {MARGIN - 4}V{bottom + 2}" stroke="#222"/>',
        text(LABELS + unit, bottom + 18, "the better peer", "middle"),
        "</svg>\n",
    ]
    PATH.write_text("\n".join(parts), encoding="utf-8")
