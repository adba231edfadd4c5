import bz2
import gzip
import io
import lzma
import zipfile

import numpy as np
import pytest

from comoment.errors import InputError

CLEAN = "town,size,price\nOslo,1.5,1200\nNew York,-2.25,35\nOslo,30,4500000\nZürich,0.5,7\n"
CELLS = {
    "town": ["Oslo", "New York", "Oslo", "Zürich"],
    "size": [1.5, -2.25, 30, 0.5],
    "price": [1200, 35, 4500000, 7],
}
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
BODY = CLEAN.partition("\n")[2]
BARRED = "".join(f"| {line.replace(',', ' | ')} |\n" for line in BODY.splitlines())
BORDER = "+------+------+-------+\n"


def zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


SPELLINGS = {
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1200", "1.200").replace("4500000", "4.500.000"),
    "thousands commas": CLEAN.replace("1200", '"1,200"').replace("4500000", '"45,00,000"'),
    "thousands spaces": EUROPEAN.replace("1200", "1\u202f200").replace("4500000", "4 500 000"),
    "currency": CLEAN.replace("1200", "€1200").replace("-2.25", "($2.25)").replace("35", "35 €"),
    "percent and minus": CLEAN.replace("1.5,", "150%,")
    .replace("-2.25", "−225%")
    .replace("30,", "3000%,")
    .replace("0.5", "50%"),
    "byte-order mark": "\ufeff" + CLEAN,
    "decomposed accents": CLEAN.replace("ü", "u\u0308").replace("New ", "New\u00a0"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN[:-1],
    "padding": CLEAN.replace(",", " , "),
    "padded quotes": CLEAN.replace("Oslo,", ' "Oslo" ,'),
    "aligned": CLEAN.replace(",", "    "),
    "spaces and quotes": CLEAN.replace(",", " ").replace("New York", '"New York"'),
    "title": "Prices, by town\n\n" + CLEAN,
    "padded title": "Prices,,\nExported,2024-01-05,\n,,\n" + CLEAN,
    "comments": "# one, two, three\n# one, two, three, four\n" + CLEAN,
    "excel's separator line": "sep=;\n" + EUROPEAN,
    "empty rows": CLEAN.replace("35\n", "35\n,,\n  \n") + "\n\n",
    "a row of dashes": "town,size,price\n-,-,-\n" + BODY,
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "trailing separators": "town,size,price\n" + BODY.replace("\n", ",\n"),
    "trailing separator in the header": "town,size,price,\n" + BODY,
    "a code fence": f"```csv\n{CLEAN}```\n",
    "a markdown table": "| town | size | price |\n|:---|---:|---|\n" + BARRED,
    "a database shell's": f"{BORDER}| town | size | price |\n{BORDER}{BARRED}{BORDER}4 rows\n",
    "a grid": f"{BORDER}| town | size | price |\n{BORDER}" + BARRED.replace("\n", f"\n{BORDER}"),
    "a closing rule": f"| town | size | price |\n|---|---|---|\n{BARRED}|---|---|---|\n",
    "a fence from a spreadsheet": f"```,,\n{CLEAN}```,,\n",
    "footnotes": CLEAN + "\nSource: a survey\n* estimated\n",
    "zip": zipped({"a/t.csv": CLEAN, "a/": "", "__MACOSX/a/._t.csv": "\0"}),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_clean_result(read, file, request, spelling, chunked):
    if chunked:
        request.getfixturevalue("small_chunks")
    result = read(file(SPELLINGS[spelling]))
    assert result.cells == CELLS
    assert result.shape == (4, 3)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_are_named_and_never_guessed(read, file, encoding):
    path = file(CLEAN.encode(encoding))
    with pytest.raises(InputError, match="--encoding"):
        read(path)
    assert read(path, encoding=encoding).cells == CELLS


def test_a_fence_is_no_level_of_a_lone_column(read, file):
    assert read(file("```\nkind\na\nb\na\n```\n")).cells == {"kind": ["a", "b", "a"]}


def test_what_is_skipped_is_counted(read, file):
    notices = read(file("Prices\n" + SPELLINGS["empty rows"])).notices
    assert "4 empty rows" in notices
    assert '1 line above the table, from "Prices"' in notices


def test_a_note_below_the_table_gets_a_notice(read, file):
    assert "--skip-row 5" in read(file(CLEAN + ",,\nSource: a survey,,\n")).notices


def test_a_first_line_of_data_is_kept(read, file):
    result = read(file(BODY))
    assert result.cells["column_2"] == CELLS["size"]
    assert "--header-row 1" in result.notices


def test_options_settle_the_header(read, file):
    assert read(file("7,3\n1,2\n4,9\n"), header_row=1).cells == {"7": [1, 4], "3": [2, 9]}
    assert read(file("a,b\nc,d\nx,y\n1,2\n3,5\n"), header_row=3).cells == {"x": [1, 3], "y": [2, 5]}
    assert read(file("a,b\nb,a\n"), no_header=True).cells["column_1"] == ["a", "b"]
    assert read(file("a:b\n1:2\n3:5\n"), separator=":").cells == {"a": [1, 3], "b": [2, 5]}


@pytest.mark.parametrize("header", ["land,2019,2020,2021", "0,1,2,3", "y,x,z,900"])
def test_numbers_can_be_names(read, file, header):
    assert read(file(f"{header}\n5,3,8,1\n2,9,4,6\n")).schema.names == header.split(",")


def test_blank_and_repeated_names_become_distinct(read, file):
    result = read(file("a,,a,a_2\n1,2,3,4\n6,5,8,7\n"))
    assert result.cells == {"a": [1, 6], "column_2": [2, 5], "a_3": [3, 8], "a_2": [4, 7]}


def test_row_names_that_r_leaves_out_of_the_header(read, file):
    result = read(file('"x" "y"\n"1" 4.5 2\n"2" 3.5 7\n"3" 1.5 8\n'))
    assert result.cells == {"x": [4.5, 3.5, 1.5], "y": [2, 7, 8]}


def test_one_column_is_not_split(read, file):
    assert read(file("x\n1,5\n2,25\n3\n")).cells == {"x": [1.5, 2.25, 3]}
    assert read(file("town\nNew York\nSan Jose\n")).cells == {"town": ["New York", "San Jose"]}


@pytest.mark.usefixtures("small_chunks")
def test_quotes_inside_cells_and_cells_over_many_lines(read, file):
    long = "line\n" * 300 + "end"
    result = read(file(f'x,note\n1,5" pipe\n2,"{long}"\n4,"say ""a,b"""\n3,5" pipe\n'))
    assert result.cells["note"] == ['5" pipe', long, 'say "a,b"', '5" pipe']


@pytest.mark.parametrize(
    ("text", "message", "options", "expected"),
    [
        ('x,y\n"1,234",1\n"5,678",2\n', "row 1.*--thousands", {"thousands": ","}, [1234, 5678]),
        ("x;y\n7;1\n5,678;2\n", "row 2.*--decimal", {"decimal": ","}, [7, 5.678]),
        ("x;y\n7;1\n5.678;2\n", "row 2.*--thousands", {"thousands": "."}, [7, 5678]),
        ("x,y\nkg,m\n1,2\n3,5\n", "units.*--skip-row 1", {"skip_rows": [1]}, [1, 3]),
        ("k,x\na,1\nb,2\nTotal,3\n", "total.*--skip-row 3", {"skip_rows": [3]}, [1, 2]),
        ("x,y\n1,1\nn/a yet,2\n3,4\n", "row 2.*--missing", {"missing": "n/a yet"}, [1, None, 3]),
        ("x,y\n1,1\n-inf,2\n3,4\n", "'x', row 2.*infinite", {"missing": ["-inf"]}, [1, None, 3]),
        ("x\n01/02/1970\n01/03/1970\n", "row 1.*--date-order", {"date_order": "dmy"}, [31, 59]),
    ],
)
def test_an_ambiguity_names_the_option_that_settles_it(
    read, file, text, message, options, expected
):
    with pytest.raises(InputError, match=message):
        read(file(text))
    assert read(file(text), **options).cells["x"] == expected


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1,2", "line 104: 2 cells where the table has 3"),
        ("1,2,3,4", "line 104: 4 cells"),
        ('1,2,"open', "line 104: a quote"),
        ('1,2,"a"b', "line 104: a quote"),
        ("1,1e999,a", "'y', row 101.*infinite"),
    ],
)
def test_a_late_fault_is_named_with_its_place(read, file, line, message):
    rows = "".join(f"{i % 7},{i % 5},{'ab'[i % 2]}\n" for i in range(99))
    with pytest.raises(InputError, match=message):
        read(file(f'x,y,z\n1,2,"two\nlines"\n\n{rows}{line}\n{rows}'))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("a,b\n1,inf\n2,inf\n", "'b', row 1.*infinite"),
        (b"\0\1\2", "neither text"),
        ('"a,b\n1,2\n', "line 1: a quote"),
        (zipped({"a.csv": CLEAN, "b.csv": CLEAN}), "zip archive of 'a.csv', 'b.csv'"),
        (zipped({"a.xlsx": zipped({"mimetype": ""})}), "holds 'a.xlsx'. Unpack"),
        (gzip.compress(CLEAN.encode())[:-12], "cut short"),
        (b"PAR1\x15\0\0", "damaged"),
        (b"PK\3\4 and no more", "not a workbook"),
        (gzip.compress(b"a" * (2**24 + 1)), "line of more than"),
        ("a," * 300_000, "the limit is 250,000"),
        ("1,2,oops\n3,4,5\n6,7,9\n2,1,0\n", "--header-row 1 or --no-header"),
    ],
    # An archive's next bytes are the time, and every worker must collect the same names.
    ids=lambda value: value[: 4 if isinstance(value, bytes) else 12],
)
def test_an_unusable_file_is_refused_with_the_cause(read, file, content, message):
    with pytest.raises(InputError, match=message):
        read(file(content))


@pytest.mark.parametrize(
    ("cells", "moment"),
    [
        (["2024-03-25", "2024/3/26"], "2024-03-25"),
        (["25/03/2024", "01/02/2024"], "2024-03-25"),
        (["3/25/24", "1/2/24"], "2024-03-25"),
        (["01.02.2024", "03.04.2024"], "2024-02-01"),
        (["25 Mar 2024", "1 April 2024"], "2024-03-25"),
        (["25-Mar-24", "01-APR-24"], "2024-03-25"),
        (["March 25, 2024", "Apr 1, 2024"], "2024-03-25"),
        (["2024-03", "2024-04"], "2024-03-01"),
        (["Mar 2024", "Apr 2024"], "2024-03-01"),
        (["2024-03-25 06:00:00.5", "2024-03-26"], "2024-03-25T06:00:00.5"),
        (["2024-03-25T06:00:00+02:00", "2024-03-26T06:00:00Z"], "2024-03-25T04:00"),
        (["3/25/2024 6:30 PM", "3/26/2024 11:00 AM"], "2024-03-25T18:30"),
    ],
)
def test_dates_are_days_since_1970(read, file, cells, moment):
    result = read(file("when\tx\n" + "".join(f"{cell}\t1\n" for cell in cells)))
    days = (np.datetime64(moment) - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")
    assert result.cells["when"][0] == pytest.approx(days, abs=1e-9)
    assert result.cells["when"][1] > days - 90


@pytest.mark.parametrize("name", SPELLINGS)
def test_the_splitter_of_very_wide_files_agrees_with_the_parser(read, file, monkeypatch, name):
    path = file(SPELLINGS[name])
    expected = read(path)
    monkeypatch.setattr("comoment.sources.tables.formats.chunks._MANY_COLUMNS", 1)
    assert (read(path).cells, read(path).notices) == (expected.cells, expected.notices)
    with pytest.raises(InputError, match="line 3: 2 cells"):
        read(file("a,b,c\n1,2,3\n4,5\n6,7,8,9\n1,2,3\n"))
