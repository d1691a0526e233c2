import openpyxl
import xlsxwriter

from parsingdst.file_io.binary_tables import iter_worksheets


def read_cells(path):
    return [row.cells for _, rows in iter_worksheets(path) for row in rows]


def test_iter_worksheets_reads_the_text_of_a_formula_without_a_saved_result(tmp_path):
    workbook, expected = openpyxl.Workbook(), [["role", "text"], ["user", "=) thanks"], ["user", "bye"]]
    for row in expected:
        workbook.active.append(row)
    workbook.save(tmp_path / "log.xlsx")
    assert read_cells(tmp_path / "log.xlsx") == expected


def test_iter_worksheets_reads_the_saved_result_of_a_formula(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "log.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["text"])
        sheet.write_formula(2, 0, '=UPPER("north")', value="NORTH")
    assert read_cells(tmp_path / "log.xlsx") == [["text"], [], ["NORTH"]]
