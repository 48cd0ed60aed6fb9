"""MediaPipe imports pyplot for one drawing function, which takes most of its time to load."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

_NAME = "matplotlib.pyplot"


class _StandIn(ModuleType):
    """Loads the real one when it is used, so that a host program can still draw with MediaPipe."""

    def __getattr__(self, name: str) -> object:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(importlib.import_module(_NAME), name)


@contextmanager
def lazy_pyplot() -> Iterator[None]:
    stand_in = _StandIn(_NAME)
    sys.modules.setdefault(_NAME, stand_in)
    try:
        yield
    finally:
        if sys.modules[_NAME] is stand_in:
            del sys.modules[_NAME]
