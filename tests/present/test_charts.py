import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from comoment.present.charts import components, regression, residuals, tables
from comoment.present.drawing import resolve


def marks(chart):
    return {mark["key"]: mark for mark in resolve(chart)["marks"]}


def test_scree_shows_shares_their_running_sum_and_each_rule():
    chart = components.scree(
        np.array([2.5, 1, 0.3]), 4, kept=2, threshold=0.8, elbow=2, kaiser=True
    )
    drawn = marks(chart)
    assert [*drawn["kept"]["y2"], *drawn["left"]["y2"]] == pytest.approx([0.625, 0.25, 0.075])
    assert drawn["running"]["y"] == pytest.approx([0.625, 0.875, 0.95])
    assert (drawn["threshold"]["y"], drawn["kaiser"]["y"], drawn["elbow"]["x"]) == (0.8, 0.25, 2)


def test_scatter_matrix_puts_each_row_in_the_right_corner_of_each_panel():
    values = np.array([[0.0, 50, 7], [1, -50, 7], [np.nan, 0, 7]])
    rows = marks(tables.scatter_matrix(values, "abc", correlations=np.eye(3)))["rows"]
    # Panel (row 1, column 0) has a across and b up, and y runs downwards.
    assert rows["x"][:2] == pytest.approx([-0.41, 0.41])
    assert rows["y"][:3] == pytest.approx([0.59, 1.41, 1])
    assert np.isnan(rows["x"][2])
    assert rows["y"][3:] == pytest.approx(2)


def test_biplot_arrows_keep_the_loadings_proportions(rng):
    weights = rng.normal(size=(30, 2))
    names = [str(index) for index in range(30)]
    arrows = marks(components.biplot(rng.normal(size=(50, 2)), weights, names))["columns"]
    shown = list(map(int, arrows["labels"]))
    assert set(shown) == set(np.argsort(np.linalg.norm(weights, axis=1))[-10:])
    stretch = np.c_[arrows["x2"], arrows["y2"]] / weights[shown]
    assert stretch == pytest.approx(abs(stretch[0, 0]))


def test_wide_loadings_show_each_components_heaviest_column(rng):
    weights = rng.normal(size=(5000, 4)) * [100, 1, 1, 0.01]
    chart = components.loadings(weights, [str(index) for index in range(5000)])
    assert set(np.abs(weights).argmax(axis=0).astype(str)) < set(chart.y.categories)
    assert "24 of 5,000" in chart.caption


def test_coefficients_keep_their_names_and_intervals_when_sorted():
    intervals = np.array([[0.0, 2], [-7, -3], [0, 0]])
    chart = regression.coefficients(np.array([1.0, -5, 0]), "abc", intervals)
    assert chart.y.categories == ["b", "a"]
    assert marks(chart)["intervals"]["x"].tolist() == [-7, 0]
    assert chart.caption == "Exactly zero: 1."


def test_quantiles_are_the_expected_normal_order_statistics(rng):
    errors = rng.normal(size=200)
    expected = marks(residuals.quantiles(errors))["rows"]["x"]
    assert expected[np.argsort(errors)] == pytest.approx(stats.probplot(errors)[0][0], abs=0.04)


def test_influential_rows_are_those_of_statsmodels(rng):
    X, y = sm.add_constant(rng.normal(size=(40, 2))), rng.normal(size=40)
    X[[3, 9], [1, 2]], y[[3, 9]] = 6, (9, -9)
    fit = sm.OLS(y, X).fit().get_influence()
    labels = [str(row) for row in range(40)]
    chart = residuals.influence(fit.hat_matrix_diag, fit.resid_studentized_internal, 3, labels)
    flagged = sorted(map(int, marks(chart)["unusual"]["labels"]))
    assert flagged == np.flatnonzero(fit.cooks_distance[0] > 0.5).tolist() == [3, 9]


def test_a_long_loss_curve_is_thinned_but_keeps_both_ends():
    line = marks(regression.loss_curves({"run": 1 / np.arange(1, 100_001)}))["run"]
    assert len(line["x"]) <= 1000
    assert (line["x"][[0, -1]].tolist(), line["y"][-1]) == ([1, 100_000], 1e-5)
