import numpy as np
import pytest

from comoment.errors import InputError
from comoment.sources.tables import ReadOptions, open_table

pytestmark = pytest.mark.usefixtures("short_head")


@pytest.fixture
def column(file):
    def write(name, cells):
        return file(f"y,{name}\n" + "".join(f"{i % 7},{c}\n" for i, c in enumerate(cells)))

    return write


@pytest.mark.parametrize(
    ("name", "cells", "role"),
    [
        ("dose", range(1, 101), "number"),
        ("year", range(1900, 2000), "number"),
        ("bid", range(1, 101), "number"),
        ("Order", range(100, 0, -1), "identifier"),
        ("Order", [*range(50), *range(50)], "number"),
        ("customerId", range(100), "identifier"),
        ("store_id", [3, 8] * 50, "category"),
        ("zip", [10001, 94110] * 50, "category"),
        ("code", ["007", "120"] * 50, "category"),
        ("code", [f"{i:05}" for i in range(100)], "identifier"),
        ("x", ["007", "120"] * 50 + [12.5], "number"),
        ("x", [f"k{i}" for i in range(100)], "identifier"),
        ("x", [f"k{i}" for i in range(40)] * 5, "category"),
        ("x", [f"we saw {i} of them" for i in range(100)], "text"),
        ("x", ["1", "2", "3+"] * 30, "category"),
        ("x", [f"{i / 2} kg" for i in range(100)], "number"),
        ("x", [5] * 100, "constant"),
        ("x", [""] * 100, "constant"),
        ("x", ["a"] * 100, "constant"),
        ("x", [5] * 100 + [6], "number"),
        ("x", [""] * 100 + [1, 2], "number"),
        ("x", ["a"] * 100 + ["b"], "category"),
        ("x", [""] * 100 + ["a", "b"], "category"),
        ("x", ["yes", ""] * 50, "category"),
        ("x", [""] * 100 + ["2024-01-01", "2024-01-02"], "date"),
        ("x", ["01/02/2024", "01/03/2024"] * 50 + ["01/13/2024"], "date"),
        ("", [""] * 100 + [1, 2], "number"),
    ],
)
def test_a_role_holds_for_the_whole_column(read, column, name, cells, role):
    assert read(column(name, cells)).schema.columns[1].role == role


@pytest.mark.parametrize("numbers", [range(200), [0, 1] * 100, [5] * 200])
@pytest.mark.parametrize("row", [1, 17, 201])
def test_one_stray_word_is_an_error_with_its_row(read, column, numbers, row):
    cells = list(numbers)
    cells.insert(row - 1, "oops")
    with pytest.raises(InputError, match=f"column 'x', row {row}: \"oops\" is not a number"):
        read(column("x", cells), block_rows=16)


def test_measurements_that_start_as_words_never_become_levels(read, column):
    path = column("x", ["pending", "<0.5"] * 20 + [i / 8 for i in range(400)])
    with pytest.raises(InputError, match="x=number"):
        read(path)
    assert read(path, roles={"x": "number"}, missing=["pending", "<0.5"]).cells["x"][41] == 0.125


def test_a_column_that_is_not_asked_for_cannot_fail(column):
    table = open_table(column("x", [1, 2, 3, "oops"]))
    assert sum(block.n_rows for block in table.blocks(["y"])) == 4


def test_an_identifier_can_still_be_read_as_numbers_or_groups(column):
    table = open_table(column("id", [7, 3, 9]))
    [block] = table.blocks(["id"], ["id"], ["id"])
    assert table.schema.find("ID").reads_as == "number"
    assert block.numbers[:, 0].tolist() == [7, 3, 9]
    assert block.codes[:, 0].tolist() == [0, 1, 2]
    assert block.texts[0].to_list() == ["7", "3", "9"]


def test_roles_can_be_overridden(read, column):
    assert read(column("x", [2, 1.0, 2]), roles={"X": "category"}).cells["x"] == ["2", "1", "2"]
    assert read(column("x", [19700102, 19700105]), roles={"x": "date"}).cells["x"] == [1, 4]


def test_a_mistyped_name_suggests_the_near_miss(column):
    schema = open_table(column("Sale Price", [1, 2])).schema
    assert schema.find("sale_price").name == "Sale Price"
    with pytest.raises(InputError, match=r"--target: .* Did you mean 'Sale Price'"):
        schema.find("salprice", "--target")


def test_too_many_levels_are_refused(read, column, monkeypatch):
    monkeypatch.setattr("comoment.sources.tables.values.levels.MOST_LEVELS", 50)
    with pytest.raises(InputError, match="more than 50 different values"):
        read(column("x", ["a", "b"] * 20 + [f"k{i}" for i in range(60)]))


def test_a_late_sentinel_gets_a_notice_and_an_ordinary_999_does_not(read, column):
    assert "-999 looks like a missing mark" in read(column("x", [3, 9] * 50 + [-999])).notices
    assert not read(column("x", np.arange(0, 1000, 9))).notices


@pytest.mark.parametrize(
    "options",
    [
        {"separator": ";;"},
        {"decimal": ",", "thousands": ","},
        {"encoding": "hex"},
        {"roles": {"x": "colour"}},
        {"header_row": 1, "no_header": True},
        {"block_rows": 0},
    ],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(InputError, match=r"^--"):
        ReadOptions(**options)


def test_a_level_called_average_is_not_a_row_of_means(read, file):
    result = read(file("grade,x\nAverage,1\nGood,3\nPoor,2\nAverage,2\n"))
    assert result.shape == (4, 2)
    assert not result.notices


def test_levels_that_differ_only_in_case_stay_apart_with_a_notice(read, column):
    result = read(column("x", ["Aa", "aa", "Aa"]))
    assert result.cells["x"] == ["Aa", "aa", "Aa"]
    assert 'both "Aa" and "aa"' in result.notices


def test_a_level_in_full_width_letters_gets_a_notice(read, file):
    result = read(file("k,y\nab,1\nab,2\nａｂ,4\nc,9\n"))
    assert 'both "ab" and "ａｂ"' in result.notices
