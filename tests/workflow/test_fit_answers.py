"""`analyze` against published values, peers and the traps of real tables."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from comoment import InputError, analyze


def slopes(analysis):
    return np.array([analysis.intercept, *analysis.coefficients.values()])


def noticed(analysis, *words):
    return any(all(word in notice for word in words) for notice in analysis.notices)


def test_prostate_gives_the_published_coefficients_and_test_errors(data, published):
    frame = pd.read_csv(data / "prostate.csv")
    names = list(frame.loc[:, "lcavol":"pgg45"])
    frame[names] = (frame[names] - frame[names].mean()) / frame[names].std()
    train, test = frame[frame.train == "T"], frame[frame.train == "F"]

    def assert_published(entry, name, found):
        values, digit = published(entry, name)
        assert (np.abs(found - values) <= 0.51 * digit).all()

    ols = analyze(train, "lpsa", features=names, model="ols")
    assert_published("prostate_ols", "coefficients", slopes(ols))
    values, digit = published("prostate_ols", "std_errors")
    assert (np.abs(ols.standard_errors - values[1:]) <= 0.51 * digit[1:]).all()
    # The published penalty scales columns by the root of n, and the command line by that of n − 1.
    lasso = analyze(train, "lpsa", features=names, model="lasso", alpha=0.2092 * (66 / 67) ** 0.5)
    assert_published("prostate_lasso", "coefficients", slopes(lasso))
    for entry, fit in (("prostate_ols", ols), ("prostate_lasso", lasso)):
        assert_published(entry, "test_mse", np.mean((fit.predict(test) - test.lpsa) ** 2))


@pytest.mark.parametrize(
    ("name", "degree", "digits"),
    [
        ("Longley", 0, 13),
        ("Norris", 1, 12),
        ("Wampler1", 5, 12),
        ("Wampler4", 5, 12),
        ("Filip", 10, 7),
    ],
)
def test_ill_conditioned_tables_give_the_certified_coefficients(data, name, degree, digits):
    frame = pd.read_csv(data / "nist" / f"{name}.csv")
    if degree:
        frame = frame[["y"]].assign(**{f"x{k}": frame.x**k for k in range(1, degree + 1)})
    certified = json.loads((data / "nist" / "certified.json").read_text())["linear"][name]
    expected = np.array(certified["coefficients"], dtype=float)
    np.testing.assert_allclose(slopes(analyze(frame, "y", model="ols")), expected, 10.0**-digits)


def test_a_streamed_table_is_read_again_for_its_digits(rng, monkeypatch):
    monkeypatch.setattr("comoment.workflow.batches._KEPT_CELLS", 0)
    x = rng.integers(1000, 1100, 5000).astype(float)
    frame = pd.DataFrame({f"x{k}": x**k for k in range(1, 5)})
    analysis = analyze(frame.assign(y=frame.sum(axis=1)), "y", block_rows=500)
    assert list(analysis.coefficients.values()) == pytest.approx([1, 1, 1, 1], rel=1e-6)


def test_a_perfect_fit_with_a_large_offset_is_exact(rng):
    a, b = rng.integers(-999, 999, (2, 500)) / 64
    frame = pd.DataFrame({"a": a + 1e9, "b": b, "y": a + 2 * b})
    analysis = analyze(frame, "y")
    assert analysis.model.name == "ols"
    assert slopes(analysis) == pytest.approx([-1e9, 1, 2], rel=1e-13)
    assert 0 <= analysis.test.mse < 1e-20
    assert analysis.predict(frame) == pytest.approx(frame.y.to_numpy(), abs=1e-11)


def test_mixed_units_keep_the_small_column(rng):
    x1, x2 = rng.normal(5e7, 2e7, 200), rng.uniform(0, 0.1, 200)
    analysis = analyze(pd.DataFrame({"x1": x1, "x2": x2, "y": 1e-7 * x1 + 100 * x2}), "y")
    assert analysis.coefficients == pytest.approx({"x1": 1e-7, "x2": 100}, rel=1e-10)


def test_collinear_spectra_are_tuned_inside_their_grids(data):
    analysis = analyze(data / "tecator.csv", "fat", drop=["water", "protein"])
    assert all(0 < c.index < len(c.curve.grid) - 1 for c in analysis.candidates[1:])
    assert analysis.test.r2 > 0.93
    assert not noticed(analysis, "duality gap")


def test_weighted_least_squares_with_categories_equals_statsmodels(data, rng):
    frame = pd.read_csv(data / "penguins.csv").dropna()
    frame["w"] = rng.uniform(0.1, 0.5, len(frame))
    peer = smf.wls("body_mass_g ~ bill_length_mm + species", frame, weights=frame.w).fit()
    features = "bill_length_mm,species"
    ours = analyze(frame, "body_mass_g", features=features, weights="w", model="ols")
    order = ["bill_length_mm", "species[T.Chinstrap]", "species[T.Gentoo]"]
    assert list(ours.coefficients) == ["bill_length_mm", "species=Chinstrap", "species=Gentoo"]
    np.testing.assert_allclose(slopes(ours), peer.params[["Intercept", *order]], 1e-10)
    np.testing.assert_allclose(ours.standard_errors, peer.bse[order], 1e-9)


def test_redundant_columns_are_named_and_get_no_standard_error(rng):
    a, b = rng.integers(0, 2, 100), rng.standard_normal(100)
    frame = pd.DataFrame({"a": a, "not_a": 1 - a, "b": b, "y": 10 + rng.standard_normal(100)})
    analysis = analyze(frame, "y", model="ols")
    assert noticed(analysis, "'a', 'not_a'")
    assert np.isnan(analysis.standard_errors).tolist() == [True, True, False]


@pytest.mark.parametrize("model", ["lasso", "ridge", "elastic-net"])
def test_forced_features_are_fitted_in_full_whatever_the_penalty(messy, model):
    frame = messy()
    forced = analyze(frame, "y", model=model, alpha=1e15, force=["noise", "colour"])
    alone = analyze(frame, "y", model="ols", features=["noise", "colour"])
    assert forced.predict(frame) == pytest.approx(alone.predict(frame), abs=1e-8)


def test_the_one_standard_error_rule_takes_the_simplest_model_within_it(data):
    least = analyze(data / "diabetes.tsv", "Y", model="lasso").choice
    simple = analyze(data / "diabetes.tsv", "Y", model="lasso", one_se=True).choice
    assert simple.setting.alpha > least.setting.alpha
    assert simple.parameters < least.parameters
    assert simple.cv_mse <= least.cv_mse + least.cv_se < simple.curve.mean[simple.index - 1]


def test_a_log_target_equals_fitting_the_logarithm(messy):
    frame = messy()
    logged, plain = (
        analyze(frame.assign(y=np.exp(frame.y)), "y", log_target=True),
        analyze(frame, "y"),
    )
    assert logged.coefficients == pytest.approx(plain.coefficients)
    assert logged.predict(frame) == pytest.approx(np.exp(plain.predict(frame)))
    rows = plain.held_out.tested
    errors = np.exp(plain.held_out.actual[rows]) - np.exp(plain.held_out.predicted[rows])
    assert logged.test_in_units.mse == pytest.approx(np.mean(errors**2))


@pytest.mark.parametrize("role", ["category", "identifier"])
def test_groups_expose_a_model_that_only_recognises_its_rows(rng, role):
    twins = pd.DataFrame(rng.standard_normal((40, 61))).add_prefix("x").rename(columns={"x0": "y"})
    frame = pd.concat([twins.assign(person=[f"p{i}" for i in range(40)])] * 5)
    assert analyze(frame, "y", drop="person").test.r2 > 0.99
    assert analyze(frame, "y", group="person", roles={"person": role}).test.r2 < 0.3


def test_a_tie_goes_to_the_simpler_model_and_says_so(data):
    analysis = analyze(data / "california_housing.csv", "median_house_value")
    assert analysis.model.name == "ols"
    assert noticed(analysis, "within noise", "ridge", "least squares")


def test_a_sparse_truth_among_many_columns_goes_to_the_lasso(rng):
    X = rng.standard_normal((120, 60))
    analysis = analyze(
        pd.DataFrame(X).add_prefix("x").assign(y=3 * X[:, 0] + X[:, 1] + rng.normal(size=120)), "y"
    )
    assert analysis.model.name == "lasso"
    assert not noticed(analysis, "within noise")


@pytest.mark.parametrize("log_target", [False, True])
def test_a_feature_that_all_but_equals_the_target_is_noticed(messy, rng, log_target):
    frame = messy().assign(y=lambda f: np.exp(f.y / 2))
    assert not noticed(analyze(frame, "y", log_target=log_target), "all but equal")
    frame["taxed"] = (1.2 * frame.y + rng.normal(0, 0.01, len(frame))).mask(frame.index % 3 == 0)
    assert noticed(analyze(frame, "y", log_target=log_target), "all but equal", "'taxed'")


def test_ames_needs_no_options(data):
    result = analyze(data / "AmesHousing.txt", "SalePrice").to_dict()
    columns = {column["name"]: column for column in result["columns"]}
    assert [name for name, c in columns.items() if c["role"] == "identifier"] == ["Order", "PID"]
    assert result["reference_levels"]["Mas Vnr Type"] == "None"
    assert min(candidate["cv_mse"] for candidate in result["candidates"]) < 28_000**2


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        ({}, {"target": "Why"}, "no column 'Why'"),
        ({}, {"target": "colour"}, "holds text"),
        ({"y": 4.0}, {}, "constant"),
        ({"y": [1.0, 2.0] + [np.nan] * 38}, {}, "2 usable rows, and 38 with no target"),
        ({"a": [1.0] * 39 + [np.inf]}, {}, "'a', row 40"),
        ({"a": np.arange(40) * 1e200}, {}, "'a'.*Change the units"),
        ({"y": np.arange(40.0)}, {"log_target": True}, "row 1: found 0"),
        ({"w": np.arange(40.0) - 1}, {"weights": "w"}, "cannot be negative"),
        ({"site": "one"}, {"group": "site"}, "one fold"),
        ({}, {"time": "colour"}, "numbers or dates"),
        ({}, {"weights": "y"}, "different columns"),
        ({}, {"features": ["a", "y"]}, "cannot be a feature"),
        ({}, {"drop": "a,b,c,colour,size,noise"}, "no columns to use"),
        ({}, {"drop": "a", "force": "a"}, "--force"),
        ({}, {"alpha": 1.0}, "--alpha needs --model"),
        ({}, {"model": "ridge", "alpha": float("nan")}, "finite"),
        ({}, {"model": "forest"}, "one of"),
        ({}, {"model": "pcr", "components": 99}, "only"),
        ({}, {"folds": 1}, "--folds"),
        ({}, {"test_size": 20}, "--test-size"),
        ({}, {"trees": 3}, "no option 'trees'"),
    ],
)
def test_bad_input_gets_a_message_that_names_the_cause(messy, change, options, words):
    with pytest.raises(InputError, match=words):
        analyze(messy(40).assign(**change), **({"target": "y"} | options))


def test_true_and_false_are_one_and_zero_as_a_target(rng, tmp_path):
    x = rng.standard_normal(50)
    frame = pd.DataFrame({"x": x, "y": x + rng.standard_normal(50) > 0})
    frame.to_csv(tmp_path / "table.csv", index=False)
    for table in frame, tmp_path / "table.csv":
        for roles in {}, {"y": "number"}:
            found = slopes(analyze(table, "y", model="ols", roles=roles))
            np.testing.assert_allclose(found[::-1], np.polyfit(x, frame.y.astype(float), 1))


def test_a_test_of_few_groups_gets_a_notice(rng):
    frame = pd.DataFrame(rng.standard_normal((300, 2)), columns=["x", "y"])
    for n_groups in 6, 60:
        found = analyze(frame.assign(site=np.arange(300) % n_groups), "y", group="site")
        assert noticed(found, "test rows hold only", "'site'") == (n_groups == 6)


def test_a_negative_r2_that_beats_guessing_is_explained(rng, tmp_path):
    t = np.arange(200.0)
    y = t + 40 * (t >= 160) + rng.standard_normal(200)
    found = analyze({"t": t, "x": t + rng.standard_normal(200), "y": y}, "y", time="t")
    assert found.test.r2 < 0 < found.test.baseline_mse - found.test.mse
    assert noticed(found, "R² is negative")
    found.report(tmp_path / "report.html")
    assert "better than the training mean, but worse" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("weights", [None, "w"])
def test_the_folds_of_a_streamed_table_resolve_nearly_equal_columns(rng, monkeypatch, weights):
    a, apart, noise, c = rng.standard_normal((4, 3000))
    frame = pd.DataFrame({"a": a, "b": a + 1e-9 * apart, "y": 5 * apart + a + 0.1 * noise})
    frame = frame.assign(c=np.where(c > 1, np.nan, c), k=rng.choice([*"pqr"], 3000))
    frame = frame.assign(w=rng.uniform(1, 2, 3000)) if weights else frame
    held = analyze(frame, "y", weights=weights)
    monkeypatch.setattr("comoment.workflow.batches._KEPT_CELLS", 0)
    streamed = analyze(frame, "y", weights=weights, block_rows=700)
    assert streamed.choice.cv_mse == pytest.approx(0.1**2, rel=0.1)
    assert streamed.choice.by_fold == pytest.approx(held.choice.by_fold, rel=1e-4)
    assert streamed.test.mse == pytest.approx(held.test.mse, rel=1e-4)
    errors = analyze(frame, "y", weights=weights, model="ols").standard_errors
    assert errors[1] == pytest.approx(0.1 / 1e-9 / 3000**0.5, rel=0.1)


def test_exactly_redundant_columns_cost_the_folds_no_second_pass(rng, monkeypatch):
    a, b, noise = rng.standard_normal((3, 3000))
    monkeypatch.setattr("comoment.workflow.batches._KEPT_CELLS", 0)
    monkeypatch.delattr("comoment.workflow.training.condensed")
    analysis = analyze({"a": a, "b": b + 1e3, "sum": a + b, "y": a + noise}, "y")
    assert analysis.choice.cv_mse == pytest.approx(1, rel=0.1)


def test_a_target_worked_out_from_two_features_is_named_as_a_leak(rng):
    start, length, other = rng.uniform(0, [[9000], [900], [1]], (3, 300))
    table = {"start": start, "end": start + length, "other": other, "y": length}
    assert noticed(analyze(table, "y"), "follows exactly from", "'start'", "'end'")
    assert not noticed(analyze(table, "y"), "'other'")
    assert not noticed(analyze(table | {"y": length + other**2}, "y", drop="other"), "leaks")
