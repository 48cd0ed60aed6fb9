"""Telling the user how to install what an import lacks."""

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


def system_library_remedy(error: Exception) -> str | None:
    """What to do if this is OpenCV failing to load on Linux without a desktop."""
    if str(error).startswith(("libGL", "libglib", "libgthread")):
        return "on Debian or Ubuntu, run `sudo apt install libgl1 libglib2.0-0`"
    return None
