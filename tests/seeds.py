"""The seeds of the fuzz tests. `FUZZ_BATCH=7 pytest -k fuzz` tries another batch of them."""

import os
import random


def generators(count):
    """A failing test's captured output ends with its seed."""
    first = count * int(os.environ.get("FUZZ_BATCH", "0"))
    for seed in range(first, first + count):
        print("seed", seed)
        yield random.Random(seed)


def mangle(rng, text, pieces):
    for _ in range(rng.randint(1, 5)):
        at = rng.randrange(len(text) + 1)
        text = text[:at] + rng.choice(pieces) + text[at + rng.choice([0, 0, 1, 3, 9]) :]
    return text


def chunks(rng, text):
    cuts = sorted(rng.sample(range(len(text)), rng.randint(0, len(text) // 3)))
    return [text[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
