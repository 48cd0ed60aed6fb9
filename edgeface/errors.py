"""The errors that a user can mend. Each message is one line with the cause and the remedy."""


class EdgefaceError(Exception):
    """An input cannot be used, or a check failed. Commands exit with status 1."""


class WrongCallError(EdgefaceError, ValueError):
    """The arguments make no sense together. Commands exit with status 2."""


class LossError(EdgefaceError):
    """The step would destroy what was not asked for, so it changed nothing. `force` goes ahead."""


class BrokenEngineError(ImportError):
    """The library that runs the face networks gives wrong results, so it is as good as missing.

    It is no EdgefaceError, because callers take that for a fault of one photo and go on.
    """
