"""Each explorer is dragged and pressed in Chromium, and its numbers are worked out again here."""

from fractions import Fraction

import numpy as np
import pytest
from scipy.optimize import minimize

import comoment
from comoment.datasets import load_example


def eigenvalues(X):
    return np.linalg.eigvalsh(np.cov(X.T))[::-1]


def test_matrix_shows_the_cell_that_is_clicked(visit):
    tab, X = visit("matrix?data=iris"), load_example("iris").X
    tab.click("matrix", 0.6, 1 - 100.5 / 150)
    row = int(tab.value("row"))
    assert abs(row - 101) <= 1
    tab.shows(f"Row {row}, column 3", X[row - 1, 2])
    assert "petal_length" in tab.page.locator('[data-panel="matrix"] .cm-tip').text_content()
    tab.set("standardize", True)
    tab.shows(f"Row {row}, column 3", (X[row - 1, 2] - X[:, 2].mean()) / X[:, 2].std(ddof=1))
    tab.set("ones", True)
    tab.click("vector", 0.1, 0.5)
    tab.shows(f"Row {row}, column 1", 1)
    tab.shows("Columns d", 5)
    tab.set("data", "housing")
    tab.shows("Samples n", 506)


def test_matrix_links_a_pixel_to_its_column(visit):
    tab = visit("matrix?data=digit&row=1")
    tab.click("picture", 7.5 / 28, 1 - 15.5 / 28)
    tab.shows(f"Row 1, column {15 * 28 + 8}", load_example("mnist").X[0, 15 * 28 + 7])
    assert (tab.readings()["Samples n"], tab.readings()["Columns d"]) == ("1", "784")


def test_covariance_follows_a_point_and_correlation_ignores_scale(visit):
    tab = visit("covariance")
    far = int(tab.data()[:, 0].argmax())
    tab.drag("pair", "rows", 0.9, 0.1, far)
    assert tab.centre("pair", "rows", far) == pytest.approx(tab.pixel("pair", 0.9, 0.1), abs=25)
    X = tab.data()
    tab.shows("Covariance", np.cov(X.T)[0, 1])
    tab.shows("Eigenvalue 2", eigenvalues(X)[1])
    tab.set("scale", 4)
    tab.shows("Covariance", 4 * np.cov(X.T)[0, 1])
    tab.shows("Correlation", np.corrcoef(X.T)[0, 1])
    tab.set("standardize", True)
    assert tab.readings()["Covariance"] == tab.readings()["Correlation"]


def test_covariance_cells_choose_a_pair_and_clicks_add_points(visit):
    tab = visit("covariance?data=iris")
    tab.click("correlation", 2.5 / 4, 0.5 / 4)
    tab.shows("Correlation", np.corrcoef(load_example("iris").X.T)[2, 3])
    panel = tab.pixel("pairs", 2.5 / 4, 0.5 / 4)
    assert tab.centre("pairs", "chosen") == pytest.approx(panel, abs=1)
    tab.set("data", "custom")
    tab.click("pair", 0.9, 0.2)
    X = tab.data()
    assert len(X) == 6
    tab.shows("Correlation", np.corrcoef(X.T)[0, 1])


def test_projection_follows_u(visit):
    tab = visit("projection")
    X = tab.data()
    tab.drag("cloud", "u", 0.2, 0.8)
    assert tab.value("angle") == pytest.approx(135, abs=0.6)
    for panel in ("cloud", "variance"):
        if panel == "variance":
            tab.drag("variance", "now", 0.5, 0.5)
            assert tab.value("angle") == pytest.approx(180, abs=1.5)
        angle = np.radians(tab.value("angle"))
        tab.shows("Variance along u", np.var(X @ [np.cos(angle), np.sin(angle)], ddof=1))
    tab.press("Turn to the maximum")
    tab.shows("Variance along u", eigenvalues(X)[0])


def test_pca_takes_its_steps_and_follows_a_point(visit):
    tab = visit("pca")
    X = tab.data()
    assert len(X) == 100
    tab.drag("raw", "rows", 0.1, 0.9, int(X[:, 0].argmax()))
    values = eigenvalues(tab.data())
    tab.shows("Eigenvalue 1", values[0])
    tab.shows("Variance kept", values[0] / values.sum())
    tab.shows("Reconstruction error", values[1] * 99 / 100)
    tab.press("Center")
    start = tab.centre("centred", "mean")
    tab.page.get_by_text("The mean is now at the origin").wait_for()
    assert tab.centre("centred", "mean")[0] < start[0] - 20
    for label, text in [("Find PCs", "at right angles"), ("Project", "Keeping 1 of 2")]:
        tab.press(label)
        tab.page.locator(".cx-remark", has_text=text).wait_for()
    heights = [tab.centre("projected", "rows", at)[1] for at in range(5)]
    assert np.ptp(heights) < 0.1


def test_scree_threshold_finds_the_fewest_components(visit):
    tab = visit("scree")
    tab.shows("Elbow", 3)
    tab.set("data", "states")
    X = load_example("states").X
    values = np.linalg.eigvalsh(np.corrcoef(X.T))[::-1]
    shares = np.cumsum(values) / 15
    tab.drag("cumulative", "threshold", 0.5, 0.7 / 1.05)
    assert tab.value("threshold") == pytest.approx(0.7, abs=0.01)
    tab.shows("k for the threshold", np.argmax(shares >= tab.value("threshold")) + 1)
    tab.set("threshold", 0.99)
    tab.shows("k for the threshold", np.argmax(shares >= 0.99) + 1)
    assert f"keeps {(values > 1).sum()}" in tab.remark()
    tab.drag("error", "k", 0.3, 0.5)
    tab.shows("Reconstruction error", values[int(tab.value("k")) :].sum() * 47 / 48)


def test_eigenfaces_error_is_that_of_the_svd(visit):
    tab, X = visit("eigenfaces"), load_example("faces").X
    tab.press("Another face")
    tab.drag("error", "k", 0.5, 0.5)
    K, centred = int(tab.value("k")), X - X.mean(axis=0)
    axes, face = np.linalg.svd(centred, full_matrices=False)[2][:K], centred[37]
    tab.shows("RMS error", np.sqrt(np.mean((face - face @ axes.T @ axes) ** 2)))
    tab.shows("Storage saved", 1 - (248 * K + 2576 * (K + 1)) / X.size)
    captions = tab.page.locator('[data-panel="ladder"] text').all_text_contents()
    assert captions[:5] == [f"K = {K}" for K in (1, 20, 40, 50, 80)]


@pytest.mark.parametrize("data", ["circles", "moons", "spiral"])
def test_kernel_component_is_the_centred_kernels_first(visit, data):
    tab = visit(f"kernel?data={data}")
    X, centring = tab.data(), np.eye(200) - 1 / 200
    kernel = np.exp(-((X[:, None] - X) ** 2).sum(axis=2) / (2 * tab.value("width") ** 2))
    values, vectors = np.linalg.eigh(centring @ kernel @ centring)
    what, hidden = (
        ("position", np.arange(200)) if data == "spiral" else ("group", np.arange(200) > 99)
    )
    tab.shows("Kernel PC1's share", values[-1] / values.sum())
    tab.shows(f"Kernel |r| with {what}", abs(np.corrcoef(hidden, vectors[:, -1])[0, 1]))
    assert "follows" in tab.remark()


def test_autoencoder_trains_live_meets_pca_if_linear_and_else_beats_it(visit):
    tab = visit("autoencoder")
    tab.page.locator(".cx-remark", has_text="below PCA's").wait_for()
    tab.press("Pause")
    paused = tab.readings()
    tab.page.wait_for_timeout(300)
    assert tab.readings() == paused
    least = eigenvalues(load_example("digits").X)[2:].sum() * 1796 / 1797 / 64
    tab.shows("PCA's error", least)
    tab.set("epoch", 80)
    assert float(tab.readings()["Network's error"]) < 0.8 * least
    tab.set("activation", "linear")
    tab.set("epoch", 80)
    assert float(tab.readings()["Network's error"]) == pytest.approx(least, rel=2e-3)


def test_regression_follows_points_and_line_and_fits(visit):
    tab = visit("regression")
    tab.drag("data", "rows", 0.8, 0.1, 19)
    x, y = tab.data().T
    assert (x[19], y[19]) == pytest.approx((8, 0.9), abs=0.05)
    tab.drag("data", "grips", 0.9, 0.8, 1)
    w, b = (float(tab.query()[name]) for name in "wb")
    assert (w + b, 9 * w + b) == pytest.approx((3.7, 7.2), abs=0.05)
    tab.shows("Loss (MSE)", np.mean((y - w * x - b) ** 2))
    tab.press("Fit OLS")
    assert (tab.value("w"), tab.value("b")) == pytest.approx(np.polyfit(x, y, 1), rel=1e-3)
    tab.shows("R²", np.corrcoef(x, y)[0, 1] ** 2)
    before = tab.mark("loss", "here").get_attribute("d")
    tab.page.locator('[data-panel="loss"] svg').first.press("ArrowLeft")
    assert tab.mark("loss", "here").get_attribute("d") != before


def test_regression_on_a_large_table_uses_every_row_that_has_a_target(visit, own_table):
    tab = visit("regression")
    tab.upload(own_table.path)
    tab.set("features", "2")
    tab.press("Fit OLS")
    rows = own_table.X[~np.isnan(own_table.X[:, 3])]
    rows = np.where(np.isnan(rows), np.nanmean(rows, axis=0), rows)
    fit, rss, *_ = np.linalg.lstsq(np.c_[rows[:, :2], np.ones(len(rows))], rows[:, 3])
    tab.shows("OLS slope", fit[0])
    tab.shows("Loss (MSE)", rss[0] / len(rows))
    assert tab.page.locator('[data-mark="rows"] > *').count() == 600


@pytest.mark.parametrize("penalty", ["l1", "l2"])
def test_regularised_solution_minimises_the_objective(visit, penalty):
    tab = visit(f"regularisation?penalty={penalty}&correlation=-0.6")
    tab.drag("plane", "ols", 0.2, 0.8)
    tab.drag("weights", "alpha", 0.45, 0.5)
    query = tab.query()
    ols, alpha = np.array([float(query["first"]), float(query["second"])]), float(query["alpha"])
    assert ols == pytest.approx([-2.4, 3.6], abs=0.05)

    def objective(theta):
        size = np.abs(theta).sum() if penalty == "l1" else theta @ theta
        return (theta - ols) @ [[1, -0.6], [-0.6, 1]] @ (theta - ols) + alpha * size

    best = minimize(objective, ols, method="Nelder-Mead", tol=1e-10).x
    tab.shows("θ₁", best[0])
    tab.shows("θ₂", best[1])


def test_lasso_reaches_a_corner_as_alpha_is_animated(visit):
    tab = visit("regularisation?correlation=0&alpha=5")
    assert tab.readings()["Exactly zero"] == "1 of 2"
    tab.shows("θ₁", 3 - 5 / 2)
    tab.press("Animate α")
    tab.page.wait_for_timeout(300)
    tab.press("Pause")
    assert 0.05 < tab.value("alpha") < 5


def test_descent_steps_as_the_closed_form_does(visit):
    tab = visit("descent")
    tab.click("map", 0.75, 0.25)
    tab.drag("map", "start", 0.9, 0.8)
    start = np.array([float(tab.query()[name]) for name in "xy"])
    assert start == pytest.approx([2.4, 1.8], abs=0.03)
    points = start * np.array([0.8, 0.5]) ** np.arange(200)[:, None]
    tab.shows("Steps to converge", np.argmax(np.linalg.norm(points * [2, 5], axis=1) <= 1e-3))
    for _ in range(3):
        tab.press("Step")
    tab.shows("Loss", points[2] ** 2 @ [1, 2.5])
    tab.set("rate", 0.28)
    tab.press("Run")
    tab.page.locator("dd", has_text="Converged").wait_for()
    tab.set("rate", 0.5)
    assert tab.readings()["Status"] == "Diverging"


def test_race_has_a_slow_a_good_and_a_diverging_lane(visit):
    tab = visit("race")

    def statuses():
        return [text.split(" · ")[1] for text in tab.page.locator(".cx-status").all_text_contents()]

    assert statuses() == ["Converging", "Converged", "Diverging"]
    tab.shows("Best rate", 2 / 7)
    tab.shows("Stable below", 2 / 5)
    tab.drag("b", "start", 0.75, 0.75)
    start = np.array([float(tab.query()[name]) for name in "xy"])
    tab.shows("Final loss of A", (start * np.array([0.98, 0.95]) ** 60) ** 2 @ [1, 2.5])
    tab.drag("rates", "rates", 0.41 / 0.57, 0.5, 1)
    assert statuses()[1] == "Oscillating"
    for preset, last in [
        ("Too Small", "Converging"),
        ("Just Right", "Converged"),
        ("Too Large", "Diverging"),
    ]:
        tab.press(preset)
        assert statuses()[2] == last
    tab.press("Reset All")
    tab.shows("Final loss of C", start**2 @ [1, 2.5])
    tab.set("speed", 30)
    tab.press("Run All")
    tab.page.locator(".cx-status", has_text="C · Diverging").wait_for()


def test_pipeline_learns_from_training_rows_alone_and_downloads(visit, open_page, tmp_path):
    tab, data = visit("pipeline?pca=1&alpha=10"), load_example("diabetes")
    tab.page.locator('button[value="split"]').hover()
    assert "must come after" in tab.page.get_by_role("tooltip").text_content()
    tab.set("stage", "pca")
    tab.drag("chart", "threshold", 0.5, 0.8 / 1.05)
    test, train = np.split(np.random.default_rng(0).permutation(442), [88])
    Z = (data.X - data.X[train].mean(axis=0)) / data.X[train].std(axis=0, ddof=1)
    _, singular, axes = np.linalg.svd(Z[train], full_matrices=False)
    k = np.argmax(np.cumsum(singular**2) >= tab.value("threshold") * (singular**2).sum()) + 1
    scores, y = Z @ axes[:k].T, data.y
    predicted = y[train].mean() + scores @ (scores[train].T @ y[train] / (singular[:k] ** 2 + 10))
    assert f"{k} of 10 components kept" in tab.page.locator(".cx-output").text_content()
    for solver in ("iterative", "exact"):
        tab.set("solver", solver)
        tab.shows("Test MSE", np.mean((y - predicted)[test] ** 2))

    for what in ("model", "report"):
        with tab.page.expect_download() as download:
            tab.press(f"Download {what}")
        download.value.save_as(tmp_path / download.value.suggested_filename)
    table = comoment.load(tmp_path / "model.comoment").predict_table("example:diabetes")
    assert table["prediction"].to_numpy() == pytest.approx(predicted, rel=1e-9)
    assert 0.9 < ((table["lower"].to_numpy() < y) & (y < table["upper"].to_numpy())).mean() < 1
    report = open_page()
    report.goto((tmp_path / "report.html").as_uri())
    assert report.locator(".cm-plot").count() == 8


def test_pseudorandom_period_is_found_by_counting(visit):
    tab = visit("pseudorandom")
    for name, value in {"a": 21, "c": 4, "m": "10^3", "seed": 7}.items():
        tab.set(name, value)
    values = [7]
    for _ in range(1000):
        values.append((21 * values[-1] + 4) % 1000)
    tab.shows("Period", values[1:].index(7) + 1)
    tab.shows("Your mean", np.mean(values[1:]) / 1000)
    for preset, period in [("Tiny", 16), ("MINSTD", 2**31 - 2), ("RANDU", 2**29)]:
        tab.press(preset)
        tab.shows("Period", period)
    # Seen along its planes, RANDU's cube is 15 stripes.
    across = tab.page.locator('[data-panel="lcg-triples"] [data-mark="runs"] > *').evaluate_all(
        "all => all.map(point => point.getBBox()).map(box => [box.x, box.y])"
    )
    x, y = np.transpose(across)
    gaps = max((np.diff(np.sort(x + tilt * y)) > 4).sum() for tilt in np.linspace(-0.2, 0.2, 81))
    assert 12 <= gaps <= 14


def test_secretary_is_played_by_hand_and_its_curves_are_exact(visit):
    tab = visit("secretary")
    assert (tab.readings()["Chance of the best"], tab.readings()["Best n: chance"]) == (
        "0.384",
        "7",
    )
    for _ in range(4):
        tab.press("Pass")
    assert tab.page.locator('[data-mark="scores"] > *').count() == 5
    tab.press("Hire")
    heights = [tab.mark("game", "scores", at).bounding_box()["height"] for at in range(20)]
    assert f"candidate 5, who ranks {sum(h >= heights[4] for h in heights)} of" in tab.remark()
    tab.drag("chance", "cutoff", 0.7, 0.5)
    n = int(tab.value("cutoff"))
    exact = float(Fraction(n, 20) * sum(Fraction(1, i) for i in range(n, 20)))
    tab.shows("Chance of the best", exact)
    assert float(tab.readings()["Simulated"]) == pytest.approx(exact, abs=0.025)
    tab.drag("rank", "cutoff", 0.2, 0.5)
    tab.set("candidates", 5)
    tab.press("New game")
    tab.press("Follow the rule")
    tab.page.get_by_text("You hired").wait_for()
    mine, rules = (part.split("candidate ")[1][0] for part in tab.remark().split(". ")[:2])
    assert mine == rules
