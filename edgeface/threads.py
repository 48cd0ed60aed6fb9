"""Work that goes on in the background for as long as a block lasts."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def running(work: Callable[[threading.Event], None], *, wait: bool = True) -> Iterator[None]:
    """`work` gets the event that asks it to stop. Without `wait`, it is left to do so."""
    stop = threading.Event()
    thread = threading.Thread(target=work, args=[stop], daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        if wait:
            thread.join()
