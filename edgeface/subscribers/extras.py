"""Packages that only one subscriber needs are installed only on request."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from edgeface.errors import EdgefaceError


@contextmanager
def importing_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise EdgefaceError(
            f"the {extra} extra is not installed (no {error.name}): in the edgeface folder, run "
            f'{shlex.quote(sys.executable)} -m pip install -e ".[{extra}]"'
        ) from None
