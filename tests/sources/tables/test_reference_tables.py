import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

SHAPES = {
    "AirQualityUCI.csv": (9357, 15),
    "AmesHousing.txt": (2930, 82),
    "auto-mpg.data": (398, 9),
    "boston.csv": (506, 14),
    "california_housing.csv": (20640, 10),
    "diabetes.tsv": (442, 11),
    "energy_efficiency.xlsx": (768, 10),
    "gasoline_nir.csv": (60, 402),
    "iris.csv": (150, 5),
    "nci60.csv": (64, 6831),
    "penguins.csv": (344, 8),
    "prostate.csv": (97, 11),
    "prostate.data": (97, 11),
    "real_estate_valuation.xlsx": (414, 8),
    "state_demographics.csv": (52, 51),
    "state_x77.csv": (50, 9),
    "tecator.csv": (215, 103),
    "usarrests.csv": (50, 5),
    "winequality-red.csv": (1599, 12),
    "nist/Filip.csv": (82, 2),
    "nist/Longley.csv": (16, 7),
    "nist/Mavro.csv": (50, 1),
    "nist/Michelso.csv": (100, 1),
    "nist/NoInt1.csv": (11, 2),
    "nist/NoInt2.csv": (3, 2),
    "nist/Norris.csv": (36, 2),
    "nist/NumAcc1.csv": (3, 1),
    "nist/Pontius.csv": (40, 2),
    **{f"nist/NumAcc{n}.csv": (1001, 1) for n in (2, 3, 4)},
    **{f"nist/Wampler{n}.csv": (21, 2) for n in range(1, 6)},
}


@pytest.mark.parametrize("name", SHAPES)
def test_reference_table_has_its_published_shape(read, data, name):
    assert read(data / name).shape == SHAPES[name]


@pytest.mark.parametrize(
    ("name", "dialect"),
    [
        ("AirQualityUCI.csv", {"sep": ";", "decimal": ","}),
        ("AmesHousing.txt", {"sep": "\t"}),
        ("california_housing.csv", {}),
        ("winequality-red.csv", {"sep": ";"}),
    ],
)
def test_numbers_equal_those_of_pandas_told_the_dialect(read, data, name, dialect):
    result = read(data / name)
    frame = pd.read_csv(data / name, **dialect).dropna(how="all")
    for column in result.schema.with_role("number"):
        np.testing.assert_array_equal(np.array(result.cells[column], float), frame[column])


def test_ames_keeps_none_as_a_level_and_knows_its_codes(read, data):
    ames = read(data / "AmesHousing.txt")
    assert ames.cells["Mas Vnr Type"].count("None") == 1752
    assert ames.schema.with_role("identifier", "constant", "text") == ["Order", "PID"]
    assert ames.cells["MS SubClass"][0] == "020"


def test_question_marks_and_na_are_gaps_among_numbers(read, data):
    assert read(data / "auto-mpg.data").cells["column_4"].count(None) == 6
    assert sum(cells.count(None) for cells in read(data / "penguins.csv").cells.values()) == 19


def test_a_fraction_after_many_whole_numbers_is_read(read, data):
    assert 40.5 in read(data / "winequality-red.csv").cells["free sulfur dioxide"]


def test_air_quality_names_its_sentinel_and_counts_what_it_skips(read, data):
    air = read(data / "AirQualityUCI.csv")
    for part in ("-200 looks like a missing mark", "16,701", "114 empty rows", "2 empty columns"):
        assert part in air.notices
    marked = read(data / "AirQualityUCI.csv", missing=["-200"])
    assert sum(cells.count(None) for cells in marked.cells.values()) == 16701
    assert "-200" not in marked.notices
    assert air.cells["Date"][0] == np.datetime64("2004-03-10").astype(int)


def test_the_national_total_above_the_states_gets_a_notice(read, data):
    assert "Row 1 looks like a total" in read(data / "state_demographics.csv").notices


def test_reading_imports_no_heavy_library(data):
    script = """
import sys
from comoment.sources.tables import open_table
for path in sys.argv[1:]:
    table = open_table(path)
    list(table.blocks(table.schema.with_role("number", "date"), table.schema.with_role("category")))
print([name for name in ("pandas", "pyarrow", "scipy", "numba", "sklearn") if name in sys.modules])
"""
    paths = [data / "AirQualityUCI.csv", data / "energy_efficiency.xlsx"]
    assert subprocess.check_output([sys.executable, "-c", script, *paths]).strip() == b"[]"
