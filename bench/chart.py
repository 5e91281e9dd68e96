"""Draws the ratios in the last column of a page's first table as bars on a logarithmic scale.

Usage: python3 bench/chart.py docs/accuracy.md "TITLE" > docs/accuracy.svg
"""

import itertools
import math
import sys
from html import escape
from pathlib import Path

WIDTH, LABELS_END, BARS_START, BARS_END = 760, 330, 380, 700
TOP, ROW_HEIGHT, BAR_HEIGHT = 50, 22, 14
AHEAD, BEHIND = "#2563a8", "#c2571a"


def ratios_in(page: str) -> dict[str, float]:
    lines = itertools.dropwhile(lambda line: not line.startswith("|"), page.splitlines())
    rows = [line.strip("|").split("|") for line in itertools.takewhile(bool, lines)]
    return {row[0].strip().replace("`", ""): float(row[-1].strip(" ×")) for row in rows[2:]}


def draw(title: str, ratios: dict[str, float]) -> str:
    low, high = math.log(min(1, *ratios.values())), math.log(max(1, *ratios.values()))

    def place(ratio: float) -> float:
        return BARS_START + (BARS_END - BARS_START) * (math.log(ratio) - low) / (high - low)

    height = TOP + ROW_HEIGHT * len(ratios) + 10
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{WIDTH / 2}" y="24" text-anchor="middle" font-weight="bold">{escape(title)}</text>',
    ]
    for row, (label, ratio) in enumerate(ratios.items()):
        top = TOP + row * ROW_HEIGHT
        baseline = top + BAR_HEIGHT - 2
        left, right = sorted((place(1), place(ratio)))
        colour = AHEAD if ratio >= 1 else BEHIND
        parts += [
            f'<text x="{LABELS_END}" y="{baseline}" text-anchor="end">{escape(label)}</text>',
            f'<rect x="{left:.1f}" y="{top}" width="{right - left:.1f}" height="{BAR_HEIGHT}" fill="{colour}"/>',
            f'<text x="{right + 6:.1f}" y="{baseline}">{ratio:g}×</text>',
        ]
    parts.append(f'<path d="M{place(1):.1f} {TOP - 8}V{height - 10}" stroke="black"/></svg>')
    return "\n".join(parts)


if __name__ == "__main__":
    print(draw(sys.argv[2], ratios_in(Path(sys.argv[1]).read_text())))
