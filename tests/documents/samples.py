"""Small documents, made as other programs make them."""

import io
import zipfile

import docx
import openpyxl
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from PIL import Image, ImageDraw, ImageFont
from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject


def saved(document, *more):
    document.save(file := io.BytesIO(), *more)
    return file.getvalue()


def word(*paragraphs):
    """Each paragraph is a text, or the XML inside it."""
    document = docx.Document()
    for each in paragraphs:
        if each.startswith("<"):
            document.element.body.insert(-1, parse_xml(f"<w:p {nsdecls('w')}>{each}</w:p>"))
        else:
            document.add_paragraph(each)
    return saved(document)


def run(text, style=""):
    return f'<w:r><w:rPr>{style}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def workbook(**sheets):
    """A cell is a value, or a value and its number format."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for number, row in enumerate(rows, 1):
            for column, cell in enumerate(row, 1):
                value, shown = cell if isinstance(cell, tuple) else (cell, None)
                made = sheet.cell(number, column, value)
                made.number_format = shown or made.number_format
    return saved(book)


def picture(text="", size=(600, 200), kind="PNG"):
    image = Image.new("RGB", size, "white")
    ImageDraw.Draw(image).text((20, 60), text, "black", ImageFont.load_default(40))
    return saved(image, kind)


def pdf(*pages, password=None):
    """A page is a line of text, or the bytes of a picture, which makes it a scan."""

    def dictionary(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    writer = PdfWriter()
    for each in pages:
        if isinstance(each, bytes):
            writer.append(io.BytesIO(saved(Image.open(io.BytesIO(each)), "PDF")))
            continue
        page = writer.add_blank_page(600, 200)
        font = dictionary(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
        page[NameObject("/Resources")] = dictionary(Font=dictionary(F1=font))
        (stream := StreamObject()).set_data(f"BT /F1 12 Tf 10 100 Td ({each}) Tj ET".encode())
        page.replace_contents(stream)
    if password:
        writer.encrypt(password)
    writer.write(file := io.BytesIO())
    return file.getvalue()


def parts(data):
    with zipfile.ZipFile(io.BytesIO(data)) as package:
        return {name: package.read(name) for name in package.namelist()}
