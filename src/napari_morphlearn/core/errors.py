"""The one exception that bad input raises."""


class MorphLearnError(ValueError):
    """Input that cannot be used. The message names the cause."""
