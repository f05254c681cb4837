"""Reading and writing documents at two sizes, and searching a thousand of them twice.

Each read has a parser process of its own that has already loaded its libraries. Memory is what
that process gained at its peak. The search is the `grep` tool, over equal numbers of Word, Excel
and PDF files, with nothing loaded or cached before the first.
"""

import asyncio
import os
import tempfile
import time
from pathlib import Path

import psutil

from tests.documents import samples
from tests.tools.boxes import Box
from windag_desktop.documents import reading, writing
from windag_desktop.processes import confinement
from windag_desktop.workspace.workspace import Workspace

SENTENCE = "Paragraph {} of the agreement sets out what each party owes the other, and when."


def rows(count):
    return [[f"Shop {n % 17}", n, (n / 7, "$0.00"), f"Note {n}"] for n in range(count)]


MAKERS = {
    "Word, paragraphs": ("a.docx", 1_000, lambda n: samples.word(*map(SENTENCE.format, range(n)))),
    "PDF, pages": ("a.pdf", 300, lambda n: samples.pdf(*map(SENTENCE.format, range(n)))),
    "Excel, rows": ("a.xlsx", 10_000, lambda n: samples.workbook(Sales=rows(n))),
}


def timed(act, *arguments):
    began = time.perf_counter()
    act(*arguments)
    return time.perf_counter() - began


def end_parsers():
    while confinement._idle:
        confinement._end(confinement._idle.pop())


def peak_megabytes():
    status = Path(f"/proc/{psutil.Process().children()[0].pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def sizes():
    for title, (name, usual, make) in MAKERS.items():
        for warm_up, count in enumerate((usual, 10 * usual), 1):
            end_parsers()
            reading.read(name, make(warm_up))
            before, seconds = peak_megabytes(), timed(reading.read, name, make(count))
            print(f"Read {title}: {count:,} in {seconds:.2f} s, {peak_megabytes() - before:.0f} MB")
    for name in ("a.docx", "a.pdf", "a.xlsx"):
        writing.from_text(name, "Warm")
        for count in (1_000, 10_000):
            text = "\n\n".join(map(SENTENCE.format, range(count)))
            print(f"Write {name}: {count:,} lines in {timed(writing.from_text, name, text):.2f} s")


async def search(folder):
    for number in range(1_000):
        lines = [SENTENCE.format(f"{number}.{n}") for n in range(30)]
        match number % 3:
            case 0:
                (folder / f"{number}.docx").write_bytes(samples.word(*lines))
            case 1:
                (folder / f"{number}.pdf").write_bytes(samples.pdf(*lines[:5]))
            case 2:
                (folder / f"{number}.xlsx").write_bytes(samples.workbook(S=[[n] for n in lines]))
    end_parsers()
    for title, pattern in (("First", r"77\d\.1 "), ("Second", r"88\d\.2 ")):
        began = time.perf_counter()
        found = await Box(Workspace(folder))("grep", pattern=pattern)
        assert found.count("\n") == 9, found
        print(f"{title} search of 1,000 documents: {time.perf_counter() - began:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["WINDAG_HOME"] = f"{scratch}/home"
        sizes()
        (files := Path(scratch, "files")).mkdir()
        asyncio.run(search(files))
