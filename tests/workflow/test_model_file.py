"""A model file gives back its model, holds no rows, and is refused when it is damaged."""

import contextlib
import copy
import io
import json
import pickle
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from comoment import InputError, analyze, load
from comoment.archive import Archive, reading_archive, write_archive


@pytest.fixture(scope="module")
def frame(messy):
    return messy(120)


@pytest.fixture(scope="module")
def saved(frame, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.comoment"
    analyze(frame, "y").save(path)
    return path


@pytest.mark.parametrize("model", ["ols", "ridge", "lasso", "elastic-net", "pcr"])
def test_a_loaded_model_predicts_exactly_as_the_fitted_one(frame, tmp_path, model):
    analysis = analyze(frame.assign(y=np.exp(frame.y)), "y", model=model, log_target=True)
    analysis.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert loaded.coefficients == analysis.coefficients
    assert_frame_equal(loaded.predict_table(frame), analysis.predict_table(frame), check_exact=True)


def test_the_file_holds_no_rows_and_does_not_grow_with_them(messy, tmp_path):
    sizes = []
    for n in (1000, 10_000):
        table = messy(n).assign(name=[f"person-{i}" for i in range(n)])
        analyze(table, "y", model="ols").save(tmp_path / "model")
        content = (tmp_path / "model").read_bytes()
        assert b"person-" not in content
        inner = np.sort(table.noise)[1:-1]
        assert not any(value.tobytes() in content for value in inner)
        sizes.append(len(content))
    assert sizes[0] == sizes[1]


def test_a_wide_models_file_is_far_smaller_than_its_table(rng, tmp_path):
    analyze(rng.standard_normal((50, 400)), "column_1", model="ridge").save(tmp_path / "model")
    with reading_archive(tmp_path / "model") as archive:
        assert max(array.size for array in archive.arrays.values()) < 400


def test_saving_over_the_table_is_refused(frame, tmp_path):
    frame.to_csv(path := tmp_path / "table.csv", index=False)
    before = path.read_bytes()
    with pytest.raises(InputError, match="is an input"):
        analyze(path, "y").save(path)
    assert path.read_bytes() == before


def test_a_file_past_the_size_limit_is_neither_read_nor_written(saved, monkeypatch):
    model = load(saved)
    monkeypatch.setattr("comoment.archive.LARGEST_ARCHIVE", 1000)
    for action in (load, model.save):
        with pytest.raises(InputError, match="the limit is 1,000"):
            action(saved)


def test_pickles_are_never_opened(saved, tmp_path):
    (tmp_path / "bare").write_bytes(pickle.dumps({}))
    np.save(objects := io.BytesIO(), np.array([{}]), allow_pickle=True)
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(tmp_path / "inside", "w") as copied:
        for name in source.namelist():
            copied.writestr(name, objects.getvalue() if name == "slopes.npy" else source.read(name))
    for name in ("bare", "inside"):
        with pytest.raises(InputError, match="damaged"):
            load(tmp_path / name)


@settings(max_examples=300)
@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255), st.booleans())
def test_a_changed_or_cut_file_is_refused_or_predicts_the_same(frame, saved, place, bits, cut):
    content = bytearray(saved.read_bytes())
    at = int(place * len(content))
    content[at] ^= bits
    (damaged := saved.with_name("damaged")).write_bytes(content[:at] if cut else content)
    with contextlib.suppress(InputError):
        assert_frame_equal(load(damaged).predict_table(frame), load(saved).predict_table(frame))


def places(document, path=()):
    if isinstance(document, dict | list):
        for key in document if isinstance(document, dict) else range(len(document)):
            yield (*path, key)
            yield from places(document[key], (*path, key))


@settings(max_examples=400)
@given(st.data())
def test_a_well_formed_file_with_wrong_contents_never_gives_a_traceback(frame, saved, data):
    with reading_archive(saved) as archive:
        metadata, arrays = copy.deepcopy(archive.metadata), dict(archive.arrays)
    if data.draw(st.booleans()):
        *path, last = data.draw(st.sampled_from(list(places(metadata))))
        holder = metadata
        for key in path:
            holder = holder[key]
        holder[last] = json.loads(
            data.draw(
                st.sampled_from(["null", "true", "-1", '"a"', '"size"', '""', "[]", "[[]]", "{}"])
            )
        )
    else:
        name = data.draw(st.sampled_from(sorted(arrays)))
        old = arrays[name]
        wrong = [old.ravel()[:0], old[None], old * 0, old * np.nan, -old, np.full_like(old, 1e308)]
        arrays[name] = data.draw(st.sampled_from([*wrong, old.astype(str)]))
    write_archive(damaged := saved.with_name("edited"), Archive("regression", metadata, arrays))
    with contextlib.suppress(InputError):
        assert load(damaged).predict_table(frame).height == len(frame)
