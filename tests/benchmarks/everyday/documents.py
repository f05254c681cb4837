"""Questions over people's documents: TAT-QA as Word and Excel files, and a report of 60 pages.

Each TAT-QA record gives two questions, picked by its own number. One is of the kind `tuning`.
The other, of the kind `tatqa`, is run only to report.
"""

import io
import json
import random
import re
from itertools import product

import docx
import openpyxl

from tests.benchmarks.everyday.job import OUTSIDE_DATA, Job, numbers
from windag_desktop.documents import writing
from windag_desktop.skills.matching import terms

RECORDS = [number for number in range(5, 36) if number != 30]  # 0 and 30 are everyday jobs.
# Those on odd pages, and on page 58, were tuned on.
FACTS = {
    4: (
        "A fire closed the Riga depot for 11 days.",
        "How long was the Riga depot shut by fire?",
        "11",
    ),
    30: (
        "Insurance for all warehouses is now placed with Nordvakt Mutual.",
        "Which company insures the warehouses?",
        "Nordvakt",
    ),
    46: (
        "The night shift in Turku is led by Aino Rautio.",
        "Who runs the night shift at Turku?",
        "Rautio",
    ),
    60: (
        "The board has approved a new cold store in Kiel, for EUR 2,450,000.",
        "What budget was approved for the cold store in Kiel?",
        "450",
    ),
    7: (
        "The Tromsø depot has 14 loading docks.",
        "How many loading docks has the Tromsø depot?",
        "14",
    ),
    23: (
        "Responsibility for cold-chain audits has passed to Ingrid Halvorsen.",
        "Who is now in charge of auditing the cold chain?",
        "Halvorsen",
    ),
    41: (
        "The lease on the Gdynia warehouse ends on 30 June 2031.",
        "In which year does the Gdynia warehouse lease run out?",
        "2031",
    ),
    58: (
        "Replacing the forklift fleet will cost EUR 865,000.",
        "What will the new forklifts cost?",
        "865",
    ),
}


def jobs():
    lines = (OUTSIDE_DATA / "tatqa.jsonl").read_text("utf-8").splitlines()
    for number, (kind, shift) in product(RECORDS, (("tuning", 0), ("tatqa", 3))):
        record = json.loads(lines[number])
        asked = record["questions"][(number + shift) % len(record["questions"])]
        name, make = [("report.docx", as_word), ("report.xlsx", as_excel)][
            (number + number // 6) % 2
        ]
        yield Job(
            f"{kind}-{number}-{name[-4:]}",
            kind,
            f"Look at {name}. {asked['question']}",
            {name: make(record)},
            lambda outcome, asked=asked: is_right(outcome.answer, asked),
        )
    report = long_report()
    for page, (_, question, answer) in FACTS.items():
        yield Job(
            f"report-page-{page}",
            "tuning" if page % 2 or page == 58 else "report",
            f"{question} It is in annual-report.pdf. Say on which page.",
            {"annual-report.pdf": report},
            lambda outcome, answer=answer, page=page: (
                outcome.says(answer) and pages_cited(outcome.answer) == {page}
            ),
        )


def pages_cited(answer):
    return set(map(int, re.findall(r"(?i)page (\d+)", answer)))


def as_word(record):
    document = docx.Document()
    for paragraph in record["paragraphs"]:
        document.add_paragraph(paragraph)
    table = document.add_table(len(record["table"]), len(record["table"][0]))
    for row, cells in zip(table.rows, record["table"], strict=True):
        for cell, text in zip(row.cells, cells, strict=True):
            cell.text = text
    document.save(file := io.BytesIO())
    return file.getvalue()


def as_excel(record):
    book = openpyxl.Workbook()
    book.active.title, notes = "Figures", book.create_sheet("Notes")
    for row in record["table"]:
        book.active.append(row)
    for paragraph in record["paragraphs"]:
        notes.append([paragraph])
    book.save(file := io.BytesIO())
    return file.getvalue()


def is_right(said, asked):
    """By the answer's first paragraph, without the working and the sources that follow it.

    A figure may be off by its rounding, and without its sign. A phrase needs half of those of
    its words' stems that the question does not have.
    """
    said, wanted = said.split("\n\n")[0], asked["answer"]

    def has(part):
        if re.fullmatch(r"[-$€£(\s]*[\d,.]+[\s)%]*(million|billion|thousand)?", str(part)):
            figure = float(re.sub(r"[^\d.]", "", str(part)).strip("."))
            is_year = figure.is_integer() and 1990 < figure < 2040
            slack = 0 if is_year else max(0.006, min(0.06, figure / 200))
            return any(abs(found - figure) <= slack for found in numbers(said))
        words = set(terms(part)) - set(terms(asked["question"])) or set(terms(part))
        return 2 * len(words & set(terms(said))) >= len(words)

    return all(map(has, wanted if isinstance(wanted, list) else [wanted]))


def long_report(pages=60):
    """Pages of routine sentences on the same subjects as the facts, each of which is on one."""
    from pypdf import PdfWriter

    chance, whole = random.Random(0), PdfWriter()
    places = ["Bergen", "Aarhus", "Riga", "Turku", "Malmö", "Kiel", "Tartu", "Gdynia", "Tromsø"]
    routine = [
        "The {place} depot handled {n} pallets in week {week}.",
        "An audit of the {place} warehouse found {week} minor faults.",
        "Forklift training in {place} was attended by {week} drivers.",
        "Cold storage in {place} used {n} kWh.",
        "Rent for the {place} yard rose by {week} points over the lease.",
        "Repairs to the loading area in {place} cost EUR {n}.",
    ]

    def sentence():
        figures = {"n": chance.randrange(1000, 9000), "week": chance.randrange(15, 53)}
        return chance.choice(routine).format(place=chance.choice(places), **figures)

    for page in range(1, pages + 1):
        paragraphs = [[sentence() for _ in range(6)] for _ in range(5)]
        paragraphs[page % 5][3:3] = FACTS[page][:1] if page in FACTS else ()
        text = "\n\n".join(["# Operations", *map(" ".join, paragraphs)])
        whole.append(io.BytesIO(writing.from_text("page.pdf", text)))
    whole.write(file := io.BytesIO())
    return file.getvalue()
