"""The HTML that the server hands out, and the small pictures on the gallery's cards."""

from dataclasses import replace
from functools import cache

import jinja2

from comoment.explorers.assets import WEB
from comoment.explorers.catalogue import EXPLORERS, SECTIONS
from comoment.explorers.links import from_query
from comoment.explorers.screen import Json
from comoment.present.browser import to_json
from comoment.present.chart import Chart
from comoment.present.marks import Text

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(WEB), autoescape=True, trim_blocks=True, lstrip_blocks=True
)


@cache
def page(name: str | None) -> str:
    """An explorer's page or, for None, the gallery."""
    order = [None, *EXPLORERS, None]
    place = order.index(name)
    return _TEMPLATES.get_template("page.html").render(
        name=name,
        sections=SECTIONS,
        explorers=EXPLORERS,
        place=place,
        neighbours={"prev": order[place - 1], "next": order[place + 1]},
    )


@cache
def cover(name: str) -> Json:
    """One of the explorer's own charts, without its words."""
    panel, query = EXPLORERS[name].cover
    view = from_query(EXPLORERS[name], query, None)[0].view()
    chart = next(row[panel].content for row in view.panels if panel in row)
    assert isinstance(chart, Chart)
    marks = [mark for mark in chart.marks if not isinstance(mark, Text)]
    x, y = replace(chart.x, hidden=True), replace(chart.y, hidden=True)
    bare = replace(chart, marks=marks, x=x, y=y, title="", caption="")
    return to_json(bare) | {"legend": [], "bar": None}
