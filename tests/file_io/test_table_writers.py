import csv
from datetime import date

import openpyxl
from openpyxl.utils.escape import unescape

from parsingdst.file_io import table_writers
from parsingdst.file_io.table_writers import write_table

FORMULAS = ["=1+1", "+1", "-1+2", "@SUM(A1)", " =1", "\t=1", "{=1+1}", "<r><f>1</f></r>", "a\x1bb"]


def read_workbook(path):
    return [[[cell.value for cell in row] for row in sheet.rows] for sheet in openpyxl.load_workbook(path)]


def test_write_table_escapes_formulas_in_csv(tmp_path):
    write_table(tmp_path / "out.csv", {"=text": str, "n": int}, ({"=text": text, "n": -1} for text in FORMULAS[:6]))
    rows = list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))
    assert rows == [["'=text", "n"], *([f"'{text}", "-1"] for text in FORMULAS[:6])]


def test_write_table_keeps_text_and_exact_values_in_xlsx(tmp_path):
    values = [*FORMULAS, 10**16 + 1, date(1850, 1, 2)]
    write_table(tmp_path / "out.xlsx", {"cell": str}, ({"cell": value} for value in values))
    [[_, *rows]] = read_workbook(tmp_path / "out.xlsx")
    assert [unescape(text).strip() for [text] in rows] == [str(value).strip() for value in values]


def test_write_table_continues_on_next_sheet(tmp_path, monkeypatch):
    monkeypatch.setattr(table_writers, "_XLSX_MAX_ROWS", 3)
    write_table(tmp_path / "out.xlsx", {"n": int}, ({"n": number} for number in range(3)))
    assert read_workbook(tmp_path / "out.xlsx") == [[["n"], [0], [1]], [["n"], [2]]]
