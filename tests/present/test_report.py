import html
import re
import shlex
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

import comoment
from comoment.cli.app import app
from comoment.present.views.fit import FitView

TARGETS = {
    "penguins.csv": "body_mass_g",
    "AmesHousing.txt": "SalePrice",
    "nci60.csv": "g1",
    "california_housing.csv": "median_house_value",
}
# The texts of a chart that leave its picture, or that run into another upright one.
MISPLACED_TEXTS = """() => [...document.querySelectorAll(".cm-stage > svg")].flatMap((svg) => {
  const frame = svg.getBoundingClientRect();
  const texts = [...svg.querySelectorAll("text:not(:empty)")];
  const upright = texts.filter((text) => !text.hasAttribute("transform"));
  const common = (a, b) => Math.min(
    Math.min(a.x + a.width, b.x + b.width) - Math.max(a.x, b.x),
    Math.min(a.y + a.height, b.y + b.height) - Math.max(a.y, b.y),
  );
  const boxes = upright.map((text) => text.getBBox());
  const colliding = upright.filter((_, i) => boxes.slice(0, i).some(b => common(boxes[i], b) > 2));
  const clipped = texts.filter((text) => {
    const { left, right, top, bottom } = text.getBoundingClientRect();
    const beyond = [frame.left - left, right - frame.right, frame.top - top, bottom - frame.bottom];
    return Math.max(...beyond) > 3;
  });
  return [...colliding, ...clipped].map((text) => text.textContent);
})"""
ANALYSES = {
    "describe": comoment.describe,
    "pca": comoment.reduce,
    "fit": lambda table, **options: comoment.analyze(table, "y", **options),
}


@pytest.fixture
def opened(open_page, tmp_path):
    """Opens an analysis's report with no network, where nothing but the file may be asked for."""
    requests, path = [], tmp_path / "report.html"

    def open_report(found, width=1200):
        found.report(path)
        assert path.stat().st_size < 1_500_000
        page = open_page(offline=True, viewport={"width": width, "height": 900})
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        assert page.locator("figure").count() == page.locator("figure .cm-plot").count()
        assert page.evaluate(MISPLACED_TEXTS) == []
        return page

    yield open_report
    assert {url for url in requests if not url.startswith("data:")} == {path.as_uri()}


@pytest.fixture
def table(rng):
    a, b, noise = rng.normal(size=(3, 300))
    kind = rng.choice(["low", "high"], 300)
    y = 50 + 4 * a - 0.02 * (100 * b) + 6 * (kind == "high") + 0.1 * noise
    return pl.DataFrame({"a": a, "b": 100 * b, "kind": kind, "y": y})


def read(text):
    value = float(text.replace("−", "-").replace(",", "").removesuffix("%"))
    return value / 100 if text.endswith("%") else value


def rows_of(page, title):
    rows = page.get_by_role("group", name=title, exact=True).locator("tbody tr")
    cells = rows.evaluate_all("rows => rows.map(row => [...row.cells].map(c => c.textContent))")
    return {name: rest for name, *rest in cells}


def headline_numbers(page):
    return page.locator(".figures dd").all_text_contents()


def hover_rightmost(page, title):
    """The tooltip of a chart's rightmost row."""
    figure = page.locator("figure", has=page.locator(".cm-title", has_text=title))
    figure.scroll_into_view_if_needed()
    centres = figure.locator("[data-mark=rows] > *").evaluate_all(
        "dots => dots.map(dot => dot.getBoundingClientRect())"
        ".map(box => [box.x + box.width / 2, box.y + box.height / 2])"
    )
    page.mouse.move(*max(centres))
    return figure.locator(".cm-tip div").all_text_contents()


def words(found):
    return html.unescape(re.sub(r"(?s)<(script|style).*?</\1>|<[^>]*>", " ", found.to_html()))


@pytest.mark.parametrize("name", TARGETS)
def test_fit_report_shows_the_librarys_numbers(name, data, opened):
    found = comoment.analyze(data / name, TARGETS[name])
    page, test = opened(found), found.test
    shown = list(map(read, headline_numbers(page)[:3]))
    assert shown == pytest.approx([test.rmse, test.baseline_mse**0.5, test.r2], rel=1e-3, abs=5e-4)
    expected = found.coefficients | {"(intercept)": found.intercept}
    coefficients = rows_of(page, "Coefficients")
    assert len(coefficients) == min(len(expected), 300)
    for feature, (value, *_) in coefficients.items():
        assert read(value) == pytest.approx(expected[feature], rel=1e-3)
    errors = [read(row[-2]) for row in rows_of(page, "Candidates").values()]
    assert errors == pytest.approx([one.cv_mse for one in found.candidates], rel=1e-3)
    label, prediction, _ = hover_rightmost(page, "Residuals")
    row = found.held_out.predicted.argmax()
    assert label == found.held_out.labels[row]
    assert read(prediction.split()[-1]) == pytest.approx(found.held_out.predicted[row], rel=1e-3)
    assert ("random sample of 2,000" in page.inner_text("main")) == (found.account.rows_used > 2000)


@pytest.mark.parametrize("name", TARGETS)
def test_pca_report_shows_the_librarys_numbers(name, data, opened):
    found = comoment.reduce(data / name)
    page, shares = opened(found), found.explained_variance_ratio
    shown = list(map(read, headline_numbers(page)))
    assert shown == pytest.approx(
        [len(shares), sum(shares), shares[0], found.account.rows_used], abs=5e-4
    )
    variances = [read(row[1]) for row in rows_of(page, "Variance").values()][: len(shares)]
    assert variances == pytest.approx(found.explained_variance, abs=1e-3 * variances[0])
    expected = found.to_dict()["loadings"]
    for column, values in rows_of(page, "Loadings").items():
        assert list(map(read, values)) == pytest.approx(expected[column][:6], abs=5e-4)
    first = found.model.scores(found.sampled_rows)[:, 0]
    assert hover_rightmost(page, "Biplot")[0] == found.sample.labels[first.argmax()]


@pytest.mark.parametrize("name", TARGETS)
def test_description_shows_the_librarys_numbers_and_fits_a_phone(name, data, opened):
    found = comoment.describe(data / name)
    page = opened(found, width=360)
    assert read(headline_numbers(page)[0]) == found.account.rows_read
    for column, (_, *values) in rows_of(page, "Numbers").items():
        at = found.names.index(column)
        expected = [found.mean[at], found.sd[at], found.minimum[at], found.maximum[at]]
        assert list(map(read, values)) == pytest.approx(expected, rel=1e-3)
    for column, (other, correlation, _) in rows_of(page, "Most correlated pairs").items():
        pair = [found.names.index(column), found.names.index(other)]
        whole = found.correlation
        matrix = (
            np.corrcoef(found.sample.numbers[:, pair].T)
            if whole is None
            else whole[np.ix_(pair, pair)]
        )
        assert read(correlation) == pytest.approx(matrix[0, 1], rel=1e-3)
    assert page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.parametrize("command", ANALYSES)
def test_awkward_text_appears_as_typed_in_an_accessible_page(
    command, awkward, rng, opened, serious_violations
):
    texts = [*awkward, "東京"]
    values = rng.normal(size=(70, 7)) + np.arange(70)[:, None] % 7
    columns = dict(zip(texts, values.T, strict=True))
    table = pl.DataFrame(
        columns | {"kind": texts * 10, "y": values.sum(axis=1) + np.arange(70) % 3}
    )
    page = opened(ANALYSES[command](table))
    headings = page.locator("tbody th").all_text_contents()
    assert set(texts) <= set(headings)
    drawn = page.locator("figure").all_text_contents()
    assert all(any(text in chart for chart in drawn) for text in texts)
    assert page.locator("main b").count() == 1
    assert serious_violations(page) == []


def test_tables_sort_by_value_and_scores_take_any_colour(table, opened):
    page = opened(comoment.reduce(table, components=3))
    heading = page.get_by_role("group", name="Loadings").get_by_role("button", name="PC2")
    for falling in (True, False):
        heading.click()
        values = [read(row[1]) for row in rows_of(page, "Loadings").values()]
        assert values == sorted(values, reverse=falling)
    legend = page.locator("figure:has(select) .cm-legend")
    assert legend.locator("bdi").all_text_contents() == ["high", "low"]
    page.get_by_label("Colour by").select_option("b")
    assert legend.locator(".cm-bar-title").text_content() == "b"


def test_an_analysis_shows_itself_in_a_notebook(table, page):
    page.set_content(
        f"<style>h1 {{ display: none }}</style>{comoment.describe(table)._repr_html_()}"
    )
    frame = page.frame_locator("iframe")
    assert frame.locator("h1").inner_text().startswith("300 rows of 4 columns")
    assert frame.locator("[data-mark=cells] image").first.is_visible()


def test_the_finding_states_the_true_effects_in_order(table):
    found = comoment.analyze(table, "y")
    spreads = {driver.name: driver.spread for driver in FitView(found).drivers}
    assert spreads == pytest.approx({"a": 4, "kind": 3, "b": 2}, rel=0.1)
    text = words(found)
    assert "depend most on a, kind and b." in text
    for pattern, effect in [
        (r"Adding 1 to a raises the prediction by (\d(?:\.\d+)?)", 4),
        (r"“high” is predicted (\S+) higher than “low”", 6),
        (r"Adding 100 to b lowers the prediction by (\d(?:\.\d+)?)", 2),
    ]:
        assert read(re.search(pattern, text)[1]) == pytest.approx(effect, abs=0.03)


def test_a_log_targets_effects_are_percentages(table):
    found = comoment.analyze(table.with_columns(y=(pl.col("y") / 10).exp()), "y", log_target=True)
    effect = re.search(r"Adding 1 to a raises the prediction by (\S+%)", words(found))[1]
    assert read(effect) == pytest.approx(np.expm1(0.4), abs=0.005)


def test_cautions_appear_when_they_apply_and_only_then(table, rng):
    noise = pl.Series(rng.normal(size=300))
    faults = {
        "is a cap": table.with_columns(pl.col("y").clip(upper_bound=58)),
        "Errors grow": table.with_columns(y=pl.col("y") + noise * (pl.col("a") / 1.5).exp()),
        "move together": table.with_columns(b=pl.col("a") + noise / 5, y=pl.col("a") + noise),
        "better than guessing its mean": table.with_columns(y=noise),
    }
    clean = words(comoment.analyze(table, "y", model="ols"))
    for caution, faulty in faults.items():
        assert caution in words(comoment.analyze(faulty, "y", model="ols"))
        assert caution not in clean


def test_influence_of_a_held_out_row_is_its_leverage_once_added(table):
    found = comoment.analyze(table.drop("kind"), "y", model="ols")
    tested, X = found.held_out.tested, np.c_[np.ones(300), table.select("a", "b").to_numpy()]
    drawn = next(mark for mark in FitView(found).influence().marks if mark.key == "rows")
    for row in np.flatnonzero(tested)[:5]:
        joined = np.vstack([X[~tested], X[row]])
        assert drawn.x[row] == pytest.approx((joined @ np.linalg.pinv(joined))[-1, -1], abs=1e-3)


@pytest.mark.parametrize(
    "arguments",
    [
        "describe --drop b --missing -200 --role kind=category",
        "pca --no-standardize --components 2 --seed 3",
        "pca --kernel rbf --gamma 0.5 --skip-row 4",
        "pca --method autoencoder --layers 4,3 --epochs 2",
        "fit --target y --model lasso --one-se --log-target --force a --folds 4",
    ],
)
def test_the_command_shown_writes_the_same_report(arguments, table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table.write_csv("it's $a file.csv")
    run = CliRunner().invoke(app, [*arguments.split(), "it's $a file.csv", "--report", "a.html"])
    assert run.exit_code == 0, run.output
    first = (tmp_path / "a.html").read_text(encoding="utf-8")
    command = html.unescape(re.search("<code>(.*)</code>", first)[1])
    assert CliRunner().invoke(app, shlex.split(command)[1:]).exit_code == 0
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == first


@pytest.mark.parametrize("command", ANALYSES)
def test_the_python_call_shown_writes_the_same_report(command, table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first = ANALYSES[command](table, drop=["b"]).to_html()
    exec(
        html.unescape(re.search("<code>(.*)</code>", first)[1]),
        {"comoment": comoment, "table": table},
    )
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == first


@pytest.mark.parametrize("command", ANALYSES)
def test_size_is_bounded_for_many_rows_columns_and_long_labels(command, rng):
    numbers = pl.from_numpy(rng.normal(size=(30_000, 60))).rename({"column_0": "y"})
    labels = [f"{row} {'<&> ' * 50}" for row in range(30_000)]
    found = ANALYSES[command](numbers.with_columns(note=pl.Series(labels)))
    assert len(found.to_html().encode()) < 1_500_000
    assert "from a sample of 2,000 rows" in words(found)


@pytest.mark.parametrize(
    "columns",
    [
        {"x": [1.5, 2.5, 4.1], "y": [2.0, 1.0, 7.0]},
        {"x": np.sin(np.arange(40)), "y": 2 * np.sin(np.arange(40))},
        {"x": 1e100 * np.sin(np.arange(40)), "y": 1e-100 * np.cos(np.arange(40))},
        {"x": [1.5, None, None, 2.5] * 5, "y": np.sin(np.arange(20)), "same": [1.0] * 20},
        {"kind": ["a", "b"] * 10, "y": np.sin(np.arange(20))},
        {"when": np.arange(30).astype("datetime64[D]"), "y": np.arange(30) + np.sin(np.arange(30))},
    ],
    ids=["tiny", "exact", "extreme", "gaps", "one number", "dates"],
)
def test_degenerate_tables_get_a_report_with_no_nan(columns, opened):
    for analysis in ANALYSES.values():
        page = opened(analysis(pl.DataFrame(columns)))
        assert not re.search(r"\b(nan|inf|None|undefined)\b", page.inner_text("main"), re.I)


def test_a_column_with_no_values_is_drawn_as_empty(table, opened):
    table = table.with_columns(empty=pl.lit(None, pl.Float64))
    page = opened(comoment.describe(table, features=table.columns))
    assert rows_of(page, "Numbers")["empty"] == ["300", *"––––"]


def test_a_report_never_replaces_its_input(table, tmp_path):
    table.write_csv(path := tmp_path / "table.csv")
    with pytest.raises(comoment.InputError, match="is an input"):
        comoment.describe(path).report(path)
    assert pl.read_csv(path).shape == table.shape


def test_writing_reports_loads_neither_matplotlib_nor_scikit_learn(tmp_path):
    program = """
import sys
from comoment.cli.app import app
for command in (["describe"], ["pca"], ["fit", "-t", "body_mass_g"]):
    app([*command, "example:penguins", "--report", "r.html"], standalone_mode=False)
assert not {"matplotlib", "sklearn", "numba"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True, capture_output=True)
