"""Telling the user how to install what an import lacks."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from edgeface.errors import BrokenEngineError, EdgefaceError

# What a machine that only subscribes does without.
_VISION_MODULES = {
    *("numpy", "cv2", "av", "PIL", "pillow_heif", "onnx", "onnxruntime", "google"),
    *("mediapipe", "ai_edge_litert"),
}


def _install(target: str) -> str:
    return f"in the edgeface folder, run {shlex.quote(sys.executable)} -m pip install -e {target}"


@contextmanager
def importing_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        remedy = _install(f'".[{extra}]"')
        raise EdgefaceError(
            f"the {extra} extra is not installed (no {error.name}): {remedy}"
        ) from None


def explain_import_error(error: Exception) -> str | None:
    """The cause and the remedy, if this is a failed import that a user can mend."""
    if isinstance(error, BrokenEngineError):
        return str(error)
    module = isinstance(error, ModuleNotFoundError) and (error.name or "").partition(".")[0]
    if module in _VISION_MODULES:
        return f"this needs the full install, and there is no {module}: {_install('.')}"
    if str(error).startswith(("libGL", "libglib", "libgthread", "libxcb")):
        return (
            f"OpenCV lacks a system library ({error}): on Debian or Ubuntu, run "
            "`sudo apt install libgl1 libglib2.0-0`"
        )
    return None
