"""What `summary()` returns: a table of coefficients, as text, HTML or a data frame."""

import html
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from comoment.shapes import Vector
from comoment.solvers.inference import CovarianceType, Inference, f_test, t_quantile, t_test
from comoment.sources.rows import Rows

_NOT_ESTIMABLE = "–"


@dataclass(frozen=True, repr=False)
class CoefficientTable:
    """`table["std_error"]` is a column, with an entry per term, and `table["aic"]` a statistic."""

    title: str
    terms: Sequence[str]
    columns: Mapping[str, Vector]
    statistics: Mapping[str, float]
    notes: Sequence[str]

    def __getitem__(self, name: str) -> Any:
        return {**self.columns, **self.statistics}[name]

    def to_frame(self, backend: str = "pandas") -> Any:
        """A "pandas", "polars" or "pyarrow" frame with a row per term."""
        import narwhals

        cells = {"term": list(self.terms), **self.columns}
        return narwhals.from_dict(cells, backend=backend).to_native()  # type: ignore[arg-type]

    def as_text(self) -> str:
        rows = self._cells()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [
            "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])])
            for row in rows
        ]
        facts = self._facts()
        grouped = ["   ".join(facts[at : at + 4]) for at in range(0, len(facts), 4)]
        return "\n".join([self.title, "", *lines, "", *grouped, *self.notes])

    def as_html(self) -> str:
        def row(cells: Sequence[str], tag: str) -> str:
            return (
                "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"
            )

        header, *body = self._cells()
        table = (
            f"<table><caption>{html.escape(self.title)}</caption><thead>{row(header, 'th')}</thead>"
            f"<tbody>{''.join(row(cells, 'td') for cells in body)}</tbody></table>"
        )
        notes = [f"<p>{html.escape(text)}</p>" for text in [", ".join(self._facts()), *self.notes]]
        # The classes keep a notebook from typesetting a name that holds dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore">{table}{"".join(notes)}</div>'

    __repr__ = as_text
    _repr_html_ = as_html

    def _cells(self) -> list[list[str]]:
        body = zip(
            self.terms, *(map(_shown, values) for values in self.columns.values()), strict=True
        )
        return [["term", *self.columns], *map(list, body)]

    def _facts(self) -> list[str]:
        return [f"{name} {_shown(value)}" for name, value in self.statistics.items()]


def inference_table(
    inference: Inference,
    terms: Sequence[str],
    kind: CovarianceType,
    level: float,
    rows: Rows | None,
) -> CoefficientTable:
    estimates, df = inference.parameters, inference.residual_df
    root = inference.covariance_root(kind, rows)
    errors = np.where(inference.estimable(), np.linalg.norm(root, axis=1), np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        t = estimates / errors
    margins = t_quantile(level, df) * errors
    columns = {
        "coefficient": estimates,
        "std_error": errors,
        "t": t,
        "p": t_test(t, df),
        "lower": estimates - margins,
        "upper": estimates + margins,
        "vif": inference.variance_inflation(),
    }
    n, f = inference.summary.count, inference.f_statistic(kind, root)
    likelihood = inference.log_likelihood
    statistics = {
        "rows": n,
        "model_df": inference.model_df,
        "residual_df": df,
        "residual_sd": inference.noise_variance**0.5,
        "r2": inference.r_squared,
        "adjusted_r2": inference.adjusted_r_squared,
        "f": f,
        "f_p": f_test(f, inference.model_df, df),
        "log_likelihood": likelihood,
        "aic": 2 * inference.rank - 2 * likelihood,
        "bic": np.log(n) * inference.rank - 2 * likelihood,
    }
    title = f"Least squares, with {kind} standard errors and {100 * level:g}% intervals"
    return CoefficientTable(title, terms, columns, statistics, _notes(inference, terms, errors))


def _notes(inference: Inference, terms: Sequence[str], errors: Vector) -> list[str]:
    def listed(chosen: Any) -> str:
        return ", ".join(term for term, wanted in zip(terms, chosen, strict=True) if wanted)

    notes, redundant = [], ~inference.estimable()
    if redundant.any():
        notes.append(
            f"Not estimable, being exactly redundant: {listed(redundant)}. "
            "The coefficients shown are the shortest of many that fit equally well."
        )
    if inference.residual_df == 0:
        notes.append("Not estimable: the fit uses up every row, leaving none to measure noise.")
    elif (pinned := np.isnan(errors) & ~redundant).any():
        notes.append(f"Not estimable robustly, resting on a row of leverage 1: {listed(pinned)}.")
    return notes


def _shown(value: float) -> str:
    if isinstance(value, int):
        return f"{value:,}"
    return _NOT_ESTIMABLE if np.isnan(value) else f"{value:.5g}"
