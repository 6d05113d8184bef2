"""Small pieces of the sentences that users read."""


def counted(number: int, noun: str) -> str:
    """Such as '1 object' or '1200 objects'."""
    return f"{number} {noun}{'s' * (number != 1)}"
