"""An everyday job: a folder, a goal as a person would type it, and a program that grades it.

Run with a half and a job's name, this is the check of that job's case.
"""

import csv
import importlib
import io
import os
import re
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

OUTSIDE_DATA = Path(__file__).parents[4] / "shared" / "data" / "jobs"
KINDS = (
    *("fact", "hops", "total", "table", "label", "bug"),
    *("across", "setting", "build", "offers", "no-answer"),
)


@dataclass(frozen=True)
class Outcome:
    answer: str
    folder: Path

    def text(self, name):
        path = self.folder / name
        return path.read_text("utf-8-sig", "replace") if path.is_file() else ""

    def rows(self, name):
        """A CSV file's rows, by column names in lower case."""
        reader = csv.DictReader(io.StringIO(self.text(name)))
        return [
            {(key or "").strip().lower(): str(value or "").strip() for key, value in row.items()}
            for row in reader
        ]

    def says(self, *texts):
        return all(text.casefold() in self.answer.casefold() for text in texts)

    def gives(self, number, within=0.005):
        return any(abs(found - number) <= within for found in numbers(self.answer))

    def passes(self, code):
        """Whether this Python, which the agent never saw, runs to its end in the folder."""
        command = [sys.executable, "-B", "-c", code]
        try:
            ran = subprocess.run(command, cwd=self.folder, capture_output=True, timeout=20)
        except subprocess.TimeoutExpired:
            return False
        return ran.returncode == 0


@dataclass(frozen=True)
class Job:
    name: str
    kind: str
    goal: str
    files: dict[str, str | bytes]
    grade: Callable[[Outcome], bool]
    changes: tuple[str, ...] = ()
    """The files, of those that it starts with, that a right result may change."""

    def set_out(self, folder):
        for name, content in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(_bytes(content))

    def is_right(self, answer, folder):
        kept = (name for name in self.files if name not in self.changes)
        if not all(_holds(folder / name, self.files[name]) for name in kept):
            return False
        try:
            return bool(self.grade(Outcome(answer, folder)))
        except Exception:  # What it left cannot even be read as the job asked.
            return False


def numbers(text):
    """Every number in a text, read both as 1,234.5 and as 1.234,5."""
    for found in re.findall(
        r"\d[\d.,]*\d|\d", re.sub(r"(?<=\d)[ \u202f\xa0](?=\d{3}\b)", "", text)
    ):
        for spelling in (found.replace(",", ""), found.replace(".", "").replace(",", ".")):
            if spelling.count(".") <= 1:
                yield float(spelling)


def _bytes(content):
    return content.encode() if isinstance(content, str) else content


def _holds(path, content):
    return path.is_file() and path.read_bytes() == _bytes(content)


def jobs_of(half):
    return importlib.import_module(f"{__package__}.{half}").jobs()


if __name__ == "__main__":
    graded = next(job for job in jobs_of(sys.argv[1]) if job.name == sys.argv[2])
    sys.exit(not graded.is_right(Path(os.environ["WINDAG_OUTPUT"]).read_text("utf-8"), Path.cwd()))
