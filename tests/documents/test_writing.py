import io
import random
from contextlib import nullcontext
from datetime import date, datetime

import docx
import openpyxl
import pytest
import xlsxwriter

from tests.documents.samples import parts, pdf, picture, run, saved, word, workbook
from tests.tools.boxes import Box
from tests.workspace.folders import make
from windag_desktop.documents import reading, writing
from windag_desktop.documents.formats import word_edits
from windag_desktop.errors import DocumentError

MEMO = "# Memo\n\nA **bold** <b>x</b> & Köln.<br>More\n\n1. One\n2. Two\n\n"
MEMO += "| a | b |\n|---|---|\n| 1 | 2 |"


def cells(data, **options):
    book = openpyxl.load_workbook(io.BytesIO(data), **options)
    return {sheet.title: [list(row) for row in sheet.values] for sheet in book}


@pytest.mark.parametrize("name", ["a.docx", "a.pdf"])
def test_markdown_becomes_a_document_that_embeds_no_file(name, tmp_path):
    (secret := tmp_path / "secret.png").write_bytes(picture("Secret"))
    data = writing.from_text(name, f'{MEMO}\n\n![x]({secret}) <img src="{secret}">')
    read = reading.read(name, data).text.replace("**", "")
    assert all(part in read for part in ("Memo", "A bold <b>x</b> & Köln.", "2. Two"))
    assert b"/Subtype /Image" not in data and b"media/" not in data


def test_each_numbered_list_in_a_word_file_counts_from_its_own_start():
    lists = "1. a\n2. b\n\nText with a [link](https://example.org).\n\n7. c\n8. d"
    read = reading.read("a.docx", writing.from_text("a.docx", lists)).text
    assert read == lists.replace("[link](", "<u>link</u> (")


def test_a_pdf_is_refused_where_no_font_has_a_letter():
    with pytest.raises(DocumentError, match="no installed font"):
        writing.from_text("a.pdf", "\U00030edd")


@pytest.mark.parametrize(
    "content",
    [
        "a,b,c,d,e\n=1+1,007,2.5,12345678901234567,http://x.y",
        "a;b;c;d;e\r\n=1+1;007;2.5;12345678901234567;http://x.y\r\n",
        "| a | b | c | d | e |\n|-|-|-|-|-|\n| =1+1 | 007 | 2.5 | 12345678901234567 | http://x.y |",
        '[{"a": "=1+1", "b": "007", "c": 2.5, "d": 12345678901234567, "e": "http://x.y"}]',
    ],
)
def test_in_a_workbook_text_stays_text_and_numbers_are_numbers(content):
    data = writing.from_text("a.xlsx", content)
    wanted = ["=1+1", "007", 2.5, "12345678901234567", "http://x.y"]
    assert cells(data, data_only=True) == {"Sheet1": [list("abcde"), wanted]}


def test_each_markdown_table_is_a_sheet_and_other_text_is_kept():
    table = "| a |\n|-|\n| 1 |"
    data = writing.from_text("a.xlsx", f"Draft.\n\n# In/Out\n{table}\n\n# In/Out\n{table}")
    assert list(cells(data)) == ["In Out", "Sheet2", "Notes"] and ["Draft."] in cells(data)["Notes"]


@pytest.mark.parametrize("name", ["a.docx", "a.xlsx", "a.pdf"])
async def test_only_a_document_that_we_made_and_that_was_seen_is_made_afresh(workspace, root, name):
    theirs = {"a.docx": word("Rent"), "a.xlsx": workbook(A=[[1]]), "a.pdf": pdf("Rent")}[name]
    make(root, {name: theirs, f"our{name}": writing.from_text(name, "First")})
    box = Box(workspace)
    assert "another program" in await box("file_write", path=name, content="New")
    assert "not seen" in await box("file_write", path=f"our{name}", content="New")
    assert not box.tx.changed and "First" in await box("file_read", path=f"our{name}")
    assert await box("file_write", path=f"our{name}", content="New") == f"Wrote our{name}."
    [diff] = await box.tx.diff()
    assert [line[0] for line in diff.text.split("\n") if "First" in line or "New" in line] == [
        *"-+"
    ]


async def test_a_word_file_is_edited_across_runs_and_keeps_all_else(workspace, root):
    rent = run("The rent is ") + run("9", "<w:b/>") + run("00", "<w:b/>") + run(" a month.")
    make(root, {"a.docx": (before := word(rent, "No pets.", "No smoking."))})
    box = Box(workspace)

    async def edit(old, new, **more):
        return await box("file_edit", path="a.docx", old_string=old, new_string=new, **more)

    assert await edit("is **900** a", "is **950** a") == "Edited a.docx."
    assert "2 times" in await edit("No ", "Not ") and "one paragraph" in await edit(
        "pets.\n\nNo", ""
    )
    await edit("No ", "Never ", replace_all=True)
    await edit("smoking.", "smoking.\n\nPay <on> time & in full.")
    after = await box.tx.read("a.docx")
    paragraphs = docx.Document(io.BytesIO(after)).paragraphs
    assert [each.text for each in paragraphs] == [
        *("The rent is 950 a month.", "Never pets.", "Never smoking.", "Pay <on> time & in full.")
    ]
    assert "".join(each.text for each in paragraphs[0].runs if each.bold) == "950"
    assert [n for n, part in parts(after).items() if part != parts(before)[n]] == [
        "word/document.xml"
    ]


@pytest.mark.parametrize(
    ("old", "new", "wanted"),
    [
        ("**Due:** 1. March", "15. March", "15. March, 106"),
        ("March", "**May** or 2*3", "Due: 1. May or 2*3, 106"),
        ("10<sup>6</sup>", "10<sup>7</sup>", "Due: 1. March, 107"),
        ("10<sup>6</sup>", "1000000", None),
    ],
)
def test_the_readers_markdown_in_an_edit_neither_shows_nor_changes_the_words(old, new, wanted):
    raised = run("6", '<w:vertAlign w:val="superscript"/>')
    data = word(run("Due:", "<w:b/>") + run(" 1. March, 10") + raised)
    with pytest.raises(DocumentError) if wanted is None else nullcontext():
        edited = word_edits.replace(data, old, new, False)
        assert docx.Document(io.BytesIO(edited)).paragraphs[0].text == wanted


def test_amounts_and_dates_are_numbers_that_read_back_as_they_were_written():
    written = ["$1200.5", "12%", "2026-01-05", "1,200"]
    data = writing.from_text("a.xlsx", "a;b;c;d\n" + ";".join(written))
    assert cells(data)["Sheet1"][1] == [1200.5, 0.12, datetime(2026, 1, 5), "1,200"]
    assert reading.sheets_of("a.xlsx", data)[0].rows[1][1] == written
    with pytest.raises(DocumentError, match="another program"):
        writing.check_replaceable("a.xlsx", saved(openpyxl.load_workbook(io.BytesIO(data))))


def test_any_edit_of_a_paragraph_gives_what_replacing_its_text_would():
    chance = random.Random(1)
    for _ in range(40):
        pieces = ["".join(chance.choices("abc", k=chance.randint(1, 4))) for _ in range(4)]
        whole = "".join(pieces)
        old = whole[(start := chance.randrange(len(whole))) : start + chance.randint(1, 5)]
        new = "".join(chance.choices("abc", k=chance.randint(0, 6)))
        data = word_edits.replace(word("".join(map(run, pieces))), old, new, True)
        assert docx.Document(io.BytesIO(data)).paragraphs[0].text == whole.replace(old, new)


async def test_cells_are_set_in_place_and_no_formula_keeps_a_stale_value(workspace, root):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet("Costs")
        sheet.write_row(0, 0, ["Sum", "Share", "Day", "Twice"])
        sheet.write_row(1, 0, [900])
        sheet.write(1, 1, 0.1, book.add_format({"num_format": "0%"}))
        sheet.write(1, 2, date(2026, 1, 1), book.add_format({"num_format": "dd.mm.yyyy"}))
        sheet.write_formula(1, 3, "=A2*2", None, 1800)
        (chart := book.add_chart({"type": "bar"})).add_series({"values": "=Costs!$A$2:$A$2"})
        sheet.insert_chart("F1", chart)
        book.add_worksheet("Apart").write_formula(0, 0, "=1+1", None, 2)
        book.add_worksheet("After").write_formula(0, 0, "=Costs!D2", None, 1800)
    make(root, {"a.xlsx": (before := file.getvalue())})
    box = Box(workspace)
    assert "is a formula" in await box(
        "sheet_edit", path="a.xlsx", sheet="costs", cells={"A2": 1, "D2": 1}
    )
    assert "address" in await box("sheet_edit", path="a.xlsx", sheet="costs", cells={"2A": 1})
    assert "percentage" in await box("sheet_edit", path="a.xlsx", sheet="costs", cells={"B2": "15"})
    assert "2026-02-05" in await box(
        "sheet_edit", path="a.xlsx", sheet="costs", cells={"C2": "05/02/2026"}
    )
    values = {"A2": 950, "B2": "15%", "c2": "2026-03-04", "B3": "20%", "A3": "=A2", "A1": None}
    assert "Edited" in await box("sheet_edit", path="a.xlsx", sheet="costs", cells=values)
    after = await box.tx.read("a.xlsx")
    assert cells(after, data_only=True)["Costs"] == [
        [None, "Share", "Day", "Twice"],
        [950, 0.15, datetime(2026, 3, 4), None],
        ["=A2", 0.2, None, None],
    ]
    assert "[not computed: =A2*2]" in await box("file_read", path="a.xlsx")
    changed = {name for name, part in parts(after).items() if part != parts(before)[name]}
    assert changed == {"xl/workbook.xml", "xl/worksheets/sheet1.xml", "xl/worksheets/sheet3.xml"}
