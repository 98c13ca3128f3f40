from datetime import date, datetime

import pytest
from openpyxl import Workbook

from rag_assets.config.settings import Limits
from rag_assets.config.sources import TableSource
from rag_assets.errors import InputError
from rag_assets.formats import tables


def read(path, remembered=None, limits=None, **options):
    source = TableSource(name="s", kind="table", path=path.name, entity_type="row", key="id", **options)
    return list(
        tables.read_table(
            path, path.name, source, limits or Limits(), {} if remembered is None else remembered
        )
    )


@pytest.fixture
def workbook(tmp_path):
    def workbook(**sheets):
        book = Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            sheet.sheet_state = "hidden" if title == "Hidden" else "visible"
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return workbook


def test_cells_keep_their_types_under_a_title(workbook):
    headings = ["id", "day", "at", "sum", "rate", "ok", "code", "gap"]
    cells = [41, date(2025, 6, 1), datetime(2025, 6, 1, 8, 15), 0.1 + 0.2, 1.234, True, "0042", None]
    (row,) = read(workbook(Data=[["Harbour dues"], [], [None, *headings], [None, *cells]]))
    assert (row.line, row.key) == (4, ("41",))
    assert list(row.fields) == headings
    assert list(row.fields.values()) == [
        "41",
        "2025-06-01",
        "2025-06-01T08:15:00",
        0.3,
        1.234,
        True,
        "0042",
        None,
    ]


def test_a_workbook_and_its_csv_give_equal_rows(workbook, tmp_path):
    remembered = {}
    first = read(workbook(Data=[["id", "at", "fee"], [1, datetime(2025, 6, 21, 8, 15), 2.5]]), remembered)
    (saved := tmp_path / "book.csv").write_text("id;at;fee\n1;21.06.2025 08:15;2,50\n")
    assert read(saved, remembered) == first


def test_numbers_saved_as_text_are_read_as_in_a_text_file(workbook):
    remembered = {}
    first = read(workbook(Data=[["id", "fee", "count"], ["a", 1234.5, 12000]]), remembered)
    assert read(workbook(Data=[["id", "fee", "count"], ["a", "1234,5", 12000]]), remembered) == first
    with pytest.raises(InputError, match="`decimal`"):
        read(workbook(Data=[["id", "fee", "count"], ["a", "1.234,5", "12.000"]]), remembered)


def test_the_one_visible_sheet_with_the_key_is_read(workbook):
    path = workbook(Notes=[["Read me"]], Hidden=[["id"], ["old"]], Data=[["id"], ["new"]])
    assert [row.key for row in read(path)] == [("new",)]


def test_two_possible_sheets_need_a_choice(workbook):
    path = workbook(North=[["id"], ["n"]], South=[["id"], ["s"]])
    with pytest.raises(InputError, match="`sheet` to one of 'North', 'South'"):
        read(path)
    with pytest.raises(InputError, match="No sheet is named 'East'"):
        read(path, sheet="East")
    assert [row.key for row in read(path, sheet="south")] == [("s",)]


def test_a_missing_key_lists_the_columns(workbook):
    with pytest.raises(InputError, match=r"'id' is missing.*'code', 'name'"):
        read(workbook(Data=[["code", "name"], [1, "a"]]))


def test_a_damaged_or_encrypted_workbook_says_so(workbook):
    path = workbook(Data=[["id"], ["a"]])
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(InputError, match="damaged"):
        read(path)
    path.write_bytes(b"\xd0\xcf\x11\xe0" + bytes(600))
    with pytest.raises(InputError, match="encrypted"):
        read(path)


def test_a_workbook_that_unpacks_too_far_is_refused(workbook):
    path = workbook(Data=[["id"], *([f"{n}" + "x" * 30_000] for n in range(50))])
    with pytest.raises(InputError, match="max_unpacked_mb"):
        read(path, limits=Limits(max_unpacked_mb=1))
