import csv
import io
from contextlib import suppress
from unittest.mock import patch

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from comoment.errors import InputError

CHUNK = "comoment.sources.tables.formats.delimited.LARGEST_CHUNK"
numbers = st.none() | st.floats(-1e12, 1e12) | st.integers(-999, 999).map(float)
labels = st.none() | st.text('ab ,;"\n\té', max_size=6).map(lambda text: f"k{text}z")
rows = st.lists(st.tuples(numbers, labels, numbers), max_size=25)
FIRST_ROWS = [(0.5, "kaz", 1.25), (-7.5, "kbz", 3.0)]
fragments = st.sampled_from(
    [*',,;\t "\n\n\r.-%$#a10', "NA", "1,234", "2.5", "inf", "1/2/03", "2024-01-01", "id", "\ufeff"]
)


@settings(max_examples=150)
@given(
    rows,
    st.sampled_from(",;\t|"),
    st.sampled_from(".,"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["", "NA"]),
    st.integers(1, 400),
    st.integers(1, 30),
)
def test_what_is_written_is_read_at_any_chunk_and_block_size(
    read, file, body, separator, decimal, end, quoting, gap, chunk, block_rows
):
    def spell(cell):
        return gap if cell is None else str(cell).replace(".", decimal)

    body = FIRST_ROWS + body
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=end, quoting=quoting)
    writer.writerows([("x", "kind", "y"), *(map(spell, row) for row in body)])
    with patch(CHUNK, chunk):
        result = read(file(text.getvalue()), roles={"kind": "category"}, block_rows=block_rows)
    kept = [row for row in body if row != (None, None, None)]
    assert list(zip(*map(result.cells.get, ("x", "kind", "y")), strict=True)) == kept
    frame = pl.DataFrame(body, ["x", "kind", "y"], orient="row")
    assert read(frame, roles={"kind": "category"}).cells == result.cells


def outcome(read, path, **options):
    try:
        result = read(path, **options)
    except InputError:
        return None
    return result.cells, result.roles


@settings(max_examples=150)
@given(st.sampled_from(["", "x,y\n", "x;y\n1;2\n"]), st.lists(fragments, max_size=30).map("".join))
def test_the_fast_parser_agrees_with_the_careful_one_on_any_text(read, file, header, body):
    path = file(header + body)
    fast = outcome(read, path)
    with patch(CHUNK, 3):
        assert outcome(read, path) == fast
    with patch("comoment.sources.tables.formats.chunks.Body._parse", return_value=None):
        assert outcome(read, path) == fast


@settings(max_examples=150)
@given(st.sampled_from(["csv", "parquet", "ipc"]), st.integers(0), st.binary(max_size=4))
def test_damage_gives_a_result_or_a_message(read, file, storage, place, damage):
    frame = pl.DataFrame(FIRST_ROWS, ["x", "kind", "y"], orient="row")
    getattr(frame, f"write_{storage}")(buffer := io.BytesIO())
    content = buffer.getvalue()
    place %= len(content)
    with suppress(InputError):
        assert read(file(content[:place] + damage + content[place + 2 :])).shape[0] > 0
