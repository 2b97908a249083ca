import csv
import io

import numpy as np
import pandas as pd
import pytest

from ldavi.spreadsheet import as_typed, write_csv, write_stream


def cells(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("dtype", [object, "str", "category"])
def test_formulas_become_text_and_nothing_else_changes(tmp_path, dtype):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "＝1"]
    plain = ["-2.5", "a=b", "税金", 'a, "b"\nc', "a\r=1"]
    table = pd.DataFrame({"=name": pd.Series([*formulas, *plain, None], dtype=dtype), "n": -1})
    before = table.copy()
    write_csv(table, tmp_path / "t.csv")
    expected = [*(f"'{text}" for text in formulas), *plain, ""]
    assert cells(tmp_path / "t.csv") == [["'=name", "n"], *([text, "-1"] for text in expected)]
    assert (tmp_path / "t.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    pd.testing.assert_frame_equal(table, before)


def test_pieces_give_the_same_text_as_the_whole():
    table = pd.DataFrame({"x": [0.1, 2, 3]}, pd.Index(["=a", "b", "b"], name="x"))
    whole, pieces = io.StringIO(), io.StringIO()
    write_stream(table, whole, index=True)
    write_stream(iter([table[:1], table[1:]]), pieces, index=True)
    assert whole.getvalue() == pieces.getvalue() == "x,x\r\n'=a,0.1\r\nb,2.0\r\nb,3.0\r\n"


def test_a_failure_part_way_keeps_the_old_file(tmp_path):
    def pieces():
        yield pd.DataFrame({"x": [2]})
        raise RuntimeError("stopped")

    write_csv(pd.DataFrame({"x": [1]}), tmp_path / "t.csv")
    with pytest.raises(RuntimeError, match="stopped"):
        write_csv(pieces(), tmp_path / "t.csv")
    assert [cells(path) for path in tmp_path.iterdir()] == [[["x"], ["1"]]]


def test_shares_are_rounded_and_the_other_columns_are_as_usual(tmp_path):
    shares = np.vstack([[0, 1], [1 - 1e-10, 1e-10], np.random.default_rng(0).random((2, 2))])
    columns = {
        "text": ["=x\r\ny", None, 'a "b"', "税金"],
        "count": pd.array([1, None, 2**60, -3], "Int64"),
        "day": pd.to_datetime(["2020-01-31", None, "2021-01-01", "1999-12-31"]),
        "x": [0.1, np.nan, 1e-30, -2.5],
    }
    table = pd.DataFrame(columns).join(pd.DataFrame(shares, columns=["a", "-b"]))
    write_csv(table, tmp_path / "usual.csv")
    write_csv([table[:1], table[:0], table[1:]], tmp_path / "quick.csv", shares=2)
    header, *rows = cells(tmp_path / "usual.csv")
    expected = [[*row[:4], *(f"{float(cell):.8f}" for cell in row[4:])] for row in rows]
    assert cells(tmp_path / "quick.csv") == [header, *expected]


def test_as_typed_undoes_the_guard(tmp_path):
    texts = ["=1+1", " @a", "'tis", "-2.5", "a'=b", "'"]
    write_csv(pd.DataFrame({"text": texts}), tmp_path / "t.csv")
    assert [as_typed(cell) for (cell,) in cells(tmp_path / "t.csv")[1:]] == texts
