"""`fit`, `predict` and `describe` as a user runs them."""

import csv
import io
import json
import os
import pty
import resource
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from click.testing import CliRunner

from comoment import analyze
from comoment.cli.app import app

COMMAND = [sys.executable, "-W", "error", "-m", "comoment"]


def run(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    return subprocess.run([*COMMAND, *map(str, arguments)], timeout=100, **options)


def printed(*arguments):
    """What a command prints, without the cost of a process."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.fixture
def folder(tmp_path, monkeypatch, rng):
    """The working folder, with a table and its model."""
    monkeypatch.chdir(tmp_path)
    rows = [
        f"h{i},{x:.3f},{'ab'[i % 2]},{2 * x + i % 2 + rng.normal(0, 0.5):.3f}\n"
        for i, x in enumerate(rng.standard_normal(60))
    ]
    (tmp_path / "table.csv").write_text("name,x,kind,y\n" + "".join(rows))
    analyze("table.csv", "y").save("model")
    return tmp_path


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_fit_then_predict_gives_what_python_gives(data, tmp_path):
    table, model = data / "california_housing.csv", tmp_path / "homes.comoment"
    fitted = run("fit", table, "--target", "median_house_value", "--output", model, "--json")
    analysis = analyze(table, "median_house_value")
    result = json.loads(fitted.stdout)
    assert result["rows"] == {"read": 20640, "used": 20640}
    assert result["coefficients"] == pytest.approx(analysis.coefficients)
    assert result["test"]["r2"] == pytest.approx(analysis.test.r2)
    assert all(notice in fitted.stderr for notice in result["notices"])
    predicted = run("predict", model, "-", input=table.read_text())
    values = [float(row["prediction"]) for row in rows_of(predicted.stdout)]
    np.testing.assert_allclose(values, analysis.predict(table), 1e-12)
    assert "207 rows with gaps that were filled" in predicted.stderr


@pytest.mark.parametrize(
    ("name", "target", "shape"),
    [
        ("prostate.csv", "lpsa", (97, 11)),
        ("prostate.data", "lpsa", (97, 11)),
        ("diabetes.tsv", "Y", (442, 11)),
        ("usarrests.csv", "Murder", (50, 5)),
        ("state_x77.csv", "Murder", (50, 9)),
        ("state_demographics.csv", "Percent 65 and Older", (52, 51)),
        ("penguins.csv", "body_mass_g", (344, 8)),
        ("boston.csv", "medv", (506, 14)),
        ("iris.csv", "Petal.Width", (150, 5)),
        ("auto-mpg.data", "column_1", (398, 9)),
        ("winequality-red.csv", "quality", (1599, 12)),
        ("AirQualityUCI.csv", "T", (9357, 15)),
        ("energy_efficiency.xlsx", "Y1", (768, 10)),
        ("real_estate_valuation.xlsx", "Y house price of unit area", (414, 8)),
        ("gasoline_nir.csv", "octane", (60, 402)),
        ("tecator.csv", "fat", (215, 103)),
        ("nci60.csv", 2, (64, 6831)),
        ("AmesHousing.txt", "SalePrice", (2930, 82)),
        ("california_housing.csv", "median_house_value", (20640, 10)),
        ("nist/Norris.csv", "y", (36, 2)),
        ("nist/Pontius.csv", "y", (40, 2)),
        ("nist/NoInt1.csv", "y", (11, 2)),
        ("nist/NoInt2.csv", "y", (3, 2)),
        ("nist/Filip.csv", "y", (82, 2)),
        ("nist/Longley.csv", "y", (16, 7)),
        *((f"nist/Wampler{k}.csv", "y", (21, 2)) for k in range(1, 6)),
        *((f"nist/NumAcc{k}.csv", None, (1001 if k > 1 else 3, 1)) for k in range(1, 5)),
        ("nist/Mavro.csv", None, (50, 1)),
        ("nist/Michelso.csv", None, (100, 1)),
    ],
)
def test_every_reference_table_is_described_fitted_and_predicted(
    data, tmp_path, name, target, shape
):
    size = f"{shape[0]:,} rows × {shape[1]:,} column"
    assert size in printed("describe", data / name)
    described = json.loads(printed("describe", data / name, "--json"))
    assert (described["rows"]["read"], len(described["columns"])) == shape
    if target is not None:
        target = described["columns"][target]["name"] if isinstance(target, int) else target
        assert size in printed("fit", data / name, "-t", target, "-o", tmp_path / "model")
        rows = rows_of(printed("predict", tmp_path / "model", data / name))
        assert len(rows) == shape[0]
        assert all(float(r["lower"]) <= float(r["prediction"]) <= float(r["upper"]) for r in rows)


def test_every_option_reaches_the_fit(folder):
    options = "--model elastic-net --l1-ratio 0.3 --one-se --force x --folds 3 --test-size 0.3"
    result = json.loads(
        printed("fit", "table.csv", "-t", "Y", *options.split(), "--seed", 4, "--json")
    )
    same = {"l1_ratio": 0.3, "one_se": True, "force": "x", "folds": 3, "test_size": 0.3, "seed": 4}
    assert (
        result["candidates"]
        == analyze("table.csv", "y", model="elastic-net", **same).to_dict()["candidates"]
    )


def test_a_small_fit_imports_nothing_heavy(folder):
    imports = run("fit", "table.csv", "-t", "y", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    packages = {line.split("|")[-1].strip().split(".")[0] for line in imports.stderr.splitlines()}
    assert "polars" in packages
    assert not packages & {"sklearn", "numba", "pandas", "matplotlib", "scipy", "pyarrow"}


def test_empty_rows_keep_their_place_and_formulas_stay_text(folder):
    (folder / "new.csv").write_text(
        "=note,x,kind\n=1+1,1,a\n,,\n@SUM(A1),2,b\n-3.5,3,a\n-2+3,0,a\n"
    )
    rows = rows_of(printed("predict", "model", "new.csv", "--keep", "=note"))
    assert [row["'=note"] for row in rows] == ["'=1+1", "", "'@SUM(A1)", "-3.5", "'-2+3"]
    assert [row["imputed"] for row in rows] == ["", "x; kind", "", "", ""]


def test_a_tables_text_is_never_markup_or_an_escape(folder):
    text = (folder / "table.csv").read_text().replace(",x,", ",[/red]x:smile:,")
    (folder / "odd.csv").write_text(text.replace(",b,", ",b\x1b[2J,"))
    for command in (["describe"], ["fit", "-t", "y", "--model", "ols"]):
        output = printed(*command, "odd.csv")
        assert "[/red]x:smile:" in output
        assert "b\\x1b[2J" in output
        assert "\x1b" not in output


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("fit nowhere.csv -t y -o model", "no file"),
        ("fit table.csv -t [/b] -o model", "no column '[/b]'"),
        ("fit header.csv -t y -o model", "no rows"),
        ("fit table.csv -t kind -o model", "holds text"),
        ("fit table.csv -t y -o link.csv", "is an input"),
        ("fit - -t y -o table.csv", "is an input"),
        ("fit table.csv -t y -o no/model", "no folder"),
        ("predict model table.csv -o model", "is an input"),
        ("predict model table.csv -o out.parquet", "as CSV"),
        ("predict table.csv table.csv", "damaged"),
        ("predict model table.csv --level 95", "--level"),
        ("predict model stray.csv -o header.csv --block-rows 5", "row 61"),
        ("describe table.csv --role kind", "COLUMN=ROLE"),
    ],
)
def test_bad_input_exits_2_with_one_line_and_changes_no_file(folder, command, words):
    (folder / "header.csv").write_text("x,y\n")
    (folder / "stray.csv").write_text((folder / "table.csv").read_text() + "h,soon,a,1\n")
    (folder / "link.csv").symlink_to("table.csv")
    before = contents(folder)
    with open("table.csv") as table:
        result = run(*command.split(), stdin=table)
    assert (result.returncode, result.stdout) == (2, "")
    assert words in result.stderr
    assert len(result.stderr.splitlines()) == 1
    assert contents(folder) == before


@pytest.mark.parametrize("command", ["fit table.csv -t y -o old", "predict model table.csv -o old"])
def test_a_write_that_runs_out_of_room_leaves_the_old_file(folder, command):
    (folder / "old").write_text("kept")
    before = contents(folder)
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))  # noqa: E731
    result = run(*command.split(), preexec_fn=limit)
    assert result.returncode == 2
    assert "cannot write old" in result.stderr
    assert contents(folder) == before


@pytest.mark.parametrize("command", ["describe table.csv", "predict model table.csv"])
def test_a_closed_pipe_ends_quietly(folder, command):
    reader, writer = os.pipe()
    os.close(reader)
    result = run(*command.split(), stdout=writer)
    os.close(writer)
    assert (result.returncode, result.stderr) == (1, "")


def slow_prediction(folder, **options):
    (folder / "long.csv").write_text("x,kind\n" + "1,a\n" * 300_000)
    arguments = ["predict", "model", "long.csv", "-o", "old", "--block-rows", "1"]
    return subprocess.Popen([*COMMAND, *arguments], **options)


def writing(process, folder):
    """Whether the process has a file open beside the output that it has begun to fill."""
    links = [f"/proc/{process.pid}/fd/{fd}" for fd in os.listdir(f"/proc/{process.pid}/fd")]
    try:
        drafts = [
            link for link in links if os.readlink(link).startswith((f"{folder}/.", f"{folder}/#"))
        ]
        return any(os.path.getsize(link) for link in drafts)
    except FileNotFoundError:
        return False


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_prediction_leaves_nothing_behind(folder, number):
    (folder / "old").write_text("kept")
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with slow_prediction(folder, stderr=subprocess.PIPE, preexec_fn=restore) as process:
        while process.poll() is None and not writing(process, folder):
            time.sleep(0.02)
        process.send_signal(number)
        assert b"Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode in (130, -number)
    assert (folder / "old").read_text() == "kept"
    assert sorted(contents(folder)) == ["long.csv", "model", "old", "table.csv"]


def test_long_work_shows_a_progress_bar_on_a_terminal(folder):
    screen, terminal = pty.openpty()
    with slow_prediction(folder, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(terminal)
        shown = b""
        while b"Predicting" not in shown:
            shown += os.read(screen, 4096)
        process.kill()
    os.close(screen)
    assert b"%" in shown


def test_fit_gives_the_published_boston_and_diabetes_values(data, published):
    def least_squares(name, target):
        return json.loads(printed("fit", data / name, "-t", target, "--model", "ols", "--json"))

    boston = least_squares("boston.csv", "medv")
    values, digit = published("boston_ols", "coefficients")
    found = [boston["intercept"], *boston["coefficients"].values()]
    assert (np.abs(found - values) <= 0.51 * digit).all()
    values, digit = published("boston_ols", "std_errors")
    assert (np.abs([*boston["standard_errors"].values()] - values[1:]) <= digit[1:]).all()

    slopes = [*least_squares("diabetes.tsv", "Y")["coefficients"].values()]
    X = np.loadtxt(data / "diabetes.tsv", skiprows=1)[:, :-1]
    norm = np.abs(slopes) @ np.linalg.norm(X - X.mean(axis=0), axis=0)
    # The paper prints 3460.00 for what is 3459.98.
    assert abs(norm - published("diabetes_lars", "ols_l1_norm")[0]) <= 0.03


def test_a_score_in_units_says_when_it_is_from_a_sample(tmp_path, rng):
    for n_rows in 100, 120_000:
        np.save(tmp_path / "table.npy", rng.lognormal(size=(n_rows, 2)))
        text = printed("fit", tmp_path / "table.npy", "-t", "column_2", "--log-target")
        assert ("from a sample of" in text) == (n_rows > 100)


INTERRUPTED_WHILE_CLEANING_UP = """
import time
from comoment.cli.app import app, main

class Interrupted:
    def __del__(self):
        raise KeyboardInterrupt

@app.command()
def work():
    Interrupted()
    time.sleep(30)

main()
"""


def test_an_interrupt_during_clean_up_still_stops_the_command():
    command = [sys.executable, "-c", INTERRUPTED_WHILE_CLEANING_UP, "work"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (130, "")


def test_swapped_model_and_data_are_named():
    command = [*COMMAND, "predict", "new.csv", "homes.comoment"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert "the model comes first: comoment predict homes.comoment new.csv" in done.stderr
