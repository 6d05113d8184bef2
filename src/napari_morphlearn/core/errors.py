"""The one exception that bad input raises, and that of a stopped run."""


class MorphLearnError(ValueError):
    """Input that cannot be used. The message names the cause."""


class Stopped(Exception):
    """The user has stopped a run, in the middle of work that is of no use by halves."""
