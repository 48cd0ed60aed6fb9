"""Keeps the uploads that arrive together within the memory of a 2 GB board."""

import ctypes
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# The megapixels that each decoder gets through in about 600 MB, for the costliest variant of its
# kind: from 8 bytes a pixel for a progressive JPEG to 25 for JPEG 2000. The kinds that are absent
# need no lower limit than a file has.
UPLOAD_MEGAPIXELS = {
    "progressive JPEG": 65,
    "HEIF": 65,
    "TIFF": 50,
    "WEBP": 36,
    "HEIF with alpha or full chroma": 26,
    "AVIF": 26,
    "JPEG2000": 25,
}
# A larger upload is halved, since several decoded ones can be in use at once. The 12 megapixels of
# most phones pass whole.
UPLOAD_KEPT_MEGAPIXELS = 13
# Up to a full HD frame, a photo costs too little to wait for its turn.
_SMALL_PIXELS = 2_100_000

_turn = threading.Lock()
_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


@contextmanager
def decoding_turn(pixels: int) -> Iterator[None]:
    """Large uploads are decoded one at a time, and each gives its memory back."""
    if pixels <= _SMALL_PIXELS:
        yield
        return
    with _turn:
        _release_freed_memory()
        try:
            yield
        finally:
            _release_freed_memory()


def _release_freed_memory() -> None:
    """glibc keeps what a thread has freed for that thread, so each would hold a photo's worth."""
    if _malloc_trim:
        _malloc_trim(0)
