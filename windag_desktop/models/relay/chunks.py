"""What one chunk of a streamed answer holds."""

from typing import Any


def is_only_text(chunk: Any) -> bool:
    """Such chunks are most of a stream, and joining them ourselves is far cheaper than litellm."""
    if len(chunk.choices) != 1 or getattr(chunk, "usage", None) or chunk.choices[0].finish_reason:
        return False
    return filled_parts(chunk.choices[0]) == ["content"]


def filled_parts(choice: Any) -> list[str]:
    return [name for name, value in choice.delta if value]
