import json
import socket
import subprocess
import sys
import time
from itertools import pairwise

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest

import comoment
from comoment import InputError
from comoment.runtime import long_sums
from comoment.sources.tables import partitioned
from comoment.workflow import sample

ENDS = 0, 0, 1, 400, 400, 403, 1500, 2200, 3000


@pytest.fixture(scope="module")
def frame():
    """Gaps, levels and even variation that only some partitions have."""
    rng, n = np.random.default_rng(1), ENDS[-1]
    rows = np.arange(n)
    frame = pd.DataFrame(rng.standard_normal((n, 3)) + [0, 50, 0], columns=["a", "far", "late"])
    frame["drift"] = rows / 100 + rng.standard_normal(n)
    frame["shop"] = np.array(list("zyxwvu"))[rng.integers(0, 2, n) + rows // 700]
    frame["kind"] = rng.choice(["p", "q", None], n)
    frame["year"] = 2020.0 + (rows >= 2200)
    frame["w"] = rng.integers(0, 3, n)
    frame["y"] = frame.a + 2 * frame.far + frame.late + frame.drift + (frame.shop == "x")
    frame["y"] += frame.year - 2020 + rng.standard_normal(n)
    frame.loc[:402, ["late", "far"]] = np.nan
    frame.loc[1600:1700, "a"] = np.nan
    frame.loc[400:402, "y"] = np.nan
    frame.loc[[5, 2500], "drift"] = -999.0
    frame["id"] = [f"row-{row}" for row in rows]
    return frame


@pytest.fixture(scope="module")
def folder(frame, tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    for index, (start, stop) in enumerate(pairwise(ENDS)):
        columns = frame.columns[:: -1 if index == 5 else 1]
        frame[start:stop][columns].to_parquet(folder / f"part-{index}.parquet", index=False)
        frame[start:stop][columns].to_csv(folder / f"part-{index}.csv", index=False)
    return folder


def lazy(frame):
    spans = list(pairwise(ENDS))
    return dd.from_map(lambda span: frame[slice(*span)], spans, meta=frame[:0])


def assert_same(found, wanted, tolerance=1e-12):
    """Two results of `to_dict`: words exactly, and each group of numbers against its largest."""
    if isinstance(wanted, dict):
        assert list(found) == list(wanted)
        keys = [key for key in wanted if key not in ("diagnostics", "source")]
        found, wanted = [found[key] for key in keys], [wanted[key] for key in keys]
    if isinstance(wanted, list):
        size = max([abs(one) for one in wanted if isinstance(one, float)], default=0)
        for mine, theirs in zip(found, wanted, strict=True):
            if isinstance(theirs, float):
                assert mine == pytest.approx(theirs, rel=0, abs=tolerance * size, nan_ok=True)
            else:
                assert_same(mine, theirs, tolerance)
    else:
        assert found == wanted


def command(*words, cwd=None):
    line = [sys.executable, "-m", "comoment", *map(str, words)]
    return subprocess.run(line, capture_output=True, text=True, cwd=cwd, timeout=120)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"model": "ols", "weights": "w"},
        {"model": "ridge", "group": "shop", "folds": 3},
        {"model": "lasso", "time": "drift"},
        {"model": "ols", "skip_rows": [1, 6, 2501]},
    ],
)
def test_analysis_of_a_dask_frame_equals_one_machine(cluster, frame, options):
    with dask.config.set(scheduler=cluster.client):
        found = comoment.analyze(lazy(frame), "y", **options)
    wanted = comoment.analyze(frame, "y", **options)
    assert_same(found.to_dict(), wanted.to_dict())
    assert found.sample.labels == wanted.sample.labels


def test_the_folds_on_a_cluster_resolve_nearly_equal_columns(cluster, frame):
    apart = np.random.default_rng(2).standard_normal(len(frame))
    near = frame.assign(twin=frame.drift + 1e-7 * apart, y=frame.y + 50 * apart)
    with dask.config.set(scheduler=cluster.client):
        found = comoment.analyze(lazy(near), "y", model="ols")
    assert np.median(found.choice.by_fold) < 50
    assert found.choice.cv_mse == pytest.approx(
        comoment.analyze(near, "y", model="ols").choice.cv_mse, rel=1e-4
    )


@pytest.mark.parametrize("words", [("fit", "--target", "y"), ("pca",), ("describe",)])
def test_commands_on_a_cluster_equal_one_machine(cluster, folder, words):
    pattern = "*.csv" if words[0] == "describe" else "*.parquet"
    line = words[0], pattern, *words[1:], "--json"
    found = command(*line, "--scheduler", cluster.address, cwd=folder)
    wanted = command(*line, cwd=folder)
    assert (found.returncode, found.stderr) == (0, wanted.stderr)
    assert "-999 looks like a missing mark" in found.stderr
    assert_same(json.loads(found.stdout), json.loads(wanted.stdout))


def test_kernel_landmarks_and_scores_on_a_cluster(cluster, folder):
    options = {"kernel": "rbf", "landmarks": 30}
    found = comoment.reduce(folder, scheduler=cluster.address, **options)
    wanted = comoment.reduce(folder, **options)
    assert_same(found.to_dict(), wanted.to_dict(), 1e-9)
    scores = (pl.concat(one.score_frames())["PC1"] for one in (found, wanted))
    np.testing.assert_allclose(*scores, atol=1e-8)


def test_ladder_is_climbed_on_a_cluster(cluster):
    X = np.vander(np.arange(3000.0) % 30, 9, increasing=True)[:, 1:]
    frame = pd.DataFrame(X, columns=list("abcdefgh")).assign(y=X.sum(axis=1) + 1)
    found = comoment.analyze(lazy(frame), "y", model="ols", scheduler=cluster.address)
    np.testing.assert_allclose(found.model.slopes, 1, rtol=1e-12)


@pytest.mark.parametrize("usable", [1.0, 0.3])
def test_long_tables_send_few_rows_and_agree(frame, monkeypatch, usable):
    monkeypatch.setattr(partitioned, "_SURVEYED_ROWS", 200)
    monkeypatch.setattr(sample, "_MOST_ROWS", 300)
    monkeypatch.setattr(sample, "SHOWN_ROWS", 300)
    frame = frame.assign(y=frame.y.where(np.arange(len(frame)) % 10 < 10 * usable))
    found, wanted = (comoment.analyze(one, "y", model="ridge") for one in (lazy(frame), frame))
    assert "year" in found.model.encoding.names
    assert_same(found.to_dict(), wanted.to_dict())
    assert found.sample.labels == wanted.sample.labels


def test_faults_name_the_row_of_the_whole_table(frame):
    frame = frame.assign(a=frame.a.mask(frame.index == 2344, np.inf))
    with pytest.raises(InputError, match="column 'a', row 2,345"):
        comoment.analyze(lazy(frame), "y")
    with pytest.raises(InputError, match="no rows of data"):
        comoment.describe(lazy(frame[:0]))


def test_methods_that_need_the_rows_in_turn_are_refused(frame):
    for options in ({"kernel": "rbf"}, {"method": "autoencoder"}):
        with pytest.raises(InputError, match="cannot use a cluster"):
            comoment.reduce(lazy(frame), **options)
    with pytest.raises(InputError, match="cannot use a cluster"):
        comoment.analyze(lazy(frame), "y", solver="stochastic")


@pytest.mark.parametrize("listening", [False, True])
def test_unreachable_scheduler_is_one_clear_error_in_seconds(folder, listening):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listening:
            port.listen()
        address, start = f"tcp://127.0.0.1:{port.getsockname()[1]}", time.monotonic()
        found = command("describe", folder, "--scheduler", address)
    assert time.monotonic() - start < 30
    assert found.returncode == 2
    assert f"no Dask scheduler answers at {address}" in " ".join(found.stderr.split())
    assert "Traceback" not in found.stderr


def test_cluster_without_workers_is_an_error(start_cluster, folder):
    with start_cluster(0) as own, pytest.raises(InputError, match="has no workers"):
        comoment.describe(folder, scheduler=own.address)


@pytest.mark.parametrize(
    ("job", "options", "tolerance"),
    [
        (comoment.analyze, {"target": "y"}, 1e-12),
        (comoment.reduce, {}, 1e-12),
        (comoment.reduce, {"kernel": "rbf"}, 1e-8),
        (comoment.reduce, {"kernel": "rbf", "landmarks": 30}, 1e-8),
        (comoment.reduce, {"method": "autoencoder", "epochs": 1}, 1e-2),
    ],
)
@pytest.mark.parametrize("name", ["torch:cpu", "torch:cuda", "cupy:cuda"])
def test_blocks_stream_through_a_device(folder, monkeypatch, usable, name, job, options, tolerance):
    device, wanted = usable(name), job(folder, **options)
    used, multiply = set(), long_sums.product
    monkeypatch.setattr(long_sums, "product", lambda xp, *a: used.add(xp) or multiply(xp, *a))
    assert_same(job(folder, device=name, **options).to_dict(), wanted.to_dict(), tolerance)
    assert used == {device.xp}


def test_absent_device_says_what_to_install(folder):
    with pytest.raises(InputError, match=r"comoment\[gpu\]"):
        comoment.describe(folder, device="cuda:99")
    with pytest.raises(InputError, match="--device takes cuda"):
        comoment.describe(folder, device="gpu")


def test_plain_use_imports_neither_dask_nor_a_device_library():
    code = """if True:
        import sys, numpy, comoment
        comoment.analyze("example:diabetes", "progression")
        assert not {"dask", "distributed", "torch", "array_api_compat"} & set(sys.modules)
        comoment.PCA(1).fit_transform(numpy.eye(3).tolist())
        assert not {"dask", "distributed", "torch"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", code], check=True)
