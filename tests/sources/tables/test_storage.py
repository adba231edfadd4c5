import datetime
import io
import sys

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

from comoment.errors import InputError


@pytest.fixture
def frame(rng):
    n = 60
    return pl.DataFrame(
        {
            "id": np.arange(n),
            "x": pl.Series(rng.normal(size=n).round(13) * 1e-3).scatter([3, 40], None).round(16),
            "count": rng.integers(0, 9, n),
            "kind": pl.Series(rng.choice(["a", "None", "c d"], n)).scatter(7, None),
            "code": rng.choice(["007", "120"], n),
            "flag": rng.random(n) < 0.5,
            "day": [datetime.date(2024, 1, int(day)) for day in rng.integers(1, 30, n)],
            "same": np.ones(n),
        }
    )


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def stored(frame, storage, folder):
    if storage == "xlsx":
        return workbook(folder / "t.xlsx", data=[["A title"], [], frame.columns, *frame.rows()])
    if storage in ("parquet", "ipc", "ipc_stream"):
        getattr(frame, f"write_{storage}")(folder / "t")
        return folder / "t"
    if storage in ("folder", "glob"):
        for number, part in zip((2, 9, 10), frame.iter_slices(20), strict=True):
            part = part if number == 2 else part.select(reversed(part.columns)).rename(str.upper)
            part.write_parquet(folder / f"part-{number}.parquet")
            part.write_csv(folder / f"part-{number}.csv")
        return folder if storage == "folder" else f"{folder}/*.csv"
    return getattr(frame, storage)()


@pytest.mark.parametrize(
    "storage",
    [
        *("xlsx", "parquet", "ipc", "ipc_stream", "folder", "glob"),
        *("clone", "lazy", "to_pandas", "to_arrow", "to_dict"),
    ],
)
def test_storage_changes_nothing(read, file, frame, tmp_path, storage):
    expected = read(file(frame.write_csv()))
    result = read(stored(frame, storage, tmp_path), block_rows=7)
    assert expected.cells["x"] == frame["x"].to_list()
    assert result.cells == expected.cells
    assert result.roles == expected.roles
    assert result.table.levels == expected.table.levels
    assert [block.first_row for block in result.blocks] == list(range(0, 60, 7))
    assert result.blocks[-1].progress == 1


@pytest.mark.parametrize("writer", ["write_csv", "write_parquet"])
def test_standard_input_can_be_read_twice(read, frame, monkeypatch, writer):
    getattr(frame, writer)(pipe := io.BytesIO())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(pipe.getvalue())))
    result = read("-")
    assert result.cells == read(frame).cells
    assert sum(block.n_rows for block in result.table.blocks(["x"])) == 60


@pytest.mark.parametrize("dtype", ["f8", ">f4", "f2", "i2", "U8", object])
def test_arrays_are_read_and_never_changed(read, tmp_path, dtype):
    array = np.array([[1, 2], [3, 9], [4, 5]]).astype(dtype)
    before = array.copy()
    result = read(array, missing=[9])
    assert result.cells == {"column_1": [1, 3, 4], "column_2": [2, None, 5]}
    np.testing.assert_array_equal(array, before)
    np.save(tmp_path / "a.npy", array)
    if dtype is object:
        with pytest.raises(InputError, match="cannot be read"):
            read(tmp_path / "a.npy")
    else:
        assert read(tmp_path / "a.npy", missing=[9]).cells == result.cells


def test_pandas_types_and_a_named_index(read):
    frame = pd.DataFrame(
        {
            "mixed": [1, "2.5", None, 4],
            "nullable": pd.array([1, None, 3, 1], dtype="Int64"),
            "group": pd.Categorical([1, 2, 1, None]),
            "zoned": pd.date_range("1970-01-01 12:00", periods=4, tz="Etc/GMT-6"),
            "wait": pd.to_timedelta([1, 2, 3, 60], unit="s"),
        },
        index=pd.Index([2001, 2002, 2003, 2004], name="year"),
    )
    assert read(frame).cells == {
        "year": [2001, 2002, 2003, 2004],
        "mixed": [1, 2.5, None, 4],
        "nullable": [1, None, 3, 1],
        "group": ["1", "2", "1", None],
        "zoned": [0.25, 1.25, 2.25, 3.25],
        "wait": [1, 2, 3, 60],
    }


def test_nested_columns_are_set_aside(read):
    assert read({"x": [1, 2], "tags": [["a"], []]}).roles == {"x": "number", "tags": "text"}


def test_partition_folders_give_their_column_back(read, frame, tmp_path):
    frame.to_pandas().to_parquet(tmp_path, partition_cols=["count"])
    assert read(tmp_path).cells["count"] == sorted(frame["count"])


def test_the_sheet_with_the_data_is_chosen_and_named(read, tmp_path):
    rows = [["x", "y"], *([i, i * i] for i in range(9))]
    path = workbook(tmp_path / "t.xlsx", Notes=[["About"]], Data=rows, Old=[[], [], *rows[:4]])
    assert "sheet 'Data', and not 'Notes', 'Old'" in read(path).notices
    assert read(path, sheet="old", header_row=3).cells == {"x": [0, 1, 2], "y": [0, 1, 4]}
    with pytest.raises(InputError, match="no sheet 'New'"):
        read(path, sheet="New")


def test_a_workbook_is_measured_before_it_is_unpacked(read, tmp_path, monkeypatch):
    monkeypatch.setattr("comoment.sources.tables.formats.workbook.LARGEST_WORKBOOK", 10_000)
    with pytest.raises(InputError, match="unpacks to"):
        read(workbook(tmp_path / "t.xlsx", data=[[1, 2]] * 500))


def test_a_far_stray_cell_is_refused_and_far_formatting_is_not(read, tmp_path):
    book = openpyxl.load_workbook(path := workbook(tmp_path / "t.xlsx", data=[["x"], [1], [3]]))
    book["data"]["XFD1048576"].number_format = "0.0"
    book.save(path)
    assert read(path).cells == {"x": [1, 3]}
    book["data"]["XFD1048576"] = 1
    book.save(path)
    with pytest.raises(InputError, match="17,179,869,184 cells"):
        read(path)


def test_what_is_not_one_table_is_refused(read, tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n1,2\n")
    (tmp_path / "b.csv").write_text("x,z\n1,2\n")
    for data, message in [
        (tmp_path / "c.csv", "there is no file"),
        (tmp_path, "no Parquet files"),
        (tmp_path / "*.csv", "different columns: 'y', 'z'"),
        (np.zeros((2, 2, 2)), "has shape"),
        (3.5, "not a table"),
    ]:
        with pytest.raises(InputError, match=message):
            read(data)


def test_examples_are_found_by_name(read):
    assert read("example:penguins").shape == (344, 8)


@pytest.mark.parametrize("backend", ["numpy_nullable", "pyarrow"])
def test_pandas_types_with_gaps_and_zones_read_as_their_csv(read, file, backend):
    times = pd.to_datetime(["2020-03-01 09:00", None, "2020-07-01 21:30", "2021-01-01 00:00"])
    columns = {"n": [3, None, 0, 9], "flag": [True, False, None, True], "k": ["a", "b", "a", None]}
    frame = pd.DataFrame(columns).convert_dtypes(dtype_backend=backend)
    frame = frame.assign(at=times.tz_localize("Europe/Paris"), c=pd.Categorical([None, *"uvu"]))
    assert read(frame).cells == read(file(frame.to_csv(index=False))).cells
    assert read(frame).cells["at"][0] == 18322 + 8 / 24
