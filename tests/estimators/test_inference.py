import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from statsmodels.stats.outliers_influence import variance_inflation_factor

import comoment as cm


@pytest.fixture
def table(rng):
    X = rng.normal(3, 1, (40, 3)) + rng.normal(size=(40, 1))
    return X, X @ [1, 0, -2] + 4 + rng.normal(size=40) * X[:, 0]


@pytest.mark.parametrize("kind", ["classical", "HC0", "HC1", "HC2", "HC3"])
@pytest.mark.parametrize("constant", ["fitted", "given", "none"])
@pytest.mark.parametrize("weighted", [False, True])
def test_summary_matches_statsmodels(kind, constant, weighted, table, rng):
    X, y = table
    weights = rng.uniform(0.5, 2, 40) if weighted else np.ones(40)
    design = X if constant == "none" else sm.add_constant(X)
    theirs = sm.WLS(y, design, weights).fit(
        cov_type=kind.replace("classical", "nonrobust"), use_t=True
    )
    given = design if constant == "given" else X
    model = cm.LinearRegression(fit_intercept=constant == "fitted").fit(given, y, weights)
    ours = model.summary(given, y, weights, cov_type=kind, level=0.9)
    left_out = np.log(weights).sum()
    expected = {
        **{"coefficient": theirs.params, "std_error": theirs.bse, "t": theirs.tvalues},
        **{
            "p": theirs.pvalues,
            "lower": theirs.conf_int(0.1)[:, 0],
            "upper": theirs.conf_int(0.1)[:, 1],
        },
        **{"r2": theirs.rsquared, "adjusted_r2": theirs.rsquared_adj, "f": theirs.fvalue},
        **{"f_p": theirs.f_pvalue, "aic": theirs.aic + left_out, "bic": theirs.bic + left_out},
    }
    for name, value in expected.items():
        assert_allclose(ours[name], value, rtol=1e-9, err_msg=name)


def test_influence_intervals_and_inflation_match_statsmodels(table):
    X, y = table
    model, theirs = cm.LinearRegression().fit(X, y), sm.OLS(y, sm.add_constant(X)).fit()
    ours, influence = model.influence(X, y), theirs.get_influence()
    assert_allclose(ours.residual, theirs.resid)
    assert_allclose(ours.leverage, influence.hat_matrix_diag)
    assert_allclose(ours.studentized, influence.resid_studentized_internal)
    assert_allclose(ours.cooks_distance, influence.cooks_distance[0])
    new = theirs.get_prediction(sm.add_constant(2 * X))
    assert_allclose(model.predict_interval(2 * X), new.conf_int(obs=True))
    assert_allclose(
        model.predict_interval(2 * X, kind="confidence", level=0.8), new.conf_int(alpha=0.2)
    )
    inflation = [variance_inflation_factor(sm.add_constant(X), j) for j in (1, 2, 3)]
    assert_allclose(model.summary()["vif"][1:], inflation)


def test_redundant_columns_get_no_p_value(rng):
    a, b = rng.integers(0, 2, 50), rng.normal(size=50)
    frame, y = pd.DataFrame({"a": a, "not a": 1 - a, "b": b}), 10 + rng.normal(size=50)
    model = cm.LinearRegression().fit(frame, y)
    table, reduced = model.summary(), sm.OLS(y, sm.add_constant(np.c_[a, b])).fit()
    assert_allclose(table["p"], [np.nan, np.nan, np.nan, reduced.pvalues[2]])
    assert_allclose(table["f_p"], reduced.f_pvalue)
    assert "redundant: intercept, a, not a." in table.as_text()
    intervals = model.predict_interval([[1, 0, 0.5], [1, 1, 0.5]])
    assert_allclose(intervals[0], reduced.get_prediction([1, 1, 0.5]).conf_int(obs=True)[0])
    assert np.isnan(intervals[1]).all()


@pytest.mark.parametrize("kind", ["HC0", "HC1", "HC2", "HC3"])
def test_level_with_one_row_has_no_robust_error(kind, table):
    X, y = np.c_[table[0], np.arange(40) == 3], table[1]
    model = cm.LinearRegression().fit(X, y)
    summary = model.summary(X, y, cov_type=kind)
    assert np.isnan(summary["p"]).tolist() == [False] * 4 + [True]
    assert "leverage 1: x3" in summary.as_text()
    assert np.isnan(model.influence(X, y).cooks_distance).nonzero()[0].tolist() == [3]


def test_saturated_fit_has_no_p_values(table):
    summary = cm.LinearRegression().fit(table[0][:4], table[1][:4]).summary()
    assert np.isnan([*summary["p"], summary["f_p"]]).all()


@pytest.mark.parametrize(
    "model", [cm.Ridge(), cm.LassoCV(), cm.PCRegressionCV(), cm.LinearRegression(positive=True)]
)
def test_penalised_fit_has_coefficients_and_no_p_values(model, table):
    frame = model.fit(*table).summary().to_frame()
    assert frame.columns.tolist() == ["term", "coefficient"]
    assert_allclose(frame["coefficient"], np.r_[model.intercept_, model.coef_])


def test_column_names_stay_text_in_html(table):
    frame = pd.DataFrame(table[0], columns=["<script>", "a&b", "c"])
    page = cm.LinearRegression().fit(frame, table[1]).summary().as_html()
    assert "<td>&lt;script&gt;</td>" in page
    assert "<script>" not in page


def test_robust_errors_refuse_other_rows(table):
    X, y = table
    for others in [(X, y + 1), (X, y[::-1]), (X, y, np.full(40, 5.0))]:
        with pytest.raises(cm.InputError, match="differ"):
            cm.LinearRegression().fit(X, y).summary(*others, cov_type="HC3")


def test_constant_target_has_no_f_test(table):
    assert np.isnan(cm.LinearRegression().fit(table[0], np.full(40, 5.0)).summary()["f_p"])
