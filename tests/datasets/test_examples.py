import numpy as np
import pandas as pd
import pytest

from comoment import InputError
from comoment.datasets import EXAMPLES, example_path, load_example
from comoment.sources.tables import ReadOptions, open_table

SHAPES = {
    "iris": (150, 4),
    "penguins": (344, 4),
    "diabetes": (442, 10),
    "housing": (506, 13),
    "states": (48, 15),
    "digits": (1797, 64),
    "mnist": (1000, 784),
    "faces": (248, 2576),
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_loader_agrees_with_pandas(name):
    example, frame = load_example(name), pd.read_csv(example_path(name))
    about = example.about
    assert example.X.shape == SHAPES[name]
    np.testing.assert_allclose(example.X, frame[list(example.names)], rtol=1e-14)
    assert len(set(example.labels)) == len(frame)
    if about.target:
        np.testing.assert_allclose(example.y, frame[about.target], rtol=1e-14)
    if about.group:
        assert list(example.groups) == frame[about.group].tolist()
    if about.image_shape:
        assert np.prod(about.image_shape) == len(example.names)
    assert about.credit in repr(example)
    assert about.terms in repr(example)


@pytest.mark.parametrize("name", ["states", "digits"])
def test_table_reader_takes_the_group_for_a_category(name):
    table = open_table(f"example:{name}", ReadOptions())
    assert list(table.schema.with_role("category")) == [EXAMPLES[name].group]


def test_examples_stay_under_three_megabytes():
    assert sum(example_path(name).stat().st_size for name in EXAMPLES) < 3e6


def test_examples_equal_independent_copies(data):
    iris = pd.read_csv(data / "iris.csv").select_dtypes("number")
    np.testing.assert_allclose(load_example("iris").X, iris)
    diabetes = pd.read_csv(data / "diabetes.tsv", sep="\t")
    np.testing.assert_allclose(load_example("diabetes").X, diabetes.iloc[:, :-1])
    boston = pd.read_csv(data / "boston.csv")
    np.testing.assert_allclose(load_example("housing").X, boston.iloc[:, :-1])


def test_every_face_is_an_undamaged_original(data):
    originals = np.load(data / "orl_faces.npz")["images"].reshape(-1, 56, 2, 46, 2)
    halved = {face.tobytes() for face in originals.mean(axis=(2, 4)).round()}
    assert all(face.tobytes() in halved for face in load_example("faces").X)


def test_unknown_name_lists_the_examples():
    with pytest.raises(InputError, match=r"no example '\.\./iris'.*penguins"):
        load_example("../iris")
