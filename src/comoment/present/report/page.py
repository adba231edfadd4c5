"""A document as HTML. It loads nothing, and its policy lets only its own script run."""

import base64
import hashlib
import html
import math
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import PurePath
from typing import Any, NamedTuple

import jinja2

from comoment.present.browser import WEB, bundle, stylesheet, to_json
from comoment.present.report.document import Cell, Choice, Document, Table
from comoment.present.wording import alike, number, percent, shortened

_MOST_TABLE_ROWS = 300
_LONGEST_TEXT = 200
_SHORTEST_SHARED = 32


class _Shown(NamedTuple):
    text: str
    numeric: bool
    value: float | None = None  # What it sorts by.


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
    templates.filters |= {"drawing": lambda chart: shared.packed(to_json(chart)), "cells": _cells}
    templates.tests["choice"] = lambda value: isinstance(value, Choice)
    return templates.get_template("report.html").render(
        document=document,
        source=PurePath(document.source).name,
        shared=shared,
        script=script,
        digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style=stylesheet(WEB / "report.css", WEB / "print.css"),
        version=version("comoment"),
    )


def framed(document: Document) -> str:
    """The page in a frame, where a notebook's styles and its own cannot touch each other."""
    title, content = html.escape(document.headline), html.escape(page(document))
    style = "width: 100%; height: 720px; border: 0; background: white"
    return f'<iframe title="{title}" style="{style}" srcdoc="{content}"></iframe>'


def _cells(table: Table) -> list[tuple[_Shown, ...]]:
    columns = zip(table.headings, *table.rows[:_MOST_TABLE_ROWS], strict=True)
    return list(zip(*(_column(table, name, values) for name, *values in columns), strict=True))


def _column(table: Table, heading: Cell, values: list[Cell]) -> Iterator[_Shown]:
    numbers = [v for v in values if not isinstance(v, str | None) and math.isfinite(v)]
    write = alike(numbers) if table.aligned else number
    for value in values:
        if isinstance(value, str):
            yield _Shown(shortened(value, _LONGEST_TEXT), False)
        elif value is None or not math.isfinite(value):
            yield _Shown(number(value), True)
        else:
            text = percent(value) if heading in table.percent else write(value)
            yield _Shown(text, True, float(value))
