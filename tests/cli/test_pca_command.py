"""`comoment pca`, and `comoment predict` with its models."""

import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

import comoment
from comoment import PCA, InputError, KernelPCA, Notice
from comoment.cli.app import app


def printed(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def found(*arguments):
    return json.loads(printed("pca", *arguments, "--json"))


def filled(frame):
    numbers = frame.select_dtypes("number")
    return numbers.fillna(numbers.mean()).to_numpy()


def scaled(X):
    return (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)


@pytest.fixture
def frame(tmp_path, monkeypatch, rng):
    """A table with labels, groups and gaps, saved as table.csv in the working folder."""
    monkeypatch.chdir(tmp_path)
    X = rng.standard_normal((80, 4)) @ rng.random((4, 4)) * [1, 10, 100, 0.1] + [0, 1e6, 0, 5]
    X[[3, 70], [1, 2]] = np.nan
    frame = pd.DataFrame(X, columns=list("abcd"))
    frame.insert(0, "name", ["=1+1", *(f"site {i}" for i in range(79))])
    frame["kind"] = rng.choice(["east", "west"], 80)
    frame.to_csv("table.csv", index=False)
    return frame


def test_usarrests_gives_the_published_result_without_heavy_imports(data, published):
    command = [sys.executable, "-X", "importtime", "-m", "comoment", "pca", data / "usarrests.csv"]
    result = subprocess.run([*command, "-k", "4", "--json"], capture_output=True, text=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"sklearn", "scipy", "numba", "pandas"}
    answer = json.loads(result.stdout)
    ratios, rotation = (
        published("usarrests_pca", key)[0] for key in ("variance_ratio", "rotation")
    )
    assert_allclose(answer["explained_variance_ratio"], ratios, atol=1e-8)
    assert list(answer["loadings"]) == ["Murder", "Assault", "UrbanPop", "Rape"]
    assert_allclose(np.abs([*answer["loadings"].values()]).T.ravel(), abs(rotation), atol=1e-7)
    assert (answer["n_components"], answer["rows"]) == (4, {"read": 50, "used": 50})


def test_nci60_gives_the_published_result(data, published):
    variances = found(data / "nci60.csv", "-k", 5)["explained_variance"]
    assert_allclose(np.sqrt(variances), published("nci60_pca", "sdev")[0], atol=1e-4)


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("2", 2),
        ("0.9", 0.9),
        ("90%", 0.9),
        *((r, r) for r in ("mle", "kaiser", "elbow", "parallel")),
    ],
)
def test_each_choice_of_k_gives_what_the_estimator_gives(frame, text, wanted, standardize):
    answer = found("table.csv", "-k", text, "--standardize" if standardize else "--no-standardize")
    pca = PCA(wanted, standardize=standardize).fit(filled(frame))
    assert_allclose(answer["explained_variance"], pca.explained_variance_, rtol=1e-9)
    assert_allclose([*answer["loadings"].values()], pca.components_.T, atol=1e-9)
    assert any("alone has" in notice for notice in answer["notices"]) != standardize


@pytest.mark.parametrize("shape", [(90, 5), (12, 300), (12, 4200)])
def test_shape_storage_and_block_size_change_nothing(tmp_path, rng, shape):
    X = rng.standard_normal(shape) + 1e6
    X[4, 2] = X[5] = np.nan
    frame = pd.DataFrame(X).add_prefix("x").assign(kind="east")
    frame.to_csv(tmp_path / "table.csv", index=False)
    frame.to_parquet(tmp_path / "table.parquet")
    rows = filled(frame.drop(index=5))
    expected = np.linalg.svd(scaled(rows), compute_uv=False)[:3] ** 2 / (len(rows) - 1)
    for name, block in ("table.csv", 7), ("table.parquet", 1000):
        answer = found(tmp_path / name, "-k", 3, "--block-rows", block)
        assert_allclose(answer["explained_variance"], expected, rtol=1e-9)
        assert answer["rows"] == {"read": shape[0], "used": shape[0] - 1}


def test_small_directions_of_a_file_are_read_again(tmp_path, rng):
    X = rng.standard_normal((200, 3)) * [1, 1e-3, 1e-9] @ np.linalg.qr(rng.random((3, 3))).Q
    pd.DataFrame(X, columns=list("abc")).to_csv(tmp_path / "table.csv", index=False)
    answer = found(tmp_path / "table.csv", "-k", 3, "--no-standardize", "--block-rows", 64)
    expected = np.linalg.svd(X - X.mean(axis=0), compute_uv=False) ** 2 / 199
    assert_allclose(answer["explained_variance"], expected, rtol=1e-6)


def test_scores_carry_labels_and_a_saved_model_repeats_them(frame):
    text = printed("pca", "table.csv", "-k", 2, "--scores", "scores.csv", "--output", "model")
    scores, X = pd.read_csv("scores.csv"), filled(frame)
    pca = PCA(2, standardize=True).fit(X)
    assert f"{pca.explained_variance_ratio_.sum():.1%} of the variance" in text
    assert scores["name"].tolist() == ["'=1+1", *frame["name"][1:]]
    assert scores["kind"].tolist() == frame["kind"].tolist()
    assert_allclose(scores[["PC1", "PC2"]], pca.transform(X), atol=1e-9)
    assert (scores["high_t2"] == (pca.hotelling_t2(X) > pca.control_limits(training=True).t2)).all()
    frame[["d", "c", "b", "a"]].to_csv("new.csv", index=False)
    again = pd.read_csv(io.StringIO(printed("predict", "model", "new.csv", "--level", 0.8)))
    assert_allclose(again[["PC1", "PC2", "t2", "q"]], scores[["PC1", "PC2", "t2", "q"]])
    assert (again["high_q"] == (pca.q_residuals(X) > pca.control_limits(0.2).q)).all()
    assert again["imputed"].dropna().to_dict() == {3: "b", 70: "c"}


def test_dropped_labels_stay_out_of_the_scores(frame):
    printed("pca", "table.csv", "--drop", "name,kind", "--scores", "scores.csv", "--keep", "a")
    assert list(pd.read_csv("scores.csv"))[:2] == ["a", "PC1"]


@pytest.mark.parametrize("landmarks", [None, 80])
@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_kernel_model_says_that_it_holds_rows_and_scores_new_ones(frame, kernel, landmarks):
    options = [
        "--kernel",
        kernel,
        "--gamma",
        0.2,
        *(["--landmarks", landmarks] if landmarks else []),
    ]
    with pytest.warns(Notice, match="holds 80 of the table's rows"):
        printed("pca", "table.csv", *options, "--output", "model", "--block-rows", 33)
    expected = KernelPCA(2, kernel=kernel, gamma=0.2).fit_transform(scaled(filled(frame)))
    scores = pd.read_csv(io.StringIO(printed("predict", "model", "table.csv")))
    assert_allclose(scores[["PC1", "PC2"]], expected, atol=1e-7)
    assert_allclose(comoment.load("model").transform(frame[:5]), expected[:5], atol=1e-7)


def test_kernel_keeps_a_share_of_its_variance(frame):
    ratios = KernelPCA(kernel="rbf").fit(scaled(filled(frame))).explained_variance_ratio_
    answer = found("table.csv", "--kernel", "rbf", "-k", 0.8)
    assert_allclose(answer["explained_variance_ratio"], ratios[: (ratios.cumsum() < 0.8).sum() + 1])


def test_long_table_is_refused_an_exact_kernel_and_takes_landmarks(rng):
    frame = pd.DataFrame(rng.standard_normal((600_000, 2)), columns=["a", "b"])
    with pytest.raises(InputError, match=r"600,000 rows needs .* --landmarks"):
        comoment.reduce(frame, kernel="rbf")
    reduction = comoment.reduce(frame, kernel="rbf", landmarks=30)
    assert_allclose(
        reduction.model.transform(frame).var(axis=0, ddof=1), reduction.explained_variance
    )


@pytest.mark.filterwarnings("ignore::comoment.Notice")
@pytest.mark.parametrize("options", [{}, {"kernel": "rbf"}])
def test_model_with_any_array_of_the_wrong_shape_is_damaged(frame, options):
    comoment.reduce("table.csv", **options).save("model")
    with zipfile.ZipFile("model") as file:
        members = {name: file.read(name) for name in file.namelist()}
    wrong = io.BytesIO()
    np.save(wrong, np.ones((1, 1)))
    for spoiled in members:
        with zipfile.ZipFile("damaged", "w") as file:
            for name, content in members.items():
                file.writestr(name, wrong.getvalue() if name == spoiled else content)
        with pytest.raises(InputError, match="damaged"):
            comoment.load("damaged")


@pytest.mark.parametrize(
    ("text", "arguments", "cause"),
    [
        (None, "-k 5", "cannot keep 5 components"),
        (None, "-k 0", "at least 1"),
        (None, "-k many", "--components must be"),
        (None, "--kernel gauss", "--kernel must be one of"),
        (None, "--gamma 2", "--gamma needs --kernel"),
        (None, "--kernel rbf -k kaiser", "no meaning for a kernel"),
        (None, "--kernel rbf --landmarks 1", "landmarks must be from 2"),
        (None, "--keep a", "--scores"),
        (None, "--scores table.csv", "is an input"),
        (None, "--scores out.csv --keep nothing", "nothing"),
        ("a,b\n1.5,2.5\n", "--features a,b", "at least 2 rows"),
        ("a,b\n1.5,2.5\n1.5,2.5\n", "", "constant"),
        ("a,b\n1.5,2.5\n1.5,2.5\n", "--features a,b", "every column is constant"),
    ],
)
def test_bad_input_names_its_cause_and_writes_nothing(frame, tmp_path, text, arguments, cause):
    if text:
        (tmp_path / "table.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        printed("pca", "table.csv", "--output", "model", *arguments.split())
    assert [path.name for path in tmp_path.iterdir()] == ["table.csv"]
