"""Predictions are matched by name, flagged row by row, and honest about their error."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from comoment import InputError, analyze, load


@pytest.fixture(scope="module")
def frame(messy):
    return messy().assign(id=[f"{i:05}" for i in range(400)])


@pytest.fixture(scope="module")
def model(frame):
    return analyze(frame, "y", model="ols").model


def test_columns_are_matched_by_name_in_any_order_and_case(frame, model):
    shuffled = frame.drop(columns=["y", "id"]).iloc[:, ::-1].rename(columns=str.upper)
    np.testing.assert_array_equal(model.predict(shuffled.assign(more=1)), model.predict(frame))


def test_a_column_that_the_model_needs_is_named(frame, model):
    with pytest.raises(InputError, match="'noise'"):
        model.predict(frame.drop(columns="noise"))


def test_the_printed_coefficients_give_the_predictions(frame, model):
    row, slopes = frame.dropna().iloc[0], model.coefficients
    expected = model.intercept + sum(slopes[name] * row[name] for name in ("a", "b", "c", "noise"))
    expected += sum(slopes.get(f"{name}={row[name]}", 0) for name in ("colour", "size"))
    assert model.predict(frame)[row.name] == pytest.approx(expected)


def test_the_models_schema_decides_that_a_code_is_a_category(rng, tmp_path):
    codes = rng.choice(["020", "060", "120"], 200)
    table = pd.DataFrame({"code": codes, "y": 5.0 * (codes == "060") + rng.normal(0, 0.1, 200)})
    table.to_csv(tmp_path / "table.csv", index=False)
    result = analyze(tmp_path / "table.csv", "y").predict_table({"code": [20.0, 60.0, 120.0]})
    assert result["prediction"].to_list() == pytest.approx([0, 5, 0], abs=0.1)
    assert result["new_levels"].null_count() == 3


def test_each_doubtful_row_is_flagged_and_no_other(frame, model):
    rows = frame.dropna().head(6).reset_index(drop=True)
    rows.loc[1, "colour"] = "gren"
    rows.loc[2, ["a", "c", "size"]] = None
    rows.loc[3, "a"] = 100 * frame.a.max()
    rows.loc[4, "colour"] = None  # The training rows had gaps here, so a gap is a known level.
    result = model.predict_table(rows, keep="id", block_rows=2)
    assert result["id"].to_list() == rows.id.tolist()
    assert result["new_levels"].to_list() == [None, "colour", None, None, None, None]
    assert result["imputed"].to_list() == [None, None, "a; c; size", None, None, None]
    assert result["extrapolated"].to_list() == [None, None, None, "a", None, None]
    widths = result["upper"] - result["lower"]
    assert widths[3] > 10 * widths[0]


def test_a_new_level_gets_the_average_of_the_known_ones(frame, model):
    row = frame.dropna().head(1)
    everyone = pd.concat([row] * len(frame)).assign(colour=frame.colour.to_numpy())
    assert model.predict(row.assign(colour="gren")) == pytest.approx(model.predict(everyone).mean())


def test_ordinary_values_in_an_unseen_combination_are_flagged(rng):
    a = rng.standard_normal(500)
    table = pd.DataFrame({"a": a, "b": a + rng.normal(0, 0.05, 500), "y": rng.normal(a)})
    result = analyze(table, "y", model="ols").predict_table({"a": [1.0, 1.0], "b": [1.0, -1.0]})
    assert result["extrapolated"].to_list() == [None, "(combination)"]


def test_a_kept_column_never_replaces_a_result(frame, model):
    result = model.predict_table(frame.assign(prediction="old"), keep=["prediction"])
    assert result["prediction_input"][0] == "old"
    assert result["prediction"].dtype == pl.Float64


def coverage(table, target, rounds, level=0.95, **options):
    """Over rows that neither the fit nor its calibration has seen."""
    covered, dealt = [], np.random.default_rng(0).integers(0, 4, len(table))
    for part in range(rounds):
        held = table.filter(dealt == part)
        result = analyze(table.filter(dealt != part), target, **options).predict_table(
            held, level=level
        )
        covered.append(held[target].cast(float).is_between(result["lower"], result["upper"]))
    return pl.concat(covered).mean()


@pytest.mark.parametrize("log_target", [False, True])
@pytest.mark.parametrize("model", ["auto", "ols", "ridge", "lasso", "elastic-net", "pcr"])
def test_intervals_cover_california(data, model, log_target):
    table = pl.read_csv(data / "california_housing.csv")
    assert (
        0.93 <= coverage(table, "median_house_value", 1, model=model, log_target=log_target) <= 0.97
    )


@pytest.mark.parametrize(
    ("model", "log_target"),
    [("auto", False), ("auto", True), ("ols", False), ("ridge", True), ("pcr", False)],
)
def test_intervals_cover_ames(data, model, log_target):
    table = pl.read_csv(data / "AmesHousing.txt", separator="\t", infer_schema=False)
    assert 0.93 <= coverage(table, "SalePrice", 2, model=model, log_target=log_target) <= 0.97


def test_intervals_cover_at_other_levels_and_on_the_dual_route(rng):
    X = rng.standard_normal((2200, 3)) @ rng.standard_normal((3, 400)) + rng.normal(
        size=(2200, 400)
    )
    table = pl.DataFrame(X).with_columns(y=X[:, :5].sum(axis=1) + rng.standard_t(4, 2200))
    analysis = analyze(table[:200], "y", model="ridge")
    assert analysis.diagnostics.route == "dual"
    for level in (0.5, 0.8, 0.95):
        result = analysis.predict_table(table[200:], level=level)
        covered = table["y"][200:].is_between(result["lower"], result["upper"]).mean()
        assert covered == pytest.approx(level, abs=2.5 * (level * (1 - level) / 200) ** 0.5)


def priced(path, spelling, values):
    path.write_text("v,y\n" + "".join(f"{spelling.format(v)},{2 * v + v % 3}\n" for v in values))
    return path


@pytest.mark.parametrize(
    ("fitted", "new", "message"),
    [
        ("${}", "€{}", r'"€20" is in €, and the model was fitted on numbers in \$'),
        ("${}", "{}%", "is in %"),
        ("{}%", "£{}", "fitted on numbers in %"),
        ("{} kg", "${}", "fitted on numbers in kg"),
        ("{}", "{}%", "up to 59 with no %"),
        ("{}%", "{}", "has 30 with no %"),
    ],
)
def test_a_column_on_another_scale_than_the_models_is_an_error(tmp_path, fitted, new, message):
    analyze(priced(tmp_path / "a.csv", fitted, range(10, 60)), "y").save(tmp_path / "model")
    with pytest.raises(InputError, match=message):
        load(tmp_path / "model").predict(priced(tmp_path / "b.csv", new, [20, 30]))


@pytest.mark.parametrize(
    ("fitted", "new"), [("${}", "{}"), ("{}", "€{}"), ("{}%", "0.{}"), ("0.{}", "{}%")]
)
def test_a_sign_may_be_left_out_where_the_scale_is_the_same(tmp_path, fitted, new):
    analysis = analyze(priced(tmp_path / "a.csv", fitted, range(10, 60)), "y")
    expected = analysis.predict(priced(tmp_path / "b.csv", fitted, [20, 30]))
    assert analysis.predict(priced(tmp_path / "c.csv", new, [20, 30])) == pytest.approx(expected)


def test_no_block_in_another_currency_is_predicted_before_the_error(tmp_path):
    model = analyze(priced(tmp_path / "a.csv", "${}", range(10, 60)), "y").model
    table = model.open(priced(tmp_path / "b.csv", "€{}", range(10, 60)), block_rows=5)
    with pytest.raises(InputError, match="is in €"):
        next(model.frames(table))


def test_a_footnote_gets_no_prediction(frame, model, tmp_path):
    (tmp_path / "new.csv").write_text(f"```\n{frame[:3].to_csv(index=False)}```\n")
    assert model.predict(tmp_path / "new.csv") == pytest.approx(model.predict(frame[:3]))


def test_rows_may_come_as_a_list_of_dicts(frame, model):
    assert model.predict(frame[:9].to_dict("records")) == pytest.approx(model.predict(frame[:9]))
    with pytest.raises(InputError, match="a row or a column"):
        model.predict(frame.iloc[0])
