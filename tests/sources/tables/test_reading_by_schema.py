import json

import numpy as np
import polars as pl
import pytest

from comoment.errors import InputError
from comoment.sources.tables import Fitted, Schema, open_table

FITTED = "id,x,code,day\n1,1.5,007,13/01/1970\n2,2.5,120,14/01/1970\n3,4,007,15/01/1970\n"


@pytest.fixture
def model(read, file):
    return read(file(FITTED))


def test_columns_match_by_name_in_any_order_or_case(read, file, model):
    result = read(file("DAY;extra;Code;X\n01/02/1970;k;120;3,5\n"), model=model)
    assert result.cells == {"x": [3.5], "code": ["120"], "day": [31]}


def test_codes_that_became_numbers_keep_their_levels(read, model):
    new = pl.DataFrame({"x": [1, 1, 1], "code": [120.0, 7.0, 8.0], "day": ["1970-01-02"] * 3})
    result = read(new, model=model)
    assert result.blocks[0].codes[:, 0].tolist() == [1, 0, 2]
    assert model.table.levels == {"code": ["007", "120"]}


def test_the_schema_decides_types(read, file, model):
    with pytest.raises(InputError, match="'x', row 1"):
        read(file("x,code,day\nlow,007,\nhigh,007,\n"), model=model)


def test_absent_columns_are_named(read, file, model):
    with pytest.raises(InputError, match=r"needs: 'code'\. Did you mean 'codes'"):
        read(file("x,codes,day\n1,007,\n"), model=model)
    with pytest.raises(InputError, match="'code', 'day'"):
        read(file("x\n1\n"), model=model)


@pytest.mark.usefixtures("small_chunks")
def test_rows_line_up_with_the_input(read, file, model):
    text = "x,code,day\n1,007,\n" + ",,\n" * 20 + "2,120,\nNA,NA,NA\n,,\n\n"
    assert read(file(text), model=model).cells["x"] == [1, *[None] * 20, 2, None]
    frame = pl.DataFrame({"x": [None, None], "code": [None, None], "day": [None, None]})
    assert read(frame, model=model).shape[0] == 2


def test_identifiers_come_back_as_they_were_written(file, model):
    fitted = Fitted(model.schema, ["x"], {}, {})
    table = open_table(file("id,x\n0010,1\nNA,2\n1e3,3\n"), fitted=fitted)
    [block] = table.blocks(["x"], texts=["id"])
    assert block.texts[0].to_list() == ["0010", "NA", "1e3"]


def test_missing_marks_are_remembered(read, file):
    model = read(file("x,y\n1,2\n-9,3\n4,7\n"), missing=["-9", "lost"])
    assert read(file("x,y\n-9.0,lost\n"), model=model).cells == {"x": [None], "y": [None]}


def test_unnamed_columns_match_by_position_only_when_their_number_fits(read):
    model = read({"a": [1, 2], "same": [0, 0], "b": [5, 3]})
    assert read(np.array([[7, 8]]), model=model).cells == {"a": [7], "b": [8]}
    assert read(np.array([[7, 0, 8]]), model=model).cells == {"a": [7], "b": [8]}
    with pytest.raises(InputError, match="4 columns and no names"):
        read(np.ones((1, 4)), model=model)


def test_a_schema_survives_json(model):
    assert Schema.from_json(json.loads(json.dumps(model.schema.to_json()))) == model.schema


@pytest.mark.parametrize("value", [3, [[]], {"a": 1}])
def test_any_damaged_field_is_refused(model, value):
    stored = model.schema.to_json()
    column = stored["columns"][0]
    damaged = [value, {**stored, "columns": [column, column]}]
    damaged += [{**stored, key: value} for key in stored]
    damaged += [{**stored, "columns": [{**column, key: value}]} for key in column]
    for each in damaged:
        with pytest.raises(InputError, match="damaged"):
            Schema.from_json(each)


def test_a_spreadsheets_count_of_days_is_named(read, file, model):
    with pytest.raises(InputError, match="count of days"):
        read(file("x,code,day\n1.5,007,41275\n"), model=model)


def test_one_feature_is_never_suggested_for_another(read, file):
    model = read(file("origin,rain\n1.5,2\n2.5,4\n"))
    with pytest.raises(InputError, match=r"needs: 'origin'\. It has 'rain', 'z'"):
        read(file("rain,z\n1,2\n"), model=model)


def test_a_last_row_of_marks_is_kept_and_an_empty_one_is_not(read, file):
    model = read(file("x,z\n1.5,2\n2.5,4\n"))
    assert read(file("x,z\n1,NA\n,\nNA,NA\n,\n"), model=model).cells["x"] == [1, None, None]
