"""What the browser painter is sent: a chart's JSON form, and the painter's own code and style."""

import base64
import io
import math
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from comoment.present.chart import Chart
from comoment.present.drawing import Drawing, resolve

WEB = Path(__file__).with_name("web")

_IMPORT = re.compile(r'^import \{[^}]*\} from "(\.[^"]+)";\n', re.MULTILINE)
_DOC_COMMENT = re.compile(r"^ */\*\*(?:(?!\*/).)*\*/\n", re.MULTILINE | re.DOTALL)
_DIGITS = 6
_SIMPLE = {str, float, int, bool}


def to_json(chart: Chart) -> Drawing:
    """The chart as lists, numbers and strings, for `paint` in web/painter.js."""
    return _plain(resolve(chart))


def bundle(entry: Path = WEB / "painter.js") -> str:
    """An ES module and all that it imports, as one module that can go inside a page.

    The files come to share one scope, so their top-level names must differ.
    """
    sources: dict[Path, str] = {}

    def include(path: Path) -> None:
        if path not in sources:
            source = path.read_text(encoding="utf-8")
            for imported in _IMPORT.findall(source):
                include((path.parent / imported).resolve())
            sources[path] = _DOC_COMMENT.sub("", _IMPORT.sub("", source))

    include(entry.resolve())
    return "".join(sources.values())


def stylesheet(*more: Path) -> str:
    """The charts' CSS, followed by that of the page around them."""
    return "".join(path.read_text(encoding="utf-8") for path in (WEB / "chart.css", *more))


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {
            name: item if type(item) in _SIMPLE else _plain(item)
            for name, item in value.items()
            if item is not None
        }
    if isinstance(value, np.ndarray):
        return _png(value) if value.ndim == 3 else _rounded(value)
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value] if value and type(value[0]) is dict else list(value)
    return value.item() if isinstance(value, np.generic) else value


def _rounded(values: NDArray[Any]) -> list[float | None]:
    """Short numbers, with more digits where the values are close together and far from zero."""
    if values.size == 1:
        return [value if math.isfinite(value := values.item()) else None]
    known = np.isfinite(values)
    finite = values if known.all() else values[known]
    low, high = (float(finite.min()) / 2, float(finite.max()) / 2) if finite.size else (0.0, 0.0)
    rounded = values
    if low < high and (extra := int(math.log10(max(-low, high) / (high - low)))) < 15 - _DIGITS:
        with np.errstate(all="ignore"):
            places = _DIGITS - 1 + extra - np.floor(np.log10(np.abs(values)))
            # Powers of ten are exact only up to the 22nd, and only when they are not fractions.
            up, down = 10.0 ** np.maximum([places, -places], 0)
            rounded = np.where(abs(places) <= 22, np.rint(values * up / down) * down / up, values)
    return (rounded if finite is values else np.where(known, rounded, np.array(None))).tolist()


def _png(pixels: NDArray[np.uint8]) -> str:
    from PIL import Image

    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "png", compress_level=1)
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
