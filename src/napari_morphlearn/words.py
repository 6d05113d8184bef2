"""Small pieces of the sentences that users read."""


def counted(number: int, noun: str) -> str:
    """Such as '1 object' or '1200 objects'."""
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"
