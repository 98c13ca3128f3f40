"""Workbooks of Excel 97 to 2003."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from zipfile import is_zipfile

from python_calamine import CalamineSheet, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from rag_assets.config.settings import Limits
from rag_assets.config.sources import TableSource
from rag_assets.errors import InputError
from rag_assets.formats.tables import READERS
from rag_assets.formats.tables.limits import check_size
from rag_assets.formats.tables.sheets import Cell, Merge, Sheet, SheetRow
from rag_assets.formats.tables.workbook import OLE_SIGNATURE, damaged, read_workbook
from rag_assets.parsed import BadRow, Json, Row


def read(
    path: Path, name: str, source: TableSource, limits: Limits, remembered: Json
) -> Iterator[Row | BadRow]:
    with path.open("rb") as file:
        is_xls = file.read(len(OLE_SIGNATURE)) == OLE_SIGNATURE
    if is_xls:
        # It is read whole.
        check_size(path, limits, "max_document_mb")
        return read_workbook(partial(_open_sheets, path), source, remembered)
    if is_zipfile(path):
        return READERS.load("xlsx")(path, name, source, limits, remembered)
    raise InputError(
        "The file is not an Excel workbook. Many programs export a web page or text as .xls: "
        "open it in a spreadsheet, and save it as .xlsx or .csv."
    )


@contextmanager
def _open_sheets(path: Path) -> Iterator[list[Sheet]]:
    try:
        with path.open("rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)
        yield [
            Sheet(
                about.name,
                about.visible == SheetVisibleEnum.Visible,
                partial(_rows, sheet),
                partial(_merges, sheet),
            )
            for about in workbook.sheets_metadata
            if about.typ == SheetTypeEnum.WorkSheet
            for sheet in [workbook.get_sheet_by_name(about.name)]
        ]
    except PasswordError:
        raise InputError("The workbook is encrypted. Save it with no password.") from None
    except BaseException as error:
        # calamine's panic at a damaged file is no Exception, and its class cannot be imported.
        if type(error).__name__ == "PanicException":
            raise damaged() from None
        raise


def _rows(sheet: CalamineSheet) -> Iterator[SheetRow]:
    for number, row in enumerate(sheet.to_python(skip_empty_area=False), 1):
        if cells := {column: Cell(value) for column, value in enumerate(row) if str(value).strip()}:
            yield SheetRow(number, cells)


def _merges(sheet: CalamineSheet) -> Iterator[Merge]:
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or []:
        yield Merge(top + 1, left, bottom + 1, right)
