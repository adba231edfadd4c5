"""What spreadsheets and pandas leave in a table: totals, notes, merges, times and indexes."""

import datetime as dt
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

from comoment import InputError

ROWS = "k,x,y\na,2,5\na,3,7\nb,4,1\nb,9,2\n"


def column(cells, name="v"):
    return f"{name},y\n" + "".join(f"{cell},{i % 7}.5\n" for i, cell in enumerate(cells))


def days(*dates):
    return np.array(dates, dtype="datetime64[D]").astype(int).tolist()


@pytest.fixture(params=["whole", "chunked"])
def _chunking(request):
    if request.param == "chunked":
        request.getfixturevalue("small_chunks")


@pytest.mark.parametrize("index", [[0, 5, 9, 11], [3, 7, 3, 7]])
def test_a_pandas_index_is_an_identifier_in_parquet_as_in_csv(read, file, tmp_path, index):
    frame = pd.DataFrame({"x": [1.5, 2, 7, 4]}, index=index)
    frame.to_parquet(tmp_path / "t.parquet")
    for result in read(tmp_path / "t.parquet"), read(file(frame.to_csv())):
        assert result.roles == {"column_1": "identifier", "x": "number"}
        assert result.cells == {"x": [1.5, 2, 7, 4]}


@pytest.mark.usefixtures("_chunking")
@pytest.mark.parametrize("note", ["Source: ONS,,\n", "\nSource: ONS\n", "One\nTwo\n"])
@pytest.mark.parametrize("total", ["Total,18,15\n", "Mean,4.5,3.75\n", ""])
def test_footnotes_get_a_notice_and_hide_no_total(read, file, note, total):
    path = file(ROWS + total + note)
    padded = note.endswith(",\n")  # Which could as well be a row of gaps.
    if total:
        with pytest.raises(InputError, match=r"row 5 .*--skip-row 5\b"):
            read(path)
    else:
        assert ("pass --skip-row 5" if padded else "below the table") in read(path).notices
    skipped = range(5, 5 + bool(total) + padded)
    assert read(path, skip_rows=skipped).cells["x"] == [2, 3, 4, 9]


@pytest.mark.usefixtures("_chunking")
@pytest.mark.parametrize("end", ["oops\n\nc,1,2\nc,5,6\n", "17\n", "c;1;2\n", "c;1;2\n" * 60])
def test_a_line_of_one_cell_that_is_no_footnote_is_an_error(read, file, end):
    with pytest.raises(InputError, match="line 6: 1 cell"):
        read(file(ROWS + end))


@pytest.mark.usefixtures("_chunking")
@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("a,2,5\na,3,7\na Total,5,12\nb,4,1\nb,9,2\nb Total,13,3\nGrand Total,18,15\n", [3, 6, 7]),
        ("Subtotal,5,12\na,2,5\na,3,7\nSubtotal,13,3\nb,4,1\nb,9,2\n", [1, 4]),
    ],
)
def test_subtotals_stop_the_reading_and_are_named(read, file, text, rows):
    path = file("k,x,y\n" + text)
    with pytest.raises(InputError, match=" ".join(f"--skip-row {row}" for row in rows)):
        read(path)
    assert read(path, skip_rows=rows).cells["x"] == [2, 3, 4, 9]
    assert read(path, roles={"k": "category"}).shape[0] == 4 + len(rows)


@pytest.mark.parametrize("large", ["69763,42593\n69759,42596\n", "70000.1,4.1\n" * 2])
def test_a_row_like_the_one_large_row_above_it_is_no_total(read, file, large):
    result = read(file("x,y\n0.5,0\n-7.5,0\n,0\n,0\n" + large))
    assert result.shape[0] == 6
    assert "total" not in result.notices


def test_a_total_with_no_label_is_found_though_one_row_makes_most_of_it(read, file):
    with pytest.raises(InputError, match="row 6 looks like a total"):
        read(file("x,y\n1,2\n2,5\n3,1\n4,1\n900000,700000\n900010,700009\n"))


def test_a_total_in_a_column_of_dates_is_called_a_total(read, file):
    with pytest.raises(InputError, match='row 4: "Total" looks like a total'):
        read(file(column(["2020-01-01", "2020-01-02", "2020-01-03", "Total"])))


def test_a_formula_error_saved_as_text_is_a_gap(read, file):
    assert read(file(column([2, "#DIV/0!", 5]))).cells["v"] == [2, None, 5]


def test_a_name_with_total_in_it_is_a_level(read, file):
    assert not read(file(ROWS.replace("b,", "Total Wine,"))).notices


def test_merged_cells_all_have_their_value(read, tmp_path):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("data")
    for row in [[], ["Title"], ["k", "x"], ["a", 1], [None, 2], ["b", 4], [None, 8], [None, 3]]:
        sheet.append([None, *row])
    for cells in "B2:C2", "B4:B5", "B6:B7":
        sheet.merge_cells(cells)
    book.save(tmp_path / "t.xlsx")
    result = read(tmp_path / "t.xlsx")
    assert result.cells == {"k": ["a", "a", "b", "b", None], "x": [1, 2, 4, 8, 3]}
    assert "Merged cells give their value to 2 cells" in result.notices


def test_times_and_durations_in_a_workbook_are_hours(read, tmp_path):
    hours = [0, 1.5, 13.75, 25, 85.5, 1439, 1441, 9000]
    book = openpyxl.Workbook()
    book.active.append(["clock", "long", "late"])
    for i, length in enumerate(hours):
        lengths = (dt.timedelta(hours=h) for h in (length, 30 + i))
        book.active.append([dt.time(3 * i, 30), *lengths])
    book.save(tmp_path / "t.xlsx")
    assert read(tmp_path / "t.xlsx").cells == {
        "clock": [3 * i + 0.5 for i in range(8)],
        "long": hours,
        "late": [30 + i for i in range(8)],
    }


@pytest.mark.usefixtures("_chunking", "short_head")
@pytest.mark.parametrize(
    ("usual", "late"), [("{}.5", "48%"), ("{}%", "48.5"), ("${}", "€48"), ("${}", "48%")]
)
def test_a_column_on_two_scales_is_an_error(read, file, usual, late):
    with pytest.raises(InputError, match="column 'v' mixes"):
        read(file(column([*map(usual.format, range(2, 60)), late])))


def test_a_zero_or_a_gap_needs_no_percent_sign(read, file):
    assert read(file(column(["5%", "0", "NA", "50%"]))).cells["v"] == [0.05, 0, None, 0.5]


@pytest.mark.usefixtures("short_head")
def test_zero_padded_codes_after_the_head_get_a_notice(read, file):
    path = file(column([*range(10_000, 10_400, 10), "02134"]))
    assert '"02134" in row 41' in read(path).notices
    assert read(path, roles={"v": "category"}).cells["v"][-1] == "02134"
    assert not read(path, roles={"v": "number"}).notices


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("v", ["Jan-15", "Apr-15", "Oct-16"]),
        ("v", ["2015 Q1", "2015Q2", "2016-Q4"]),
        ("v", ["Q1 2015", "Q2 2015", "Q4 2016"]),
        ("order_date", [20150101, 20150401, 20161001]),
    ],
)
def test_months_quarters_and_compact_dates_are_dates(read, file, name, cells):
    expected = days("2015-01-01", "2015-04-01", "2016-10-01")
    assert read(file(column(cells, name))).cells[name] == expected


def test_a_model_of_iso_dates_takes_their_order_from_the_new_file(read, file):
    model = read(file(column(["2020-01-01", "2020-02-03"])))
    for cells in ["05/01/2023", "16/01/2023"], ["1/5/2023", "1/16/2023"]:
        assert read(file(column(cells)), model=model).cells["v"] == days("2023-01-05", "2023-01-16")
    with pytest.raises(InputError, match="--date-order"):
        read(file(column(["05/01/2023", "06/01/2023"])), model=model)


def test_eight_digits_under_another_name_are_a_number(read, file):
    assert read(file(column([20150101, 20150401]))).roles["v"] == "number"


def test_clock_times_are_hours(read, file):
    cells = ["13:45", "0:30", "12:15 AM", "1:30 pm", "85:30:00", "-1:15", ""]
    result = read(file(column(cells)))
    assert result.cells["v"] == [13.75, 0.5, 0.25, 13.5, 85.5, -1.25, None]
    assert "read as hours" in result.notices


def test_measurements_mostly_below_a_limit_are_no_category(read, file):
    path = file(column(["<0.5"] * 40 + [0.7, 1.2, 3.5]))
    with pytest.raises(InputError, match=r'row 1: "<0\.5" is not a number'):
        read(path)
    assert read(file(column(["<1", 1, 2, 3, ">3"] * 9))).roles["v"] == "category"


@pytest.mark.parametrize("frequency", ["Y", "Q", "M", "D", "h"])
def test_a_period_is_its_first_day(read, tmp_path, frequency):
    periods = pd.period_range("1969-01-01", periods=30, freq=frequency)
    pd.DataFrame({"v": periods}).to_parquet(tmp_path / "t.parquet")
    expected = (periods.start_time - pd.Timestamp(0)) / pd.Timedelta(days=1)
    np.testing.assert_allclose(read(tmp_path / "t.parquet").cells["v"], expected)


@pytest.mark.parametrize(
    "cells",
    [
        pd.period_range("2020", periods=8, freq="W"),
        pd.interval_range(0, 8),
        pd.timedelta_range(0, periods=8),
        pd.date_range("2020", periods=8, tz="Asia/Tokyo"),
        pd.Categorical([1, 2] * 4),
        np.arange(8, dtype=np.float16),
        [dt.time(i) for i in range(8)],
        [Decimal(i) for i in range(8)],
        [bytes([255, i]) for i in range(8)],
        [[i] for i in range(8)],
        [{"a": i} for i in range(8)],
        [None] * 8,
    ],
)
def test_every_stored_type_has_a_role(read, tmp_path, cells):
    frame, path = pd.DataFrame({"v": cells, "x": np.arange(8) ** 0.5}), tmp_path / "t.parquet"
    frame.to_parquet(path)
    for data in frame, path, pl.read_parquet(path):
        assert read(data).shape == (8, 2)
