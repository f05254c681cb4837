"""The zip files that Word, Excel and PowerPoint documents are."""

import io
import posixpath
import zipfile
from collections.abc import Mapping
from typing import Any

from windag_desktop.documents.kinds import OLE, PDF
from windag_desktop.errors import DocumentError

MAKER = "WinDAG"
SEAL = b"%WinDAG\n"
BOOK = "xl/workbook.xml"


def opened(data: bytes, most_megabytes: int) -> zipfile.ZipFile:
    """The package, unless it is locked, damaged, or unpacks into too much XML."""
    if data.startswith(OLE):
        raise DocumentError("it needs a password, or is in an older format than its name says.")
    try:
        package = zipfile.ZipFile(io.BytesIO(data))
    except zipfile.BadZipFile:
        raise DocumentError("it is damaged, or has not been copied whole.") from None
    size = sum(part.file_size for part in package.filelist if part.filename.endswith(".xml"))
    if size > most_megabytes * 2**20:
        raise DocumentError(f"its text is over the limit of {most_megabytes} MB.")
    return package


def tree(package: zipfile.ZipFile, part: str) -> Any:
    from lxml import etree

    return etree.fromstring(package.read(part), etree.XMLParser(resolve_entities=False))


def with_trees(package: zipfile.ZipFile, trees: Mapping[str, Any]) -> bytes:
    """The package with these parts replaced, and every other part as it was."""
    from lxml import etree

    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as copy:
        for part in package.filelist:
            if (root := trees.get(part.filename)) is None:
                content = package.read(part)
            else:
                content = etree.tostring(root, encoding="UTF-8", standalone=True)
            copy.writestr(zipfile.ZipInfo(part.filename), content, zipfile.ZIP_DEFLATED)
    return data.getvalue()


def targets_of(package: zipfile.ZipFile, part: str) -> dict[str, str]:
    """The parts that one part refers to, by id."""
    folder, name = posixpath.split(part)
    if (listing := f"{folder}/_rels/{name}.rels") not in package.namelist():
        return {}
    return {
        link.get("Id"): posixpath.normpath(posixpath.join(folder, link.get("Target"))).lstrip("/")
        for link in tree(package, listing)
    }


def sheet_parts(package: zipfile.ZipFile) -> dict[str, str]:
    """Those of a workbook's sheets, by name."""
    targets = targets_of(package, BOOK)
    parts = {
        sheet.get("name"): targets[value]
        for sheet in tree(package, BOOK).iter("{*}sheet")
        for key, value in sheet.items()
        if key.endswith("}id")
    }
    return {name: part for name, part in parts.items() if "worksheets/" in part}


def sealed(data: bytes) -> bytes:
    """A package or a PDF that ends in our mark, until some other program saves it."""
    if data.startswith(PDF):
        return data + SEAL
    with zipfile.ZipFile(file := io.BytesIO(data), "a") as package:
        package.comment = SEAL
    return file.getvalue()
