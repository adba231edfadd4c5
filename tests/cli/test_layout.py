"""Tables on a terminal."""

import os
import re
import subprocess
import sys

from comoment.cli.layout import Styled, grid


def lines(rows, room):
    found, _ = grid([list(map(Styled, row)) for row in rows], (0,), room, gap=1)
    return [line for row in found for line in row]


def test_columns_line_up_with_wide_letters_and_control_characters():
    assert lines([["名前", "1"], ["a\x1b", "22"]], 80) == [" 名前   1", " a\\x1b 22"]


def test_on_a_narrow_screen_names_fold_and_numbers_stay_whole():
    rows = [["the area of the first floor", "1,234,567.890123"]]
    assert lines(rows, 10) == [" the area of  1,234,567.890123", " the first", " floor"]


def test_output_that_is_not_unicode_has_plain_signs_and_bars():
    command = [sys.executable, "-m", "comoment", "fit", "example:diabetes", "--target", "bmi"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert re.search(rb" -\d.* #+\n", printed)
    assert b"\\u" not in printed
