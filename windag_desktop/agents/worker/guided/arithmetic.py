"""Works out a formula that a model wrote, since small models cannot be trusted to."""

import re
import sqlite3
from contextlib import closing

from windag_desktop.errors import Refusal

FORMULA = {"type": "string", "pattern": r"^[0-9.,+*/() -]{1,160}$"}
"""It allows commas, or a model that copies 85,123 would have to write 85.123."""
_THOUSANDS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(,\d{3})+(?!\d)")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")


def evaluate(formula: str) -> float:
    if not re.fullmatch(FORMULA["pattern"], formula) or re.search(r"/\*", formula):
        raise Refusal(f"{formula} is not plain arithmetic.")
    plain = _THOUSANDS.sub(lambda match: match[0].replace(",", ""), formula)
    if "," in (plain := re.sub(r"(?<=\d),(?=\d)", ".", plain)):
        raise Refusal(f"{formula} is not plain arithmetic.")
    # In SQL, whole numbers divide to a whole number, and two dashes begin a comment.
    real = _NUMBER.sub(lambda match: repr(float(match[0])), plain).replace("-", "- ")
    try:
        with closing(sqlite3.connect(":memory:")) as database:
            return float(database.execute(f"SELECT {real}").fetchone()[0])
    except (sqlite3.Error, TypeError):
        raise Refusal(f"{formula} cannot be worked out.") from None


def has_operation(formula: str) -> bool:
    """A phone number or a date is no subtraction: that has spaces around its sign."""
    return re.search(r"[\d)] *[+*/] *[\d(]|[\d)] +- +[\d(]", formula) is not None


def spelt(number: float) -> str:
    return f"{number:.2f}".removesuffix(".00") if abs(number) >= 1 else f"{number:.4g}"
