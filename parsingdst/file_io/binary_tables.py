"""Rows of Parquet files and xlsx workbooks. Their libraries are in the `tables` extra."""

import importlib
import io
import warnings
import zipfile
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from typing import IO, Any

from parsingdst.errors import InputError, format_unknown_name
from parsingdst.file_io.csv_rows import Row
from parsingdst.file_io.text import (
    MAX_BYTES,
    File,
    check_decompressed_size,
    get_file_name,
    open_binary,
)

_BATCH_SIZE = 1024


def import_extra(module_name: str, extra: str = "tables") -> Any:
    """Import an optional dependency, or raise an `InputError` that names the `extra` to install."""
    try:
        return importlib.import_module(module_name)
    except ModuleNotFoundError:
        raise InputError(f"{module_name} is not installed; install 'parsingdst[{extra}]'") from None


def iter_parquet_rows(file: File) -> Iterator[dict[str, Any]]:
    parquet = import_extra("pyarrow.parquet")
    with _open_seekable(file, "Parquet") as stream:
        for batch in parquet.ParquetFile(stream, buffer_size=2**20, pre_buffer=False).iter_batches(_BATCH_SIZE):
            yield from batch.to_pylist()


def iter_worksheets(file: File, sheet_name: str | None = None) -> Generator[tuple[str, Iterator[Row]]]:
    """Yield the name and the rows of each visible worksheet, or only of `sheet_name`."""
    openpyxl = import_extra("openpyxl")
    with _open_seekable(file, "xlsx") as stream, ExitStack() as open_workbooks:
        check_decompressed_size(sum(member.file_size for member in zipfile.ZipFile(stream).infolist()), file)

        @cache
        def load_workbook(*, data_only: bool) -> Any:
            with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
                workbook = openpyxl.load_workbook(stream, read_only=True, data_only=data_only)
            return open_workbooks.enter_context(closing(workbook))

        def iter_saved_results(title: str) -> Iterator[tuple[Any, ...]]:
            yield from _iter_cells(load_workbook(data_only=True)[title])

        workbook = load_workbook(data_only=False)
        if sheet_name is not None and sheet_name not in workbook.sheetnames:
            raise InputError(f"{file}: {format_unknown_name('sheet', sheet_name, workbook.sheetnames)}")
        for sheet in workbook.worksheets:
            if sheet.title == sheet_name or (sheet_name is None and sheet.sheet_state == "visible"):
                yield sheet.title, _iter_sheet_rows(sheet, iter_saved_results(sheet.title), file)


def _iter_cells(sheet: Any) -> Any:
    sheet.reset_dimensions()  # some programs store wrong dimensions, which would truncate the sheet
    return sheet.iter_rows()


def _iter_sheet_rows(sheet: Any, result_rows: Iterator[tuple[Any, ...]], file: File) -> Iterator[Row]:
    """A formula gives its saved result, or else its text: pandas stores the message "=) thanks" as a formula.

    `result_rows` is a second pass over the sheet, so it advances only as far as the last formula.
    """
    from openpyxl.utils.escape import unescape

    numbered_results = enumerate(result_rows, 1)
    with _translate_library_errors(file, "xlsx"):
        for number, row in enumerate(_iter_cells(sheet), 1):
            values = [cell.value for cell in row]
            if any(cell.data_type == "f" for cell in row):
                results = next(results for result_number, results in numbered_results if result_number == number)
                values = [
                    result.value if result.value is not None or result.data_type == "str" else value
                    for value, result in zip(values, results, strict=True)
                ]
            cells = [unescape(value) if isinstance(value, str) else value for value in values]
            yield Row(f"{get_file_name(file)}, sheet {sheet.title!r}, row {number}", cells)


@contextmanager
def _open_seekable(file: File, format_name: str) -> Iterator[IO[bytes]]:
    with open_binary(file) as stream, _translate_library_errors(file, format_name):
        yield stream if stream.seekable() else io.BytesIO(stream.read(MAX_BYTES))


@contextmanager
def _translate_library_errors(file: File, format_name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # the libraries raise many unrelated classes for damaged files
        raise InputError(f"{get_file_name(file)}: not a valid {format_name} file ({error})") from None
