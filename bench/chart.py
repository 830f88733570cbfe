"""Draws docs/speed.svg from the last run of the networks on one thread: `python -m bench.chart`."""

import json

from bench.harness import ROOT

ROW, LEFT, WIDTH, TOP = 20, 130, 470, 30


def main() -> None:
    gains: dict[str, float] = json.loads((ROOT / "build/networks-1.json").read_text())
    scale = WIDTH / max(gains.values())
    bottom = TOP + ROW * len(gains)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{LEFT + WIDTH + 50}" height="{bottom + 10}" '
        'font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{LEFT}" y="18" font-weight="bold">Speed over the fastest peer: one thread, no tuning</text>',
    ]
    for row, (name, gain) in enumerate(gains.items()):
        y = TOP + ROW * row
        lines += [
            f'<text x="{LEFT - 6}" y="{y + 12}" text-anchor="end">{name}</text>',
            f'<rect x="{LEFT}" y="{y}" width="{gain * scale:.0f}" height="15" fill="#2a6fb0"/>',
            f'<text x="{LEFT + gain * scale + 4:.0f}" y="{y + 12}">{gain:.2f}</text>',
        ]
    lines += [f'<path d="M{LEFT + scale:.0f} {TOP - 4}V{bottom}" stroke="black" stroke-dasharray="3"/>', "</svg>\n"]
    (ROOT / "docs/speed.svg").write_text("\n".join(lines))


if __name__ == "__main__":
    main()
