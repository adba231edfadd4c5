"""Charts of principal components: how many to keep, what they are, and what they leave out."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from comoment.present.chart import Chart, Scale
from comoment.present.charts.rows import dots, named
from comoment.present.colors import SERIES, Color
from comoment.present.focus import largest
from comoment.present.marks import (
    DASHES,
    Heatmap,
    Image,
    Line,
    Mark,
    Points,
    Rule,
    Segments,
    Text,
    bars,
)
from comoment.present.wording import number, percent
from comoment.shapes import Matrix, Vector

_MOST_ARROWS = 10
_MOST_LOADINGS = 24


def scree(
    variances: Vector,
    total: float,
    *,
    kept: int | None = None,
    threshold: float | None = None,
    elbow: int | None = None,
    kaiser: bool = False,
    shares: bool = True,
) -> Chart:
    """Shares of the `total` variance with their running sum, or else the bare eigenvalues."""
    places = np.arange(1, len(variances) + 1)
    labels = [
        f"PC{place}\neigenvalue: {number(variance)}\nshare: {percent(variance / total)}"
        for place, variance in zip(places, variances, strict=True)
    ]
    unit, kept = total if shares else 1.0, len(variances) if kept is None else kept
    heights = variances / unit
    marks: list[Mark] = [bars(places[:kept], heights[:kept], key="kept", labels=labels[:kept])]
    if kept < len(variances):
        rest = bars(places[kept:], heights[kept:], key="left", labels=labels[kept:], color="light")
        marks = [replace(marks[0], name="kept"), replace(rest, name="left out")]
    y = Scale("eigenvalue")
    if shares:
        running = cumulative(variances, total, threshold=threshold)
        marks, y = [*marks, *running.marks], running.y
    if kaiser:
        marks.append(Rule(y=1 / unit, key="kaiser", text="Kaiser: eigenvalue 1", dash="dotted"))
    if elbow:
        marks.append(Rule(x=elbow, key="elbow", text=f"elbow at {elbow}", color="purple"))
    return Chart(marks, _component_scale(len(places)), y, title="Variance of each component")


def cumulative(variances: Vector, total: float, *, threshold: float | None = None) -> Chart:
    places, running = np.arange(1, len(variances) + 1), np.cumsum(variances) / total
    size = 3.5 if len(places) <= 30 else 2.2
    labels = [f"Up to PC{place}" for place in places]
    marks: list[Mark] = [
        Line(places, running, key="running", name="cumulative", color="orange"),
        Points(places, running, key="steps", labels=labels, color="orange", size=size),
    ]
    if threshold is not None:
        text = f"{number(100 * threshold)}%"
        marks.append(Rule(y=threshold, key="threshold", text=text, color="ink", width=1))
    y = Scale("share of variance", (0, 1.05), format="percent")
    return Chart(marks, _component_scale(len(places)), y, title="Cumulative variance")


def _component_scale(count: int) -> Scale:
    return Scale("component", (0.4, count + 0.6), format="integer")


def titled(names: Sequence[str], shares: Vector) -> list[str]:
    return [f"{name} ({percent(share)})" for name, share in zip(names, shares, strict=True)]


def scores(
    values: Matrix,
    titles: Sequence[str] = (),
    labels: Sequence[str] = (),
    color: Color = "blue",
    components: Sequence[int] = (0, 1),
) -> Chart:
    """Rows on two `components`, counted from 0. A single component is drawn against row order."""
    titles = [titles[at] if titles else f"PC{at + 1}" for at in components[: values.shape[1]]]
    if len(titles) == 1:
        rows = dots(np.arange(1, len(values) + 1), values[:, components[0]], labels, color)
        return Chart([rows], Scale("order", format="integer"), Scale(titles[0]), title="Scores")
    rows = dots(values[:, components[0]], values[:, components[1]], labels, color)
    return Chart([rows], Scale(titles[0]), Scale(titles[1]), title="Scores", equal=True, aspect=0.8)


def biplot(
    values: Matrix,
    weights: Matrix,
    names: Sequence[str],
    titles: Sequence[str] = (),
    labels: Sequence[str] = (),
    color: Color = "light",
    components: Sequence[int] = (0, 1),
) -> Chart:
    """Scores, under an arrow for each column. `weights` has a row for each of `names`."""
    chart = scores(values, titles, labels, color, components)
    tips = weights[:, list(components)]
    shown = largest(np.hypot(*tips.T), _MOST_ARROWS)
    radii = np.hypot(*values[:, list(components)].T)
    reach = max(np.quantile(radii, 0.98), 0.6 * radii.max())
    x, y = tips[shown].T * (reach / np.hypot(*tips[shown[0]]) if tips.any() else 0)
    texts = [names[index] for index in shown]
    marks = [
        replace(chart.marks[0], opacity=0.6),
        Segments(0, 0, x, y, key="columns", labels=texts, color="ink", width=1.25, arrow=True),
        Segments(0, 0, 1.45 * x, 1.15 * y, key="room for names", width=0),
        Text(x, y, texts, key="names", anchor="auto"),
    ]
    caption = "Arrows are the columns' loadings, all stretched by one factor."
    if len(shown) < len(names):
        caption += f" These are the {len(shown)} longest of {len(names):,}."
    return replace(chart, marks=marks, title="Biplot", caption=caption)


def loadings(weights: Matrix, names: Sequence[str]) -> Chart:
    """A column of `weights` for each component. Spectra and other smooth series become curves."""
    titles = [f"PC{index + 1}" for index in range(weights.shape[1])]
    first = weights[:, 0]
    if len(names) > 2 * _MOST_LOADINGS and np.var(np.diff(first)) < 0.05 * np.var(first):
        curves = [
            Line(np.arange(len(names)), curve, labels=names, name=title, color=color, dash=dash)
            for curve, title, color, dash in zip(weights.T, titles, SERIES, DASHES, strict=False)
        ]
        return Chart(curves, Scale(categories=names), Scale("loading"), title="Loadings")
    # Each column goes with the component that it weighs most in, and components take turns.
    ranks = np.argsort(np.argsort(-np.abs(weights), axis=0), axis=0)
    shown = largest(-ranks.min(axis=1), _MOST_LOADINGS)
    shown = shown[np.argsort(np.abs(weights[shown]).argmax(axis=1), kind="stable")]
    cut = f"The {len(shown)} of {len(names):,} columns that weigh most in these components."
    return Chart(
        [Heatmap(weights[shown], key="cells", title="loading", ramp="signed")],
        Scale(categories=titles),
        Scale(categories=[names[index] for index in shown]),
        title="Loadings",
        caption=cut if len(shown) < len(names) else "",
    )


def outliers(
    t2: Vector, q: Vector, t2_limit: float, q_limit: float, labels: Sequence[str] = ()
) -> Chart:
    """Hotelling's T², the distance within the kept components, against Q, the distance off them."""
    excess, within = np.maximum(t2 / t2_limit, q / q_limit), "T² (within the components)"
    if not q.any():  # The components leave nothing out.
        order = np.arange(1.0, len(t2) + 1)
        rows = named(order, t2, labels, excess, "beyond the limit")
        marks = [Rule(y=t2_limit, key="t2 limit", text="T² limit"), *rows]
        return Chart(marks, Scale("order", format="integer"), Scale(within), title="T² of each row")
    marks = [
        Rule(x=t2_limit, key="t2 limit", text="T² limit"),
        Rule(y=q_limit, key="q limit", text="Q limit"),
        *named(t2, q, labels, excess, "beyond a limit"),
    ]
    # A few wild rows would otherwise press all the rest into one corner.
    log = bool(excess.max() > 8 and t2.all() and q.all())
    x, y = Scale(within, log=log), Scale("Q (off the components)", log=log)
    return Chart(marks, x, y, title="T² against Q")


def images(
    pictures: Sequence[Matrix],
    captions: Sequence[str] = (),
    *,
    columns: int | None = None,
    signed: bool = False,
) -> Chart:
    """Pictures of one shape in a grid, on the first one's scale of greys unless `signed`."""
    columns = columns or min(len(pictures), 6)
    height = pictures[0].shape[0] / pictures[0].shape[1]
    pitch = 1.06, height + 0.06 + 0.05 * columns * any(captions) + 0.04
    shared = None if signed else (float(np.min(pictures[0])), float(np.max(pictures[0])))
    down, across = np.divmod(np.arange(len(pictures)), columns)
    left, top = across * pitch[0], down * pitch[1]
    marks: list[Mark] = [
        Image(
            picture,
            extent=(x, x + 1, y, y + height),
            ramp="signed" if signed else "grey",
            domain=shared,
        )
        for picture, x, y in zip(pictures, left, top, strict=True)
    ]
    if any(captions):
        middles = top + (height + pitch[1]) / 2 - 0.03
        marks.append(Text(left + 0.5, middles, captions, key="captions", room=pitch[0]))
    x = Scale(domain=(0, columns * pitch[0] - 0.06), hidden=True)
    y = Scale(domain=(math.ceil(len(pictures) / columns) * pitch[1] - 0.06, 0), hidden=True)
    return Chart(marks, x, y, equal=True, description=", ".join(["Pictures", *captions]))
