"""Which colour and symbol stands for what. Both painters get their colours from here."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

Shape = Literal["circle", "triangle", "square", "diamond", "plus", "wedge", "cross", "star"]
Ramp = Literal["signed", "blues", "viridis", "grey"]

NAMED = {
    "blue": "#2563b0",
    "orange": "#d9700a",
    "green": "#15875c",
    "purple": "#8250c4",
    "red": "#c9323c",
    "teal": "#1a9db3",
    "brown": "#8a5a33",
    "pink": "#d65aa5",
    "olive": "#868a12",
    "navy": "#1b2f66",
    "grey": "#6b7583",
    "light": "#c4cad3",
    "ink": "#1c2430",
    "white": "#ffffff",
}
SERIES = tuple(NAMED)[:10]
RAMPS: dict[Ramp, tuple[str, ...]] = {
    "signed": ("#1d4f9c", "#6fa3d6", "#ffffff", "#ea8f78", "#b0202e"),
    "blues": ("#f2f7fc", "#b5d2ec", "#5f9fd4", "#2563b0", "#132f63"),
    "viridis": ("#440154", "#414487", "#2a788e", "#22a884", "#7ad151", "#e6d520"),
    "grey": ("#000000", "#ffffff"),
}
_NO_VALUE = "#b4bac4"
_SHAPES: tuple[Shape, ...] = get_args(Shape)
_MOST_GROUPS = 16
_SHADES = 48


@dataclass(frozen=True, eq=False)
class ColorBy:
    """Colour each element by a value: numbers along a ramp, anything else by group and symbol."""

    values: ArrayLike
    title: str = ""
    ramp: Ramp | None = None
    domain: tuple[float, float] | None = None


# A name in NAMED or "#rrggbb"; one of those for each element; or values to colour by.
Color = str | Sequence[str] | ColorBy


@dataclass(frozen=True, eq=False)
class Palette:
    """Element i has `colors[codes[i]]`, and `shapes[codes[i]]` where groups have symbols."""

    colors: list[str]
    codes: list[int] = field(default_factory=lambda: [0])
    shapes: list[Shape] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    bar: dict[str, Any] | None = None


def palette(color: Color) -> Palette:
    if isinstance(color, str):
        return Palette([NAMED.get(color, color)])
    if isinstance(color, ColorBy):
        values = np.ravel(color.values)
        return _shades(values, color) if values.dtype.kind in "fiu" else _groups(values)
    distinct, codes = np.unique(np.asarray(color), return_inverse=True)
    return Palette([NAMED.get(name, name) for name in distinct.tolist()], codes.tolist())


def color_bar(
    values: NDArray[Any], title: str, ramp: Ramp | None, domain: tuple[float, float] | None
) -> dict[str, Any]:
    """The ramp for some values. Values of both signs run blue, white, red, with white at zero."""
    finite = values[np.isfinite(values)]
    low, high = domain or ((finite.min(), finite.max()) if finite.size else (0.0, 1.0))
    ramp = ramp or ("signed" if low < 0 < high else "blues")
    if ramp == "signed" and domain is None:
        high = max(-low, high) or 1.0
        low = -high
    return {"title": title, "stops": RAMPS[ramp], "domain": (float(low), float(high))}


def along(bar: dict[str, Any], values: NDArray[Any]) -> NDArray[np.uint8]:
    """Each value's red, green and blue on a colour bar, in a new last axis."""
    stops = np.array([_channels(stop) for stop in bar["stops"]])
    places = np.linspace(0, 1, len(stops))
    shares = _shares(bar, values)
    rgb = np.stack([np.interp(shares, places, channel) for channel in stops.T], axis=-1)
    rgb[np.isnan(shares)] = _channels(_NO_VALUE)
    return rgb.round().astype(np.uint8)


def is_dark(rgb: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """Whether white text reads better on a colour than black does."""
    return (rgb / 255) ** 2.2 @ (0.2126, 0.7152, 0.0722) < 0.19


def _shares(bar: dict[str, Any], values: NDArray[Any]) -> NDArray[Any]:
    low, high = bar["domain"]
    offsets = np.clip(values, low, high) / 2 - low / 2  # Halved, so that no difference overflows.
    return offsets / (high / 2 - low / 2) if high > low else offsets + 0.5


def _shades(values: NDArray[Any], by: ColorBy) -> Palette:
    bar = color_bar(values, by.title, by.ramp or "viridis", by.domain)
    steps = along(bar, np.linspace(bar["domain"][0], bar["domain"][1], _SHADES))
    codes = np.nan_to_num(np.round(_shares(bar, values) * (_SHADES - 1)), nan=_SHADES)
    colors = [f"#{step.tobytes().hex()}" for step in steps]
    return Palette([*colors, _NO_VALUE], codes.astype(int).tolist(), bar=bar)


def _groups(values: NDArray[Any]) -> Palette:
    names = [None if value is None or value != value else str(value) for value in values.tolist()]
    counts = Counter(name for name in names if name is not None)
    groups = sorted(name for name, _ in counts.most_common(_MOST_GROUPS))
    code_of: dict[str | None, int] = {name: code for code, name in enumerate(groups)}
    codes = [code_of.get(name, len(groups)) for name in names]
    colors = [NAMED[SERIES[code % len(SERIES)]] for code in range(len(groups))]
    shapes = [_SHAPES[code % len(_SHAPES)] for code in range(len(groups))]
    if len(groups) in codes:
        rest = "(other)" if len(counts) > len(groups) else "(empty)"
        return Palette([*colors, _NO_VALUE], codes, [*shapes, "circle"], [*groups, rest])
    return Palette(colors, codes, shapes, groups)


def _channels(color: str) -> list[int]:
    return list(bytes.fromhex(color[1:]))
