"""The tokens and cost that a coding agent reports."""

from dataclasses import dataclass


@dataclass
class Usage:
    input_tokens: int = 0
    output_tokens: int = 0
    dollars: float | None = None
