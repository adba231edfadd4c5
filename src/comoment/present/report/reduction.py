"""The report of `comoment pca`."""

from collections.abc import Iterator
from dataclasses import asdict

import numpy as np

from comoment.plurals import counted
from comoment.present.chart import Chart
from comoment.present.charts import components
from comoment.present.focus import largest
from comoment.present.report.account import disclosure, treatment
from comoment.present.report.command import command
from comoment.present.report.document import Choice, Document, Figure, Section, Table, recolored
from comoment.present.views.reduction import ScoreView, Spectrum, distances, linear_components
from comoment.present.wording import how_chosen, listed, number, percent
from comoment.solvers.pca.components import Components
from comoment.solvers.pca.limits import control_limits, has_limits
from comoment.workflow.projection import KernelModel
from comoment.workflow.reducers import Options
from comoment.workflow.reduction import Reduction

_MOST_COMPONENTS = 6
_MOST_COLORINGS = 24
_MOST_UNUSUAL = 25
_ALPHA = 0.01


def reduction_document(found: Reduction) -> Document:
    account, model, view = found.account, linear_components(found), ScoreView.of(found)
    spectrum, names = Spectrum.of(found), found.model.encoding.names
    k, shares = found.model.k, found.explained_variance_ratio
    held = f"hold{'s' * (k == 1)} {percent(shares.sum())} of the variance"
    figures = [
        Figure(f"{k:,}", f"component{'s' * (k > 1)} kept, from {counted(len(names), 'column')}"),
        Figure(percent(shares.sum()), "of the variance kept"),
        Figure(percent(shares[0]), "in the first component alone"),
        Figure(f"{account.rows_used:,}", "rows"),
    ]
    scaling = (
        "Each column was centred and scaled to a standard deviation of 1, so units do not matter."
        if found.standardized
        else "The columns kept their own units, so those with large numbers count for more."
    )
    sections = [treatment(account, [scaling]), _components(found, view, model)]
    if model is not None and has_limits(model):
        sections.append(_unusual(found, model, view))
    return Document(
        found.method,
        account.source,
        f"{counted(k, 'component')} {held} in {counted(len(names), 'column')}",
        figures,
        list(_findings(found, spectrum, model)),
        [*found.notices, *_cautions(found)],
        sections,
        command("pca", account, asdict(Options())),
        disclosure(len(view.shown.labels), account.rows_used),
        spectrum.scree(),
    )


def _findings(found: Reduction, spectrum: Spectrum, model: Components | None) -> Iterator[str]:
    rules = [f"the scree plot's elbow suggests {spectrum.elbow}"] if spectrum.elbow else []
    if spectrum.kaiser and spectrum.variances[-1] <= 1:
        rules.append(f"Kaiser's rule would keep {max(np.count_nonzero(spectrum.variances > 1), 1)}")
    others = f" By comparison, {listed(rules)}." if rules else ""
    kept = counted(found.model.k, "component")
    yield f"The analysis kept {kept}, {how_chosen(found.wanted)}.{others}"
    if model is None:
        yield "These components are not weighted sums of the columns, so they have no loadings."
        if isinstance(found.model, KernelModel):
            yield "Their variance is that of the kernel's feature space, not of the columns."
        return
    names = found.model.encoding.names
    for at, axis in enumerate(model.axes.T[:3]):
        heaviest = [j for j in largest(np.abs(axis), 4) if abs(axis[j]) >= np.abs(axis).max() / 2]
        ways = {"rises": [names[j] for j in heaviest if axis[j] > 0]}
        ways["falls"] = [names[j] for j in heaviest if axis[j] < 0]
        trend = ", and ".join(f"{way} with {listed(some)}" for way, some in ways.items() if some)
        broad = " Many other columns have a part in it." * bool(np.sum(axis[heaviest] ** 2) < 0.5)
        yield f"PC{at + 1} ({percent(model.ratios[at])}) {trend}.{broad}"


def _cautions(found: Reduction) -> Iterator[str]:
    if found.account.rows_used < len(found.model.encoding.names):
        yield (
            "There are fewer rows than columns, so the components fit these rows more closely "
            "than they would fit new ones."
        )
    if found.model.k > 2 and (share := found.explained_variance_ratio[:2].sum()) < 0.5:
        yield (
            f"The map of the rows shows only {percent(share)} of the variance. Rows that are "
            "neighbours on it may differ in other ways."
        )


def _components(found: Reduction, view: ScoreView, model: Components | None) -> Section:
    names, shown = found.model.encoding.names, view.shown
    weights = np.zeros(len(names)) if model is None else model.cos2()[:, :2].sum(axis=1)
    telling = shown.groupings(view.values[:, :2])
    heaviest = [names[at] for at in largest(weights, _MOST_COLORINGS)]
    columns = list(dict.fromkeys([*telling, *found.sample.categories, *heaviest]))
    charts: list[Chart | Choice] = [
        recolored(view.scores, columns[:_MOST_COLORINGS], plain_first=not telling)
    ]
    shares = found.spectrum / found.total_variance
    rows = zip(found.spectrum**0.5, found.spectrum, shares, shares.cumsum(), strict=True)
    headings: tuple[str, ...] = ("component", "SD", "variance", "share", "cumulative")
    variances = [(f"{found.model.prefix}{at + 1}", *row) for at, row in enumerate(rows)]
    tables = [Table("Variance", headings, variances, percent=headings[-2:], aligned=True)]
    if model is not None:
        axes = model.axes[:, :_MOST_COMPONENTS]
        charts += [view.biplot(model, names)] if model.k > 1 else []
        charts.append(components.loadings(axes, names))
        cells = [(names[at], *axes[at]) for at in largest(np.abs(axes).max(axis=1), len(names))]
        headings = ("column", *found.model.score_names[: axes.shape[1]])
        tables.append(Table("Loadings", headings, cells, aligned=True))
    text = "A row's scores are its places along the components. Point at a row to see its name."
    return Section("The components", [text], charts, tables)


def _unusual(found: Reduction, model: Components, view: ScoreView) -> Section:
    (t2, q), shown = distances(found, model, view), view.shown
    limits = control_limits(model, _ALPHA, training=True)
    excess = np.maximum(t2 / limits.t2, q / limits.q)
    worst = [row for row in largest(excess, _MOST_UNUSUAL).tolist() if excess[row] > 1]
    statistics = {"T²": (t2, limits.t2)} | ({"Q": (q, limits.q)} if q.any() else {})
    counts = [
        f"{np.count_nonzero(values > limit):,} exceeded the {name} limit of {number(limit)}"
        for name, (values, limit) in statistics.items()
    ]
    text = "A high T² marks a row that is extreme in the usual ways"
    text += ", and a high Q one that breaks the usual pattern." if q.any() else "."
    text += (
        f" Of the {counted(len(t2), 'row')} shown, {listed(counts)}. Of normally distributed rows, "
        f"{_ALPHA:.0%} would exceed each limit."
    )
    if 3 * model.k > found.account.rows_used:
        text += " With so many components for so few rows, these limits are rough."
    chart = shown.noted(components.outliers(t2, q, *limits, shown.labels))
    cells = [(shown.labels[row], t2[row], q[row]) for row in worst]
    table = Table("The most unusual of them", ("row", "T²", "Q"), cells, aligned=True)
    return Section("Unusual rows", [text], [chart], [table])
