"""The zip files that Word, Excel and PowerPoint documents are."""

import io
import zipfile
from collections.abc import Mapping
from typing import Any

from windag_desktop.documents.kinds import OLE
from windag_desktop.errors import DocumentError

MAKER = "WinDAG"
"""Stands as the last author of the files that we make. Office replaces it at any save."""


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
