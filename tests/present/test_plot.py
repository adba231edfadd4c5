import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn import linear_model

import comoment
from comoment import InputError, plot


@pytest.fixture
def X(rng):
    values = rng.normal(size=(80, 4)) @ rng.normal(size=(4, 4))
    return pd.DataFrame(values, columns=list("abcd"), index=[f"site {i}" for i in range(80)])


@pytest.fixture
def y(X, rng):
    return (X @ [3, -2, 0, 1] + rng.normal(size=80)).rename("yield")


def artist(ax, key):
    return next(child for child in ax.get_children() if child.get_gid() == key)


def points(ax, key="rows"):
    return np.vstack([one.get_offsets().data for one in ax.collections if one.get_gid() == key])


def names(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def test_scree_runs_over_the_whole_spectrum_and_marks_the_threshold(X):
    _, given = plt.subplots()
    ax = plot.scree(comoment.PCA(0.8, standardize=True).fit(X), ax=given)
    assert ax is given
    eigenvalues = np.linalg.eigvalsh(X.corr())[::-1]
    assert artist(ax, "running").get_ydata() == pytest.approx(eigenvalues.cumsum() / 4)
    assert (
        artist(ax, "threshold").get_ydata()[0],
        artist(ax, "kaiser").get_ydata()[0],
    ) == pytest.approx((0.8, 0.25))


def test_scores_are_the_chosen_components_coloured_by_a_column(X):
    pca, table = comoment.PCA(3).fit(X), X.assign(side=["left"] * 30 + ["right"] * 50)
    ax = plot.scores(pca, table, color="side", components=(3, 1))
    assert points(ax) == pytest.approx(pca.transform(X)[:, [2, 0]])
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["left", "right"]
    assert ax.get_xlabel() == f"PC3 ({pca.explained_variance_ratio_[2]:.1%})"


def test_the_one_outlier_among_many_rows_is_drawn_and_named(rng):
    X = rng.normal(size=(50_000, 4)) * [5, 3, 1, 1]
    X[12_345, 3] = 30
    ax = plot.outliers(comoment.PCA(2).fit(X), X)
    assert "row 12345" in [text.get_text() for text in ax.texts]
    assert "2,000 of the 50,000 rows" in ax.figure.get_supxlabel()


def test_reconstructions_come_closer_and_end_at_the_original(rng):
    images = rng.random((40, 3, 4))
    pca = comoment.PCA().fit(images.reshape(40, -1))
    original, *rebuilt = (
        one.get_array().astype(int)
        for one in plot.reconstructions(pca, images[0], [1, 6, 12]).images
    )
    errors = [np.abs(picture - original).mean() for picture in rebuilt]
    assert errors[0] > errors[1] > errors[2] == 0


def test_intervals_and_influence_are_those_of_statsmodels(X, y):
    model, theirs = comoment.LinearRegression().fit(X, y), sm.OLS(y, sm.add_constant(X)).fit()
    ax = plot.coefficients(model)
    ends = np.array(artist(ax, "intervals").get_segments())[:, :, 0]
    assert ends == pytest.approx(theirs.conf_int().loc[names(ax.yaxis)].to_numpy())
    found = theirs.get_influence()
    expected = np.c_[found.hat_matrix_diag, found.resid_studentized_internal]
    assert points(plot.influence(model, X, y)) == pytest.approx(expected)


@pytest.mark.parametrize("name", ["LassoCV", "RidgeCV", "ElasticNetCV"])
def test_the_path_passes_through_the_fit_at_the_least_error(name, X, y):
    model = getattr(comoment, name)(standardize=True).fit(X, y)
    ax = plot.path(model, X[list("dcba")], y)
    lines = [line for line in ax.lines if line.get_gid() != "chosen"]
    at = np.argmin(np.abs(lines[0].get_xdata() - model.alpha_))
    drawn = sorted(line.get_ydata()[at] for line in lines if line.get_ydata()[at])
    assert drawn == pytest.approx(sorted(model.coef_[model.coef_ != 0]), abs=1e-3)
    grid, errors = points(plot.cross_validation(model), "errors").T
    assert grid[errors.argmin()] == model.alpha_


def test_errors_of_any_regressor_can_be_drawn(X, y):
    model = linear_model.HuberRegressor().fit(X, y)
    ax = plot.residuals(model, X, y)
    assert points(ax) == pytest.approx(np.c_[model.predict(X), y - model.predict(X)])
    assert ax.get_xlabel() == "predicted yield"


def test_a_frame_an_array_and_a_summary_give_the_same_correlations(X):
    expected = [f"{value:.2f}".replace("-", "−") for value in X.corr().to_numpy().flat]
    for data in (X, X.to_numpy(), comoment.summarize(X)):
        assert [text.get_text() for text in plot.correlation(data).texts] == expected


def test_every_plot_renders_with_no_text_cut_off(X, y):
    table = X.assign(y=y)
    fit, reduction = comoment.analyze(table, "y"), comoment.reduce(X, components=2)
    given = dict.fromkeys(["scree", "scores", "biplot", "loadings", "outliers"], (reduction,))
    given |= dict.fromkeys(["data_matrix", "scatter_matrix", "covariance", "correlation"], (X,))
    given["reconstructions"] = reduction, X.iloc[0].to_numpy().reshape(2, 2)
    given["component_images"] = reduction, (2, 2)
    given["loss"] = (comoment.GradientDescentRegressor().fit(X, y),)
    for name in plot.__all__:
        ax = getattr(plot, name)(*given.get(name, (fit,)))
        ax.figure.savefig(io.BytesIO(), format="raw")
        assert ax.has_data()
        drawn, page = ax.figure.get_tightbbox(), ax.figure.bbox_inches.padded(0.01)
        assert all(page.contains(*corner) for corner in drawn.get_points()), name
        plt.close(ax.figure)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda X, y: plot.scree(comoment.PCA()), "not fitted"),
        (lambda X, y: plot.scree(X), "needs a PCA"),
        (lambda X, y: plot.scores(comoment.PCA().fit(X)), "pass X too"),
        (lambda X, y: plot.scores(comoment.PCA().fit(X), X, color="e"), "no column 'e'"),
        (lambda X, y: plot.scores(comoment.PCA().fit(X), X, color=[1, 2]), "each of 80 rows"),
        (lambda X, y: plot.biplot(comoment.PCA(1).fit(X), X), "kept only 1"),
        (lambda X, y: plot.loadings(comoment.KernelPCA(2).fit(X)), "not KernelPCA"),
        (lambda X, y: plot.reconstructions(comoment.PCA().fit(X), X.iloc[0]), "pass shape"),
        (lambda X, y: plot.path(comoment.LinearRegression().fit(X, y), X, y), "a ridge"),
        (lambda X, y: plot.path(comoment.PCRegressionCV().fit(X, y), X, y), "a ridge"),
        (lambda X, y: plot.cross_validation(comoment.Lasso().fit(X, y)), "such as LassoCV"),
        (lambda X, y: plot.coefficients(comoment.Ridge().fit(X, X)), "one target"),
        (lambda X, y: plot.qq(comoment.Ridge().fit(X, y), X, y[:5]), "one row for each"),
    ],
)
def test_wrong_input_is_named_and_leaves_no_figure(draw, message, X, y):
    with pytest.raises(InputError, match=message):
        draw(X, y)
    assert not plt.get_fignums()
