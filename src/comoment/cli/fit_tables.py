"""What `comoment fit` prints: the comparison, the test, and the coefficients."""

from typing import Any

import numpy as np

from comoment.cli.layout import Styled
from comoment.cli.terminal import heading, print_account, print_table, say
from comoment.plurals import counted
from comoment.present.focus import largest
from comoment.present.wording import number
from comoment.workflow.analysis import Analysis, Score
from comoment.workflow.candidates import Setting

_MOST_COEFFICIENTS = 25
_BAR_WIDTH = 10


def print_analysis(analysis: Analysis) -> None:
    print_account(analysis.account)
    _print_comparison(analysis)
    if analysis.test:
        heading(f"Test of {analysis.model.name} on {counted(analysis.test.rows, 'unseen row')}")
        _print_score(analysis.test, "log:   " if analysis.test_in_units else "")
        if in_units := analysis.test_in_units:
            _print_score(in_units, "units: ")
            if in_units.rows < analysis.test.rows:
                say(f" The score in units is from a sample of {in_units.rows:,} of them.", "dim")
    _print_coefficients(analysis)


def _print_comparison(analysis: Analysis) -> None:
    heading(f"Models of {analysis.model.fitted_target}, by {analysis.split}")
    rows = []
    for candidate in analysis.candidates:
        chosen = candidate is analysis.choice
        errors = map(number, (candidate.cv_mse**0.5, candidate.cv_mse))
        cells = [candidate.model, _setting(candidate.setting), f"{candidate.parameters:,.0f}"]
        cells += [*errors, f"± {number(candidate.cv_se, 2)}", "◀ chosen" * chosen]
        rows.append([Styled(cell, "bold green" * chosen) for cell in cells])
    print_table(["model", "setting", "size", "RMSE", "MSE", "", ""], rows, left=(0, 1, 5, 6))


def _setting(setting: Setting) -> str:
    if setting.components is not None:
        return counted(setting.components, "component")
    mix = f", {setting.l1_ratio:.0%} L1" if setting.model == "elastic-net" else ""
    return "" if setting.alpha is None else f"α = {number(setting.alpha, 3)}{mix}"


def _print_score(score: Score, start: str) -> None:
    errors = f"RMSE {number(score.rmse)}   MSE {number(score.mse)}   R² {number(score.r2, 4)}"
    say(f" {start}{errors}  (RMSE of the training mean {number(score.baseline_mse**0.5)})")


def _print_coefficients(analysis: Analysis) -> None:
    model, errors = analysis.model, analysis.standard_errors
    effects = model.slopes * analysis.spreads
    order = largest(np.abs(effects), int(np.count_nonzero(model.slopes)))
    how = f" by {analysis.diagnostics.method}" if "solver" in analysis.account.options else ""
    heading(f"Coefficients, refitted on all {counted(analysis.account.rows_used, 'row')}{how}")
    rows: list[list[Any]] = [["(intercept)", number(model.intercept), "", "", ""]]
    for at in order[:_MOST_COEFFICIENTS]:
        error = "" if errors is None else f"± {number(errors[at], 2)}"
        length = round(_BAR_WIDTH * abs(effects[at] / (effects[order[0]] or 1.0)))
        bar = Styled("■" * length, "blue" if effects[at] > 0 else "red")
        name = model.encoding.names[at]
        rows.append([name, number(model.slopes[at]), error, number(effects[at]), bar])
    header = ["feature", "coefficient", "" if errors is None else "± SE", "per SD", ""]
    print_table(header, rows, left=(0, 2, 4))
    for line in _footnotes(analysis, order.tolist()):
        say(f" {line}", "dim")


def _footnotes(analysis: Analysis, order: list[int]) -> list[str]:
    model, lines = analysis.model, []
    shown, encoding = set(order[:_MOST_COEFFICIENTS]), model.encoding
    n_zero = len(model.slopes) - len(order)
    if unlisted := len(model.coefficients) - len(shown) - n_zero:
        lines.append(f"--json lists {counted(unlisted, 'more coefficient')}.")
    if n_zero:
        zeros = [encoding.names[at] for at in np.flatnonzero(model.slopes == 0)]
        lines.append(f"At zero: {', '.join(zeros) if n_zero <= 8 else counted(n_zero, 'column')}.")
    references = [
        f"{category.name}={category.label(category.reference)}"
        for category, span in zip(encoding.categories, encoding.spans, strict=True)
        if shown.intersection(range(span.start, span.stop))
    ]
    if references:
        lines.append(f"Levels are compared with the commonest: {', '.join(references)}.")
    return lines
