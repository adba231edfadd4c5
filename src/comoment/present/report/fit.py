"""The report of `comoment fit`."""

import numpy as np

from comoment.plurals import counted
from comoment.present.focus import largest
from comoment.present.report import findings
from comoment.present.report.account import disclosure, treatment
from comoment.present.report.cautions import cautions
from comoment.present.report.command import command
from comoment.present.report.document import Cell, Document, Section, Table
from comoment.present.views.fit import FitView
from comoment.workflow.analysis import Analysis
from comoment.workflow.candidates import MODEL_NAMES

_MOST_MISSES = 15


def fit_document(found: Analysis) -> Document:
    view, account = FitView(found), found.account
    return Document(
        "Regression",
        account.source,
        findings.headline(found),
        findings.figures(view),
        list(findings.findings(view)),
        list(cautions(view)),
        [treatment(account, [_procedure(found)]), _errors(view), _choice(view), _model(view)],
        command("fit", account),
        disclosure(len(found.held_out.labels), account.rows_used),
        view.importance() if view.drivers else None,
    )


def _procedure(found: Analysis) -> str:
    steps = []
    if found.model.log_target:
        steps.append(f"The model was fitted to the logarithm of {found.model.target}.")
    if any(not category.shrunk for category in found.model.encoding.categories):
        steps.append("Each level of a category is compared with the commonest one.")
    if found.test:
        steps.append(f"The test set aside {counted(found.test.rows, 'row')}.")
    steps.append(
        f"Models were scored by {found.split}, with means and scales learned inside each fold."
    )
    return " ".join([*steps, "The coefficients come from refitting the choice on all the rows."])


def _errors(view: FitView) -> Section:
    rows, influence = view.held_out, view.influence()
    text = (
        "Each point is a row, predicted by a model that had not seen it. Point at one to see its "
        "name. Good residuals form a level band around zero, and follow the line of the Q-Q plot."
    )
    misses = [
        (rows.shown.labels[row], rows.actual[row], rows.predictions[row], rows.errors[row])
        for row in largest(np.abs(rows.errors), _MOST_MISSES).tolist()
    ]
    headings = ("row", "actual", "predicted", "residual")
    table = Table(f"Their largest misses in {view.target}", headings, misses, aligned=True)
    charts = [rows.predicted(), rows.residuals(), rows.quantiles(), *filter(None, [influence])]
    return Section("How well it predicts", [text], charts, [table])


def _choice(view: FitView) -> Section:
    found = view.analysis
    rows = [
        (
            MODEL_NAMES[one.model] + " (chosen)" * (one is found.choice),
            one.setting.alpha,
            round(one.parameters),
            one.cv_mse**0.5,
            one.cv_mse,
            one.cv_se,
        )
        for one in found.candidates
    ]
    headings = ("model", "α", "size", "RMSE", "MSE", "SE of MSE")
    charts = [view.comparison()] if len(rows) > 1 else []
    charts += [view.cross_validation(view.tuned)] if view.tuned else []
    text = (
        "A lower error is better, and where the folds cannot tell two models apart the simpler is "
        "preferred. A model's size is its effective number of coefficients."
    )
    return Section(
        "How the model was chosen", [text], charts, [Table("Candidates", headings, rows)]
    )


def _model(view: FitView) -> Section:
    found = view.analysis
    model, errors = found.model, found.standard_errors
    effects, names = model.slopes * found.spreads, model.encoding.names
    extra: list[Cell] = [] if errors is None else [None]
    rows: list[list[Cell]] = [["(intercept)", model.intercept, *extra, None]]
    for at in largest(np.abs(effects), len(names)).tolist():
        error = [] if errors is None else [errors[at]]
        rows.append([names[at], model.slopes[at], *error, effects[at]])
    # The levels of a category that has too many for a column each come last.
    for name, value in list(model.coefficients.items())[len(names) :]:
        rows.append([name, value, *extra, None])
    headings = ("feature", "coefficient", *["standard error"] * len(extra), "effect of one SD")
    charts = [view.coefficients()] if model.slopes.any() else []
    charts += [view.path(view.tuned)] if view.tuned else []
    text = (
        f"A coefficient is the change in {view.target} for one more unit of its feature, with the "
        "others equal. The effect of one standard deviation (SD) puts all features on one scale."
    )
    return Section("The coefficients", [text], charts, [Table("Coefficients", headings, rows)])
