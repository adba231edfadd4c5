"""A document as HTML. It loads nothing, and its policy lets only its own script run."""

import base64
import hashlib
import html
import math
from importlib.metadata import version
from typing import Any

import jinja2

from comoment.present.browser import WEB, bundle, stylesheet, to_json
from comoment.present.report.document import Cell, Choice, Document
from comoment.present.wording import number, percent, shortened

MOST_TABLE_ROWS = 300
_LONGEST_TEXT = 200
_SHORTEST_SHARED = 32


class _Shared(dict[tuple[Any, ...], int]):
    """Long lists, each written once however many charts have it, with their places in order."""

    def packed(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: self.packed(item) for name, item in value.items()}
        if not (isinstance(value, list) and value):
            return value
        if isinstance(value[0], dict):
            return [self.packed(item) for item in value]
        short = len(value) < _SHORTEST_SHARED
        return value if short else {"shared": self.setdefault(tuple(value), len(self))}


def page(document: Document) -> str:
    script = bundle(WEB / "report.js")
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(WEB),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    shared = _Shared()
    templates.filters |= {"drawing": lambda chart: shared.packed(to_json(chart)), "cell": _cell}
    templates.tests["choice"] = lambda value: isinstance(value, Choice)
    return templates.get_template("report.html").render(
        document=document,
        shared=shared,
        script=script,
        digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style=stylesheet("chart") + stylesheet("report"),
        most_rows=MOST_TABLE_ROWS,
        version=version("comoment"),
    )


def framed(document: Document) -> str:
    """The page in a frame, where a notebook's styles and its own cannot touch each other."""
    title, content = html.escape(document.headline), html.escape(page(document))
    style = "width: 100%; height: 720px; border: 0; background: white"
    return f'<iframe title="{title}" style="{style}" srcdoc="{content}"></iframe>'


def _cell(value: Cell, share: bool) -> tuple[str, float | None]:
    """A cell's text, and the number that it sorts by."""
    if isinstance(value, str):
        return shortened(value, _LONGEST_TEXT), None
    if value is None or not math.isfinite(value):
        return number(value), None
    return percent(value) if share else number(value), float(value)
