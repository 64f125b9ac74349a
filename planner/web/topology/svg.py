"""The drawing's building blocks: escaped elements, fitted text, and boxes that stack and tile."""

import math
from collections.abc import Callable, Iterable, Sequence
from html import escape
from typing import NamedTuple

from planner.engine.wording import printable

PAD, GAP = 10, 8
# Text cannot be measured on the server. These are the widths of one character, in font sizes.
_MONO_WIDTH, _SANS_WIDTH = 0.61, 0.57


class Piece(NamedTuple):
    """Markup drawn from its own top left corner."""

    height: float
    markup: str


class Panel(NamedTuple):
    """A titled box whose contents are drawn once its width is known."""

    style: str
    title: str
    aside: str
    contents: Callable[[float], Piece]
    hint: str = ""


def element(name: str, inner: str = "", **attributes: object) -> str:
    """`inner` is markup. Attributes that are None or empty are left out; `style_` is the class."""
    written = []
    for key, value in attributes.items():
        if value is not None and value != "":
            shown = f"{round(value, 1):g}" if isinstance(value, float) else safe(str(value))
            written.append(f' {"class" if key == "style_" else key.replace("_", "-")}="{shown}"')
    return f"<{name}{''.join(written)}>{inner}</{name}>" if inner else f"<{name}{''.join(written)}/>"


def safe(words: str) -> str:
    return escape(printable(words))


def rect(x: float, y: float, width: float, height: float, style: str = "", radius: float = 0, fill: str = "") -> str:
    return element(
        "rect", x=x or None, y=y or None, width=max(width, 0), height=height, rx=radius or None, style_=style, fill=fill
    )


def text_width(words: str, size: float, mono: bool = False) -> float:
    return len(words) * size * (_MONO_WIDTH if mono else _SANS_WIDTH)


def text(words: str, x: float, y: float, size: float, style: str = "", room: float = math.inf) -> str:
    """Text cut to the room it has. An identifier loses its middle, because its end tells it from its siblings."""
    mono = "id" in style.split()
    if text_width(words, size, mono) > room:
        keep = int(room / text_width("x", size, mono)) - 1
        if keep < 2:
            return ""
        tail = (keep + 1) // 2 if mono else 0
        words = words[: keep - tail].rstrip() + "…" + words[len(words) - tail :]
    return element("text", safe(words), x=x, y=y, font_size=size, style_=style) if words else ""


def tooltip(words: str) -> str:
    return element("title", safe(words)) if words else ""


def moved(markup: str, x: float, y: float) -> str:
    return element("g", markup, transform=f"translate({round(x, 1):g} {round(y, 1):g})") if x or y else markup


def stack(pieces: Iterable[Piece], gap: float = GAP) -> Piece:
    top, parts = 0.0, []
    for piece in pieces:
        if piece.height:
            parts.append(moved(piece.markup, 0, top))
            top += piece.height + gap
    return Piece(max(top - gap, 0), "".join(parts))


def columns_for(count: int, width: float, least: float, gap: float) -> int:
    """As many as fit, then as few as give the same number of rows, so that the last row is not a stub."""
    most = max(int((width + gap) // (least + gap)), 1)
    return math.ceil(count / math.ceil(count / most)) if count else 1


def tiles(
    draw: Sequence[Callable[[float], Piece]], width: float, least: float, most: float = math.inf, gap: float = GAP
) -> Piece:
    """Equal cells, each from `least` to `most` wide."""
    count = columns_for(len(draw), width, least, gap)
    cell = min((width - gap * (count - 1)) / count, most)
    rows = []
    for start in range(0, len(draw), count):
        row = [one(cell) for one in draw[start : start + count]]
        markup = "".join(moved(piece.markup, index * (cell + gap), 0) for index, piece in enumerate(row))
        rows.append(Piece(max(piece.height for piece in row), markup))
    return stack(rows, gap)


def panels(boxes: Sequence[Panel], width: float, least: float) -> Piece:
    """Boxes side by side where they fit. Those of one row are equally tall."""
    count = columns_for(len(boxes), width, least, GAP)
    cell = (width - GAP * (count - 1)) / count
    rows = []
    for start in range(0, len(boxes), count):
        row = [(box, box.contents(cell - 2 * PAD)) for box in boxes[start : start + count]]
        height = max(_head_height(box) + inner.height + PAD for box, inner in row)
        drawn = (moved(_panel(box, inner, cell, height), at * (cell + GAP), 0) for at, (box, inner) in enumerate(row))
        rows.append(Piece(height, "".join(drawn)))
    return stack(rows)


def _title_size(box: Panel) -> float:
    return 13 if box.style.startswith("zone") else 11


def _head_height(box: Panel) -> float:
    return _title_size(box) + 17


def _panel(box: Panel, inner: Piece, width: float, height: float) -> str:
    size = _title_size(box)
    room = width - 2 * PAD
    left = room - text_width(box.title, size) - 12
    return (
        element("g", tooltip(box.hint) + rect(0, 0, width, height, f"box {box.style}", 8))
        + text(box.title, PAD, size + 8, size, "heading" if size > 11 else "title", room)
        + text(box.aside, width - PAD, size + 8, 11, "quiet end", left)
        + moved(inner.markup, PAD, _head_height(box))
    )
