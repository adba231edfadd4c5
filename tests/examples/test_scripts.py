import re
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

from comoment.datasets import load_example


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def printed_by(name):
        runpy.run_path(str(Path(__file__).parents[2] / "examples" / f"{name}.py"))
        assert plt.imread(tmp_path / f"{name}.png").std() > 0
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    yield printed_by
    plt.close("all")


def test_states_example_counts_the_components_of_the_correlation_matrix(run):
    values = np.linalg.eigvalsh(np.corrcoef(load_example("states").X.T))[::-1]
    assert f"{(values.cumsum() < 0.99 * 15).sum() + 1} of 15" in run("states_variance")


def test_eigenfaces_example_reports_the_shares_of_an_svd(run):
    X = load_example("faces").X
    squares = np.linalg.svd(X - X.mean(axis=0), compute_uv=False) ** 2
    shares = [(str(k), f"{squares[:k].sum() / squares.sum():.1%}") for k in (1, 20, 40, 50, 80)]
    assert re.findall(r"K = (\d+): (\S+)", run("eigenfaces")) == shares


def test_only_the_kernel_separates_the_circles(run):
    linear, kernel = map(int, re.findall(r"sorts (\d+)%", run("kernel_circles")))
    assert linear < 60
    assert kernel == 100
