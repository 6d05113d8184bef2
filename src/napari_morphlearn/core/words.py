"""Small pieces of the sentences that users read."""

from collections.abc import Iterator
from itertools import count


def counted(number: int, noun: str) -> str:
    """Such as '1 object' or '1200 objects'."""
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def numbered_names(stem: str, pattern: str = "{} ({})") -> Iterator[str]:
    """Names to try until one is free: 'cells', 'cells (2)', 'cells (3)' and so on."""
    yield stem
    for number in count(2):
        yield pattern.format(stem, number)
