import csv
import io
from decimal import Decimal

from hypothesis import given
from hypothesis import strategies as st

from apps.core import spreadsheets


def written(rows):
    return b"".join(spreadsheets.chunks(["a"], rows)).decode("utf-8-sig")


@given(st.text(alphabet='=+-@;,\t\r\n "a1\uff1d'))
def test_no_cell_is_a_formula_whatever_separates_the_cells(text):
    sheet = written([[text, text]])
    for separator in ",;\t":
        for row in csv.reader(io.StringIO(sheet, newline=""), delimiter=separator):
            assert not any(it.lstrip().startswith(tuple("=+-@\uff1d")) for it in row)
    assert list(csv.reader(io.StringIO(sheet, newline="")))[1][0].replace("'", "") == text


def test_numbers_and_plain_text_are_kept():
    row = [Decimal("-4.50"), -3, None, True, "a-b, c", "=1+1"]
    assert written([row]) == 'a\r\n-4.50,-3,,true,"a-b, c",\'=1+1\r\n'


def test_a_long_sheet_comes_in_pieces_and_whole():
    pieces = list(spreadsheets.chunks(["a"], ([f"row {n}"] for n in range(20_000))))
    assert len(pieces) > 2
    assert b"".join(pieces).decode().split("\r\n")[1:-1] == [f"row {n}" for n in range(20_000)]
