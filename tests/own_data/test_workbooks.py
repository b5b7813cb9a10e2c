import io
import zipfile
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest

from lvwb_tui.data import table, workbook
from lvwb_tui.data.options import Options
from lvwb_tui.data.texts import read_texts
from lvwb_tui.errors import LvwbError

HEADER = ["Question", "Answer"]
SHEET = "xl/worksheets/sheet1.xml"


def book(change=lambda made: None, **sheets):
    made = openpyxl.Workbook()
    made.remove(made.active)
    for name, rows in sheets.items():
        sheet = made.create_sheet(name)
        for row in rows:
            sheet.append(row)
    change(made)
    made.save(saved := io.BytesIO())
    return saved.getvalue()


def rewritten(raw, old, new):
    with (
        zipfile.ZipFile(io.BytesIO(raw)) as source,
        zipfile.ZipFile(out := io.BytesIO(), "w") as to,
    ):
        assert old in source.read(SHEET)
        for name in source.namelist():
            content = source.read(name)
            to.writestr(name, content.replace(old, new) if name == SHEET else content)
    return out.getvalue()


def test_a_workbook_gives_the_items_of_its_csv(opened):
    rows = [["My quiz"], [], ["Question", "A", "B", "Answer"], ["Prime?", 4, 7.0, "B"], []]
    rows += [["Sum?", None, None, 0.1 + 0.2], ["Wet?", None, None, True]]
    dataset = opened(book(Quiz=rows))
    csv = "Question,A,B,Answer\nPrime?,4,7,B\nSum?,,,0.3\nWet?,,,True\n"
    assert dataset.items("questions") == opened(csv).items("questions")
    assert dataset.facts.items() >= {"sheet": "Quiz", "header": "row 3"}.items()


def test_cells_read_as_their_formats_show_them(read):
    noon = datetime(2024, 3, 1, 14, 5)
    cases = [
        (0.25, "0%", "25%"),
        (0.12345, "0.0%", "12.3%"),
        (2 / 3, "0.00", "0.67"),
        (2.5, "0", "3"),
        (7, "000", "007"),
        (-1234.5, '"$"#,##0.00_);[Red]\\("$"#,##0.00\\)', "-$1234.50"),
        (5, "#,##0\\ [$€-407]", "5 €"),
        (5, '0 "kg"', "5 kg"),
        (1.5, "# ?/?", "1 1/2"),
        (0.375, "# ??/??", "3/8"),
        (1500, "0.00E+00", "1500"),
        (12, "@", "12"),
        (date(2024, 3, 1), "mm-dd-yy", "2024-03-01"),
        (date(2024, 3, 1), "dd/mm/yyyy", "01/03/2024"),
        (date(2024, 3, 1), "[$-409]dddd, mmm d;@", "Friday, Mar 1"),
        (noon, "yyyy-mm-dd h:mm AM/PM", "2024-03-01 2:05 PM"),
        (time(9, 5), "hh:mm", "09:05"),
        (timedelta(hours=30, minutes=5), "[h]:mm:ss", "30:05:00"),
    ]

    def formatted(made):
        for number, (_, code, _) in enumerate(cases, start=2):
            made["Quiz"].cell(number, 1).number_format = code

    rows = [HEADER, *([value, "x"] for value, _, _ in cases)]
    assert [row[0] for row in read(book(formatted, Quiz=rows))] == [shown for *_, shown in cases]


def test_a_formula_gives_its_stored_value_or_an_error(read):
    raw = book(Quiz=[[*HEADER, "Note"], ["Sum?", "=1+2", "=4+4"]])
    with pytest.raises(LvwbError, match="formula in B2 has never been calculated"):
        read(raw)
    assert read(rewritten(raw, b"<f>1+2</f>", b"<f>1+2</f><v>3</v>"))[0][2] == "3"
    with pytest.raises(LvwbError, match="spreadsheet error #DIV/0!"):
        read(book(Quiz=[HEADER, ["Sum?", "#DIV/0!"]]))


def test_a_merged_cell_belongs_to_each_of_its_rows(read):
    rows = [["Passage", *HEADER], ["It rains.", "Wet?", "yes"], [None, "Dry?", "no"]]
    raw = book(lambda made: made["Quiz"].merge_cells("A2:A3"), Quiz=rows)
    assert [row[0] for row in read(raw)] == ["It rains.\n\nWet?", "It rains.\n\nDry?"]


def test_sheets_are_sets_or_splits_and_one_can_be_named(opened):
    sums, hues = [HEADER, ["1+1?", 2]], [HEADER, ["Sky?", "blue"], ["Ash?", "grey"]]

    def hide(made):
        made["Old"].sheet_state = "hidden"

    raw = book(hide, Notes=[["Read me"]], Sums=sums, Hues=hues, Old=sums, Blank=[])
    assert opened(raw).sets("answer") == {"sums": 1, "hues": 2}
    assert "not read: 'Notes'." in opened(raw).notices[0]
    assert opened(raw, "sheet=old").sets("answer") == {"questions": 1}
    assert opened(book(Train=sums, Test=hues)).sets("answer") == {"questions": 2}
    with pytest.raises(LvwbError, match="Notes, Sums, Hues"):
        opened(raw, "sheet=Other")
    with pytest.raises(LvwbError, match="different columns: Sums, More"):
        opened(book(Sums=sums, More=[["Prompt", "Gold"], ["2+2?", 4]]))


def test_documents_are_read_from_a_workbook_too(tmp_path):
    (path := tmp_path / "pages.xlsx").write_bytes(book(Pages=[["text"], ["One."], ["Two."]]))
    assert [example.text for example in read_texts(path, Options()).examples] == ["One.", "Two."]


def test_a_damaged_encrypted_or_empty_workbook_is_named(opened):
    raw = book(Quiz=[HEADER, ["Sky?", "blue"]])
    entity = b'<!DOCTYPE x [<!ENTITY a "b">]><worksheet'
    for content, cause in (
        (raw[: len(raw) // 2], "damaged Excel workbook"),
        (rewritten(raw, b"</sheetData>", b"<"), "damaged Excel workbook"),
        (rewritten(raw, b"<worksheet", entity), "damaged Excel workbook"),
        (b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "encrypted with a password"),
        (book(Quiz=[]), "is empty"),
    ):
        with pytest.raises(LvwbError, match=cause):
            opened(content)


def test_a_workbook_past_a_limit_is_refused(opened, monkeypatch):
    raw = io.BytesIO(book(Quiz=[HEADER, ["Sky?", "blue"]]))
    with monkeypatch.context() as patch:
        patch.setattr(workbook, "MAX_CELLS", 3)
        with pytest.raises(LvwbError, match="more than 3 cells"):
            opened(raw.getvalue())
    with zipfile.ZipFile(raw, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/large.xml", b" " * 2**21)
    monkeypatch.setattr(table, "MAX_BYTES", 2**20)
    monkeypatch.delattr(openpyxl, "load_workbook")  # it is refused before anything is unpacked
    with pytest.raises(LvwbError, match="unpacked, holds more than 1 MiB"):
        opened(raw.getvalue())
