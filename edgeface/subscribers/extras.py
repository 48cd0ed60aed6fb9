"""Packages that only one subscriber needs are installed only on request."""

from collections.abc import Iterator
from contextlib import contextmanager

from edgeface.errors import EdgefaceError


@contextmanager
def importing_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise EdgefaceError(
            f"`edgeface {extra}` needs {error.name}: in the edgeface folder, run "
            f'pip install ".[{extra}]"'
        ) from None
