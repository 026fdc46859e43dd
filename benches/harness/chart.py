"""The main table as an SVG. It has its own background, so it reads on any page, and follows the colour scheme."""

from html import escape

from .peers import LABELS
from .report import Results, number

WIDTH, LEFT, LONGEST, ROW = 760, 150, 500, 20
STYLE = """
svg { --page: #fff; --ink: #1f2328; --ours: #0969da; --other: #8c959f; font: 13px system-ui, sans-serif }
@media (prefers-color-scheme: dark) { svg { --page: #0d1117; --ink: #e6edf3; --ours: #4493f8; --other: #6e7681 } }
text { fill: var(--ink) } rect { fill: var(--other) } .page { fill: var(--page) } .ours { fill: var(--ours) }
"""
TITLE = "Server CPU time per call: shorter is better"


def text(x: float, y: float, content: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y}" {attributes}>{escape(content)}</text>'


def draw(results: Results) -> str:
    parts = [
        text(20, 30, TITLE, 'font-size="16" font-weight="600"'),
        text(20, 50, "Each scenario has its own scale. A bar with a gap is cut short."),
    ]
    y = 60
    for scenario, by_peer in results:
        y += ROW + 8
        parts.append(text(20, y, scenario.title, 'font-weight="600"'))
        costs = {peer: figures.cpu_microseconds for peer, figures in by_peer.items()}
        # FastMCP is so far out that a scale which held it would flatten the rest.
        scale = 0.8 * LONGEST / max(cost for peer, cost in costs.items() if peer != "fastmcp")
        for peer, cost in costs.items():
            y += ROW
            length = min(cost * scale, LONGEST)
            parts.append(text(LEFT - 10, y, LABELS[peer], 'text-anchor="end"'))
            parts.append(f'<rect class="{peer}" x="{LEFT}" y="{y - 12}" width="{length:.1f}" height="14" rx="2"/>')
            if cost * scale > LONGEST:
                parts.append(f'<rect class="page" x="{LEFT + LONGEST - 30}" y="{y - 13}" width="6" height="16"/>')
            parts.append(text(LEFT + length + 8, y, f"{number(cost)} µs"))
    size = f'width="{WIDTH}" height="{y + ROW}"'
    head = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {WIDTH} {y + ROW}" role="img">',
        f"<title>{TITLE}</title><style>{STYLE}</style>",
        f'<rect class="page" {size} rx="6"/>',
    ]
    return "\n".join([*head, *parts, "</svg>\n"])
