import io
from datetime import date, datetime
from email.message import EmailMessage

import docx
import openpyxl
import pptx
import pytest
from openpyxl.comments import Comment
from pypdf import PdfWriter
from pypdf.annotations import Text

from tests.documents.samples import pdf, picture, run, saved, word, workbook
from tests.tools.boxes import Box
from tests.workspace.folders import make
from windag_desktop.documents import cache, reading, seeing
from windag_desktop.errors import DocumentError


def text(name, data, **options):
    return reading.read(name, data, **options).text


def test_word_keeps_powers_numbers_empty_cells_headers_and_comments():
    power = run("Limit: 10") + run("6", '<w:vertAlign w:val="superscript"/>')
    tracked = f"<w:ins>{run('new')}</w:ins><w:del><w:r><w:delText>old</w:delText></w:r></w:del>"
    document = docx.Document(io.BytesIO(word(power, tracked)))
    for clause in ("No pets.", "No smoking."):
        last = document.add_paragraph(clause, "List Number")
    document.add_comment(last.runs, "Too strict")
    document.sections[0].header.paragraphs[0].text = "Superseded"
    table = document.add_table(3, 3)
    for (row, column), said in {(0, 1): "Debit", (0, 2): "Credit", (1, 2): "900"}.items():
        table.cell(row, column).text = said
    table.cell(2, 1).merge(table.cell(2, 2)).text = "450"
    read = text("a.docx", saved(document))
    for part in ("10<sup>6</sup>", "1. No pets.\n2. No smoking.", "|  |  | 900 |", "|  | 450 |  |"):
        assert part in read
    assert "new" in read and "old" not in read and "Superseded" in read and "Too strict" in read


def test_word_keeps_moved_text_ticked_boxes_and_the_places_of_footnotes():
    moved = f"<w:moveFrom>{run('Old place')}</w:moveFrom><w:moveTo>{run('New place')}</w:moveTo>"
    boxes = run("Agree ") + '<w:r><w:sym w:font="Wingdings" w:char="F0FE"/></w:r>'
    field = "<w:r><w:fldChar><w:ffData><w:checkBox><w:default w:val='0'/></w:checkBox></w:ffData>"
    noted = run("5 m") + '<w:r><w:footnoteReference w:id="7"/></w:r>'
    read = text("a.docx", word(moved, boxes, f"{field}</w:fldChar></w:r>{run(' Refuse')}", noted))
    assert " ".join(read.split()) == "New place Agree ☑ ☐ Refuse 5 m[^1]"


def test_the_arrows_of_a_flowchart_are_named():
    namespace = "http://schemas.openxmlformats.org/drawingml/2006/main"
    arrow = f'<w:r><w:drawing><a:tailEnd type="arrow" xmlns:a="{namespace}"/></w:drawing></w:r>'
    assert "arrows are not shown" in text("chart.docx", word("Start", arrow))


def test_slides_are_numbered_with_their_notes_even_after_an_empty_one():
    deck = pptx.Presentation()
    slides = [deck.slides.add_slide(deck.slide_layouts[5]) for _ in range(3)]
    slides[0].shapes.title.text, slides[2].shapes.title.text = "One", "Three"
    slides[2].notes_slide.notes_text_frame.text = "Say it slowly"
    slides[0]._element.set("show", "0")
    read = text("a.pptx", saved(deck))
    assert read.startswith("[Slide 1]\n[Hidden]\n# One")
    assert read.endswith("[Slide 3]\n# Three\n\n[Notes]\nSay it slowly")


def test_a_sheet_shows_its_cells_as_formatted_with_every_digit():
    shown = {
        "12.5%": (0.125, "0%"),
        "00420": (420, "00000"),
        "$1234.567": (1234.567, '"$"#,##0.00'),
        "012-34-5678": (12345678, '000"-"00"-"0000'),
        "R$ 12.5": (12.5, '"R$ "0.00'),
        "-$3": (-3, '_("$"* #,##0.00_);_("$"* (#,##0.00)'),
        "37:30:00": (37.5 / 24, "[h]:mm"),
        "5 €": (5, "#,##0 [$€-407]"),
        "2026-03-04": date(2026, 3, 4),
        "2026-03-04 09:30:00": datetime(2026, 3, 4, 9, 30),
        "0.3": 0.1 + 0.2,
        "TRUE": True,
        "#DIV/0!": "#DIV/0!",
        r"a \| b": "a |\nb",
    }
    lines = text("a.xlsx", workbook(Costs=[[], list(shown.values())])).split("\n")
    assert lines[0] == '[Sheet "Costs"]' and lines[3] == f"| 2 | {' | '.join(shown)} |"


def test_a_workbook_names_hidden_sheets_comments_and_formulas_without_values():
    book = openpyxl.load_workbook(io.BytesIO(workbook(A=[["n"], [1], ["=A2*2"]], Old=[["x"]])))
    book["Old"].sheet_state, book["A"]["A2"].comment = "hidden", Comment("Checked", "")
    book["A"].row_dimensions[2].hidden = True
    document = reading.read("a.xlsx", data := saved(book))
    assert "[Hidden: row 2.]" in document.text
    for part in ("[not computed: =A2*2]", "[Comment on A2] Checked", '"Old"]\n[It is hidden.]'):
        assert part in document.text
    assert "without their values" in document.gaps[0]
    with pytest.raises(DocumentError, match="without their values"):
        reading.table_text("a.xlsx", data)


def test_a_pdf_has_its_pages_and_comments_and_names_its_scans():
    writer = PdfWriter(clone_from=io.BytesIO(pdf("Cover", picture("Total 12"), "")))
    writer.add_annotation(0, Text(text="Wrong week", rect=(50, 50, 70, 70)))
    writer.write(file := io.BytesIO())
    document = reading.read("a.pdf", file.getvalue())
    assert document.text.startswith("[Page 1]\nCover\n[Comment] Wrong week\n\n[Page 2]\n[A scan")
    assert document.scans == (2,) and document.text.endswith("[Page 3]")


def test_a_mail_is_read_with_its_attachments_and_names_those_that_cannot_be():
    mail = EmailMessage()
    mail["Subject"], mail["From"] = "Größe", "a@example.org"
    mail.set_content("See attached.")
    for name, data in {"lease.docx": word("No pets."), "tool.bin": b"\0\1"}.items():
        mail.add_attachment(data, "application", "octet-stream", filename=name)
    document = reading.read("a.eml", mail.as_bytes())
    assert "Größe" in document.text and '[Attachment "lease.docx"]\nNo pets.' in document.text
    assert "tool.bin is a binary file" in document.gaps[0]


def test_html_is_its_source_unless_it_is_wanted_as_a_page():
    page = "<meta charset='windows-1252'><script>x()</script><p>Köln <b>is</b> far</p>"
    assert text("a.html", page.encode("cp1252")) == page
    assert text("a.html", page.encode("cp1252"), as_page=True) == "Köln **is** far"


def test_text_under_a_documents_name_is_text():
    assert text("export.xls", b"a\tb\n1\t2\n") == "a\tb\n1\t2\n"


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.pdf", lambda: pdf("x", password="secret"), "needs a password"),
        ("a.pdf", lambda: b"%PDF-1.4 and no more", "damaged"),
        ("a.docx", lambda: word("Text")[:9_000], "not been copied whole"),
        ("a.docx", lambda: workbook(A=[[1]]), "another kind"),
        ("a.docx", lambda: b"\xd0\xcf\x11\xe0\0", "needs a password"),
        ("a.xlsx", lambda: word("Text"), "damaged"),
        ("a.doc", lambda: b"\xd0\xcf\x11\xe0\0", "Save it as .docx"),
        ("a.png", lambda: b"\0\1", "damaged"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_name_and_the_cause(name, data, cause):
    with pytest.raises(DocumentError, match=f"{name}.*{cause}"):
        reading.read(name, data())


def test_the_same_content_is_parsed_once_whatever_it_is_called(monkeypatch):
    first = text("a.pdf", data := pdf("Hello"))
    monkeypatch.setattr(cache, "confined", None)
    assert text("b.pdf", data) == first == "[Page 1]\nHello"


async def test_grep_cites_pages_and_rows_and_names_what_it_could_not_search(workspace, root):
    files = {"a.pdf": pdf("x", "No pets", picture()), "b.xlsx": workbook(S=[[], ["pets", 2]])}
    make(root, files | {"c.docx": word("pets")[:999], "~$c.docx": b"\0", "d.png": picture()})
    found = (await Box(workspace)("grep", pattern="pets")).split("\n")
    assert found[:3] == [
        "a.pdf:0: [Not searched, as scans: page 3.]",
        "a.pdf:5: (page 2) No pets",
        'b.xlsx:4: (sheet "S", row 2) | 2 | pets | 2 |',
    ]
    assert len(found) == 4 and found[3].startswith("c.docx:0: [Not searched. Cannot read")


async def test_pages_are_read_by_number_and_a_later_part_says_where_it_is(workspace, root):
    make(root, {"a.pdf": pdf(*(f"Words on page {n}" for n in range(1, 10)))})
    box = Box(workspace)
    assert await box("file_read", path="a.pdf", pages="9-12") == "[Page 9]\nWords on page 9"
    assert "It has 9 pages" in await box("file_read", path="a.pdf", pages="10")
    assert (await box("file_read", path="a.pdf", offset=38)).startswith("[Still page 2]\n")


async def test_a_workbook_is_queried_by_sheet_with_no_grant(workspace, root):
    rows = [["Sales 2026"], [], ["Shop", "Sum", "Share"], ["A", (1.5, "$0"), (0.1, "0%")], ["B", 2]]
    make(root, {"a.xlsx": workbook(Sales=rows, Notes=rows)})
    box, sql = Box(workspace, offered=()), "SELECT SUM(sum) AS s FROM data"
    assert '"Sales", "Notes"' in await box("table_query", path="a.xlsx", sql=sql)
    assert (await box("table_query", path="a.xlsx", sql=sql, sheet="sales")).endswith("| 3.5 |")


def test_the_one_table_of_a_workbook_is_found_and_a_merged_label_goes_to_each_of_its_rows():
    rows = [["Region", "n"], ["North", 1], [None, 2]]
    book = openpyxl.load_workbook(io.BytesIO(workbook(About=[["Read me"]], Data=rows)))
    book["Data"].merge_cells("A2:A3")
    assert reading.table_text("a.xlsx", saved(book)).endswith("North,1\nNorth,2\n")


async def test_grep_finds_a_word_whose_formatting_changes_halfway(workspace, root):
    make(root, {"a.docx": word(run("The Sup") + run("plier", "<w:i/>"))})
    assert await Box(workspace)("grep", pattern="Supplier") == "a.docx:1: The Supplier"


async def test_names_as_macs_scanners_and_frameworks_write_them_are_found(workspace, root):
    names = ("Re\u0301sume\u0301/1\u202fPM.txt", "B.PDF", "app/[id]/page.tsx", "app/i/page.tsx")
    make(root, dict.fromkeys(names, "inside"))
    box = Box(workspace)
    assert await box("file_read", path="Résumé/1 PM.txt") == "inside"
    assert await box("glob", pattern="*.pdf") == "B.PDF"
    assert await box("glob", pattern="app/[id]/*.tsx") == "app/[id]/page.tsx"
    assert "no file or folder scr" in await box("grep", pattern="x", path="scr")


@pytest.mark.skipif(not seeing.has_ocr(), reason="the ocr extra is not installed")
async def test_ocr_gives_a_scans_text_to_a_model_that_cannot_see(workspace, root):
    make(root, {"a.pdf": pdf("Cover", picture("Total due 412.50"))})
    read = await Box(workspace)("file_read", path="a.pdf")
    assert "[Page 2]\n[Read by OCR" in read and read.endswith("Total due 412.50")


def test_every_public_sample_is_read_with_no_gap_but_a_flowcharts_arrows(outside_data):
    files = sorted((outside_data / "documents").glob("*/*"))
    documents = {file.name: reading.read(file.name, file.read_bytes()) for file in files}
    assert all(each.text for each in documents.values())
    assert [name for name, each in documents.items() if each.gaps] == ["textbox.docx"]
    assert [each.scans for each in documents.values() if each.scans] == [(1, 2, 3)]
    assert "髙橋淳,35,名古屋" in documents["test_mskanji.csv"].text
