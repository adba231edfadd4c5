"""The matplotlib painter's text: shown as typed, in a font that has it, and where it fits."""

import math
import textwrap
from collections.abc import Iterator
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager
from matplotlib.font_manager import FontProperties
from matplotlib.transforms import Bbox

from comoment.present.drawing import Drawing
from comoment.present.wording import shortened

POINT = 0.75  # Points in a CSS pixel.

_SIDES = {"center": (0, 0), "left": (-1, 0), "right": (1, 0), "above": (0, 1), "below": (0, -1)}
_CORNERS = [(1, 1), (-1, 1), (1, -1), (-1, -1)]
_LONGEST_NAME = 30
_LETTER = 0.6  # A typical width, relative to the size.
_SMALLEST = 0.7
# A box, because a stroked halo would turn the text into outlines in a PDF or an SVG.
_HALO = {"boxstyle": "round,pad=0.1", "facecolor": "white", "linewidth": 0, "alpha": 0.65}


class Lettering:
    def __init__(self, ax: Any, drawing: Drawing) -> None:
        self._ax, self._drawing = ax, drawing
        letters = set("".join(_strings(drawing)))
        self.font: Drawing = {"parse_math": False, "usetex": False, "family": _families(letters)}
        self._size = FontProperties(size="small").get_size_in_points()
        self._taken: list[Bbox] = []

    def write(self, *, caption: bool) -> None:
        """Add all the text whose place depends on how large the Axes turns out."""
        ax, drawing = self._ax, self._drawing
        if caption and drawing["caption"]:
            lines = textwrap.fill(drawing["caption"], 105)
            look = {"x": 0.01, "ha": "left", "size": "x-small", "color": "#566170"}
            ax.figure.supxlabel(lines, **look, **self.font)
        self._name_categories()
        worded = [mark for mark in drawing["marks"] if any(mark.get("text", ()))]
        if worded:
            ax.get_figure(root=True).draw_without_rendering()
        for mark in sorted(worded, key=lambda mark: mark["kind"] == "rule"):
            {"text": self._texts, "rule": self._rule, "image": self._cells}[mark["kind"]](mark)

    def _name_categories(self) -> None:
        ax = self._ax
        sides = ax.get_window_extent().size * 72 / ax.figure.dpi * 0.85
        for name, side in zip("xy", sides, strict=True):
            scale = self._drawing[name]
            if scale["hidden"] or not scale["categories"]:
                continue
            names = [shortened(category, _LONGEST_NAME) for category in scale["categories"]]
            room = side / len(names)
            slanted = name == "x" and _LETTER * self._size * max(map(len, names)) > room
            look = {"rotation": 50, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
            stride = math.ceil((1.25 if slanted else 0.9) * self._size / room)
            stride *= 2 if stride > 2 else 1  # Names that only mark the way need not be packed.
            axis = getattr(ax, f"{name}axis")
            axis.set_ticks(range(0, len(names), stride), names[::stride], **look, **self.font)

    def _texts(self, mark: Drawing) -> None:
        ax = self._ax
        middle = np.mean(ax.get_window_extent().get_points(), axis=0)
        room = self._span(mark["room"], 0)[0] if mark["room"] else math.inf
        snug = room / (_LETTER * max(map(len, mark["text"])))
        size = min(self._size * mark["size"], max(snug, _SMALLEST * self._size))
        for index, point in enumerate(zip(mark["x"], mark["y"], strict=True)):
            words = mark["text"][index % len(mark["text"])]
            color = mark["colors"][mark["codes"][index % len(mark["codes"])]]
            look = {"color": color, "size": size, "weight": "bold" if mark["bold"] else "normal"}
            if not np.isfinite(point).all() or _LETTER * size * len(words) > room + 0.5:
                continue
            if mark["z"] is not None:
                ax.text(*point, mark["z"][index], words, zorder=4, **look, **self.font)
                continue
            if mark["anchor"] == "auto":
                outward = ax.transData.transform(point) - middle
                sides = [*list(_SIDES.values())[1:], *_CORNERS]
                sides.sort(key=lambda side: -(outward @ side) / np.count_nonzero(side))
            else:
                sides = [_SIDES[mark["anchor"]]]
            spots = [(point, side) for side in sides]
            self._place(words, spots, ax.transData, look, None if mark["anchor"] == "auto" else [])

    def _rule(self, mark: Drawing) -> None:
        shares = np.linspace(1, 0, 9)
        if mark["x"] is None:
            points, units = [(s, mark["y"][0]) for s in shares], self._ax.get_yaxis_transform()
        else:
            points, units = [(mark["x"][0], s) for s in shares], self._ax.get_xaxis_transform()
        spots = [(point, side) for point in points for side in _CORNERS]
        look = {"color": mark["colors"][0], "size": self._size}
        drawn = [one for one in self._drawing["marks"] if one["kind"] in ("line", "points")]
        data = np.vstack([np.empty((0, 2)), *(np.c_[one["x"], one["y"]] for one in drawn)])
        rules = {one["key"] for one in self._drawing["marks"] if one["kind"] == "rule"}
        ends = [
            one.get_transform().transform(one.get_xydata())
            for one in self._ax.lines
            if one.get_gid() in rules - {mark["key"]}
        ]
        crossings = [np.linspace(start, end, 40) for start, end in ends]
        busy = np.vstack([self._ax.transData.transform(data), *crossings])
        self._place(mark["text"][0], spots, units, look, busy)

    def _place(self, words: str, spots: list[Any], units: Any, look: Drawing, busy: Any) -> None:
        """Put a text at the first spot inside the plot and clear of earlier texts.

        It keeps off the `busy` pixels if it can. With None, it is left out if no spot is clear.
        """
        halo = None if look["color"] == "#ffffff" else _HALO
        text = self._ax.annotate(
            words, (0, 0), (0, 0), units, "offset points", bbox=halo, **look, **self.font
        )
        text.set(zorder=4, in_layout=False)
        plot = self._ax.get_window_extent().padded(1)

        def move(point: Any, side: tuple[int, int]) -> Bbox:
            (across, up), gap = side, self._size * (0.3 if all(side) else 0.5)
            text.xy, text.xyann = point, (across * gap, up * gap)
            text.set(ha=("center", "left", "right")[across], va=("center", "bottom", "top")[up])
            return text.get_window_extent()

        def faults(spot: Any) -> tuple[bool, int]:
            box = move(*spot)
            inside = all(plot.contains(*corner) for corner in box.get_points())
            covered = 0 if busy is None else box.padded(3).count_contains(busy)
            return not inside or box.count_overlaps(self._taken) > 0, covered

        best = min(spots, key=faults)
        if busy is None and faults(best)[0]:
            text.remove()
        else:
            self._taken.append(move(*best))

    def _cells(self, mark: Drawing) -> None:
        x, x2, y, y2 = (mark[edge][0] for edge in ("x", "x2", "y", "y2"))
        across, down = (x2 - x) / mark["columns"], (y2 - y) / mark["rows"]
        width, height = self._span(across, down)
        size = min(self._size, (width - 2) / (_LETTER * max(map(len, mark["text"]))), height / 1.2)
        for index, words in enumerate(mark["text"] if size >= _SMALLEST * self._size else ()):
            row, column = divmod(index, mark["columns"])
            look = {"color": mark["colors"][mark["codes"][index]], "size": size, "zorder": 4}
            at = x + (column + 0.5) * across, y + (row + 0.5) * down
            self._ax.text(*at, words, ha="center", va="center", in_layout=False, **look)

    def _span(self, across: float, up: float) -> Any:
        """Lengths in data units, as points."""
        start, end = self._ax.transData.transform([(0, 0), (across, up)])
        return np.abs(end - start) * 72 / self._ax.figure.dpi


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _strings(
            [item for name, item in value.items() if name not in ("labels", "codes")]
        )
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)


def _families(letters: set[str]) -> list[str]:
    """The user's fonts, then whichever installed ones supply the letters that those lack."""
    families = list(mpl.rcParams["font.family"])

    def supplied(path: str) -> set[str]:
        font = font_manager.get_font(path)
        return {letter for letter in letters if font.get_char_index(ord(letter))}

    letters = {letter for letter in letters if not letter.isascii()}
    letters -= supplied(font_manager.findfont(FontProperties()))
    for font in sorted(font_manager.fontManager.ttflist, key=lambda font: "Sans" not in font.name):
        if letters and "Last Resort" not in font.name and (found := supplied(font.fname)):
            families.append(font.name)
            letters -= found
    return families
